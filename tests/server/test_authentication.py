"""The role of a request, and the lifetime of the owner's sessions."""

import time

import pytest
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection

from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace
from clipjury.components.server.auth import Authenticator
from clipjury.components.server.cookies import set_cookie


def make_request(client="127.0.0.1", http_version="1.1", session=None, **headers):
    headers = {"host": "127.0.0.1:7860"} | headers
    raw_headers = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "path": "/", "client": (client, 1), "http_version": http_version, "headers": raw_headers}
    return HTTPConnection(scope | {"session": session or {}})


def make_hub_request(lifetime_seconds=60, access_token="first", **user):
    oauth_info = {"expires_at": time.time() + lifetime_seconds, "userinfo": user, "access_token": access_token}
    return make_request(session={"oauth_info": oauth_info})


@pytest.fixture
def get_role(tmp_path):
    """Authenticates with a new Authenticator each time, as after a restart."""
    return lambda request, **options: Authenticator(Workspace(tmp_path), **options).authenticate(request).role


@pytest.fixture
def space_environment(monkeypatch):
    for name, value in {"SPACE_ID": "team/jury", "SPACE_AUTHOR_NAME": "team", "SPACE_CREATOR_USER_ID": "42"}.items():
        monkeypatch.setenv(name, value)


def test_without_a_password_only_a_local_same_origin_request_is_the_owners(get_role):
    local_requests = [
        make_request(),
        make_request("::1", host="[::1]:7860"),
        make_request(origin="http://127.0.0.1:7860", sec_fetch_site="same-origin"),
    ]
    other_requests = [
        make_request(origin="http://localhost:3000"),
        make_request(sec_fetch_site="cross-site"),
        make_request(sec_fetch_site="same-site"),
        make_request(host="rebound.example:7860", origin="http://rebound.example:7860"),
        make_request(x_forwarded_for="192.0.2.1"),
        make_request(http_version="1.0"),
        make_request("192.0.2.1"),
    ]
    assert set(map(get_role, local_requests)) == {Role.OWNER}
    assert {*map(get_role, other_requests), get_role(make_request(), always_sign_in=True)} == {Role.VISITOR}


def test_a_session_survives_a_restart_until_sign_out_or_a_new_password(get_role, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIPJURY_OWNER_PASSWORD", "secret")
    authenticator = Authenticator(Workspace(tmp_path))
    cookies = [authenticator.sign_in(make_request(), "secret") for _ in range(2)]
    laptop, phone = (make_request("192.0.2.1", cookie=f"clipjury_owner={cookie}") for cookie in cookies)
    assert (get_role(laptop), get_role(phone)) == (Role.OWNER, Role.OWNER)
    authenticator.sign_out(laptop)
    assert (get_role(laptop), get_role(phone)) == (Role.VISITOR, Role.OWNER)
    monkeypatch.setenv("CLIPJURY_OWNER_PASSWORD", "changed")
    assert get_role(phone) == Role.VISITOR


@pytest.mark.usefixtures("space_environment")
def test_on_a_space_only_the_owners_current_hub_login_counts(get_role, tmp_path):
    assert {get_role(make_hub_request(sub="42")), get_role(make_hub_request(preferred_username="team"))} == {Role.OWNER}
    other_requests = [
        make_request(),
        make_hub_request(),
        make_hub_request(sub="7", preferred_username="other"),
        make_hub_request(lifetime_seconds=-1, sub="42"),
    ]
    assert set(map(get_role, other_requests)) == {Role.VISITOR}
    Authenticator(Workspace(tmp_path)).sign_out(make_hub_request(sub="42"))
    assert get_role(make_hub_request(sub="42")) == Role.VISITOR
    assert get_role(make_hub_request(access_token="second", sub="42")) == Role.OWNER


@pytest.mark.usefixtures("space_environment")
def test_a_cookie_on_a_space_works_inside_the_hubs_frame():
    set_cookie(make_request(), headers := MutableHeaders(), "name", "value", max_age_seconds=5)
    expected = {"name=value", "HttpOnly", "Max-Age=5", "Path=/", "SameSite=None", "Secure", "Partitioned"}
    assert set(headers["set-cookie"].split("; ")) == expected
