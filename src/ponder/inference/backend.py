"""What a way of answering questions has to provide.

A backend needs two methods: `cost` and `weight`. Everything else follows from the weights of premises, and
a backend overrides whatever it can do better. Any method may raise `NotApplicable` or `TooLarge`, and the
solver then tries the next backend.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Literal, NamedTuple, NoReturn

from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Is,
    Premise,
    Question,
    Real,
    Var,
    conjuncts,
    evaluate,
    names_in,
)
from ponder.core.expressions.questions import QuestionKind
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType, Scalar
from ponder.errors import NotApplicable, QuestionError
from ponder.inference import conflicts
from ponder.inference.relevance import marginal_variables, open_choices
from ponder.inference.seeds import Seed
from ponder.inference.solutions import Marginal, Outcome, Solution, Weight, outcomes_in_order
from ponder.limits import MAX_OUTCOMES

if TYPE_CHECKING:
    from ponder.inference.discrete.compiled_query import CompiledQuery
    from ponder.inference.solver import Solver

# The cost quoted by a backend that cannot tell without planning. It stands for about a second's operations.
UNPLANNED = 1e9

CANCELLED = 1e-3  # a mean below this share of its terms has lost too many digits in floats


class SolverTask(NamedTuple):
    """What a backend is asked to do. Of the kinds of `Question`, it gets only the basic ones.

    `solver` is the one that asks, and answers any smaller questions that the backend has.
    """

    kind: QuestionKind | Literal["weight", "marginals", "conflict", "factors"]
    targets: tuple[Expr, ...]
    premise: Premise
    solver: Solver
    numbers: NumberType = FLOATS
    samples: int | None = None
    seed: Seed = None

    @property
    def question(self) -> Question:
        assert self.kind in ("probability", "distribution", "expectation", "density")
        return Question(self.kind, self.targets, self.premise)


class Backend(ABC):
    """One is made for each model, and shared between threads. The model's observations hold in every task."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @abstractmethod
    def cost(self, task: SolverTask) -> float | None:
        """Roughly how many operations the task would take, or None if this backend does not apply.

        It is asked before every task, so it has to be quick. Quote less than `UNPLANNED` to be tried before
        variable elimination, and more to be tried when that gives up.
        """

    def weight(self, task: SolverTask) -> Weight:
        """The total weight of the worlds in which the premise holds."""
        raise NotApplicable("this backend cannot weigh a premise")

    def solve(self, task: SolverTask) -> Solution:
        """The answer to a question."""
        if not self.spec.ancestors(names_in(*task.targets)).isdisjoint(open_choices(self.spec, task.premise)):
            raise NotApplicable("the question depends on a choice that has not been made")
        if task.kind == "probability":
            return self.probability(task)
        if task.kind == "distribution":
            return self.distribution(task)
        if task.kind == "expectation":
            return self.expectation(task)
        raise NotApplicable("this backend cannot find a density")

    def probability(self, task: SolverTask) -> Solution:
        """P(conclusion | premise) is the weight of both, over the weight of the premise."""
        return next(self._probabilities(task, [conjuncts(task.targets[0])]))

    def distribution(self, task: SolverTask) -> Solution:
        """The probability of each combination of the targets' values."""
        axes = list(map(self.values, task.targets))
        if math.prod(map(len, axes)) > MAX_OUTCOMES:
            raise NotApplicable("the table has too many rows to weigh one by one")
        rows = list(product(*axes))
        found = self._probabilities(task, [list(map(_equals, task.targets, row)) for row in rows])
        return Solution.of_rows(dict(zip(axes[0] if len(axes) == 1 else rows, found)))

    def expectation(self, task: SolverTask) -> Solution:
        """The mean of a sum is the sum of the means of its terms, each of which comes from its
        distribution."""
        (target,), parts = task.targets, list[Scalar]()
        for term in target.args if isinstance(target, Call) and target.op == "+" else (target,):
            table = self.distribution(task._replace(kind="distribution", targets=(term,))).table or {}
            if Real in map(type, table):
                raise NotApplicable("the quantity has irrational values")
            parts += [value * chance for value, chance in table.items()]
        if task.numbers.is_exact:
            return Solution.of(sum(parts, task.numbers.zero))
        if abs(mean := math.fsum(parts)) > CANCELLED * math.fsum(map(abs, parts)):
            return Solution.of(mean)
        try:
            return self.expectation(task._replace(numbers=FRACTIONS))._replace(fraction=None)
        except QuestionError:
            raise NotApplicable("the terms of the mean cancel, and their weights are not rational") from None

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        """The distribution of every variable that has listed states and depends on no open choice."""
        wanted = marginal_variables(self.spec, task.premise, open_choices(self.spec, task.premise))
        tasks = {v.name: task._replace(kind="distribution", targets=(Var(v.name),)) for v in wanted}
        return {name: self.solve(alone).marginal() for name, alone in tasks.items()}

    def refuse(self, task: SolverTask) -> NoReturn:
        """Raise `ImpossibleEvidence`, with a minimal conflict, for a premise of weight 0."""
        unobserved = task.solver.without_observations

        def is_possible(part: Premise) -> bool:
            try:
                return unobserved.weight(part).log > -math.inf
            except QuestionError:  # a finding may have no value without the others, which is no conflict
                return True

        conflicts.refuse(task.premise, self.spec, is_possible)

    def compile(self, task: SolverTask, free_choices: bool) -> CompiledQuery:
        """The premise and the targets as factors, for the analyses that work on those."""
        raise NotApplicable("this backend does not work with factors")

    def values(self, expression: Expr) -> Sequence[Outcome]:
        """The values that an expression may take, in the order of a distribution's rows."""
        states = {name: self.spec[name].states for name in names_in(expression)}
        if not 0 < math.prod(map(len, states.values())) <= MAX_OUTCOMES:
            raise NotApplicable(f"{expression} has too many values to list")
        if isinstance(expression, Var):
            return states[expression.name]
        try:
            return outcomes_in_order(
                [evaluate(expression, dict(zip(states, row))) for row in product(*states.values())]
            )
        except QuestionError:
            raise NotApplicable(f"{expression} has no value for some states") from None

    def _probabilities(self, task: SolverTask, events: Sequence[Sequence[Expr]]) -> Iterator[Solution]:
        """The probability that all the findings of each event hold, given the premise."""

        def weigh(*findings: Expr) -> Weight:
            weight = self.weight(
                task._replace(kind="weight", targets=(), premise=task.premise.assuming(*findings))
            )
            if weight.kind != "exact":
                raise NotApplicable("a ratio of approximate weights would have no interval")
            return weight

        if (whole := weigh()).log == -math.inf:
            task.solver.refuse(task.premise)
        return (weigh(*findings).share_of(whole) for findings in events)


def _equals(expression: Expr, value: Outcome) -> Expr:
    if isinstance(expression, Var):
        return Is(expression.name, (value,))
    return Call("=", (expression, Const(value)))
