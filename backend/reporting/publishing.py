"""Leaderboards that the owner has published to visitors, stored as they were at that moment."""

from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from ...db import settings
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .leaderboard import Leaderboard, build_leaderboard
from .options import LeaderboardOptions

SETTING_NAME = "published"
LEADERBOARDS_ADAPTER = TypeAdapter(dict[str, Leaderboard])


def load_published_leaderboards(workspace: Workspace) -> dict[str, Leaderboard]:
    """Return the published leaderboards by question. Anyone may see them."""
    with workspace.sessions() as session:
        return _read_leaderboards(session)


def publish_leaderboard(
    workspace: Workspace, role: Role, question: str, options: LeaderboardOptions | None = None
) -> None:
    """Publish the current rankings for `question`, with the names of systems but none of sources or files."""
    role.require(Role.OWNER, "publish a leaderboard")
    leaderboard = build_leaderboard(workspace, role, question, options)
    boards = [
        replace(
            board,
            standings=[replace(standing, bd_rate_by_source={}) for standing in board.standings],
            curves=[replace(curve, settings=[]) for curve in board.curves],
            source_curves={},
        )
        for board in leaderboard.boards
    ]
    public = Leaderboard(question, [], leaderboard.scorer, leaderboard.version, boards, [], demo=leaderboard.demo)
    with workspace.write_transaction() as session:
        _write_leaderboards(session, _read_leaderboards(session) | {question: public})


def withdraw_leaderboard(workspace: Workspace, role: Role, question: str) -> None:
    role.require(Role.OWNER, "withdraw a leaderboard")
    with workspace.write_transaction() as session:
        leaderboards = _read_leaderboards(session)
        leaderboards.pop(question, None)
        _write_leaderboards(session, leaderboards)


def _read_leaderboards(session: Session) -> dict[str, Leaderboard]:
    return LEADERBOARDS_ADAPTER.validate_json(settings.get_setting(session, SETTING_NAME) or "{}")


def _write_leaderboards(session: Session, leaderboards: dict[str, Leaderboard]) -> None:
    settings.set_setting(session, SETTING_NAME, LEADERBOARDS_ADAPTER.dump_json(leaderboards).decode())
