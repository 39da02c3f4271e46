"""`density(FORMULA, ...)` right of `~`: the formula, its support, and a box around that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ponder.core.expressions import (
    FALSE,
    MIRRORED,
    ORDERS,
    RELATIONS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Var,
    conjoin,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.rewriting import ONE, ZERO, among, call, is_truth, mentions, substitute
from ponder.core.model import Density, Draw, Free, Variable
from ponder.core.model.densities import DensityFormula, own_value, parameter_value
from ponder.errors import PonderError, listing
from ponder.language.calls import flag
from ponder.language.kinds import TRUTH, as_number, kind_of, number
from ponder.language.models.members import ModelScope, family_of
from ponder.language.models.statements import word_of
from ponder.language.syntax import CallNode, IndexNode, SyntaxNode, children
from ponder.language.values import as_expression

_USAGE = "write: x ~ density(2 * x, 0, 1), or x, y ~ density(8 * x * y, 0 < y < x < 1)"
_INFINITY = Var("#inf")
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}

Box = dict[tuple[str, int], Expr]  # the known ends, by variable and side: -1 for the low one, 1 for the high


def joint(scope: ModelScope, names: tuple[str, ...], node: CallNode) -> list[Variable]:
    density, parameters = read_density(scope, names, node)
    members = (
        Density(density.written, density.is_proportional, names, m, density.place) for m in range(len(names))
    )
    return [
        Variable(name, (), Draw(member, (*parameters, *map(Var, names[: member.member]))), "real")
        for name, member in zip(names, members)
    ]


def read_density(scope: ModelScope, names: Sequence[str], node: CallNode) -> tuple[Density, tuple[Expr, ...]]:
    """The family, and the parameters of its `Draw`."""
    if unknown := [word for word in node.named if word not in ("normalise", "normalize")]:
        raise PonderError(
            f"density has no argument {unknown[0]}", hint=f"{_USAGE}; normalise: true may follow"
        )
    if not node.arguments:
        raise PonderError("density needs a formula", hint=_USAGE)
    is_proportional = any(flag(scope, node.named, word) for word in node.named)
    with _own_names(scope, names, node):
        formula = as_expression(number(scope, node.arguments[0]))
        conditions, are_ends = _conditions(scope, names, node.arguments[1:])
    whole = rewrite(Call("if", (conjoin(conditions), formula, ZERO)), _without_infinity)
    scope.weigh(whole)
    if mentions(whole, _INFINITY.name):
        raise PonderError("inf can only be an end of a density's range", hint=_USAGE)
    # With two ends, `x, y ~ density(2 * x, 0, 1)` could be meant to draw each on its own.
    written_out = formula if are_ends else whole
    if 0 < len(missing := [name for name in names if not mentions(written_out, name)]) < len(names):
        raise PonderError(
            f"this is a joint density, but it does not mention {listing(missing)}",
            hint="give the range of each, as in 0 < x < 1, 0 < y < 1; or draw each in a statement of its own",
        )
    parameters: dict[Expr, Var] = {}
    whole = substitute(rewrite(whole, lambda part: _abstracted(scope, part, names, parameters)), {})
    own = [own_value(index).name for index in range(len(names))]
    box = _nonzero(whole, {}, own) or {}
    support, formula = conjoin(()), whole
    while type(formula) is Call and formula.op == "if" and formula.args[2] == ZERO:
        support, formula = conjoin([support, formula.args[0]]), formula.args[1]
    lows, highs = (tuple(box.get((name, side)) for name in own) for side in (-1, 1))
    written = DensityFormula(formula, support, lows, highs)
    density = Density(written, is_proportional, place=scope.source.place(node.at))
    return density, (*parameters, ZERO if is_proportional else ONE)


@contextmanager
def _own_names(scope: ModelScope, names: Sequence[str], node: CallNode) -> Iterator[None]:
    """The formula may mention what it draws. `x` may stand for `x[i]`, unless it has an index elsewhere."""
    indexed, stack = set(), children(node)
    while stack:
        stack += children(part := stack.pop())
        indexed |= {word_of(part)} if type(part) is IndexNode else set()
    families = list(map(family_of, names))
    words = {f: Var(n) for f, n in zip(families, names) if f not in indexed and families.count(f) == 1}
    words |= {word: _INFINITY for word in ("inf", "infinity") if not scope.has(word)}
    bound, scope.bound = scope.bound, words | scope.bound
    scope.variables.update((name, Variable(name, (), Free(), "real")) for name in (*names, _INFINITY.name))
    try:
        yield
    finally:
        scope.bound = bound
        for name in (*names, _INFINITY.name):
            del scope.variables[name]


def _conditions(scope: ModelScope, names: Sequence[str], nodes: list[SyntaxNode]) -> tuple[list[Expr], bool]:
    """The support, and whether it is given as two ends between which every variable lies."""
    values = list(map(scope.value, nodes))
    are_truths = [kind_of(scope, value) == TRUTH for value in values]
    if all(are_truths):
        return list(map(as_expression, values)), False
    if are_truths != [False, False]:
        raise scope.source.error(
            "after the formula come the two ends of its range, or conditions", nodes[0].at, _USAGE
        )
    low, high = (as_expression(as_number(scope, value)) for value in values)
    if not set(names).isdisjoint(names_in(low, high)):
        raise scope.source.error("the ends of a range cannot mention what is drawn", nodes[0].at, _USAGE)
    if call("<", low, high) == FALSE:
        raise scope.source.error("the low end must be less than the high end", nodes[0].at, _USAGE)
    return [Call("<=", pair) for name in names for pair in ((low, Var(name)), (Var(name), high))], True


def _without_infinity(part: Expr) -> Expr | None:
    """A comparison with an infinite end always holds, or never."""
    if type(part) is not Call or part.op not in ORDERS:
        return None
    left, right = (Const((side == _INFINITY) - (side == Call("neg", (_INFINITY,)))) for side in part.args)
    return None if left == right else call(part.op, left, right)


def _abstracted(
    scope: ModelScope, part: Expr, names: Sequence[str], parameters: dict[Expr, Var]
) -> Expr | None:
    """With stand-ins for the variables that are drawn, and for what it reads of others, as numbers."""

    def parameter(value: Expr) -> Var:
        return parameters.setdefault(value, parameter_value(len(parameters)))

    if type(part) is Var and part.name in names:
        return own_value(names.index(part.name))
    if type(part) is Lookup:
        chosen = part.options[-1]
        for key, option in zip(part.keys[-2::-1], part.options[-2::-1]):
            chosen = Call("if", (among(part.subject, (key,)), option, chosen))
        return rewrite(chosen, lambda inner: _abstracted(scope, inner, names, parameters))
    if not (read := names_in(part)) or not set(names).isdisjoint(read):
        return None
    if type(part) is Is or (type(part) is Call and part.op in (*RELATIONS, "inside")):
        return Call(">", (parameter(Call("if", (part, ONE, ZERO))), ZERO))
    is_leaf = type(part) in (Var, Level) or (type(part) is Call and part.op in ("x", "y", "distance", "size"))
    return parameter(part) if is_leaf else None


def _nonzero(formula: Expr, box: Box | None, own: list[str]) -> Box | None:
    """A smaller box outside which the formula is 0, or None if it is 0 throughout."""
    if box is None or formula == ZERO:
        return None
    if is_truth(formula):
        return _narrowed(formula, box, own)
    match formula:
        case Call("if", (condition, then, otherwise)):
            sides = (condition, then), (negate(condition), otherwise)
            return _hull([_nonzero(part, _narrowed(holds, box, own), own) for holds, part in sides])
        case Call("+", terms):
            return _hull([_nonzero(term, box, own) for term in terms])
        case Call("*", factors) | Call("/", (*factors, _)):
            for factor in factors:
                box = _nonzero(factor, box, own)
    return box


def _hull(options: list[Box | None]) -> Box | None:
    if not (boxes := [box for box in options if box is not None]):
        return None
    shared = (end for end in boxes[0] if all(end in box for box in boxes))
    return {end: _extreme(end[1], [box[end] for box in boxes]) for end in shared}


def _extreme(side: int, ends: list[Expr]) -> Expr:
    first, *others = dict.fromkeys(ends)
    return call("max" if side > 0 else "min", first, *others) if others else first


def _narrowed(condition: Expr, box: Box | None, own: list[str]) -> Box | None:
    """A smaller box outside which the condition fails."""
    if box is None or condition == FALSE:
        return None
    match condition:
        case Call("and", parts):
            for part in parts * len(own):  # a bound passes from one variable to the next on each round
                box = _narrowed(part, box, own)
        case Call("or", parts):
            return _hull([_narrowed(part, box, own) for part in parts])
        case Call("not", (Call("and" | "or" as op, parts),)):
            return _narrowed(Call("or" if op == "and" else "and", tuple(map(negate, parts))), box, own)
        case Call("not", (Call(op, sides),)) if op in ORDERS:
            return _narrowed(Call(_OPPOSITE[op], sides), box, own)
        case Call(">" | ">=" as op, sides):
            return _narrowed(Call(MIRRORED[op], sides[::-1]), box, own)
        case Call("<" | "<=" as op, (Call("abs", (inner,)), limit)):
            return _narrowed(
                conjoin(Call(op, (side, limit)) for side in (inner, call("neg", inner))), box, own
            )
        case Call("<" | "<=", sides):
            return _below_zero(Call("-", sides), box, own)
    return box


def _below_zero(gap: Expr, box: Box, own: list[str]) -> Box:
    """If the gap is linear, each variable is bounded by the ends of the others."""
    from ponder.core.expressions.polynomials import Formula, collected, in_powers

    slopes = {}
    for name in filter(own.__contains__, names_in(gap)):
        powers = in_powers(gap, name) or []
        if len(powers) != 2 or not (slope := powers[1].constant):
            return box
        slopes[name] = slope
    box = dict(box)
    for name, slope in slopes.items():
        least = {other: box.get((other, -1 if s > 0 else 1)) for other, s in slopes.items() if other != name}
        if all(least.values()):
            rest = substitute(gap, {other: end for other, end in least.items() if end} | {name: ZERO})
            side, end = 1 if slope > 0 else -1, collected((Formula(rest) / -slope).expression)
            known = box.setdefault((name, side), end)
            if type(known) is type(end) is Const:
                box[name, side] = _extreme(-side, [known, end])
    return box
