from clipjury.backend.library.pair_order import PairFilter, list_ordered_pairs, list_tag_choices
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.workspace.roles import Role
from tests.support.encodes import add_directory, list_entries, write_variant
from tests.support.workspaces import OWNER, import_label_text


def list_pairs(workspace, role=OWNER, **pair_filter):
    entries = {entry.video_id: entry for entry in list_entries(workspace)}
    pairs = list_ordered_pairs(workspace, role, load_active_scorer(workspace), PairFilter(**pair_filter))
    return [(entries[a], entries[b]) for a, b in pairs]


def test_ranked_pairs_stay_within_a_source_with_the_better_video_first(demo):
    pairs = list_pairs(demo)
    assert len(pairs) == 12 and all(a.source == b.source and a.scored.score >= b.scored.score for a, b in pairs)


def test_pairs_are_ordered_by_score_difference_and_filtered_by_tag(demo):
    closest, widest = (
        [a.scored.score - b.scored.score for a, b in list_pairs(demo, order=order)] for order in ("closest", "widest")
    )
    assert closest == sorted(closest) and widest == sorted(widest, reverse=True) and widest[0] > closest[-1]
    pairs = list_pairs(demo, source="toy", system="downscaled")
    assert len(pairs) == 3 and all("toy_106p.mp4" in (a.name, b.name) and b.source == "toy" for a, b in pairs)


def test_the_pair_that_people_order_the_other_way_comes_first(demo, tmp_path):
    assert list_pairs(demo, order="disputed") == []
    mos_table = "file,mos\ntoy_crf24,5\ntoy_106p,1\nbunny_crf23,2\nbunny_crf43,4\n"
    import_label_text(demo, tmp_path / "t" / "m.csv", mos_table)
    import_label_text(demo, tmp_path / "t" / "v.csv", "a,b,winner\nsigner_crf45,signer_crf21,b\n")
    pairs = list_pairs(demo, order="disputed")
    assert (len(pairs), [entry.name for entry in pairs[0]]) == (3, ["bunny_crf23.mp4", "bunny_crf43.mp4"])


def test_a_visitor_sees_only_the_demos_pairs_and_tags(demo, tmp_path):
    for clip in ("toy_crf24", "toy_crf39"):
        write_variant(demo, tmp_path / "own" / f"secret_{clip}.mp4", clip)
    add_directory(demo, tmp_path / "own", "{source}_{system}_*")
    assert (len(list_pairs(demo)), len(list_pairs(demo, Role.VISITOR))) == (13, 12)
    assert list_pairs(demo)[0][0].source == "secret"
    assert ["secret" in list_tag_choices(demo, role)["source"] for role in (OWNER, Role.VISITOR)] == [True, False]
