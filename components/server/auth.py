"""Authentication: determines the role of each request."""

import hmac
import ipaddress
import os
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from ...backend.hub import environment
from ...backend.workspace.roles import Role
from ...backend.workspace.workspace import Workspace
from .rate_limits import RateLimiter
from .sessions import SessionStore

PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
PASSWORD_HEADER = "x-clipjury-password"
OWNER_COOKIE, BROWSER_COOKIE = "clipjury_owner", "clipjury_browser"


@dataclass(frozen=True)
class Principal:
    role: Role
    browser: str = ""  # a random id that distinguishes visitors
    signed_in: bool = False


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def is_same_origin(request: HTTPConnection) -> bool:
    """Return False for a request that another site initiated. Direct navigation and other clients count as same."""
    if fetch_site := request.headers.get("sec-fetch-site"):
        return fetch_site in ("same-origin", "none")
    origin = request.headers.get("origin") or request.headers.get("referer")
    return origin is None or urlsplit(origin).netloc in map(request.headers.get, ("host", "x-forwarded-host"))


def _is_local_request(request: HTTPConnection) -> bool:
    hostname = urlsplit(f"//{request.headers.get('host', '')}").hostname
    # By default nginx adds no proxy header, but it uses HTTP/1.0, which no browser does.
    is_proxied = any(header in request.headers for header in PROXY_HEADERS) or request.scope["http_version"] == "1.0"
    return is_loopback(request.client and request.client.host) and is_loopback(hostname) and not is_proxied


class Authenticator:
    def __init__(self, workspace: Workspace, always_sign_in: bool = False) -> None:
        self.always_sign_in = always_sign_in or environment.is_space()
        self.given_password = os.environ.get("CLIPJURY_OWNER_PASSWORD")
        self.password = self.given_password or secrets.token_urlsafe(12)
        self.public_url: str | None = None  # the URL for other machines, if it is known
        self._sessions = SessionStore(workspace.persistent_directory / "sessions", self.password)
        self._password_limiter = RateLimiter("wrong passwords", per_address_limit=10, total_limit=200)

    def authenticate(self, request: HTTPConnection) -> Principal:
        if not is_same_origin(request):
            return Principal(Role.VISITOR)
        browser_id = request.cookies.get(BROWSER_COOKIE, "")
        if not self.always_sign_in and _is_local_request(request):
            return Principal(Role.OWNER, browser_id)
        is_owner = (
            self._sessions.is_session_active(request.cookies.get(OWNER_COOKIE, ""))
            or self._find_hub_token(request) is not None
            or (PASSWORD_HEADER in request.headers and self._check_password(request, request.headers[PASSWORD_HEADER]))
        )
        return Principal(Role.OWNER if is_owner else Role.VISITOR, browser_id, signed_in=is_owner)

    def sign_in(self, request: HTTPConnection, password: str) -> str | None:
        """Return the value for OWNER_COOKIE, or None if `password` is wrong."""
        is_valid = is_same_origin(request) and self._check_password(request, password)
        return self._sessions.create_session() if is_valid else None

    def sign_out(self, request: HTTPConnection) -> None:
        """Revoke the sessions that `request` presents, including every copy of their cookies."""
        self._sessions.revoke_session(request.cookies.get(OWNER_COOKIE, ""))
        if (access_token := self._find_hub_token(request)) is not None:
            self._sessions.revoke_hub_token(access_token)
        request.scope.get("session", {}).clear()

    def _find_hub_token(self, request: HTTPConnection) -> str | None:
        """Return the access token of the owner's hub login, if `request` has one that is valid."""
        oauth_info = request.scope.get("session", {}).get("oauth_info", {})
        access_token = str(oauth_info.get("access_token"))
        is_valid = environment.is_owner(oauth_info) and not self._sessions.is_hub_token_revoked(access_token)
        return access_token if is_valid else None

    def _check_password(self, request: HTTPConnection, password: str) -> bool:
        self._password_limiter.check_limit(request)
        if not (is_correct := hmac.compare_digest(password.encode(), self.password.encode())):
            self._password_limiter.record_request(request)
        return is_correct
