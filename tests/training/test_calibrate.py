import json

import numpy as np
import pytest

from clipjury.backend.calibration import validation
from clipjury.backend.calibration.learners import FitResult, Learner
from clipjury.backend.comparison.pair_view import load_linked_pair, load_pair_at
from clipjury.backend.errors import UserError
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library.pair_order import PairFilter
from clipjury.backend.library.videos import add_videos
from clipjury.backend.scoring.compare import compare_files
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.scoring.score_details import load_score_details
from clipjury.backend.training.calibrate import calibrate_scorer, count_question_labels
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.db.videos import get_ids_by_hash
from tests.support.demo_labels import MOS, calibrate_on_mos, get_library_scores, import_mos
from tests.support.workspaces import OWNER


@pytest.fixture
def _judge_demo_labels(monkeypatch):
    """The demo has 16 clips of 4 scenes, which would only ever give a provisional outcome."""
    monkeypatch.setattr(validation, "MIN_LABELS", 16)
    monkeypatch.setattr(validation, "MIN_SOURCES", 4)


def compute_mean_error(workspace):
    scores = get_library_scores(workspace)
    return np.mean([abs(scores[name] - mos) for name, mos in MOS.items()])


def override_predictions(monkeypatch, transform):
    """Make the default learner predict `transform` of its real predictions."""
    fit = Learner.fit

    def fit_and_transform(learner, labels):
        result = fit(learner, labels)
        return FitResult(transform(result.quality), result.tensors)

    monkeypatch.setattr(Learner, "fit", fit_and_transform)


def test_retraining_moves_scores_toward_the_labels_and_lists_the_changed_verdicts(workspace, clips):
    import_mos(workspace, clips)
    error_before = compute_mean_error(workspace)
    views = [load_pair_at(workspace, OWNER, PairFilter(), index, Progress()) for index in range(15)]
    result = calibrate_scorer(workspace, OWNER, Progress())
    assert (result.active, result.outcome, len(result.points)) == (True, "provisional", 16)
    assert compute_mean_error(workspace) < 0.8 * error_before
    comparisons = [load_linked_pair(workspace, OWNER, view.link, Progress()).comparison for view in views]
    expected_changes = [
        (after.a.display_score.file, after.b.display_score.file, view.comparison.verdict.level, after.verdict.level)
        for view, after in zip(views, comparisons, strict=True)
        if view.comparison.verdict.level != after.verdict.level
    ]
    assert [(change.a, change.b, change.before, change.after) for change in result.changes] == expected_changes != []


def test_scores_use_the_labels_scale_and_verdicts_keep_their_direction(workspace, clips):
    calibrate_on_mos(workspace, clips)
    expected = {name: 125 - 25 * score for name, score in get_library_scores(workspace).items()}
    question = import_mos(workspace, clips, lambda mos: 125 - 25 * mos, "dmos.csv", lower_is_better=True).question
    with pytest.raises(UserError, match="Choose a question"):
        calibrate_scorer(workspace, OWNER, Progress())
    calibrate_scorer(workspace, OWNER, Progress(), question)
    assert get_library_scores(workspace) == pytest.approx(expected, abs=0.1)
    comparison = compare_files(workspace, OWNER, clips / "bunny_crf23.mp4", clips / "bunny_crf43.mp4", Progress())
    a, b = comparison.a.display_score, comparison.b.display_score
    assert comparison.verdict.level in ("better", "superior") and a.low < a.score < b.score
    assert min(b.causes.values()) >= 0


def test_two_scales_never_share_a_question(workspace, clips):
    with pytest.raises(UserError, match=r"1–5.*0–100"):
        import_mos(workspace, clips, lambda mos: 20 * mos, question="overall quality")
    assert count_question_labels(workspace, OWNER) == {}


def test_labels_count_once_their_videos_are_added(workspace, clips, tmp_path):
    (tmp_path / "tables").mkdir()
    assert len(import_mos(workspace, tmp_path / "tables").unmatched) == 16
    assert count_question_labels(workspace, OWNER) == {}
    add_videos(workspace, OWNER, [clips], Progress())
    assert count_question_labels(workspace, OWNER) == {"overall quality": 16}


def test_votes_train_a_head_and_give_every_video_a_held_out_prediction(workspace, clips):
    pairs = [(a, b) for a in MOS for b in MOS if a < b]
    rows = (f"{a},{b},{'a' if MOS[a] > MOS[b] else 'b'}\n" for a, b in pairs)
    (clips / "votes.csv").write_text("a,b,winner\n" + "".join(rows))
    import_labels(workspace, OWNER, LabelFile(clips / "votes.csv"), Progress())

    def count_correct_pairs():
        scores = get_library_scores(workspace)
        return sum((scores[a] > scores[b]) == (MOS[a] > MOS[b]) for a, b in pairs)

    correct_before = count_correct_pairs()
    result = calibrate_scorer(workspace, OWNER, Progress())
    assert (result.labels, result.level) == (120, None) and result.after.accuracy.pair_accuracy > 0.5
    assert count_correct_pairs() > correct_before
    assert load_score_details(workspace, load_active_scorer(workspace))["held_out_quality"].count() == 16


def test_only_training_videos_have_held_out_predictions(demo, tmp_path):
    rows = (f"{name},{mos}\n" for name, mos in MOS.items() if not name.startswith("toy"))
    (tmp_path / "tables").mkdir()
    (table := tmp_path / "tables" / "mos.csv").write_text("file,mos\n" + "".join(rows))
    import_labels(demo, OWNER, LabelFile(table), Progress())
    points = calibrate_scorer(demo, OWNER, Progress()).points
    held_out = load_score_details(demo, load_active_scorer(demo))["held_out_quality"]
    with demo.sessions() as session:
        ids = get_ids_by_hash(session, [point.hash for point in points])
    assert (len(held_out), len(points)) == (16, 12)
    assert held_out.dropna().to_dict() == pytest.approx({ids[point.hash]: point.after for point in points})


def test_an_interrupted_retrain_leaves_the_previous_scorer_active(workspace, clips, monkeypatch):
    active_version = calibrate_on_mos(workspace, clips).version

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("clipjury.backend.training.calibrate._find_changed_verdicts", interrupt)
    with pytest.raises(KeyboardInterrupt):
        calibrate_scorer(workspace, OWNER, Progress(), base="ranker")
    assert load_active_scorer(Workspace(workspace.persistent_directory)).id == active_version


@pytest.mark.usefixtures("_judge_demo_labels")
def test_a_gain_in_level_alone_is_called_better_and_both_criteria_are_described(workspace, clips):
    add_videos(workspace, OWNER, [clips], Progress())
    # The base's own order, in the top fifth of the scale.
    rows = (f"{name},{4 + score / 5}\n" for name, score in get_library_scores(workspace).items())
    (clips / "high.csv").write_text("file,mos\n" + "".join(rows))
    import_labels(workspace, OWNER, LabelFile(clips / "high.csv"), Progress())
    result = calibrate_scorer(workspace, OWNER, Progress())
    assert result.level == "better" and result.rmse < result.base_rmse / 2
    assert "Order: it ranks videos" in result.summary
    assert "Level: its scores are closer to your labels" in result.summary
    assert json.loads(json.dumps(result.to_dict()))["level_gain"][0] > 0


@pytest.mark.usefixtures("_judge_demo_labels")
def test_a_head_with_a_clearly_worse_order_is_not_activated(workspace, clips, monkeypatch):
    override_predictions(monkeypatch, lambda quality: 6 - quality)
    result = calibrate_on_mos(workspace, clips)
    assert (result.active, result.outcome, result.order, result.changes) == (False, "worse", "worse", [])
    assert "Not made active" in result.summary
    assert load_active_scorer(workspace).calibration is None


def test_a_constant_head_is_not_activated_even_on_few_labels(workspace, clips, monkeypatch):
    override_predictions(monkeypatch, lambda quality: 3 + quality / 1000)
    result = calibrate_on_mos(workspace, clips)
    assert (result.active, result.outcome, result.constant) == (False, "worse", True)
    assert "nearly the same score" in result.summary
    assert load_active_scorer(workspace).calibration is None
