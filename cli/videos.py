"""List, tag, remove and restore the library's videos."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..backend.workspace.roles import Role
from .output import format_number, format_table
from .runner import GlobalOptions

if TYPE_CHECKING:
    from ..backend.library.search import LibraryEntry

SEARCH_HELP = "Words in the name or the tags, and exact tags such as crf=28."
SelectedPaths = Annotated[
    list[Path] | None, typer.Argument(help="Files or directories of the library.", readable=False, show_default=False)
]
Search = Annotated[str, typer.Option(help=SEARCH_HELP, show_default=False)]


def run_list(
    options: GlobalOptions,
    search: Search = "",
    fault: Annotated[str | None, typer.Option(help="Only videos with this fault, such as frozen.")] = None,
    cause: Annotated[str | None, typer.Option(help="Only videos that lose points to this cause, such as blur.")] = None,
    sort: Annotated[str, typer.Option(help="score, bitrate, name, source or system.")] = "score",
    limit: Annotated[int | None, typer.Option(min=1, help="The maximum number of videos.")] = None,
    removed: Annotated[bool, typer.Option("--removed", help="List the removed videos instead.")] = False,
) -> None:
    """List the videos with their scores and tags."""
    from ..backend.library.search import LibraryQuery, list_library

    query = LibraryQuery(search, sort, sort in ("score", "bitrate"), removed=removed, fault=fault, cause=cause)
    listing = list_library(options.open_workspace(), Role.OWNER, query, limit)
    tag_names = list(dict.fromkeys(name for entry in listing.entries for name in entry.tags))
    rows = [
        [
            entry.path,
            format_number(entry.scored.score if entry.scored else None, ".2f"),
            *(entry.tags.get(name, "") for name in tag_names),
            _describe_problems(entry),
        ]
        for entry in listing.entries
    ]
    lines = format_table(["file", "score", *tag_names, ""], *rows) if rows else []
    lines.append(f"{len(rows):,} of {listing.match_count:,} videos, scored by {listing.scorer}.")
    options.print_result({"videos": listing.entries, "total": listing.match_count}, lines)


def _describe_problems(entry: "LibraryEntry") -> str:
    return ", ".join(filter(None, [entry.file_status, *entry.faults, *entry.causes]))


def run_tag(
    options: GlobalOptions,
    assignments: Annotated[
        list[str], typer.Option("--set", metavar="NAME=VALUE", help="A tag to set; NAME= clears it. Repeatable.")
    ],
    paths: SelectedPaths = None,
    search: Search = "",
) -> None:
    """Set tags. Adding the files again does not overwrite them."""
    from ..backend.library.name_patterns import parse_tag_assignments

    tags = parse_tag_assignments(assignments)
    file_count = options.run(lambda client: client.tag_videos(paths or [], tags=tags, search=search))
    options.print_result({"tagged": file_count}, [f"Tagged {file_count:,}."])


def run_remove(options: GlobalOptions, paths: SelectedPaths = None, search: Search = "") -> None:
    """Remove videos from the library. No file or label is deleted."""
    from ..backend.library.selection import select_file_ids
    from ..backend.library.videos import count_labels, set_removed

    workspace = options.open_workspace()
    file_ids = select_file_ids(workspace, Role.OWNER, paths or [], search)
    label_count = count_labels(workspace, Role.OWNER, file_ids)
    set_removed(workspace, Role.OWNER, file_ids, removed=True)
    labels_clause = f"; {label_count:,} labels no longer count" if label_count else ""
    lines = [f"Removed {len(file_ids):,}{labels_clause}. `clipjury videos restore` undoes this."]
    options.print_result({"removed": len(file_ids), "labels": label_count}, lines)


def run_restore(options: GlobalOptions, paths: SelectedPaths = None, search: Search = "") -> None:
    """Restore removed videos, with their tags and labels."""
    file_count = options.run(lambda client: client.restore_videos(paths or [], search=search))
    options.print_result({"restored": file_count}, [f"Restored {file_count:,}."])


COMMANDS = {"list": run_list, "tag": run_tag, "remove": run_remove, "restore": run_restore}
