// Moving a landmark along the scan, by the pointer or by keys, while the face follows.

import { ask, latestOnly } from "./api.js";
import { selectedPoint } from "./looking.js";

/**
 * @param {import("./desk.js").Desk} desk
 * @param {import("./edits.js").Edits} edits
 */
export function moving(desk, edits) {
  const { viewer } = desk;
  let drags = 0;
  /** The steps of the keys that have not been sent yet. @type {{name: string, step: Pixel} | null} */
  let unsent = null;

  /** @type {(name: string, pixel: Pixel) => object} */
  const aim = (name, pixel) => ({ name, scope: desk.scope, ray: viewer.rayAt(pixel) });

  const preview = latestOnly(async (/** @type {[number, object]} */ [drag, values]) => {
    if (drag !== drags) return;
    const fit = await ask("preview", values).catch(() => null); // off the scan; the drop will say so
    if (fit && drag === drags) desk.draw(fit);
  });

  return {
    /** @type {(name: string, pixel: Pixel) => void} */
    drag(name, pixel) {
      viewer.held = pixel;
      preview([drags, aim(name, pixel)]);
    },

    /** @type {(name: string, pixel: Pixel | null) => Promise<void>} */
    async drop(name, pixel) {
      drags += 1;
      const held = viewer.held;
      if (pixel && desk.isEditable) await edits.make("place", aim(name, pixel), `moving ${name}`);
      if (viewer.held === held) viewer.held = null;
      desk.draw();
    },

    /** @param {Pixel} step */
    async nudge(step) {
      const [name, id] = [viewer.selected ?? "", desk.state?.id];
      if (unsent?.name === name) {
        unsent.step = [unsent.step[0] + step[0], unsent.step[1] + step[1]];
        return;
      }
      const mine = { name, step };
      unsent = mine;
      // From where the landmark is once the edits before this one have been stored.
      const values = () => {
        if (unsent === mine) unsent = null;
        const point = desk.state?.id === id && viewer.markers.find((marker) => marker.name === name)?.point;
        if (!point) throw new Error(`${id} was left before ${name} had been moved.`);
        const [x, y] = viewer.pixelOf(point);
        return aim(name, [x + mine.step[0], y + mine.step[1]]);
      };
      await edits.make("place", values, `nudging ${name}`, true);
    },

    canNudge: () => desk.isEditable && !desk.picks && !!selectedPoint(viewer),
  };
}
