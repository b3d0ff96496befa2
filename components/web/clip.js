// One video or still image, with its frame timestamps and a buffer of its most recent frames.
import { createElement } from "./dom.js";

const MAX_BUFFERED_FRAMES = 6;
const TIMESTAMP_TOLERANCE_SECONDS = 0.002; // Containers round their timestamps.
const AUTOPLAY_DELAY_MS = 1000;

export class Clip {
  frames = []; // of { index, image }
  frameTimes = [0, 0]; // the start of each frame, then the end of the last one
  currentFrame = null;
  loaded = false;
  failed = false;
  #startTime = null;
  #canvasPool = [];
  #copyFrames;

  /** With `copyFrames`, a frame can still be displayed after the video element has advanced past it. */
  constructor({ url, still }, copyFrames) {
    this.isStill = still;
    this.#copyFrames = copyFrames;
    this.element = createElement(still ? "img" : "video");
    this.element.addEventListener("error", () => (this.failed = true));
    if (still) this.element.addEventListener("load", () => Object.assign(this, { loaded: true, frames: [{ index: 0, image: this.element }] }));
    else this.#loadVideo(url).catch(() => (this.failed = true));
    this.element.src = url;
  }

  async #loadVideo(url) {
    const video = Object.assign(this.element, { muted: true, playsInline: true, preload: "auto", disablePictureInPicture: true });
    // iOS loads no data before play() is called.
    const autoplayTimer = setTimeout(() => video.readyState < video.HAVE_CURRENT_DATA && video.play().catch(() => {}), AUTOPLAY_DELAY_MS);
    const [frameTimes, firstMetadata] = await Promise.all([
      fetch(`${url}/frames`).then((response) => (response.ok ? response.json() : Promise.reject())),
      new Promise((resolve) => video.requestVideoFrameCallback((_, metadata) => resolve(metadata))).finally(() => {
        clearTimeout(autoplayTimer);
        video.pause();
      }),
    ]);
    this.#startTime = firstMetadata.mediaTime;
    Object.assign(this, { frameTimes, loaded: true });
    const handleFrame = (_, { mediaTime }) => {
      // The video may have advanced since the callback was queued. A VideoFrame binds the pixels to their timestamp.
      const snapshot = this.#copyFrames && window.VideoFrame && video.readyState >= video.HAVE_CURRENT_DATA ? new VideoFrame(video) : null;
      // The timestamp should be in microseconds, but Firefox gives currentTime truncated to whole seconds.
      const frameTime = snapshot?.timestamp > video.currentTime + 1 ? snapshot.timestamp / 1e6 : mediaTime;
      this.captureFrame(this.findFrameIndex(frameTime - this.#startTime), snapshot ?? video);
      snapshot?.close();
      video.requestVideoFrameCallback(handleFrame);
    };
    handleFrame(0, firstMetadata);
  }

  get width() { return this.element.videoWidth ?? this.element.naturalWidth; }
  get height() { return this.element.videoHeight ?? this.element.naturalHeight; }
  get frameCount() { return this.frameTimes.length - 1; }
  get duration() { return this.frameTimes.at(-1); }
  get currentTime() { return this.element.currentTime - this.#startTime; }

  findFrameIndex(seconds) {
    let [low, high] = [0, this.frameCount - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.frameTimes[middle] <= seconds + TIMESTAMP_TOLERANCE_SECONDS) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Returns [start, end] in seconds. The first and last frames extend to infinity. */
  getFrameInterval(index) {
    return [index ? this.frameTimes[index] : -Infinity, index < this.frameCount - 1 ? this.frameTimes[index + 1] : Infinity];
  }

  /** Seeks to the frame's midpoint, so that rounding cannot select an adjacent frame. */
  seekToFrame(index) {
    if (this.isStill) return;
    this.element.pause();
    this.element.currentTime = this.#startTime + (this.frameTimes[index] + this.frameTimes[index + 1]) / 2;
  }

  captureFrame(index, source = this.element) {
    if (this.frames.some((frame) => frame.index === index)) return;
    if (this.frames.length >= MAX_BUFFERED_FRAMES) this.evictFrames([this.frames.find((frame) => frame !== this.currentFrame)]);
    this.frames.push({ index, image: this.#copyFrames ? this.#copyImage(source) : this.element });
  }

  #copyImage(source) {
    const { width, height } = this;
    const canvas = this.#canvasPool.pop() ?? createElement("canvas");
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false }).drawImage(source, 0, 0, width, height);
    return canvas;
  }

  evictFrames(frames) {
    this.frames = this.frames.filter((frame) => !frames.includes(frame));
    if (this.#copyFrames) this.#canvasPool.push(...frames.map((frame) => frame.image));
  }

  /** Frees the connection and the decoder immediately. */
  release() {
    if (this.isStill) return;
    this.element.removeAttribute("src");
    this.element.load();
  }
}
