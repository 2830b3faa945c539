// The fitted dense mesh: its lines, and the landmarks that it hides from the camera.

import { move, rowOf } from "./vectors.js";

const [OBSERVED, INFERRED] = [
  [20, 150, 215],
  [255, 140, 0],
];
const SLACK = 5; // mm: a landmark no further behind the face than this lies in a fold, and still shows

/** @type {WeakMap<Int32Array, Uint32Array>} */
const EDGES = new WeakMap();

/** @param {Int32Array} triangles */
function edgesOf(triangles) {
  const [seen, ends] = [new Set(), /** @type {number[]} */ ([])];
  triangles.forEach((a, corner) => {
    const b = triangles[corner % 3 === 2 ? corner - 2 : corner + 1];
    const key = Math.min(a, b) * 2 ** 26 + Math.max(a, b);
    if (!seen.has(key)) ends.push(a, b);
    seen.add(key);
  });
  return Uint32Array.from(ends);
}

export class Dense {
  /**
   * @param {Float64Array | Float32Array} points in the scan's frame
   * @param {Int32Array} triangles
   * @param {Float64Array} frame
   * @param {Uint8Array} [observed]
   */
  constructor(points, triangles, frame, observed) {
    this.triangles = triangles;
    this.vertices = new Float32Array(points.length);
    this.colors = new Uint8Array(points.length);
    for (let row = 0; row < points.length / 3; row++) {
      this.vertices.set(move(frame, rowOf(points, row)), 3 * row);
      this.colors.set(observed?.[row] === 0 ? INFERRED : OBSERVED, 3 * row);
    }
  }

  get edges() {
    const edges = EDGES.get(this.triangles) ?? edgesOf(this.triangles);
    EDGES.set(this.triangles, edges);
    return edges;
  }

  /**
   * Whether the face is in front of each projected point. Hair or a hand is not the face, and hides nothing.
   * @param {import("./camera.js").Camera} camera
   * @param {Vector[]} places
   */
  hides(camera, places) {
    const { vertices, triangles } = this;
    const seen = new Float32Array(vertices.length);
    for (let row = 0; row < vertices.length / 3; row++) seen.set(camera.project(rowOf(vertices, row)), 3 * row);
    return places.map(([x, y, depth]) => {
      for (let corner = 0; corner < triangles.length; corner += 3) {
        const a = 3 * triangles[corner];
        if (seen[a + 2] < depth + SLACK) continue;
        const b = 3 * triangles[corner + 1];
        const c = 3 * triangles[corner + 2];
        const u = (seen[b] - x) * (seen[c + 1] - y) - (seen[b + 1] - y) * (seen[c] - x);
        const v = (seen[c] - x) * (seen[a + 1] - y) - (seen[c + 1] - y) * (seen[a] - x);
        const w = (seen[a] - x) * (seen[b + 1] - y) - (seen[a + 1] - y) * (seen[b] - x);
        if (u * v > 0 && u * w > 0) return true;
      }
      return false;
    });
  }
}
