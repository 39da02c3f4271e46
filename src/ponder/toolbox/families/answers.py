"""From the distribution of a quantity to the answer: a probability, a density or a mean, with its working."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple

from ponder.core.derivations import Amount, Narration, Rule, Step, Witness, rounded
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.derivations.values import from_log
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import TRUE, Call, Const, Expr, Var, conjoin, evaluate, settled
from ponder.core.expressions.polynomials import as_polynomial, linear
from ponder.core.expressions.rewriting import parts_of, substitute
from ponder.core.model import Spec, exactly
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.core.numbers.weights import Log, Weight, is_rational, quotient
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.continuous.closed_forms.thresholds import edges_of, points_between
from ponder.inference.continuous.crossings import Unsolved, breaks, is_stepwise
from ponder.toolbox.families.laws import Law, Span, Uniform
from ponder.toolbox.families.quantiles import inverse
from ponder.toolbox.families.situations import QUANTITY, Quantity, Situation
from ponder.toolbox.families.wording import (
    Lines,
    complement,
    free_symbol,
    joined,
    less,
    number,
    power,
    product,
    total,
    words,
)
from ponder.toolbox.moves import Finish

_MOST_SPANS, _LONGEST_PERIOD = 8, 12
_SMALLEST_LOG, _FAINTEST_LOG = -700, -100_000
_LONGEST_LABEL = 24


@dataclass
class ClosedForm(Rule):
    """A step that follows from the facts of named distributions. `law` is that of the `quantity`."""

    narration: Callable[[], Narration]
    quantity: Expr | None = None
    law: Sequence[str] = ()

    def witness(self) -> Witness:
        fields = {"quantity": self.quantity and str(self.quantity), "law": list(self.law)}
        return {name: field for name, field in fields.items() if field}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return self.narration()


class Known(NamedTuple):
    """The distribution of a quantity. `reasons` takes the quantity's label, and gives the blocks that say
    why.

    Without reasons, it is the distribution that the model gives.
    """

    rule: type[ClosedForm]
    title: str
    quantity: Quantity
    law: Law
    reasons: Callable[[Math], list[Block]] | None = None
    effort: float = 1.4


class Worked(NamedTuple):
    """`told` takes the quantity's label, and gives some sentences and the lines of working."""

    value: Numbers
    told: Callable[[Math], tuple[list[Inline], Lines]]
    title: str = ""


def amount(value: Numbers) -> Amount:
    if isinstance(value, Log):
        if not _FAINTEST_LOG < value.log < -_SMALLEST_LOG:
            raise NotApplicable("the answer is out of the range in which a formula can be followed")
        return math.exp(value.log) if value.log > _SMALLEST_LOG else from_log(value.log)
    return Fraction(value) if is_rational(value := settled(value)) else rounded(exactly(value))


def finished(situation: Situation, rule: ClosedForm, value: Numbers, effort: float) -> Finish:
    step = Step(rule, situation.goal, amount(value))
    return Finish(lambda: step, effort)


def answered(situation: Situation, known: Known) -> Finish:
    try:
        worked = _worked(situation, known.quantity, known.law, situation.numbers)
    except TooLarge:
        worked = _worked(situation, known.quantity, known.law, FLOATS)

    spelled = situation.spelled(known.quantity.expression)

    def narration() -> Narration:
        name, letter = phrase(spelled), free_symbol(situation.spec, "SQWY")
        label: Math = letter if len(str(name)) > _LONGEST_LABEL else name
        naming = words("Write {} for {}.", letter, name) if label is letter else None
        sentences, lines = worked.told(label)
        if known.reasons:
            return Narration(known.title, naming, *known.reasons(label), *sentences, working=lines)
        if not sentences:
            law = m.Application(known.law.family, known.law.written)
            return Narration(f"{worked.title} of {law}", working=lines)
        start = words("{} is {}. {}", label, known.law.described(), sentences[0])
        title = known.title if known.law.family == "uniform" else worked.title or known.title
        return Narration(title, start, *sentences[1:], working=lines)

    # A mean of several terms reads better by linearity, unless a premise ties them together.
    is_split = situation.kind in ("expectation", "variance") and not (
        situation.readings or situation.conditions
    )
    is_split = is_split and len(known.quantity.form) > 1 and linear(situation.target) is not None
    effort = known.effort + 20 * is_split
    return finished(situation, known.rule(narration, spelled, known.law.witness()), worked.value, effort)


def _worked(situation: Situation, quantity: Quantity, law: Law, numbers: NumberType) -> Worked:
    kind, given = situation.kind, spans_of(quantity.given, law)
    if not given:
        raise NotApplicable("the premise has probability 0, so it is a reading and not an event")
    if given != [law.support]:
        return _restricted(situation, quantity, law, given, numbers)
    if kind == "expectation":
        return _mean(quantity.target, law)
    if kind == "variance":
        return _variance(quantity.target, law)
    x = free_symbol(situation.spec, "kjmi" if law.is_count else "xysu")
    if kind == "quantile":
        return _quantile(quantity.target, evaluate(situation.goal.targets[1], {}), law, x)
    if kind == "density":
        return _density(quantity.target, law, x, numbers)
    if any(type(part) is Call and part.op == "%" for part in parts_of(quantity.target)):
        return _remainders(quantity.target, law)
    spans = spans_of(quantity.target, law)

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if spans in ([], [law.support]):
            return [
                f"{'All' if spans else 'None'} of its probability is on the values that are asked about."
            ], []
        is_plain = all(type(side) in (Var, Const) for side in quantity.target.operands) or _is_range(
            quantity.target
        )
        event = () if is_plain else (" The event is ", _event(label, spans, law), ".")
        is_point = law.is_count and all(high == low + 1 for low, high in spans)
        return [(law.fact(label, x, is_point), ".", event)], _lines(spans, law)

    return Worked(_chance(spans, law, numbers), told)


def _is_range(event: Expr) -> bool:
    sides = [side for part in event.operands for side in part.operands]
    return type(event) is Call and event.op in ("and", "or") and all(type(s) in (Var, Const) for s in sides)


def spans_of(event: Expr, law: Law) -> list[Span]:
    """The parts of the support in which a proposition about the quantity holds, in order."""
    try:
        if not is_stepwise(event, QUANTITY.name):
            raise Unsolved
        cuts = [evaluate(place, {}) for place in breaks([event], QUANTITY.name)]
    except Unsolved:
        raise NotApplicable("the proposition cannot be solved for the quantity") from None
    edges = edges_of(law.support.low, law.support.high - law.is_count, cuts, law.is_count)
    spans: list[Span] = []
    for (low, high), point in zip(pairwise(edges), points_between(edges, law.is_count)):
        if evaluate(event, {QUANTITY.name: point}):
            spans.append(Span(spans.pop().low if spans and spans[-1].high == low else low, high))
    if len(spans) > _MOST_SPANS:
        raise NotApplicable("the proposition holds on too many separate ranges")
    return spans


def _chance(spans: Sequence[Span], law: Law, numbers: NumberType) -> Weight:
    return 1 if spans == [law.support] else reduce(add, (law.chance(span, numbers) for span in spans), 0)


def _lines(spans: Sequence[Span], law: Law) -> Lines:
    if len(spans) == 2 and (spans[0].low, spans[1].high) == law.support and law.is_count:
        return complement(law.within(Span(spans[0].high, spans[1].low)))
    return joined(lambda *terms: total(terms), *map(law.within, spans)) if spans else [numeral(0)]


def _event(label: Math, spans: Sequence[Span], law: Law) -> Inline:
    def relation(span: Span) -> Math:
        (low, high), sign = (number(span.low), number(span.high - law.is_count)), "≤" if law.is_count else "<"
        if law.is_count and span.high == span.low + 1:
            return m.Relation(label, "=", low)
        if span.high == law.support.high:
            return m.Relation(label, "≥" if law.is_count else ">", low)
        return m.Relation(label if span.low == law.support.low else m.Relation(low, sign, label), sign, high)

    return tuple((" or " * bool(place), relation(span)) for place, span in enumerate(spans))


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
            if situation.kind == "quantile":
                return [why, *rest.told(left)[0]], rest.told(left)[1]
            if situation.kind != "probability":
                return [why], rest.told(left)[1]
            spans = spans_of(free.shifted(waited).target, law)
            if spans in ([], [law.support]):
                return [why, *rest.told(left)[0]], []
            return [(why, " The event is ", _event(left, spans, law), ".")], _lines(spans, law)

        return Worked(rest.value, forgetting, "Memorylessness")
    if law.family == "uniform" and not others:
        rest = _worked(situation, free, narrower := Uniform(low, high), numbers)

        def narrowing(label: Math) -> tuple[list[Inline], Lines]:
            blocks, lines = rest.told(label)
            return [("Given the premise, it is ", narrower.described(), "."), *blocks], lines

        return Worked(rest.value, narrowing)
    if situation.kind != "probability":
        raise NotApplicable("no closed form gives this under a premise about the quantity itself")
    both = spans_of(conjoin([quantity.target, quantity.given]), law)

    def dividing(label: Math) -> tuple[list[Inline], Lines]:
        if not both:
            return ["The premise rules out the values that are asked about."], []
        x = free_symbol(situation.spec, "kjmi" if law.is_count else "xysu")
        events = [_event(label, spans, law) for spans in (both, given)]
        ratio = "Divide the probability of ", events[0], " by that of the premise, ", events[1], "."
        lines = joined(Math.__truediv__, _lines(both, law), _lines(given, law))
        return [(law.fact(label, x, False), "."), ratio], lines

    return Worked(quotient(_chance(both, law, numbers), _chance(given, law, numbers)), dividing)


def _density(reading: Expr, law: Law, x: Math, numbers: NumberType) -> Worked:
    form = linear(Call("-", reading.operands)) or {}
    if law.is_count or not (slope := form.get((QUANTITY.name,))):
        raise NotApplicable("the quantity has no density")
    place = settled(Fraction(-1) * form.get((), 0) / slope)
    is_inside = law.support.low <= place <= law.support.high

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if not is_inside:
            return [("It never takes the value ", number(place), ".")], []
        if abs(slope) == 1:
            return [(law.fact(label, x, True), ".")], law.at(place)
        change = words(
            "The reading puts it at {}, on a scale {} times as long.", number(place), number(abs(slope))
        )
        return [(law.fact(label, x, True), "."), change], [f / number(abs(slope)) for f in law.at(place)]

    return Worked(quotient(law.density(place, numbers), abs(slope)) if is_inside else 0, told)


def _mean(target: Expr, law: Law) -> Worked:
    """Of a polynomial of degree 2 at most, which is written about its vertex: a (X − centre)² + b."""
    if (form := as_polynomial(target, 2)) is None:
        raise NotApplicable("the formulas give only the mean of the quantity and of its square")
    constant, slope, curve = (form.get((QUANTITY.name,) * order, 0) for order in range(3))
    mean = law.moment(1)

    def scaled(factor: Numbers, start: Numbers, line: Math) -> Math:
        term = product(number(abs(factor)), line)
        term = -term if factor < 0 else term
        return number(start) + term if start > 0 else term - number(-start) if start else term

    if not curve:

        def linearly(label: Math) -> tuple[list[Inline], Lines]:
            lines = law.moment_lines(1)
            if (constant, slope) != (0, 1):
                lines = [scaled(slope, constant, line) for line in (m.Claim(label, head="E"), *lines[-1:])]
            return [], lines

        return Worked(constant + slope * mean, linearly, "Mean")
    variance, centre = law.moment(2), settled(Fraction(-1, 2) * slope / curve)
    start, offset = settled(constant - curve * centre * centre), settled(mean - centre)

    def quadratically(label: Math) -> tuple[list[Inline], Lines]:
        spread = [m.Claim(label, head="Var"), *law.moment_lines(2)]
        if offset:
            middle = [m.Claim(label, head="E"), *law.moment_lines(1)]
            spread = joined(lambda first, second: first + less(second, centre) ** 2, spread, middle)
        return [], [scaled(curve, start, line) for line in spread]

    return Worked(
        start + curve * (variance + offset * offset),
        quadratically,
        "Mean and variance" if offset else "Variance",
    )


def _slope_and_start(target: Expr) -> tuple[Numbers, Numbers]:
    if not (form := linear(target)) or (QUANTITY.name,) not in form:
        raise NotApplicable("what is asked is not linear in the quantity")
    return form[QUANTITY.name,], form.get((), 0)


def _variance(target: Expr, law: Law) -> Worked:
    slope, _ = _slope_and_start(target)

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if abs(slope) == 1 and target == QUANTITY:
            return [], law.moment_lines(2)
        lines = m.Claim(label, head="Var"), law.moment_lines(2)[-1]
        return [], [product(power(number(abs(slope)), numeral(2)), line) for line in lines]

    return Worked(slope * slope * law.moment(2), told, "Variance")


def _quantile(target: Expr, level: Numbers, law: Law, x: Math) -> Worked:
    (slope, start), (value, lines) = _slope_and_start(target), inverse(law, level)
    if slope != 1 or start < 0:
        raise NotApplicable("what is asked is not the quantity itself")

    def told(label: Math) -> tuple[list[Inline], Lines]:
        aim = m.Relation(m.Claim(m.Relation(label, "≤", x)), "=", number(level))
        sentence = words("{}. Solve {} for {}.", law.fact(label, x, False), aim, x)
        return [sentence], [number(start) + line if start else line for line in lines()]

    return Worked(start + value, told, "Inverting the distribution function")


def _remainders(event: Expr, law: Law) -> Worked:
    """The probability that a geometric count leaves certain remainders."""
    moduli = {
        part: part.args[1].value
        for part in parts_of(event)
        if type(part) is Call and part.op == "%" and type(part.args[1]) is Const
    }
    sizes = [size for size in moduli.values() if type(size) is int and size > 0]
    steps = [(linear(part.args[0]) or {}).get((QUANTITY.name,)) for part in moduli]
    is_periodic = len(sizes) == len(moduli) and all(step == 1 for step in steps)
    if law.family != "geometric" or not is_periodic or (period := math.lcm(*sizes)) > _LONGEST_PERIOD:
        raise NotApplicable("only a geometric count's remainders sum to a geometric series")
    if QUANTITY in parts_of(substitute(event, dict.fromkeys(moduli, Var("")))):
        raise NotApplicable("the proposition speaks of more than remainders")
    (p,), firsts = law.parameters, [k for k in range(1, period + 1) if evaluate(event, {QUANTITY.name: k})]
    if not firsts:
        raise NotApplicable("no value leaves such a remainder")

    def told(label: Math) -> tuple[list[Inline], Lines]:
        values = [k + period * lap for lap in range(3) for k in firsts][: max(3, len(firsts) + 1)]
        ratio, first = number(1 - p) ** period, total([law.at(k)[0] for k in firsts])
        event = "The event holds for ", tuple((numeral(k), ", ") for k in values), "and so on. "
        why = "Each further ", numeral(period), " trials multiply the probability by ", ratio
        terms = m.Addition([first, first * ratio, first * number(1 - p) ** (2 * period), m.DOTS])
        return [(event, why, ", so the terms make a geometric series.")], [
            *[terms] * (len(firsts) == 1),
            first / (1 - ratio),
        ]

    value = sum(p * (1 - p) ** (k - 1) for k in firsts) / (1 - (1 - p) ** period)
    return Worked(value, told, "Geometric series")
