"""The default scorer on encodes of one scene: close settings, streaming ladders, 4K, and the odds of its verdicts."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import special

from ..backend.extraction.pipeline import FileFailure
from ..backend.ranking.verdict import SAME_SCENE_STILL_STD, SAME_SCENE_VIDEO_STD
from ..backend.reference.results import ReferenceOptions
from ..backend.reference.scorer import open_reference_scorer
from ..backend.scoring.registry import load_built_in_scorer
from ..backend.video.distortions import make_h265_encoding, make_mpeg4_encoding, make_vp9_encoding
from ..backend.video.encode import Encoding, make_h264_encoding
from ..backend.workspace.jobs import Progress
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.datasets import list_photos, list_scenes, write_tiled_clip
from ..scripts.build_assets.odds import Array, compute_reliability, fit_probit_std, list_pair_differences
from .common import create_parser, format_fraction, print_table
from .filtered_clips import Version, extract_feature_matrix, write_version

H264_VERSIONS = [Version(encoding=make_h264_encoding(crf)) for crf in (22, 24, 32, 34, 40)]
ENCODES = [
    *H264_VERSIONS,
    *(Version(encoding=make_h265_encoding(crf)) for crf in (30, 38)),
    *(Version(encoding=make_vp9_encoding(crf)) for crf in (53, 63)),
    *(Version(encoding=make_mpeg4_encoding(quantizer)) for quantizer in (14, 31)),
]
MODERN_ENCODE_COUNT = 9  # the others are MPEG-4, whose blocking VMAF rates far higher than the scorer does
STILL_QUALITIES = {"jpg": (70, 35, 15), "webp": (70, 35, 8), "avif": (60, 40, 22)}
STILL_STRIDE = 26
STREAMING_LADDER = [
    Version((f"scale=-2:{lines}",), Encoding("libx264", {"b": f"{kilobits}k", "preset": "veryfast"}))
    for lines, kilobits in ((1080, 4500), (720, 2500), (540, 1400), (360, 700), (240, 300))
]
UHD_LADDER = [Version((f"scale=-2:{lines}",), make_h264_encoding(18)) for lines in (2160, 1440, 1080)]
MOS_STANDARD_ERROR = 0.131  # the root mean square over the encodes of AVT-VQDB-UHD-1's first test
PANEL_COUNT = 20


def score_versions(workspace: Workspace, source: Path, versions: list[Version]) -> torch.Tensor:
    paths = [write_version(workspace, source, version) for version in versions]
    return load_built_in_scorer(workspace.profile)(extract_feature_matrix(workspace, paths)).latent


def check_neighbors(workspace: Workspace, scenes: list[Path]) -> Iterator[list[str]]:
    directory = workspace.persistent_directory / "versions"
    cases = {
        "H.264, CRF 22 against 24": (scenes, H264_VERSIONS[:2]),
        "H.264, CRF 32 against 34": (scenes, H264_VERSIONS[2:4]),
        "streaming ladder, 1080p to 240p": (
            [write_tiled_clip(scenes[2:], directory / "hd.mp4", 1080, 2)],
            STREAMING_LADDER,
        ),
        "4K, 1440p, 1080p": ([write_tiled_clip(scenes, directory / "uhd.mp4", 2160, 4, seconds=0.2)], UHD_LADDER),
    }
    for name, (sources, versions) in cases.items():
        scores = [score_versions(workspace, source, versions).tolist() for source in sources]
        yield [name, format_fraction([better > worse for row in scores for better, worse in pairwise(row)])]


def write_still_encodes(workspace: Workspace, photo: Path) -> list[Path]:
    paths = []
    for suffix, qualities in STILL_QUALITIES.items():
        for quality in qualities:
            paths.append(workspace.persistent_directory / "versions" / f"{photo.stem}-{quality}.{suffix}")
            Image.open(photo).convert("RGB").save(paths[-1], quality=quality)
    return paths


def score_with_vmaf(workspace: Workspace, reference: Path, paths: list[Path]) -> tuple[Array, Array]:
    """Return the latent scores of `paths`, and their VMAF mapped to 1 to 5."""
    with open_reference_scorer(workspace, ReferenceOptions([reference]), Progress()) as scorer:
        results = [scorer.measure_video(path) for path in paths]
    vmaf = [result.vmaf for result in results if not isinstance(result, FileFailure)]
    assert len(vmaf) == len(paths), results
    scores = load_built_in_scorer(workspace.profile)(extract_feature_matrix(workspace, paths))
    return scores.latent.numpy(), 1 + np.array(vmaf) / 25


def simulate_pairs(scenes: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """No rated encodes are at hand, so the MOS is model-labelled: VMAF, plus a real panel's sampling error."""
    rng, panels = np.random.default_rng(0), scenes * PANEL_COUNT
    score_differences = np.concatenate([list_pair_differences(scores) for scores, _ in panels])
    mos_differences = np.concatenate([list_pair_differences(rng.normal(mos, MOS_STANDARD_ERROR)) for _, mos in panels])
    return score_differences, mos_differences


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    workspace, scenes = Workspace(arguments.workspace), list_scenes(arguments.data, held_out=True)
    print_table("Neighboring encodes", ["encodes", "in order"], check_neighbors(workspace, scenes))

    versions = ([write_version(workspace, scene, version) for version in (Version(), *ENCODES)] for scene in scenes)
    videos = [score_with_vmaf(workspace, reference, paths) for reference, *paths in versions]
    modern_videos = [(scores[:MODERN_ENCODE_COUNT], mos[:MODERN_ENCODE_COUNT]) for scores, mos in videos]
    photos = list_photos(arguments.data, held_out=True)[::STILL_STRIDE]
    stills = [score_with_vmaf(workspace, photo, write_still_encodes(workspace, photo)) for photo in photos]
    # VMAF's scale is made for motion, and spans little on stills. It is stretched to the spread of the scores.
    stills = [(scores, mos * scores.std() / mos.std()) for scores, mos in stills]
    cases = {
        "H.264, H.265, VP9": (modern_videos, SAME_SCENE_VIDEO_STD),
        "the same, and MPEG-4": (videos, SAME_SCENE_VIDEO_STD),
        "JPEG, WebP, AVIF": (stills, SAME_SCENE_STILL_STD),
    }
    rows = []
    for name, (case, std) in cases.items():
        score_differences, mos_differences = simulate_pairs(case)
        reliability = compute_reliability(special.ndtr(score_differences / std), mos_differences)
        cells = (f"{probability:.2f} → {frequency:.2f}" for _, probability, frequency in reliability[-2:])
        rows.append([name, fit_probit_std(score_differences, mos_differences), *cells])
    print_table("Mean p_better → how often the MOS agrees", ["encodes", "fitted σ", "0.6 to 0.8", "0.8 to 1"], rows)


if __name__ == "__main__":
    main()
