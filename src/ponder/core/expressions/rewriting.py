"""Rewriting expressions: substituting, folding constants, expanding definitions and splitting sums."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ponder.core.expressions.evaluation import calculate, evaluate
from ponder.core.expressions.nodes import (
    FALSE,
    TRUE,
    TRUTH_OPERATIONS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Over,
    State,
    Value,
    Var,
    World,
    names_in,
)
from ponder.core.numbers.reals import FUNCTIONS, Number, Real, total
from ponder.errors import PonderError

ZERO, ONE = Const(0), Const(1)


def negate(proposition: Expr) -> Expr:
    match proposition:
        case Const(value):
            return FALSE if value else TRUE
        case Call("not", (inner,)):
            return inner
        case Is(name, (bool(truth),)):
            return Is(name, (not truth,))
    return Call("not", (proposition,))


def _join(op: str, parts: Iterable[Expr], neutral: Const, absorbing: Const) -> Expr:
    kept: list[Expr] = []
    for part in parts:
        if type(part) is Const:
            if bool(part.value) == absorbing.value:
                return absorbing
        elif type(part) is Call and part.op == op:
            kept += part.args
        else:
            kept.append(part)
    return Call(op, tuple(kept)) if len(kept) > 1 else kept[0] if kept else neutral


def conjoin(parts: Iterable[Expr]) -> Expr:
    return _join("and", parts, TRUE, FALSE)


def disjoin(parts: Iterable[Expr]) -> Expr:
    return _join("or", parts, FALSE, TRUE)


def conjuncts(proposition: Expr) -> tuple[Expr, ...]:
    """The parts of a conjunction; anything else is its own only part."""
    if type(proposition) is Call and proposition.op == "and":
        return tuple(inner for part in proposition.args for inner in conjuncts(part))
    return () if proposition == TRUE else (proposition,)


def is_truth(expression: Expr) -> bool:
    match expression:
        case Call("if", (_, *options)) | Lookup(_, _, options):
            return all(map(is_truth, options))
        case Call("supposing", (subject, _)):
            return is_truth(subject)
        case Call(op):
            return op in TRUTH_OPERATIONS
        case Over(op):
            return op in ("any", "all")
        case Const(value):
            return type(value) is bool
    return type(expression) is Is


def parts_of(*expressions: Expr) -> Iterator[Expr]:
    """Every occurrence of every part, wholes before their parts."""
    stack = list(reversed(expressions))
    while stack:
        yield (part := stack.pop())
        stack += reversed(part.operands)


def rewrite(expression: Expr, replace: Callable[[Expr], Expr | None]) -> Expr:
    """Put `replace(part)` in place of each outermost part for which it is not None."""
    replacement = replace(expression)
    if replacement is not None:
        return replacement
    match expression:
        case Call(op, args):
            return Call(op, tuple(rewrite(arg, replace) for arg in args))
        case Lookup(subject, keys, options):
            return Lookup(rewrite(subject, replace), keys, tuple(rewrite(o, replace) for o in options))
    return expression


def fixed_value(finding: Expr) -> tuple[str, Value] | None:
    """The variable and the value, if the finding has the form `variable = value`."""
    match finding:
        case Is(name, (state,)):
            return name, state
        case Call("=", (Var(name), Const(value)) | (Const(value), Var(name))):
            return name, value
    return None


def equation(expression: Expr, value: State) -> Expr:
    """The proposition that an expression with finitely many values takes this one."""
    if isinstance(expression, Var):
        return Is(expression.name, (value,))
    if isinstance(value, bool):
        return expression if value else negate(expression)
    return Call("=", (expression, Const(value)))


def call(op: str, *operands: Expr) -> Expr:
    """An operation with its constants folded. One that has no value stays as it is, and fails later."""
    if op == "and":
        return conjoin(operands)
    if op == "or":
        return disjoin(operands)
    if op == "not":
        return negate(operands[0])
    if op == "implies":
        return disjoin([negate(operands[0]), operands[1]])
    if op == "if" and type(operands[0]) is Const:
        return operands[1 if operands[0].value else 2]
    constants = [operand.value for operand in operands if type(operand) is Const]
    with suppress(PonderError):
        if len(constants) == len(operands):
            return Const(calculate(op, constants))
        if op in ("+", "*"):
            return _gathered(op, operands)
    if (op, operands[-1]) in (("-", ZERO), ("/", ONE), ("^", ONE)) and not is_truth(operands[0]):
        return operands[0]
    return Call(op, operands)


def split_constant(op: str, operands: Iterable[Expr | Number]) -> tuple[Number, int, list[Expr]]:
    """A sum or product, flattened: its constants as one number, where the first stood, and the rest."""
    constant: Number = int(op == "*")
    reals: list[Real] = []
    others: list[Expr] = []
    place = None
    for operand in operands:
        for part in operand.args if type(operand) is Call and operand.op == op else (operand,):
            if isinstance(term := part.number if type(part) is Const else part, Expr):
                others.append(term)
                continue
            place = len(others) if place is None else place
            if type(term) is Real:
                reals.append(term)
            else:
                constant = calculate(op, (constant, term))
    if reals:  # at once, since each step with a `Real` makes its formula deeper
        constant = calculate(op, (constant, total(reals)) if op == "+" else (constant, *reals))
    return constant, len(others) if place is None else place, others


def _gathered(op: str, operands: tuple[Expr, ...]) -> Expr:
    constant, _, parts = split_constant(op, operands)
    if op == "*" and constant == 0:
        return ZERO
    if constant != (op == "*") or (len(parts) == 1 and is_truth(parts[0])):
        parts.insert(0, Const(constant))
    return Call(op, tuple(parts)) if len(parts) > 1 else parts[0]


def substitute(expression: Expr, values: Mapping[Any, Expr]) -> Expr:
    """Replace variables, keyed by name, and operations, keyed by themselves; then fold constants."""
    match expression:
        case Var(name):
            return values.get(name, expression)
        case Call() if expression in values:
            return values[expression]
        case Call("if", (condition, then, otherwise)):
            condition = substitute(condition, values)
            if type(condition) is Const:
                return substitute(then if condition.value else otherwise, values)
            return Call("if", (condition, substitute(then, values), substitute(otherwise, values)))
        case Call(op, operands):
            return call(op, *[substitute(operand, values) for operand in operands])
        case Is(name, states) if name in values:
            return among(values[name], states)
        case Level(name, states, levels) if name in values:
            return substitute(Lookup(Var(name), states, tuple(map(Const, levels))), values)
        case Lookup(subject, keys, options):
            subject = substitute(subject, values)
            if type(subject) is Const and subject.value in keys:
                return substitute(options[keys.index(subject.value)], values)
            return Lookup(subject, keys, tuple(substitute(option, values) for option in options))
    return expression


_DEEPEST = 40  # definitions inside one another, which the stack has room for


def expand_definitions(
    expression: Expr,
    definitions: Mapping[str, Expr],
    *,
    most: int,
    deepest: float = _DEEPEST,
    known: World | None = None,
    kept: Container[str] = (),
) -> Expr:
    """Put their values in place of the `known` variables, and their definitions in place of defined ones.

    A chain of definitions can double in length at each link. So a name stays once `most` have been expanded,
    or if it lies `deepest` definitions down. So do the names in `kept`.
    """

    def expanded(part: Expr, depth: int = 0) -> Expr | None:
        nonlocal most
        if not isinstance(part, (Is, Var, Level)):
            return None
        if known and part.name in known:
            return Const(evaluate(part, known))
        if part.name not in definitions or part.name in kept or not most or depth >= deepest:
            return None
        most -= 1
        body = rewrite(definitions[part.name], lambda inner: expanded(inner, depth + 1))
        if isinstance(part, Level):
            return Lookup(body, part.states, tuple(map(Const, part.levels)))
        return among(body, part.states) if isinstance(part, Is) else body

    return rewrite(expression, expanded)


def among(subject: Expr, states: tuple[State, ...]) -> Expr:
    """The proposition that the subject's value is one of the states."""
    if type(subject) is Const:
        return Const(subject.value in states)
    if len(states) == 1 and type(states[0]) is bool and is_truth(subject):
        return subject if states[0] else negate(subject)
    return Is(subject.name, states) if type(subject) is Var else Call("in", (subject, *map(Const, states)))


def with_operands(expression: Expr, operands: list[Expr]) -> Expr:
    if type(expression) is Lookup:
        return Lookup(operands[0], expression.keys, tuple(operands[1:]))
    return call(expression.op, *operands) if type(expression) is Call else expression


def mentions(expression: Expr, name: str) -> bool:
    return name in names_in(expression)


def weighted_terms(
    expression: Expr, weight: Number = 1, is_atom: Callable[[Expr], bool] | None = None
) -> Iterator[tuple[Number, Expr]]:
    """The expression times the weight, as a sum of terms with coefficients. What `is_atom` is one term."""
    parts: Iterable[tuple[Number, Expr]]
    match None if is_atom and is_atom(expression) else expression:
        case Call("+" | "count", terms):
            parts = ((weight, term) for term in terms)
        case Call("-", (left, right)):
            parts = (weight, left), (-weight, right)
        case Call("neg", (inner,)):
            parts = [(-weight, inner)]
        case Call("*", (Const(number=factor), inner) | (inner, Const(number=factor))):
            parts = [(weight * factor, inner)]
        case Call("/", (inner, Const(number=divisor))) if divisor:
            parts = [(Fraction(1) / divisor * weight, inner)]
        case _:
            yield weight, expression
            return
    for coefficient, part in parts:
        yield from weighted_terms(part, coefficient, is_atom)


def summands(expression: Expr) -> list[Expr]:
    """Terms that add up to the expression, and whose means can be taken one by one."""
    terms = weighted_terms(expression, is_atom=_is_one_summand)
    return [term if weight == 1 else call("*", Const(weight), term) for weight, term in terms]


def _is_one_summand(expression: Expr) -> bool:
    """A formula in one variable, such as 1 - exp(-x), stays whole, since its terms' means might cancel."""
    match expression:
        case Call("+" | "-"):
            return len(names_in(expression)) == 1 and _is_curved(expression)
    return type(expression) is Call and expression.op == "count"


def _is_curved(expression: Expr) -> bool:
    return any(type(part) is Call and part.op in FUNCTIONS for part in parts_of(expression))
