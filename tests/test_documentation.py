"""The manual covers every command, and its links lead somewhere."""

import re

import pytest
import typer

from clipjury.cli.main import app
from tests.support.servers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def list_command_names_and_options(name, command):
    names = [name, *(option for parameter in command.params for option in parameter.opts if option.startswith("-"))]
    for child_name, child in getattr(command, "commands", {}).items():
        names += list_command_names_and_options(f"{name} {child_name}", child)
    return names


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_command_and_option_is_documented():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    names = list_command_names_and_options("clipjury", typer.main.get_command(app))
    assert [name for name in names if not re.search(rf"{name}(?![\w-])", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_has_a_target(page):
    broken_links = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(f"{path}#{anchor}")
    assert broken_links == []
