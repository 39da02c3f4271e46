"""Exponential and geometric waits have no memory: the first of several, the last, and the order of ending."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

from ponder.core.derivations import Narration
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import FALSE, TRUE, Const, Expr, Var, conjoin, names_in
from ponder.core.expressions.polynomials import as_polynomial, degree
from ponder.core.numbers.duck_arrays import Numbers
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.memoryless import (
    is_ordering,
    least_rates,
    order_moments,
    ranked,
    restarted,
    winners,
)
from ponder.inference.continuous.problems import StepBudget
from ponder.toolbox.families.laws import Exponential, Geometric, Law, Span, law_of
from ponder.toolbox.families.situations import Quantity, Situation
from ponder.toolbox.families.steps import ClosedForm, Known, finished
from ponder.toolbox.families.wording import MOST_WRITTEN, Lines, added_up, number, variables, worked_out
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import dotted, listed, power, product, total, words

_MOST_TERMS, _MOST_TIED, _MOST_STATES = 16, 3, 1_024
_MOST_STEPS = 40_000
_RACES = {
    "exponential": "{} are independent exponentials, so each is the first to end with a probability in "
    "proportion to its rate.",
    "geometric": "{} are independent geometrics. A round in which all fail changes nothing, so take the "
    "first round in which one succeeds.",
}
_GAPS = (
    "{} are independent and exponential with rate {}, so they have no memory. While {} of them are running, "
    "the next ends after an exponential time with rate {}. {} is the sum of these independent gaps, for {} "
    "down to {}."
)
_SETS = (
    "{} are independent exponentials. The least of any set of them is exponential, at the sum of its rates. "
    "By inclusion-exclusion, {} is {}."
)


def _waits(names: tuple[str, ...], situation: Situation) -> tuple[str, dict[str, Numbers]]:
    """The family that independent waits share, and the parameter of each."""
    laws = {name: law_of(situation.draws[name]) for name in names}
    families = {law.family for law in laws.values()}
    if families not in ({"exponential"}, {"geometric"}):
        raise NotApplicable("the variables are not all exponential, nor all geometric")
    return families.pop(), {name: law.parameters[0] for name, law in laws.items()}


def _all_fail(chances: Mapping[str, Numbers]) -> Math:
    return product(*(power(number(1 - p), numeral(count)) for p, count in Counter(chances.values()).items()))


class _Ending(Law):
    """The time at which a given number of exponentials have ended. Only its moments are known."""

    family = "order"
    support = Span(0, math.inf)
    is_count = False

    def __init__(self, rank: int, rates: list[Numbers]) -> None:
        super().__init__()
        self.rank, self.rates, self.is_alike = rank, rates, len(set(rates)) == 1
        self.terms = [] if self.is_alike else least_rates(rank, rates)
        if not self.is_alike and math.prod(count + 1 for count in Counter(rates).values()) > _MOST_STATES:
            raise NotApplicable("these waits can end in too many ways")

    def moment(self, order: int) -> Numbers:
        mean, square = order_moments(self.rank, self.rates)
        return mean if order == 1 else square - mean * mean

    def moment_lines(self, order: int) -> Lines:
        def inverse(rate: Math, top: int = 1) -> Math:
            return top / power(rate, numeral(order))

        if self.is_alike:
            running = range(len(self.rates), len(self.rates) - self.rank, -1)
            terms = [inverse(product(numeral(count), number(self.rates[0]))) for count in running]
            return [total(dotted(terms, 2 * MOST_WRITTEN, 3))]
        signed = [
            inverse(number(rate), order * abs(c)) if c > 0 else -inverse(number(rate), order * -c)
            for c, rate in self.terms
        ]
        if len(signed) > _MOST_TERMS:
            runs = groupby(self.terms, lambda term: term[0] > 0)  # the signs alternate with a set's size
            sums = [sum(order * Fraction(c) / rate**order for c, rate in run) for _, run in runs]
            signed = [number(each) if each > 0 else -number(-each) for each in sums]
        return [total(signed) if order == 1 else total(signed) - number(self.moment(1)) ** 2]


def order_of_ending(situation: Situation, quantity: Quantity) -> Known:
    """While j exponentials of rate λ are running, the next ends after an exponential time of rate jλ. With
    unlike rates, inclusion-exclusion gives a later end from the least of each set."""
    situation.require_no_evidence(quantity)
    if not (found := ranked(quantity.expression)):
        raise NotApplicable("the quantity is not the least, the greatest or another order statistic")
    rank, (family, waits) = found[0], _waits(names_in(quantity.expression), situation)
    if rank == 1:
        return _least(family, waits, quantity)
    is_moment = situation.kind in ("expectation", "variance") and quantity.given == TRUE
    if family != "exponential" or not is_moment:
        raise NotApplicable("only the moments of a later exponential follow from the lack of memory")
    law = _Ending(rank, list(waits.values()))
    has_square = situation.kind == "variance" or degree(as_polynomial(quantity.target, 2) or {}) == 2
    size, later, j = len(waits), len(waits) - rank, m.Symbol("j")

    def by_gaps(label: Math) -> list[Block]:
        rate = number(law.rates[0])
        text = _GAPS + " Their means add, and so do their variances." * has_square
        running = m.Relation(j, "=", numeral(size)), numeral(later + 1)
        return [words(text, variables(waits), rate, j, product(j, rate), label, *running)]

    def by_sets(label: Math) -> list[Block]:
        more = ", plus the least of each three" * (size > 2) + ", and so on" * (size > 3)
        how: Inline = f"their sum, less the least of each pair{more}"
        if later:
            sets = words("the least of each set of {} of them", m.Relation(j, ">", later))
            text = "a sum of {}, counted {} times, with signs that alternate with {}"
            how = words(text, sets, m.BinomialCoefficient(j - 1, later), j)
        return [
            words(_SETS + " The same holds for their squares." * has_square, variables(waits), label, how)
        ]

    title = "Memorylessness, gap by gap" if law.is_alike else "Inclusion-exclusion over the first to end"
    return Known("families.spacings", title, quantity, law, by_gaps if law.is_alike else by_sets)


def winning_time(situation: Situation, quantity: Quantity) -> Known:
    """An exponential, given that it is the first of some to end.

    The least of independent exponentials is independent of which of them it is.
    """
    event, name = conjoin(quantity.others), names_in(quantity.expression)[0]
    if quantity.expression != Var(name) or situation.readings or not is_ordering(event):
        raise NotApplicable("the premise is not about the order in which some waits end")
    family, waits = _waits(names_in(Var(name), event), situation)
    if family != "exponential" or any(restarted(event, [other]) != Const(other == name) for other in waits):
        raise NotApplicable("the premise does not just say that the quantity is the first to end")
    if len(waits) < 2:
        raise NotApplicable("the quantity has no rival")
    least = _least(family, waits, quantity)

    def reasons(label: Math) -> list[Block]:
        why = "Given the premise, {} is the least of {}. Which exponential ends first says nothing of when."
        return [words(why, label, variables(waits)), *(least.reasons(label) if least.reasons else ())]

    return least._replace(rule="families.winner", reasons=reasons)


def _least(family: str, waits: dict[str, Numbers], quantity: Quantity) -> Known:
    """The least of independent exponentials is exponential, at the sum of their rates. The least of
    geometrics is geometric, and its trials fail only if all of theirs do."""
    is_timed = family == "exponential"
    each = list(waits.values())
    law = Exponential(sum(each)) if is_timed else Geometric(1 - math.prod(1 - p for p in each))

    def reasons(label: Math) -> list[Block]:
        formula = worked_out(added_up(each) if is_timed else 1 - _all_fail(waits), law.parameters[0])
        how = "their rates add:" if is_timed else "each round ends it with probability"
        text = (
            "{} are independent {}s. The least is still running only while all are, so {} {}. Then {} is {}."
        )
        return [words(text, variables(waits), family, how, formula, label, law.described())]

    return Known("families.least", f"The least of {family}s", quantity, law, reasons, 1.3)


class _Round(NamedTuple):
    """The waits that are still running and still matter. `sure` has the sets whose ending first makes the
    event hold, and `open` has what is left to happen after each set whose ending does not settle it."""

    waits: dict[str, Numbers]
    sure: list[tuple[str, ...]]
    open: dict[tuple[str, ...], _Round]
    value: Numbers

    @property
    def size(self) -> int:
        return bool(self.sure) + sum(rest.size for rest in self.open.values())


def _rounds(event: Expr, family: str, parameters: Mapping[str, Numbers], budget: StepBudget) -> _Round:
    waits = {name: parameters[name] for name in names_in(event)}
    weights, sure, rounds = winners(family, waits), [], {}
    for tie in weights:
        budget.spend(len(waits))
        if (rest := restarted(event, tie)) == TRUE:
            sure.append(tie)
        elif rest != FALSE and (later := _rounds(rest, family, parameters, budget)).value:
            rounds[tie] = later
    chance = sum(weights[t] for t in sure) + sum(weights[t] * rest.value for t, rest in rounds.items())
    return _Round(waits, sure, rounds, Fraction(1) * chance / sum(weights.values()))


def _formula(round_: _Round, family: str) -> Math:
    waits = round_.waits

    def share(ties: list[tuple[str, ...]]) -> Math:
        if family == "exponential":
            return added_up(waits[name] for (name,) in ties) / added_up(waits.values())
        ways = [product(*(number(p if name in tie else 1 - p) for name, p in waits.items())) for tie in ties]
        return total(ways) / (1 - _all_fail(waits))

    terms = [share([tie]) * _formula(rest, family) for tie, rest in round_.open.items()]
    return total([share(round_.sure), *terms] if round_.sure else terms)


def race(situation: Situation) -> Finish:
    """Each wait ends first with a probability in proportion to its rate, and the others then start afresh."""
    event = situation.target
    if situation.kind != "probability" or situation.has_evidence or not is_ordering(event):
        raise NotApplicable("the question is not just about the order in which some waits end")
    family, waits = _waits(names_in(event), situation)
    if family == "geometric" and len(waits) > _MOST_TIED:
        raise NotApplicable("so many geometric waits can tie in too many ways")
    first = _rounds(event, family, waits, StepBudget(_MOST_STEPS))
    if not 0 < first.size <= MOST_WRITTEN + 1 or len(waits) < 2:
        raise NotApplicable("the event holds in no order of the waits, or in too many to list")

    def who(ties: list[tuple[str, ...]]) -> Inline:
        alone = " alone" * (family == "geometric")
        each: list[Inline] = [(variables(tie), " together" if tie[1:] else alone) for tie in ties]
        return listed(dotted(each, MOST_WRITTEN, 1, "…"), " or ", " or ")

    def narration() -> Narration:
        sure = words("The event holds if the first to end is {}. ", who(first.sure)) if first.sure else ""
        again = "If the first is {}, the" if first.sure else "The first must be {}. Then the"
        again += " others start afresh, as they have no memory, and race again."
        cases = sure, words(again, who(list(first.open))) if first.open else ""
        start = words(_RACES[family], variables(waits))
        return Narration(f"Race of {family}s", start, cases, working=[_formula(first, family)])

    return finished(situation, ClosedForm("families.race", narration), first.value, 1 + 0.3 * first.size)
