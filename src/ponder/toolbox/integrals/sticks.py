"""A stick that is cut at random places: its longest piece and its shortest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation
from ponder.core.documents.mathematics import Math
from ponder.core.model import Spec
from ponder.inference.continuous.closed_forms.spacings import Spacings, spacings, threshold
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.wording import words

_MOST_TERMS = 6


def moves(setting: Setting, context: Context) -> Iterator[Finish]:
    problem = setting.original
    if problem.conditions or problem.readings:
        return
    (quantity,) = problem.moments
    if setting.goal.kind == "expectation":
        pieces = spacings(quantity, problem)
        step = Step(ExtremePiece(pieces), setting.goal, pieces.mean)
    elif setting.is_event and quantity.operands and len(problem.cpds) > 2:  # with two cuts, an area says more
        pieces, bound, is_ceiling = threshold(quantity.operands[0], problem)
        above = pieces.above(bound)
        step = Step(ExtremePiece(pieces, bound, is_ceiling), setting.goal, 1 - above if is_ceiling else above)
    else:
        return
    yield Finish(lambda: step, 1.3)


@dataclass
class ExtremePiece(Rule):
    """Any j of the pieces that n cuts make are all longer than the share t with probability (1 − j t)ⁿ."""

    name = "integrate.spacings"
    pieces: Spacings
    bound: Fraction = Fraction(0)  # if a probability is asked for
    is_ceiling: bool = False

    def narrate(self, step: Step, spec: Spec) -> Narration:
        (is_longest, count, cuts, length), j, t = self.pieces, m.Symbol("j"), m.Symbol("t")
        which = f"{'longest' if is_longest else 'shortest'} of {'them' if count > cuts else count}"
        start = (
            f"The {cuts} variables cut their range into {cuts + 1} pieces, and the question is about "
            f"the {which}. "
        )
        start += "Measure each as a share of the whole. " * (length != 1)
        text = (
            "Any {} given pieces are all longer than {} with probability {}, as long as {}: with {} "
            "taken out "
            "of each, all the cuts must fall in the length {} that is left."
        )
        left = 1 - m.Multiplication([j, t], "")
        blocks: list[Block] = [words(start + text, j, t, left**cuts, m.Relation(t, "<", 1 / j), t, left)]
        if not self.bound:
            shortest = m.Claim(m.Words("the shortest of j pieces"), head="E")
            lines = [("=", line) for line in (m.Integral(left**cuts, t, 0, 1 / j), self._term(j))]
            blocks += ["A mean is the integral of the tail probability.", Equation(shortest, lines)]
        if is_longest:
            text = (
                "The longest is above {} if any piece is, so use inclusion-exclusion over the {} sets of "
                "{} pieces."
            )
            blocks.append(words(text, t, m.BinomialCoefficient(count, j), j))
        total = self._sum() if self.bound or length == 1 else numeral(length) * self._sum()
        return Narration("Spacings", *blocks, working=[1 - total if self.is_ceiling else total])

    def _term(self, j: int | Math) -> Math:
        """The probability, or the mean, for the shortest of j pieces."""
        cuts = self.pieces.cuts
        if self.bound:
            return (1 - (numeral(self.bound) if j == 1 else j * numeral(self.bound))) ** cuts
        return m.Ratio(1, (cuts + 1) * j) if isinstance(j, int) else 1 / m.Multiplication([cuts + 1, j], "")

    def _sum(self) -> Math:
        weights, count = self.pieces.weights(self.bound), self.pieces.size
        if not self.pieces.is_longest or not weights:
            return self._term(count) if weights else numeral(0)
        if len(weights) > _MOST_TERMS:
            j = m.Symbol("j")
            return m.Summation(
                m.Numeral("-1") ** (j + 1) * m.BinomialCoefficient(count, j) * self._term(j),
                j,
                1,
                max(weights),
            )
        terms = {j: m.BinomialCoefficient(count, j) * self._term(j) for j in weights}
        return m.Addition([term if weights[j] > 0 else -term for j, term in terms.items()])
