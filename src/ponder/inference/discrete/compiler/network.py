"""A model's distributions as one factor graph, which every question then shares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ponder.core.model import Choice, Dealt, Defined, Joint, NoisyMax, Spec, Table, Variable
from ponder.core.numbers.decimals import holds_reals
from ponder.core.numbers.number_types import FRACTIONS, NumberType
from ponder.inference.discrete.compiler.circuit import Circuit, states_of
from ponder.inference.discrete.compiler.deals import add_deal
from ponder.inference.discrete.compiler.expressions import Translator
from ponder.inference.discrete.compiler.folds import Fold
from ponder.inference.discrete.compiler.terms import Term
from ponder.inference.discrete.factors import Factor
from ponder.inference.discrete.graph import FactorGraph

_SMALL_TABLE = 256
_SMALL_NOISY_TABLE = 256
_MANY_STATES = 256
_SAFE_BITS = 900  # a share of such a whole does not underflow
_RATIONAL = frozenset({int, Fraction})


class CompiledModel:
    """`number` lists the variables that are drawn, and the definitions on which some draw depends."""

    def __init__(self, spec: Spec, numbers: NumberType) -> None:
        self.spec, self.numbers = spec, numbers
        self._circuit = circuit = Circuit(numbers=numbers)
        self._tables: dict[int, np.ndarray] = {}
        drawn = [variable for variable in spec.variables if not isinstance(variable.cpd, Defined)]
        read = {parent for v in drawn if not isinstance(v.cpd, Choice) for parent in v.parents}
        whole = {parent for v in drawn if isinstance(v.cpd, (NoisyMax, Dealt)) for parent in v.parents}
        whole.update(name for potential in spec.potentials for name in potential.names)
        self.number = {
            v.name: circuit.variable(len(v.states))
            for v in spec.variables
            if not isinstance(v.cpd, Defined)
            or v.name in whole
            or (v.name in read and len(v.states) <= _MANY_STATES)
        }
        self.untabulated: set[str] = set()  # cards that no question on these factors may depend on
        self._translator = Translator(spec, self.number, circuit)
        for potential in spec.potentials:
            circuit.factors.append(Factor(self._scope(potential.names), numbers.table(potential.weights)))
        # Folds go last, so that they can follow the shape of everything else.
        for variable in [variable for variable in drawn if not self._add_plain(variable)]:
            self._add_folded(variable)
        if len(self.number) > len(drawn):
            for variable in spec.parents_first:
                if isinstance(variable.cpd, Defined) and variable.name in self.number:
                    self._equate(variable, self._translator.definition(variable.name))
        self.guards = circuit.guards
        self.graph = FactorGraph(circuit.sizes, circuit.factors, numbers)
        del self._circuit, self._translator, self._tables

    def _scope(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple([self.number[name] for name in names])

    def _normaliser(self, weights: np.ndarray) -> NumberType:
        """Weights that were written as fractions are divided before they are rounded, lest they underflow."""
        return FRACTIONS if weights.dtype == object and not self.numbers.is_exact else self.numbers

    def _probabilities(self, cpd: Table | Joint) -> np.ndarray:
        """The members of a family share their weights, and so their probabilities."""
        key = id(cpd.weights)
        if key not in self._tables and (table := self._in_floats(cpd.weights)) is not None:
            self._tables[key] = table
        elif key not in self._tables:
            is_irrational = holds_reals(cpd.weights)  # then the rows already sum to 1
            rows = cpd.weights if is_irrational else cpd.normalised(self._normaliser(cpd.weights))
            self._tables[key] = self.numbers.table(rows)
        return self._tables[key]

    def _in_floats(self, weights: np.ndarray) -> np.ndarray | None:
        """A small table of fractions, divided in whole numbers. A model may have thousands of them."""
        if self.numbers.is_exact or weights.dtype != object or weights.size > _SMALL_TABLE:
            return None
        if not _RATIONAL.issuperset(map(type, cells := weights.ravel().tolist())):
            return None
        width, shares = weights.shape[-1], list[float]()
        for start in range(0, len(cells), width):
            ratios = [cell.as_integer_ratio() for cell in cells[start : start + width]]
            common = math.lcm(*[bottom for _, bottom in ratios])
            parts = [top * (common // bottom) for top, bottom in ratios]
            if (whole := sum(parts)).bit_length() > _SAFE_BITS:
                return None
            shares += [part / whole for part in parts]
        return np.array(shares).reshape(weights.shape)

    def _add_plain(self, variable: Variable) -> bool:
        cpd, child, factors = variable.cpd, self.number[variable.name], self._circuit.factors
        if isinstance(cpd, Table):
            if not all(parent in self.number for parent in cpd.parents):
                return False
            factors.append(Factor((*self._scope(cpd.parents), child), self._probabilities(cpd), child))
        elif isinstance(cpd, NoisyMax):
            if math.prod(map(len, cpd.effects)) * len(variable.states) > _SMALL_NOISY_TABLE:
                return False
            table = self.numbers.table(cpd.expanded(self._normaliser(cpd.leak)))
            factors.append(Factor((*self._scope(cpd.parents), child), table, child))
        elif isinstance(cpd, Joint) and variable.name == cpd.names[0]:
            self._add_joint(cpd)
        elif isinstance(cpd, Dealt) and cpd.place == 0:
            self.untabulated.update(add_deal(cpd.deck, self.number, self._circuit, self.numbers))
        return True

    def _add_joint(self, cpd: Joint) -> None:
        """A dense table, or where most rows are absent, a hidden row that settles each variable."""
        circuit, scope, weights = self._circuit, self._scope(cpd.names), self._probabilities(cpd)
        shape = [circuit.size_of(variable) for variable in scope]
        if math.prod(shape) <= len(weights) * sum(shape):
            table = np.zeros(shape, dtype=weights.dtype)
            table[tuple(cpd.rows.T)] = weights
            circuit.factors.append(Factor(scope, table))
            return
        row = circuit.variable(len(weights))
        circuit.factors.append(Factor((row,), weights, row))
        for variable, states in zip(scope, cpd.rows.T.tolist()):
            circuit.define(variable, (row,), states)

    def _add_folded(self, variable: Variable) -> None:
        if isinstance(variable.cpd, NoisyMax):
            self._add_noisy_max(variable, variable.cpd)
        elif isinstance(variable.cpd, Table):
            self._add_coarse_table(variable, variable.cpd)

    def _add_noisy_max(self, variable: Variable, cpd: NoisyMax) -> None:
        circuit, strengths = self._circuit, range(len(variable.states))
        terms, normaliser = [], self._normaliser(cpd.leak)
        for causes, weights in [((), cpd.leak), *zip(zip(self._scope(cpd.parents)), cpd.effects)]:
            if (table := self._in_floats(weights)) is None:
                table = self.numbers.table(normaliser.normalised(weights))
            effect = circuit.variable(len(strengths))
            circuit.factors.append(Factor((*causes, effect), table, effect))
            terms.append(Term((effect,), strengths))
        self._equate(variable, Fold("min", terms, variable.name, (variable.states.__getitem__,)))

    def _add_coarse_table(self, variable: Variable, cpd: Table) -> None:
        """Of a definition with many values, such as a count, keep only what the table tells apart."""
        table, scope, child = self._probabilities(cpd), [], self.number[variable.name]
        for axis, name in enumerate(cpd.parents):
            if name in self.number:
                scope.append(self.number[name])
                continue
            firsts: dict[tuple[object, ...], int] = {}
            rows = (tuple(row.flat) for row in np.moveaxis(table, axis, 0))
            first = {
                s: firsts.setdefault(row, i) for i, (s, row) in enumerate(zip(self.spec[name].states, rows))
            }
            kept = list(firsts.values())
            value = self._translator.read(self._translator.definition(name), first.__getitem__, name)
            scope += self._circuit.gate(self._circuit.defined(self._translator.folds.term(value)), kept).scope
            table = table.take(kept, axis)
        self._circuit.factors.append(Factor((*scope, child), table, child))

    def _equate(self, variable: Variable, value: Term | Fold) -> None:
        term = self._circuit.defined(self._translator.folds.term(value), variable.states[0])
        self._circuit.define(self.number[variable.name], term.scope, states_of(term.values, variable.states))
