"""Sequential decoding of a video file with PyAV."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from ..errors import UnreadableVideoError
from .alpha import composite_on_black
from .container import open_video, to_fraction
from .filters import apply_filters
from .timeline import demux_packets, read_timeline

# A lower bound on the fraction of packets that yield a frame. Field-coded H.264 needs two packets for one frame.
MIN_DECODED_FRACTION = 0.45
# FFmpeg's native decoders ignore the alpha channel that WebM stores beside each packet.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# With FFmpeg's default of about one thread per core, a small machine idles while frames wait for their references.
MIN_FRAME_THREADS = 6


class VideoFile:
    """A `Media` in a container that FFmpeg demuxes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with open_video(path) as (container, stream):
            self._timeline = read_timeline(container, stream)
            self.container = container.format.name.split(",")[0]
            self.codec = stream.cctx.codec.canonical_name
            self.pixel_aspect = to_fraction(stream.sample_aspect_ratio)
        self.times = self._timeline.times
        self.stream_bytes = self._timeline.stream_bytes
        self.interlaced = False

    def decode_frames(self) -> Iterator[VideoFrame]:
        frames = self._fill_missing_frames(self._decode_indexed_frames())
        return map(composite_on_black, self._deinterlace(frames))

    def find_largest_frame(self) -> VideoFrame:
        """Decode only the keyframes, because a stream changes its frame size at a keyframe."""
        with open_video(self._path) as (container, stream):
            decoder = _open_decoder(stream)
            packets = (packet for packet in demux_packets(container, stream) if packet.is_keyframe)
            keyframes = (frame for packet in chain(packets, [None]) for frame in _decode_packet(decoder, packet))
            frames = chain([next(self.decode_frames())], keyframes)
            return max(frames, key=lambda frame: frame.width * frame.height)

    def _decode_indexed_frames(self) -> Iterator[tuple[int, VideoFrame]]:
        """Yield each frame with its index in the timeline. A hidden frame has a negative index."""
        counter = count()
        with open_video(self._path) as (container, stream):
            decoder = _open_decoder(stream)
            for packet_index, packet in enumerate(chain(demux_packets(container, stream), [None])):
                if packet is not None:  # the decoder copies a packet's pts to its frame
                    packet.pts, packet.dts = int(self._timeline.frame_indices[packet_index]), None
                for frame in _decode_packet(decoder, packet):
                    has_index = self._timeline.has_display_order and frame.pts is not None
                    yield (frame.pts or 0) if has_index else next(counter), frame

    def _fill_missing_frames(self, indexed_frames: Iterator[tuple[int, VideoFrame]]) -> Iterator[VideoFrame]:
        """Yield one frame for each timeline entry. As in a player, a lost frame leaves the previous one on screen."""
        frame_count = len(self.times) - 1
        next_index, decoded_count, previous = 0, 0, None
        for index, frame in indexed_frames:
            if not next_index <= index < frame_count:
                continue
            for missing_index in range(next_index, index):
                yield _set_pts(previous or frame, missing_index)
            yield _set_pts(frame, index)
            next_index, decoded_count, previous = index + 1, decoded_count + 1, frame
        if previous is None or decoded_count < MIN_DECODED_FRACTION * frame_count:
            raise UnreadableVideoError(
                f"is damaged: {decoded_count} of its {frame_count} frames decode. Copy or export it again."
            )
        for missing_index in range(next_index, frame_count):  # AVI can end on placeholders that repeat a frame
            yield _set_pts(previous, missing_index)

    def _deinterlace(self, frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
        for frame in frames:
            if frame.interlaced_frame:
                self.interlaced = True
                yield from apply_filters(chain([frame], frames), ["bwdif=mode=send_frame:deint=interlaced"])
            else:
                yield frame


def _open_decoder(stream: VideoStream) -> VideoCodecContext:
    decoder = stream.cctx
    has_alpha = any(key.lower() == "alpha_mode" and value == "1" for key, value in stream.metadata.items())
    if has_alpha and (name := ALPHA_DECODERS.get(decoder.codec.canonical_name)):
        decoder = av.Codec(name, "r").create("video")
    decoder.thread_type = "AUTO"
    if (os.cpu_count() or 1) < MIN_FRAME_THREADS:
        decoder.thread_count = MIN_FRAME_THREADS
    if decoder.codec.canonical_name == "h264":
        decoder.options = {"export_side_data": "venc_params"}  # for `read_quantizer`
    return decoder


def _decode_packet(decoder: VideoCodecContext, packet: "av.Packet[Any] | None") -> list[VideoFrame]:
    """Return the frames that `packet` completes, and none for a damaged packet. None flushes the decoder."""
    with suppress(av.InvalidDataError):
        return decoder.decode(packet)
    return []


def _set_pts(frame: VideoFrame, pts: int) -> VideoFrame:
    frame.pts = pts
    return frame
