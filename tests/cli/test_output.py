from clipjury.backend.workspace.jobs import Status
from clipjury.cli import output


def test_a_table_aligns_wide_characters_and_keeps_markup_and_control_characters_as_text():
    lines = output.format_table(("name", "n"), ("映像", "12"), ("[red]:x:\n", "3"))
    assert lines == ["name         n", "映像        12", "[red]:x:\\n   3"]


def test_progress_without_a_terminal_is_logged_sparingly_with_a_time_estimate(capsys, monkeypatch):
    monkeypatch.setattr(output, "FIRST_LOG_DELAY_SECONDS", 0)
    output.show_progress(
        [Status("Loading"), Status("Loading"), Status("Scoring", 2, 9, 120), Status("Scoring", 3, 9, 99)]
    )
    assert capsys.readouterr() == ("", "Loading\nScoring: 2 of 9, about 2 min left\n")
