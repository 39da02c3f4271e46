"""One question about a process, answered from the ways in which its runs can end."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, localcontext
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from ponder.core.chains.monitors import INFINITY
from ponder.core.chains.questions import ChainQuestion
from ponder.core.chains.timeline import Timeline
from ponder.core.chains.transitions import Gaps, Row
from ponder.core.documents.labels import number_text
from ponder.core.expressions import (
    At,
    Call,
    Const,
    Expr,
    Question,
    Var,
    conjoin,
    names_in,
)
from ponder.core.expressions.polynomials import as_polynomial
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, FUNCTIONS, Scalar
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.errors import NotApplicable, QuestionError, TooLarge, listing
from ponder.inference.backend import SolverTask
from ponder.inference.chains.arithmetic import WIDE, Arithmetic, OutOfRange
from ponder.inference.chains.endings import Ending, Endings
from ponder.inference.chains.markov_chain import powers_up_to
from ponder.inference.continuous.count_tables import clipped, spread, window
from ponder.inference.solutions import Outcome, Solution, Weight, outcomes_in_order
from ponder.limits import MAX_OUTCOMES
from ponder.runtime.collector import collector_paused

if TYPE_CHECKING:
    from ponder.inference.chains.backend import ChainBackend

Found = TypeVar("Found")

_ROUNDING = 1e-11  # a bound on the error of a sum in floats, as a share of its terms


class ChainQuery:
    def __init__(self, backend: ChainBackend, task: SolverTask) -> None:
        self.backend, self.task, self.spec, process = backend, task, backend.spec, backend.process
        question = ChainQuestion(self.spec, task.premise)
        self.fixed, self.monitors = question.fixed, question.monitors
        self.findings, self.static = question.findings, question.static
        self.targets = list(map(process.expanded, task.targets))

    def weight(self) -> Weight:
        def read(endings: Sequence[Ending]) -> Weight:
            total, static = self._sure(endings), self.backend.static.weight(self.static, self.task.numbers)
            if static.fraction is not None:
                return Weight.of(self.arithmetic.plain(total) * static.fraction)
            return static._replace(log=static.log + self.endings.log_scale + _log(total))

        return self._run([], read)

    def solution(self) -> Solution:
        if self.task.kind == "distribution":
            return self._distribution()
        if self.task.kind == "density":
            raise NotApplicable("a process without end has densities only at its early steps")
        is_mean = self.task.kind == "expectation"
        target = (self.monitors.quantity if is_mean else self.monitors.value)(self.targets[0])
        return self._run([target], partial(self._mean if is_mean else self._probability, target))

    def _run(self, targets: list[Expr], read: Callable[[Sequence[Ending]], Found]) -> Found:
        """Read the endings in which the findings hold. Where floats fall short, it is all done again in
        decimals.

        If that is too much work, an answer that `is_rough` stands, and says what it lacks.
        """
        timeline = Timeline(self.monitors, targets, self.findings)
        self.totals = {
            name: timeline.rewards.index(self.monitors.totals[name])
            for name in names_in(*targets)
            if name in self.monitors.totals
        }
        degree = max((_degree(target, self.totals) for target in targets), default=0)
        self.powers = powers_up_to(degree, sorted(set(self.totals.values())))
        wanted = set(names_in(*targets, *self.findings))

        def attempt(is_wide: bool) -> Found:
            self.arithmetic, self.is_rough = Arithmetic(self.task.numbers, is_wide), False
            with np.errstate(all="ignore"), localcontext(WIDE), collector_paused():
                self.endings = Endings(timeline, self._start(is_wide), self.powers, wanted, self.arithmetic)
                return read(list(self._weighed(self.endings)))

        with suppress(OutOfRange):
            found = attempt(False)
            with suppress(TooLarge):
                found = attempt(True) if self.is_rough else found
            return found
        return attempt(True)

    def _start(self, is_wide: bool) -> dict[Row, Scalar]:
        """The distribution of the static values, with all its digits if those of floats are too few."""
        static, solver, numbers = tuple(self.fixed.static.values()), self.backend.static, self.task.numbers
        if solver.weight(self.static, numbers).log == -math.inf:
            return {}
        if not static:
            return {(): 1}
        unlisted = [str(part) for part in static if spread(part, self.spec, ()) != "finite"]
        if unlisted and not self.spec.has_finite_draws:
            raise NotApplicable(
                f"the steps depend on {listing(unlisted)}, whose values cannot be listed",
                hint="give it a few values, as in uniform({0.4, 0.5, 0.6}); an early step needs none",
            )
        question = Question("distribution", static, self.static)
        found = solver.solve(question, numbers)
        with suppress(QuestionError, TooLarge):
            found = solver.solve(question, FRACTIONS) if is_wide else found
        if found.kind != "exact":
            raise NotApplicable("what the steps depend on can only be approximated")
        return {row if static[1:] else (row,): chance for row, chance in found.amount().items() if chance}

    def _weighed(self, endings: Endings) -> Iterator[Ending]:
        """A finding that has no value is an error only where all the others hold."""
        for ending in endings:
            weight = ending.world.value(Call("*", tuple(self.findings))) if self.findings else 1
            if weight:
                factor = self.arithmetic.convert(weight)
                yield ending if weight == 1 else ending._replace(moments=[m * factor for m in ending.moments])

    def _total(self, endings: Sequence[Ending]) -> Scalar:
        """Their weight, or None if it is too small for floats."""
        total = sum((ending.moments[0] for ending in endings), self.arithmetic.zero)
        is_lost = self.arithmetic.is_float and endings and not self.endings.least_sure < total < math.inf
        return None if is_lost else total

    def _sure(self, endings: Sequence[Ending]) -> Scalar:
        if (total := self._total(endings)) is None:
            raise OutOfRange
        return total

    def _whole(self, endings: Sequence[Ending]) -> Scalar:
        return self._sure(endings) or self.task.solver.refuse(self.task.premise)

    def _ratio(self, part: Scalar, whole: Scalar) -> Solution:
        if part is None:
            self.is_rough, bound = True, self.endings.least_sure / whole
            note = f"a probability below {bound:.0e} is given as 0"
            return Solution(0.0, kind="numerical", interval=(0.0, bound), note=note)
        ratio = self.arithmetic.plain(part / whole)
        if isinstance(ratio, Decimal):
            return Solution(float(ratio), _log(ratio) if ratio >= 0 else None)
        return Solution.of(ratio)

    def _probability(self, target: Expr, endings: Sequence[Ending]) -> Solution:
        whole = self._whole(endings)
        return self._ratio(self._total([ending for ending in endings if ending.world.value(target)]), whole)

    def _mean(self, target: Expr, endings: Sequence[Ending]) -> Solution:
        whole, terms, beyond = self._whole(endings), list[Scalar](), list[tuple[Ending, float]]()
        for ending in endings:
            polynomial = self._polynomial(target, ending.world)
            rates = {names: sum(name in ending.infinite for name in names) for names in polynomial}
            for names, factor in polynomial.items():
                power = tuple(sorted(self.totals[name] for name in names if name not in ending.infinite))
                moment = ending.moments[self.powers.index(power)]
                if len(power) == len(names) and factor not in (math.inf, -math.inf):
                    terms += [self.arithmetic.convert(factor) * moment] if factor else []
                elif (moment or not power) and rates[names] in (0, max(rates.values())):  # the leading terms
                    sign = 1 if (factor > 0) == (moment >= 0) else -1
                    beyond.append(
                        (ending, sign * math.inf * math.prod(ending.infinite.get(n, 1) for n in names))
                    )
        if beyond:
            return self._infinite_mean(beyond, whole)
        total = sum(terms, self.arithmetic.zero)
        if self.task.numbers.is_exact or not terms:
            return self._ratio(total, whole)
        size = sum(map(abs, terms)) + whole * self.endings.largest_loss
        with suppress(OutOfRange):
            return self._ratio(self.arithmetic.cleaned(total, size), whole)
        if not math.isfinite(size):
            raise OutOfRange
        mean, error, self.is_rough = total / whole, (size * _ROUNDING + self.endings.least_sure) / whole, True
        return self._ratio(total, whole)._replace(kind="numerical", interval=(mean - error, mean + error))

    def _infinite_mean(self, beyond: list[tuple[Ending, float]], whole: Scalar) -> Solution:
        shown, signs = self.monitors.shown(self.targets[0]), {sign for _, sign in beyond}
        if self.task.numbers is FUNCTIONS:
            raise QuestionError(f"{shown} may be infinite")
        chance = self._ratio(self._total(list({id(ending): ending for ending, _ in beyond}.values())), whole)
        if signs not in ({math.inf}, {-math.inf}) or chance.value is None:
            hint = "give the finding that each time or count in it is less than inf"
            raise QuestionError(f"{shown} may have no finite value, and then it has no mean", hint=hint)
        how_often = "nearly 0" if chance.note else number_text(chance.value, chance.log_value)
        return Solution(signs.pop(), note=f"{shown} is infinite with probability {how_often}")

    def _polynomial(self, target: Expr, world: Gaps) -> Mapping[tuple[str, ...], Scalar]:
        if not self.totals:
            return {(): world.value(target)}
        symbols = {name: value for name, value in world.items() if type(value) is RationalFunction}
        rest = Gaps({name: world[name] for name in world.keys() - symbols}, {}).put_into(target)
        if gaps := [name for name in names_in(rest) if name not in self.totals | symbols]:
            raise world.reasons[gaps[0]]
        if (found := as_polynomial(rest, _degree(rest, self.totals | symbols))) is None:
            raise QuestionError(f"{self.monitors.shown(self.targets[0])} may have no value")
        terms = defaultdict[tuple[str, ...], Scalar](int)
        for names, factor in found.items():
            totals = tuple(name for name in names if name in self.totals)
            terms[totals] += math.prod((symbols.get(name, 1) for name in names), start=factor)
        return terms

    def _distribution(self) -> Solution:
        """The far tails of a time or a count have a row each, and so has infinity."""
        windows = [self._window(target) for target in self.targets]
        targets = [
            self.monitors.value(
                Call("if", (Call("<", (target, INFINITY)), clipped(target, bounds), INFINITY))
                if bounds
                else target
            )
            for target, bounds in zip(self.targets, windows)
        ]

        def label(value: Outcome, bounds: tuple[int, int] | None) -> Outcome:
            if bounds is None or bounds[0] <= value <= bounds[1] or value == math.inf:
                return value
            return f"< {bounds[0]}" if value < bounds[0] else f"> {bounds[1]}"

        def read(endings: Sequence[Ending]) -> Solution:
            whole, rows = self._whole(endings), dict[tuple[Outcome, ...], list[Ending]]()
            for ending in endings:
                rows.setdefault(tuple(ending.world.value(target) for target in targets), []).append(ending)
            listed = [self.spec[t.name].states if isinstance(t, (Var, At)) else () for t in self.task.targets]
            axes = [states or outcomes_in_order(values) for states, values in zip(listed, zip(*rows))]
            if math.prod(map(len, axes)) > MAX_OUTCOMES:
                raise TooLarge(f"this table would have more than {MAX_OUTCOMES:,} rows", hint="ask for fewer")
            table: dict[Outcome, list[Ending]] = {}
            for row in product(*axes):
                labels = tuple(map(label, row, windows))
                table.setdefault(labels if row[1:] else labels[0], []).extend(rows.get(row, ()))
            found = {row: self._ratio(self._total(own), whole) for row, own in table.items()}
            return Solution.of_rows(found)._replace(note=max(row.note for row in found.values()))

        return self._run(targets, read)

    def _window(self, target: Expr) -> tuple[int, int] | None:
        if not self.monitors.is_unbounded(target):
            return None
        if self.task.numbers is FUNCTIONS:
            raise QuestionError(f"{self.monitors.shown(target)} has no last value, so ask for one at a time")
        is_finite = Call("<", (target, INFINITY))

        def ask(kind: Literal["probability", "expectation"], part: Expr) -> float:
            part = (
                conjoin([is_finite, part])
                if kind == "probability"
                else Call("if", (is_finite, part, Const(0)))
            )
            return self.task.solver.solve(Question(kind, (part,), self.task.premise), FLOATS).value or 0

        return window(target, ask)


def _degree(part: Expr, names: Container[str]) -> int:
    degrees = [_degree(operand, names) for operand in part.operands]
    match part:
        case Var(name):
            return int(name in names)
        case Call("^", (_, Const(int(exponent)))):
            return degrees[0] * exponent
    return sum(degrees) if type(part) is Call and part.op == "*" else max(degrees, default=0)


def _log(number: float | Decimal) -> float:
    return float(Decimal(number).ln())
