// The words beside the picture: the scan's reasons, the work on it, and its landmarks.

import { byId, element } from "./dom.js";
import { listLandmarks } from "./landmarks.js";
import { symbol } from "./markers.js";

/** @type {Record<string, string>} */
const KINDS = {
  seen: "Seen",
  covered: "Covered; inferred",
  outside: "Off the scan; inferred",
  manual: "Placed by hand",
  hidden: "Marked not visible",
};

/**
 * Those that a reason names come first, and keep their place once they are corrected.
 * @param {import("./desk.js").Desk} desk
 * @param {Set<string>} first
 */
export function inOrder(desk, first) {
  const markers = desk.markersOf(desk.state ?? {});
  return [...markers.filter(({ name }) => first.has(name)), ...markers.filter(({ name }) => !first.has(name))];
}

/**
 * @param {import("./desk.js").Desk} desk
 * @param {(action: string, values: object, label: string) => unknown} edit
 */
export function describeScan({ state, absent, viewer }, edit) {
  byId("id").textContent = state?.id ?? "No scan is open";
  const accepted = state?.status === "ok" && state.decision;
  byId("status").textContent = accepted ? "accepted" : (state?.status ?? "");
  byId("status").className = state ? `status ${state.status}` : "";
  const settled = state?.status === "ok" || state?.status === "excluded";
  byId("panel").classList.toggle("lost", !!state?.lost && !settled && !absent);
  const standIn = absent && viewer.drawing ? [`These are its dense points, and not the scan. ${absent}`] : [];
  const thinned = viewer.drawing?.simplified ? ["Drawn with fewer triangles; points land on the full scan."] : [];
  byId("reasons").replaceChildren(
    ...standIn.map((text) => element("li", "warning", text)),
    ...(state?.reasons ?? []).map((text) => element("li", settled ? "quiet" : "warning", text)),
    ...[...(state?.notes ?? []), ...thinned].map((text) => element("li", "quiet", text)),
  );

  /** @type {(text: string, ...withdrawal: [string, object, string] | []) => HTMLElement} */
  const line = (text, ...withdrawal) => {
    const item = element("li", "row quiet", element("span", "grows", text));
    if (!withdrawal.length) return item;
    const button = element("button", "", "Withdraw");
    button.onclick = () => edit(...withdrawal);
    item.append(button);
    return item;
  };
  const lines = [];
  if (state?.decision) {
    const { verdict, by, at } = state.decision;
    const when = new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const text = `${verdict === "accepted" ? "Accepted" : "Excluded"}${by && ` by ${by}`}, ${when}`;
    lines.push(line(text, "undecide", {}, "withdrawing the decision"));
  }
  if (state?.hinted) lines.push(line("The face was pointed out", "hint", { points: null }, "withdrawing the hints"));
  const unit = `1 unit is ${Number((state?.units ?? state?.mmPerUnit)?.toPrecision(5))} mm`;
  if (state?.units) lines.push(line(`Scale stated: ${unit}`, "scale", { units: null }, "withdrawing the scale"));
  else if (state?.pose) lines.push(line(state.scaleSource === "guessed" ? `Scale guessed: ${unit}` : "Scale unknown"));
  byId("work").replaceChildren(...lines);
}

/**
 * @param {import("./desk.js").Desk} desk
 * @param {Marker[]} markers
 * @param {(name: string) => void} choose
 */
export function describeLandmarks({ study, state, viewer }, markers, choose) {
  const entries = markers.map((marker) => {
    const [, term, definition] = study.landmarks.find(([name]) => name === marker.name) ?? ["", "", ""];
    const detail = marker.radius ? `${(marker.radius * (state?.mmPerUnit ?? 1)).toFixed(1)} mm` : "";
    return { marker, term, definition, detail };
  });
  const chosen = entries.find(({ marker }) => marker.name === viewer.selected);
  byId("landmark").hidden = !chosen;
  if (chosen) {
    byId("term").textContent = chosen.term || chosen.marker.name;
    byId("definition").textContent = chosen.definition;
    byId("radius").textContent = KINDS[chosen.marker.kind] + (chosen.detail && ` · 90% within ${chosen.detail}`);
  }
  listLandmarks(viewer, entries, choose); // last, since it scrolls within the room that is left
}

export function explainMarkers() {
  const lines = Object.entries(KINDS).map(([kind, text]) => element("p", "", text, symbol(kind)));
  byId("keys").append(element("section", "", element("h3", "", "Markers"), ...lines));
}
