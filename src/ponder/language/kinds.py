"""The language's types: what kind of thing a value is, and its conversion to a truth, a number or a point."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from ponder.core.expressions import (
    TRUTH_OPERATIONS,
    At,
    Call,
    Const,
    ExactNumber,
    Expr,
    Is,
    Level,
    Lookup,
    Number,
    Over,
    Var,
    show_name,
    show_value,
)
from ponder.core.model import Variable
from ponder.core.numbers.decimals import as_weight
from ponder.core.numbers.rationals import bit_length
from ponder.errors import PonderError, listing
from ponder.language.scope import Scope
from ponder.language.symbols import symbolic_weight
from ponder.language.syntax import ComparisonNode, JunctionNode, NotNode, NumberNode, SyntaxNode
from ponder.language.values import (
    NUMBERS,
    Cases,
    CellGrid,
    Distinct,
    Guarded,
    Meaning,
    Quantity,
    Truth,
    brief,
    is_point,
    is_region,
)
from ponder.limits import BITS_PER_STEP

_Read = TypeVar("_Read")

TRUTH, NUMBER, TEXT, POINT = "a proposition", "a number", "a text", "a point"
MIXED = "a mixture of numbers and texts"
COLLECTION, MAP, REGION, CPD = "a collection", "a map", "a region", "a distribution"

_PLAIN_KINDS: dict[type, str] = {
    Is: TRUTH,
    bool: TRUTH,
    str: TEXT,
    dict: MAP,
    **dict.fromkeys((*NUMBERS, Level), NUMBER),
    **dict.fromkeys((range, CellGrid, Guarded, Distinct), COLLECTION),
}


def kind_of(scope: Scope, value: object) -> str:
    if kind := _PLAIN_KINDS.get(type(value)):
        return kind
    match value:
        case Var(name) | At(name):
            return variable_kind(scope.variables[name])
        case Call("if", (_, *options)) | Lookup(_, _, options) | Cases(_, _, options):
            return common_kind({kind_of(scope, option) for option in options})
        case Call("supposing", (subject, _)):
            return kind_of(scope, subject)
        case Call(op):
            return TRUTH if op in TRUTH_OPERATIONS else NUMBER
        case Over(op):
            return TRUTH if op in ("any", "all") else NUMBER
        case Const(constant):
            return kind_of(scope, constant)
    if type(value) is tuple:
        return POINT if is_point(value) else COLLECTION
    return REGION if is_region(value) else CPD


def variable_kind(variable: Variable) -> str:
    if variable.kind != "finite":
        return POINT if variable.kind == "point" else NUMBER
    return common_kind({_PLAIN_KINDS[kind] for kind in set(map(type, variable.states))})


def common_kind(kinds: set[str]) -> str:
    if CPD in kinds and kinds <= {CPD, TRUTH, NUMBER, TEXT}:
        return CPD
    return next(iter(kinds)) if len(kinds) == 1 else NUMBER if kinds == {TRUTH, NUMBER} else MIXED


def variable_of(scope: Scope, value: object) -> Variable | None:
    """The variable with listed states that a value is, if it is one."""
    variable = scope.variables[value.name] if type(value) is Var else None
    return variable if variable and variable.states else None


def reading_as_truth(scope: Scope, value: Meaning) -> Meaning:
    """The value as a proposition, or None."""
    if type(value) is Var:
        state = scope.variables[value.name].true_state
        return None if state is None else Is(value.name, (state,))
    return value if kind_of(scope, value) == TRUTH else None


def reading_as_number(scope: Scope, value: Meaning) -> Meaning:
    """The value as a number, or None. A truth counts as 0 or 1."""
    if type(value) is int or kind_of(scope, value) == NUMBER:
        return value
    if (variable := variable_of(scope, value)) and variable.numbers:
        return Level(variable.name, variable.states, variable.numbers)
    return int(value) if type(value) is bool else reading_as_truth(scope, value)


def mismatch(scope: Scope, value: object, wanted: str, hint: str = "") -> PonderError:
    if variable := variable_of(scope, value):
        name, states = show_name(variable.name), listing(map(show_value, variable.states))
        hint = (
            f"its states are {states}: compare it with one, as in {name} = {show_value(variable.states[0])}"
        )
        return PonderError(f"{name} is not {wanted}", hint=hint)
    message = f"{brief(value)} is {kind_of(scope, value)}, where {wanted} is needed"
    return PonderError(message, hint=hint or f"put {wanted} here")


def as_truth(scope: Scope, value: Meaning) -> Truth:
    truth = reading_as_truth(scope, value)
    if truth is None:
        hint = "compare it, as in x > 0" if kind_of(scope, value) == NUMBER else ""
        raise mismatch(scope, value, TRUTH, hint)
    return truth


def as_number(scope: Scope, value: Meaning) -> Quantity:
    number = reading_as_number(scope, value)
    if number is None:
        raise mismatch(scope, value, NUMBER, "take .x or .y of it" * (kind_of(scope, value) == POINT))
    if type(number) in (int, Fraction) and (bits := bit_length(number)) > 64:
        scope.spend(bits // BITS_PER_STEP)
    return number


def as_point(scope: Scope, value: Meaning) -> Meaning:
    if kind_of(scope, value) != POINT or type(value) is Cases:
        raise mismatch(scope, value, POINT, "a point is drawn on a region, or is two fixed numbers: (1, 2)")
    return value


def as_fixed_number(scope: Scope, value: Meaning) -> Number:
    if type(value) not in NUMBERS:
        raise mismatch(scope, value, "a fixed number", "it cannot depend on a variable here")
    return value


def fixed_weight(scope: Scope, value: Meaning) -> ExactNumber:
    if (
        isinstance(value, Expr)
        and (formula := symbolic_weight(scope.variables, scope.constants, value)) is not None
    ):
        return as_weight(formula)
    return as_weight(as_fixed_number(scope, value))


def as_whole_number(scope: Scope, value: Meaning) -> int:
    if type(as_fixed_number(scope, value)) is not int:
        raise PonderError(f"{brief(value)} is not a whole number", hint="floor(x) rounds down")
    return value


def read(scope: Scope, node: SyntaxNode, convert: Callable[[Scope, Meaning], _Read]) -> _Read:
    """A node's value through one of the `as_` functions, with any error pointing at the node."""
    value = scope.value(node)
    try:
        return convert(scope, value)
    except PonderError as error:
        if type(node) is NumberNode:
            error.hint = scope.source.comma_hint(node.at, error.hint)
        raise scope.placed(error, node.at) from None


def truth(scope: Scope, node: SyntaxNode) -> Truth:
    is_truth = type(node) in (ComparisonNode, JunctionNode, NotNode)
    return scope.value(node) if is_truth else read(scope, node, as_truth)


def number(scope: Scope, node: SyntaxNode) -> Quantity:
    return read(scope, node, as_number)
