"""The vocabulary of column names. Every name is in the form that `normalize_column_name` returns."""

import re
import unicodedata
from collections.abc import Collection

# In each tuple, an earlier name takes precedence.
VIDEO = (
    *("distorted", "dis", "dist", "pvs", "file", "video", "filename", "file_name", "video_name", "path", "clip"),
    *("video_path", "video_file", "video_url", "file_path", "filepath", "clip_name", "url", "name", "vid", "image"),
    *("stimulus", "stimulus_name", "sequence", "sequence_name", "video_id", "item", "id"),
)
_PERSON = ("rater", "observer", "subject", "user", "participant", "worker", "judge", "annotator", "respondent")
_PERSON_SYNONYMS = (*_PERSON, "viewer", "reviewer", "evaluator", "assessor", "tester", "person")
RATER = tuple(person + suffix for suffix in ("", "_id", "id", "_name") for person in _PERSON_SYNONYMS)
RESPONDENT = (*RATER, "your_name", "full_name", "name", "email_address", "email")
TAGS = {
    "source": ("source", "src", "content_id", "content", "scene"),
    "system": ("system", "model", "encoder", "generator"),
    "prompt": ("prompt", "caption"),
}
QUESTION = ("question", "criterion", "metric")
VOTE_SIDES = (
    *((f"{stem}a", f"{stem}b") for stem in ("", "video_", "file_", "condition_", "model_", "system_")),
    *((f"{stem}left", f"{stem}right") for stem in ("", "video_")),
    ("left_video", "right_video"),
)
WINNER = ("winner", "is_a_selected")
SUBMISSION_TIME = ("timestamp", "start_time", "completion_time", "submitted_at")
SCALE = ("scale_low", "scale_high", "higher_is_better")
# Neither scores nor tags.
BOOKKEEPING = {*SUBMISSION_TIME, *SCALE, *QUESTION, "hash", "index", "id", "time", "date", "kilobits", "scorer"}

# The following sets hold words, which may occur anywhere in a name.
OPINION_WORDS = {"mos", "mosfull", "dmos", "score", "rating"}
# A column with one of these holds opinions only if its cells are numbers or quality words.
WEAK_OPINION_WORDS = {"quality", "label", "choice", "answer", "grade", "stars", "opinion", "acr", "response", "vote"}
MEAN_WORDS = {"mean", "avg", "average"}
STATISTIC_WORDS = {
    *("std", "sd", "stdev", "stddev", "dev", "deviation", "var", "variance", "ci", "ci95", "se", "sem", "sos"),
    *("error", "min", "max", "median", "low", "high", "lower", "upper", "n", "num", "count", "sum", "total"),
    *("subtotal", "rank", "z", "confidence"),
}
FILLER_WORDS = {"overall", "final", "video", "visual", "subjective", "human", "the", "of", "all", "grand", "value"}
PLURAL_WORDS = {"clips", "videos", "raters", "ratings", "votes"}
PARAMETER_WORDS = {
    *("seed", "step", "steps", "epoch", "checkpoint", "cfg", "guidance", "crf", "qp", "cq", "bitrate", "kbps", "mbps"),
    *("preset", "codec", "level", "setting", "width", "height", "resolution", "fps", "framerate", "frames"),
    *("duration", "size", "category", "split", "version", "comment", "comments", "notes", "time", "id"),
}
REFERENCE_WORDS = {"ref", "reference", "original", "orig", "src", "source", "pristine", "master", "gt", "input"}
RATED_VIDEO_WORDS = {"dis", "dist", "distorted", "processed", "encoded", "encode", "compressed", "test", "output"}

NUMBERED_RATER = re.compile(rf"((score|rating)_)?({'|'.join(_PERSON_SYNONYMS)}|score|rating)_?\d+(_score|_rating)?")
BARE_NUMBER = re.compile(r"[rsp]?_?\d+")  # a rater, or a percentile if the table has a score column
_HIGHER_IS_BETTER_MODEL = re.compile(
    r"(^|_)(clipjury|vmaf\w*|[xw]?psnr\w*|(ms)?ssim|ssimulacra2?|dover|fast(er)?_?vqa|uvq|q_?align|musiq|maniqa"
    r"|clip_?iqa|clipscore|vbench|pred|predicted|prediction|model_score)(_|$)"
)
_LOWER_IS_BETTER_MODEL = re.compile(r"(^|_)(lpips|dists|niqe|piqe|brisque|butteraugli|cambi)(_|$)")

ALL_TAGS = {alias for aliases in TAGS.values() for alias in aliases}
_EXACT_NAMES = {*VIDEO, *RATER, *ALL_TAGS, *WINNER, *OPINION_WORDS, *WEAK_OPINION_WORDS, *SUBMISSION_TIME}
_EXACT_NAMES |= {"frame", *(side for sides in VOTE_SIDES for side in sides)}


def normalize_column_name(header: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", header).casefold()).strip("_")


def has_word(name: str, words: Collection[str]) -> bool:
    return any(word in words for word in name.split("_"))


def is_known_name(header: str) -> bool:
    """Return whether `header`, without any parenthesised remark, is a standard column name."""
    return normalize_column_name(re.sub(r"\(.*\)", "", header)) in _EXACT_NAMES


def is_statistic(name: str) -> bool:
    return has_word(name, STATISTIC_WORDS)


def is_model_name(name: str) -> bool:
    """Return whether the column is named after a quality model, whose scores are never people's opinions."""
    return bool(_HIGHER_IS_BETTER_MODEL.search(name)) or is_lower_better_model(name)


def is_lower_better_model(name: str) -> bool:
    return bool(_LOWER_IS_BETTER_MODEL.search(name))


def is_summary_label(text: str) -> bool:
    """Return whether `text` names a row of totals, such as "Overall average"."""
    words = set(normalize_column_name(text).split("_"))
    summary_words = MEAN_WORDS | STATISTIC_WORDS - {"n", "z", "low", "high", "lower", "upper"}
    return bool(words & summary_words) and words <= summary_words | FILLER_WORDS | OPINION_WORDS | PLURAL_WORDS
