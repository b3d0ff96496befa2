"""The player, checked by reading the index that is encoded in each frame's pixels."""

import base64
import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from clipjury.backend.files import compute_content_hash
from clipjury.backend.library import videos
from clipjury.backend.workspace.jobs import Progress
from tests.support.browser import MODEL_LOAD_TIMEOUT_MS, READ_FRAME_INDICES_SCRIPT, open_app, upload_file
from tests.support.servers import serve_workspace
from tests.support.video_files import (
    VP9,
    X264,
    load_scene,
    make_indexed_frames,
    read_frame_index,
    stamp_frame_index,
    write_clip,
)
from tests.support.workspaces import OWNER, create_workspace, seed_feature_cache

UNEVEN_TICKS = [0, 1, 2, 6, 7, 8, 20, 21, 22, 23, 30, 45, 46, 47, 48, 49]
# The frame rate, the size, and the tick at which each frame starts.
CLIPS = {
    "25.mp4": (25, (320, 180), range(50)),
    "60.webm": (60, (640, 360), range(84)),
    "uneven.mp4": (25, (320, 180), UNEVEN_TICKS),
}
RECORD_TWO_LOOPS_SCRIPT = """() => new Promise((resolve) => {
    const samples = [];
    let loopCount = 0;
    const recordSample = () => {
        samples.push(readFrameIndices());
        loopCount += samples.length > 1 && samples.at(-1)[0] < samples.at(-2)[0];
        loopCount < 2 ? requestAnimationFrame(recordSample) : resolve(samples);
    };
    recordSample();
})"""


def get_frame_interval(name, index):
    fps, _, ticks = CLIPS[name]
    return ticks[index] / fps if index else -np.inf, ticks[index + 1] / fps if index + 1 < len(ticks) else np.inf


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return create_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def get_pair_url(workspace, tmp_path_factory):
    directory = tmp_path_factory.mktemp("player")
    for name, (fps, size, ticks) in CLIPS.items():
        frames = [stamp_frame_index(load_scene(*size)[0], index) for index in range(len(ticks))]
        codec = ("libvpx-vp9", VP9) if name.endswith("webm") else ("libx264", X264)
        videos.add_videos(
            workspace,
            OWNER,
            [seed_feature_cache(workspace, write_clip(directory / name, frames, *codec, fps=fps, ticks=list(ticks)))],
            Progress(),
        )
    with serve_workspace(workspace.persistent_directory) as address:
        yield lambda a, b: f"{address}?a={compute_content_hash(directory / a)}&b={compute_content_hash(directory / b)}"


def open_player(page, url):
    page.add_init_script(READ_FRAME_INDICES_SCRIPT)
    return open_app(page, url)


def wait_for_frames(page, a, b):
    page.wait_for_function(f"() => readFrameIndices().join() === '{a},{b}'")


def open_paused_player(page, url):
    open_player(page, url).keyboard.type(" r")
    wait_for_frames(page, 0, 0)
    return page


@pytest.mark.parametrize(("names", "keys", "offset"), [
    (("25.mp4", "60.webm"), "", 0),
    (("60.webm", "uneven.mp4"), "l>", 0),
    (("25.mp4", "25.mp4"), "[[[[[", -0.2),
])  # fmt: skip
def test_videos_stay_within_one_frame_through_play_seek_and_loop(page, get_pair_url, names, keys, offset):
    open_paused_player(page, get_pair_url(*names)).keyboard.type(keys)
    page.wait_for_function("() => ![...document.querySelectorAll('.player video')].some((video) => video.seeking)")
    page.keyboard.press(" ")
    samples = page.evaluate(RECORD_TWO_LOOPS_SCRIPT)
    for a, b in samples:
        (a_start, a_end), (b_start, b_end) = (
            get_frame_interval(names[0], a),
            np.subtract(get_frame_interval(names[1], b), offset),
        )
        assert max(a_start, b_start) - min(a_end, b_end) < 0.005, (a, b)
    assert len({a for a, _ in samples}) > 10 and max(b for _, b in samples) >= len(CLIPS[names[1]][2]) - 3
    page.keyboard.press(" ")
    expect(page.locator("[data-command=play]").first).to_have_text("Play")
    page.locator(".timeline").fill("0.45")
    time = 0.45 * (2 - offset)
    wait_for_frames(
        page,
        *(
            np.searchsorted(CLIPS[n][2], (time + s) * CLIPS[n][0] + 0.01) - 1
            for n, s in zip(names, (0, offset), strict=True)
        ),
    )


def test_frame_steps_follow_timestamps_and_the_offset(page, get_pair_url):
    open_paused_player(page, get_pair_url("uneven.mp4", "uneven.mp4"))
    for previous_index, index in pairwise([0, 1, 2, 3, 4, 5, 6, 7, 6, 5]):
        page.keyboard.press("ArrowRight" if index > previous_index else "ArrowLeft")
        wait_for_frames(page, index, index)
    open_paused_player(page, get_pair_url("25.mp4", "60.webm"))
    for expected in [(0, 1), (0, 2), (1, 2), (1, 3)]:
        page.keyboard.press(".")
        wait_for_frames(page, *expected)
    page.keyboard.type("]]")
    wait_for_frames(page, 1, 5)
    page.keyboard.press("\\")
    wait_for_frames(page, 1, 3)


def read_canvas(page):
    page.evaluate("() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    url = page.locator(".player canvas").evaluate("(canvas) => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")).astype(int)


def save_still(page):
    with page.expect_download() as download:
        page.keyboard.press("c")
    return np.asarray(Image.open(download.value.path()).convert("RGB")).astype(int)


def test_wipe_flip_difference_and_actual_size_are_pixel_exact(new_page, get_pair_url):
    page = open_paused_player(new_page(device_scale_factor=1.5), get_pair_url("25.mp4", "25.mp4"))
    page.keyboard.type("l" + "]" * 3)
    wait_for_frames(page, 25, 28)
    a, b = np.hsplit(save_still(page), 2)
    assert (a.shape, read_frame_index(a), read_frame_index(b)) == ((180, 320, 3), 25, 28)
    for expected in (a, b):
        page.keyboard.press("a")
        assert (save_still(page) == expected).all()
    page.keyboard.press("w")
    wipe_image = save_still(page)
    assert (wipe_image[:, :158] == a[:, :158]).all() and (wipe_image[:, 162:] == b[:, 162:]).all()
    page.keyboard.press("d")
    assert (save_still(page) == (8 * abs(a - b)).clip(max=255)).all()

    page.keyboard.type("az")
    canvas_image = read_canvas(page)
    top, left = ((outer - inner + 1) // 2 for outer, inner in zip(canvas_image.shape[:2], a.shape[:2], strict=True))
    assert canvas_image.shape[1] == pytest.approx(1.5 * page.locator(".player canvas").bounding_box()["width"], abs=1)
    assert (canvas_image[top : top + 180, left : left + 320] == a).all()

    page.keyboard.type("s\\+++")
    expect(page.locator(".player .clock")).to_contain_text("frames 25, 25")
    before = read_canvas(page)
    page.keyboard.press("Shift+ArrowRight")
    after, pane_width = read_canvas(page), (before.shape[1] - 2) // 2
    assert (after[:, : pane_width - 80] == before[:, 80:pane_width]).all() and (
        after[:, :pane_width] == after[:, -pane_width:]
    ).all()


def test_every_button_has_a_shortcut_and_the_help_dialog_disables_them(page, get_pair_url):
    open_player(page, get_pair_url("25.mp4", "60.webm")).keyboard.press("?")
    help_text = page.locator(".player .shortcut-help").inner_text()
    for title in page.locator(".player [data-command]").evaluate_all("(all) => all.map((button) => button.title)"):
        description, key = title.removesuffix(")").rsplit(" (", 1)
        assert f"{description}\n{key}" in help_text
    page.keyboard.type("w?f")
    page.wait_for_function("() => document.fullscreenElement?.matches('.player')")
    expect(page.locator(".player")).to_have_attribute("data-view", "side")


def test_an_uploaded_reference_plays_aligned_with_each_video(page, get_pair_url, workspace, tmp_path):
    frames = make_indexed_frames()
    start_indices = {"upload-reference": 0, "upload-a": 5, "upload-b": 2}
    open_player(page, get_pair_url("25.mp4", "25.mp4"))
    for box_id, start_index in start_indices.items():
        upload_file(
            page, box_id, seed_feature_cache(workspace, write_clip(tmp_path / f"{box_id}.mp4", frames[start_index:]))
        )
    expect(page.locator("#verdict .pair-labels")).to_contain_text("PSNR", timeout=MODEL_LOAD_TIMEOUT_MS)
    expect(page.locator(".player .clock")).to_contain_text("frames")
    page.keyboard.type(" rl")
    wait_for_frames(page, 30, 30)
    page.keyboard.press("2")
    expect(page.locator(".player .caption.b")).to_have_text("Reference · upload-reference.mp4")
    expect(page.locator(".player .clock")).to_contain_text("frames 25, 30")
    page.keyboard.press("3")
    expect(page.locator(".player .clock")).to_contain_text("frames 25, 23")
    wait_for_frames(page, 25, 25)
