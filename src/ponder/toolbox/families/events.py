"""A proposition about a quantity, as spans of its values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise, starmap
from operator import add

from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, evaluate
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.weights import Weight
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.thresholds import edges_of, points_between
from ponder.inference.continuous.crossings import Unsolved, breaks, domain_edges
from ponder.toolbox.families.laws import Law, Span
from ponder.toolbox.families.situations import QUANTITY
from ponder.toolbox.families.wording import Lines, complement, number, side_by_side
from ponder.toolbox.wording import listed, total

_MOST_SPANS = 8


def divided(expressions: list[Expr], law: Law) -> Iterator[tuple[Span, Numbers]]:
    """The support, cut wherever an expression may jump or bend, with a value in each piece."""
    name = QUANTITY.name
    try:
        places = (*breaks(expressions, name), *domain_edges(expressions, name))
    except Unsolved:
        raise NotApplicable("a comparison cannot be solved for the quantity") from None
    cuts = [evaluate(place, {}) for place in places]
    edges = edges_of(law.support.low, law.support.high - law.is_count, cuts, law.is_count)
    return zip(starmap(Span, pairwise(edges)), points_between(edges, law.is_count))


def spans_of(event: Expr, law: Law) -> list[Span]:
    """The parts of the support in which a proposition about the quantity holds, in order."""
    spans: list[Span] = []
    for (low, high), point in divided([event], law):
        if evaluate(event, {QUANTITY.name: point}):
            spans.append(Span(spans.pop().low if spans and spans[-1].high == low else low, high))
    if len(spans) > _MOST_SPANS:
        raise NotApplicable("the proposition holds on too many separate ranges")
    return spans


def chance_of(spans: Sequence[Span], law: Law, numbers: NumberType) -> Weight:
    return 1 if spans == [law.support] else reduce(add, (law.chance(span, numbers) for span in spans), 0)


def chance_lines(spans: Sequence[Span], law: Law) -> Lines:
    if len(spans) == 2 and (spans[0].low, spans[1].high) == law.support and law.is_count:
        return complement(law.within(Span(spans[0].high, spans[1].low)))
    return side_by_side(lambda *terms: total(terms), *map(law.within, spans)) if spans else [numeral(0)]


def event_words(label: Math, spans: Sequence[Span], law: Law) -> Inline:
    def relation(span: Span) -> Math:
        (low, high), sign = (number(span.low), number(span.high - law.is_count)), "≤" if law.is_count else "<"
        if law.is_count and span.high == span.low + 1:
            return m.Relation(label, "=", low)
        if span.high == law.support.high:
            return m.Relation(label, "≥" if law.is_count else ">", low)
        return m.Relation(label if span.low == law.support.low else m.Relation(low, sign, label), sign, high)

    return listed(map(relation, spans), " or ", " or ")
