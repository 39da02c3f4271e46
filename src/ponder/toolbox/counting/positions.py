"""Arguments from the symmetry of like draws: no place, order or value is likelier than another."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import add, divide, subtract
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.expressions import (
    COMPARISONS,
    OPERATIONS,
    ORDERS,
    TRUE,
    Call,
    Const,
    Expr,
    Is,
    Question,
    Var,
    conjoin,
    conjuncts,
    names_in,
)
from ponder.core.expressions.features import Feature, is_call, like_features
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Dealt, Spec, Table, Variable
from ponder.core.model.contradictions import unfold
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.moves import Context, Finish, Move, Subgoals, texts
from ponder.toolbox.wording import words

_MOST_PLACES = 60


def of_extreme(goal: Question, sample: Sample) -> Iterator[Finish]:
    if not sample.is_dealt or not sample.has_singles or len(sample.used) > 1:
        return
    if all(type(value) in (int, Fraction) for value in sample.values(sample.used[0])):
        for op in ("max", "min"):
            if (places := _places(sample, op)) is not None:
                rule = PlaceOfExtreme(sample, op, [f for f in sample.features if f in places])
                # Of two draws that are seen to differ, it is plainer to exchange them.
                is_exchange = sample.size == len(sample.reader.pool.members) == 2
                yield rule.finish(goal, rule.value, effort=1.15 if is_exchange else 0.55)
                return


def _places(sample: Sample, op: str) -> set[Expr] | None:
    """Where the extreme of all the draws must be, if that is all that the conclusion says."""
    holds = not is_call(sample.term, "not")
    parts = conjuncts(sample.term) if holds else sample.term.operands
    sign, winners = 1 if op == "max" else -1, set[frozenset[Expr]]()
    for part in parts:
        if not (isinstance(part, Call) and part.op in COMPARISONS):
            return None
        left, right = (frozenset(side.operands if is_call(side, op) else [side]) for side in part.args)
        if not like_features(list(left | right)):
            return None
        cases = ((left - right, sign), (left & right, 0), (right - left, -sign))
        favourable = (own for own, lead in cases if OPERATIONS[part.op](lead, 0) == holds)
        winners.add(frozenset[Expr]().union(*favourable))
    # Some draws hold the extreme against each of several rivals just if they hold it against them all.
    return set(*winners) if len(winners) == 1 else None


@dataclass
class PlaceOfExtreme(SampleRule):
    """P(the largest of n draws that all differ is among k given ones) = k/n"""

    name = "count.leader"
    op: str
    places: list[Feature]

    def value(self) -> Fraction:
        return Fraction(len(self.places), self.sample.size)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        word, count = "largest" if self.op == "max" else "smallest", len(self.places)
        text = f"The {word} of these {self.sample.size:,} draws is equally likely to be any of them, "
        which = say.events_named([place.label for place in self.places]) if count else "none"
        ending = words("and it must be {}{}.", "one of " * (count > 1), which)
        return Narration("Symmetry", (text, ending), working=[m.Ratio(count, self.sample.size)])


def by_place(goal: Question, context: Context, sample: Sample) -> Iterator[Move]:
    """For a conclusion that names the places of one card, each with what else must then hold."""
    either, reader = context.spelled_out(goal), sample.reader
    if not sample.is_dealt or not is_call(either, "or") or len(either.operands) > _MOST_PLACES:
        return
    options = []
    for option in either.operands:
        read = ((reader.term(part), part) for part in conjuncts(option))
        options.append({term.table: (term, part) for term, part in read if isinstance(term, Feature)})
    for table in set.intersection(*map(set, options)):
        terms, cases = zip(*(option[table] for option in options))
        copies = sum(kind.weight for kind in reader.kinds((table,)) if reader.tables[table][kind.states[0]])
        if copies == 1 and like_features(terms):
            P = Subgoals(context, goal.premise)
            rests = [conjoin(p for p in conjuncts(o) if p != case) for o, case in zip(either.operands, cases)]
            chances = [Const(1) if rest == TRUE else P(rest, given=case) for rest, case in zip(rests, cases)]
            formula = divide(add(*chances), Const(sample.total))
            yield P.move(ByPlace(sample, list(cases), rests), formula, effort=0.8)
            return


@dataclass
class ByPlace(SampleRule):
    """P(A) = Σ 1/N × P(A | the card is at place i), over the places at which A can hold."""

    name = "count.places"
    cases: list[Expr]
    rests: list[Expr]

    def witness(self) -> Witness:
        return {"cases": texts(self.cases)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        share, used = m.Ratio(1, self.sample.total), iter(step.uses)
        start = "Take cases on where one value falls: {}. No two of them can both hold, and each has "
        ending = "probability {}. Multiply that by the probability of what else must then hold."
        text = words(start + ending, say.events_named(self.cases), share)
        chances = [numeral(1 if rest == TRUE else next(used).number) for rest in self.rests]
        return Narration("Cases", text, working=[share * m.Addition(chances)])


def in_order(goal: Question, sample: Sample) -> Iterator[Finish]:
    links: dict[Expr, Expr] = {}
    signs = set()
    for part in conjuncts(sample.term):
        if not (isinstance(part, Call) and part.op in ORDERS and like_features(part.args)):
            return
        links.update([part.args if "<" in part.op else part.args[::-1]])  # type: ignore[list-item]
        signs.add("=" not in part.op or sample.is_dealt)
    path = list(links.keys() - set(links.values()))[:1]
    while path and path[-1] in links and len(path) <= sample.size:
        path.append(links[path[-1]])
    is_chain = len(set(path)) == len(path) == sample.size == len(conjuncts(sample.term)) + 1 > 2
    if is_chain and len(signs) == len(sample.used) == 1 and sample.has_singles:
        rule = InOrder(sample, signs.pop())
        yield rule.finish(goal, rule.value, effort=1)


@dataclass
class InOrder(SampleRule):
    """P(n draws rise) = 1/n! in a deal of different values, and C(N, n)/N^n if they are independent."""

    name = "count.rising"
    is_strict: bool

    @property
    def _values(self) -> int:
        return self.sample.total + (self.sample.size - 1) * (not self.is_strict)

    def value(self) -> Fraction:
        size = self.sample.size
        if self.sample.is_dealt:
            return Fraction(1, math.factorial(size))
        return Fraction(math.comb(self._values, size), self.sample.outcomes)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, size = self.sample, self.sample.size
        if sample.is_dealt:
            orders = m.Factorial(size)
            text = f"The {size:,} draws all differ, and their {{}} orders are equally likely. One is wanted."
            return Narration("Symmetry", words(text, orders), working=[1 / orders])
        choice = (
            f"set of {size:,} values" if self.is_strict else f"choice of {size:,} values, repeats allowed,"
        )
        ways = m.BinomialCoefficient(self._values, size)
        reason = f" Each {choice} can be put in order in just one way, and there are ", ways, " of those."
        working = self.counted_out(ways, math.comb(self._values, size))
        return Narration("Counting", (say.equally_likely(sample), reason), working=working)


def by_exchange(goal: Question, context: Context, sample: Sample) -> Iterator[Move]:
    """For a conclusion that one draw beats another, where they may tie."""
    target, P = context.spelled_out(goal), Subgoals(context, goal.premise)
    if is_call(target, *ORDERS) and like_features(list(map(sample.reader.term, target.operands))):
        share = (subtract if is_call(target, "<", ">") else add)(Const(1), P(Call("=", target.operands)))
        yield P.move(Exchange(), divide(share, Const(2)), effort=1.2)


class Exchange(Rule):
    """P(x > y) = (1 − P(x = y)) / 2, where x and y are like draws."""

    name = "count.exchange"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "The two draws are alike, so unless they tie, each is as likely to be the larger."
        return Narration("Symmetry", text)


def by_any_value(goal: Question, context: Context) -> Iterator[Move]:
    """For a conclusion that asks only which draws are equal: to a whole hand, or else to one draw."""
    spec, locality = context.spec, context.locate(goal)
    target = unfold(spec, goal.targets[0], goal.premise)
    variables = [spec[name] for name in locality.free if name not in spec.definitions]
    findings = [part for part in locality.parts if not isinstance(part, Variable)]
    if locality.border or not set(findings) <= set(goal.premise.findings) or not _only_equates(target):
        return
    if not all(_is_even(variable) and variable.states == variables[0].states for variable in variables):
        return
    uses = Counter(part.name for part in parts_of(target) if isinstance(part, Var))
    if len(uses) < 3 or not uses.keys() <= {variable.name for variable in variables}:
        return
    if findings:
        about, P = names_in(*goal.premise.findings), Subgoals(context, goal.premise)
        if len(about) == 1 and about[0] in uses:
            plain = goal._replace(premise=goal.premise._replace(findings=()))
            yield P.move(AnyValue([], about), P.value_of(plain), effort=0.7)
        return
    decks = [variable.cpd.deck for variable in variables if isinstance(variable.cpd, Dealt)]
    (hub, most), (_, others) = uses.most_common(2)
    names = [n for n in decks[-1].names if n in uses] if decks else [hub] * (most > others == 1)
    if 0 < len(names) < len(uses):
        cases, P = [Is(n, (s,)) for n, s in zip(names, variables[0].states)], Subgoals(context, goal.premise)
        given = goal._replace(premise=goal.premise.assuming(*cases))
        yield P.move(AnyValue(cases, names), P.value_of(given), effort=0.7)


def _only_equates(part: Expr) -> bool:
    if is_call(part, "=", "!=", "size") and all(isinstance(operand, Var) for operand in part.operands):
        return True
    return isinstance(part, (Call, Const)) and all(map(_only_equates, part.operands))


def _is_even(variable: Variable) -> bool:
    match variable.cpd:
        case Dealt(deck):
            return not deck.parents and len(set(deck.copies.flat)) == deck.copies.max() == 1
        case Table(parents, weights):
            return not parents and len(set(weights.flat)) == 1
    return False


@dataclass
class AnyValue(Rule):
    """P(A) = P(A | x = v), if A is as likely given any other value of x. Without `cases`, what the
    premise says of x is dropped."""

    name = "count.whichever"
    cases: list[Is]
    names: Sequence[str]

    def witness(self) -> Witness:
        return {"case": texts(self.cases)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            "All the values are equally likely, and the conclusion treats them alike. So it makes no ",
            ("difference what is drawn for ", say.events_named(list(map(Var, self.names)))),
            (", and we may suppose that ", phrase(conjoin(self.cases)), ".")
            if self.cases
            else ", and the premise can be dropped.",
        )
        return Narration("Symmetry", text)
