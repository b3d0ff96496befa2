"""VBench's eval_results.json: for each dimension, the mean and then a result for each video."""

from dataclasses import replace
from typing import Any

from ..sheet import build_record_sheet
from ..source import TableSource
from ..table import LabelTable
from .score_columns import read_score_columns


def _is_dimension(value: Any) -> bool:
    match value:
        case [_, [{"video_path": _, "video_results": _}, *_], *_]:
            return True
    return False


def read_vbench(source: TableSource) -> list[LabelTable] | None:
    if not isinstance(source.document, dict) or not any(map(_is_dimension, source.document.values())):
        return None
    tables = []
    for dimension, value in source.document.items():
        if _is_dimension(value):
            # Dimensions such as dynamic_degree give a boolean for each video.
            scores = ((result["video_path"], result["video_results"]) for result in value[1])
            records = (
                {"file": path, dimension: int(score) if isinstance(score, bool) else score} for path, score in scores
            )
            options = replace(source.options, column=dimension, model=f"vbench {dimension}")
            tables += read_score_columns(
                replace(source, sheet=build_record_sheet(enumerate(records, 1)), options=options)
            )
    return tables
