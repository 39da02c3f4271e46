"""Whether the data showed every case that a formula conditions on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import (
    FALSE,
    TRUE,
    Premise,
    Question,
    Var,
    World,
    negate,
    show_exactly,
    show_name,
)
from ponder.core.expressions.suppositions import setting
from ponder.core.model import Spec, Table
from ponder.errors import ImpossibleEvidence, NotIdentifiable, TooLarge
from ponder.inference.causes.estimands import Factor, Product, Quotient, Term, Total, free_in
from ponder.inference.causes.graph import Names
from ponder.inference.solver import Solver
from ponder.limits import MAX_OUTCOMES


class _Support(NamedTuple):
    """A cell is 0 where a formula is 0, and 1 where it is positive. Where it has no value, the cell is a
    larger number, which stands for the case that is missing."""

    names: Names
    cells: np.ndarray


class Positivity:
    """Works a formula out on the model without its gaps, in which choices are made at random."""

    def __init__(self, spec: Spec) -> None:
        random = {v.name: Table((), np.ones(len(v.states))) for v in spec.variables if v.is_choice}
        self.spec = spec.with_cpds(random, observations=()) if random or spec.observations else spec
        self.solver = Solver(self.spec)

    def require(self, formula: Product, known: World, ranging: Names) -> World:
        """The formula must have a value whatever states the `ranging` variables have. Any others that it
        mentions make no difference, and this gives states for them that will do."""
        spec, missing = self.spec, list[str]()
        spare = tuple(sorted(n for n in free_in(formula).difference(known, ranging) if spec[n].states))
        cell = (0,) * len(spare)
        if not all(map(self._is_positive, spec.ancestors(free_in(formula)))):
            found = self._of((Total(ranging, formula),), known, set(_conditions(formula)), missing)
            cells = np.broadcast_to(self._spread(found, spare), [len(spec[name].states) for name in spare])
            if not (cells == 1).any():
                raise NotIdentifiable(
                    "the data do not determine this effect: its formula needs the cases with "
                    f"{missing[cells.max() - 2] if cells.any() else _case(known)}, and there were none",
                    hint="learn from data that have such cases, or ask about a group that has them",
                )
            cell = tuple(np.argwhere(cells == 1)[0])
        return {name: spec[name].states[at] for name, at in zip(spare, cell)}

    def _is_positive(self, name: str) -> bool:
        variable = self.spec[name]
        return variable.gaps == FALSE and type(variable.cpd) is Table and bool(variable.cpd.weights.all())

    def _of(self, product: Product, known: World, read: set[str], missing: list[str]) -> _Support:
        return reduce(self._times, (self._factor(f, known, read, missing) for f in product), _ONE)

    def _factor(self, factor: Factor, known: World, read: set[str], missing: list[str]) -> _Support:
        """`read` has the variables that some term is conditioned on. The states of the others do not
        matter."""
        match factor:
            case Total(names, product):
                inner = {name: value for name, value in known.items() if name not in names}
                parts = [self._factor(each, inner, read, missing) for each in product]
                while around := _neighbours(names, parts):
                    name = min(around, key=lambda name: len(around[name]))
                    axes, cells = reduce(self._times, (part for part in parts if name in part.names))
                    summed = _Support(tuple(n for n in axes if n != name), cells.max(axes.index(name)))
                    parts = [*(part for part in parts if name not in part.names), summed]
                return reduce(self._times, parts, _ONE)
            case Term(names, given):
                gaps = [self.spec[name].gaps for name in sorted(self.spec.ancestors(names + given))]
                shown = Premise(tuple(negate(gap) for gap in gaps if gap != FALSE))
                kept = tuple(name for name in names if name in read or name in known)
                top, bottom = (self._shown(each, known, shown) for each in (kept + given, given))
            case Quotient(above, below):
                top, bottom = (self._of(side, known, read, missing) for side in (above, below))
                given = tuple(sorted(free_in(below)))
        codes = bottom.cells.copy()
        for cell in map(tuple, np.argwhere(codes == 0)):
            states = {name: self.spec[name].states[at] for name, at in zip(bottom.names, cell)}
            missing.append(_case({n: v for n in given if (v := states.get(n, known.get(n))) is not None}))
            codes[cell] = len(missing) + 1
        names, cells = self._times(top, bottom)
        undefined = self._spread(_Support(bottom.names, codes), names)
        return _Support(names, np.where(undefined > 1, undefined, cells))

    def _shown(self, names: Names, known: World, shown: Premise) -> _Support:
        listed = [name for name in names if self.spec[name].states]
        axes = tuple(name for name in listed if name not in known)
        premise = shown.assuming(*(setting(n, self.spec[n].states, known[n]) for n in listed if n in known))
        cells = np.zeros(self._shape(axes), int)
        with suppress(ImpossibleEvidence):
            question = Question("distribution", (*map(Var, axes), TRUE), premise)
            for row, chance in (self.solver.solve(question, seed=0).table or {}).items():
                cell = tuple(self.spec[name].states.index(row[at]) for at, name in enumerate(axes))
                cells[cell] |= chance > 0
        return _Support(axes, cells)

    def _shape(self, names: Names) -> list[int]:
        shape = [len(self.spec[name].states) for name in names]
        if prod(shape) > MAX_OUTCOMES:
            raise TooLarge(f"the formula for this effect has a table of more than {MAX_OUTCOMES:,} cases")
        return shape

    def _spread(self, part: _Support, names: Names) -> np.ndarray:
        cells = part.cells.transpose([part.names.index(name) for name in names if name in part.names])
        return cells.reshape([size if n in part.names else 1 for n, size in zip(names, self._shape(names))])

    def _times(self, one: _Support, other: _Support) -> _Support:
        names = tuple(dict.fromkeys(one.names + other.names))
        a, b = self._spread(one, names), self._spread(other, names)
        return _Support(names, np.where(np.minimum(a, b), np.maximum(a, b), 0))


_ONE = _Support((), np.ones((), int))


def _neighbours(names: Names, parts: list[_Support]) -> dict[str, set[str]]:
    around = defaultdict[str, set[str]](set)
    for part in parts:
        for name in filter(names.__contains__, part.names):
            around[name].update(part.names)
    return around


def _case(states: World) -> str:
    return " and ".join(f"{show_name(name)} = {show_exactly(state)}" for name, state in states.items())


def _conditions(product: Product) -> Iterator[str]:
    for factor in product:
        if isinstance(factor, Term):
            yield from factor.given
        else:
            yield from _conditions(
                factor.product if isinstance(factor, Total) else factor.top + factor.bottom
            )
