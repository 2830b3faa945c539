"use strict";
// Names and messages are only ever set as text. Only one page of cards exists at a time, whatever the number of scans.
const PAGE = 48;
const CAUSES = 6;
const PICTURE = [900, 422];
const ROW = 8; // numbers for each landmark: see result_entry in page.py
const FILTERS = {
  all: () => true,
  failed: (scan) => scan.status === "failed",
  review: (scan) => scan.status === "review",
  ok: (scan) => scan.status === "ok",
  corrected: (scan) => scan.manual > 0,
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const state = { filter: "all", cause: null, shown: [], page: 0, open: 0 };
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

// A reason without its file, its figures and its list of landmarks, so that like ones are counted together.
function causeOf(scan, reason) {
  const named = reason.indexOf(`${scan.id}: `);
  const rest = named < 0 ? reason : reason.slice(named + scan.id.length + 2);
  return rest.replace(/(?<![\w-])\d+([.,]\d+)*/g, "…").split(/: | \(/)[0];
}

function figures(scan) {
  return [
    scan.uncertainty != null && `±${scan.uncertainty.toFixed(1)} mm`,
    scan.unseen && `${scan.unseen} unseen`,
    scan.manual && `${scan.manual} manual`,
  ].filter(Boolean);
}

function summarise() {
  document.title = `${data.title}: fastlm report`;
  byId("title").textContent = data.title;
  const count = (name) => counted(data.scans.filter(FILTERS[name]).length);
  const radii = data.scans.map((scan) => scan.uncertainty).filter((radius) => radius != null).sort((a, b) => a - b);
  const unseen = data.scans.filter((scan) => scan.unseen).length;
  byId("summary").textContent = [
    `${count("all")} scans: ${count("ok")} ok, ${count("review")} to review, ${count("failed")} failed.`,
    radii.length && `The median scan's landmarks have a mean uncertainty of ${radii[radii.length >> 1].toFixed(1)} mm.`,
    unseen && `Some are unseen on ${counted(unseen)}.`,
    data.duplicates.length && `${counted(data.duplicates.length)} appear under several ids.`,
  ].filter(Boolean).join(" ");
  byId("about").textContent = `${data.about}. The worst come first: failed, to review, ok, and then by uncertainty.`;

  const twins = new Map(data.duplicates.flatMap((ids) => ids.map((id) => [id, ids])));
  const tally = new Map();
  for (const scan of data.scans) {
    scan.twins = twins.get(scan.id);
    scan.causes = new Set(scan.reasons.map((reason) => causeOf(scan, reason)));
    scan.words = [scan.id, ...scan.reasons, ...scan.notes].join("\n").toLowerCase();
    for (const cause of scan.causes) tally.set(cause, (tally.get(cause) ?? 0) + 1);
  }
  for (const [cause, number] of [...tally].sort((a, b) => b[1] - a[1]).slice(0, CAUSES)) {
    const button = element("button", `${counted(number)} × ${cause}`, "warning");
    button.onclick = () => choose("all", cause);
    byId("causes").appendChild(element("li")).append(button);
  }
  for (const name of Object.keys(FILTERS)) {
    const button = Object.assign(element("button", `${name} ${count(name)}`), { value: name });
    button.onclick = () => choose(name, null);
    byId("filters").append(button);
  }
}

function choose(filter, cause) {
  const words = byId("search").value.trim().toLowerCase();
  const wanted = (scan) => FILTERS[filter](scan) && scan.words.includes(words) && (!cause || scan.causes.has(cause));
  Object.assign(state, { filter, cause, shown: data.scans.filter(wanted) });
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", !cause && button.value === filter);
  turnTo(0);
}

function turnTo(page) {
  const first = page * PAGE;
  if (page < 0 || (page > 0 && first >= state.shown.length)) return;
  state.page = page;
  const scans = state.shown.slice(first, first + PAGE);
  byId("cards").replaceChildren(...scans.map((scan, offset) => card(scan, first + offset)));
  const range = `${counted(first + 1)} to ${counted(first + scans.length)} of ${counted(state.shown.length)}`;
  byId("showing").textContent = scans.length ? range : "No scan matches";
  byId("page-back").disabled = page === 0;
  byId("page-on").disabled = first + PAGE >= state.shown.length;
  scrollTo(0, 0);
}

function card(scan, place) {
  const bar = element("span", "", "bar");
  bar.append(
    element("span", scan.status, `status ${scan.status}`),
    element("span", scan.id, "name"),
    element("span", figures(scan).join(", "), "quiet"),
  );
  const button = element("button", "", "card");
  button.append(pictureOf(scan), bar, ...warnings(scan).map((line) => element("span", line, "warning")));
  button.onclick = () => show(place);
  return button;
}

function warnings(scan) {
  return [...scan.reasons, scan.warning].filter(Boolean);
}

function show(place) {
  const scan = state.shown[place];
  if (!scan) return;
  state.open = place;
  Object.assign(byId("detail-status"), { textContent: scan.status, className: `status ${scan.status}` });
  byId("detail-id").textContent = scan.id;
  byId("detail-place").textContent = `${counted(place + 1)} of ${counted(state.shown.length)}`;
  const twins = scan.twins ? [`The same scan is there as ${scan.twins.filter((id) => id !== scan.id).join(", ")}`] : [];
  byId("detail-reasons").replaceChildren(
    ...warnings(scan).map((line) => element("li", line, "warning")),
    ...[...scan.notes, ...twins].map((line) => element("li", line)),
  );
  byId("detail-facts").textContent = [...figures(scan), scan.scale, scan.occlusion].filter(Boolean).join("; ");
  const image = pictureOf(scan);
  if (scan.picture) image.className = "";
  byId("stage").replaceChildren(image);
  byId("detail-landmarks").replaceChildren();
  byId("pointed").textContent = scan.landmarks ? "Point at a landmark, here or in the list, to find it." : "";
  if (scan.landmarks) showLandmarks(scan);
  if (!byId("detail").open) byId("detail").showModal();
}

function showLandmarks(scan) {
  const numbers = new DataView(Uint8Array.from(atob(scan.landmarks), (letter) => letter.charCodeAt(0)).buffer);
  const overlay = byId("stage").appendChild(shape("svg", { viewBox: `-0.5 -0.5 ${PICTURE.join(" ")}` }));
  data.names.forEach((name, row) => {
    const at = (column) => numbers.getInt16(2 * (ROW * row + column), true);
    const kind = data.kinds[at(7)];
    const text = [name, at(6) >= 0 && `±${(at(6) / 100).toFixed(1)} mm`, kind !== "seen" && kind].filter(Boolean).join(" ");
    const circles = [0, 2, 4].filter((x) => at(x) >= 0).map((x) => shape("circle", { cx: at(x), cy: at(x + 1), r: 5 }));
    const nodes = [byId("detail-landmarks").appendChild(element("span", text, `name ${kind}`)), ...circles];
    overlay.append(...circles);
    for (const node of nodes) {
      node.onpointerenter = () => {
        byId("pointed").textContent = text;
        for (const other of nodes) other.classList.add("pointed");
      };
      node.onpointerleave = () => nodes.forEach((other) => other.classList.remove("pointed"));
    }
  });
}

byId("search").oninput = () => choose(state.filter, state.cause);
byId("page-back").onclick = () => turnTo(state.page - 1);
byId("page-on").onclick = () => turnTo(state.page + 1);
byId("scan-back").onclick = () => show(state.open - 1);
byId("scan-on").onclick = () => show(state.open + 1);
byId("close").onclick = () => byId("detail").close();
byId("detail").onclose = () => {
  const page = Math.floor(state.open / PAGE);
  if (page !== state.page) turnTo(page);
  byId("cards").children[state.open % PAGE]?.focus();
};
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.target === byId("search") || event.altKey || event.metaKey) return;
  if (byId("detail").open) show(state.open + step);
  else turnTo(state.page + step);
};
summarise();
choose("all", null);
