"""A new user's first tasks, in Chromium, with the real models."""

import re

from playwright.sync_api import expect

from tests.support.browser import (
    IS_PLAYING_SCRIPT,
    MODEL_LOAD_TIMEOUT_MS,
    open_app,
    open_tab,
    read_library_scores,
    submit_answer,
    wait_until_answerable,
)
from tests.support.servers import serve_workspace
from tests.support.video_files import ALL_WRITERS, X264, load_scene, make_indexed_frames, write_clip


def test_own_videos_are_compared_ranked_tagged_and_removed(page, tmp_path):
    video_directory = tmp_path / "my clips"
    video_directory.mkdir()
    good_path = ALL_WRITERS["prores.mov"](video_directory / "<b>${alert(1)}.mov", load_scene(640, 360))
    bad_path = write_clip(video_directory / "low.mp4", load_scene(640, 360), options=X264 | {"crf": "45"})
    write_clip(video_directory / "third.mp4", make_indexed_frames())
    (video_directory / "broken.mp4").write_text("no video")
    with serve_workspace(tmp_path / "workspace") as address:
        open_app(page, address)
        page.locator("#upload-a input[type=file]").set_input_files(bad_path)
        page.locator("#upload-b input[type=file]").set_input_files(good_path)
        expect(page.locator("#verdict")).to_contain_text(
            re.compile("A looks.* worse than B"), timeout=MODEL_LOAD_TIMEOUT_MS
        )
        expect(page.locator(".player .caption.b")).to_contain_text("playback copy")
        page.wait_for_function(IS_PLAYING_SCRIPT)

        (video_directory / "<i>${alert(2)}.mp4").write_bytes(
            write_clip(tmp_path / "x.mp4", make_indexed_frames()[:30]).read_bytes()
        )
        open_tab(page, "Library")
        expect(page.locator("#library-table")).to_contain_text("18 videos")
        page.get_by_label("Folder on this machine").fill(str(video_directory))
        page.get_by_role("button", name="Add folder").click()
        expect(page.locator("#library-status")).to_contain_text(
            "Added 2; 2 identical to another file; 1 couldn't be read.", timeout=MODEL_LOAD_TIMEOUT_MS
        )
        expect(page.locator("#library-status")).to_contain_text("broken.mp4 is not a video")
        scores = read_library_scores(page, "22 videos")
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        page.wait_for_function("() => document.querySelector('#library-table img').naturalWidth === 192")

        page.get_by_label("Select third.mp4").check()
        page.get_by_label("New system").fill("<u>mine")
        page.get_by_role("button", name="Tag the selected").click()
        expect(page.locator("#library-table")).to_contain_text("<u>mine")
        page.get_by_placeholder("Search").fill("mine")
        expect(page.locator("#library-table tbody tr")).to_have_count(1)
        page.get_by_label("Select third.mp4").check()
        page.get_by_role("button", name="Remove", exact=True).click()
        expect(page.locator("#library-table")).to_contain_text("No video matches")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#library-table tbody tr")).to_have_count(1)

        page.get_by_placeholder("Search").fill("alert(2)")
        page.get_by_role("button", name="<i>${alert(2)}.mp4").click()
        expect(page.locator(".player .caption.a")).to_have_text("A · <i>${alert(2)}.mp4")


def test_ratings_survive_a_kill_and_are_trained_on(page, tmp_path):
    with serve_workspace(tmp_path) as address:
        open_tab(open_app(page, address), "Rate")
        for count in range(6):
            expect(page.locator("#rate .count")).to_have_text(f"{count} of 16 done")
            if count % 2:
                submit_answer(page, 4)
            else:
                wait_until_answerable(page)
                page.locator(".answers button[value='5']").dblclick()
        expect(page.locator("#rate .count")).to_have_text("6 of 16 done")

    with serve_workspace(tmp_path) as address:
        open_tab(open_app(page, address), "Calibrate")
        expect(page.locator("#calibrate-intro")).to_contain_text("6 labels")
        page.get_by_role("button", name="Retrain").click()
        expect(page.locator("#retrain-figures")).to_contain_text("trained on 6 labels")
        expect(page.locator("#retrain-chart .scatterlayer .point")).to_have_count(12)
