"""The real hub client, against a fake hub."""

import json

import pytest
import yaml
from huggingface_hub import constants
from packaging.requirements import Requirement
from typer.testing import CliRunner

from clipjury.backend.deployment import bundle, space_client
from clipjury.backend.library import videos
from clipjury.backend.library.demo import DEMO_FEATURES_DIRECTORY
from clipjury.backend.library.search import list_library
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.cli.main import app
from tests.support.fake_hub import TOKEN, serve_fake_hub
from tests.support.servers import ROOT, find_free_port
from tests.support.workspaces import OWNER, export_records, import_label_text


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serve_fake_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.address)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        monkeypatch.setattr(space_client, "POLL_SECONDS", 0)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
        yield hub


@pytest.fixture
def run_deploy(workspace):
    def invoke_deploy(*options, status=0):
        arguments = ["deploy", "team/jury", *map(str, options), "--workspace", str(workspace.persistent_directory)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke_deploy


def test_a_new_space_is_private_with_a_private_bucket_a_password_and_no_user_data(hub, run_deploy, workspace, clips):
    videos.add_videos(workspace, OWNER, [clips], Progress())
    result = run_deploy()
    assert (hub.space["private"], hub.space["hardware"], hub.bucket) == (True, "zero-a10g", {"private": True})
    assert hub.volumes == [{"type": "bucket", "source": "team/jury-data", "mountPath": "/data"}]
    assert list(hub.secrets) == ["CLIPJURY_OWNER_PASSWORD"] and hub.secrets["CLIPJURY_OWNER_PASSWORD"] in result.stderr
    assert all(
        fragment in result.stdout
        for fragment in (f"{hub.address}/spaces/team/jury", "only hub accounts", "--with-workspace")
    )
    assert {path.partition("/")[0] for path in hub.files} == {*bundle.BUNDLED_PATHS, "README.md", "requirements.txt"}
    assert hub.bucket_files == [] and TOKEN not in str(hub.files) + str(hub.secrets) + result.output


def test_deploying_again_keeps_the_labels_password_hardware_and_other_volumes(hub, run_deploy, workspace, clips):
    videos.add_videos(workspace, OWNER, [clips / "toy_106p.mp4"], Progress())
    run_deploy("--public", "--hardware", "t4-small")
    hub.bucket_files = [
        "database/000004/started",
        f"uploads/{next(DEMO_FEATURES_DIRECTORY.iterdir()).stem}",
    ]  # the app has started and added the demo
    assert "https://team-jury.hf.space" in run_deploy("--with-workspace").stdout
    assert {"database/000005/000000000.sqlite.gz", "database/has-labels"} == set(hub.bucket_files[-2:])
    assert {path.partition("/")[0] for path in hub.bucket_files} == {"uploads", "percepts", "heads", "database"}
    hub.files["backend/gone.py"], hub.calls = b"", []
    hub.volumes.append({"type": "model", "source": "team/model", "mountPath": "/model"})
    before = str((hub.bucket_files, hub.secrets, hub.space, hub.volumes))
    result = json.loads(run_deploy("--with-workspace", "--json").stdout)
    assert (result["private"], result["password"]) == (False, None) and "left as it is" in result["notes"][0]
    assert str((hub.bucket_files, hub.secrets, hub.space, hub.volumes)) == before and "backend/gone.py" not in hub.files
    steps = [path.split("/")[5] for _, path in hub.calls if path.endswith(("pause", "commit/main", "restart"))]
    assert list(dict.fromkeys(steps)) == ["pause", "commit", "restart"]
    run_deploy("--private", "--hardware", "cpu")
    assert (hub.space["private"], hub.space["hardware"]) == (True, "cpu-basic")


def test_a_workspace_that_is_uploaded_opens_from_the_bucket(hub, run_deploy, workspace, clips, tmp_path, monkeypatch):
    def copy_to_directory(_, files):
        for source, name in files:
            (tmp_path / "bucket" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "bucket" / name).write_bytes(source.read_bytes())

    monkeypatch.setattr(space_client.SpaceClient, "upload_bucket_files", copy_to_directory)
    import_label_text(workspace, clips / "labels.csv", "file,mos\ntoy_106p,4\ntoy_crf24,5\n")
    CliRunner().invoke(app, ["calibrate", "--workspace", str(workspace.persistent_directory)])
    run_deploy("--with-workspace")
    local_listing = list_library(workspace, OWNER)
    clips.rename(tmp_path / "gone")
    space = Workspace(tmp_path / "disk", bucket=tmp_path / "bucket")
    assert list_library(space, OWNER) == local_listing and "2 of your labels" in local_listing.scorer
    assert export_records(space) == export_records(workspace)


@pytest.mark.parametrize(
    ("introduce_fault", "message"),
    [
        (lambda hub, set_variable: set_variable("HF_TOKEN", ""), "no Hugging Face token"),
        (lambda hub, set_variable: set_variable("HF_TOKEN", "hf_other"), "doesn't accept your token"),
        (lambda hub, _: hub.error_statuses.update({"/api/repos/create": 402}), "Your plan doesn't allow this"),
        (lambda hub, _: hub.error_statuses.update({"/api/repos/create": 409}), "team/jury is in use"),
        (
            lambda hub, _: vars(hub).update(space={"tags": []}, files={"app.py": b"theirs"}),
            "a Space that isn't ClipJury",
        ),
        (lambda hub, _: vars(hub).update(bucket={"private": False}), "is public"),
        (lambda hub, _: setattr(constants, "ENDPOINT", f"http://127.0.0.1:{find_free_port()}"), "can't be reached"),
    ],
)
def test_a_refusal_is_a_plain_message_and_uploads_nothing(hub, run_deploy, monkeypatch, introduce_fault, message):
    introduce_fault(hub, monkeypatch.setenv)
    assert message in json.loads(run_deploy("--json", status=1).stdout)["error"]
    assert "README.md" not in hub.files and not hub.bucket_files


def test_a_failed_build_prints_its_log_and_still_the_password(hub, run_deploy):
    hub.stages = ["BUILDING", "BUILD_ERROR"]
    stderr = run_deploy(status=1).stderr
    assert all(
        fragment in stderr
        for fragment in ("No matching distribution", hub.secrets["CLIPJURY_OWNER_PASSWORD"], "didn't start")
    )


def test_a_protected_space_stays_protected_and_its_app_is_linked_directly(hub, run_deploy):
    run_deploy("--protected")
    output = run_deploy().stdout
    assert hub.space["visibility"] == "protected"
    assert "https://team-jury.hf.space" in output and "is protected" in output and "--public" not in output


@pytest.mark.parametrize(("user_name", "expected", "unexpected"), [("team", "PRO", "Team"), ("anna", "Team", "PRO")])
def test_plan_advice_depends_on_whether_the_owner_is_an_organisation(hub, run_deploy, user_name, expected, unexpected):
    hub.user_name, hub.error_statuses = user_name, {"/api/repos/create": 402}
    message = run_deploy(status=1).stderr
    assert expected in message and unexpected not in message


def test_a_dry_run_pins_all_that_the_builder_does_not_choose_and_needs_no_hub(hub, run_deploy, tmp_path):
    run_deploy("--dry-run", tmp_path / "space")
    pins = [Requirement(line) for line in (tmp_path / "space" / "requirements.txt").read_text().splitlines()]
    assert [str(pin) for pin in pins if "==" not in str(pin) or "+" in str(pin)] == ["pydantic", "spaces", "torch"]
    bundle_metadata, repository_metadata = (
        yaml.safe_load((directory / "README.md").read_text("utf-8").split("---")[1]) | {"sdk_version": None}
        for directory in (tmp_path / "space", ROOT)
    )
    assert bundle_metadata == repository_metadata and not hub.calls


def test_a_dry_run_overwrites_only_with_force(run_deploy, tmp_path):
    (output_directory := tmp_path / "space").mkdir()
    for name in ("README.md", "notes.txt"):
        (output_directory / name).write_text("mine")
    assert "--force" in run_deploy("--dry-run", output_directory, status=1).stderr
    assert (output_directory / "README.md").read_text() == "mine"
    run_deploy("--dry-run", output_directory, "--force")
    assert "ClipJury" in (output_directory / "README.md").read_text("utf-8")
    assert (output_directory / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("relative_path", [".", "backend/space"])
def test_a_forced_dry_run_never_overwrites_the_source(run_deploy, tmp_path, monkeypatch, relative_path):
    monkeypatch.setattr(bundle, "APP_DIRECTORY", tmp_path / "source")
    result = run_deploy("--dry-run", tmp_path / "source" / relative_path, "--force", status=1)
    assert "own source" in result.stderr
