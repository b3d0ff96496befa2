import pytest

from clipjury.backend.errors import OverwriteError
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.scoring.references import BUILT_IN_VERSION
from clipjury.backend.scoring.versions import list_versions
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.training.evaluate import EvaluationProtocol, evaluate_scorer
from clipjury.backend.workspace.jobs import Progress
from tests.support.demo_labels import write_mos_table
from tests.support.workspaces import OWNER


def evaluate(workspace, file, **protocol):
    return evaluate_scorer(workspace, OWNER, file, EvaluationProtocol(**protocol), Progress())


def test_evaluation_splits_by_scene_without_tags_and_changes_no_scorer(workspace, clips):
    result = evaluate(workspace, write_mos_table(clips), train=8, repeats=3)
    assert (result.n, result.splits) == (16, 3) and result.to_dict()["srcc"] == result.srcc > 0.5
    for _, test_rows in result.predictions.groupby("split"):
        assert test_rows["file"].str.split("_").str[0].value_counts().tolist() == [4, 4]
    assert [version.id for version in list_versions(workspace, OWNER)] == [BUILT_IN_VERSION]


def test_evaluation_omits_the_videos_that_the_scorer_was_trained_on(workspace, clips):
    (path := clips / "few.csv").write_text("file,mos\ntoy_crf24,4\ntoy_106p,2\nmissing,3\n")
    import_labels(workspace, OWNER, LabelFile(path), Progress())
    calibrate_scorer(workspace, OWNER, Progress())
    result = evaluate(workspace, write_mos_table(clips))
    assert (result.n, result.trained_on) == (14, 2)
    assert evaluate(workspace, LabelFile(path), base="starter").unmatched == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "my notes\n",
        lambda text: text + "my_own_clip,4,4.1,3,5,0\n",
        lambda text: text.replace(",4.9,", ",4.8,"),
        lambda text: text.replace(",0\n", ",0,check this one\n", 1),
    ],
)
def test_predictions_replace_only_earlier_predictions_unless_forced(workspace, clips, tmp_path, edit):
    result, path = evaluate(workspace, write_mos_table(clips)), tmp_path / "predictions.csv"
    result.write_predictions(path)
    result.write_predictions(path)
    original = path.read_text()
    path.write_text(edit(original))
    with pytest.raises(OverwriteError):
        result.write_predictions(path)
    assert path.read_text() == edit(original)
    result.write_predictions(path, force=True)
    assert path.read_text() == original
