// One table gives each command its keys, its buttons and its line in the help.

import { byId, complain, element } from "./dom.js";

/** @type {Record<string, string>} */
const SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/**
 * Such as "A", "Shift+L" or "Ctrl+Z". Digits, and the letters of other alphabets, go by their place on the keyboard.
 * @param {KeyboardEvent} event
 */
function keyOf({ key, code, ctrlKey, metaKey, shiftKey }) {
  const digit = /^Digit/.test(code) && !"/?+-=".includes(key);
  const foreign = /^Key/.test(code) && /^\p{L}$/u.test(key) && !/[a-z]/i.test(key);
  const name = digit || foreign ? code.slice(-1) : key.length === 1 ? key.toUpperCase() : key;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey && /^[A-Z]/.test(name) ? "Shift+" : ""}${name}`;
}

/** @param {string} key */
const spelt = (key) => key.replace(/\w+$/, (name) => SIGNS[name] ?? name);

/** @type {(command: Command, byKey: boolean) => Promise<void>} */
async function run(command, byKey) {
  try {
    if (command.enabled?.() ?? true) await command.run(byKey);
  } catch (error) {
    complain(error);
  }
}

/**
 * Returns the function that brings the buttons up to date. Of the commands that share a key, the first enabled runs.
 * @param {Record<string, Record<string, Command>>} groups by heading, and by the name in a button's `data-command`
 */
export function bindCommands(groups) {
  /** @type {Record<string, Command>} */
  const commands = Object.assign({}, ...Object.values(groups));
  const buttons = [...document.querySelectorAll("button")].filter((button) => button.dataset.command);
  const commandOf = (/** @type {HTMLElement} */ button) => commands[button.dataset.command ?? ""];
  const update = () => {
    for (const button of buttons) {
      const { enabled, pressed } = commandOf(button);
      button.disabled = !(enabled?.() ?? true);
      if (pressed) button.setAttribute("aria-pressed", String(pressed()));
    }
  };
  for (const button of buttons) {
    const command = commandOf(button);
    const [key] = command.keys.map(spelt);
    button.title = key ? `${command.label} (${key})` : command.label;
    if (key && "key" in button.dataset) button.append(element("kbd", "", key));
    button.addEventListener("click", (event) => {
      if (event.detail) button.blur(); // or Enter would press it again
      run(command, !event.detail).then(update);
    });
  }

  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.altKey || document.querySelector("dialog[open]")) return;
    if (target.matches("input:not([type=checkbox]), select")) {
      if (event.key === "Escape") target.blur();
      return;
    }
    if (target.matches("button, input") && (event.key === "Enter" || event.key === " ")) return;
    const key = keyOf(event);
    const matching = Object.values(commands).filter(({ keys }) => keys.includes(key));
    if (matching.length) event.preventDefault();
    const command = matching.find(({ enabled }) => enabled?.() ?? true);
    if (command && (command.repeats || !event.repeat)) run(command, true).then(update);
  });

  for (const [heading, group] of Object.entries(groups)) {
    const lines = Object.values(group)
      .filter(({ label, keys }) => label && keys.length)
      .map(({ label, keys }) => element("p", "", element("span", "", label), element("kbd", "", spelt(keys[0]))));
    byId("keys").append(element("section", "", element("h3", "", heading), ...lines));
  }
  return update;
}
