"""The order in which variables are integrated, and where each one's range is cut."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product
from typing import NamedTuple

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import ORDERS, RELATIONS, TRUTH_OPERATIONS, Call, Const, Expr, Is, Var, names_in
from ponder.core.expressions.polynomials import Formula, as_polynomial, collected, degree
from ponder.core.expressions.rewriting import ZERO, call, mentions, parts_of, substitute
from ponder.core.model import Branch, Defined, Draw
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.extended import fits_float
from ponder.inference.continuous.crossings import (
    Span,
    Unsolved,
    breaks,
    domain_edges,
    is_stepwise,
    meetings,
    switches,
    switches_of,
)
from ponder.inference.continuous.problems import (
    CPD,
    Declined,
    Part,
    Problem,
    Reading,
    draws_of,
    separated,
)

MOST_HINTS = 24
READINGS_PER_NODE = 10  # a reading is so much cheaper than a node's other work

_NODES_ON_A_LINE = 400
_MOST_PAIRED = 6
_MOST_PAIRS = 2_000
_TERMS_OF_A_SERIES = 75
_PIECES = 4
_FEW_VARIABLES = 4
_MOST_GUESSES = 27
_MOMENT_DEGREE = 4
_MODERATE = 1e-6  # coefficients between this and its inverse do not drown one another in rounding
_CONVEX = ORDERS | {"and"}
_PIECEWISE = (TRUTH_OPERATIONS - {"inside"}) | {"if", "min", "max", "abs", "count", "+", "-", "neg"}


class IntegrationLevel(NamedTuple):
    """One variable's integral. Once it has a value, `own` can be evaluated, and the `inner` levels are
    independent of one another. `places` are those of `own`'s outputs among the whole problem's.

    | Field | Meaning |
    |---|---|
    | `cuts` | The only values at which `own` may jump or bend |
    | `turns` | Values at which an inner region may begin or end |
    | `gaps` | Expressions whose zeros are further turns, which could not be solved for and are searched for |
    | `hints` | Values at which the integrand may change fast |
    | `is_stepwise` | Nothing changes between cuts, so the distribution's tails give the integral |
    | `is_solved` | All cuts and turns are known, so an outcome that is not found is impossible |
    | `has_known_peaks` | Every peak is at one of these values, or there is only one, so none can hide |
    """

    name: str
    cpd: Draw | Branch
    own: Problem
    places: tuple[int, ...]
    inner: tuple[IntegrationLevel, ...]
    is_stepwise: bool
    is_solved: bool
    has_known_peaks: bool
    cost: float
    cuts: tuple[Expr, ...]
    turns: tuple[Expr, ...]
    hints: tuple[Expr, ...]
    gaps: tuple[Expr, ...]


def nested(part: Part, allowance: float, span: Span) -> IntegrationLevel:
    """The cheapest order that is found for a connected problem, if it takes few enough evaluations."""
    cpds = dict(part.problem.cpds)
    if allowance < 1 or any(isinstance(cpd, Defined) for cpd in cpds.values()):
        raise Declined
    ready = [name for name, cpd in cpds.items() if cpds.keys().isdisjoint(cpd.parents)]
    if len(cpds) > _FEW_VARIABLES:
        uses = [name for expression in part.problem.expressions() for name in names_in(expression)]
        ready = [max(ready[:64], key=uses.count)]
    levels = []
    for name in ready:
        with suppress(Declined):
            levels.append(_level(part, name, allowance, span))
    if not levels:
        raise Declined
    return min(levels, key=lambda level: level.cost)


def _level(part: Part, name: str, allowance: float, span: Span) -> IntegrationLevel:
    cpds = dict(part.problem.cpds)
    cpd = cpds.pop(name)
    assert not isinstance(cpd, Defined)
    families = [FAMILIES[draw.family] for draw in draws_of(cpd)]
    if not all(family.defines("landmarks") or family.defines("variance") for family in families):
        raise Declined
    own, *others = (
        Part(problem, tuple(part.places[place] for place in places))
        for problem, places in separated(part.problem._replace(cpds=tuple(cpds.items())))
    )
    is_listed = families[0].kind == "finite"
    cuts = None if is_listed else _cuts(own.problem, name, span)
    if cuts is None and not families[0].is_count:
        raise Declined
    is_flat = cuts is not None and not others and not own.problem.readings
    is_flat = is_flat and all(family.defines("log_tails") for family in families)
    is_flat = is_flat and all(is_stepwise(expression, name) for expression in own.problem.asked())
    if is_listed:
        nodes = max(2, len(next(draws_of(cpd)).parameters))
    else:
        nodes = _PIECES if is_flat else _TERMS_OF_A_SERIES if families[0].is_count else _NODES_ON_A_LINE
    inner = tuple(nested(other, allowance / nodes, span) for other in others)
    cost = nodes * (1 + len(own.problem.readings) / READINGS_PER_NODE + sum(level.cost for level in inner))
    if cost > allowance:
        raise Declined
    if any(level.gaps for level in inner):
        raise Declined  # a search in each row would still not show the rows in which a region lies
    is_solved = (is_listed or cuts is not None) and all(level.is_solved for level in inner)
    turns, gaps, hints, has_known_peaks = list[Expr](), list[Expr](), _Hints(name, span), True
    if not is_flat and not is_listed:
        try:
            turns, gaps = _turns(inner, name, span)
        except Unsolved:
            if not families[0].is_count:
                raise Declined from None
            is_solved = False
        hints.add_own(part.problem)
        hints.add_inner(inner)
        has_known_peaks = is_solved and not gaps and _has_known_peaks(part.problem, inner, hints)
    is_solved = is_solved and not gaps
    gaps = [] if families[0].is_count else gaps
    places = (tuple(dict.fromkeys(found)) for found in (cuts or (), turns, hints.places, gaps))
    return IntegrationLevel(
        name, cpd, own.problem, own.places, inner, is_flat, is_solved, has_known_peaks, cost, *places
    )


def _cuts(own: Problem, name: str, span: Span) -> list[Expr] | None:
    edges = [Call("<", (r.value, end)) for r in own.readings for end in _anchors(r.cpd, with_centre=False)]
    try:
        places = breaks([*own.expressions(), *edges], name, span)
        return list(map(collected, places + domain_edges(own.asked(), name, span)))
    except Unsolved:
        return None


def _anchors(cpd: CPD, with_centre: bool = True) -> list[Expr]:
    """Where the distribution's density jumps or bends, and its centre."""
    anchors = []
    for draw in draws_of(cpd):
        family, parameters = FAMILIES[draw.family], list(map(Formula, draw.parameters))
        anchors += family.corners(*parameters)
        if with_centre and (centre := family.centre(*parameters)) is not None:
            anchors.append(centre)
    return [Formula(anchor).expression for anchor in anchors]


class _Hints:
    """Places where the integrand may change fast. Unless `is_complete`, some could not be worked out."""

    def __init__(self, name: str, span: Span) -> None:
        self.name, self.span, self.is_complete = name, span, True
        self.places: dict[Expr, None] = {}

    def _add(self, left: Expr, right: Expr) -> None:
        try:
            self.places.update(
                (found.expression, None) for found in meetings(left, right, self.name, self.span)
            )
        except Unsolved:
            self.is_complete = False
        self.is_complete &= len(self.places) <= MOST_HINTS

    def add_own(self, problem: Problem) -> None:
        """Where a comparison turns, or a reading fits best, with the inner variables at their anchors."""
        inner = {other: cpd for other, cpd in problem.cpds if other != self.name}
        place = {other: index for index, other in enumerate(inner)}
        sides: list[Expr] = [
            Call("-", part.args)
            for part in dict.fromkeys(parts_of(*problem.expressions()))
            if type(part) is Call and part.op in RELATIONS and len(part.args) == 2
        ]
        sides += [gap for reading in dict.fromkeys(problem.readings) for gap in _residuals(reading)]
        for side in dict.fromkeys(sides):
            guesses = [side]
            for _ in range(_FEW_VARIABLES):
                if unknown := [other for other in names_in(*guesses) if other in inner]:
                    last = max(unknown, key=place.__getitem__)
                    tried = (
                        substitute(guess, {last: at}) for guess in guesses for at in _anchors(inner[last])
                    )
                    guesses = list(islice(tried, _MOST_GUESSES))
                    self.is_complete &= 0 < len(guesses) < _MOST_GUESSES
            for guess in dict.fromkeys(guesses):
                if not inner.keys().isdisjoint(names_in(guess)):
                    self.is_complete = False
                elif mentions(guess, self.name):
                    self._add(guess, ZERO)

    def add_inner(self, inner: tuple[IntegrationLevel, ...]) -> None:
        """Where an inner peak passes a cut, or another peak."""
        for level in inner:
            peaks = [place for place in level.hints if mentions(place, self.name)]
            others = [*level.cuts, *(place for place in level.hints if place not in peaks)]
            self.is_complete &= not peaks or max(len(peaks), len(others)) <= _MOST_PAIRED
            peaks = peaks[:_MOST_PAIRED]
            for pair in (*combinations(peaks, 2), *product(peaks, others[:_MOST_PAIRED])):
                self._add(*pair)


def _has_known_peaks(problem: Problem, inner: tuple[IntegrationLevel, ...], hints: _Hints) -> bool:
    """Whether the integrand is simple enough to need no search for hidden peaks.

    If everything is linear in each variable, a peak can only be where a reading is as expected or a
    comparison turns, and those are the hints. If everything is linear and nothing branches, the weight is
    log-concave in the means, so that its one peak shows in the logarithms however narrow it is.
    """
    families = [FAMILIES[draw.family] for draw in problem.draws()]
    if not all(family.is_log_concave or family.defines("centre") for family in families):
        return False
    is_count = FAMILIES[next(draws_of(dict(problem.cpds)[hints.name])).family].is_count
    if _mixes_with_a_count(problem, hints.name) and not all(
        _is_even(level, hints.name, is_count) for level in inner
    ):
        return False
    forms = [_multilinear(part) for part in dict.fromkeys(problem._replace(moments=()).expressions())]
    if None in forms or not all(
        as_polynomial(m, _MOMENT_DEGREE) is not None or _multilinear(m) is not None for m in problem.moments
    ):
        return False
    cpds = [cpd for _, cpd in problem.cpds] + [reading.cpd for reading in problem.readings]
    is_single = all(isinstance(cpd, Draw) for cpd in cpds) and not any(
        FAMILIES[draw.family].kind == "finite" for _, cpd in problem.cpds for draw in draws_of(cpd)
    )
    return hints.is_complete or (is_single and all(forms) and all(f.is_log_concave for f in families))


def _mixes_with_a_count(problem: Problem, name: str) -> bool:
    """Whether anything reads both an inner count and the variable, or what follows either of them closely.

    If not, the variable only shifts weight among a count's values, which it does smoothly.
    """
    moving, counts = {name}, set[str]()
    for other, cpd in problem.cpds:
        if other != name and any(FAMILIES[draw.family].kind == "count" for draw in draws_of(cpd)):
            counts.add(other)
        else:
            for group in (moving, counts):
                group.update([other] * (not group.isdisjoint(cpd.parents)))
    read = [cpd.parents for _, cpd in problem.cpds] + [reading.names() for reading in problem.readings]
    match problem.moments:
        case [Call("abs" | "min" | "max", parts)] if all(map(_multilinear, parts)):
            problem = problem._replace(moments=())  # one bend for each of the count's values makes no peak
    read += map(names_in, problem.asked())
    return any(not moving.isdisjoint(names) and not counts.isdisjoint(names) for names in read)


def _is_even(level: IntegrationLevel, name: str, is_count: bool) -> bool:
    """False if the inner integral is a comb, with a tooth or a step for each value of a count."""
    families = [FAMILIES[draw.family] for draw in draws_of(level.cpd)]
    if any(family.kind == "count" for family in families):
        is_moving = any(mentions(cut, name) for cut in level.cuts)
        if not level.is_stepwise or (is_moving and not is_count):
            return False
    return all(_is_even(inner, name, is_count) for inner in level.inner)


def _multilinear(expression: Expr) -> bool | None:
    """True if linear, False if only piecewise or in each variable on its own, and otherwise None."""
    match expression:
        case Const(value):
            return True if fits_float(value) else None
        case Is() | Var():
            return True
        case Call("*" | "/" | "+" | "-" | "neg") if (
            form := as_polynomial(expression, _FEW_VARIABLES)
        ) is not None:
            is_flat = all(len(set(powers)) == len(powers) for powers in form)
            is_moderate = all(_MODERATE < abs(share) < 1 / _MODERATE for share in form.values())
            return degree(form) <= 1 if is_flat and is_moderate else None
        case Call(op) if op not in _PIECEWISE:
            return None
    forms = list(map(_multilinear, expression.operands))
    return None if None in forms else all(forms) and type(expression) is Call and expression.op in _CONVEX


def _bounds(level: IntegrationLevel) -> Iterator[list[Expr]]:
    """For the level and each within it that is cut: its cuts, turns and ends that read none of them."""
    if level.cuts or level.turns:
        yield list(dict.fromkeys([*level.cuts, *level.turns, *_anchors(level.cpd, with_centre=False)]))
    for inner in level.inner:
        for places in _bounds(inner):
            yield [place for place in places if not mentions(place, level.name)]


def _outer_switches(
    inner: tuple[IntegrationLevel, ...], name: str, between: frozenset[str]
) -> Iterator[tuple[Expr, Expr]]:
    """The pairs at whose meeting an inner integrand jumps or bends, whatever the inner variables are."""
    for level in inner:
        unknown = between | {level.name}
        for part in dict.fromkeys(parts_of(*expressions_of(level.cpd), *level.own.expressions())):
            with suppress(Unsolved):  # the steps of `floor` are left to the search for hidden peaks
                for pair in switches_of(part, name):
                    if name in (names := names_in(*pair)) and unknown.isdisjoint(names):
                        yield pair
        yield from _outer_switches(level.inner, name, unknown)


def _turns(inner: tuple[IntegrationLevel, ...], name: str, span: Span) -> tuple[list[Expr], list[Expr]]:
    """Where the inner bounds appear or cross, as at the tips of a small region: solved, or else as gaps."""
    pairs: list[tuple[Expr, Expr]] = []
    for places in (places for level in inner for places in _bounds(level)):
        moving = [place for place in places if mentions(place, name)]
        if len(moving) * len(places) > _MOST_PAIRS:
            raise Unsolved
        pairs += [*combinations(moving, 2), *product(moving, (p for p in places if p not in moving))]
        pairs += switches(moving, name)
    pairs += _outer_switches(inner, name, frozenset())
    turns, gaps = list[Expr](), list[Expr]()
    for pair in dict.fromkeys(pairs):
        try:
            turns += [found.expression for found in meetings(*pair, name, span)]
        except Unsolved:
            gaps.append(Call("-", pair))
    return turns, gaps


def _residuals(reading: Reading) -> list[Expr]:
    """The distances of a reading from its anchors. A normal reading in a mixture is rounded to its sd, so
    that readings which lie close together share one hint."""
    gaps: list[Expr] = []
    for draw in draws_of(reading.cpd):
        value = reading.value
        match draw, value:
            case Draw("normal", (_, Const(number=sd))), Const(number=seen) if sd > 0 and isinstance(
                reading.cpd, Branch
            ):
                value = Const(round(seen / sd) * sd)
        gaps += [call("-", anchor, value) for anchor in _anchors(draw) if names_in(anchor, value)]
    return gaps
