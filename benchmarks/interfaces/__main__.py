import itertools
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file
from playwright.sync_api import Page
from sqlalchemy import delete

from ...backend.scoring.registry import load_active_scorer
from ...backend.scoring.score_store import store_scores
from ...backend.workspace.workspace import Workspace
from ...db.tables import Score
from .. import interfaces
from ..common import create_parser, print_table, time_call
from . import crowd, pages, synthetic
from .pages import Timing
from .processes import run_server, time_workspace_command

MAX_BACKUP_VIDEO_COUNT = 10_000
_serial_numbers = itertools.count(time.time_ns())


def create_uncached_clips(data_directory: Path, output_directory: Path, clip_count: int) -> list[Path]:
    """KoNViD clips (8 s of 540p), each with unique padding, so that none has cached features."""
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir(parents=True)
    clips = itertools.cycle(sorted((data_directory / "konvid").glob("*.mp4")))
    for index, clip in zip(range(clip_count), clips, strict=False):
        (output_directory / f"new{index}.mp4").write_bytes(
            synthetic.append_padding(clip.read_bytes(), next(_serial_numbers))
        )
    return sorted(output_directory.iterdir())


def time_rescoring(workspace: Workspace) -> float:
    with workspace.write_transaction() as session:
        session.execute(delete(Score))
    return time_call(partial(store_scores, workspace, load_active_scorer(workspace)))


def time_commands(data_directory: Path, run_directory: Path, video_count: int) -> Iterator[Timing]:
    time_command = partial(time_workspace_command, run_directory / "workspace")
    small_table = synthetic.write_ratings(
        run_directory / "tables" / "few.csv", run_directory / "videos", min(video_count, 100), 300, "score"
    )
    large_table = synthetic.write_ratings(
        run_directory / "tables" / "many.csv", run_directory / "videos", min(video_count, 2000), 100_000, "motion"
    )
    yield "leaderboard, scoring every video first", time_command("leaderboard")
    yield "add, on the unchanged folder", time_command("add", run_directory / "videos")
    yield "score, one new clip", time_command("score", *create_uncached_clips(data_directory, run_directory / "new", 1))
    yield (
        "compare, two new clips",
        time_command("compare", *create_uncached_clips(data_directory, run_directory / "new", 2)),
    )
    yield "labels import, 300 ratings", time_command("labels", "import", small_table)
    yield "calibrate on them, and rank again", time_command("calibrate")
    yield "of that, ranking again", time_rescoring(Workspace(run_directory / "workspace"))
    yield "leaderboard", time_command("leaderboard")
    yield "filter", time_command("filter", "--table", run_directory / "split.csv", "--force")
    yield "report", time_command("report", run_directory / "report.html", "--force")
    yield "labels import, 100,000 ratings", time_command("labels", "import", large_table, "--column", "motion")
    yield "labels export, those as CSV", time_command("labels", "export", run_directory / "labels.csv", "--force")
    yield "analyze, those", time_command("analyze", large_table, "--column", "motion")
    yield "labels undo, those", time_command("labels", "undo")
    if video_count <= MAX_BACKUP_VIDEO_COUNT:
        yield "backup", time_command("backup", run_directory / "backup.zip")
        yield "restore", time_command("restore", run_directory / "backup.zip", "--replace")
        (run_directory / "backup.zip").unlink()


def time_endpoints(data_directory: Path, run_directory: Path, address: str) -> Iterator[Timing]:
    client = Client(address, verbose=False, analytics_enabled=False)

    def time_endpoint(name: str, *files: Path) -> float:
        return time_call(lambda: client.predict(*map(handle_file, files), api_name=name))

    table_path = synthetic.write_ratings(
        run_directory / "tables" / "more.csv", run_directory / "videos", 19, 300, "score"
    )
    first, second, *pair = create_uncached_clips(data_directory, run_directory / "new", 4)
    yield "score, loading the models", time_endpoint("/score", first)
    yield "score, one new clip", time_endpoint("/score", second)
    yield "compare, two new clips", time_endpoint("/compare", *pair)
    yield "add_labels, 300 ratings", time_endpoint("/add_labels", table_path)
    yield "retrain, and rank again", time_endpoint("/retrain")
    yield "export", time_endpoint("/export")


def time_web_app(data_directory: Path, run_directory: Path, video_count: int, page: Page) -> Iterator[Timing]:
    start_time = time.perf_counter()
    with run_server(run_directory / "workspace") as address:
        pages.open_app(page, address)
        yield "page: start to a playing pair", time.perf_counter() - start_time
        yield from (
            (f"page: {name}", seconds)
            for name, seconds in itertools.chain(
                pages.time_browsing(page, video_count), pages.time_rating(page, video_count)
            )
        )
        seconds, link = pages.time_study_creation(page)
        yield "page: start a study", seconds
        yield from (
            (f"API: {name}", seconds) for name, seconds in time_endpoints(data_directory, run_directory, address)
        )
        yield (
            "page: compare two new clips",
            pages.time_pair_upload(page, create_uncached_clips(data_directory, run_directory / "new", 2)),
        )
        page.get_by_role("tab", name="Library").click()
        page.get_by_label("Folder on this machine").fill(
            str(create_uncached_clips(data_directory, run_directory / "new", 120)[0].parent)
        )
        page.get_by_role("button", name="Add folder").click()
        page.locator("#library-status", has_text="Scoring").wait_for()
        latencies = crowd.measure_answer_latencies(link)
        assert "Scoring" in page.locator("#library-status").inner_text(), "the job ended before the raters did"
        yield "50 raters during a scoring job: an answer, p95", float(np.percentile(latencies, 95))
        page.goto("about:blank")


def time_all_interfaces(data_directory: Path, run_directory: Path, video_count: int, page: Page) -> dict[str, float]:
    for database_file in (run_directory / "workspace").glob("clipjury.sqlite*"):
        database_file.unlink()
    for name in ("playback", "matrices"):
        shutil.rmtree(run_directory / "workspace" / name, ignore_errors=True)
    synthetic.populate_library(Workspace(run_directory / "workspace"), run_directory / "videos", video_count)
    seconds_by_feature = {}
    for name, seconds in itertools.chain(
        ((f"command: {name}", seconds) for name, seconds in time_commands(data_directory, run_directory, video_count)),
        time_web_app(data_directory, run_directory, video_count, page),
    ):
        print(f"{video_count}: {name}: {seconds:.3f}", file=sys.stderr, flush=True)
        seconds_by_feature[name] = seconds
    return seconds_by_feature


def main() -> None:
    parser = create_parser(interfaces.__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 10_000, 100_000])
    options = parser.parse_args()
    scratch_directory = options.workspace.resolve() / "interfaces"
    with pages.open_chromium_page() as page:
        shutil.rmtree(scratch_directory / "demo", ignore_errors=True)
        start_time = time.perf_counter()
        with run_server(scratch_directory / "demo") as address:
            pages.open_app(page, address)
            print_table(
                "The demo, in a new workspace",
                ["feature", "seconds"],
                [["start to a playing pair", time.perf_counter() - start_time]],
            )
            page.goto("about:blank")
        columns = [
            time_all_interfaces(options.data, scratch_directory / str(video_count), video_count, page)
            for video_count in options.sizes
        ]
    rows = ([name, *(column.get(name) for column in columns)] for name in columns[0])
    print_table(
        "Seconds, by the videos in the library",
        ["feature", *(f"{video_count:,}" for video_count in options.sizes)],
        rows,
    )


if __name__ == "__main__":
    main()
