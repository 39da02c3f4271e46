"""Probabilities that are sums of series: of a count's remainders, and of one count against another."""

from __future__ import annotations

import math
from fractions import Fraction

from ponder.core.derivations import Narration
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import MIRRORED, Call, Const, Expr, Var, evaluate
from ponder.core.expressions.polynomials import linear, shares_of
from ponder.core.expressions.rewriting import parts_of, substitute
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import exp
from ponder.errors import NotApplicable
from ponder.toolbox.families.laws import Law, law_of
from ponder.toolbox.families.situations import QUANTITY, Situation
from ponder.toolbox.families.steps import ClosedForm, Worked, finished
from ponder.toolbox.families.wording import E, Lines, combination, free_symbol, number
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import total, words

_LONGEST_PERIOD = 12


def by_remainders(event: Expr, law: Law) -> Worked:
    """The probability that a count leaves certain remainders."""
    remainders = [part for part in parts_of(event) if type(part) is Call and part.op == "%"]
    moduli = {part: part.args[1].value for part in remainders if type(part.args[1]) is Const}
    sizes = [size for size in moduli.values() if type(size) is int and size > 0]
    steps = [(linear(part.args[0]) or {}).get((QUANTITY.name,)) for part in moduli]
    is_periodic = len(sizes) == len(moduli) and all(step == 1 for step in steps)
    period = math.lcm(*sizes)
    if not is_periodic or period > {"geometric": _LONGEST_PERIOD, "poisson": 2}.get(law.family, 0):
        raise NotApplicable("no series sums these remainders in closed form")
    if QUANTITY in parts_of(substitute(event, dict.fromkeys(moduli, Var("")))):
        raise NotApplicable("the proposition speaks of more than remainders")
    (p,), firsts = law.parameters, [k for k in range(1, period + 1) if evaluate(event, {QUANTITY.name: k})]
    if not 0 < len(firsts) < period:
        raise NotApplicable("the remainder makes no difference")
    if law.family == "poisson":
        return _parity(p, firsts == [2])

    def told(label: Math) -> tuple[list[Inline], Lines]:
        values = [k + period * lap for lap in range(3) for k in firsts][: max(3, len(firsts) + 1)]
        ratio, first = number(1 - p) ** period, total([law.at(k)[0] for k in firsts])
        event = "The event holds for ", label, " = ", tuple((numeral(k), ", ") for k in values), "and so on. "
        why = "Each further ", numeral(period), " trials multiply the probability by ", ratio
        terms = m.Addition([first, first * ratio, first * number(1 - p) ** (2 * period), m.DOTS])
        lines = [*[terms] * (len(firsts) == 1), first / (1 - ratio)]
        return [(event, why, ", so the terms make a geometric series.")], lines

    value = sum(p * (1 - p) ** (k - 1) for k in firsts) / (1 - (1 - p) ** period)
    return Worked(value, told, "Geometric series")


def _parity(rate: Numbers, is_even: bool) -> Worked:
    def told(label: Math) -> tuple[list[Inline], Lines]:
        mean, sign = number(rate), Math.__add__ if is_even else Math.__sub__
        how = "The {} terms of the series for {} are half the {} of that series and the one for {}."
        kinds = ("even", "sum") if is_even else ("odd", "difference")
        lines = [E**-mean * sign(E**mean, E**-mean) / 2, sign(number(1), E ** -number(2 * rate)) / 2]
        return [words(how, kinds[0], E**mean, kinds[1], E**-mean)], lines

    return Worked((1 + (1 if is_even else -1) * exp(-2 * rate)) / Fraction(2), told, "Exponential series")


def comparison(situation: Situation) -> Finish:
    """P(Y ≤ X + c) = Σ P(X = k) P(Y ≤ k + c), if X and Y are independent; and likewise for equality."""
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
    if situation.has_evidence or sorted(shares.values()) != [-1, 1] or lead % 1:
        raise NotApplicable("it compares two counts, with no premise on them")
    first, second = sorted(shares, key=shares.__getitem__)
    outer, inner = (law_of(situation.draws[name]) for name in (first, second))
    if not (outer.is_count and inner.is_count and outer.support.high == inner.support.high == math.inf):
        raise NotApplicable("the two are not both counts with endless values")
    value, spec = situation.summed(), situation.spec

    def narration() -> Narration:
        one, other = phrase(Var(first)), phrase(Var(second))
        k, j = free_symbol(spec, "kmi"), free_symbol(spec, "jl")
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
        lines = [m.Summation(term, k, number(start), m.INFINITY) for term in (claims, outer.at(k)[0] * rest)]
        text = "{} is {}, and {} is {}. They are independent, so take each value of {} in turn, and add."
        reason = words(text, one, outer.described(), other, inner.described(), one)
        return Narration("Total probability", reason, working=lines)

    return finished(situation, ClosedForm("families.series", narration), value, 6)
