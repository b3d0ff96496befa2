"""Invented labels for the demo clips."""

from clipjury.backend.label_formats.table import TableOptions
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library.search import list_library
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role

MOS = {
    "bunny_crf23": 4.9,
    "bunny_crf34": 4.2,
    "bunny_crf43": 2.6,
    "bunny_240p": 3.1,
    "signer_crf21": 4.6,
    "signer_crf36": 3.4,
    "signer_crf45": 1.6,
    "signer_dark": 2.4,
    "steel_crf21": 4.4,
    "steel_crf38": 3.0,
    "steel_blur": 2.5,
    "steel_stutter": 2.8,
    "toy_crf24": 4.3,
    "toy_crf39": 3.2,
    "toy_106p": 1.8,
    "toy_shaky": 2.1,
}


def write_mos_table(directory, transform=lambda mos: mos, name="labels.csv", **options):
    """Write `transform` of each MOS to a CSV file, and return it as a LabelFile with the table `options`."""
    (directory / name).write_text("file,mos\n" + "".join(f"{file},{transform(mos)}\n" for file, mos in MOS.items()))
    return LabelFile(directory / name, options=TableOptions(**options))


def import_mos(workspace, directory, *arguments, **options):
    return import_labels(workspace, Role.OWNER, write_mos_table(directory, *arguments, **options), Progress())


def calibrate_on_mos(workspace, directory, **options):
    import_mos(workspace, directory)
    return calibrate_scorer(workspace, Role.OWNER, Progress(), **options)


def get_library_scores(workspace):
    """Return the active scorer's stored scores, by file name without the extension."""
    entries = list_library(workspace, Role.OWNER).entries
    return {entry.name.removesuffix(".mp4"): entry.scored.score for entry in entries if entry.scored}
