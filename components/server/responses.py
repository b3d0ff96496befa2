"""The routes' error adapter, and their responses for media and downloads."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, JSONResponse, Response

from ...backend.errors import PermissionDeniedError, UserError, translate_os_errors
from ...backend.library.media import MediaFile
from ...backend.workspace.workspace import Workspace

SIGN_IN_HEADER = "X-ClipJury-Sign-In"  # makes `web/sign_in_prompt.js` ask the user to sign in


class HttpError(UserError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def create_error_response(error: UserError, default_status: HTTPStatus) -> Response:
    message = error.format_message("web")
    content = {"error": message, "detail": message}  # Gradio's clients read `detail`
    if isinstance(error, PermissionDeniedError):
        return JSONResponse(content, HTTPStatus.FORBIDDEN, {SIGN_IN_HEADER: "required"})
    return JSONResponse(content, error.status if isinstance(error, HttpError) else default_status)


def convert_user_errors[**Parameters](
    default_status: HTTPStatus,
) -> Callable[[Callable[Parameters, Response]], Callable[Parameters, Response]]:
    """Return a decorator that converts an endpoint's `UserError` or `OSError` into a JSON response."""

    def decorate_endpoint(endpoint: Callable[Parameters, Response]) -> Callable[Parameters, Response]:
        @wraps(endpoint)
        def call_endpoint(*arguments: Parameters.args, **options: Parameters.kwargs) -> Response:
            try:
                with translate_os_errors():
                    return endpoint(*arguments, **options)
            except UserError as error:
                return create_error_response(error, default_status)

        return call_endpoint

    return decorate_endpoint


def create_media_response(media_file: MediaFile, etag: str) -> Response:
    """Serve `media_file` with fixed validators. The default ones reveal its modification time, and so its system."""
    headers = {
        "ETag": f'"{etag}"',
        "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT",
        "Cache-Control": "private, max-age=3600",
    }
    return FileResponse(media_file.path, media_type=media_file.media_type, headers=headers)


def create_download_response(workspace: Workspace, file_name: str, write_file: Callable[[Path], object]) -> Response:
    """Stream the file that `write_file` creates at a temporary path with the suffix of `file_name`."""
    # If writing fails or the client disconnects, the directory's finalizer deletes it.
    directory = TemporaryDirectory(prefix=".download-", dir=workspace.local_directory)
    write_file(path := Path(directory.name, f"download{Path(file_name).suffix}"))
    cleanup = BackgroundTask(directory.cleanup)
    return FileResponse(path, filename=file_name, headers={"Cache-Control": "no-store"}, background=cleanup)
