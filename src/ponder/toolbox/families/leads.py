"""How far one exponential wait outlasts others, which its lack of memory gives in closed form."""

from __future__ import annotations

import math
from fractions import Fraction

from ponder.core.derivations.narration import phrase
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import TRUE, Call, Const, Expr, Var, settled
from ponder.core.expressions.polynomials import as_polynomial, shares_of
from ponder.core.expressions.rewriting import call
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.reals import exp
from ponder.core.numbers.weights import Weight, exact_or_log
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.memoryless import Lead, lead_in
from ponder.toolbox.families.laws import Exponential, Law, Span
from ponder.toolbox.families.moments import linear_pieces
from ponder.toolbox.families.situations import Quantity, Situation, quantity_as
from ponder.toolbox.families.steps import Known, Worked
from ponder.toolbox.families.wording import Lines, combination, number
from ponder.toolbox.wording import power, product, total, words


class Margin(Law):
    """The leader's time less the others'. Below 0 it is known only if there is one other, an exponential."""

    family = "margin"
    support = Span(-math.inf, math.inf)
    is_count = False

    def __init__(self, lead: Lead) -> None:
        super().__init__()
        self.lead = lead

    def _side(self, is_ahead: bool) -> Lead:
        if is_ahead:
            return self.lead
        if [shape for shape, _ in self.lead.others] != [1]:
            raise NotApplicable("no closed form gives how far a sum outlasts an exponential")
        return Lead(self.lead.others[0][1], [(1, self.lead.rate)])

    def _above(self, x: Numbers) -> Numbers:
        if abs(x) == math.inf:
            return int(x < 0)
        side = self._side(x >= 0)
        tail = side.chance * exp(-side.rate * abs(x))
        return tail if x >= 0 else 1 - tail

    def chance(self, span: Span, numbers: NumberType) -> Weight:
        return exact_or_log(settled(self._above(span.low) - self._above(span.high)))

    def _share(self, side: Lead) -> Math:
        shares = ((number(rate) / (number(rate) + number(side.rate)), shape) for shape, rate in side.others)
        return product(*(power(share, number(shape)) for share, shape in shares))

    def above(self, x: Numbers) -> Lines:
        side = self._side(x >= 0)
        tails = [product(self._share(side), tail) for tail in Exponential(side.rate).above(abs(x))]
        return [self._share(side)] if not x else tails if x > 0 else [1 - tail for tail in tails]

    def mean_of(self, target: Expr) -> Worked:
        """Of what is linear on each side of 0, where the margin is the rest of the later wait."""
        pieces = linear_pieces(target, TRUE, self)
        if [piece.span for piece in pieces] != [(-math.inf, 0), (0, math.inf)]:
            raise NotApplicable("what is asked does not bend just where the race is tied")
        cases = [(self._side(sign > 0), p.start, sign * p.slope) for sign, p in zip((1, -1), pieces[::-1])]

        def told(label: Math) -> tuple[list[Inline], Lines]:
            how = "The one that is left starts afresh, so its mean time to go is 1 over its rate."
            terms = [
                self._share(side) * combination([(start, number(1)), (slope, number(1 / side.rate))])
                for side, start, slope in cases
                if start or slope
            ]
            return [f"{how} Weigh each case by its chance."], [total(terms)]

        return Worked(sum(side.chance * (start + slope / side.rate) for side, start, slope in cases), told)

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        return "The one that is left runs on as if it had just started"


def lead(situation: Situation, quantity: Quantity) -> Known:
    """P(X > Y + t) = e^(−λt) E(e^(−λY)), if X is exponential and Y is independent of it and positive."""
    situation.require_no_evidence(quantity)
    found = lead_in(shares := shares_of(quantity.form), situation.draws)
    is_bent = situation.kind == "expectation" and as_polynomial(quantity.target, 2) is None
    if not found or not (is_bent or situation.kind == "probability"):
        raise NotApplicable("the quantity is not one exponential less other waits")
    name, _, margin = found
    terms: dict[str, Expr] = {
        n: call("*", Const(Fraction(1) * abs(c / shares[name])), Var(n)) for n, c in shares.items()
    }
    leader = terms.pop(name)
    behind = call("+", *terms.values()) if len(terms) > 1 else next(iter(terms.values()))
    quantity = quantity_as(Call("-", (leader, behind)), situation)

    def reasons(label: Math) -> list[Block]:
        scaled = [
            words(" {} has rate {}.", phrase(term), number(rate))
            for (other, term), (_, rate) in zip(terms.items(), margin.others)
            if term != Var(other)
        ]
        rate = number(margin.rate)
        start = words("{} is exponential with rate {}, so it has no memory.", phrase(leader), rate)
        stages = " To outlast {}, it must outlast each exponential stage in turn, starting afresh each time."
        race = " Of two exponentials, each ends first in proportion to its rate."
        is_staged = [shape for shape, _ in margin.others] != [1]
        return [(start, *scaled, words(stages, phrase(behind)) if is_staged else "", race)]

    return Known("families.lead", "Race of exponentials", quantity, Margin(margin), reasons)
