"""Importing, replacing, exporting and undoing labels on the Calibrate page."""

import re

from playwright.sync_api import expect

from tests.support.browser import open_app, open_tab
from tests.support.labels import write_file
from tests.support.servers import serve_workspace

AMBIGUOUS_TABLE = "clip;still;motion\ntoy_106p;1,5;2\ntoy_crf24;4,5;4\n=1+1;3;3\n"


def upload_table(page, path, text):
    page.locator("#label-file input[type=file]").set_input_files(write_file(path, text))


def pick_score_column(page, name):
    page.get_by_label("Score columns").click()
    page.get_by_role("option", name=name).click()
    page.keyboard.press("Escape")


def test_tables_are_previewed_imported_once_replaced_on_request_and_undone(page, tmp_path):
    with serve_workspace(tmp_path / "workspace") as address:
        open_tab(open_app(page, address), "Calibrate")
        preview, status, intro = map(page.locator, ("#import-preview", "#import-status", "#calibrate-intro"))
        import_button = page.get_by_role("button", name="Import", exact=True)
        page.get_by_role("button", name="Import labels").click()

        upload_table(page, tmp_path / "early.csv", "file,mos\nx.mp4,70\ny.mp4,4\n")
        page.get_by_label("Scale").fill("0-100")
        page.get_by_label("Question", exact=True).last.fill("realism")
        expect(preview).to_contain_text("realism")
        import_button.dblclick()
        expect(intro).to_contain_text("2 labels are waiting for their videos")
        expect(page.get_by_label("Scale")).to_have_value("")
        expect(status).to_contain_text("Imported 2 MOS")

        upload_table(page, tmp_path / "scores.csv", AMBIGUOUS_TABLE)
        expect(preview).to_contain_text("still, motion. Pick the Score columns")
        pick_score_column(page, "still")
        expect(preview).to_contain_text(re.compile(r"3 MOS.*1–5.*2 videos.*1 video.*=1\+1", re.S))
        import_button.click()
        expect(intro).to_contain_text(re.compile(r"2 labels.*Another 3 labels are waiting", re.S))

        upload_table(page, tmp_path / "scores.csv", AMBIGUOUS_TABLE.replace("1,5", "2,5"))
        expect(preview).to_contain_text("still, motion")
        pick_score_column(page, "still")
        expect(preview).to_contain_text("depends on your choice")
        expect(import_button).to_be_disabled()
        page.get_by_text("Replace import 2 (scores.csv): 2 equal, 1 changed").click()
        expect(preview).to_contain_text("changes 1 and removes 0")
        import_button.click()
        expect(status).to_contain_text("1 have new values")

        page.get_by_role("button", name="Export, and past imports").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").first.click()
        assert "mos,still,,'=1+1,,3.0" in download.value.path().read_text(encoding="utf-8")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Undo").first.click()
        expect(page.get_by_role("button", name="Undo")).to_have_count(2)
