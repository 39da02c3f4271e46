"""From the distribution of a quantity to the answer: a probability, a density or a mean, with its working."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import reduce
from operator import add

from ponder.core.derivations import Narration
from ponder.core.distributions import FAMILIES
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import TRUE, Call, Const, Expr, Var, conjoin, evaluate
from ponder.core.expressions.polynomials import as_polynomial, linear
from ponder.core.expressions.rewriting import parts_of
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.core.numbers.weights import exact_or_log, is_rational, quotient
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.continuous.preimages import preimages
from ponder.inference.continuous.problems import Declined, Problem
from ponder.inference.continuous.spans import Spans
from ponder.toolbox.families.events import chance_lines, chance_of, event_words, spans_of
from ponder.toolbox.families.laws import Law, Span, Stated, Uniform
from ponder.toolbox.families.leads import Margin
from ponder.toolbox.families.moments import mean_in_pieces, mean_of, slope_and_start, variance_of
from ponder.toolbox.families.notation import formula
from ponder.toolbox.families.quantiles import inverse
from ponder.toolbox.families.series import by_remainders
from ponder.toolbox.families.situations import QUANTITY, Quantity, Situation
from ponder.toolbox.families.steps import Known, Worked, finished
from ponder.toolbox.families.transforms import by_generating_function, by_moments, by_series
from ponder.toolbox.families.wording import Lines, free_symbol, less, named, number, side_by_side
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import listed, total, words

_LONGEST_LABEL = 24


def answered(situation: Situation, known: Known) -> Finish:
    try:
        worked = _worked(situation, known.quantity, known.law, situation.numbers)
    except TooLarge:
        worked = _worked(situation, known.quantity, known.law, FLOATS)

    spelled = situation.spelled(known.quantity.expression)

    def narration() -> Narration:
        name, letter = named(spelled), free_symbol(situation.spec, "SQWY")
        label: Math = letter if len(str(name)) > _LONGEST_LABEL else name
        naming = words("Write {} for {}.", letter, name) if label is letter else None
        sentences, lines = worked.told(label)
        if known.reasons:
            return Narration(known.title, naming, *known.reasons(label), *sentences, working=lines)
        if not sentences:
            law = m.Application(known.law.family, known.law.written)
            return Narration(f"{worked.title} of {law}", working=lines)
        start = words("{} is {}. {}", label, known.law.described(), sentences[0])
        title = (
            known.title
            if known.law.family == "uniform" and situation.kind != "density"
            else worked.title or known.title
        )
        return Narration(title, start, *sentences[1:], working=lines)

    # A mean of several terms reads better by linearity, unless a premise ties them together.
    is_split = situation.kind in ("expectation", "variance") and not (
        situation.readings or situation.conditions
    )
    is_split = is_split and len(known.quantity.form) > 1 and linear(situation.target) is not None
    is_roundabout = (
        known.law.family == "uniform" and worked.title == "Mean and variance"
    )  # an integral is shorter
    effort = known.effort + 20 * is_split + 3 * is_roundabout
    return finished(situation, known.rule(narration, spelled, known.law.witness()), worked.value, effort)


def _worked(situation: Situation, quantity: Quantity, law: Law, numbers: NumberType) -> Worked:
    kind, given = situation.kind, spans_of(quantity.given, law)
    if not given:
        raise NotApplicable("the premise has probability 0, so it is a reading and not an event")
    if given != [law.support]:
        return _restricted(situation, quantity, law, given, numbers)
    if kind == "expectation":
        return _mean(situation, quantity, law, numbers)
    if kind == "variance":
        return variance_of(quantity.target, law)
    x = free_symbol(situation.spec, "kjmi" if law.is_count else "xysu")
    if kind == "quantile":
        return _quantile(quantity.target, evaluate(situation.goal.targets[1], {}), law, x)
    if kind == "density":
        if linear(quantity.target.operands[0]) is None:
            below = Call("<", situation.goal.targets[0].operands)
            # It fails unless the function has a value throughout.
            situation.context.roughly(situation.goal._replace(kind="probability", targets=(below,)))
        return _density(quantity.target, law, x, numbers)
    if any(type(part) is Call and part.op == "%" for part in parts_of(quantity.target)):
        return by_remainders(quantity.target, law)
    spans = spans_of(quantity.target, law)

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if spans in ([], [law.support]):
            return [
                f"{'All' if spans else 'None'} of its probability is on the values that are asked about."
            ], []
        is_plain = all(type(side) in (Var, Const) for side in quantity.target.operands) or _is_range(
            quantity.target
        )
        event = () if is_plain else (" The event is ", event_words(label, spans, law), ".")
        is_point = law.is_count and all(high == low + 1 for low, high in spans)
        return [(law.fact(label, x, is_point), ".", event)], chance_lines(spans, law)

    return Worked(chance_of(spans, law, numbers), told)


def _mean(situation: Situation, quantity: Quantity, law: Law, numbers: NumberType) -> Worked:
    if as_polynomial(quantity.target, 2) is not None:
        return mean_of(quantity.target, law)
    if isinstance(law, Margin):
        return law.mean_of(quantity.target)
    for way in (by_moments, by_generating_function):
        with suppress(NotApplicable):
            return way(quantity.target, law)
    with suppress(NotApplicable, Declined):
        return mean_in_pieces(situation, quantity, law, numbers)
    if situation.conditions:
        raise NotApplicable("no closed form gives this mean under the premise")
    return by_series(situation, quantity.target, law)


def _is_range(event: Expr) -> bool:
    sides = [side for part in event.operands for side in part.operands]
    return type(event) is Call and event.op in ("and", "or") and all(type(s) in (Var, Const) for s in sides)


def _restricted(
    situation: Situation, quantity: Quantity, law: Law, given: list[Span], numbers: NumberType
) -> Worked:
    """Under a premise about the quantity itself."""
    (low, high), *others = given
    free = quantity._replace(given=TRUE)
    if law.family in ("exponential", "geometric") and high == math.inf and not others:
        waited = low - law.is_count
        rest = _worked(situation, free.shifted(waited), law, numbers)

        def forgetting(label: Math) -> tuple[list[Inline], Lines]:
            left, event = less(label, waited), m.Relation(label, ">", number(waited))
            why = words(
                "It has no memory: given {}, the further wait {} has that same distribution.", event, left
            )
            if situation.kind in ("quantile", "density"):
                return [why, *rest.told(left)[0]], rest.told(left)[1]
            if situation.kind != "probability":
                return [why], rest.told(left)[1]
            spans = spans_of(free.shifted(waited).target, law)
            if spans in ([], [law.support]):
                return [why, *rest.told(left)[0]], []
            return [(why, " The event is ", event_words(left, spans, law), ".")], chance_lines(spans, law)

        return Worked(rest.value, forgetting, "Memorylessness")
    if law.family == "uniform" and not others:
        rest = _worked(situation, free, narrower := Uniform(low, high), numbers)

        def narrowing(label: Math) -> tuple[list[Inline], Lines]:
            blocks, lines = rest.told(label)
            return [("Given the premise, it is ", narrower.described(), "."), *blocks], lines

        return Worked(rest.value, narrowing)
    if situation.kind == "expectation":
        return mean_in_pieces(situation, quantity, law, numbers)
    if situation.kind != "probability":
        raise NotApplicable("no closed form gives this under a premise about the quantity itself")
    both = spans_of(conjoin([quantity.given, quantity.target]), law)

    def dividing(label: Math) -> tuple[list[Inline], Lines]:
        if not both:
            return ["The premise rules out the values that are asked about."], []
        x = free_symbol(situation.spec, "kjmi" if law.is_count else "xysu")
        events = [event_words(label, spans, law) for spans in (both, given)]
        ratio = "Divide the probability of ", events[0], " by that of the premise, ", events[1], "."
        lines = side_by_side(Math.__truediv__, chance_lines(both, law), chance_lines(given, law))
        return [(law.fact(label, x, False), "."), ratio], lines

    return Worked(quotient(chance_of(both, law, numbers), chance_of(given, law, numbers)), dividing)


def _density(reading: Expr, law: Law, x: Math, numbers: NumberType) -> Worked:
    if law.is_count:
        raise NotApplicable("the quantity has no density")
    span = Spans(Problem(((QUANTITY.name, law.draw),) * (law.family in FAMILIES)))
    places = [found for found in preimages(reading, span) if law.support.low <= found[0] <= law.support.high]
    places = [found for found in places if type(law) is not Stated or law.density(found[0], numbers)]

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if not places:
            return ["It has no value at which that holds."], []
        fact, slopes = (law.fact(label, x, True), "."), [formula(slope) for _, slope in places]
        terms = [
            [
                line if slope == 1 else line / formula(slope)
                for line in law.at(place if is_rational(place) or type(law) is Stated else formula(place))
            ]
            for place, slope in places
        ]
        if type(reading.operands[0]) is Var:
            return [fact], terms[0]
        where = listed(m.Relation(label, "=", formula(place)) for place, _ in places)
        rule = (
            "The function takes its given value at {}. Divide the density there by the size of the slope, {}"
        )
        ending = ", and add." if places[1:] else "."
        change = words(rule + ending, where, listed(slopes) if len(set(map(str, slopes))) > 1 else slopes[0])
        return [fact, change], side_by_side(lambda *each: total(each), *terms)

    value = reduce(
        add, (quotient(law.density(place, numbers), exact_or_log(slope)) for place, slope in places), 0
    )
    return Worked(value, told, "" if type(reading.operands[0]) is Var else "Change of variables")


def _quantile(target: Expr, level: Numbers, law: Law, x: Math) -> Worked:
    (slope, start), (value, lines) = slope_and_start(target), inverse(law, level)
    if slope != 1 or start < 0:
        raise NotApplicable("what is asked is not the quantity itself")

    def told(label: Math) -> tuple[list[Inline], Lines]:
        aim = m.Relation(m.Claim(m.Relation(label, "≤", x)), "=", number(level))
        sentence = words("{}. Solve {} for {}.", law.fact(label, x, False), aim, x)
        return [sentence], [number(start) + line if start else line for line in lines()]

    return Worked(start + value, told, "Inverting the distribution function")
