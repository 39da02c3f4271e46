"""The order in which variables are integrated, and where each one's range is cut."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product
from typing import NamedTuple

from ponder.continuous.algebra import COMPARISONS, Formula, mentions, parts_of, put
from ponder.continuous.crossings import Unsolved, breaks, is_stepwise, meetings, switches
from ponder.continuous.families import FAMILIES
from ponder.continuous.problems import Declined, Law, Part, Problem, Reading, draws_of, separated
from ponder.logic import Call, Expr, names_in
from ponder.model import Branch, Defined, Draw

READINGS_PER_NODE = 10  # a reading is so much cheaper than a node's other work

_NODES_ON_A_LINE = 400
_MOST_PAIRED = 6
_MOST_PAIRS = 2_000
_TERMS_OF_A_SERIES = 75
_PIECES = 4
_FEW_VARIABLES = 4
_MOST_GUESSES = 27


class Level(NamedTuple):
    """One variable's integral. Once it is set, `own` can be evaluated and the `inner` levels are independent.

    `own` may jump only at the `cuts`. An inner region may begin or end only at the `turns`, or where one of
    the `gaps` changes sign, which has to be searched for. The rest may change fast at the `hints`.
    Unless `is_solved`, something may hide between the places that are looked at.
    If `is_stepwise`, nothing changes between cuts, and the law's tails give the integral.
    `places` are those of `own`'s outputs.
    """

    name: str
    law: Draw | Branch
    own: Problem
    places: tuple[int, ...]
    inner: tuple[Level, ...]
    is_stepwise: bool
    is_solved: bool
    cost: float
    cuts: tuple[Expr, ...]
    turns: tuple[Expr, ...]
    hints: tuple[Expr, ...]
    gaps: tuple[Expr, ...]


def nested(part: Part, allowance: float) -> Level:
    """The cheapest order that is found for a connected problem, if it takes few enough evaluations."""
    laws = dict(part.problem.laws)
    if allowance < 1 or any(isinstance(law, Defined) for law in laws.values()):
        raise Declined
    ready = [name for name, law in laws.items() if laws.keys().isdisjoint(law.parents)]
    if len(laws) > _FEW_VARIABLES:
        uses = [name for expression in part.problem.expressions() for name in names_in(expression)]
        ready = [max(ready[:64], key=uses.count)]
    levels = []
    for name in ready:
        with suppress(Declined):
            levels.append(_level(part, name, allowance))
    if not levels:
        raise Declined
    return min(levels, key=lambda level: level.cost)


def _level(part: Part, name: str, allowance: float) -> Level:
    laws = dict(part.problem.laws)
    law = laws.pop(name)
    assert not isinstance(law, Defined)
    families = [FAMILIES[draw.family] for draw in draws_of(law)]
    if not all(hasattr(family, "landmarks") for family in families):
        raise Declined
    own, *others = (
        Part(problem, tuple(part.places[place] for place in places))
        for problem, places in separated(part.problem._replace(laws=tuple(laws.items())))
    )
    is_listed = not hasattr(families[0], "log_tails")
    cuts = None if is_listed else _cuts(own.problem, name)
    if cuts is None and not families[0].is_count:
        raise Declined
    is_flat = cuts is not None and not others and not own.problem.readings
    is_flat = is_flat and all(is_stepwise(expression, name) for expression in own.problem.asked())
    if is_listed:
        nodes = max(2, len(next(draws_of(law)).parameters))
    else:
        nodes = _PIECES if is_flat else _TERMS_OF_A_SERIES if families[0].is_count else _NODES_ON_A_LINE
    inner = tuple(nested(other, allowance / nodes) for other in others)
    cost = nodes * (1 + len(own.problem.readings) / READINGS_PER_NODE + sum(level.cost for level in inner))
    if cost > allowance:
        raise Declined
    if any(level.gaps for level in inner):
        raise Declined  # a search in each row would still not show the rows in which a region lies
    is_solved = (is_listed or cuts is not None) and all(level.is_solved for level in inner)
    turns, gaps, hints = list[Expr](), list[Expr](), list[Expr]()
    if not is_flat and not is_listed:
        try:
            turns, gaps = _turns(inner, name)
        except Unsolved:
            if not families[0].is_count:
                raise Declined from None
            is_solved = False
        hints = _hints(part.problem, name) + _inner_hints(inner, name)
    is_solved = is_solved and not gaps
    gaps = [] if families[0].is_count else gaps
    places = (tuple(dict.fromkeys(found)) for found in (cuts or (), turns, hints, gaps))
    return Level(name, law, own.problem, own.places, inner, is_flat, is_solved, cost, *places)


def _cuts(own: Problem, name: str) -> list[Expr] | None:
    edges = [Call("<", (r.value, end)) for r in own.readings for end in _anchors(r.law, with_mean=False)]
    try:
        return breaks([*own.expressions(), *edges], name)
    except Unsolved:
        return None


def _anchors(law: Law, with_mean: bool = True) -> list[Expr]:
    """The ends of the law's support, and its mean."""
    anchors = []
    for draw in draws_of(law):
        family, parameters = FAMILIES[draw.family], list(map(Formula, draw.parameters))
        if hasattr(family, "mean"):
            anchors += [end for end in family.support(*parameters) if end not in (-math.inf, math.inf)]
            anchors += [family.mean(*parameters)] * with_mean
    return [Formula(anchor).expression for anchor in anchors]


def _hints(problem: Problem, name: str) -> list[Expr]:
    """Where a comparison turns, or a reading is just as expected, if the inner variables sit at anchors."""
    inner = {other: law for other, law in problem.laws if other != name}
    place = {other: index for index, other in enumerate(inner)}
    sides: list[Expr] = [
        Call("-", part.args)
        for part in dict.fromkeys(parts_of(*problem.expressions()))
        if type(part) is Call and part.op in COMPARISONS and len(part.args) == 2
    ]
    sides += [gap for reading in dict.fromkeys(problem.readings) for gap in _surprises(reading)]
    hints: list[Expr] = []
    for side in sides:
        guesses = [side]
        for _ in range(_FEW_VARIABLES):
            if unknown := [other for other in names_in(*guesses) if other in inner]:
                last = max(unknown, key=place.__getitem__)
                tried = (put(guess, {last: anchor}) for guess in guesses for anchor in _anchors(inner[last]))
                guesses = list(islice(tried, _MOST_GUESSES))
        for guess in dict.fromkeys(guesses):
            if mentions(guess, name) and inner.keys().isdisjoint(names_in(guess)):
                with suppress(Unsolved):
                    hints += [found.expression for found in meetings(guess, Formula(0).expression, name)]
    return hints


def _bounds(level: Level) -> Iterator[list[Expr]]:
    """For the level and each within it that is cut: its cuts, turns and ends that read none of them."""
    if level.cuts or level.turns:
        yield list(dict.fromkeys([*level.cuts, *level.turns, *_anchors(level.law, with_mean=False)]))
    for inner in level.inner:
        for places in _bounds(inner):
            yield [place for place in places if not mentions(place, level.name)]


def _turns(inner: tuple[Level, ...], name: str) -> tuple[list[Expr], list[Expr]]:
    """Where the inner bounds appear or cross, as at the tips of a small region: solved, or else as gaps."""
    pairs: list[tuple[Expr, Expr]] = []
    for places in (places for level in inner for places in _bounds(level)):
        moving = [place for place in places if mentions(place, name)]
        if len(moving) * len(places) > _MOST_PAIRS:
            raise Unsolved
        pairs += [*combinations(moving, 2), *product(moving, (p for p in places if p not in moving))]
        pairs += switches(moving, name)
    turns, gaps = list[Expr](), list[Expr]()
    for pair in dict.fromkeys(pairs):
        try:
            turns += [found.expression for found in meetings(*pair, name)]
        except Unsolved:
            gaps.append(Call("-", pair))
    return turns, gaps


def _inner_hints(inner: tuple[Level, ...], name: str) -> list[Expr]:
    """Where an inner peak passes a cut, or another peak."""
    hints: list[Expr] = []
    for level in inner:
        peaks = [place for place in level.hints if mentions(place, name)][:_MOST_PAIRED]
        for pair in (*combinations(peaks, 2), *product(peaks, level.cuts[:_MOST_PAIRED])):
            with suppress(Unsolved):
                hints += [found.expression for found in meetings(*pair, name)]
    return hints


def _surprises(reading: Reading) -> list[Expr]:
    return [Call("-", (anchor, reading.value)) for anchor in _anchors(reading.law)]
