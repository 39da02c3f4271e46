"""How a derivation writes its numbers: as the model does, and never fractions among decimals."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

from ponder.core.derivations.values import Amount, rounded
from ponder.core.documents import mathematics as m
from ponder.core.documents.labels import number_text
from ponder.core.documents.mathematics import Math, Operand
from ponder.core.expressions import Number
from ponder.core.model import Branch, Draw, Joint, Spec, Table
from ponder.core.numbers.numerals import rational_text

Chain = list[tuple[str, Operand]]  # the sides of some equalities, each after its sign; the first has none

SIMPLE = 1_000  # a denominator below this is worth giving even where the model is in decimals
_LARGEST_SHORT = 100_000  # numerator or denominator
_LONGEST_PLAIN = 12  # characters in a small number without an exponent
_MOST_WEIGHTS = 5_000  # that are looked at to find a model's style
_MEASURES = ("normal", "lognormal", "student_t", "exponential", "gamma", "weibull")
_is_number = re.compile(r"-?[0-9,]*\.?[0-9]+(e[-+]?[0-9]{1,3})?%?").fullmatch


def decimal(number: Amount | Number) -> m.Numeral:
    exact = Fraction(number) if isinstance(number, (int, Fraction)) else None
    near = number if exact is None else rounded(exact)
    text = number_text(near if isinstance(near, Decimal) else float(near))
    if text.startswith("0.999999"):  # only as many digits as show that it is not 1
        text = number_text(float(near), digits=7)
    is_plain = "e" in text and abs(Decimal(text).adjusted()) + 1 < _LONGEST_PLAIN
    digits = full if is_plain and len(full := f"{Decimal(text):f}") <= _LONGEST_PLAIN else text
    return m.Numeral(digits, not is_exactly(number, m.Numeral(digits)), exact)


def fraction(number: Fraction | int) -> Math:
    top, bottom = number.as_integer_ratio()
    return m.Numeral(str(Decimal(top))) if bottom == 1 else m.Ratio(top, bottom)


def is_exactly(number: Amount | Number, shown: Math) -> bool:
    """Whether nothing was rounded away. A float stands for the decimal that prints it."""
    if not isinstance(shown, m.Numeral) or "inf" in shown.digits:
        return True
    if isinstance(number, Decimal):  # beyond floats, and as a fraction it might have millions of digits
        return False
    return _read(shown.digits) == (Decimal(repr(float(number))) if isinstance(number, float) else number)


def is_short(number: Fraction | int) -> bool:
    return max(abs(number.numerator), number.denominator) < _LARGEST_SHORT


def _read(digits: str) -> Fraction:
    return Fraction(Decimal(digits.replace(",", "").rstrip("%"))) / (100 if digits[-1] == "%" else 1)


@dataclass(frozen=True)
class NumberStyle:
    """`typed` has the numbers of the model and the question, and their complements. Any other is worked in
    the `form` of the model's; with "either", tenths and measurements are decimals and the rest are
    fractions."""

    form: Literal["decimals", "fractions", "either"] = "either"
    typed: Mapping[Fraction, Math] = field(default_factory=dict)

    @staticmethod
    def of(spec: Spec, ignored: Iterable[str], in_model: Sequence[str], asked: Sequence[str]) -> NumberStyle:
        """From the decimals, percentages and fractions that were typed, and the tables that matter."""
        numbers = [_typed(text) for text in dict.fromkeys((*in_model, *asked))]
        typed: dict[Fraction, Math] = {}
        for each in (*numbers, *filter(None, map(_complement, numbers))):
            if (value := _value(each)) is not None and value.denominator > 1:
                typed.setdefault(value, each)
        # A fraction that is typed in two ways is shown in lowest terms, if that is one of them.
        for each in numbers:
            if (
                isinstance(each, m.Ratio)
                and (value := _value(each))
                and value.denominator == each.denominator > 1
            ):
                typed[value] = each if isinstance(typed[value], m.Ratio) else typed[value]
        unused = set(ignored)
        cpds = {id(v.cpd): v.cpd for v in spec.variables if v.name not in unused}.values()
        tables = [cpd for cpd in cpds if isinstance(cpd, (Table, Joint))]
        fractions = sum("/" in text for text in in_model)
        decimals = len(in_model) - fractions + sum(table.weights.dtype != object for table in tables)
        if any(map(_is_simple_share, _weights(tables))):
            return NumberStyle("fractions", typed)
        if decimals and decimals >= fractions:
            return NumberStyle("decimals", typed)
        is_measured = any(
            isinstance(c, Branch) or (isinstance(c, Draw) and c.family in _MEASURES) for c in cpds
        )
        return NumberStyle("either" if is_measured and not fractions else "fractions", typed)

    def numeral(self, number: Amount | Number) -> Math:
        digits = decimal(number)
        if not isinstance(number, (int, Fraction)):
            return digits if digits.is_rounded else self.typed.get(_value(digits) or Fraction(0), digits)
        if (typed := self.typed.get(Fraction(number))) is not None:
            return typed
        is_measure = not digits.is_rounded and (
            number.denominator % 5 == 0 or abs(number.numerator) > number.denominator
        )
        is_decimal = self.form == "decimals" or (self.form == "either" and is_measure)
        return digits if is_decimal or not is_short(number) else fraction(number)


def _typed(text: str) -> Math:
    top, slash, bottom = text.partition("/")
    if slash:
        return m.Ratio(int(top), int(bottom))
    if "e" in text:
        return decimal(_read(text))
    return m.Numeral(rational_text(_read(text.rstrip("%"))) + "%" * text.endswith("%"))


def _complement(number: Math) -> Math | None:
    if (value := _value(number)) is None or not 0 < value < 1:
        return None
    if isinstance(number, m.Ratio):
        return m.Ratio(number.denominator - number.numerator, number.denominator)
    is_percentage = str(number).endswith("%")
    text = rational_text((1 - value) * (100 if is_percentage else 1))
    return None if "/" in text else m.Numeral(text + "%" * is_percentage)


def _weights(tables: Sequence[Table | Joint]) -> Iterator[Fraction]:
    room = _MOST_WEIGHTS
    for table in tables:
        if table.weights.dtype == object and not table.rounded and (room := room - table.weights.size) >= 0:
            yield from table.fractions.flat


def _recurs(number: Fraction) -> bool:
    return 10**17 % number.denominator != 0


def _is_simple_share(number: Fraction) -> bool:
    """Whether it is a fraction such as 1/3, which no decimal writes and a reader would miss."""
    return number.denominator < SIMPLE and _recurs(number)


def _value(number: Math) -> Fraction | None:
    """None if it is not known exactly."""
    if isinstance(number, m.Ratio):
        return Fraction(number.numerator, number.denominator) if number.denominator else None
    assert isinstance(number, m.Numeral)
    return number.exact if number.is_rounded or not _is_number(number.digits) else _read(number.digits)


def _mapped(part: Any, change: Callable[[Math], Math], with_exponents: bool = False) -> Any:
    """A formula, or a field of one, with each number changed."""
    if isinstance(part, (m.Numeral, m.Ratio)):
        return change(part)
    if isinstance(part, (list, tuple)):
        return tuple(_mapped(item, change, with_exponents) for item in part)
    if not isinstance(part, Math) or isinstance(part, (m.Phrase, m.Symbol)):
        return part
    is_root = isinstance(part, m.Exponentiation) and not isinstance(part.base, m.Symbol)  # 0.3^(1/2) may stay
    fields = (name for name in vars(part) if with_exponents or not (is_root and name == "exponent"))
    return replace(part, **{n: _mapped(getattr(part, n), change, with_exponents) for n in fields})  # type: ignore[type-var]


def _numbers(part: object, with_exponents: bool = False) -> list[Math]:
    found: list[Math] = []

    def note(number: Math) -> Math:
        found.append(number)
        return number

    _mapped(part, note, with_exponents)
    return found


def is_rounded(formula: Operand) -> bool:
    return any(isinstance(n, m.Numeral) and n.is_rounded for n in _numbers(formula, with_exponents=True))


def _is_decimal(number: Math) -> bool:
    return isinstance(number, m.Numeral) and bool(re.search(r"\.|%|e-", number.digits))


def _as_decimal(number: Math) -> Math:
    is_other = isinstance(number, m.Ratio) or str(number).endswith("%")
    return decimal(value) if is_other and (value := _value(number)) is not None else number


def _as_fraction(number: Math) -> Math:
    """A decimal keeps its digits, as in 96/1000, unless it is as simple as 1/4."""
    if not _is_decimal(number) or (value := _value(number)) is None:
        return number
    if _recurs(value) or value.denominator <= 10 or abs(value) > 1:
        return fraction(value)
    scale = next(10**places for places in range(18) if 10**places % value.denominator == 0)
    return m.Ratio(int(value * scale), scale)


def _unmixing(sides: Sequence[Operand], is_column: bool = False) -> Callable[[Math], Math]:
    """The change that leaves these with one kind of number, and exact if that can be done in short
    numbers."""
    numbers = _numbers(list(sides))
    ratios, decimals = [n for n in numbers if isinstance(n, m.Ratio)], list(filter(_is_decimal, numbers))
    if not (ratios and decimals):
        is_figures = is_column and all(isinstance(side, m.Numeral) for side in sides)
        has_both = is_figures and len({str(number).endswith("%") for number in decimals}) > 1
        return _as_decimal if has_both else lambda number: number
    values = list(map(_value, decimals))
    if any(value is None or not is_short(value) for value in values):
        return _as_decimal
    is_exact = not any(map(is_rounded, (*decimals, *map(_as_decimal, ratios))))
    return _as_decimal if is_exact else _as_fraction


def _exact_sides(chain: Chain) -> int:
    """How many sides come before a chain turns to decimals for good, as in 9/29 ≈ 0.310345."""
    has_ratio = False
    for place, (sign, side) in enumerate(chain):
        is_converted = place > 0 and isinstance(chain[place - 1][1], m.Ratio) and isinstance(side, m.Numeral)
        if has_ratio and sign in "=≈" and (is_converted or is_rounded(side)):
            return place
        has_ratio = has_ratio or any(isinstance(number, m.Ratio) for number in _numbers(side))
    return len(chain)


def unmixed(chains: Sequence[Chain]) -> list[Chain]:
    """One chain of equalities, or those of a table's column, wholly in fractions or wholly in decimals,
    except that each may end in decimals. An `=` beside a rounded number becomes `≈`."""
    ends = list(map(_exact_sides, chains))
    change = _unmixing([side for chain, end in zip(chains, ends) for _, side in chain[:end]], len(chains) > 1)
    done = []
    for chain, end in zip(chains, ends):
        sides = [_mapped(s, change if at < end else _unmixing([s])) for at, (_, s) in enumerate(chain)]
        inexact = [False, *map(is_rounded, sides)]
        signs = ["≈" if s == "=" and any(inexact[at : at + 2]) else s for at, (s, _) in enumerate(chain)]
        is_new = [
            at == 0 or signs[at] not in "=≈" or str(s) != str(sides[at - 1]) for at, s in enumerate(sides)
        ]
        done.append([(sign, side) for sign, side, new in zip(signs, sides, is_new) if new])
    return done


def chain_of(formula: Operand) -> Chain:
    if not isinstance(formula, m.Relation):
        return [("", formula)]
    (_, first), *rest = chain_of(formula.right)
    return [*chain_of(formula.left), (formula.sign, first), *rest]


def formula_of(chain: Chain) -> Math:
    (_, formula), *rest = chain
    for sign, side in rest:
        formula = m.Relation(formula, sign, side)
    return m.Numeral(str(formula)) if isinstance(formula, int) else formula
