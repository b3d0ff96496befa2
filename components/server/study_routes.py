"""The raters' page and its requests. The page is separate from Gradio, so it is small and exposes no app state."""

import logging
from functools import partial
from http import HTTPStatus

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ...backend.errors import PermissionDeniedError, UserError
from ...backend.studies import raters, session, trial_view
from ...backend.studies.config import StudyConfig
from ...backend.studies.export import export_study_table
from ...backend.studies.playback import PlaybackReport
from ...backend.studies.session import RaterSession, Study
from ...backend.workspace.roles import Role
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from .cookies import set_cookie
from .middleware import get_role
from .rate_limits import RateLimiter
from .responses import HttpError, convert_user_errors, create_download_response, create_media_response

logger = logging.getLogger(__name__)

RATER_COOKIE_LIFETIME_SECONDS = 180 * 24 * 3600
PARTICIPANT_PARAMETERS = ("participant", "PROLIFIC_PID", "workerId", "participantId")


class RaterRequest(BaseModel, strict=True):
    name: str = ""
    resume_token: str = ""
    nonce: str = ""
    rater: str = ""  # the session key
    trial: str = ""
    values: list[float] = []
    playback: PlaybackReport | None = None


def create_study_routes(workspace: Workspace) -> list[Route]:
    # The per-address limit is high because a classroom shares one address.
    join_limiter = RateLimiter("people joining", per_address_limit=300, total_limit=1000)

    def resolve_study(request: Request) -> Study:
        try:
            return session.resolve_study_link(workspace, get_role(request), request.path_params["link"])
        except PermissionDeniedError:
            raise
        except UserError as error:
            raise HttpError(HTTPStatus.FORBIDDEN, error.format_message("web")) from error

    def serve_page(request: Request) -> Response:
        try:
            study = resolve_study(request)
        except UserError as error:
            page = render_template("study_closed", error_message=error.format_message("web"))
            return HTMLResponse(page, HTTPStatus.NOT_FOUND)
        link_token = request.query_params.get(raters.TOKEN_PARAMETER, "")
        rater = raters.identify_rater(workspace, study, [link_token or _get_cookie_token(request, study)])
        page = render_template(
            "study",
            config=StudyConfig.from_stored(study.config),
            path=trial_view.get_study_path(study),
            participant=next(filter(None, map(request.query_params.get, PARTICIPANT_PARAMETERS)), None),
            rater_name=rater.name if rater else None,
            link_token=link_token,
        )
        return HTMLResponse(page, headers={"Cache-Control": "no-store"})

    def join_study(request: Request, study: Study, payload: RaterRequest) -> RaterSession:
        if get_role(request) < Role.OWNER:
            join_limiter.record_request(request)
        tokens = [payload.resume_token, _get_cookie_token(request, study)]
        try:
            return session.join_study(workspace, study, raters.Credentials(payload.name, tokens, payload.nonce))
        except raters.NameTakenError as error:
            raise HttpError(HTTPStatus.CONFLICT, error.message) from error

    def run_action(request: Request, study: Study, payload: RaterRequest) -> RaterSession:
        match action := request.path_params["action"]:
            case "join":
                return join_study(request, study, payload)
            case "refresh":
                return session.refresh_session(workspace, study, payload.rater)
            case "answer" | "flag":
                values = payload.values if action == "answer" else None
                return session.submit_answer(workspace, study, payload.rater, payload.trial, values, payload.playback)
            case "undo":
                return session.undo_answer(workspace, study, payload.rater, payload.trial)
        raise HttpError(HTTPStatus.NOT_FOUND, f"There is no action {action!r}.")

    @convert_user_errors(HTTPStatus.BAD_REQUEST)
    def handle_action(request: Request, body: bytes) -> Response:
        study = resolve_study(request)
        try:
            payload = RaterRequest.model_validate_json(body)
        except ValidationError:
            raise UserError("The request is not in the format of a study's page. Reload the page.") from None
        rater_session = run_action(request, study, payload)
        response = JSONResponse(rater_session.to_dict())
        token = rater_session.resume_token
        set_cookie(request, response.headers, _get_cookie_name(study), token, RATER_COOKIE_LIFETIME_SECONDS)
        return response

    async def receive_action(request: Request) -> Response:
        return await run_in_threadpool(handle_action, request, await request.body())

    @convert_user_errors(HTTPStatus.NOT_FOUND)
    def serve_clip(request: Request) -> Response:
        study, trial_key, side = resolve_study(request), request.path_params["trial"], request.path_params["side"]
        frame_times = request.url.path.endswith("/frames")
        try:
            media_file = trial_view.get_trial_media(workspace, study, trial_key, side, frame_times)
        except (UserError, OSError) as error:  # its message may name the file, which raters must not see
            logger.warning("A clip of study %d can't be served: %s", study.batch_id, error)
            raise UserError("This clip can't be played.") from None
        return create_media_response(media_file, f"{side}{int(frame_times)}")

    @convert_user_errors(HTTPStatus.BAD_REQUEST)
    def serve_table(request: Request) -> Response:
        study_id, table_name, suffix = (request.path_params[key] for key in ("study_id", "table", "suffix"))
        write_table = partial(export_study_table, workspace, get_role(request), study_id, table_name)
        return create_download_response(workspace, f"clipjury-study-{study_id}-{table_name}.{suffix}", write_table)

    prefix = f"/{trial_view.ROUTE}/{{link}}"
    return [
        Route(prefix, serve_page),
        Route(f"{prefix}/{{action}}", receive_action, methods=["POST"]),
        Route(f"{prefix}/{{trial}}/{{side}}", serve_clip),
        Route(f"{prefix}/{{trial}}/{{side}}/frames", serve_clip),
        Route("/download/studies/{study_id:int}/{table}.{suffix}", serve_table),
    ]


def _get_cookie_name(study: Study) -> str:
    return f"clipjury_rater_{study.batch_id}"


def _get_cookie_token(request: Request, study: Study) -> str:
    return request.cookies.get(_get_cookie_name(study), "")
