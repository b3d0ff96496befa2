"""How far the default score moves under changes that should not move it, or not raise it."""

from ..backend.scoring.registry import load_built_in_scorer
from ..backend.video.encode import LOSSLESS_RGB, make_h264_encoding
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.datasets import list_scenes
from .common import create_parser, print_table
from .filtered_clips import Version, extract_feature_matrix, write_version

CHANGES = {
    "60 fps by repeats": Version(("fps=60",)),
    "mirrored": Version(("hflip",)),
    "letterboxed": Version(("pad=iw:ih+160:0:80",)),
    "RGB copy with the other color matrix": Version(
        ("scale=out_color_matrix=bt709", "format=yuv420p", "scale=in_color_matrix=bt601"), LOSSLESS_RGB
    ),
    "fades of 0.5 s in and out": Version(("fade=in:st=0:d=0.5", "fade=out:st=1.5:d=0.5")),
    "frozen on the first frame": Version(("select=eq(n,0)", "loop=loop=49:size=1", "setpts=N/25/TB")),
}
CHANGES_AFTER_COMPRESSION = {
    "sharpened (unsharp)": Version(("format=yuv420p", "unsharp=5:5:1.0")),
    "sharpened (cas)": Version(("format=yuv420p", "cas=0.8")),
    "enlarged twice and sharpened": Version(("format=yuv420p", "scale=2*iw:2*ih:flags=lanczos", "unsharp=7:7:1.2")),
}


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    workspace = Workspace(arguments.workspace)
    scorer = load_built_in_scorer(workspace.profile)
    differences: dict[str, list[float]] = {name: [] for name in CHANGES | CHANGES_AFTER_COMPRESSION}
    for scene in list_scenes(arguments.data, held_out=True):
        compressed = write_version(workspace, scene, Version(encoding=make_h264_encoding(crf=34)))
        for source, changes in ((scene, CHANGES), (compressed, CHANGES_AFTER_COMPRESSION)):
            paths = [write_version(workspace, source, version) for version in (Version(), *changes.values())]
            original, *scores = scorer(extract_feature_matrix(workspace, paths)).quality.tolist()
            for name, score in zip(changes, scores, strict=True):
                differences[name].append(score - original)
    rows = ([name, min(values), sum(values) / len(values), max(values)] for name, values in differences.items())
    print_table("Change of the score", ["change", "least", "mean", "most"], rows)


if __name__ == "__main__":
    main()
