"""Extended numbers and enclosures, against mpmath on random formulas."""

import random
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest

from ponder.core.numbers.enclosures import DRIFT, HIDDEN, Enclosure
from ponder.core.numbers.extended import Extended, floats

STEPS = [
    lambda x, lib: 1 - lib.exp(-x),
    lambda x, lib: lib.log(1 + x),
    lambda x, lib: lib.sqrt(1 + x) - 1,
    lambda x, lib: 1 - 1 / (1 + x),
    lambda x, lib: x * x + 3 * x,
    lambda x, lib: x**0.25,
    lambda x, lib: (2 + x) ** 5 - 32,
    lambda x, lib: abs(x - 2 * x) / 7,
]


def formula(seed):
    steps = random.Random(seed).choices(STEPS, k=3)

    def function(x, lib):
        for step in steps:
            x = step(x, lib)
        return x

    return function


@pytest.mark.parametrize("seed", range(30))
def test_extended_numbers_keep_their_digits_through_underflow_and_cancellation(seed):
    logs = [-2000.5, -800, -40, -20, -3, 0.5]
    with np.errstate(all="ignore"), mp.workdps(2000):
        found = floats(np.log(formula(seed)(np.exp(Extended.of(np.array(logs))), np)))
        expected = [float(mp.log(formula(seed)(mp.exp(log), mp))) for log in logs]
    assert found == pytest.approx(expected, rel=0, abs=1e-10)


def test_extended_numbers_sort_as_fractions_do():
    tiny = Fraction(1, 10**400)
    numbers = [1 - tiny, -tiny, 1 + 2 * tiny, 0, 1 / tiny, 1, 2 * tiny, -1 + tiny, tiny, -1, 1 + tiny]
    with np.errstate(all="ignore"):
        ordered = np.sort(np.hstack([Extended.of(number) * np.ones(1) for number in numbers]))
        assert all(ordered[place] == Extended.of(number) for place, number in enumerate(sorted(numbers)))
        assert (ordered[:-1] < ordered[1:]).all()


@pytest.mark.parametrize("seed", range(30))
def test_an_enclosure_holds_every_value_and_every_change(seed):
    lows = 10 ** np.random.default_rng(seed).uniform(-18, 1, 20)
    with np.errstate(all="ignore"), mp.workdps(80):
        found = formula(seed)(Enclosure.moving(lows, 1.5 * lows), np)
        ends = [[formula(seed)(mp.mpf(x), mp) for x in side.tolist()] for side in (lows, 1.5 * lows)]
    for box, (first, last) in enumerate(zip(*ends)):
        assert found.low[box] <= first < last <= found.high[box]
        assert last - first <= found.errors[DRIFT, box] * (1 + 1e-9)


def test_only_a_box_that_is_wide_beside_a_peak_may_hide_it():
    x = Enclosure.moving(np.array([0.0, 636, 0]), np.array([1000.0, 638, 500]))
    with np.errstate(all="ignore"):
        hidden = (0.5 + np.exp(-((x - 637) ** 2))).errors[HIDDEN]
    assert hidden == pytest.approx([1, 0, 0])
