"""Pairing library videos with their references, and storing their full-reference scores."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...db import reference_scores, video_files
from ...db.tables import VideoFile, VideoReference
from ..extraction.pipeline import expand_media_paths
from ..extraction.tasks import FileFailure
from ..reference.results import ReferenceOptions, ReferenceScores, VmafModel
from ..reference.scorer import open_reference_scorer
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .name_patterns import NamePattern
from .videos import AddResult, add_videos


def add_videos_with_references(
    workspace: Workspace,
    role: Role,
    paths: Sequence[Path],
    references: ReferenceOptions,
    progress: Progress,
    pattern: NamePattern | None = None,
    *,
    copy: bool = False,
) -> AddResult:
    """Call `add_videos`, then measure each video against its reference among `references`.

    A reference that is used joins the library, with its videos' source tag and no system. A video without a matching
    reference is still added, and is listed in the result's failures. `copy` applies to the references too.
    """
    role.require(Role.OWNER, "add videos")
    with open_reference_scorer(workspace, references, progress) as scorer:
        reference_files = {path.resolve() for path in scorer.reference_files}
        video_paths = [path for path in expand_media_paths(paths) if path.resolve() not in reference_files]
        result = add_videos(workspace, role, video_paths, progress, pattern, copy=copy)
        measurements: dict[Path, list[tuple[VideoFile, ReferenceScores]]] = defaultdict(list)
        paths_by_name = {str(path): path for path in scorer.reference_files}  # these carry their raw formats
        files = {path: file for path, file in result.files_by_path.items() if not file.removed}
        for path, file in progress.track("Measuring against the references", files.items(), len(files)):
            scores = scorer.measure_video(path, result.videos_by_path[path].hash, file.source)
            if isinstance(scores, FileFailure):
                result.failures.append(scores)
            else:
                measurements[paths_by_name[scores.reference]].append((file, scores))
    added_references = add_videos(workspace, role, measurements, progress, copy=copy, infer_layout=False)
    result.failures += added_references.failures
    for path, reference_file in added_references.files_by_path.items():
        _store_measurements(workspace, reference_file, measurements[path], references.vmaf_model)
    measured_count = sum(len(measurements[path]) for path in added_references.files_by_path)
    result.notes.append(f"Videos measured against a reference: {measured_count}.")
    return result


def _store_measurements(
    workspace: Workspace,
    reference_file: VideoFile,
    measurements: Sequence[tuple[VideoFile, ReferenceScores]],
    model: VmafModel,
) -> None:
    """Store the scores, and give the reference and its videos one source tag where they have none."""
    files = [reference_file, *(file for file, _ in measurements)]
    source = next((file.source for file in files if file.source), Path(reference_file.name).stem)
    with workspace.write_transaction() as session:
        tags_by_id = {file.id: {"source": source} for file in files}
        video_files.set_tags(session, tags_by_id, video_files.TagPriority.LAYOUT, overwrite=False)
        for file, scores in measurements:
            reference = VideoReference(
                video_id=file.video_id, reference_video_id=reference_file.video_id, offset_frames=scores.offset_frames
            )
            values_by_metric = {model.metric_name: scores.vmaf, "psnr": scores.psnr, "ssim": scores.ssim}
            reference_scores.save_reference(session, reference, values_by_metric)
