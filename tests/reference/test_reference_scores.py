"""Encodes of a small natural clip, measured against it."""

import json
import math
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.reference import scorer as scorer_module
from clipjury.backend.reference.pairing import find_named_references
from clipjury.backend.reference.results import ReferenceOptions, VmafModel
from clipjury.backend.reference.scorer import open_reference_scorer
from clipjury.backend.video.filters import ACCURATE_SCALE_FLAGS, apply_filters
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.benchmarks.reference import decode_plainly, run_bare_filter

FRAME_COUNT = 48
ALL_FRAMES = range(FRAME_COUNT)


def transcode(source_path, output_path, indices=ALL_FRAMES, filters=(), fps=25, rotation=0, codec="libx264", crf=0):
    """Encode the frames at `indices` at a constant rate. The default `crf` is lossless."""
    source_frames = list(decode_plainly(source_path))
    frames = list(apply_filters((source_frames[index] for index in indices), filters or ["null"]))
    with av.open(output_path, "w") as container:
        stream = container.add_stream(codec, fps, {"crf": str(crf), "preset": "veryfast"})
        encoder, template = stream.cctx, frames[0]
        encoder.width, encoder.height, encoder.pix_fmt = template.width, template.height, template.format.name
        encoder.color_range, encoder.colorspace = template.color_range, template.colorspace
        encoder.color_trc = template.color_trc
        if rotation:
            stream.set_display_rotation(rotation)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = index, 1 / Fraction(fps), 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return output_path


@pytest.fixture(scope="module")
def reference_path(tmp_path_factory):
    filters = ["scale=256:144", "setparams=colorspace=bt709:color_trc=bt709"]
    return transcode(
        DEMO_DIRECTORY / "steel_crf21.mp4", tmp_path_factory.mktemp("steel") / "steel.mp4", filters=filters
    )


@pytest.fixture(scope="module")
def encode_path(reference_path):
    return transcode(reference_path, reference_path.with_name("encode.mp4"), crf=28)


@pytest.fixture(scope="module")
def measure(reference_path, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workspace"))

    def measure_video(path, reference=reference_path, vmaf_model="default"):
        options = ReferenceOptions([reference], VmafModel.parse(vmaf_model))
        with open_reference_scorer(workspace, options, Progress()) as scorer:
            return scorer.measure_video(path)

    return measure_video


def read_luma(path):
    return np.stack([frame.to_ndarray()[: frame.height] for frame in decode_plainly(path)]).astype(float)


def test_aligned_files_get_the_bare_filters_vmaf_and_the_psnr_of_the_mean_error(measure, encode_path, reference_path):
    scores = measure(encode_path)
    mean_squared_error = np.square(read_luma(encode_path) - read_luma(reference_path)).mean()
    assert scores.vmaf == pytest.approx(run_bare_filter(encode_path, reference_path, 0), abs=1e-4)
    assert scores.psnr == pytest.approx(10 * math.log10(255**2 / mean_squared_error), abs=1e-3)
    assert 0.8 < scores.ssim < 1 and (scores.offset_frames, scores.compared_frames) == (0, FRAME_COUNT)


def test_identical_files_give_finite_json(measure, reference_path):
    scores = json.loads(json.dumps(measure(reference_path).to_dict(), allow_nan=False))
    assert (scores["psnr"], scores["ssim"]) == (100, 1) and scores["vmaf"] > 97


@pytest.mark.parametrize(
    ("name", "options", "offset_frames", "compared_frames"),
    [
        ("late.mp4", {"indices": ALL_FRAMES[5:]}, 5, 43),
        ("excerpt.mp4", {"indices": ALL_FRAMES[5:-7]}, 5, 36),
        ("padded.mp4", {"indices": [0] * 5 + [*ALL_FRAMES]}, -5, 48),
        ("delayed.mp4", {"indices": [0] * 5 + [*ALL_FRAMES[:-5]]}, -5, 43),
        ("dropped.mp4", {"indices": [*ALL_FRAMES[:20], *ALL_FRAMES[23:]]}, 0, 45),
        ("retimed.mp4", {"fps": 30}, 0, 48),
        ("doubled.mp4", {"indices": np.repeat(ALL_FRAMES, 2), "fps": 50}, 0, 48),
        ("halved.mp4", {"indices": ALL_FRAMES[::2], "fps": Fraction(25, 2)}, 0, 24),
        ("halved_after_two_frames.mp4", {"indices": [0, 1, *ALL_FRAMES[2::2]], "fps": Fraction(25, 2)}, 0, 25),
        ("halved_with_wrong_timestamps.mp4", {"indices": ALL_FRAMES[::2]}, 0, 24),
        ("resampled.mp4", {"indices": [index for index in ALL_FRAMES if index % 5 != 1], "fps": 20}, 0, 38),
        ("container.ts", {}, 0, 48),
        ("container.mkv", {}, 0, 48),
        ("ten_bit.mp4", {"filters": ["format=yuv420p10le"]}, 0, 48),
        ("full_range.mp4", {"filters": ["scale=out_range=pc"]}, 0, 48),
        ("other_matrix.mp4", {"filters": ["scale=out_color_matrix=bt601:flags=accurate_rnd"]}, 0, 48),
        ("untagged.mp4", {"filters": ["setparams=colorspace=unknown:range=unknown"]}, 0, 48),
        ("rgb.mp4", {"filters": [f"scale=flags={ACCURATE_SCALE_FLAGS}", "format=rgb24"], "codec": "libx264rgb"}, 0, 48),
        ("enlarged.mp4", {"filters": ["scale=768:432:flags=lanczos"]}, 0, 48),
        ("rotated.mp4", {"filters": ["transpose=clock"], "rotation": 90}, 0, 48),
    ],
)
def test_timing_and_format_do_not_change_the_psnr(
    measure, encode_path, reference_path, tmp_path, name, options, offset_frames, compared_frames
):
    scores = measure(transcode(encode_path, tmp_path / name, **options))
    indices = np.unique(options.get("indices", ALL_FRAMES))
    mean_squared_error = np.square(read_luma(encode_path) - read_luma(reference_path))[indices].mean()
    assert (scores.offset_frames, scores.compared_frames) == (offset_frames, compared_frames)
    assert scores.psnr == pytest.approx(10 * math.log10(255**2 / mean_squared_error), abs=0.3)


def test_a_late_start_moves_vmaf_by_at_most_one(measure, encode_path, tmp_path):
    late_path = transcode(encode_path, tmp_path / "late.mp4", ALL_FRAMES[5:])
    assert measure(late_path).vmaf == pytest.approx(measure(encode_path).vmaf, abs=1)


def test_a_freeze_is_penalised_and_not_aligned_away(measure, encode_path, reference_path, tmp_path):
    frozen_path = transcode(encode_path, tmp_path / "frozen.mp4", [15 if 15 < i < 30 else i for i in ALL_FRAMES])
    assert measure(frozen_path).vmaf == pytest.approx(run_bare_filter(frozen_path, reference_path, 0), abs=1e-4)


def test_the_lowest_bitrate_is_still_recognised_and_aligned(measure, reference_path, tmp_path):
    scores = measure(transcode(reference_path, tmp_path / "worst.mp4", ALL_FRAMES[5:], crf=48))
    assert scores.offset_frames == 5 and scores.vmaf < 40


def test_a_single_frame_is_measured(measure, encode_path, reference_path, tmp_path):
    still_path, reference_still_path = (transcode(p, tmp_path / p.name, [0]) for p in (encode_path, reference_path))
    assert measure(still_path, reference_still_path).compared_frames == 1


@pytest.mark.parametrize(
    ("source_name", "filters", "message"),
    [
        ("toy_106p.mp4", [], "same content as its reference steel.mp4"),
        ("steel_crf21.mp4", ["scale=256:144", "hflip"], "same content"),
        ("steel_crf21.mp4", ["scale=256:144", "setparams=color_trc=smpte2084"], "is HDR"),
    ],
)
def test_other_content_is_refused_by_name(measure, tmp_path, source_name, filters, message):
    failure = measure(transcode(DEMO_DIRECTORY / source_name, tmp_path / "wrong.mp4", filters=filters))
    assert failure.error.startswith("wrong.mp4 ") and message in failure.error


def test_a_missing_or_unreadable_reference_is_named(measure, encode_path, tmp_path):
    with pytest.raises(UserError, match=r"missing\.mp4 does not exist"):
        measure(encode_path, tmp_path / "missing.mp4")
    (tmp_path / "broken.mp4").write_text("not a video")
    assert "unreadable reference: broken.mp4" in measure(encode_path, tmp_path / "broken.mp4").error


def test_a_raw_reference_gives_the_same_scores_if_its_name_states_its_format(
    measure, encode_path, reference_path, tmp_path
):
    pixels = b"".join(frame.to_ndarray().tobytes() for frame in decode_plainly(reference_path))
    for name in ("steel_256x144_25.yuv", "steel.yuv"):
        (tmp_path / name).write_bytes(pixels)
    assert measure(encode_path, tmp_path / "steel_256x144_25.yuv").vmaf == measure(encode_path).vmaf
    assert "unreadable reference: steel.yuv is raw video" in measure(encode_path, tmp_path / "steel.yuv").error


def test_the_neg_model_gives_no_credit_for_sharpening(measure, encode_path, tmp_path):
    sharpened_path = transcode(encode_path, tmp_path / "sharpened.mp4", filters=["unsharp=5:5:1"])
    assert measure(sharpened_path, vmaf_model="neg").vmaf < measure(sharpened_path).vmaf - 5
    with pytest.raises(UserError, match="no VMAF model"):
        measure(sharpened_path, vmaf_model="unknown")


@pytest.mark.parametrize("model", VmafModel)
def test_every_model_is_built_into_the_decoder(measure, tmp_path, model):
    paths = [transcode(DEMO_DIRECTORY / f"steel_crf{crf}.mp4", tmp_path / f"{crf}.mp4", [0, 1]) for crf in (38, 21)]
    scores = measure(*paths, vmaf_model=model)
    assert scores.vmaf_model == model.version and 0 < scores.vmaf < 100


def test_scores_are_cached_by_the_content_of_both_files(measure, encode_path, reference_path, tmp_path, monkeypatch):
    expected_vmaf = measure(encode_path).vmaf
    video_copy, reference_copy = (Path(shutil.copy(path, tmp_path)) for path in (encode_path, reference_path))
    with monkeypatch.context() as patch:
        patch.delattr(scorer_module.ReferenceScorer, "_align_to_best_candidate")
        assert measure(video_copy, reference_copy).vmaf == expected_vmaf
    shutil.copyfile(encode_path, reference_copy)
    assert measure(video_copy, reference_copy).psnr == 100


def test_a_video_with_an_unrelated_name_is_paired_by_content(measure, encode_path, reference_path, tmp_path):
    for path in (DEMO_DIRECTORY / "toy_106p.mp4", reference_path):
        shutil.copy(path, tmp_path)
    assert measure(encode_path, tmp_path).reference == str(tmp_path / "steel.mp4")


@pytest.mark.parametrize(
    ("video_path", "source", "expected_stems"),
    [
        ("x264/Old-Town-1_crf30.mp4", None, ["old_town_1"]),
        ("x264_old_town_10.mp4", None, ["old_town_10"]),
        ("old_town/crf30.mp4", None, ["old_town"]),
        ("old_town/crf30.mp4", "old_town_1", ["old_town_1"]),
        ("harbour.mp4", None, []),
    ],
)
def test_references_are_paired_by_source_tag_or_by_whole_words(video_path, source, expected_stems):
    references = [Path(f"{stem}.y4m") for stem in ("old_town", "old_town_1", "old_town_10")]
    assert [path.stem for path in find_named_references(Path(video_path), source, references)] == expected_stems
