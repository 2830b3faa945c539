// The list of scans, worst first. Its order holds still while one works, and only the rows in sight are made.

import { ask } from "./api.js";
import { byId, element } from "./dom.js";
import { plain } from "./search.js";

const ROW_PIXELS = 44;
/** @type {Record<string, string>} */
const SIGNS = { ok: "·", accepted: "✓", review: "!", failed: "✕", excluded: "–" };

/** @param {Row} row */
const isOpen = ({ status }) => status === "review" || status === "failed";
/** @param {Row} row */
const stateOf = ({ status, verdict }) => (status === "ok" && verdict) || status;
/** @param {number} count */
const figure = (count) => count.toLocaleString("en");

/** @type {Record<string, (row: Row) => boolean>} */
const FILTERS = {
  "All scans": () => true,
  Doubtful: isOpen,
  Undecided: (row) => isOpen(row) || !row.verdict,
  Accepted: (row) => stateOf(row) === "accepted",
  Excluded: (row) => row.status === "excluded",
  Corrected: (row) => row.corrected,
};

export class Queue {
  /** @type {Map<string, Row>} */
  rows = new Map();
  /** @type {Row[]} */
  #listed = [];
  /** @type {string | null} */
  #current = null;
  #since = 0;
  #menu = "";
  #filter = "All scans";
  search = byId("search", HTMLInputElement);

  /**
   * @param {(id: string) => void} open
   * @param {() => void} onFilter
   */
  constructor(open, onFilter) {
    this.open = open;
    const menu = byId("filter", HTMLSelectElement);
    const narrow = (/** @type {boolean} */ go) => {
      this.#list();
      const first = this.#listed.find((row) => this.#matches(row));
      if (go && first) open(first.id);
      onFilter();
    };
    menu.addEventListener("change", () => {
      this.#filter = menu.value;
      menu.blur();
      narrow(true);
    });
    this.search.addEventListener("input", () => narrow(false));
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.stopPropagation();
      this.search.blur();
      narrow(true);
    });
    byId("queue").addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(byId("queue"));
  }

  get filter() {
    return this.#filter;
  }

  set filter(name) {
    this.#filter = name;
    this.#list();
  }

  /** Takes in what has changed on the server, and gives those ids. */
  async refresh() {
    /** @type {{rows: Row[], gone: string[], since: number}} */
    const { rows, gone, since } = await ask("queue", { since: this.#since });
    if (since <= this.#since) return [];
    this.#since = since;
    const grows = rows.some(({ id }) => !this.rows.has(id));
    for (const id of gone) this.rows.delete(id);
    for (const row of rows) this.rows.set(row.id, row);
    if (grows) this.rows = new Map([...this.rows].sort(([, a], [, b]) => compare(a, b)));
    this.#list();
    return [...gone, ...rows.map(({ id }) => id)];
  }

  /** @param {string} id */
  show(id) {
    this.#current = id;
    this.#list();
    const [box, top] = [byId("queue"), this.#listed.findIndex((row) => row.id === id) * ROW_PIXELS];
    box.scrollTop = Math.min(Math.max(box.scrollTop, top + 3 * ROW_PIXELS - box.clientHeight), top - ROW_PIXELS);
  }

  /**
   * The listed scan before or after the open one.
   * @param {1 | -1} step
   */
  beside(step) {
    return this.#listed[this.#listed.findIndex(({ id }) => id === this.#current) + step]?.id;
  }

  /** The next listed scan that has no decision, or else a doubtful one that was passed over. */
  nextUndecided() {
    const at = this.#listed.findIndex(({ id }) => id === this.#current);
    return (this.#listed.slice(at + 1).find(FILTERS.Undecided) ?? this.#listed.slice(0, at).find(isOpen))?.id;
  }

  /** @param {Row} row */
  #matches(row, words = plain(this.search.value.trim())) {
    const chosen = FILTERS[this.#filter]?.(row) ?? row.headings.includes(this.#filter);
    return chosen && (!words || plain(`${row.id}\n${row.note}`).includes(words));
  }

  #list() {
    const [all, words] = [[...this.rows.values()], plain(this.search.value.trim())];
    this.#listed = all.filter((row) => row.id === this.#current || this.#matches(row, words));
    const counts = new Map(Object.entries(FILTERS).map(([name, test]) => [name, all.filter(test).length]));
    for (const heading of all.flatMap((row) => row.headings)) counts.set(heading, (counts.get(heading) ?? 0) + 1);
    counts.set(this.#filter, counts.get(this.#filter) ?? 0);
    const menu = byId("filter", HTMLSelectElement);
    if (this.#menu !== String([...counts])) {
      this.#menu = String([...counts]);
      menu.replaceChildren(...[...counts].map(([name, count]) => new Option(`${name} (${figure(count)})`, name)));
    }
    menu.value = this.#filter;
    const count = (/** @type {string} */ name) => counts.get(name) ?? 0;
    const [doubtful, left] = [all.filter((row) => row.doubtful).length, count("Doubtful")];
    Object.assign(byId("progress"), { max: doubtful || 1, value: doubtful ? doubtful - left : 1 });
    const settled = doubtful
      ? `${figure(doubtful - left)} of ${figure(doubtful)} doubtful settled`
      : "None is doubtful";
    const decided = `${figure(count("Accepted"))} accepted and ${figure(count("Excluded"))} excluded`;
    byId("tally").textContent = `${settled} · ${decided}, of ${figure(all.length)} scans`;
    this.#draw();
  }

  #draw() {
    const [box, list] = [byId("queue"), byId("rows")];
    list.style.height = `${this.#listed.length * ROW_PIXELS}px`;
    const first = Math.floor(box.scrollTop / ROW_PIXELS);
    const inSight = this.#listed.slice(first, first + 2 + box.clientHeight / ROW_PIXELS);
    list.replaceChildren(
      ...inSight.map((row, place) => {
        const state = stateOf(row);
        const about = isOpen(row) ? row.headings : [state, row.corrected ? "corrected" : "", row.note].filter(Boolean);
        const item = element("li", "", element("span", `sign ${state}`, SIGNS[state]), element("span", "cut", row.id));
        item.append(element("span", "cut quiet", about.join(" · ")));
        Object.assign(item, { role: "option", title: row.id, ariaSelected: String(row.id === this.#current) });
        item.style.top = `${(first + place) * ROW_PIXELS}px`;
        item.onpointerdown = (event) => event.button === 0 && this.open(row.id);
        return item;
      }),
    );
  }
}

/** @type {(a: Row, b: Row) => number} */
const compare = (a, b) => a.rank.map((part, index) => part - b.rank[index]).find(Boolean) ?? a.number - b.number;
