"""The steps of a process in a text: `inf`, `x[t-1]` at whichever step, and `x[stop]`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ponder.core.expressions import NOW, TRUE, At, Call, Const, Expr, Number, Over, Verbatim
from ponder.core.expressions.notation import STEP, STEP_INDEX, with_step
from ponder.core.expressions.rewriting import weighted_terms
from ponder.core.expressions.steps import lag_of, relative_index
from ponder.core.numbers.numerals import ATOM
from ponder.errors import PonderError
from ponder.language.kinds import TRUTH, kind_of
from ponder.language.possible import possible_values
from ponder.language.scope import Scope
from ponder.language.syntax import NameNode, SyntaxNode
from ponder.language.values import Meaning, brief, member_name

FIXED_LOOK_BACK = "look back a fixed number of steps, and carry the rest along: s[t] := s[t-1] + x[t]"


def is_inf(scope: Scope, node: SyntaxNode) -> bool:
    """A model may have a name `inf` of its own."""
    return type(node) is NameNode and node.text == "inf" and not scope.knows("inf")


def names_of_step(*values: Meaning) -> Iterator[str]:
    """The names whose meaning depends on which step is the current one."""
    for value in values:
        if isinstance(value, Expr) and not isinstance(value, (Over, At)):
            name = getattr(value, "name", "")
            yield from [name] if name == STEP or lag_of(name) is not None else names_of_step(*value.operands)


def varies_by_step(value: Meaning) -> bool:
    return any(names_of_step(value))


def as_line(value: Expr) -> tuple[Number, Number] | None:
    """The slope and the intercept, if the value is a linear function of the step."""
    line: list[Number] = [0, 0]
    for weight, term in weighted_terms(value):
        match term:
            case Const(rational=number):
                line[1] += weight * number
            case _ if term == NOW:
                line[0] += weight
            case _:
                return None
    return line[0], line[1]


def offset_of(value: Meaning) -> int | None:
    """-1 for `t - 1`."""
    line = as_line(value) if isinstance(value, Expr) else None
    return int(line[1]) if line and line[0] == 1 and line[1] == int(line[1]) else None


def step_at(offset: int) -> Expr:
    return Call("+", (NOW, Const(offset))) if offset else NOW


def relative_name(family: str, indices: list[Meaning], place: int, offset: int = 0) -> str:
    index = Verbatim(relative_index(offset), ATOM)
    return member_name(family, [*indices[:place], index, *indices[place + 1 :]])


def is_time(scope: Scope, index: Meaning) -> bool:
    """Whether an index or the end of a range can be any step, so that it cannot be taken case by case."""
    return bool(scope.endless) and isinstance(index, Expr) and possible_values(scope, index) is None


def member_in_time(scope: Scope, family: str, indices: list[Meaning], place: int) -> Meaning:
    """The member whose index at that place `is_time`, if there is one. The other indices are fixed."""
    time = indices[place]
    offset = offset_of(time)
    if family not in scope.endless and offset is not None:
        hint = f"give {family} a range to inf too"
        raise PonderError(f"{family} has only so many members, and this needs one at every step", hint=hint)
    if offset is None and varies_by_step(time):
        raise PonderError(f"{brief(time)} is not a fixed number of steps from t", hint=FIXED_LOOK_BACK)
    member = scope.find(relative_name(family, indices, place, offset or 0))
    if member is None or offset is not None:
        return member
    scope.require_whole_run()
    at = At(member.name, time)
    return Call("=", (at, TRUE)) if kind_of(scope, at) == TRUTH else at


@contextmanager
def naming_the_step() -> Iterator[None]:
    """An error within calls the current step t."""
    try:
        yield
    except PonderError as error:
        error.message, error.hint = (
            STEP_INDEX.sub(r"t\1", with_step(text, "t")) for text in (error.message, error.hint)
        )
        raise
