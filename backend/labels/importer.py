"""Previewing and importing a label file."""

__lazy_modules__ = ["clipjury.backend.library.videos"]  # it loads torch

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from ...db import batches, imports, video_files
from ...db.tables import Import
from ...db.video_files import TagPriority
from ..errors import Hint, UserError
from ..label_formats.parser import list_column_headers, read_tables
from ..label_formats.table import IDENTITY_FIELDS
from ..library.videos import add_videos
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .batch_writer import apply_plan
from .import_plan import ImportChoice, TablePlan, plan_table
from .import_results import EarlierImport, ImportPreview, ImportResult, build_conflict_error
from .question_matching import resolve_question_name
from .video_matching import LabelFile, LibraryMatch, ResolvedTable, VideoResolver

NO_CHOICE = ImportChoice()


def list_file_columns(role: Role, path: Path) -> list[str]:
    role.require(Role.OWNER, "import labels")
    return list_column_headers(path)


def preview_import(
    workspace: Workspace, role: Role, file: LabelFile, choice: ImportChoice = NO_CHOICE
) -> ImportPreview:
    """Return what `import_labels` would do. Nothing is stored, and no video is decoded."""
    role.require(Role.OWNER, "import labels")
    parts = _resolve_file(workspace, file)
    with workspace.sessions() as session:
        return _build_preview(session, parts, _plan_parts(session, parts, file, choice), file)


def import_labels(
    workspace: Workspace, role: Role, file: LabelFile, progress: Progress, choice: ImportChoice = NO_CHOICE
) -> ImportResult:
    """Add the file's videos, and store all of its labels or none. A label without a video stays pending."""
    role.require(Role.OWNER, "import labels")
    parts = _resolve_file(workspace, file)
    with workspace.sessions() as session:  # fail before the slow step
        for part in parts:
            resolve_question_name(session, part.table, file.options)
    failures = []
    if paths := [path for part in parts for path in part.paths.values()]:
        add_result = add_videos(workspace, role, paths, progress, infer_layout=False)
        matches = {path: LibraryMatch(row.video_id, row.id) for path, row in add_result.files_by_path.items()}
        parts, failures = [_apply_matches(part, matches) for part in parts], add_result.failures

    with workspace.write_transaction() as session:
        record = Import(
            name=file.path.name.encode(errors="replace").decode(),
            added=0,
            changed=0,
            removed=0,
            batch_ids=[],
            replaced={},
        )
        session.add(record)
        session.flush()  # takes the write lock, so that the plans stay valid
        plans = _plan_parts(session, parts, file, choice)
        preview = _build_preview(session, parts, plans, file)
        if preview.needs_choice:
            raise build_conflict_error(file.path.name, preview.earlier_imports)
        for plan in plans:
            if not plan.is_noop:
                apply_plan(session, record, plan, file.path)
        is_repeat = bool(plans) and not preview.changes_labels
        overwrites_tags = choice.mode == "replace" or not (is_repeat or parts[0].table.is_export)
        tag_changes = _store_tags(session, parts, overwrites_tags)
        record.replaced = record.replaced | {"tags": tag_changes}
        if not (preview.changes_labels or tag_changes):
            session.delete(record)
        own_batch_ids = {*record.batch_ids, *(plan.target.batch.id for plan in plans if plan.target)}
        other_video_ids = batches.list_video_ids_of_other_batches(session, own_batch_ids)
    return ImportResult(
        **vars(preview),
        failures=failures,
        already_imported=is_repeat,
        updated=preview.changes_labels and (preview.added < preview.labels or preview.removed > 0),
        labelled_elsewhere=len(other_video_ids & {video_id for part in parts for video_id in part.video_ids.values()}),
        retagged=sum(any(old_value for old_value, *_ in tags.values()) for tags in tag_changes.values()),
    )


def _resolve_file(workspace: Workspace, file: LabelFile) -> list[ResolvedTable]:
    resolver = VideoResolver(workspace, file)
    tables = read_tables(file.path, file.options, resolver.count_matches)
    if file.options.question and (sum(table.kind != "scores" for table in tables) > 1 or tables[0].batch):
        hint = Hint("Omit --question, or pick one --column.", "Clear the Question box.", "Omit question=.")
        raise UserError(f"{file.path.name} names its own questions.", hint=hint)
    return [resolver.resolve_table(table) for table in tables]


def _apply_matches(part: ResolvedTable, matches_by_path: Mapping[Path, LibraryMatch]) -> ResolvedTable:
    """Replace the paths by the library files that they became. An unreadable file leaves its item unmatched."""
    matches = {name: match for name, match in part.library_matches.items() if name not in part.paths}
    matches |= {name: matches_by_path[path] for name, path in part.paths.items() if path in matches_by_path}
    return replace(part, paths={}, library_matches=matches)


def _plan_parts(session: Session, parts: list[ResolvedTable], file: LabelFile, choice: ImportChoice) -> list[TablePlan]:
    return [
        plan_table(
            session,
            part.table,
            resolve_question_name(session, part.table, file.options),
            part.video_ids,
            file.path,
            choice,
        )
        for part in parts
        if part.table.kind != "tags"
    ]


def _store_tags(session: Session, parts: list[ResolvedTable], overwrite: bool) -> video_files.TagChanges:
    """A fallback tag, such as a source that is derived from the prompt, only fills a gap, and any tag overrides it."""
    stated_tags: dict[int, dict[str, str]] = {}
    fallback_tags: dict[int, dict[str, str]] = {}
    for part in parts:
        for item_name, (_, file_id) in part.library_matches.items():
            for name, value in part.table.item_metadata[item_name].items():
                if file_id and name not in IDENTITY_FIELDS:
                    destination = fallback_tags if name in part.table.fallback_tags else stated_tags
                    destination.setdefault(file_id, {})[name] = value
    changes = video_files.set_tags(session, stated_tags, TagPriority.USER, overwrite)
    filled = video_files.set_tags(session, fallback_tags, TagPriority.LAYOUT, overwrite=False)
    return changes | {key: changes.get(key, {}) | tags for key, tags in filled.items()}


def _list_earlier_imports(session: Session, plans: list[TablePlan]) -> list[EarlierImport]:
    """Sum the differences over a file's tables, for the latest import into each related batch."""
    import_ids = {
        batch_id: record.id for record in reversed(imports.list_imports(session)) for batch_id in record.batch_ids
    }
    counts: dict[tuple[int | None, str], list[tuple[int, ...]]] = {}
    for plan in plans:
        for diff in plan.alternatives:
            removed_count = 0 if plan.table.batch else len(diff.removed_ids)
            key = import_ids.get(diff.batch.id), diff.batch.name
            counts.setdefault(key, []).append(
                (diff.unchanged_count, len(diff.changes), removed_count, len(diff.added_positions))
            )
    return [EarlierImport(*key, *map(sum, zip(*rows, strict=True))) for key, rows in counts.items()]


def _join_distinct(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _build_preview(
    session: Session, parts: list[ResolvedTable], plans: list[TablePlan], file: LabelFile
) -> ImportPreview:
    tables = [part.table for part in parts]
    tag_names = (name for table in tables for metadata in table.item_metadata.values() for name in metadata)
    return ImportPreview(
        kind=_join_distinct(table.kind for table in tables),
        video_column=tables[0].video_column,
        column=_join_distinct(table.column for table in tables),
        question=_join_distinct(resolve_question_name(session, table, file.options) for table in tables),
        scale=_join_distinct(str(table.scale) for table in tables),
        labels=sum(len(table.rows) for table in tables),
        raters=len({rater for table in tables for rater in table.rows["rater"].unique() if rater}),
        matched=len({video for part in parts for video in (part.paths | part.library_matches).values()}),
        unmatched=list(dict.fromkeys(name for part in parts for name in part.unmatched_names)),
        tags=[name for name in dict.fromkeys(tag_names) if name not in IDENTITY_FIELDS],
        notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        added=sum(plan.added_count for plan in plans),
        changed=sum(plan.changed_count for plan in plans),
        removed=sum(plan.removed_count for plan in plans),
        kept=sum(plan.kept_count for plan in plans),
        earlier_imports=_list_earlier_imports(session, plans),
        needs_choice=any(plan.needs_choice for plan in plans),
    )
