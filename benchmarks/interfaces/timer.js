/** Excludes the hidden timer that Gradio keeps in each block. */
window.getText = (selector) => {
  const element = document.querySelector(selector);
  return (element?.querySelector(".html-container") ?? element)?.textContent.trim();
};

window.clickText = (selector, text) =>
  [...document.querySelectorAll(selector)].find((element) => element.textContent.includes(text) && element.checkVisibility({ visibilityProperty: true })).click();

window.setInputValue = (selector, value) =>
  Object.assign(document.querySelector(selector), { value }).dispatchEvent(new Event("input", { bubbles: true }));

/** Resolves to the seconds from `action` to the first animation frame at which `condition` holds. */
window.measureSeconds = (action, condition) =>
  new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`Timed out waiting for ${condition}`)), 180_000);
    const startMs = performance.now();
    const poll = () => (condition() ? resolve((performance.now() - startMs) / 1000) : requestAnimationFrame(poll));
    action();
    requestAnimationFrame(poll);
  });
