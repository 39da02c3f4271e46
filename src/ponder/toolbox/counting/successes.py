"""The number of successes among like draws: the binomial and hypergeometric formulas."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.narration import MOST_TERMS, asked_heading, numeral, phrase, weighted_sum
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Equation, Grid, Inline
from ponder.core.documents.mathematics import Math, Operand
from ponder.core.expressions import Expr, Question, Var, World, evaluate, names_in
from ponder.core.expressions.features import like_operands, tally_of
from ponder.core.model import Branch, Draw, Spec, Table, Variable
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import INDEX, SampleRule
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Context, Finish, answer_from
from ponder.toolbox.wording import dotted, power, product, runs, spans, whole, words

MOST_TRIALS = 20_000
_MOST_TRIED = 1_500  # trials, where the conclusion is more than a comparison of one count
_MOST_TERMS = 4
_OF_VARIABLE = 0.45  # an effort: less than reading the table, which hides where its numbers come from


class Law(NamedTuple):
    """The distribution of a count of successes: the probability of each number is its `term` over the
    `divisor`."""

    name: Math
    term: Callable[[Operand], Math]
    possible: range
    divisor: Math | None = None


def binomial(trials: int, p: Math, q: Math) -> Law:
    def term(k: Operand) -> Math:
        powers = [power(p, trials)] if str(p) == str(q) else [power(p, k), power(q, trials - k)]
        return product(1 if k in (0, trials) else m.BinomialCoefficient(trials, k), *powers)

    return Law(m.Application("binomial", (trials, p)), term, range(trials + 1))


def hypergeometric(total: int, good: int, trials: int) -> Law:
    def term(k: Operand) -> Math:
        choices = (good, k), (total - good, trials - k)
        return product(*(m.BinomialCoefficient(n, r) for n, r in choices if r != 0))

    possible = range(max(0, trials - total + good), min(trials, good) + 1)
    name = m.Application("hypergeometric", (total, good, trials))
    return Law(name, term, possible, m.BinomialCoefficient(total, trials))


def ways(trials: int, good: int, bad: int, is_dealt: bool) -> list[int]:
    """The weight of each number of successes."""
    if is_dealt:
        return [math.comb(good, k) * math.comb(bad, trials - k) for k in range(trials + 1)]
    found = [bad**trials]
    for k in range(trials):
        found.append(found[-1] * (trials - k) * good // ((k + 1) * bad))
    return found


def shorter_side(counts: Sequence[int], possible: range) -> tuple[list[int], bool]:
    """The numbers whose probabilities are to be added, and whether they are those of the complement."""
    wanted = set(counts)
    inside, outside = ([k for k in possible if (k in wanted) == side] for side in (True, False))
    return (outside, True) if len(outside) < len(inside) else (inside, False)


def told(law: Law, counts: Sequence[int]) -> tuple[Inline, Math]:
    """A sentence on which numbers are wanted, and the sum of their probabilities."""
    side, is_opposite = shorter_side(counts, law.possible)
    if not side:
        text = f"The conclusion holds for {'every' if is_opposite else 'no'} possible number."
        return text, whole(int(is_opposite))
    steps = {high - low for low, high in pairwise(side)}
    terms: list[Math] = []
    if len(side) <= _MOST_TERMS:
        terms = list(map(law.term, side))
    elif len(steps) == 1 and steps != {1}:
        terms = [law.term(side[0]), law.term(side[1]), m.DOTS, law.term(side[-1])]
    else:
        general = law.term(INDEX)
        terms = [law.term(a) if a == b else m.Summation(general, INDEX, a, b) for a, b in runs(side)]
    numbers = list(map(str, side)) if len(side) <= _MOST_TERMS else spans(side)
    numbers = numbers if len(steps) > 1 else dotted(numbers, say.MOST_WRITTEN, 2, "…")
    which = say.INDEX, " in " if ".." in numbers[0] else " = ", say.joined(numbers, "or")
    terms = [m.Addition(terms) / law.divisor] if law.divisor else terms
    if is_opposite:
        sentence = "The conclusion fails only for ", which, ", so take the complement."
        return sentence, m.Addition([1, *map(m.Negation, terms)])
    return ("The conclusion holds for " if side[1:] else "Here ", which, "."), m.Addition(terms)


def is_worth_telling(goal: Question, outcomes: Sequence[Any]) -> bool:
    """A mean is not, if it is linear in the count. An outcome is None where the count is impossible."""
    values = [outcome for outcome in outcomes if outcome is not None]
    if goal.kind != "probability" and not all(type(value) in (int, Fraction) for value in values):
        return False
    return goal.kind != "expectation" or len({high - low for low, high in pairwise(values)}) > 1


def narration(
    title: str, reason: Inline, law: Law, question: Question, outcomes: Sequence[Any], weights: Sequence[int]
) -> Narration:
    """From what is asked, for each number of successes, and the weight of that number."""
    if question.kind == "probability":
        sentence, formula = told(law, [k for k, holds in enumerate(outcomes) if holds])
        return Narration(title, (reason, " ", sentence), working=[formula])
    term, total = law.term(say.INDEX), sum(weights)
    mass = Equation(m.Claim(say.INDEX), [("=", term / law.divisor if law.divisor else term)])
    if question.kind == "distribution" and all(outcomes[k] == k for k in law.possible):
        return Narration(title, reason, mass)
    is_mean = question.kind == "expectation"
    groups = grouped_by((k for k in law.possible if outcomes[k] or not is_mean), outcomes.__getitem__)
    pairs = [(value, Fraction(sum(weights[k] for k in counts), total)) for value, counts in groups.items()]
    rows: list[list[Inline]] = [
        [", ".join(spans(counts)), numeral(value), _with_formula(law, counts, chance)]
        for counts, (value, chance) in zip(groups.values(), pairs)
    ]
    grid = Grid([say.INDEX, asked_heading(question), "probability"], rows, 0)
    is_partial = sum(map(len, groups.values())) < len(law.possible)
    text = "Weigh each value by its probability." + " The others are 0." * is_partial
    working = [weighted_sum(pairs)] * (is_mean and 0 < len(pairs) <= MOST_TERMS)
    return Narration(title, reason, mass, text * is_mean, grid, working=working)


def _with_formula(law: Law, counts: Sequence[int], chance: Fraction) -> Math:
    is_short = len(shorter_side(counts, law.possible)[0]) <= 2
    return m.Relation(told(law, counts)[1], "=", numeral(chance)) if is_short else numeral(chance)


def outcomes_by_count(sample: Sample, success: int) -> list[Any]:
    """The term's value for each number of draws that are of one of the two kinds."""
    size = sample.size
    if len(tally := tally_of(sample.term)) == size:
        values = sample.values(tally[0].table)
        hit, miss = values[success], values[1 - success]
        return [sample.at(k * hit + (size - k) * miss) for k in range(size + 1)]
    if len(like_operands(sample.term, "or")) == size:
        hit, miss = (sample.values(sample.used[0])[kind] for kind in (success, 1 - success))
        return [miss, *[True] * (size - 1), hit]
    if size > _MOST_TRIED or not sample.is_symmetric:
        raise NotApplicable("the conclusion depends on more than the number of successes")
    rows = np.where(np.tri(size + 1, size, -1, dtype=bool), success, 1 - success)
    return list(sample.evaluated(rows).tolist())


def result(goal: Question, outcomes: Sequence[Any], weights: Sequence[int]) -> Result:
    """The answer, from what is asked for each number and the weight of that number."""
    answer = answer_from(goal, zip(outcomes, weights))
    return dict(sorted(answer.items())) if isinstance(answer, Mapping) else answer


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    if len(sample.kinds) != 2 or not 1 < sample.size <= MOST_TRIALS:
        return
    values = sample.values(sample.features[0].table)
    success = values.index(max(values)) if not isinstance(values[0], str) else 0
    outcomes = outcomes_by_count(sample, success)
    if is_worth_telling(goal, outcomes):
        rule = (Hypergeometric if sample.is_dealt else Binomial)(sample, success, outcomes)
        # The few worlds of two weighted draws are more plainly listed.
        is_slight = sample.size == 2 and not sample.is_dealt and not say.is_uniform(sample)
        yield rule.finish(goal, lambda: result(goal, outcomes, rule.weights), 2.3 if is_slight else 0.95)


@dataclass
class Successes(SampleRule):
    success: int
    outcomes: list[Any]

    @cached_property
    def weights(self) -> list[int]:
        sample, good = self.sample, self.sample.weights[self.success]
        return ways(sample.size, good, sample.total - good, sample.is_dealt)

    def witness(self) -> Witness:
        chance = Fraction(self.sample.weights[self.success], self.sample.total)
        return {**super().witness(), "chance": write_number(chance)}


class Binomial(Successes):
    """P(k of n independent events with probability p) = C(n, k) p^k (1 − p)^(n − k)"""

    name = "count.binomial"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, first = self.sample, self.sample.features[0]
        p, q = (say.chance(sample, sample.weights[kind]) for kind in (self.success, 1 - self.success))
        law, events = (
            binomial(sample.size, p, q),
            [f.label for f in sample.features if f.table == first.table],
        )
        if len(events) == sample.size and sample.values(first.table)[self.success] is True:
            if step.question.kind == "probability" and not self.outcomes[0] and all(self.outcomes[1:]):
                return at_least_one(events, p, q)
            text = f"The {sample.size:,} events {{}} are independent, and each has"
            start, verb = words(text, say.events_named(events)), "hold"
        else:
            name = m.Phrase(say.kind_name(sample, self.success))
            start, verb = (f"{say.setting(sample)}, and each gives ", name, " with"), "do"
        reason: Inline = (
            start,
            " probability ",
            p,
            ". So the number ",
            say.INDEX,
            f" that {verb} is ",
            law.name,
            ".",
        )
        family = f"{sample.reader.pool.members[0][0].partition('[')[0]}["
        fixed = sample.reader.pool.fixed.keys() & names_in(*step.question.targets)
        known = " It leaves out those that are known." * any(name.startswith(family) for name in fixed)
        reason = reason, known, self._total()
        return narration("Binomial", reason, law, step.question, self.outcomes, self.weights)

    def _total(self) -> Inline:
        """How a sum of steps follows from the number of successes, unless it is that number."""
        sample, tally, k = self.sample, tally_of(self.sample.term), say.INDEX
        if len(tally) < sample.size or set(values := sample.values(tally[0].table)) == {0, 1}:
            return ""
        hit, miss = numeral(values[self.success]), numeral(values[1 - self.success])
        return " The sum is then ", k * hit + (sample.size - k) * miss, "."


def at_least_one(events: Sequence[Expr], p: Inline, q: Math) -> Narration:
    text = (
        (f"Take the complement: none of the {len(events):,} events ", say.events_named(events), " holds. "),
        ("They are independent, and each has probability ", p, ", so each fails with probability ", q, "."),
    )
    return Narration("Complement and independence", text, working=[1 - q ** len(events)])


class Hypergeometric(Successes):
    """P(k of n draws from N are among K) = C(K, k) C(N − K, n − k) / C(N, n)"""

    name = "count.hypergeometric"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, good = self.sample, self.sample.weights[self.success]
        text = f"{{}} Choose {{}} of the {{}}, and {{}} of the other {sample.total - good:,}."
        successes = say.so_many(sample, good, self.success)
        reason = words(text, say.equally_likely(sample), INDEX, successes, sample.size - INDEX)
        law = hypergeometric(sample.total, good, sample.size)
        return narration("Hypergeometric", reason, law, step.question, self.outcomes, self.weights)


def of_variable(goal: Question, context: Context) -> Iterator[Finish]:
    """One that is binomial or hypergeometric is explained by its formula, and not read off a table."""
    spec, locality = context.spec, context.locate(goal)
    variables = [
        part for part in locality.parts if isinstance(part, Variable) and part.name not in locality.known
    ]
    defined = [variable.name for variable in variables if variable.name in spec.definitions]
    if not len(defined) + 1 == len(variables) == len(locality.parts):
        return
    (variable,) = (variable for variable in variables if variable.name not in spec.definitions)
    try:
        world = dict(locality.known)
        for name in (name for name in defined if world.keys() >= set(spec[name].parents)):
            world[name] = evaluate(spec.definitions[name], world)
        if not (rule := _recognised(variable, world)):
            return
        outcomes, weights = list[object](), rule.ways()
        for count, weight in enumerate(weights):
            if not weight:
                outcomes.append(None)
                continue
            case = {**world, variable.name: count}
            for name in (name for name in defined if name not in world):
                case[name] = evaluate(spec.definitions[name], case)
            outcomes.append(evaluate(goal.targets[0], case))
    except PonderError:
        raise NotApplicable("the variable's distribution, or the conclusion, is not settled") from None
    if is_worth_telling(goal, outcomes):
        rule.outcomes = outcomes
        yield Finish(lambda: Step(rule, goal, result(goal, outcomes, weights)), _OF_VARIABLE)


def _recognised(variable: Variable, world: World) -> NamedCount | None:
    cpd = variable.cpd.source if isinstance(variable.cpd, Table) else variable.cpd
    if not world.keys() >= set(variable.parents):
        return None
    while isinstance(cpd, Branch):
        cpd = cpd.then if evaluate(cpd.condition, world) else cpd.otherwise
    if isinstance(cpd, Draw) and cpd.family in ("binomial", "hypergeometric"):
        match [evaluate(parameter, world) for parameter in cpd.parameters]:
            case int(trials), Fraction() as p if trials <= MOST_TRIALS and 0 < p < 1:
                return NamedCount(variable.name, trials, p, 0)
            case int(total), int(good), int(trials) if trials <= MOST_TRIALS and 0 < good < total:
                return NamedCount(variable.name, trials, Fraction(good, total), total)
    return None


@dataclass
class NamedCount(Rule):
    """The binomial formula, or the hypergeometric one if the draws are made from a `deck` of so many."""

    name = "count.variable"
    variable: str
    trials: int
    chance: Fraction
    deck: int
    outcomes: list[object] = field(default_factory=list)

    def ways(self) -> list[int]:
        total = self.deck or self.chance.denominator
        good = int(total * self.chance)
        return ways(self.trials, good, total - good, bool(self.deck))

    def witness(self) -> Witness:
        chance = write_number(self.chance)
        return {"variable": self.variable, "trials": self.trials, "chance": chance, "deck": self.deck}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        name, good = phrase(Var(self.variable)), int(self.deck * self.chance)
        if self.deck:
            title, law = "Hypergeometric", hypergeometric(self.deck, good, self.trials)
            what = f"{self.trials:,} draws without replacement from {self.deck:,}"
            what += f", of which {good:,} are successes"
        else:
            title, law = "Binomial", binomial(self.trials, numeral(self.chance), numeral(1 - self.chance))
            what = f"{self.trials:,} independent trials"
        text = name, " is ", law.name, ", the number ", INDEX, f" of successes in {what}."
        return narration(title, text, law, step.question, self.outcomes, self.ways())
