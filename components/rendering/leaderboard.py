"""A leaderboard's results as HTML, for the page and the report."""

import base64

from markupsafe import Markup

from ...backend.reporting import display_tables
from ...backend.reporting.leaderboard import Leaderboard
from . import figures
from .environment import render_template

MAX_SOURCE_FIGURES = 12


def make_data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render_results(leaderboard: Leaderboard, is_interactive: bool = True) -> Markup:
    """With `is_interactive`, details are collapsed and figures have download links, which a printed page can't use."""
    html = render_template(
        "leaderboard_results",
        leaderboard=leaderboard,
        is_interactive=is_interactive,
        tables=display_tables,
        figures=figures,
        make_data_url=make_data_url,
        max_source_figures=MAX_SOURCE_FIGURES,
    )
    return Markup(html)
