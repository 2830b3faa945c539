// Three-vectors, rotations as three rows, and frames as twelve numbers.

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector, b: Vector, times?: number) => Vector} */
export const add = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]];

/** @type {(a: Vector, b: Vector) => number} */
export const distance = (a, b) => Math.hypot(...add(a, b, -1));

/** @type {(points: ArrayLike<number>, row: number) => Vector} */
export const rowOf = (points, row) => [points[3 * row], points[3 * row + 1], points[3 * row + 2]];

/** @type {(rotation: Rotation, a: Vector) => Vector} */
export const rotate = ([x, y, z], a) => [dot(x, a), dot(y, a), dot(z, a)];

/** @type {(rotation: Rotation, a: Vector) => Vector} */
export const rotateBack = ([x, y, z], a) => add(add(add([0, 0, 0], x, a[0]), y, a[1]), z, a[2]);

/** @type {(second: Rotation, first: Rotation) => Rotation} */
export const compose = ([x, y, z], first) => [rotateBack(first, x), rotateBack(first, y), rotateBack(first, z)];

/**
 * @param {0 | 1 | 2} axis
 * @param {number} degrees
 */
export function about(axis, degrees) {
  const [angle, i, j] = [(degrees * Math.PI) / 180, (axis + 1) % 3, (axis + 2) % 3];
  /** @type {Rotation} */
  const rows = [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ];
  rows[i][i] = rows[j][j] = Math.cos(angle);
  rows[j][i] = Math.sin(angle);
  rows[i][j] = -rows[j][i];
  return rows;
}

/**
 * Moves a point by a frame, or with a `shift` of 0, a direction.
 * @type {(frame: ArrayLike<number>, a: Vector, shift?: number) => Vector}
 */
export const move = (f, [x, y, z], shift = 1) => [
  f[0] * x + f[1] * y + f[2] * z + shift * f[3],
  f[4] * x + f[5] * y + f[6] * z + shift * f[7],
  f[8] * x + f[9] * y + f[10] * z + shift * f[11],
];

/** @type {(frame: Float64Array) => number} */
export const scaleOf = (frame) => Math.hypot(frame[0], frame[1], frame[2]);
