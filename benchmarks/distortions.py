"""How often distortions of the held-out scenes are put in order, and how often their cause is named."""

from collections import defaultdict
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

from torch import Tensor

from ..backend.causes import CAUSES
from ..backend.perception.feature_matrix import FeatureMatrix
from ..backend.perception.profile import FAST
from ..backend.scoring.registry import load_built_in_scorer
from ..backend.video.distortions import make_mpeg4_encoding, make_vp9_encoding
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.datasets import list_scenes
from ..scripts.build_assets.student import select_student_features
from .common import create_parser, format_fraction, print_table
from .filtered_clips import Version, extract_feature_matrix, write_version

Series = dict[str, list[FeatureMatrix]]  # for each scene: the source, then a milder and a stronger version


def _make_levels(*templates: str, strengths: tuple[float, float]) -> list[Version]:
    return [Version(tuple(template.format(strength) for template in templates)) for strength in strengths]


SHAKE = "crop=iw-32:ih-32:16+{0}*sin(n*1.9):16+{0}*cos(n*2.3)"
DISTORTIONS: dict[str, tuple[str, list[Version]]] = {
    "bilateral blur": ("blur", _make_levels("format=gbrp", "bilateral=sigmaS={}:sigmaR=1:planes=7", strengths=(2, 5))),
    "uniform noise": ("noise", _make_levels("format=yuv420p", "noise=alls={}:allf=t+u", strengths=(25, 60))),
    "MPEG-4": ("compression", [Version(encoding=make_mpeg4_encoding(quantizer)) for quantizer in (14, 31)]),
    "VP9": ("compression", [Version(encoding=make_vp9_encoding(crf)) for crf in (53, 63)]),
    "area downscale": ("resolution", _make_levels("scale=iw/{0}:ih/{0}:flags=area", strengths=(2.5, 5))),
    "underexposure": ("exposure", _make_levels("format=yuv420p", "hue=b={}", strengths=(-2, -4))),
    "periodic shake": ("shake", _make_levels(SHAKE, strengths=(5, 15))),
    "8 and 3 fps": ("stutter", _make_levels("fps={}", strengths=(8, 3))),
}


def extract_held_out_series(workspace: Workspace, data_directory: Path) -> Series:
    series = defaultdict(list)
    for scene in list_scenes(data_directory, held_out=True):
        for name, (_, versions) in DISTORTIONS.items():
            paths = [write_version(workspace, scene, version) for version in (Version(), *versions)]
            series[name].append(extract_feature_matrix(workspace, paths))
    return series


def check_order(score: Callable[[FeatureMatrix], Tensor], series: Series) -> dict[str, list[bool]]:
    """Return whether each pair is in order, by distortion and under "all"."""
    outcomes = {
        name: [better > worse for scene in scenes for better, worse in combinations(score(scene).tolist(), 2)]
        for name, scenes in series.items()
    }
    return outcomes | {"all": [outcome for values in outcomes.values() for outcome in values]}


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    workspace = Workspace(arguments.workspace)
    series, scorer = extract_held_out_series(workspace, arguments.data), load_built_in_scorer(workspace.profile)
    ranker, student = scorer.truncate_to_base("ranker"), load_built_in_scorer(FAST)
    is_named = {
        name: [CAUSES[index] == cause for scene in series[name] for index in scorer(scene[1:]).causes.argmax(dim=1)]
        for name, (cause, _) in DISTORTIONS.items()
    }
    columns = [
        check_order(lambda features: ranker(features).quality, series),
        check_order(lambda features: scorer(features).quality, series),
        check_order(lambda features: student(select_student_features(features)).quality, series),
        is_named | {"all": [outcome for values in is_named.values() for outcome in values]},
    ]
    header = [
        "distortion",
        "in order, ranker",
        "in order, default",
        "in order, fast",
        "largest cause is the applied one",
    ]
    print_table("Distortions", header, ([name, *(format_fraction(c[name]) for c in columns)] for name in columns[0]))
    largest_causes = [float(scorer(scene[:1]).causes.max()) for scene in series["VP9"]]
    print(f"\nThe largest cause of each undistorted scene: {', '.join(f'{points:.2f}' for points in largest_causes)}")


if __name__ == "__main__":
    main()
