"""Finding the library's files from the paths and search terms that a user gives."""

from collections.abc import Sequence
from pathlib import Path

from ...db import file_search, video_files
from ..errors import UserError
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .file_store import get_origin
from .search import split_search


def select_file_ids(
    workspace: Workspace, role: Role, paths: Sequence[Path], search: str = "", removed: bool = False
) -> list[int]:
    """Return the active, or the `removed`, files that match one of `paths`, if any are given, and `search`.

    A path is a file, a directory, or the name of exactly one file. Matching nothing is an error.
    """
    role.require(Role.OWNER, "see the library")
    if not paths and not search.strip():
        raise UserError("No videos were selected. Give their paths, or a search.")
    with workspace.sessions() as session:
        ids_by_origin: dict[str, list[int]] = {}
        for file_id, _, origin in video_files.list_names(session, removed):
            ids_by_origin.setdefault(origin, []).append(file_id)
        matching_ids = set(file_search.search_files(session, split_search(search)))
    description = "removed video" if removed else "video in the library"
    origins = [origin for path in paths for origin in _match_path(path, ids_by_origin, description)]
    file_ids = {file_id for origin in origins or ids_by_origin for file_id in ids_by_origin[origin]} & matching_ids
    if not file_ids:
        raise UserError(f"No {description} matches the search {search!r}.")
    return sorted(file_ids)


def _match_path(path: Path, ids_by_origin: dict[str, list[int]], description: str) -> list[str]:
    if (exact_origin := get_origin(path)) in ids_by_origin:
        return [exact_origin]
    directory = path.resolve().as_posix().rstrip("/") + "/"
    if origins := [origin for origin in ids_by_origin if origin.startswith(directory)]:
        return origins
    origins = [origin for origin in ids_by_origin if f"/{origin}".endswith(f"/{path.as_posix()}")]
    if not origins:
        raise UserError(f"No {description} is at or below {path}.")
    if len(origins) > 1:
        raise UserError(f"{path} matches {len(origins)} files, such as {origins[0]} and {origins[1]}. Give its path.")
    return origins
