"""What questions are answered with."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Rational, Real
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, Union

from ponder.core.documents.labels import number_text, outcome_label
from ponder.core.expressions import Kind, Question, State, show
from ponder.core.expressions.spellings import spelled
from ponder.core.model import Free, Variable
from ponder.core.numbers.numerals import fraction_text
from ponder.errors import QuestionError
from ponder.inference.solutions import Solution

if TYPE_CHECKING:
    import typing_extensions

    from ponder.api.explanation import Explanation

    Chance = typing_extensions.TypeVar("Chance", float, Fraction, default=float)
else:
    Chance = TypeVar("Chance", float, Fraction)  # a default needs Python 3.13

Outcome = State | float | tuple[State | float, ...]
Interval = tuple[float, float]
Operand = Union["Answer", float, Fraction, Decimal]


def find_outcome(name: str, outcomes: Iterable[Outcome], wanted: Outcome) -> Outcome:
    """The outcome that `wanted` names as a question would."""
    states: tuple[Any, ...] = tuple(outcomes)
    index = Variable(name, states, Free()).find_state(wanted)
    if index is None:
        raise KeyError(f"{wanted!r} is none of {', '.join(map(repr, states[:20]))}")
    return states[index]


class Distribution(dict[Outcome, Chance]):
    """A dictionary from each state to its probability. A joint distribution has tuples of states as keys.

    A state can be looked up as a question would name it, so `[True]` and `["YES"]` both find "yes". `name`
    says what it is the distribution of. Unless its `kind` is "exact", `interval` has bounds for each state.
    """

    name: str = ""
    kind: Kind = "exact"
    interval: Mapping[Outcome, Interval] | None = None

    def __missing__(self, wanted: Outcome) -> Chance:
        return self[find_outcome(self.name, self, wanted)]

    def __repr__(self) -> str:
        return super().__repr__() if self.kind == "exact" else f"{super().__repr__()} ({self.kind})"

    def _repr_svg_(self) -> str:
        labelled = Distribution({outcome_label(outcome): float(p) for outcome, p in self.items()})
        return Marginals({self.name: labelled})._repr_svg_()

    def _refuse_arithmetic(self, other: object = None) -> NoReturn:
        raise TypeError("this is a distribution, not a number; pick a state of it, as in answer[state]")

    # Since these never return, a type checker takes `answer.value + 1` for a float.
    __float__ = __round__ = __neg__ = __abs__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_arithmetic
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse_arithmetic
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _refuse_arithmetic

    @staticmethod
    def of(
        name: str, table: Mapping[Any, Chance], kind: Kind, interval: Mapping[Any, Interval] | None
    ) -> Distribution[Chance]:
        """Return a distribution with the probabilities in `table`, and this `name`, `kind` and `interval`."""
        made = Distribution(table)
        made.name, made.kind, made.interval = name, kind, interval
        return made


class Marginals(dict[str, Distribution[Chance]]):
    """A dictionary from each variable's name to its `Distribution`. A notebook displays it as bar charts."""

    def _repr_svg_(self) -> str:
        from ponder.render.networks import draw_marginals

        return draw_marginals(self).svg


def _comparison(holds: Callable[..., bool]) -> Callable[[Answer, Operand], bool]:
    def compare(answer: Answer, other: Operand) -> bool:
        if not isinstance(other, (Answer, Real, Decimal)):
            return NotImplemented
        # A float is compared with the float, or else 1/10 would fall short of 0.1.
        exactly = all(_is_rational(side) for side in (answer, other))
        return holds(*(_number(side, exactly) for side in (answer, other)))

    return compare


def _arithmetic(operate: Callable[..., float]) -> tuple[Callable[[Answer, Operand], float], ...]:
    """An operator and its reflection."""
    return lambda one, other: operate(float(one), other), lambda one, other: operate(other, float(one))


def _is_rational(number: object) -> bool:
    return isinstance(number.fraction if isinstance(number, Answer) else number, (Rational, Decimal))


def _number(side: object, exactly: bool = False) -> object:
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
    """The answer to a `question`: a number, or a distribution if the question asks for one.

    - `value` is a float, or a `Distribution` of floats. For a comparison of answers it is True or False,
      and for a conditional table it is a `ConditionalTable`.
    - `fraction` is the same in fractions if `exact=True` was passed, and otherwise None.
    - `log_value` is the natural logarithm of a number, and is right even where `value` underflows to 0.
    - `kind` is "exact", "numerical" (by quadrature) or "estimate" (by sampling).
    - `interval` bounds an answer that is not exact. For a distribution it has bounds for each state.
    - `formula` is text that SymPy reads, if `in_terms_of` was passed. A distribution has one for each state.
      `symbols` says what each of its symbols stands for.
    - `note` is any caveat on how the question was read or answered.

    A number can be compared, formatted and used in arithmetic as it is, and `float(answer)` gives its value.
    For a distribution, `answer[state]` gives one probability.
    """

    value: float | Distribution[float]
    fraction: Fraction | Distribution[Fraction] | None
    interval: Interval | Mapping[Outcome, Interval] | None
    formula: str | Mapping[Outcome, str] | None = None
    symbols: Mapping[str, str] = {}

    def __init__(self, question: Question, solution: Solution, derive: Callable[[], Explanation]) -> None:
        self.question, self.solution, self._derive = question, solution, derive
        self.log_value, self.kind, self.note = solution.log_value, solution.kind, solution.note
        self.fraction, self.interval = solution.fraction, solution.interval
        if solution.value is not None:
            self.value = solution.value
        if (table := solution.table) is not None:
            name = ", ".join(map(show, question.targets))
            self.value = Distribution.of(
                name, {o: float(p) for o, p in table.items()}, self.kind, solution.interval
            )
            if all(isinstance(chance, (Fraction, int)) for chance in table.values()):
                self.fraction = Distribution.of(name, table, "exact", None)

    @cached_property
    def derivation(self) -> Explanation:
        """The steps that gave the answer."""
        return self._derive()

    @property
    def distribution(self) -> Distribution[float] | Distribution[Fraction]:
        """The distribution that was asked for, in fractions if the answer has them."""
        if not isinstance(self.value, Distribution):
            raise QuestionError(f"the answer to {self.question} is a number", hint="read its value")
        return self.fraction if isinstance(self.fraction, Distribution) else self.value

    def __getitem__(self, outcome: Outcome) -> float | Fraction:
        return self.distribution[outcome]

    __iter__ = None  # or Python would take outcomes for positions

    def __float__(self) -> float:
        return float(self.value)

    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __eq__(self, other: Any) -> bool:
        if any(isinstance(side, Answer) and isinstance(side.value, Distribution) for side in (self, other)):
            return self.value == (other.value if isinstance(other, Answer) else other)
        return _comparison(operator.eq)(self, other)

    def __hash__(self) -> int:
        return hash(frozenset(self.value.items()) if isinstance(self.value, Distribution) else self.value)

    def __neg__(self) -> float:
        return -float(self)

    def __abs__(self) -> float:
        return abs(float(self))

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, style: str) -> str:
        if not style:
            return str(self)
        if not isinstance(self.value, Distribution):
            return format(_number(self), style)
        return f"{{{', '.join(f'{outcome_label(o)}: {p:{style}}' for o, p in self.value.items())}}}"

    def __str__(self) -> str:
        sign = "=" if self.kind == "exact" else "≈"
        if not isinstance(self.value, Distribution):
            return f"{spelled(self.question)} {sign} {self._figure()}{self.remark}"
        rows = ", ".join(f"{outcome_label(o)}: {number_text(p)}" for o, p in self.distribution.items())
        return f"{spelled(self.question)} {sign} {{{rows}}}{self.remark}"

    def __repr__(self) -> str:
        return f"<Answer {self}{'; ' * bool(self.note)}{self.note}>"

    def _figure(self) -> str:
        rounded = number_text(float(self), self.log_value)
        if not isinstance(self.fraction, (Fraction, int)):
            return rounded
        exact = fraction_text(self.fraction)
        if self.fraction.denominator == 1 or math.isinf(self):
            return exact
        return f"{exact} {'=' if Fraction(rounded) == self.fraction else '≈'} {rounded}"

    @property
    def remark(self) -> str:
        """Words in brackets that say how far the answer can be trusted. They are empty if it is exact."""
        if self.kind == "exact" or not isinstance(self.interval, Sequence):
            return "" if self.kind == "exact" else f" ({self.kind})"
        low, high = self.interval
        if self.kind == "estimate":
            return f" (estimate; 95% interval {number_text(low)} to {number_text(high)})"
        error = max(high - float(self), float(self) - low)
        return f" (numerical, within {error:.0e})" if error else " (numerical)"

    def as_json(self) -> dict[str, Any]:
        """Return the answer as plain data, as `ponder ask --json` prints it."""
        infinite = str(self.value) if self.fraction is None and self.log_value is None else None  # or vast
        return {
            "question": spelled(self.question),
            "value": infinite if self.value in (math.inf, -math.inf) else _labelled(self.value, float),
            "fraction": _labelled(self.fraction, fraction_text),
            "kind": self.kind,
            "log_value": None if self.log_value == -math.inf else self.log_value,
            "interval": _labelled(self.interval, list),
        } | ({"note": self.note} if self.note else {})

    def _repr_html_(self) -> str:
        return self.derivation._repr_html_()


def _labelled(content: object, convert: Callable[..., object]) -> object:
    if isinstance(content, Mapping):
        return {outcome_label(outcome): convert(cell) for outcome, cell in content.items()}
    return None if content is None else convert(content)
