"""A number is observed as the bin that holds it."""

import numpy as np
import pytest

import ponder
from ponder.errors import PonderError

LAMP = "\nlit ~ conditional({{yes, no}}, given: [x], rows: {{{}: [.1, .9], {}: [.6, .4], {}: [.3, .7]}})"


def model(states="a b c", levels="[0, 2, 5, 10]"):
    names = [f'"{state}"' for state in states.split()]
    text = f"x ~ conditional({{{', '.join(names)}}}, rows: [0.5, 0.3, 0.2])"
    return ponder.parse(text + (f" with levels: {levels}" if levels else "") + LAMP.format(*names))


@pytest.mark.parametrize(
    ("states", "levels", "inside", "outside"),
    [
        ("a b c", "[0, 2, 5, 10]", {0: 0, 1.99: 0, 2: 1, 5: 2, 10: 2}, [-0.01, 10.01]),
        ("a b c", "[10, 5, 2, 0]", {10: 0, 5: 0, 2: 1, 0: 2}, [11]),
        ("a b c", "[-inf, 0.1, 0.3, inf]", {-1e300: 0, 0.1: 1, 0.3: 2}, []),
        ("a b c", "[0, 0, 5, 10]", {0: 0, 0.1: 1}, [-1]),
        ("(0,2] (2,5] (5,10]", "", {2: 0, 2.5: 1, 10: 2}, [0, 11]),
        ("[0;2[ [2;5[ [5;10]", "", {0: 0, 2: 1, 10: 2}, [11]),
        ("(0;2[ [2;5[ [5;10)", "[0, 2, 5, 10]", {-3: 0, 0: 0, 99: 2}, []),
        ("'(-inf--2]' '(-2-5.5]' '(5.5-inf)'", "", {-2: 0, 5.5: 1, 6: 2}, []),
        ("[0,2] [2,5] [5,10]", "", {1: 0}, [2]),
        ("0 2 5", "[0, 2, 5, 10]", {2: 1, 3: 1}, [-1]),
        ("1 2 3", "[0, 20, 50, 100]", {2: 1}, [30]),
    ],
)
def test_every_way_of_observing_agrees(states, levels, inside, outside):
    binned, chances = model(states, levels), [[0.1, 0.6, 0.3][index] for index in inside.values()]
    for number, chance in zip(inside, chances):
        for given in ({"x": number}, {"x": str(number)}, {"x": np.float64(number)}, f"x = {number}"):
            assert binned.posterior("lit", given)["yes"] == pytest.approx(chance)
    assert next(iter(binned.score({"x": list(inside)}, "lit = yes").values())) == pytest.approx(chances)
    learnt = binned.learn({"x": list(inside), "lit": ["no"] * len(inside)}, prior=0)
    shares = np.bincount(list(inside.values()), minlength=3) / len(inside)
    assert list(learnt.posterior("x").values()) == pytest.approx(shares)
    for number in outside:
        with pytest.raises(PonderError, match=r"no single bin|no state"):
            binned.ask("P(lit)", {"x": number})
        with pytest.raises(PonderError, match="row 1, column x"):
            binned.score({"x": [number]}, "lit")


@pytest.mark.parametrize(
    "question", ["P(x = 3.5)", "P(lit | x != 3.5)", "P(lit | not x = 3.5)", "P(lit | x > 3.5)"]
)
def test_a_number_is_no_event_of_its_own(question):
    with pytest.raises(PonderError, match=r"only be observed|lies inside the bin"):
        model().ask(question)


def test_a_number_is_read_in_any_finding():
    assert model().ask("P(lit | do(x = 7/2))").value == pytest.approx(0.6)
    assert model().ask("P(x = b | lit and x = 3.5)").value == 1
    assert ponder.parse(model().to_text() + "\nobserve x = 3.5").ask("P(lit)").value == pytest.approx(0.6)
    assert model("(0,2] (2,5] (5,10]", "").ask("P(x > 2)").value == pytest.approx(0.5)


def test_the_other_cells_settle_a_decimal_comma():
    scores = model().score({"x": ["1,500", "2,5", "NA", "-999"]}, "lit = yes", missing=[-999])
    assert next(iter(scores.values())) == pytest.approx([0.1, 0.6, 0.29, 0.29])
    with pytest.raises(PonderError, match="row 1"):
        model().score({"x": ["1,500"]}, "lit")


def test_pyagrums_bins_are_read_as_it_reads_them():
    gum = pytest.importorskip("pyagrum")
    network = gum.fastBN("x[0.5, 2, 5, 10]->y")
    for number in (0.5, 2, 4.99, 10):
        index = network.variable("x").index(str(number))
        answer = ponder.Model.from_pyagrum(network).posterior("y", {"x": number})
        assert list(answer.values()) == pytest.approx(network.cpt("y")[{"x": index}])
