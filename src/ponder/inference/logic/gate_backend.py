"""Answers from a circuit: by decision diagrams, or by a search if the model is undirected."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from itertools import product

from ponder.core.expressions import Call, Real, Var, names_in
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, Scalar
from ponder.errors import NotApplicable
from ponder.inference.backend import CANCELLED, Backend, SolverTask
from ponder.inference.logic.builder import Builder, Race
from ponder.inference.logic.circuit import ALWAYS, NEVER, Circuit
from ponder.inference.logic.diagram import Diagram
from ponder.inference.logic.kernels import build, quickest
from ponder.inference.logic.modules import modules_of, simplified
from ponder.inference.logic.orders import heaviest_first
from ponder.inference.logic.search import Trace
from ponder.inference.logic.translation import Translation
from ponder.inference.logic.weights import as_share, as_weight
from ponder.inference.logic.width import greedy_cost
from ponder.inference.relevance import marginal_variables
from ponder.inference.solutions import Marginal, Solution, Weight, outcomes_in_order
from ponder.limits import MAX_OUTCOMES

_STEPS_PER_INPUT = 50  # that take as long as all that is done with a gate's input beforehand
_OPERATIONS_PER_STEP = 200  # of elimination, that take as long as one step of a conjunction


class GateBackend(Backend):
    """It tells `compare` from time to time what it has spent, in operations of elimination, and once that is
    worth while, how to estimate what elimination would spend."""

    def __init__(self, spec: Spec, compare: Callable[[float, Callable[[], float] | None], None]) -> None:
        super().__init__(spec)
        self._compare = compare

    def cost(self, task: SolverTask) -> None:
        """It is not registered, and so is never asked."""

    def weight(self, task: SolverTask) -> Weight:
        diagram, (evidence,) = self._diagram(task, translation := self._translation(task), [])
        return as_weight(translation.scale * diagram.probability(evidence), task.numbers)

    def probability(self, task: SolverTask) -> Solution:
        translation = self._translation(task)
        diagram, whole, (part,) = self._weighed(task, translation, [translation.truth(task.targets[0])])
        return as_share(part, whole, task.numbers)._replace(working=diagram.working)

    def distribution(self, task: SolverTask) -> Solution:
        translation = self._translation(task)
        cases, all_of = list(map(translation.cases, task.targets)), translation.circuit.all_of
        axes = [
            (isinstance(target, Var) and self.spec[target.name].states) or outcomes_in_order(own)
            for target, own in zip(task.targets, cases)
        ]
        if math.prod(map(len, axes)) > MAX_OUTCOMES:
            raise NotApplicable("the table has too many rows to weigh one by one")
        rows = list(product(*axes))
        literals = [all_of(own.get(value, NEVER) for own, value in zip(cases, row)) for row in rows]
        diagram, whole, parts = self._weighed(task, translation, literals)
        shares = (as_share(part, whole, task.numbers) for part in parts)
        table = Solution.of_rows(dict(zip(axes[0] if len(axes) == 1 else rows, shares)))
        return table._replace(working=diagram.working)

    def expectation(self, task: SolverTask) -> Solution:
        (target,), translation, is_exact = task.targets, self._translation(task), task.numbers.is_exact
        terms = target.args if isinstance(target, Call) and target.op in ("+", "count") else (target,)
        cases = [case for term in terms for case in translation.cases(term).items()]
        if any(isinstance(value, Real) for value, _ in cases):
            raise NotApplicable("the quantity has irrational values")
        cases = [case for case in cases if case[0]]
        diagram, whole, weights = self._weighed(task, translation, [literal for _, literal in cases])
        parts = [value * Fraction(weight / whole) for (value, _), weight in zip(cases, weights)]
        if not is_exact and abs(sum(parts)) < Fraction(CANCELLED) * sum(map(abs, parts)):
            return self.expectation(task._replace(numbers=FRACTIONS))._replace(fraction=None)
        mean = Solution.of(sum(parts, Fraction(0)))._replace(working=diagram.working)
        return mean if is_exact else mean._replace(fraction=None)

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        """Events come from the reverse pass. A gate takes a conjunction with the evidence, if there is
        any."""
        wanted = marginal_variables(self.spec, task.premise, ())
        translation = Translation(self.spec, task.premise, [v.name for v in wanted], task.numbers)
        cases = [translation.cases(Var(variable.name)) for variable in wanted]
        nodes = {literal >> 1 for own in cases for literal in own.values()}
        gates = sorted(2 * node for node in nodes if translation.circuit.inputs[node])
        diagram, (evidence, *roots) = self._diagram(task, translation, gates)
        whole = diagram.probability(evidence) or task.solver.refuse(task.premise)
        joint = {ALWAYS: whole, NEVER: 0, **diagram.with_events(evidence)}
        for gate, root in zip(gates, roots):
            joint[gate], joint[gate + 1] = diagram.both_ways(root, evidence)
        return {
            v.name: {s: task.numbers.convert(min(joint[own.get(s, NEVER)] / whole, 1)) for s in v.states}
            for v, own in zip(wanted, cases)
        }

    def _translation(self, task: SolverTask) -> Translation:
        return Translation(self.spec, task.premise, names_in(*task.targets), task.numbers)

    def _diagram(
        self, task: SolverTask, translation: Translation, literals: Sequence[int]
    ) -> tuple[Diagram | Trace, list[int]]:
        """With the roots that stand for the evidence and then for the literals."""
        circuit, given = translation.circuit, [translation.evidence, *literals]
        set_up, rough = _STEPS_PER_INPUT * circuit.size, cache(partial(greedy_cost, circuit, given))

        def compare(steps: int) -> None:
            self._compare(max(set_up, steps) * _OPERATIONS_PER_STEP, rough if steps > 2 * set_up else None)

        compare(0)
        if self.spec.potentials:
            return Trace(circuit, given[0], literals, task.numbers, compare), given
        modules = modules_of(circuit, roots := simplified(circuit, given))
        return Diagram(circuit, modules, Race(compare).winner(modules), task.numbers), roots

    def _weighed(
        self, task: SolverTask, translation: Translation, literals: Sequence[int]
    ) -> tuple[Diagram | Trace, Scalar, list[Scalar]]:
        """The probability of the evidence, and of each literal together with it."""
        diagram, (evidence, *roots) = self._diagram(task, translation, literals)
        whole = diagram.probability(evidence) or task.solver.refuse(task.premise)
        return diagram, whole, [diagram.probability(root, evidence) for root in roots]


def warm_up() -> None:
    """Load the compiled kernels now, by running each on a tiny circuit."""
    quickest(build, math.inf)
    circuit = Circuit()
    a, b, c = (circuit.event(Decimal(1), Decimal(1)) for _ in range(3))
    root = circuit.any_of([circuit.all_of([a, b]), circuit.all_of([b, c])])
    builder = Builder(modules := modules_of(circuit, [root]), heaviest_first, Race(lambda steps: None))
    builder.advance(100)
    builder.forget(builder.size)
    Diagram(circuit, modules, builder, FLOATS).with_events(root)
    Trace(circuit, root, [], FLOATS, lambda steps: None)
