// Commands: each has keyboard shortcuts, optional buttons and a row in the help dialog.
import { createElement, isVisible } from "./dom.js";

const KEY_LABELS = { " ": "space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

const formatKey = (key) => key.split(/(?<=Shift\+)/).map((part) => KEY_LABELS[part] ?? part).join("");

/** `commands` maps a name to [keys, description, handler]. A button inside `root` runs one with data-command="name". */
export function bindCommands(root, commands) {
  const helpDialog = root.appendChild(createElement("dialog", { className: "shortcut-help" }));
  const toggleHelp = () => (helpDialog.open ? helpDialog.close() : helpDialog.showModal());
  commands = { ...commands, help: [["?"], "Keyboard shortcuts", toggleHelp] };
  const handlersByKey = new Map();
  for (const [name, [keys, description, handler]] of Object.entries(commands)) {
    for (const key of keys) handlersByKey.set(key, handler);
    for (const button of root.querySelectorAll(`[data-command="${name}"]`)) button.title = `${description} (${formatKey(keys[0])})`;
    helpDialog.appendChild(createElement("p")).append(
      createElement("span", { textContent: description }),
      ...keys.map((key) => createElement("kbd", { textContent: formatKey(key) })),
    );
  }
  helpDialog.addEventListener("click", () => helpDialog.close());
  root.addEventListener("click", (event) => {
    const button = event.target.closest("[data-command]");
    if (!button) return;
    if (event.detail) button.blur(); // Otherwise the space bar would activate the button again.
    const [, , handler] = commands[button.dataset.command];
    handler(event);
  });
  document.addEventListener("keydown", (event) => {
    const handler = handlersByKey.get(event.shiftKey && event.key.startsWith("Arrow") ? `Shift+${event.key}` : event.key);
    const isBehindDialog = document.querySelector("dialog[open]") && handler !== toggleHelp;
    if (!handler || !isVisible(root) || isBehindDialog || isReservedKey(event)) return;
    event.preventDefault();
    handler(event);
  });
}

/** Whether the key belongs to the focused control or to a browser shortcut. */
function isReservedKey(event) {
  const isTyping = event.target.closest("input:not([type=range], [type=checkbox]), textarea, select");
  const activatesButton = event.key === " " && event.target.matches(":is(button, summary):focus-visible:not([role=tab])");
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  return isTyping || activatesButton || hasModifier;
}
