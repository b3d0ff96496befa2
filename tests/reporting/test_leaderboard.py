"""The researcher's job: rankings by question and by measure, held-out predictions, and publishing."""

import json
from dataclasses import replace

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.files import compute_content_hash
from clipjury.backend.heads import HASH_PREFIX_LENGTH
from clipjury.backend.library import videos
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.reporting import publishing
from clipjury.backend.reporting.leaderboard import build_all_leaderboards, build_leaderboard
from clipjury.backend.reporting.options import LeaderboardOptions
from clipjury.backend.reporting.table_formats import build_leaderboard_frame
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.scoring.score_details import get_held_out_quality
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.workspace.jobs import Progress
from clipjury.components.rendering.leaderboard import render_results
from clipjury.db import settings
from tests.support.demo_labels import MOS
from tests.support.encodes import LADDER_PATTERN, add_directory, get_boards, list_entries, write_ladders, write_variant
from tests.support.workspaces import OWNER, import_label_text, load_demo_features


def import_column(workspace, directory, column, convert):
    rows = "".join(f"{name},{convert(mos)}\n" for name, mos in MOS.items())
    import_label_text(workspace, directory / "t" / f"{column}.csv", f"file,{column}\n{rows}", column=column)


def test_each_question_has_its_own_rankings_and_scorer(demo, tmp_path):
    import_column(demo, tmp_path, "still", lambda mos: mos)
    import_column(demo, tmp_path, "motion", lambda mos: round(6 - mos, 1))
    still, motion = (get_boards(demo, question) for question in ("still", "motion"))
    assert still["ratings"].standings[0].system == motion["ratings"].standings[-1].system == "high bitrate"
    assert "model" not in motion
    versions = {name: calibrate_scorer(demo, OWNER, Progress(), name).version for name in ("motion", "still")}
    leaderboards = build_all_leaderboards(demo, OWNER)
    assert {leaderboard.question: leaderboard.version for leaderboard in leaderboards} == versions
    assert {"still (model)", "still (ratings)", "motion (model)"} <= set(build_leaderboard_frame(leaderboards))
    assert build_leaderboard(demo, OWNER, options=LeaderboardOptions(scorer=versions["motion"])).question == "motion"
    with pytest.raises(UserError, match="no question colour"):
        get_boards(demo, "colour")


def test_votes_and_other_metrics_rank_systems_but_only_votes_train(demo, tmp_path):
    votes = [f"{a},{b},{'a' if MOS[a] > MOS[b] else 'b'}\n" for a in MOS for b in MOS if a < b and a[:3] == b[:3]]
    import_label_text(demo, tmp_path / "t" / "v.csv", "a,b,winner\n" + "".join(votes))
    import_column(demo, tmp_path, "lpips", lambda mos: 1 / mos)
    boards = get_boards(demo)
    assert [boards[by].standings[0].system for by in ("votes", "lpips")] == ["high bitrate"] * 2
    assert boards["lpips"].standings[0].score == pytest.approx(sum(1 / mos for mos in (4.9, 4.6, 4.4, 4.3)) / 4)
    assert boards["lpips"].differences[0].difference < 0  # lower is better
    assert list_entries(demo, "toy_106p")[0].other_scores == {"lpips": 1 / 1.8}
    assert calibrate_scorer(demo, OWNER, Progress()).labels == 24


def test_the_model_names_no_winner_on_unfamiliar_videos_even_after_a_few_labels(workspace, clips):
    for key, features in load_demo_features().items():
        reversed_arrays = {name: getattr(features, name)[..., ::-1] for name in ("states", "whole_frame", "embedding")}
        workspace.feature_cache.save(key, replace(features, **reversed_arrays))
    rows = (f"{name},{mos},{name.split('_')[0]},{'best' if mos > 4.25 else 'rest'}\n" for name, mos in MOS.items())
    import_label_text(workspace, clips / "labels.csv", "file,mos,source,system\n" + "".join(rows))
    for _ in range(2):
        boards = get_boards(workspace)
        assert (boards["model"].winner, boards["ratings"].winner) == (None, "best")
        assert "unlike" in boards["model"].notes[0]
        calibrate_scorer(workspace, OWNER, Progress())


def test_trained_clips_use_held_out_predictions_and_an_unrated_system_is_marked(demo, tmp_path):
    import_column(demo, tmp_path, "mos", lambda mos: mos)
    calibrate_scorer(demo, OWNER, Progress())
    held_out_qualities = get_held_out_quality(load_active_scorer(demo))
    best_clips = ("bunny_crf23", "signer_crf21", "steel_crf21", "toy_crf24")
    hashes = [compute_content_hash(DEMO_DIRECTORY / f"{clip}.mp4")[:HASH_PREFIX_LENGTH] for clip in best_clips]
    for clip in best_clips:
        write_variant(demo, tmp_path / "runs" / "next" / f"{clip}.mp4", clip)
        (tmp_path / "runs" / f"{clip}.mp4").symlink_to(DEMO_DIRECTORY / f"{clip}.mp4")
    add_directory(demo, tmp_path / "runs", "{system}/{source}_*")
    board = get_boards(demo)["model"]
    rated, unrated = sorted(board.standings, key=lambda standing: standing.unrated)
    assert (rated.system, unrated.system, unrated.unrated) == ("runs", "next", True)
    assert rated.score == pytest.approx(sum(held_out_qualities[key] for key in hashes) / 4, abs=0.01)
    assert unrated.score - unrated.low > rated.score - rated.low + 0.1
    assert "held-out" in " ".join(board.notes) and unrated.motion == pytest.approx(rated.motion)


def test_a_published_leaderboard_is_a_snapshot_without_sources(workspace, tmp_path):
    add_directory(workspace, write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.8}), LADDER_PATTERN)
    publishing.publish_leaderboard(workspace, OWNER, "overall quality")
    videos.tag_videos(workspace, OWNER, [entry.id for entry in list_entries(workspace, "x265")], {"system": "secret"})
    published = str(publishing.load_published_leaderboards(workspace))
    assert "x265" in published and "secret" not in published and "old_town" not in published
    publishing.withdraw_leaderboard(workspace, OWNER, "overall quality")
    assert publishing.load_published_leaderboards(workspace) == {}


def test_a_leaderboard_published_by_release_0_2_still_renders(workspace):
    standings = [
        {"system": system, "score": score, "low": None, "high": None, "sources": 1, "kilobits": 900, "bd_rate": bd_rate}
        for system, score, bd_rate in (("x265", 4, -0.3), ("x264", 3, 0))
    ]
    board = {"by": "model", "title": "By the model", "unit": "1–5", "winner": None, "headline": "", "notes": []}
    board |= {
        "standings": standings,
        "win_rates": [[None, 1], [0, None]],
        "apart": [[False] * 2] * 2,
        "reference": "x264",
    }
    board["curves"] = [{"system": "x265", "kilobits": [500, 2000], "scores": [3, 4]}]
    stored = {"question": "q", "questions": [], "scorer": "s", "version": "v", "boards": [board], "notes": []}
    with workspace.write_transaction() as session:
        settings.set_setting(session, "published", json.dumps({"q": stored}))
    assert "−30%" in render_results(publishing.load_published_leaderboards(workspace)["q"])
