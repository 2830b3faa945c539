// The overview. All that it shows follows from the address, so that a reload, Back and a bookmark return to it.
// Only one page of cards exists at a time, whatever the number of scans.
const PAGE = 48;
const START = { show: "all", reason: "", find: "", page: "1", scan: "" };

let shown = []; // the scans that pass the filters
let drawn = ""; // the state for which the cards were made

function state() {
  return { ...START, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

// A `step` of "replaceState" is one that Back passes over.
function go(changes, step = "pushState") {
  const changed = Object.entries({ ...state(), ...changes }).filter(([name, value]) => String(value) !== START[name]);
  history[step](null, "", `#${new URLSearchParams(changed)}`);
  draw();
}

function turn(changes, step) {
  go({ page: 1, ...changes }, step);
  scrollTo(0, 0);
}

// An id need not be valid Unicode, and then comes back from the address changed.
const addressed = (id) => new URLSearchParams({ id }).get("id");
const openPlace = () => {
  const { scan: id } = state();
  return id ? shown.findIndex((scan) => scan.id === id || addressed(scan.id) === id) : -1;
};
const lastPage = () => Math.max(1, Math.ceil(shown.length / PAGE));
const pageShown = () => Math.min(Math.max(parseInt(state().page) || 1, 1), lastPage());

function draw() {
  const { show, reason, find, page } = state();
  const wanted = JSON.stringify([show, reason, find, page]);
  if (drawn !== wanted) {
    drawn = wanted;
    const words = plain(find.trim());
    const passes = (scan) => scan.groups.includes(show) && (!reason || scan.codes.includes(reason));
    shown = data.scans.filter((scan) => passes(scan) && (!words || wordsOf(scan).includes(words)));
    drawControls(show, reason, find);
    drawCards();
  }
  const place = openPlace();
  if (place >= 0) enlarge(shown[place], `${counted(place + 1)} of ${counted(shown.length)}`);
  if (place < 0) byId("detail").close();
  else if (!byId("detail").open) {
    byId("detail").showModal();
    byId("close").focus();
  }
}

function wordsOf(scan) {
  return (scan.words ??= plain([scan.id, ...scan.reasons, ...scan.notes, scan.warning, scan.decision].join("\n")));
}

function drawControls(show, reason, find) {
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === show);
  const causes = [...byId("causes").children];
  for (const button of causes) button.setAttribute("aria-pressed", button.value === reason);
  const heading = causes.find((button) => button.value === reason)?.dataset.heading ?? reason;
  Object.assign(byId("cause"), { hidden: !reason, textContent: `${heading} ✕` });
  if (byId("search").value !== find) byId("search").value = find;
}

function drawCards() {
  const first = (pageShown() - 1) * PAGE;
  const scans = shown.slice(first, first + PAGE);
  byId("cards").replaceChildren(...scans.map(card));
  const range = `${counted(first + 1)} to ${counted(first + scans.length)} of ${counted(shown.length)}`;
  byId("showing").textContent = scans.length ? range : "No scan matches";
  byId("page-back").disabled = pageShown() === 1;
  byId("page-on").disabled = pageShown() === lastPage();
}

function card(scan) {
  const bar = element("span", "", "bar");
  bar.append(
    element("span", scan.status, `status ${scan.status}`),
    element("span", scan.id, "name"),
    element("span", figures(scan).join(", "), "quiet"),
  );
  const button = element("button", "", "card");
  button.append(pictureOf(scan), bar, ...remarks(scan, "span"));
  button.onclick = () => go({ scan: scan.id });
  return button;
}

function stepPage(step) {
  const page = pageShown() + step;
  if (page >= 1 && page <= lastPage()) turn({ page });
}

function stepScan(step) {
  const place = openPlace() + step;
  if (shown[place]) go({ scan: shown[place].id, page: Math.floor(place / PAGE) + 1 }, "replaceState");
}

for (const button of byId("filters").children) button.onclick = () => turn({ show: button.value, reason: "" });
for (const button of byId("causes").children) {
  button.onclick = () => turn({ show: "all", reason: button.value === state().reason ? "" : button.value });
}
byId("cause").onclick = () => turn({ reason: "" });
byId("search").oninput = () => turn({ find: byId("search").value }, state().find ? "replaceState" : "pushState");
byId("page-back").onclick = () => stepPage(-1);
byId("page-on").onclick = () => stepPage(1);
byId("scan-back").onclick = () => stepScan(-1);
byId("scan-on").onclick = () => stepScan(1);
byId("close").onclick = byId("detail").oncancel = (event) => {
  event.preventDefault();
  const place = openPlace();
  go({ scan: "" });
  byId("cards").children[place % PAGE]?.focus();
};
// A browser may close a dialog without asking first.
byId("detail").onclose = () => {
  if (!byId("detail").open && openPlace() >= 0) go({ scan: "" });
};
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.target === byId("search") || event.altKey || event.metaKey) return;
  (byId("detail").open ? stepScan : stepPage)(step);
};
window.onpopstate = draw;
draw();
