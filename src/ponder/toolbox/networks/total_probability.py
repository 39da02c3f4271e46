"""The laws of total probability and total expectation, as one table of cases."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import claim, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.labels import outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Premise
from ponder.core.model import Spec
from ponder.toolbox.moves import FEW_STATES
from ponder.toolbox.networks.case_layout import MOST_SUMMED, Layout, conditional, cut_arrows, elided
from ponder.toolbox.networks.case_table import CaseTable, Stated
from ponder.toolbox.networks.series import Series
from ponder.toolbox.wording import words

_HEADS = {"expectation": "E", "density": "density"}


class TotalProbability(CaseTable):
    """P(A | E) = Σ P(v | E) P(A | v, E) over the values v of some variables, and likewise for a mean."""

    name = "cases.table"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        layout = Layout(self, step, spec)
        is_mean = step.question.kind == "expectation"
        text = "Take cases on {}, and weigh the {} in each by the probability of the case."
        start = words(text, phrase(*self.on, between=" and "), "mean" if is_mean else "answer")
        blocks, working = self.shown(layout, premise := step.question.premise, premise)
        title = "Total expectation" if is_mean else "Total probability"
        return Narration(title, cut_arrows(premise, spec), start, *blocks, working=working)

    def shown(self, layout: Layout, before: Premise, within: Premise) -> tuple[list[Block], list[Math]]:
        """The table and the working. The cases are given one premise, and the answers another."""
        question, lines = layout.step.question, layout.lines
        prior = conditional(layout.subject, before)
        answer = claim(question._replace(premise=within.assuming(*layout.subject)))
        if layout.heading == "case":
            prior = conditional(["case"], before)
            answer = conditional(question.targets, within, "case", head=_HEADS.get(question.kind, "P"))
        headings: list[Inline] = [layout.heading, prior, answer]
        rows: list[list[Inline]] = [[layout.label(n), layout.prior_cell(n), layout.answer(n)] for n in lines]
        notes: list[Block] = []
        if size := next((row.prior.out_of for row in self.rows if isinstance(row.prior, Stated)), 0):
            notes.append(f"The probability of a case is its share of {size:,} equally likely outcomes.")
        if len(lines) < len(self.rows):
            notes.append("Cases with the same answer share a row.")
        blocks: list[Block] = [" ".join(map(str, notes))]
        if isinstance(layout.step.value, Mapping):
            if len(outcomes := list(layout.step.value)) <= FEW_STATES:
                headings[2:] = [conditional([outcome_label(outcome)], "case") for outcome in outcomes]
                for row, line in zip(rows, lines):
                    assert isinstance(line.answer, Mapping)
                    row[2:] = [layout.number(Fraction(line.answer.get(outcome, 0))) for outcome in outcomes]
            return [*blocks, *elided(headings, rows)], []
        if series := Series.of(layout):
            return [series.description(), *elided(headings, rows)], series.working()
        if len(lines) > MOST_SUMMED:
            for row, line in zip(rows, lines):
                assert line.answer is not None and not isinstance(line.answer, Mapping)
                row.append(layout.number(line.prior * Fraction(line.answer)))
            total = m.Summation(prior * answer, phrase(*self.on))
            return [*blocks, *elided([*headings, "product"], rows)], [total]
        terms = [layout.prior(line) * layout.answer(line) for line in lines]
        if len(lines) > 2 and len({line.prior for line in lines}) == 1:
            terms = [layout.prior(lines[0]) * m.Addition(list(map(layout.answer, lines)))]
        return [*blocks, *elided(headings, rows)], [m.Addition(terms)]
