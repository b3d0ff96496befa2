// The playback clock for one or two clips.
//
// Two video elements drift apart. The clock limits the drift by adjusting playbackRate, and always displays a pair of
// buffered frames whose time intervals overlap.
import { Clip } from "./clip.js";
import { clamp } from "./math.js";

const MAX_DRIFT_SECONDS = 0.25;
const MAX_RATE_CORRECTION = 0.3;
const OVERLAP_TIMEOUT_MS = 120; // After this long without overlapping frames, adjacent frames are accepted.
const SEEK_TIMEOUT_MS = 400; // A browser may not report a frame that it was already displaying.
const MIN_STALL_MS = 100;
const EPSILON_SECONDS = 0.004;

export class Clock {
  time = 0;
  offset = 0; // seconds by which the second clip is ahead
  speed = 1;
  playing = true;
  looping = true;
  playedSeconds = 0;
  currentFrames = null; // one frame per clip
  #seekIndices = null; // the target frames of the seek in progress
  #isSeekPending = false;
  #lastUpdateMs = 0;
  #stalls = []; // of { startMs, endMs }
  #activeStall = null;

  constructor(sources) {
    this.clips = sources.map((source) => new Clip(source, sources.length > 1));
  }

  get loaded() { return this.clips.every((clip) => clip.loaded); }
  get failed() { return this.clips.some((clip) => clip.failed); }
  get duration() { return Math.max(...this.clips.map((clip, side) => (clip.isStill ? 0 : clip.duration - this.#getOffset(side)))); }

  #getOffset(side) { return side ? this.offset : 0; }
  #findFrameIndices(time) { return this.clips.map((clip, side) => clip.findFrameIndex(time + this.#getOffset(side))); }

  /** Returns [start, end] of the clock time during which all the frames at `indices` are current. */
  #intersectIntervals(indices) {
    const intervals = this.clips.map((clip, side) => clip.getFrameInterval(indices[side]).map((bound) => bound - this.#getOffset(side)));
    return [Math.max(0, ...intervals.map(([start]) => start)), Math.min(...intervals.map(([, end]) => end))];
  }

  /** Before the clips have loaded, the duration is unknown, and `time` is clamped when the seek starts. */
  seek(time) {
    this.time = clamp(time, 0, this.loaded ? this.duration : Infinity);
    this.#isSeekPending = true;
  }

  setPlaying(playing) {
    if (playing === this.playing) return;
    this.playing = playing;
    const isAtEnd = this.#intersectIntervals(this.#findFrameIndices(this.time))[1] === Infinity;
    this.seek(playing && isAtEnd ? 0 : this.time);
  }

  /** Seeks to the next (`direction` 1) or previous (-1) time at which either clip changes frame. */
  stepFrame(direction) {
    this.setPlaying(false);
    const [start, end] = this.#intersectIntervals(this.#findFrameIndices(this.time));
    if (direction < 0) this.seek(this.#intersectIntervals(this.#findFrameIndices(start - EPSILON_SECONDS))[0]);
    else if (end < Infinity) this.seek(end);
  }

  /** Changes the offset by `frameCount` frames of the second clip, or resets it for 0. The clips always overlap. */
  shiftOffset(frameCount) {
    const [first, second] = this.clips;
    if (!this.loaded || first.isStill || second.isStill) return;
    const offset = frameCount ? this.offset + (frameCount * second.duration) / second.frameCount : 0;
    if (-first.duration < offset - EPSILON_SECONDS && offset + EPSILON_SECONDS < second.duration) this.offset = offset;
    this.seek(this.time);
  }

  /** Call once per animation frame. Playback is paused unless `isVisible`. */
  tick(isVisible) {
    if (!this.loaded || this.failed) return;
    if (!this.currentFrames) this.#setCurrentFrames(this.clips.map((clip) => clip.frames[0]));
    if (this.#seekIndices) this.#finishSeek();
    if (this.#isSeekPending && !this.#seekIndices) this.#startSeek();
    if (this.#seekIndices) return;
    if (this.playing && isVisible && this.duration) return this.#advancePlayback();
    this.#trackStall(false);
    for (const clip of this.clips) if (!clip.isStill) clip.element.pause();
  }

  /** A stall is a wait for data of at least MIN_STALL_MS after playback has started. */
  getPlaybackStats() {
    const qualities = this.clips.filter((clip) => !clip.isStill).map((clip) => clip.element.getVideoPlaybackQuality());
    const stallsMs = this.#stalls.map(({ startMs, endMs }) => endMs - startMs).filter((durationMs) => durationMs >= MIN_STALL_MS);
    const sum = (values) => values.reduce((total, value) => total + value, 0);
    return {
      droppedFrameCount: sum(qualities.map((quality) => quality.droppedVideoFrames)),
      decodedFrameCount: sum(qualities.map((quality) => quality.totalVideoFrames)),
      stallCount: stallsMs.length,
      stallSeconds: sum(stallsMs) / 1000,
      playedSeconds: this.playedSeconds,
    };
  }

  #trackStall(isStalled) {
    if (isStalled && !this.#activeStall) this.#stalls.push((this.#activeStall = { startMs: performance.now() }));
    if (isStalled) this.#activeStall.endMs = performance.now();
    else this.#activeStall = null;
  }

  #startSeek() {
    this.time = Math.min(this.time, this.duration);
    this.#seekIndices = this.#findFrameIndices(this.time);
    this.#isSeekPending = false;
    this.#lastUpdateMs = performance.now();
    this.clips.forEach((clip, side) => clip.seekToFrame(this.#seekIndices[side]));
  }

  #finishSeek() {
    if (this.clips.some((clip) => clip.element.seeking)) return void (this.#lastUpdateMs = performance.now());
    if (performance.now() - this.#lastUpdateMs > SEEK_TIMEOUT_MS) this.clips.forEach((clip, side) => clip.captureFrame(this.#seekIndices[side]));
    const frames = this.clips.map((clip, side) => clip.frames.find((frame) => frame.index === this.#seekIndices[side]));
    if (!frames.every(Boolean)) return;
    this.#setCurrentFrames(frames);
    for (const clip of this.clips) clip.evictFrames(clip.frames.filter((frame) => frame !== clip.currentFrame));
    this.#seekIndices = null;
  }

  #advancePlayback() {
    // The longest clip plays its last frame to the end; a shorter one stops when it reaches its last frame.
    const activeTracks = this.clips
      .map((clip, side) => ({ clip, video: clip.element, time: clip.currentTime - this.#getOffset(side) }))
      .filter(({ clip, video }) => !clip.isStill && !video.ended && clip.currentFrame.index < clip.frameCount - 1 + this.#isLongest(clip));
    this.#selectLatestFrames();
    if (!activeTracks.length) return this.looping ? this.seek(0) : void (this.playing = false);
    const [leader] = activeTracks;
    const hasData = activeTracks.every(({ video }) => video.readyState >= (this.playedSeconds ? video.HAVE_FUTURE_DATA : video.HAVE_CURRENT_DATA));
    this.#trackStall(!hasData && this.playedSeconds > 0);
    for (const { video, time } of activeTracks) {
      const lag = leader.time - time;
      const isBeforeStart = lag < -0.03 && leader.time + this.offset < 0; // The second clip starts later than the first.
      if (!hasData || isBeforeStart) video.pause();
      else if (Math.abs(lag) > MAX_DRIFT_SECONDS * Math.max(1, this.speed) + this.#getMaxFrameDuration()) return this.seek(Math.min(leader.time, time));
      else if (video.paused) video.play().catch(() => {}); // A later pause() rejects the promise.
      const correction = Math.abs(lag) > 2 * EPSILON_SECONDS ? clamp(Math.round(lag * 100) / 20, -MAX_RATE_CORRECTION, MAX_RATE_CORRECTION) : 0;
      if (video.playbackRate !== this.speed * (1 + correction)) video.playbackRate = this.speed * (1 + correction);
    }
  }

  #isLongest(clip) { return clip.duration - this.#getOffset(this.clips.indexOf(clip)) >= this.duration - EPSILON_SECONDS; }

  #getMaxFrameDuration() { return Math.max(...this.clips.map(({ frameTimes, currentFrame: { index } }) => frameTimes[index + 1] - frameTimes[index])); }

  #selectLatestFrames() {
    const minOverlap = performance.now() - this.#lastUpdateMs > OVERLAP_TIMEOUT_MS ? -EPSILON_SECONDS : EPSILON_SECONDS;
    const [firstFrames, secondFrames] = this.clips.map((clip) => clip.frames.filter((frame) => frame.index >= clip.currentFrame.index));
    let latest = null;
    for (const frames of firstFrames.flatMap((first) => secondFrames?.map((second) => [first, second]) ?? [[first]])) {
      const [start, end] = this.#intersectIntervals(frames.map((frame) => frame.index));
      if ((!secondFrames || end - start > minOverlap) && (!latest || start > latest.start)) latest = { frames, start };
    }
    if (!latest || latest.frames.every((frame, side) => frame === this.currentFrames[side])) return;
    this.playedSeconds += Math.max(0, latest.start - this.time);
    this.time = Math.max(this.time, latest.start);
    this.#setCurrentFrames(latest.frames);
  }

  #setCurrentFrames(frames) {
    this.clips.forEach((clip, side) => (clip.currentFrame = frames[side]));
    this.currentFrames = frames;
    this.#lastUpdateMs = performance.now();
  }

  release() {
    for (const clip of this.clips) clip.release();
  }
}
