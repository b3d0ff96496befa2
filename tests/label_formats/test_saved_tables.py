"""A table reads the same however it was saved."""

import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipjury.backend.errors import UserError
from clipjury.backend.label_formats import limits
from clipjury.backend.label_formats.name_index import NameIndex
from clipjury.backend.label_formats.parser import read_labels
from clipjury.backend.label_formats.table import TableOptions
from clipjury.backend.label_formats.writer import write_csv
from clipjury.backend.stats.scale import Scale
from tests.support.labels import KNOWN_VIDEOS, list_rows, read_text, write_file

EXPECTED_MOS = {"a.mp4": 4.5, "é 動画.mp4": 1.25, "007.mp4": 3}
RATERS = ["user1", "user2", "user3"]
VARIATIONS = ["semicolons", "tabs", "bom", "utf16", "crlf", "uppercase", "padding", "blank rows", "title"]
VARIATIONS += ["paths", "no extension", "wide"]

video_names = st.text("abcé動ж ,;'\"=<()0", min_size=1, max_size=8).map(lambda text: f"v{text}x")
rating_sets = st.dictionaries(
    st.tuples(video_names, st.sampled_from(RATERS)), st.integers(4, 20).map(lambda n: n / 4), min_size=2, max_size=12
)


def serialize_ratings(ratings, variations):
    def format_name(video):
        name = ("C:\\clips\\" * ("paths" in variations)) + video + ".mp4" * ("no extension" not in variations)
        return name.upper() if "uppercase" in variations else name

    def format_number(value):
        return str(value).replace(".", "," if "semicolons" in variations else ".")

    if "wide" in variations:
        rows = [["video", *RATERS]]
        for video in dict.fromkeys(video for video, _ in ratings):
            cells = zip(RATERS, ["n/a", "-", ""], strict=True)
            rows.append([format_name(video), *(format_number(ratings.get((video, r), gap)) for r, gap in cells)])
    else:
        rows = [["video", "rater", "score"]]
        rows += [[format_name(video), rater, format_number(value)] for (video, rater), value in ratings.items()]
    rows[0] = [header.upper() if "uppercase" in variations else header for header in rows[0]]
    rows = [[f" {cell} " if "padding" in variations else cell for cell in row] for row in rows]
    rows = [line for row in rows for line in ([row, [""] * len(row)] if "blank rows" in variations else [row])]
    text = io.StringIO()
    delimiter = ";" if "semicolons" in variations else "\t" if "tabs" in variations else ","
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n" if "crlf" in variations else "\n")
    writer.writerows([["Our study"], []] * ("title" in variations) + rows)
    return text.getvalue().encode(
        "utf-16" if "utf16" in variations else "utf-8-sig" if "bom" in variations else "utf-8"
    )


def get_values_by_file(table):
    files = KNOWN_VIDEOS.resolve_names(table.item_names)
    return {files[item]: value for item, _, value in list_rows(table)}


@settings(max_examples=80, derandomize=True, deadline=None)
@given(rating_sets, st.sets(st.sampled_from(VARIATIONS)))
def test_any_combination_of_variations_gives_the_same_ratings(tmp_path_factory, ratings, variations):
    path = write_file(tmp_path_factory.mktemp("table") / "ratings.csv", serialize_ratings(ratings, variations))
    index = NameIndex((f"{video}.mp4", video) for video, _ in ratings)
    table = read_labels(path, TableOptions(), index.count_matches)
    videos = index.resolve_names(table.item_names)
    assert {(videos[item], rater): value for item, rater, value in list_rows(table)} == ratings


@pytest.mark.parametrize(
    "text",
    [
        "file,mos\na.mp4,4.5\né 動画.mp4,1.25\n007.mp4,3\n",
        "\ufeffFile;MOS\r\na.mp4;4,5\r\né 動画.mp4;1,25\r\n007.mp4;3\r\n",
        "file\tmos\ra.mp4\t4.5\ré 動画.mp4\t1.25\r007.mp4\t3",
        'Our study,,\nExported by,Sam,\n\n file , mos ,\n,,\n A.MP4 , 4.5 ,\n"é 動画.mp4","1,25",\n007.mp4,3,\n\n',
        "sep=;\nfile;mos\nC:\\clips\\a.mp4;4.5\ne\u0301 動画;1.25\n007;3\n",
        "file,mos\na.mp4,4.5\nb.mp4,n/a\nc.mp4,-1\nd.mp4,\nfile,mos\né 動画.mp4,1.25\n007.mp4,3\n",
        "flickr_id,file_name,MOS,ti\na,x_1.mp4,4.5,9\né 動画,x_2.mp4,1.25,8\n007,x_3.mp4,3,7\n",
        "file,mos\na.mp4,４．５\né 動画.mp4,1.25\n007.mp4,3\nTotal,8.75\nAverage:,2.92\nMean of all,2.92\n",
        "a.mp4, 4.5\né 動画.mp4, 1.25\n007.mp4, 3\n",
        'a.mp4   4.5\n"é 動画.mp4" 1.25\n007.mp4 3\n',
        "Video,Mean score [1 to 5]\na.mp4,4.5\né 動画.mp4,1.25\n007.mp4,3\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    table = read_text(tmp_path, text)
    assert (table.kind, table.scale, table.aspect, get_values_by_file(table)) == ("mos", Scale(), None, EXPECTED_MOS)


def test_a_decimal_comma_after_a_space_is_not_a_delimiter(tmp_path):
    assert list_rows(read_text(tmp_path, "x.mp4 4,25\ny.mp4 3\n", "t.txt")) == [["x.mp4", "", 4.25], ["y.mp4", "", 3]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", ["Åsa", "Renée Çelik", "ação €5", "l’été"])
def test_excels_encodings_keep_their_accents(tmp_path, encoding, name):
    table = read_text(tmp_path, f"file;rater;score\r\n{name}.mp4;{name};4,5\r\n".encode(encoding))
    assert list_rows(table) == [[f"{name}.mp4", name, 4.5]]


@pytest.mark.parametrize("form", ["xlsx", "records", "lines", "columns", "index", "values"])
def test_workbooks_and_json_read_like_csv(tmp_path, form):
    frame = pd.DataFrame({"file": list(EXPECTED_MOS), "mos": list(EXPECTED_MOS.values())})
    path = tmp_path / {"xlsx": "t.xlsx", "lines": "t.jsonl"}.get(form, "t.json")
    if form == "xlsx":
        frame.to_excel(path, index=False)
    else:
        frame = frame.set_index("file") if form == "index" else frame
        frame.to_json(path, orient="records" if form == "lines" else form, lines=form == "lines")
    assert get_values_by_file(read_labels(path, TableOptions(), KNOWN_VIDEOS.count_matches)) == EXPECTED_MOS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "file,mos\na.mp4,4,5\n", "line 2 has more cells"),
        ("t.csv", 'file\tmos\tprompt\nx\t1\ta\ny\t2\t"Open\nz\t3\tb\n', "line 3 opens a quote"),
        ("t.csv", "file,mos\n", "no rows"),
        ("t.csv", "", "no rows"),
        ("t.csv", b"\x89PNG\0\0", "not a text file"),
        ("t.jsonl", '{"file": "a", "mos": 1}\n\n{"file": "b", "mos": "x"}\n', "line 3 has 'x'"),
        ("t.jsonl", '{"file": "a", "mos": 1}\n{"file"\n', "line 2 is not JSON"),
        ("t.json", "7", "can't be read as a table"),
        ("t.json", '{"dis_videos": [{"os": [1]}]}', "structure of its layout.*path"),
        ("t.xml", "<notes><a/></notes>", "none of the supported layouts"),
        ("t.xlsx", "file,mos\n", "can't be read as a table"),
        ("t.py", "dis_videos = []", "never read or run"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        read_text(tmp_path, content, name)


def test_a_workbook_may_have_notes_but_only_one_table(tmp_path):
    table, notes = pd.DataFrame({"file": ["x"], "score": [4]}), pd.DataFrame({"Read": ["this"], "first": ["please"]})
    for name, sheets in (("one.xlsx", {"Notes": notes, "Ana": table}), ("two.xlsx", {"Ana": table, "Bo": table})):
        with pd.ExcelWriter(tmp_path / name) as workbook:
            for title, sheet in sheets.items():
                sheet.to_excel(workbook, sheet_name=title, index=False)
    assert read_labels(tmp_path / "one.xlsx", TableOptions()).item_names == ["x"]
    with pytest.raises(UserError, match="several sheets: Ana, Bo"):
        read_labels(tmp_path / "two.xlsx", TableOptions())


def test_a_distant_stray_cell_is_named_without_filling_the_worksheet(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["file", "mos"], ["a.mp4", 4]):
        workbook.active.append(row)
    workbook.active["XFD900000"] = "x"
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="line 900000 has more cells"):
        read_labels(tmp_path / "t.xlsx", TableOptions())


@pytest.mark.parametrize(
    ("name", "header", "unit", "count", "limit"),
    [
        ("t.csv", "file,mos\n", "a,1\n", limits.MAX_LABELS + 100, "rows"),
        ("t.csv", "file,mos\n", "a" + ",1" * 9 + "\n", limits.MAX_CELLS // 10, "cells"),
        ("t.csv", "file,mos", ",x", limits.MAX_COLUMNS, "columns"),
        ("t.json", "[", "[],", limits.MAX_DOCUMENT_VALUES // 2, "values"),
    ],
    ids=["rows", "cells", "columns", "values"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, name, header, unit, count, limit):
    with pytest.raises(UserError, match=f"exceeds the limit of [\\d,]+ {limit}"):
        read_text(tmp_path, header + unit * count, name)


def test_a_written_csv_has_a_byte_order_mark_and_no_formula(tmp_path):
    write_csv(pd.DataFrame({"file": ["=1+1", "é=b"], "score": [-1.5, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8").split() == ["\ufefffile,score", "'=1+1,-1.5", "é=b,2.0"]


def test_a_name_matches_by_its_directories_and_is_never_guessed():
    index = NameIndex((name, name) for name in ["x264/park.mp4", "x265/park.mp4", "x264/road.mp4"])
    matches = index.resolve_names(["D:\\runs\\X265\\park", "road.mp4", "x265/road.mp4"])
    assert matches == {"D:\\runs\\X265\\park": "x265/park.mp4", "road.mp4": "x264/road.mp4"}
    assert NameIndex([("a.mp4", 1)]).resolve_names(["x264/a.mp4", "x265/a.mp4"]) == {}
    with pytest.raises(UserError, match="matches 2 videos"):
        index.resolve_names(["park.mp4"])


def test_konvids_table_names_match_its_files():
    names = ["31_cut_centercrop_960x540_8s.mp4", "4_original_centercrop_960x540_8s.mp4"]
    assert list(NameIndex([("k/4.mp4", 4), ("k/31.mp4", 31)]).resolve_names(names).values()) == [31, 4]
