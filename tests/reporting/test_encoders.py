"""The engineer's job: one answer from every command, BD-rates, targets, tags and figures."""

import csv
import io
from xml.etree import ElementTree

import pytest

from clipjury.backend.comparison.directories import compare_directories
from clipjury.backend.errors import OverwriteError, UserError
from clipjury.backend.library import videos
from clipjury.backend.library.name_patterns import NamePattern
from clipjury.backend.library.pair_order import PairFilter, list_ordered_pairs
from clipjury.backend.reporting.leaderboard import build_all_leaderboards, build_leaderboard
from clipjury.backend.reporting.options import LeaderboardOptions
from clipjury.backend.reporting.table_formats import format_leaderboards
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.workspace.jobs import Progress
from clipjury.components.rendering.figures import save_figures
from clipjury.components.rendering.svg_plot import create_linear_axis, create_log_axis
from tests.support.encodes import (
    LADDER_PATTERN,
    LADDERS,
    add_directory,
    get_boards,
    list_entries,
    write_ladders,
    write_variant,
)
from tests.support.workspaces import OWNER, import_label_text


@pytest.fixture
def encodes(workspace, tmp_path):
    return write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.8})


@pytest.fixture
def library(workspace, encodes):
    add_directory(workspace, encodes, LADDER_PATTERN)
    return workspace


def import_scores(workspace, path, column, get_value, **options):
    rows = [f"{entry.system}/{entry.name},{get_value(entry)}\n" for entry in list_entries(workspace)]
    import_label_text(workspace, path, f"file,{column}\n" + "".join(rows), **options)


def test_compare_and_leaderboard_give_one_answer_with_or_without_a_pattern(workspace, encodes):
    boards = []
    for text in (None, "{system}/{source}_*"):
        add_directory(workspace, encodes, text)
        pattern = NamePattern(text) if text else None
        comparison = compare_directories(workspace, OWNER, encodes / "x264", encodes / "x265", Progress(), pattern)
        boards += [get_boards(workspace)["model"], comparison.leaderboard]
    for board in boards:
        leader = board.standings[0]
        assert (leader.system[-4:], leader.sources, leader.bd_rate_sources, board.winner) == ("x265", 3, 3, None)
        assert (leader.score, leader.bd_rate) == pytest.approx((boards[0].standings[0].score, -0.2), abs=0.01)
        assert leader.bd_rate_low < 0 < leader.bd_rate_high  # consistent with naming no winner
        assert all(part in board.notes[0] for part in ("3 of 3 sources", "includes 0", "prior", "more source"))
        assert board.curves[0].settings == ["crf40", "crf22"]


def test_compare_ranks_different_scenes_only_with_a_pattern(workspace, tmp_path):
    for system, clips in {"a": ("toy_crf24", "bunny_crf23"), "b": ("steel_blur", "signer_crf45")}.items():
        for index, clip in enumerate(clips):
            write_variant(workspace, tmp_path / system / f"{index}.mp4", clip)
    arguments = (workspace, OWNER, tmp_path / "a", tmp_path / "b", Progress())
    assert "different scenes" in compare_directories(*arguments).leaderboard.notes[0]
    notes = " ".join(compare_directories(*arguments, NamePattern("{source}")).leaderboard.notes)
    assert "2 of 2 sources" in notes and "bitrate" not in notes


def test_compare_pairs_different_settings_by_pattern(workspace, tmp_path):
    write_variant(workspace, tmp_path / "a" / "toy_crf24.mp4", "toy_crf24")
    write_variant(workspace, tmp_path / "a" / "b" / "toy_crf39.mp4", "toy_crf39")
    arguments = (workspace, OWNER, tmp_path / "a", tmp_path / "a" / "b", Progress())
    with pytest.raises(UserError, match="no videos of the same name"):
        compare_directories(*arguments)
    comparison = compare_directories(*arguments, NamePattern("{source}_*"))
    assert (len(comparison.pairs), comparison.unpaired) == (1, []) and comparison.p_better > 0.5


def test_baseline_is_the_anchor_of_differences_and_bd_rates(library):
    board = get_boards(library, baseline="x265")["model"]
    (difference,) = board.differences
    assert (board.reference, board.standings[1].bd_rate) == ("x265", pytest.approx(0.25, abs=0.01))
    assert (difference.system, difference.other, difference.losses) == ("x264", "x265", 3) and difference.difference < 0
    with pytest.raises(UserError, match="x264, x265"):
        get_boards(library, baseline="av1")


def test_a_target_applies_to_the_metric_whose_range_it_is_in(library, tmp_path):
    import_scores(library, tmp_path / "t" / "s.csv", "vmaf", lambda entry: 95 if entry.tags["crf"] == "22" else 59)
    (table,) = build_leaderboard(library, OWNER, options=LeaderboardOptions(target=77)).targets
    x265, x264 = table.systems
    assert (table.by, x265.system, x265.reached, x265.setting_value.median) == ("vmaf", "x265", 3, pytest.approx(31))
    assert x265.kilobits.median / x264.kilobits.median == pytest.approx(0.8, abs=0.01)
    assert get_boards(library)["vmaf"].standings[0].bd_rate == pytest.approx(-0.2, abs=0.01)
    single_system = build_leaderboard(library, OWNER, options=LeaderboardOptions(target=3, where={"system": "x264"}))
    assert (single_system.boards, [table.by for table in single_system.targets]) == ([], ["model"])
    with pytest.raises(UserError, match="target 200"):
        get_boards(library, target=200)


def test_agreement_ranks_metrics_and_the_vmaf_order_starts_at_a_disagreement(library, tmp_path):
    def is_reversed(entry):
        return (entry.tags["crf"] == "22") == (entry.source == "toy")

    import_scores(library, tmp_path / "t" / "s.csv", "vmaf", lambda entry: 50 if is_reversed(entry) else 90)
    votes = "".join(f"x264/{source}_crf22,x264/{source}_crf40,a\n" for source in LADDERS)
    import_label_text(library, tmp_path / "t" / "v.csv", "a,b,winner\n" + votes)
    agreement = build_leaderboard(library, OWNER).agreement
    assert [(row.by, row.agreement, row.pairs) for row in agreement] == [
        ("model", 1, 3),
        ("vmaf", pytest.approx(2 / 3), 3),
    ]
    first_pair = list_ordered_pairs(library, OWNER, load_active_scorer(library), PairFilter("vmaf"))[0]
    assert set(first_pair) < {entry.video_id for entry in list_entries(library, "source=toy")}


def test_any_tag_filters_groups_ranks_and_plots(library):
    assert get_boards(library, where={"crf": "22"})["model"].curves == []
    leaderboard = build_leaderboard(library, OWNER, options=LeaderboardOptions(group_by="crf"))
    assert [board.group for board in leaderboard.boards] == ["crf=22", "crf=40"]
    standings = get_boards(library, rank_by="crf", where={"system": "x264"})["model"].standings
    assert [row.system for row in standings] == ["crf=22", "crf=40"]
    (trend,) = build_leaderboard(library, OWNER, options=LeaderboardOptions(plot_by="crf")).trends
    assert trend.curves[0].values == [22, 40]
    assert trend.curves[0].scores == pytest.approx([row.score for row in standings], abs=0.05)
    for options in ({"group_by": "seed"}, {"where": {"crf": "23"}}, {"plot_by": "source"}):
        with pytest.raises(UserError, match="tag"):
            get_boards(library, **options)


def test_table_formats_keep_text_as_text(library):
    videos.tag_videos(library, OWNER, [entry.id for entry in list_entries(library, "x265")], {"system": "=a|b_50%&"})
    leaderboards = build_all_leaderboards(library, OWNER)
    first, second = csv.DictReader(io.StringIO(format_leaderboards(leaderboards, "csv")))
    column = "overall quality (model)"
    assert (first["system"], second["system"]) == ("'=a|b_50%&", "x264")
    assert float(first[f"{column} minus x264"]) == pytest.approx(float(first[column]) - float(second[column]), abs=0.01)
    assert r"| =a\|b\_50%\& |" in format_leaderboards(leaderboards, "markdown")
    latex = format_leaderboards(leaderboards, "latex")
    assert r"=a\textbar{}b\_50\%\& & " in latex and latex.isascii()
    assert latex.count(r"\resizebox{") == latex.count("\\end{tabular}%\n}") == latex.count(r"\begin{table}")


def test_figures_are_valid_svg_and_replace_only_figures(library, tmp_path):
    videos.tag_videos(library, OWNER, [entry.id for entry in list_entries(library, "toy")], {"source": "../<t\x01>"})
    leaderboards, directory = build_all_leaderboards(library, OWNER), tmp_path / "figures"
    paths = save_figures(leaderboards, directory)
    assert sorted(paths) == sorted(directory.iterdir()) and len(paths) == 2 + len(LADDERS)
    texts = {text.strip() for text in ElementTree.parse(paths[-1]).getroot().itertext()}
    assert {"crf 22", "x265", "Score (1–5)", "Video bitrate (kb/s, logarithmic)"} <= texts
    assert save_figures(leaderboards, directory) == paths
    paths[0].write_text("<svg>edited</svg>")
    with pytest.raises(OverwriteError):
        save_figures(leaderboards, directory)


def test_axis_ticks_are_round():
    assert list(create_linear_axis("", [2.13, 4.37]).ticks.values()) == ["2.0", "2.5", "3.0", "3.5", "4.0", "4.5"]
    assert list(create_log_axis("", [137, 6100]).ticks.values()) == ["200", "500", "1,000", "2,000", "5,000"]
    assert create_linear_axis("", [3]).low < 3
