// The mouse, pen or finger on a viewer: it turns, pans and zooms, and drags markers.

const DEGREES_PER_PIXEL = 0.35;
const CLICK_PIXELS = 3; // a press that moves no further is a click
const WHEEL_DOUBLING = 400; // pixels of scrolling that double the size
const LINE_PIXELS = 32; // for a wheel that counts in lines

/**
 * @typedef {object} Gestures
 * @property {() => boolean} canDrag
 * @property {(name: string) => void} select
 * @property {(pixel: Pixel) => void} click on no marker
 * @property {(name: string, pixel: Pixel) => void} drag
 * @property {(name: string, pixel: Pixel | null) => void} drop null if the drag was given up
 */

/**
 * @param {import("./viewer.js").Viewer} viewer
 * @param {Gestures} gestures
 */
export function followPointer(viewer, gestures) {
  const { canvas, camera } = viewer;
  /** @type {{start: Pixel, last: Pixel, name: string | null, pans: boolean, moved: boolean} | null} */
  let press = null;

  /** @type {(event: MouseEvent) => Pixel} */
  const pixelOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  /** @type {(pixel: Pixel) => string | null} */
  const markerAt = (pixel) => {
    const marker = viewer.layer.at(pixel, viewer.selected);
    return marker && marker.kind !== "hint" ? marker.name : null;
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || !viewer.drawing) return;
    const [start, pans] = [pixelOf(event), event.button !== 0 || event.shiftKey];
    const name = pans ? null : markerAt(start);
    viewer.held = null; // the last drop may still be waiting to be stored
    if (name) gestures.select(name);
    press = { start, last: start, name, pans, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    const pixel = pixelOf(event);
    if (!press) {
      const name = markerAt(pixel);
      canvas.classList.toggle("on-marker", !!name);
      if (name === viewer.pointed) return;
      viewer.pointed = name;
      return viewer.redraw();
    }
    if (!press.moved) {
      if (Math.hypot(pixel[0] - press.start[0], pixel[1] - press.start[1]) <= CLICK_PIXELS) return;
      if (!gestures.canDrag()) press.name = null;
      if (!press.name && viewer.drawing && (camera.isClose || !camera.upright)) camera.pivotOn(viewer.drawing.vertices);
      press.moved = true;
    }
    const [across, down] = [pixel[0] - press.last[0], pixel[1] - press.last[1]];
    press.last = pixel;
    if (press.name) gestures.drag(press.name, pixel);
    else if (press.pans) camera.pan([across, down]);
    else camera.turn(across * DEGREES_PER_PIXEL, down * DEGREES_PER_PIXEL);
    viewer.redraw();
  });

  canvas.addEventListener("pointerup", (event) => {
    if (!press || !event.isPrimary) return;
    const { name, moved, pans } = press;
    press = null;
    if (name && moved) gestures.drop(name, pixelOf(event));
    else if (!name && !moved && !pans) gestures.click(pixelOf(event));
  });

  const giveUp = () => {
    if (press?.name && press.moved) gestures.drop(press.name, null);
    press = null;
  };
  canvas.addEventListener("pointercancel", giveUp);
  // No key acts in the middle of a drag, where it might change the scan under the pointer.
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    if (!press?.name) return;
    event.stopPropagation();
    if (event.key === "Escape") giveUp();
  };
  addEventListener("keydown", onKey, { capture: true });

  const onWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? LINE_PIXELS : 1) * (event.ctrlKey ? 4 : 1); // a pinch has Ctrl
    camera.magnify(2 ** (-pixels / WHEEL_DOUBLING), pixelOf(event));
    viewer.redraw();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerleave", () => {
    viewer.pointed = null;
    viewer.redraw();
  });
}
