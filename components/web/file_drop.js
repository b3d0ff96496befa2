// Lets a dropped file replace the one in a filled gr.File, which Gradio would ignore.
const findFilledBox = (event) => event.dataTransfer.types.includes("Files") && event.target.closest?.(".block:has(> .file-preview-holder)");

document.addEventListener("dragover", (event) => findFilledBox(event) && event.preventDefault(), true);

document.addEventListener("drop", (event) => {
  const box = findFilledBox(event);
  if (!box) return;
  event.preventDefault();
  event.stopPropagation();
  const transfer = new DataTransfer(); // The event's own list is emptied when this handler returns.
  for (const file of event.dataTransfer.files) transfer.items.add(file);
  // Clearing the box makes Gradio render its file input again.
  new MutationObserver((_, observer) => {
    const input = box.querySelector("input[type=file]");
    if (!input) return;
    observer.disconnect();
    input.files = transfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }).observe(box, { childList: true, subtree: true });
  [...box.querySelectorAll(".icon-button-wrapper button")].at(-1).click();
}, true);
