"""Authorization of every request. Gradio's routes and handlers are denied to visitors unless they are allow-listed."""

import json
import re
import secrets
from collections.abc import Callable, Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...backend.errors import PermissionDeniedError
from ...backend.hub import environment
from ...backend.library import guest_uploads
from ...backend.workspace.roles import Role
from .auth import BROWSER_COOKIE, Authenticator, Principal
from .cookies import set_cookie
from .rate_limits import MAX_MESSAGE_BYTES, VISITOR_UPLOAD_MEGABYTES, RateLimiter
from .responses import HttpError, create_error_response
from .sessions import SESSION_LIFETIME_SECONDS

GRADIO_PREFIX = "/gradio_api/"
PUBLIC_READ_ROUTES = re.compile(
    r"(info|openapi\.json|startup-events|app_id|queue/data|upload_progress|(heartbeat|call)/[\w/-]+)/?"
)
CALL_ROUTE = re.compile(r"(?:queue/join|run/predict|(?:call/v2|call|run|api)/(?P<name>\w+))/?")
OWNER_ONLY_MESSAGE = "Only the owner may do that. Sign in first."


def allow_visitors[Handler: Callable[..., Any]](handler: Handler) -> Handler:
    """Allow anyone to call `handler`, which must pass the caller's role to the backend."""
    handler.is_public = True  # type: ignore[attr-defined]
    return handler


def get_principal(request: gr.Request | Request) -> Principal:
    scope = request.scope if isinstance(request, Request) else request.request.scope  # type: ignore[union-attr]
    principal: Principal = scope["principal"]
    return principal


def get_role(request: gr.Request | Request) -> Role:
    return get_principal(request).role


class AuthorizationMiddleware:
    def __init__(self, app: ASGIApp, authenticator: Authenticator, blocks: gr.Blocks) -> None:
        self._app, self._authenticator, self._blocks = app, authenticator, blocks
        self._upload_limiter = RateLimiter("uploads", per_address_limit=30, total_limit=150)
        self._scoring_limiter = RateLimiter("videos to score", per_address_limit=30, total_limit=150)
        self._visitor_upload_paths: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        send = partial(_send_with_headers, request, send)
        try:
            scope["principal"] = principal = self._authenticator.authenticate(request)
            if principal.role < Role.OWNER:
                receive, send = await self._authorize_visitor(request, send)
            await self._app(scope, receive, send)
        except (HttpError, PermissionDeniedError) as error:
            await create_error_response(error, HTTPStatus.FORBIDDEN)(scope, receive, send)

    async def _authorize_visitor(self, request: Request, send: Send) -> tuple[Receive, Send]:
        """Raise unless a visitor may make `request`, and return the ASGI channels with the limits applied."""
        _, gradio_prefix, route = request.scope["path"].partition(GRADIO_PREFIX)
        if request.method in ("GET", "HEAD"):
            if gradio_prefix and not PUBLIC_READ_ROUTES.fullmatch(route):
                raise PermissionDeniedError(OWNER_ONLY_MESSAGE)
            return request.receive, send
        if route == "upload":
            self._upload_limiter.record_request(request)
            return _limit_body_size(request, VISITOR_UPLOAD_MEGABYTES * 10**6), partial(self._record_uploads, send)
        body = await Request(request.scope, _limit_body_size(request, MAX_MESSAGE_BYTES)).body()
        if gradio_prefix and route not in ("cancel", "reset"):
            self._authorize_call(request, route, body)
        buffered_messages: list[Message] = [{"type": "http.request", "body": body}]

        async def replay_body() -> Message:
            return buffered_messages.pop() if buffered_messages else await request.receive()

        return replay_body, send

    def _authorize_call(self, request: Request, route: str, body: bytes) -> None:
        """Check a handler call before Gradio preprocesses its inputs, which can fetch a URL or copy a file."""
        try:
            payload = json.loads(body)
            handler_index, paths = payload.get("fn_index"), set(_iterate_file_paths(payload))
        except (ValueError, AttributeError, TypeError, RecursionError):
            raise PermissionDeniedError(OWNER_ONLY_MESSAGE) from None
        route_match = CALL_ROUTE.fullmatch(route)
        if route_match is None or not (handler_index is None or type(handler_index) is int):
            raise PermissionDeniedError(OWNER_ONLY_MESSAGE)
        handlers = [
            handler
            for index, handler in self._blocks.fns.items()
            if index == handler_index or (route_match["name"] and handler.api_name == route_match["name"])
        ]
        if not handlers or not all(getattr(handler.fn, "is_public", False) for handler in handlers):
            raise PermissionDeniedError(OWNER_ONLY_MESSAGE)
        if not paths <= self._visitor_upload_paths:
            minutes = guest_uploads.RETENTION_SECONDS // 60
            raise HttpError(HTTPStatus.FORBIDDEN, f"Upload the file first. An upload is kept for {minutes} minutes.")
        if paths:
            self._scoring_limiter.record_request(request)

    async def _record_uploads(self, send: Send, message: Message) -> None:
        if message["type"] == "http.response.body" and message.get("body", b"").startswith(b"["):
            self._visitor_upload_paths.update(paths := json.loads(message["body"]))
            guest_uploads.schedule_cleanup(partial(self._delete_uploads, paths))
        await send(message)

    def _delete_uploads(self, paths: list[str]) -> None:
        self._visitor_upload_paths.difference_update(paths)
        for path in paths:
            Path(path).unlink(missing_ok=True)


def _iterate_file_paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and "path" in value:
        yield value["path"]
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _iterate_file_paths(child)


def _limit_body_size(request: Request, limit_bytes: int) -> Receive:
    error = HttpError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        f"That is past the limit of {limit_bytes / 10**6:g} MB for anyone but the owner.",
    )
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise error
    received_bytes = 0

    async def receive_message() -> Message:
        nonlocal received_bytes
        message = await request.receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > limit_bytes:
            raise error
        return message

    return receive_message


async def _send_with_headers(request: Request, send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        headers = MutableHeaders(scope=message)
        frame_ancestors = "'self' https://huggingface.co" if environment.is_space() else "'self'"
        headers.append("Content-Security-Policy", f"frame-ancestors {frame_ancestors}")  # against clickjacking
        headers["X-Content-Type-Options"] = "nosniff"
        headers["Referrer-Policy"] = "same-origin"
        if request.scope["path"] == "/" and BROWSER_COOKIE not in request.cookies:
            set_cookie(request, headers, BROWSER_COOKIE, secrets.token_urlsafe(16), SESSION_LIFETIME_SECONDS)
    await send(message)
