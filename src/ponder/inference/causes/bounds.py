"""Bounds on a counterfactual that hinges on one mechanism with two states, after Tian and Pearl."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction

from ponder.core.expressions import Question, Var
from ponder.core.model import Spec, exactly
from ponder.inference.causes.twins import Twins
from ponder.inference.solver import Solver


def bounds(twins: Twins, mechanism: str, spec: Spec, question: Question) -> tuple[float, float]:
    """For a probability or a mean, if the mechanism has two copies and the evidence is all actual.

    The answer is linear in the covariance of what the mechanism does in each pair of rows of its table, and
    each covariance lies between Fréchet's bounds. `spec` and `question` have independent copies.
    """
    table, copies = twins.tables[mechanism], twins.loose[mechanism]
    names = list(dict.fromkeys(name for causes, copy in copies.items() for name in (*causes, copy)))
    joint = Question("distribution", (*map(Var, names), *question.targets), question.premise)
    mean, slopes = Fraction(0), defaultdict[frozenset[tuple[int, ...]], Fraction](Fraction)
    for (*states, value), chance in (Solver(spec).solve(joint).table or {}).items():
        places = {name: spec[name].states.index(state) for name, state in zip(names, states)}
        one, other = (tuple(places[n] for n in (*causes, copy)) for causes, copy in copies.items())
        mean += (part := exactly(chance) * exactly(+value))
        if part and one[:-1] != other[:-1]:
            sign = 1 if one[-1] == other[-1] else -1
            slopes[frozenset((one[:-1], other[:-1]))] += sign * part / (table[one] * table[other])
    low = high = mean
    for rows, slope in slopes.items():
        p, q = (table[row][0] for row in rows)
        ends = sorted(slope * (both - p * q) for both in (max(0, p + q - 1), min(p, q)))
        low, high = low + ends[0], high + ends[1]
    digits = 10**14 / max(abs(low), abs(high), abs(mean))  # the chances were floats
    ends = [float(f"{float(round(end * digits) / digits):.13g}") for end in (low, high)]
    return (max(ends[0], 0.0), min(ends[1], 1.0)) if question.kind == "probability" else (ends[0], ends[1])
