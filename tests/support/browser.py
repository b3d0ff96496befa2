"""User actions shared by the browser tests."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.video_files import INDEX_BIT_COUNT

TIMEOUT_MS = 90_000
MODEL_LOAD_TIMEOUT_MS = 300_000  # The first use may download the models.
IS_PLAYING_SCRIPT = """() => {
    const videos = [...document.querySelectorAll('.player video')];
    return videos.length && videos.every((video) => video.videoWidth && video.currentTime > 0.3 && !video.paused);
}"""
# Reads the index that `stamp_frame_index` encoded in each pane of the player.
READ_FRAME_INDICES_SCRIPT = f"""window.readFrameIndices = () => {{
    const canvas = document.querySelector('.player canvas');
    const paneWidth = Math.floor((canvas.width - 2) / 2), width = Math.min(paneWidth, canvas.height * 16 / 9);
    const height = width * 9 / 16, top = (canvas.height - height) / 2;
    const row = canvas.getContext('2d').getImageData(0, top + height / 16, canvas.width, 1).data;
    return [0, canvas.width - paneWidth].map((left) => [...Array({INDEX_BIT_COUNT}).keys()].reduce((sum, bit) =>
        sum + (row[4 * Math.round(left + (paneWidth - width) / 2 + (bit + 0.5) * width / {INDEX_BIT_COUNT}) + 1]
          > 128) * 2 ** bit, 0));
}}"""


def skip_unless_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def open_app(page, address):
    page.goto(address)
    expect(page.locator(".player .clock")).to_contain_text("frames")
    return page


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def select_option(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def upload_file(page, box_id, path):
    page.locator(f"#{box_id} input[type=file]").set_input_files(path)


def read_library_scores(page, expected_text):
    """Open the Library, wait until it contains `expected_text`, and return the scores by file name."""
    open_tab(page, "Library")
    expect(page.locator("#library-table")).to_contain_text(expected_text)
    names, scores = (page.locator(f"#library-table {part}").all_inner_texts() for part in (".clip .link", ".score"))
    return dict(zip(names, map(float, scores), strict=True))


def sign_in(page, address, password):
    open_app(page, address).get_by_role("link", name="Sign in").click()
    page.get_by_label("password").fill(password)
    page.keyboard.press("Enter")


def start_study(page, name, search, *choices):
    """Create a study, and return its link."""
    open_tab(page, "Studies")
    expect(page.locator("#study-estimate")).to_contain_text("for each rater")
    page.get_by_label("Raters never see it").fill(name)
    page.get_by_label("Videos that match").fill(search)
    for choice in choices:
        page.get_by_text(choice, exact=True).click()
    page.get_by_role("button", name="Start the study").click()
    expect(page.locator("#studies h2")).to_contain_text(name)
    return page.locator(".study-link code").inner_text()


def join_study(page, link, name):
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()
    return page


def wait_until_answerable(page):
    expect(page.locator(".answers button").first).to_be_enabled()


def get_video_widths(page):
    wait_until_answerable(page)
    return page.locator(".rating video").evaluate_all("(videos) => videos.map((video) => video.videoWidth)")


def submit_answer(page, *keys):
    """Press `keys`, and wait until the server has stored the answer."""
    wait_until_answerable(page)
    with page.expect_response("**/answer"):
        for key in keys:
            page.keyboard.press(str(key))
    expect(page.locator(".rating .saved")).not_to_have_text("Saving…")
