"""Inferring systems and sources when there is no pattern: directories are systems, and scenes are sources."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..perception.signature import DIFFERENT_SCENE_CORRELATION, SAME_SCENE_CORRELATION
from ..perception.video_features import VideoFeatures
from ..video.sample import Floats
from .name_patterns import Tags

ENCODER_SETTING_PATTERN = re.compile(r"(?:[_\-. ](?:(?:crf|qp|cq|q)[_-]?\d+|\d+(?:p|k|m|kbps|mbps)))+$", re.IGNORECASE)
SEPARATORS = "_-. /"
MAX_CHECKED_PAIRS = 200
MAX_COMPARED_SCENES = 256  # each name is compared with this many preceding scenes, in sorted order
MAX_DURATION_DIFFERENCE_SECONDS = 0.5
SCENE_MISMATCH_NOTE = (
    "Files of the same name show different scenes, so the directories were not taken for systems. "
    "If they are generators and the names are prompts, give the pattern {system}/{source}."
)

type FeatureLoader = Callable[[Path], VideoFeatures]


def strip_encoder_setting(name: str) -> str:
    """Return `name` without a suffix such as `_crf28` or `_720p_2000k`."""
    return ENCODER_SETTING_PATTERN.sub("", name) or name


def find_same_name_pairs(paths: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Return one pair for each name that sibling directories share, or none unless most of `paths` share a name."""
    groups: dict[tuple[Path, str], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        directory = path.absolute().parent
        groups[directory.parent, strip_encoder_setting(path.stem).casefold()][directory.name].append(path)
    shared_groups = [list(group.values()) for group in groups.values() if len(group) > 1]
    if 2 * sum(len(files) for group in shared_groups for files in group) <= len(paths):
        return []
    return [(first[0], second[0]) for first, second, *_ in shared_groups]


def check_scenes_match[Key](pairs: Sequence[tuple[Key, Key]], load_features: Callable[[Key], VideoFeatures]) -> bool:
    """Return whether both files show the same scene in most of `pairs`."""
    sample = pairs[:: len(pairs) // MAX_CHECKED_PAIRS + 1]
    correlations = np.array([load_features(a).signature @ load_features(b).signature for a, b in sample])
    return bool(np.mean(correlations > DIFFERENT_SCENE_CORRELATION) > 0.5)


def infer_sources(names_by_path: Mapping[Path, str], load_features: FeatureLoader) -> dict[Path, str]:
    """Return each file's source. Files share one if they have the same name, in any case, or show the same scene."""
    paths_by_key: dict[str, Path] = {}
    for path, name in names_by_path.items():
        paths_by_key.setdefault(name.casefold(), path)
    scenes = _group_by_scene({key: paths_by_key[key] for key in sorted(paths_by_key)}, load_features)
    sources_by_key: dict[str, str] = {}
    taken_keys = set(paths_by_key)
    for keys in scenes:
        names = [names_by_path[paths_by_key[key]] for key in keys]
        source = _find_common_name(names)
        if not source or (source.casefold() in taken_keys and source.casefold() not in keys):
            source = names[0]
        taken_keys.add(source.casefold())
        sources_by_key |= dict.fromkeys(keys, source)
    return {path: sources_by_key[name.casefold()] for path, name in names_by_path.items()}


def infer_directory_tags(paths: Sequence[Path], load_features: FeatureLoader) -> dict[Path, Tags]:
    """Return each file's directory as its system, and its scene as its source."""
    sources = infer_sources({path: path.stem for path in paths}, load_features)
    return {path: {"system": path.parent.resolve().name, "source": sources[path]} for path in paths}


def _group_by_scene(paths_by_name: Mapping[str, Path], load_features: FeatureLoader) -> list[list[str]]:
    """Assign each name to the first member of the most similar earlier scene, so that similarity does not chain."""
    scenes: list[list[str]] = []
    signatures: list[Floats] = []
    durations: list[float] = []
    base_names: list[str] = []
    for name, path in paths_by_name.items():
        features, base_name = load_features(path), strip_encoder_setting(name)
        recent = slice(max(len(scenes) - MAX_COMPARED_SCENES, 0), None)
        if scenes:
            # Heavy compression lowers the correlation, so names that differ only in a setting need less of it.
            is_same_base = np.array(base_names[recent]) == base_name
            thresholds = np.where(is_same_base, DIFFERENT_SCENE_CORRELATION, SAME_SCENE_CORRELATION)
            has_same_duration = (
                np.abs(np.array(durations[recent]) - features.info.seconds) <= MAX_DURATION_DIFFERENCE_SECONDS
            )
            margins = np.where(has_same_duration, np.stack(signatures[recent]) @ features.signature - thresholds, 0)
            if margins.max() > 0:
                scenes[recent][margins.argmax()].append(name)
                continue
        scenes.append([name])
        signatures.append(features.signature)
        durations.append(features.info.seconds)
        base_names.append(base_name)
    return scenes


def _find_common_name(names: list[str]) -> str:
    """Return the whole words that all `names` start with: `park` for `park_crf28` and `park_crf34`."""
    base_names = [strip_encoder_setting(name) for name in names] if len(names) > 1 else names
    prefix = base_names[0]
    while prefix and not all(_starts_with_words(name, prefix) for name in base_names):
        prefix = prefix[:-1]
    return prefix.rstrip(SEPARATORS)


def _starts_with_words(name: str, prefix: str) -> bool:
    return name == prefix or (name.startswith(prefix) and name[len(prefix)] in SEPARATORS)
