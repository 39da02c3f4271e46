"""The method `integrate`: its values against SciPy and the other solvers, its pictures, and its checker."""

import math
import random
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import quad

import ponder
from ponder.core.expressions import evaluate
from ponder.inference.continuous.closed_forms.cylinders import Limits, stages
from ponder.inference.continuous.closed_forms.elementary import Sum
from tests.toolbox.helpers import Page, forged, leaf, rules, saved, verdict_on

SQUARE, FIVE = "x, y ~ uniform(0, 1)", "u[i] ~ uniform(0, 1) for i in 1..5"


def integrated(text, formula, low, high):
    (integrand,) = ponder.parse(text).question(f"E({formula})").targets
    ends = (end if isinstance(end, float) else Sum.of(end) for end in (low, high))
    return integrand, stages(integrand, [Limits("x", *ends)], {"x": (low, high)})


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [
        ("x^3 - 2 / x + 1 / x^2", 1, 3),
        ("1 / x", -3, -1),
        ("sqrt(x) + x^(2/3) + 1 / sqrt(x)", 0, 2),
        ("x^2 * exp(-3 * x + 1)", 0, math.inf),
        ("x^3 * exp(-x^2)", 0, math.inf),
        ("exp(2 * x)", -math.inf, 1),
        ("x * log(x)^2", 0, 2),
        ("log(x) / x", 1, 5),
        ("x * log(2 * x + 1)", 0, 1),
        ("x^2 / (3 - x)^2", 0, 1),
        ("x * sqrt(1 - x)", 0, 1),
        ("x^2 * sin(2 * x + 1)", 0, 3),
        ("sin(x)^2 * cos(3 * x)", 0, 1),
        ("x^2 * sqrt(4 - x^2)", -1, 2),
        ("sqrt(2 * x - x^2)", 0, 1),
        ("(1 + x + x^3) / (4 + x^2)", -1, 2),
        ("1 / (1 + x^2)", -math.inf, math.inf),
        ("2^x * (3 - x)^4", 0, 2),
        ("3 / x^4", 1, math.inf),
    ],
)
def test_an_antiderivative_gives_the_area(formula, low, high):
    integrand, (stage,) = integrated("x ~ uniform(0, 1)", formula, low, high)
    truth = quad(lambda x: float(evaluate(integrand, {"x": x})), low, high, limit=200)[0]
    assert float(stage.result.number) == pytest.approx(truth, rel=1e-7)


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [
        ("1 / x^2", -1, 1),
        ("1 / x", 0, 1),
        ("1 / (x - 1/2)", 0, 1),
        ("1 / (x^2 - 1/4)", 0, 1),
        ("1 / x", 1, math.inf),
        ("x / (1 + x^2)", -math.inf, math.inf),
        ("exp(x)", 0, math.inf),
        ("sin(x)", 0, math.inf),
    ],
)
def test_a_divergent_integral_gets_no_value(formula, low, high):
    assert integrated("x ~ uniform(0, 1)", formula, low, high)[1] == []


@pytest.mark.parametrize("question", ["E(1 / x)", "E((y - 1/2) / x)", "E(1 / (x - y))"])
def test_a_mean_that_does_not_exist_is_refused(question):
    with pytest.raises(ponder.PonderError):
        ponder.parse(SQUARE).ask(question, explain=True, exact=True)


def test_a_parameter_out_of_range_is_no_weight_of_nothing():
    with pytest.raises(ponder.QuestionError):
        ponder.parse("x ~ uniform(-1, 1); y ~ uniform(0, x)").ask("P(y^2 < x - 1/9)", explain=True)


def random_problem(rng):
    """A model and a question, and the same as functions of NumPy's arrays."""

    def side():
        a, b, c = (rng.randint(-3, 3) for _ in range(3))
        shapes = ["x", "y", "x^2", "x * y", "abs(x - y)", "min(x, y)", "y^2", "max(x, 1 - y)"]
        return f"{a or 1} * {rng.choice(shapes)} + {b} * {rng.choice('xy')} + {c} / 2"

    draws = {
        "uniform(0, 1)": lambda np_rng, size: np_rng.uniform(0, 1, size),
        "uniform(-1, 2)": lambda np_rng, size: np_rng.uniform(-1, 2, size),
        "beta(2, 1)": lambda np_rng, size: np_rng.beta(2, 1, size),
        "triangular(0, 1, 2)": lambda np_rng, size: np_rng.triangular(0, 1, 2, size),
        "exponential(2)": lambda np_rng, size: np_rng.exponential(0.5, size),
    }
    x, y = rng.choices(list(draws), [4, 3, 1, 1, 1], k=2)
    target = rng.choice([side(), f"{side()} > 0", f"{side()} > 0"])
    return f"x ~ {x}; y ~ {y}", target, rng.choice(["x > -9", f"{side()} < 0"]), (draws[x], draws[y])


@pytest.mark.parametrize("seed", range(30))
def test_random_regions_agree_with_sampling_and_are_never_rejected(seed):
    text, target, premise, draws = random_problem(random.Random(seed))
    np_rng = np.random.default_rng(seed)
    world = {"min": np.minimum, "max": np.maximum} | {
        n: draw(np_rng, 100_000) for n, draw in zip("xy", draws)
    }
    values = eval(target.replace("^", "**"), world)[eval(premise.replace("^", "**"), world)]
    if len(values) < 1_000:
        premise, values = "x > -9", eval(target.replace("^", "**"), world)
    answer = ponder.parse(text).ask(f"{'P' if '>' in target else 'E'}({target} | {premise})", explain=True)
    assert answer.value == pytest.approx(values.mean(), abs=5 * values.std() / len(values) ** 0.5 + 1e-4)
    assert (
        "<svg" in answer.derivation.render("html") or ">" not in target or rules(answer)[0][:9] != "integrate"
    )
    if all(isinstance(step.value, Fraction) for step in answer.derivation.steps):
        assert answer.derivation.check().ok


@pytest.mark.parametrize("count", [3, 4, 7, 60])
def test_order_statistics_have_the_moments_of_their_gaps(count):
    model = ponder.parse(f"u[i] ~ uniform(2, 5) for i in 1..{count}")
    j, k, n = 2, count, count

    def exact(question):
        plain, explained = (model.ask(question, exact=True, explain=shown) for shown in (False, True))
        assert plain.fraction == explained.fraction and explained.derivation.check().verdict == "proved"
        return plain.fraction

    assert exact(f"E(sorted(u)[{j}])") == 2 + Fraction(3 * j, n + 1)
    assert exact(f"E((sorted(u)[{j}] - 2) * (max(u) - 2))") == Fraction(9 * j * (k + 1), (n + 1) * (n + 2))
    assert exact("P(max(u) - min(u) < 1)") == Fraction(n, 3 ** (n - 1)) - Fraction(n - 1, 3**n)
    assert exact("P(max(u) + min(u) < 6)") == Fraction(2, 3) ** n / 2


def test_the_mean_of_an_order_statistic_of_thousands_is_exact():
    model = ponder.parse("u[i] ~ uniform(0, 1) for i in 1..2000")
    assert model.ask("E(sorted(u)[700])", exact=True).fraction == Fraction(700, 2001)


def test_a_density_whose_range_ends_at_pi_gives_a_fraction():
    model = ponder.parse("x ~ density(sin(x) / 2, 0, pi)")
    assert model.ask("P(x < pi / 3)", exact=True).fraction == Fraction(1, 4)


def test_angles_around_a_circle_give_a_fraction():
    model = ponder.parse("a, b ~ uniform(0, 2 * pi)")
    chord = model.ask("P(min(abs(a - b), 2 * pi - abs(a - b)) > 2 * pi / 3)", exact=True)
    assert chord.fraction == Fraction(1, 3)


@pytest.mark.parametrize("wave", ["sin(40 * x)", "cos(9 * x)", "log(3 * x)", "x * sin(7 * x)", "tan(3 * x)"])
def test_a_boundary_is_cut_wherever_it_passes_through_nought(wave):
    model, question = ponder.parse(SQUARE), f"P({wave} > y)"
    assert model.ask(question, explain=True).value == pytest.approx(model.ask(question).value, rel=1e-7)


@pytest.mark.parametrize(
    ("text", "question", "truth"),
    [
        ("x, y ~ uniform(0, 1e300)", "P(x < 2 * y)", Fraction(3, 4)),
        (SQUARE, "P(x + y < 1e-100)", Fraction(1, 2 * 10**200)),
        ("x ~ uniform(1e20, 1e20 + 1)", "P((x - 1e20)^2 < 1/4)", Fraction(1, 2)),
    ],
)
def test_numbers_that_are_too_extreme_to_draw_are_still_explained(text, question, truth):
    answer = ponder.parse(text).ask(question, explain=True, exact=True)
    assert answer.fraction == truth and "Integrate over" not in answer.derivation.render("html")


def test_hundreds_of_like_readings_are_a_power():
    model = ponder.parse(
        "p ~ uniform(1/2, 1); h[i] ~ chance(p) for i in 0..400; observe h[i] for i in 1..400"
    )
    answer = model.ask("P(h[0])", explain=True, exact=True)
    assert answer.fraction == Fraction(401, 402) * (1 - Fraction(1, 2**402)) / (1 - Fraction(1, 2**401))
    assert model.ask("P(h[0])").value == pytest.approx(answer.value) and "p^400" in str(answer.derivation)


def test_many_pieces_are_listed_and_worked_only_in_detail():
    answer = ponder.parse("x, y, z ~ uniform(0, 1)").ask(
        "E(x + y + z - max(x, y, z))", explain=True, method="integrate"
    )
    assert "piece  integral" in str(answer.derivation) and "]_0^1" not in str(answer.derivation)
    assert "]_0^1" in answer.derivation.render("text", detail=True)


def test_a_coarse_circle_stays_the_polygon_that_was_asked_for():
    answer = ponder.parse("p ~ uniform(circle((0, 0), 1, tolerance: 0.25))").ask("E(distance(p, (0, 0)))")
    assert answer.kind == "estimate" and answer.interval[1] < 0.66


def test_a_distance_from_another_place_is_not_a_radius():
    answer = ponder.parse("p ~ uniform(circle((0, 0), 1))").ask("E(distance(p, (1, 0)))")
    assert answer.value == pytest.approx(32 / (9 * math.pi), abs=0.01)


def test_a_circle_that_leaves_the_square_is_not_a_disc():
    model, question = ponder.parse("x, y ~ uniform(-1, 1)"), "E(x^2 + y^2 | x^2 + y^2 < 4)"
    answer = model.ask(question, explain=True, exact=True)
    assert answer.fraction == Fraction(2, 3) and answer.derivation.check().ok
    assert verdict_on(model, forged(leaf(question, "1/2", "integrate.iterated"))).verdict == "rejected"


STEPS = [
    ("t ~ uniform(0, 30)", "P(t > 25 | t > 15)", "integrate.lengths"),
    (SQUARE, "P(abs(x - y) < 1/3)", "integrate.areas"),
    (SQUARE, "E(abs(x - 2 * y))", "integrate.centroids"),
    (SQUARE, "P(x^2 > 4 * y)", "integrate.iterated"),
    (SQUARE, "E(max(min(x, y), abs(x - y), 1 - max(x, y)))", "integrate.spacings"),
    (FIVE + "\ns := sorted(u)", "P(min(s[1], s[3] - s[2], 1 - s[5]) > 1/10)", "integrate.spacings"),
    (FIVE, "P(1 - 2 * sum(u) < -3)", "integrate.corners"),
    (FIVE, "P(any(abs(u[i] - u[j]) > 1/3 for i in 1..5, j in 1..5 if i < j))", "integrate.iterated"),
    (FIVE, "E(3 * sorted(u)[2] - min(u) + 1)", "integrate.order-mean"),
    (FIVE, "P(max(u) < sorted(u)[2] + 1/3)", "integrate.spread"),
    (FIVE, "P(u[2] < 1/3 | count(u[i] > u[2] for i in 1..5 if i != 2) = 1)", "integrate.rank"),
    ("p ~ uniform(circle((1, 2), 3))", "E(distance(p, (1, 2))^3)", "integrate.iterated"),
]


@pytest.mark.parametrize(("text", "question", "rule"), STEPS)
def test_a_value_that_is_wrong_in_its_twentieth_digit_is_rejected(text, question, rule):
    model = ponder.parse(text)
    document = saved(model, question)
    assert document["steps"][0]["rule"] == rule and verdict_on(model, document).verdict == "proved"
    document["value"] = document["steps"][0]["value"] = str(Fraction(document["value"]) + Fraction(1, 10**20))
    assert verdict_on(model, document).verdict == "rejected"


@pytest.mark.parametrize(
    ("text", "rule", "claim", "used", "value"),
    [
        (FIVE, "rank", "E(u[1] | count(u[i] < u[1] for i in 2..5) = 1)", "E(sorted(u)[3])", "1/2"),
        (FIVE, "rank", "E(u[1] | count(u[i] > u[1] for i in 2..5) = 1)", "E(sorted(u)[2])", "1/3"),
        (FIVE, "rank", "E(u[1] | count(u[i] < u[1] for i in 2..4) = 1)", "E(sorted(u)[2])", "1/3"),
        (FIVE, "rank", "E(u[2] | count(u[i] < u[1] for i in 2..5) = 1)", "E(sorted(u)[2])", "1/3"),
        (FIVE, "spread", "E(max(u) + min(u))", "E(sorted(u)[4] + 0)", "2/3"),
        (FIVE, "spread", "E(max(u) - min(u))", "E(sorted(u)[3])", "1/2"),
        (FIVE, "spread", "E(max(u) - min(u) | u[1] < 1/9)", "E(sorted(u)[4])", "2/3"),
    ],
)
def test_a_step_that_rests_on_the_wrong_statistic_is_rejected(text, rule, claim, used, value):
    steps = leaf(claim, value, f"integrate.{rule}", uses=[2]), leaf(used, value, "integrate.order-mean")
    verdict = verdict_on(ponder.parse(text), forged(*steps))
    assert (verdict.verdict, verdict.step) == ("rejected", 1)


@pytest.mark.parametrize(
    ("text", "rule", "claim", "value"),
    [
        (FIVE + "\nobserve u[1] > 1/2", "order-mean", "E(max(u))", "5/6"),
        (FIVE + "\nc ~ chance(u[1])", "order-mean", "E(max(u) | c)", "5/6"),
        (FIVE, "order-mean", "E(max(u) | do(u[1] = 0))", "5/6"),
        (FIVE, "order-mean", "E(max(u)^2)", "25/36"),
        (FIVE, "corners", "P(sum(u) + u[1] < 1)", "1/120"),
        (FIVE, "corners", "P(sum(u) < 1 | u[1] < 1/2)", "1/120"),
        (FIVE, "iterated", "P(abs(u[1] - u[2]) < 1/2 and abs(u[2] - u[3]) < 1/2)", "1/2"),
        ("u[i] ~ uniform(0, i) for i in 1..3", "order-mean", "E(min(u))", "1/4"),
        (FIVE + "\ns := sorted(u)", "spacings", "E(max(s[1], s[3] - s[1]))", "1/4"),
    ],
)
def test_a_formula_that_does_not_fit_the_model_is_not_accepted(text, rule, claim, value):
    assert not verdict_on(ponder.parse(text), forged(leaf(claim, value, f"integrate.{rule}"))).ok


PICTURED = [
    ("a, b ~ uniform(0, 60)", "P(abs(a - b) < 20)", {"a", "b", "20", "40", "60"}),
    ("d ~ uniform(0, 1/2); θ ~ uniform(0, pi)", "P(d < sin(θ) / 2)", {"d", "θ", "π", "1/2"}),
    ("t ~ uniform(0, 30)", "P(t > 25 | t > 15)", {"15", "25", "30"}),
    ("x, y ~ exponential(1)", "P(x + 2 * y < 2)", {"x", "y", "2"}),
    ("`<b>&` ~ uniform(0, 1); y ~ uniform(0, 1)", "P(`<b>&` + y < 1/2)", {"1/2"}),
]


@pytest.mark.parametrize(("text", "question", "labels"), PICTURED)
def test_the_region_is_drawn_with_its_corners_marked(text, question, labels):
    markup = ponder.parse(text).ask(question, explain=True).derivation.render("html")
    picture = markup[markup.index("<svg") : markup.index("</svg>")]
    assert "b" not in Page(picture).tags and "nan" not in picture
    assert [label for label in labels if f">{label}</text>" not in picture] == []


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs pdflatex")
def test_a_picture_is_set_by_latex(tmp_path):
    text, question, _ = PICTURED[1]
    source = ponder.parse(text).ask(question, explain=True).derivation.render("latex")
    assert r"\begin{picture}" in source and "U+" not in source
    (tmp_path / "needle.tex").write_text(source, encoding="utf-8")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "needle.tex"], cwd=tmp_path, check=True, capture_output=True
    )
