"""The folder that `deploy --dry-run` writes, run as a Space runs it.

SPACE_PYTHON names an interpreter that has only that folder's requirements; otherwise this one is used.
"""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import expect

from tests.support.browser import (
    MODEL_LOAD_TIMEOUT_MS,
    get_video_widths,
    join_study,
    open_tab,
    sign_in,
    start_study,
    submit_answer,
)
from tests.support.servers import ROOT, find_free_port, run_app_process
from tests.support.video_files import load_scene, write_clip

RATINGS_BY_WIDTH = {64: 1, 160: 3, 640: 5}  # the order of trials is random, and any two of these make a valid head


def test_everything_comes_back_from_the_bucket_after_a_kill_and_a_wipe(new_page, tmp_path):
    (bucket := tmp_path / "bucket").mkdir()
    disk, port = tmp_path / "disk", find_free_port()
    space = {
        **dict.fromkeys(["OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "CLIPJURY_OWNER_PASSWORD"], "secret"),
        "SYSTEM": "spaces",
        "SPACE_ID": "team/jury",
        "SPACE_AUTHOR_NAME": "team",
        "SPACE_HOST": f"127.0.0.1:{port}",
        "OAUTH_SCOPES": "openid profile",
        "OPENID_PROVIDER_URL": f"http://127.0.0.1:{find_free_port()}",
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "PYTHONPATH": "",
        "CLIPJURY_BUCKET": str(bucket),
        "XDG_DATA_HOME": str(disk / "data"),
        "GRADIO_TEMP_DIR": str(disk / "tmp"),
    }

    def fresh_start():
        shutil.rmtree(disk, ignore_errors=True)
        subprocess.run(
            [sys.executable, "-m", "clipjury", "deploy", "team/jury", "--dry-run", disk / "app"], cwd=ROOT, check=True
        )
        return run_app_process([os.environ.get("SPACE_PYTHON", sys.executable), "app.py"], disk / "app", **space)

    hubs_header = ("https://huggingface.co/", "https://fonts.googleapis.com/")  # which Gradio adds on a Space
    owner, rater = new_page(allowed_url_prefixes=hubs_header), new_page()
    with fresh_start() as address:
        sign_in(owner, address, "secret")
        open_tab(owner, "Library")
        uploads = [
            write_clip(tmp_path / f"own{width}.mp4", load_scene(width, width * 9 // 16)[:5])
            for width in RATINGS_BY_WIDTH
        ]
        owner.locator("input[type=file][multiple]").set_input_files(uploads)
        expect(owner.locator("#library-status")).to_contain_text("Added 3.", timeout=MODEL_LOAD_TIMEOUT_MS)
        link = start_study(owner, "On a Space", "own")
        join_study(rater, link, "Ana")
        for _ in range(5):  # three are practice
            submit_answer(rater, RATINGS_BY_WIDTH[get_video_widths(rater)[0]])
        open_tab(owner, "Calibrate")
        owner.get_by_role("button", name="Retrain").click()
        expect(owner.locator("#retrain-figures")).to_contain_text("provisional")
        owner.goto("about:blank")

    with fresh_start() as address:
        rater.reload()
        rater.get_by_role("button", name="Carry on", exact=True).click()
        expect(rater.locator(".count")).to_have_text("2 of 3 done")
        submit_answer(rater, 4)
        owner.goto(address)
        open_tab(owner, "Calibrate")
        expect(owner.locator("#calibrate-intro")).to_contain_text("3 labels")
        expect(owner.locator("#calibrate-intro")).to_contain_text("a calibration on 2 of your labels")
        assert "Sign in with Hugging Face" in rater.request.get(f"{address}sign-in").text()
