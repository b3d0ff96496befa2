from pathlib import Path

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.library.name_patterns import NamePattern


@pytest.mark.parametrize(
    ("pattern", "path", "expected_tags"),
    [
        ("{system}_{source}", "runs/x264_park_run.mp4", {"system": "x264", "source": "park_run"}),
        ("{system}/{source}", "runs/x264/park.v2.mp4", {"system": "x264", "source": "park.v2"}),
        ("{source} (*).mp4", "runs/park (1).mp4", {"source": "park"}),
        ("{system}_{source}", "my_runs/park.mp4", None),
        ("{system}/{source}_*", "x264/old_town_0_crf28.mp4", {"system": "x264", "source": "old_town_0"}),
        ("{system}/{source}_*", "x264/old_town_2000k.mp4", {"system": "x264", "source": "old_town"}),
        ("{system}/{source}_*", "x264/park_crf28_slow.mp4", {"system": "x264", "source": "park"}),
        ("{system}_{source}_*", "x264_old_town_1_a.mp4", {"system": "x264", "source": "old_town_1"}),
        ("{source}_crf{CRF}", "old_town_crf28.5.mp4", {"source": "old_town", "crf": "28.5"}),
        ("{prompt}_{seed}", "a_red_cat_7.mp4", {"source": "a_red_cat", "prompt": "a_red_cat", "seed": "7"}),
        ("{system}/{source}", "runs/x264/../x265/park.mp4", {"system": "x265", "source": "park"}),
    ],
)
def test_pattern_reads_tags_from_path(pattern, path, expected_tags):
    assert NamePattern(pattern).match_paths([Path(path)]).get(Path(path)) == expected_tags


@pytest.mark.parametrize("pattern", ["{source}_{system}", "{system}_{source}"])
@pytest.mark.parametrize(
    ("sources", "systems"),
    [(["old_town", "old_tree", "park"], ["x264", "x265"]), (["park", "crowd"], ["x264", "x264_slow", "svt_av1"])],
)
def test_separator_inside_either_field_is_resolved_by_all_names(pattern, sources, systems):
    all_tags = [{"source": source, "system": system} for source in sources for system in systems]
    expected_tags = {Path(pattern.format(**tags) + ".mp4"): tags for tags in all_tags}
    assert NamePattern(pattern).match_paths(list(expected_tags)) == expected_tags


@pytest.mark.parametrize("pattern", ["park", "*", "{source}_{source}", "{source", "{}", "{1st}", "{source}" + "*_" * 9])
def test_invalid_pattern_is_rejected(pattern):
    with pytest.raises(UserError, match=r"pattern|tag name"):
        NamePattern(pattern)
