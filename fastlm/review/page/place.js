// Where one is, kept in the browser's history for Back and a reload, and on the server for its next start.

import { ask, latestOnly } from "./api.js";

const SETTLED_MS = 250; // browsers refuse a page that rewrites its history at every frame

/** @typedef {{filter: string, search: string, selected: string | null, whole: boolean, camera: object}} Place */

export class Places {
  #timer = 0;
  #tell = latestOnly((/** @type {object} */ place) => ask("visit", place).catch(() => {}));

  /**
   * @param {import("./desk.js").Desk} desk
   * @param {import("./queue.js").Queue} queue
   */
  constructor(desk, queue) {
    this.desk = desk;
    this.queue = queue;
  }

  /** The scan that the address names. */
  get id() {
    return [...this.queue.rows.values()].find(({ number }) => `#${number}` === location.hash)?.id;
  }

  /**
   * Call this before leaving for another scan.
   * @param {string} id
   */
  push(id) {
    this.#keep();
    const address = `#${this.queue.rows.get(id)?.number}`;
    if (location.hash && address !== location.hash) history.pushState(null, "", address);
    else history.replaceState(null, "", address);
  }

  /** Call this on arriving, and when the list is narrowed. */
  visit() {
    this.#keep();
    if (this.desk.state) this.#tell({ id: this.desk.state.id, filter: this.queue.filter });
  }

  /** Call this when the picture changes. */
  moved() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#keep(), SETTLED_MS);
  }

  #keep() {
    const { desk, queue } = this;
    if (desk.loading || desk.state?.id !== this.id) return;
    const { rotation, centre, span } = desk.viewer.camera;
    /** @type {Place} */
    const place = {
      filter: queue.filter,
      search: queue.search.value,
      selected: desk.viewer.selected,
      whole: !!desk.scope?.whole,
      camera: { rotation, centre, span },
    };
    history.replaceState(place, "");
  }
}
