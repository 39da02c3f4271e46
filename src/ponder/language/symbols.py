"""The places in an expression where a symbol may stand: those where the value stays rational in it."""

from __future__ import annotations

from collections.abc import Container, Mapping

from ponder.core.expressions import (
    RELATIONS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Var,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Defined, Variable
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.errors import Place, PonderError
from ponder.language.values import Meaning, brief

_RATIONAL = frozenset({"+", "-", "neg", "*", "/", "if"})
_PIECEWISE = frozenset({"min", "max", "abs", "floor", "%", "size", "order", *RELATIONS})


class NotRational(PonderError):
    """A symbol is used in a way that leaves no rational formula. The message is the cause, and `part` the
    expression at fault."""

    def __init__(
        self, message: str, place: Place | None = None, hint: str = "", part: Expr | None = None
    ) -> None:
        super().__init__(message, place, hint)
        self.part = part


def is_symbolic(expression: Expr, symbolic: Container[str]) -> bool:
    """Whether its value varies with the `symbolic` variables. It is refused unless it does so rationally."""
    if isinstance(expression, (Is, Level)) and expression.name in symbolic:
        raise NotRational(f"{brief(expression)} compares a value that depends on it", part=expression)
    if type(expression) is Var:
        return expression.name in symbolic
    varying = [part for part in expression.operands if is_symbolic(part, symbolic)]
    if varying and type(expression) is Call and expression.op not in _RATIONAL:
        if expression.op in _PIECEWISE:
            raise NotRational(
                f"{brief(expression)} sets a threshold, at which the formula would change", part=expression
            )
        if expression.op != "^" or expression.args[1] in varying:
            raise NotRational(
                f"{brief(expression)} is not a rational function of {brief(varying[-1])}", part=expression
            )
    return bool(varying)


def symbolic_weight(variables: Mapping[str, Variable], constants: Container[str], value: Expr) -> Meaning:
    """The rational function that an expression in symbols alone stands for. None if it is no such thing."""
    names = names_in(value)
    if not names or not all(name in constants for name in names):
        return None
    is_symbolic(value, names)
    cpds = {name: variables[name].cpd for name in names}
    return evaluate(value, {n: evaluate(c.expression, {}) for n, c in cpds.items() if isinstance(c, Defined)})


def with_functions(variables: Mapping[str, Variable], constants: Container[str], value: Expr) -> Expr:
    """The expression with each part that is in symbols alone worked out."""

    def worked_out(part: Expr) -> Expr | None:
        function = symbolic_weight(variables, constants, part)
        return None if function is None else Const(function)

    return rewrite(value, worked_out)


def holds_function(expression: Expr) -> bool:
    return any(type(part) is Const and type(part.value) is RationalFunction for part in parts_of(expression))
