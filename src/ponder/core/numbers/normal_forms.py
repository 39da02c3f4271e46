"""The algebra that shows real numbers to be equal. What it proves is true; it does not prove all that is.

A form is a sum of rational multiples of monomials, and a monomial is a product of rational powers of atoms.
Every atom is positive: a prime, a factor too large to split, or a `Base`. A sum that is multiplied, divided
by, or put under a root or a logarithm becomes an atom, and is multiplied out only when a proof needs that.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache, reduce
from itertools import count, starmap
from typing import Any, TypeGuard, Union, final
from weakref import WeakValueDictionary

from ponder.core.numbers.balls import MARGIN
from ponder.core.numbers.computations import PRECISIONS, UNREAD, Computation, Operand, bottom_up
from ponder.core.numbers.rationals import Rational, bit_length, check_bits, magnitude, whole_root

Atom = Union[int, "Base"]
Power = tuple[Atom, Rational]
Monomial = frozenset[Power]
Form = dict[Monomial, Rational]

_ONE: Monomial = frozenset()
_PRIMES = [n for n in range(2, 1_000) if all(n % d for d in range(2, math.isqrt(n) + 1))]
_MOST_TERMS = 2_000  # in an operand
_DEEPEST = 8  # sums inside one another
_GLANCE, _SHORT_PROOF, _PROOF = 200, 800, 20_000  # products of terms
_LEVEL = 100  # what each level of a proof counts as
_SHORT_DENOMINATOR = 10**5
_HALF = Fraction(1, 2)
_FINEST_GUESS = 360  # an arctangent may be recognised as a multiple of pi with this denominator


class _TooHard(ArithmeticError):
    """The algebra gives up."""


class _Budget:
    def __init__(self, products: int) -> None:
        self.left = products

    def spend(self, products: int) -> None:
        self.left -= products
        if self.left < 0:
            raise _TooHard


class _CachedForm(Form):
    """The form of a number, which many others may divide by."""

    @cached_property
    def term(self) -> tuple[Rational, Monomial]:
        return _as_term(dict(self))


@final
class Base:
    """A positive number that is not whole. `value` is the number, or `sign` times it.

    | kind | inner |
    |---|---|
    | sum | the terms of a form, of which the largest is 1 or -1 |
    | exp | the monomial that is the exponent |
    | log | an atom |
    | sin, atan | the terms of a positive form |
    | any other function | the terms of its operands' forms |
    """

    __slots__ = ("__weakref__", "age", "depth", "inner", "kind", "sign", "size", "value")
    _ages = count()

    def __init__(self, kind: str, inner: Any, value: Computation, sign: int) -> None:
        self.kind, self.inner, self.sign, self.age = kind, inner, sign, next(Base._ages)
        self.depth = 1 + max(map(_depth, (m for m, _ in inner) if kind == "sum" else ()), default=0)
        self.value = value if sign > 0 else _negated(value)
        self.size = 1.0 if kind == "exp" and not inner else _log_size(self.value)


_atoms: WeakValueDictionary[tuple[str, object], Base] = WeakValueDictionary()


def _atom(kind: str, inner: Any, value: Computation, sign: int = 0) -> Base:
    """The one atom of this description."""
    return _atoms.get((kind, inner)) or _atoms.setdefault(
        (kind, inner), Base(kind, inner, value, sign or _numeric_sign(value))
    )


def _depth(monomial: Monomial) -> int:
    return max((atom.depth for atom, _ in monomial if type(atom) is Base), default=0)


def _log_size(value: Computation) -> float:
    """A rough logarithm, which serves only to put terms in order."""
    if value.op == "exp" and isinstance(value.operands[0], Computation):
        return value.operands[0].centre
    return math.log(value.centre) if value.centre > 0 else 0.0


def _numeric_sign(number: Operand) -> int:
    if not isinstance(number, Computation):
        return 1 if number > 0 else -1
    if abs(number.centre) > number.radius * MARGIN:
        return 1 if number.centre > 0 else -1
    from ponder.core.numbers.intervals import interval_of

    for bits in PRECISIONS[:-1]:
        if sign := interval_of(number, bits).sign:
            return sign
    raise _TooHard


_PI: Monomial = frozenset([(_atom("pi", (), Computation("pi", ())), 1)])


def _is_sum(atom: Atom) -> TypeGuard[Base]:
    return type(atom) is Base and atom.kind == "sum"


@lru_cache(4096)
def _factors(number: int) -> tuple[tuple[int, int], ...]:
    """Its small prime factors and the rest, each with its exponent."""
    found: dict[int, int] = {}
    for prime in _PRIMES:
        if prime * prime > number:
            break
        while number % prime == 0:
            number, found[prime] = number // prime, found.get(prime, 0) + 1
    exponent = 1
    for degree in _PRIMES:
        if number < _PRIMES[-1] ** degree:
            break
        while root := whole_root(number, degree):
            number, exponent = root, exponent * degree
    if number > 1:
        found[number] = found.get(number, 0) + exponent
    return tuple(found.items())


def _powers_of(rational: Rational) -> list[Power]:
    return [*_factors(rational.numerator), *((p, -e) for p, e in _factors(rational.denominator))]


def _term(coefficient: Rational, *parts: Iterable[Power]) -> Form:
    """The product of a coefficient and powers. Whole powers of whole numbers go to the coefficient."""
    powers: dict[Atom, Rational] = {}
    for part in parts:
        for atom, exponent in part:
            powers[atom] = powers[atom] + exponent if atom in powers else exponent
    for atom, exponent in powers.items():
        if type(atom) is int and (times := math.floor(exponent)):
            check_bits(abs(times) * (atom.bit_length() - 1) + bit_length(coefficient))
            coefficient, powers[atom] = coefficient * Fraction(atom) ** times, exponent - times
    return {frozenset([power for power in powers.items() if power[1]]): coefficient}


def _sum(forms: Iterable[Form]) -> Form:
    result: Form = {}
    for form in forms:
        if not result:
            result = dict(form)
            continue
        for monomial, coefficient in form.items():
            if coefficient := result.pop(monomial, 0) + coefficient:
                result[monomial] = coefficient
    return result


def _scaled(form: Form, factor: Rational) -> Form:
    return {monomial: coefficient * factor for monomial, coefficient in form.items()} if factor else {}


def _distributed(one: Form, other: Form, budget: _Budget | None = None) -> Form:
    if budget:
        budget.spend(len(one) * len(other))
    if len(other) == 1 and _ONE in other:
        return _scaled(one, other[_ONE])
    return _sum(_term(a * b, m, n) for m, a in one.items() for n, b in other.items())


def _repeated(form: Form, times: int, budget: _Budget) -> Form:
    budget.spend(times)
    return reduce(lambda so_far, _: _distributed(so_far, form, budget), range(times - 1), form)


def _multiplied_out(form: Form, budget: _Budget) -> Form:
    """The form with every whole positive power of a sum multiplied out."""
    done: list[Form] = []
    pending = list(form.items())
    while pending:
        monomial, coefficient = pending.pop()
        for atom, exponent in monomial:
            if exponent >= 1 and _is_sum(atom):
                rest = _term(coefficient, monomial, [(atom, -int(exponent))])
                pending += _distributed(
                    _repeated(dict(atom.inner), int(exponent), budget), rest, budget
                ).items()
                break
        else:
            done.append({monomial: coefficient})
    return _sum(done)


def _cleared(form: Form, budget: _Budget) -> tuple[Form, list[Power]]:
    """A numerator in which sums stand only under roots, and the powers of sums that divide it."""
    denominator: list[Power] = []
    while True:
        lowest: dict[Base, int] = {}
        for atom, exponent in (power for monomial in form for power in monomial if power[1] < 0):
            if _is_sum(atom):
                lowest[atom] = max(lowest.get(atom, 0), -math.floor(exponent))
        if lowest:
            budget.spend(len(form) * len(lowest))
            form = _distributed(form, _term(1, lowest.items()))
            denominator += lowest.items()
        elif any(exponent >= 1 and _is_sum(atom) for monomial in form for atom, exponent in monomial):
            form = _multiplied_out(form, budget)
        else:
            return form, denominator


def _negated(number: Operand) -> Computation:
    return Computation("neg", (number,))


def _times(one: Operand, other: Operand) -> Operand:
    if not isinstance(one, Computation) and (one == 1 or not isinstance(other, Computation)):
        return other if isinstance(other, Computation) else one * other
    return Computation("*", (one, other))


def _value(form: Form) -> Operand:
    """A computation that gives the form's value, or the value itself if it is rational."""

    def factor(atom: Atom, exponent: Rational) -> Operand:
        if isinstance(atom, int):
            return Computation("^", (atom, exponent))
        if atom.kind == "exp":
            return Computation("exp", (_times(exponent, atom.value.operands[0]),))
        return atom.value if exponent == 1 else Computation("^", (atom.value, exponent))

    terms = tuple(reduce(_times, [c, *starmap(factor, monomial)]) for monomial, c in form.items())
    return Computation("+", terms) if len(terms) > 1 else terms[0] if terms else 0


def _size(term: tuple[Monomial, Rational]) -> float:
    monomial, coefficient = term
    sizes = (
        exponent * (math.log(atom) if isinstance(atom, int) else atom.size) for atom, exponent in monomial
    )
    return math.fsum([math.log(abs(coefficient.numerator)), -math.log(coefficient.denominator), *sizes])


def _as_term(form: Form) -> tuple[Rational, Monomial]:
    """A form as a coefficient and a monomial."""
    if type(form) is _CachedForm:
        return form.term
    denominator: list[Power] = []
    if len(form) > 1:
        with suppress(_TooHard):
            form, denominator = _cleared(form, _Budget(_GLANCE))
    if not form:
        return 0, _ONE
    monomial, coefficient = max(form.items(), key=_size) if len(form) > 1 else next(iter(form.items()))
    powers = [(atom, -exponent) for atom, exponent in denominator]
    if len(form) > 1:
        if max(map(_depth, form)) > _DEEPEST:
            raise _TooHard
        inner = _distributed(form, _term(1 / Fraction(coefficient), [(a, -e) for a, e in monomial]))
        value = _value(inner)
        assert isinstance(value, Computation)
        if _numeric_sign(value) < 0:
            inner, value, coefficient = _scaled(inner, -1), _negated(value), -coefficient
        powers.append((_atom("sum", frozenset(inner.items()), value, 1), 1))
    ((monomial, coefficient),) = _term(coefficient, monomial, powers).items()
    return coefficient, monomial


def _product(one: Form, other: Form) -> Form:
    for simple, rest in ((other, one), (one, other)):
        if len(simple) < 2 and not any(_is_sum(atom) for monomial in simple for atom, _ in monomial):
            return _distributed(rest, simple)
    (a, m), (b, n) = _as_term(one), _as_term(other)
    check_bits(bit_length(a) + bit_length(b))
    return _term(a * b, m, n) if a and b else {}


def _raised(form: Form, exponent: Rational) -> Form:
    coefficient, monomial = _as_term(form)
    powers = [(atom, own * exponent) for atom, own in monomial]
    if exponent.denominator > 1 and coefficient > 0:
        return _term(1, powers, [(prime, own * exponent) for prime, own in _powers_of(coefficient)])
    check_bits((bit_length(coefficient) - 1) * magnitude(exponent))
    return _term(Fraction(coefficient) ** exponent.numerator, powers) if coefficient else {}


def _log(form: Form) -> Form:
    def of_atom(atom: Atom) -> Form:
        if type(atom) is Base and atom.kind == "exp":
            return {atom.inner: 1}
        if isinstance(atom, int):
            made = _atom("log", atom, Computation("log", (atom,)), 1)
        else:
            excess = (
                _value(_sum([dict(atom.inner), {_ONE: -1}]))
                if _is_sum(atom)
                else Computation("-", (atom.value, 1))
            )
            made = _atom("log", atom, Computation("log", (atom.value,)), _numeric_sign(excess))
        return {frozenset([(made, 1)]): made.sign}

    coefficient, monomial = _as_term(form)
    return _sum(_scaled(of_atom(atom), exponent) for atom, exponent in (*_powers_of(coefficient), *monomial))


def _logarithm_in(monomial: Monomial) -> Base | None:
    """The logarithm that the monomial is, if it is one."""
    for atom, exponent in monomial if len(monomial) == 1 else ():
        if exponent == 1 and type(atom) is Base and atom.kind == "log":
            return atom
    return None


def _exp(form: Form) -> Form:
    with suppress(_TooHard):
        form = _multiplied_out(form, _Budget(_GLANCE))
    powers = []
    for monomial, coefficient in form.items():
        if logarithm := _logarithm_in(monomial):
            powers.append((logarithm.inner, coefficient * logarithm.sign))
        else:
            powers.append(
                (_atom("exp", monomial, Computation("exp", (_value({monomial: 1}),)), 1), coefficient)
            )
    return _term(1, powers)


def _rooted(whole: Rational, times: Rational, square: int) -> Form:
    """whole + times * sqrt(square)."""
    return _sum([_scaled({_ONE: 1}, whole), _term(times, [(p, Fraction(e, 2)) for p, e in _factors(square)])])


def _root_of_one_plus(times: int, side: Form) -> Form:
    """sqrt(1 + times * side^2), the third side of a right triangle."""
    return _raised(_sum([{_ONE: 1}, _scaled(_product(side, side), times)]), _HALF)


def _known_sine(share: Rational) -> Form | None:
    """The sine of a share of pi, up to a quarter, if a square root or two give it."""
    match share.as_integer_ratio():
        case 0, _:
            return {}
        case 1, 12:
            return _sum([_rooted(0, _HALF / 2, 6), _rooted(0, -_HALF / 2, 2)])
        case 1, 10:
            return _rooted(-_HALF / 2, _HALF / 2, 5)
        case 1, 8:
            return _raised(_rooted(_HALF, -_HALF / 2, 2), _HALF)
        case 1, 6:
            return {_ONE: _HALF}
        case 1, 5:
            return _raised(_rooted(Fraction(5, 8), Fraction(-1, 8), 5), _HALF)
        case 1, 4:
            return _rooted(0, _HALF, 2)
    return None


def _applied(function: str, form: Form) -> Form:
    """A function's value as an unknown number."""
    atom = _atom(function, frozenset(form.items()), Computation(function, (_value(form),)))
    return {frozenset([(atom, 1)]): atom.sign}


def _sine_and_cosine(angle: Form) -> tuple[Form, Form]:
    """Symmetry brings the angle to a standard one. Its cosine is written by its sine, after Pythagoras."""
    with suppress(_TooHard):
        angle = _multiplied_out(angle, _Budget(_GLANCE))
    rest = dict(angle)
    share = rest.pop(_PI, 0)
    quarters = math.floor(2 * share) if rest else round(2 * share)
    share -= quarters * _HALF
    if _numeric_sign(_value(rest)) < 0 if rest else share < 0:
        sine, cosine = _sine_and_cosine(_scaled(angle, -1))
        return _scaled(sine, -1), cosine
    angle = _sum([rest, _scaled({_PI: 1}, share)])
    if (tangent := _tangent_of(angle)) is not None:
        cosine = _raised(_root_of_one_plus(1, tangent), -1)
        sine = _product(tangent, cosine)
    else:
        known = None if rest else _known_sine(share)
        sine = _applied("sin", angle) if known is None else known
        cosine = _scaled(_root_of_one_plus(-1, sine), _numeric_sign(Computation("cos", (_value(angle),))))
    for _ in range(quarters % 4):
        sine, cosine = cosine, _scaled(sine, -1)
    return sine, cosine


def _tangent_of(angle: Form) -> Form | None:
    """The number of which the angle is the arctangent, if it is written so."""
    match [(*monomial, coefficient) for monomial, coefficient in angle.items()]:
        case [((Base(kind="atan", inner=terms), 1), 1)]:
            return dict(terms)
    return None


def _angle(sine: Form, cosine: Form) -> Form:
    """The angle from -pi/2 to pi/2 whose sine and cosine are in this ratio."""
    if not sine or not cosine:
        return _scaled({_PI: _HALF}, _numeric_sign(_value(sine)) if sine else 0)
    tangent = _product(sine, _raised(cosine, -1))
    if _numeric_sign(_value(tangent)) < 0:
        return _scaled(_angle(_scaled(sine, -1), cosine), -1)
    share = Computation("atan", (_value(tangent),)).centre / math.pi
    guess = Fraction(share if share > 0 else 0).limit_denominator(_FINEST_GUESS)
    if guess and math.isclose(guess, share):
        up, across = _sine_and_cosine({_PI: guess})
        if _is_proved_zero(_sum([_product(tangent, across), _scaled(up, -1)]), _SHORT_PROOF):
            return {_PI: guess}
    return _applied("atan", tangent)


def _operated(number: Computation, operands: list[Form]) -> Form:
    """The form of a computation, from those of its operands."""
    match number.op, operands:
        case "+", _:
            return _sum(operands)
        case "-" | "neg", (*kept, negated):
            return _sum([*kept, _scaled(negated, -1)])
        case "*", (one, other):
            return _product(one, other)
        case "/", (top, bottom):
            return _product(top, _raised(bottom, -1))
        case "^", (base, exponent) if exponent.keys() == {_ONE}:
            return _raised(base, exponent[_ONE])
        case "^", (base, exponent):
            return _exp(_product(exponent, _log(base)))
        case "sqrt", (square,):
            return _raised(square, Fraction(1, 2))
        case "exp" | "log", (form,):
            return _exp(form) if number.op == "exp" else _log(form)
        case "sin" | "cos", (angle,):
            return _sine_and_cosine(angle)[number.op == "cos"]
        case "tan", (angle,):
            sine, cosine = _sine_and_cosine(angle)
            return _product(sine, _raised(cosine, -1))
        case "atan", (tangent,):
            return _angle(tangent, {_ONE: 1})
        case "asin" | "acos", (side,):
            angle = _angle(side, _root_of_one_plus(-1, side))
            return angle if number.op == "asin" else _sum([{_PI: _HALF}, _scaled(angle, -1)])
    atom = _atom(number.op, tuple(frozenset(form.items()) for form in operands), number)
    return {frozenset([(atom, 1)]): atom.sign}


def form_of(number: Operand) -> Form | None:
    """The number's normal form, or None if that is too large or too hard to find."""
    if not isinstance(number, Computation):
        return {_ONE: number} if number else {}
    for part in bottom_up(number, lambda part: part.form is not UNREAD) if number.form is UNREAD else ():
        operands = [form for operand in part.operands if (form := form_of(operand)) is not None]
        form = None
        with suppress(ArithmeticError, ValueError):
            if len(operands) == len(part.operands) and max(map(len, operands), default=0) <= _MOST_TERMS:
                form = _operated(part, operands)
        part.form = form and _CachedForm(form)
    return number.form


def _is_zero(form: Form, budget: _Budget) -> bool:
    budget.spend(_LEVEL)
    form = _cleared(form, budget)[0] if len(form) > 1 else form
    if len(form) < 2:
        return not form
    if all(map(_logarithm_in, form)):
        wholes = _scaled(form, 1 / Fraction(min(form.values(), key=magnitude)))
        return _is_zero(_sum([_exp(wholes), {_ONE: -1}]), budget)
    atoms = {atom for monomial in form for atom, _ in monomial}
    roots = [atom for atom in atoms if _is_sum(atom) or (type(atom) is int and atom > _PRIMES[-1] ** 2)]
    if not roots:
        return False
    # The newest root stands inside no other, so raising both sides to a power removes it for good.
    root = max(roots, key=lambda atom: (-1, atom) if isinstance(atom, int) else (atom.age, 0))
    groups: dict[Rational, Form] = {}
    for monomial, coefficient in form.items():
        exponent = dict(monomial).get(root, 0)
        groups.setdefault(exponent, {})[monomial - {(root, exponent)}] = coefficient
    if all(_is_zero(group, budget) for group in groups.values()):
        return True
    if len(groups) != 2:
        return False
    (low, left), (high, right) = sorted(groups.items(), key=lambda group: group[0])
    if _numeric_sign(_value(left)) == _numeric_sign(_value(right)):
        return False
    times, degree = Fraction(high - low).as_integer_ratio()
    right = _distributed(_repeated(_scaled(right, -1), degree, budget), _term(-1, [(root, times)]))
    return _is_zero(_sum([_repeated(left, degree, budget), right]), budget)


def _is_proved_zero(form: Form, products: int = _PROOF) -> bool:
    with suppress(ArithmeticError):
        return _is_zero(form, _Budget(products + len(form)))
    return False


def evident_sign(number: Computation) -> int | None:
    """The number's sign, if all the terms of its form have the same one."""
    form = form_of(number)
    signs = {1 if coefficient > 0 else -1 for coefficient in form.values()} if form else {0}
    return None if form is None or len(signs) > 1 else signs.pop()


def rational_value(number: Computation) -> Rational | None:
    """The rational number that it can be shown to be, or None."""
    form = form_of(number)
    if form is None or form.keys() <= {_ONE}:
        return None if form is None else form.get(_ONE, 0)
    atoms = {atom for monomial in form for atom, _ in monomial}
    if any(map(_is_sum, atoms)):
        with suppress(ArithmeticError):
            budget = _Budget(_GLANCE + 4 * len(form))
            top, powers = _cleared(form, budget)
            bottom = _multiplied_out(_term(1, powers), budget)
            monomial = next(iter(bottom))
            if top == _scaled(bottom, ratio := Fraction(top.get(monomial, 0)) / bottom[monomial]):
                return ratio
    # Roots of sums and of large numbers can hide a rational number, which its digits then give away.
    elif all(type(atom) is int and atom < _PRIMES[-1] ** 2 for atom in atoms):
        return None
    if not number.radius < _SHORT_DENOMINATOR**-2:
        return None
    guess = Fraction(number.centre).limit_denominator(_SHORT_DENOMINATOR)
    is_near = abs(float(guess) - number.centre) <= 2 * number.radius
    return guess if is_near and _is_proved_zero(_sum([form, _scaled({_ONE: -1}, guess)])) else None


def simplified(number: Computation) -> Operand:
    """An equal number, written so that whatever cancels exactly is gone."""
    form = form_of(number)
    if form is None:
        return number
    if len(form) > 1:
        with suppress(ArithmeticError):
            top, powers = _cleared(form, _Budget(_GLANCE + 4 * len(form)))
            return (
                _times(_value(_term(1, [(atom, -exponent) for atom, exponent in powers])), _value(top))
                if top
                else 0
            )
    return _value(form)


def is_zero(number: Computation, tries_hard: bool) -> bool:
    """Whether it can be shown to be 0."""
    form = form_of(number)
    return form is not None and _is_proved_zero(form, _PROOF if tries_hard else _SHORT_PROOF)
