"""What the counting arguments share: their kind of step, and their words and formulas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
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

MOST_WRITTEN = 6  # like terms or factors, beyond which dots or a Σ stand for them
VAST = 10**15  # a count of outcomes that is too long to read
INDEX = m.Symbol("k")
MINUS_ONE = m.Negation(1)


@dataclass
class SampleRule(Rule):
    """A step that counts the outcomes of like draws."""

    sample: Sample

    def witness(self) -> Witness:
        pool = self.sample.reader.pool
        return {"deck": sum(pool.weights) if pool.is_dealt else 0, "draws": self.sample.size}

    def finish(self, goal: Question, value: Callable[[], Result], effort: float) -> Finish:
        return Finish(lambda: Step(self, goal, value()), effort)


def whole(number: int) -> Math:
    return m.Numeral(f"{number:,}" if number >= 10_000 else str(number)) if number < VAST else numeral(number)


def times(factors: Iterable[Operand]) -> Math:
    """A product without its factors of 1."""
    kept = [whole(f) if isinstance(f, int) else f for f in factors if f != 1] or [whole(1)]
    return m.Multiplication(kept) if kept[1:] else kept[0]


def power(base: Operand, exponent: Operand) -> Operand:
    return 1 if base == 1 or exponent == 0 else base if exponent == 1 else m.Exponentiation(base, exponent)


def choose(total: Operand, chosen: Operand) -> Operand:
    return 1 if chosen in (0, total) else total if chosen == 1 else m.BinomialCoefficient(total, chosen)


def orderings(counts: Sequence[int]) -> Operand:
    """The multinomial coefficient."""
    repeats = Counter(count for count in counts if count > 1)
    factors = [
        f
        for count, n in repeats.items()
        for f in ([m.Factorial(count)] * n if n < 4 else [m.Factorial(count) ** n])
    ]
    everything = m.Factorial(sum(counts))
    return 1 if len(counts) == 1 else everything / times(factors) if factors else everything


def dotted(items: Sequence[Math]) -> list[Math]:
    return list(items) if len(items) <= MOST_WRITTEN else [*items[:2], m.DOTS, items[-1]]


def joined(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else "".join(items)


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last of each stretch of consecutive numbers."""
    stretches = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in stretches]


def listed(values: Sequence[Any]) -> list[str]:
    """Three or more whole numbers in a row are a range."""
    if not all(type(value) is int for value in values):
        return list(map(show_value, values))
    spans = (
        [f"{low}..{high}"] if high > low + 1 else map(str, range(low, high + 1)) for low, high in runs(values)
    )
    return [text for span in spans for text in span]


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
        hands = m.BinomialCoefficient(sample.total, sample.size)
        return (
            f"{setting(sample)}. Their order does not matter, and all ",
            hands,
            " selections are equally likely.",
        )
    return f"{setting(sample)}, so all ", all_outcomes(sample), " ordered outcomes are equally likely."


def all_outcomes(sample: Sample) -> Math:
    total, size = sample.total, sample.size
    return m.BinomialCoefficient(total, size) if sample.is_dealt else m.Exponentiation(total, size)


def counted_out(ways: Math, count: int, sample: Sample, is_opposite: bool = False) -> list[Math]:
    """Favourable over possible: as a formula, and then as two numbers if they can be read."""
    lines = [ways / all_outcomes(sample)]
    lines += [m.Ratio(count, sample.outcomes)] * (sample.outcomes < VAST)
    return [1 - line for line in lines] if is_opposite else lines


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
                subjects.add(unindexed(Var(name)))
            case Call("=", (subject, Const())):
                subjects.add(unindexed(subject))
            case _:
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
    spans = listed([pool.states[state][0] for state in states])
    if is_plain and len(pool.states[0]) == 1 and type(pool.states[0][0]) is not bool and len(spans) <= 3:
        return " or ".join(spans)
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
