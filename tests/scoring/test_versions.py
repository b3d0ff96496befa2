import pytest

from clipjury.backend.errors import OverwriteError, UserError
from clipjury.backend.scoring.references import BUILT_IN_VERSION, CorruptHeadError, get_head_path, load_head_files
from clipjury.backend.scoring.registry import load_active_scorer, load_built_in_scorer, select_scorer
from clipjury.backend.scoring.versions import activate_version, export_version, import_version, list_versions
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from tests.support.demo_labels import calibrate_on_mos, get_library_scores, import_mos
from tests.support.workspaces import OWNER


@pytest.fixture
def calibrated(workspace, clips):
    calibrate_on_mos(workspace, clips)
    return workspace


def test_a_version_can_be_rolled_back_and_moved_to_another_workspace(calibrated, tmp_path):
    trained, built_in = list_versions(calibrated, OWNER)
    assert (trained.active, trained.labels, trained.seed, built_in.active) == (True, 16, 0, False)
    trained_scores = get_library_scores(calibrated)
    export_version(calibrated, OWNER, None, path := tmp_path / "head.safetensors")
    activate_version(calibrated, OWNER, built_in.id)
    assert get_library_scores(calibrated) != trained_scores
    activate_version(calibrated, OWNER, trained.id)
    assert get_library_scores(calibrated) == trained_scores
    assert import_version(Workspace(tmp_path / "other"), OWNER, path) == trained.id


def test_an_export_replaces_only_a_version_that_the_workspace_still_has(calibrated, tmp_path):
    path, other_workspace = tmp_path / "head.safetensors", Workspace(tmp_path / "mistyped")
    for version in (BUILT_IN_VERSION, None, None, BUILT_IN_VERSION, None):
        export_version(calibrated, OWNER, version, path)
    for content in (path.read_bytes(), b"the weights of another model"):
        path.write_bytes(content)
        with pytest.raises(OverwriteError):
            export_version(other_workspace, OWNER, None, path)
        assert path.read_bytes() == content
    export_version(other_workspace, OWNER, None, path, force=True)
    assert import_version(calibrated, OWNER, path) == load_built_in_scorer(calibrated.profile).id


def test_a_corrupt_head_names_the_remedy_and_loses_no_label(calibrated):
    head = load_active_scorer(calibrated).calibration
    get_head_path(calibrated, head.id).write_bytes(b"corrupt")
    load_head_files.cache_clear()
    with pytest.raises(CorruptHeadError, match=BUILT_IN_VERSION):
        load_active_scorer(calibrated)
    activate_version(calibrated, OWNER, BUILT_IN_VERSION)
    assert calibrate_scorer(calibrated, OWNER, Progress()).labels == 16
    assert load_active_scorer(calibrated).calibration.id == head.id


def test_a_question_or_a_version_selects_its_scorer_whichever_is_active(calibrated, clips):
    overall_version, built_in = load_active_scorer(calibrated).id, load_built_in_scorer(calibrated.profile)
    import_mos(calibrated, clips, name="motion.csv", question="motion")
    motion_version = calibrate_scorer(calibrated, OWNER, Progress(), "motion").version
    assert select_scorer(calibrated).id == motion_version
    assert select_scorer(calibrated, question="overall quality").id == overall_version
    assert select_scorer(calibrated, version=built_in.id).id == built_in.id
    with pytest.raises(UserError, match="overall quality; motion"):
        select_scorer(calibrated, question="colour")
    with pytest.raises(UserError, match="answers the question motion"):
        select_scorer(calibrated, "overall quality", motion_version)
    with pytest.raises(UserError, match="no version 123"):
        select_scorer(calibrated, version="123")
