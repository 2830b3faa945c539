// The two jobs that take a few clicks: saying where the face is, and stating a scale.

import { ask } from "./api.js";
import { byId, complain, toast } from "./dom.js";
import { distance } from "./vectors.js";

/** @type {[name: string, prompt: string][]} */
const ENDS = [
  ["A", "one end of a known distance"],
  ["B", "its other end"],
];

export class Tasks {
  /** @type {{kind: "find" | "scale", steps: [name: string, prompt: string][], picks: Marker[]} | null} */
  #task = null;
  #field = byId("millimetres", HTMLInputElement);

  /**
   * @param {import("./desk.js").Desk} desk
   * @param {import("./edits.js").Edits} edits
   */
  constructor(desk, edits) {
    this.desk = desk;
    this.edits = edits;
    byId("length").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#stateScale().catch(complain);
    });
    this.#field.addEventListener("keydown", (event) => event.key === "Escape" && this.end());
  }

  get kind() {
    return this.#task?.kind;
  }

  /** The landmark that is to be clicked next. */
  get wanted() {
    return this.#task?.steps[this.#task.picks.length]?.[0] ?? null;
  }

  /**
   * @param {"find" | "scale"} kind
   * @param {boolean} byKey whether to show a cross for the arrow keys
   */
  async begin(kind, byKey) {
    const { desk } = this;
    if (kind === "find" && !(await desk.setWhole(true))) return;
    this.#task = { kind, steps: kind === "find" ? desk.study.hints : ENDS, picks: [] };
    desk.viewer.selected = null;
    desk.viewer.cursor = byKey ? [desk.viewer.camera.size[0] / 2, desk.viewer.camera.size[1] / 2] : null;
    this.#field.value = "";
    toast("");
    this.#show();
  }

  end() {
    if (!this.#task) return;
    this.#task = this.desk.viewer.cursor = null;
    this.#field.blur();
    this.#show();
  }

  takeBack() {
    this.#task?.picks.pop();
    this.#show();
  }

  /** @param {Pixel} pixel */
  async pick(pixel) {
    const [task, { desk }] = [this.#task, this];
    if (!task || !desk.isEditable) return;
    const { point } = await ask("meet", { scope: desk.scope, ray: desk.viewer.rayAt(pixel) });
    const name = this.wanted;
    if (task !== this.#task || name === null) return;
    task.picks.push({ name, point, kind: "hint", label: name });
    toast("");
    this.#show();
    if (this.wanted !== null) return;
    if (task.kind === "scale") return this.#field.focus();
    const points = Object.fromEntries(task.picks.map((pick) => [pick.name, pick.point]));
    const found = await this.edits.make("hint", { points }, "finding the face");
    if (task !== this.#task) return;
    if (!found) {
      task.picks.length = 0;
      return this.#show();
    }
    this.end();
    await desk.setWhole(false);
  }

  async #stateScale() {
    const [a, b] = this.#task?.picks ?? [];
    // A comma before three digits may part thousands, and no two points of a face are known to a micrometre.
    const millimetres = Number(this.#field.value.replace(/,(?!\d{3})/, "."));
    if (!(millimetres > 0 && millimetres < Infinity)) throw new Error("Give the distance in mm, such as 62.5.");
    if (!distance(a.point, b.point)) throw new Error("The two ends are one point. Cancel, and pick them again.");
    const units = millimetres / distance(a.point, b.point);
    if (await this.edits.make("scale", { units }, "stating the scale")) this.end();
  }

  #show() {
    const [task, { desk }] = [this.#task, this];
    const step = task?.steps[task.picks.length];
    byId("task").hidden = !task;
    byId("length").hidden = !(task?.kind === "scale" && !step);
    desk.viewer.stage.classList.toggle("picking", !!task);
    const waiting = task?.kind === "scale" ? "The distance is" : "Fitting…";
    byId("prompt").textContent = step ? `${task.picks.length + 1} of ${task.steps.length}: click ${step[1]}` : waiting;
    desk.picks = task?.picks ?? null;
    desk.draw();
    desk.onChange();
  }
}
