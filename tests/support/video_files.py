"""The files that phones, editors and encoders write, made from known frames with PyAV and Pillow."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.video.filters import ACCURATE_SCALE_FLAGS, apply_filters
from clipjury.backend.video.masters import cut_clip
from clipjury.backend.video.media import decode_pictures, open_media
from clipjury.backend.video.reader import read_sample
from clipjury.backend.video.sample import Sampling

FPS, FRAME_COUNT, INDEX_BIT_COUNT = 25, 60, 14
X264 = {"crf": "12", "preset": "veryfast", "g": "20"}
X265 = {"crf": "12", "preset": "ultrafast", "x265-params": "log-level=none:keyint=20"}
VP9 = {"crf": "10", "b": "0", "deadline": "realtime", "cpu-used": "8", "g": "20"}
SAMPLING = Sampling(run_frames=4, whole_side=128)
MATRICES = {"bt709": 1, "bt601": 6, "bt2020": 9}


@cache
def load_scene(width=320, height=180):
    frames = cut_clip(DEMO_DIRECTORY / "bunny_crf23.mp4", FRAME_COUNT / FPS, position=0).frames
    return tuple(np.asarray(Image.fromarray(frame).resize((width, height))) for frame in frames)


def stamp_frame_index(picture, index):
    """Draw `index` in binary along the top, in black and white cells that survive any codec."""
    picture = picture.copy()
    bits = np.arange(picture.shape[1]) * INDEX_BIT_COUNT // picture.shape[1]
    picture[: len(picture) // 8] = 255 * (index >> bits & 1)[None, :, None]
    return picture


def read_frame_index(picture):
    cells = picture[
        len(picture) // 16, (np.arange(INDEX_BIT_COUNT) * 2 + 1) * picture.shape[1] // (2 * INDEX_BIT_COUNT), 1
    ]
    return int(((cells > 128) << np.arange(INDEX_BIT_COUNT)).sum())


def make_indexed_frames(width=320, height=180):
    return [stamp_frame_index(picture, index) for index, picture in enumerate(load_scene(width, height))]


def read_pictures(path):
    with open_media(path) as media:
        return list(decode_pictures(media))


def read_info(path):
    return read_sample(path, SAMPLING).info


def compute_distance(a, b):
    return np.abs(a.astype(float) - b).mean()


def write_clip(
    path,
    pictures,
    codec="libx264",
    options=X264,
    pixel_format="yuv420p",
    matrix="bt601",
    full_range=False,
    tagged=True,
    transfer=None,
    rotation=0,
    mirrored=False,
    pixel_aspect=None,
    ticks=None,
    fps=FPS,
    filters=(),
    container_options=None,
):
    def generate_frames():
        for index, picture in enumerate(pictures):
            input_format = "rgb48le" if picture.dtype == np.uint16 else "rgba" if picture.shape[2] == 4 else "rgb24"
            frame = av.VideoFrame.from_ndarray(picture, format=input_format)
            frame.pts, frame.time_base = ticks[index] if ticks else index, Fraction(1, fps)
            yield frame

    scale = f"scale=out_color_matrix={matrix}:out_range={'pc' if full_range else 'tv'}:flags={ACCURATE_SCALE_FLAGS}"
    untag_filters = [] if tagged else ["setparams=colorspace=unknown"]
    with av.open(path, "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, fps, dict(options))
        for frame_index, frame in enumerate(
            apply_filters(generate_frames(), [scale, f"format={pixel_format}", *filters, *untag_filters])
        ):
            if frame_index == 0:
                encoder = stream.cctx
                encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, pixel_format
                encoder.color_range = 2 if full_range else 1
                if tagged:
                    encoder.colorspace = MATRICES[matrix]
                if transfer:
                    encoder.color_trc, encoder.color_primaries = transfer, 9
                if pixel_aspect:
                    encoder.sample_aspect_ratio = pixel_aspect
                if rotation or mirrored:
                    stream.set_display_rotation(rotation, hflip=mirrored)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def remux_clip(source, path, skip_seconds=0):
    """Copy the packets. `skip_seconds` leaves an edit list, as a trim with `-c copy` does."""
    with av.open(source) as container, av.open(path, "w") as output:
        stream = output.add_stream_from_template(container.streams.video[0])
        for packet in container.demux(video=0):
            if packet.size:
                offset = round(skip_seconds / packet.time_base)
                packet.stream, packet.pts, packet.dts = stream, packet.pts - offset, packet.dts - offset
                output.mux(packet)
    return path


def write_animation(path, pictures, **options):
    first, *rest = map(Image.fromarray, pictures)
    first.save(path, save_all=True, append_images=rest, duration=1000 // FPS, **options)
    return path


def convert_to_hdr(picture, transfer):
    """SDR white at 203 cd/m², by ITU-R BT.2087, BT.2100 and BT.2408."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (picture / 255) ** 2.4 @ to_bt2020.T
    if transfer == "pq":
        power = (nits / 10000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        light = (nits / 1000) ** (1 / 1.2)
        logarithmic = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), logarithmic)
    return (signal * 65535).round().astype(np.uint16)


def _make_hdr_writer(transfer, code):
    return lambda path, pictures: write_clip(
        path, [convert_to_hdr(p, transfer) for p in pictures], "libx265", X265, "yuv420p10le", "bt2020", transfer=code
    )


def _make_writer(*arguments, **options):
    return lambda path, pictures: write_clip(path, pictures, *arguments, **options)


def _write_remuxed(path, pictures):
    return remux_clip(write_clip(path.with_name(f"{path.name}.mp4"), pictures), path)


def _make_rotated_writer(degrees, mirrored=False):
    def write_rotated(path, pictures):
        stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -degrees // 90).copy() for picture in pictures]
        return write_clip(path, stored, rotation=degrees, mirrored=mirrored)

    return write_rotated


# Each writer produces a file that displays the pictures passed to it.
CONTAINERS = dict.fromkeys(["h264.mkv", "h264.ts", "h264.mov", "h264.flv"], _write_remuxed)
NEAR_LOSSLESS = {
    "hevc.mp4": _make_writer("libx265", X265),
    "vp9.webm": _make_writer("libvpx-vp9", VP9),
    "av1.mp4": _make_writer("libsvtav1", {"crf": "8", "preset": "10"}),
    "prores.mov": _make_writer("prores_ks", {"profile": "3"}, "yuv422p10le"),
    "mpeg4.avi": _make_writer("mpeg4", {"qmin": "1", "qmax": "1", "bf": "2"}, tagged=False),
    "raw.y4m": _make_writer("rawvideo", {}, tagged=False),
    "10-bit.mp4": _make_writer(pixel_format="yuv420p10le"),
    "444.mp4": _make_writer(pixel_format="yuv444p"),
    "bt709.mp4": _make_writer(matrix="bt709"),
    "full-range.mp4": _make_writer(full_range=True),
    "full-range-709.webm": _make_writer("libvpx-vp9", VP9, matrix="bt709", full_range=True),
    "rotated-90.mp4": _make_rotated_writer(90),
    "rotated-180.mp4": _make_rotated_writer(180),
    "rotated-270.mp4": _make_rotated_writer(270),
    "mirrored.mp4": _make_rotated_writer(0, mirrored=True),
    "mirrored-90.mp4": _make_rotated_writer(90, mirrored=True),
    "no-duration.webm": _make_writer("libvpx-vp9", VP9, container_options={"live": "1"}),
}
OTHER_WRITERS = {
    "h264.mp4": _make_writer(),
    "h264.avi": _make_writer(),
    "raw.h264": _make_writer(),
    "open-gop.mp4": _make_writer(options=X264 | {"x264-params": "open-gop=1"}),
    "intra-refresh.mp4": _make_writer(options=X264 | {"tune": "zerolatency", "x264-params": "intra-refresh=1"}),
    "h264.mpg": _make_writer(options=X264 | {"crf": "18"}),
    "hdr-pq.mp4": _make_hdr_writer("pq", 16),
    "hdr-hlg.mp4": _make_hdr_writer("hlg", 18),
    "non-square.mp4": _make_writer(filters=["scale=240:180"], pixel_aspect=Fraction(4, 3)),
    "animated.gif": write_animation,
    "animated.webp": lambda path, pictures: write_animation(path, pictures, quality=95, method=0),
}
ALL_WRITERS = CONTAINERS | NEAR_LOSSLESS | OTHER_WRITERS
