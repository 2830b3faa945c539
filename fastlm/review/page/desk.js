// The open scan: what is known of it, and its picture.

import { ask } from "./api.js";
import { Dense } from "./dense.js";
import { byId, complain } from "./dom.js";
import { fetchSurface } from "./scans.js";
import { Viewer } from "./viewer.js";

export class Desk {
  viewer = new Viewer(byId("stage"));
  /** @type {State | null} */
  state = null;
  /** @type {Scope | null} */
  scope = null;
  /** Why the scan itself is not shown. */
  absent = "";
  /** Whether what is on the screen is not yet what was asked for. Nothing can be decided meanwhile. */
  loading = true;
  /** The points of a task, which take the landmarks' place. @type {Marker[] | null} */
  picks = null;
  onChange = () => {};
  #turn = 0;

  /** @param {Study} study */
  constructor(study) {
    this.study = study;
  }

  get isEditable() {
    return !this.loading && !this.absent && !!this.viewer.drawing;
  }

  /**
   * Gives false if something else was asked for meanwhile.
   * @param {string} id
   */
  open(id) {
    this.#setLoading(true);
    return this.#show(ask("state", { id }), false);
  }

  /** @param {boolean} whole */
  setWhole(whole) {
    this.#setLoading(true);
    return this.#show(ask("state", { id: this.state?.id }), whole);
  }

  /**
   * Shows a newer state, if it is of the open scan.
   * @param {State} state
   */
  async update(state, whole = !!this.scope?.whole && !!this.state?.pose) {
    if (state.id === this.state?.id && !this.loading) await this.#show(state, whole);
  }

  /** @type {(yaw: number, pitch: number) => void} */
  look = (yaw, pitch) => {
    const { camera, drawing } = this.viewer;
    camera.look(yaw, pitch);
    if (drawing && this.scope?.whole) camera.frame(drawing.vertices);
  };

  /**
   * Draws the stored fit, or one that is being tried.
   * @param {Partial<Fit>} [fit]
   */
  draw(fit = this.state ?? {}) {
    const { viewer, study, picks } = this;
    const { dense, observed } = fit;
    const frame = picks ? null : viewer.drawing?.frame;
    viewer.dense = dense && frame ? new Dense(dense, study.triangles, frame, observed) : null;
    viewer.markers = picks ?? this.markersOf(fit);
    viewer.redraw();
  }

  /**
   * @param {Partial<Fit>} fit
   * @returns {Marker[]}
   */
  markersOf({ points, kinds = [], radii = [], mmPerUnit = 1 }) {
    return this.study.landmarks.flatMap(([name, term], row) => {
      const [point, radius] = [points?.[row], (radii[row] ?? 0) / mmPerUnit];
      const flagged = this.state?.flagged.includes(name) && !["manual", "hidden"].includes(kinds[row]);
      return point
        ? [{ name, point, kind: kinds[row], label: term ? `${name} · ${term}` : name, flagged, radius }]
        : [];
    });
  }

  /**
   * Has the server do now what the first drag would wait for, and then fetches the next scan.
   * @param {(string | undefined)[]} coming the scans that a decision and a step lead to
   */
  async lookAhead(coming) {
    const here = this.state?.id;
    if (this.isEditable && this.state?.pose) await ask("prepare", { id: here });
    for (const id of new Set(coming)) {
      if (id !== undefined && here === this.state?.id) await fetchSurface(await ask("state", { id }), false).drawing;
    }
  }

  /**
   * @param {State | Promise<State>} coming
   * @param {boolean} whole
   */
  async #show(coming, whole) {
    const [turn, { viewer }] = [++this.#turn, this];
    const state = await Promise.resolve(coming).catch((error) => complain(error) ?? null);
    if (turn !== this.#turn) return false;
    const shown = state && fetchSurface(state, whole);
    if (shown?.scope !== this.scope) this.#setLoading(true);
    /** @type {Partial<Drawing> & {absent?: string}} */
    const drawing = (await shown?.drawing.catch((error) => ({ absent: error.message }))) ?? {};
    if (turn !== this.#turn) return false;
    const moved = shown?.scope !== this.scope;
    Object.assign(this, { state, scope: shown?.scope ?? null, absent: drawing.absent ?? "" });
    viewer.drawing = drawing.vertices ? /** @type {Drawing} */ (drawing) : null;
    viewer.images = shown?.images ?? new Map();
    viewer.camera.upright = !!state?.pose;
    shown?.painted.then(() => viewer.redraw());
    if (moved) this.look(0, 0);
    byId("absent").hidden = !!viewer.drawing || !this.absent;
    byId("absent").textContent = this.absent;
    this.draw();
    this.#setLoading(false);
    return !!state;
  }

  /** @param {boolean} loading */
  #setLoading(loading) {
    this.loading = loading;
    this.viewer.stage.ariaBusy = String(loading);
    this.onChange();
  }
}
