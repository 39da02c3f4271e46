"""A model's distributions as one factor graph, which every question then shares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ponder.core.model import Choice, Defined, Joint, NoisyMax, Spec, Table, Variable, as_fractions
from ponder.core.numbers.balls import TINY
from ponder.core.numbers.decimals import holds_reals, scaled
from ponder.errors import TooLarge
from ponder.inference.discrete.compiler.circuit import Circuit, states_of
from ponder.inference.discrete.compiler.expressions import Translator
from ponder.inference.discrete.compiler.folds import Fold
from ponder.inference.discrete.compiler.terms import Term
from ponder.inference.discrete.factors import Factor
from ponder.inference.discrete.graph import FactorGraph
from ponder.limits import MAX_LOG_WEIGHT

_SAFE_BITS = 960
_SMALL_NOISY_TABLE = 256
_MANY_STATES = 256


class CompiledModel:
    """`number` lists the variables that are drawn, and the definitions on which some draw depends."""

    def __init__(self, spec: Spec, exact: bool) -> None:
        self.spec, self.exact = spec, exact
        self._circuit = circuit = Circuit()
        self._tables: dict[int, np.ndarray] = {}
        drawn = [variable for variable in spec.variables if not isinstance(variable.cpd, Defined)]
        read = {parent for v in drawn if not isinstance(v.cpd, Choice) for parent in v.parents}
        whole = {parent for v in drawn if isinstance(v.cpd, NoisyMax) for parent in v.parents}
        whole.update(name for potential in spec.potentials for name in potential.names)
        self.number = {
            v.name: circuit.variable(len(v.states))
            for v in spec.variables
            if not isinstance(v.cpd, Defined)
            or v.name in whole
            or (v.name in read and len(v.states) <= _MANY_STATES)
        }
        self._translator = Translator(spec, self.number, circuit)
        for potential in spec.potentials:
            circuit.factors.append(Factor(self._scope(potential.names), numbers(potential.weights, exact)))
        # Folds go last, so that they can follow the shape of everything else.
        for variable in [variable for variable in drawn if not self._add_plain(variable)]:
            self._add_folded(variable)
        if len(self.number) > len(drawn):
            for variable in spec.parents_first:
                if isinstance(variable.cpd, Defined) and variable.name in self.number:
                    self._equate(variable, self._translator.definition(variable.name))
        self.doubts = circuit.doubts
        self.graph = FactorGraph(circuit.sizes, circuit.factors, exact)
        del self._circuit, self._translator, self._tables

    def _scope(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple([self.number[name] for name in names])

    def _probabilities(self, cpd: Table | Joint) -> np.ndarray:
        """The members of a family share their weights, and so their probabilities."""
        key = id(cpd.weights)
        if key not in self._tables:
            is_rational = self.exact or cpd.weights.dtype == object
            if holds_reals(cpd.weights):
                self._tables[key] = numbers(cpd.weights, self.exact)
            else:
                self._tables[key] = numbers(cpd.fractions, self.exact) if is_rational else cpd.probabilities
        return self._tables[key]

    def _add_plain(self, variable: Variable) -> bool:
        cpd, child, factors = variable.cpd, self.number[variable.name], self._circuit.factors
        if isinstance(cpd, Table):
            if not all(parent in self.number for parent in cpd.parents):
                return False
            factors.append(Factor((*self._scope(cpd.parents), child), self._probabilities(cpd), child))
        elif isinstance(cpd, NoisyMax):
            if math.prod(map(len, cpd.effects)) * len(variable.states) > _SMALL_NOISY_TABLE:
                return False
            table = numbers(cpd.expanded(self.exact or cpd.leak.dtype == object), self.exact)
            factors.append(Factor((*self._scope(cpd.parents), child), table, child))
        elif isinstance(cpd, Joint) and variable.name == cpd.names[0]:
            self._add_joint(cpd)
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
        effects, leak = cpd.rows(self.exact or cpd.leak.dtype == object)
        terms = []
        for causes, table in [((), leak), *zip(zip(self._scope(cpd.parents)), effects)]:
            effect = circuit.variable(len(strengths))
            circuit.factors.append(Factor((*causes, effect), numbers(table, self.exact), effect))
            terms.append(Term((effect,), strengths))
        self._equate(variable, Fold("min", terms, variable.name, (variable.states.__getitem__,)))

    def _add_coarse_table(self, variable: Variable, cpd: Table) -> None:
        """Of a definition with many values, such as a count, keep only what the table tells apart."""
        table, scope, child = self._probabilities(cpd), [], self.number[variable.name]
        for axis, name in enumerate(cpd.parents):
            if name in self.number:
                scope.append(self.number[name])
                continue
            firsts: dict[Any, int] = {}
            rows = (tuple(row.flat) for row in np.moveaxis(table, axis, 0))
            first = {
                s: firsts.setdefault(row, i) for i, (s, row) in enumerate(zip(self.spec[name].states, rows))
            }
            kept = list(firsts.values())
            value = self._translator.read(self._translator.definition(name), first.__getitem__, name)
            scope += self._circuit.gate(
                self._circuit.defined(self._translator.folder.term(value)), kept
            ).scope
            table = table.take(kept, axis)
        self._circuit.factors.append(Factor((*scope, child), table, child))

    def _equate(self, variable: Variable, value: Term | Fold) -> None:
        term = self._circuit.defined(self._translator.folder.term(value), variable.states[0])
        self._circuit.define(self.number[variable.name], term.scope, states_of(term.values, variable.states))


def numbers(weights: np.ndarray, exact: bool) -> np.ndarray:
    """Fractions if they are asked for, or if a float could not hold some weight; else floats."""
    if weights.dtype != object:
        return as_fractions(weights) if exact else weights
    if holds_reals(weights):
        return _with_reals(weights, exact)
    return weights if exact or not all(map(_fits_a_float, weights.flat)) else weights.astype(np.float64)


def _with_reals(weights: np.ndarray, exact: bool) -> np.ndarray:
    """An exact graph answers nothing that hangs on an irrational weight, so there a rough one will do."""
    parts = list(map(scaled, weights.flat))
    mantissas, exponents = zip(*parts)
    if exact:
        rough = [mantissa * (TINY if exponent < 0 else 1) for mantissa, exponent in parts]
        return np.array(list(map(Fraction, rough)), dtype=object).reshape(weights.shape)
    if not (widest := max(map(abs, exponents))):
        return np.array(mantissas).reshape(weights.shape)
    if widest > MAX_LOG_WEIGHT / math.log(2):
        raise TooLarge(
            f"a probability or a weight lies beyond exp(±{MAX_LOG_WEIGHT:.0e})",
            hint="bound the power, as in exp(-min(x, 1e9))",
        )
    return weights


def _fits_a_float(weight: Any) -> bool:
    top, bottom = weight.as_integer_ratio()
    return abs(top.bit_length() - bottom.bit_length()) < _SAFE_BITS or not top
