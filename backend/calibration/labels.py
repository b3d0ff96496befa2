"""A calibration's training labels. Rows index the feature matrix, and values are on the 1 to 5 scale."""

from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

VOTE_STD = 0.6  # a score difference of this size wins 84% of votes
# The fraction of one rating's error variance that is due to the head, and so does not shrink with more ratings.
MODEL_ERROR_FRACTION = 0.3
PANEL_SIZE = 20  # the assumed number of ratings behind an imported MOS

_create_empty_indices = partial(torch.zeros, 0, dtype=torch.long)
_create_empty_values = partial(torch.zeros, 0)


@dataclass(frozen=True)
class Labels:
    rows: Tensor = field(default_factory=_create_empty_indices)
    quality: Tensor = field(default_factory=_create_empty_values)
    counts: Tensor = field(default_factory=_create_empty_values)  # of the ratings behind each
    a: Tensor = field(default_factory=_create_empty_indices)
    b: Tensor = field(default_factory=_create_empty_indices)
    preference: Tensor = field(default_factory=_create_empty_values)  # for a
    untestable: Tensor = field(default_factory=_create_empty_indices)  # rows whose labels the base has learned already

    def __len__(self) -> int:
        return len(self.rows) + len(self.a)

    @property
    def videos(self) -> Tensor:
        return torch.cat([self.rows, self.a, self.b]).unique()  # type: ignore[no-any-return]

    @property
    def weights(self) -> Tensor:
        """The relative precision of each rated video; 1 on average."""
        precision = 1 / (MODEL_ERROR_FRACTION + (1 - MODEL_ERROR_FRACTION) / self.counts)
        return precision / precision.mean()

    def select_videos(self, rows: Tensor) -> "Labels":
        rated, voted = torch.isin(self.rows, rows), torch.isin(self.a, rows) & torch.isin(self.b, rows)
        vote_fields = self.a[voted], self.b[voted], self.preference[voted]
        return Labels(self.rows[rated], self.quality[rated], self.counts[rated], *vote_fields)

    def export_tensors(self) -> dict[str, Tensor]:
        """The keys are stored in head files."""
        ratings = {"rows": self.rows, "quality": self.quality, "counts": self.counts}
        return ratings | {"a": self.a, "b": self.b, "preference": self.preference, "untestable": self.untestable}

    def to(self, device: torch.device) -> "Labels":
        return Labels(*(tensor.to(device) for tensor in self.export_tensors().values()))
