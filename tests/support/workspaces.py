"""Workspaces and studies that need no models."""

from dataclasses import replace
from functools import cache

from clipjury.backend.files import compute_content_hash, compute_video_hash
from clipjury.backend.label_formats.table import TableOptions
from clipjury.backend.label_formats.writer import to_records
from clipjury.backend.labels.exporter import build_export_table
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library.demo import DEMO_DIRECTORY, DEMO_FEATURES_DIRECTORY, prepare_library
from clipjury.backend.perception.profile import COMPACT
from clipjury.backend.perception.video_features import VideoFeatures
from clipjury.backend.studies import creation, session
from clipjury.backend.studies.config import StudyConfig
from clipjury.backend.studies.raters import Credentials
from clipjury.backend.video.reader import read_sample
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace

OWNER = Role.OWNER


@cache
def load_demo_features():
    return {path.stem: VideoFeatures.load(path) for path in DEMO_FEATURES_DIRECTORY.iterdir()}


def create_workspace(directory, **options):
    """Return an empty workspace with the demo's features in its cache, so that copies of demo clips need no models."""
    workspace = Workspace(directory, **options)
    for content_hash, features in load_demo_features().items():
        workspace.feature_cache.save(content_hash, features)
    return workspace


def create_demo_workspace(directory, **options):
    prepare_library(workspace := create_workspace(directory, **options), Progress())
    return workspace


def seed_feature_cache(workspace, path, like="toy_crf24"):
    """Cache the features of the demo clip `like` as those of `path`, with the file's own `VideoInfo`."""
    features = load_demo_features()[compute_content_hash(DEMO_DIRECTORY / f"{like}.mp4")]
    info = read_sample(path, COMPACT.sampling).info
    workspace.feature_cache.save(compute_video_hash(path), replace(features, info=info))
    return path


def import_label_text(workspace, path, text, **options):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return import_labels(workspace, OWNER, LabelFile(path, options=TableOptions(**options)), Progress())


def export_records(workspace, kind="labels"):
    return to_records(build_export_table(workspace, OWNER, kind))


def create_study(workspace, questions=("overall quality",), search="", selection=None, **config):
    """Return a study as its link resolves. Unless `config` sets `watch_seconds`, answers need no playback."""
    selection, config = selection or creation.VideoSelection(search), StudyConfig(**{"watch_seconds": 0} | config)
    summary = creation.create_study(workspace, OWNER, "A test", selection, questions, config, Progress())
    return session.resolve_study_link(workspace, Role.VISITOR, summary.link.split("/")[1])


def get_default_answer(trial):
    return [4 if "Same" not in trial.answers else 0.75] * len(trial.questions)


def complete_study(workspace, study, name, get_answer=get_default_answer):
    """Answer every trial as a new rater, and return the trials' views."""
    rater_session, views = session.join_study(workspace, study, Credentials(name)), []
    while rater_session.trials:
        views.append(trial := rater_session.trials[0])
        rater_session = session.submit_answer(workspace, study, rater_session.key, trial.key, get_answer(trial))
    assert rater_session.completed_count == rater_session.total_count
    return views
