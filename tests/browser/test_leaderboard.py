from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.support.browser import open_app, open_tab
from tests.support.encodes import LADDER_PATTERN, add_directory, write_ladders, write_variant
from tests.support.servers import serve_workspace


def download_text(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text(encoding="utf-8")


def test_owner_picks_a_target_saves_results_and_rescores_a_changed_file(page, workspace, tmp_path):
    encodes = write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.5})
    add_directory(workspace, encodes, LADDER_PATTERN)
    with serve_workspace(workspace.persistent_directory) as address:
        open_tab(open_app(page, address), "Leaderboard")
        panel = page.locator("#leaderboard")
        expect(panel.locator(".standings")).to_contain_text("−50%")

        page.get_by_label("Baseline and anchor").select_option("x265")
        page.get_by_label("Target score").fill("high")
        page.get_by_role("button", name="Apply").click()
        expect(panel.get_by_role("alert")).to_contain_text("Invalid target")
        page.get_by_label("Target score").fill("3")
        page.get_by_role("button", name="Apply").click()
        expect(panel).to_contain_text("what reaches 3")
        expect(panel.locator(".standings")).to_contain_text("+100%")

        assert (
            "crf 22" in ElementTree.fromstring(download_text(page, panel.get_by_text("Save as SVG").first)).itertext()
        )
        page.get_by_role("button", name="LaTeX").click()
        assert r"\toprule" in download_text(page, page.get_by_role("link", name="leaderboard.tex"))
        page.get_by_label("Report title").fill("My encoders")
        report = download_text(page, page.get_by_role("button", name="Download the report"))
        assert "<h1>My encoders</h1>" in report and "what reaches 3" in report

        write_variant(workspace, encodes / "x264" / "toy_crf40.mp4", "toy_106p")
        page.get_by_role("button", name="Apply").click()
        expect(panel).to_contain_text("toy_crf40.mp4 changed on disk")
        page.get_by_role("button", name="Score the changed files again").click()
        expect(panel).not_to_contain_text("changed on disk")
