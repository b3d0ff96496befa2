"""Raters' identity, exclusion and review."""

import sqlite3
import unicodedata
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.studies import raters, session
from clipjury.backend.studies.export import build_study_table
from clipjury.backend.studies.names import get_name_key, normalize_name
from clipjury.backend.studies.raters import Credentials, NameTakenError
from clipjury.backend.studies.results import get_study_results
from clipjury.backend.training.calibrate import count_question_labels
from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace
from tests.support.studies import answer_next_trial, prefer_larger_file, skip_practice
from tests.support.workspaces import OWNER, complete_study, create_study, export_records

PERSIAN_NAME = "علی\N{ZERO WIDTH NON-JOINER}رضا"


def test_only_the_resume_token_resumes_a_rater_and_reissuing_revokes_it(demo):
    study = create_study(demo, search="toy")
    ana = answer_next_trial(demo, study, skip_practice(demo, study, "Ana"), [4])
    bo = session.join_study(demo, study, Credentials("Bo"))
    for credentials in (Credentials("ana"), Credentials("Ana", ["", bo.resume_token]), Credentials("Ana", nonce="1")):
        with pytest.raises(NameTakenError):
            session.join_study(demo, study, credentials)
    assert session.refresh_session(demo, study, ana.key).completed_count == 1
    new_token = raters.reissue_personal_link(demo, OWNER, study.batch_id, "ana").split("=")[1]
    with pytest.raises(NameTakenError):
        session.join_study(demo, study, Credentials("Ana", [ana.resume_token]))
    with pytest.raises(UserError, match="new link"):
        answer_next_trial(demo, study, ana, [1])
    resumed = session.join_study(demo, study, Credentials(resume_tokens=[new_token]))
    assert (resumed.name, resumed.completed_count) == ("Ana", 1)


def test_a_retry_of_the_first_join_request_is_the_same_rater(demo):
    study = create_study(demo, search="toy")
    first, retry = (session.join_study(demo, study, Credentials("Ana", nonce="123")) for _ in range(2))
    assert (retry.resume_token, retry.trials) == (first.resume_token, first.trials)


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("José", unicodedata.normalize("NFD", "JOSÉ")),
        (PERSIAN_NAME, "علیرضا"),
        ("Ana Lee", "\N{LEFT-TO-RIGHT MARK}Ana\N{NO-BREAK SPACE} Lee\N{ZERO WIDTH SPACE}"),
    ],
)
def test_spellings_of_one_name_have_one_key(name, variant):
    assert normalize_name(name, "a name") == name
    assert get_name_key(normalize_name(variant, "a name")) == get_name_key(name)


@pytest.mark.parametrize("name", ["", " \N{ZERO WIDTH JOINER} ", "x" * 81, "a\0b", "\ud800"])
def test_an_invisible_or_invalid_name_is_rejected(name):
    with pytest.raises(UserError, match="Enter a name"):
        normalize_name(name, "a name")


def test_a_rater_who_fails_the_checks_is_excluded_until_the_owner_includes_them(demo):
    study = create_study(demo, search="toy", attention_checks=True)

    def answer_attentively(trial):
        return [4] if len(trial.clips) == 1 else prefer_larger_file(demo, study, trial)

    def get_state():
        results = get_study_results(demo, OWNER, study.batch_id)
        scores = {item.score for analysis in results.analyses.values() for item in analysis.items}
        return scores, sum(count_question_labels(demo, OWNER).values()), [rater.decision for rater in results.raters]

    complete_study(demo, study, "attentive", answer_attentively)
    complete_study(demo, study, "careless", lambda trial: [1] if len(trial.clips) == 1 else [0.5])
    skip_practice(demo, study, "unfinished")
    assert get_state() == ({4}, 4, ["accept", "reject", "incomplete"])
    careless = build_study_table(demo, OWNER, study.batch_id, "raters").iloc[1]
    assert (careless["excluded"], careless["reasons"]) == (True, "Failed 1 of 1 attention checks.")
    raters.set_rater_excluded(demo, OWNER, study.batch_id, "careless", False)
    assert get_state() == ({2.5}, 8, ["accept", "accept", "incomplete"])
    raters.set_rater_excluded(demo, OWNER, study.batch_id, "attentive", True)
    assert get_state() == ({1}, 4, ["reject", "accept", "incomplete"])
    assert len(export_records(demo)) == 8


def test_the_completion_code_and_url_are_sent_only_at_the_end(demo):
    url = "http://127.0.0.1/done?id={participant}"
    study = create_study(demo, search="toy", max_trials=1, completion_code="C0DE", completion_url=url)
    rater_session = skip_practice(demo, study, "a&b")
    assert (rater_session.completion_code, rater_session.completion_url) == (None, None)
    finished = answer_next_trial(demo, study, rater_session, None)
    assert (finished.completion_code, finished.completion_url) == ("C0DE", "http://127.0.0.1/done?id=a%26b")
    (review,) = get_study_results(demo, OWNER, study.batch_id).raters
    assert (review.decision, review.reasons) == ("reject", ["Skipped 1 of 1 trials as faulty."])


@pytest.mark.parametrize("check_outcome", ["answered", "failed"])
def test_a_rater_of_a_running_0_2_0_study_continues_after_the_upgrade(tmp_path, check_outcome):
    zipfile.ZipFile(Path(__file__).parents[1] / "formats" / "0002.zip").extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "clipjury.sqlite")) as connection, connection:
        connection.execute("UPDATE trials SET outcome = ? WHERE kind = 'check'", [check_outcome])
        link, session_key = connection.execute("SELECT link, key FROM studies JOIN raters USING (batch_id)").fetchone()
    workspace = Workspace(tmp_path)
    study = session.resolve_study_link(workspace, Role.VISITOR, link)
    assert session.refresh_session(workspace, study, session_key).completed_count == 1
    with pytest.raises(NameTakenError):
        session.join_study(workspace, study, Credentials("r3"))
    (review,) = get_study_results(workspace, OWNER, study.batch_id).raters
    assert review.excluded == (check_outcome == "failed")
    resumed = session.join_study(workspace, study, Credentials(resume_tokens=[review.personal_path.split("=")[1]]))
    assert (resumed.name, resumed.completed_count) == ("r3", 1)
