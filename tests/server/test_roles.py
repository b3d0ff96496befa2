"""Every handler and route, as each role. Anything that is not listed here must be denied to all but the owner."""

import json
import re
import secrets
import sqlite3
import time
from contextlib import closing

import httpx
import pytest

from clipjury.backend.library import guest_uploads
from clipjury.backend.studies import session
from clipjury.backend.studies.raters import Credentials
from clipjury.components.server.archive_routes import create_archive_routes
from clipjury.components.server.auth import Authenticator
from clipjury.components.server.routes import create_routes
from clipjury.components.server.study_routes import create_study_routes
from tests.server.conftest import PASSWORD
from tests.support.studies import find_entries
from tests.support.workspaces import create_study

PROXIED_HEADERS = {"X-Forwarded-For": "192.0.2.1"}
VISITOR_HEADERS = {
    "proxied": PROXIED_HEADERS,
    "cross-origin": {"Origin": "http://127.0.0.1:1"},
    "invalid cookie": PROXIED_HEADERS | {"Cookie": "clipjury_owner=a.b.c"},
}
PUBLIC_PAGE_HANDLERS = {
    *("apply_role", "show_upgrade_notices", "cancel_job"),
    *("_load_page", "_refresh", "_apply_filter", "step_to_pair", "_compare_uploads"),
}
PUBLIC_ENDPOINTS = {"score", "compare"}


def dump_database(workspace):
    with closing(sqlite3.connect(workspace.database_path)) as connection:
        return list(connection.iterdump())


def call_handler(client, index, data):
    """Return the status of joining Gradio's queue, and the text of the response."""
    session_hash = secrets.token_hex(4)
    response = client.post(
        "gradio_api/queue/join", json={"fn_index": index, "data": data, "session_hash": session_hash}
    )
    if response.status_code != 200:
        return response.status_code, response.text
    return 200, client.get("gradio_api/queue/data", params={"session_hash": session_hash}).text


def find_endpoint_index(site, api_name):
    return next(index for index, handler in site.blocks.fns.items() if handler.api_name == api_name)


@pytest.mark.parametrize("visitor", VISITOR_HEADERS)
def test_no_handler_reveals_or_changes_anything_for_a_visitor(site, visitor):
    original_dump, reached_names = dump_database(site.workspace), set()
    with httpx.Client(base_url=site.url, headers=VISITOR_HEADERS[visitor], timeout=60) as client:
        assert "topsecret" not in client.get("config").text + client.get("").text
        for index, handler in site.blocks.fns.items():
            data = [getattr(block, "value", None) if not block.stateful else None for block in handler.inputs]
            status, text = call_handler(client, index, data)
            unqueued = client.post(
                "gradio_api/run/predict", json={"fn_index": index, "data": data, "session_hash": "s"}
            )
            assert "topsecret" not in text + unqueued.text
            if status == 403:
                assert unqueued.status_code == 403, handler.name
                assert client.post(f"gradio_api/call/{handler.api_name}", json={"data": data}).status_code == 403
            elif handler.api_visibility == "private":
                reached_names.add(handler.name)
            else:  # the owner's endpoints are reachable, so that they can explain the refusal
                assert handler.api_name in PUBLIC_ENDPOINTS or '"success":false' in text.replace(" ", "")
    assert reached_names == PUBLIC_PAGE_HANDLERS
    assert dump_database(site.workspace) == original_dump


@pytest.mark.parametrize("headers", [{}, PROXIED_HEADERS | {"X-ClipJury-Password": PASSWORD}])
def test_the_owner_may_call_a_private_page_handler(site, headers):
    index = next(index for index, handler in site.blocks.fns.items() if handler.name == "_render_studies")
    with httpx.Client(base_url=site.url, headers=headers) as client:
        assert "topsecret rater" in call_handler(client, index, [None])[1]


def test_each_route_allows_only_its_roles(site):
    url, _, workspace, study = site
    private_hash, demo_hash = (find_entries(workspace, search)[0].hash for search in ("topsecret", "bunny"))
    other_study = create_study(workspace, search="bunny")
    rater_session = session.join_study(workspace, study, Credentials("walker"))
    trial_key = rater_session.trials[0].key
    body = {"rater": rater_session.key, "trial": trial_key, "name": "walker"}
    everyone, owner, nobody = {"visitor", "owner"}, {"owner"}, set()
    expected_roles = {  # a rater is a visitor who has a study's link
        f"media/{demo_hash}": everyone,
        f"media/{demo_hash}/thumbnail": everyone,
        f"media/{private_hash}": owner,
        f"media/{private_hash}/frames": owner,
        f"media/{private_hash}/thumbnail": owner,
        "download/labels.csv": owner,
        "download/report.html": owner,
        "archive/backup": owner,
        "archive/versions/built-in": owner,
        "archive/threshold/kept.txt?threshold=3": owner,
        f"download/studies/{study.batch_id}/raters.csv": owner,
        f"download/studies/{other_study.batch_id}/raters.csv": owner,
        f"download/studies/{study.batch_id}/trials.xlsx": owner,
        f"download/studies/{study.batch_id}/scores.json": owner,
        "sign-in": everyone,
        "POST sign-out": everyone,
        "web/player.js": everyone,
        "web/..%2Fapplication.py": nobody,
        f"study/{study.link}": everyone,
        f"POST study/{study.link}/undo": everyone,
        f"POST study/{study.link}/join": nobody,
        f"study/{study.link}/{trial_key}/a": everyone,
        f"study/{study.link}/{trial_key}/a/frames": everyone,
        f"POST study/{other_study.link}/undo": nobody,
        f"study/{other_study.link}/{trial_key}/a": nobody,
        "study/unknown": nobody,
        "study/rate-page": owner,
        "POST study/vote-page/join": owner,
        f"gradio_api/file={workspace.database_path}": nobody,
        f"gradio_api/file={next(workspace.uploads_directory.iterdir())}": nobody,
    }
    with httpx.Client(base_url=url, timeout=60) as client:
        for target, expected in expected_roles.items():
            method, _, path = target.rpartition(" ")
            allowed_roles = set()
            for role, headers in (("visitor", PROXIED_HEADERS), ("owner", {})):
                client.cookies.clear()
                if not client.request(method or "GET", path, headers=headers, json=body).is_error:
                    allowed_roles.add(role)
            assert allowed_roles == expected, target
    tested_paths = ["/" + target.split()[-1].partition("?")[0] for target in expected_roles]
    for route in [
        *create_routes(workspace, Authenticator(workspace)),
        *create_study_routes(workspace),
        *create_archive_routes(workspace),
    ]:
        assert any(map(route.path_regex.match, tested_paths)), route.path


def test_signing_out_revokes_a_copy_of_the_cookie(site):
    with httpx.Client(base_url=site.url, headers=PROXIED_HEADERS) as client:
        client.post("sign-in", data={"password": PASSWORD})
        copied_headers = PROXIED_HEADERS | {"Cookie": f"clipjury_owner={client.cookies['clipjury_owner']}"}
        assert httpx.get(f"{site.url}download/labels.csv", headers=copied_headers).status_code == 200
        client.post("sign-out")
    assert httpx.get(f"{site.url}download/labels.csv", headers=copied_headers).status_code == 403


def test_gradios_other_routes_are_denied_to_visitors(site):
    public_routes = re.compile(
        r"/gradio_api/(info|openapi.json|startup-events|app_id|queue/data|upload|cancel|reset|heartbeat|call/)"
    )
    paths = [re.sub(r"{.*?}", "x", path) for path in site.blocks.app.openapi()["paths"]]
    private_paths = [path for path in paths if path.startswith("/gradio_api") and not public_routes.match(path)]
    assert "/gradio_api/file=x" in private_paths and "/gradio_api/component_server" in private_paths
    with httpx.Client(base_url=site.url, headers=PROXIED_HEADERS) as client:
        for path in private_paths:
            assert {client.request(method, path, json={}).status_code for method in ("GET", "POST")} == {403}, path


def test_a_visitor_can_name_only_a_visitors_upload_which_is_soon_deleted(site, monkeypatch):
    monkeypatch.setattr(guest_uploads, "RETENTION_SECONDS", 3)
    index, directory = find_endpoint_index(site, "score"), site.workspace.persistent_directory.parent
    (owner_path,) = httpx.post(f"{site.url}gradio_api/upload", files={"files": ("owners.mp4", b"1")}).json()
    with httpx.Client(base_url=site.url, headers=PROXIED_HEADERS) as client:
        for path in (owner_path, str(directory / "topsecret.mp4"), f"{site.url}config"):
            assert call_handler(client, index, [{"path": path}, None, None])[0] == 403
        (visitor_path,) = client.post("gradio_api/upload", files={"files": ("own.mp4", b"2")}).json()
        assert "own.mp4 is not a video" in call_handler(client, index, [{"path": visitor_path}, None, None])[1]
        assert client.get(f"gradio_api/file={visitor_path}").status_code == 403
        time.sleep(guest_uploads.RETENTION_SECONDS + 1)
        assert call_handler(client, index, [{"path": visitor_path}, None, None])[0] == 403
    assert [path.name for path in (directory / "gradio").rglob("*.mp4")] == ["owners.mp4"]


def test_the_size_and_rate_of_a_visitors_requests_are_limited(site, monkeypatch):
    monkeypatch.setattr("clipjury.components.server.middleware.VISITOR_UPLOAD_MEGABYTES", 0.01)
    with httpx.Client(base_url=site.url, headers={"X-Forwarded-For": "192.0.2.2"}) as client:
        assert client.post("gradio_api/upload", files={"files": ("big.txt", bytes(20_000))}).status_code == 413
        chunked_body = iter([json.dumps("x" * 200_000).encode()])
        assert client.post("gradio_api/queue/join", content=chunked_body).status_code == 413
        statuses = [client.post("gradio_api/upload", files={"files": ("a.txt", b"a")}).status_code for _ in range(30)]
        assert statuses == [200] * 29 + [429]
        responses = [client.post("sign-in", data={"password": password}) for password in [*"0123456789", PASSWORD]]
        assert "too many wrong passwords" in responses[-1].text and not client.cookies
