"""The checker on a model without end. Steps about its early part are checked on that part, written out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ponder.checker.audit import RULES, Audit
from ponder.checker.bounds import BoundedAnswer, Bounds, bounds_of
from ponder.checker.chains import Chain
from ponder.checker.conditioned_model import ConditionedModel
from ponder.checker.objections import BoundsTooWide, Unchecked
from ponder.checker.saved_steps import SavedStep
from ponder.core.chains.passages import Passage
from ponder.core.expressions import At, Call, Const, Expr, Premise, Question, Var, conjoin
from ponder.core.expressions.rewriting import equation
from ponder.core.model import Spec
from ponder.core.model.early_steps import is_early, named_in, near_horizon
from ponder.errors import NotApplicable

# Rules that hold in any model, and read it only through the methods below.
_GENERAL = ("ratio.rule", "ratio.mean", "bayes.rule", "cases.total", "cases.outcomes", "rules.complement")
_GENERAL_METHODS = ("calculate.", "formula.", "moments.definition", "moments.indicators", "moments.quantile")
_OF_CHAINS = (
    "recursion.first-step",
    "recursion.balance",
    "recursion.steps",
    "recursion.chain",
    "recursion.infinite",
)


def audit_of(spec: Spec, steps: Sequence[SavedStep], is_thorough: bool) -> Audit:
    return (ProcessAudit if spec.process else Audit)(spec, steps, is_thorough)


class ProcessAudit(Audit):
    def __init__(self, spec: Spec, steps: Sequence[SavedStep], is_thorough: bool) -> None:
        super().__init__(spec, steps, is_thorough)
        assert spec.process
        self.process = spec.process
        self.late = tuple(each for each in spec.observations if not is_early(self.process, each))
        self.early = replace(spec, observations=tuple(e for e in spec.observations if e not in self.late))
        self._steps, self._parts = steps, dict[tuple[int, bool], Audit]()

    @cached_property
    def _near(self) -> dict[SavedStep, int]:
        horizons = {s: near_horizon(self.spec, s.question) for s in self._steps if not s.is_decision}
        return {step: horizon for step, horizon in horizons.items() if horizon is not None}

    def _part(self, spec: Spec, is_thorough: bool) -> Audit:
        part = Audit(spec, self._steps, is_thorough)
        part.spend, part.weaken = self.spend, self.weaken  # type: ignore[method-assign]
        return part

    def _up_to(self, horizon: int, is_whole: bool = False) -> Audit:
        """For the steps up to one. Unless it `is_whole`, it lacks the late observations, and is exact."""
        key = max(horizon, self.process.written), is_whole
        if key not in self._parts:
            self.spend(30 * (key[0] - self.process.written) * len(self.process.template))
            spec = (self.spec if is_whole else self.early).unrolled(key[0])
            self._parts[key] = self._part(spec, self.is_thorough or not is_whole)
        return self._parts[key]

    def check(self, step: SavedStep) -> None:
        if step.rule in (*_GENERAL, *_OF_CHAINS) or step.rule.startswith(_GENERAL_METHODS):
            try:
                return super().check(step)
            except NotApplicable as reason:
                raise Unchecked(f"the checker finds no chain for it: {reason.message}") from None
        if step not in self._near:
            raise Unchecked(f"the rule {step.rule} is for the early steps of a process")
        part = self._up_to(max(self._near.values()), is_whole=True)
        part.step, step.spec = step, part.spec
        try:
            RULES[step.rule](step, part)
        finally:
            step.spec, self.could_be_closer = self.spec, self.could_be_closer or part.could_be_closer

    def conditioned(self, premise: Premise, targets: Sequence[Expr] = ()) -> ConditionedModel:
        raise Unchecked("the checker cannot tell what bears on a question about a process")

    def _split(self, premise: Premise) -> tuple[Premise, list[Expr]]:
        """The early part of a premise, and the late findings with the model's own."""
        late = [finding for finding in premise.findings if not is_early(self.process, finding)]
        early = premise._replace(findings=tuple(f for f in premise.findings if f not in late))
        if not is_early(self.process, *named_in(early)):
            raise Unchecked("it sets or weighs a late step")
        return early, [*late, *self.late]

    def possible(self, premise: Premise) -> bool:
        if (horizon := near_horizon(self.spec, Question("probability", (), premise))) is not None:
            return self._up_to(horizon, is_whole=True).possible(premise)
        early, late = self._split(premise)
        horizon = self.process.horizon(*named_in(early), *self.early.observations)
        if not self._up_to(horizon or 0).possible(early):
            return False
        try:
            chance = self._mean(conjoin(late), early)
        except NotApplicable as reason:
            raise Unchecked(f"the checker finds no chain for the premise: {reason.message}") from None
        if chance.low <= 0 and not chance.is_exact:
            raise BoundsTooWide("the checker cannot tell whether the premise is possible")
        return chance.low > 0

    def never(self, proposition: Expr, premise: Premise) -> bool:
        return not self.possible(premise.assuming(proposition))

    def solve(self, question: Question, order: Sequence[str] = ()) -> BoundedAnswer:
        kind, (target, *others), premise = question
        if (horizon := near_horizon(self.spec, question)) is not None and is_early(
            self.process, *question.targets, *named_in(premise)
        ):
            (part := self._up_to(horizon, is_whole=True)).step = self.step
            return part.solve(question, order)
        states = self.spec[target.name].states if isinstance(target, (Var, At)) and not others else ()
        if kind == "distribution" and states:
            each = question._replace(kind="probability")
            return {s: bounds_of(self.solve(each._replace(targets=(equation(target, s),)))) for s in states}
        if kind not in ("probability", "expectation"):
            raise Unchecked("the checker cannot list the values of what is asked")
        early, late = self._split(premise)
        if not late:
            return self._mean(target, early)
        seen = conjoin(late)
        both = conjoin([target, seen]) if kind == "probability" else Call("if", (seen, target, Const(0)))
        return self._mean(both, early) / self._mean(seen, early)

    def _mean(self, target: Expr, premise: Premise) -> Bounds:
        asked = Question("expectation", (target,), premise)
        if (horizon := near_horizon(self.early, asked)) is not None and is_early(self.process, target):
            return bounds_of(self._up_to(horizon).solve(asked))
        chain = self.chain(target, premise)
        return chain.long_run() if chain.passage.is_average else chain.first_step()

    @cached_property
    def _static(self) -> Audit:
        return self._part(replace(self.spec, process=None, observations=()), True)

    def chain(self, target: Expr, premise: Premise) -> Chain:
        passage = Passage(target, premise, self.early)
        static = tuple(passage.fixed.static.values())
        asked = Question("distribution", static, passage.static)
        table = self._static.solve(asked) if static else {(): Bounds.around(1)}
        assert isinstance(table, dict)
        if not all(chance.is_exact for chance in table.values()):
            raise Unchecked("the checker has no exact chances for what the steps depend on")
        start = {passage.start(row): p.low for row, p in table.items() if p.low}
        return Chain(passage, start, self.spend)
