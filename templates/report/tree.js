// The tree of sizes, and its search. The page joins the scripts of this folder into one.
"use strict";

/** @typedef {"stored" | "raw" | "used" | "unused"} Metric */
/** @typedef {[string, number, number, number, string, any[], number, number]} Packed */
/**
 * @typedef {object} Item
 * @property {string} id Its place in the page's address.
 * @property {string} name
 * @property {number} stored
 * @property {number} raw
 * @property {number} used The stored device code that a recorded run used. It is 0 without a recording.
 * @property {number} unused
 * @property {boolean} isEstimate Of all but `raw`.
 * @property {string} detail
 * @property {Item[]} children
 * @property {Item | null} parent
 * @property {number | null} hue
 * @property {boolean} isRest It stands for siblings that are too small to draw.
 */
/**
 * @typedef {object} Search
 * @property {Item[]} matches None lies within another, so their bytes add up.
 * @property {Map<Item, number>} bytes What matches within each match and its ancestors.
 */

/** @type {Metric[]} */
const METRICS = ["stored", "raw", "used", "unused"];

/**
 * @param {Packed} packed
 * @returns {Item[]} Every node, by its id. The first is the root.
 */
function unpack(packed) {
  /** @type {Item[]} */
  const items = [];
  /** @type {(node: Packed, parent: Item | null) => Item} */
  const add = ([name, stored, raw, estimate, detail, children, used, unused], parent) => {
    const [id, sizes] = [String(items.length), { stored, raw, used, unused, isEstimate: estimate === 1 }];
    /** @type {Item} */
    const item = { id, name, ...sizes, detail, children: [], parent, hue: null, isRest: false };
    items.push(item);
    // A kernel that is no template would be the only thing within itself.
    const isRepeated = children.length === 1 && children[0][0] === name;
    /** @type {Packed[]} */
    const within = isRepeated ? children[0][5] : children;
    item.children = within.map((child) => add(child, item));
    return item;
  };
  add(packed, null);
  return items;
}

/** @type {(items: Item[], metric: Metric) => number} */
function sum(items, metric) {
  return items.reduce((total, item) => total + item[metric], 0);
}

/** @type {(items: Item[], metric: Metric) => Item[]} */
function largestFirst(items, metric) {
  return items.filter((item) => item[metric] > 0).sort((a, b) => b[metric] - a[metric]);
}

/** @type {(items: Item[]) => Pick<Item, Metric | "isEstimate">} */
function together(items) {
  const isEstimate = items.some((item) => item.isEstimate);
  const [stored, raw, used, unused] = METRICS.map((metric) => sum(items, metric));
  return { stored, raw, used, unused, isEstimate };
}

/**
 * One item for the `count` smallest children of `parent`.
 * @type {(parent: Item, count: number, metric: Metric) => Item}
 */
function smallest(parent, count, metric) {
  const children = largestFirst(parent.children, metric).slice(-count);
  const [id, name] = [`${parent.id}-${count}`, `${children.length.toLocaleString("en")} smaller`];
  return { ...parent, id, name, ...together(children), detail: "", children, parent, isRest: true };
}

/**
 * From the root to `item`.
 * @type {(item: Item) => Item[]}
 */
function pathTo(item) {
  return item.parent ? [...pathTo(item.parent), item] : [item];
}

/**
 * Finds the names below `root` that hold every word of `query`, in any case.
 * @type {(root: Item, query: string, metric: Metric) => Search | null}
 */
function search(root, query, metric) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  /** @type {Search} */
  const found = { matches: [], bytes: new Map() };
  /** @type {(item: Item) => number} */
  const visit = (item) => {
    const name = item.name.toLowerCase();
    const isMatch = item !== root && words.every((word) => name.includes(word));
    if (isMatch) found.matches.push(item);
    const bytes = isMatch ? item[metric] : item.children.reduce((n, it) => n + visit(it), 0);
    if (bytes > 0) found.bytes.set(item, bytes);
    return bytes;
  };
  visit(root);
  return found;
}

/**
 * How much of `item` matches, from 0 to 1.
 * @type {(item: Item, found: Search, metric: Metric) => number}
 */
function matchingShare(item, found, metric) {
  if (pathTo(item).some((it) => found.bytes.get(it) === it[metric])) return 1;
  const parts = item.isRest ? item.children : [item];
  return parts.reduce((total, it) => total + (found.bytes.get(it) ?? 0), 0) / item[metric];
}

/**
 * `38.2 MB`, as the tables write it.
 * @type {(sizes: Pick<Item, Metric | "isEstimate">, metric: Metric) => string}
 */
function sizeOf(sizes, metric) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  let [value, unit] = [sizes[metric], 0];
  for (; value >= 999.95 && unit < units.length - 1; unit++) value /= 1000;
  const mark = metric !== "raw" && sizes.isEstimate ? "~" : "";
  return `${mark}${value.toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`;
}
