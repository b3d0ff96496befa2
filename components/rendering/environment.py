"""The Jinja environment. Every value is HTML-escaped."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
WEB_DIRECTORY = Path(__file__).parents[1] / "web"


def _format_number(value: float | None, format_spec: str = ".2f") -> str:
    if value is None:
        return "–"
    if "." in format_spec:
        format_spec = re.sub(r"^\+?", r"\g<0>z", format_spec)  # The z option formats -0.00 as 0.00.
    return format(value, format_spec).replace("-", "−")


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rescale_value(value: float, low: float, high: float, start: float = 0, stop: float = 100) -> float:
    """Map `value` linearly from [`low`, `high`] to [`start`, `stop`]."""
    return round(start + (stop - start) * ((value - low) / (high - low) if high != low else 0.5), 1)


_environment = Environment(
    loader=FileSystemLoader([TEMPLATE_DIRECTORY, WEB_DIRECTORY]),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(number=_format_number, pluralize=_format_count, rescale=_rescale_value)
_environment.globals["zip"] = zip


def render_template(template: str, **context: Any) -> str:
    return _environment.get_template(f"{template}.html").render(context)
