from playwright.sync_api import expect

from clipjury.backend.library.search import list_library
from tests.support.browser import MODEL_LOAD_TIMEOUT_MS, open_app, open_tab, sign_in
from tests.support.servers import serve_workspace
from tests.support.video_files import make_indexed_frames, write_clip
from tests.support.workspaces import OWNER, create_demo_workspace


def test_a_visitor_compares_their_own_uploads_and_sees_what_the_owner_signs_in_to_publish(new_page, tmp_path):
    workspace = create_demo_workspace(tmp_path / "workspace")
    with serve_workspace(
        workspace.persistent_directory, options=["--sign-in"], CLIPJURY_OWNER_PASSWORD="pässword"
    ) as address:
        visitor, owner = open_app(new_page(), address), new_page()
        expect(visitor.locator("#uploads-note")).to_contain_text("Nobody else sees them")
        expect(visitor.get_by_role("tab")).to_have_text(["Compare", "Leaderboard"])
        for side, frame_count in (("a", 4), ("b", 5)):
            visitor.locator(f"#upload-{side} input[type=file]").set_input_files(
                write_clip(tmp_path / f"{side}.mp4", make_indexed_frames()[:frame_count])
            )
        expect(visitor.locator(".player .caption.b")).to_have_text("B · b.mp4", timeout=MODEL_LOAD_TIMEOUT_MS)
        visitor.reload()
        expect(visitor.locator(".player .clock")).to_contain_text("/ 0.20 s")
        expect(visitor.locator("#upload-reference")).to_be_hidden()
        owner.goto(visitor.url)
        expect(owner.locator("#compare-status .error")).to_be_visible()

        sign_in(owner, address, "wrong")
        expect(owner.get_by_role("alert")).to_contain_text("not the owner's password")
        sign_in(owner, address, "pässword")
        open_tab(owner, "Library")
        expect(owner.locator("#library-table")).to_contain_text("16 videos")
        upload_url = visitor.locator(".player video").first.evaluate("(video) => video.src")
        assert [page.request.get(upload_url).status for page in (visitor, owner)] == [200, 404]
        open_tab(owner, "Leaderboard")
        owner.get_by_role("button", name="Publish to visitors").click()
        expect(owner.locator("#leaderboard")).to_contain_text("Withdraw")
        open_tab(visitor, "Leaderboard")
        expect(visitor.locator("#leaderboard")).to_contain_text("By the model")
        open_tab(visitor, "Compare")
        visitor.wait_for_timeout(500)
        expect(visitor.locator(".player .caption.b")).to_have_text("B · b.mp4")
        owner.get_by_role("button", name="Sign out").click()
        expect(owner.get_by_role("link", name="Sign in")).to_be_visible()
    assert list_library(workspace, OWNER).match_count == len(list(workspace.features_directory.glob("*/*"))) == 16
