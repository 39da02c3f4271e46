"""What a method offers for a goal, and what it may ask while it decides."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ponder.core.derivations import Rule, Step, rounded
from ponder.core.derivations.formulas import use
from ponder.core.derivations.steps import Formulas
from ponder.core.derivations.values import Amount, Result
from ponder.core.documents.labels import Outcome
from ponder.core.expressions import (
    Call,
    ExactNumber,
    Expr,
    Premise,
    Question,
    Rational,
    Real,
    Var,
    World,
    conjoin,
    evaluate,
    names_in,
    negate,
    settled,
)
from ponder.core.expressions.features import is_call, spelled_out
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Spec, exactly
from ponder.core.model.contradictions import never_by_logic, never_by_order
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType
from ponder.core.numbers.reals import total
from ponder.errors import NotApplicable, PonderError, QuestionError, TooLarge
from ponder.inference.relevance import Locality, bearing, intervened, locate
from ponder.inference.seeds import Seed, generator
from ponder.inference.world_weights import weigher
from ponder.limits import MAX_LISTED_CELLS

if TYPE_CHECKING:
    from ponder.inference.solutions import Solution
    from ponder.inference.solver import Solver

_SEVERAL_STATES, _FEW_CONTINUOUS = 12, 3
_CHEAP_OPERATIONS = 1e8
FEW_STATES = 6  # of a variable that a reader would take one by one


class Move(NamedTuple):
    """One way to take a step: a rule, and its formula over the values of further goals.

    `effort` is what the step costs a reader, apart from those goals. Reading a table costs about 1.
    """

    rule: Rule
    formula: Formulas
    goals: tuple[Question, ...]
    effort: float


class Finish(NamedTuple):
    """A move that needs no further goal. `work` runs only if the search chooses it.

    `cost` is what it took to propose, in goals looked at, and counts against the search's budget.
    """

    work: Callable[[], Step]
    effort: float
    cost: int = 0


class Subgoals:
    """Collects the further goals of a move. Named `P`, it lets a formula read as it does in a textbook:
    `P(a, given=b)` stands for the value of the goal P(a | b, premise)."""

    def __init__(self, context: Context, premise: Premise) -> None:
        self.context, self.premise = context, premise
        self.goals: list[Question] = []

    def __call__(self, proposition: Expr, given: Expr | None = None) -> Expr:
        premise = self.premise if given is None else assume(self.premise, given)
        return self.value_of(Question("probability", (proposition,), premise))

    def value_of(self, question: Question) -> Expr:
        self.goals.append(self.context.trim(question))
        return use(len(self.goals) - 1)

    def move(self, rule: Rule, formula: Formulas, effort: float) -> Move:
        return Move(rule, formula, tuple(self.goals), effort)


@dataclass
class Context:
    """One search. `forced` and `on` hold only for a first step whose method the user named."""

    solver: Solver
    numbers: NumberType = FLOATS
    samples: int | None = None
    seed: Seed = None
    forced: bool = False
    on: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.spec = self.solver.spec
        self.weigher = cache(partial(weigher, self.spec))
        self._localities: dict[Question, Locality] = {}
        self._solutions: dict[tuple[Question, NumberType], Solution] = {}
        self._possible: dict[Premise, bool] = {}

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self.seed, requested=True)

    def locate(self, question: Question) -> Locality:
        if question not in self._localities:
            self._localities[question] = locate(self.spec, question)
        return self._localities[question]

    def trim(self, question: Question) -> Question:
        """The question without the findings that have no bearing on it."""
        return question._replace(premise=bearing(self.spec, question.premise, self.locate(question)))

    def spelled_out(self, goal: Question) -> Expr:
        return spelled_out(goal.targets[0], self.spec.definitions, self.locate(goal).known)

    def chance(self, proposition: Expr, premise: Premise) -> Question:
        return self.trim(Question("probability", (proposition,), premise))

    def is_about_points(self, question: Question) -> bool:
        spec = self.spec
        return not spec.is_finite and any(spec[name].kind == "point" for name in self.locate(question).free)

    def solve(self, question: Question, numbers: NumberType | None = None) -> Solution:
        """Unless a number type is given: in fractions if the search is exact and the answer allows it."""
        if numbers is None and self.numbers.is_exact:
            with suppress(QuestionError):
                return self.solve(question, self.numbers)
        if (key := (question, numbers or FLOATS)) not in self._solutions:
            self._solutions[key] = self.solver.solve(*key, self.samples, self.seed)
        return self._solutions[key]

    def exactly(self, question: Question) -> Solution | None:
        """None if the answer is not rational."""
        with suppress(QuestionError):
            return self.solve(question, FRACTIONS)
        return None

    def roughly(self, question: Question) -> Mapping[Outcome, float]:
        """In floats. A number is the table whose only outcome is `()`."""
        solution = self.solve(question, FLOATS)
        return {(): solution.value or 0.0} if solution.table is None else solution.table

    def is_rounded(self, question: Question) -> bool:
        """Whether a weight that bears on the question is irrational."""
        parts = self.locate(question).parts
        return any(not isinstance(part, Expr) and part.rounded for part in parts)

    def is_wide(self, names: tuple[str, ...], known: Container[str] = ()) -> bool:
        """Whether a table over these variables is better not built."""
        sizes = (len(self.spec[name].states) for name in self.spec.ancestors(names) if name not in known)
        wide = [size for size in sizes if size > _SEVERAL_STATES]
        return len(wide) > 1 and math.prod(wide) > MAX_LISTED_CELLS

    def is_expensive(self, question: Question) -> bool:
        """Whether solving it would take too long when it serves only to guide the search."""
        if not self.spec.is_finite or self.is_wide((*names_in(*question.targets), *question.premise.names())):
            return True
        try:
            plan = self.solver.compile(question.premise, question.targets).plan()
        except TooLarge:
            return True
        return plan.operations > _CHEAP_OPERATIONS

    def possible(self, premise: Premise) -> bool:
        if premise not in self._possible:
            self._possible[premise] = self._is_possible(premise)
        return self._possible[premise]

    def _is_possible(self, premise: Premise) -> bool:
        """One world that meets the premise is proof enough, where weighing them all would be expensive."""
        from ponder.inference.sampling.forward import turns_up

        is_large = self.spec.potentials or self.is_wide(premise.names(), self.spec.known_values(premise))
        reals = sum(self.spec[name].kind == "real" for name in self.spec.ancestors(premise.names()))
        is_large = is_large or reals > _FEW_CONTINUOUS
        with suppress(OverflowError, PonderError):  # the sampler's floats may fail where the solver does not
            if is_large and turns_up(self.spec, premise):
                return True
        return self.solver.weight(premise).log > -math.inf

    def never(self, proposition: Expr, premise: Premise) -> bool:
        """Whether the proposition has probability 0, given a premise that is possible."""
        return (
            never_by_logic(self.spec, proposition)
            or never_by_order(self.spec, proposition, premise, self.spec.known_values(premise))
            or not self.possible(assume(premise, proposition))
        )


@contextmanager
def defined_in(outcomes: str, fault: type[PonderError] = QuestionError) -> Iterator[None]:
    """An argument declines if an expression has no value in one of the outcomes that it goes through."""
    try:
        yield
    except fault as error:
        raise NotApplicable(f"in one of the {outcomes}, {error.message}") from None


def texts(items: Iterable[object]) -> list[str]:
    """Expressions or regions as a witness has them."""
    return list(map(str, items))


def assume(premise: Premise, proposition: Expr) -> Premise:
    parts = proposition.args if isinstance(proposition, Call) and proposition.op == "and" else (proposition,)
    return premise.assuming(*(part for part in parts if part not in premise.findings))


def conjuncts_of(proposition: Expr, holds: bool = True) -> list[Expr]:
    """What must all hold, for the proposition to hold or to fail."""
    match proposition:
        case Call("not", (inner,)):
            return conjuncts_of(inner, not holds)
        case Call(op, parts) if op == ("and" if holds else "or"):
            return [part if holds else negate(part) for part in parts]
    return [proposition if holds else negate(proposition)]


def conclusion_of(goal: Question) -> Expr:
    if goal.kind != "probability":
        article = "an" if goal.kind == "expectation" else "a"
        raise NotApplicable(f"it finds the probability of a proposition, and this is {article} {goal.kind}")
    return goal.targets[0]


def outcome_in(goal: Question, world: World) -> Outcome:
    """The value in one world of what is asked: a truth, a value, or one for each target."""
    values = tuple(evaluate(target, world) for target in goal.targets)
    return bool(values[0]) if goal.kind == "probability" else values[0] if len(values) == 1 else values


def number_in(outcome: Outcome) -> ExactNumber:
    """The outcome of a quantity or a proposition, in a world of listed states."""
    assert isinstance(outcome, (int, Fraction, Real))
    return outcome


def mean_of(weighted: list[tuple[Fraction, Outcome]]) -> Amount:
    """From each value and its probability: a fraction if the mean is rational, and else rounded."""
    mean = settled(total(chance * number_in(value) for chance, value in weighted))
    return rounded(exactly(mean)) if isinstance(mean, (float, Real)) else Fraction(mean)


def answer_from(
    goal: Question, weighted: Iterable[tuple[Outcome, Rational]], listed: Iterable[Outcome] = ()
) -> Result:
    """From the weight with which each outcome comes about. A distribution starts with the `listed` ones."""
    weights: dict[Outcome, Rational] = dict.fromkeys(listed, 0)
    for outcome, weight in weighted:
        if weight:
            weights[outcome] = weights.get(outcome, 0) + weight
    whole = Fraction(sum(weights.values()))
    if goal.kind == "distribution":
        return {outcome: weight / whole for outcome, weight in weights.items()}
    if goal.kind == "probability":
        return sum(weight for holds, weight in weights.items() if holds) / whole
    return mean_of([(1 / whole, total(weight * number_in(value) for value, weight in weights.items()))])


def split_premise(goal: Question, context: Context) -> tuple[tuple[Expr, ...], Premise]:
    """The findings that are events with a probability of their own, and the rest of the premise:
    interventions, decisions, likelihoods and the exact readings of continuous variables."""
    spec, outside = context.spec, intervened(context.spec, goal.premise)

    def is_event(finding: Expr) -> bool:
        readings = (part for part in parts_of(finding) if is_call(part, "="))
        exact_reading = any(spec[name].kind in ("real", "point") for name in names_in(*readings))
        return not exact_reading and outside.isdisjoint(names_in(finding))

    events = tuple(dict.fromkeys(filter(is_event, goal.premise.findings)))
    return events, goal.premise.without(events)


def evidence_of(goal: Question, context: Context) -> tuple[tuple[Expr, ...], Premise]:
    """As `split_premise`, for the methods that need at least one event."""
    events, background = split_premise(goal, context)
    if not events or conjoin(events) in goal.targets:
        lack = "is the conclusion itself" if events else "holds no finding with a probability of its own"
        raise NotApplicable(f"the premise {lack}" if str(goal.premise) else "the question has no premise")
    return events, background


def listed_outcomes(goal: Question, spec: Spec) -> Sequence[Outcome]:
    """The outcomes that a distribution lists, whether or not they are possible."""
    (first, *others), is_table = goal.targets, goal.kind == "distribution"
    return spec[first.name].states if is_table and isinstance(first, Var) and not others else ()


def inexact(value: Result) -> Result:
    """For an answer whose fractions only stand for irrational numbers."""
    if isinstance(value, Mapping):
        return {outcome: rounded(Fraction(chance)) for outcome, chance in value.items()}
    return rounded(value) if isinstance(value, Fraction) else value
