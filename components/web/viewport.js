// Renders a clock's current frames side by side, wiped, flipped or as a difference, with a shared zoom and pan.
import { createElement } from "./dom.js";
import { clamp } from "./math.js";

const PANE_GAP_PIXELS = 2;
const MAX_ZOOM = 32;
const MIN_STACKING_GAIN = 1.2;

export class Viewport {
  mode = "side";
  flipSide = 0; // the clip that the flip mode displays
  wipePosition = 0.5;
  differenceGain = 8;
  zoom = null; // device pixels per pixel of the larger clip; null fits the pane
  center = [0.5, 0.5];
  scaleToLargest = true;
  #renderedState = "";

  constructor(element) {
    this.element = element;
    this.canvas = createElement("canvas");
    this.sourceContainer = createElement("div", { className: "sources" });
    this.spinner = createElement("p", { className: "spinner", role: "status", textContent: "Loading the video…" });
    element.replaceChildren(this.sourceContainer, this.canvas, this.spinner);
  }

  show(clock) {
    this.clock = clock;
    this.#renderedState = "";
    this.spinner.hidden = Boolean(clock.currentFrames);
    this.element.classList.toggle("single", clock.clips.length === 1); // A single clip is displayed directly.
    this.element.classList.toggle("native-size", !this.scaleToLargest);
    this.sourceContainer.replaceChildren(...clock.clips.map((clip) => clip.element));
  }

  /** [width, height] of the larger clip, to which both are scaled. */
  get contentSize() {
    const { width, height } = this.clock.clips.reduce((a, b) => (b.width * b.height > a.width * a.height ? b : a));
    return [width, height];
  }

  get scale() { return this.zoom ?? this.#computeFitScale(this.#layOutPanes()[0]); }

  #computeFitScale({ width, height }) { return Math.min(width / this.contentSize[0], height / this.contentSize[1]); }

  /** Returns one rectangle per pane. Two panes are stacked if that enlarges them by MIN_STACKING_GAIN. */
  #layOutPanes() {
    const { width, height } = this.canvas;
    if (this.mode !== "side") return [{ x: 0, y: 0, width, height }];
    const [halfWidth, halfHeight] = [width, height].map((length) => Math.floor((length - PANE_GAP_PIXELS) / 2));
    const columns = [0, width - halfWidth].map((x) => ({ x, y: 0, width: halfWidth, height }));
    const rows = [0, height - halfHeight].map((y) => ({ x: 0, y, width, height: halfHeight }));
    return this.#computeFitScale(rows[0]) > MIN_STACKING_GAIN * this.#computeFitScale(columns[0]) ? rows : columns;
  }

  /** `anchor`, in canvas pixels, keeps its position. */
  setZoom(zoom, anchor) {
    const [previousScale, panes] = [this.scale, this.#layOutPanes()];
    this.zoom = zoom && clamp(zoom, Math.min(1, this.#computeFitScale(panes[0])), MAX_ZOOM);
    const pane = anchor && panes.findLast(({ x, y }) => anchor[0] >= x && anchor[1] >= y);
    const offset = pane ? [anchor[0] - pane.x - pane.width / 2, anchor[1] - pane.y - pane.height / 2] : [0, 0];
    this.panBy(...offset.map((pixels) => pixels * (this.scale / previousScale - 1)));
  }

  panBy(...deltaPixels) {
    const { width, height } = this.#layOutPanes()[0];
    this.center = [width, height].map((paneLength, axis) => {
      const contentLength = this.contentSize[axis] * this.scale;
      const margin = Math.min(0.5, paneLength / contentLength / 2);
      return clamp(this.center[axis] + deltaPixels[axis] / contentLength, margin, 1 - margin);
    });
  }

  draw() {
    if (!this.clock?.currentFrames) return;
    this.spinner.hidden = true;
    if (this.clock.clips.length === 1) return;
    const bounds = this.canvas.getBoundingClientRect();
    const [width, height] = [bounds.width, bounds.height].map((length) => Math.round(length * devicePixelRatio));
    const frameIndices = this.clock.currentFrames.map((frame) => frame.index);
    const state = [width, height, frameIndices, this.mode, this.flipSide, this.wipePosition, this.differenceGain, this.zoom, this.center].join();
    if (state === this.#renderedState || !width) return;
    this.#renderedState = state;
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    this.panBy(0, 0);
    const panes = this.#layOutPanes();
    this.#renderPanes(this.canvas, panes, this.scale, this.center);
    this.element.classList.toggle("stacked", panes[1]?.y > 0);
  }

  /** Returns a PNG blob of the current mode at the clips' full resolution. */
  captureImage() {
    const [width, height] = this.contentSize;
    const panes = (this.mode === "side" ? [0, width] : [0]).map((x) => ({ x, y: 0, width, height }));
    const canvas = createElement("canvas", { width: width * panes.length, height });
    this.#renderPanes(canvas, panes, 1, [0.5, 0.5]);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }

  #renderPanes(canvas, [firstPane, secondPane], scale, center) {
    const context = canvas.getContext("2d", { alpha: false });
    const drawClip = (side, pane, clipRect = pane) => this.#drawClip(context, side, pane, clipRect, scale, center);
    context.fillStyle = "#000";
    context.fillRect(0, 0, canvas.width, canvas.height);
    drawClip(this.mode === "flip" ? this.flipSide : 0, firstPane);
    if (this.mode === "side") drawClip(1, secondPane);
    if (this.mode === "wipe") {
      const x = Math.round(firstPane.width * this.wipePosition);
      context.fillRect(x, 0, firstPane.width, firstPane.height);
      drawClip(1, firstPane, { ...firstPane, x });
      context.fillStyle = "#fff";
      context.fillRect(x - 1, 0, 2, firstPane.height);
    }
    if (this.mode === "difference") {
      context.globalCompositeOperation = "difference";
      drawClip(1, firstPane);
      context.globalCompositeOperation = "lighter";
      for (let gain = 1; gain < this.differenceGain; gain *= 2) context.drawImage(canvas, 0, 0);
      context.globalCompositeOperation = "source-over";
    }
  }

  #drawClip(context, side, pane, clipRect, scale, center) {
    const clip = this.clock.clips[side];
    const [contentWidth, contentHeight] = this.contentSize;
    const upscaleFactor = Math.min(contentWidth / clip.width, contentHeight / clip.height);
    const clipScale = this.scaleToLargest ? scale * upscaleFactor : Math.min(scale, devicePixelRatio);
    const [width, height] = [clip.width * clipScale, clip.height * clipScale];
    const x = pane.x + pane.width / 2 + (0.5 - center[0]) * contentWidth * scale - width / 2;
    const y = pane.y + pane.height / 2 + (0.5 - center[1]) * contentHeight * scale - height / 2;
    context.save();
    context.beginPath();
    context.rect(clipRect.x, clipRect.y, clipRect.width, clipRect.height);
    context.clip();
    // Zooming uses nearest-neighbor sampling. A smaller clip is still upscaled with smoothing, as a video player does.
    context.imageSmoothingEnabled = !(this.zoom >= 1 && upscaleFactor === 1);
    context.imageSmoothingQuality = clipScale < 0.5 ? "high" : "low";
    context.drawImage(this.clock.currentFrames[side].image, ...[x, y, width, height].map(Math.round));
    context.restore();
  }
}
