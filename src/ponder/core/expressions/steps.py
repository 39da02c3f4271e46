"""Relative names, which say which member of a family is meant from the current step: "money[@-1]"."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import TypeVar

from ponder.core.expressions.nodes import NOW, Call, Const, Expr, Is, Level, Var
from ponder.core.expressions.notation import STEP, STEP_INDEX
from ponder.core.expressions.rewriting import rewrite

Named = TypeVar("Named", str, Expr)

_WHOLE_INDEX = re.compile(r"(?<=[\[,])(0|-?[1-9][0-9]{0,99})(?=[,\]])")


def relative_index(offset: int) -> str:
    return f"{STEP}{offset:+}" if offset else STEP


def lag_of(name: str) -> int | None:
    """How many steps a relative name looks back. None for any other name."""
    found = STEP_INDEX.search(name)
    return -int(found[1] or 0) if found else None


def current(name: str) -> str:
    """The relative name without its lag."""
    return STEP_INDEX.sub(STEP, name)


def locate(name: str, template: Container[str]) -> tuple[str, int] | None:
    """The relative name in the template that a name is a member of, and its step."""
    for index in _WHOLE_INDEX.finditer(name):
        if (relative := name[: index.start()] + STEP + name[index.end() :]) in template:
            return relative, int(index[0])
    return None


def with_names(expression: Expr, rename: Callable[[str], str], now: Expr = NOW) -> Expr:
    """The expression over other names. An `Over` has a current step of its own, and stays as it is."""

    def renamed(part: Expr) -> Expr | None:
        match part:
            case Var(name):
                return now if name == STEP else Var(rename(name))
            case Is(name, states):
                return Is(rename(name), states)
            case Level(name, states, levels):
                return Level(rename(name), states, levels)
        return None

    return rewrite(expression, renamed)


def at_step(named: Named, step: int) -> Named:
    """A name or an expression as it reads at one step."""
    if isinstance(named, str):
        return STEP_INDEX.sub(lambda index: str(step + int(index[1] or 0)), named)
    return with_names(named, lambda name: at_step(name, step), Const(step))


def shifted(named: Named, by: int) -> Named:
    """A name or an expression as it reads so many steps later."""
    if isinstance(named, str):
        return STEP_INDEX.sub(lambda index: relative_index(by + int(index[1] or 0)), named)
    return with_names(named, lambda name: shifted(name, by), Call("+", (NOW, Const(by))) if by else NOW)
