// The page for picking a protocol on the mean face.

import { ask, latestOnly, Refusal } from "./api.js";
import { bindCommands } from "./commands.js";
import { Dense } from "./dense.js";
import { byId, complain, element, toast } from "./dom.js";
import { listLandmarks, neighbour } from "./landmarks.js";
import { arrowCommands, selectedPoint, viewCommands } from "./looking.js";
import { added, moved, partnerOf, renamed, stemOf } from "./pairs.js";
import { followPointer } from "./pointer.js";
import { inTurn } from "./saving.js";
import { Viewer } from "./viewer.js";

/** @typedef {import("./pairs.js").Points} Points */
/** @typedef {[name: string, point: Vector, term: string, definition: string]} Known */

addEventListener("error", (event) => complain(event.error ?? event.message));
/** @type {Drawing & {sets: [string, Known[]][], draft: {points: Points, revision: string}}} */
const model = await ask("open");
const viewer = new Viewer(byId("stage"));
const [nameField, known] = [byId("name", HTMLInputElement), byId("known", HTMLSelectElement)];
const terms = new Map(model.sets.flatMap(([, set]) => set.map(([name, , term]) => [name, term])));
/** @type {Record<"undo" | "redo", Points[]>} */
const history = { undo: [], redo: [] };
let { draft } = model;
let mirrors = true;

const names = () => draft.points.map(([name]) => name);
const partner = (/** @type {string} */ name) => (mirrors ? partnerOf(draft.points, name) : null);

function show(points = draft.points) {
  viewer.markers = points.map(([name, point]) => ({ name, point, kind: "manual", label: name }));
  viewer.redraw();
}

/** @param {string | null} name */
function select(name) {
  viewer.selected = name !== null && names().includes(name) ? name : null;
  show();
  const entries = viewer.markers.map((marker) => ({ marker, term: terms.get(marker.name) ?? "", detail: "" }));
  listLandmarks(viewer, entries, choose);
  byId("count").textContent = `${entries.length || "No"} landmark${entries.length === 1 ? "" : "s"}`;
  nameField.disabled = viewer.selected === null;
  nameField.value =
    viewer.selected === null ? "" : partner(viewer.selected) ? stemOf(viewer.selected) : viewer.selected;
  update();
}

/** @param {string | null} name */
function choose(name) {
  select(name);
  const point = selectedPoint(viewer);
  if (point) viewer.reveal(point);
}

/** @param {Points} points */
async function keep(points) {
  try {
    draft = await ask("keep", { points, seen: draft.revision });
    byId("outcome").hidden = true;
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409)) throw error;
    ({ draft } = await ask("open"));
    Object.assign(history, { undo: [], redo: [] });
    throw new Error("The protocol was changed in another tab. This is how it stands now; make your change again.");
  }
}

/** @param {() => Promise<[Points, selected: string | null]> | [Points, selected: string | null]} change */
async function edit(change) {
  const saved = await inTurn(async () => {
    const [before, [after, selected]] = [draft.points, await change()];
    await keep(after);
    Object.assign(history, { undo: [...history.undo, before], redo: [] });
    viewer.selected = selected;
    toast("");
  });
  viewer.held = null;
  select(viewer.selected);
  return saved;
}

/** @type {(from: Points[], to: Points[]) => Promise<void>} */
async function travel(from, to) {
  await inTurn(async () => {
    const [before, after] = [draft.points, from.at(-1)];
    if (!after) return;
    await keep(after);
    from.pop();
    to.push(before);
  });
  select(viewer.selected);
}

/** @type {(name: string, pixel: Pixel) => Promise<Points>} */
async function movedTo(name, pixel) {
  const onMidline = draft.points.some(([other, [x]]) => other === name && Math.abs(x) < 0.01);
  const { point, mirror } = await ask("meet", { ...viewer.rayAt(pixel), midline: mirrors && onMidline });
  if (!point) throw new Error("That is off the face, so the landmark stays where it was.");
  return moved(draft.points, name, point, partner(name), mirror);
}

/** @param {Pixel} pixel */
async function add(pixel) {
  const { point, mirror } = await ask("meet", { ...viewer.rayAt(pixel), midline: mirrors ? null : false });
  if (!point) return select(null);
  viewer.cursor = null;
  if (!(await edit(() => added(draft.points, point, mirrors ? mirror : null)))) return;
  nameField.focus();
  nameField.select();
}

const preview = latestOnly(async (/** @type {[string, Pixel]} */ [name, pixel]) => {
  const points = await movedTo(name, pixel).catch(() => null);
  if (points && viewer.held) show(points);
});

followPointer(viewer, {
  canDrag: () => true,
  select,
  click: (pixel) => add(pixel).catch(complain),
  drag(name, pixel) {
    viewer.held = pixel;
    preview([name, pixel]);
  },
  drop(name, pixel) {
    if (pixel) return edit(async () => [await movedTo(name, pixel), name]);
    viewer.held = null;
    show();
  },
});

nameField.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.stopPropagation();
  nameField.blur();
});
nameField.addEventListener("change", () => {
  const [name, text] = [viewer.selected, nameField.value.trim()];
  if (name !== null) edit(() => renamed(draft.points, name, partner(name), text));
});

/** @type {Known[][]} */
const offers = [[]];
for (const [title, set] of model.sets) {
  const group = Object.assign(element("optgroup", ""), { label: title });
  for (const offer of [set, ...set.map((one) => [one])]) {
    const text =
      offer === set ? `All ${set.length} of ${title}` : [offer[0][0], offer[0][2]].filter(Boolean).join(" · ");
    group.append(new Option(text, String(offers.push(offer) - 1)));
  }
  known.append(group);
}
known.addEventListener("change", () => {
  const offer = offers[Number(known.value)];
  const stems = new Set(offer.map(([name]) => stemOf(name)));
  const wanted = mirrors ? (offers.find((set) => set.includes(offer[0])) ?? []) : offer;
  known.value = "";
  known.blur();
  edit(() => {
    const fresh = wanted.filter(([name]) => stems.has(stemOf(name)) && !names().includes(name));
    return [[...draft.points, ...fresh.map(([name, point]) => /** @type {Points[0]} */ ([name, point]))], offer[0][0]];
  });
});

async function save() {
  const { output, next } = await ask("save", { title: byId("title", HTMLInputElement).value, seen: draft.revision });
  byId("outcome").replaceChildren(`Saved ${output}. Next: `, element("code", "", next));
  byId("outcome").hidden = false;
}

const isSelected = () => viewer.selected !== null;
const update = bindCommands({
  Protocol: {
    add: {
      keys: ["Enter"],
      label: "Show the cross; add a landmark at it",
      run() {
        if (viewer.cursor) return add(viewer.cursor);
        viewer.cursor = [viewer.camera.size[0] / 2, viewer.camera.size[1] / 2];
        viewer.redraw();
      },
    },
    nextPoint: { keys: ["L"], label: "Next landmark", run: () => choose(neighbour(names(), viewer.selected, 1)) },
    lastPoint: {
      keys: ["Shift+L"],
      label: "The one before",
      run: () => choose(neighbour(names(), viewer.selected, -1)),
    },
    rename: { keys: ["F2"], label: "Rename it", enabled: isSelected, run: () => nameField.focus() },
    remove: {
      keys: ["Delete", "Backspace"],
      label: "Delete it",
      enabled: isSelected,
      run() {
        const gone = [viewer.selected, partner(viewer.selected ?? "")];
        return edit(() => [draft.points.filter(([name]) => !gone.includes(name)), null]);
      },
    },
    cancel: {
      keys: ["Escape"],
      label: "Select none",
      run() {
        viewer.cursor = null;
        select(null);
      },
    },
    mirror: {
      keys: ["M"],
      label: "Mirror pairs, and hold the midline",
      pressed: () => mirrors,
      run() {
        mirrors = !mirrors;
        select(viewer.selected);
      },
    },
    undo: {
      keys: ["Ctrl+Z"],
      label: "Undo",
      enabled: () => history.undo.length > 0,
      run: () => travel(history.undo, history.redo),
    },
    redo: {
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      label: "Redo",
      enabled: () => history.redo.length > 0,
      run: () => travel(history.redo, history.undo),
    },
    save: { keys: ["Ctrl+S"], label: "Save the model", enabled: () => names().length > 0, run: () => inTurn(save) },
  },
  View: {
    ...viewCommands(viewer, (yaw, pitch) => viewer.camera.look(yaw, pitch)),
    ...arrowCommands(viewer, isSelected, ([across, down]) => {
      const name = viewer.selected ?? "";
      return edit(async () => {
        const [x, y] = viewer.pixelOf(new Map(draft.points).get(name) ?? [0, 0, 0]);
        return [await movedTo(name, [x + across, y + down]), name];
      });
    }),
  },
});

viewer.drawing = model;
viewer.dense = new Dense(model.vertices, model.triangles, model.frame);
select(null);
