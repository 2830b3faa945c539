// Fetching surfaces and their images, and keeping the last few, so that the next scan is there before it is asked for.

import { ask, request } from "./api.js";
import { distance, move } from "./vectors.js";

const KEPT = 4; // the last, the present, and the two that may come next
const SAME_PLACE = 10; // mm: a refit that moves the face less than this leaves the picture still

/**
 * @typedef {object} Shown
 * @property {Scope} scope
 * @property {string} content
 * @property {Promise<Drawing & {absent?: string}>} drawing `absent` says why the dense points stand in for the scan
 * @property {Map<number, ImageBitmap>} images those that have come so far
 * @property {Promise<unknown>} painted
 */

/** @type {Shown[]} */
let kept = [];

/**
 * @param {State} state
 * @param {boolean} whole
 */
export function fetchSurface(state, whole) {
  const scope = { id: state.id, pose: state.pose ?? null, whole: whole || !state.pose };
  const shown = kept.find((other) => suits(other, scope, state)) ?? fetchAnew(scope, state.content);
  kept = [shown, ...kept.filter((other) => other !== shown)].slice(0, KEPT);
  return shown;
}

/** @type {(shown: Shown, scope: Scope, state: State) => boolean} */
function suits({ scope: { id, pose, whole }, content }, scope, state) {
  if (id !== scope.id || whole !== scope.whole || content !== state.content) return false;
  if (!pose || !scope.pose) return pose === scope.pose;
  const now = scope.pose;
  return !state.points?.some((point) => point && distance(move(pose, point), move(now, point)) > SAME_PLACE);
}

/** @type {(scope: Scope, content: string) => Shown} */
function fetchAnew(scope, content) {
  /** @type {Shown["drawing"]} */
  const drawing = ask("drawing", { scope });
  const images = new Map();
  const paint = async (/** @type {number} */ number) => {
    const response = await request("image", { scope, number });
    images.set(number, await createImageBitmap(await response.blob()));
  };
  const forget = () => {
    kept = kept.filter((other) => other.drawing !== drawing);
  };
  const painted = drawing.then(({ runs, absent }) => {
    if (absent) forget(); // the file may be back next time
    return Promise.allSettled(runs.filter(([number]) => number >= 0).map(([number]) => paint(number)));
  }, forget);
  return { scope, content, drawing, images, painted };
}
