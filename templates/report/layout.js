// The squarified layout of Bruls, Huizing and van Wijk.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/**
 * Divides `box` in proportion to `values`, which are positive. It does best if they descend.
 * @type {(values: number[], box: Box) => Box[]}
 */
function squarify(values, box) {
  /** @type {Box[]} */
  const boxes = [];
  const scale = (box.width * box.height) / values.reduce((a, b) => a + b, 0);
  const areas = values.map((value) => value * scale);
  let { x, y, width, height } = box;
  while (boxes.length < areas.length) {
    const isColumn = width >= height;
    const side = Math.max(isColumn ? height : width, Number.EPSILON);
    const strip = squarestStrip(areas, boxes.length, side);
    const thickness = strip.reduce((a, b) => a + b, 0) / side;
    let along = 0;
    for (const area of strip) {
      const length = area / thickness;
      boxes.push(
        isColumn
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      );
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

/**
 * Takes areas from `start` for as long as that improves the worst aspect ratio along `side`.
 * @type {(areas: number[], start: number, side: number) => number[]}
 */
function squarestStrip(areas, start, side) {
  let [end, total, least, most, best] = [start, 0, Infinity, 0, Infinity];
  for (; end < areas.length; end++) {
    total += areas[end];
    [least, most] = [Math.min(least, areas[end]), Math.max(most, areas[end])];
    const square = (total / side) ** 2;
    const worst = Math.max(most / square, square / least);
    if (worst > best) break;
    best = worst;
  }
  return areas.slice(start, end);
}
