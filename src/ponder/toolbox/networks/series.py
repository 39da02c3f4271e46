"""A formula for a column of numbers, so that a long sum over the cases can be written with a Σ."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations.narration import claim, fraction, numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.toolbox.networks.case_layout import MOST_SUMMED, Layout, conditional
from ponder.toolbox.networks.case_table import Row, value_in
from ponder.toolbox.wording import power, product, shifted

_LARGEST_COEFFICIENT = 10**6


@dataclass
class Series:
    """The columns of a table as formulas in `index`, which runs over the whole numbers of `span`.

    `wanted` is the part of the span in which a proposition holds, and otherwise all of it.
    """

    layout: Layout
    index: Math
    span: range
    wanted: range
    prior: list[Math]
    likelihood: list[Math]
    answer: list[Math]

    @classmethod
    def of(cls, layout: Layout) -> Series | None:
        """None if the table is short enough to add up, or a column follows no simple formula."""
        table, step = layout.table, layout.step
        rows = [row for row in table.rows if row.answer is not None]
        if len(layout.lines) <= MOST_SUMMED or not layout.is_exact or not (span := _span(rows)):
            return None
        index, wanted, answer = phrase(*table.on), span, list[Math]()
        prior = product_formula(index, span, [[layout.fraction(row.prior)] for row in rows])
        likelihood = _likelihood(index, span, [[Fraction(f) for f in layout.factors(row)] for row in rows])
        if table.is_settled and step.question.kind == "probability":
            wanted = _span([row for row in rows if row.answer is not None and value_in(row.answer, step)])
        elif step.question.kind != "distribution":
            answers = [[layout.fraction(row.answer)] for row in rows if row.answer is not None]
            settled: list[Math] | None = [phrase(*step.question.targets)] if table.is_settled else None
            if (formula := product_formula(index, span, answers) or settled) is None:
                return None
            answer = formula
        if prior is None or likelihood is None or not wanted:
            return None
        return cls(layout, index, span, wanted, prior, likelihood, answer)

    def description(self) -> Inline:
        layout, (first, last) = self.layout, (self.span[0], self.span[-1])
        start = "For ", self.index, f" in {first}..{last}, "
        prior = m.Relation(conditional(layout.subject, layout.rest), "=", product(*self.prior))
        if layout.findings:
            likelihood = conditional(layout.findings, *layout.subject, layout.rest)
            other = m.Relation(likelihood, "=", product(*self.likelihood))
        else:
            question = layout.step.question
            given = question._replace(premise=question.premise.assuming(*layout.subject))
            other = m.Relation(claim(given), "=", product(*self.answer))
        rest = " The evidence rules out every other value." * (len(self.span) < len(layout.table.rows))
        return start, prior, " and ", other, ".", rest

    def working(self) -> list[Math]:
        layout, weight = self.layout, [*self.prior, *self.likelihood]
        if layout.step.question.kind == "distribution":
            return []
        top = m.Summation(product(*self.answer, *weight), self.index, self.wanted[0], self.wanted[-1])
        if not layout.findings:
            return [top]
        bottom = m.Summation(product(*weight), self.index, self.span[0], self.span[-1])
        whole = Fraction(layout.step.number) * layout.total
        return [top / bottom, layout.number(whole) / layout.number(layout.total)]


def _span(rows: Sequence[Row]) -> range:
    """The rows' cases if they are consecutive whole numbers, and otherwise nothing."""
    points = [row.case[0] for row in rows if len(row.case) == 1 and type(row.case[0]) is int]
    span = range(points[0], points[0] + len(rows)) if points else range(0)
    return span if list(span) == points else range(0)


def _likelihood(index: Math, span: range, rows: list[list[Fraction]]) -> list[Math] | None:
    """A factor of 1 is missing from its row, as 1/n is where n is 1."""
    longest = max(map(len, rows))
    return product_formula(index, span, [row if set(row) - {1} else [Fraction(1)] * longest for row in rows])


def product_formula(
    index: Math, points: Sequence[int], rows: Sequence[Sequence[Fraction]]
) -> list[Math] | None:
    """The factors that give each row at its point, if each is linear in the index or the reciprocal of that.

    >>> n, rows = m.Symbol("n"), [[Fraction(1, k), Fraction(1, k), Fraction(k - 1, 9)] for k in range(3, 9)]
    >>> product_formula(n, range(3, 9), rows)
    [(1 / n)², (n − 1) / 9]
    """
    if len(set(map(len, rows))) > 1:
        return None
    factors = []
    for column, count in Counter(zip(*rows)).items():
        if set(column) == {1}:
            continue
        if (formula := _formula(index, points, column)) is None:
            return None
        factors.append(power(formula, count))
    return factors


def _formula(index: Math, points: Sequence[int], values: Sequence[Fraction]) -> Math | None:
    if len(set(values)) == 1:
        return fraction(values[0]) if values[0].numerator == 1 else numeral(values[0])
    if line := _line(index, points, values):
        return line[0] / line[1] if line[1] != 1 else line[0]
    if all(values) and (line := _line(index, points, [1 / value for value in values])):
        return m.Quotient(line[1], line[0])
    return None


def _line(index: Math, points: Sequence[int], values: Sequence[Fraction]) -> tuple[Math, int] | None:
    """A numerator with whole coefficients, and its denominator."""
    slope = (values[1] - values[0]) / (points[1] - points[0])
    start = values[0] - slope * points[0]
    scale = math.lcm(slope.denominator, start.denominator)
    if scale > _LARGEST_COEFFICIENT or any(start + slope * x != y for x, y in zip(points, values)):
        return None
    times, plus = int(slope * scale), int(start * scale)
    term = product(abs(times), index, sign="")
    if times < 0:
        return (plus - term if plus else m.Negation(term)), scale
    return shifted(term, plus), scale
