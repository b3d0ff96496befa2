"""Builds the Gradio application from its pages and routes, and serves it."""

import gc
import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

import gradio as gr
from starlette.middleware import Middleware

from ..backend.hub import environment
from ..backend.library.demo import prepare_library
from ..backend.scoring.notices import take_notices
from ..backend.training.upgrade import prepare_workspace
from ..backend.workspace.jobs import Job, Progress
from ..backend.workspace.roles import Role
from ..backend.workspace.workspace import Workspace, open_workspace
from .pages.calibrate import CalibratePage
from .pages.compare import ComparePage, PairCursor
from .pages.leaderboard import LeaderboardPage
from .pages.library import LibraryPage
from .pages.navigation import store_tab_in_url
from .pages.studies import StudiesPage
from .pages.widgets import (
    EVENT_OPTIONS,
    UNQUEUED_EVENT_OPTIONS,
    Updates,
    create_panel,
    create_scripted_panel,
    render_notice,
)
from .rendering.environment import render_template
from .server import rate_limits
from .server.archive_routes import create_archive_routes
from .server.auth import Authenticator, is_loopback
from .server.gradio_api import add_endpoints
from .server.middleware import AuthorizationMiddleware, allow_visitors, get_principal
from .server.routes import create_routes
from .server.study_routes import create_study_routes

TABS = ("Compare", "Library", "Leaderboard", "Rate", "Studies", "Calibrate")
VISITOR_TABS = ("Compare", "Leaderboard")
UPLOAD_CLEANUP_SECONDS = (3600, 24 * 3600)  # the interval and the maximum age for deleting Gradio's upload copies
# System fonts, since a web font would be a request to another host.
THEME = gr.themes.Default(
    primary_hue="indigo", neutral_hue="slate", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
)


def build_app(workspace: Workspace, authenticator: Authenticator) -> gr.Blocks:
    workspace.sessions  # noqa: B018  # fail at startup if the database cannot be opened

    def prepare_at_startup(progress: Progress) -> None:
        prepare_workspace(workspace, progress, include_library=True)
        prepare_library(workspace, progress, for_visitors=authenticator.always_sign_in)

    preparation_job = Job(prepare_at_startup)
    app = gr.Blocks(title="ClipJury", analytics_enabled=False, delete_cache=UPLOAD_CLEANUP_SECONDS)
    with app, gr.Column(elem_id="jury"):
        header = create_panel("header", render_template("header", principal=None))
        upgrade_notices = create_panel("upgrade-notices")
        if environment.has_hub_login():
            gr.LoginButton(visible=False)  # Gradio mounts its OAuth routes only if this button exists
        with gr.Tabs() as tab_bar:
            tabs = {name: gr.Tab(name, id=name, visible=name in VISITOR_TABS) for name in TABS}
        with tabs["Compare"]:
            compare_page = ComparePage(workspace, preparation_job)
            compare_page.bind_load_events(app.load, tabs["Compare"].select)
        with tabs["Library"]:
            library_page = LibraryPage(workspace)
            library_page.bind_load_events(tabs["Library"].select)
        with tabs["Leaderboard"]:
            LeaderboardPage(workspace).bind_load_events(tabs["Leaderboard"].select)
        with tabs["Rate"]:
            create_scripted_panel("rate", "owner_rating", template=render_template("rate"))
        with tabs["Studies"]:
            StudiesPage(workspace, authenticator).bind_load_events(tabs["Studies"].select)
        with tabs["Calibrate"]:
            calibrate_page = CalibratePage(workspace)
            calibrate_page.bind_load_events(tabs["Calibrate"].select)

        @allow_visitors
        def apply_role(request: gr.Request) -> Updates:
            principal = get_principal(request)
            is_owner, megabytes = principal.role == Role.OWNER, rate_limits.VISITOR_UPLOAD_MEGABYTES
            return {tab: gr.Tab(visible=is_owner) for name, tab in tabs.items() if name not in VISITOR_TABS} | {
                header: render_template(
                    "header", principal=principal, is_owner=is_owner, is_durable=workspace.is_durable
                ),
                compare_page.uploads_note: render_template("uploads_note", is_owner=is_owner, megabytes=megabytes),
            }

        @allow_visitors
        def show_upgrade_notices(request: gr.Request) -> str:
            if get_principal(request).role < Role.OWNER:
                return ""
            preparation_job.wait()  # the Compare tab shows its progress, and its error if it fails
            notices = take_notices(workspace)
            return render_notice(*notices, kind="warning") if notices else ""

        def open_in_compare(click: gr.EventData) -> Updates:
            return {compare_page.cursor: PairCursor(link=(str(click.key),)), tab_bar: gr.Tabs(selected="Compare")}

        app.load(show_upgrade_notices, None, upgrade_notices, **EVENT_OPTIONS)
        role_outputs = [header, compare_page.uploads_note, *tabs.values()]
        store_tab_in_url(tabs, app.load(apply_role, None, role_outputs, **UNQUEUED_EVENT_OPTIONS).then)
        gr.on(
            [library_page.table.select, calibrate_page.details.select],
            open_in_compare,
            None,
            [compare_page.cursor, tab_bar],
            **UNQUEUED_EVENT_OPTIONS,
        )
        add_endpoints(workspace)
    return app


def launch_app(
    workspace: Workspace, host: str | None, port: int | None, share: bool = False, sign_in: bool = False
) -> tuple[gr.Blocks, Authenticator]:
    host = host or os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    authenticator = Authenticator(workspace, always_sign_in=sign_in or share or not is_loopback(host))
    if environment.is_zerogpu():
        from ..backend.hub.zerogpu import preload_models  # needs `spaces`, which only a Space has

        preload_models(workspace.profile)
    app = build_app(workspace, authenticator)
    _, local_url, share_url = app.launch(
        server_name=host,
        server_port=port,
        share=share,
        quiet=True,
        prevent_thread_lock=True,
        theme=THEME,
        head=render_template("styles"),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        # Gradio's second self-check has a 3 s timeout, which raters who reconnect after a restart can exceed.
        _frontend=False,
        max_file_size=rate_limits.OWNER_UPLOAD_MEGABYTES * 10**6,
        blocked_paths=[str(workspace.persistent_directory), str(workspace.local_directory)],
        app_kwargs={
            "routes": [
                *create_routes(workspace, authenticator),
                *create_study_routes(workspace),
                *create_archive_routes(workspace),
            ],
            "middleware": [Middleware(AuthorizationMiddleware, authenticator, app)],
        },
    )
    if host in ("0.0.0.0", "::") and not environment.is_space():
        authenticator.public_url = f"http://{socket.gethostname()}:{urlsplit(local_url).port}/"
    authenticator.public_url = share_url or authenticator.public_url
    gc.freeze()  # otherwise each full collection traverses torch and Gradio, and blocks every request
    return app, authenticator


def serve_app(
    workspace: Workspace, host: str | None = None, port: int | None = None, share: bool = False, sign_in: bool = False
) -> None:
    app, authenticator = launch_app(workspace, host, port, share, sign_in)
    lines = [f"ClipJury is at {app.local_url}", f"Its workspace is {workspace.persistent_directory}. Ctrl+C stops it."]
    if authenticator.public_url:
        lines.append(f"Others reach it at {authenticator.public_url}")
    if not authenticator.given_password:
        prefix = "" if authenticator.always_sign_in else "You need no password on this machine. "
        lines.append(f"{prefix}The owner's password for this run is {authenticator.password}")
    print(*lines, sep="\n", flush=True)
    app.block_thread()


def main() -> None:
    directory = os.environ.get("CLIPJURY_WORKSPACE")
    serve_app(open_workspace(Path(directory) if directory else None))
