"""Checking each formula of a model in every case of its parameters, and filling in the totals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ponder.core.expressions import (
    Expr,
    Is,
    Lookup,
    Premise,
    State,
    Value,
    Var,
    World,
    evaluate_number,
    names_in,
    negate,
    show_name,
    show_value,
)
from ponder.core.expressions.rewriting import ONE, ZERO
from ponder.core.model import Branch, Density, Draw, Free, Spec
from ponder.core.numbers.duck_arrays import Numbers
from ponder.errors import ModelError, PonderError, TooLarge, listing
from ponder.inference.continuous.normalisers import normaliser
from ponder.inference.sampling.forward import ForwardSampler
from ponder.inference.seeds import generator
from ponder.inference.solver import Solver
from ponder.limits import MAX_DENSITY_CASES

_TRIED_CASES = 12


def with_normalisers(spec: Spec) -> Spec:
    """The model with the totals of its proportional densities. A formula that is no density is an error."""
    normalisers = _Normalisers(spec)
    for variable in spec.parents_first:
        cpd = variable.cpd
        if (
            isinstance(cpd, (Draw, Branch))
            and (settled := normalisers.settled(variable.name, cpd, ())) is not cpd
        ):
            normalisers.variables[variable.name] = replace(variable, cpd=settled)
    variables = tuple(normalisers.variables.values())
    if variables == spec.variables:
        return spec
    return replace(spec, variables=variables).read_from(spec.source, spec.name, spec.overrides)


class _Normalisers:
    """Each variable is settled after its parents, which can then be drawn."""

    def __init__(self, spec: Spec) -> None:
        self.variables = dict(spec.by_name)
        self.tried: set[Density] = set()

    def settled(self, name: str, cpd: Draw | Branch, when: tuple[Expr, ...]) -> Draw | Branch:
        if isinstance(cpd, Branch):
            then = self.settled(name, cpd.then, (*when, cpd.condition))
            otherwise = self.settled(name, cpd.otherwise, (*when, negate(cpd.condition)))
            is_same = then is cpd.then and otherwise is cpd.otherwise
            return cpd if is_same else Branch(cpd.condition, then, otherwise)
        if type(density := cpd.family) is not Density:
            return cpd
        *given, total = cpd.parameters[: len(cpd.parameters) - density.member]
        try:
            found = self._total(
                Density(density.written, density.is_proportional), density.names or (name,), given, when
            )
        except PonderError as error:
            message = f"{listing(map(show_name, density.names or (name,)))}: {error.message}"
            raise (TooLarge if type(error) is TooLarge else ModelError)(
                message, density.place, error.hint
            ) from None
        return cpd if found == total else Draw(density, (*given, found, *cpd.parameters[len(given) + 1 :]))

    def _prior(self) -> Spec:
        """The model without evidence, in which any decision may be made."""
        return Spec(tuple(replace(v, cpd=Free()) if v.is_choice else v for v in self.variables.values()))

    def _total(
        self, density: Density, names: Sequence[str], given: list[Expr], when: tuple[Expr, ...]
    ) -> Expr:
        def total_in(world: World, is_possible: bool = False) -> Expr:
            try:
                return normaliser(density, names, tuple(evaluate_number(part, world) for part in given))
            except PonderError as error:
                findings = tuple(Is(parent, (cast(State, value),)) for parent, value in world.items())
                if (
                    not is_possible
                    and Solver(self._prior()).weight(Premise(findings + when)).log == -math.inf
                ):
                    return ZERO
                shown = (
                    f"{show_name(n)} = {f'{v:.6g}' if type(v) is float else show_value(v)}"
                    for n, v in world.items()
                )
                error.message += f" where {', '.join(shown)}" * bool(world)
                raise

        def by_cases(parents: Sequence[str], world: World) -> Expr:
            if not parents:
                return total_in(world)
            states = self.variables[parents[0]].states
            options = tuple(by_cases(parents[1:], {**world, parents[0]: state}) for state in states)
            return options[0] if len(set(options)) == 1 else Lookup(Var(parents[0]), states, options)

        parents = names_in(*given)
        if 0 < math.prod(len(self.variables[parent].states) for parent in parents) <= MAX_DENSITY_CASES:
            total = by_cases(parents, {})
            return total if density.is_proportional else ONE
        if density.is_proportional:
            raise PonderError(
                f"normalise needs parameters with at most {MAX_DENSITY_CASES} combinations of values",
                hint="divide the formula by its integral yourself",
            )
        if density not in self.tried:
            self.tried.add(density)
            worlds = ForwardSampler(self._prior(), Premise(when), parents).draw(
                50 * _TRIED_CASES, generator()
            )
            for row in np.flatnonzero(worlds.log_weights > -np.inf)[:_TRIED_CASES]:
                total_in({parent: _plain(worlds[parent][row]) for parent in parents}, is_possible=True)
        return ONE


def _plain(cell: Numbers) -> Value:
    if isinstance(cell, np.ndarray):
        return tuple(cell.tolist())
    return cell.item() if isinstance(cell, np.generic) else cell
