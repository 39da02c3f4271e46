"""Part of a model as tables over finite variables. A wide expression becomes a chain of gates."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ponder.checker.bounds import rounding_in
from ponder.checker.conditioned_model import Component, ConditionedModel, drawn_cpd
from ponder.checker.integrals.answers import weight_in
from ponder.checker.objections import OverBudget, Spend, Unchecked
from ponder.core.expressions import (
    COMPARISONS,
    Call,
    Const,
    Expr,
    Likelihood,
    Lookup,
    Number,
    Var,
    evaluate,
    names_in,
)
from ponder.core.model import Dealt, Defined, Joint, NoisyMax, Potential, Table, Variable
from ponder.core.model.parts import Part
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import QuestionError
from ponder.limits import MAX_CHECKED_CELLS

UNDEFINED = object()
_SMALL = 256
_FOLDED = frozenset({"and", "or", "+", "*", "min", "max", "count"})
_SO_FAR, _NEXT = Var("0"), Var("1")


class DenseFactor(NamedTuple):
    """`cells` are truths, floats or fractions. A factor with `totals` is divided by them, row by row."""

    scope: tuple[Hashable, ...]
    cells: np.ndarray
    totals: np.ndarray | None = None


class TabulatedModel:
    """`values[key]` lists what a variable can be. The model's go by name, and gates by number.

    `error` bounds the relative error in any world's weight. A finding rules out no world in which it has no
    value, and `guarded` lists the gates of those findings.
    """

    def __init__(self, model: ConditionedModel, component: Component, spend: Spend) -> None:
        self.spec, self.known, self.spend = model.spec, model.known, spend
        self.values: dict[Hashable, Sequence[Any]] = {name: (value,) for name, value in model.known.items()}
        self.values |= {name: self.spec[name].states for name in component.free}
        self.rank = {name: place for place, name in enumerate(component.free)}
        self.factors: list[DenseFactor] = []
        self.error = rounding_in(component.parts)
        self.guarded: list[Hashable] = []
        for part in component.parts:
            self.spend(50)
            self._add(part)

    def _factor(self, scope: Sequence[Hashable], cells: np.ndarray, totals: np.ndarray | None = None) -> None:
        self.factors.append(DenseFactor(tuple(scope), cells, totals))

    def _fresh(self, values: Sequence[Hashable]) -> int:
        self.values[len(self.values)] = values
        return len(self.values) - 1

    def _cells(self, keys: Sequence[Hashable]) -> int:
        return math.prod(len(self.values[key]) for key in keys)

    def _picks(self, name: str) -> list[int]:
        """The index of the state behind each of a variable's values."""
        place = {state: index for index, state in enumerate(self.spec[name].states)}
        if not place.keys() >= set(self.values[name]):
            raise Unchecked(f"{name} may have no value")
        return [place[value] for value in self.values[name]]

    def _require(self, key: Hashable, test: Callable[[Hashable], bool]) -> None:
        self.guarded += [key] * any(value is UNDEFINED for value in self.values[key])
        self._factor((key,), np.array([v is UNDEFINED or bool(test(v)) for v in self.values[key]]))

    def _add(self, part: Part) -> None:
        if isinstance(part, Expr):
            self._require(self.gate(part), bool)
        elif isinstance(part, Likelihood):
            self._factor((part.name,), np.array(part.weights, object)[self._picks(part.name)])
        elif isinstance(part, Potential):
            self._factor(part.names, part.weights[np.ix_(*map(self._picks, part.names))])
        else:
            self._add_cpd(part)

    def _add_cpd(self, variable: Variable) -> None:
        name = variable.name
        match cpd := variable.cpd:
            case Defined() if name in self.known:
                self._require(self.gate(cpd.expression), lambda value: value == self.known[name])
            case Defined():
                self._tabulate(_SO_FAR, {"0": self.gate(cpd.expression)}, name)
            case Table():
                rows = cpd.weights[np.ix_(*map(self._picks, cpd.parents), range(len(variable.states)))]
                self._factor((*cpd.parents, name), rows[..., self._picks(name)], rows)
            case Joint():
                row = self._fresh(range(len(cpd.rows)))
                self._factor((row,), cpd.weights)
                for column, member in zip(cpd.rows.T, cpd.names):
                    self._factor((row, member), column[:, None] == self._picks(member))
            case NoisyMax():
                self._add_noisy(variable, cpd)
            case Dealt():
                self._add_dealt(variable, cpd)
            case _ if drawn := drawn_cpd(variable):
                self._add_drawn(variable, (*drawn.parents, name))

    def _add_dealt(self, variable: Variable, cpd: Dealt) -> None:
        """The copies of this card, less the earlier cards that equal it, out of all that are left."""
        deck, name = cpd.deck, variable.name
        same = tuple(Call("=", (Var(earlier), Var(name))) for earlier in deck.names[: cpd.place])
        out = self.gate(Call("count", same)) if same else self._fresh((0,))
        rows = deck.copies[np.ix_(*map(self._picks, deck.parents), range(len(variable.states)))]
        left = np.maximum(rows[..., self._picks(name), None] - np.array(self.values[out], int), 0)
        totals = rows.sum(axis=-1)[..., None, None] - cpd.place
        shares = np.frompyfunc(Fraction, 2, 1)(left.astype(object), totals.astype(object))
        self._factor((*deck.parents, name, out), shares)

    def _add_drawn(self, variable: Variable, names: tuple[str, ...]) -> None:
        self.spend(500 * self._cells(names))
        worlds = (dict(zip(names, row)) for row in product(*(self.values[name] for name in names)))
        weights = [weight_in(variable, world) for world in worlds]
        if any(weight.low <= 0 < weight.high for weight in weights):
            raise Unchecked(f"the checker cannot work out the density of {variable.name}")
        self.error += Fraction(float(max((w.high / w.low - 1 for w in weights if w.high), default=0)))
        cells = np.array([weight.low for weight in weights], object)
        self._factor(names, cells.reshape([len(self.values[name]) for name in names]))

    def _add_noisy(self, variable: Variable, cpd: NoisyMax) -> None:
        """The strongest effect so far, one cause at a time."""
        (effects, leak), states = cpd.rows(FRACTIONS), range(len(variable.states))
        so_far = self._fresh(states)
        self._factor((so_far,), leak)
        for parent, effect in zip(cpd.parents, effects):
            cells = np.zeros((len(picks := self._picks(parent)), len(states), len(states)), object)
            for old in states:  # the strongest effect has the lowest index
                cells[:, old, :old], cells[:, old, old] = effect[picks, :old], effect[picks, old:].sum(axis=1)
            before, so_far = so_far, self._fresh(states)
            self._factor((parent, before, so_far), cells)
        self._factor((so_far, variable.name), np.array(states)[:, None] == self._picks(variable.name))

    def gate(self, expression: Expr, cap: Number | None = None) -> Hashable:
        """A variable that has the expression's value. A count need not go past `cap`."""
        names = names_in(expression)
        if isinstance(expression, Var):
            return expression.name
        if not expression.operands or len(names) < 2 or self._cells(names) <= _SMALL:
            return self._tabulate(expression, {name: name for name in names})
        match expression:
            case Call(op, (Call("count"), Const(number=limit))) if op in COMPARISONS:
                inputs = [self.gate(expression.operands[0], limit + 1), self.gate(expression.operands[1])]
            case Call(op, args) if op in _FOLDED:
                return self._fold(op, args, cap)
            case _:
                inputs = list(map(self.gate, expression.operands))
        holes = tuple(Var(str(place)) for place in range(len(inputs)))
        shape = Call(expression.op, holes) if isinstance(expression, Call) else expression
        shape = Lookup(holes[0], expression.keys, holes[1:]) if isinstance(expression, Lookup) else shape
        return self._tabulate(shape, {hole.name: key for hole, key in zip(holes, inputs)})

    def _fold(self, op: str, args: Sequence[Expr], cap: Number | None) -> Hashable:
        """In the order of the model, unless an operand may have no value and so needs those before it."""
        inputs = [
            (max((self.rank.get(n, 0) for n in names_in(arg)), default=0), self.gate(arg)) for arg in args
        ]
        if not any(value is UNDEFINED for _, key in inputs for value in self.values[key]):
            inputs.sort(key=lambda pair: pair[0])
        keys, step = [key for _, key in inputs], Call(op, (_SO_FAR, _NEXT))
        if op == "count":
            keys.insert(0, self._fresh((0,)))
            step = Call("+", (_SO_FAR, Call(op, (_NEXT,))))
            step = step if cap is None else Call("min", (step, Const(cap)))
        so_far = keys[0]
        for key in keys[1:]:
            so_far = self._tabulate(step, {"0": so_far, "1": key})
        return so_far

    def _tabulate(
        self, expression: Expr, inputs: Mapping[str, Hashable], output: Hashable = None
    ) -> Hashable:
        keys = list(dict.fromkeys(inputs.values()))
        if self._cells(keys) > MAX_CHECKED_CELLS / 30:
            raise OverBudget("an expression has more cases than the checker's budget allows")
        self.spend(30 + self._cells(keys) * (2 + len(expression.operands)))
        places = {name: keys.index(key) for name, key in inputs.items()}
        seen: dict[Hashable, int] = {}
        results = []
        for row in product(*(self.values[key] for key in keys)):
            world = {name: row[at] for name, at in places.items() if row[at] is not UNDEFINED}
            try:
                value: Hashable = evaluate(expression, world)
            except (KeyError, QuestionError):
                value = UNDEFINED
            results.append(seen.setdefault(value, len(seen)))
        if len(results) * len(seen) > MAX_CHECKED_CELLS:
            raise OverBudget("an expression has more cases than the checker's budget allows")
        self.spend(len(results) * len(seen) / 15)
        output = self._fresh(()) if output is None else output
        self.values[output] = list(seen)
        found = np.array(results).reshape([*(len(self.values[key]) for key in keys), 1])
        self._factor((*keys, output), found == np.arange(len(seen)))
        return output
