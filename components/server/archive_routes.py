"""The owner's downloads of files that may be too large for memory: a backup, a scorer version and file lists."""

from datetime import UTC, datetime
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...backend.errors import UserError
from ...backend.reporting.threshold import ThresholdConfig, split_library
from ...backend.reporting.threshold_export import export_split
from ...backend.scoring.versions import export_version
from ...backend.workspace.backup import create_backup
from ...backend.workspace.workspace import Workspace
from .middleware import get_role
from .responses import convert_user_errors, create_download_response


def create_archive_routes(workspace: Workspace) -> list[Route]:
    @convert_user_errors(HTTPStatus.BAD_REQUEST)
    def download_backup(request: Request) -> Response:
        file_name = f"clipjury-backup-{datetime.now(UTC):%Y-%m-%d-%H%M}.zip"
        return create_download_response(
            workspace, file_name, lambda path: create_backup(workspace, get_role(request), path)
        )

    @convert_user_errors(HTTPStatus.BAD_REQUEST)
    def download_version(request: Request) -> Response:
        version = request.path_params["version"]
        return create_download_response(
            workspace,
            f"clipjury-{version}.safetensors",
            lambda path: export_version(workspace, get_role(request), version, path),
        )

    @convert_user_errors(HTTPStatus.BAD_REQUEST)
    def download_file_list(request: Request) -> Response:
        selection, suffix = request.path_params["selection"], request.path_params["suffix"]
        if selection not in ("kept", "dropped", "all"):
            raise UserError(f"Unknown list {selection!r}: expected kept, dropped or all.")
        split = split_library(workspace, get_role(request), _parse_threshold_query(request))
        return create_download_response(
            workspace, f"clipjury-{selection}.{suffix}", lambda path: export_split(split, {selection: path})
        )

    return [
        Route("/archive/backup", download_backup),
        Route("/archive/versions/{version}", download_version),
        Route("/archive/threshold/{selection}.{suffix}", download_file_list),
    ]


def _parse_threshold_query(request: Request) -> ThresholdConfig:
    query = request.query_params
    try:
        threshold = float(query.get("threshold", ""))
    except ValueError:
        raise UserError("The parameter threshold must be a number.") from None
    return ThresholdConfig(
        threshold,
        query.get("search", ""),
        drop_stills="drop_stills" in query.getlist("drop"),
        drop_thumbnails="drop_thumbnails" in query.getlist("drop"),
        version=query.get("version"),
    )
