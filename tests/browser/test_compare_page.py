"""The Compare page, on videos with cached features."""

import re

import pytest
from playwright.sync_api import expect

from clipjury.backend.library.name_patterns import NamePattern
from clipjury.backend.library.search import LibraryQuery, list_library
from clipjury.backend.library.videos import add_videos, tag_videos
from clipjury.backend.workspace.jobs import Progress
from tests.support.browser import IS_PLAYING_SCRIPT, open_app, open_tab, select_option, upload_file
from tests.support.demo_clips import copy_demo_clip
from tests.support.servers import serve_workspace
from tests.support.workspaces import OWNER, create_demo_workspace

DROP_FILE_SCRIPT = """(element, [name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    element.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return create_demo_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def address(workspace):
    with serve_workspace(workspace.persistent_directory) as address:
        yield address


def test_pairs_are_browsed_voted_on_and_have_urls(page, new_page, address):
    open_app(page, address)
    select_option(page, "Source", "steel")
    expect(page.locator("#pair-position")).to_contain_text("Pair 1 of 3")
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"The chance that A .*%"))
    expect(page.locator("#verdict .level")).to_have_count(5)
    page.wait_for_function(IS_PLAYING_SCRIPT)
    worst_moment = page.get_by_role("button", name="B's worst moment")
    worst_moment.click()
    expect(page.locator(".player .clock")).to_contain_text(f"{float(worst_moment.get_attribute('data-seek')):.2f} /")

    page.keyboard.press("p")
    expect(page.locator("#pair-position")).to_contain_text("Pair 3 of 3")
    page.get_by_label("System", exact=True).click()
    page.locator("h1").click()  # Leaving a filter unchanged keeps the pair.
    page.get_by_role("button", name="B much better").click()
    expect(page.locator("#verdict .pair-labels")).to_contain_text(re.compile(r"1 not blind\s+0 votes\s*1 vote"))
    captions = page.locator(".player .caption").all_inner_texts()
    copied_query = page.get_by_role("button", name="Copy a link").get_attribute("data-copy")
    expect(open_app(new_page(), address + copied_query).locator(".player .caption")).to_have_text(captions)
    page.reload()
    expect(page.locator(".player .caption")).to_have_text(captions)
    expect(page.locator("#pair-position")).to_contain_text("Pair 3 of 3")
    expect(page.get_by_label("Source", exact=True)).to_have_value("steel")


def test_a_loading_sign_covers_a_video_that_has_not_arrived(page, address):
    blocked_routes = []
    page.route("**/frames", lambda route: blocked_routes.append(route))
    page.goto(address)
    expect(page.get_by_text("Loading the video")).to_be_visible()
    expect(page.locator(".player .speed")).to_have_text("1×")
    page.unroute("**/frames")  # This resumes the blocked requests.
    expect(page.get_by_text("Loading the video")).to_be_hidden()


def test_equal_file_names_show_their_tags_and_a_stale_filter_resets(page, workspace, address, tmp_path):
    copy_demo_clip(workspace, "toy_crf24", tmp_path / "x264/dog_crf24.mp4")
    copy_demo_clip(workspace, "toy_crf39", tmp_path / "x265/dog_crf24.mp4")
    add_videos(workspace, OWNER, [tmp_path], Progress(), NamePattern("{system}/{source}_*"))
    open_app(page, address)
    select_option(page, "System", "x265")
    expected_names = ["A · dog_crf24.mp4 (x264, dog)", "B · dog_crf24.mp4 (x265, dog)"]
    expect(page.locator(".player .caption")).to_have_text(expected_names)
    expect(page.locator("#verdict .video-name")).to_have_text(expected_names)

    open_tab(page, "Library")
    file_ids = [entry.id for entry in list_library(workspace, OWNER, LibraryQuery("system=x265")).entries]
    tag_videos(workspace, OWNER, file_ids, {"system": "hevc"})
    open_tab(page, "Compare")
    expect(page.get_by_label("System", exact=True)).to_have_value("All systems")
    expect(page.locator(".player .caption.b")).to_contain_text("(hevc, dog)")


def test_filters_reach_more_than_300_tags(page, workspace, address, tmp_path):
    for index in range(310):
        copy_demo_clip(workspace, "signer_crf45", tmp_path / f"scene{index:03}.mp4")
    add_videos(workspace, OWNER, [tmp_path], Progress(), NamePattern("{source}"))
    expect(open_app(page, address).get_by_label("Source", exact=True)).to_have_value("All sources")
    page.get_by_label("Source", exact=True).click()
    page.keyboard.type("309")
    expect(page.get_by_role("option")).to_have_text([re.compile("scene309")])


def test_an_upload_clears_the_old_verdict_and_a_dropped_file_replaces_it(new_page, workspace, address, tmp_path):
    names = {"first.mp4": "toy_crf39", "second.mp4": "toy_106p", "third.mp4": "signer_crf45"}
    first, second, third = (copy_demo_clip(workspace, clip, tmp_path / name) for name, clip in names.items())
    page = open_app(new_page(viewport={"width": 1280, "height": 800}), address)
    page.locator("#upload-a").scroll_into_view_if_needed()
    upload_file(page, "upload-a", first)
    expect(page.locator("#upload-status")).to_contain_text("Now add video B")
    expect(page.locator("#upload-status")).to_be_in_viewport()
    expect(page.locator("#verdict .score")).to_have_count(0)
    upload_file(page, "upload-b", second)
    expect(page.locator(".player .caption")).to_have_text(["A · first.mp4", "B · second.mp4"])

    page.locator("#upload-b .file-preview").evaluate(DROP_FILE_SCRIPT, [third.name, list(third.read_bytes())])
    expect(page.locator(".player .caption.b")).to_have_text("B · third.mp4")
    page.reload()
    expect(page.locator(".player .caption")).to_have_text(["A · first.mp4", "B · third.mp4"])
