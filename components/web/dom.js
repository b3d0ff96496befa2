// DOM utilities shared by the player, the rating screen and the panels.
export const isVisible = (element) => element.getClientRects().length > 0;

export const createElement = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

/** Skips an unchanged `text`, so that a call on every animation frame causes no layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function runEveryFrame(callback) {
  requestAnimationFrame(() => runEveryFrame(callback));
  callback();
}

/** Returns the root element of `name`.html in this directory. */
export async function loadTemplate(name) {
  const response = await fetch(new URL(`${name}.html`, import.meta.url));
  return createElement("template", { innerHTML: await response.text() }).content.firstElementChild;
}

export function toggleFullScreen(element) {
  if (document.fullscreenElement) document.exitFullscreen();
  else element.requestFullscreen?.();
}
