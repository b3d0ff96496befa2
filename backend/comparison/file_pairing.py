"""Pairing the files of two directories by name, or by a pattern's tags."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..errors import Hint, UserError
from ..extraction.pipeline import walk_media_files
from ..library.directory_layout import strip_encoder_setting
from ..library.name_patterns import NamePattern

NO_PAIRS_HINT = Hint(
    cli="If the names differ in a setting, pass a pattern such as --pattern '{source}_*'.",
    python="If the names differ in a setting, pass a pattern such as pattern='{source}_*'.",
)


@dataclass(frozen=True)
class FilePairing:
    pairs: dict[str, tuple[Path, Path]]  # by name
    unpaired: list[Path]
    # The files to score: the paired ones, and the other bitrates of a source that both directories have several of.
    names: dict[Path, str]
    directories: dict[Path, Path]
    sources: dict[Path, str]  # from the pattern; empty without one


def pair_files(a: Path, b: Path, pattern: NamePattern | None) -> FilePairing:
    """Pair files whose relative paths are equal, ignoring case and extension.

    With a `pattern`, files of one source whose names all differ are paired in sorted order.
    """
    if a.resolve() == b.resolve():
        raise UserError(f"Both directories are {a}. Name two different ones.")
    if pattern and not {"source", "prompt"} & set(pattern.tag_names):
        raise UserError(f"The pattern {pattern.text} needs the field {{source}}, which says what to compare.")
    sides = [_name_files(a, b), _name_files(b, a)]
    names = sides[0] | sides[1]
    sources = {path: tags["source"] for path, tags in pattern.match_paths(list(names)).items()} if pattern else {}
    groups: dict[str, tuple[dict[str, Path], dict[str, Path]]] = defaultdict(lambda: ({}, {}))
    for index, side in enumerate(sides):
        for path, name in side.items():
            if path in sources or not pattern:
                groups[sources.get(path) or strip_encoder_setting(name).casefold()][index][name.casefold()] = path
    pairs: dict[str, tuple[Path, Path]] = {}
    selected_paths = []
    for first, second in groups.values():
        group_pairs = {name: (path, second[name]) for name, path in first.items() if name in second}
        if pattern and not group_pairs:
            group_pairs = {name: (first[name], path) for name, path in zip(first, second.values(), strict=False)}
        pairs |= group_pairs
        selected_paths += [path for paths in group_pairs.values() for path in paths]
        if min(len(first), len(second)) >= (1 if pattern else 2):
            selected_paths += [*first.values(), *second.values()]
    if not pairs and pattern:
        raise UserError(f"{a} and {b} have no source in common under the pattern {pattern.text}.")
    if not pairs:
        message = f"{a} and {b} have no videos of the same name. Files are paired by name, whatever the extension."
        raise UserError(message, hint=NO_PAIRS_HINT)
    paired_paths = {path for paths in pairs.values() for path in paths}
    return FilePairing(
        pairs=pairs,
        unpaired=[path for path in names if path not in paired_paths],
        names={path: names[path] for path in selected_paths},
        directories=dict.fromkeys(sides[0], a) | dict.fromkeys(sides[1], b),
        sources=sources,
    )


def _name_files(directory: Path, other_directory: Path) -> dict[Path, str]:
    """Return each file's relative path, without the extension unless only that distinguishes two files."""
    paths_by_name = defaultdict(list)
    # If `directory` contains the other one, the inner directory's files are not its own.
    inner_directory = other_directory.resolve()
    is_outer = inner_directory.is_relative_to(directory.resolve())
    for path in walk_media_files(directory):
        if not (is_outer and path.parent.resolve().is_relative_to(inner_directory)):
            paths_by_name[path.relative_to(directory).with_suffix("").as_posix().casefold()].append(path)
    return {
        path: (path if len(paths) > 1 else path.with_suffix("")).relative_to(directory).as_posix()
        for paths in paths_by_name.values()
        for path in paths
    }
