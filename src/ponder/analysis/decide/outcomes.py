"""The risk profile of a policy: how likely each total utility or cost is."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import NOTHING, Kind, Question, Var
from ponder.core.model import Variable
from ponder.core.numbers.number_types import NumberType
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.solver import Solver
from ponder.language.possible import count_worlds

_SAMPLES = 20_000
_MOST_LISTED, _MOST_RANGES = 15, 12
_FEW_WORLDS = 5_000

Amount = float | Fraction


class Outcome(NamedTuple):
    """The probability of one total if `low` equals `high`; otherwise of one from `low` to below `high`."""

    low: Amount
    high: Amount
    probability: Amount


def _distribution(solver: Solver, total: Variable, numbers: NumberType) -> tuple[dict[Amount, Amount], Kind]:
    """It is sampled only where the totals are too many to list."""
    if total.states or count_worlds((solver.spec[name] for name in total.parents), _FEW_WORLDS):
        with suppress(TooLarge, NotApplicable):
            solution = solver.solve(Question("distribution", (Var(total.name),)), numbers, seed=0)
            chances = defaultdict[Amount, Amount](int)
            for value, chance in (solution.table or {}).items():
                chances[numbers.convert(value)] += chance
            return chances, solution.kind
    from ponder.inference.sampling.sampler import draw_equal

    name, rng = total.name, np.random.default_rng(0)
    (drawn,), _ = draw_equal(solver, NOTHING, [name], _SAMPLES, rng, lambda worlds: [worlds[name]], ())
    values, counts = np.unique(drawn.astype(float), return_counts=True)
    return dict(zip(values.tolist(), (counts / _SAMPLES).tolist())), "estimate"


def _ranges(chances: Mapping[Amount, Amount]) -> list[Outcome]:
    """Ranges of one round width, less those in which nothing falls."""
    least = Fraction(max(chances) - min(chances)) / _MOST_RANGES
    unit = Fraction(10) ** math.floor(math.log10(least))
    width = next(unit * size for size in (1, 2, 5, 10, 20) if unit * size >= least)
    totals = defaultdict[int, Amount](int)
    for value, chance in chances.items():
        place = Fraction(str(value)) // width  # the float 0.3 is a little less than 3/10
        totals[place] += chance
    kind = type(min(chances))
    return [Outcome(kind(at * width), kind((at + 1) * width), chance) for at, chance in totals.items()]


def risk_profile(solver: Solver, numbers: NumberType) -> tuple[list[Outcome], Kind]:
    """The outcomes of the model's last variable in rising order, and how far they can be trusted."""
    chances, kind = _distribution(solver, solver.spec.variables[-1], numbers)
    chances = {value: chance for value, chance in sorted(chances.items()) if chance}
    if len(chances) > _MOST_LISTED:
        return _ranges(chances), kind
    return [Outcome(value, value, chance) for value, chance in chances.items()], kind
