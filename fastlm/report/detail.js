"use strict";
// One scan, enlarged. Names and messages are only ever set as text.
const PICTURE = [900, 422];
const ROW = 8; // numbers for each landmark: see result_entry in page.py
const REACH = 9; // pixels of the picture, within which the pointer finds a marker

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const counted = (number) => number.toLocaleString("en");

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function pictureOf(scan) {
  if (!scan.picture) return element("span", "No picture: the scan cannot be read", "picture");
  const image = Object.assign(element("img", "", "picture"), { alt: `Views of ${scan.id}`, loading: "lazy" });
  image.onerror = () => image.replaceWith(element("span", "The folder of pictures is not beside this page", "picture"));
  image.src = scan.picture;
  return image;
}

function figures(scan) {
  return [
    scan.uncertainty != null && `±${scan.uncertainty.toFixed(1)} mm`,
    scan.unseen && `${scan.unseen} unseen`,
    scan.manual && `${scan.manual} manual`,
  ].filter(Boolean);
}

// What both a card and the enlarged scan say, as elements of this tag. An acceptance has answered the reasons.
function remarks(scan, tag) {
  const lines = (texts, className) => texts.filter(Boolean).map((text) => element(tag, text, className));
  return [
    ...lines(scan.reasons, scan.status === "ok" ? "name quiet" : "warning"),
    ...lines([scan.warning], "warning"),
    ...lines([scan.decision, scan.twins], "name quiet"),
  ];
}

function enlarge(scan, place) {
  Object.assign(byId("detail-status"), { textContent: scan.status, className: `status ${scan.status}` });
  byId("detail-id").textContent = scan.id;
  byId("detail-place").textContent = place;
  byId("detail-reasons").replaceChildren(...remarks(scan, "li"), ...scan.notes.map((line) => element("li", line)));
  byId("detail-facts").textContent = [...figures(scan), scan.scale, scan.occlusion].filter(Boolean).join("; ");
  byId("stage").replaceChildren(pictureOf(scan));
  byId("detail-landmarks").replaceChildren();
  byId("pointed").textContent = scan.landmarks ? "Point at a landmark, here or in the list, to find it." : "";
  if (scan.landmarks) showLandmarks(scan);
}

function showLandmarks(scan) {
  const numbers = new DataView(Uint8Array.from(atob(scan.landmarks), (letter) => letter.charCodeAt(0)).buffer);
  const overlay = byId("stage").appendChild(shape("svg", { viewBox: `-0.5 -0.5 ${PICTURE.join(" ")}` }));
  const marks = data.names.map((name, row) => {
    const at = (column) => numbers.getInt16(2 * (ROW * row + column), true);
    const kind = data.kinds[at(7)];
    const text = [name, at(6) >= 0 && `±${(at(6) / 100).toFixed(1)} mm`, kind !== "seen" && kind].filter(Boolean).join(" ");
    const places = [0, 2, 4].filter((x) => at(x) >= 0).map((x) => [at(x), at(x + 1)]);
    const line = byId("detail-landmarks").appendChild(element("span", text, `name ${kind}`));
    const nodes = [line, ...places.map(([cx, cy]) => overlay.appendChild(shape("circle", { cx, cy, r: 6 })))];
    for (const node of nodes) node.classList.toggle("doubted", scan.doubted.includes(name));
    return { text: data.terms[row] ? `${text} (${data.terms[row]})` : text, places, line, nodes };
  });

  function point(pointed) {
    for (const mark of marks) for (const node of mark.nodes) node.classList.toggle("pointed", pointed.includes(mark));
    if (pointed.length) byId("pointed").textContent = pointed.map((mark) => mark.text).join("; ");
  }
  for (const mark of marks) mark.line.onpointerenter = () => point([mark]);
  // Markers overlap, so the nearest counts, and not the topmost. Several may share a pixel.
  overlay.onpointermove = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const gaps = marks.map((mark) => Math.min(...mark.places.map(([cx, cy]) => Math.hypot(cx - x, cy - y))));
    const least = Math.min(REACH, ...gaps);
    const nearest = marks.filter((_, row) => gaps[row] === least);
    point(nearest);
    nearest[0]?.line.scrollIntoView({ block: "nearest" });
  };
  overlay.onpointerleave = byId("detail-landmarks").onpointerleave = () => point([]);
}
