"""Bayes' rule as a table: each hypothesis with its prior, its likelihood, their product and its posterior."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import claim, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Premise, Question, names_in
from ponder.core.model import Spec
from ponder.toolbox.networks.case_layout import MOST_SUMMED, Layout, Line, conditional, elided
from ponder.toolbox.networks.case_table import CaseTable, settled_answer
from ponder.toolbox.networks.series import Series

_LONGEST_LINE = 110
_MOST_COUNTED = 4  # hypotheses, for natural frequencies
_POPULATIONS = [10**digits for digits in range(2, 8)]
_FEWEST_ROUNDED = 5  # a smaller count would lose too much in rounding


class BayesTable(CaseTable):
    """P(h | E) = P(h) P(E | h) / Σ P(h) P(E | h), and then the answer under each h, weighed by that."""

    name = "bayes.table"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        layout = Layout(self, step, spec)
        series = Series.of(layout)
        likelihood = conditional(layout.findings, *layout.called("hypothesis"), layout.rest, head=_head(step))
        start: Inline = (
            "Multiply the prior of each hypothesis by its likelihood, ",
            likelihood,
            ". Its posterior is its share of the total.",
            " Given the hypothesis, the findings are independent, so their likelihoods multiply."
            * self._is_naive(layout),
        )
        if not self.is_settled:
            start = start, " Then weigh the answer under each hypothesis by its posterior."
        title = "Bayes' rule" if self.is_settled else "Bayes' rule, then cases"
        factors = max(map(layout.factors, self.rows), key=len)
        if self.is_settled and self._is_naive(layout) and len(set(factors)) == len(factors):
            title = "Naive Bayes"
        if step.question.kind == "expectation":
            title = "Bayes' rule, and the posterior mean"
        return Narration(
            title,
            start,
            series.description() if series else "",
            *elided(*self._grid(layout)),
            self._frequencies(layout) if _head(step) == "P" else "",
            working=series.working() if series else self._working(layout),
        )

    def _is_naive(self, layout: Layout) -> bool:
        """Whether several findings each give a factor, and none is a cause of another."""
        names, spec = set(names_in(*layout.findings)), layout.spec
        is_product = len(self.evidence) > 1 or not layout.step.uses
        is_apart = all(names.isdisjoint(spec.ancestors(spec[name].parents)) for name in names)
        return is_product and is_apart and len(names) == len(layout.findings) > 1

    def _grid(self, layout: Layout) -> tuple[list[Inline], list[list[Inline]]]:
        heading = "hypothesis" if layout.heading == "case" else layout.heading
        headings: list[Inline] = [heading, "prior", "likelihood", "product", "posterior"]
        rows: list[list[Inline]] = []
        for line in layout.lines:
            weights = map(layout.number, (line.weight, line.weight / layout.total))
            rows.append([layout.label(line), layout.prior_cell(line), layout.likelihood(line), *weights])
        rows.append(["total", "", "", layout.number(layout.total), layout.number(Fraction(1))])
        if self.is_settled:
            return headings, rows
        asked = layout.step.question._replace(premise=Premise())
        answers: list[Inline] = [*map(layout.answer, layout.lines), ""]
        return [*headings, ("then ", claim(asked))], [[*row, answer] for row, answer in zip(rows, answers)]

    def _frequencies(self, layout: Layout) -> Inline:
        question, lines = layout.step.question, layout.lines
        is_plain = self.is_settled and question.kind == "probability" and layout.step.kind == "exact"
        answer = settled_answer(question, self.on)
        if not is_plain or not answer or len(self.rows) > _MOST_COUNTED:
            return ""
        prior = sum((line.prior for line in lines if answer(line.cases[0]).value), Fraction(0))
        hits = sum((line.weight for line in lines if line.answer), Fraction(0))
        return natural_frequencies(question, layout.findings, prior, hits, layout.total - hits)

    def _working(self, layout: Layout) -> list[Math]:
        question, total = layout.step.question, layout.number(layout.total)
        lines = [line for line in layout.lines if line.weight]
        wanted = [line for line in lines if line.answer]
        if isinstance(layout.step.value, Mapping) or not wanted:
            return []
        if not self.is_settled or question.kind != "probability":
            terms = [layout.number(line.weight / layout.total) * layout.answer(line) for line in wanted]
            return [m.Addition(terms)] * (len(terms) <= MOST_SUMMED)

        def added(some: list[Line]) -> Math:
            return m.Addition([layout.prior(line) * layout.likelihood(line) for line in some])

        (hypothesis,), findings, rest = question.targets, layout.findings, layout.rest
        head = _head(layout.step)
        likelihood = conditional(findings, hypothesis, rest, head=head)
        rule = conditional([hypothesis], rest) * likelihood / conditional(findings, rest, head=head)
        forms = [rule] * (len(wanted) == 1 and len(self.on) == 1)
        if len(lines) <= MOST_SUMMED:
            products = [m.Addition([layout.number(line.weight) for line in some]) for some in (wanted, lines)]
            full = added(wanted) / added(lines)
            forms.append(full if len(str(full)) <= _LONGEST_LINE else products[0] / products[1])
        top = layout.number(sum((line.weight for line in wanted), Fraction(0)))
        return [*(form for form in forms if len(str(form)) <= _LONGEST_LINE), top / total]


def _head(step: Step) -> str:
    """Of a likelihood."""
    return "density" if any(used.question.kind == "density" for used in step.uses) else "P"


def natural_frequencies(
    question: Question, evidence: Sequence[Expr], prior: Fraction, hits: Fraction, false_alarms: Fraction
) -> Inline:
    """Bayes' rule as counts among so many cases, which need no rule to be understood.

    `hits` is the probability of the evidence together with the hypothesis, and `false_alarms` without it.
    It is empty if no population of a sensible size would do.
    """
    shares = prior, hits, 1 - prior, false_alarms
    if not all(shares) or not (size := _population(shares)):
        return ""
    holds, hit, _, false_alarm = (round(share * size) for share in shares)
    about = ["" if (share * size).denominator == 1 else "about " for share in shares]
    rest = question.premise.without(evidence)
    return (
        f"In natural frequencies: of {size:,} cases",
        (" with ", phrase(rest)) * bool(str(rest)),
        f", expect {about[0]}{holds:,} with ",
        phrase(*question.targets),
        f", and {about[1]}{hit:,} of those with ",
        phrase(*evidence, between=" and "),
        f". Of the other {size - holds:,}, expect {about[3]}{false_alarm:,} with the same evidence. So the "
        f"conclusion holds in {about[1] or about[3]}{hit:,} of these {hit + false_alarm:,}.",
    )


def _population(shares: tuple[Fraction, ...]) -> int | None:
    """The smallest power of ten that makes the first count whole, and the others whole or fit to round.

    Simple fractions such as sixteenths get a multiple of their common denominator.
    """
    if 1000 % (common := math.lcm(*(share.denominator for share in shares))) and common % 25 and common < 500:
        return common * 10 ** (3 - len(str(common)))

    def serves(size: int, share: Fraction) -> bool:
        return size % share.denominator == 0 or (size > _POPULATIONS[0] and share * size >= _FEWEST_ROUNDED)

    sizes = (size for size in _POPULATIONS if size % shares[0].denominator == 0)
    return next((size for size in sizes if all(serves(size, share) for share in shares)), None)
