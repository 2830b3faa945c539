// Edits go to the server one after another, and the header says whether all have arrived.

import { byId, complain } from "./dom.js";

/** @type {Promise<unknown>} */
let last = Promise.resolve();
let waiting = 0;

export const isSaving = () => waiting > 0;

/**
 * Runs `work` after all that came before it. Gives whether it succeeded.
 * @param {() => Promise<unknown>} work
 */
export function inTurn(work) {
  const say = (/** @type {string} */ text) => byId("saved").replaceChildren(text);
  waiting += 1;
  say("Saving…");
  const done = last.then(work).then(
    () => true,
    (error) => {
      complain(error);
      return false;
    },
  );
  last = done;
  return done.then((saved) => {
    waiting -= 1;
    if (!waiting) say(saved ? "Saved" : "Not saved");
    return saved;
  });
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
