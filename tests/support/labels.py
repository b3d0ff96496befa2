"""Helpers that read and import label files written from text."""

from clipjury.backend.label_formats.name_index import NameIndex
from clipjury.backend.label_formats.parser import read_labels, read_tables
from clipjury.backend.label_formats.table import TableOptions
from clipjury.backend.labels.import_plan import ImportChoice
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role

KNOWN_VIDEOS = NameIndex((name, name) for name in ["a.mp4", "é 動画.mp4", "007.mp4"])


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_text(directory, content, name="labels.csv", **options):
    return read_labels(write_file(directory / name, content), TableOptions(**options), KNOWN_VIDEOS.count_matches)


def read_all_tables(directory, content, name="labels.csv", **options):
    return read_tables(write_file(directory / name, content), TableOptions(**options))


def list_rows(table):
    return table.rows[["item", "rater", "value"]].to_numpy().tolist()


def compute_means(table):
    return table.rows.groupby("item")["value"].mean().to_dict()


def import_file(workspace, path, text=None, mode=None, import_id=None, **options):
    """Import `path`, after writing `text` to it if that is given."""
    file = LabelFile(path if text is None else write_file(path, text), options=TableOptions(**options))
    return import_labels(workspace, Role.OWNER, file, Progress(), ImportChoice(mode, import_id))
