"""Which commands upgrade the workspace before they run, and how much of it they need."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto


class Preparation(Enum):
    NONE = auto()
    SCORER = auto()  # refit the calibrations of an earlier release
    LIBRARY = auto()  # also score every library video that has no stored score


# The web app prepares in the background. The others must work on a damaged workspace, and without the models.
UNPREPARED_COMMANDS = {"serve", "analyze", "backup", "restore", "deploy", "labels list", "labels undo"}
LIBRARY_COMMANDS = {"filter", "leaderboard", "report", "videos", "studies"}


def select_preparation(command_path: Sequence[str], arguments: Mapping[str, object]) -> Preparation:
    """`command_path` is the command and its subcommand, such as ["labels", "export"]. Empty stands for `serve`."""
    command = " ".join(command_path) or "serve"
    if command == "labels export":
        return Preparation.LIBRARY if arguments["what"] == "scores" else Preparation.NONE
    if command in UNPREPARED_COMMANDS:
        return Preparation.NONE
    return Preparation.LIBRARY if command_path[0] in LIBRARY_COMMANDS else Preparation.SCORER
