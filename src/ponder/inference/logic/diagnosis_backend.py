"""Answers about two-layer noisy-OR networks."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ponder.core.expressions import Is, Premise
from ponder.core.model import Table, Variable
from ponder.core.numbers.number_types import Scalar
from ponder.inference.backend import Backend, SolverTask
from ponder.inference.logic.diagnosis import Diagnosis, TwoLayers
from ponder.inference.logic.weights import SURE_SHARE, as_weight
from ponder.inference.relevance import marginal_variables
from ponder.inference.solutions import Diagnosed, Marginal, Solution, Weight

_OPERATIONS_PER_PRODUCT = 3  # of elimination, whose kernels are quicker than NumPy


class DiagnosisBackend(Backend):
    """It tells `compare` what it is about to spend, in operations of elimination."""

    def __init__(self, model: TwoLayers, compare: Callable[[float], None]) -> None:
        super().__init__(model.spec)
        self._model, self._compare, self._products = model, compare, 0.0

    def cost(self, task: SolverTask) -> None:
        """It is not registered, and so is never asked."""

    def weight(self, task: SolverTask) -> Weight:
        return as_weight(self._diagnosis(task.premise).weigh().total, task.numbers)

    def solve(self, task: SolverTask) -> Solution:
        return super().solve(task)._replace(working=Diagnosed())

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        """One reverse pass gives the causes. Each finding that is not known takes a pass of its own."""
        wanted = marginal_variables(self.spec, task.premise, ())
        causes = [variable.name for variable in wanted if type(variable.cpd) is Table]
        whole, joint = self._diagnosis(task.premise, causes).weigh(each_state=True)
        if not whole:
            task.solver.refuse(task.premise)
        found = {}
        for variable in wanted:
            weights = joint.get(variable.name) or self._each_state(variable, whole, task)
            found[variable.name] = {
                state: task.numbers.convert(min(weight / whole, 1))
                for state, weight in zip(variable.states, weights)
            }
        return found

    def _each_state(self, variable: Variable, whole: Scalar, task: SolverTask) -> list[Scalar]:
        """The first state, which for a finding is the dearer one, is mostly what the others leave."""
        first, *others = [task.premise.assuming(Is(variable.name, (state,))) for state in variable.states]
        weights = [self._diagnosis(premise).weigh().total for premise in others]
        left = whole - sum(weights)
        is_sure = task.numbers.is_exact or float(left / whole) > SURE_SHARE
        return [left if is_sure else self._diagnosis(first).weigh().total, *weights]

    def _diagnosis(self, premise: Premise, asked: Sequence[str] = ()) -> Diagnosis:
        return Diagnosis(self._model, premise, asked, self._on_plan)

    def _on_plan(self, products: float) -> None:
        self._products += products
        self._compare(self._products * _OPERATIONS_PER_PRODUCT)
