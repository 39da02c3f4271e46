"""Learning with the model's own tables as the prior."""

import pytest

import ponder

EXPERT = "a ~ chance(0.2)\nb ~ chance(0.9 if a else 0.1)\n"


def test_each_row_is_worth_that_many_cases():
    learnt = ponder.parse(EXPERT).learn({"a": [True] * 30, "b": [False] * 30}, experience=50)
    answers = [learnt.ask(question).value for question in ("P(a)", "P(b | a)", "P(b | not a)")]
    assert answers == pytest.approx([40 / 80, 45 / 80, 0.1])
    assert "counted as 50 cases" in str(learnt.learning)


def test_a_joint_table_is_one_row():
    model = ponder.parse("a, b ~ table({(x, y): 0.1, (x, z): 0.3, (w, z): 0.6})")
    learnt = model.learn({"a": ["x"] * 10, "b": ["y"] * 10}, experience=10)
    assert learnt.ask("P(a = x, b = y)").value == pytest.approx(11 / 20)


def test_em_reaches_the_fixed_point_with_blanks():
    learnt = ponder.parse(EXPERT).learn({"b": [True] * 30}, experience=50, tolerance=1e-12)
    hidden = 30 * learnt.ask("P(a | b)").value
    assert learnt.ask("P(a)").value == pytest.approx((10 + hidden) / 80)
    assert learnt.ask("P(b | a)").value == pytest.approx((45 + hidden) / (50 + hidden))


def test_the_command(run_ponder, tmp_path):
    model, cases, out = (tmp_path / name for name in ("m.prob", "c.csv", "out.prob"))
    model.write_text(EXPERT)
    cases.write_text("a,b\ntrue,true\n")
    assert run_ponder("learn", str(model), str(cases), "-o", str(out), "--experience", "9").status == 0
    assert ponder.load(out).ask("P(a)").value == pytest.approx(0.28)
    assert run_ponder("learn", str(model), str(cases), "-o", str(out), "--experience", "-1").status == 2
