// Storing acts, and undoing them. Each names the version that the person saw, so none replaces one made elsewhere.

import { ask, Refusal } from "./api.js";
import { toast } from "./dom.js";
import { inTurn } from "./saving.js";

const [CONFLICT, BUSY] = [409, 423];
const RETRY_MS = 1000;
const MOST_STEPS = 500;

/** @typedef {{id: string, label: string, to: string, seen: string}} Step goes back `to` a version, from `seen` */

export class Edits {
  /** The tab keeps these through a reload. @type {Record<"undo" | "redo", Step[]>} */
  steps = JSON.parse(sessionStorage.getItem(location.pathname) ?? '{"undo": [], "redo": []}');
  /** For an act that waits behind others of this tab: what each version has become. @type {Map<string, string>} */
  #successors = new Map();
  #waiting = 0;

  /**
   * @param {import("./desk.js").Desk} desk
   * @param {import("./queue.js").Queue} queue
   */
  constructor(desk, queue) {
    this.desk = desk;
    this.queue = queue;
  }

  /**
   * Acts on the open scan, and gives whether the act was stored. With `joins`, a run of like acts is one step to undo.
   * @param {string} action
   * @param {object | (() => object)} values
   * @param {string} label
   */
  async make(action, values, label, joins = false) {
    const { id, version } = /** @type {State} */ (this.desk.state);
    this.#waiting += 1;
    const stored = await inTurn(async () => {
      const seen = this.#successors.get(`${id}\n${version}`) ?? version;
      const state = await this.#send(action, { id, seen, ...(typeof values === "function" ? values() : values) });
      for (const [old, now] of this.#successors) {
        if (now === seen && old.startsWith(`${id}\n`)) this.#successors.set(old, state.version);
      }
      this.#successors.set(`${id}\n${seen}`, state.version);
      const last = this.steps.undo.at(-1);
      if (joins && last?.id === id && last.label === label && last.seen === seen) last.seen = state.version;
      else if (state.version !== seen) this.steps.undo.push({ id, label, to: seen, seen: state.version });
      this.steps.redo = [];
      await this.#took(state);
    });
    this.#waiting -= 1;
    if (!this.#waiting) this.#successors.clear();
    return stored;
  }

  /**
   * @param {"undo" | "redo"} way
   * @param {(id: string) => Promise<unknown>} open
   */
  travel(way, open) {
    return inTurn(async () => {
      const [steps, opposite] = [this.steps[way], this.steps[way === "undo" ? "redo" : "undo"]];
      const step = steps.at(-1);
      if (!step) return;
      const { id, label, to, seen } = step;
      if (id !== this.desk.state?.id && this.queue.rows.has(id)) await open(id);
      const state = await this.#send("restore", { id, seen, to }).catch((error) => {
        if (error.status === CONFLICT) this.steps[way] = steps.filter((other) => other.id !== id);
        throw error;
      });
      steps.pop();
      const earlier = steps.findLast((other) => other.id === id);
      if (earlier?.seen === to) earlier.seen = state.version;
      opposite.push({ id, label, to: seen, seen: state.version });
      await this.#took(state);
      toast(`${way === "undo" ? "Undone" : "Redone"}: ${label}`);
    });
  }

  /** @param {State} state */
  async #took(state) {
    this.steps.undo.splice(0, this.steps.undo.length - MOST_STEPS);
    sessionStorage.setItem(location.pathname, JSON.stringify(this.steps));
    toast("");
    await Promise.all([this.desk.update(state), this.queue.refresh().catch(() => {})]);
  }

  /**
   * @param {string} action
   * @param {{id: string} & Record<string, unknown>} values
   * @returns {Promise<State>}
   */
  async #send(action, values) {
    for (;;) {
      try {
        return await ask(action, values);
      } catch (error) {
        if (!(error instanceof Refusal) || ![BUSY, CONFLICT].includes(error.status)) throw error;
        if (error.status === CONFLICT) {
          await ask("state", { id: values.id }).then((state) => this.desk.update(state), console.info);
          throw new Refusal(`${values.id} was changed elsewhere, so this was not stored. Look at it again.`, CONFLICT);
        }
        toast("Another fastlm is writing to the file. Keep this page open: your edits are stored when it ends.", true);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }
}
