"""One flat row for every input file, with its score, its properties and its duplicates."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from ..extraction.pipeline import ExtractedVideo, FileFailure
from ..perception.signature import SAME_SCENE_CORRELATION
from ..video.sample import Floats
from .results import VideoScore


@dataclass(frozen=True)
class InventoryRow:
    """The field names are the published column names. A failed row has only `file`, `status` and `error`."""

    file: str
    status: Literal["scored", "duplicate", "failed"]
    score: float | None = None
    low: float | None = None
    high: float | None = None
    unfamiliar: bool | None = None
    question: str | None = None
    version: str | None = None
    duration: float | None = None  # in seconds
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    codec: str | None = None
    size_bytes: int | None = None
    still: bool | None = None
    motion: float | None = None
    faults: str | None = None
    vmaf: float | None = None  # this and the next three need a reference
    psnr: float | None = None
    ssim: float | None = None
    offset_frames: int | None = None
    near_duplicate_group: int | None = None
    duplicate_of: str | None = None  # the first input with the same bytes
    hash: str | None = None
    error: str | None = None


INVENTORY_COLUMNS = tuple(field.name for field in fields(InventoryRow))


class SceneGrouper:
    """Groups videos as they arrive, by comparing each signature with the first signature of every group."""

    def __init__(self) -> None:
        self._signatures: Floats = np.empty((0, 0), np.float32)  # only the first `_group_count` rows are in use
        self._group_count = 0

    def assign_group(self, signature: Floats) -> int:
        """Return the number, from 1, of the most similar group that shows the same scene, or of a new group."""
        if self._group_count:
            # Not `@`: NumPy's BLAS threads keep spinning afterwards, and would take the cores from torch.
            correlations = np.einsum("gd,d->g", self._signatures[: self._group_count], signature)
            if correlations.max() > SAME_SCENE_CORRELATION:
                return int(correlations.argmax()) + 1
        if self._group_count == len(self._signatures):
            self._signatures = np.resize(self._signatures, (2 * self._group_count + 1, len(signature)))
        self._signatures[self._group_count] = signature
        self._group_count += 1
        return self._group_count


class Inventory:
    """Builds the rows of one run, remembering earlier inputs in order to find duplicates."""

    def __init__(self) -> None:
        self._grouper = SceneGrouper()
        self._first_by_hash: dict[str, tuple[str, int]] = {}  # the file and its group

    def build_row(self, result: tuple[ExtractedVideo, VideoScore] | FileFailure) -> InventoryRow:
        if isinstance(result, FileFailure):
            return InventoryRow(result.file, "failed", error=result.error)
        extracted, score = result
        info = extracted.features.info
        is_duplicate = extracted.hash in self._first_by_hash
        if not is_duplicate:
            self._first_by_hash[extracted.hash] = score.file, self._grouper.assign_group(extracted.features.signature)
        first_file, group = self._first_by_hash[extracted.hash]
        return InventoryRow(
            file=score.file,
            status="duplicate" if is_duplicate else "scored",
            score=score.score,
            low=score.low,
            high=score.high,
            unfamiliar=score.unfamiliar,
            question=score.question,
            version=score.version,
            duration=info.seconds if info.frames > 1 else None,
            width=info.width,
            height=info.height,
            fps=info.fps,
            codec=info.codec,
            size_bytes=info.size_bytes,
            still=info.frames == 1,
            motion=score.motion,
            faults=format_faults(score),
            vmaf=score.vmaf,
            psnr=score.psnr,
            ssim=score.ssim,
            offset_frames=score.offset_frames,
            near_duplicate_group=group,
            duplicate_of=first_file if is_duplicate else None,
            hash=extracted.hash,
        )


def format_faults(score: VideoScore) -> str:
    return "; ".join(f"{fault.kind} {fault.start:.2f}-{fault.end:.2f} s" for fault in score.faults)
