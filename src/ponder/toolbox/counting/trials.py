"""Events of any kind that are alike and independent, such as double sixes in rolls of two dice."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import add, multiply, subtract
from ponder.core.derivations.narration import is_exactly, numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import TRUE, Call, Const, Expr, Question, conjoin
from ponder.core.expressions.features import counted_events, is_call, shape_of, statistic_of, value_at
from ponder.core.expressions.rewriting import substitute
from ponder.core.model import CPD, Branch, Defined, Draw, Spec, Table, Variable
from ponder.errors import NotApplicable
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.readers import Reader
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.successes import at_least_one, binomial, shorter_side, told
from ponder.toolbox.groups import grouped_by, linked
from ponder.toolbox.methods.rules import complement
from ponder.toolbox.moves import Context, Move, Subgoals, conjuncts_of, texts
from ponder.toolbox.wording import in_symbols_and_numbers, power, product, words

_MOST_TRIALS, _MOST_ANCESTORS, _MOST_GROUPS = 1_000, 30, 6


class Likeness:
    """Describes events by their form and their ancestors' distributions, so that like events are equally
    likely."""

    def __init__(self, goal: Question, context: Context) -> None:
        locality = context.locate(goal)
        self.spec, self.known, self._tables = context.spec, locality.known, dict[int, int]()
        self._numbers: dict[Hashable, int] = {}
        if not all(isinstance(part, Variable) and part.name not in self.known for part in locality.parts):
            raise NotApplicable("the premise bears on the events other than through their causes")

    def of(self, event: Expr) -> tuple[Hashable, set[str]]:
        """With the description come the drawn variables that the event depends on."""
        self._names: list[str] = []
        forms = [self._form(event)]
        for name in self._names:  # it grows with the parents
            forms.append((self.spec[name].states, self._form(self.spec[name].cpd)))
        return tuple(forms), {name for name in self._names if name not in self.spec.definitions}

    def _place(self, name: str) -> Hashable:
        if name in self.known:
            return Const(self.known[name]), self.spec[name].states
        if name not in self._names:
            if len(self._names) > _MOST_ANCESTORS:
                raise NotApplicable("each event depends on too many variables")
            self._names.append(name)
        return self._names.index(name)

    def _form(self, part: Expr | CPD) -> Hashable:
        match part:
            case Expr():
                return shape_of(part, self._place)
            case Defined(expression):
                return self._form(expression)
            case Draw(family, parameters):
                return Draw, family, *map(self._form, parameters)
            case Branch(condition, then, otherwise):
                return Branch, *map(self._form, (condition, then, otherwise))
            case Table(parents, weights):
                if (key := id(weights)) not in self._tables:
                    self._tables[key] = self._numbers.setdefault(tuple(weights.flat), len(self._numbers))
                return Table, self._tables[key], *map(self._place, parents)
        raise NotApplicable("the events depend on variables that are drawn together")


def likeness_in(goal: Question, context: Context, reader: Reader | None) -> Callable[[Expr], Hashable]:
    """Describes a quantity, so that two with one description have one distribution: by its draws from a
    pool, or without a pool by its ancestors."""
    if reader:
        return lambda x: (
            term if isinstance(term := reader.term(x), Const) else Sample(reader, term).likeness()
        )
    by_ancestors = Likeness(goal, context)
    return lambda x: by_ancestors.of(x)[0]


def propose(goal: Question, context: Context) -> Iterator[Move]:
    target, P = context.spelled_out(goal), Subgoals(context, goal.premise)
    tally = statistic_of(target)
    is_either = is_call(tally, "or")
    events = list(tally.operands) if is_either else counted_events(tally)
    if 1 < len(events) <= _MOST_TRIALS and _are_trials(events, goal, context):
        size, p = len(events), P(events[0])
        counts = [k for k in range(size + 1) if value_at(target, tally, k > 0 if is_either else k)]
        side, is_opposite = shorter_side(counts, range(size + 1))
        q = subtract(Const(1), p)
        total = add(*(multiply(Const(math.comb(size, k)), _power(p, k), _power(q, size - k)) for k in side))
        yield P.move(Trials(events, counts), subtract(Const(1), total) if is_opposite else total, effort=1)
    elif rule := _as_powers(conjuncts_of(target, True), goal, context):
        yield P.move(rule, multiply(*(_power(P(group[0]), len(group)) for group in rule.groups)), effort=0.9)
    elif _as_powers(conjuncts_of(target, False), goal, context):
        yield from complement(goal, conjoin(conjuncts_of(goal.targets[0], False)), context, effort=0.8)


def _are_trials(events: Sequence[Expr], goal: Question, context: Context) -> bool:
    forms, sources = zip(*map(Likeness(goal, context).of, events))
    return len(set(forms)) == 1 and sum(map(len, sources)) == len(set().union(*sources))


def _power(base: Expr, exponent: int) -> Expr:
    return Call("^", (base, Const(exponent))) if exponent else Const(1)


def _as_powers(parts: Sequence[Expr], goal: Question, context: Context) -> Powers | None:
    """Independent events whose conjunction is that of the parts, if some are alike or some parts are
    given."""
    if not 1 < len(parts) <= _MOST_TRIALS:
        return None
    likeness = Likeness(goal, context)
    known = {name: Const(value) for name, value in likeness.known.items()}
    given = [part for part in parts if known and substitute(part, known) == TRUE]
    blocks = linked([part for part in parts if part not in given], lambda part: likeness.of(part)[1])
    if len(blocks) + len(given) < 2:
        return None
    groups = list(grouped_by(map(conjoin, blocks), lambda event: likeness.of(event)[0]).values())
    is_shorter = 0 < len(groups) < len(blocks) + len(given)
    return Powers(groups, given) if is_shorter and len(groups) <= _MOST_GROUPS else None


@dataclass
class Powers(Rule):
    """P(A1 and ... and An) = P(A1)^n, for events that are independent and alike."""

    name = "count.powers"
    groups: list[list[Expr]]
    given: list[Expr]  # the parts that the premise makes true

    def witness(self) -> Witness:
        given = {"given": texts(self.given)} if self.given else {}
        return {"groups": list(map(texts, self.groups)), **given}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text: list[Inline] = ["The premise gives ", say.events_named(self.given), ". "] if self.given else []
        parts = "The other parts" if self.given else "The parts"
        is_single = sum(map(len, self.groups)) == 1
        multiplying = f"{parts} are independent, so their probabilities multiply."
        text += ["That leaves one part." if is_single else multiplying]
        text += [
            (f" The {len(g):,} events ", say.events_named(g), " are alike.") for g in self.groups if g[1:]
        ]
        lines = in_symbols_and_numbers(
            step, lambda chances: product(*map(power, chances, map(len, self.groups)))
        )
        return Narration("Use the premise" if is_single else "Independence", tuple(text), working=lines)


@dataclass
class Trials(Rule):
    """P(k of n independent events with probability p) = C(n, k) p^k (1 − p)^(n − k)"""

    name = "count.trials"
    events: list[Expr]
    counts: list[int]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chance, size = step.uses[0].number, len(self.events)
        p: Math = numeral(chance)
        value: Inline = p
        if isinstance(chance, Fraction) and is_exactly(chance, p):
            q = numeral(1 - chance)
        else:
            value, p, q = m.Relation(symbol := m.Symbol("p"), "≈", p), symbol, 1 - symbol
        if self.counts == list(range(1, size + 1)):
            return at_least_one(self.events, value, q)
        sentence, formula = told(law := binomial(size, p, q), self.counts)
        text = f"The {size:,} events {{}} are independent and alike, and each has probability {{}}. "
        start = words(text, say.events_named(self.events), value)
        number = words("So the number {} that hold is {}. ", say.INDEX, law.name)
        return Narration("Binomial", (start, number, sentence), working=[formula])
