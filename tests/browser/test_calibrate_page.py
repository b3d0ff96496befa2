"""Retraining, versions and backups on the Calibrate page, at a desktop's and a phone's width."""

import pytest
from playwright.sync_api import expect

from clipjury.backend.labels.import_history import list_imports, undo_import
from tests.support.browser import upload_file
from tests.support.demo_labels import import_mos
from tests.support.servers import serve_workspace
from tests.support.workspaces import OWNER, create_demo_workspace

# Lists the controls and charts that extend beyond the viewport, except those in a horizontally scrolling table.
OVERFLOW_SCRIPT = """() => [...document.querySelectorAll('#jury :is(button, a, input, .main-svg, .card)')]
    .filter((element) => element.checkVisibility({ visibilityProperty: true }))
    .filter((element) => !element.closest('.library .table-container, [aria-hidden=true]'))
    .filter((element) => element.getBoundingClientRect().right > innerWidth + 1)
    .map((element) => element.outerHTML.slice(0, 120))"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = create_demo_workspace(tmp_path_factory.mktemp("workspace"))
    import_mos(workspace, tmp_path_factory.mktemp("labels"))
    return workspace


@pytest.fixture(scope="module")
def address(workspace):
    with serve_workspace(workspace.persistent_directory) as address:
        yield address


def retrain(page, address):
    page.goto(f"{address}?tab=Calibrate")
    expect(page.locator("#calibrate-intro")).to_contain_text("16 labels")
    page.get_by_role("button", name="Retrain").click()
    expect(page.locator("#retrain-figures")).to_contain_text("Active")
    page.get_by_role("button", name="Versions").click()


def download_link(page, link, path):
    response = page.request.get(link.evaluate("(link) => link.href"))
    assert response.headers["content-disposition"].endswith(f'{path.suffix}"')
    path.write_bytes(response.body())
    return path


@pytest.mark.parametrize("width", [320, 390])
def test_pages_fit_a_phone(new_page, address, width):
    page = new_page(viewport={"width": width, "height": 700}, has_touch=True)
    retrain(page, address)
    page.get_by_role("button", name="Back up and restore").click()
    page.wait_for_function("() => document.querySelector('#retrain-chart .main-svg')?.clientWidth > innerWidth - 60")
    assert page.evaluate(OVERFLOW_SCRIPT) == []
    for tab, selector in (("Library", "#library-table .score"), ("Compare", "#verdict .score")):
        page.goto(f"{address}?tab={tab}")
        expect(page.locator(selector).first).to_be_visible()
        assert page.evaluate(OVERFLOW_SCRIPT) == []


def test_results_survive_a_reload_and_follow_the_active_version(page, address, tmp_path):
    retrain(page, address)
    page.reload()
    expect(page.locator("#retrain-figures")).to_contain_text("trained on 16 labels")
    expect(page.locator("#retrain-chart .scatterlayer .point")).to_have_count(32)
    assert page.locator(".changes tbody tr").count() == int(page.locator(".changes h3").inner_text().split()[0])
    expect(page.locator(".disagreements tbody tr").first).to_contain_text(".mp4 (")

    page.get_by_role("button", name="Versions").click()
    active_row = page.locator("#versions tbody tr", has=page.get_by_text("active", exact=True))
    export_path = download_link(page, active_row.get_by_role("link", name="Export"), tmp_path / "head.safetensors")
    page.locator("#versions tbody tr").last.get_by_role("button", name="Use this").click()
    expect(page.locator("#retrain-figures")).to_contain_text("no longer in use")
    upload_file(page, "version-file", export_path)
    expect(page.locator("#retrain-figures")).to_contain_text("Active")


def test_deleted_labels_are_marked_and_a_backup_restores_them(page, workspace, address, tmp_path):
    retrain(page, address)
    page.get_by_role("button", name="Back up and restore").click()
    backup_path = download_link(page, page.get_by_role("link", name="Download a backup"), tmp_path / "backup.zip")
    undo_import(workspace, OWNER, list_imports(workspace, OWNER)[0].id)
    page.reload()
    expect(page.locator("#retrain-figures")).to_contain_text("16 of the labels are gone")
    page.get_by_role("button", name="Versions").click()
    expect(page.locator("#versions")).to_contain_text("16 of 16 labels gone")

    page.get_by_role("button", name="Back up and restore").click()
    upload_file(page, "backup-file", backup_path)
    expect(page.locator("#backup-file .file-preview")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Restore", exact=True).click()
    expect(page.locator("#restore-status")).to_contain_text("Restored backup.zip")
    expect(page.locator("#calibrate-intro h2")).to_have_text("16 labels")
    expect(page.locator("#versions")).not_to_contain_text("labels gone")
