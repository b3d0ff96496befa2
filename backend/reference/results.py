"""The scores of a video against its reference, and the VMAF models that can compute them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..errors import Hint, UnreadableVideoError, UserError
from ..raw_formats import RawOptions, attach_raw_options

METRIC_NAMES = ("vmaf", "psnr", "ssim")


class ReferenceMismatchError(UnreadableVideoError):
    """A video has no reference with the same content. A batch continues with the other videos."""


class VmafModel(StrEnum):
    DEFAULT = "default"
    NEG = "neg"  # gives no credit for sharpening and other enhancements
    UHD = "4k"
    UHD_NEG = "4k-neg"
    V1 = "v1"
    V1_PHONE = "v1-phone"
    V1_UHD = "v1-4k"

    @property
    def version(self) -> str:
        return LIBVMAF_VERSIONS[self]

    @property
    def metric_name(self) -> str:
        """The name under which the library stores this model's scores, such as vmaf_neg."""
        return "vmaf" if self is VmafModel.DEFAULT else f"vmaf_{self.value.replace('-', '_')}"

    @classmethod
    def parse(cls, name: str) -> "VmafModel":
        """Accept a short name, or libvmaf's version string."""
        for model in cls:
            if name.lower() in (model.value, model.version):
                return model
        raise UserError(f"There is no VMAF model {name}. Choose one of: {', '.join(cls)}.")


LIBVMAF_VERSIONS = {
    VmafModel.DEFAULT: "vmaf_v0.6.1",
    VmafModel.NEG: "vmaf_v0.6.1neg",
    VmafModel.UHD: "vmaf_4k_v0.6.1",
    VmafModel.UHD_NEG: "vmaf_4k_v0.6.1neg",
    VmafModel.V1: "vmaf_v1.0.16_3d0h",
    VmafModel.V1_PHONE: "vmaf_v1.0.16_5d0h",
    VmafModel.V1_UHD: "vmaf_v1.0.16_1d5h_2160",
}


@dataclass(frozen=True)
class ReferenceOptions:
    paths: Sequence[Path]  # reference files, and directories of them
    vmaf_model: VmafModel = VmafModel.DEFAULT


def parse_reference_options(
    reference: str | os.PathLike[str] | None, vmaf_model: str | None, raw_options: RawOptions | None = None
) -> ReferenceOptions | None:
    """Return None if no `reference` is given."""
    if reference is not None:
        path = attach_raw_options(reference, raw_options or {})
        return ReferenceOptions([path.expanduser()], VmafModel.parse(vmaf_model or VmafModel.DEFAULT))
    if vmaf_model:
        raise UserError(
            f"The VMAF model {vmaf_model} needs a reference.",
            hint=Hint(cli="Pass --reference.", python="Pass reference=."),
        )
    return None


@dataclass(frozen=True)
class ReferenceScores:
    """The field names are JSON keys."""

    reference: str  # the reference's path
    vmaf: float
    psnr: float  # of luma, in dB, from the mean squared error of all frames
    ssim: float  # of luma
    offset_frames: int  # reference frames before the video's first; negative if the video starts earlier
    compared_frames: int
    vmaf_model: str  # libvmaf's version string

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


REFERENCE_KEYS = tuple(field.name for field in fields(ReferenceScores))
