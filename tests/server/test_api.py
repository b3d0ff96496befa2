import re

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from tests.server.conftest import PASSWORD
from tests.server.test_roles import PROXIED_HEADERS
from tests.support.servers import ROOT


def test_the_manuals_examples_run(site, clips, monkeypatch):
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    (clips / "bunny_crf43.mp4").rename(clips / "a.mp4")
    (clips / "bunny_crf23.mp4").rename(clips / "b.mp4")
    (clips / "ratings.csv").write_text("file,rater,score\na.mp4,r1,2\nb.mp4,r1,5\n")
    monkeypatch.chdir(clips)
    monkeypatch.setenv("CLIPJURY_OWNER_PASSWORD", PASSWORD)
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.S):
        exec(example.replace("http://127.0.0.1:7860/", site[0]), namespace)
    assert namespace["pair"]["p_better"] < 0.5 and namespace["pair"]["a"] == namespace["scored"]
    assert (namespace["imported"]["matched"], namespace["trained"]["active"]) == (2, True)
    assert [row["score"] for row in namespace["rows"] if row["rater"] == "r1"] == [2, 5]
    assert "topsecret" in str(namespace["leaderboard"]) and namespace["report_html"].startswith("<!")
    pinned_score = namespace["owner"].predict(
        handle_file("a.mp4"), scorer=namespace["scored"]["version"], api_name="/score_with_scorer"
    )
    assert pinned_score == namespace["scored"]


def test_every_endpoint_is_documented(site):
    manual = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("api.md", "studies.md"))
    endpoints = Client(site[0], verbose=False, analytics_enabled=False).view_api(return_format="dict")
    assert [name for name in endpoints["named_endpoints"] if f"`{name}`" not in manual] == []


def test_a_visitor_is_told_to_sign_in(site, clips):
    (table_path := clips / "labels.csv").write_text("file,mos\ntoy_106p,1\n")
    client = Client(site[0], headers=PROXIED_HEADERS, verbose=False, analytics_enabled=False)
    arguments_by_endpoint = {
        "/add_labels": [handle_file(table_path)],
        "/score_with_scorer": [handle_file(clips / "toy_106p.mp4"), "overall quality"],
    } | dict.fromkeys(["/retrain", "/export", "/leaderboard", "/report"], ())
    for name, arguments in arguments_by_endpoint.items():
        with pytest.raises(AppError, match="without signing in"):
            client.predict(*arguments, api_name=name)
