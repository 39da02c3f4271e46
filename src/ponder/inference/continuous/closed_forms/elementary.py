"""Elementary functions in a normal form: a sum of rational multiples of products of powers.

What is raised to a power is an *atom*: a variable, pi, a prime under a root, a function such as `log(x)`, or
a sum that cannot be multiplied out. exp(2x) is the atom exp(x), squared.

>>> x = Sum.of(Var("x"))
>>> print(((1 - x) ** 2 / 2).expression)
1 / 2 + -x + x ^ 2 / 2
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property, lru_cache

from ponder.core.expressions import Call, Const, ExactNumber, Expr, Rational, Real, Var, evaluate, names_in
from ponder.core.expressions.rewriting import ONE
from ponder.core.numbers.rationals import magnitude, whole
from ponder.core.numbers.reals import FUNCTIONS, PI
from ponder.errors import PonderError
from ponder.inference.continuous.problems import Declined

Powers = Mapping[Expr, Rational]
Monomial = frozenset[tuple[Expr, Rational]]

HALF = Fraction(1, 2)
_MOST_PRODUCTS, _HIGHEST_POWER, _LARGEST_PRIME_TRIED = 5_000, 200, 1_000


class Sum:
    """Whatever has no such form, or no value, raises `Declined`."""

    def __init__(self, terms: Iterable[tuple[Monomial, Rational]] = ()) -> None:
        gathered: dict[Monomial, Rational] = {}
        for monomial, share in terms:
            gathered[monomial] = gathered[monomial] + share if monomial in gathered else share
        self.terms = {monomial: share for monomial, share in gathered.items() if share}

    @staticmethod
    def of(value: Operand, values: Mapping[str, Sum] = {}) -> Sum:
        """A number or an expression, with the `values` in place of their variables."""
        match value:
            case Sum():
                return Sum.of(value.expression, values) if values.keys() & value.names else value
            case int() | Fraction():
                return Sum([(frozenset(), +value)])
            case Var(name):
                return values[name] if name in values else term(1, {value: 1})
            case Const(int() | Fraction() | Real() as number):
                return Sum.of(number)
            case Const(float(number)):
                return Sum.of(Fraction(number))
            case Real(op="pi"):
                return term(1, {Const(PI): 1})
            case Call() | Real():
                return _operation(value.op, [Sum.of(operand, values) for operand in value.operands])
        raise Declined

    @cached_property
    def expression(self) -> Expr:
        """The terms in rising degree, but with a positive one first."""
        terms = sorted(self.terms.items(), key=lambda pair: _rank(pair[0]))
        if not terms:
            return Const(0)
        first = next((place for place, (_, share) in enumerate(terms) if share > 0), 0)
        written = [_written(*pair) for pair in (terms.pop(first), *terms)]
        return Call("+", tuple(written)) if terms else written[0]

    @cached_property
    def atoms(self) -> list[Expr]:
        return sorted({atom for monomial in self.terms for atom, _ in monomial}, key=_text)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(names_in(*self.atoms))

    @property
    def rational(self) -> Rational | None:
        return None if any(self.terms) else self.terms.get(frozenset(), 0)

    @property
    def number(self) -> ExactNumber:
        """The value of a sum without variables."""
        return self.rational if self.rational is not None else _value(self.expression)

    def in_powers_of(self, atom: Expr) -> dict[Rational, Sum]:
        """The coefficient of each power of an atom."""
        found: dict[Rational, list[tuple[Monomial, Rational]]] = {}
        for monomial, share in self.terms.items():
            power = dict(monomial).get(atom, 0)
            found.setdefault(power, []).append((monomial - {(atom, power)}, share))
        return {power: Sum(terms) for power, terms in found.items()}

    def as_polynomial(self, name: str, most: int) -> list[Sum] | None:
        """The coefficients up to that of the power `most`, if it is such a polynomial in a variable."""
        found = self.in_powers_of(Var(name))
        if any(power not in range(most + 1) or name in share.names for power, share in found.items()):
            return None
        return [found.get(power, Sum()) for power in range(most + 1)]

    def as_power(self, name: str) -> tuple[Rational, Sum, int] | None:
        """c, x + b and k, if it is c (x + b) ^ k for a rational c and a whole k above 1."""
        shares = self.in_powers_of(Var(name))
        degree = max(shares, default=0)
        if (
            degree < 2
            or shares.keys() != set(range(int(degree) + 1))
            or not (lead := shares[degree].rational)
        ):
            return None
        offset = shares[degree - 1] / (lead * degree)
        is_simple = (
            name not in offset.names and len(offset.terms) ** min(int(degree), 8) <= _MOST_PRODUCTS / 10
        )
        base = offset + Var(name)
        return (lead, base, int(degree)) if is_simple and lead * base**degree == self else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __repr__(self) -> str:
        return f"<Sum {self.expression}>"

    def __add__(self, other: Operand) -> Sum:
        return Sum([*self.terms.items(), *Sum.of(other).terms.items()])

    def __neg__(self) -> Sum:
        return Sum((monomial, -share) for monomial, share in self.terms.items())

    def __sub__(self, other: Operand) -> Sum:
        return self + -Sum.of(other)

    def __rsub__(self, other: Operand) -> Sum:
        return -self + other

    def __mul__(self, other: Operand) -> Sum:
        others = Sum.of(other).terms
        if len(self.terms) * len(others) > _MOST_PRODUCTS:
            raise Declined
        found: list[tuple[Monomial, Rational]] = []
        for left, mine in self.terms.items():
            for right, its in others.items():
                if not left or not right:
                    found.append((left or right, mine * its))
                    continue
                powers = dict(left)
                for atom, power in right:
                    powers[atom] = powers.get(atom, 0) + power
                found += term(mine * its, powers).terms.items()
        return Sum(found)

    def __truediv__(self, other: Operand) -> Sum:
        return self * Sum.of(other) ** -1

    def __pow__(self, power: Rational) -> Sum:
        if magnitude(power) > (_HIGHEST_POWER if len(self.terms) > 1 else _MOST_PRODUCTS) or (
            not self and power <= 0
        ):
            raise Declined
        if len(self.terms) == 1:
            ((monomial, share),) = self.terms.items()
            powers = {atom: own * power for atom, own in monomial}
            if power.denominator == 1:
                return term(Fraction(share) ** int(power), powers)
            if share > 0 and _splits(monomial):
                return term(1, powers) * term(1, {Const(p): n * power for p, n in _primes(share).items()})
        if power.denominator == 1 and power >= 0:
            return self._multiplied_out(int(power))
        if not self.names and power.denominator > 1 and self.number < 0:
            raise Declined
        return term(1, {self.expression: power}) if self else self

    def _multiplied_out(self, power: int) -> Sum:
        if len(self.terms) != 2:
            return math.prod([self] * power, start=Sum.of(1))
        one, other = (Sum([pair]) for pair in self.terms.items())
        return total(one**k * other ** (power - k) * math.comb(power, k) for k in range(power + 1))

    __radd__, __rmul__ = __add__, __mul__


Operand = Sum | Expr | ExactNumber


def total(terms: Iterable[Sum]) -> Sum:
    return Sum(pair for each in terms for pair in each.terms.items())


def function_of(atom: Expr) -> str:
    """The name of the function that an atom applies, if it applies one."""
    return atom.op if type(atom) is Call and atom.op in FUNCTIONS else ""


def inside(atom: Expr) -> Sum:
    """A function's argument; of any other atom, its own value."""
    return Sum.of(atom.operands[0] if function_of(atom) else atom)


def term(share: Rational, powers: Powers) -> Sum:
    """Whole powers of primes join the coefficient, and those of sums are multiplied out."""
    kept, sums = [], []
    for atom, power in powers.items():
        if type(atom) is Const and type(atom.value) is int:
            share, power = share * Fraction(atom.value) ** math.floor(power), power % 1
        if power > 0 and power.denominator == 1 and type(atom) is Call and not function_of(atom):
            sums.append(Sum.of(atom) ** power)
        elif power:
            kept.append((atom, whole(power)))
    return math.prod(sums, start=Sum([(frozenset(kept), share)]))


def applied(function: str, argument: Sum) -> Sum:
    if function == "sqrt":
        return argument**HALF
    if function == "exp":
        return math.prod((_exponential(*pair) for pair in argument.terms.items()), start=Sum.of(1))
    if function == "log" and len(argument.terms) == 1:
        ((monomial, share),) = argument.terms.items()
        if share > 0 and _splits(monomial):
            factors = [*monomial, *((Const(prime), power) for prime, power in _primes(share).items())]
            return total(power * _logarithm(atom) for atom, power in factors)
    atom = Call(function, (argument.expression,))
    return term(1, {atom: 1}) if argument.names else _constant(atom)


def _operation(op: str, parts: list[Sum]) -> Sum:
    match op, parts:
        case "+", _:
            return total(parts)
        case "*", _:
            return math.prod(parts[1:], start=parts[0])
        case "-", (left, right):
            return left - right
        case "neg", (inner,):
            return -inner
        case "/", (top, bottom):
            return top / bottom
        case "^", (base, power):
            if (rational := power.rational) is not None:
                return base**rational
            return applied("exp", power * applied("log", base))
        case _, (argument,) if op in FUNCTIONS:
            return applied(op, argument)
    raise Declined


def _exponential(monomial: Monomial, share: Rational) -> Sum:
    match list(monomial):
        case [(Call("log", (inner,)), 1)]:
            return Sum.of(inner) ** share
    return term(1, {Call("exp", (_written(monomial, 1),)): share})


def _logarithm(atom: Expr) -> Sum:
    return inside(atom) if function_of(atom) == "exp" else term(1, {Call("log", (atom,)): 1})


def _splits(monomial: Monomial) -> bool:
    """Whether each atom is positive wherever the product is, as x is not in x²."""
    signed = [
        power
        for atom, power in monomial
        if type(atom) is not Const and function_of(atom) != "exp" and power.denominator == 1
    ]
    return len(signed) <= 1 and all(power % 2 for power in signed)


def _primes(number: Rational) -> dict[int, int]:
    """Its factors and their powers. A factor with no small divisor stays whole."""
    found: dict[int, int] = {}
    for part, sign in ((number.numerator, 1), (number.denominator, -1)):
        for prime in range(2, min(part, _LARGEST_PRIME_TRIED) + 1):
            while part % prime == 0:
                part, found[prime] = part // prime, found.get(prime, 0) + sign
        if part > 1:
            found[part] = sign
    return found


def _value(expression: Expr) -> ExactNumber:
    try:
        value = evaluate(expression, {})
    except PonderError:
        raise Declined from None
    assert isinstance(value, (int, Fraction, Real))
    return value


@lru_cache(1024)
def _constant(atom: Call) -> Sum:
    """sin(pi / 4) becomes a root, and asin(1) a multiple of pi. Floats suggest, and algebra proves."""
    value = _value(atom)
    if not isinstance(value, Real):
        return Sum.of(value)
    near = float(value)
    square, turns = (Fraction(guess).limit_denominator(12) for guess in (near * near, near / math.pi))
    for guess in (Sum.of(square) ** HALF * (1 if near > 0 else -1), Sum.of(PI) * turns):
        if math.isclose(float(guess.number), near) and _value(Call("=", (atom, guess.expression))):
            return guess
    return term(1, {atom: 1})


@lru_cache(4096)
def _text(atom: Expr) -> tuple[bool, bool, str]:
    return bool(names_in(atom)), type(atom) is Call, str(atom)


def _rank(monomial: Monomial) -> tuple[object, ...]:
    degree = sum(magnitude(power) for atom, power in monomial if _text(atom)[0])
    return degree, sorted((_text(atom), -power) for atom, power in monomial)


def _written(monomial: Monomial, share: Rational) -> Expr:
    sides: list[list[Expr]] = [[Const(n)] * (n != 1) for n in (abs(share.numerator), share.denominator)]
    exponents = [inside(atom) * power for atom, power in monomial if function_of(atom) == "exp"]
    for atom, power in sorted(monomial, key=lambda pair: _text(pair[0])):
        if function_of(atom) != "exp":
            root = (
                Call("sqrt", (atom,))
                if magnitude(power) == HALF
                else Call("^", (atom, Const(magnitude(power))))
            )
            sides[power < 0].append(atom if magnitude(power) == 1 else root)
    if exponents:
        sides[0].append(Call("exp", (total(exponents).expression,)))
    top, bottom = (Call("*", tuple(side)) if side[1:] else side[0] if side else ONE for side in sides)
    written = top if bottom == ONE else Call("/", (top, bottom))
    return written if share > 0 else Call("neg", (written,))
