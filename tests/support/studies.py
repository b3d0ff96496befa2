"""Steps of a rater's session, and changes to the library during a study."""

from clipjury.backend.library import videos
from clipjury.backend.library.search import LibraryQuery, list_library
from clipjury.backend.studies import session, trial_view
from clipjury.backend.studies.playback import PlaybackReport
from clipjury.backend.studies.raters import Credentials
from tests.support.workspaces import OWNER


def skip_practice(workspace, study, name):
    """Join as `name`, and return the session at its first trial that counts."""
    rater_session = session.join_study(workspace, study, Credentials(name))
    while rater_session.trials[0].practice:
        rater_session = answer_next_trial(workspace, study, rater_session, None)
    return rater_session


def answer_next_trial(workspace, study, rater_session, values, playback=None):
    return session.submit_answer(workspace, study, rater_session.key, rater_session.trials[0].key, values, playback)


def get_clip_paths(workspace, study, trial):
    return [trial_view.get_trial_media(workspace, study, trial.key, clip.url[-1], False).path for clip in trial.clips]


def prefer_larger_file(workspace, study, trial):
    """Return the vote for the side with more bytes."""
    a_size, b_size = (path.stat().st_size for path in get_clip_paths(workspace, study, trial))
    return [float(a_size > b_size)]


def make_playback_report(**measurements):
    return PlaybackReport(**dict.fromkeys(PlaybackReport.model_fields, 0) | measurements)


def find_entries(workspace, search):
    return list_library(workspace, OWNER, LibraryQuery(search)).entries


def tag_matching_videos(workspace, search, **tags):
    videos.tag_videos(workspace, OWNER, [entry.id for entry in find_entries(workspace, search)], tags)
