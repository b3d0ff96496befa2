"""Opening a user's file with FFmpeg, which is allowed to read that file and nothing else."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.rational import AVRational
from av.stream import Disposition
from av.video.stream import VideoStream

from ..errors import UnreadableVideoError
from ..raw_formats import RAW_VIDEO_CONTAINER, RawFormat, resolve_raw_format
from . import limits

# Playlist formats (hls, dash, concat) are excluded: they would make FFmpeg open other files and URLs.
# Audio formats are included so that the error can say that a file is audio-only.
VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,yuv4mpegpipe,flv,asf,ogg,mxf,ivf,nut,dv,h264,hevc,obu,m4v,mpegvideo"
AUDIO_FORMATS = "mp3,wav,flac,aac,ac3,aiff"
CONTAINER_OPTIONS = {"format_whitelist": f"{VIDEO_FORMATS},{AUDIO_FORMATS}", "protocol_whitelist": "none"}
PLAYLIST_SIGNATURES = (b"#EXTM3U", b"ffconcat", b"<MPD", b"[playlist]")
TILED_PHOTO_BRANDS = {"heic", "heix", "mif1"}


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yield the container of `path` and the video stream that a player would select."""
    raw_format = resolve_raw_format(path)
    options = _build_raw_options(raw_format, path.stat().st_size) if raw_format else CONTAINER_OPTIONS
    with io.FileIO(path) as file:
        file.name = "video"  # so that content decides the format, not the file name
        try:
            container = av.open(file, "r", RAW_VIDEO_CONTAINER if raw_format else None, container_options=options)
        except (av.FFmpegError, OSError) as error:
            file.seek(0)
            raise UnreadableVideoError(_describe_open_failure(file.read(1024))) from error
        with container:
            yield container, _select_video_stream(container)


def _build_raw_options(raw_format: RawFormat, file_bytes: int) -> dict[str, str]:
    """Return the demuxer's options, after checking that `file_bytes` is a whole number of frames."""
    assert raw_format.size and raw_format.pixel_format
    (width, height), pixel_format = raw_format.size, raw_format.pixel_format
    limits.check_size(width, height)
    try:
        frame_bytes = _count_frame_bytes(width, height, pixel_format)
    except ValueError as error:
        raise UnreadableVideoError(f"can't be read as {pixel_format}, which is not an FFmpeg pixel format.") from error
    if not file_bytes or file_bytes % frame_bytes:
        raise UnreadableVideoError(
            f"holds {file_bytes / frame_bytes:.2f} frames of {width}×{height} {pixel_format}, expected a whole number. "
            "Check its size and pixel format, or copy it again."
        )
    return {"video_size": f"{width}x{height}", "pixel_format": pixel_format, "framerate": str(raw_format.fps)}


def _count_frame_bytes(width: int, height: int, pixel_format: str) -> int:
    """Encode one blank frame, because the size depends on how each pixel format rounds and packs its planes."""
    encoder = av.Codec(RAW_VIDEO_CONTAINER, "w").create("video")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, pixel_format
    return sum(packet.size for packet in encoder.encode(av.VideoFrame(width, height, pixel_format)))


def _describe_open_failure(header: bytes) -> str:
    if not header:
        return "is empty. Copy or export it again."
    if any(signature in header for signature in PLAYLIST_SIGNATURES):
        return "is a playlist that points at other files. Give the video files themselves."
    if header[4:8] == b"ftyp":
        return "has no index (the moov atom); the file is incomplete. Copy or export it again."
    return "is not a video or image in a known format."


def _select_video_stream(container: InputContainer) -> VideoStream:
    if container.metadata.get("major_brand") in TILED_PHOTO_BRANDS:
        raise UnreadableVideoError("is a HEIC photo, which is not read. Export it as PNG or JPEG.")
    streams = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    if not streams:
        raise UnreadableVideoError("has sound but no video." if container.streams.audio else "has no video in it.")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise UnreadableVideoError("uses a video codec that FFmpeg can't decode. Export it as H.264 or ProRes.")
    stream = max(streams, key=_rank_stream)
    if not stream.cctx.width:
        raise UnreadableVideoError("has no whole frame; the file is incomplete. Copy or export it again.")
    limits.check_size(stream.cctx.width, stream.cctx.height)
    limits.check_duration((container.duration or 0) / av.time_base)
    return stream


def _rank_stream(stream: VideoStream) -> tuple[bool, int]:
    return Disposition.default in stream.disposition, stream.cctx.width * stream.cctx.height


def to_fraction(ratio: AVRational) -> Fraction:
    """Convert `ratio`, returning 1 where the stream leaves it unset."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(1)
