"""What every rule of the checker may ask, and the verdict so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ponder.checker import answers
from ponder.checker.agreement import check_arithmetic, check_value, work_out
from ponder.checker.bounds import Bounds
from ponder.checker.conditioned_model import ConditionedModel
from ponder.checker.meanings import meaning, parts_of, same_asked
from ponder.checker.outcomes import labelled
from ponder.checker.possibility import fails_by_logic, is_possible
from ponder.checker.saved_steps import OverBudget, Rejected, SavedStep
from ponder.core.expressions import KINDS, Expr, Premise, Question, names_in
from ponder.core.model import Spec
from ponder.core.model.contradictions import never_by_order
from ponder.language import parse_expression, parse_proposition
from ponder.limits import CHECK_BUDGET

_VERDICTS = ("proved", "checked numerically", "estimate")


class Audit:
    """Unless it `is_thorough`, it works only as closely as a step seems to need, and has then `hurried`."""

    def __init__(self, spec: Spec, nodes: Sequence[SavedStep], is_thorough: bool) -> None:
        self.spec, self.verdict, self.left = spec, _VERDICTS[0], float(CHECK_BUDGET)
        self.is_thorough, self.hurried = is_thorough, False
        orders = [node.witness["order"] for node in nodes if isinstance(node.witness.get("order"), list)]
        self.order = [name for name in max(orders, key=len, default=[]) if isinstance(name, str)]
        self._scenes: dict[tuple[Premise, tuple[str, ...]], ConditionedModel] = {}
        self._possible: dict[Premise, bool] = {}
        self.step = nodes[-1]

    def require(self, holds: Any, reason: str) -> None:
        if not holds:
            raise Rejected(reason)

    def spend(self, cost: float) -> None:
        """A cost that cannot be met is refused whole, so that cheaper steps can still be checked."""
        if cost > self.left:
            raise OverBudget("it would take more than the checker's budget")
        self.left -= cost

    def lower(self, verdict: str) -> None:
        self.verdict = max(self.verdict, verdict, key=_VERDICTS.index)

    def expression(self, text: str) -> Expr:
        return parse_expression(text, self.spec)

    def propositions(self, texts: Any) -> list[Expr]:
        self.require(isinstance(texts, list), "the witness has no proper list of propositions")
        return [parse_proposition(text, self.spec) for text in texts]

    def scene(self, premise: Premise, asked: Iterable[str] = ()) -> ConditionedModel:
        key = premise, tuple(asked)
        if key not in self._scenes:
            self.spend(50 + len(self.spec.variables) / 5 + 10 * len(premise.findings))
            self._scenes[key] = ConditionedModel(self.spec, *key)
        return self._scenes[key]

    def possible(self, premise: Premise) -> bool:
        if premise not in self._possible:
            self._possible[premise] = self._is_implied(premise) or is_possible(premise, self)
        return self._possible[premise]

    def _is_implied(self, premise: Premise) -> bool:
        """Whether it is a possible premise, less some findings that are no readings."""
        findings = set(premise.findings)
        self.spend(len(self._possible) * (1 + len(findings) / 10))
        return any(
            all(self.spec[name].states for name in names_in(*set(other.findings) - findings))
            for other, holds in self._possible.items()
            if holds and other[1:] == premise[1:] and findings.issubset(other.findings)
        )

    def never(self, proposition: Expr, premise: Premise) -> bool:
        scene = self.scene(premise)
        self.spend(min(len(names_in(proposition)), 5) ** 5)
        return (
            never_by_order(self.spec, proposition, premise, scene.known)
            or fails_by_logic(proposition, scene, self.spend)
            or not self.possible(premise.assuming(proposition))
        )

    def solve(self, question: Question, order: Sequence[str] = ()) -> Any:
        """Bounds on the answer, or for a distribution a dict of them by outcome."""
        return answers.answer(question, self, order)

    def expect_goals(self, step: SavedStep, goals: Sequence[Question]) -> None:
        """Each step that it uses answers one of these in turn, perhaps without irrelevant findings."""
        self.require(len(step.uses) == len(goals), f"it needs {len(goals)} steps, and uses {len(step.uses)}")
        for used, goal in zip(step.uses, goals):
            self.require(same_asked(goal, used.question, self.spec), f"step {used.number} should be {goal}")
            self._require_irrelevant(goal, used.question.premise, f"step {used.number}")

    def _dropped(self, whole: Premise, kept: Premise, name: str) -> tuple[list[Expr], list[Any]]:
        """The findings and likelihoods that a smaller premise lacks."""
        given, left = (parts_of(premise.findings, self.spec) for premise in (whole, kept))
        is_within = left <= given and Counter(kept.likelihoods) <= Counter(whole.likelihoods)
        self.require(is_within, f"{name} assumes what is not given")
        self.require(set(kept.interventions) == set(whole.interventions), f"{name} has other interventions")
        findings = [finding for finding in whole.findings if not parts_of([finding], self.spec) <= left]
        return findings, list((Counter(whole.likelihoods) - Counter(kept.likelihoods)).elements())

    def _require_irrelevant(self, goal: Question, kept: Premise, name: str) -> None:
        findings, likelihoods = self._dropped(goal.premise, kept, name)
        if findings or likelihoods:
            scene = self.scene(goal.premise, names_in(*goal.targets))
            self.spend(8 * len(scene.whole.parts))
            linked, _ = scene.linked(self.scene(kept).known)
            for item in (*findings, *likelihoods):
                names = names_in(item) if isinstance(item, Expr) else [item.name]
                self.require(linked.isdisjoint(names), f"{name} drops {item}, which bears on its conclusion")

    def is_same(self, one: Expr, other: Expr, holds: bool = True) -> bool:
        return bool(meaning(one, self.spec) == meaning(other, self.spec, holds))

    def equals(self, step: SavedStep, value: Any) -> None:
        """The step's value is this one, which the checker has worked out."""
        self.require(isinstance(value, dict) == isinstance(step.value, dict), "its value has the wrong shape")
        self._settle(step, labelled(value, step))

    def _settle(self, step: SavedStep, truth: dict[str, Bounds]) -> None:
        step.truth = truth
        if not (step.is_exact and all(bounds.is_exact for bounds in truth.values())):
            self.lower("estimate" if step.kind == "estimate" else "checked numerically")
        check_value(step, may_be_closer=self.hurried)

    def follows(self, step: SavedStep, function: Callable[..., Any], is_proof: bool = True) -> None:
        """The step's value is a function of those of the steps that it uses; for tables, row by row.

        If that `is_proof`, the same function of their true values is its own true value.
        """
        kind = max((used.kind for used in step.uses), key=KINDS.index, default="exact")
        self.require(step.kind == kind, f"its kind should be {kind}")
        is_table = not step.is_decision and step.question.kind == "distribution"
        self.require(is_table == isinstance(step.value, dict), "its value has the wrong shape")
        truths = [used.truth for used in step.uses if used.truth is not None]
        is_known = is_proof and len(truths) == len(step.uses)
        if not is_known or kind != "exact":
            check_arithmetic(step, function, self.spend)
        if is_known:
            self._settle(step, work_out(step, function, truths))
