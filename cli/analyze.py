"""The analyze command."""

from typing import TYPE_CHECKING

from .label_options import LabelOptions, TablePath, expand_label_options
from .output import format_number, format_table
from .runner import GlobalOptions

if TYPE_CHECKING:
    from ..backend.labels.analysis import Analysis


@expand_label_options
def run_analyze(options: GlobalOptions, file: TablePath, label_options: LabelOptions) -> None:
    """Compute the statistics of a table of ratings or votes. This needs no videos or models."""
    from ..backend.api import analyze_labels

    analysis = analyze_labels(file, **vars(label_options))
    lines = [
        *_format_items(analysis),
        *_format_raters(analysis),
        "",
        *(f"Rater {rater.rater} is flagged. {rater.reason}" for rater in analysis.raters if rater.flagged),
        f"Agreement between raters (Krippendorff's alpha): {format_number(analysis.agreement, '.2f')}",
        *analysis.notes,
    ]
    options.print_result(analysis, lines)


def _format_items(analysis: "Analysis") -> list[str]:
    is_votes = analysis.kind == "votes"
    header = ("item", "n", "JOD" if is_votes else "MOS", "95% interval", "group" if is_votes else "adjusted")
    rows = (
        (
            item.item,
            str(item.n),
            f"{item.score:.2f}",
            "–" if item.low is None else f"{item.low:.2f} to {item.high:.2f}",
            str(item.group) if is_votes else format_number(item.adjusted, ".2f"),
        )
        for item in analysis.items
    )
    return format_table(header, *rows)


def _format_raters(analysis: "Analysis") -> list[str]:
    rows = [
        (rater.rater, str(rater.n), format_number(rater.bias, "+.2f"), format_number(rater.inconsistency, ".2f"))
        for rater in analysis.raters
    ]
    return ["", *format_table(("rater", "n", "bias", "inconsistency"), *rows)] if rows else []
