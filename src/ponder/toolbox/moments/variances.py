"""Chooses the argument for a variance or a covariance. The definition serves where no other does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ponder.core.derivations import Step
from ponder.core.expressions import Const, Expr, Question, Var
from ponder.core.numbers.decimals import exactly
from ponder.errors import NotApplicable, QuestionError
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.calculations.figures import Figure, operate
from ponder.toolbox.moments import bilinearity, conditioning
from ponder.toolbox.moments.definition import by_definition, of_indicators
from ponder.toolbox.moments.listed import from_distribution
from ponder.toolbox.moments.terms import Setting
from ponder.toolbox.moves import Move

_LONG = 10  # the effort of a closed form that is better taken term by term


def derive(question: Question, answerer: Answerer) -> Step:
    if not (answerer.is_forced or answerer.spec.process):
        answerer.require_answerable(question)
        for argument in _arguments(question, answerer):
            # A part may be infinite where the whole is not, and then the solver has the last word.
            with suppress(NotApplicable, QuestionError):
                return argument()
    return by_definition(question, answerer)


def _arguments(question: Question, answerer: Answerer) -> Iterator[Callable[[], Step]]:
    setting, is_told = Setting(question, answerer.context), answerer.explainer is not None

    def step(propose: Callable[[Setting], Move]) -> Callable[[], Step]:
        return lambda: taken(propose(setting), question, answerer)

    if is_told:
        yield step(conditioning.through_parameters)
    if question.kind == "variance":
        yield partial(answerer.closed_form, question, _LONG)
        yield step(conditioning.of_random_sum)
    yield step(partial(bilinearity.of_sums, is_told=is_told))
    yield step(of_indicators)
    if question.kind == "variance":
        yield partial(answerer.closed_form, question)
        if is_told:
            yield step(conditioning.by_cases)
            yield lambda: from_distribution(question, setting.context, answerer.exact.step)()


def taken(move: Move, question: Question, answerer: Answerer) -> Step:
    """The step that a move makes, unless its terms cancel."""
    assert isinstance(move.formula, Expr)
    for each in dict.fromkeys((answerer, answerer.exact)):
        uses = list(map(each.step, move.goals))
        if not (figure := _figure(move.formula, uses)).has_lost_digits:
            return replace(figure.step(move.rule, question, uses), formula=move.formula)
    raise NotApplicable("the terms cancel, so rounding would spoil their sum")


def _figure(formula: Expr, uses: list[Step]) -> Figure:
    match formula:
        case Var(place):
            return Figure.of(uses[int(place)])
        case Const():
            return Figure.exactly(exactly(formula.number))
    return operate(getattr(formula, "op", ""), *(_figure(operand, uses) for operand in formula.operands))
