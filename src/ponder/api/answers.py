"""What questions are answered with."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from decimal import MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Rational, Real
from typing import Any

from ponder.core.documents.labels import number_text
from ponder.core.expressions import Question, show, state_label
from ponder.core.expressions.notation import fraction_text
from ponder.core.model import Free, Variable
from ponder.errors import QuestionError
from ponder.inference.solutions import Solution


class Distribution(dict[Any, Any]):
    """The probability of each state. A state can be looked up as a question would name it."""

    name = ""
    kind = "exact"
    interval: Any = None

    def __missing__(self, wanted: Any) -> Any:
        states = tuple(self)
        index = Variable(self.name, states, Free()).find_state(wanted)
        if index is None:
            raise KeyError(f"{wanted!r} is none of {', '.join(map(repr, states[:20]))}")
        return self[states[index]]

    def __repr__(self) -> str:
        return super().__repr__() if self.kind == "exact" else f"{super().__repr__()} ({self.kind})"

    def _repr_svg_(self) -> str:
        return Marginals({self.name: {outcome_label(o): p for o, p in self.items()}})._repr_svg_()

    @classmethod
    def of(
        cls, name: str, table: Mapping[Any, Any], kind: str = "exact", interval: Any = None
    ) -> Distribution:
        made = cls(table)
        made.name, made.kind, made.interval = name, kind, interval
        return made


class Marginals(dict[str, Any]):
    """A `Distribution` for each variable."""

    def _repr_svg_(self) -> str:
        from ponder.render.networks import draw_marginals

        return draw_marginals(self).svg


def _comparison(holds: Callable[[Any, Any], bool]) -> Callable[[Answer, Any], Any]:
    def compare(answer: Answer, other: Any) -> Any:
        if not isinstance(other, (Answer, Real, Decimal)):
            return NotImplemented
        # A float is compared with the float, or else 1/10 would fall short of 0.1.
        exactly = all(_is_rational(side) for side in (answer, other))
        return holds(*(_number(side, exactly) for side in (answer, other)))

    return compare


def _arithmetic(operate: Callable[[Any, Any], Any]) -> tuple[Callable[[Answer, Any], Any], ...]:
    """An operator and its reflection."""
    return lambda one, other: operate(float(one), other), lambda one, other: operate(other, float(one))


def _is_rational(number: Any) -> bool:
    return isinstance(number.fraction if isinstance(number, Answer) else number, (Rational, Decimal))


def _number(side: Any, exactly: bool = False) -> Any:
    """An answer that is too small for a float is still above 0."""
    if not isinstance(side, Answer):
        return side
    value = float(side)
    if exactly:
        return side.fraction
    if value == 0 and side.log_value is not None and side.log_value > -math.inf:
        return Decimal(side.log_value).exp(Context(prec=15, Emin=MIN_EMIN))
    return value


class Answer:
    """`value` is a float, or a `Distribution` if one was asked for; `fraction` is the same, exactly.

    `kind` is "exact", "numerical" or "estimate"; the last two have an `interval`. An answer that is a number
    can be compared, formatted and calculated with as that number.
    """

    def __init__(self, question: Question, solution: Solution, derive: Callable[[], Any]) -> None:
        self.question = question
        self.solution = solution
        self.note = solution.note
        self._derive = derive
        self.value: Any = solution.value
        self.fraction: Any = solution.fraction
        self.log_value, self.kind, self.interval = solution.log_value, solution.kind, solution.interval
        if (table := solution.table) is not None:
            name = ", ".join(map(show, question.targets))
            self.value = Distribution.of(
                name, {o: float(p) for o, p in table.items()}, self.kind, self.interval
            )
            if all(isinstance(chance, (Fraction, int)) for chance in table.values()):
                self.fraction = Distribution.of(name, table)

    @cached_property
    def derivation(self) -> Any:
        return self._derive()

    @property
    def distribution(self) -> Distribution:
        if self.solution.table is None:
            raise QuestionError(f"the answer to {self.question} is a number", hint="read its value")
        return self.value if self.fraction is None else self.fraction

    def __getitem__(self, outcome: Any) -> Any:
        return self.distribution[outcome]

    __iter__ = None  # or Python would take outcomes for positions

    def __float__(self) -> float:
        if self.solution.table is not None:
            raise TypeError(f"the answer to {self.question} is a distribution; pick a state of it")
        return self.value

    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __eq__(self, other: object) -> bool:
        if any(isinstance(side, Answer) and side.solution.table is not None for side in (self, other)):
            return self.value == (other.value if isinstance(other, Answer) else other)
        return _comparison(operator.eq)(self, other)

    def __hash__(self) -> int:
        return hash(self.value if self.solution.table is None else frozenset(self.value.items()))

    def __neg__(self) -> float:
        return -float(self)

    def __abs__(self) -> float:
        return abs(float(self))

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, style: str) -> str:
        if not style:
            return str(self)
        if self.solution.table is None:
            return format(_number(self), style)
        return f"{{{', '.join(f'{outcome_label(o)}: {p:{style}}' for o, p in self.value.items())}}}"

    def __str__(self) -> str:
        sign = "=" if self.kind == "exact" else "≈"
        if self.solution.table is not None:
            rows = (f"{outcome_label(o)}: {number_text(p)}" for o, p in self.distribution.items())
            return f"{self.question} {sign} {{{', '.join(rows)}}}" + f" ({self.kind})" * (
                self.kind != "exact"
            )
        return f"{self.question} {sign} {self._figure()}{self.remark}"

    def __repr__(self) -> str:
        return f"<Answer {self}{'; ' * bool(self.note)}{self.note}>"

    def _figure(self) -> str:
        rounded = number_text(self.value, self.log_value)
        if self.fraction is None:
            return rounded
        exact = fraction_text(self.fraction)
        if self.fraction.denominator == 1 or math.isinf(self.value):
            return exact
        return f"{exact} {'=' if Fraction(rounded) == self.fraction else '≈'} {rounded}"

    @property
    def remark(self) -> str:
        """How far the number can be trusted, if it is not exact."""
        if self.kind == "exact":
            return ""
        low, high = self.interval
        if self.kind == "estimate":
            return f" (estimate; 95% interval {number_text(low)} to {number_text(high)})"
        error = max(high - self.value, self.value - low)
        return f" (numerical, within {error:.0e})" if error else " (numerical)"

    def as_json(self) -> dict[str, Any]:
        def labelled(content: Any, spell: Callable[[Any], Any]) -> Any:
            if isinstance(content, Mapping):
                return {outcome_label(outcome): spell(cell) for outcome, cell in content.items()}
            return None if content is None else spell(content)

        return {
            "question": str(self.question),
            "value": None if self.value in (math.inf, -math.inf) else labelled(self.value, float),
            "fraction": labelled(self.fraction, fraction_text),
            "kind": self.kind,
            "log_value": None if self.log_value == -math.inf else self.log_value,
            "interval": labelled(self.interval, list),
        } | ({"note": self.note} if self.note else {})

    def _repr_html_(self) -> str:
        return self.derivation._repr_html_()


def outcome_label(outcome: Any) -> str:
    return ", ".join(map(state_label, outcome)) if isinstance(outcome, tuple) else state_label(outcome)
