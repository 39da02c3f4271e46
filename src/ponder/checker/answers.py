"""The checker's own slow answers: to a question, and to whether a premise is possible."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ponder.checker.elimination import LOGS, TRUTHS, WHOLES, Elimination
from ponder.checker.limits import BUDGET, TOLERANCE
from ponder.checker.nodes import Rejected, Unchecked, rows
from ponder.checker.scenes import Part, Region, Scene, World, drawn_law
from ponder.checker.tables import UNDEFINED, Tables
from ponder.checker.worlds import grow
from ponder.errors import QuestionError
from ponder.logic import TRUE, Call, Expr, Premise, Question, names_in
from ponder.model import Defined, Variable

if TYPE_CHECKING:
    from ponder.checker.audit import Audit

_TRIES, _BRANCHES = 30, 6
_NEGLIGIBLE = 1e-30


class Found(NamedTuple):
    """`doubt` bounds the error of an integral, unless it `may_miss` a narrow feature altogether.

    `scale` is the size of the terms that were added up.
    """

    value: Any
    is_exact: bool = True
    scale: float = 0
    doubt: float = 0
    may_miss: bool = False


def summary(kind: str, weights: Mapping[Any, Any]) -> Found:
    """From the weight of each outcome to what was asked."""
    total = Fraction(sum(weights.values()))
    if not total:
        raise Rejected("the premise is impossible")
    chances = {outcome: weight / total for outcome, weight in weights.items() if weight}
    if kind == "distribution":
        return Found(chances)
    terms = [Fraction(bool(value) if kind == "probability" else value) * p for value, p in chances.items()]
    is_exact = not any(isinstance(value, float) for value in chances)
    return Found(sum(terms, Fraction(0)), is_exact, float(min(sum(map(abs, terms)), 1e300)))


def _has_points(region: Region) -> bool:
    return any(isinstance(part, Variable) and part.kind == "point" for part in region.parts)


def _is_tabular(scene: Scene, region: Region) -> bool:
    return all(scene.spec[name].states or isinstance(scene.spec[name].law, Defined) for name in region.free)


def answer(question: Question, audit: Audit, exact: bool, order: Sequence[str] = ()) -> Found:
    """The premise is taken to be possible."""
    scene = audit.scene(question.premise, names_in(*question.targets))
    if question.kind == "density":
        return _density(question, audit)
    if _has_points(scene.near):
        return Found(_on_pond(question, audit))
    if not _is_tabular(scene, scene.near):
        return _integrated(question, scene, audit)
    match question:
        case ("expectation", (Call("+" | "count" as op, terms),), premise):
            kind: Any = "expectation" if op == "+" else "probability"
            parts = [answer(Question(kind, (term,), premise), audit, exact, order) for term in terms]
            value, scale = sum(part.value for part in parts), sum(part.scale for part in parts)
            return Found(value, all(part.is_exact for part in parts), scale)
    tables = Tables(scene, scene.near, audit.spend)
    keys = list(map(tables.gate, question.targets))
    elimination = Elimination(tables, keys, order)
    exact = exact and not tables.is_rounded and elimination.cost(WHOLES) < BUDGET / 2
    arithmetic, weights = WHOLES if exact else LOGS, {}
    combinations = product(*(tables.values[key] for key in elimination.kept))
    for values, cell in zip(combinations, elimination.run(arithmetic).ravel().tolist()):
        audit.spend(15)
        row = tuple(values[elimination.kept.index(key)] for key in keys)
        weights[row if row[1:] else row[0]] = weight = arithmetic.as_fraction(cell)
        if weight and any(value is UNDEFINED for value in row):
            raise Rejected("what is asked has no value in a possible world")
    found = summary(question.kind, weights)
    return found._replace(is_exact=exact and found.is_exact)


def _on_pond(question: Question, audit: Audit) -> Any:
    from ponder.checker import ponds

    try:
        value = ponds.solve(question, audit)
    except ZeroDivisionError:
        raise Rejected("the premise is impossible") from None
    if value is None:
        raise Unchecked("the checker has no method of its own for this question about places")
    return value


def _refined(approximate: Callable[[float], Found], may_miss: bool) -> Found:
    """Ever finer approximations, until three agree or the budget is spent."""
    from ponder.checker.integrals import SPACINGS

    found: list[Found] = []
    for spacing in SPACINGS:
        try:
            found.append(approximate(spacing))
        except Unchecked:
            if len(found) < 3:
                raise
            break
        if len(found) >= 3 and _doubt(found) < TOLERANCE * max(map(abs, rows(found[-1].value).values())):
            break
    return found[-1]._replace(is_exact=False, doubt=_doubt(found), may_miss=may_miss)


def _doubt(found: Sequence[Found]) -> float:
    earlier, before, last = (rows(each.value) for each in found[-3:])
    far, near = (max(abs(other.get(key, 0) - last[key]) for key in last) for other in (earlier, before))
    return max(float(near), float(far) / 10, _NEGLIGIBLE)


def _some(weights: dict[Any, Fraction]) -> dict[Any, Fraction]:
    if not weights:
        raise Unchecked("the checker's integral finds no world that meets the premise")
    return weights


def _integrated(question: Question, scene: Scene, audit: Audit) -> Found:
    from ponder.checker.integrals import Integral

    integral = Integral(scene, scene.near, question, audit.spend)
    return _refined(
        lambda spacing: summary(question.kind, _some(integral.weights(spacing))), integral.is_bent
    )


def _density(question: Question, audit: Audit) -> Found:
    """The weight of the premise with the reading, over its weight without."""
    from ponder.checker.integrals import Integral

    scenes = [
        audit.scene(premise) for premise in (question.premise.assuming(*question.targets), question.premise)
    ]
    if any(audit.spec[name].kind == "point" for scene in scenes for name in scene.whole.free):
        raise Unchecked("the checker has no method of its own for this density")
    read, plain = (
        Integral(scene, scene.whole, Question("probability", (TRUE,)), audit.spend) for scene in scenes
    )

    def ratio(spacing: float) -> Found:
        return Found(sum(read.weights(spacing).values()) / sum(_some(plain.weights(spacing)).values()))

    return _refined(ratio, read.is_bent or plain.is_bent)


def is_possible(premise: Premise, audit: Audit) -> bool:
    scene = audit.scene(premise)
    is_plain = _is_tabular(scene, scene.whole)
    is_wide = any(len(scene.spec[name].states) > 100 for name in scene.whole.free)
    if (is_wide or not is_plain) and _turns_up(scene, audit.spend):
        return True
    if is_plain:
        try:
            return bool(Elimination(Tables(scene, scene.whole, audit.spend), (), audit.order).run(TRUTHS))
        except Unchecked:
            if _turns_up(scene, audit.spend):
                return True
            raise
    question = Question("probability", (TRUE,), premise)
    if _has_points(scene.whole):
        with suppress(Rejected):
            return bool(_on_pond(question, audit))
        return False
    from ponder.checker.integrals import SPACINGS, Integral

    integral = Integral(scene, scene.whole, question, audit.spend)
    if integral.weights(SPACINGS[0]):
        return True
    if integral.is_bent:
        raise Unchecked("the checker finds no world that meets the premise, but may have missed one")
    audit.lower("checked numerically")
    return False


def _turns_up(scene: Scene, spend: Callable[[float], None]) -> bool:
    """One world that meets the premise proves it possible, so a few are tried at random."""
    from ponder.checker.densities import log_density, random_value

    rng, turns = np.random.default_rng(0), 0

    def options(variable: Variable, world: World) -> Iterator[tuple[Any, None]]:
        nonlocal turns
        law, states = drawn_law(variable), variable.states
        for place in rng.choice(len(states) or _BRANCHES, min(len(states) or _BRANCHES, _BRANCHES), False):
            if (turns := turns - 1) > 0:
                spend(100 if law else 20)
                yield random_value(law, world, rng) if law else states[place], None

    def weigh(part: Part, world: World) -> Any:
        if isinstance(part, Variable) and (law := drawn_law(part)):
            return log_density(law, world[part.name], world) > -math.inf or None
        return scene.weight(part, world) or None

    for _ in range(_TRIES):
        turns = 3 * len(scene.whole.free) + 20
        with suppress(QuestionError):
            if next(grow(scene, scene.whole, options, weigh), None):
                return True
    return False


def fails_by_logic(proposition: Expr, scene: Scene, spend: Callable[[float], None]) -> bool:
    """Whether no states of its own variables make the proposition true."""
    names = [name for name in names_in(proposition) if name not in scene.known]
    if not all(scene.spec[name].states for name in names):
        return False
    with suppress(Unchecked):
        return not Elimination(Tables(scene, Region(names, [proposition]), spend), (), ()).run(TRUTHS)
    return False
