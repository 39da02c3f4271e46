"""One count against another that is independent of it, by total probability over the first."""

from __future__ import annotations

import math

from ponder.core.derivations import Narration
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import MIRRORED, Call, Var
from ponder.core.expressions.polynomials import linear, shares_of
from ponder.errors import NotApplicable
from ponder.toolbox.families.laws import law_of
from ponder.toolbox.families.situations import Situation
from ponder.toolbox.families.steps import ClosedForm, finished
from ponder.toolbox.families.wording import combination, free_symbol, number
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import words


class SumOverCount(ClosedForm):
    """P(Y ≤ X + c) = Σ P(X = k) P(Y ≤ k + c), if X and Y are independent; and likewise for equality."""

    name = "families.series"


def comparison(situation: Situation) -> Finish:
    op: str
    match situation.kind, situation.target:
        case "probability", Call("=" | "<" | "<=" as op, (left, right)):
            pass
        case "probability", Call(">" | ">=" as op, (right, left)):
            op = MIRRORED[op]
        case _:
            raise NotApplicable("it finds the probability of one comparison")
    form = linear(Call("-", (left, right))) or {}
    shares, lead = shares_of(form), -form.get((), 0) - (op == "<")
    if situation.readings or situation.conditions or sorted(shares.values()) != [-1, 1] or lead % 1:
        raise NotApplicable("it compares two counts, with no premise on them")
    first, second = sorted(shares, key=shares.__getitem__)
    outer, inner = (law_of(situation.draws[name]) for name in (first, second))
    if not (outer.is_count and inner.is_count and outer.support.high == inner.support.high == math.inf):
        raise NotApplicable("the two are not both counts with endless values")
    value, spec = situation.summed(), situation.spec

    def narration() -> Narration:
        one, other, k, j = (
            phrase(Var(first)),
            phrase(Var(second)),
            free_symbol(spec, "kmi"),
            free_symbol(spec, "jl"),
        )
        edge, start = (
            combination([(1, k), (lead, number(1))]),
            max(outer.support.low, inner.support.low - lead),
        )
        rest = (
            inner.at(edge)[0]
            if op == "="
            else m.Summation(inner.at(j)[0], j, number(inner.support.low), edge)
        )
        claims = m.Claim(m.Relation(one, "=", k)) * m.Claim(m.Relation(other, op if op == "=" else "≤", edge))
        lines: list[Math] = [
            m.Summation(term, k, number(start), m.INFINITY) for term in (claims, outer.at(k)[0] * rest)
        ]
        text = "{} is {}, and {} is {}. They are independent, so take each value of {} in turn, and add."
        return Narration(
            "Total probability",
            words(text, one, outer.described(), other, inner.described(), one),
            working=lines,
        )

    return finished(situation, SumOverCount(narration), value, 6)
