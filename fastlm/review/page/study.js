// The page for reviewing a study: it joins the parts, and lists the commands.

import { ask } from "./api.js";
import { bindCommands } from "./commands.js";
import { Desk } from "./desk.js";
import { byId, complain, toast } from "./dom.js";
import { Edits } from "./edits.js";
import { makeGuide } from "./guide.js";
import { neighbour } from "./landmarks.js";
import { arrowCommands, selectedPoint, viewCommands } from "./looking.js";
import { moving } from "./moving.js";
import { describeLandmarks, describeScan, explainMarkers, inOrder } from "./panel.js";
import { Places } from "./place.js";
import { followPointer } from "./pointer.js";
import { Queue } from "./queue.js";
import { isSaving } from "./saving.js";
import { Tasks } from "./tasks.js";

const POLL_MS = 2500; // how soon another tab's edit shows

addEventListener("error", (event) => complain(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => complain(event.reason));
/** @type {Study} */
const study = await ask("open");
const desk = new Desk(study);
const { viewer } = desk;
const queue = new Queue(go, () => places.visit());
const [edits, places] = [new Edits(desk, queue), new Places(desk, queue)];
const [tasks, mover] = [new Tasks(desk, edits), moving(desk, edits)];
const [guide] = await Promise.all([makeGuide(study), queue.refresh()]);
const note = byId("note", HTMLInputElement);
/** Notes that wait for a decision. @type {Map<string, string>} */
const drafts = new Map();
/** The landmarks that the open scan's reasons have named. @type {Set<string>} */
const named = new Set();

/** @param {string | undefined} id */
async function go(id) {
  if (id === undefined) return;
  const left = desk.state?.id ?? "";
  if (left !== id && drafts.get(left)) toast(`The note on ${left} is stored only when you accept or exclude it.`, true);
  places.push(id);
  await arrive(id, null);
}

/** @type {(id: string, place: import("./place.js").Place | null) => Promise<void>} */
async function arrive(id, place) {
  note.blur();
  tasks.end();
  if (place) [queue.search.value, queue.filter] = [place.search, place.filter];
  queue.show(id);
  viewer.selected = viewer.pointed = viewer.held = null;
  if (!(await desk.open(id)) || (place?.whole && !(await desk.setWhole(true)))) return;
  Object.assign(viewer.camera, place?.camera);
  named.clear();
  byId("landmarks").scrollTop = 0;
  select(place?.selected ?? null);
  places.visit();
  desk.lookAhead([queue.nextUndecided(), queue.beside(1)]).catch(() => {}); // a fault shows when that scan is opened
}

/** @param {string | null} name */
function select(name) {
  viewer.selected = name;
  viewer.redraw();
  desk.onChange();
}

/** @param {string | null} name */
function choose(name) {
  tasks.end();
  select(name);
  const point = selectedPoint(viewer);
  if (point) viewer.reveal(point);
}

/** @param {"accept" | "exclude"} action */
async function decide(action) {
  const { id } = /** @type {State} */ (desk.state);
  tasks.end();
  if (!(await edits.make(action, { note: note.value.trim() }, `${action.replace(/e$/, "")}ing ${id}`))) return;
  drafts.delete(id);
  if (desk.state?.id !== id || desk.loading) return;
  const next = queue.nextUndecided();
  toast(`${action === "accept" ? "Accepted" : "Excluded"} ${id}.${next === undefined ? " That was the last." : ""}`);
  await go(next);
}

note.addEventListener("input", () => desk.state && drafts.set(desk.state.id, note.value.trim()));
note.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.stopPropagation();
  note.blur();
});
note.addEventListener("change", async () => {
  const { id, decision } = desk.state ?? {};
  if (id === undefined || !decision || (decision.outdated && decision.verdict === "accepted")) return;
  const [action, text] = [decision.verdict === "accepted" ? "accept" : "exclude", note.value.trim()];
  drafts.delete(id);
  if (!(await edits.make(action, { note: text }, "the note"))) drafts.set(id, text);
});

followPointer(viewer, {
  ...mover,
  canDrag: () => desk.isEditable,
  select,
  click: (pixel) => (tasks.kind ? tasks.pick(pixel).catch(complain) : select(null)),
});

const isOpen = () => !desk.loading && !!desk.state;
const canRefit = () => desk.isEditable && study.hints.length > 0;
const kind = () => (isOpen() ? viewer.markers.find(({ name }) => name === viewer.selected)?.kind : undefined);
const names = () => inOrder(desk, named).map(({ name }) => name);
/** @type {(action: string, verb: string) => Promise<boolean>} */
const onLandmark = (action, verb) => edits.make(action, { name: viewer.selected }, `${verb} ${viewer.selected}`);
/** @type {(key: string, label: string, name: "showsColor" | "showsDense" | "showsMarkers") => Command} */
const toggle = (key, label, name) => ({
  keys: [key],
  label,
  pressed: () => viewer[name],
  run() {
    viewer[name] = !viewer[name];
    viewer.redraw();
  },
});
/** @type {(name: "find" | "scale", key: string, label: string) => Command} */
const task = (name, key, label) => ({
  keys: [key],
  label,
  enabled: canRefit,
  pressed: () => tasks.kind === name,
  run: (byKey) => (tasks.kind === name ? cancel() : tasks.begin(name, byKey)),
});
/** @type {(step: 1 | -1, keys: string[], label: string) => Command} */
const stepping = (step, keys, label) => ({
  keys,
  label,
  enabled: () => queue.beside(step) !== undefined,
  run: () => go(queue.beside(step)),
});

async function cancel() {
  const wasFinding = tasks.kind === "find";
  choose(null);
  if (wasFinding) await desk.setWhole(false);
}

const updateButtons = bindCommands({
  Scans: {
    accept: {
      keys: ["A"],
      label: "Accept, and go on",
      enabled: () => isOpen() && !!desk.state?.pose,
      run: () => decide("accept"),
    },
    exclude: { keys: ["X"], label: "Exclude, and go on", enabled: isOpen, run: () => decide("exclude") },
    note: { keys: ["C"], label: "Write a note", enabled: isOpen, run: () => note.focus() },
    next: stepping(1, ["N", "PageDown"], "Next scan"),
    previous: stepping(-1, ["P", "PageUp"], "Previous scan"),
    search: { keys: ["/"], label: "Search", run: () => queue.search.select() },
    find: task("find", "F", "Find the face, with three clicks"),
    scale: task("scale", "S", "Set the scale, from two points"),
    pick: {
      keys: ["Enter"],
      label: "Click at the cross",
      enabled: () => !!viewer.cursor,
      run: () => viewer.cursor && tasks.pick(viewer.cursor),
    },
    undo: {
      keys: ["Ctrl+Z"],
      label: "Undo",
      enabled: () => !!tasks.kind || edits.steps.undo.length > 0 || isSaving(),
      run: () => (tasks.kind ? tasks.takeBack() : edits.travel("undo", go)),
    },
    redo: {
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      label: "Redo",
      enabled: () => !tasks.kind && edits.steps.redo.length > 0,
      run: () => edits.travel("redo", go),
    },
  },
  Landmarks: {
    nextPoint: {
      keys: ["L"],
      label: "Next, doubtful first",
      run: () => choose(neighbour(names(), viewer.selected, 1)),
    },
    lastPoint: { keys: ["Shift+L"], label: "Previous", run: () => choose(neighbour(names(), viewer.selected, -1)) },
    hide: {
      keys: ["V"],
      label: "Mark as not visible, or unmark",
      enabled: () => !!kind(),
      pressed: () => kind() === "hidden",
      run: () => (kind() === "hidden" ? onLandmark("withdraw", "unmarking") : onLandmark("hide", "marking")),
    },
    release: {
      keys: ["Delete", "Backspace"],
      label: "Leave it to the model again",
      enabled: () => kind() === "manual" || kind() === "hidden",
      run: () => onLandmark("withdraw", "releasing"),
    },
    cancel: { keys: ["Escape"], label: "Select none; cancel", run: cancel },
  },
  View: { ...viewCommands(viewer, desk.look), ...arrowCommands(viewer, mover.canNudge, mover.nudge) },
  Show: {
    color: {
      ...toggle("T", "Texture, or bare shape", "showsColor"),
      enabled: () => !!(viewer.drawing?.colors ?? viewer.drawing?.uv),
    },
    mesh: toggle("M", "The dense mesh", "showsDense"),
    points: toggle("H", "The landmarks", "showsMarkers"),
    whole: {
      keys: ["W"],
      label: "The whole scan, or the head",
      enabled: () => desk.isEditable && !!desk.state?.pose,
      pressed: () => !!desk.scope?.whole,
      run: () => desk.setWhole(!desk.scope?.whole),
    },
  },
});

explainMarkers();
desk.onChange = () => {
  updateButtons();
  note.disabled = !desk.state;
  if (desk.loading) return;
  for (const name of desk.state?.flagged ?? []) named.add(name);
  describeScan(desk, (action, values, label) => isOpen() && edits.make(action, values, label));
  describeLandmarks(desk, inOrder(desk, named), choose);
  if (document.activeElement !== note)
    note.value = drafts.get(desk.state?.id ?? "") ?? desk.state?.decision?.note ?? "";
};
viewer.onDraw = () => {
  guide(tasks.kind === "find" ? tasks.wanted : viewer.selected, tasks.kind ? null : viewer.camera);
  places.moved();
};

/** Shows what other tabs and commands have stored, but never under a person's hand. */
async function poll() {
  const isIdle = () => !document.hidden && !isSaving() && !viewer.held && !desk.loading;
  if (!isIdle()) return;
  await queue.refresh();
  const shown = desk.state;
  if (!shown || !queue.rows.has(shown.id)) return go(queue.rows.keys().next().value);
  /** @type {State} */
  const state = await ask("state", { id: shown.id });
  if (state.version === shown.version || desk.state !== shown || !isIdle()) return;
  await desk.update(state);
  toast(`${state.id} has just been changed elsewhere.`);
}

const keepPolling = () => setTimeout(() => poll().catch(complain).then(keepPolling), POLL_MS);
keepPolling();
addEventListener("popstate", () => places.id !== undefined && arrive(places.id, history.state));
queue.filter = study.place.filter ?? queue.filter;
if (places.id !== undefined) await arrive(places.id, history.state);
else await go(study.place.id ?? queue.beside(1));
