"""What the counting arguments share: their kind of step, and their words and formulas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ponder.core.derivations import Rule, Step, Witness
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math, Operand
from ponder.core.expressions import Call, Const, Expr, Is, Question, Var, names_in, negate, show_value
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import VAST, product, spans, words

MOST_WRITTEN = 6  # like terms or factors, beyond which dots or a Σ stand for them
INDEX = m.Symbol("k")


@dataclass
class SampleRule(Rule):
    """A step that counts the outcomes of like draws: those in which the conclusion fails, if
    `is_opposite`."""

    sample: Sample
    is_opposite: bool = field(default=False, kw_only=True)

    def witness(self) -> Witness:
        pool = self.sample.reader.pool
        return {"deck": sum(pool.weights) if pool.is_dealt else 0, "draws": self.sample.size}

    def finish(self, goal: Question, value: Callable[[], Result], effort: float) -> Finish:
        return Finish(lambda: Step(self, goal, self.or_opposite(value())), effort)

    def or_opposite(self, chance: Any) -> Any:
        """The conclusion's probability, or its formula, from that of what is counted."""
        return 1 - chance if self.is_opposite else chance

    @property
    def conclusion_holds(self) -> str:
        return f"The conclusion {'fails only' if self.is_opposite else 'holds'}"

    def counted_out(self, ways: Math, count: int) -> list[Math]:
        """Favourable over possible: as a formula, and then as two numbers if they can be read."""
        possible = self.sample.outcomes
        lines = [ways / all_outcomes(self.sample), *[m.Ratio(count, possible)] * (possible < VAST)]
        return list(map(self.or_opposite, lines))


def choose(total: Operand, chosen: Operand) -> Operand:
    return 1 if chosen in (0, total) else total if chosen == 1 else m.BinomialCoefficient(total, chosen)


def orderings(counts: Sequence[int]) -> Operand:
    """The multinomial coefficient."""
    repeats = Counter(count for count in counts if count > 1)
    factors = [f for count, n in repeats.items() for f in repeated(m.Factorial(count), n, 3)]
    everything = m.Factorial(sum(counts))
    return 1 if len(counts) == 1 else everything / product(*factors) if factors else everything


def joined(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else "".join(items)


def is_uniform(sample: Sample) -> bool:
    return max(sample.reader.pool.weights) == 1


def chance(sample: Sample, weight: int) -> Math:
    """Of one draw: so many of so many equally likely values, or else the model's number."""
    is_counted = sample.is_dealt or is_uniform(sample)
    return m.Ratio(weight, sample.total) if is_counted else numeral(Fraction(weight, sample.total))


def setting(sample: Sample) -> str:
    """The start of a sentence that says how the draws are made."""
    pool, draws = sample.reader.pool, "The two draws" if sample.size == 2 else f"The {sample.size:,} draws"
    if not sample.is_dealt:
        return f"{draws} are independent and alike"
    if sample.size == sample.total == len(pool.states) and is_uniform(sample):
        start = f"Given what is observed, {draws.lower()}" if pool.is_conditioned else draws
        return f"{start} are a random ordering of {sample.total:,} values"
    source = f"the {sample.total:,} that are left" if sample.reader.seen else f"{sample.total:,}"
    if pool.is_conditioned:
        return f"Given what is observed, {draws.lower()} are as if made without replacement from {source}"
    return f"{draws} are made without replacement from {source}"


def equally_likely(sample: Sample) -> Inline:
    if sample.is_dealt:
        text = "{}. Their order does not matter, and all {} selections are equally likely."
        return words(text, setting(sample), all_outcomes(sample))
    return f"{setting(sample)}, so all ", all_outcomes(sample), " ordered outcomes are equally likely."


def all_outcomes(sample: Sample) -> Math:
    total, size = sample.total, sample.size
    return m.BinomialCoefficient(total, size) if sample.is_dealt else m.Exponentiation(total, size)


def all_within(sample: Sample, weight: Operand) -> Math:
    """The probability that every draw falls in a part of the pool."""
    if sample.is_dealt:
        return m.BinomialCoefficient(weight, sample.size) / all_outcomes(sample)
    return (chance(sample, weight) if isinstance(weight, int) else weight / sample.total) ** sample.size


def repeated(factor: Math, count: int, most: int) -> list[Math]:
    """So many times over, or as a power if that is more than `most`."""
    return [factor] * count if count <= most else [factor**count]


def events_named(events: Sequence[Expr]) -> Math:
    return phrase(*events) if len(events) <= 3 else m.Phrase(f"{phrase(events[0])}, …, {phrase(events[-1])}")


def unindexed(label: Expr) -> str:
    """An expression about one member of a family, as it would read about any of them."""
    text = phrase(label).text
    for name in names_in(label):
        text = text.replace(name, name.partition("[")[0])
    return text


def attribute(sample: Sample) -> str:
    """What the features all look at, such as the rank of a card, or nothing if they differ."""
    subjects = set()
    for label in {feature.table: feature.label for feature in sample.features}.values():
        match label:
            case Is(name):
                label = Var(name)
            case Call("=", (subject, Const())):
                label = subject
        subjects.add(unindexed(label))
    return subjects.pop() if len(subjects) == 1 else ""


def kind_name(sample: Sample, kind: int, is_brief: bool = True) -> str:
    """By its states if they are few, and else by the features that mark it out."""
    reader, pool, states = sample.reader, sample.reader.pool, sample.kinds[kind].states
    labels = {feature.table: feature.label for feature in reversed(sample.features)}
    match sample.features[0].label:
        case Call("if", (condition, Const(then), Const())) if len(sample.kinds) == 2:
            return unindexed(condition if sample.values(sample.used[0])[kind] == then else negate(condition))
    is_plain = reader.members.keys() >= set(names_in(*labels.values()))
    own = spans([pool.states[state][0] for state in states])
    if is_plain and len(pool.states[0]) == 1 and type(pool.states[0][0]) is not bool and len(own) <= 3:
        return " or ".join(own)
    values = {table: reader.tables[table][states[0]] for table in sample.used}
    tests = [table for table in values if type(values[table]) is bool]
    if not tests and (is_brief or all(isinstance(value, str) for value in values.values())):
        return " ".join(map(show_value, values.values()))
    marks = [f"{unindexed(labels[t])} = {show_value(values[t])}" for t in values if t not in tests]
    held = [table for table in tests if values[table]]
    rivals = [k for k in range(len(sample.kinds)) if all(sample.values(table)[k] for table in held)]
    denied = [t for t in tests if t not in held and any(sample.values(t)[k] for k in rivals)]
    if not marks and not held and len(denied) > 1:
        return "other"
    return " and ".join(
        [*marks, *(unindexed(labels[t]) for t in held), *(unindexed(negate(labels[t])) for t in denied)]
    )


def so_many(sample: Sample, count: int, kind: int) -> str:
    """Such as "7 red" or "4 with rank = 1"."""
    name = kind_name(sample, kind, is_brief=False)
    link = "" if name[0].isalpha() else "in " if ".." in name else "of value "
    if any(sign in name for sign in ("=", "<", ">", " in ")) or type(sample.reader.pool.states[0][0]) is bool:
        link = "with "
    return f"{count:,} {link}{name}"
