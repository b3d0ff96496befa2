"""The suffixes that mark a file in a directory as a video. A file that is passed explicitly may have any name."""

MEDIA_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("mp4", "m4v", "mov", "3gp", "mkv", "webm", "avi", "wmv", "flv", "ogv", "mxf", "dv", "nut"),
        *("ts", "mts", "m2ts", "mpg", "mpeg", "y4m", "yuv", "ivf", "obu", "h264", "264", "hevc", "h265", "265"),
        *("gif", "webp", "png", "apng", "jpg", "jpeg", "bmp", "tif", "tiff", "avif"),
    )
)
