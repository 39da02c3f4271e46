"""The method for a mean: linearity, independent factors, total expectation, and a variance in disguise."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.formulas import add, apply
from ponder.core.expressions import Call, Const, Expr, Question, Var, rewrite
from ponder.core.model import Spec
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.calculations.answerer import Answerer, retold
from ponder.toolbox.moments import bilinearity, conditioning, linearity, variances
from ponder.toolbox.moments.listed import from_distribution
from ponder.toolbox.moments.terms import Setting, covariance_of, mean_of
from ponder.toolbox.moves import Context, Finish, Move, Subgoals
from ponder.toolbox.search import ArgumentSearch, Builder

_MOST_CANCELLED = 1e4  # how many times the mean the sum of its terms' sizes may be, in floats


def propose(goal: Question, context: Context) -> Iterator[Move | Finish]:
    if goal.kind != "expectation":
        raise NotApplicable(f"it finds a mean or a variance, and this is a {goal.kind}")
    setting, is_found = Setting(goal, context), False
    by_linearity = linearity.of_product, linearity.of_sum, linearity.of_extreme
    for argument in (conditioning.of_random_sum, *by_linearity, conditioning.through_parameters):
        with suppress(NotApplicable):
            yield _if_precise(argument(setting), context)
            is_found = True
            break
    for finish in (_of_square, _of_one_table):
        with suppress(NotApplicable):
            yield finish(setting)
            is_found = True
    if not is_found:
        raise NotApplicable(
            "the quantity is no sum or product, and has no mean that follows from its parameters"
        )


def _if_precise(move: Move, context: Context) -> Move:
    """Each part must have a mean, and those that are rounded must not cancel."""
    assert isinstance(move.formula, Expr)
    is_exact = context.numbers.is_exact
    if is_exact and context.spec.is_finite and all(_is_rational(goal, context) for goal in move.goals):
        return move
    try:
        parts = list(map(context.solve, move.goals))
    except PonderError as error:
        raise NotApplicable(f"one of its parts has no answer: {error.message}") from None
    if is_exact and all(part.fraction is not None for part in parts):
        return move
    values = [Fraction(part.value or 0) for part in parts]
    sizes = rewrite(move.formula, lambda x: Const(abs(Fraction(x.rational))) if type(x) is Const else None)
    if apply(sizes, list(map(abs, values))) > _MOST_CANCELLED * abs(float(apply(move.formula, values))):
        raise NotApplicable("the terms of this mean cancel, so rounding would spoil it")
    return move


def _is_rational(goal: Question, context: Context) -> bool:
    """In a finite model, the mean of an event or of a listed number need not be solved to know that."""
    target = goal.targets[0]
    states = context.spec[target.name].states if isinstance(target, Var) else (None,)
    is_listed = goal.kind == "expectation" and all(isinstance(state, (int, Fraction)) for state in states)
    return (goal.kind == "probability" or is_listed) and not context.is_rounded(goal)


def _derived(context: Context, question: Question) -> Step:
    return Builder(context).build(ArgumentSearch(context).best(question))


def _of_one_table(setting: Setting) -> Finish:
    goal, context = setting.goal, setting.context
    parts = context.locate(goal).parts if type(goal.targets[0]) is Var else ()
    is_alone = len(parts) == 1 and setting.evidence.isdisjoint(context.locate(goal).free)
    if not is_alone or not context.numbers.is_exact:
        raise NotApplicable("the quantity is not one variable with a table of fractions")
    return Finish(from_distribution(goal, context, partial(_derived, context)), 0.95)


def _of_square(setting: Setting) -> Finish:
    goal, context = setting.goal, setting.context
    match setting.defined(goal.targets[0]):
        case Call("^", (base, Const(2))):
            spread = covariance_of(base, base, goal)
        case _:
            raise NotApplicable("the quantity is not a square")
    # Only a variance that comes apart is worth it. Any other would lead back to this square.
    inner = Setting(spread, context)
    is_sum = len(inner.split(base)[0]) > 1
    parts = bilinearity.of_sums(inner, is_told=True) if is_sum else conditioning.through_parameters(inner)
    E = Subgoals(context, goal.premise)
    formula = add(E.value_of(spread), Call("^", (E.value_of(mean_of(base, goal)), Const(2))))
    move = E.move(MeanSquare(), formula, 0)

    def explainer(question: Question, is_exact: bool) -> Step:
        if question.targets == goal.targets:
            return answerer.guide.step(question)
        return _derived(context, question)

    answerer = Answerer(context.solver, context.numbers.is_exact, context.samples, context.seed, explainer)
    effort = 2 + len(parts.goals) / 2
    return Finish(lambda: retold(variances.taken(move, goal, answerer), context.solver), effort)


class MeanSquare(Rule):
    """E(x²) = Var(x) + E(x)²"""

    name = "moments.square"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Mean square", "The mean of a square is the variance plus the square of the mean.")
