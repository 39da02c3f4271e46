"""A model never changes, every result pickles, and an answer serves as its number."""

import copy
import pickle
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np
import pytest

import ponder
from ponder.core.expressions import Expr

EVERY_CPD = """
field := grid(2, 2)
odds := {1: {1: 0.2, 2: 0.3}, 2: {1: 0.5, 2: 0.6}}
a ~ uniform(1..2)
b[i] ~ chance(odds[i][a]) for i in 1..2
c ~ noisy_or({b[1]: 0.8, b[2]: 0.6}, leak: 0.1)
d, e ~ table({(0, 0): 0.4, (1, 0): 0.3, (1, 1): 0.3})
f := d + e
x ~ normal(f, 1)
weigh table(given: [a], rows: {1: 2, 2: 3})
choose act in {go, stay}
maximize table(given: [act], rows: {go: 2, stay: 3})
observe c or d = 1
"""
CASES = [{"smoke": "yes", "lung": "no"}, {"smoke": "no", "lung": "no"}]


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def public_parts(thing, seen):
    """The thing, and all that its items, public attributes and cached properties hold."""
    if isinstance(thing, (str, bytes, int, float, Fraction, type(None))) or id(thing) in seen:
        return
    seen[id(thing)] = thing
    yield thing
    if isinstance(thing, Mapping):
        parts = list(thing.values())
    elif isinstance(thing, (tuple, list)):
        parts = list(thing)
    elif isinstance(thing, np.ndarray):
        parts = []
    elif isinstance(thing, Expr):
        parts = [getattr(thing, name) for name in thing.__slots__]
    else:
        kept = [n for n in dir(type(thing)) if isinstance(getattr(type(thing), n, None), cached_property)]
        parts = [getattr(thing, name) for name in [*vars(thing), *kept] if not name.startswith("_")]
    for part in parts:
        yield from public_parts(part, seen)


def assert_cannot_change(part):
    if isinstance(part, np.ndarray):
        with pytest.raises(ValueError, match="read-only"):
            part[...] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            part.flags.writeable = True
    elif isinstance(part, (dict, list, set)):
        for change in (part.clear, lambda: part.__setitem__(0, 0), lambda: part.pop(0)):
            with pytest.raises(TypeError, match="never changes"):
                change()
    elif not isinstance(part, tuple):
        for name in part.__slots__ if isinstance(part, Expr) else vars(part):
            with pytest.raises(AttributeError):
                setattr(part, name, None)
            with pytest.raises(AttributeError):
                delattr(part, name)


@pytest.mark.parametrize("again", [lambda model: model, pickled, copy.deepcopy])
def test_no_part_of_a_model_can_be_changed(again):
    models = [ponder.parse(EVERY_CPD), ponder.load("asia").learn(CASES)]
    models += [ponder.load(name) for name in ponder.examples.names()]
    kinds = set()
    for model in map(again, models):
        assert_cannot_change(model)
        for part in public_parts((model.spec, model.learning), {}):
            kinds.add(type(part).__name__)
            assert_cannot_change(part)
    assert kinds >= {"Table", "NoisyMax", "Joint", "Potential", "UtilityTable", "CellGrid", "Region", "Gap"}


def test_a_model_copies_the_arrays_that_it_is_given():
    table = np.array([0.25, 0.75])
    view = table.view()
    view.flags.writeable = False
    model = ponder.Model.from_tables({"a": table, "b": view})
    table[:] = 0.9, 0.1
    assert model.ask("P(a = 0, b = 0)", exact=True).fraction == Fraction(1, 16)
    assert model.posterior("a")[0] == 0.25


def test_a_pickled_family_still_shares_one_table():
    spec = pickled(ponder.parse("a ~ chance(0.5)\nb[i] ~ chance(0.2 if a else 0.4) for i in 1..9")).spec
    assert spec["b[2]"].cpd.weights is spec["b[9]"].cpd.weights


def test_a_pickled_model_keeps_how_it_was_learnt():
    learnt = ponder.load("asia").learn(CASES)
    assert pickled(learnt).learning.to_json() == learnt.learning.to_json()


@pytest.mark.parametrize("name", ponder.examples.names())
@pytest.mark.parametrize("explain", [False, True])
def test_answers_pickle_with_their_derivations(name, explain):
    model = ponder.load(name)
    for question in model.questions[:2]:
        answer = model.ask(question, explain=explain, seed=0)
        unread = pickled(answer)
        for other in (unread.derivation, pickled(answer.derivation)):
            assert other.render("json") == answer.derivation.render("json")
        assert str(unread) == str(pickled(answer)) == str(answer)


RESULTS = {
    "posterior": lambda: ponder.load("asia").posterior("lung", {"smoke": "yes"}),
    "marginals": lambda: ponder.parse("x ~ normal(0, 1)\nc ~ chance(1 / (1 + exp(x^3)))").marginals(),
    "sampled": lambda: ponder.load("asia").ask("P(lung)", method="sample-complete", seed=1).derivation,
    "comparison": lambda: ponder.load("asia").compare("P(lung | dysp)", samples=100, seed=0),
    "verdict": lambda: ponder.load("asia").ask("P(lung | dysp)").derivation.check(),
    "independence": lambda: ponder.load("asia").independent("lung", "bronc", "dysp"),
    "summary": lambda: ponder.load("dentist").info(),
    "decision": lambda: ponder.load("oil").decide(exact=True),
    "sweep": lambda: ponder.load("oil").vary("test_cost", [10, 15]),
    "diagnosis": lambda: ponder.load("asia").diagnose("lung", "xray, smoke"),
    "explanation": lambda: ponder.load("asia").most_likely("dysp", top=3),
    "learning": lambda: ponder.load("asia").learn(CASES).learning,
    "picture": lambda: ponder.load("asia").draw("dysp"),
    "readings": lambda: ponder.load("asia").readings("dysp").notes,
    "symmetries": lambda: ponder.ponds.pond(ponder.ponds.box((0, 0), (2, 1))).symmetries(),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_every_result_pickles_before_and_after_it_is_read(make):
    result = make()
    unread, shown = pickled(result), str(result)
    with suppress(AttributeError, ponder.NotApplicable):
        assert str(result.derivation) == str(unread.derivation)
    for other in (unread, pickled(result)):
        assert (type(other), str(other)) == (type(result), shown)


@pytest.mark.parametrize(
    "fail",
    [
        lambda: ponder.load("asia").ask("P(smoke | tub, either = no)"),
        lambda: ponder.load("asia").ask("P(smoker)"),
        lambda: ponder.load("asia").ask("P(lung)", method="symmetry"),
        lambda: ponder.load("asia").most_likely(top=10**9),
        lambda: ponder.load("asia").score([{"smoke": "maybe"}], "lung"),
        lambda: ponder.parse("a ~ chance(2)"),
    ],
)
def test_errors_pickle_whole(fail):
    with pytest.raises(ponder.PonderError) as caught:
        fail()
    error, again = caught.value, pickled(caught.value)
    assert (type(again), str(again), vars(again)) == (type(error), str(error), vars(error))


@pytest.mark.parametrize("exact", [False, True])
def test_an_answer_serves_as_its_number(exact):
    model = ponder.parse("a ~ chance(0.05)\nb ~ chance(0.25)")
    a, b = model.ask("P(a)", exact=exact), model.ask("P(b)", exact=exact)
    assert (f"{a:.2%}", f"{b:>6.3f}", f"{a}") == ("5.00%", " 0.250", str(a))
    assert a > 0.04 and np.float64(0.06) > a and a < b and max(a, b) is b and a < Fraction(1, 19)
    assert a >= 0.05 and a <= 0.05 and a == 0.05 and a != b and a != "a" and not a < 0.05
    assert (1 - b, b * 100, b / b, sum([b, b]), round(b, 1), -b, b**2) == (
        0.75,
        25,
        1,
        0.5,
        0.2,
        -0.25,
        1 / 16,
    )
    assert {a: 1}[pickled(a)] == 1


def test_exact_and_tiny_answers_compare_rightly():
    model = ponder.parse("a ~ chance(1/3)\nf[i] ~ chance(0.01) for i in 1..300")
    third = model.ask("P(a)", exact=True)
    assert third == Fraction(1, 3) and third < Fraction(1, 3) + Fraction(1, 10**30)
    tiny, tinier = model.ask("P(all(f))"), model.ask("P(all(f), a)")
    assert tiny.value == 0 and 0 < tinier < tiny < 1e-300
    assert (f"{tiny:.2e}", f"{tiny:.1%}") == ("1.00e-600", "0.0%")


def test_a_distribution_formats_each_state_and_has_no_order():
    answer = ponder.parse("a ~ choice({x: 0.25, y: 0.75})").ask("P(a)")
    assert f"{answer:.0%}" == "{x: 25%, y: 75%}"
    assert answer == pickled(answer) and answer != 0.25
    with pytest.raises(TypeError, match="pick a state"):
        assert answer > 0.5


def test_a_constant_may_have_the_name_of_an_argument():
    source = "text := 0.1\nname := 0.1\na ~ chance(text * name)"
    assert ponder.parse(source, text=0.5, name=0.5).ask("a") == 0.25
    assert ponder.parse(source, "coin", name="1/2").ask("a") == 0.05
    assert ponder.parse(text=source, name="coin").name == "coin"
    for wrong in ("many", None, float("nan"), float("inf"), [1]):
        with pytest.raises(ponder.ModelError, match="text takes a finite number"):
            ponder.parse(source, text=wrong)


def test_vary_keeps_the_constants_that_parse_was_given(tmp_path):
    model = ponder.parse("a := 1\nb := 2\nchoose c in {0, 1}\nmaximize c * a + b", b=5)
    assert {a: d.expected_utility for a, d in model.vary("a", [-1, 3]).items()} == {-1: 5, 3: 8}
    assert pickled(model).vary("b", 7)[7].expected_utility == 8
    model.save(tmp_path / "saved.prob")
    assert ponder.load(tmp_path / "saved.prob").decide().expected_utility == 6
