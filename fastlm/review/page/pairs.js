// Changes to a protocol's points. A pair is two names that differ only in `_l` and `_r`, the subject's sides.

/** @typedef {[name: string, point: Vector][]} Points */

/** @param {string} name */
export const stemOf = (name) => name.replace(/_[lr]$/, "");

/** @type {(points: Points, name: string) => string | null} */
export function partnerOf(points, name) {
  const other = name.replace(/_[lr]$/, (side) => (side === "_l" ? "_r" : "_l"));
  return other !== name && points.some(([known]) => known === other) ? other : null;
}

/** @type {(points: Points, point: Vector, mirror: Vector | null) => [Points, string]} */
export function added(points, point, mirror) {
  const stems = new Set(points.map(([name]) => stemOf(name)));
  let number = 1;
  while (stems.has(`point${number}`)) number += 1;
  const stem = `point${number}`;
  if (!mirror) return [[...points, [stem, point]], stem];
  const [left, right] = point[0] > 0 ? [point, mirror] : [mirror, point];
  return [[...points, [`${stem}_l`, left], [`${stem}_r`, right]], stem + (left === point ? "_l" : "_r")];
}

/** @type {(points: Points, name: string, point: Vector, partner: string | null, mirror: Vector | null) => Points} */
export function moved(points, name, point, partner, mirror) {
  if (partner && point[0] > 0 !== name.endsWith("_l")) throw new Error(`${name} must stay on its side of the midline.`);
  return points.map(([other, place]) => [other, other === name ? point : (other === partner && mirror) || place]);
}

/** @type {(points: Points, name: string, partner: string | null, text: string) => [Points, string]} */
export function renamed(points, name, partner, text) {
  if (!stemOf(text)) throw new Error("A landmark needs a name.");
  const fresh = (/** @type {string} */ old) => (partner ? stemOf(text) + old.slice(-2) : text);
  return [
    points.map(([other, point]) => [other === name || other === partner ? fresh(other) : other, point]),
    fresh(name),
  ];
}
