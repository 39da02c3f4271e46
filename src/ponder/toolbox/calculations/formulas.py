"""A calculation on answers: its formula, worked out on the answers that it turns out to need."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.expressions import (
    COMPARISONS,
    MIRRORED,
    ORDERS,
    Call,
    Const,
    ExactNumber,
    Expr,
    Question,
    Var,
    least_exact,
    names_in,
    rewrite,
)
from ponder.core.expressions.containment import is_no_likelier
from ponder.core.expressions.rewriting import parts_of
from ponder.core.expressions.spellings import spelled
from ponder.core.model import Spec
from ponder.core.numbers.decimals import as_weight
from ponder.errors import PonderError, QuestionError
from ponder.language.questions import with_answers
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.calculations.figures import Figure, Undecided, operate

_WRITTEN_OUT = frozenset({"+", "-", "*", "/", "^", "neg", "sqrt", "max", "min", "exp", "log", "abs"})
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}
_MOST_WRITTEN_OUT = 12


def derive(question: Question, answerer: Answerer) -> Step:
    """In fractions, if floats leave a comparison open or lose the digits of a difference."""
    found = None
    for each in dict.fromkeys((answerer, answerer.exact)):
        with suppress(Undecided):
            evaluation = Evaluation(question, each)
            figure = evaluation.figure(question.calculation.formula)
            places = sorted(evaluation.steps)
            found = figure.step(Calculating(places), question, [evaluation.steps[place] for place in places])
            if not figure.has_lost_digits:
                break
    if found is None:
        raise _too_close(question, evaluation)
    return found


def _too_close(question: Question, evaluation: Evaluation) -> QuestionError:
    is_sampled = any(step.kind == "estimate" for step in evaluation.steps.values())
    reason = (
        "estimates, and their intervals do" if is_sampled else "not known as fractions, and their digits do"
    )
    return QuestionError(
        f"{tell.shortened(str(question))} is too close to call: the answers in it are {reason} not settle it",
        hint="take more samples, or ask for a difference"
        if is_sampled
        else "ask for a difference, which comes with its error",
    )


class Evaluation:
    """`steps` has the answers that were needed, by their place among the calculation's parts."""

    def __init__(self, question: Question, answerer: Answerer) -> None:
        self.question, self.answerer = question, answerer
        self.parts = [part.under(question.premise) for part in question.calculation.parts]
        self.steps: dict[int, Step] = {}

    def figure(self, formula: Expr) -> Figure:
        match formula:
            case Const(value):
                return Figure.exactly(value if isinstance(value, int) else as_weight(formula.number))
            case Var(place):
                part = with_answers(self.parts[int(place)], self.answerer.spec, self._inner)
                step = self.steps[int(place)] = self.answerer.step(part)
                figure = Figure.of(step)
                return figure._replace(low=max(figure.low, 0)) if step.question.kind == "variance" else figure
            case Call("first", operands) if _are_nested(operands[::2], self.parts):
                return self._chosen("first", self._at_the_turn(operands))
            case Call(op, (Var(), Var()) as sides) if op in ORDERS and _narrower(formula, self.parts):
                for side in sides:
                    self.figure(side)
                return Figure.exactly(op in ("<=", ">="))
            case Call("if" | "and" | "or" | "implies" | "first" as op, operands):
                return self._chosen(op, operands)
            case Call("correlation", operands):
                return self._correlation(*operands)
            case Call(op, (left, right)) if left == right and (op in COMPARISONS or op == "-"):
                self.figure(left)  # it must have a value
                return operate(op, Figure.exactly(0), Figure.exactly(0))
            case Call(op, operands):
                figures = list(map(self.figure, operands))
                try:
                    return operate(op, *figures)
                except PonderError as error:
                    answers = (
                        self.steps[int(place)] for place in names_in(formula) if int(place) in self.steps
                    )
                    known = ", ".join(f"{step.claim} = {tell.decimal(step.number)}" for step in answers)
                    raise QuestionError(
                        f"{error.message}, since {tell.shortened(known)}", hint=error.hint
                    ) from None
        raise QuestionError("an answer cannot be used to look something up", hint="use if and else")

    def _inner(self, formula: Expr) -> ExactNumber:
        """An answer inside another question has to be exact, since a tie there would go unnoticed."""
        if (figure := self.figure(formula)).is_certain:
            return figure.value
        if not self.answerer.is_exact:
            raise Undecided
        asked = ", ".join(
            spelled(self.steps[int(place)].question)
            for place in names_in(formula)
            if int(place) in self.steps
        )
        raise QuestionError(
            f"{asked} is not known as a fraction, so it cannot stand inside another question",
            hint="ask for it first, and put in the number",
        )

    def _at_the_turn(self, operands: Sequence[Expr]) -> Sequence[Expr]:
        """Of tests that hold from some place on, the last to fail and the first to hold, with their
        values."""
        guide = Evaluation(self.question, self.answerer.guide)
        tests, high = operands[::2], 1
        while high < len(tests) and not guide.figure(tests[high - 1]).value:  # later tests may cost far more
            high *= 2
        place = bisect_left(
            tests, True, high // 2, min(high, len(tests)), key=lambda test: bool(guide.figure(test).value)
        )
        return operands[2 * max(place - 1, 0) : 2 * place + 2]

    def _chosen(self, op: str, operands: Sequence[Expr]) -> Figure:
        """The result beside the first test that holds. Nothing after that is worked out."""
        yes, no = Const(True), Const(False)
        match op:
            case "first":
                branches, otherwise = [(t, True, r) for t, r in zip(operands[::2], operands[1::2])], None
            case "if":
                branches, otherwise = [(operands[0], True, operands[1])], operands[2]
            case "implies":
                branches, otherwise = [(operands[0], True, operands[1])], yes
            case _:
                settles = op == "or"
                branches, otherwise = [(t, settles, Const(settles)) for t in operands], no if settles else yes
        tests = []
        for test, wanted, result in branches:
            tests.append(self.figure(test))
            if bool(tests[-1].value) == wanted:
                otherwise = result
                break
        if otherwise is None:
            raise QuestionError("no value in the loop meets its condition", hint="widen the range")
        found = self.figure(otherwise)
        return found._replace(kind=least_exact(figure.kind for figure in (found, *tests)))

    def _correlation(self, covariance: Expr, *variances: Expr) -> Figure:
        spreads = list(map(self.figure, variances))
        for variance, spread in zip(variances, spreads):
            if spread.high == 0:
                (quantity,) = self.parts[int(names_in(variance)[0])].targets
                raise QuestionError(f"{quantity} does not vary, so it has no correlation", hint="ask for Cov")
        if variances[0] == variances[1]:
            operate("/", spreads[0], spreads[0])
            return Figure.exactly(1, spreads[0].kind)
        found = operate("/", self.figure(covariance), operate("sqrt", operate("*", *spreads)))
        return found._replace(value=max(-1, min(found.value, 1))) if not found.is_certain else found


def _narrower(comparison: Expr, parts: Sequence[Question]) -> tuple[Question, Question] | None:
    """Two probabilities, the first of an event within that of the second, if that settles their
    comparison."""
    match comparison:
        case Call(op, (Var(left), Var(right))) if op in ORDERS:
            one, other = (
                parts[int(place)] for place in ((left, right) if op in (">", "<=") else (right, left))
            )
            return (one, other) if is_no_likelier(one, other) else None
    return None


def _are_nested(tests: Sequence[Expr], parts: Sequence[Question]) -> bool:
    """Whether each test implies the next, as they compare ever wider or narrower events with one number."""
    for pair in pairwise(tests):
        match pair:
            case Call(op, (Var(one), Const() as bound)), Call(same, (Var(other), later)) if (
                op == same in ORDERS
            ):
                events = parts[int(one)], parts[int(other)]
            case Call(op, (Const() as bound, Var(one))), Call(same, (later, Var(other))) if (
                op == same in ORDERS
            ):
                events = parts[int(other)], parts[int(one)]
            case _:
                return False
        if bound != later or not is_no_likelier(*(events if op in (">", ">=") else events[::-1])):
            return False
    return len(tests) > 2


@dataclass
class Calculating(Rule):
    """The value of a formula at the answers to the questions in it."""

    name = "calculate.formula"
    places: list[int]  # of the parts that the steps used answer

    def witness(self) -> Witness:
        return {"parts": self.places}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        calculation = step.question.calculation
        formula, used = calculation.formula, dict(zip(self.places, step.uses))
        if (
            isinstance(formula, Call)
            and formula.op == "first"
            and _are_nested(formula.args[::2], calculation.parts)
        ):
            return _turning_point(formula.args[::2], used)
        title, text = _introduction(formula, step)
        formula = rewrite(formula, _without_correlations)
        sides = formula.args if isinstance(formula, Call) and formula.op in COMPARISONS else (formula,)
        is_plain = all(part.op in _WRITTEN_OUT for part in parts_of(*sides) if isinstance(part, Call))
        if not is_plain or len(used) != len(calculation.parts) or len(used) > _MOST_WRITTEN_OUT:
            rows: list[list[Inline]] = [[tell.claim(s.claim), tell.numeral(s.number)] for s in step.uses]
            return Narration(title, text, Grid(["question", "answer"], rows) if rows else None)

        def written(operands: list[m.Math]) -> m.Math:
            first, *second = (tell.filled(side, operands) for side in sides)
            op = formula.op if isinstance(formula, Call) else ""
            return m.Relation(first, _SIGNS.get(op, op), second[0]) if second else first

        numbers = written([tell.numeral(each.number) for each in step.uses])
        if events := _narrower(formula, calculation.parts):
            narrow, wide = (tell.phrase(event.targets[0]) for event in events)
            why = (
                "Wherever ",
                narrow,
                " holds, so does ",
                wide,
                ". So it cannot be more probable, whatever the numbers.",
            )
            return Narration("Monotonicity", why, working=[numbers])
        if len(sides) > 1:
            return Narration(title, "Work out each side.", working=[numbers])
        if is_nested := len(names_in(formula)) < len(used):
            title, text = "Answers within a question", "Find the inner answers first, and put them in."
        is_named = is_nested or any(part.kind in ("variance", "covariance") for part in calculation.parts)
        symbols = [written([tell.claim(each.claim) for each in step.uses])] * is_named
        return Narration(title, text, working=[*symbols, numbers])


def _turning_point(tests: Sequence[Expr], used: dict[int, Step]) -> Narration:
    found: list[Inline] = []
    for test in dict.fromkeys(tests):
        assert isinstance(test, Call)
        is_first = type(test.args[0]) is Var
        if step := used.get(int(names_in(test)[0])):
            op, bound = test.op if is_first else MIRRORED[test.op], tell.arithmetic(test.args[is_first])
            found.append(m.Relation(tell.claim(step.claim), "=", tell.numeral(step.number)))
    words = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}[op]
    way = (
        "contains the one before, so the probabilities never fall"
        if op[0] == ">"
        else "lies within the one before, so the probabilities never rise"
    )
    fails = (
        (found[0], " is not yet ", words, " ", bound, ", and ", found[1], " is.")
        if found[1:]
        else ("Already ", found[0], f" is {words} ", bound, ".")
    )
    return Narration("Monotonicity", f"Each event {way}.", fails)


def _introduction(formula: Expr, step: Step) -> tuple[str, str]:
    match formula:
        case Call("sqrt", (Var(),)) if step.uses[0].question.kind == "variance":
            return "Standard deviation", "The standard deviation is the square root of the variance."
        case Call("correlation"):
            return "Correlation", "Divide the covariance by both standard deviations."
        case Call("first"):
            return "Try each value", "Take the values in turn, up to the first that meets the condition."
    return "Comparison" if type(step.value) is bool else "Arithmetic on answers", ""


def _without_correlations(part: Expr) -> Expr | None:
    match part:
        case Call("correlation", (covariance, *variances)):
            return Call("/", (covariance, Call("sqrt", (Call("*", tuple(variances)),))))
    return None
