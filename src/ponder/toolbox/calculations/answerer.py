"""Derives the answer to any question from the answers to basic ones, which a backend or the search gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.expressions import Call, Const, Question
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.core.numbers.number_types import number_type
from ponder.errors import NotApplicable, QuestionError, TooLarge
from ponder.inference.causes import is_about_causes
from ponder.inference.seeds import Seed
from ponder.inference.solutions import Solution

if TYPE_CHECKING:
    from ponder.inference.solver import Solver
    from ponder.toolbox.moves import Context

# Each module has `derive(question, answerer) -> Step`.
_MODULES = {
    "variance": "ponder.toolbox.moments.variances",
    "covariance": "ponder.toolbox.moments.variances",
    "quantile": "ponder.toolbox.moments.quantiles",
    "calculation": "ponder.toolbox.calculations.formulas",
    "table": "ponder.toolbox.calculations.tables",
}
_COUNTERFACTUALS, _EFFECTS = "ponder.toolbox.causes.counterfactuals", "ponder.toolbox.causes.effects"

OWN_METHODS = ("calculate", "moments", "identify", "counterfactual")

Explainer = Callable[[Question, bool], Step]  # derives a basic question, in fractions if the flag is set


class Infinite(QuestionError):
    """A mean or a quantile is infinite, so nothing can be worked out from it."""


@dataclass
class Solved(Rule):
    """A backend's answer. How it was got is worked out only if the derivation is read."""

    name = "calculate.solved"
    solution: Solution
    is_exact: bool

    def narrate(self, step: Step, spec: Spec) -> Narration:
        raise AssertionError("`retold` replaces these steps")


@dataclass(frozen=True)
class Answerer:
    """Without an `explainer`, the solver answers the basic questions. If it `is_exact`, answers are fractions
    wherever they can be. If it `is_forced`, the explainer has a method that it must use. If it
    `is_checked`, its questions are parts of an effect that is known to be identified."""

    solver: Solver
    is_exact: bool = False
    samples: int | None = None
    seed: Seed = None
    explainer: Explainer | None = None
    is_forced: bool = False
    is_checked: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.seed, np.random.Generator):  # a search needs the same samples at each turn
            object.__setattr__(self, "seed", int(self.seed.integers(2**63)))

    @property
    def spec(self) -> Spec:
        return self.solver.spec

    @cached_property
    def _steps(self) -> dict[Question, Step]:
        return {}

    @cached_property
    def exact(self) -> Answerer:
        """For when floats leave something open."""
        return self if self.is_exact else replace(self, is_exact=True)

    @cached_property
    def guide(self) -> Answerer:
        """For answers that only steer a search, and that no derivation shows."""
        return self if self.explainer is None or self.is_forced else replace(self, explainer=None)

    @cached_property
    def context(self) -> Context:
        from ponder.toolbox.moves import Context

        return Context(self.solver, number_type(self.is_exact), self.samples, self.seed)

    def require_answerable(self, question: Question) -> None:
        """For an argument that may never ask the solver, which knows why a question has no answer."""
        if not self.context.possible(question.premise):
            self.solver.refuse(question.premise)
        if any(self.spec[name].is_choice for name in self.context.locate(question).free):
            self.guide.step(
                Question("expectation", (Call("+", (*question.targets, Const(0))),), question.premise)
            )

    def closed_form(self, question: Question, most_effort: float = math.inf) -> Step:
        """From the facts of named distributions, or else it raises `NotApplicable`."""
        from ponder.toolbox.families.arguments import propose

        finish = next(propose(question, self.exact.context))
        if finish.effort > most_effort:
            raise NotApplicable("the closed form is not the best argument")
        return finish.work()

    def step(self, question: Question) -> Step:
        if question not in self._steps:
            module = _MODULES.get(question.kind)
            is_whole = self.is_checked or question.kind in ("calculation", "table")
            if not is_whole and is_about_causes(self.spec, question):
                module = _COUNTERFACTUALS if is_counterfactual(question) else _EFFECTS
            self._steps[question] = (
                import_module(module).derive(question, self) if module else self._basic(question)
            )
        return self._steps[question]

    def _basic(self, question: Question) -> Step:
        derive = self.explainer or self._solved
        if self.explainer and self.spec.process and question.kind == "expectation":
            self._solved(question, False)  # nothing can be worked out from an infinite mean
        if self.is_exact:
            with suppress(QuestionError, TooLarge):  # the answer is not rational, or its fraction too long
                return derive(question, True)
        return derive(question, False)

    def _solved(self, question: Question, is_exact: bool) -> Step:
        solution = self.solver.solve(question, number_type(is_exact), self.samples, self.seed)
        if self.spec.process and solution.value in (math.inf, -math.inf) and solution.note:
            raise Infinite(solution.note, hint="give the finding that it is less than inf")
        rule = Solved(solution, is_exact)
        return Step(rule, question, solution.amount(), kind=solution.kind, interval=solution.interval)


def retold(root: Step, solver: Solver) -> Step:
    """The steps with the record of each backend's answer in its place, and with no claim derived twice."""
    from ponder.toolbox.reasoner import retell

    earlier: dict[object, Step] = {}

    @cache
    def told(step: Step) -> Step:
        if isinstance(step.rule, Solved):
            solution = step.rule.solution
            story = retell(solver, step.question, solution, number_type(step.rule.is_exact)).root
            step = replace(story, value=step.value)  # a process may be retold in fractions
        elif step.method in OWN_METHODS:
            step = replace(step, uses=tuple(map(told, step.uses)))
        first = earlier.setdefault(step.claim, step)
        is_same = (first.value, first.interval) == (step.value, step.interval)
        is_same &= type(first.value) is type(step.value)
        is_within = any(used.claim == step.claim for used in step.uses)
        return first if is_same and not is_within else step

    return told(root)


def basic_questions(step: Step) -> set[Question]:
    """Those that a derived question comes down to."""
    question = step.question
    if question.kind in ("variance", "covariance", "quantile"):
        return {Question("distribution", question.targets, question.premise)}
    return set().union(*map(basic_questions, step.uses)) if question.kind in _MODULES else {question}
