"""The layouts that people and other tools write."""

import json

import pandas as pd
import pytest

from clipjury.backend.stats.scale import Scale
from tests.support.labels import compute_means, list_rows, read_all_tables, read_text

EXPECTED_MEANS = {"sea.mp4": 4.5, "road.mp4": 1.5}
RATINGS = [("sea.mp4", "w1", 4), ("sea.mp4", "w2", 5), ("road.mp4", "w1", 2), ("road.mp4", "w2", 1)]


def format_csv(records):
    return pd.DataFrame(records).to_csv(index=False)


def get_model_scores(tables):
    return {table.question: compute_means(table) for table in tables if table.kind == "scores"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",User1,User2,MOS\nsea.mp4,4,5,4.5\nroad.mp4,2,1,1.5\n", {}),
        ("video,1,2\nsea.mp4,4,5\nroad.mp4,2,1\nAverage,3,3\n", {}),
        ("video,Ana,Max,Average,Std. deviation\nsea.mp4,4,5,4.5,0.7\nroad.mp4,2,1,1.5,0.7\n", {}),
        ("video,Ana,Bo,Min,Max,Final MOS,N\nsea.mp4,4,5,4,5,4,2\nroad.mp4,2,1,1,2,1,2\n", {"rater_columns": True}),
        ("video,Ana,Bo\nsea.mp4,Good,Excellent\nroad.mp4,Poor,Bad\n", {"rater_columns": True}),
        ("participant,age,sea.mp4,road.mp4\nAna,31,4,2\nBo,45,5,1\nMean,38,4.5,1.5\n", {}),
        ("Timestamp,Name,sea.mp4,road.mp4\n9:00,Ana,4,2\n9:05,Bo,5,1\nTotal,,9,3\n", {}),
        ("video,Rater 1 score,Rater 2 score\nsea.mp4,4,5\nroad.mp4,2,1\n", {}),
        (",sea.mp4,road.mp4\nAna,Good,Poor\nBo,Excellent,Bad\n", {}),
        ("Timestamp,Rate each clip [sea.mp4],Rate each clip [road.mp4],Comments\n1/5/30,4,2,hi\n1/6/30,5,1,\n", {}),
        (
            "ID,Start time,Email,How is sea.mp4?,How is road.mp4?\n1,9:00,anonymous,4,2\n2,9:05,anonymous,5,1\n",
            {},
        ),
    ],
)
def test_wide_tables_give_each_raters_ratings(tmp_path, text, options):
    table = read_text(tmp_path, text, **options)
    assert (table.kind, table.aspect, compute_means(table)) == ("ratings", None, EXPECTED_MEANS)
    assert table.rows["rater"].nunique() == 2


@pytest.mark.parametrize(
    ("header", "options"), [("rater,sea,road", {}), ("Timestamp,sea,road", {}), ("who,sea,road", {"rater_rows": True})]
)
def test_a_row_for_each_rater_needs_no_file_extensions(tmp_path, header, options):
    assert compute_means(read_text(tmp_path, f"{header}\nAna,4,2\nBo,5,1\n", **options)) == {"sea": 4.5, "road": 1.5}


def test_a_form_with_two_grids_gives_two_questions(tmp_path):
    text = "Name,Sharpness (1-7) [sea.mp4],Motion [sea.mp4]\nAna,4,2\n"
    tables = read_all_tables(tmp_path, text)
    assert [(table.aspect, table.scale, list_rows(table)) for table in tables] == [
        ("sharpness", Scale(1, 7), [["sea.mp4", "Ana", 4]]),
        ("motion", Scale(), [["sea.mp4", "Ana", 2]]),
    ]


@pytest.mark.parametrize(
    ("text", "expected_items", "expected_values"),
    [
        ("a,b,winner\nx.mp4,y.mp4,A\nx.mp4,y.mp4,y.mp4\ny.mp4,x.mp4,tie\n", ["x.mp4", "y.mp4"], [1, 0, 0.5]),
        ("a,b,winner\nA,B,A\nB,A,B\n", ["A", "B"], [1, 1]),
        ("model_a,model_b,winner\nx,y,model_b\nx,y,tie (bothbad)\n", ["x", "y"], [0, 0.5]),
        ("scene,condition_A,condition_B,is_A_selected\npark,x,y,1e0\npark,y,x,0.0\n", ["x/park", "y/park"], [1, 0]),
    ],
)
def test_votes_give_the_preference_for_the_first_side(tmp_path, text, expected_items, expected_values):
    table = read_text(tmp_path, text)
    assert (table.kind, table.item_names, table.rows["value"].tolist()) == ("votes", expected_items, expected_values)


@pytest.mark.parametrize("ratings", [[4, 2], {"0": 4, "1": 2}, {"0": [4], "1": [2], "2": None}, [4, 2, float("nan")]])
def test_sureal(tmp_path, ratings):
    dataset = {
        "ref_videos": [{"content_id": 3, "content_name": "park"}],
        "dis_videos": [{"content_id": 3, "path": "dis/a.yuv", "os": ratings}],
    }
    table = read_text(tmp_path, json.dumps(dataset), "set.json")
    assert list_rows(table) == [["dis/a.yuv", "0", 4], ["dis/a.yuv", "1", 2]]
    assert table.item_metadata == {"dis/a.yuv": {"source": "park"}}


def test_label_studio_json_omits_skipped_tasks_and_predictions(tmp_path):
    def build_annotation(rater, rating, was_cancelled=False):
        result = [{"from_name": "sharpness", "type": "rating", "value": {"rating": rating}}]
        return {"completed_by": {"id": 1, "email": rater}, "result": result, "was_cancelled": was_cancelled}

    tasks = [
        {
            "data": {"clip": f"/data/upload/12/0a1b2c3d-{video}", "seed": 7},
            "annotations": [build_annotation(*rating[1:]) for rating in RATINGS if rating[0] == video]
            + [build_annotation("w3", 1, was_cancelled=True)],
            "predictions": [build_annotation("model", 1)],
        }
        for video in EXPECTED_MEANS
    ]
    table = read_text(tmp_path, json.dumps(tasks), "project.json")
    assert (table.aspect, list_rows(table)) == ("sharpness", [list(rating) for rating in RATINGS])
    assert table.item_metadata["sea.mp4"] == {"seed": "7"}


@pytest.mark.parametrize("is_json", [False, True])
@pytest.mark.parametrize("control", ["rating", "choices"])
def test_label_studio_flat_exports(tmp_path, control, is_json):
    records = []
    for index, (video, rater, rating) in enumerate(RATINGS):
        answer = [{"rating": rating}] if control == "rating" else ["Bad", "Poor", "", "Good", "Excellent"][rating - 1]
        answer = answer if is_json or control == "choices" else json.dumps(answer)
        url = f"/data/local-files/?d=study/{video}"
        records.append({"annotator": rater, "id": index, "lead_time": 3.5, "look": answer, "video": url})
    table = read_text(tmp_path, *((json.dumps(records), "min.json") if is_json else (format_csv(records),)))
    assert compute_means(table) == EXPECTED_MEANS


def test_label_studio_pairwise_control_gives_votes(tmp_path):
    annotation = {"completed_by": 1, "result": [{"from_name": "pw", "value": {"selected": "right"}}]}
    tasks = [{"data": {"video_a": "x.mp4", "video_b": "y.mp4"}, "annotations": [annotation]}]
    assert list_rows(read_text(tmp_path, json.dumps(tasks), "project.json")) == [["x.mp4", "1", 0]]


@pytest.mark.parametrize(
    "format_answer",
    [
        lambda rating: {"Answer.rating": rating},
        lambda rating: {"Answer.quality.label": f"{rating} stars"},
        lambda rating: {f"Answer.score.{level}": str(level == rating).lower() for level in range(1, 6)},
        lambda rating: {"Answer.taskAnswers": json.dumps([{"score": {str(n): n == rating for n in range(1, 6)}}])},
    ],
)
def test_mechanical_turk_omits_rejected_assignments(tmp_path, format_answer):
    assignments = [(*rating, "Approved", "") for rating in RATINGS]
    assignments += [("sea.mp4", "w3", 1, "Rejected", ""), ("road.mp4", "w4", 5, "Submitted", "too fast")]
    records = [
        {"HITId": "H", "WorkerId": worker, "AssignmentStatus": status, "WorkTimeInSeconds": 9, "Reject": reason}
        | {"Input.link": f"https://cdn.example/{video}"}
        | format_answer(rating)
        for video, worker, rating, status, reason in assignments
    ]
    assert list_rows(read_text(tmp_path, format_csv(records))) == [list(rating) for rating in RATINGS]


def test_mechanical_turk_assignments_with_several_videos(tmp_path):
    text = "WorkerId,Input.video1,Input.video2,Answer.rating1,Answer.rating2\n"
    text += "w1,sea.mp4,road.mp4,4,2\nw2,road.mp4,sea.mp4,1,5\n"
    assert compute_means(read_text(tmp_path, text)) == EXPECTED_MEANS


@pytest.mark.parametrize("suffix", ["json", "xml", "csv"])
def test_a_libvmaf_log_gives_the_mean_of_each_metric_for_the_video_that_it_is_named_after(tmp_path, suffix):
    frames = [{"integer_motion": 3, "psnr_y": 40 + n, "psnr_cb": 50, "vmaf": 80 + 2 * n} for n in range(3)]
    attributes = (" ".join(f'{name}="{value}"' for name, value in frame.items()) for frame in frames)
    text = {
        "json": json.dumps({"frames": [{"frameNum": n, "metrics": frame} for n, frame in enumerate(frames)]}),
        "xml": f"<VMAF><frames>{''.join(f'<frame {text} />' for text in attributes)}</frames></VMAF>",
        "csv": format_csv({"Frame": n} | frame for n, frame in enumerate(frames)).replace("\n", ",\n"),
    }[suffix]
    expected_scores = {"psnr_y": {"sea": 41}, "vmaf": {"sea": 82}}
    assert get_model_scores(read_all_tables(tmp_path, text, f"sea_vmaf.{suffix}")) == expected_scores
    assert read_all_tables(tmp_path, text, f"log.{suffix}", video="road.mp4")[0].item_names == ["road.mp4"]


@pytest.mark.parametrize(("psnr_values", "expected_psnr"), [([40, 42], 41), ([float("inf")] * 2, 100)])
def test_ffmpeg_quality_metrics(tmp_path, psnr_values, expected_psnr):
    frames = [{"n": n, "mse_avg": 5, "psnr_avg": value, "psnr_y": 30} for n, value in enumerate(psnr_values, 1)]
    files = {"input_file_dist": "out/sea.mp4", "input_file_ref": "ref.mp4"}
    document = {"psnr": frames, "global": {"psnr": {"psnr_avg": {"average": 0.0}}}} | files
    for text, name in ((json.dumps(document), "m.json"), (format_csv(frame | files for frame in frames), "m.csv")):
        assert get_model_scores(read_all_tables(tmp_path, text, name)) == {"psnr": {"out/sea.mp4": expected_psnr}}


def test_vbench_gives_a_model_for_each_dimension(tmp_path):
    document = {
        "aesthetic_quality": [0.5, [{"video_path": "g/sea.mp4", "video_results": 0.5}]],
        "dynamic_degree": [1.0, [{"video_path": "g/sea.mp4", "video_results": True}]],
    }
    assert get_model_scores(read_all_tables(tmp_path, json.dumps(document), "results.json")) == {
        "vbench aesthetic_quality": {"g/sea.mp4": 0.5},
        "vbench dynamic_degree": {"g/sea.mp4": 1},
    }
