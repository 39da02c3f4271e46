"""From the distribution of a quantity to the answer: a probability, a density or a mean, with its working."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import add
from statistics import NormalDist

from ponder.core.derivations import Narration
from ponder.core.distributions import FAMILIES
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import TRUE, Call, Const, Expr, Var, conjoin, evaluate
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import as_polynomial, linear
from ponder.core.expressions.rewriting import parts_of
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.core.numbers.reals import exp, log, power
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
from ponder.toolbox.families.series import by_remainders
from ponder.toolbox.families.situations import QUANTITY, Quantity, Situation
from ponder.toolbox.families.steps import ClosedForm, Known, Worked, finished
from ponder.toolbox.families.transforms import by_generating_function, by_moments, by_series
from ponder.toolbox.families.wording import E, Lines, free_symbol, less, named, number, side_by_side
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import listed, product, total, words

_LONGEST_LABEL = 24
_MOST_CANCELLED = 1_000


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
        is_share = known.law.family == "uniform" and situation.kind != "density"
        return Narration(
            known.title if is_share else worked.title or known.title, start, *sentences[1:], working=lines
        )

    # A mean of several terms reads better by linearity, unless a premise ties them together.
    is_split = situation.kind in ("expectation", "variance") and not situation.has_evidence
    is_split = is_split and len(known.quantity.form) > 1 and linear(situation.target) is not None
    # The mean square of a uniform is shorter as an integral.
    is_roundabout = known.law.family == "uniform" and worked.title == "Mean and variance"
    rule = ClosedForm(known.rule, narration, spelled, known.law.witness())
    return finished(situation, rule, worked.value, known.effort + 20 * is_split + 3 * is_roundabout)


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
    if any(is_call(part, "%") for part in parts_of(quantity.target)):
        return by_remainders(quantity.target, law)
    spans = spans_of(quantity.target, law)

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if spans in ([], [law.support]):
            share = "All" if spans else "None"
            return [f"{share} of its probability is on the values that are asked about."], []
        event = () if _is_plain(quantity.target) else (" The event is ", event_words(label, spans, law), ".")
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


def _is_plain(event: Expr) -> bool:
    """Whether it compares the quantity itself with numbers."""
    comparisons = event.operands if is_call(event, "and", "or") else [event]
    return all(type(side) in (Var, Const) for part in comparisons for side in part.operands)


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
            text = "It has no memory: given {}, the further wait {} has that same distribution."
            why, (sentences, lines) = words(text, event, left), rest.told(left)
            if situation.kind in ("quantile", "density"):
                return [why, *sentences], lines
            if situation.kind != "probability":
                return [why], lines
            spans = spans_of(free.shifted(waited).target, law)
            if spans in ([], [law.support]):
                return [why, *sentences], []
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
        terms = []
        for place, slope in places:
            lines = law.at(place if is_rational(place) or type(law) is Stated else formula(place))
            terms.append([line if slope == 1 else line / formula(slope) for line in lines])
        if type(reading.operands[0]) is Var:
            return [fact], terms[0]
        where = listed(m.Relation(label, "=", formula(place)) for place, _ in places)
        start = words("The function takes its given value at {}. ", where)
        sizes = listed(slopes) if len(set(map(str, slopes))) > 1 else slopes[0]
        ending = ", and add." if places[1:] else "."
        change = start, "Divide the density there by the size of the slope, ", sizes, ending
        return [fact, change], side_by_side(lambda *each: total(each), *terms)

    heights = (quotient(law.density(place, numbers), exact_or_log(slope)) for place, slope in places)
    return Worked(
        reduce(add, heights, 0), told, "" if type(reading.operands[0]) is Var else "Change of variables"
    )


def _quantile(target: Expr, level: Numbers, law: Law, x: Math) -> Worked:
    (slope, start), (value, lines) = slope_and_start(target), inverse(law, level)
    if slope != 1 or start < 0:
        raise NotApplicable("what is asked is not the quantity itself")

    def told(label: Math) -> tuple[list[Inline], Lines]:
        aim = m.Relation(m.Claim(m.Relation(label, "≤", x)), "=", number(level))
        sentence = words("{}. Solve {} for {}.", law.fact(label, x, False), aim, x)
        return [sentence], [number(start) + line if start else line for line in lines()]

    return Worked(start + value, told, "Inverting the distribution function")


def _score(level: Numbers) -> Numbers:
    """From the smaller tail, which keeps its digits."""
    size = NormalDist().inv_cdf(float(min(level, 1 - level)))
    return size if level < 1 - level else -size if size else 0


def inverse(law: Law, level: Numbers) -> tuple[Numbers, Callable[[], Lines]]:
    """The value at which the distribution function reaches a level, and the lines that work it out."""
    if not math.ulp(1) < level < 1 - math.ulp(1):
        raise NotApplicable("the level is too near 0 or 1")

    def hazard() -> Math:
        return -m.Application("log", [1 - number(level)])

    match law.family, law.parameters:
        case "uniform", (low, high):
            value = low + level * (high - low)
            return value, lambda: [number(low) + number(level) * (number(high) - number(low))]
        case "exponential", (rate,):
            return -log(1 - level) / rate, lambda: [hazard() / number(rate)]
        case "weibull", (shape, scale):
            value = scale * power(-log(1 - level), 1 / shape)
            return value, lambda: [number(scale) * hazard() ** (1 / number(shape))]
        case "normal" | "lognormal", (mean, sd):
            value = mean + sd * (score := _score(level))
            if abs(mean) > _MOST_CANCELLED * (abs(value) if law.family == "normal" else 1):
                raise NotApplicable("the mean and the z-score cancel, so rounding would spoil the quantile")

            def lines() -> Lines:
                undone = m.Multiplication([m.Symbol("Φ") ** -1, m.Application("", [number(level)])], "")
                scores = undone, number(score)
                sums = [number(mean) + product(number(sd), each) for each in scores]
                return sums if law.family == "normal" else [E**each for each in sums]

            return value if law.family == "normal" else exp(value), lines
    raise NotApplicable(f"the {law.family} distribution function has no inverse in closed form")
