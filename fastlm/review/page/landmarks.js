// The list of landmarks beside the picture.

import { byId, element } from "./dom.js";
import { symbol } from "./markers.js";

/**
 * @param {import("./viewer.js").Viewer} viewer
 * @param {{marker: Marker, term: string, detail: string}[]} entries
 * @param {(name: string) => void} choose
 */
export function listLandmarks(viewer, entries, choose) {
  const point = (/** @type {string | null} */ name) => {
    viewer.pointed = name;
    viewer.redraw();
  };
  const items = entries.map(({ marker: { name, kind, flagged }, term, detail }) => {
    const item = element("li", flagged ? "flagged" : "", symbol(kind), element("b", "cut", name));
    item.append(element("span", "cut grows", term), element("span", "quiet number", detail));
    item.role = "option";
    item.ariaSelected = String(name === viewer.selected);
    item.onclick = () => choose(name);
    item.onpointerenter = () => point(name);
    item.onpointerleave = () => point(null);
    return item;
  });
  byId("landmarks").replaceChildren(...items);
  items.find((item) => item.ariaSelected === "true")?.scrollIntoView({ block: "nearest" });
}

/**
 * The name `step` places on from the selected one, round and round.
 * @param {string[]} names
 * @param {string | null} selected
 * @param {1 | -1} step
 */
export function neighbour(names, selected, step) {
  const row = selected === null ? -1 : names.indexOf(selected);
  return names.at(row < 0 ? Math.min(step, 0) : (row + step) % names.length) ?? null;
}
