"""The attributes of the app's cookies."""

from http.cookies import SimpleCookie

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection

from ...backend.hub import environment


def set_cookie(request: HTTPConnection, headers: MutableHeaders, name: str, value: str, max_age_seconds: int) -> None:
    """Add an HttpOnly cookie to the response `headers`. A `max_age_seconds` of 0 deletes it."""
    is_embedded = environment.is_space()  # the hub shows a Space in a cross-site frame
    is_https = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    cookie = SimpleCookie({name: value})[name]
    cookie["max-age"], cookie["path"], cookie["httponly"] = max_age_seconds, "/", True
    cookie["secure"], cookie["samesite"] = is_https or is_embedded, "None" if is_embedded else "Lax"
    # `http.cookies` and Starlette accept Partitioned only from Python 3.14 on, and a Space runs 3.12.
    headers.append("Set-Cookie", cookie.OutputString() + ("; Partitioned" if is_embedded else ""))
