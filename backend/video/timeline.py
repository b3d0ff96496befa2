"""Which frames a player shows, and when, read from the packets without decoding them.

Headers are unreliable for this: they count frames that an edit list hides, and may state no duration.
"""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from ..errors import UnreadableVideoError
from . import limits

HIDDEN_FRAME_INDEX = -1
DEFAULT_FPS = 25
# Formats whose header states the duration; FFmpeg only estimates it for the others.
STATED_DURATION_FORMATS = ("matroska", "flv", "mxf")
# Formats whose files can be concatenated, which restarts the timestamps.
CONCATENABLE_FORMATS = ("mpegts", "mpeg")
DURATION_TOLERANCE_SECONDS = 0.25
TRANSPORT_PACKET_BYTES = (188, 192, 204)


@dataclass(frozen=True)
class Timeline:
    times: NDArray[np.float64]  # (frame_count + 1,): the start of each frame, then the end of the last
    frame_indices: NDArray[np.int64]  # (packet_count,): each packet's index in display order, or HIDDEN_FRAME_INDEX
    has_display_order: bool  # False where timestamps are missing or in decode order: AVI, MPEG-PS and raw streams
    stream_bytes: int


def demux_packets(container: InputContainer, *streams: VideoStream) -> Iterator["av.Packet[Any]"]:
    return (packet for packet in container.demux(*streams) if packet.size)


def read_timeline(container: InputContainer, stream: VideoStream) -> Timeline:
    time_base = float(stream.time_base or 0)
    nominal_duration = 1 / float(stream.guessed_rate or DEFAULT_FPS)
    timestamps, sizes, discarded_packets = array("d"), array("q"), array("q")
    first_keyframe: int | None = None
    previous_dts, previous_index, offset_seconds = -np.inf, 0, 0.0
    end_seconds, end_byte, is_last_packet_corrupt = 0.0, 0, False
    for packet in demux_packets(container):
        if packet.pts is not None:
            end_seconds = max(end_seconds, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        is_last_packet_corrupt = packet.is_corrupt
        if packet.stream_index != stream.index:
            continue
        index = len(timestamps)
        if packet.dts is not None:
            if container.format.name in CONCATENABLE_FORMATS and packet.dts < previous_dts:
                offset_seconds += (previous_dts - packet.dts) * time_base + (index - previous_index) * nominal_duration
            previous_dts, previous_index = packet.dts, index
        if packet.is_keyframe and first_keyframe is None:
            first_keyframe = index
        if packet.is_discard:
            discarded_packets.append(index)
        timestamps.append(np.nan if packet.pts is None else packet.pts * time_base + offset_seconds)
        sizes.append(packet.size)
        end_byte = (packet.pos or 0) + packet.size
    if not timestamps:
        raise UnreadableVideoError("has no whole frame; the file is incomplete. Copy or export it again.")

    is_complete = not np.isnan(timestamps).any()
    seconds = np.array(timestamps) if is_complete else np.arange(len(timestamps), dtype=float) * nominal_duration
    order = _sort_visible_packets(seconds, first_keyframe or 0, discarded_packets)
    frame_indices = np.full(len(seconds), HIDDEN_FRAME_INDEX)
    frame_indices[order] = np.arange(len(order))
    times = _append_end_time(seconds[order] - seconds[order[0]], nominal_duration)
    limits.check_duration(times[-1])
    end_seconds += np.diff(times).max()  # the last frame may be held as long as any other
    if _is_truncated(container, stream, end_seconds, end_byte, is_last_packet_corrupt):
        expected = f" of its {stream.frames}" if stream.frames > len(seconds) else ""
        raise UnreadableVideoError(
            f"ends after {len(seconds)}{expected} frames; the file is incomplete. Copy or export it again."
        )
    has_display_order = is_complete and container.format.name != "avi"
    return Timeline(times, frame_indices, has_display_order, int(np.array(sizes)[order].sum()))


def _sort_visible_packets(
    seconds: NDArray[np.float64], first_keyframe: int, discarded_packets: "array[int]"
) -> NDArray[np.intp]:
    """Return the indices of the packets that a player shows, in display order."""
    # A stream cut inside a group of pictures starts with frames whose references are missing.
    is_visible = seconds >= seconds[first_keyframe]
    is_visible[:first_keyframe] = False
    is_visible[discarded_packets] = False
    if not is_visible.any():
        raise UnreadableVideoError("has no frame that a player would show. Export it again.")
    return np.flatnonzero(is_visible).take(np.argsort(seconds[is_visible], kind="stable"))


def _append_end_time(start_times: NDArray[np.float64], nominal_duration: float) -> NDArray[np.float64]:
    median_duration = float(np.median(np.diff(start_times))) if len(start_times) > 1 else 0
    return np.append(start_times, start_times[-1] + (median_duration or nominal_duration))


def _is_truncated(
    container: InputContainer, stream: VideoStream, end_seconds: float, end_byte: int, is_last_packet_corrupt: bool
) -> bool:
    format_name, file_bytes = container.format.name.split(",")[0], container.size or 0
    if format_name == "yuv4mpegpipe":
        return end_byte != file_bytes
    if format_name == "mpegts":
        return all(file_bytes % size for size in TRANSPORT_PACKET_BYTES)
    if format_name == "mov":
        last_entry = stream.index_entries[len(stream.index_entries) - 1]
        return bool(is_last_packet_corrupt or last_entry.pos + last_entry.size > file_bytes)
    if format_name == "avi":
        stated_seconds = stream.frames * float(stream.time_base or 0)
        return is_last_packet_corrupt or end_seconds < stated_seconds - DURATION_TOLERANCE_SECONDS
    stated_seconds = (container.duration or 0) / av.time_base if format_name in STATED_DURATION_FORMATS else 0
    return end_seconds < stated_seconds - DURATION_TOLERANCE_SECONDS
