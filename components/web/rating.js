// The rating screen: plays one trial at a time, preloads the next, and sends each answer with its playback statistics.
import { Clock } from "./clock.js";
import { bindCommands } from "./commands.js";
import { createElement, isVisible, runEveryFrame, setText, toggleFullScreen } from "./dom.js";
import { postAction } from "./study_client.js";
import { Viewport } from "./viewport.js";

const MIN_DISPLAY_MS = 600; // It applies to stills too, so that a double click can't answer two trials.
const REQUIRED_DURATION_FRACTION = 0.95;
const RELOAD_DELAY_MS = 2000;
const REDIRECT_DELAY_MS = 4000;
const MAX_SHORT_LABEL_LENGTH = 13;

export class RatingScreen {
  #viewport;
  #studyPath;
  #session; // the server's latest response
  #trial;
  #clock;
  #clocksByTrialKey = new Map();
  #values = []; // by question; sparse until all are answered
  #isRequestPending = false;
  #displayedAtMs = null;
  #failedAtMs = null;
  #flaggedAtMs = -Infinity;
  #redirectTimer;

  /** `root` is the element of rating.html. */
  constructor(root) {
    this.root = root;
    this.#viewport = new Viewport(this.#findElement(".viewport"));
    bindCommands(root, {
      answer: [["1", "2", "3", "4", "5"], "Answer, from left to right", (event) => event.repeat || this.#selectAnswer(event)],
      play: [[" "], "Play or pause", () => this.#clock?.setPlaying(!this.#clock.playing)],
      replay: [["r"], "From the start", () => this.#clock?.seek(0)],
      undo: [["u", "Backspace"], "Take back the last answer", (event) => event.repeat || this.#undoAnswer()],
      flag: [["x"], "Flag a clip that doesn't play properly, and skip it", (event) => event.repeat || this.#flagTrial()],
      fullscreen: [["f"], "Full screen", () => toggleFullScreen(root)],
    });
    runEveryFrame(() => this.#renderFrame());
  }

  /** `session` is the response to the join action. */
  startSession(studyPath, session) {
    this.#studyPath = studyPath;
    this.root.hidden = false;
    this.#showSaveStatus("");
    this.#applySession(session);
  }

  #findElement(selector) { return this.root.querySelector(selector); }

  #applySession(session) {
    this.#session = session;
    const [currentTrial, nextTrial] = session.screens;
    for (const key of this.#clocksByTrialKey.keys()) if (key !== currentTrial?.key && key !== nextTrial?.key) this.#releaseClock(key);
    this.#showTrial(currentTrial);
    if (nextTrial) this.#getClock(nextTrial);
    this.#showCompletion(session);
  }

  #getClock(trial) {
    if (!this.#clocksByTrialKey.has(trial.key)) {
      const clock = Object.assign(new Clock(trial.clips), { offset: trial.offset_seconds });
      if (clock.offset) clock.seek(0);
      this.#clocksByTrialKey.set(trial.key, clock);
    }
    return this.#clocksByTrialKey.get(trial.key);
  }

  #releaseClock(trialKey) {
    this.#clocksByTrialKey.get(trialKey)?.release();
    this.#clocksByTrialKey.delete(trialKey);
  }

  #showTrial(trial) {
    if (trial && trial.key === this.#trial?.key) return;
    this.#clock?.tick(false);
    [this.#trial, this.#clock, this.#values] = [trial, trial && this.#getClock(trial), []];
    this.#displayedAtMs = this.#failedAtMs = null;
    this.#findElement(".trial").hidden = !trial;
    if (!trial) return;
    this.#viewport.scaleToLargest = trial.same_size;
    this.#viewport.show(this.#clock);
    this.root.querySelectorAll(".caption").forEach((caption, side) => setText(caption, trial.captions[side] ?? ""));
    this.root.style.setProperty("--question-rows", trial.questions.length + (trial.prompt ? 0.4 : 0));
    setText(this.#findElement(".prompt"), trial.prompt ?? "");
    this.#findElement(".questions").replaceChildren(...trial.questions.map((text, index) => createQuestion(text, index, trial.answers)));
    this.#renderFrame();
  }

  #showCompletion({ completion_code: code, completion_url: url }) {
    this.#findElement(".completion-code").hidden = !code;
    setText(this.#findElement(".completion-code code"), code ?? "");
    Object.assign(this.#findElement(".completion-link"), { hidden: !url, href: url ?? "" });
    clearTimeout(this.#redirectTimer);
    // With a code to copy, the rater follows the link when ready.
    if (url && !code) this.#redirectTimer = setTimeout(() => location.assign(url), REDIRECT_DELAY_MS);
  }

  /** The network may have been down, or the video removed from the study, so the session is fetched again too. */
  async #reloadFailedTrial() {
    this.#failedAtMs ??= performance.now();
    if (this.#isRequestPending || performance.now() - this.#failedAtMs < RELOAD_DELAY_MS) return;
    const trial = this.#trial;
    this.#releaseClock(trial.key);
    this.#trial = null;
    this.#showTrial(trial);
    const previousSession = this.#session;
    const session = await postAction(this.#studyPath, "refresh", { rater: previousSession.key }).catch((error) => this.#showSaveStatus(error.message, true));
    if (session && this.#session === previousSession && !this.#isRequestPending) this.#applySession(session);
  }

  /** Returns how much of the required playback is done, from 0 to 1. */
  #getWatchedFraction() {
    if (!this.#trial || this.#displayedAtMs === null) return 0;
    const { clips, duration, playedSeconds } = this.#clock;
    const lastFrameSeconds = Math.max(...clips.map((clip) => clip.duration - clip.frameTimes.at(-2)));
    const requiredSeconds = Math.min(this.#trial.watch_seconds, REQUIRED_DURATION_FRACTION * (duration - lastFrameSeconds));
    return Math.min(1, (performance.now() - this.#displayedAtMs) / MIN_DISPLAY_MS, requiredSeconds > 0 ? playedSeconds / requiredSeconds : 1);
  }

  #measurePlayback() {
    const stats = this.#clock.getPlaybackStats();
    return {
      screen_width: screen.width,
      screen_height: screen.height,
      viewport_width: this.#viewport.element.clientWidth,
      viewport_height: this.#viewport.element.clientHeight,
      pixel_ratio: devicePixelRatio,
      decoded_frames: stats.decodedFrameCount,
      dropped_frames: stats.droppedFrameCount,
      stall_count: stats.stallCount,
      stall_seconds: Number(stats.stallSeconds.toFixed(3)),
      watched_seconds: Number(stats.playedSeconds.toFixed(3)),
    };
  }

  #selectAnswer({ key, target }) {
    if (this.#isRequestPending || this.#getWatchedFraction() < 1) return;
    const findUnansweredIndex = () => this.#trial.questions.findIndex((_, index) => this.#values[index] === undefined);
    if (key) this.#values[findUnansweredIndex()] = Object.values(this.#trial.answers)[key - 1];
    else this.#values[target.closest("button").dataset.questionIndex] = Number(target.closest("button").value);
    if (findUnansweredIndex() < 0) this.#submitTrial("answer", this.#values, this.#trial.practice ? "" : "Saved");
  }

  #flagTrial() {
    const isRepeat = performance.now() - this.#flaggedAtMs < MIN_DISPLAY_MS;
    this.#flaggedAtMs = performance.now();
    if (this.#trial && !this.#isRequestPending && !isRepeat) this.#submitTrial("flag", [], "Flagged");
  }

  /** Shows the next trial at once, without waiting for the response. */
  #submitTrial(action, values, successText) {
    const body = { trial: this.#trial.key, values, playback: this.#measurePlayback() };
    this.#sendAction(action, body, successText);
    this.#showTrial(this.#session.screens[1]);
  }

  #undoAnswer() {
    if (this.#isRequestPending) return;
    if (this.#values.length) this.#values = [];
    else if (this.#session.undo_trial) this.#sendAction("undo", { trial: this.#session.undo_trial }, "Taken back");
  }

  async #sendAction(action, body, successText) {
    this.#isRequestPending = true;
    this.#showSaveStatus("Saving…");
    try {
      const showRetry = () => this.#showSaveStatus("Not saved yet. Trying again…", true);
      this.#applySession(await postAction(this.#studyPath, action, { rater: this.#session.key, ...body }, showRetry));
      this.#showSaveStatus(successText);
    } catch (error) {
      this.#showSaveStatus(`Not saved. ${error.message}`, true);
      this.#showTrial(this.#session.screens[0]);
    } finally {
      this.#isRequestPending = false;
      this.#renderFrame();
    }
  }

  #showSaveStatus(text, isError = false) {
    Object.assign(this.#findElement(".saved"), { textContent: text }).classList.toggle("unsaved", isError);
  }

  #renderFrame() {
    const [clock, trial, session] = [this.#clock, this.#trial, this.#session];
    clock?.tick(isVisible(this.root));
    if (!session || !isVisible(this.root)) return;
    if (clock?.currentFrames) {
      this.#displayedAtMs ??= performance.now();
      this.#viewport.draw();
    }
    const watchedFraction = this.#getWatchedFraction();
    const readyHint = trial?.practice ? "Practice answers don't count" : "Press 1 to 5, or tap";
    setText(this.#findElement(".count"), trial?.practice ? "Practice" : `${session.done}${session.total ? ` of ${session.total}` : ""} done`);
    setText(this.#findElement(".hint"), !trial ? "" : watchedFraction < 1 ? "Watch first" : readyHint);
    setText(this.#findElement("[data-command=play]"), clock?.playing === false ? "Play" : "Pause");
    Object.assign(this.#findElement("progress"), { hidden: !session.total, max: session.total || 1, value: session.done });
    this.#findElement(".completion").hidden = Boolean(trial) || this.#isRequestPending;
    this.#findElement(".error-overlay").hidden = !clock?.failed;
    this.#findElement(".watch-progress").style.width = `${watchedFraction < 1 ? 100 * watchedFraction : 0}%`;
    this.#findElement("[data-command=undo]").disabled = this.#isRequestPending || !(session.undo_trial || this.#values.length);
    for (const command of ["play", "flag", "fullscreen"]) this.#findElement(`[data-command=${command}]`).hidden = !trial;
    for (const button of this.root.querySelectorAll(".answers button")) {
      button.disabled = this.#isRequestPending || watchedFraction < 1;
      button.ariaPressed = this.#values[button.dataset.questionIndex] === Number(button.value);
    }
    if (clock?.failed) this.#reloadFailedTrial();
  }
}

function createQuestion(text, questionIndex, answers) {
  const group = createElement("div", { className: "answers", role: "group", ariaLabel: text });
  group.classList.toggle("long-labels", Object.keys(answers).some((label) => label.length > MAX_SHORT_LABEL_LENGTH));
  group.append(createElement("h2", { textContent: text }));
  Object.entries(answers).forEach(([label, value], index) => {
    const button = group.appendChild(createElement("button", { value, disabled: true }));
    Object.assign(button.dataset, { command: "answer", questionIndex });
    button.append(createElement("kbd", { textContent: index + 1 }), label);
  });
  return group;
}
