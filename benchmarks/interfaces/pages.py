"""Latencies in Chromium, from a click or a key press to the frame that shows its result."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

type Timing = tuple[str, float]

REPETITION_COUNT, RATING_COUNT = 40, 24
MIN_PAGED_VIDEO_COUNT = 2001  # enough for REPETITION_COUNT pages of the Library
TIMER_SCRIPT = (Path(__file__).parent / "timer.js").read_text(encoding="utf-8")
PLAYER_READY_TEXT = "frames"  # appears in the time display once both videos have a frame
OFFLINE_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def open_chromium_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        executable_path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=executable_path, args=OFFLINE_ARGUMENTS)
        page = browser.new_page(viewport={"width": 1366, "height": 900})
        page.set_default_timeout(600_000)
        page.add_init_script(TIMER_SCRIPT)
        yield page
        browser.close()


def open_app(page: Page, address: str) -> None:
    page.goto(address)
    page.locator(".player .clock", has_text=PLAYER_READY_TEXT).wait_for()


def _time_action(page: Page, action: str, condition: str, initial_value: str = "null") -> float:
    """The arguments are JavaScript expressions. `condition` can read the result of `initial_value` as `initial`."""
    page.wait_for_timeout(150)
    script = f"() => {{ const initial = {initial_value}; return measureSeconds(() => {action}, () => {condition}) }}"
    return float(page.evaluate(script))


def time_text_change(page: Page, action: str, selector: str) -> float:
    text = f"getText('{selector}')"
    return _time_action(page, action, f"![initial, undefined, ''].includes({text})", text)


def time_tab(page: Page, name: str, selector: str) -> Timing:
    return f"open {name}", time_text_change(page, f"clickText('[role=tab]', '{name}')", selector)


def _compute_p95(durations: Iterable[float]) -> float:
    return float(np.percentile(list(durations), 95))


def time_browsing(page: Page, video_count: int) -> Iterator[Timing]:
    repetitions, table_body = range(REPETITION_COUNT), "#library-table tbody"
    next_pair, video = "clickText('button', 'Next pair')", "document.querySelector('.player video')"
    durations = (time_text_change(page, next_pair, "#pair-position") for _ in repetitions)
    yield "next pair: the verdict, p95", _compute_p95(durations)
    durations = (_time_action(page, next_pair, f"{video} !== initial && !{video}.paused", video) for _ in repetitions)
    yield "next pair: both videos playing, p95", _compute_p95(durations)
    yield time_tab(page, "Library", table_body)
    button_text = "Next page" if video_count >= MIN_PAGED_VIDEO_COUNT else "Score"
    next_page = f"clickText('#library-table button', '{button_text}')"
    yield "a Library page, p95", _compute_p95(time_text_change(page, next_page, table_body) for _ in repetitions)
    terms = (f"scene{7919 * (index + 1) % (video_count // 4):06}" for index in repetitions)
    searches = (f"setInputValue('[placeholder^=Search]', '{term}')" for term in terms)
    yield "a search, p95", _compute_p95(time_text_change(page, search, table_body) for search in searches)
    yield "open the histogram", time_text_change(page, "clickText('button', 'Keep or drop')", "#threshold")
    moves = (f"setInputValue('[aria-label=\"range slider for Threshold\"]', {2 + index / 20})" for index in repetitions)
    yield "move its threshold, p95", _compute_p95(time_text_change(page, move, "#threshold") for move in moves)
    yield time_tab(page, "Leaderboard", "#leaderboard")


def time_rating(page: Page, video_count: int) -> Iterator[Timing]:
    video = "document.querySelector('.rating video')"
    yield "open Rate", _time_action(page, "clickText('[role=tab]', 'Rate')", f"{video}?.paused === false")
    save_durations, playback_durations = [], []
    for index in range(min(RATING_COUNT, video_count - 2)):
        page.wait_for_function("() => document.querySelector('.answers button')?.disabled === false")
        answer = "Good" if index % 2 else "Fair"
        save_seconds, playback_seconds = page.evaluate(f"""() => {{
            const initialVideo = {video}, initialCount = getText('.rating .count');
            const isSaved = () => getText('.rating .count') !== initialCount;
            const isPlaying = () => {video} !== initialVideo && {video}.currentTime > 0;
            const clickAnswer = () => clickText('.answers button', '{answer}');
            return Promise.all([measureSeconds(() => {{}}, isSaved), measureSeconds(clickAnswer, isPlaying)]);
        }}""")
        save_durations.append(save_seconds)
        playback_durations.append(playback_seconds)
    yield "a saved rating, p95", _compute_p95(save_durations)
    yield "the next clip plays, p95", _compute_p95(playback_durations)
    yield time_tab(page, "Calibrate", "#calibrate-intro")
    yield "retrain and rank again", time_text_change(page, "clickText('button', 'Retrain')", "#retrain-figures")


def time_study_creation(page: Page) -> tuple[float, str]:
    """Return the seconds to start a study of at most 40 videos, and its link."""
    page.get_by_role("tab", name="Studies").click()
    page.get_by_label("Raters never see it").fill("Timing")
    page.get_by_label("Videos that match").fill("scene00000")
    page.get_by_text("Five-level pair votes").click()
    page.locator("#study-estimate", has_text="pairs").wait_for()
    seconds = time_text_change(page, "clickText('button', 'Start the study')", ".study-link code")
    return seconds, page.locator(".study-link code").inner_text()


def time_pair_upload(page: Page, files: list[Path]) -> float:
    page.get_by_role("tab", name="Compare").click()
    start_time = time.perf_counter()
    for side, file in zip("ab", files, strict=True):
        page.locator(f"#upload-{side} input[type=file]").set_input_files(file)
    page.locator(".player .caption.b", has_text=files[1].name).wait_for()
    return time.perf_counter() - start_time
