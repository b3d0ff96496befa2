"""Which column is the video, the score, the rater or a tag, and which scale the scores are on."""

import re

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.label_formats.scale_inference import parse_scale_bounds
from clipjury.backend.stats.scale import Scale
from tests.support.labels import compute_means, list_rows, read_all_tables, read_text


def format_ratings(*values, header="score"):
    return f"file,rater,{header}\n" + "".join(f"v.mp4,r{index},{value}\n" for index, value in enumerate(values))


@pytest.mark.parametrize(
    ("text", "options", "expected_rows"),
    [
        ("participant_id,stimulus,rating\n7,x,4\n", {}, [["x", "7", 4]]),
        (",id,shown,rater,score\n0,1,x.mp4,r,4\n", {}, [["x.mp4", "r", 4]]),
        ("id,content,viewer,rating\n1,sea,a,4\n2,sea,b,5\n", {}, [["sea", "a", 4], ["sea", "b", 5]]),
        ("id,title,subject,score\n1,sea,a,4\n2,sea,b,5\n", {}, [["sea", "a", 4], ["sea", "b", 5]]),
        ("id,title,subject,score\n17,sea,a,4\n29,sea,b,5\n", {}, [["sea", "a", 4], ["sea", "b", 5]]),
        ("trial,shown,subject,response,rt\n1,sea,a,4,0.5\n2,sea,b,5,0.7\n", {}, [["sea", "a", 4], ["sea", "b", 5]]),
        ("file,meanScore\nx,4\nAverage (all clips),4\n", {}, [["x", "", 4]]),
        ("file,worker,score,approved\nx,a,4,TRUE\nx,b,1,FALSE\n", {}, [["x", "a", 4]]),
        ("id,category,mos\n1,sport,4\n2,news,5\n", {}, [["1", "", 4], ["2", "", 5]]),
        ("orig,enc,mos\na.mp4,a_q1.mp4,2\n", {}, [["a_q1.mp4", "", 2]]),
        ("ref_video,test_video,mos\na.mp4,a_q1.mp4,2\n", {}, [["a_q1.mp4", "", 2]]),
        ("video,processed_video,mos\na.mp4,a_q1.mp4,2\n", {}, [["a_q1.mp4", "", 2]]),
        ("before,after,mos\nx.mp4,y.mp4,2\n", {"video_column": "After"}, [["y.mp4", "", 2]]),
        ("system,video,rater,score\ns,1.mp4,r,5\nv,1.mp4,r,1\n", {}, [["s/1.mp4", "r", 5], ["v/1.mp4", "r", 1]]),
        ("id,rater,score\n7.0,Ana,1\n7,ana,2\n8,Ana,3\n", {}, [["7", "Ana", 1], ["7", "Ana", 2], ["8", "Ana", 3]]),
        ("video,rater,score,mos\nx,r,5,4\n", {}, [["x", "r", 5]]),
        ("file,mos,p25,p75,mos_std,num_ratings\nx,3,2,4,1,9\n", {}, [["x", "", 3]]),
        ("file,vmaf,mos,motion_quality\nx,80,3,2\n", {}, [["x", "", 3]]),
        ("file,still_score,motion_score\nx,3,2\n", {"question": "motion_score"}, [["x", "", 2]]),
        ("file,question,score\nx,still,4\nx,motion,2\n", {"question": "motion"}, [["x", "", 2]]),
        ("video,model,sharpness\nx,A,4.5\ny,B,1\n", {"column": "sharpness"}, [["x", "", 4.5], ["y", "", 1]]),
        ("a.mp4, 10.0, 29.97, 80.2\nb.mp4, 9.5, -1, 57\n", {}, [["a.mp4", "", 80.2], ["b.mp4", "", 57]]),
        ("Lab, room 2\nBy Sam, Kim\nfile;mos\nx;4,5\n", {}, [["x", "", 4.5]]),
        ("Session,3\nfile,mos\nx,4\n", {}, [["x", "", 4]]),
        ("file,user,score,status\nx,a,4,APPROVED\nx,b,1,RETURNED\n", {}, [["x", "a", 4]]),
        ("url,mos\nhttps://cdn.example/s/my%20clip.mp4?key=1,4\n", {}, [["my clip.mp4", "", 4]]),
    ],
)
def test_columns_get_their_roles(tmp_path, text, options, expected_rows):
    assert list_rows(read_text(tmp_path, text, **options)) == expected_rows


@pytest.mark.parametrize(
    "header", ["vmaf", "VMAF score", "avg_vmaf", "PSNR (dB)", "psnr_y", "predicted_mos", "ms-ssim"]
)
def test_a_column_named_after_a_model_is_never_an_opinion(tmp_path, header):
    assert read_text(tmp_path, f"file,{header}\na.mp4,43.5\n").kind == "scores"


def test_the_model_option_declares_the_only_numeric_column(tmp_path):
    table = read_text(tmp_path, "file,ours\na.mp4,0.5\n", model="ours")
    assert (table.kind, table.question) == ("scores", "ours")


def test_a_metric_column_names_the_model_of_each_row(tmp_path):
    tables = read_all_tables(tmp_path, "file,metric,value\na.mp4,VMAF,80\na.mp4,LPIPS,0.2\n")
    assert [(table.kind, table.question, table.scale.higher_is_better) for table in tables] == [
        ("scores", "vmaf", True),
        ("scores", "lpips", False),
    ]


def test_an_infinite_psnr_ranks_first(tmp_path):
    table = read_text(tmp_path, '[{"file": "a", "psnr": Infinity}, {"file": "b", "psnr": 120}]', "t.json")
    assert compute_means(table) == {"a": 121, "b": 120}


def test_several_score_columns_become_several_tables(tmp_path):
    text = "file,rater,static_quality,Motion score (0-10),lpips,seed\na.mp4,r,4,7,0.1,3\n"
    tables = read_all_tables(tmp_path, text)
    assert [(table.kind, table.aspect, table.scale) for table in tables] == [
        ("ratings", "static quality", Scale()),
        ("ratings", "motion score", Scale(0, 10)),
        ("scores", None, Scale(0, 1, higher_is_better=False)),
    ]
    selected_tables = read_all_tables(tmp_path, "file,still,motion\na,1,2\n", column=["still", "motion"])
    assert [table.aspect for table in selected_tables] == ["still", "motion"]


@pytest.mark.parametrize(
    ("text", "options", "expected_tags"),
    [
        ("file,seed\na.mp4,3\n", {}, {"seed": "3"}),
        ("file,generator,eta,Noise level\na.mp4,g,0.5,2\n", {}, {"system": "g", "eta": "0.5", "noise_level": "2"}),
        ("file,label\na.mp4,cat\n", {}, {"label": "cat"}),
        ("file,eta\na.mp4,4\n", {"tags_only": True}, {"eta": "4"}),
    ],
)
def test_numbers_that_are_not_named_as_scores_are_tags(tmp_path, text, options, expected_tags):
    (table,) = read_all_tables(tmp_path, text, **options)
    assert (table.kind, table.item_metadata) == ("tags", {"a.mp4": expected_tags})


def test_only_a_field_with_one_value_for_each_video_is_a_tag(tmp_path):
    table = read_text(tmp_path, "file,rater,score,crf,seconds,std\na.mp4,x,4,23,1.5,1\na.mp4,y,5,23,2.5,1\n")
    assert table.item_metadata == {"a.mp4": {"crf": "23"}}


@pytest.mark.parametrize(
    ("text", "options", "expected_message"),
    [
        ("file,still,motion\na.mp4,4,3\n", {}, "still, motion.*--column NAME.*--rater-columns"),
        ("file,sharpness\na.mp4,4\n", {}, "candidates are sharpness.*--column NAME.*--tags-only"),
        ("file,rater,seconds\na.mp4,x,4\n", {}, "candidates are seconds"),
        ("file,system,seed\na.mp4,x,4\n", {}, "no column that is named as a score.*seed.*--column"),
        ("file,score,rating\na.mp4,4,3\n", {}, "score, rating.*--column"),
        ("before,after,mos\nx.mp4,y.mp4,2\n", {}, "before, after.*--video-column"),
        ("file,mos\na.mp4,4\n", {"column": "moss"}, "no column moss. Its columns are file, mos"),
        ("file,question,score\na.mp4,still,4\na.mp4,motion,2\n", {}, "still; motion.*--question"),
        ("file,dmos\na.mp4,40\n", {}, "--lower-is-better"),
        ("file,mos\na.mp4,4\n\nb.mp4,great\n", {}, "line 4 has 'great'"),
        ("file,mos\na.mp4,40\nb.mp4,good\n", {}, "line 3 has 'good'"),
        ("file,mos\na.mp4,inf\n", {}, "line 2 has 'inf'"),
        ("file,mos\na.mp4,4\n,3\n", {}, "line 3 .* names no video"),
        ("file,mos\na.mp4,4\na.mp4,3\n", {}, "line 3 gives 'a.mp4' a second MOS"),
        ("file,mos\na.mp4,4\nb.mp4,7\n", {"scale": (1, 5)}, "line 3 .* outside 1 to 5"),
        ("file,MOS (1-5)\na.mp4,4\nb.mp4,7\n", {}, "line 3 .* outside 1 to 5"),
        (format_ratings(4, 44, 5, 5), {}, "line 3 has the score '44'.*--scale"),
        (format_ratings(8, 9, 77), {}, "line 4 has the score '77'"),
        (format_ratings(80, 65, 880, 12), {}, "line 4 has the score '880'"),
        (format_ratings(*[3, 4, 5] * 8, 7), {}, "line 26 has the score '7'"),
        ("file,user1,user2\na.mp4,4,5\nb.mp4,3,55\n", {}, "line 3 has the score '55'"),
        (format_ratings(-1, 0, 2, 5), {}, "line 2 has the score '-1'.*--scale"),
        ("a,b,winner\nx,y,z\n", {}, "line 2 has 'z'"),
    ],
)
def test_an_invalid_or_ambiguous_table_names_the_cause_and_the_option(tmp_path, text, options, expected_message):
    with pytest.raises(UserError) as raised:
        read_text(tmp_path, text, **options)
    assert re.search(f"labels.csv: .*{expected_message}", raised.value.format_message("cli"))
    assert "--" not in raised.value.format_message("web")


@pytest.mark.parametrize(
    ("values", "options", "expected_values", "expected_scale"),
    [
        ((-1, 0, 1), {}, [-1, 0, 1], Scale(-1, 1)),
        ((-1, 0, 2), {}, [-1, 0, 2], Scale(-2, 2)),
        ((-1, -3, 2), {}, [-1, -3, 2], Scale(-3, 3)),
        ((-1, 2, 5), {}, [2, 5], Scale()),
        ((-1, 0, 39, 25), {}, [0, 39, 25], Scale(0, 100)),
        ((-1, 2, 5), {"scale": (-5, 5)}, [-1, 2, 5], Scale(-5, 5)),
        ((-1, 0, 1), {"scale": (0, 1)}, [0, 1], Scale(0, 1)),
        ((4, 44, 5, 5), {"scale": (0, 100)}, [4, 44, 5, 5], Scale(0, 100)),
        ((10, 90), {}, [10, 90], Scale(0, 100)),
        (("Bad", "EXCELLENT", "fair"), {}, [1, 5, 3], Scale()),
        (("Very bad", "Bad", "Good"), {}, [1, 2, 4], Scale()),
        (("Imperceptible", "Slightly annoying"), {}, [5, 3], Scale()),
        (("4 - Good", "Poor (2)", "3 stars", "Good - 4"), {}, [4, 2, 3, 4], Scale()),
        (("Much worse (-3)", "1 (slightly better)"), {}, [-3, 1], Scale(-3, 3)),
    ],
)
def test_values_and_their_scale(tmp_path, values, options, expected_values, expected_scale):
    table = read_text(tmp_path, format_ratings(*values), **options)
    assert (table.rows["value"].tolist(), table.scale) == (expected_values, expected_scale)


@pytest.mark.parametrize(
    ("header", "expected_scale"),
    [
        ("Rating (0-100)", Scale(0, 100)),
        ("score 1-10", Scale(1, 10)),
        ("Score [-3 to +3]", Scale(-3, 3)),
        ('"Rating (1 = best, 7 = worst)"', Scale(1, 7, higher_is_better=False)),
        ("Score (lower is better)", Scale(1, 5, higher_is_better=False)),
    ],
)
def test_a_header_can_declare_the_scale(tmp_path, header, expected_scale):
    table = read_text(tmp_path, format_ratings(2, 3, header=header))
    assert (table.aspect, table.scale) == (None, expected_scale)


def test_a_scale_can_be_typed_in_several_ways():
    texts = ["0-100", "0 100", "0–100", "0 to 100", "0, 100", "-3-3", "-3..3", "-5 -1"]
    assert list(map(parse_scale_bounds, texts)) == [(0, 100)] * 5 + [(-3, 3)] * 2 + [(-5, -1)]
