// Draws the treemap. Only what is large enough to see gets an element, so any tree is quick.

const HEADER_PIXELS = 20;
const PADDING_PIXELS = 2;
const SMALLEST_AREA = 220;
const DEEPEST_LEVEL = 3;
const HUES = [212, 152, 32, 268, 348, 184, 88, 14, 238, 312, 50];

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
 * A name has the same colour wherever it appears.
 * @type {(name: string) => number}
 */
function hueOf(name) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 1000003;
  return HUES[hash % HUES.length];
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

  const hasRoom = box.width >= 64 && box.height >= HEADER_PIXELS + 30;
  const isOpen = hasRoom && item.children.length > 0 && !item.isRest && level < DEEPEST_LEVEL;
  // Kernels share their template's colour.
  const isLeaf = item.children.length === 0;
  if (!item.isRest && (!isLeaf || level === 0)) {
    tile.style.setProperty("--hue", String(hueOf(item.name)));
  }
  if (box.width >= 36 && box.height >= HEADER_PIXELS) tile.append(drawLabel(item, box, metric));

  if (isOpen) {
    tile.classList.add("open");
    const inside = {
      x: PADDING_PIXELS,
      y: HEADER_PIXELS,
      width: box.width - 2 * PADDING_PIXELS,
      height: box.height - HEADER_PIXELS - PADDING_PIXELS,
    };
    drawTiles(tile, drawable(item, inside, metric), inside, level + 1, drawing);
  } else if (box.height >= 2 * HEADER_PIXELS) {
    tile.classList.add("tall");
  }
  if (found) {
    const share = matchingShare(item, found, metric);
    tile.classList.add(share === 1 ? "match" : share > 0 ? "partial" : "miss");
    tile.style.setProperty("--matching", `max(3px, ${share * 100}%)`);
  }
  return tile;
}

/** @type {(item: Item, box: Box, metric: Metric) => HTMLElement} */
function drawLabel(item, box, metric) {
  const label = element("div", "label");
  label.append(element("span", "title", shortName(item, box.width)));
  if (box.width >= 150 || (box.width >= 60 && box.height >= 2 * HEADER_PIXELS)) {
    label.append(element("span", box.width >= 150 ? "size" : "size below", sizeOf(item, metric)));
  }
  return label;
}

/**
 * Without what the tile around it says, and without namespaces if there is no room for them.
 * @type {(item: Item, width: number) => string}
 */
function shortName(item, width) {
  const outer = item.parent?.name ?? "";
  const name = item.name.startsWith(`${outer}<`) ? item.name.slice(outer.length) : item.name;
  const start = name.slice(0, 400);
  return start.length * 7 + 70 > width ? start.replace(/\w+::/g, "") : start;
}
