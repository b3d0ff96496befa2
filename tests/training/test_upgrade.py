"""Opening workspaces whose scorers were trained on other features or other shipped heads.

formats/release-0.2.0.zip was written by release 0.2.0. It has seven uploaded demo clips, and bunny_crf43.mp4, which was
added in place and then deleted. All eight have labels for two questions. "sharpness" is calibrated on the ranker with
seed 3. "appeal" runs from 0 to 100, is calibrated on the starter, and is active.
"""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.scoring.notices import take_notices
from clipjury.backend.scoring.references import BUILT_IN_VERSION
from clipjury.backend.scoring.registry import UpgradePendingError, find_question_scorer, load_active_scorer
from clipjury.backend.scoring.versions import activate_version, list_versions
from clipjury.backend.training import upgrade
from clipjury.backend.training.calibrate import count_question_labels
from clipjury.backend.training.self_training import SelfTrainingConfig, train_ranker
from clipjury.backend.training.upgrade import SCORES_MOVED_NOTICE, prepare_workspace
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from tests.support.demo_labels import calibrate_on_mos, get_library_scores, write_mos_table
from tests.support.workspaces import OWNER

RELEASE_WORKSPACE = Path(__file__).parents[1] / "formats" / "release-0.2.0.zip"
OLD_ACTIVE_VERSION = "7d5a31771a09"


@pytest.fixture
def release_workspace(tmp_path):
    with zipfile.ZipFile(RELEASE_WORKSPACE) as archive:
        archive.extractall(tmp_path / "jury")
    return Workspace(tmp_path / "jury")


@pytest.fixture
def _without_demo_features(monkeypatch):
    """The test videos are demo clips, whose shipped features would otherwise stand in for a deleted file."""
    monkeypatch.setattr(upgrade, "seed_demo_features", lambda _: None)


def execute_sql(workspace, script):
    workspace.sessions()
    with closing(sqlite3.connect(workspace.database_path)) as connection:
        connection.executescript(script)


def simulate_new_features(workspace):
    """Make the workspace's scorers look as if a release with another fingerprint had written them."""
    execute_sql(
        workspace,
        """
        DELETE FROM scores;
        UPDATE active_scorers SET profile = 'old', scorer_id = 'old' || scorer_id;
        UPDATE scorers SET profile = 'old', built_in_digest = 'old', id = 'old' || id;
        """,
    )


def open_and_take_notices(workspace, progress=None):
    prepare_workspace(workspace, progress or Progress(), include_library=True)
    return take_notices(workspace)


def test_a_release_workspace_has_each_calibration_refitted_and_is_told_once(release_workspace):
    workspace = release_workspace
    notices = open_and_take_notices(workspace)
    assert notices[0] == SCORES_MOVED_NOTICE and len(notices) == 3
    assert open_and_take_notices(workspace) == []
    active, sharpness = load_active_scorer(workspace), find_question_scorer(workspace, "sharpness")
    assert (active.question, active.scale.high, active.last_base) == ("appeal", 100, "starter")
    assert active.id != OLD_ACTIVE_VERSION and active.id in notices[2] and sharpness.id in notices[1]
    (version,) = (version for version in list_versions(workspace, OWNER) if version.id == sharpness.id)
    assert (version.base, version.seed, version.labels, version.active) == ("ranker", 3, 8, False)
    scores = get_library_scores(workspace)
    assert len(scores) == 8 and scores["signer_crf21"] > 60 > scores["signer_crf45"]
    assert count_question_labels(workspace, OWNER) == {"sharpness": 8, "appeal": 8}


@pytest.mark.usefixtures("_without_demo_features")
def test_features_are_recomputed_with_progress_and_a_deleted_file_keeps_its_labels(release_workspace, demo):
    workspace, statuses = release_workspace, []
    simulate_new_features(workspace)
    shutil.rmtree(workspace.features_directory.parent)
    shutil.copytree(demo.features_directory, workspace.features_directory)  # so that the models run on one clip only
    for name in ("signer_crf45", "bunny_crf43"):
        workspace.feature_cache.get_path(compute_content_hash(DEMO_DIRECTORY / f"{name}.mp4")).unlink()

    notices = open_and_take_notices(workspace, Progress(statuses.append))
    assert "refitted on 7 labels" in notices[-1] and "bunny_crf43.mp4 does not exist" in notices[-1]
    assert (8, 8) in [(status.completed_count, status.total_count) for status in statuses]
    assert "signer_crf45" in get_library_scores(workspace)
    assert count_question_labels(workspace, OWNER) == {"sharpness": 8, "appeal": 8}


def test_the_built_in_scorer_is_not_used_before_or_after_an_interrupted_upgrade(workspace, clips, monkeypatch):
    version = calibrate_on_mos(workspace, clips).version
    simulate_new_features(workspace)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(upgrade, "add_notices", lambda *_: 1 / 0)
        open_and_take_notices(workspace)
    with pytest.raises(UpgradePendingError):
        load_active_scorer(workspace)
    assert len(open_and_take_notices(workspace)) == 2
    assert load_active_scorer(workspace).id == version
    with pytest.raises(UserError, match="earlier release"):
        activate_version(workspace, OWNER, f"old{version}")


@pytest.mark.usefixtures("_without_demo_features")
def test_a_calibration_that_cannot_be_refitted_warns_until_the_user_chooses(workspace, clips):
    calibrate_on_mos(workspace, clips)
    simulate_new_features(workspace)
    shutil.rmtree(clips)
    shutil.rmtree(workspace.features_directory)
    _, warning = open_and_take_notices(workspace)
    assert "built-in scorer" in warning and "overall quality could not be refitted" in warning
    assert open_and_take_notices(workspace) == [warning]
    assert count_question_labels(workspace, OWNER) == {"overall quality": 16}
    activate_version(workspace, OWNER, BUILT_IN_VERSION)
    assert open_and_take_notices(workspace) == []


def test_the_loss_of_a_self_trained_ranker_is_reported(demo, clips):
    train_ranker(demo, OWNER, SelfTrainingConfig(labels=write_mos_table(clips, lambda mos: 6 - mos)), Progress())
    self_trained_version = load_active_scorer(demo).id
    execute_sql(demo, "UPDATE scorers SET built_in_digest = 'old'")
    assert open_and_take_notices(demo) == [SCORES_MOVED_NOTICE]
    assert load_active_scorer(demo).id == self_trained_version  # with the same features it still works

    simulate_new_features(demo)
    _, warning = open_and_take_notices(demo)
    assert "self-trained ranker" in warning and open_and_take_notices(demo) == [warning]
    assert len(get_library_scores(demo)) == 16


def test_a_library_without_a_calibration_is_scored_again(demo):
    expected = get_library_scores(demo)
    assert open_and_take_notices(demo) == []
    simulate_new_features(demo)
    assert open_and_take_notices(demo) == [SCORES_MOVED_NOTICE]
    assert get_library_scores(demo) == expected


def test_a_workspace_with_only_cached_features_is_told_once(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrade, "RELEASE_0_2_FINGERPRINT", "old")
    (tmp_path / "percepts" / "old").mkdir(parents=True)
    assert [open_and_take_notices(Workspace(tmp_path)) for _ in range(2)] == [[SCORES_MOVED_NOTICE], []]
