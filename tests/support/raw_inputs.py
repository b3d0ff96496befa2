"""Video as labs and generators keep it."""

import av
from PIL import Image


def write_raw_video(path, pictures, pixel_format="yuv420p"):
    with av.open(path, "w", "rawvideo") as container:
        stream = container.add_stream("rawvideo")
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.pix_fmt = pixel_format
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
    return path


def write_frame_directory(directory, pictures):
    directory.mkdir(parents=True)
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(directory / f"frame{index}.png", compress_level=1)
    return directory
