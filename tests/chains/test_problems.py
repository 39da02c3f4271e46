"""Problems whose answers have formulas, the range of the numbers, and what is refused."""

import math
from fractions import Fraction

import pytest
import sympy

import ponder
from ponder import NotApplicable, QuestionError, TooLarge
from ponder.inference.chains import state_space

WALK = """x[0] := {start}; up[t] ~ chance({p}) for t in 1..inf
x[t] := x[t-1] + (1 if up[t] else -1) for t in 1..inf
stop := min(t for t in 0..inf if x[t] in {{0, {size}}})"""
COINS = """h[t] ~ chance(1/2) for t in 1..inf
hhh := min(t for t in 3..inf if h[t-2] and h[t-1] and h[t])
thh := min(t + 2 for t in 1..inf if not h[t] and h[t+1] and h[t+2])"""
CRAPS = """a[t], b[t] ~ uniform(1..6) for t in 1..inf; roll[t] := a[t] + b[t] for t in 1..inf
point := roll[1]
last := min(t for t in 2..inf if roll[t] in {7, point})"""
ENDED = "\nend := 1 if point in {2, 3, 7, 11, 12} else last"
COUPONS = """have[0] := 0; new[t] ~ chance(1 - have[t-1] / 6) for t in 1..inf
have[t] := have[t-1] + new[t] for t in 1..inf"""
OZ = """w[0] := "nice"
w[t] ~ {rain: choice({rain: 1/2, nice: 1/4, snow: 1/4}), nice: choice({rain: 1/2, snow: 1/2}),
        snow: choice({rain: 1/4, nice: 1/4, snow: 1/2})}[w[t-1]] for t in 1..inf"""
URNS = """k[0] := 0; out[t] ~ chance(k[t-1] / 4) for t in 1..inf
k[t] := k[t-1] + 1 - 2 * out[t] for t in 1..inf"""
DRIFT = "n[0] := 3; n[t] ~ binomial(8, n[t-1] / 8) for t in 1..inf"
LATE = "h[t] ~ chance(0.1 if t <= 30 else 0.5) for t in 1..inf; first := min(t for t in 1..inf if h[t])"
UNIFORM = "u[t] ~ uniform(0, 1) for t in 1..inf; high := min(t for t in 1..inf if u[t] > 0.9)"
PAIRS = """a[t], b[t] ~ table({(true, true): 0.1, (true, false): 0.2, (false, false): 0.7}) for t in 1..inf
c[t] ~ noisy_or({a[t]: 0.5, b[t]: 0.5}) for t in 1..inf"""


def walk(size, start, p):
    return WALK.format(size=size, start=start, p=p)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        (walk(6, 3, 0.4), "P(x[stop] = 6)", "8/35"),
        (walk(6, 3, 0.4), "E(stop | x[stop] = 6)", "57/7"),
        (walk(6, 3, 0.4), "P(x[stop] = 6 | do(x[2] = 5))", "422/665"),
        (walk(6, 3, 0.4), "P(x[stop] = 6 | likelihood(up[1], {true: 1, false: 0}))", "52/133"),
        (walk(6, 3, 0.4), "median(stop)", "7"),
        (walk(6, 3, 0.5), "Var(stop)", "48"),
        (walk(6, 3, 0.5), "E(sum(x[t] - 3 for t in 0..stop))", "0"),
        (
            walk(6, 3, 0.5),
            "P(any(x[t] = 6 for t in 0..inf) and min(t for t in 0..inf if x[t] = 6) <= 5)",
            "7/32",
        ),
        ("b ~ uniform({0.4, 0.5, 0.6})\n" + walk(6, 3, "b"), "P(b = 0.6 | x[stop] = 6)", "18/35"),
        ("n ~ uniform(1..3)\n" + walk(6, 3, 0.4), "E(x[n])", "13/5"),
        (walk(6, 3, 0.4) + "\nobserve x[stop] = 6", "P(up[1])", "13/19"),
        (walk(6, 3, 0.4) + "\nsign ~ chance(0.9 if x[1] = 4 else 0.6)", "P(x[stop] = 6 | sign)", "34/133"),
        (
            "b ~ uniform({0.4, 0.8}); c[t] ~ chance(b) for t in 1..inf\n" + COINS,
            "P(c[3] | c[2], hhh < inf)",
            "2/3",
        ),
        (COINS, "P(h[hhh - 3] | hhh > 3)", "0"),
        (COINS, "P(thh < hhh)", "7/8"),
        (COINS, "E(max(hhh, thh))", "15"),
        (CRAPS, "P(point in {7, 11} or (point not in {2, 3, 12} and roll[last] = point))", "244/495"),
        (CRAPS + ENDED, "P(point in {7, 11} or (end > 1 and roll[end] = point))", "244/495"),
        (CRAPS + ENDED, "E(end)", "557/165"),
        (COUPONS, "E(min(t for t in 0..inf if have[t] = 6))", "147/10"),
        (COUPONS, "P(have[6] = 6)", "5/324"),
        (OZ, "E(mean(w[t] = rain for t in 0..inf))", "2/5"),
        (OZ, "E(mean(w[t+1] = rain for t in 0..inf if w[t] = snow))", "1/4"),
        (URNS, "E(mean(k[t] = 2 for t in 0..inf))", "3/8"),
        (URNS, "P(k[1001] = 2)", "0"),
        (URNS, "E(min(t for t in 1..inf if k[t] = 0))", "16"),
        (DRIFT, "P(any(n[t] = 8 for t in 0..inf))", "3/8"),
        (LATE, "E(first | first > 29)", "159/5"),
        (UNIFORM, "P(high < min(t for t in 1..inf if u[t] < 0.3), u[high] > 0.95)", "1/8"),
        (COINS, "E(count(h[t] for t in 1..400))", "200"),
        (PAIRS, "E(mean(c[t] for t in 1..inf))", "7/40"),
    ],
)
def test_known_answers(text, question, expected):
    model = ponder.parse(text)
    assert model.ask(question, exact=True).fraction == Fraction(expected)
    assert model.ask(question).value == pytest.approx(float(Fraction(expected)), rel=1e-12, abs=0)


def test_a_time_that_may_never_come():
    model = ponder.parse(
        ponder.examples.path("ruin").read_text() + "rich := min(t for t in 0..inf if money[t] = 6)"
    )
    table = model.ask("P(rich)", exact=True).fraction
    assert (table[3], table[math.inf], sum(table.values())) == (Fraction(8, 125), Fraction(27, 35), 1)
    assert list(table)[-2].startswith("> ")
    for question in ("E(rich)", "E((rich - 5)^2)", "Var(rich)", "SD(rich)", "median(rich)"):
        assert (
            answer := model.ask(question)
        ).value == math.inf and "is infinite with probability" in answer.note
    assert model.ask("E(rich)").as_json()["value"] == "inf"
    assert model.ask("quantile(rich, 0.1)").value == 5
    with pytest.raises(QuestionError, match="no mean"):
        model.ask("E(sum(1 if win[t] else -2/3 for t in 1..inf))")


def test_a_long_thin_chain_keeps_its_digits():
    assert ponder.parse(walk(4000, 1000, 0.5)).ask("E(stop)").value == pytest.approx(3e6, rel=1e-13)
    expected = (1.5**64 - 1) / (1.5**1200 - 1)
    assert ponder.parse(walk(1200, 64, 0.4)).ask("P(x[stop] = 1200)").value == pytest.approx(
        expected, rel=1e-12, abs=0
    )


def test_answers_beyond_floats():
    model = ponder.parse(walk(2500, 1, 0.4))
    assert model.ask("P(x[stop] = 2500)").log_value == pytest.approx(
        math.log(0.5) - 2500 * math.log(1.5), abs=1e-9
    )
    assert model.ask("P(up[2] | x[stop] = 2500)").value == pytest.approx(0.76, rel=1e-12)
    assert ponder.load("ruin").ask("P(money[1000000] = 3 | stop > 1000000)").value == pytest.approx(0.48)
    answer = ponder.parse(walk(200, 100, 0.4)).ask("P(stop > 1000000)")
    assert (answer.value, answer.kind) == (0, "numerical") and 0 < answer.interval[1] < 1e-250


def test_a_mean_that_cancels_on_a_chain_too_large_for_decimals_has_an_interval():
    model = ponder.parse("""up[t] ~ chance(0.5) for t in 1..inf; x[0] := 0
        x[t] := min(max(x[t-1] + 2 * up[t] - 1, -150), 150) for t in 1..inf""")
    answer = model.ask("E(x[1000000])")
    assert answer.kind == "numerical" and -1e-8 < answer.interval[0] < 0 < answer.interval[1] < 1e-8


def test_many_findings_do_not_underflow():
    model = ponder.parse("b ~ uniform({0.001, 0.002}); h[t] ~ chance(b) for t in 1..inf")
    answer = model.ask("P(b = 0.001 | all(h[t] for t in 1..120), h[1000000])")
    assert answer.value == pytest.approx(1 / (1 + 2**121), rel=1e-11, abs=0)


def test_readings_with_a_density():
    model = ponder.parse("""s[0] ~ chance(0.5); s[t] ~ chance(0.9 if s[t-1] else 0.2) for t in 1..inf
        r[t] ~ normal(1 if s[t] else 0, 1) for t in 1..inf""")
    before = 2 / (2 + math.exp(-1.5))  # the long-run odds are 2, and the likelihood ratio is exp(1.5)
    assert model.ask("P(s[1000000] | r[999999] = 2)").value == pytest.approx(0.2 + 0.7 * before)


def test_a_queue_with_poisson_arrivals():
    model = ponder.parse(
        """a[t] ~ poisson(1) for t in 1..inf; q[0] := 0
        q[t] := min(max(q[t-1] + a[t] - 1, 0), 1) for t in 1..inf"""
    )
    up, down = 1 - 2 / math.e, 1 / math.e
    assert model.ask("E(mean(q[t] for t in 0..inf))").value == pytest.approx(up / (up + down))


def test_a_state_without_bound_is_named_but_its_early_steps_are_answered(monkeypatch):
    monkeypatch.setattr(state_space, "MAX_UNNAMED_VALUES", 500)
    model = ponder.parse(walk(6, 3, 0.5) + "\nz[0] := 1; z[t] := 2 * z[t-1] for t in 1..inf")
    for question in ("P(any(x[t] = 9 for t in 0..inf))", "P(x[1000000] = 3)"):
        with pytest.raises(TooLarge, match="the next, x, seems to have no bound"):
            model.ask(question)
    with pytest.raises(TooLarge, match="the next, z, seems"):
        model.ask("P(any(z[t] = 9 for t in 0..inf))")
    assert model.ask("P(x[100] = 3)", exact=True).fraction == Fraction(math.comb(100, 50), 2**100)


def test_two_scores_that_grow_together_have_no_bound():
    model = ponder.parse("""w[t] ~ chance(0.5) for t in 1..inf; a[0] := 0; b[0] := 0
        a[t] := a[t-1] + w[t] for t in 1..inf; b[t] := b[t-1] + 1 - w[t] for t in 1..inf""")
    with pytest.raises(TooLarge, match="a, b, seems to have no bound"):
        model.ask("E(min(t for t in 1..inf if abs(a[t] - b[t]) = 2))")


@pytest.mark.parametrize(
    ("text", "question", "error", "words"),
    [
        (OZ, "P(w[1000000] = rain)", TooLarge, "too long"),
        (walk(300, 3, 0.4), "P(stop > 1000000)", TooLarge, "too much work"),
        (
            "n[0] := 1; n[t] ~ binomial(2 * n[t-1], 0.6) for t in 1..inf",
            "P(any(n[t] = 0 for t in 0..inf))",
            TooLarge,
            "no bound",
        ),
        (COINS, "P(h[hhh + 2000])", TooLarge, "more than 1,000 values"),
        (COINS, "P(h[hhh - 3])", QuestionError, "comes before step 1"),
        (COINS, "P(any(h[t] for t in hhh - 3..hhh))", QuestionError, "may come before step 1"),
        (COINS, "E(min(hhh, -7))", NotApplicable, "starts before the process"),
        (COINS, "P(any(h[t] = h[5] for t in 1..inf))", QuestionError, "before it is known"),
        (COINS, "P(count(h[t] for t in 1..inf) % 2 = 0)", QuestionError, "changing for ever"),
        (UNIFORM, "E(min(t for t in 2..inf if u[t] > u[t-1]))", NotApplicable, "u, is continuous"),
        ("b ~ beta(1, 1)\n" + walk(6, 3, "b"), "E(stop)", NotApplicable, "depend on b"),
        (URNS.replace("/ 4", "/ 2.5"), "E(mean(k[t] for t in 0..inf))", QuestionError, "chance cannot have"),
    ],
)
def test_refusals(text, question, error, words):
    with pytest.raises(error, match=words):
        ponder.parse(text).ask(question, exact=True)


def test_formulas():
    model, p = ponder.parse("p := 0.4\n" + walk(6, 3, "p")), sympy.Symbol("p")
    odds = (1 - p) / p
    reached = 1 / (1 + odds**3)
    expected = {"P(x[stop] = 6)": reached, "E(stop)": (6 * reached - 3) / (2 * p - 1)}
    for question, formula in (expected | {"E(mean(up[t] for t in 1..inf))": p}).items():
        assert sympy.cancel(sympy.sympify(model.ask(question, in_terms_of="p").formula) - formula) == 0
    for question in (
        "P(mean(up[t] for t in 1..inf) > 0.3)",
        "P(sum(2 * up[t] - 1 for t in 1..inf) = inf)",
        "P(stop)",
        "E(count(up[t] for t in 1..inf))",
    ):
        with pytest.raises(QuestionError, match="no formula"):
            model.ask(question, in_terms_of="p")
