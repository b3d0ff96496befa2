"""The files that a browser is served for a video: a playback copy, an anonymized copy, a thumbnail and frame times."""

from itertools import chain, islice
from pathlib import Path

import av
from av.bitstream import BitStreamFilterContext
from PIL import Image

from ..files import write_atomically
from .container import open_video
from .display import DisplayConverter, Size
from .encode import Encoding, make_frame, make_h264_encoding, write_video
from .media import create_converter, get_average_fps, open_media
from .sample import VideoInfo
from .timeline import demux_packets

VISUALLY_LOSSLESS = make_h264_encoding(crf=10, preset="superfast")
ATTENTION_CHECK_ENCODING, ATTENTION_CHECK_SIDE = make_h264_encoding(crf=38), 64
THUMBNAIL_SIDE, MAX_THUMBNAIL_FRAME_INDEX = 192, 24
BROWSER_MEDIA_TYPES = {
    ("mov", "h264"): "video/mp4",
    ("mov", "vp9"): "video/mp4",
    ("mov", "av1"): "video/mp4",
    ("matroska", "vp8"): "video/webm",
    ("matroska", "vp9"): "video/webm",
    ("matroska", "av1"): "video/webm",
    ("matroska", "h264"): "video/x-matroska",
}
BROWSER_IMAGE_FORMATS = {"jpeg", "png", "webp", "gif", "bmp", "avif"}
H264_SEI = 6  # the NAL unit type in which x264 writes its settings


def get_browser_media_type(info: VideoInfo) -> str | None:
    """Return the media type under which a browser plays the original file, or None if it needs a playback copy."""
    if info.frames == 1 and info.container in BROWSER_IMAGE_FORMATS:
        return f"image/{info.container}"
    pixel_formats = {"yuv420p", "yuvj420p"} if info.codec == "h264" else {"yuv420p", "yuv420p10le"}
    if info.frames == 1 or info.interlaced or info.pixel_format not in pixel_formats:
        return None
    return BROWSER_MEDIA_TYPES.get((info.container, info.codec))


def _fit_size(size: Size, longer_side: int) -> Size:
    """Scale `size` to `longer_side`, rounding both sides to even numbers."""
    width, height = (max(2 * round(side * longer_side / max(size) / 2), 2) for side in size)
    return width, height


def write_playback_copy(
    source: Path, destination: Path, encoding: Encoding = VISUALLY_LOSSLESS, longer_side: int | None = None
) -> None:
    """Write the displayed pictures without audio, as PNG or H.264 according to the suffix of `destination`."""
    with open_media(source) as media:
        converter = create_converter(media)
        size = _fit_size(converter.size, longer_side) if longer_side else None
        pictures = (converter.convert_frame(frame, size) for frame in media.decode_frames())
        if destination.suffix == ".png":
            Image.fromarray(next(pictures)).save(destination)
        else:
            write_video(destination, map(make_frame, media.times, pictures), get_average_fps(media), encoding)


def write_attention_check_clip(source: Path, destination: Path) -> None:
    """Write an anonymized copy that is degraded enough for every attentive rater to notice."""
    write_playback_copy(source, destination, ATTENTION_CHECK_ENCODING, ATTENTION_CHECK_SIDE)
    if destination.suffix != ".png":
        with write_atomically(destination) as temporary_path:
            write_anonymized_copy(destination, temporary_path)


def write_anonymized_copy(source: Path, destination: Path) -> None:
    """Remux the video packets without metadata, audio or the encoder's settings."""
    options = {"fflags": "+bitexact"} | ({"movflags": "faststart"} if destination.suffix == ".mp4" else {})
    with open_video(source) as (container, stream), av.open(destination, "w", container_options=options) as output:
        output_stream = output.add_stream_from_template(stream, opaque=True)
        is_h264 = stream.cctx.codec.canonical_name == "h264"
        description = f"filter_units=remove_types={H264_SEI}" if is_h264 else "null"
        bitstream_filter = BitStreamFilterContext(description, stream, output_stream)
        for packet in chain(demux_packets(container, stream), [None]):
            for output_packet in bitstream_filter.filter(packet):
                output_packet.stream, output_packet.time_base = output_stream, stream.time_base
                output.mux(output_packet)


def write_thumbnail(source: Path, destination: Path) -> None:
    with open_media(source) as media:
        index = min((len(media.times) - 1) // 2, MAX_THUMBNAIL_FRAME_INDEX)  # after a short fade, but quick to reach
        frame = next(islice(media.decode_frames(), index, None))
        converter = DisplayConverter(frame, media.pixel_aspect)
        picture = converter.convert_frame(frame, _fit_size(converter.size, THUMBNAIL_SIDE))
        Image.fromarray(picture).save(destination, quality=85)


def write_frame_times(source: Path, destination: Path) -> None:
    """Write `Media.times` as a JSON array."""
    with open_media(source) as media:
        destination.write_text(str(media.times.round(5).tolist()), encoding="ascii")
