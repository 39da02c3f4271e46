"""Draws with no listed values, such as `normal` and `poisson`, of which a step uses only something finite.

Such a draw is never made. Each comparison that reads it is drawn in its place, and so is each value that is
handed on. The ordinary backends give their distributions.
"""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ponder.core.chains.transitions import Assignment, Transition
from ponder.core.derivations.values import from_log
from ponder.core.expressions import (
    NOW,
    RELATIONS,
    TRUTHS,
    Call,
    Const,
    Expr,
    Is,
    Premise,
    Question,
    State,
    Var,
    conjoin,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import equation
from ponder.core.model import CPD, Branch, Defined, Draw, Spec, Variable
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.continuous.count_tables import window
from ponder.inference.solver import Solver

_LISTED = "chance", "choice", "binomial", "hypergeometric"
_IDLE = "idle"  # the value of a reading that is not needed


@dataclass(frozen=True, eq=False)
class Reading(Defined):
    """An expression over the `unlisted` variables, given the `earlier` readings. A finding may have a
    density."""

    unlisted: tuple[Variable, ...]
    earlier: dict[str, Expr]
    label: str = ""  # a finding has none

    @cached_property
    def parents(self) -> tuple[str, ...]:
        read = {
            *names_in(self.expression, *self.earlier.values()),
            *(p for v in self.unlisted for p in v.parents),
        }
        return tuple(sorted(read.union(self.earlier).difference(v.name for v in self.unlisted)))

    def chances(
        self, states: Sequence[State], world: Mapping[str, State], numbers: NumberType
    ) -> dict[State, Scalar]:
        known = (Variable(name, (value,), Defined(Const(value))) for name, value in world.items())
        solver = Solver(Spec((*known, *self.unlisted)))
        premise = Premise(
            tuple(equation(e, world[name]) for name, e in self.earlier.items() if world[name] != _IDLE)
        )
        if not self.label:
            both, rest = (
                solver.weight(each, numbers) for each in (premise.assuming(self.expression), premise)
            )
            return {
                True: both.fraction / rest.fraction
                if both.fraction is not None
                else from_log(both.log - rest.log)
            }

        def chance(event: Expr) -> Scalar:
            if (found := solver.solve(Question("probability", (event,), premise), numbers)).kind != "exact":
                raise NotApplicable(f"the distribution of {self.label} in one step can only be approximated")
            return found.amount()

        with suppress(TooLarge):
            if not states:
                low, high = window(
                    self.expression, lambda kind, part: kind == "probability" and bool(chance(part))
                )
                states = range(low, high + 1)
            chances = {state: chance(equation(self.expression, state)) for state in states}
            if math.isclose(sum(map(float, chances.values())), 1):
                return chances
        raise NotApplicable(
            f"the state that one step hands to the next, {self.label}, is continuous or has no bound",
            hint="round it and give it a bound, as with floor, min and max; an early step needs neither",
        )


def with_readings(transition: Transition) -> Transition:
    """The same step with no unlisted draw in it."""
    needed = transition.labels
    unlisted: dict[str, Assignment] = {}
    readings: dict[str, Expr] = {}
    listed: list[Assignment] = []

    def read(part: Expr, states: tuple[State, ...], label: str) -> Expr:
        sources = [unlisted[name] for name in names_in(part) if name in unlisted]
        cpd = Reading(part, tuple(each.variable for each in unlisted.values()), dict(readings), label)
        variable = Variable(f"#reading {len(listed)}", states, cpd)
        guard = conjoin(each.guard for each in sources)
        listed.append(sources[0]._replace(variable=variable, guard=guard, otherwise=Const(_IDLE)))
        readings[variable.name] = part
        return Is(variable.name, (True,)) if states is TRUTHS else Var(variable.name)

    def compared(part: Expr) -> Expr | None:
        is_read = (
            type(part) is Call and part.op in RELATIONS and not unlisted.keys().isdisjoint(names_in(part))
        )
        return read(part, TRUTHS, str(part)) if is_read else None

    for each in transition.assignments:
        variable = each.variable
        if unlisted and type(variable.cpd) is Defined:
            variable = replace(variable, cpd=Defined(rewrite(variable.cpd.expression, compared)))
        if _is_unlisted(variable.cpd, unlisted):
            if NOW.name in variable.parents:
                raise NotApplicable(
                    f"{needed[variable.name]} takes values that cannot be listed from a run without end",
                    hint="ask how it compares with a number, or end the range at a number",
                )
            if variable.name not in needed and not variable.states:
                unlisted[variable.name] = each._replace(variable=variable)
                continue
            inner = f"#drawn {variable.name}"
            unlisted[inner] = each._replace(variable=replace(variable, name=inner))
            drawn = Var(inner) if variable.states else Call("+", (Var(inner), Const(0)))
            value = read(drawn, variable.states, needed.get(variable.name, variable.name))
            variable = replace(variable, cpd=Defined(value))
        listed.append(each._replace(variable=variable))
    factors = [
        f if unlisted.keys().isdisjoint(names_in(f)) else read(f, TRUTHS, "") for f in transition.factors
    ]
    return transition._replace(assignments=listed, factors=factors)


def _is_unlisted(cpd: CPD, others: Container[str]) -> bool:
    if isinstance(cpd, Branch) and (_is_unlisted(cpd.then, ()) or _is_unlisted(cpd.otherwise, ())):
        return True
    is_endless = isinstance(cpd, Draw) and cpd.family not in _LISTED
    return is_endless or any(parent in others for parent in cpd.parents)
