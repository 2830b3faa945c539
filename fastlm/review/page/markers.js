// The landmarks, as shapes over the picture.

import { shape } from "./dom.js";

const REACH = 12; // pixels within which the pointer takes a marker
// Each kind has its own shape too, as in the report, for those who cannot tell the colours apart.
/** @type {Record<string, string>} */
const OUTLINES = {
  seen: "M-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
  covered: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0M-2.5 0a2.5 2.5 0 1 1 5 0a2.5 2.5 0 1 1-5 0",
  outside: "M0-1.7 3-4.7 4.7-3 1.7 0 4.7 3 3 4.7 0 1.7-3 4.7-4.7 3-1.7 0-4.7-3-3-4.7z",
  manual: "M-3.7-3.7h7.4v7.4h-7.4z",
  hidden: "M0-6 6 0 0 6-6 0zM0-3-3 0 0 3 3 0z",
  hint: "M0-6 6 0 0 6-6 0z",
};

/** @param {string} kind */
export function symbol(kind) {
  const picture = shape("svg", { class: "symbol", viewBox: "-7 -7 14 14" });
  picture.append(shape("path", { class: `mark ${kind}`, d: OUTLINES[kind] }));
  return picture;
}

export class Markers {
  /** @type {{marker: Marker, pixel: Pixel}[]} */
  #shown = [];

  /** @param {Element} layer */
  constructor(layer) {
    this.layer = layer;
  }

  /**
   * @param {{marker: Marker, pixel: Pixel, behind: boolean, radius: number}[]} placed radii in pixels
   * @param {string | null} selected
   * @param {string | null} pointed
   * @param {number} width of the picture
   */
  draw(placed, selected, pointed, width) {
    const shown = placed.filter(({ marker, behind }) => !behind || marker.flagged || marker.name === selected);
    this.#shown = placed.filter(({ marker, behind }) => !behind || marker.name === selected);
    const rank = (/** @type {Marker} */ { name, flagged }) =>
      name === pointed ? 3 : name === selected ? 2 : flagged ? 1 : 0;
    shown.sort((a, b) => rank(a.marker) - rank(b.marker));
    this.layer.replaceChildren(
      ...shown.map(({ marker, pixel: [x, y], behind, radius }) => {
        const group = shape("g", { transform: `translate(${x} ${y})`, "data-name": marker.name });
        group.classList.toggle("behind", behind);
        if (marker.name === selected && radius) group.append(shape("circle", { class: "radius", r: radius }));
        if (marker.flagged) group.append(shape("circle", { class: "flag", r: 9 }));
        if (rank(marker) > 1) group.append(shape("circle", { class: "chosen", r: 7 }));
        group.append(shape("path", { class: `mark ${marker.kind}`, d: OUTLINES[marker.kind] }));
        const text = rank(marker) > 1 || marker.kind === "hint" ? marker.label : marker.flagged ? marker.name : "";
        if (text) {
          const flipped = x > width - 8 * text.length;
          const label = shape("text", { x: flipped ? -13 : 13, y: -9, "text-anchor": flipped ? "end" : "start" });
          label.textContent = text;
          group.append(label);
        }
        return group;
      }),
    );
  }

  /**
   * The nearest marker in reach. The selected one wins a near tie, so that one of a crowd can be chosen from the list.
   * @param {Pixel} pixel
   * @param {string | null} selected
   */
  at([x, y], selected) {
    let [best, least] = [/** @type {Marker | null} */ (null), REACH];
    for (const { marker, pixel } of this.#shown) {
      const apart = Math.hypot(pixel[0] - x, pixel[1] - y) - (marker.name === selected ? 3 : 0);
      if (apart < least) [best, least] = [marker, apart];
    }
    return best;
  }
}
