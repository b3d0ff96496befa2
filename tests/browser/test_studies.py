"""Raters take studies in real browsers, and nothing that they receive reveals what they are rating."""

import csv
import re

import pytest
from playwright.sync_api import expect

from clipjury.backend.library import videos
from clipjury.backend.library.name_patterns import NamePattern
from clipjury.backend.studies.creation import VideoSelection
from clipjury.backend.workspace.jobs import Progress
from tests.support.browser import (
    get_video_widths,
    join_study,
    open_app,
    open_tab,
    start_study,
    submit_answer,
    wait_until_answerable,
)
from tests.support.servers import serve_workspace
from tests.support.studies import find_entries, tag_matching_videos
from tests.support.video_files import X264, make_indexed_frames, write_clip
from tests.support.workspaces import OWNER, create_study, create_workspace, export_records, seed_feature_cache

PHONE_OPTIONS = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
SECRET_WORDS = ["zebra", "okapi", "parkrun", "harbour", "x264", "crf", "Lavc", "Hush"]


@pytest.fixture
def library(tmp_path):
    """A workspace with two sources and two systems. Zebra's clips are 320 pixels wide, and okapi's 160."""
    workspace, clips_directory = create_workspace(tmp_path / "workspace"), tmp_path / "clips"
    clips_directory.mkdir()
    for system, size, demo_name in (("zebra", (320, 180), "toy_crf24"), ("okapi", (160, 90), "toy_106p")):
        for start_index, source in ((0, "parkrun"), (30, "harbour")):
            frames = make_indexed_frames(*size)[start_index : start_index + 15]
            path = write_clip(clips_directory / f"{system}_{source}.mp4", frames, options=X264)
            seed_feature_cache(workspace, path, demo_name)
    videos.add_videos(workspace, OWNER, [clips_directory], Progress(), NamePattern("{system}_{source}"))
    tag_matching_videos(workspace, "", prompt="<b>a rabbit")
    return workspace


class LossyNetwork:
    """Delivers every request, but not its response while `drops_responses` is set."""

    drops_responses = False

    def handle_route(self, route):
        response = route.fetch()
        if self.drops_responses:
            route.abort()
        else:
            route.fulfill(response=response)


def record_requests(page):
    page.on("request", (requests := []).append)
    return requests


def assert_blind(page, requests, workspace):
    secrets = SECRET_WORDS + [entry.hash[:12] for entry in find_entries(workspace, "")]
    received = [page.content().encode()]
    for request in requests:
        response = page.request.get(request.url) if request.method == "GET" else request.response()
        received += [request.url.encode(), str(response.headers).encode(), response.body()]
    assert any(b"ftyp" in content for content in received)
    assert not [secret for secret in secrets if any(secret.encode() in content for content in received)]
    assert not any(re.search(rb'"(score|quality|value)"\s*:', content) for content in received)


def assert_no_overflow(page):
    overflowing = page.locator("html, .answers button").evaluate_all(
        "(elements) => elements.filter((element) => element.scrollWidth > element.clientWidth).length"
    )
    assert overflowing == 0 and page.evaluate("innerWidth") == page.viewport_size["width"]


def confirm_and_click(page, name):
    """Double-click the button `name`, accept its confirmation, and return the confirmation's text."""
    messages = []
    page.once("dialog", lambda dialog: (messages.append(dialog.message), dialog.accept()))
    page.get_by_role("button", name=name, exact=True).first.dblclick()
    (message,) = messages
    return message


def download_rows(page, link_name):
    with page.expect_download() as download:
        page.get_by_role("link", name=link_name).click()
    return list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))


def test_two_raters_rate_by_keyboard_and_touch_undo_flag_and_resume(new_page, library):
    with serve_workspace(library.persistent_directory) as url:
        owner = open_app(new_page(), url)
        link = start_study(owner, "Hush", "", "Show the prompt")
        expect(owner.locator("#studies")).to_contain_text("Only this machine can open this link")
        ana, bo = new_page(), new_page(**PHONE_OPTIONS)
        requests = record_requests(ana)
        join_study(ana, link, "Ana")
        expect(ana.locator(".prompt")).to_have_text("<b>a rabbit")
        for _ in range(3):
            expect(ana.locator(".count")).to_have_text("Practice")
            submit_answer(ana, 3)
        wait_until_answerable(ana)
        ana.keyboard.type("?3?")  # the key is ignored behind the help dialog
        submit_answer(ana, 2)
        expect(ana.locator(".status")).to_contain_text(re.compile(r"1 of 4 done\s*Saved"))
        assert [row["score"] for row in export_records(library)] == [2]
        ana.keyboard.press("u")
        expect(ana.locator(".count")).to_have_text("0 of 4 done")
        for _ in range(4):
            submit_answer(ana, 5 if get_video_widths(ana) == [320] else 1)
        expect(ana.locator(".completion")).to_be_visible()
        assert_blind(ana, requests, library)

        join_study(bo, link, "ana")
        expect(bo.get_by_role("alert")).to_contain_text("already joined")
        expect(bo.get_by_role("button")).to_have_text(["Start"])
        bo.route("**/frames", lambda route: route.abort())  # a temporary network failure
        join_study(bo, link, "Bo")
        expect(bo.locator(".stage")).to_contain_text("Trying again", use_inner_text=True)
        bo.unroute("**/frames")
        for trial_index in range(8):
            if trial_index == 5:
                bo.reload()
                bo.get_by_role("button", name="Carry on", exact=True).tap()
                expect(bo.locator(".count")).to_have_text("2 of 4 done")
                bo.get_by_role("button", name="Undo").tap()
                expect(bo.locator(".count")).to_have_text("1 of 4 done")
            answer = "Good" if get_video_widths(bo) == [320] else "Poor"
            assert_no_overflow(bo)
            with bo.expect_response(re.compile("/(answer|flag)")):
                bo.get_by_role("button", name="Flag" if trial_index == 7 else answer).tap()
            expect(bo.locator(".saved")).not_to_have_text("Saving…")
        expect(bo.locator(".completion")).to_be_visible()

        expect(owner.locator("#studies .covered")).to_have_text("4 of 4 videos answered, by 1 to 2 raters each.")
        expect(owner.locator("#studies")).to_contain_text("flagged by 1")
        expect(owner.locator(".sample-size")).to_contain_text("needs about 1 more rater")
        playback_rows = [row for row in download_rows(owner, "Playback log") if row["rater"] == "Bo"]
        assert {row["screen_width"] for row in playback_rows} == {"320"}
        assert min(float(row["watched_seconds"]) for row in playback_rows) > 0.3
        open_tab(owner, "Leaderboard")
        expect(owner.locator("[data-by=ratings] h2")).to_contain_text("zebra")
    ratings = {(row["rater"], row["system"], row["score"]) for row in export_records(library)}
    assert ratings == {("Ana", "zebra", 5), ("Ana", "okapi", 1), ("Bo", "zebra", 4), ("Bo", "okapi", 2)}


def test_two_raters_vote_and_an_answer_shows_as_saved_only_after_the_response(new_page, library):
    with serve_workspace(library.persistent_directory) as url:
        owner = open_app(new_page(), url)
        link, network = start_study(owner, "Hush", "", "Five-level pair votes", "Attention checks"), LossyNetwork()
        for name in ("Ana", "Bo"):
            requests = record_requests(page := new_page())
            page.route("**/answer", network.handle_route)
            join_study(page, link, name)
            for trial_index in range(5):
                a_width, b_width = get_video_widths(page)
                key = "1" if a_width > b_width else "5"
                if (name, trial_index) != ("Bo", 2):
                    submit_answer(page, key)
                    continue
                network.drops_responses = True
                page.keyboard.press(key)
                expect(page.locator(".saved")).to_contain_text("Not saved yet")
                network.drops_responses = False
                expect(page.locator(".status")).to_contain_text(re.compile(r"1 of 3 done\s*Saved"))
            expect(page.locator(".completion")).to_be_visible()
            assert "rabbit" not in page.content()
            if name == "Ana":
                assert_blind(page, requests, library)

        rater_rows = owner.locator("#studies .progress tbody tr")
        expect(rater_rows).to_have_text([re.compile(r"2 of 2\s+1 of 1")] * 2)
        rater_rows.last.get_by_role("button", name="Leave out").click()
        expect(rater_rows.last).to_contain_text("Left out by the owner")
        assert [row["decision"] for row in download_rows(owner, "Accept/reject list")] == ["accept", "reject"]
        assert "for good" in confirm_and_click(owner, "Revoke the link")
        expect(owner.locator("#studies")).to_contain_text("The link is revoked")
        page.reload()
        expect(page.locator("h1")).to_have_text("This study isn't open")
        assert "4 answers will stop counting" in confirm_and_click(owner, "Remove")
        owner.get_by_role("button", name="Put it back").click()
        expect(owner.locator("#studies h2")).to_have_text("Hush")
    winners = [row["system"] if row["score"] else row["other_system"] for row in export_records(library)]
    assert winners == ["zebra"] * 4


def test_a_crowd_worker_changes_device_with_a_reissued_link_and_gets_the_completion_code(new_page, library):
    selection = VideoSelection("okapi parkrun", reference_system="zebra")
    study = create_study(library, selection=selection, protocol="dcr", watch_seconds=10, completion_code="C0DE")
    with serve_workspace(library.persistent_directory, options=["--sign-in"], CLIPJURY_OWNER_PASSWORD="x") as url:
        laptop, phone, owner = new_page(), new_page(**PHONE_OPTIONS), new_page()
        for page in (laptop, phone):
            page.goto(f"{url}study/{study.link}?PROLIFIC_PID=5f3a")
            page.get_by_role("button", name="Start").click()
            wait_until_answerable(laptop)
        expect(phone.get_by_role("alert")).to_contain_text("already joined as 5f3a")
        assert get_video_widths(laptop) == [320, 160]
        submit_answer(laptop, 3)
        wait_until_answerable(laptop)
        laptop.keyboard.press(" ")  # a paused pair leaves the CPU to the other pages

        owner.request.post(f"{url}sign-in", form={"password": "x"})
        open_app(owner, url)
        open_tab(owner, "Studies")
        copy_button = owner.get_by_role("button", name="Copy personal link")
        old_link = copy_button.get_attribute("data-copy")
        confirm_and_click(owner, "Reissue")
        expect(copy_button).not_to_have_attribute("data-copy", old_link)
        phone.goto(old_link)
        expect(phone.get_by_role("alert")).to_contain_text("no longer valid")
        submit_answer(laptop, 1)
        expect(laptop.locator(".saved")).to_contain_text("Not saved")
        phone.goto(copy_button.get_attribute("data-copy"))
        phone.get_by_role("button", name="Carry on").tap()
        wait_until_answerable(phone)
        assert_no_overflow(phone)
        assert "C0DE" not in phone.content() and "resume" not in phone.url
        phone.get_by_role("button", name="Slightly annoying").tap()
        expect(phone.locator(".completion")).to_contain_text("C0DE")

        owner.request.post(f"{url}sign-out")  # as another tab would
        expect(owner.get_by_role("alertdialog")).to_contain_text("Sign in as the owner")
    assert [(row["rater"], row["question"], row["score"]) for row in export_records(library)] == [
        ("5f3a", "impairment", 3)
    ]


def test_a_paused_clip_cannot_be_answered_and_a_finished_rater_is_redirected(page, demo):
    selection = VideoSelection("toy_106p", practice=["toy_106p.mp4"])
    with serve_workspace(demo.persistent_directory) as url:
        completion_url = f"{url}sign-in?id={{participant}}"
        study = create_study(demo, selection=selection, watch_seconds=2, completion_url=completion_url)
        page.goto(f"{url}study/{study.link}?participant=p1")
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".count")).to_have_text("Practice")
        page.keyboard.press(" ")
        page.wait_for_timeout(2500)
        expect(page.locator(".answers button").first).to_be_disabled()
        page.keyboard.press(" ")
        submit_answer(page, 3)
        submit_answer(page, 4)
        expect(page).to_have_url(f"{url}sign-in?id=p1")
    assert [(row["rater"], row["score"]) for row in export_records(demo)] == [("p1", 4)]
