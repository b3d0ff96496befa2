"""Planning a study, and the protocols with a reference."""

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.studies.config import StudyConfig
from clipjury.backend.studies.creation import VideoSelection, plan_study
from clipjury.backend.studies.results import get_study_results
from clipjury.db import reference_scores
from clipjury.db.tables import VideoReference
from tests.support.studies import find_entries, get_clip_paths, tag_matching_videos
from tests.support.workspaces import OWNER, complete_study, create_study, export_records

REFERENCE_SYSTEM = "high bitrate"


def get_clip_names(workspace, study, trial):
    names = {entry.hash: entry.name for entry in find_entries(workspace, "")}
    return [names[path.name.split(".")[0]] for path in get_clip_paths(workspace, study, trial)]


def test_the_estimated_minutes_follow_the_trials_and_the_questions(demo):
    plans = [
        plan_study(demo, OWNER, VideoSelection(), list(questions), StudyConfig("pairs", max_trials=max_trials))
        for max_trials, questions in ((200, "a"), (200, "abc"), (4, "a"))
    ]
    estimates = [(plan.pool_size, plan.trials_per_rater, plan.minutes_per_rater) for plan in plans]
    assert estimates == [(24, 24, 4), (24, 24, 6), (24, 4, 2)]


def test_acr_hr_adds_the_reference_unmarked_and_reports_dmos(demo):
    selection = VideoSelection("bunny_crf43", reference_system=REFERENCE_SYSTEM)
    study = create_study(demo, selection=selection, protocol="acr-hr")
    for name, reference_rating, rating in (("strict", 4, 1), ("lenient", 5, 3)):
        values = {"bunny_crf23.mp4": [reference_rating], "bunny_crf43.mp4": [rating]}
        trials = complete_study(
            demo, study, name, lambda trial, values=values: values[get_clip_names(demo, study, trial)[0]]
        )
    assert len({(len(trial.clips), *trial.captions, *trial.questions) for trial in trials}) == 1
    (item,) = get_study_results(demo, OWNER, study.batch_id).dmos["overall quality"]
    assert (item.item, item.n, item.score) == ("bunny_crf43.mp4", 2, 2.5)


def test_dcr_shows_the_reference_on_the_left_and_stores_an_impairment_rating(demo):
    (reference,), (impaired,) = find_entries(demo, "bunny_crf23"), find_entries(demo, "bunny_crf43")
    with demo.write_transaction() as database:
        link = VideoReference(video_id=impaired.video_id, reference_video_id=reference.video_id, offset_frames=5)
        reference_scores.save_reference(database, link, {})
    study = create_study(demo, search="bunny_crf43", protocol="dcr")
    trial = complete_study(demo, study, "Ana", lambda trial: [trial.answers["Annoying"]])[-1]
    assert get_clip_names(demo, study, trial) == ["bunny_crf23.mp4", "bunny_crf43.mp4"]
    assert trial.captions[0] == "Reference"
    assert trial.offset_seconds == pytest.approx(-5 * reference.info.seconds / reference.info.frames)
    rows = [(row["file"], row["question"], row["score"]) for row in export_records(demo)]
    assert rows == [("bunny_crf43.mp4", "impairment", 2)]


@pytest.mark.parametrize(("protocol", "trial_count"), [("ratings", 2), ("pairs", 1)])
def test_the_owner_chooses_the_practice_clips(demo, protocol, trial_count):
    practice = ["bunny_crf23.mp4", "bunny_crf43.mp4"]
    study = create_study(demo, selection=VideoSelection("toy", practice=practice), protocol=protocol)
    trials = [trial for trial in complete_study(demo, study, "Ana") if trial.practice]
    assert len(trials) == trial_count
    assert sorted(name for trial in trials for name in get_clip_names(demo, study, trial)) == practice
    assert {row["source"] for row in export_records(demo)} == {"toy"}


def test_a_question_about_the_prompt_needs_every_prompt_and_shows_it(demo):
    tag_matching_videos(demo, "toy_crf", prompt="a toy")
    with pytest.raises(UserError, match=r"needs each video's prompt.*toy_106p"):
        create_study(demo, ["match to the prompt"], "toy")
    trials = complete_study(demo, create_study(demo, ["match to the prompt"], "toy_crf"), "Ana")
    assert {trial.prompt for trial in trials} == {"a toy"}


def test_an_invalid_study_is_rejected_with_its_cause(demo):
    cases = {
        "no reference": {"protocol": "dcr"},
        "'missing.mp4' is not in the library": {"selection": VideoSelection(practice=["missing.mp4"])},
        "No video has the system 'x999'": {"selection": VideoSelection(systems=["x999"])},
        "form no pair": {"search": "toy_106p", "protocol": "pairs"},
        "must start with https": {"completion_url": "javascript:alert(1)"},
        "1 to 3 questions": {"questions": []},
    }
    for message, options in cases.items():
        with pytest.raises(UserError, match=message):
            create_study(demo, **options)
