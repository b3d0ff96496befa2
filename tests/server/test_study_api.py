"""A study from creation to results, through the command line, the HTTP API and the Python API."""

import json

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from typer.testing import CliRunner

import clipjury
from clipjury.cli.main import app


def answer_study(url, path, name, value):
    with httpx.Client(base_url=f"{url}{path}/", timeout=60) as client:
        session = client.post("join", json={"name": name}).json()
        while session["screens"]:
            body = {"rater": session["key"], "trial": session["screens"][0]["key"], "values": [value]}
            session = client.post("answer", json=body).raise_for_status().json()


def test_a_study_through_the_http_api(site):
    client = Client(site.url, analytics_enabled=False, verbose=False)
    options = {"questions": ["motion"], "sources": ["bunny"], "watch_seconds": 0}
    study = client.predict("By API", options, api_name="/create_study")
    for name, value in (("Ana", 4), ("Bo", 1)):
        answer_study(site.url, study["link"], name, value)
    client.predict(study["id"], "Bo", api_name="/exclude_rater")
    results = client.predict(study["id"], api_name="/study_results")
    assert [item["score"] for item in results["analyses"]["motion"]["items"]] == [4] * 4
    assert [row["decision"] for row in client.predict(study["id"], api_name="/export_study")] == ["accept", "reject"]
    assert "Carry on" in httpx.get(site.url + client.predict(study["id"], "Ana", api_name="/reissue_link")).text
    client.predict(study["id"], False, api_name="/study_link")
    assert client.predict(api_name="/studies")[0] == study | {"link": None, "raters": 2, "labels": 8}
    for message, invalid_options in (("Unknown option 'trials'", {"trials": 3}), ("options.systems", {"systems": "a"})):
        with pytest.raises(AppError, match=message):
            client.predict("Invalid", invalid_options, api_name="/create_study")
    with pytest.raises(AppError, match="no study with the id 999"):
        client.predict(999, api_name="/study_results")


def test_a_study_through_the_command_line(site, tmp_path):
    def run_command(*arguments, exit_code=0):
        options = ["--workspace", str(site.workspace.persistent_directory)]
        result = CliRunner().invoke(app, ["studies", *map(str, arguments), *options], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    study = json.loads(run_command("create", "By CLI", "--source", "steel", "--watch-seconds", 0, "--json"))
    answer_study(site.url, study["link"], "Ana", 4)
    assert study["link"] in run_command("list") and "steel_crf" in run_command("results", study["id"])
    for command, expected in (("exclude", True), ("include", False)):
        run_command(command, study["id"], "ana")
        assert json.loads(run_command("results", study["id"], "--json"))["raters"][0]["excluded"] == expected
    assert "?resume=" in run_command("reissue", study["id"], "Ana")
    assert "Wrote 4 rows" in run_command("export", study["id"], tmp_path / "scores.csv", "--what", "scores")
    assert "--force" in run_command("export", study["id"], tmp_path / "scores.csv", exit_code=1)
    assert "revoked" in run_command("link", study["id"], "--revoke")
    assert "no rater 'Cy'" in run_command("exclude", study["id"], "Cy", exit_code=1)


def test_a_study_through_the_python_api(site):
    with clipjury.open_workspace(site.workspace.persistent_directory) as workspace:
        study = workspace.studies.create_study("By Python", protocol="pairs", search="bunny_crf", watch_seconds=0)
        answer_study(site.url, study.link, "Ana", 0.5)
        scores = workspace.studies.export_table(study.id, "scores")
    assert scores[["measure", "n", "score"]].to_numpy().tolist() == [["jod", 2, 0]] * 3
