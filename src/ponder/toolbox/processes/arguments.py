"""Chooses the argument for a question about a process without end."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from ponder.core.chains.monitors import INFINITY
from ponder.core.chains.passages import Passage
from ponder.core.chains.questions import ChainQuestion
from ponder.core.derivations import Derivation, Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.derivations.formulas import add, conclude, divide, multiply, use
from ponder.core.derivations.steps import Formulas
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Equation
from ponder.core.expressions import At, Call, Const, Expr, Is, Over, Premise, Question, Var, conjoin
from ponder.core.expressions.rewriting import ZERO, equation
from ponder.core.model import Spec
from ponder.core.model.early_steps import MOST_EARLY, is_early, named_in, near_horizon
from ponder.core.numbers.number_types import NumberType
from ponder.errors import NotApplicable, QuestionError, TooLarge, listing
from ponder.inference.solutions import Solution
from ponder.inference.solver import Solver
from ponder.toolbox.methods.bayes import BayesRule
from ponder.toolbox.methods.ratio import RatioRule
from ponder.toolbox.moves import assume, texts
from ponder.toolbox.processes.balance import balance
from ponder.toolbox.processes.chain import Equations, Walk, open_states
from ponder.toolbox.processes.first_step import first_step
from ponder.toolbox.processes.stepping import Stepping, stepping

Explain = Callable[[Solver, Question], Step]  # in an ordinary model

_MOST_CASES, _MOST_OUTCOMES, _SHOWN_STEPS = 4, 30, 10
_DECLINED = NotApplicable, QuestionError, TooLarge


def first_steps(spec: Spec, question: Question) -> Solver | None:
    """The ordinary model that serves for a question about a few early steps."""
    horizon = near_horizon(spec, question)
    return None if horizon is None else Solver(spec.unrolled(horizon))


def derive(
    solver: Solver, question: Question, numbers: NumberType, explain: Explain, method: str | None
) -> Derivation:
    if early := first_steps(solver.spec, question):
        return Derivation(explain(early, question), solver.spec, exact=numbers.is_exact)
    root = Arguments(solver, numbers, explain).step(question)
    if method not in (None, root.method):
        raise NotApplicable(
            f"{method} does not apply: this question about a process is answered by {root.method}"
        )
    return Derivation(root, solver.spec, exact=numbers.is_exact)


class Arguments:
    """Each method gives a step, or raises one of `_DECLINED`."""

    def __init__(self, solver: Solver, numbers: NumberType, explain: Explain) -> None:
        assert solver.spec.process
        self.solver, self.spec, self.process = solver, solver.spec, solver.spec.process
        self.numbers, self.explain = numbers, explain
        self.step = cache(self._step)

    def _step(self, goal: Question) -> Step:
        if early := first_steps(self.spec, goal):
            return self.explain(early, goal)
        for argument in (self._by_outcome, self._given_late, self._by_cases, self._by_chain):
            with suppress(*_DECLINED):
                return argument(goal)
        if (solution := self._solution(goal)).value in (math.inf, -math.inf):
            return self._infinite(goal, solution.note)
        rule = SolvedChain(list(dict.fromkeys(v.name.partition("[")[0] for v in self.process.past)))
        return Step(rule, goal, solution.amount(), kind=solution.kind, interval=solution.interval)

    def _solution(self, goal: Question) -> Solution:
        return self.solver.solve(goal, self.numbers)

    def _conclude(self, rule: Rule, goal: Question, formula: Formulas, *goals: Question) -> Step:
        if any(isinstance(self.step(part).rule, (SolvedChain, InfiniteMean)) for part in goals):
            raise NotApplicable("a part is no simpler than the whole")
        return conclude(rule, goal, formula, list(map(self.step, goals)))

    def _infinite(self, goal: Question, note: str) -> Step:
        (target,), monitors = goal.targets, ChainQuestion(self.spec, goal.premise).monitors
        if goal.kind != "expectation" or not monitors.has_floor(self.process.expanded(target)):
            raise QuestionError(f"this infinite mean has no derivation: {note}")
        never = Question("probability", (Call("=", (target, INFINITY)),), goal.premise)
        return Step(InfiniteMean(), goal, math.inf, (self.step(never),))

    def _by_outcome(self, goal: Question) -> Step:
        kind, (target, *others), premise = goal
        is_listed = isinstance(target, (Var, At)) and self.spec[target.name].states and not others
        table = self.solver.solve(goal).table if kind == "distribution" and is_listed else None
        if not table or sum(map(bool, table.values())) > _MOST_OUTCOMES:
            raise NotApplicable("it is not a short distribution of one quantity")
        events = {outcome: equation(target, outcome) for outcome, chance in table.items() if chance}
        goals = (Question("probability", (event,), premise) for event in events.values())
        formula: Formulas = dict.fromkeys(table, ZERO) | {
            outcome: use(at) for at, outcome in enumerate(events)
        }
        return self._conclude(OutcomeByOutcome(), goal, formula, *goals)

    def _given_late(self, goal: Question) -> Step:
        kind, (target, *_), premise = goal
        late = tuple(finding for finding in premise.findings if not is_early(self.process, finding))
        if not late or kind not in ("probability", "expectation"):
            raise NotApplicable("all that is given is early")
        rest = premise._replace(findings=tuple(f for f in premise.findings if f not in late))
        seen = conjoin(late)
        if not self.step(whole := Question("probability", (seen,), rest)).value:
            raise NotApplicable("the premise is impossible")
        if kind == "expectation":
            within = Question(kind, (Call("if", (seen, target, ZERO)),), rest)
            return self._conclude(ConditionalMean(late), goal, divide(use(0), use(1)), within, whole)
        if is_early(self.process, target) and self.step(prior := Question(kind, (target,), rest)).value:
            likelihood = whole._replace(premise=assume(rest, target))
            formula = divide(multiply(use(0), use(1)), use(2))
            return self._conclude(BayesRule(late), goal, formula, likelihood, prior, whole)
        both = Question(kind, (conjoin((target, *late)),), rest)
        return self._conclude(RatioRule(late), goal, divide(use(0), use(1)), both, whole)

    def _by_cases(self, goal: Question) -> Step:
        """On a static variable that every step reads, since each of its values makes a chain of its own."""
        if goal.kind not in ("probability", "expectation"):
            raise NotApplicable("it is not a number")
        for name in Passage(goal.targets[0], goal.premise, self.spec).fixed.static:
            if name in self.process.static and 1 < len(self.spec[name].states) <= _MOST_CASES:
                asked = Question("distribution", (Var(name),), goal.premise)
                cases = [
                    Is(name, (state,)) for state, p in (self.solver.solve(asked).table or {}).items() if p
                ]
                if cases[1:] and not self.spec[name].hidden:
                    goals: list[Question] = []
                    for case in cases:
                        goals += [
                            goal.under(Premise((case,))),
                            Question("probability", (case,), goal.premise),
                        ]
                    formula = add(*(multiply(use(at), use(at + 1)) for at in range(0, len(goals), 2)))
                    return self._conclude(StaticCases(cases), goal, formula, *goals)
        raise NotApplicable("no static variable is open")

    def _by_chain(self, goal: Question) -> Step:
        if goal.kind == "distribution" and not goal.targets[1:]:  # of a time, whose first rows show the way
            goes_on = Call(">", (*goal.targets, Const(self.process.start + _SHOWN_STEPS)))
            shown = self._by_chain(Question("probability", (goes_on,), goal.premise))
            if isinstance(shown.rule, Stepping) and is_first_time(self.process.expanded(goal.targets[0])):
                return replace(shown, claim=goal, value=self._solution(goal).amount())
        if goal.kind not in ("probability", "expectation"):
            raise NotApplicable("it is not a number")
        walk = Walk(passage := Passage(goal.targets[0], goal.premise, self.spec))
        if not is_early(self.process, *named_in(goal.premise), *self.spec.observations):
            raise NotApplicable("what is given is not settled in the first steps")
        begin, is_total = passage.regular - 1, bool(passage.weights)
        if begin <= self.process.start + MOST_EARLY:
            start = walk.after(begin)
            if is_total or open_states(walk.stepped(start, passage.regular)):
                chain = walk.chain(begin, start, walk.moves(open_states(start), passage.regular, math.inf))
                argument = balance if passage.is_average else first_step
                return argument(goal, chain, Equations(chain, walk.arithmetic))
        if is_total:
            raise NotApplicable("the steps of the total are not alike")
        return stepping(goal, walk, lambda: self._solution(goal))


def is_first_time(part: Expr) -> bool:
    """Whether it is the first step that meets one of some conditions."""
    if type(part) is Call:
        return part.op == "min" and all(map(is_first_time, part.args))
    return type(part) is Over and part.is_stopping_time


class ConditionalMean(RatioRule):
    """E(X | B) = E(X if B else 0) / P(B)"""

    name = "ratio.mean"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration(
            "Conditional mean", "Count only the runs that meet the premise, and divide by their probability."
        )


@dataclass
class StaticCases(Rule):
    """P(A) = Σ P(A | case) P(case), and likewise for a mean."""

    name = "cases.total"
    cases: list[Is]

    def witness(self) -> Witness:
        return {"cases": texts(self.cases), "impossible": []}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = " is the same at every step, so each of its values gives a chain of its own."
        return Narration(f"Total {step.question.kind}", (tell.phrase(Var(self.cases[0].name)), text))


class InfiniteMean(Rule):
    """E(X) = inf if P(X = inf) > 0, for an X with a lower bound."""

    name = "recursion.infinite"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = " is infinite with a probability above 0, so its mean is too."
        return Narration("Infinite mean", (tell.phrase(*step.question.targets), text))


class OutcomeByOutcome(Rule):
    """A distribution is the probability of each of its outcomes."""

    name = "cases.outcomes"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Outcome by outcome", "Find the probability of each value that can occur.")


@dataclass
class SolvedChain(Rule):
    """h(s) = Σ P(s → r) h(r), on a chain that is too large or too intricate to list."""

    name = "recursion.chain"
    families: list[str]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        handed = f"the latest {listing(self.families, 6)}, and " * bool(self.families)
        s, r = m.Symbol("s"), m.Symbol("r")
        h = m.Application("h", [s])
        mean = m.Claim(m.Relation(s, "→", r)) * (m.Words("what the step adds") + m.Application("h", [r]))
        return Narration(
            "Markov chain",
            f"Each step depends on the past only through a state: {handed}what the question has to remember.",
            ("With ", h, " for what is still to come from the state ", s, ", condition on the next step:"),
            Equation(h, [("=", m.Summation(mean, r))]),
            "These equations are solved for all the states together, and are not listed here.",
        )
