"""The kinds of expression, and their text in the question language."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, Union

from ponder.core.expressions.notation import STEP, quoted, show_exactly, show_name, spare_letter, with_step
from ponder.core.numbers.numerals import (
    AND,
    ARITHMETIC,
    ATOM,
    COMPARISON,
    IF,
    IMPLIES,
    NOT,
    OR,
    SUM,
    Written,
    bracketed,
    write_operation,
    write_rational,
)
from ponder.core.numbers.rationals import Rational
from ponder.core.numbers.reals import ExactNumber, Number, Real

if TYPE_CHECKING:
    from ponder.core.regions import Region

State = bool | str | ExactNumber  # one of the listed values of a finite variable
Point = tuple[Rational, Rational]
# What a constant can be, and what an expression can come to. Floats arise only from continuous variables.
Value = Union[State, float, tuple[Number, Number], "Region"]
World = Mapping[str, Value]  # a value for each of some variables

ORDERS = frozenset({"<", "<=", ">", ">="})
COMPARISONS = ORDERS | {"=", "!="}
RELATIONS = COMPARISONS | {"in"}
TRUTH_OPERATIONS = RELATIONS | {"inside", "not", "and", "or", "implies"}  # those that give true or false
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}  # with the sides exchanged

_INFIX = {**ARITHMETIC, **dict.fromkeys(COMPARISONS, COMPARISON), "implies": IMPLIES, "or": OR, "and": AND}
_DIRECTIONS = {("x", ">"): "east", ("x", "<"): "west", ("y", ">"): "north", ("y", "<"): "south"}


class Expr:
    """An immutable expression, compared by structure. Its hash is computed once.

    One that was read from text may remember how it was typed, which only `spellings` looks at.
    """

    __slots__ = ("_hash", "_key", "_opens", "_speller")
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _hash: int
    _key: tuple[object, ...]
    _opens: Call
    _speller: Callable[[], Written | None]

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError("an expression never changes")

    __delattr__ = __setattr__

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is type(self) and self._hash == other._hash and self._key == other._key
        )

    def __reduce__(self) -> tuple[object, ...]:
        parts = tuple(getattr(self, field) for field in self.__match_args__)
        spelling, opens = getattr(self, "_speller", lambda: None)(), getattr(self, "_opens", None)
        return type(self), parts, None if spelling is None and opens is None else (spelling, opens)

    def __setstate__(self, state: tuple[Written | None, Call | None]) -> None:
        if state[0] is not None:
            object.__setattr__(self, "_speller", lambda: state[0])
        if state[1] is not None:
            object.__setattr__(self, "_opens", state[1])

    def __str__(self) -> str:
        return show(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    @property
    def operands(self) -> tuple[Expr, ...]:
        return ()


class Const(Expr):
    """A value that is the same in every world."""

    __slots__ = __match_args__ = ("value",)
    value: Value

    def __init__(self, value: Value) -> None:
        _set_const_value(self, value)
        _set_key(self, key := (value, type(value) is bool))
        _set_hash(self, hash(key))

    @property
    def number(self) -> Number:
        """The value, as a number. The pattern `Const(number=n)` does not match any other constant."""
        if isinstance(self.value, (int, float, Real, Fraction)):
            return self.value
        raise AttributeError("this constant is not a number")

    @property
    def rational(self) -> Rational:
        """As `number`, for a whole number or a fraction."""
        if isinstance(self.value, (int, Fraction)):
            return self.value
        raise AttributeError("this constant is not a rational number")


class Var(Expr):
    """The value that a variable takes. A member of a family has its index in its name: `pit[1,3]`."""

    __slots__ = __match_args__ = ("name",)
    name: str

    def __init__(self, name: str) -> None:
        _set_var_name(self, name)
        _set_key(self, (name,))
        _set_hash(self, hash(name))


class Is(Expr):
    """A variable with listed states takes one of these."""

    __slots__ = __match_args__ = ("name", "states")
    name: str
    states: tuple[State, ...]

    def __init__(self, name: str, states: tuple[State, ...]) -> None:
        _set_is_name(self, name)
        _set_is_states(self, states)
        _set_key(self, key := (name, states))
        _set_hash(self, hash(key))


class Level(Expr):
    """The number that stands behind a variable's named state: 2 for the state "2"."""

    __slots__ = __match_args__ = ("name", "states", "levels")
    name: str
    states: tuple[State, ...]
    levels: tuple[ExactNumber, ...]

    def __init__(self, name: str, states: tuple[State, ...], levels: tuple[ExactNumber, ...]) -> None:
        _set_level_name(self, name)
        _set_level_states(self, states)
        _set_level_levels(self, levels)
        _set_key(self, (name, states, levels))
        _set_hash(self, hash((name, states)))


class Lookup(Expr):
    """`{key: option, ...}[subject]`."""

    __slots__ = __match_args__ = ("subject", "keys", "options")
    subject: Expr
    keys: tuple[State, ...]
    options: tuple[Expr, ...]

    def __init__(self, subject: Expr, keys: tuple[State, ...], options: tuple[Expr, ...]) -> None:
        _set_lookup_subject(self, subject)
        _set_lookup_keys(self, keys)
        _set_lookup_options(self, options)
        _set_key(self, key := (subject, keys, options))
        _set_hash(self, hash(key))

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.subject, *self.options)


class Call(Expr):
    """An operation on operands; `evaluation.OPERATIONS` lists them."""

    __slots__ = __match_args__ = ("op", "args")
    op: str
    args: tuple[Expr, ...]

    def __init__(self, op: str, args: tuple[Expr, ...]) -> None:
        _set_call_op(self, op)
        _set_call_args(self, args)
        _set_key(self, key := (op, args))
        _set_hash(self, hash(key))

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.args


class _OfRun(Expr):
    """A quantity that no fixed number of steps of a process settles. `NOW` is among its operands, so that it
    is never taken for a function of the variables that it names."""

    __slots__ = ()

    def __init__(self, *fields: object) -> None:
        for name, value in (*zip(self.__match_args__, fields), ("_key", fields), ("_hash", hash(fields))):
            object.__setattr__(self, name, value)


class Over(_OfRun):
    """`op(body for t in first..last if guard)`, where `last` is None for `inf`, or an end depends on the run.

    The body and the guard have relative names; see `steps`.
    """

    __slots__ = __match_args__ = ("op", "body", "first", "last", "guard")
    op: str
    body: Expr
    first: Expr
    last: Expr | None
    guard: Expr

    @property
    def operands(self) -> tuple[Expr, ...]:
        return NOW, self.body, self.guard, self.first, *([self.last] if self.last else [])

    @property
    def is_stopping_time(self) -> bool:
        return self.op == "min" and self.body == NOW


class At(_OfRun):
    """`money[stop]`: the member with a relative `name`, at a step that depends on the run."""

    __slots__ = __match_args__ = ("name", "time")
    name: str
    time: Expr

    @property
    def operands(self) -> tuple[Expr, ...]:
        return NOW, Var(self.name), self.time


class Verbatim(Expr):
    """A text that stands in for an expression while that is written out. It has no value."""

    __slots__ = __match_args__ = ("text", "binding")
    text: str
    binding: int

    def __init__(self, text: str, binding: int) -> None:
        _set_verbatim_text(self, text)
        _set_verbatim_binding(self, binding)
        _set_key(self, key := (text, binding))
        _set_hash(self, hash(key))


def _setters(kind: type[Expr]) -> list[Callable[[Expr, object], None]]:
    """The slots' own setters, which pass by `__setattr__` in half the time that `object`'s takes."""
    return [getattr(kind, slot).__set__ for slot in kind.__slots__]


_set_hash, _set_key, *_ = _setters(Expr)
(_set_const_value,) = _setters(Const)
(_set_var_name,) = _setters(Var)
_set_is_name, _set_is_states = _setters(Is)
_set_level_name, _set_level_states, _set_level_levels = _setters(Level)
_set_lookup_subject, _set_lookup_keys, _set_lookup_options = _setters(Lookup)
_set_call_op, _set_call_args = _setters(Call)
_set_verbatim_text, _set_verbatim_binding = _setters(Verbatim)

TRUTHS = (True, False)  # the states of a proposition, in order
TRUE = Const(True)
FALSE = Const(False)
NOW = Var(STEP)  # the number of the current step


def names_in(*expressions: Expr) -> tuple[str, ...]:
    """The variables mentioned, in order of first mention."""
    names: dict[str, None] = {}
    visited: set[int] = set()
    stack = list(reversed(expressions))
    while stack:
        expression = stack.pop()
        if isinstance(expression, (Is, Var, Level)):
            names[expression.name] = None
        elif id(expression) not in visited:
            visited.add(id(expression))
            stack += reversed(expression.operands)
    return tuple(names)


def show(expression: Expr, context: int = IF) -> str:
    """The text of an expression, in brackets if it binds less tightly than its context needs."""
    return bracketed(_write(expression), context)


def _write(expression: Expr) -> Written:
    match expression:
        case Const(str(text)):
            return quoted(text, '"'), ATOM
        case Const(int() | Fraction() as number) if not isinstance(number, bool):
            return write_rational(number)
        case Const(Real() as number):
            return number.written()
        case Const(value):
            return show_exactly(value), ATOM
        case Var(name) | Level(name):
            return show_name(name), ATOM
        case Is(name, states):
            return _write_membership(name, states, True)
        case Lookup(subject, keys, options):
            entries = ", ".join(f"{show(Const(key))}: {show(option)}" for key, option in zip(keys, options))
            return f"{{{entries}}}[{show(subject)}]", ATOM
        case Call():
            return _write_call(expression)
        case Over(op, body, first, last, guard):
            ends = f"{show(first, SUM)}..{show(last, SUM) if last else 'inf'}"
            term, condition = show(body, IMPLIES), f" if {show(guard, IMPLIES)}" * (guard != TRUE)
            letter = spare_letter(f"{term} {condition} {ends}")
            return with_step(f"{op}({term} for {letter} in {ends}{condition})", letter), ATOM
        case At(name, time):
            return with_step(show_name(name), show(time)), ATOM
        case Verbatim(text, binding):
            return text, binding
    raise TypeError(f"not an expression: {type(expression)}")


def _write_membership(name: str, states: tuple[State, ...], holds: bool) -> Written:
    if len(states) != 1:
        listed = ", ".join(map(show_exactly, states))
        return f"{show_name(name)} {'in' if holds else 'not in'} {{{listed}}}", COMPARISON
    if isinstance(states[0], bool):
        return (show_name(name), ATOM) if states[0] == holds else (f"not {show_name(name)}", NOT)
    return f"{show_name(name)} {'=' if holds else '!='} {show_exactly(states[0])}", COMPARISON


def _write_call(call: Call) -> Written:
    match call.op, call.args:
        case "not", (Is(name, states),):
            return _write_membership(name, states, False)
        case "not", (inner,):
            return f"not {show(inner, SUM)}", NOT
        case "if", (condition, then, otherwise):
            last = show(otherwise, IMPLIES if getattr(otherwise, "op", "") == "supposing" else IF)
            return f"{show(then, IMPLIES)} if {show(condition, IMPLIES)} else {last}", IF
        case "supposing", (subject, settings):
            return f"{show(subject, IMPLIES)} supposing {show(settings)}", IF
        case "in", (subject, *options):
            return f"{show(subject, SUM)} in {{{', '.join(map(show, options))}}}", COMPARISON
        case "size", members:
            return f"size({{{', '.join(map(show, members))}}})", ATOM
        case "order", (place, *members):
            return f"sorted([{', '.join(map(show, members))}])[{show(place)}]", ATOM
        case "inside", (point, region):
            return f"{show(point, SUM)} in {show(region, SUM)}", COMPARISON
        case "x" | "y", (point,):
            return f"{show(point, ATOM)}.{call.op}", ATOM
        case "<" | ">", (Call("x" | "y" as axis, (Var() as one,)), Call(same, (Var() as other,))) if (
            axis == same
        ):
            return f"{show(one)} {_DIRECTIONS[axis, call.op]} of {show(other)}", COMPARISON
    operands, first = [_write(arg) for arg in call.args], getattr(next(iter(call.args), None), "op", "")
    if {call.op, first} <= {"+", "-"}:  # else it would be read back as one longer sum
        operands[0] = bracketed(operands[0], ATOM), ATOM
    return write_operation(call.op, operands, _INFIX)
