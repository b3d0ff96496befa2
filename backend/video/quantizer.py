"""The quantizer that an H.264 stream states for each frame."""

import numpy as np
from av.sidedata.encparams import VideoEncParams, VideoEncParamsType
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.frame import VideoFrame

DELTA_QP_OFFSET = 16  # in bytes, within FFmpeg's AVVideoBlockParams


def read_quantizer(frame: VideoFrame) -> float:
    """Return the mean QP of the frame's macroblocks, or 0 for another codec."""
    # `frame.side_data` would tie the frame into a reference cycle, and keep its pixels until the next collection.
    parameters = SideDataContainer(frame).get(Type.VIDEO_ENC_PARAMS)  # type: ignore[call-arg]
    if not isinstance(parameters, VideoEncParams) or parameters.codec_type != VideoEncParamsType.H264:
        return 0.0
    offset = parameters.blocks_offset + DELTA_QP_OFFSET
    deltas = np.ndarray(parameters.nb_blocks, np.int32, memoryview(parameters), offset, parameters.block_size)
    return parameters.qp + float(deltas.mean())
