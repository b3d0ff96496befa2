"""Faults and causes in the pages, on cached features with known faults."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.videos import add_videos
from clipjury.backend.perception.video_features import VideoFeatures
from clipjury.backend.scoring.compare import compare_files
from clipjury.backend.video.sample import Fault
from clipjury.backend.workspace.jobs import Progress
from tests.support.browser import open_app, open_tab, select_option
from tests.support.demo_clips import copy_demo_clip
from tests.support.servers import serve_workspace
from tests.support.workspaces import OWNER, create_demo_workspace

FAULTS = (Fault("black", 0.8, 1.2), Fault("frozen", 2.0, 2.6))


def test_faults_are_marked_reached_explained_and_filtered(page, tmp_path):
    workspace = create_demo_workspace(tmp_path / "workspace")
    clean_path = copy_demo_clip(workspace, "bunny_crf23", tmp_path / "clean.mp4")
    faulty_path = copy_demo_clip(workspace, "bunny_crf43", tmp_path / "faulty.mp4")
    feature_path = workspace.feature_cache.get_path(compute_content_hash(faulty_path))
    replace(VideoFeatures.load(feature_path), faults=FAULTS).save(feature_path)
    add_videos(workspace, OWNER, [clean_path, faulty_path], Progress())
    comparison = compare_files(workspace, OWNER, clean_path, faulty_path, Progress())
    assert comparison.reason.startswith("B loses") and comparison.reason.endswith("black at 0:00 and freezes at 0:02.")

    with serve_workspace(workspace.persistent_directory) as address:
        open_app(page, f"{address}?a={compute_content_hash(clean_path)}&b={compute_content_hash(faulty_path)}")
        expect(page.locator("#verdict .reason")).to_have_text(comparison.reason)
        expect(page.locator(".seek-bar .fault-marker.series-1")).to_have_count(2)
        a_curve, b_curve = (curve.bounding_box() for curve in page.locator(".seek-bar polyline").all())
        assert a_curve["y"] < b_curve["y"] and a_curve["width"] == pytest.approx(b_curve["width"], abs=10)
        time_display = page.locator(".player .clock")
        page.get_by_role("button", name="B: frozen, 2.0 to 2.6 s").click()
        expect(time_display).to_contain_text("2.00 /")
        for expected_time in ("0.80 /", "2.00 /"):
            page.keyboard.press("t")
            expect(time_display).to_contain_text(expected_time)
        page.get_by_role("button", name="Largest gap").click()
        expect(time_display).to_contain_text(f"{comparison.max_difference_seconds:.2f} /")

        open_tab(page, "Library")
        listed_names = page.locator("#library-table .clip .link")
        select_option(page, "Fault", "black")
        expect(listed_names).to_have_text(["faulty.mp4"])
        select_option(page, "Fault", "no filter")
        select_option(page, "Cause", "compression")
        expect(listed_names.filter(has_text="signer_crf45.mp4")).to_have_count(1)
        expect(listed_names.filter(has_text="clean.mp4")).to_have_count(0)
