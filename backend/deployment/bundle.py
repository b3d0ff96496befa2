"""The directory that becomes a Space's repository. It holds the app and no workspace data."""

import shutil
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from packaging.requirements import Requirement

from ..errors import Hint, OverwriteError, UserError

APP_DIRECTORY = Path(__file__).parents[2]
BUNDLED_PATHS = ("__init__.py", "app.py", "assets", "backend", "components", "db")
SPACE_TAG = "clipjury"  # identifies a Space that a later deploy may update
SPACE_PYTHON_VERSION = "3.12.12"  # the newest that ZeroGPU offers
# The Space's builder constrains these: ZeroGPU has its own list of torch releases, and gradio[mcp] caps pydantic.
UNPINNED_PACKAGES = ("pydantic", "spaces", "torch")


def _get_installed_version(package_name: str) -> str | None:
    try:
        return version(package_name).partition("+")[0]  # a local version such as +cpu is not on PyPI
    except PackageNotFoundError:
        return None


def render_front_matter() -> str:
    fields = {
        "title": "ClipJury",
        "emoji": "🎞️",
        "sdk": "gradio",
        "sdk_version": _get_installed_version("gradio"),
        "python_version": SPACE_PYTHON_VERSION,
        "app_file": "app.py",
        "hf_oauth": "true",
        "license": "apache-2.0",
        "tags": f"[{SPACE_TAG}]",
    }
    return "".join(["---\n", *(f"{name}: {value}\n" for name, value in fields.items()), "---\n"])


def render_requirements() -> str:
    """Pin each dependency to its installed version, except for UNPINNED_PACKAGES."""
    lines = (APP_DIRECTORY / "requirements.txt").read_text("utf-8").splitlines()
    requirements = [Requirement(text) for line in lines if (text := line.partition("#")[0].strip())]
    pins = [_pin_requirement(requirement) for requirement in requirements if requirement.name not in UNPINNED_PACKAGES]
    return "\n".join([*pins, *UNPINNED_PACKAGES, ""])


def _pin_requirement(requirement: Requirement) -> str:
    if not (installed_version := _get_installed_version(requirement.name)):
        return str(requirement)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return f"{requirement.name}{extras}=={installed_version}"


def write_bundle(output_directory: Path, *, force: bool = False) -> None:
    """Write the Space's files. With `force`, they replace those of the same names in a non-empty directory."""
    resolved_directory = output_directory.resolve()
    sources = [APP_DIRECTORY.resolve() / name for name in BUNDLED_PATHS]
    if any(
        resolved_directory.is_relative_to(source) or source.is_relative_to(resolved_directory / source.name)
        for source in sources
    ):
        raise UserError(f"{output_directory} overlaps ClipJury's own source. Name a directory elsewhere.")
    if output_directory.exists() and not output_directory.is_dir():
        raise UserError(f"{output_directory} is a file. Name a directory.")
    if not force and output_directory.exists() and any(output_directory.iterdir()):
        raise OverwriteError(
            f"{output_directory} is not an empty directory.", hint=Hint(cli="Name a new one, or pass --force.")
        )
    output_directory.mkdir(parents=True, exist_ok=True)
    for source in sources:
        destination = output_directory / source.name
        if source.is_file():
            shutil.copyfile(source, destination)
            continue
        if destination.exists():
            shutil.rmtree(destination)
        shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    (output_directory / "requirements.txt").write_text(render_requirements(), encoding="utf-8")
    description = "\n# ClipJury\n\nWhich of two videos looks better, by how much, and how sure are we?\n"
    (output_directory / "README.md").write_text(render_front_matter() + description, encoding="utf-8")
