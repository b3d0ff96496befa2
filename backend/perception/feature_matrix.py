"""The features of many videos as one matrix, a row for each video. It is the input of every head."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..video.metrics import METRICS
from ..video.sample import Floats
from .temporal import compute_fault_coverage, compute_motion_faults
from .video_features import VideoFeatures

# Blockiness depends on the file's own pixel grid, so it changes when the same picture is stored at another size.
METRIC_COLUMNS = [index for index, name in enumerate(METRICS) if name != "blockiness"]
Layout = dict[str, tuple[int, int]]  # block name → token count, width


def _compute_feature_blocks(video: VideoFeatures) -> dict[str, Floats]:
    """Each block has the shape (tokens, width)."""
    weights = torch.from_numpy(video.weights / video.weights.sum())

    def average_segments(values: np.ndarray) -> Tensor:
        return torch.einsum("s,s...->...", weights, torch.from_numpy(values).float())

    blocks = {
        "spatial": average_segments(video.spatial),
        "whole_frame": video.whole_frame,
        "embedding": video.embedding,
        "picture": average_segments(np.hstack([video.detail, np.log1p(video.metrics[:, METRIC_COLUMNS])])),
        "slowfast": average_segments(video.slowfast),
        "mosaic_embedding": video.mosaic_embedding,
        "answer": video.states[:1],
        "visual": torch.from_numpy(video.states[1:]).float().mean(dim=0),
        "prior": video.prior,
        "motion": video.motion,
        "motion_faults": compute_motion_faults(video),
        "fault_coverage": compute_fault_coverage(video),
        "format": np.array([np.log(video.info.width * video.info.height) / 2, video.info.frames > 1]),
    }
    # torch converts float16 ten times as fast as NumPy.
    return {name: np.atleast_2d(torch.as_tensor(block).float().numpy()) for name, block in blocks.items()}


@dataclass(frozen=True)
class FeatureMatrix:
    values: Tensor  # (videos, the columns of all blocks)
    layout: Layout

    @staticmethod
    def from_videos(videos: Iterable[VideoFeatures]) -> "FeatureMatrix":
        """Values are rounded to float16, in which a library stores them, so that both give the same scores."""
        rows, layout = [], {}
        for video in videos:
            blocks = {name: block for name, block in _compute_feature_blocks(video).items() if block.size}
            rows.append(np.concatenate([block.ravel() for block in blocks.values()]))
            layout = {name: (block.shape[0], block.shape[1]) for name, block in blocks.items()}
        return FeatureMatrix(torch.from_numpy(np.stack(rows)).half().float(), layout)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Tensor | np.ndarray | slice | list[int]) -> "FeatureMatrix":
        return FeatureMatrix(self.values[rows], self.layout)

    def to(self, device: torch.device) -> "FeatureMatrix":
        return FeatureMatrix(self.values.to(device), self.layout)

    def get_block(self, name: str) -> Tensor:
        """Return the shape (videos, tokens, width)."""
        return self.values[:, get_block_columns(self.layout, name)].reshape(-1, *self.layout[name])

    @property
    def is_still(self) -> Tensor:
        return self.get_block("format")[:, 0, 1] == 0

    @property
    def prior(self) -> Tensor:
        """q_b and u_b, shape (videos, 1, 2). Both are 0 in a profile without a language model."""
        return self.get_block("prior") if "prior" in self.layout else self.values.new_zeros(len(self), 1, 2)

    @property
    def base_score(self) -> Tensor:
        """q_b, from 0 to 1."""
        return self.prior[:, 0, 0]


def get_block_columns(layout: Layout, name: str) -> slice:
    sizes = [token_count * width for token_count, width in layout.values()]
    index = list(layout).index(name)
    return slice(sum(sizes[:index]), sum(sizes[: index + 1]))


def compute_column_weights(layout: Layout, block_weights: dict[str, float]) -> Tensor:
    """Return weights under which each standardized block adds its `block_weights` entry to a row's squared norm."""
    sizes = {name: token_count * width for name, (token_count, width) in layout.items()}
    return torch.cat([torch.full((size,), (block_weights.get(name, 0) / size) ** 0.5) for name, size in sizes.items()])
