"""Open-PSA fault trees, against truth tables and SCRAM's figures."""

import itertools
import json
import math
import random
import re
from fractions import Fraction
from pathlib import Path

import pytest

import ponder
from ponder.errors import ModelError

TREES = Path(__file__).parents[3] / "shared" / "trees"
CHANCES = {"a": "0.1", "b": "0.25", "c": "1e-9", "d": "0.999999999"}
A, B = '<basic-event name="a"/>', '<event name="b"/>'
MISSION = '<exponential><parameter name="rate"/><system-mission-time/></exponential>'


def define(kind, name, body="", extra=""):
    return f'<define-{kind} name="{name}" {extra}>{body}</define-{kind}>\n'


def number(value):
    return f'<float value="{value}"/>'


def document(*definitions):
    events = "".join(define("basic-event", name, number(chance)) for name, chance in CHANCES.items())
    tree = define("fault-tree", "plant", "\n" + "".join(definitions))
    return f"<opsa-mef><!-- <or> -->\n{tree}<model-data>{events}</model-data></opsa-mef>"


def read(*definitions, **options):
    return ponder.Model.from_bytes(document(*definitions).encode(), "plant.xml", **options)


def top(formula):
    return define("gate", "top", formula)


def random_formula(rng, depth):
    """Its XML, and its truth as a function of the events."""
    if not depth or rng.random() < 0.2:
        name = rng.choice([*CHANCES, *CHANCES, "on", "off", "true"])
        text = '<constant value="true"/>' if name == "true" else f'<event name="{name}"/>'
        return text, lambda world: world.get(name, name != "off")
    low, high = sorted([rng.randint(0, 2), rng.randint(1, 3)])
    tag, size, meaning = rng.choice(
        [
            ("and", 0, all),
            ("or", 0, any),
            ("not", 1, lambda xs: not xs[0]),
            ("nand", 0, lambda xs: not all(xs)),
            ("nor", 0, lambda xs: not any(xs)),
            ("xor", 0, lambda xs: sum(xs) % 2 == 1),
            ("iff", 0, lambda xs: xs.count(False) % 2 == 0),
            ("imply", 2, lambda xs: xs[1] or not xs[0]),
            (f'atleast min="{low}"', 3, lambda xs: sum(xs) >= low),
            (f'cardinality min="{low}" max="{high}"', 4, lambda xs: low <= sum(xs) <= high),
        ]
    )
    texts, parts = zip(*(random_formula(rng, depth - 1) for _ in range(size or rng.randint(1, 5))))
    return f"<{tag}>{''.join(texts)}</{tag.split()[0]}>", lambda world: meaning(
        [part(world) for part in parts]
    )


HOUSES = define("house-event", "on", '<constant value="true"/>'), define("house-event", "off")


@pytest.mark.parametrize("seed", range(60))
def test_nested_connectives_match_their_truth_tables(seed):
    text, holds = random_formula(random.Random(seed), 1 + seed % 3)
    worlds = (dict(zip(CHANCES, truths)) for truths in itertools.product([True, False], repeat=4))
    expected = sum(
        math.prod(Fraction(p) if world[name] else 1 - Fraction(p) for name, p in CHANCES.items())
        for world in worlds
        if holds(world)
    )
    model = read(top(text), *HOUSES)
    assert model.ask("P(top)", exact=True).fraction == expected
    assert ponder.parse(model.to_text("prob")).ask("P(top)", exact=True).fraction == expected


def test_a_house_event_can_be_switched():
    model = read(top(f'<and>{A}<house-event name="off"/></and>'), *HOUSES)
    assert (model.ask("P(top)").value, model.ask("P(top | do(off))").value) == (0, pytest.approx(0.1))


def test_each_top_event_is_a_question_and_labels_are_kept():
    model = read(
        define("gate", "no-flow", f'<label> No\n flow </label><or><gate name="g"/>{B}</or>'),
        define("gate", "g", f'<attributes><attribute name="x" value="y"/></attributes>{A}'),
        define("gate", "fire", B),
    )
    assert model.spec.questions == ("P(`no-flow`)", "P(fire)")
    assert (model.spec.name, model.spec["no-flow"].label) == ("plant", "No flow")
    assert model.ask(model.spec.questions[0]).value == pytest.approx(1 - 0.9 * 0.75)


def test_private_names_hide_public_ones_inside_their_container():
    def train(name, chance):
        parts = define("basic-event", "a", number(chance)) + define(
            "gate", f"{name}_fails", A, 'role="public"'
        )
        return define("component", name, parts, 'role="private"')

    paths = '<event name="left.a"/><event name="plant.right.right_fails"/>'
    model = read(train("left", 0.5), train("right", 0.2), top(f"<and>{A}{paths}</and>"))
    assert model.ask("P(top)", exact=True).fraction == Fraction(1, 100)
    assert model.ask("P(left_fails)").value == model.ask("P(`plant.left.a`)").value == 0.5


@pytest.mark.parametrize("rate", [1e-3, 1e-15, 0, 0.5])
def test_an_exponential_keeps_its_digits_at_both_ends(rate):
    parts = (
        top('<event name="e"/>'),
        define("basic-event", "e", MISSION),
        define("parameter", "rate", number(rate)),
    )
    model = read(*parts, mission_time=72.5)
    assert model.ask("P(top)").value == pytest.approx(-math.expm1(-rate * 72.5), rel=1e-12, abs=0)
    assert model.ask("P(not top)").value == pytest.approx(math.exp(-rate * 72.5), rel=1e-12, abs=0)
    with pytest.raises(ModelError, match=r"(?s)line 4.*depends on the mission time.*--read mission_time="):
        read(*parts)
    with pytest.raises(ModelError, match="must be a number"):
        read(*parts, mission_time="-1")


def test_a_mission_time_that_nothing_uses_is_noticed():
    assert "mission time" in read(top(A), mission_time=1).spec.notices[0]


def timed(name, unit):
    rate = define("parameter", name, number(1), f'unit="{unit}"')
    return rate + define("basic-event", name, MISSION.replace("rate", name))


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (define("CCF-group", "pumps"), "holds <define-ccf-group>"),
        (define("basic-event", "e", "<Weibull/>"), "the basic event e holds <weibull>"),
        (define("parameter", "p", "<lognormal-deviate/>"), "the parameter p holds <lognormal-deviate>"),
        (define("gate", "g", f"<pand>{A}</pand>"), "the gate g holds <pand>"),
        (define("basic-event", "e"), "e has no probability"),
        (define("basic-event", "e", number(1.5)), "is 1.5, which is not between"),
        (define("basic-event", "e", number("0,5")), "where a number should be"),
        (define("house-event", "h", '<constant value="maybe"/>'), "where true or false"),
        (define("gate", "g", A + B), "more than one formula"),
        (define("gate", "g", f"<not>{A}{B}</not>"), "takes 1, but has 2"),
        (define("gate", "g", "<or/>"), "takes at least 1"),
        (define("gate", "g", f'<atleast min="3">{A}{B}</atleast>'), "asks for 3 of 2"),
        (define("gate", "g", '<gate name="a"/>'), "uses the basic event a as a gate"),
        (define("gate", "g", '<gate name="topp"/>'), "uses topp, which is not defined"),
        (define("gate", "g", '<not><gate name="g"/></not>'), "depends on itself: g -> g"),
        (define("gate", "g", "<not>" * 2000 + A + "</not>" * 2000), "nested over 50 deep"),
        (define("parameter", "p", '<parameter name="p"/>'), "p depends on itself"),
        (top(B), "top is defined twice"),
        ((timed("x", "hours-1") + timed("y", "years-1")).replace("\n", ""), r"units \(hours, years\)"),
        (timed("x", "fit").replace("\n", ""), r"units \(fit\)"),
    ],
    ids=lambda text: text[:30],
)
def test_the_rest_is_refused_by_name_and_place(faulty, message):
    with pytest.raises(ModelError, match=f"plant.xml, line 4, column .*{message}"):
        read(top(A), faulty, mission_time=1)


def test_a_long_chain_of_gates_is_read():
    gates = (define("gate", f"g{i}", f'<or><gate name="g{i + 1}"/>{B}</or>') for i in range(3000))
    assert read(*gates, define("gate", "g3000", A)).spec.questions == ("P(g0)",)


def test_a_damaged_file_is_answered_or_refused():
    rng = random.Random(0)
    whole = document(top(random_formula(random.Random(2), 2)[0]), *HOUSES, timed("x", "hours-1"))
    outcomes = set()
    for _ in range(400):
        pieces = re.split(rng.choice([r'("[^"]*")', r"(<[^<>]*/>)", r"(<define-[bhpg].*\n)"]), whole)
        pieces[rng.randrange(1, len(pieces), 2)] = rng.choice([*pieces[1::2], '""', '"-1"', '"1e9"', ""])
        try:
            model = ponder.Model.from_bytes("".join(pieces).encode(), mission_time=2)
        except ModelError:
            outcomes.add("refused")
        else:
            assert 0 <= model.ask(model.spec.questions[0]).value <= 1
            outcomes.add("answered")
    assert outcomes == {"refused", "answered"}


@pytest.mark.skipif(not TREES.exists(), reason="needs the public fault trees")
@pytest.mark.parametrize("name", ["chinese", "baobab1", "das9205", "isp9605"])
def test_public_trees_agree_with_scram(name):
    lines = map(json.loads, (TREES / "expected.jsonl").read_text().splitlines())
    expected = next(line["probability"] for line in lines if line["file"] == f"{name}.xml.gz")
    model = ponder.load(TREES / f"{name}.xml.gz")
    assert model.ask(*model.spec.questions).value == pytest.approx(expected, rel=1e-5, abs=0)
