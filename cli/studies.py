"""Create and manage subjective studies."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..backend.workspace.roles import Role
from .options import Force
from .output import format_number, format_table
from .runner import GlobalOptions, run_job

if TYPE_CHECKING:
    from ..backend.studies.admin import StudySummary


class ProtocolName(StrEnum):
    ratings = "ratings"
    acr_hr = "acr-hr"
    dcr = "dcr"
    pairs = "pairs"


class OrderName(StrEnum):
    balanced = "balanced"
    spread = "spread"


class TableName(StrEnum):
    raters = "raters"
    trials = "trials"
    scores = "scores"


StudyId = Annotated[int, Argument(metavar="ID", help="The study's id, from `studies list`.")]
RaterName = Annotated[str, Argument(help="The rater's name or participant id.")]


def _describe_link(study: "StudySummary") -> list[str]:
    if study.link is None:
        return [f"The link of {study.name} is revoked. Its answers are kept."]
    return [
        f"Study {study.id}, {study.name}, is open at /{study.link}",
        "Run `clipjury serve --host 0.0.0.0`, and send raters its address followed by that path.",
    ]


def run_create(
    options: GlobalOptions,
    name: Annotated[str, Argument(help="The study's name. Raters never see it.")],
    protocol: Annotated[ProtocolName, Option(help="What raters are shown and asked.")] = ProtocolName.ratings,
    question: Annotated[list[str] | None, Option(help="Up to three. Default: overall quality.")] = None,
    search: Annotated[str, Option(help="Only videos that match these words.")] = "",
    system: Annotated[list[str] | None, Option(help="Only this system's videos. Repeatable.")] = None,
    source: Annotated[list[str] | None, Option(help="Only this source's videos. Repeatable.")] = None,
    reference_system: Annotated[str, Option(help="For acr-hr and dcr: the system that is the reference.")] = "",
    practice: Annotated[list[str] | None, Option(help="A practice clip: name or system/name. Repeatable.")] = None,
    order: Annotated[OrderName, Option(help="How trials are selected.")] = OrderName.balanced,
    max_trials: Annotated[int, Option(help="The most trials for one rater.")] = 200,
    watch_seconds: Annotated[float, Option(help="The playback that is required before an answer.")] = 10,
    attention_checks: Annotated[bool, Option("--attention-checks", help="Add one check per 20 trials.")] = False,
    show_prompt: Annotated[bool, Option("--show-prompt", help="Show each video's prompt.")] = False,
    same_size: Annotated[bool, Option("--same-size/--native-size", help="Show all clips at one size.")] = True,
    instructions: Annotated[str, Option(help="Text for the study's first page.")] = "",
    completion_code: Annotated[str, Option(help="A code that raters see when they finish.")] = "",
    completion_url: Annotated[str, Option(help="A URL that raters are sent to when they finish.")] = "",
) -> None:
    """Create a study of library videos, and print its link."""
    from ..backend.scoring.questions import OVERALL_QUESTION
    from ..backend.studies.config import StudyConfig
    from ..backend.studies.creation import VideoSelection, create_study

    selection = VideoSelection(search, system or (), source or (), practice or (), reference_system)
    config = StudyConfig(
        protocol=protocol.value,
        order=order.value,
        max_trials=max_trials,
        show_prompt=show_prompt,
        same_size=same_size,
        attention_checks=attention_checks,
        instructions=instructions,
        watch_seconds=watch_seconds,
        completion_code=completion_code,
        completion_url=completion_url,
    )
    workspace, questions = options.open_workspace(), question or [OVERALL_QUESTION]
    study = run_job(lambda progress: create_study(workspace, Role.OWNER, name, selection, questions, config, progress))
    options.print_result(study, _describe_link(study))


def run_list(options: GlobalOptions) -> None:
    """List the studies, newest first."""
    from ..backend.studies.admin import list_studies

    studies = list_studies(options.open_workspace(), Role.OWNER)
    rows = []
    for study in studies:
        link = "removed" if study.removed else f"/{study.link}" if study.link else "revoked"
        rows.append((study.name, str(study.id), study.protocol, str(study.rater_count), str(study.label_count), link))
    lines = format_table(("name", "id", "protocol", "raters", "answers", "link"), *rows)
    options.print_result({"studies": studies}, lines if studies else ["No studies yet. Run `clipjury studies create`."])


def run_results(options: GlobalOptions, study_id: StudyId) -> None:
    """Show a study's raters and scores, and whether it has enough answers."""
    from ..backend.studies.results import get_study_results

    results = get_study_results(options.open_workspace(), Role.OWNER, study_id)
    rater_rows = [
        (
            rater.name,
            str(rater.answered_count),
            "no" if rater.excluded else "yes",
            rater.decision,
            " ".join(rater.reasons),
        )
        for rater in results.raters
    ]
    lines = [f"{results.name}: {results.config.protocol_title}"]
    lines += format_table(("rater", "answered", "counted", "decision", "reasons"), *rater_rows)
    for question, measure, items in results.list_score_tables():
        rows = [
            (item.item, str(item.n), *(format_number(value, ".2f") for value in (item.score, item.low, item.high)))
            for item in items
        ]
        lines += ["", *format_table((question, "n", measure.upper(), "low", "high"), *rows)]
    lines += [f"{question}: {estimate.summary}" for question, estimate in results.sample_sizes.items()]
    options.print_result(results, lines)


def run_export(
    options: GlobalOptions,
    study_id: StudyId,
    file: Annotated[Path, Argument(help="A .csv, .xlsx or .json file.")],
    what: Annotated[TableName, Option(help="raters: accept or reject. trials: playback.")] = TableName.raters,
    force: Force = False,
) -> None:
    """Export the accept/reject list, the playback log or the scores."""
    from ..backend.studies.export import export_study_table

    row_count = export_study_table(options.open_workspace(), Role.OWNER, study_id, what.value, file, force)
    options.print_result({"file": str(file), "rows": row_count}, [f"Wrote {row_count} rows to {file}."])


def _set_rater_excluded(options: GlobalOptions, study_id: int, rater: str, excluded: bool) -> None:
    from ..backend.studies.raters import set_rater_excluded

    set_rater_excluded(options.open_workspace(), Role.OWNER, study_id, rater, excluded)
    line = f"The answers of {rater} {'are left out' if excluded else 'count'}. Run `clipjury calibrate` to retrain."
    options.print_result({"rater": rater, "excluded": excluded}, [line])


def run_exclude(options: GlobalOptions, study_id: StudyId, rater: RaterName) -> None:
    """Leave a rater out of the results and of training."""
    _set_rater_excluded(options, study_id, rater, excluded=True)


def run_include(options: GlobalOptions, study_id: StudyId, rater: RaterName) -> None:
    """Put a rater back."""
    _set_rater_excluded(options, study_id, rater, excluded=False)


def run_reissue(options: GlobalOptions, study_id: StudyId, rater: RaterName) -> None:
    """Replace a rater's personal link, and print the new one."""
    from ..backend.studies.raters import reissue_personal_link

    path = reissue_personal_link(options.open_workspace(), Role.OWNER, study_id, rater)
    options.print_result({"rater": rater, "link": path}, [f"Send {rater} the app's address followed by /{path}"])


def run_link(
    options: GlobalOptions,
    study_id: StudyId,
    revoke: Annotated[bool, Option("--revoke", help="Revoke the link permanently.")] = False,
) -> None:
    """Print a study's link, making a new one if it was revoked."""
    from ..backend.studies.admin import set_link_open

    study = set_link_open(options.open_workspace(), Role.OWNER, study_id, is_open=not revoke)
    options.print_result(study, _describe_link(study))


COMMANDS = {
    "create": run_create,
    "list": run_list,
    "results": run_results,
    "export": run_export,
    "exclude": run_exclude,
    "include": run_include,
    "reissue": run_reissue,
    "link": run_link,
}
