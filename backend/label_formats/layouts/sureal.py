"""The JSON data sets of Netflix's SUREAL."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..sheet import build_record_sheet
from ..source import TableSource
from ..table import LabelTable
from .plain import read_plain_table


def read_sureal(source: TableSource) -> list[LabelTable] | None:
    if not isinstance(source.document, dict) or "dis_videos" not in source.document:
        return None
    return read_plain_table(replace(source, sheet=build_record_sheet(enumerate(_iterate_records(source.document), 1))))


def _iterate_records(dataset: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """`os` holds a video's ratings: a list by rater, or a mapping from rater names, with lists for repeats."""
    source_names = {video.get("content_id"): video.get("content_name") for video in dataset.get("ref_videos", [])}
    for video in dataset["dis_videos"]:
        record = {"file": video["path"], "source": source_names.get(video.get("content_id")) or video.get("content_id")}
        if "os" not in video:
            yield record | (
                {"dmos": video["dmos"]} if "dmos" in video else {"mos": video.get("mos") or video["groundtruth"]}
            )
            continue
        for rater, scores in video["os"].items() if isinstance(video["os"], dict) else enumerate(video["os"]):
            for score in scores if isinstance(scores, list) else [scores]:
                yield record | {"rater": rater, "score": score}
