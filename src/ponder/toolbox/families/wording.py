"""The pieces of which formulas and sentences about named distributions are made."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, ExactNumber, Expr, Real, Var, settled
from ponder.core.expressions.features import is_call
from ponder.core.model import Spec
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.weights import is_rational
from ponder.toolbox.wording import dotted, listed, product, total

Lines = list[Math]  # a formula, and then each simpler form of it

MOST_WRITTEN = 5  # terms of a series, beyond which it takes a Σ
E = m.Symbol("e")


def number(value: Numbers) -> Math:
    """As `numeral`, and with a root sign for the root of a rational number."""
    if isinstance(value, Real) and value > 0 and is_rational(square := settled(value * value)):
        return m.Root(numeral(square))
    return m.INFINITY if value == math.inf else -m.INFINITY if value == -math.inf else numeral(value)


def side_by_side(build: Callable[..., Math], *parts: Lines) -> Lines:
    """A formula of others, which are simplified side by side."""
    longest = max(map(len, parts))
    return [build(*(part[min(line, len(part) - 1)] for part in parts)) for line in range(longest)]


def complement(lines: Lines) -> Lines:
    """1 − (1 − x) is x."""

    def opposite(line: Math) -> Math:
        match line:
            case m.Addition((1, m.Negation(Math() as term))):
                return term
        return 1 - line

    return list(map(opposite, lines))


def combination(terms: Iterable[tuple[Numbers, Math]]) -> Math:
    """A sum of multiples, without those by 0."""
    signed = [(share < 0, product(number(abs(share)), term)) for share, term in terms if share]
    return total([-term if is_negative else term for is_negative, term in signed] or [number(0)])


def series(term: Callable[[Numbers], Math], start: Numbers, end: Numbers) -> Math:
    """A sum over the whole numbers before `end`. `term` takes a number or a symbol."""
    if end - start > MOST_WRITTEN:
        index = m.Symbol("k")
        return m.Summation(term(index), index, number(start), number(end - 1))
    return total([term(k) for k in range(int(start), int(end))])


def shown(value: Numbers) -> Math:
    return value if isinstance(value, Math) else number(value)


def minus(left: Numbers, right: Numbers) -> Math:
    """A difference, which is worked out unless a side is a symbol."""
    match left:
        case m.Addition((Math() as first, 1)) if right == 1:  # k + 1 − 1
            return first
    if isinstance(left, Math) or isinstance(right, Math):
        return shown(left) - shown(right) if right else shown(left)
    return number(left - right)


def plus(left: Numbers, right: Numbers) -> Math:
    is_symbolic = isinstance(left, Math) or isinstance(right, Math)
    return shown(left) + shown(right) if is_symbolic else number(left + right)


def added_up(numbers: Iterable[Numbers], term: Callable[[Numbers], Math] = number) -> Math:
    """Term by term. Where they are many, like terms are said once."""
    values = list(numbers)
    counts = Counter(values)
    if len(values) <= 3 or len(counts) == len(values) <= 2 * MOST_WRITTEN:
        return total(list(map(term, values)))
    terms = [count * term(value) if count > 1 else term(value) for value, count in counts.items()]
    return total(dotted(terms, 2 * MOST_WRITTEN, 3))


def worked_out(formula: Math, value: Numbers) -> Math:
    result = number(value)
    return result if str(formula) == str(result) else m.Relation(formula, "=", result)


def free_symbol(spec: Spec, letters: str) -> Math:
    """The first of some letters that is not a name in the model."""
    taken = {name.partition("[")[0] for name in (*spec.by_name, *spec.constants)}
    return m.Symbol(next((letter for letter in letters if letter not in taken), "ξ"))


def variables(names: Collection[str], most: int = 3) -> Inline:
    """Some variables in a sentence: all of a few, or the first and the last."""
    first, *others = each = [phrase(Var(name)) for name in names]
    return (first, ", …, ", others[-1]) if len(names) > most else listed(each)


def named(quantity: Expr) -> Math:
    """As it was typed, but with the minus sign of the formulas around it."""
    match quantity:
        case Call("-", (left, right)):
            is_sum = is_call(right, "+", "-")
            return phrase(left) - (m.Application("", [phrase(right)]) if is_sum else phrase(right))
    return phrase(quantity)


def grouped(label: Math) -> Math:
    """In brackets, unless it is a single name or call. A typed phrase does not bring its own."""
    is_single = not isinstance(label, m.Phrase) or re.fullmatch(r"[\w.]+(\[[^]]*\]|\([^()]*\))?", label.text)
    return label if is_single else m.Application("", [label])


def less(label: Math, start: ExactNumber) -> Math:
    return label - numeral(start) if start else label
