"""The player and the rating screen in Firefox. Playwright cannot drive a stock Firefox, so these use Selenium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.videos import add_videos
from clipjury.backend.workspace.jobs import Progress
from tests.support.browser import READ_FRAME_INDICES_SCRIPT, TIMEOUT_MS, skip_unless_ci
from tests.support.servers import serve_workspace
from tests.support.video_files import VP9, X264, load_scene, stamp_frame_index, write_clip
from tests.support.workspaces import OWNER, create_demo_workspace, seed_feature_cache

OFFLINE_PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}


@pytest.fixture(scope="module")
def firefox():
    browser_path = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    driver_path = os.environ.get("GECKODRIVER") or shutil.which("geckodriver")
    if not (browser_path and driver_path):
        skip_unless_ci("Firefox or geckodriver was not found. Install both, or set FIREFOX and GECKODRIVER.")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser_path
    options.add_argument("--headless")
    for name, value in OFFLINE_PREFERENCES.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        driver.set_window_size(1366, 900)
        yield driver


@pytest.fixture(scope="module")
def pair_url(tmp_path_factory):
    """The URL of an H.264 clip at 25 frames per second beside a VP9 clip at 50, both two seconds long."""
    directory = tmp_path_factory.mktemp("firefox")
    workspace, paths = create_demo_workspace(directory / "workspace"), []
    for name, fps, codec, options in (("a.mp4", 25, "libx264", X264), ("b.webm", 50, "libvpx-vp9", VP9)):
        frames = [stamp_frame_index(load_scene()[0], index) for index in range(2 * fps)]
        paths.append(seed_feature_cache(workspace, write_clip(directory / name, frames, codec, options, fps=fps)))
    add_videos(workspace, OWNER, paths, Progress())
    with serve_workspace(workspace.persistent_directory) as address:
        yield f"{address}?a={compute_content_hash(paths[0])}&b={compute_content_hash(paths[1])}"


def wait_until(firefox, expression):
    """Return the first truthy value of the JavaScript `expression`."""
    wait = WebDriverWait(firefox, TIMEOUT_MS / 1000, poll_frequency=0.1)
    return wait.until(lambda driver: driver.execute_script(f"return {expression}"), expression)


def wait_for_text(firefox, selector, text):
    wait_until(firefox, f"document.querySelector({selector!r})?.textContent.includes({text!r})")


def press_keys(firefox, *keys):
    webdriver.ActionChains(firefox).send_keys(*keys).perform()


def test_the_player_keeps_both_videos_on_the_same_frame(firefox, pair_url):
    firefox.get(pair_url)
    wait_for_text(firefox, ".player .clock", "frames")
    firefox.execute_script(READ_FRAME_INDICES_SCRIPT)
    for condition in ("> 30", "< 15", "> 20"):  # through one loop
        a_index, b_index = wait_until(firefox, f"[readFrameIndices()].find(([index]) => index {condition})")
        assert b_index // 2 == pytest.approx(a_index, abs=1)
    press_keys(firefox, " ", "r")
    wait_until(firefox, "readFrameIndices().join() === '0,0'")
    for key, expected_indices in ((Keys.RIGHT, "0,1"), (Keys.RIGHT, "1,2"), ("l", "26,52"), ("]", "26,53")):
        press_keys(firefox, key)
        wait_until(firefox, f"readFrameIndices().join() === '{expected_indices}'")


def test_ratings_are_stored_and_trained_on(firefox, pair_url):
    firefox.get(f"{pair_url}&tab=Rate")
    for answer_count, key in enumerate("14", start=1):
        wait_until(firefox, "document.querySelector('.answers button')?.disabled === false")
        press_keys(firefox, key)
        wait_for_text(firefox, "#rate .count", f"{answer_count} of")
    firefox.get(f"{pair_url}&tab=Calibrate")
    wait_for_text(firefox, "#calibrate-intro", "2 labels")
    firefox.find_element(By.XPATH, "//button[normalize-space()='Retrain']").click()
    wait_for_text(firefox, "#retrain-figures", "trained on 2 labels")
