"""The Library page, on videos with cached features."""

import re

import pytest
from playwright.sync_api import expect

from clipjury.backend.library.videos import add_videos, set_removed
from clipjury.backend.workspace.jobs import Progress
from tests.support.browser import MODEL_LOAD_TIMEOUT_MS, open_tab, select_option
from tests.support.demo_clips import copy_demo_clip
from tests.support.servers import serve_workspace
from tests.support.workspaces import OWNER, create_demo_workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return create_demo_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def address(workspace):
    with serve_workspace(workspace.persistent_directory) as address:
        yield address


@pytest.fixture
def library_page(page, address):
    page.goto(f"{address}?tab=Library")
    expect(page.locator("#library-table tbody tr").first).to_be_visible()
    return page


def add_directory(page, text):
    page.get_by_label("Folder on this machine").fill(str(text))
    page.get_by_role("button", name="Add folder").click()


def test_tags_are_previewed_and_a_pattern_is_suggested(library_page, workspace, tmp_path):
    page = library_page
    for name in ("x264/dog_crf24", "x264/cat_crf24", "x265/dog_crf24", "x265/cat_crf24"):
        copy_demo_clip(workspace, "toy_crf39", tmp_path / f"{name}.mp4")
    page.get_by_label("Folder on this machine").fill(str(tmp_path))
    page.get_by_label("Name pattern").fill("{system}_{source}")
    expect(page.locator("#tag-preview")).to_contain_text("System: cat, dog. Source: crf24.")
    page.get_by_role("button", name="Use it").click()
    expect(page.locator("#tag-preview")).to_contain_text("System: x264, x265. Source: cat, dog. Crf: 24.")
    page.get_by_role("button", name="Add folder").click()
    expect(page.locator("#library-status")).to_contain_text("Added 4.")
    page.get_by_label("Search", exact=True).fill("crf=24")
    expect(page.locator("#library-table tbody tr")).to_have_count(4)
    page.get_by_label("Name pattern").fill("{system}_{source}")
    expect(page.locator("#tag-preview")).to_contain_text("would retag 4 videos")


@pytest.mark.parametrize(("path_text", "expected_cause"), [("~Videos", "unknown user"), ("absent/clips", "not exist")])
def test_a_bad_directory_is_an_error_that_names_the_cause(library_page, path_text, expected_cause):
    add_directory(library_page, path_text)
    expect(library_page.locator("#library-status .notice.error")).to_contain_text(expected_cause)
    expect(library_page.locator("#library-status .notice.success")).to_have_count(0)


def test_every_removed_video_can_be_found_and_restored(library_page, workspace, tmp_path):
    page = library_page
    paths = [copy_demo_clip(workspace, "signer_crf45", tmp_path / f"take{index:02}.mp4") for index in range(55)]
    files = add_videos(workspace, OWNER, paths, Progress()).files_by_path.values()
    set_removed(workspace, OWNER, [file.id for file in files], removed=True)
    page.reload()
    page.get_by_role("button", name="Removed videos (55)").click()
    expect(page.locator("#library-table")).to_contain_text("55 removed videos")
    page.get_by_role("button", name="Next page").click()
    expect(page.locator("#library-table tbody tr")).to_have_count(5)
    page.get_by_label("Search", exact=True).fill("take54")
    expect(page.locator("#library-table tbody tr")).to_have_count(1)
    page.get_by_label("Select take54.mp4").check()
    page.get_by_role("button", name="Put back").click()
    expect(page.locator("#library-table")).to_contain_text("No video matches")
    page.get_by_role("button", name="Back to the library").click()
    expect(page.locator("#library-table .clip .link")).to_have_text(["take54.mp4"])


def test_progress_and_cancel_survive_a_reload(library_page, workspace, tmp_path):
    page = library_page
    for index in range(200):
        copy_demo_clip(workspace, "signer_crf45", tmp_path / f"{index}.mp4", with_features=False)
    add_directory(page, tmp_path)
    expect(page.locator("#library-status")).to_contain_text("of 200", timeout=MODEL_LOAD_TIMEOUT_MS)
    page.reload()
    expect(page.locator("#library-status")).to_contain_text("of 200")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#library-status")).to_contain_text("Cancelled", timeout=MODEL_LOAD_TIMEOUT_MS)
    open_tab(page, "Compare")
    page.wait_for_url(lambda url: "tab=" not in url)


def test_the_threshold_moves_and_its_lists_are_downloaded(library_page, workspace, tmp_path):
    page = library_page
    paths = [copy_demo_clip(workspace, name, tmp_path / f"pile_{name}.mp4") for name in ("bunny_crf23", "toy_106p")]
    add_videos(workspace, OWNER, paths, Progress())
    page.get_by_role("button", name="Keep or drop by score").click()
    expect(page.locator("#threshold .histogram")).to_be_visible()
    page.get_by_label("Limit to").fill("pile_")
    page.locator("#threshold .histogram button").first.click()
    expect(page.locator("#threshold")).to_contain_text("At 1, 2 of 2 files are kept")
    expect(page.locator("#threshold .kept-files .badge")).to_have_text(["thumbnail"])
    page.get_by_label("Drop thumbnails").check()
    expect(page.locator("#threshold")).to_contain_text("1 dropped (thumbnail: 1)")
    for name, expected_path in zip(("Kept paths", "Dropped paths"), paths, strict=True):
        url = page.get_by_role("link", name=name).evaluate("(link) => link.href")
        assert page.request.get(url).text() == f"{expected_path}\n"
    page.get_by_label("range slider for Threshold").fill("5")
    expect(page.locator("#threshold")).to_contain_text("At 5, 0 of 2 files are kept")
    expect(page.locator("#threshold .dropped-files")).to_contain_text("pile_bunny_crf23.mp4")


def test_a_directory_is_measured_against_references(library_page, workspace, tmp_path):
    page = library_page
    copy_demo_clip(workspace, "signer_crf21", tmp_path / "sources/hands.mp4")
    for system, clip_name in (("fast", "signer_crf45"), ("slow", "signer_crf36")):
        copy_demo_clip(workspace, clip_name, tmp_path / f"encodes/{system}/hands.mp4")
    page.get_by_role("button", name="References, for VMAF").click()
    page.get_by_label("Reference file or folder").fill(str(tmp_path / "sources"))
    add_directory(page, tmp_path / "encodes")
    expect(page.locator("#library-status")).to_contain_text("against a reference: 2", timeout=MODEL_LOAD_TIMEOUT_MS)
    open_tab(page, "Compare")
    expect(page.locator("#verdict .score").first).to_be_visible()
    select_option(page, "Order", "Model against VMAF")
    expect(page.locator("#verdict .pair-labels")).to_contain_text(re.compile(r"VMAF(\s*\d\d\.\d\d){2}"))
    expect(page.locator(".player .caption.b")).to_contain_text("(fast, hands)")
