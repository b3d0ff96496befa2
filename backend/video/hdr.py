"""Tone mapping of HDR and wide-gamut frames to SDR.

FFmpeg's own conversion takes two seconds to set up and shifts the mid-tones. This one keeps them:
reference white (203 cd/m², ITU-R BT.2408) sits near SDR white, and only highlights are compressed.
"""

from av.video.frame import VideoFrame

PQ, HLG = 16, 18  # transfer functions, as numbered by H.273
BT2020_PRIMARIES = 9
KNEE = 0.6  # of reference white; brighter light rolls off toward SDR white
# From the signal, ld(0) in FFmpeg's expressions, to light relative to reference white (ITU-R BT.2100).
EOTF_EXPRESSIONS = {
    PQ: "st(1,pow(ld(0),1/78.84375));10000/203*pow(max(ld(1)-0.8359375,0)/(18.8515625-18.6875*ld(1)),1/0.1593017578)",
    HLG: "1000/203*pow(if(lte(ld(0),0.5),ld(0)*ld(0)/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)",
}
ROLL_OFF_EXPRESSION = f"if(lte(ld(2),{KNEE}),ld(2),1-{(1 - KNEE) ** 2}/(ld(2)+{1 - 2 * KNEE}))"
BT2020_TO_BT709_FILTER = (  # ITU-R BT.2407
    "colorchannelmixer=rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:br=-0.0182:bg=-0.1006:bb=1.1187"
)


def is_hdr(frame: VideoFrame) -> bool:
    return frame.color_trc in EOTF_EXPRESSIONS


def build_sdr_filters(frame: VideoFrame) -> list[str]:
    """Return no filters for a frame that is already SDR with BT.709 primaries."""
    if is_hdr(frame):
        to_linear = f"st(2,({EOTF_EXPRESSIONS[frame.color_trc]}));{ROLL_OFF_EXPRESSION}"
    elif frame.color_primaries == BT2020_PRIMARIES:
        to_linear = "pow(ld(0),2.4)"
    else:
        return []
    return [
        "format=gbrp16le",
        _build_lut_filter(to_linear),
        BT2020_TO_BT709_FILTER,
        _build_lut_filter("pow(ld(0),1/2.4)"),
    ]


def _build_lut_filter(expression: str) -> str:
    return "lutrgb=" + ":".join(f"{channel}='st(0,val/maxval);maxval*({expression})'" for channel in "rgb")
