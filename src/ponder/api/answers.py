"""What questions are answered with."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from ponder.engine.solutions import Solution
from ponder.errors import QuestionError
from ponder.logic import Question, show, state_label
from ponder.logic.printing import fraction_text
from ponder.model import Free, Variable
from ponder.render.figures import number_text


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


class Answer:
    """`value` is a float, or a `Distribution` if one was asked for; `fraction` is the same, exactly.

    `kind` is "exact", "numerical" or "estimate"; the last two have an `interval`.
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
