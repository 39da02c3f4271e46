"""No false conclusion is accepted, and true ones are."""

import copy
import json
import math
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ponder
from ponder.core.derivations import outcome_key, rounded, write_number
from ponder.core.derivations.estimates import Tally
from tests import oracle
from tests.toolbox.helpers import every_answer, forged, leaf, saved, verdict_on

COIN, DIE, NORMAL = "a ~ chance(0.5)", "die ~ uniform(1..6)", "x ~ normal(0, 1)"
LAMP = "fault ~ chance(3e-7); lamp ~ chance(0.5 if fault else 1e-7)"
ORDER = {"rule": "eliminate.order", "witness": {"order": []}}
STILL = {"variables": {}, "states": {}}


def numerical(claim, value, low, high, kind="numerical", **fields):
    return leaf(claim, value, kind=kind, interval=[low, high], **fields)


def sampled(claim, tally):
    ends = [repr(float(end)) for end in tally.interval()]
    witness = {"tally": tally.witness()}
    return numerical(
        claim, repr(tally.mean), *ends, "estimate", rule="sample-complete.worlds", witness=witness
    )


def counted(hits, samples=100_000):
    return Tally(samples, samples, hits, hits / samples * (1 - hits / samples))


def sampled_table(claim, counts):
    steps = {label: sampled(claim, counted(hits, sum(counts.values()))) for label, hits in counts.items()}
    table = {field: {label: step[field] for label, step in steps.items()} for field in ("value", "interval")}
    tallies = {label: step["witness"]["tally"] for label, step in steps.items()}
    return next(iter(steps.values())) | table | {"witness": {"tally": tallies}}


def complement(claim, value, **fields):
    return leaf(claim, value, "rules.complement", uses=[2], **fields)


FORGERIES = {
    "a small leaf": (NORMAL, [numerical("P(x > 10)", "9e-7", "4e-7", "9.5e-7")], "should be 7.6"),
    "a ratio of small leaves": (
        LAMP,
        [
            numerical(
                "P(fault | lamp)",
                "0.01",
                "0",
                "1",
                rule="ratio.rule",
                uses=[2, 3],
                witness={"evidence": ["lamp"]},
            ),
            numerical("P(fault and lamp)", "2.5e-9", "0", "1e-7"),
            numerical("P(lamp)", "2.5e-7", "2.4999e-7", "2.5001e-7"),
        ],
        "should be 1.5e-07",
    ),
    "tiny utilities": (
        "choose d in {1, 2}; maximize d * 1e-10",
        [
            leaf("EU()", "-5e-10", "decide.choose", uses=[2, 3]),
            leaf("EU(d = 1)", "-5e-10", "decide.utility"),
            leaf("EU(d = 2)", "-7e-10", "decide.utility"),
        ],
        "should be 1e-10",
    ),
    "no variance": (DIE, [sampled("E(die)", Tally(10**5, 10**5, 1e8, 0.0, None))], "too far"),
    "vast variance": (DIE, [sampled("E(die)", Tally(10**5, 10**5, 1e8, 1e12, None))], "no samples can"),
    "two samples": (DIE, [sampled("E(die)", Tally(2, 2, 12.0, 1e-4, None))], "too far"),
    "bounds that are false": (DIE, [sampled("E(die)", Tally(9, 9, 45.0, 0.0, (5, 5)))], "too far"),
    "too little variance": (COIN, [sampled("P(a)", Tally(100, 100, 50, 1e-9))], "impossible"),
    "hits where there can be none": (DIE, [sampled("P(die > 6)", counted(1))], "too far"),
    "a curved boundary": (NORMAL, [sampled("P(x * x > 9)", counted(48_954))], "too far"),
    "a row left out of an estimate": (
        "k ~ choice({1: 0.4975, 2: 0.4975, 3: 0.005})",
        [sampled_table("P(k)", {"1": 50_000, "2": 50_000})],
        "too far",
    ),
    "a tiny row left out": (
        "k ~ choice({1: 1, 2: 1e-400}, normalise: true)",
        [leaf("P(k)", {"1": "1.0"}, **ORDER)],
        "for 2 should be",
    ),
    "a count without its tail": (
        "n ~ geometric(0.5)",
        [leaf("P(n)", {str(n): repr(0.5**n) for n in range(1, 60)})],
        '"> 59" should be',
    ),
    "a fair coin at 0": (COIN, [numerical("P(a)", "0.0", "0", "0.25", "estimate")], "too far"),
    "a value outside its interval": (
        COIN,
        [
            complement("P(a)", "0.5", kind="numerical", interval=["0.9", "0.91"]),
            numerical("P(not a)", "0.5", "0.5", "0.5"),
        ],
        "outside its own interval",
    ),
    "an interval that has shrunk": (
        COIN,
        [
            complement("P(a)", "0.5", kind="estimate", interval=["0.499", "0.6"]),
            sampled("P(not a)", counted(50, 100)),
        ],
        "narrower",
    ),
    "an estimate that becomes exact": (
        COIN,
        [complement("P(a)", "1/2"), sampled("P(not a)", counted(50, 100))],
        "kind",
    ),
    "a subtraction that leaves only rounding": (
        "a ~ chance(1e-20)",
        [complement("P(a)", "1e-12"), leaf("P(not a)", "0.999999999999", **ORDER)],
        "should be",
    ),
    "a subtraction that leaves 0": (
        "a ~ chance(1e-20)",
        [complement("P(a)", "0.0"), leaf("P(not a)", "1.0", **ORDER)],
        "should be 1e-20",
    ),
    "a value below the floats": (NORMAL, [leaf("P(x > 50)", "0.0")], "should be 1.08"),
    "roots that floats tell apart": (
        "n ~ uniform(1..100)",
        [leaf("P(sqrt(n) * sqrt(2) = sqrt(2 * n))", "61/100", **ORDER)],
        "should be 1,",
    ),
    "powers that floats take for 0": (
        "n ~ uniform(1..1000)",
        [leaf("P(exp(-n) > 0)", "149/200", **ORDER)],
        "should be 1,",
    ),
    "a chance that floats take for 0": ("f ~ chance(1 - exp(-1e-20))", [leaf("P(f)", "0", **ORDER)], "1e-20"),
    "a narrow peak": (
        "x ~ uniform(0, 1000); c ~ chance(0.0001 + 0.9 * exp(-(x - 637)^2))",
        [numerical("P(c)", "0.0001", "0.00009999999998", "0.00010000000002")],
        "should be 0.001695",
    ),
    "three peaks": (
        "x ~ uniform(0, 10); o ~ normal((x - 1.5) * (x - 4.5) * (x - 8), 0.3)",
        [numerical("E(x | o = 0)", "3.45001", "3.450009", "3.450011")],
        "should be 4.4998",
    ),
    "a premise that only rounding meets": (
        "x ~ gamma(0.001, 1); a ~ chance(0.3)",
        [leaf("P(a | x <= 0)", "0.3")],
        "impossible",
    ),
    "a reading swapped for an event that never happens": (
        f"{NORMAL}; a ~ chance(0.3 if x > 0 else 0.4)",
        [
            complement("P(a | x = 1)", "0"),
            leaf("P(not a | x = 1 or x = 1)", "1", "symmetry.images", witness={"maps": []}),
        ],
        "impossible",
    ),
    "a density by cases that miss its value": (
        NORMAL,
        [
            leaf(
                "density(x = 1)",
                "0.0",
                "cases.total",
                uses=[2, 3],
                witness={"cases": ["x != 1"], "impossible": []},
            ),
            leaf("density(x = 1 | x != 1)", "0.0"),
            leaf("P(x != 1)", "1.0"),
        ],
        "exhaustive",
    ),
    "a symmetry of what has no value": (
        "k ~ uniform(-1..1)",
        [
            leaf(
                "P(1 / k > 0)",
                "1/2",
                "symmetry.images",
                witness={"maps": [STILL | {"states": {"k": {"1": "-1", "-1": "1"}}}]},
            )
        ],
        "no value",
    ),
    "a finding that has no value": (
        "k ~ uniform(-1..1)",
        [leaf("P(k = 1 | 1 / k > 0)", "1", **ORDER)],
        "no value",
    ),
    "terms without a value that cancel": (
        "k ~ uniform(-1..1)",
        [leaf("E(1 / k - 1 / k)", "0", "rules.linearity", witness={"signs": []})],
        "add up",
    ),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_is_rejected(name):
    text, steps, words = FORGERIES[name]
    verdict = verdict_on(ponder.parse(text), forged(*steps))
    assert (verdict.verdict, words in verdict.reason) == ("rejected", True), verdict


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("x, y, z ~ normal(0, 1)", sampled("P(x + y + z > 0)", counted(50_000))),
        ("x, y, z ~ normal(0, 1)", numerical("P(x + y + z > 0)", "0.5", "0.49", "0.51", "estimate")),
        ("a ~ chance(0.001)", sampled("P(a)", counted(9, 10).worth(0.001))),
        (COIN, numerical("P(a)", "0.0", "0", "0.4", "estimate")),
        (COIN, numerical("P(a)", "0.01", "0", "1")),
        (DIE, numerical("E(die)", "1000.0", "-inf", "inf", "estimate")),
        (NORMAL, leaf("P(x > 1e9)", "0.0")),
        ("k ~ uniform({-1e15, 1e15 + 1})", leaf("E(k)", "3.0", **ORDER)),
        ("k ~ uniform({-1e15, 1e15})", leaf("E(k)", "3.0", **ORDER)),
        ("k ~ uniform({-1, 1 + 2e-20})", leaf("E(k)", "-1e-15", **ORDER)),
    ],
)
def test_what_cannot_be_vouched_for_is_unchecked(text, step):
    assert verdict_on(ponder.parse(text), forged(step)).verdict == "unchecked"


@pytest.mark.parametrize("field", ["samples", "effective", "total", "variance"])
@pytest.mark.parametrize("number", [math.nan, math.inf, -1, True, "1"])
def test_a_tally_has_only_finite_numbers(field, number):
    step = sampled("E(die)", Tally(1000, 1000, 3500.0, 2.9, None))
    assert verdict_on(ponder.parse(DIE), forged(step)).verdict == "estimate"
    step["witness"]["tally"][field] = number
    assert verdict_on(ponder.parse(DIE), forged(step)).verdict == "rejected"


@pytest.mark.parametrize("options", [["--exact"], [], ["--method", "sample-complete", "--seed", "0"]])
@pytest.mark.parametrize("question", ["P(k = 1)", "P(k)"])
def test_the_answer_around_a_derivation_must_be_its_own(run_ponder, tmp_path, question, options):
    (tmp_path / "m.prob").write_text('k ~ choice({1: 0.25, "two words": 0.75, never: 0})')
    model = ponder.load(tmp_path / "m.prob")
    answer = json.loads(run_ponder("ask", tmp_path / "m.prob", question, "--explain", "--json", *options).out)
    assert verdict_on(model, answer).ok
    kind = "estimate" if answer["kind"] == "exact" else "exact"
    changes = {
        "question": "P(k != 1)",
        "value": 0.3,
        "fraction": "1/3",
        "kind": kind,
        "interval": [0.3, 0.4],
        "log_value": -1,
    }
    for field, change in changes.items():
        assert verdict_on(model, answer | {field: change}).verdict == "rejected", field
        assert verdict_on(model, answer["derivation"] | {field: change}).verdict == "rejected", field


def test_a_field_cannot_be_given_twice():
    text = json.dumps(forged(leaf("P(a)", "1/2"))).replace('"value"', '"value": "1/3", "value"', 1)
    with pytest.raises(ponder.DataError, match="same name"):
        ponder.check(ponder.parse(COIN), text)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("a ~ chance(exp(-1))", "P(a)"),
        ("a, b ~ chance(exp(-1))", "P(a | a xor b)"),
        (DIE, "E(sqrt(die))"),
        ("a ~ chance(exp(-1)); p ~ uniform(box((0, 0), (1, 1)))", "P(a and p.x < 0.5)"),
        ("x ~ uniform(0, 4)", "P(x^2 < 2)"),
        ("x ~ exponential(1)", "P(x < 1)"),
    ],
)
def test_what_rests_on_floats_is_never_proved(text, question):
    model = ponder.parse(text)
    document = saved(model, question, method="eliminate")
    assert verdict_on(model, document).verdict == "checked numerically"
    assert verdict_on(model, forged(leaf(question, str(Fraction(document["value"]))))).verdict != "proved"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("n ~ poisson(60)", "P(n)"),
        ("n ~ poisson(3)", "P(n % 3)"),
        ("n ~ poisson(2); a ~ chance(1 / (2 + n))", "distribution(a, n / 2)"),
        (NORMAL, "P(floor(x))"),
        (NORMAL, "E(x)"),
        (f"{NORMAL}; {COIN}", "P(a | not (x != 1))"),
        (f"{NORMAL}; y ~ normal(0, 1)", "P(x - y > 1 or x - y < -1 or x = y)"),
        (f"{NORMAL}; c ~ chance(exp(x) / (1 + exp(x)))", "P(x > 41 | c, x > 40)"),
        ("s ~ normal(1, 1); x ~ normal(0, s)", "P(x > 0 | s > 0)"),
        ("a, b ~ uniform({0.1, 0.7, 1e6})", "E(a - b)"),
        ("n ~ poisson(2)", "P(sqrt(n) >= n)"),
        ("a ~ chance(exp(-2000))", "P(a)"),
        ("a ~ chance(0.5); b ~ chance(1 / (1 + exp(-40 if a else -41)))", "P(a | not b)"),
        ("x ~ normal(pi, sqrt(2)); c ~ chance((1 - exp(-1e-15)) / (1 + x^2))", "P(c, x > log(3))"),
    ],
)
def test_an_honest_derivation_is_accepted(text, question):
    model = ponder.parse(text)
    for answer in (model.ask(question), model.ask(question, explain=True)):
        assert (verdict := answer.derivation.check()).ok, verdict


def test_a_saved_table_may_spell_a_whole_root_as_a_decimal():
    step = leaf("P(sqrt(n))", {"1.0": "1/2", "1.4142135623730951": "1/2"}, **ORDER)
    assert verdict_on(ponder.parse("n ~ uniform(1..2)"), forged(step)).ok


def test_the_command_succeeds_only_on_what_it_has_verified(run_ponder, tmp_path):
    (tmp_path / "m.prob").write_text("x, y, z ~ normal(0, 1)")
    good, beyond = (json.dumps(forged(leaf(claim, "0.5"))) for claim in ("P(x > 0)", "P(x + y + z > 0)"))
    for text, status in ((good, 0), (beyond, 1), (f"{beyond}\n{good}", 1)):
        (tmp_path / "d.json").write_text(text)
        assert run_ponder("check", tmp_path / "m.prob", tmp_path / "d.json").status == status


QUESTIONS = [
    "P(a | b)",
    "P(a or b)",
    "P(not a | c)",
    "P(a and c)",
    "distribution(a, c | b)",
    "E(gain)",
    "E(gain - loss | b)",
]
POWERS = st.sampled_from([1, 3, 10, 20, 200, 400])
FACTORS = st.sampled_from([0, -1, Fraction(10001, 10000), Fraction(1, 2), 3, Fraction(1, 10**30), 10**30])


def scaled(entry, factor, shift):
    """A number as it is saved, or a pair or a table of them."""
    if isinstance(entry, str):
        number = Fraction(entry) * factor + shift
        return write_number(rounded(number) if set(entry) & set(".e") else number)
    if isinstance(entry, list):
        return sorted((scaled(end, factor, shift) for end in entry), key=Fraction)
    first = next(iter(entry))
    return entry | {first: scaled(entry[first], factor, shift)}


def forge(document, rng, factor, shift):
    """Some steps get another claim, or other numbers that are as consistent as can be."""
    steps = copy.deepcopy(document["steps"])
    for step in [steps[0], *(step for step in steps[1:] if rng.random() < 0.5)]:
        way = rng.choice(["value", "value", "claim", "interval"])
        tally = step["witness"].get("tally", {})
        if way == "claim":
            step["claim"] = step["claim"].replace(
                *rng.choice([("a", "c"), ("b", "c"), ("gain", "loss"), (" | b", "")])
            )
        elif "total" in tally and abs(total := Fraction(tally["total"]) * factor) < 1e150:
            mean, bounds = float(total) / tally["effective"], rng.choice([None, tally["bounds"]])
            variance = (
                abs(mean * (1 - mean)) if bounds == [0, 1] else tally["variance"] * rng.choice([0, 1, 1e6])
            )
            step |= sampled(
                step["claim"], Tally(**tally)._replace(total=float(total), variance=variance, bounds=bounds)
            )
        elif way == "interval" and isinstance(step["value"], str):
            step["value"] = scaled(step["value"], factor, shift)
            ends = scaled([step["value"], scaled(step["value"], rng.choice([1, 2, 0, 10**6]), 0)], 1, 0)
            step |= {"kind": rng.choice(["numerical", "estimate"]), "interval": ends}
            step |= (
                {"rule": "eliminate.blocks", "method": "eliminate", "witness": {}} if not step["uses"] else {}
            )
        else:
            step |= {
                name: scaled(step[name], factor, shift) for name in ("value", "interval") if name in step
            }
    return forged(*steps)


def assert_true(model, step):
    """As true as the docs promise that an accepted step is."""
    is_table = isinstance(step["value"], dict)
    truth = oracle.answer(
        model.spec, model.question(f"distribution{step['claim'][1:]}" if is_table else step["claim"])
    )
    values, intervals = (
        step.get(name, {}) if is_table else {"": step.get(name)} for name in ("value", "interval")
    )
    truths = {outcome_key(outcome): p for outcome, p in truth.items()} if is_table else {"": truth}
    for label in values | truths:
        value, true = Fraction(values.get(label, 0)), truths.get(label, 0)
        if step.get("kind") == "estimate":
            low, high = map(Fraction, intervals[label])
            assert low <= value <= high
            assert max(low - true, true - high) <= high - low + abs(true) / 10**6
        else:
            assert abs(value - true) <= abs(true) / 10**5 or (true == 0 and abs(value) < 1e-6)


@settings(max_examples=30)
@given(
    st.tuples(POWERS, POWERS, POWERS),
    st.sampled_from([-400, -30, 0, 15, 140]),
    st.sampled_from(QUESTIONS),
    st.data(),
)
def test_whatever_is_accepted_is_true(powers, size, question, data):
    model = ponder.parse(f"""
        a ~ chance(3e-{powers[0]})
        b ~ chance(0.5 if a else 1e-{powers[1]})
        c ~ chance(1 - 2e-{powers[2]} if b else 0.25)
        gain := (7 if a else 2 if c else -1) * 1e{size}
        loss := (2 if c else -1) * 1e{size}
    """)
    rng = random.Random(data.draw(st.integers(0, 1000)))
    for answer in every_answer(model, question, exact=False):
        document = json.loads(answer.derivation.render("json"))
        shifts = [0, 0, Fraction(1, 10**12), Fraction(1, 10**350), Fraction(10) ** size / 10**11]
        attempts = [
            document,
            *(forge(document, rng, data.draw(FACTORS), rng.choice(shifts)) for _ in range(3)),
        ]
        for attempt in attempts:
            verdict = verdict_on(model, attempt)
            for step in attempt["steps"] if verdict.ok else ():
                assert_true(model, step)
            if attempt is document and max(powers) <= 20 and abs(size) <= 30 and "E(" not in question:
                assert verdict.ok, verdict
