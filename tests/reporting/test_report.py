import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from clipjury.backend.errors import OverwriteError
from clipjury.backend.reporting.options import LeaderboardOptions
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.version import VERSION
from clipjury.backend.video.difference_crop import CROP_HEIGHT, CROP_WIDTH, crop_largest_difference
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.components.rendering.report import render_report, write_report
from tests.support.demo_labels import MOS
from tests.support.encodes import LADDER_PATTERN, add_directory, write_ladders, write_variant
from tests.support.video_files import write_clip
from tests.support.workspaces import OWNER, complete_study, create_study, import_label_text


def test_report_is_self_contained_escapes_text_and_names_no_rater(demo, tmp_path):
    import_label_text(demo, tmp_path / "t" / "tags.csv", "file,system\ntoy_106p,<b>x\n")
    complete_study(demo, create_study(demo, ["<i>motion"]), "Marguerite")
    mos_rows = "".join(f"{name},{mos}\n" for name, mos in MOS.items())
    import_label_text(demo, tmp_path / "t" / "mos.csv", f"file,mos\n{mos_rows}")
    assert calibrate_scorer(demo, OWNER, Progress(), "overall quality").active
    html = render_report(demo, OWNER, title="<u>Title", note="<s>Note")
    expected_parts = (
        "&lt;b&gt;x",
        "&lt;u&gt;Title",
        "&lt;s&gt;Note",
        "Held-out SRCC",
        "demo clips",
        "times the bitrate",
        "Ratings",
        VERSION,
    )
    assert [part for part in expected_parts if part not in html] == []
    text = re.sub(r'src="data:[^"]*"', "", html)
    forbidden_parts = ("<b>x", "<i>motion", "<u>", "<script", "src=", "http", "Marguerite", "Thurstone", str(tmp_path))
    assert [part for part in forbidden_parts if part in text] == []


def test_encoder_report_has_findings_first_pictures_and_only_its_methods(workspace, tmp_path):
    add_directory(workspace, write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.5}), LADDER_PATTERN)
    write_variant(workspace, tmp_path / "encodes" / "x264" / "toy_crf40.mp4", "toy_106p").unlink()
    html = render_report(workspace, OWNER, options=LeaderboardOptions(target=3))
    assert html.index("x265 needs 50% fewer bits than x264") < html.index("<img") < html.index("<svg")
    images = [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]+)"', html)]
    assert [image.format for image in images[:3]] == ["PNG", "PNG", "JPEG"] and len(images) >= 12
    assert "prior" in html and "Targets" in html and "Ratings" not in html and "demo" not in html


def test_report_replaces_only_its_own_workspaces_report(workspace, tmp_path):
    add_directory(workspace, write_variant(workspace, tmp_path / "only.mp4", "toy_crf24"))
    path, other_workspace = tmp_path / "report.html", Workspace(tmp_path / "mistyped")
    for _ in range(2):
        write_report(workspace, OWNER, path, Progress())
    with pytest.raises(OverwriteError):
        write_report(other_workspace, OWNER, path, Progress())
    assert "only.mp4" in path.read_text(encoding="utf-8")
    write_report(other_workspace, OWNER, path, Progress(), force=True)
    assert "no scored videos" in path.read_text(encoding="utf-8")
    path.write_text("<p>My own page</p>")
    with pytest.raises(OverwriteError):
        write_report(other_workspace, OWNER, path, Progress())


def test_crop_is_where_and_when_two_videos_differ(tmp_path):
    clean_frames = np.full((10, 360, 640, 3), 128, np.uint8)
    damaged_frames = clean_frames[:, ::2, ::2].copy()
    damaged_frames[6:8, 140:170, 270:310] = 255
    paths = [
        write_clip(tmp_path / name, list(frames), fps=10)
        for name, frames in (("a.mp4", clean_frames), ("b.mp4", damaged_frames))
    ]
    crop = crop_largest_difference(*paths)
    assert 0.6 <= crop.seconds < 0.8
    assert crop.left <= 540 and crop.left + CROP_WIDTH >= 620 and crop.top <= 280 and crop.top + CROP_HEIGHT >= 340
    assert [np.asarray(Image.open(io.BytesIO(image))).max() > 240 for image in crop.images] == [False, True]
