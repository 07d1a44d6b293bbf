// Zooming, selection and search. The zoom is in the address, so Back and links work.

const LISTED_MATCHES = 100;
const HINT = "Click to zoom in. Arrow keys select, Enter zooms in, Esc zooms out.";

/** @type {(id: string) => HTMLElement} */
function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

const [map, tooltip] = [part("map"), part("tooltip")];
const searchBox = /** @type {HTMLInputElement} */ (part("search"));
const allItems = unpack(JSON.parse(part("tree").textContent ?? ""));
const root = allItems[0];
const hasUsage = root.used + root.unused > 0;
const metrics = METRICS.slice(0, hasUsage ? undefined : 2);
// What the audit merged to keep the page small.
const nameless = together(allItems.filter((item) => /^[\d,]+ more$/.test(item.name)));

/** @type {Drawing & {view: Item, selected: Item | null}} */
const state = { metric: "stored", found: null, tiles: new Map(), view: root, selected: null };

/**
 * Reads `#stored/12`, or `#raw/12-300` for the 300 smallest within 12.
 * @type {() => void}
 */
function followAddress() {
  const [, metric, id, count] = /^#([a-z]+)\/(\d+)(?:-([1-9]\d*))?$/.exec(location.hash) ?? [];
  const item = allItems[Number(id)] ?? root;
  const before = state.metric;
  state.metric = metrics.find((it) => it === metric) ?? "stored";
  state.view = count ? smallest(item, Number(count), state.metric) : item;
  if (state.metric !== before) runSearch();
  else draw();
}

/** @type {(view: Item, selected: Item | null, metric?: Metric) => void} */
function go(view, selected, metric = state.metric) {
  state.selected = selected;
  const address = `#${metric}/${view.id}`;
  if (address !== (location.hash || "#stored/0")) history.pushState(null, "", address);
  followAddress();
}

/**
 * A leaf is shown among its siblings.
 * @type {(item: Item) => void}
 */
function zoomIn(item) {
  if (item.children.length > 0) go(item, null);
  else if (state.view.children.includes(item)) select(item);
  else go(item.parent ?? root, item);
}

/** @type {() => void} */
function zoomOut() {
  if (state.view.parent) go(state.view.parent, state.view);
}

/** @type {() => void} */
function draw() {
  const { view, metric } = state;
  const box = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  const items = view.children.length > 0 ? drawable(view, box, metric) : largestFirst([view], metric);
  state.tiles.clear();
  map.replaceChildren();
  drawTiles(map, items, box, 0, state);
  tooltip.hidden = true;

  const steps = pathTo(view).map((item) => {
    const step = element("button", "step", item.name);
    step.addEventListener("click", () => go(item, null));
    return step;
  });
  part("trail").replaceChildren(...steps, element("span", "quiet", sizeOf(view, metric)));
  part("up").toggleAttribute("disabled", view === root);
  for (const id of metrics) part(id).ariaPressed = String(id === metric);
  select(state.selected);
}

/** @type {(selected: Item | null) => void} */
function select(selected) {
  state.selected = selected;
  for (const [tile, item] of state.tiles) tile.classList.toggle("selected", item.id === selected?.id);
  part("selection").replaceChildren(...(selected ? describe(selected) : [element("p", "quiet", HINT)]));
}

/** @type {(item: Item) => HTMLElement[]} */
function describe(item) {
  const share = ((100 * item[state.metric]) / root[state.metric]).toPrecision(3);
  const sizes = `${sizeOf(item, "stored")} stored · ${sizeOf(item, "raw")} raw · ${share}% of all`;
  const usage = `${sizeOf(item, "used")} used · ${sizeOf(item, "unused")} unused`;
  const place = pathTo(item).slice(1, -1).map((it) => it.name);
  const lines = [
    element("p", "name", item.name),
    element("p", "figures", sizes),
    element("p", "figures", item.used + item.unused > 0 ? usage : ""),
    element("p", "", item.detail),
    element("p", "quiet", place.join(" › ")),
  ];
  return lines.filter((line) => line.textContent);
}

/** @type {() => void} */
function runSearch() {
  state.found = search(root, searchBox.value, state.metric);
  part("results").hidden = !state.found;
  part("explorer").classList.toggle("searching", state.found !== null);
  if (state.found) listMatches(state.found.matches);
  draw();
}

/**
 * One row for each name, over all the places that have it.
 * @type {(matches: Item[]) => void}
 */
function listMatches(matches) {
  const { metric } = state;
  /** @type {Map<string, Item[]>} */
  const byName = new Map();
  for (const item of matches) {
    if (!byName.get(item.name)?.push(item)) byName.set(item.name, [item]);
  }
  const groups = [...byName.values()].map((items) => ({ items, ...together(items) }));
  groups.sort((a, b) => b[metric] - a[metric]);
  const rows = groups.slice(0, LISTED_MATCHES).map((group) => {
    const row = element("button", "found");
    const places = group.items.length > 1 ? `×${group.items.length}` : "";
    row.append(element("span", "figures", sizeOf(group, metric)));
    row.append(element("span", "name", group.items[0].name), element("span", "quiet", places));
    row.addEventListener("click", () => zoomIn(largestFirst(group.items, metric)[0] ?? root));
    return row;
  });

  const total = together(matches);
  const count = `${matches.length.toLocaleString("en")} ${matches.length === 1 ? "match" : "matches"}`;
  const sizes = `${sizeOf(total, "stored")} stored, ${sizeOf(total, "raw")} raw`;
  part("total").textContent = matches.length > 0 ? `${count}: ${sizes}` : "No matches.";
  const caveats = [
    groups.length > rows.length ? `The ${rows.length} largest names are listed.` : "",
    nameless[metric] > 0 ? `${sizeOf(nameless, metric)} of merged kernels are not searched.` : "",
  ];
  part("matches").replaceChildren(element("p", "quiet", caveats.join(" ")), ...rows);
}

/** @type {(event: Event) => Item | undefined} */
function itemAt(event) {
  const tile = event.target instanceof Element && event.target.closest(".tile");
  return tile ? state.tiles.get(tile) : undefined;
}

/** @type {(event: PointerEvent) => void} */
function showTooltip(event) {
  const item = event.pointerType === "touch" ? undefined : itemAt(event);
  tooltip.hidden = !item;
  if (!item) return;
  tooltip.replaceChildren(...describe(item));
  const [width, height, gap] = [tooltip.offsetWidth, tooltip.offsetHeight, 16];
  const left = Math.min(event.clientX + gap, document.documentElement.clientWidth - width - 4);
  const fitsBelow = event.clientY + gap + height <= innerHeight;
  const top = fitsBelow ? event.clientY + gap : event.clientY - gap - height;
  tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

/**
 * Selects the next smaller or larger of the outermost tiles.
 * @type {(step: number) => void}
 */
function moveSelection(step) {
  const items = [...map.children].flatMap((tile) => state.tiles.get(tile) ?? []);
  const at = items.findIndex((item) => item.id === state.selected?.id);
  select(items[at < 0 ? 0 : (at + step + items.length) % items.length] ?? null);
}

/** @type {Record<string, () => void>} */
const MAP_KEYS = {
  ArrowRight: () => moveSelection(1),
  ArrowDown: () => moveSelection(1),
  ArrowLeft: () => moveSelection(-1),
  ArrowUp: () => moveSelection(-1),
  Enter: () => (state.selected ? zoomIn(state.selected) : moveSelection(1)),
  Backspace: zoomOut,
};

/** @type {Record<string, () => void>} */
const PAGE_KEYS = { Escape: zoomOut, "/": () => searchBox.focus() };

/** @type {(event: KeyboardEvent) => void} */
function pressKey(event) {
  if (event.target === searchBox || event.altKey || event.ctrlKey || event.metaKey) return;
  const action = PAGE_KEYS[event.key] ?? (event.target === map ? MAP_KEYS[event.key] : undefined);
  if (!action) return;
  event.preventDefault();
  action();
}

map.addEventListener("click", (event) => {
  const item = itemAt(event);
  if (item) zoomIn(item);
});
map.addEventListener("pointermove", showTooltip);
map.addEventListener("pointerleave", () => tooltip.toggleAttribute("hidden", true));
part("up").addEventListener("click", zoomOut);
for (const metric of metrics) {
  part(metric).hidden = false;
  part(metric).addEventListener("click", () => go(state.view, state.selected, metric));
}
searchBox.addEventListener("input", runSearch);
addEventListener("keydown", pressKey);
addEventListener("popstate", followAddress);

assignHues(root, null);
part("explorer").hidden = false;
followAddress();
new ResizeObserver(draw).observe(map);
