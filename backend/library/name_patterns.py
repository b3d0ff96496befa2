"""Reading a file's tags from its path."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError

type Tags = dict[str, str]

TOKEN_PATTERN = re.compile(r"(\{[^{}]*\}|\*)")
TAG_NAME_PATTERN = re.compile(r"[^\W\d]\w{0,39}")
RATE_CONTROL_SUFFIX = r"[_-](?i:crf|qp|cq)\d+(?![^\W_])"
# Backtracking time grows with the number of fields in one path component.
MAX_PATTERN_LENGTH, MAX_FIELDS_PER_COMPONENT = 200, 6


def normalize_tag_name(name: str) -> str:
    """Return `name` in lower case, with underscores for spaces and hyphens."""
    normalized_name = re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name).strip().lower())
    if not TAG_NAME_PATTERN.fullmatch(normalized_name):
        raise UserError(f"Invalid tag name {name!r}: use up to 40 letters, digits and _, and start with a letter.")
    return normalized_name


def parse_tag_assignments(assignments: Sequence[str]) -> Tags:
    """Parse texts such as `crf=28`."""
    tags = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise UserError(f"Invalid tag {assignment!r}: expected NAME=VALUE, such as crf=28.")
        tags[normalize_tag_name(name)] = value.strip()
    return tags


class NamePattern:
    """A pattern such as `{system}/{source}_crf{crf}`, matched against the end of a path.

    Each field is a tag, and `*` skips text. The extension may be omitted. `{source}` and `{prompt}` are greedy, so
    `{source}_*` reads `old_town_0_crf28` as `old_town_0`; the other fields and `*` match as little as possible.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = TOKEN_PATTERN.split(unicodedata.normalize("NFC", text).replace("\\", "/"))
        self._literals = tokens[::2]
        self._fields = [token if token == "*" else normalize_tag_name(token[1:-1]) for token in tokens[1::2]]
        self.tag_names = [field for field in self._fields if field != "*"]
        if (
            not self.tag_names
            or len(set(self.tag_names)) < len(self.tag_names)
            or set("{}") & set("".join(tokens[::2]))
        ):
            raise UserError(
                f"Invalid pattern {text}: expected fields in braces, each at most once, such as {{system}}_{{source}}."
            )
        field_count = max(len(TOKEN_PATTERN.findall(component)) for component in "".join(tokens).split("/"))
        if len(text) > MAX_PATTERN_LENGTH or field_count > MAX_FIELDS_PER_COMPONENT:
            raise UserError(
                f"The pattern is too long: the limits are {MAX_PATTERN_LENGTH} characters, and "
                f"{MAX_FIELDS_PER_COMPONENT} fields in each directory or file name."
            )

    def match_paths(self, paths: Sequence[Path]) -> dict[Path, Tags]:
        """Return the tags of each path that matches.

        In `{source}_{system}` and `{system}_{source}`, either field may contain the separator. The first field
        is then the shorter one, unless the other split gives a more complete grid of sources and systems.
        """
        if not {"source", "system"} <= set(self.tag_names):
            return self._match_with(paths, {"source", "prompt"})
        order = self._fields.index("source") - self._fields.index("system")
        greedy_choices = [{"source"}, {"source", "system"}] if order > 0 else [set(), {"source"}]
        return min((self._match_with(paths, {"prompt", *names}) for names in greedy_choices), key=_measure_grid)

    def _match_with(self, paths: Sequence[Path], greedy_fields: set[str]) -> dict[Path, Tags]:
        expression = self._compile(greedy_fields)
        tags_by_path = {}
        for path in paths:
            absolute_path = unicodedata.normalize("NFC", Path(os.path.normpath(path.absolute())).as_posix())
            if match := expression.search(absolute_path.removesuffix(path.suffix)) or expression.search(absolute_path):
                tags = dict(zip(self.tag_names, match.groups(), strict=True))
                tags_by_path[path] = ({"source": tags["prompt"]} if "prompt" in tags else {}) | tags
        return tags_by_path

    def _compile(self, greedy_fields: set[str]) -> re.Pattern[str]:
        expression = "(?:^|/)" + re.escape(self._literals[0])
        next_fields = [*self._fields[1:], None]
        for field, literal, next_field in zip(self._fields, self._literals[1:], next_fields, strict=True):
            if field == "*":
                expression += "[^/]*?"
            elif field not in greedy_fields:
                expression += "([^/]+?)"
            elif next_field == "*" and "/" not in literal:  # in park_crf28_slow, the skipped text starts at crf28
                expression += f"((?:(?!{RATE_CONTROL_SUFFIX})[^/])+)"
            else:
                expression += "([^/]+)"
            expression += re.escape(literal)
        return re.compile(expression + "$")


def _measure_grid(tags_by_path: dict[Path, Tags]) -> tuple[int, bool, int]:
    """Return a sort key that is lowest for the most matches, several systems and the fewest empty cells."""
    source_count, system_count = (len({tags[name] for tags in tags_by_path.values()}) for name in ("source", "system"))
    return -len(tags_by_path), system_count < 2, source_count * system_count
