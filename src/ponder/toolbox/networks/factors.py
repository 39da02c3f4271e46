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
from ponder.core.documents.labels import outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Question, Value, Var, World, names_in, show_name
from ponder.core.model import Joint, Spec, Variable, exactly
from ponder.core.model.parts import Part, scope_of
from ponder.errors import NotApplicable, QuestionError
from ponder.inference.world_weights import is_drawn
from ponder.toolbox.moves import Context, number_in, outcome_in
from ponder.toolbox.networks.case_layout import MOST_SUMMED, conditional, elided
from ponder.toolbox.networks.case_table import Case, listed_outcomes, proposition_of, summary
from ponder.toolbox.networks.worlds import WeightedWorld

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


def _worlds(names: Sequence[str], spec: Spec) -> list[dict[str, Value]]:
    if not 0 < math.prod(len(spec[name].states) for name in names) <= _MOST_CELLS:
        raise NotApplicable("a factor would be too large to show")
    return [dict(zip(names, row)) for row in product(*(spec[name].states for name in names))]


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
        cells: dict[Case, Fraction] = {
            tuple(world.values()): Fraction(sum(map(math.prod, _terms(inputs, world, name, spec))))
            for world in _worlds(names, spec)
        }
        factors.append(Factor(len(factors) + 1, names, cells, None, tuple(inputs), name))
        return factors[-1]

    try:
        for part in parts:
            names, weigh = tuple(name for name in free if name in scope_of(part)), context.weigher(part)
            cells: dict[Case, Fraction] = {
                tuple(w.values()): Fraction(exactly(weigh(locality.known | w))) for w in _worlds(names, spec)
            }
            factors.append(Factor(len(factors) + 1, names, cells, part))
    except QuestionError as error:
        raise NotApplicable(f"in one of the worlds, {error.message}") from None
    left, hidden = list(factors), [name for name in free if name not in asked]
    while hidden:
        buckets = {name: [factor for factor in left if name in factor.names] for name in hidden}
        name = min(hidden, key=lambda n: math.prod(len(spec[other].states) for other in scope(buckets[n])))
        hidden.remove(name)
        left = [*(factor for factor in left if name not in factor.names), combined(buckets[name], name)]
    last = left[0] if len(left) == 1 else combined(left, None)
    total = sum(last.cells.values())
    worlds = [
        WeightedWorld(locality.known | dict(zip(last.names, case)), (weight / total,))
        for case, weight in last.cells.items()
        if weight
    ]
    value = summary(goal, worlds).value
    if isinstance(value, Mapping):
        value = {**dict.fromkeys(listed_outcomes(goal, spec), Fraction(0)), **value}
    return Step(FactorElimination(factors, locality.known), goal, value)


@dataclass
class FactorElimination(Rule):
    """P(X | e) ∝ Σ Π factors, with each sum moved as far inside the product as it can go."""

    name = "eliminate.order"
    factors: list[Factor]
    known: World

    def witness(self) -> Witness:
        made = [factor for factor in self.factors if factor.summed]
        tables = [
            {
                "variables": list(f.names),
                "rows": {outcome_key(c): write_number(p) for c, p in f.cells.items()},
            }
            for f in made
        ]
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
        last, question = self.factors[-1], step.question
        weights = [weight for weight in last.cells.values() if weight]
        is_whole = sum(weights) == 1
        blocks.append(
            ("Normalise: divide ", last.symbol, " by its total, ", summed(weights), ".") * (not is_whole)
        )
        if question.kind == "distribution" or len(weights) > MOST_SUMMED:
            return Narration("Variable elimination", *blocks)
        outcomes = [
            (outcome_in(question, {**self.known, **dict(zip(last.names, case))}), weight)
            for case, weight in last.cells.items()
            if weight
        ]
        top = summed([weight for outcome, weight in outcomes if outcome])
        if question.kind == "expectation":
            top = weighted_sum((number_in(outcome), weight) for outcome, weight in outcomes)
        return Narration(
            "Variable elimination", *blocks, working=[top if is_whole else top / summed(weights)]
        )

    def _definition(self, factor: Factor) -> Inline:
        if factor.part is None:
            symbols = [each.symbol for each in factor.inputs]
            whole = m.Multiplication(symbols) if symbols[1:] else symbols[0]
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
