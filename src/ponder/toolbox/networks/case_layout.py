"""How a table of cases is laid out for a reader: like rows as one, and like factors as a power."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations import Amount, Step, rounded
from ponder.core.derivations.narration import amount, named, numeral, phrase
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Details, Grid, Inline
from ponder.core.documents.labels import outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Premise, Value, conjuncts
from ponder.core.expressions.rewriting import equation
from ponder.core.model import Spec
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.networks.case_table import (
    Case,
    CaseTable,
    Entry,
    Row,
    Stated,
    hashable,
    proposition_of,
    value_in,
)
from ponder.toolbox.wording import spans

MOST_SUMMED = 8  # terms that are written out
_NEVER_MERGED = 4  # rows
_MOST_ROWS, _FIRST_ROWS, _LAST_ROWS = 14, 6, 3
_MOST_FACTORS, _MOST_NAMED = 8, 4


def elided(headings: Sequence[Inline], rows: Sequence[Sequence[Inline]], labels: int = 1) -> list[Block]:
    """A long table without its middle, and then in full as a detail."""
    if len(rows) <= _MOST_ROWS:
        return [Grid(headings, rows, labels)]
    ends = [*rows[:_FIRST_ROWS], ["…"] * len(headings), *rows[-_LAST_ROWS:]]
    return [Grid(headings, ends, labels), Details([Grid(headings, rows, labels)])]


def powers(factors: Sequence[Amount | int]) -> Math:
    """A product, with like factors as a power."""
    counts = Counter(factors)
    if len(counts) > _MOST_FACTORS or not counts:
        return numeral(math.prod((Fraction(factor) for factor in factors), start=Fraction(1)))
    shown = [numeral(factor) ** count if count > 1 else numeral(factor) for factor, count in counts.items()]
    return m.Multiplication(shown) if shown[1:] else shown[0]


def conditional(asked: Sequence[Expr | str], *given: Expr | Premise | str, head: str = "P") -> Math:
    return m.Claim(phrase(*asked), phrase(*given) if any(map(str, given)) else None, head)


def cut_arrows(premise: Premise, spec: Spec) -> str:
    """What the premise's interventions do to the model, if they do more than a finding would."""
    names = [name for name in premise.intervened if spec[name].parents and not spec[name].is_choice]
    return (
        f"Setting {named(names)} with do cuts the arrows from the causes, so it is no evidence about them."
        * bool(names)
    )


class Line(NamedTuple):
    """Cases that are alike but for their priors. `weight` is the prior times the likelihood."""

    cases: list[Case]
    prior: Fraction
    likelihood: Fraction
    answer: Result | None
    first: Row

    @property
    def weight(self) -> Fraction:
        return self.prior * self.likelihood


class Layout:
    """A step's table in numbers. They are worked with as fractions, and shown rounded if any of them was."""

    def __init__(self, table: CaseTable, step: Step, spec: Spec) -> None:
        self.table, self.step, self.spec = table, step, spec
        values = step.value.values() if isinstance(step.value, Mapping) else [step.value]
        self.is_exact = all(isinstance(value, Fraction) for value in values)
        groups = grouped_by(table.rows, self._likeness)
        self.lines = list(map(self._line, groups.values()))
        self.total = sum((line.weight for line in self.lines), Fraction(0))

    def _likeness(self, row: Row) -> Hashable:
        if len(self.table.rows) <= _NEVER_MERGED:
            return row.case
        if row.answer is None:
            return None
        is_argued = not all(isinstance(entry, Stated) for entry in (*row.likelihoods, row.answer))
        if (is_argued or row.case[1:]) and len(self.table.rows) <= MOST_SUMMED:
            return row.case
        return tuple(hashable(value_in(entry, self.step)) for entry in (*row.likelihoods, row.answer))

    def _line(self, rows: list[Row]) -> Line:
        first, prior = rows[0], sum((self.fraction(row.prior) for row in rows), Fraction(0))
        likelihood = math.prod(map(self.fraction, first.likelihoods), start=Fraction(1))
        answer = None if first.answer is None else value_in(first.answer, self.step)
        return Line([row.case for row in rows], prior, likelihood, answer, first)

    def fraction(self, entry: Entry) -> Fraction:
        return Fraction(self.amount(entry))

    def amount(self, entry: Entry) -> Amount:
        value = value_in(entry, self.step)
        assert not isinstance(value, Mapping)
        return value

    def number(self, value: Fraction) -> Math:
        return numeral(value if self.is_exact else rounded(value))

    def prior(self, line: Line) -> Math:
        entry = line.first.prior
        if isinstance(entry, Stated) and entry.out_of:
            return m.Ratio(int(line.prior * entry.out_of), entry.out_of)
        if len(line.cases) == 1:
            return self.entry(entry)
        each = self.fraction(entry)
        is_uniform = each.numerator == 1 and line.prior == each * len(line.cases) != 1
        return m.Ratio(len(line.cases), each.denominator) if is_uniform else self.number(line.prior)

    def prior_cell(self, line: Line) -> Math:
        """With its working, if it is a sum. Of two cases, the one with more terms is 1 less the other."""
        entry, prior = line.first.prior, self.prior(line)
        if not (isinstance(entry, Stated) and entry.terms and len(line.cases) == 1):
            return prior
        match [row.prior for row in self.table.rows if row is not line.first]:
            case [Stated(value, terms=terms)] if len(terms) < len(entry.terms):
                return m.Relation(1 - amount(value), "=", prior)
        return m.Relation(m.Addition(list(map(powers, entry.terms))), "=", prior)

    def entry(self, entry: Entry) -> Math:
        if isinstance(entry, Stated) and entry.factors:
            return powers(entry.factors)
        return amount(value_in(entry, self.step))

    def factors(self, row: Row) -> list[Amount | int]:
        """Of the row's likelihood."""
        found: list[Amount | int] = []
        for entry in row.likelihoods:
            found += entry.factors if isinstance(entry, Stated) and entry.factors else [self.amount(entry)]
        return found

    def likelihood(self, line: Line) -> Math:
        return powers(self.factors(line.first) if line.likelihood else [0])

    def answer(self, line: Line) -> Math:
        return m.Phrase("") if line.first.answer is None else self.entry(line.first.answer)

    @property
    def heading(self) -> Inline:
        return phrase(*self.table.on) if self._is_by_value else "case"

    @property
    def _is_by_value(self) -> bool:
        """Whether a case is named by its values. One truth is named by the proposition that it makes."""
        return len(self.table.on) > 1 or not isinstance(self.table.rows[0].case[0], bool)

    def label(self, line: Line) -> Inline:
        if not self._is_by_value:
            return phrase(proposition_of(self.table.on, line.cases[0]))
        if len(self.table.on) == 1:
            return listed([state for (state,) in line.cases])
        more = len(line.cases) - 1
        return outcome_label(line.cases[0]) + f" and {more:,} more" * bool(more)

    @property
    def rest(self) -> Premise:
        """The premise without the evidence."""
        return self.step.question.premise.without(set(self.findings))

    @property
    def findings(self) -> list[Expr]:
        return [part for group in self.table.evidence for part in conjuncts(group)]

    def called(self, word: str) -> Sequence[Expr | str]:
        """What stands for any one case in a claim: the variables, or a word if the cases are truths."""
        return self.table.on if self._is_by_value else [word]

    @property
    def subject(self) -> list[Expr]:
        """What the cases are taken on, as a claim has it."""
        return [each if self._is_by_value else equation(each, True) for each in self.table.on]


def listed(states: Sequence[Value]) -> str:
    """Some values of one variable, with a run of whole numbers as a range."""
    parts = spans(states, outcome_label)
    if len(parts) <= _MOST_NAMED + 2:
        return ", ".join(parts)
    return f"{', '.join(parts[:_MOST_NAMED])} and others, {len(states):,} in all"
