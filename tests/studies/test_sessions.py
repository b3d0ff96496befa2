"""Scheduling, answering and resuming."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.library import videos
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.studies import admin, playback, session, trial_view
from clipjury.backend.studies.export import build_study_table
from clipjury.backend.studies.raters import Credentials
from clipjury.backend.studies.results import get_study_results
from clipjury.backend.training.calibrate import calibrate_scorer, count_question_labels
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace
from tests.support.demo_labels import calibrate_on_mos
from tests.support.studies import (
    answer_next_trial,
    find_entries,
    get_clip_paths,
    make_playback_report,
    prefer_larger_file,
    skip_practice,
)
from tests.support.video_files import make_indexed_frames, write_clip
from tests.support.workspaces import OWNER, complete_study, create_study, export_records, seed_feature_cache


def test_each_rater_answers_each_question_about_every_video_in_their_own_order(demo):
    study = create_study(demo, ["still quality", "motion"])
    for name in ("Ana", "Bo"):
        trials = complete_study(demo, study, name, lambda _: [5, 2])
    assert [trial.practice for trial in trials] == [True] * 3 + [False] * 16
    rows = export_records(demo)
    assert Counter((row["question"], row["score"]) for row in rows) == {("still quality", 5): 32, ("motion", 2): 32}
    ana_files, bo_files = (
        [row["file"] for row in rows if (row["rater"], row["question"]) == (name, "motion")] for name in ("Ana", "Bo")
    )
    assert ana_files != bo_files and len(set(ana_files)) == 16 and set(ana_files) == set(bo_files)
    assert get_study_results(demo, OWNER, study.batch_id).coverage == [2] * 16


def test_balanced_pairs_cover_every_pair_of_every_source_with_random_sides(demo):
    study = create_study(demo, protocol="pairs", max_trials=8)
    for name in "abcdef":
        complete_study(demo, study, name)
    rows = export_records(demo)
    assert get_study_results(demo, OWNER, study.batch_id).coverage == [2] * 24
    assert all(row["source"] == row["other_source"] and row["blind"] == "yes" for row in rows)
    assert list(Counter(row["source"] for row in rows if row["rater"] == "a").values()) == [2] * 4
    assert len({(row["hash"], row["other_hash"]) for row in rows}) > 24


def test_a_vote_is_stored_for_the_side_that_the_rater_saw(demo):
    study = create_study(demo, search="bunny_crf", protocol="pairs")
    for name in "abc":
        complete_study(demo, study, name, partial(prefer_larger_file, demo, study))
    analysis = get_study_results(demo, OWNER, study.batch_id).analyses["overall quality"]
    assert [item.item for item in analysis.items] == ["bunny_crf23.mp4", "bunny_crf34.mp4", "bunny_crf43.mp4"]


@pytest.mark.parametrize("protocol", ["ratings", "pairs"])
def test_spread_trials_span_the_sources_and_depend_on_earlier_answers(demo, protocol):
    study = create_study(demo, protocol=protocol, order="spread", max_trials=4)
    for name in "ab":
        complete_study(demo, study, name)
    rows = export_records(demo)
    first_trials, second_trials = (
        {frozenset((row["file"], row["other_file"])) for row in rows if row["rater"] == name} for name in "ab"
    )
    assert first_trials != second_trials and len({row["source"] for row in rows}) >= 3


def test_the_rate_page_starts_with_clips_from_across_the_range_of_scores(demo):
    study = session.resolve_study_link(demo, OWNER, "rate-page")
    rater_session = session.join_study(demo, study, Credentials("me"))
    for _ in range(4):
        rater_session = answer_next_trial(demo, study, rater_session, [3])
    rows, scores = export_records(demo), {entry.hash: entry.scored.score for entry in find_entries(demo, "")}
    assert len({row["source"] for row in rows}) == 4
    assert np.ptp([scores[row["hash"]] for row in rows]) > np.ptp(list(scores.values())) / 2


def test_concurrent_retries_count_once_and_the_answer_survives_a_restart(demo):
    study = create_study(demo)
    rater_session = skip_practice(demo, study, " Sam ")
    with ThreadPoolExecutor(4) as executor:
        responses = list(executor.map(lambda _: answer_next_trial(demo, study, rater_session, [4]), range(4)))
    assert {response.completed_count for response in responses} == {1}
    restarted = Workspace(demo.persistent_directory)
    resumed = session.join_study(restarted, study, Credentials(resume_tokens=[rater_session.resume_token]))
    assert (resumed.trials[0], resumed.undo_trial_key) == (rater_session.trials[1], rater_session.trials[0].key)
    with pytest.raises(UserError, match="another window"):
        session.submit_answer(restarted, study, rater_session.key, rater_session.trials[1].key, [1])
    calibrate_scorer(restarted, OWNER, Progress())
    assert load_active_scorer(restarted).calibration.tensors["labels.quality"].tolist() == [4]


def test_undo_restores_the_trial_and_a_flag_stores_no_rating(demo):
    study = create_study(demo, search="toy")
    ana, bo = skip_practice(demo, study, "Ana"), skip_practice(demo, study, "Bo")
    trial = ana.trials[0]
    answer_next_trial(demo, study, ana, [1])
    with pytest.raises(UserError):
        session.undo_answer(demo, study, bo.key, trial.key)
    assert (session.undo_answer(demo, study, ana.key, trial.key).trials[0], export_records(demo)) == (trial, [])
    answer_next_trial(demo, study, ana, None)
    assert export_records(demo) == []
    assert list(get_study_results(demo, OWNER, study.batch_id).flagged_clips.values()) == [1]


def test_values_outside_the_five_answers_are_rejected(demo):
    study = create_study(demo, search="toy")
    rater_session = skip_practice(demo, study, "Ana")
    for values in ([], [6], [2.5], [3, 3], [float("nan")]):
        with pytest.raises(UserError, match="one of the five"):
            answer_next_trial(demo, study, rater_session, values)
    assert session.refresh_session(demo, study, rater_session.key) == rater_session


def test_the_server_rejects_an_answer_that_comes_before_the_clip_can_have_played(demo, monkeypatch):
    clock = SimpleNamespace(now=1000.0, time=lambda: clock.now)
    for module in (playback, trial_view):
        monkeypatch.setattr(module, "time", clock)
    study = create_study(demo, search="toy", watch_seconds=1)
    rater_session = skip_practice(demo, study, "Ana")

    def assert_rejected(report=None):
        with pytest.raises(UserError, match="before you answer"):
            answer_next_trial(demo, study, rater_session, [3], report)

    clock.now += 60
    assert_rejected(make_playback_report(watched_seconds=1))  # the clip was never requested
    for trial in rater_session.trials:
        get_clip_paths(demo, study, trial)
    assert_rejected(make_playback_report(watched_seconds=1))  # no time has passed since
    clock.now += 1
    assert_rejected(make_playback_report(watched_seconds=0.2))  # it was paused
    rater_session = answer_next_trial(demo, study, rater_session, [3], make_playback_report(watched_seconds=1))
    assert_rejected()  # the next clip was preloaded, but two can't have played at once
    clock.now += 1
    assert answer_next_trial(demo, study, rater_session, [3]).completed_count == 2


def test_playback_statistics_are_stored_and_a_stalled_trial_is_marked(demo):
    study = create_study(demo, search="toy")
    rater_session = skip_practice(demo, study, "Ana")
    for stall_count in (0, 2):
        report = make_playback_report(screen_width=390, pixel_ratio=3, dropped_frames=7, stall_count=stall_count)
        rater_session = answer_next_trial(demo, study, rater_session, [3], report)
    trials = build_study_table(demo, OWNER, study.batch_id, "trials").query("kind == 'trial'")
    columns = ["stalled", "screen_width", "pixel_ratio", "dropped_frames"]
    assert trials[columns].to_numpy().tolist() == [[False, 390, 3, 7], [True, 390, 3, 7]]
    results = get_study_results(demo, OWNER, study.batch_id)
    assert (results.stalled_clips, results.raters[0].stalled_count) == ({trials["file"].iloc[1]: 1}, 1)


def test_a_removed_video_is_no_longer_shown_or_counted_until_it_is_restored(demo):
    study = create_study(demo, search="toy")
    complete_study(demo, study, "Ana")
    bo = skip_practice(demo, study, "Bo")
    removed_hashes = [get_clip_paths(demo, study, trial)[0].name.split(".")[0] for trial in bo.trials[1:]]
    file_ids = [entry.id for entry in find_entries(demo, "toy") if entry.hash in removed_hashes]
    videos.set_removed(demo, OWNER, file_ids, True)
    with pytest.raises(UserError):
        get_clip_paths(demo, study, bo.trials[1])
    removed_keys, bo = {trial.key for trial in bo.trials[1:]}, answer_next_trial(demo, study, bo, [3])
    assert (bo.completed_count, bo.total_count) == (1, 2) and bo.trials[0].key not in removed_keys
    results = get_study_results(demo, OWNER, study.batch_id)
    assert (results.trials_per_rater, [rater.answered_count for rater in results.raters]) == (2, [2, 1])
    videos.set_removed(demo, OWNER, file_ids, False)
    bo = session.refresh_session(demo, study, bo.key)
    assert (bo.completed_count, bo.total_count, len(bo.trials)) == (1, 4, 3)


def test_a_damaged_head_does_not_block_raters_or_results(demo, clips):
    assert calibrate_on_mos(demo, clips).active
    study = create_study(demo, search="bunny", order="spread", attention_checks=True)
    restarted = Workspace(shutil.copytree(demo.persistent_directory, demo.persistent_directory.with_name("copy")))
    for path in restarted.heads_directory.iterdir():
        path.write_bytes(b"damaged")
    with pytest.raises(UserError):
        load_active_scorer(restarted)
    assert len(complete_study(restarted, study, "Bo")) == 3 + 4 + 1
    assert get_study_results(restarted, OWNER, study.batch_id).raters[0].answered_count == 4


def test_a_revoked_link_never_works_again_and_a_removed_study_can_be_restored(demo):
    study = create_study(demo, search="toy")
    complete_study(demo, study, "Ana")
    for is_open in (False, True):
        admin.set_link_open(demo, OWNER, study.batch_id, is_open)
        with pytest.raises(UserError, match="closed"):
            session.resolve_study_link(demo, Role.VISITOR, study.link)
    admin.set_study_removed(demo, OWNER, study.batch_id, True)
    assert count_question_labels(demo, OWNER) == {}
    admin.set_study_removed(demo, OWNER, study.batch_id, False)
    assert count_question_labels(demo, OWNER) == {"overall quality": 4}


def test_the_owners_videos_replace_the_demo_on_the_rate_page(demo, tmp_path):
    study = session.resolve_study_link(demo, OWNER, "rate-page")
    assert session.join_study(demo, study, Credentials("me")).total_count == 16
    path = seed_feature_cache(demo, write_clip(tmp_path / "own.mp4", make_indexed_frames()[:9]))
    videos.add_videos(demo, OWNER, [path], Progress())
    rater_session = session.join_study(demo, study, Credentials("me"))
    assert (rater_session.total_count, len(rater_session.trials)) == (1, 1)
