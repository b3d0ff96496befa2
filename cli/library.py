"""Commands that manage the video library."""

from typing import Annotated

import typer

from .options import Cluster, Paths, Reference, VmafModelName
from .raw_inputs import Fps, PixelFormat, Size, print_frame_directory_hint
from .runner import GlobalOptions

Pattern = Annotated[str | None, typer.Option(help="Read tags from paths, such as '{system}/{source}_crf{crf}'.")]


def run_add(
    options: GlobalOptions,
    paths: Paths,
    pattern: Pattern = None,
    reference: Reference = None,
    vmaf_model: VmafModelName = None,
    fps: Fps = None,
    size: Size = None,
    pixel_format: PixelFormat = None,
    cluster: Cluster = None,
) -> None:
    """Add videos to the library. The files stay where they are."""
    print_frame_directory_hint(paths, fps)
    result = options.run(
        lambda client: client.add_videos(
            paths,
            pattern=pattern,
            reference=reference,
            vmaf_model=vmaf_model,
            fps=fps,
            size=size,
            pixel_format=pixel_format,
        ),
        cluster,
    )
    lines = [result.summary]
    if result.files_by_path:
        has_systems = any(file.system for file in result.files_by_path.values())
        lines.append(f"Next: clipjury {'leaderboard' if has_systems else 'videos list'}")
    if result.removed:
        lines.append("To list the removed files again, run: clipjury videos restore PATH")
    options.print_result(result.to_dict(), lines, result.failures)
