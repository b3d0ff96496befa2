// Mouse and touch gestures on the viewport: drag the wipe, pan, zoom, and tap to flip.
import { clamp } from "./math.js";

const WIPE_HANDLE_PIXELS = 24;
const MAX_TAP_DISTANCE_PIXELS = 5;
const WHEEL_DELTA_PER_DOUBLING = 300;

export function bindGestures(viewport) {
  const { canvas } = viewport;
  const getPoint = (event) => [event.offsetX * devicePixelRatio, event.offsetY * devicePixelRatio];
  let drag = null;

  canvas.addEventListener("pointerdown", (event) => {
    const isOnHandle = Math.abs(event.offsetX - viewport.wipePosition * canvas.clientWidth) < WIPE_HANDLE_PIXELS;
    drag = { movesWipe: viewport.mode === "wipe" && (isOnHandle || !viewport.zoom), lastPoint: getPoint(event), distance: 0 };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    canvas.style.touchAction = viewport.zoom ? "none" : "pan-y";
    canvas.style.cursor = viewport.zoom ? "grab" : viewport.mode === "wipe" ? "ew-resize" : "";
    if (!drag) return;
    const point = getPoint(event);
    const delta = [drag.lastPoint[0] - point[0], drag.lastPoint[1] - point[1]];
    if (drag.movesWipe) viewport.wipePosition = clamp(point[0] / canvas.width, 0, 1);
    else viewport.panBy(...delta);
    Object.assign(drag, { lastPoint: point, distance: drag.distance + Math.hypot(...delta) });
  });
  canvas.addEventListener("pointerup", () => {
    if (drag?.distance < MAX_TAP_DISTANCE_PIXELS && viewport.mode === "flip") viewport.flipSide = 1 - viewport.flipSide;
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("dblclick", (event) => {
    if (viewport.mode !== "flip") viewport.setZoom(viewport.zoom ? null : Math.max(1, 2 ** Math.ceil(Math.log2(viewport.scale * 1.5))), getPoint(event));
  });
  // An unmodified wheel scrolls the page unless the viewport is zoomed. A trackpad pinch arrives as Ctrl+wheel.
  canvas.addEventListener("wheel", (event) => {
    if (!(event.ctrlKey || viewport.zoom || document.fullscreenElement)) return;
    event.preventDefault();
    viewport.setZoom(viewport.scale * 2 ** (-event.deltaY / WHEEL_DELTA_PER_DOUBLING), getPoint(event));
  }, { passive: false });
}
