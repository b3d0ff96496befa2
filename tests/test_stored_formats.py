"""Names that are stored in workspaces or published to programs. Renaming Python code must not change them."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from safetensors import safe_open
from typer.testing import CliRunner

from clipjury.backend.library.demo import DEMO_FEATURES_DIRECTORY
from clipjury.backend.perception.profile import COMPACT, FAST
from clipjury.cli.main import app
from tests.support.workspaces import create_study, load_demo_features

FORMATS = Path(__file__).parent / "formats"
SCORE_KEYS = {"file", "score", "low", "high", "base", "residual", "unfamiliar"}


def read_safetensors_keys(path):
    with safe_open(path, "numpy") as file:
        return set(file.keys()), file.metadata()


@pytest.fixture
def run_json(workspace):
    def run_command(*arguments):
        options = ["--json", "--workspace", str(workspace.persistent_directory)]
        return json.loads(CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False).stdout)

    return run_command


def test_the_compact_fingerprint_is_stable():
    assert COMPACT.fingerprint == "751c1c634066ae81"


def test_the_fast_fingerprint_is_stable():
    assert FAST.fingerprint == "674cdc7ac6774b5f"


def test_feature_files_keep_their_tensor_and_metadata_keys(tmp_path):
    expected_keys, expected_metadata = read_safetensors_keys(next(DEMO_FEATURES_DIRECTORY.iterdir()))
    next(iter(load_demo_features().values())).save(tmp_path / "new.safetensors")
    keys, metadata = read_safetensors_keys(tmp_path / "new.safetensors")
    assert keys == expected_keys
    assert set(json.loads(metadata["video"])["info"]) >= set(json.loads(expected_metadata["video"])["info"])


def test_a_study_keeps_the_keys_of_its_stored_configuration(demo, tmp_path):
    def read_keys(database):
        with closing(sqlite3.connect(database)) as connection:
            return set(json.loads(connection.execute("SELECT design FROM studies").fetchone()[0]))

    zipfile.ZipFile(FORMATS / "0002.zip").extractall(tmp_path / "old")
    create_study(demo)
    assert read_keys(demo.database_path) >= read_keys(tmp_path / "old" / "clipjury.sqlite")


def test_score_and_compare_keep_their_json_keys(run_json, clips):
    assert set(run_json("score", clips / "toy_106p.mp4")) >= SCORE_KEYS
    comparison = run_json("compare", clips / "toy_106p.mp4", clips / "toy_crf24.mp4")
    assert set(comparison) >= {"verdict", "p_better", "levels", "a", "b", "ranker_levels"}
    assert set(comparison["a"]) >= SCORE_KEYS


@pytest.mark.parametrize(
    "command",
    [
        *("serve", "score", "compare", "add", "videos", "leaderboard", "analyze", "report", "calibrate", "evaluate"),
        *("selftrain", "backup", "restore", "deploy", "labels import", "labels export", "labels list", "labels undo"),
        *("heads list", "heads use", "heads export", "heads import"),
    ],
)
def test_published_commands_exist(command):
    assert CliRunner().invoke(app, [*command.split(), "--help"]).exit_code == 0
