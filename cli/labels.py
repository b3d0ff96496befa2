"""Import and export labels."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..backend.workspace.roles import Role
from .label_options import LabelOptions, TablePath, VideoDirectory, expand_label_options
from .options import ExportKind, Force
from .output import format_table
from .runner import GlobalOptions


@expand_label_options
def run_import(
    global_options: GlobalOptions,
    file: TablePath,
    label_options: LabelOptions,
    videos: VideoDirectory = None,
    replace: Annotated[
        bool, Option("--replace", help="The file corrects an earlier import, and replaces its labels.")
    ] = False,
    append: Annotated[bool, Option("--append", help="The file holds more labels; keep the earlier ones too.")] = False,
    import_id: Annotated[
        int | None, Option(metavar="ID", help="The import to replace, if several are similar.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The scores are this model's, not people's.")] = None,
    video: Annotated[str | None, Option(metavar="NAME", help="The video that a per-frame log describes.")] = None,
    tags_only: Annotated[bool, Option("--tags-only", help="No column is a score.")] = False,
) -> None:
    """Import MOS, ratings, pair votes, another model's scores or tags, and add the videos that they name."""
    from ..backend.labels.import_plan import ImportChoice

    mode = ImportChoice.from_flags(replace, append, import_id).mode
    table_options: dict[str, Any] = vars(label_options) | {"model": model, "video": video, "tags_only": tags_only}
    result = global_options.run(
        lambda client: client.import_labels(file, videos=videos, mode=mode, import_id=import_id, **table_options)
    )
    lines = [result.summary]
    if result.kept:
        lines.append("To take the file's values, pass --replace.")
    elif result.already_imported and result.earlier_imports:
        lines.append("If these are other raters' answers, pass --append.")
    else:
        lines.append("Next: clipjury leaderboard, or clipjury calibrate to train on people's labels")
    global_options.print_result(result, lines, result.failures)


def run_export(
    global_options: GlobalOptions,
    file: Annotated[Path, Argument(help="A .csv, .xlsx or .json file.")],
    what: Annotated[ExportKind, Option(help="labels: every raw label, for import elsewhere.")] = ExportKind.labels,
    force: Force = False,
) -> None:
    """Export labels, MOS or the model's scores."""
    from ..backend.labels.exporter import export_labels

    row_count = export_labels(global_options.open_workspace(), Role.OWNER, what.value, file, force)
    global_options.print_result({"file": str(file), "rows": row_count}, [f"Wrote {row_count} rows to {file}."])


def run_list(global_options: GlobalOptions) -> None:
    """List the imports, the latest first."""
    from ..backend.labels.import_history import list_imports

    records = list_imports(global_options.open_workspace(), Role.OWNER)
    rows = [
        (
            record.name,
            str(record.id),
            f"{record.created:%Y-%m-%d %H:%M}",
            *map(str, (record.added, record.changed, record.removed)),
        )
        for record in records
    ]
    global_options.print_result(
        {"imports": records}, format_table(("file", "id", "time (UTC)", "added", "changed", "removed"), *rows)
    )


def run_undo(
    global_options: GlobalOptions,
    import_id: Annotated[int | None, Argument(metavar="[ID]", help="From `labels list`. Default: the latest.")] = None,
) -> None:
    """Undo an import."""
    from ..backend.labels.import_history import undo_import

    record = undo_import(global_options.open_workspace(), Role.OWNER, import_id)
    restored_count = record.changed + record.removed
    message = f"Undid the import of {record.name}: deleted {record.added} labels, and restored {restored_count}."
    global_options.print_result(record, [message])


COMMANDS = {"import": run_import, "export": run_export, "list": run_list, "undo": run_undo}
