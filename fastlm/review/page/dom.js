// Making and finding elements. Text goes in as text, never as markup.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`The page has no #${id}.`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function shape(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

const TOAST_MS = 3500;
let fading = 0;

/**
 * A line over the picture. A fault stays until the next line, or a click on it.
 * @param {string} text
 */
export function toast(text, fault = false) {
  const line = byId("toast");
  line.textContent = text;
  line.hidden = !text;
  line.classList.toggle("fault", fault);
  line.onclick = () => toast("");
  clearTimeout(fading);
  if (text && !fault) fading = setTimeout(() => toast(""), TOAST_MS);
}

/** @param {unknown} error */
export function complain(error) {
  toast(error instanceof Error ? error.message : String(error), true);
}
