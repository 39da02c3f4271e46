"""The skeleton of an inference in a large network: the prior, and what each finding does to it in turn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Details, Grid, Inline
from ponder.core.documents.labels import counted, outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Premise, Question, Var, conjoin, conjuncts, names_in
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Finish, assume, evidence_of
from ponder.toolbox.networks.case_layout import MOST_SUMMED, Layout
from ponder.toolbox.networks.case_table import CaseTable, Row, Stated, cases_of, settled_answer
from ponder.toolbox.networks.solved_tables import affordable_solutions, as_solved, concluded, effort_of, joint

_MOST_IN_TURN = 20  # findings; any more are taken together, last
_MOST_HYPOTHESES, _MOST_COLUMNS = 64, 4
_TOO_LARGE = "the network is too large to solve once for each finding"
_HOW = "Each probability in the table comes from summing out the other unknown variables."


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    effort, (events, rest) = effort_of(goal, context), evidence_of(goal, context)
    on = goal.targets if goal.kind == "probability" else tuple(map(Var, names_in(*goal.targets)))
    cases_of(on, context.spec, _MOST_HYPOTHESES)
    if context.spec.ancestors(names_in(*on)).issuperset(names_in(*events)) and not context.forced:
        effort += 0.5  # the findings are causes, which are better followed forwards
    if context.forced and affordable_solutions(goal, on, context) < 2:
        raise NotApplicable(_TOO_LARGE)

    def work() -> Step:
        if (most := min(affordable_solutions(goal, on, context) - 1, _MOST_IN_TURN)) < 1:
            raise NotApplicable(_TOO_LARGE)
        return _update(goal, on, _in_turn(on, events, rest, most, context), rest, context)

    yield Finish(work, effort)


def _in_turn(
    on: Sequence[Expr], events: Sequence[Expr], premise: Premise, most: int, context: Context
) -> list[Expr]:
    """Causes first, and otherwise as typed. A finding that would tell nothing yet waits until it does."""
    causes = context.spec.ancestors(names_in(*on))
    waiting, taken = sorted(events, key=lambda event: not causes.issuperset(names_in(event))), list[Expr]()

    def bears(event: Expr) -> bool:
        goal = Question("distribution", tuple(on), premise.assuming(*taken, event))
        return event in context.trim(goal).premise.findings

    while waiting and (len(taken) < most - 1 or len(waiting) == 1):
        taken.append(next(filter(bears, waiting[:_MOST_IN_TURN]), waiting[0]))
        waiting.remove(taken[-1])
    return taken + [conjoin(waiting)] * bool(waiting)


def _update(
    goal: Question, on: Sequence[Expr], evidence: list[Expr], premise: Premise, context: Context
) -> Step:
    def stated(number: Fraction) -> Stated:
        return Stated(as_solved(number, goal, context))

    priors = joint(on, (), premise, context)
    entries = {case: [stated(priors[case][()])] for case in cases_of(on, context.spec) if case in priors}
    for part in evidence:
        for case, chances in joint(on, (part,), premise, context).items():
            entries[case].append(stated(chances.get((True,), Fraction(0)) / sum(chances.values())))
        premise = assume(premise, part)
    answer = settled_answer(goal, on)
    assert answer
    rows = [
        Row(case, e[0], tuple(e[1:]), answer(case) if e[-1].value else None) for case, e in entries.items()
    ]
    return concluded(LikelihoodRatios(tuple(on), tuple(evidence), rows, True), goal, context)


class LikelihoodRatios(CaseTable):
    """P(H | e₁, e₂, ...) ∝ P(H) P(e₁ | H) P(e₂ | H, e₁) ..."""

    name = "bayes.ratios"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        layout = Layout(self, step, spec)
        has_odds = step.question.kind == "probability" and len(self.rows) == 2
        if has_odds and all(row.answer is not None for row in self.rows):
            return self._odds(layout)
        return self._distributions(layout)

    def _labels(self) -> list[Inline]:
        labels: list[Inline] = []
        for part in self.evidence:
            count, which = len(conjuncts(part)), "the other" if labels else "all"
            labels.append(phrase(part) if count == 1 else f"{which} {counted(count, 'finding')}")
        return labels

    def _odds(self, layout: Layout) -> Narration:
        (holds, fails), number = self.rows, layout.number
        priors = layout.fraction(holds.prior), layout.fraction(fails.prior)
        odds, ratios = priors[0] / priors[1], []
        rows: list[list[Inline]] = [["prior", "", "", "", number(odds), number(priors[0])]]
        for label, *entries in zip(self._labels(), holds.likelihoods, fails.likelihoods):
            top, bottom = map(layout.fraction, entries)
            ratios.append(top / bottom)
            odds *= ratios[-1]
            rows.append([label, *map(number, (top, bottom, ratios[-1], odds, odds / (1 + odds)))])
        start = (
            "Call the conclusion H. Start from its prior odds, ",
            number(priors[0]) / number(priors[1]),
            ". Each finding e multiplies the odds by its likelihood ratio, which is how much likelier it is "
            f"with H than without, given the findings above it. {_HOW}",
        )
        e, hypothesis = m.Phrase("e"), m.Phrase("H")
        headings: list[Inline] = ["finding e", m.Claim(e, hypothesis), m.Claim(e, m.Phrase("not H"))]
        product = m.Multiplication(list(map(number, (priors[0] / priors[1], *ratios))))
        return Narration(
            "Bayes' rule, one finding at a time",
            start,
            Grid([*headings, "ratio", "odds", m.Claim(hypothesis)], rows, labels=1),
            self._strongest(ratios),
            ("The posterior odds are ", m.Relation(product, "=", number(odds)), "."),
            working=[number(odds) / (1 + number(odds))],
        )

    def _strongest(self, ratios: list[Fraction]) -> Inline:
        if len(ratios) < 3:
            return ""
        ranked = sorted(zip(ratios, self._labels()), key=lambda pair: pair[0])
        (least, against), (most, favouring) = ranked[0], ranked[-1]
        support = ("The strongest evidence for H is ", favouring, ".") * (most > 1)
        doubt = " The strongest against it is " if support else "The strongest evidence against H is "
        return support, (doubt, against, ".") * (least < 1)

    def _distributions(self, layout: Layout) -> Narration:
        weights = [layout.fraction(row.prior) for row in self.rows]
        stages: list[tuple[Inline, str, Sequence[Fraction | None]]] = [("", "prior", weights)]
        for place, label in enumerate(self._labels()):
            entries = (row.likelihoods[place : place + 1] for row in self.rows)  # a row ends at a 0
            column = [layout.fraction(*entry) if entry else None for entry in entries]
            weights = [weight * (each or 0) for weight, each in zip(weights, column)]
            whole = sum(weights)
            weights = [weight / whole for weight in weights]
            stages += [(label, "likelihood", column), ("", "posterior", weights)]
        ranked = sorted(range(len(weights)), key=lambda place: -weights[place])
        names = [outcome_label(row.case) for row in self.rows]

        def grid(places: Sequence[int]) -> Grid:
            def cell(number: Fraction | None) -> Inline:
                return "" if number is None else layout.number(number)

            rows = [[label, kind, *(cell(numbers[p]) for p in places)] for label, kind, numbers in stages]
            return Grid(["finding", phrase(*self.on), *(names[p] for p in places)], rows, labels=2)

        blocks: list[Block] = [grid(sorted(ranked[:_MOST_COLUMNS]))]
        if len(ranked) > _MOST_COLUMNS:
            note = f"These are the {_MOST_COLUMNS} likeliest of {len(ranked)} values."
            blocks += [note, Details([grid(sorted(ranked))])]
        start = (
            "Start from the prior distribution. Multiply it by the likelihood of each finding in turn, which "
            "is the finding's probability given the value and the findings above it, and rescale to a total "
            f"of 1. {_HOW}"
        )
        working: list[Math] = []
        if layout.step.question.kind == "expectation" and len(weights) <= MOST_SUMMED:
            pairs = [(row.answer, w) for row, w in zip(self.rows, weights) if row.answer is not None]
            working = [m.Addition([layout.entry(answer) * layout.number(weight) for answer, weight in pairs])]
        return Narration("Bayes' rule, one finding at a time", start, *blocks, working=working)
