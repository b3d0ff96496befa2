"""Each kind of installation, used from a directory whose own modules have the names of ClipJury's packages."""

import json
import os
import shutil
import site
import subprocess
import sys
import zipfile
from urllib.request import urlopen

import pytest

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.version import VERSION
from tests.support.servers import ROOT, serve_workspace

USER_MODULES = ("app", "backend", "cli", "components", "db")
PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation")
IMPORT_SCRIPT = f"""
import importlib, importlib.util, json, site, sys
site_directory, *dependency_directories = sys.argv[1:]
site.addsitedir(site_directory)
sys.path += dependency_directories
original_path = list(sys.path)
import clipjury, clipjury.db.database, clipjury.backend.video.reader
print(json.dumps({{
    "file": clipjury.__file__,
    "is_path_unchanged": sys.path == original_path,
    "owners": [importlib.import_module(name).OWNER for name in {USER_MODULES}],
    "leaked": [name for name in ("assets", "benchmarks", "scripts", "tests") if importlib.util.find_spec(name)],
}}))
"""


def run_process(*arguments, cwd, **environment):
    return subprocess.run(
        arguments, cwd=cwd, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository with a copy of the source, so that builds leave nothing in the checkout."""
    directory = tmp_path_factory.mktemp("source") / "checkout"
    shutil.copytree(ROOT, directory, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info"))
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init", "--quiet"), ("add", "."), (*identity, "commit", "--quiet", "--message", "Test")):
        run_process("git", *arguments, cwd=directory)
    return directory


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """The wheel, built from the source distribution as a release is."""
    directory = tmp_path_factory.mktemp("dist")
    run_process(sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, repository, cwd=directory)
    return directory / f"clipjury-{VERSION}-py3-none-any.whl"


@pytest.fixture
def project_directory(tmp_path):
    (directory := tmp_path / "project").mkdir()
    for name in USER_MODULES:
        (directory / f"{name}.py").write_text("OWNER = 'user'\n")
    return directory


def test_the_wheel_holds_one_package_without_tests_or_bytecode(wheel):
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert {name.split("/")[0] for name in names} == {"clipjury"}
    assert not {name.split("/")[1] for name in names} & {"benchmarks", "docs", "scripts", "tests"}
    assert "clipjury/py.typed" in names
    assert not [name for name in names if "__pycache__" in name]


@pytest.mark.parametrize("kind", ["wheel", "git", "editable"])
def test_an_installation_imports_beside_modules_of_the_same_names(kind, wheel, repository, project_directory, tmp_path):
    requirement = {"wheel": [wheel], "git": [f"git+{repository.as_uri()}"], "editable": ["--editable", repository]}[
        kind
    ]
    site_directory = tmp_path / "site"
    run_process(*PIP_INSTALL, "--target", site_directory, *requirement, cwd=tmp_path)
    # -S skips the .pth files of this environment, which has the checkout installed.
    command = (sys.executable, "-S", "-c", IMPORT_SCRIPT, site_directory, *site.getsitepackages())
    assert json.loads(run_process(*command, cwd=project_directory, PYTHONPATH="")) == {
        "file": str((repository if kind == "editable" else site_directory / "clipjury") / "__init__.py"),
        "is_path_unchanged": True,
        "owners": ["user"] * len(USER_MODULES),
        "leaked": [],
    }


def test_the_installed_wheel_scores_and_serves(wheel, project_directory, tmp_path):
    run_process(*PIP_INSTALL, "--target", tmp_path / "site", wheel, cwd=tmp_path)
    command, environment = (sys.executable, "-m", "clipjury"), {"PYTHONPATH": str(tmp_path / "site")}
    arguments = ("score", DEMO_DIRECTORY / "toy_106p.mp4", "--json", "--workspace", tmp_path / "workspace")
    assert 1 < json.loads(run_process(*command, *arguments, cwd=project_directory, **environment))["score"] < 5
    with (
        serve_workspace(tmp_path / "workspace", command, project_directory, **environment) as url,
        urlopen(url) as page,
    ):
        assert b"ClipJury" in page.read()


def test_the_assets_are_under_eight_megabytes():
    assert sum(path.stat().st_size for path in (ROOT / "assets").rglob("*") if path.is_file()) < 8_000_000
