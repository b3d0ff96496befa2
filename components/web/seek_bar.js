// The player's seek bar, with each video's quality curve and fault markers.
import { createElement } from "./dom.js";

const CURVE_MARGIN = 0.15; // fraction of the bar's height above and below the curves

export class SeekBar {
  #renderedState = "";

  /** `onSeek` receives a time in seconds. */
  constructor(element, onSeek) {
    this.element = element;
    this.slider = element.querySelector("input");
    this.slider.addEventListener("input", () => onSeek(this.slider.value * this.duration));
  }

  /** Each track has `label`, `timeline` ([seconds, height from 0 to 1] points), `faults` and a clock `offset`. */
  render(tracks, time, duration) {
    this.duration = duration;
    this.slider.value = time / duration || 0;
    const state = JSON.stringify([duration, tracks.map(({ url, offset }) => [url, offset])]);
    if (state === this.#renderedState || !duration) return;
    this.#renderedState = state;
    this.element.querySelectorAll("polyline").forEach((polyline, side) => polyline.setAttribute("points", this.#formatCurve(tracks[side])));
    this.element.querySelector(".fault-markers").replaceChildren(...tracks.flatMap((track, side) => track.faults.map((fault) => this.#createMarker(fault, track, side))));
  }

  /** Forces the next render, for new scores of the same videos. */
  invalidate() {
    this.#renderedState = "";
  }

  /** The first and last values extend to the ends of the video. */
  #formatCurve({ timeline, offset, duration }) {
    if (!timeline.length) return "";
    const points = [[0, timeline[0][1]], ...timeline, [duration, timeline.at(-1)[1]]];
    return points.map(([seconds, height]) => `${(seconds - offset) / this.duration},${1 - CURVE_MARGIN - (1 - 2 * CURVE_MARGIN) * height}`).join(" ");
  }

  #createMarker({ kind, start, end }, { label, offset }, side) {
    const title = `${label}: ${kind}, ${start.toFixed(1)} to ${end.toFixed(1)} s`;
    const marker = createElement("button", { className: `fault-marker series-${side}`, title, ariaLabel: title });
    marker.dataset.seek = start - offset;
    Object.assign(marker.style, { left: `${(100 * (start - offset)) / this.duration}%`, width: `${(100 * (end - start)) / this.duration}%` });
    return marker;
  }
}
