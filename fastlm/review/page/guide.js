// A small mean face that turns with the scan, and shows where the landmark in hand belongs.

import { ask } from "./api.js";
import { Dense } from "./dense.js";
import { byId } from "./dom.js";
import { Viewer } from "./viewer.js";

const SPAN = 110; // mm

/**
 * Gives the function that shows a landmark, or none. With no camera to follow, the whole face is seen from the front.
 * @param {Study} study
 */
export async function makeGuide(study) {
  const places = new Map(study.places);
  const viewer = new Viewer(byId("mean"));
  if (places.size) {
    /** @type {Drawing} */
    const mean = await ask("mean");
    Object.assign(viewer, { drawing: mean, dense: new Dense(mean.vertices, mean.triangles, mean.frame) });
  }
  /** @type {(name: string | null, camera: import("./camera.js").Camera | null) => void} */
  return (name, camera) => {
    const point = places.get(name ?? "");
    byId("guide").hidden = !point;
    if (!point || name === null) return;
    if (name === viewer.selected && camera?.rotation === viewer.camera.rotation) return;
    viewer.markers = [{ name, point, kind: "manual", label: "" }];
    viewer.selected = name;
    if (camera) Object.assign(viewer.camera, { rotation: camera.rotation, centre: point, span: SPAN });
    else viewer.camera.look(0, 0);
    viewer.redraw();
  };
}
