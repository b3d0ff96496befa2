// The comparison player: its commands and the state of its controls.
import { Clock } from "./clock.js";
import { bindCommands } from "./commands.js";
import { createElement, isVisible, runEveryFrame, setText, toggleFullScreen } from "./dom.js";
import { clamp } from "./math.js";
import { bindGestures } from "./pointer.js";
import { SeekBar } from "./seek_bar.js";
import { Viewport } from "./viewport.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4];
const PAN_STEP_PIXELS = 80;
const PAN_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const WIPE_STEP = 0.05;
const DIFFERENCE_GAINS = [2, 4, 8, 16, 32];
const FAULT_TOLERANCE_SECONDS = 0.01;
const OBJECT_URL_LIFETIME_MS = 10_000;
// By command: the indices of the two displayed sources, of A, B and the reference.
const PAIRINGS = { showPair: [0, 1], showReferenceWithA: [0, 2], showReferenceWithB: [2, 1] };

export class Player {
  clock = null;
  #sources = [];
  #pairing = "showPair";
  #maxDifferenceSeconds = null;

  /** `root` is player.html. `pageCommands` are added to the player's own. */
  constructor(root, pageCommands) {
    this.root = root;
    this.viewport = new Viewport(this.#query(".viewport"));
    this.seekBar = new SeekBar(this.#query(".seek-bar"), (time) => this.clock.seek(time));
    bindCommands(root, { ...this.#createCommands(), ...pageCommands });
    bindGestures(this.viewport);
    runEveryFrame(() => this.#update());
  }

  #query(selector) { return this.root.querySelector(selector); }
  #getButton(command) { return this.#query(`[data-command=${command}]`); }

  get #displayedSources() { return PAIRINGS[this.#pairing].map((index) => this.#sources[index]); }

  /** `sources` are A, B and optionally their reference. Playback continues if their URLs are unchanged. */
  load(sources, maxDifferenceSeconds) {
    const isUnchanged = sources.map(({ url }) => url).join() === this.#sources.map(({ url }) => url).join();
    this.#sources = sources;
    this.#maxDifferenceSeconds = maxDifferenceSeconds;
    this.root.hidden = !sources.length;
    this.seekBar.invalidate();
    if (!isUnchanged || this.clock?.failed) this.#createClock("showPair");
  }

  pauseAt(seconds) {
    this.clock.setPlaying(false);
    this.clock.seek(seconds);
  }

  /** The speed and the loop setting carry over from the previous clock. */
  #createClock(pairing) {
    const { speed = 1, looping = true } = this.clock ?? {};
    this.clock?.release();
    this.#pairing = pairing;
    this.clock = null;
    if (!this.#sources.length) return;
    const [first, second] = this.#displayedSources;
    const offset = (first.reference_offset_seconds ?? 0) - (second.reference_offset_seconds ?? 0);
    this.clock = Object.assign(new Clock([first, second]), { speed, looping, offset });
    this.viewport.show(this.clock);
  }

  #setPairing(pairing) {
    if (this.#sources.length < 3 || pairing === this.#pairing) return;
    const { time, playing } = this.clock;
    this.#createClock(pairing);
    Object.assign(this.clock, { playing }).seek(time);
  }

  #getTracks() {
    const { clips, offset } = this.clock;
    return this.#displayedSources.map((source, side) => ({ ...source, offset: side ? offset : 0, duration: clips[side].duration }));
  }

  #getFaultTimes() {
    return this.#getTracks().flatMap(({ faults, offset }) => faults.map(({ start }) => Math.max(0, start - offset))).sort((a, b) => a - b);
  }

  /** Wraps around to the first fault. */
  #seekToNextFault() {
    const faultTimes = this.#getFaultTimes();
    if (faultTimes.length) this.pauseAt(faultTimes.find((time) => time > this.clock.time + FAULT_TOLERANCE_SECONDS) ?? faultTimes[0]);
  }

  #createCommands() {
    const { viewport } = this;
    const stepSpeed = (step) => (this.clock.speed = SPEEDS[SPEEDS.indexOf(this.clock.speed) + step] ?? this.clock.speed);
    const moveWipe = (delta) => Object.assign(viewport, { mode: "wipe", wipePosition: clamp(viewport.wipePosition + delta, 0, 1) });
    const flip = () => Object.assign(viewport, { mode: "flip", flipSide: viewport.mode === "flip" ? 1 - viewport.flipSide : 0 });
    const showDifference = () => {
      if (viewport.mode === "difference") viewport.differenceGain = DIFFERENCE_GAINS[DIFFERENCE_GAINS.indexOf(viewport.differenceGain) + 1] ?? DIFFERENCE_GAINS[0];
      viewport.mode = "difference";
    };
    const pan = ({ key }) => viewport.panBy(...PAN_DIRECTIONS[key].map((sign) => sign * PAN_STEP_PIXELS));
    return {
      play: [[" "], "Play or pause", () => this.clock.setPlaying(!this.clock.playing)],
      previousFrame: [["ArrowLeft", ","], "Previous frame", () => this.clock.stepFrame(-1)],
      nextFrame: [["ArrowRight", "."], "Next frame", () => this.clock.stepFrame(1)],
      rewind: [["j"], "One second back", () => this.clock.seek(this.clock.time - 1)],
      fastForward: [["l"], "One second forward", () => this.clock.seek(this.clock.time + 1)],
      restart: [["r"], "Go to the start", () => this.clock.seek(0)],
      nextFault: [["t"], "Go to the next fault", () => this.#seekToNextFault()],
      maxDifference: [["m"], "Go to where A and B differ most", () => this.#maxDifferenceSeconds !== null && this.pauseAt(this.#maxDifferenceSeconds)],
      slower: [["<"], "Slower", () => stepSpeed(-1)],
      faster: [[">"], "Faster", () => stepSpeed(1)],
      loop: [["o"], "Turn looping on or off", () => (this.clock.looping = !this.clock.looping)],
      decreaseOffset: [["["], "Shift B one frame back", () => this.clock.shiftOffset(-1)],
      increaseOffset: [["]"], "Shift B one frame forward", () => this.clock.shiftOffset(1)],
      resetOffset: [["\\"], "Reset the shift", () => this.clock.shiftOffset(0)],
      showPair: [["1"], "Show A and B", () => this.#setPairing("showPair")],
      showReferenceWithA: [["2"], "Show A and the reference", () => this.#setPairing("showReferenceWithA")],
      showReferenceWithB: [["3"], "Show the reference and B", () => this.#setPairing("showReferenceWithB")],
      side: [["s"], "Side by side", () => (viewport.mode = "side")],
      wipe: [["w"], "Wipe", () => (viewport.mode = "wipe")],
      wipeLeft: [["q"], "Move the wipe left", () => moveWipe(-WIPE_STEP)],
      wipeRight: [["e"], "Move the wipe right", () => moveWipe(WIPE_STEP)],
      flip: [["a"], "Flip between A and B", flip],
      difference: [["d"], "Difference; repeat for more gain", showDifference],
      zoomIn: [["+", "="], "Zoom in", () => viewport.setZoom(2 ** (Math.floor(Math.log2(viewport.scale) + 0.01) + 1))],
      zoomOut: [["-"], "Zoom out", () => viewport.setZoom(2 ** (Math.ceil(Math.log2(viewport.scale) - 0.01) - 1))],
      actualSize: [["z"], "Actual size", () => viewport.setZoom(1)],
      fit: [["0"], "Fit", () => viewport.setZoom(null)],
      pan: [Object.keys(PAN_DIRECTIONS).map((key) => `Shift+${key}`), "Pan", pan],
      saveImage: [["c"], "Save a still", () => this.#saveImage()],
      fullScreen: [["f"], "Full screen", () => toggleFullScreen(this.root)],
    };
  }

  async #saveImage() {
    if (!this.clock.currentFrames) return;
    const download = `clipjury-${this.viewport.mode}-${this.clock.time.toFixed(2)}s.png`;
    const href = URL.createObjectURL(await this.viewport.captureImage());
    createElement("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
  }

  #update() {
    const { clock, viewport, root } = this;
    clock?.tick(isVisible(root));
    if (!clock || !isVisible(root)) return;
    viewport.draw();
    root.dataset.view = viewport.mode === "flip" ? "ab"[viewport.flipSide] : viewport.mode;
    this.#query(".error-overlay").hidden = !clock.failed;
    this.#displayedSources.forEach(({ label, name, is_copy }, side) => {
      setText(this.#query(`.caption.${"ab"[side]}`), `${label} · ${name}${is_copy ? " · playback copy" : ""}`);
    });
    this.#updateButtons();
    if (!clock.currentFrames) return setText(this.#query(".clock"), "");
    root.classList.toggle("still-images", !clock.duration);
    root.style.setProperty("--aspect-ratio", viewport.contentSize[0] / viewport.contentSize[1]);
    this.seekBar.render(this.#getTracks(), clock.time, clock.duration);
    const frameIndices = clock.currentFrames.map((frame) => frame.index).join(", ");
    setText(this.#query(".clock"), `${clock.time.toFixed(2)} / ${clock.duration.toFixed(2)} s · frames ${frameIndices}`);
  }

  #updateButtons() {
    const { clock, viewport } = this;
    const pressedCommands = { [viewport.mode]: true, [this.#pairing]: true, actualSize: viewport.zoom === 1, loop: clock.looping };
    for (const command of ["side", "wipe", "flip", "difference", "actualSize", "loop", ...Object.keys(PAIRINGS)]) {
      this.#getButton(command).ariaPressed = Boolean(pressedCommands[command]);
    }
    this.#query(".pairings").hidden = this.#sources.length < 3;
    this.#getButton("nextFault").disabled = this.#displayedSources.every(({ faults }) => !faults.length);
    this.#getButton("maxDifference").disabled = this.#maxDifferenceSeconds === null;
    const offsetFrames = Math.round((clock.offset * clock.clips[1].frameCount) / clock.clips[1].duration) || 0;
    setText(this.#getButton("play"), clock.playing ? "Pause" : "Play");
    setText(this.#getButton("difference"), viewport.mode === "difference" ? `Difference ×${viewport.differenceGain}` : "Difference");
    setText(this.#query(".zoom"), viewport.zoom ? `${Math.round(100 * viewport.zoom)}%` : "Fit");
    setText(this.#query(".speed"), `${clock.speed}×`);
    setText(this.#query(".offset"), offsetFrames && clock.loaded ? `B ${offsetFrames > 0 ? "+" : "−"}${Math.abs(offsetFrames)}` : "Shift B");
  }
}
