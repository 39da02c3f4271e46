"""A deal in a summary, a drawing and a comparison of methods."""

import ponder


def test_cards_with_parts_count_towards_the_full_joint(run_ponder, tmp_path):
    (path := tmp_path / "hand.prob").write_text("rank[i], suit[i] ~ deal(1..3, {a, b}) for i in 1..2")
    assert "against 35 for the full joint" in run_ponder("info", path).out


def test_the_cards_of_a_shuffle_are_joined_in_one_line():
    links = ponder.parse("hat[i] ~ deal(1..52) for i in 1..52").diagram.links
    assert links == {(place, place + 1): False for place in range(51)}


def test_a_median_that_samples_leave_open_does_not_stop_a_comparison():
    comparison = ponder.parse("a, b ~ deal(1..6)").compare("median(a)", samples=1000, seed=0)
    rows = {row["method"]: row for row in comparison.as_json()}
    assert "too close to call" in rows["sample-complete"]["reason"]
    assert rows["enumerate"]["value"] == 3
