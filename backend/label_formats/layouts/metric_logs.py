"""The per-frame logs of libvmaf and ffmpeg-quality-metrics. A video's score is the mean over its frames."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

import pandas as pd

from ...errors import UserError
from .. import column_aliases as aliases
from ..cell_values import is_infinite, is_missing, parse_numbers, reject_rows
from ..column_roles import resolve_column
from ..sheet import Sheet, build_record_sheet
from ..source import TableSource
from ..table import LabelTable
from .score_columns import read_score_columns

FRAME_COLUMNS = ("frame", "framenum", "frame_num")
SECONDARY_METRIC = re.compile(r".*_(u|v|cb|cr|bagging|\d{4})")  # chroma planes and bootstrap models
LOG_NAME_AFFIX = re.compile(r"^(lib)?vmaf[._-]+|[._-]+((lib)?vmaf|psnr|ssim|metrics)([._-]log)?$", re.IGNORECASE)


def read_libvmaf_log(source: TableSource) -> list[LabelTable] | None:
    match source.document:
        case Element(tag="VMAF") as root:
            frames = [frame.attrib for frame in root.iter("frame")]
        case {"frames": [{"metrics": _}, *_] as json_frames}:
            frames = [frame["metrics"] for frame in json_frames]
        case _:
            return None
    return _pool_frames(replace(source, sheet=build_record_sheet(enumerate(frames, 1))), video_column=None)


def read_ffmpeg_quality_metrics(source: TableSource) -> list[LabelTable] | None:
    """Read the frames and not `global`, which gives a lossless video a PSNR of 0."""
    document = source.document
    if not isinstance(document, dict) or "input_file_dist" not in document:
        return None
    metrics = (frames for frames in document.values() if isinstance(frames, list))
    records = (frame | {"file": document["input_file_dist"]} for frames in metrics for frame in frames)
    return _pool_frames(replace(source, sheet=build_record_sheet(enumerate(records, 1))), "file")


def read_frame_table(source: TableSource) -> list[LabelTable] | None:
    """Read the CSV log of either tool."""
    sheet = source.sheet
    has_frames = sheet.find_column([*FRAME_COLUMNS, "input_file_dist"])
    if not has_frames or sheet.find_column(aliases.OPINION_WORDS) or not _list_metric_columns(sheet):
        return None
    return _pool_frames(source, sheet.find_column(["input_file_dist", *aliases.VIDEO]))


def _list_metric_columns(sheet: Sheet) -> list[str]:
    columns = [name for name in sheet.cells.columns if aliases.is_model_name(name) and not aliases.is_statistic(name)]
    duplicates = {name.removesuffix("avg") + "y" for name in columns if name.endswith("_avg")}
    return [name for name in columns if name not in duplicates and not SECONDARY_METRIC.fullmatch(name)]


def _pool_frames(source: TableSource, video_column: str | None) -> list[LabelTable]:
    """A log without a column of video names describes `options.video`, or the video that it is named after."""
    cells, options = source.cells, source.options
    columns = [resolve_column(source, name, "column") for name in options.score_columns]
    if not (columns := columns or _list_metric_columns(source.sheet)):
        raise UserError("has no frame with a quality metric such as VMAF, PSNR or SSIM.")
    video_name = options.video or LOG_NAME_AFFIX.sub("", source.path.stem)
    names = cells[video_column] if video_column and not options.video else pd.Series(video_name, cells.index)
    tables = []
    for column in columns:
        values, is_lossless = parse_numbers(cells[column]), is_infinite(cells[column])
        is_invalid = values.isna() & ~is_lossless & ~is_missing(cells[column])
        reject_rows(is_invalid, cells[column], f"has {{}} as its {column}, which is not a number.")
        means = values.groupby(names, sort=False).mean()
        means = means.mask(means.isna() & is_lossless.groupby(names, sort=False).any(), float("inf"))
        sheet = build_record_sheet(enumerate(({"file": name, column: mean} for name, mean in means.items()), 1))
        model = (
            options.model if options.model and len(columns) == 1 else column.removesuffix("_avg").removeprefix("float_")
        )
        tables += read_score_columns(replace(source, sheet=sheet, options=replace(options, column=column, model=model)))
    if video_column or options.video or source.count_matches([video_name]):
        return tables
    note = f"The log names no video, so its scores are for {video_name!r}, after the log's file name."
    return [replace(table, notes=(*table.notes, note)) for table in tables]
