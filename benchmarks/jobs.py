"""The leaderboard, the report and the filter, through each interface, on a synthetic library of rated encodes."""

import argparse
import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gradio_client import Client
from playwright.sync_api import Page

from ..backend.api.functions import open_workspace
from ..backend.files import compute_content_hash
from ..backend.library.demo import DEMO_DIRECTORY
from ..backend.workspace.workspace import Workspace
from ..components.rendering.python_api import write_report
from .common import print_table, time_call
from .interfaces import pages, synthetic
from .interfaces.processes import run_server, time_workspace_command

SYSTEM_BITRATE_RATIOS = {"x264": 1.0, "x265": 0.7}
CRFS = (20, 26, 32, 38, 44)
PATTERN = "{system}/{source}_crf{crf}"
BASELINE, TARGET = "x264", 3.2
RATED_VIDEO_COUNT = 200
INTERFACES = ("command", "Python", "HTTP", "page")


def write_encodes(workspace: Workspace, directory: Path, video_count: int) -> Path:
    """Write encodes with cached features, and return a table that rates the first of them."""
    best, worst = (synthetic.load_demo_features(DEMO_DIRECTORY / f"signer_crf{crf}.mp4") for crf in (21, 45))
    rng, content, ratings = np.random.default_rng(0), synthetic.TEMPLATE_CLIP.read_bytes(), {}
    encodes = itertools.product(range(video_count), SYSTEM_BITRATE_RATIOS.items(), CRFS)
    for index, (source_index, (system, ratio), crf) in enumerate(itertools.islice(encodes, video_count)):
        path = directory / system / f"scene{source_index}_crf{crf}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(synthetic.append_padding(content, index))
        weight = (CRFS[-1] - crf) / (CRFS[-1] - CRFS[0]) + rng.normal(0, 0.03)
        info = replace(worst.info, stream_bytes=round(2e7 * ratio * 2 ** (-crf / 6) * rng.lognormal(0, 0.1)))
        features = synthetic.blend_features(best, worst, weight, source_index, info)
        workspace.feature_cache.save(compute_content_hash(path), features)
        ratings[f"{system}/{path.name}"] = round(2 + 2.4 * weight + rng.normal(0, 0.15), 2)
    pd.Series(ratings, name="mos").head(RATED_VIDEO_COUNT).to_csv(directory / "ratings.csv", index_label="file")
    return directory / "ratings.csv"


def time_commands(directory: Path, ratings_path: Path) -> Iterator[pages.Timing]:
    run = partial(time_workspace_command, directory / "workspace")
    yield "add and tag, with cached features", run("add", directory / "videos", "--pattern", PATTERN)
    run("labels", "import", ratings_path)
    yield "leaderboard with BD-rate", run("leaderboard")
    yield "… a baseline and a target", run("leaderboard", "--baseline", BASELINE, "--target", TARGET)
    yield "a table for a paper", run("leaderboard", "--format", "latex")
    yield "report", run("report", directory / "command.html")
    yield "filter", run("filter", "--table", directory / "split.csv")
    yield "a row for every file, first time", run("score", directory / "videos", "--csv")
    yield "… again", run("score", directory / "videos", "--csv")


def _time_calls(calls: dict[str, Callable[[], object]]) -> Iterator[pages.Timing]:
    return ((name, time_call(call)) for name, call in calls.items())


def time_python(directory: Path) -> Iterator[pages.Timing]:
    with open_workspace(directory / "workspace") as client:
        yield from _time_calls(
            {
                "leaderboard with BD-rate": client.get_leaderboard,
                "… a baseline and a target": partial(client.get_leaderboard, baseline=BASELINE, target=TARGET),
                "a table for a paper": client.get_leaderboard_table,
                "report": partial(write_report, directory / "python.html", workspace=directory / "workspace"),
                "filter": client.filter_videos,
                "… again": partial(client.score_table, directory / "videos"),
            }
        )


def time_http(address: str) -> Iterator[pages.Timing]:
    client = Client(address, verbose=False, analytics_enabled=False)
    get_leaderboard = partial(client.predict, api_name="/leaderboard")
    return _time_calls(
        {
            "leaderboard with BD-rate": get_leaderboard,
            "… a baseline and a target": partial(get_leaderboard, baseline=BASELINE, target=TARGET),
            "report": partial(client.predict, api_name="/report"),
        }
    )


def time_page(page: Page, address: str) -> Iterator[pages.Timing]:
    def time_click(text: str, selector: str = "#leaderboard") -> float:
        return pages.time_text_change(page, f"clickText('button', '{text}')", selector)

    yield "leaderboard with BD-rate", pages.time_tab(page, "Leaderboard", "#leaderboard")[1]
    yield "a table for a paper", time_click("LaTeX")
    page.locator("[name=option-baseline]").select_option(BASELINE)
    page.locator("[name=option-target]").fill(str(TARGET))
    yield "… a baseline and a target", time_click("Apply")
    yield "report", time_call(lambda: page.request.get(f"{address}download/report.html", timeout=0).body())
    pages.time_tab(page, "Library", "#library-table tbody")
    yield "filter", time_click("Keep or drop", "#threshold")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, required=True, help="a scratch directory")
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 10_000])
    arguments = parser.parse_args()
    for video_count in arguments.sizes:
        shutil.rmtree(directory := arguments.workspace.resolve() / "jobs" / str(video_count), ignore_errors=True)
        ratings_path = write_encodes(Workspace(directory / "workspace"), directory / "videos", video_count)
        columns = [dict(time_commands(directory, ratings_path)), dict(time_python(directory))]
        with run_server(directory / "workspace") as address, pages.open_chromium_page() as page:
            pages.open_app(page, address)
            page.keyboard.press("Space")  # pauses the player, which would take CPU time from the server
            columns += [dict(time_http(address)), dict(time_page(page, address))]
        rows = ([name, *(column.get(name) for column in columns)] for name in columns[0])
        print_table(f"Seconds with {video_count:,} videos", ["feature", *INTERFACES], rows)


if __name__ == "__main__":
    main()
