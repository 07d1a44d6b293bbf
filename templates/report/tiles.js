// Draws the treemap. Only what is large enough to see gets an element, so any tree is quick.

const HEADER_PIXELS = 20;
const PADDING_PIXELS = 2;
const CHARACTER_PIXELS = 7;
const LINE_PIXELS = 15;
const SMALLEST_AREA = 120;
const MANY = 24;
const HUES = [212, 28, 152, 268, 348, 186, 48, 100, 236, 312, 8];

/**
 * @typedef {object} Drawing
 * @property {Metric} metric
 * @property {Search | null} found
 * @property {Map<Element, Item>} tiles Receives what is drawn.
 */

/**
 * Names reach the page only through here, as text.
 * @type {(tag: string, className: string, text?: string) => HTMLElement}
 */
function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/**
 * Gives each template a hue, which its kernels share. All but device code stays grey.
 * @type {(item: Item, hue: number | null) => void}
 */
function assignHues(item, hue) {
  item.hue = hue;
  const holdsTemplates = hue === null && item.name.startsWith("device code");
  const ranked = item.children.toSorted((a, b) => b.stored - a.stored);
  ranked.forEach((child, at) => assignHues(child, holdsTemplates ? HUES[at % HUES.length] : hue));
}

/**
 * The children of `item` that get a tile in `box`.
 * @type {(item: Item, box: Box, metric: Metric) => Item[]}
 */
function drawable(item, box, metric) {
  const children = largestFirst(item.children, metric);
  const least = (SMALLEST_AREA * item[metric]) / (box.width * box.height);
  // Some are always drawn, so that zooming into the rest comes to an end.
  const always = Math.max(1, Math.floor((box.width * box.height) / (SMALLEST_AREA * 8)));
  const count = Math.max(children.filter((child) => child[metric] >= least).length, always);
  if (children.length - count < 2) return children;
  const owner = item.isRest && item.parent ? item.parent : item;
  return [...children.slice(0, count), smallest(owner, children.length - count, metric)];
}

/** @type {(holder: HTMLElement, items: Item[], box: Box, level: number, drawing: Drawing) => void} */
function drawTiles(holder, items, box, level, drawing) {
  const values = items.map((item) => item[drawing.metric]);
  squarify(values, box).forEach((place, at) => {
    holder.append(drawTile(items[at], place, level, drawing));
  });
}

/** @type {(item: Item, box: Box, level: number, drawing: Drawing) => HTMLElement} */
function drawTile(item, box, level, drawing) {
  const { metric, found } = drawing;
  const tile = element("div", item.isRest ? "tile rest" : "tile");
  drawing.tiles.set(tile, item);
  const [left, top, width, height] = [box.x, box.y, box.width, box.height].map((n) => `${n}px`);
  Object.assign(tile.style, { left, top, width, height });

  if (item.hue === null) tile.classList.add("grey");
  else tile.style.setProperty("--hue", String(item.hue));

  const inside = {
    x: PADDING_PIXELS,
    y: HEADER_PIXELS,
    width: box.width - 2 * PADDING_PIXELS,
    height: box.height - HEADER_PIXELS - PADDING_PIXELS,
  };
  const hasRoom = box.width >= (level < 2 ? 110 : 220) && box.height >= 3 * HEADER_PIXELS;
  const shown = hasRoom && !item.isRest ? drawable(item, inside, metric) : [];
  // Slivers beside one large remainder would say less than the closed tile does.
  const isMostlyRest = shown.some((it) => it.isRest && it[metric] > item[metric] / 2);
  const isOpen = shown.length > 0 && (item.hue === null || !isMostlyRest);
  const isLegible = box.width >= Math.min(46, item.name.length * CHARACTER_PIXELS + 10);
  if (isLegible && box.height >= HEADER_PIXELS) {
    const lines = isOpen ? 1 : Math.floor((box.height - 4) / LINE_PIXELS);
    tile.append(drawLabel(item, box, metric, lines));
  }
  if (isOpen) {
    tile.classList.add("open");
    drawTiles(tile, shown, inside, level + 1, drawing);
  } else if (item.children.length > MANY) {
    tile.classList.add("many");
  }
  if (found) {
    const share = matchingShare(item, found, metric);
    tile.classList.add(share === 1 ? "match" : share > 0 ? "partial" : "miss");
    tile.style.setProperty("--matching", `max(3px, ${share * 100}%)`);
  }
  return tile;
}

/** @type {(item: Item, box: Box, metric: Metric, lines: number) => HTMLElement} */
function drawLabel(item, box, metric, lines) {
  const isWrapped = lines > 1;
  const label = element("div", isWrapped ? "label wrapped" : "label");
  const fact = item.detail.split(", ").find((it) => it !== "1 kernel");
  const figures = box.width >= (isWrapped ? 68 : 170) ? [sizeOf(item, metric)] : [];
  if (fact && lines > 4 && box.width >= 100) figures.push(fact);
  label.style.setProperty("--lines", String(Math.min(lines - figures.length, 6)));
  label.append(element("span", "title", shortName(item, box.width)));
  label.append(...figures.map((figure) => element("span", "size", figure)));
  return label;
}

/**
 * Without what its siblings say too, and without namespaces if there is no room for them.
 * @type {(item: Item, width: number) => string}
 */
function shortName(item, width) {
  const shared = item.parent ? sharedStart(item.parent) : "";
  const isCut = shared !== "" && item.name.startsWith(shared);
  const name = item.name.slice(isCut ? shared.length : 0).slice(0, 400);
  const mark = !isCut ? "" : shared.indexOf("<") === shared.length - 1 ? "<" : "…";
  return mark + (name.length * CHARACTER_PIXELS + 70 > width ? name.replace(/\w+::/g, "") : name);
}

/** @type {Map<Item, string>} */
const sharedStarts = new Map();

/**
 * How all the instances of a template begin, up to the argument in which they first differ.
 * @type {(template: Item) => string}
 */
function sharedStart(template) {
  let start = sharedStarts.get(template);
  if (start === undefined) {
    const names = template.children.map((it) => it.name).filter((it) => it.includes("<")).sort();
    const [first, last] = names.length > 1 ? [names[0], names[names.length - 1]] : ["", ""];
    let length = 0;
    while (length < first.length && first[length] === last[length]) length++;
    start = /^.*(<|\[|, )/.exec(first.slice(0, length))?.[0] ?? "";
    sharedStarts.set(template, start);
  }
  return start;
}
