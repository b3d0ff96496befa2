"""ClipJury scores and compares videos without a reference. The Python API is documented in docs/python.md.

Each name is imported on first use, so that `import clipjury` and `clipjury --help` load no heavy library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .backend.errors import ClipJuryError, UnreadableVideoError
from .backend.version import VERSION

if TYPE_CHECKING:
    from .backend.api import (
        ComparisonResult,
        FileFailure,
        VideoScore,
        WorkspaceClient,
        analyze_labels,
        compare,
        open_workspace,
        score,
        score_table,
    )
    from .components.rendering.python_api import save_figures, write_report

__version__ = VERSION
__all__ = [
    "ClipJuryError",
    "ComparisonResult",
    "FileFailure",
    "UnreadableVideoError",
    "VideoScore",
    "WorkspaceClient",
    "analyze_labels",
    "compare",
    "open_workspace",
    "save_figures",
    "score",
    "score_table",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module_name = ".components.rendering.python_api" if name in ("save_figures", "write_report") else ".backend.api"
    return getattr(importlib.import_module(module_name, __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
