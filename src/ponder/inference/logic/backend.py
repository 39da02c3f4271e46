"""The backend for models that are mostly gates. It turns to elimination where that would be quicker."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import TypeVar

import numpy as np

from ponder.core.expressions import Call, Expr, Real, Var, names_in
from ponder.core.model.logic import MANY_GATES, nested_gates
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, Scalar
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.backend import CANCELLED, UNPLANNED, Backend, SolverTask
from ponder.inference.discrete.factors import Factor
from ponder.inference.logic.builder import Builder, race
from ponder.inference.logic.circuit import ALWAYS, NEVER, Circuit
from ponder.inference.logic.diagram import Diagram
from ponder.inference.logic.kernels import build, quickest
from ponder.inference.logic.modules import modules_of, simplified
from ponder.inference.logic.orders import heaviest_first
from ponder.inference.logic.translation import Translation
from ponder.inference.logic.weights import WIDE, as_share, as_weight
from ponder.inference.relevance import ancestry, marginal_variables
from ponder.inference.solutions import Diagrammed, Marginal, Outcome, Solution, Weight, outcomes_in_order
from ponder.limits import MAX_OUTCOMES
from ponder.runtime.collector import collector_paused

Found = TypeVar("Found")

_FIRST, _LAST = -1, 3 * UNPLANNED
_STEPS_BEFORE_PLANNING = 2_000_000  # about twice as long as it takes to plan an elimination
_OPERATIONS_PER_STEP = 200  # of elimination, that take as long as one step of a conjunction
_REVERSE_PASSES = 3


class _PreferEliminationError(Exception):
    """The diagrams have taken as long as elimination would."""


class LogicBackend(Backend):
    @cached_property
    def _gates(self) -> set[str]:
        return nested_gates(self.spec)

    def cost(self, task: SolverTask) -> float | None:
        if task.kind in ("density", "factors") or task.numbers not in (FLOATS, FRACTIONS):
            return None
        if self.spec.potentials:
            return None
        relevant = ancestry(self.spec, task.premise, self._asked(task))
        return _FIRST if len(self._gates & relevant) >= MANY_GATES else _LAST

    def _asked(self, task: SolverTask) -> Sequence[str]:
        if task.kind != "marginals":
            return names_in(*task.targets)
        return [variable.name for variable in marginal_variables(self.spec, task.premise, ())]

    def weight(self, task: SolverTask) -> Weight:
        return self._or_by_elimination(task, self._weight, lambda other: other.weight(task))

    def probability(self, task: SolverTask) -> Solution:
        return self._or_by_elimination(task, self._probability, lambda other: other.solve(task))

    def distribution(self, task: SolverTask) -> Solution:
        return self._or_by_elimination(task, self._distribution, lambda other: other.solve(task))

    def expectation(self, task: SolverTask) -> Solution:
        return self._or_by_elimination(task, self._expectation, lambda other: other.solve(task))

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        return self._or_by_elimination(task, self._marginals, lambda other: other.marginals(task))

    def _or_by_elimination(
        self, task: SolverTask, work: Callable[[_Job], Found], instead: Callable[[Backend], Found]
    ) -> Found:
        for may_hand_over in (self.cost(task) == _FIRST, False):
            try:
                with localcontext(WIDE), collector_paused():
                    return work(_Job(task, self._asked(task), may_hand_over))
            except _PreferEliminationError:
                pass  # the diagrams are freed before the tables are made
            with suppress(TooLarge):
                return instead(task.solver.backend("discrete"))
        raise AssertionError("the second turn is never handed over")

    def _weight(self, job: _Job) -> Weight:
        diagram, (evidence,) = job.diagram([])
        return as_weight(job.translation.scale * diagram.probability(evidence), job.task.numbers)

    def _probability(self, job: _Job) -> Solution:
        (found,), working = job.posteriors([job.translation.truth(job.task.targets[0])])
        return found._replace(working=working)

    def _distribution(self, job: _Job) -> Solution:
        targets, translation = job.task.targets, job.translation
        cases = list(map(translation.cases, targets))
        axes = [self._states(target) or outcomes_in_order(own) for target, own in zip(targets, cases)]
        if math.prod(map(len, axes)) > MAX_OUTCOMES:
            raise NotApplicable("the table has too many rows to weigh one by one")
        rows = list(product(*axes))
        all_of = translation.circuit.all_of
        found, working = job.posteriors([all_of(c.get(v, NEVER) for c, v in zip(cases, row)) for row in rows])
        return Solution.of_rows(dict(zip(axes[0] if len(axes) == 1 else rows, found)))._replace(
            working=working
        )

    def _expectation(self, job: _Job) -> Solution:
        (target,), task = job.task.targets, job.task
        is_sum = isinstance(target, Call) and target.op in ("+", "count")
        cases = [
            case
            for term in (target.operands if is_sum else [target])
            for case in job.translation.cases(term).items()
        ]
        if any(isinstance(value, Real) for value, _ in cases):
            raise NotApplicable("the quantity has irrational values")
        diagram, (evidence, *roots) = job.diagram([literal for _, literal in cases])
        whole = Fraction(job.possible(diagram.probability(evidence)))
        parts = [
            value * Fraction(diagram.probability(r, evidence)) for (value, _), r in zip(cases, roots) if value
        ]
        if not task.numbers.is_exact and abs(sum(parts)) < CANCELLED * sum(map(abs, parts)):
            return self.expectation(task._replace(numbers=FRACTIONS))._replace(fraction=None)
        mean = Solution.of(sum(parts) / whole)
        return mean._replace(
            fraction=mean.fraction if task.numbers.is_exact else None, working=diagram.working
        )

    def _states(self, target: Expr) -> Sequence[Outcome]:
        return self.spec[target.name].states if isinstance(target, Var) else ()

    def _marginals(self, job: _Job) -> dict[str, Marginal]:
        """Events come from the reverse pass. Each gate takes a conjunction with the evidence, if there is
        any."""
        translation, numbers = job.translation, job.task.numbers
        cases = {name: translation.cases(Var(name)) for name in self._asked(job.task)}
        nodes = {literal >> 1 for own in cases.values() for literal in own.values()}
        gates = sorted(2 * node for node in nodes if translation.circuit.inputs[node])
        diagram, (evidence, *roots) = job.diagram(gates)
        whole = job.possible(diagram.probability(evidence))
        joint = {ALWAYS: whole, NEVER: 0 * whole, **diagram.with_events(evidence)}
        for gate, root in zip(gates, roots):
            joint[gate], joint[gate + 1] = diagram.both_ways(root, evidence)
        return {
            name: {
                s: numbers.convert(min(joint[own.get(s, NEVER)] / whole, 1)) for s in self.spec[name].states
            }
            for name, own in cases.items()
        }


class _Job:
    """One task, from its circuit to its diagram."""

    def __init__(self, task: SolverTask, asked: Sequence[str], may_hand_over: bool) -> None:
        self.task, self._asked, self._may_hand_over = task, asked, may_hand_over
        self.translation = Translation(task.solver.spec, task.premise, asked, task.numbers)

    def diagram(self, literals: Sequence[int]) -> tuple[Diagram, list[int]]:
        """With the roots that stand for the evidence and then for the literals."""
        circuit = self.translation.circuit
        roots = simplified(circuit, [self.translation.evidence, *literals])
        modules = modules_of(circuit, roots)
        return Diagram(circuit, modules, race(modules, self._compare), self.task.numbers), roots

    def posteriors(self, literals: Sequence[int]) -> tuple[list[Solution], Diagrammed]:
        diagram, (evidence, *roots) = self.diagram(literals)
        whole = self.possible(diagram.probability(evidence))
        shares = [as_share(diagram.probability(root, evidence), whole, self.task.numbers) for root in roots]
        return shares, diagram.working

    def possible(self, probability: Scalar) -> Scalar:
        if not probability:
            self.task.solver.refuse(self.task.premise)
        return probability

    def _compare(self, steps: int) -> None:
        is_time = self._may_hand_over and steps > _STEPS_BEFORE_PLANNING
        if is_time and self._operations < steps * _OPERATIONS_PER_STEP:
            raise _PreferEliminationError

    @cached_property
    def _operations(self) -> float:
        task = self.task
        try:
            if task.kind not in ("marginals", "expectation"):
                return task.solver.compile(task.premise, task.targets).plan().operations
            compiled = task.solver.compile(task.premise, list(map(Var, self._asked)))
            # They count, but are never tabulated together.
            factors = [
                Factor((target,), np.ones(len(v))) for target, v in zip(compiled.targets, compiled.values)
            ]
            (whole := compiled.with_factors(*factors)).targets = ()
            return _REVERSE_PASSES * whole.plan().operations
        except TooLarge:
            return math.inf


def warm_up() -> None:
    """Load the compiled kernels now, by running each on a tiny circuit."""
    quickest(build, math.inf)
    circuit = Circuit()
    a, b, c = (circuit.event(Decimal(1), Decimal(1)) for _ in range(3))
    root = circuit.any_of([circuit.all_of([a, b]), circuit.all_of([b, c])])
    builder = Builder(modules := modules_of(circuit, [root]), heaviest_first, [])
    builder.advance(100)
    builder.forget(builder.size)
    Diagram(circuit, modules, builder, FLOATS).with_events(root)
