"""One rewriting of a question, with a finite solver for each variant of its numbers."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from ponder.core.expressions import Question, names_in
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.weights import is_rational, log_of
from ponder.inference.continuous.blind_spots import JUST_MISSED
from ponder.inference.continuous.block_tables import not_rational
from ponder.inference.continuous.reduction import Reduction
from ponder.inference.continuous.refusals import too_faint
from ponder.inference.continuous.results import (
    VARIANTS,
    Accuracy,
    are_few_truths,
    around_mean,
    around_probability,
    standard_error,
)
from ponder.inference.solutions import Outcome, Solution
from ponder.inference.solver import Solver
from ponder.limits import FAINTEST_LOG


class Attempt:
    """Only an estimate has more than one variant; see `ponder.inference.continuous.monte_carlo`."""

    def __init__(self, reduction: Reduction, numbers: NumberType) -> None:
        self.reduction, self.numbers = reduction, numbers
        variants = VARIANTS if reduction.accuracy.kind == "estimate" else 1
        self.solvers = [Solver(reduction.spec(variant)) for variant in range(variants)]

    def check_faults(self) -> None:
        """Raise the error of any case that could not be solved, or weighed, and yet matters."""
        is_faint = any(table.is_faint for table in self.reduction.tables)
        if is_faint and -math.inf < self.solvers[-1].weight(self.reduction.premise).log < FAINTEST_LOG:
            raise too_faint()
        for table in (table for table in self.reduction.tables if table.faults):
            premise = self.reduction.premise
            if not are_few_truths(table.block.problem.outputs):
                # An unsolved case may have an outcome that meets the findings, though none listed does.
                ancestors = self.reduction.spec().ancestors
                apart = (f for f in premise.findings if table.block.name not in ancestors(names_in(f)))
                premise = premise._replace(findings=tuple(apart))
            for case, error in table.faults:
                if self.solvers[-1].weight(premise.assuming(*case)).log > -math.inf:
                    raise error

    @cached_property
    def logs(self) -> list[float]:
        """The premise's weight in each variant."""
        premise = self.reduction.premise
        logs = np.array([solver.weight(premise, self.numbers).log for solver in self.solvers])
        return (logs + log_of(self.reduction.scale)).tolist()

    @property
    def fraction(self) -> Fraction | None:
        """The premise's weight, if it is to be exact."""
        if not self.numbers.is_exact:
            return None
        for table in self.reduction.tables:
            if not is_rational(table.scale):
                raise not_rational(table.block)
        scale = self.reduction.scale
        total = self.solvers[0].weight(self.reduction.premise, self.numbers).fraction or 0
        return Fraction(total * scale) if isinstance(scale, (int, Fraction)) else None

    @property
    def relative_error(self) -> float:
        """The relative error that sampling leaves in the premise's weight."""
        if len(self.solvers) == 1 or self.logs[-1] == -math.inf:
            return 0.0
        if -math.inf in self.logs:
            return math.inf
        ratios = np.exp(np.minimum(np.array(self.logs) - self.logs[0], 100))
        return max(standard_error(ratios.tolist()), (float(ratios[:-1].max()) - 1) / JUST_MISSED)

    def solutions(self, question: Question) -> tuple[list[Solution], Accuracy]:
        """The answer in each variant that affects it, and the accuracy of the blocks that do."""
        reduction = self.reduction
        accuracy = reduction.accuracy_for(names_in(*reduction.targets))
        question = question._replace(targets=reduction.targets, premise=reduction.premise)
        solvers = self.solvers if accuracy.kind == "estimate" else self.solvers[:1]
        return [solver.solve(question, self.numbers) for solver in solvers], accuracy


def with_interval(kind: str, solutions: list[Solution], accuracy: Accuracy) -> Solution:
    """The answer with its kind and its interval."""
    first = solutions[0]
    if accuracy.kind == "exact":
        return first
    interval: tuple[float, float] | dict[Outcome, tuple[float, float]]
    if first.table is not None:
        tables = [solution.table or {} for solution in solutions]
        interval = {
            row: around_probability([t.get(row, 0.0) for t in tables], accuracy) for row in first.table
        }
    else:
        values = [solution.value or 0.0 for solution in solutions]
        interval = (around_mean if kind == "expectation" else around_probability)(values, accuracy)
    return first._replace(kind=accuracy.kind, interval=interval)
