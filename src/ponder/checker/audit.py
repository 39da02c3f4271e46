"""The registry of rules, and what a rule may ask of the checker.

A rule is a function that raises `Rejected` or `Unchecked` unless its step is right. It ends by establishing
the step's value: with `equals` if it works that out from the model, or `follows` if from other steps.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from ponder.checker.agreement import Arithmetic, check_arithmetic, check_value, work_out
from ponder.checker.answers import answer
from ponder.checker.bounds import BoundedAnswer, BoundedRows, Operand
from ponder.checker.context import CheckContext
from ponder.checker.meanings import parts_of, same_asked
from ponder.checker.objections import require
from ponder.checker.outcomes import labelled
from ponder.checker.possibility import fails_by_logic, is_possible
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.expressions import Expr, Likelihood, Premise, Question, least_exact, names_in
from ponder.core.expressions.features import spelled_out
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.core.model.contradictions import never_by_order
from ponder.language import parse_proposition, parse_question

Check = Callable[[SavedStep, "Audit"], None]

RULES: dict[str, Check] = {}


def rule(*names: str) -> Callable[[Check], Check]:
    """Registers a function as the check of the steps whose rule has one of these names."""

    def register(check: Check) -> Check:
        assert RULES.keys().isdisjoint(names), f"{names} is registered twice"
        RULES.update(dict.fromkeys(names, check))
        return check

    return register


class Audit(CheckContext):
    def __init__(self, spec: Spec, steps: Sequence[SavedStep], is_thorough: bool) -> None:
        super().__init__(spec, steps, is_thorough)
        self._possible: dict[Premise, bool] = {}

    def check(self, step: SavedStep) -> None:
        RULES[step.rule](step, self)

    def propositions(self, texts: JSON) -> list[Expr]:
        require(isinstance(texts, list), "the witness lacks a list of propositions")
        return [parse_proposition(text, self.spec) for text in texts]

    def quantity(self, text: JSON) -> Expr:
        """A number, or a truth that counts as one."""
        asked = parse_question(f"E({text})", self.spec)
        require(asked == Question("expectation", asked.targets), "the witness does not name a quantity")
        return asked.targets[0]

    def spelled_out(self, step: SavedStep) -> Expr:
        """What it asks, with its definition in place of a name that is all that it mentions."""
        _, targets, premise = step.question
        return spelled_out(targets[0], self.spec.definitions, self.conditioned(premise).known)

    def possible(self, premise: Premise) -> bool:
        if premise not in self._possible:
            self._possible[premise] = self._is_implied(premise) or is_possible(premise, self)
        return self._possible[premise]

    def _is_implied(self, premise: Premise) -> bool:
        """Whether it is a premise known to be possible, less some findings about finite variables."""
        findings = set(premise.findings)
        self.spend(len(self._possible) * (1 + len(findings) / 10))
        return any(
            all(self.spec[name].states for name in names_in(*set(other.findings) - findings))
            for other, holds in self._possible.items()
            if holds and other[1:] == premise[1:] and findings.issubset(other.findings)
        )

    def never(self, proposition: Expr, premise: Premise) -> bool:
        """Whether the proposition has probability 0 given the premise."""
        model = self.conditioned(premise)
        self.spend(min(len(names_in(proposition)), 5) ** 5)
        return (
            never_by_order(self.spec, proposition, premise, model.known)
            or fails_by_logic(proposition, model, self.spend)
            or not self.possible(premise.assuming(proposition))
        )

    def solve(self, question: Question, order: Sequence[str] = ()) -> BoundedAnswer:
        return answer(question, self, order)

    def expect_goals(self, step: SavedStep, goals: Sequence[Question]) -> None:
        """The steps that it uses answer these questions in turn, perhaps without irrelevant evidence."""
        require(len(step.uses) == len(goals), f"it needs {len(goals)} steps, and uses {len(step.uses)}")
        for used, goal in zip(step.uses, goals):
            require(same_asked(goal, used.question, self.spec), f"step {used.number} should be {goal}")
            self._require_irrelevant(goal, used.question.premise, f"step {used.number}")

    def _require_irrelevant(self, goal: Question, kept: Premise, name: str) -> None:
        """`kept` is part of the goal's premise, and the rest has no bearing on what the goal asks."""
        whole = goal.premise
        given, left = (parts_of(premise.findings, self.spec) for premise in (whole, kept))
        is_within = left <= given and Counter(kept.likelihoods) <= Counter(whole.likelihoods)
        require(is_within, f"{name} assumes what is not given")
        require(set(kept.interventions) == set(whole.interventions), f"{name} has other interventions")
        findings = [finding for finding in whole.findings if not parts_of([finding], self.spec) <= left]
        dropped: list[Expr | Likelihood] = [
            *findings,
            *Counter(whole.likelihoods) - Counter(kept.likelihoods),
        ]
        if dropped:
            require(not is_counterfactual(goal), f"{name} drops evidence from a counterfactual")
            model = self.conditioned(whole, goal.targets)
            self.spend(8 * len(model.whole.parts))
            linked, _ = model.linked(self.conditioned(kept).known)
            for item in dropped:
                names = names_in(item) if isinstance(item, Expr) else [item.name]
                require(linked.isdisjoint(names), f"{name} drops {item}, which bears on its conclusion")

    def equals(self, step: SavedStep, value: BoundedAnswer | Operand) -> None:
        """The step uses no other, and its value is this one, which the checker has worked out."""
        self.expect_goals(step, [])
        self.agrees(step, value)

    def agrees(self, step: SavedStep, value: BoundedAnswer | Operand) -> None:
        """As `equals`, for a step that may use others as well."""
        require(isinstance(value, dict) == step.is_table, "its value has the wrong shape")
        self._establish(step, labelled(value, step))

    def follows(self, step: SavedStep, function: Arithmetic, is_proof: bool = True) -> None:
        """The step's value is a function of those of the steps that it uses; for tables, row by row.

        If that `is_proof`, the same function of their true values is its own true value.
        """
        kind = least_exact(used.kind for used in step.uses)
        require(step.kind == kind, f"its kind should be {kind}")
        is_table = not step.is_decision and step.question.kind == "distribution"
        require(is_table == step.is_table, "its value has the wrong shape")
        truths = [used.truth for used in step.uses if used.truth is not None]
        is_known = is_proof and len(truths) == len(step.uses)
        if not is_known or kind != "exact":
            check_arithmetic(step, function, self.spend)
        if is_known:
            self._establish(step, work_out(step, function, truths))

    def _establish(self, step: SavedStep, truth: BoundedRows) -> None:
        step.truth = truth
        if not (step.is_exact and all(bounds.is_exact for bounds in truth.values())):
            self.weaken("estimate" if step.kind == "estimate" else "checked numerically")
        check_value(step, truth, self.could_be_closer)
