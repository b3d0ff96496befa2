"""The owner's and visitors' routes: media, downloads, signing in and out, and static files."""

from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from ...backend.errors import UserError, translate_os_errors
from ...backend.hub import environment
from ...backend.labels.exporter import export_labels
from ...backend.library import guest_uploads, media
from ...backend.reporting.options import LeaderboardOptions
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import WEB_DIRECTORY, render_template
from ..rendering.report import render_report
from .auth import OWNER_COOKIE, Authenticator, is_same_origin
from .cookies import set_cookie
from .middleware import get_principal, get_role
from .responses import convert_user_errors, create_download_response, create_media_response
from .sessions import SESSION_LIFETIME_SECONDS

MEDIA_LOADERS = {
    "": media.get_browser_file,
    "frames": media.get_frame_times_file,
    "thumbnail": media.get_thumbnail_file,
}
STATIC_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def create_routes(workspace: Workspace, authenticator: Authenticator) -> list[Route]:
    static_paths = {path.name: path for path in WEB_DIRECTORY.iterdir() if path.suffix in STATIC_MEDIA_TYPES}

    @convert_user_errors(HTTPStatus.NOT_FOUND)
    def serve_media(request: Request) -> Response:
        token, part = request.path_params["token"], request.path_params.get("part", "")
        if part not in MEDIA_LOADERS:
            raise UserError(f"A video has no part {part!r}.")
        principal = get_principal(request)
        if upload := guest_uploads.find_guest_upload(workspace, token, principal.browser):
            location = upload.temporary_workspace, upload.video
        else:
            location = workspace, media.get_visible_video(workspace, principal.role, token)
        return create_media_response(MEDIA_LOADERS[part](*location), token + part)

    @convert_user_errors(HTTPStatus.BAD_REQUEST)
    def serve_download(request: Request) -> Response:
        name, suffix, role = request.path_params["name"], request.path_params["suffix"], get_role(request)
        file_name = f"clipjury-{name}.{suffix}"
        if (name, suffix) == ("report", "html"):
            query = request.query_params
            options = LeaderboardOptions.parse(query)
            report = render_report(workspace, role, title=query.get("title"), note=query.get("note"), options=options)
            return create_download_response(
                workspace, file_name, lambda path: path.write_text(report, encoding="utf-8")
            )
        return create_download_response(workspace, file_name, partial(export_labels, workspace, role, name))

    async def sign_in(request: Request) -> Response:
        if request.method != "POST":
            return _render_sign_in_page(None)
        password = parse_qs((await request.body()).decode(errors="replace")).get("password", [""])[0]
        try:
            with translate_os_errors():
                cookie = authenticator.sign_in(request, password)
        except UserError as error:
            return _render_sign_in_page(error.format_message("web"))
        if cookie is None:
            return _render_sign_in_page("That is not the owner's password.")
        return _redirect_to_home(request, cookie, SESSION_LIFETIME_SECONDS)

    @convert_user_errors(HTTPStatus.FORBIDDEN)
    def sign_out(request: Request) -> Response:
        if not is_same_origin(request):
            raise UserError("Sign out from ClipJury's own page.")
        authenticator.sign_out(request)
        return _redirect_to_home(request, "", max_age_seconds=0)

    async def serve_static_file(request: Request) -> Response:
        if (path := static_paths.get(request.path_params["name"])) is None:
            return Response(status_code=HTTPStatus.NOT_FOUND)
        return FileResponse(path, media_type=STATIC_MEDIA_TYPES[path.suffix], headers={"Cache-Control": "no-cache"})

    return [
        Route(f"/{media.ROUTE}/{{token}}", serve_media),
        Route(f"/{media.ROUTE}/{{token}}/{{part}}", serve_media),
        Route("/download/{name}.{suffix}", serve_download),
        Route("/sign-in", sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_out, methods=["POST"]),
        Route("/web/{name}", serve_static_file),
    ]


def _render_sign_in_page(error_message: str | None) -> Response:
    page = render_template("sign_in", error_message=error_message, has_hub_login=environment.has_hub_login())
    return HTMLResponse(page, HTTPStatus.FORBIDDEN if error_message else HTTPStatus.OK)


def _redirect_to_home(request: Request, owner_cookie: str, max_age_seconds: int) -> Response:
    response = RedirectResponse("./", HTTPStatus.SEE_OTHER)
    set_cookie(request, response.headers, OWNER_COOKIE, owner_cookie, max_age_seconds)
    return response
