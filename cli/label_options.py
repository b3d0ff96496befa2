"""The options of every command that reads a label file."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from ..backend.label_formats.table import TableOptions
    from ..backend.labels.video_matching import LabelFile

TablePath = Annotated[Path, Argument(help="A label file: CSV, TSV, xlsx, JSON, JSON Lines or a metric's log.")]
VideoDirectory = Annotated[
    Path | None, Option(help="The directory of the table's videos. Default: the table's directory.")
]


@dataclass(frozen=True)
class LabelOptions:
    """The fields are those of `TableOptions`, whose module is too slow to import for `--help`."""

    question: Annotated[str | None, Option(help="The name of the question that the labels answer.")] = None
    column: Annotated[list[str] | None, Option(metavar="NAME", help="A column of scores. Repeat it for several.")] = (
        None
    )
    video_column: Annotated[str | None, Option(metavar="NAME", help="The column that names the rated videos.")] = None
    scale: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The minimum and maximum of the rating scale.")
    ] = None
    lower_is_better: Annotated[
        bool | None, Option("--lower-is-better/--higher-is-better", help="The direction of the scale.")
    ] = None
    rater_columns: Annotated[bool, Option("--rater-columns", help="Each numeric column holds one rater's scores.")] = (
        False
    )
    rater_rows: Annotated[
        bool, Option("--rater-rows", help="Each row holds one rater's scores, with a column for each video.")
    ] = False

    def to_table_options(self) -> "TableOptions":
        from ..backend.label_formats.table import TableOptions

        return TableOptions(**vars(self))

    def to_label_file(self, path: Path, video_directory: Path | None) -> "LabelFile":
        from ..backend.labels.video_matching import LabelFile

        return LabelFile(path, video_directory, self.to_table_options())


def expand_label_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the parameter `label_options` of `command` by one option for each field of `LabelOptions`."""
    option_parameters = inspect.signature(LabelOptions).parameters

    @wraps(command)
    def run_command(*arguments: Any, **options: Any) -> None:
        label_options = LabelOptions(**{name: options.pop(name) for name in option_parameters})
        command(*arguments, label_options=label_options, **options)

    own_parameters = [value for name, value in inspect.signature(command).parameters.items() if name != "label_options"]
    run_command.__signature__ = inspect.Signature([*own_parameters, *option_parameters.values()])  # type: ignore[attr-defined]
    return run_command
