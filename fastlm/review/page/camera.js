// An orthographic camera, so that a length looks the same at any depth. It works in a Drawing's frame.

import { about, add, compose, rotate, rotateBack, rowOf } from "./vectors.js";

/** @type {Vector} */
const HEAD_CENTRE = [0, -2, -60]; // mm from the mean face's nose tip
const HEAD_SPAN = 235; // mm that the picture's shorter side shows
const CLOSE_SPAN = 70;
const SPANS = [4, 20000];
const PIVOT_PIXELS = 20;
const [SAMPLED, STRAYS, MARGIN] = [4000, 0.002, 1.2]; // vertices, the share at each end, and the room round the rest

export class Camera {
  rotation = about(0, 0);
  centre = HEAD_CENTRE;
  span = HEAD_SPAN;
  /** Whether y is up, as it is once a face has been found. */
  upright = true;
  /** @type {Pixel} */
  size = [1, 1];

  /** Pixels to a mm. */
  get zoom() {
    return Math.min(...this.size) / this.span;
  }

  get isClose() {
    return this.span < 0.7 * HEAD_SPAN;
  }

  /**
   * Shows the whole head, from `yaw` degrees to the subject's left and `pitch` degrees above.
   * @param {number} yaw
   * @param {number} pitch
   */
  look(yaw, pitch) {
    this.rotation = compose(about(0, pitch), about(1, -yaw));
    [this.centre, this.span] = [HEAD_CENTRE, HEAD_SPAN];
  }

  /**
   * Shows all the vertices but the strays.
   * @param {Float32Array} vertices
   */
  frame(vertices) {
    const count = Math.min(vertices.length / 3, SAMPLED);
    const sample = Array.from({ length: count }, (_, k) => {
      return rotate(this.rotation, rowOf(vertices, Math.floor((k * vertices.length) / 3 / count)));
    });
    const [low, high] = [STRAYS, 1 - STRAYS].map((share) => {
      const along = (/** @type {number} */ axis) => Float32Array.from(sample, (point) => point[axis]).sort();
      return /** @type {Vector} */ ([0, 1, 2].map((axis) => along(axis)[Math.floor(share * count)]));
    });
    this.centre = rotateBack(this.rotation, add(low, add(high, low, -1), 0.5));
    const spans = this.size.map((side, axis) => ((high[axis] - low[axis]) * Math.min(...this.size)) / side);
    this.span = Math.max(MARGIN * Math.max(...spans), SPANS[0]);
  }

  /** @param {Vector} point */
  closeIn(point) {
    [this.centre, this.span] = [point, CLOSE_SPAN];
  }

  /**
   * Turns to the side of the head that a point is on.
   * @param {Vector} point
   */
  face(point) {
    const [x, y, z] = add(point, [0, 0, -100], -1);
    const degrees = (/** @type {number} */ a, /** @type {number} */ b) => (Math.atan2(a, b) * 180) / Math.PI;
    const underside = Math.abs(x) < 20 && y > -14 && y < -4; // of the nose
    const pitch = underside ? -35 : Math.min(degrees(y, Math.hypot(x, z)), 0);
    this.rotation = compose(about(0, pitch), about(1, -degrees(x, z)));
  }

  /**
   * @param {number} across degrees
   * @param {number} down
   */
  turn(across, down, roll = 0) {
    const yaw = about(1, across);
    const turned = this.upright ? compose(this.rotation, yaw) : compose(yaw, this.rotation);
    this.rotation = compose(about(2, roll), compose(about(0, down), turned));
  }

  /** @param {Pixel} step */
  pan([x, y]) {
    this.centre = add(this.centre, rotateBack(this.rotation, [-x, y, 0]), 1 / this.zoom);
  }

  /**
   * What is under the pixel stays there.
   * @param {number} factor
   * @param {Pixel} pixel
   */
  magnify(factor, pixel) {
    const before = this.unproject(pixel);
    this.span = Math.min(Math.max(this.span / factor, SPANS[0]), SPANS[1]);
    this.centre = add(this.centre, add(before, this.unproject(pixel), -1));
  }

  /**
   * Makes the surface in the middle of a close view what it turns about. The picture stays as it is.
   * @param {Float32Array} vertices
   */
  pivotOn(vertices) {
    let nearest = -Infinity;
    for (let row = 0; row < vertices.length / 3; row++) {
      const [x, y, depth] = rotate(this.rotation, add(rowOf(vertices, row), this.centre, -1));
      if (depth > nearest && Math.abs(x) + Math.abs(y) < PIVOT_PIXELS / this.zoom + 2) nearest = depth;
    }
    if (nearest > -Infinity) this.centre = add(this.centre, this.rotation[2], nearest);
  }

  /**
   * The pixel from the top left, and the mm towards the viewer.
   * @param {Vector} point
   * @returns {Vector}
   */
  project(point) {
    const [x, y, depth] = rotate(this.rotation, add(point, this.centre, -1));
    return [this.size[0] / 2 + x * this.zoom, this.size[1] / 2 - y * this.zoom, depth];
  }

  /** @param {Pixel} pixel */
  unproject([x, y]) {
    const offset = rotateBack(this.rotation, [x - this.size[0] / 2, this.size[1] / 2 - y, 0]);
    return add(this.centre, offset, 1 / this.zoom);
  }
}
