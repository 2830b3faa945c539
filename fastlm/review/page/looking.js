// The commands that both pages have: views, and the arrow keys.

import { byId } from "./dom.js";

/** @type {[name: string, label: string, yaw: number, pitch: number][]} */
const VIEWS = [
  ["right", "From the subject's right", -90, 0],
  ["halfRight", "From half right", -45, 0],
  ["front", "From the front", 0, 0],
  ["halfLeft", "From half left", 45, 0],
  ["left", "From the subject's left", 90, 0],
  ["below", "From below", 0, -55],
  ["above", "From above", 0, 55],
];
/** @type {Record<string, Pixel>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TURN = 15; // degrees
const NUDGE = 0.5; // mm on a face of average size
const CURSOR_PIXELS = 8;
const LONG_STEP = 5; // times as far, with Shift
const ZOOM = 1.4;

/**
 * @param {import("./viewer.js").Viewer} viewer
 * @param {(yaw: number, pitch: number) => void} look
 * @returns {Record<string, Command>}
 */
export function viewCommands(viewer, look) {
  const { camera } = viewer;
  /** @type {(keys: string[], label: string, change: () => unknown) => Command} */
  const command = (keys, label, change) => ({
    keys,
    label,
    run() {
      change();
      viewer.redraw();
    },
  });
  /** @type {(factor: number) => void} */
  const zoom = (factor) => {
    const point = selectedPoint(viewer);
    camera.magnify(factor, viewer.cursor ?? (point ? viewer.pixelOf(point) : [camera.size[0] / 2, camera.size[1] / 2]));
  };
  const closeIn = () => {
    const point = selectedPoint(viewer);
    if (camera.isClose || !point) return look(0, 0);
    camera.face(viewer.inView(point));
    camera.closeIn(viewer.inView(point));
  };
  return {
    ...Object.fromEntries(
      VIEWS.map(([name, label, yaw, pitch], row) => [name, command([`${row + 1}`], label, () => look(yaw, pitch))]),
    ),
    zoomIn: { ...command(["+", "="], "Zoom in", () => zoom(ZOOM)), repeats: true },
    zoomOut: { ...command(["-"], "Zoom out", () => zoom(1 / ZOOM)), repeats: true },
    closeIn: command(["Z"], "Close in on the landmark, and back", closeIn),
    roll: command(["R"], "Roll by a quarter turn", () => camera.turn(0, 0, 90)),
    help: command(["?"], "This help", () => byId("help", HTMLDialogElement).showModal()),
  };
}

/** @param {import("./viewer.js").Viewer} viewer */
export function selectedPoint(viewer) {
  return viewer.markers.find(({ name }) => name === viewer.selected)?.point;
}

/**
 * The arrows move the cross if there is one, or else the selected landmark, or else turn the view. With Ctrl they turn.
 * @param {import("./viewer.js").Viewer} viewer
 * @param {() => boolean} canNudge
 * @param {(step: Pixel) => unknown} nudge
 * @returns {Record<string, Command>}
 */
export function arrowCommands(viewer, canNudge, nudge) {
  const { camera } = viewer;
  /** @type {(step: Pixel, held: string) => unknown} */
  const act = ([x, y], held) => {
    const times = held === "Shift+" ? LONG_STEP : 1;
    viewer.redraw();
    if (held === "Ctrl+" || !(viewer.cursor || canNudge())) return camera.turn(x * TURN, y * TURN);
    if (!viewer.cursor) return nudge([x * times * NUDGE * camera.zoom, y * times * NUDGE * camera.zoom]);
    viewer.cursor = [viewer.cursor[0] + x * times * CURSOR_PIXELS, viewer.cursor[1] + y * times * CURSOR_PIXELS];
  };
  return Object.fromEntries(
    Object.entries(ARROWS).flatMap(([key, step]) =>
      ["", "Shift+", "Ctrl+"].map((held) => [
        held + key,
        { keys: [held + key], label: "", run: () => act(step, held), repeats: true },
      ]),
    ),
  );
}
