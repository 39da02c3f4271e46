"""A model's utilities as a sum of small terms."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from ponder.analysis.decide.agenda import Agenda
from ponder.core.expressions import (
    TRUE,
    Const,
    Expr,
    Intervention,
    Is,
    Kind,
    Number,
    Premise,
    Question,
    State,
    Var,
    names_in,
)
from ponder.core.expressions.rewriting import weighted_terms
from ponder.core.model import Spec, UtilityFormula
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.errors import ImpossibleEvidence, TooLarge
from ponder.inference.solver import Solver
from ponder.limits import MAX_UTILITY_INTEGRALS


class Averaged(NamedTuple):
    """The expectation of a continuous term, for each combination of some variables' states."""

    parents: tuple[str, ...]
    values: np.ndarray
    kinds: set[Kind]


def formula_terms(spec: Spec, premise: Premise) -> dict[Expr, Number]:
    """The `maximize` formulas as a weighted sum, with definitions expanded. `TRUE` carries the constant."""
    terms: dict[Expr, Number] = defaultdict(Fraction)

    def add(expression: Expr, weight: Number) -> None:
        for share, term in weighted_terms(expression, weight):
            term, share = (TRUE, share * term.number) if isinstance(term, Const) else (term, share)
            terms[term] += share

    for utility in spec.utilities:
        if isinstance(utility, UtilityFormula):
            add(utility.expression, Fraction(1))
    defined = spec.definitions.keys() - premise.intervened
    for variable in reversed(spec.parents_first if terms else ()):
        if variable.name in defined and Var(variable.name) in terms:
            add(spec.definitions[variable.name], terms.pop(Var(variable.name)))
    return {term: weight for term, weight in terms.items() if weight}


def is_finite(term: Expr, spec: Spec) -> bool:
    return all(spec[name].kind == "finite" for name in names_in(term))


def supposing(spec: Spec, premise: Premise, states: Mapping[str, State]) -> Premise:
    """The premise with some choices made and some variables seen."""
    chosen = [name for name in states if spec[name].is_choice]
    findings = tuple(Is(name, (state,)) for name, state in states.items() if name not in chosen)
    return premise.plus(Premise(findings, (), tuple(Intervention(name, states[name]) for name in chosen)))


def average(term: Expr, solver: Solver, agenda: Agenda, numbers: NumberType) -> Averaged:
    """A continuous term, averaged given all that is known when it can last be affected.

    No policy can tell the term from that average, so either has the same expectation under each.
    """
    spec = solver.spec
    parents = tuple(agenda.known_at(agenda.last_cause_of(names_in(term))))
    shape = [len(spec[name].states) for name in parents]
    if math.prod(shape) > MAX_UTILITY_INTEGRALS:
        raise TooLarge(
            f"the utility {term} would be integrated in {math.prod(shape):,} situations;"
            f" the limit is {MAX_UTILITY_INTEGRALS:,}",
            hint="give its variables lists of states",
        )
    values: list[Scalar] = []
    kinds: set[Kind] = set()
    for states in product(*(spec[name].states for name in parents)):
        premise = supposing(spec, agenda.premise, agenda.first_options() | dict(zip(parents, states)))
        try:
            solution = solver.solve(Question("expectation", (term,), premise), numbers)
        except ImpossibleEvidence:
            values.append(Fraction(0))
        else:
            values.append(solution.fraction if numbers.is_exact else solution.value)
            kinds.add(solution.kind)
    return Averaged(parents, np.array(values, dtype=object).reshape(shape), kinds)
