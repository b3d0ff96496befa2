import os
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support.browser import TIMEOUT_MS, skip_unless_ci

OFFLINE_CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LOCAL_URL_PREFIXES = ("http://127.0.0.1", "data:", "blob:")


@pytest.fixture(scope="module")
def browser():
    installed_path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=os.environ.get("CHROMIUM", installed_path), args=OFFLINE_CHROMIUM_ARGUMENTS
            )
        except Error as error:
            skip_unless_ci(f"Chromium did not start ({error.message}). Install it, or set CHROMIUM to its path.")
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Return a factory of pages with separate cookies. A script error or a request to another host fails the test."""
    expect.set_options(timeout=TIMEOUT_MS)
    pages, violations = [], []

    def create_page(allowed_url_prefixes=(), **options):
        pages.append(page := browser.new_page(**{"viewport": {"width": 1366, "height": 900}} | options))
        page.set_default_timeout(TIMEOUT_MS)
        allowed_prefixes = (*LOCAL_URL_PREFIXES, *allowed_url_prefixes)
        # Killing the server aborts the page's pending requests.
        page.on("pageerror", lambda error: "Failed to fetch" in error.message or violations.append(error))
        page.on("request", lambda request: request.url.startswith(allowed_prefixes) or violations.append(request.url))
        return page

    yield create_page
    for page in pages:
        page.close()
    assert violations == []


@pytest.fixture
def page(new_page):
    return new_page()
