// Sends clicks on a panel's data-action elements to the server as Gradio events.
import { createElement, isVisible } from "./dom.js";

const POLL_INTERVAL_MS = 3000;
const COPY_FEEDBACK_MS = 1500;

export function mount({ element, watch, trigger }) {
  const getRowCheckboxes = () => [...element.querySelectorAll("tbody input[type=checkbox]")];
  element.addEventListener("click", (event) => {
    const copyButton = event.target.closest("[data-copy]");
    if (copyButton) copyUrl(copyButton);
    if (event.target.matches("thead input[type=checkbox]")) for (const checkbox of getRowCheckboxes()) checkbox.checked = event.target.checked;
    const control = event.target.closest("[data-action]");
    // The second click of a double-click could hit another action in the re-rendered panel. Paging is harmless.
    const isRepeat = event.detail > 1 && control?.dataset.action !== "page";
    if (!control || isRepeat || (control.dataset.confirm && !confirm(control.dataset.confirm))) return;
    const { action, key = "" } = control.dataset;
    const selected = getRowCheckboxes().filter((checkbox) => checkbox.checked).map((checkbox) => checkbox.value);
    const fields = Object.fromEntries([...element.querySelectorAll(":is(input, select)[name]")].map((field) => [field.name, field.value]));
    trigger(action === "compare" ? "select" : "click", { action, key, selected, fields });
  });
  // Gradio reuses DOM nodes between values, so input state would carry over to other rows.
  watch("value", () => {
    for (const input of element.querySelectorAll("input")) Object.assign(input, { checked: input.defaultChecked, value: input.defaultValue });
  });
  setInterval(() => !document.hidden && isVisible(element) && element.querySelector("[data-live]") && trigger("tick"), POLL_INTERVAL_MS);
}

/** Uses execCommand because navigator.clipboard is unavailable over plain HTTP. */
function copyUrl(button) {
  const textarea = createElement("textarea", { value: new URL(button.dataset.copy, document.baseURI) });
  button.after(textarea);
  textarea.select();
  button.classList.toggle("copied", document.execCommand("copy"));
  textarea.remove();
  setTimeout(() => button.classList.remove("copied"), COPY_FEEDBACK_MS);
}
