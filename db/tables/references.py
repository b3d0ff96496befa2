"""The tables of reference videos and full-reference metric scores. These scores are never labels."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base


class VideoReference(Base):
    """The undistorted video that a video was made from. The reference is a library video too."""

    __tablename__ = "video_references"
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), primary_key=True)
    reference_video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"))
    offset_frames: Mapped[int]  # reference frames before the video's first; negative if the video starts earlier


class MetricScore(Base):
    """A video's score against its `VideoReference`. Higher is better for every metric."""

    __tablename__ = "metric_scores"
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), primary_key=True)
    metric: Mapped[str] = mapped_column(primary_key=True)  # psnr, ssim, vmaf, or another model's, such as vmaf_neg
    value: Mapped[float]
