// A scan in 3D, with its markers. What goes in and out is in the scan's own frame.

import { Camera } from "./camera.js";
import { shape } from "./dom.js";
import { Markers } from "./markers.js";
import { Renderer } from "./renderer.js";
import { add, move, scaleOf } from "./vectors.js";

const MOST_DENSITY = 2; // device pixels to one of the page's

export class Viewer {
  camera = new Camera();
  /** @type {Drawing | null} */
  drawing = null;
  /** @type {Map<number, ImageBitmap>} */
  images = new Map();
  /** @type {import("./dense.js").Dense | null} */
  dense = null;
  /** @type {Marker[]} */
  markers = [];
  /** @type {string | null} */
  selected = null;
  /** @type {string | null} */
  pointed = null;
  /** Where the selected marker is held during a drag. @type {Pixel | null} */
  held = null;
  /** The cross that the arrow keys move, for picking with no mouse. @type {Pixel | null} */
  cursor = null;
  showsColor = true;
  showsDense = false;
  showsMarkers = true;
  onDraw = () => {};
  #due = false;
  /** What the canvas shows now. @type {unknown[]} */
  #drawn = [];

  /** @param {HTMLElement} stage */
  constructor(stage) {
    this.stage = stage;
    this.canvas = document.createElement("canvas");
    const [overlay, layer] = [shape("svg", { class: "overlay" }), shape("g")];
    this.cross = shape("path", { class: "cross", d: "M-14 0h10m8 0h10M0-14v10m0 8v10" });
    overlay.append(layer, this.cross);
    stage.prepend(this.canvas, overlay);
    this.layer = new Markers(layer);
    this.renderer = new Renderer(this.canvas);
    // A laptop that wakes, or changes its graphics card, takes the context away.
    this.canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.canvas.addEventListener("webglcontextrestored", () => {
      [this.renderer, this.#drawn] = [new Renderer(this.canvas), []];
      this.redraw();
    });
    new ResizeObserver(() => this.#draw()).observe(stage);
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => this.#draw());
  }

  /** @param {Vector} point */
  inView(point) {
    return this.drawing ? move(this.drawing.frame, point) : point;
  }

  /**
   * @param {Vector} point
   * @returns {Pixel}
   */
  pixelOf(point) {
    const [x, y] = this.camera.project(this.inView(point));
    return [x, y];
  }

  /**
   * @param {Pixel} pixel
   * @returns {Ray}
   */
  rayAt(pixel) {
    if (!this.drawing) throw new Error("No scan is shown.");
    const { inverse } = this.drawing;
    const away = add([0, 0, 0], this.camera.rotation[2], -1);
    return { origin: move(inverse, this.camera.unproject(pixel)), direction: move(inverse, away, 0) };
  }

  /**
   * Brings a point into sight, and moves the camera no more than that takes.
   * @param {Vector} point
   */
  reveal(point) {
    const { camera } = this;
    const place = this.inView(point);
    if (this.dense?.hides(camera, [camera.project(place)])[0]) camera.face(place);
    const outside = this.pixelOf(point).some((at, axis) => at < 0 || at > camera.size[axis]);
    if (camera.isClose || outside) camera.centre = place;
    this.redraw();
  }

  #draw() {
    this.#due = false;
    const { camera, canvas, drawing } = this;
    const box = this.stage.getBoundingClientRect();
    if (!box.width || !box.height) return;
    camera.size = [box.width, box.height];
    const [width, height] = camera.size.map((side) => Math.round(side * Math.min(devicePixelRatio, MOST_DENSITY)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const lines = this.showsDense ? this.dense : null;
    const scene = [width, height, camera.rotation, camera.centre, camera.span, drawing, this.showsColor, lines];
    scene.push(this.images.size);
    if (scene.some((part, index) => part !== this.#drawn[index])) {
      this.renderer.draw(camera, drawing, this.images, this.showsColor, lines);
    }
    this.#drawn = scene;
    this.#drawMarkers();
    this.onDraw();
  }

  #drawMarkers() {
    const { camera, drawing, selected, cursor } = this;
    const markers = drawing ? this.markers.filter(({ name }) => this.showsMarkers || name === selected) : [];
    const places = markers.map(({ point }) => camera.project(this.inView(point)));
    const hidden = this.dense?.hides(camera, places) ?? [];
    const zoom = camera.zoom * (drawing ? scaleOf(drawing.frame) : 1);
    const placed = markers.map((marker, row) => {
      const held = marker.name === selected ? this.held : null;
      const pixel = held ?? /** @type {Pixel} */ (places[row].slice(0, 2));
      return { marker, pixel, behind: !held && !!hidden[row], radius: held ? 0 : (marker.radius ?? 0) * zoom };
    });
    this.layer.draw(placed, selected, this.pointed, camera.size[0]);
    this.cross.setAttribute("visibility", cursor ? "visible" : "hidden");
    if (cursor) this.cross.setAttribute("transform", `translate(${cursor.join(" ")})`);
  }
}
