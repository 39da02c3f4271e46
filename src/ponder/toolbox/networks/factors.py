"""Variable elimination on a small network, with every factor and its table, as a textbook shows it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, outcome_key, write_number
from ponder.core.derivations.narration import numeral, phrase, summed, weighted_sum
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.labels import Outcome, outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Question, Var, World, names_in, show_name
from ponder.core.model import Joint, Spec, Variable, exactly
from ponder.core.model.parts import Part, scope_of
from ponder.errors import NotApplicable
from ponder.inference.world_weights import Weigh, is_drawn
from ponder.toolbox import wording
from ponder.toolbox.moves import Context, answer_from, defined_in, listed_outcomes, number_in, outcome_in
from ponder.toolbox.networks.case_layout import MOST_SUMMED, conditional, elided
from ponder.toolbox.networks.case_table import Case, proposition_of

_MOST_VARIABLES, _MOST_CELLS, _MOST_PARTS = 12, 64, 20
_MOST_NUMBERS = 12  # in the working of one entry


class Factor(NamedTuple):
    """A table over unknown variables. It is a part of the model, or the product of its `inputs` with at most
    one variable summed out."""

    number: int
    names: tuple[str, ...]
    cells: Mapping[Case, Fraction]
    part: Part | None = None
    inputs: tuple[Factor, ...] = ()
    summed: str | None = None

    def at(self, world: World) -> Fraction:
        return self.cells[tuple(world[name] for name in self.names)]

    @property
    def symbol(self) -> Math:
        return m.Application(f"f{self.number}", [phrase(Var(name)) for name in self.names])


def _cells(names: Sequence[str], spec: Spec, weigh: Weigh, known: World) -> dict[Case, Fraction]:
    if not 0 < math.prod(len(spec[name].states) for name in names) <= _MOST_CELLS:
        raise NotApplicable("a factor would be too large to show")
    with defined_in("worlds"):
        cases = product(*(spec[name].states for name in names))
        return {case: Fraction(exactly(weigh({**known, **dict(zip(names, case))}))) for case in cases}


def _terms(inputs: Sequence[Factor], world: World, name: str | None, spec: Spec) -> list[list[Fraction]]:
    """The factors of each term of one entry."""
    worlds = [{**world, name: state} for state in spec[name].states] if name else [world]
    return [[factor.at(each) for factor in inputs] for each in worlds]


def with_factors(goal: Question, context: Context) -> Step:
    """It raises `NotApplicable` unless the tables are few and small. The smallest product is summed first."""
    spec, locality = context.spec, context.locate(goal)
    free, parts, asked = locality.free, locality.parts, names_in(*goal.targets)
    is_small = 1 < len(free) <= _MOST_VARIABLES and len(parts) <= _MOST_PARTS and not set(free) <= set(asked)
    if not is_small or any(map(is_drawn, parts)) or context.is_rounded(goal) or goal.kind == "density":
        raise NotApplicable("the network is not a small one of exact tables")
    factors: list[Factor] = []

    def scope(some: Sequence[Factor]) -> list[str]:
        return [name for name in free if any(name in factor.names for factor in some)]

    def combined(inputs: Sequence[Factor], name: str | None) -> Factor:
        names = tuple(other for other in scope(inputs) if other != name)
        cells = _cells(names, spec, lambda world: sum(map(math.prod, _terms(inputs, world, name, spec))), {})
        factors.append(Factor(len(factors) + 1, names, cells, None, tuple(inputs), name))
        return factors[-1]

    for part in parts:
        names = tuple(name for name in free if name in scope_of(part))
        cells = _cells(names, spec, context.weigher(part), locality.known)
        factors.append(Factor(len(factors) + 1, names, cells, part))
    left, hidden = list(factors), [name for name in free if name not in asked]
    while hidden:
        buckets = {name: [factor for factor in left if name in factor.names] for name in hidden}
        name = min(hidden, key=lambda n: math.prod(len(spec[other].states) for other in scope(buckets[n])))
        hidden.remove(name)
        left = [*(factor for factor in left if name not in factor.names), combined(buckets[name], name)]
    last = left[0] if len(left) == 1 else combined(left, None)
    worlds = ((locality.known | dict(zip(last.names, case)), p) for case, p in last.cells.items() if p)
    with defined_in("cases"):
        outcomes = [(outcome_in(goal, world), weight) for world, weight in worlds]
    value = answer_from(goal, outcomes, listed_outcomes(goal, spec))
    if not isinstance(value, (Mapping, Fraction)):
        raise NotApplicable("the quantity is not rational in one of the cases")
    return Step(FactorElimination(factors, locality.known, outcomes), goal, value)


@dataclass
class FactorElimination(Rule):
    """P(X | e) ∝ Σ Π factors, with each sum moved as far inside the product as it can go."""

    name = "eliminate.order"
    factors: list[Factor]
    known: World
    outcomes: list[tuple[Outcome, Fraction]]  # of the last factor's rows that are possible

    def witness(self) -> Witness:
        made = [factor for factor in self.factors if factor.summed]
        rows = [{outcome_key(case): write_number(p) for case, p in factor.cells.items()} for factor in made]
        tables = [{"variables": list(factor.names), "rows": own} for factor, own in zip(made, rows)]
        return {"order": [factor.summed for factor in made], "factors": tables}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        blocks: list[Block] = [
            "Each table of the model that matters is a factor, once the known values are put in. To sum out "
            "a variable, multiply the factors that mention it and add up over its values."
        ]
        for factor in self.factors:
            blocks += [
                self._definition(factor),
                *elided(*self._table(factor, spec), labels=len(factor.names)),
            ]
        kind, weights = step.question.kind, [weight for _, weight in self.outcomes]
        if not (is_whole := sum(weights) == 1):
            blocks.append(
                wording.words(
                    "Normalise: divide {} by its total, {}.", self.factors[-1].symbol, summed(weights)
                )
            )
        if kind == "distribution" or len(weights) > MOST_SUMMED:
            return Narration("Variable elimination", *blocks)
        top = summed([weight for outcome, weight in self.outcomes if outcome])
        if kind == "expectation":
            top = weighted_sum((number_in(outcome), weight) for outcome, weight in self.outcomes)
        working = [top if is_whole else top / summed(weights)]
        return Narration("Variable elimination", *blocks, working=working)

    def _definition(self, factor: Factor) -> Inline:
        if factor.part is None:
            whole = wording.product(*(each.symbol for each in factor.inputs))
            if not factor.summed:
                return "Multiply what is left: ", m.Relation(factor.symbol, "=", whole)
            total = m.Summation(whole, phrase(Var(factor.summed)))
            return f"Sum out {show_name(factor.summed)}: ", m.Relation(factor.symbol, "=", total)
        if isinstance(factor.part, Expr):
            return factor.symbol, " is 1 where ", phrase(factor.part), " holds, and 0 elsewhere."
        if not isinstance(factor.part, Variable) or isinstance(factor.part.cpd, Joint):
            return factor.symbol, " is a table of weights from the model or the premise."
        own, *parents = (self._mention(name) for name in (factor.part.name, *factor.part.parents))
        return m.Relation(factor.symbol, "=", conditional([own], *parents))

    def _mention(self, name: str) -> Expr:
        return proposition_of([Var(name)], (self.known[name],)) if name in self.known else Var(name)

    def _table(self, factor: Factor, spec: Spec) -> tuple[list[Inline], list[list[Inline]]]:
        rows: list[list[Inline]] = []
        for case, weight in factor.cells.items():
            terms = _terms(factor.inputs, dict(zip(factor.names, case)), factor.summed, spec)
            working = m.Addition([m.Multiplication(list(map(numeral, term))) for term in terms])
            is_worked = 1 < len(terms) * len(factor.inputs) <= _MOST_NUMBERS
            cell = m.Relation(working, "=", numeral(weight)) if is_worked else numeral(weight)
            rows.append([*map(outcome_label, case), cell])
        return [*map(show_name, factor.names), f"f{factor.number}"], rows
