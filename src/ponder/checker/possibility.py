"""Whether a premise has any probability."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ponder.checker.answers import has_points, is_tabular, require_values
from ponder.checker.conditioned_model import Component, ConditionedModel, Part, World, drawn_cpd
from ponder.checker.elimination import TRUTHS, Elimination
from ponder.checker.saved_steps import Unchecked
from ponder.checker.tables import CheckerTables
from ponder.checker.worlds import grow
from ponder.core.expressions import TRUE, Expr, Premise, Question, evaluate, evaluate_number, names_in
from ponder.core.model import Branch, Draw, Variable
from ponder.core.regions import as_region
from ponder.errors import QuestionError

if TYPE_CHECKING:
    from ponder.checker.audit import Audit

_TRIES, _BRANCHES = 30, 6


def is_possible(premise: Premise, audit: Audit) -> bool:
    scene = audit.scene(premise)
    is_plain = is_tabular(scene, scene.whole)
    is_wide = any(len(scene.spec[name].states) > 100 for name in scene.whole.free)
    if (is_wide or not is_plain) and _turns_up(scene, audit.spend):
        return True
    if is_plain and not has_points(scene.whole):
        try:
            tables = CheckerTables(scene, scene.whole, audit.spend)
            require_values(tables, audit.order)
            return bool(Elimination(tables, (), audit.order).run(TRUTHS))
        except Unchecked:
            if _turns_up(scene, audit.spend):
                return True
            raise
    if has_points(scene.whole):
        from ponder.checker import geometry as ponds

        is_found = is_plain and _turns_up(scene, audit.spend)
        return is_found or bool(ponds.weights(Question("probability", (TRUE,), premise), audit)[0])
    from ponder.checker.integrals.answers import has_weight

    return has_weight(scene, audit)


def _turns_up(scene: ConditionedModel, spend: Callable[[float], None]) -> bool:
    """One world that meets the premise proves it possible, so a few are tried at random, in exact numbers."""
    from ponder.checker.integrals.answers import weight_in

    rng, turns = np.random.default_rng(0), 0

    def options(variable: Variable, world: World) -> Iterator[tuple[Any, None]]:
        nonlocal turns
        cpd, states = drawn_cpd(variable), variable.states
        for place in rng.choice(len(states) or _BRANCHES, min(len(states) or _BRANCHES, _BRANCHES), False):
            if (turns := turns - 1) > 0:
                spend(20)
                value = (
                    _random_value(_picked(cpd, world), world, rng) if cpd and not states else states[place]
                )
                if not cpd or weigh(variable, {**world, variable.name: value}):
                    yield value, None

    def weigh(part: Part, world: World) -> Any:
        if not (isinstance(part, Variable) and (cpd := drawn_cpd(part))):
            return scene.weight(part, world) or None
        spend(300)
        if part.kind == "point":
            return (
                as_region(evaluate(_picked(cpd, world).parameters[0], world)).contains(world[part.name])
                or None
            )
        return weight_in(part, {name: world[name] for name in (*cpd.parents, part.name)}).low > 0 or None

    for _ in range(_TRIES):
        turns = 3 * len(scene.whole.free) + 20
        with suppress(QuestionError, ArithmeticError, ValueError):
            if next(grow(scene, scene.whole, options, weigh), None):
                return True
    return False


def _picked(cpd: Draw | Branch, world: World) -> Draw:
    while isinstance(cpd, Branch):
        cpd = cpd.then if evaluate(cpd.condition, world) else cpd.otherwise
    return cpd


def _random_value(cpd: Draw, world: World, rng: np.random.Generator) -> Any:
    if cpd.family == "point":
        return tuple(map(_generic, as_region(evaluate(cpd.parameters[0], world)).sample(1, rng)[0].tolist()))
    parameters = [evaluate_number(parameter, world) for parameter in cpd.parameters]
    numbers = [int(n) if cpd.family == "binomial" and n == int(n) else float(n) for n in parameters]
    if cpd.family in ("exponential", "gamma"):
        numbers[-1] = 1 / numbers[-1]
    value = getattr(rng, cpd.family)(*numbers)
    return _generic(value) if isinstance(value, float) else int(value)


def _generic(number: float) -> Fraction:
    """With further digits that nobody can foresee, so that it meets no premise of probability 0."""
    digits = Fraction(1 + secrets.randbits(64), 2**128)
    return Fraction(number) * (1 - digits) or digits


def fails_by_logic(proposition: Expr, scene: ConditionedModel, spend: Callable[[float], None]) -> bool:
    """Whether no states of its own variables make the proposition true."""
    names = [name for name in names_in(proposition) if name not in scene.known]
    if not all(scene.spec[name].states for name in names):
        return False
    with suppress(Unchecked):
        return not Elimination(CheckerTables(scene, Component(names, [proposition]), spend), (), ()).run(
            TRUTHS
        )
    return False
