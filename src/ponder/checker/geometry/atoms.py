"""What a question about beetles says: its atoms, their lines, and the rocks that the model gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from ponder.checker.conditioned_model import asserted
from ponder.checker.geometry.wedges import Line, clip
from ponder.checker.saved_steps import Unchecked
from ponder.core.expressions import (
    COMPARISONS,
    ORDERS,
    Call,
    Const,
    Expr,
    Lookup,
    Question,
    Var,
    evaluate,
    evaluate_number,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model import Branch, Draw, Spec
from ponder.core.regions import Region, polygon, split

_MOST_DEFINITIONS = 5_000


def expand(expression: Expr, spec: Spec, world: Mapping[str, Any]) -> Expr:
    """Put in the values that the world has, and the meanings of definitions."""
    expanded = expand_definitions(expression, spec.definitions, most=_MOST_DEFINITIONS, known=world)
    if not spec.definitions.keys().isdisjoint(names_in(expanded)):
        raise Unchecked("its definitions are too long to write out")
    return expanded


def home(name: str, spec: Spec, world: Mapping[str, Any]) -> Region:
    def settled(expression: Expr) -> Any:
        expanded = expand(expression, spec, world)
        if names_in(expanded):
            raise Unchecked(f"the rock of {name} depends on {names_in(expanded)[0]}")
        return evaluate(expanded, {})

    cpd = spec[name].cpd
    while isinstance(cpd, Branch):
        cpd = cpd.then if settled(cpd.condition) else cpd.otherwise
    if not isinstance(cpd, Draw) or cpd.family != "point":
        raise Unchecked(f"{name} is not uniform on a rock")
    return settled(cpd.parameters[0])


def givens(question: Question, spec: Spec) -> tuple[dict[str, Any], list[Expr]]:
    """The places that findings give, and the other findings, standing observations included."""
    places: dict[str, Any] = {}
    others = []
    for finding in (
        part for given in (*spec.observations, *question.premise.findings) for part in asserted(given)
    ):
        match finding:
            case Call("=", (Var(name), Const(tuple() as place)) | (Const(tuple() as place), Var(name))) if (
                name not in places and all(name != done.name for done in question.premise.interventions)
            ):
                places[name] = place
            case _:
                others.append(finding)
    return places, others


class HalfPlaneOrRegion(NamedTuple):
    """True inside a region, or on a line's positive side: of one beetle, or of the first less the second."""

    beetles: tuple[str, ...]
    shape: Any


def atoms_of(expression: Expr) -> Iterator[tuple[Expr, HalfPlaneOrRegion | bool]]:
    """Every comparison of coordinates, read. Any other use of a variable is beyond the checker."""
    match expression:
        case _ if not names_in(expression):
            return
        case Call("inside", (Var(name), region)) if not names_in(region):
            yield expression, HalfPlaneOrRegion((name,), evaluate(region, {}))
        case Call("=" | "!=" as op, (Var() | Const(tuple()) as left, Var() | Const(tuple()) as right)):
            yield expression, (left == right) == (op == "=")
        case Call(op, (left, right)) if op in COMPARISONS and _degree(Call("-", (left, right))) == 1:
            yield expression, _comparison(op, Call("-", (left, right) if op[0] == ">" else (right, left)))
        case Call() | Lookup():
            for operand in expression.operands:
                yield from atoms_of(operand)
        case _:
            raise Unchecked(f"{expression} is used for more than directions and regions")


def _degree(expression: Expr) -> int:
    """0 for a rational constant, 1 for a linear form in coordinates, and more for anything else."""
    match expression:
        case _ if not names_in(expression):
            return 0 if isinstance(evaluate(expression, {}), (int, Fraction)) else 2
        case Call("x" | "y", (Var(),)):
            return 1
        case Call("+" | "-" | "neg", operands):
            return max(map(_degree, operands))
        case Call("*", operands):
            return sum(map(_degree, operands))
        case Call("/", (top, bottom)):
            return _degree(top) + 2 * _degree(bottom)
    return 2


def _comparison(op: str, excess: Expr) -> HalfPlaneOrRegion | bool:
    origin = dict.fromkeys(sorted(names_in(excess)), (0, 0))
    constant = evaluate_number(excess, origin)
    slopes = {
        name: [evaluate_number(excess, origin | {name: unit}) - constant for unit in ((1, 0), (0, 1))]
        for name in origin
    }
    slopes = {name: slope for name, slope in slopes.items() if any(slope)}
    if not slopes:
        return (
            constant > 0
            if op in ("<", ">")
            else constant >= 0
            if op in ORDERS
            else (constant == 0) == (op == "=")
        )
    if op not in ORDERS:
        return op == "!="
    (a, b), *others = slopes.values()
    if others not in ([], [[-a, -b]]):
        raise Unchecked(f"{excess} is not a direction between two beetles")
    return HalfPlaneOrRegion(tuple(slopes), (a, b, constant))


def is_positive(line: Line, point: Sequence[Any]) -> bool:
    return bool(line[0] * point[0] + line[1] * point[1] + line[2] > 0)


def truth(expression: Expr, truths: Mapping[Expr, Any]) -> Any:
    return evaluate(rewrite(expression, lambda part: Const(truths[part]) if part in truths else None), {})


def cut_up(
    rock: Region, atoms: Mapping[Expr, HalfPlaneOrRegion], spend: Any
) -> list[tuple[Region, dict[Expr, bool]]]:
    """The pieces of a rock on which atoms about its beetle alone keep their truths."""
    pieces: list[tuple[Region, dict[Expr, bool]]] = [(rock, {})]
    west, south, east, north = rock.bounds
    for expression, (_, shape) in atoms.items():
        if not isinstance(shape, Region):
            corners = clip([(west, south), (east, south), (east, north), (west, north)], shape)
            shape = polygon(corners) if len(corners) > 2 else None
        spend(sum(100 * (piece.corners + (shape.corners if shape else 0)) for piece, _ in pieces))
        pieces = [
            (half, truths | {expression: inside})
            for piece, truths in pieces
            for half, inside in zip(split(piece, shape) if shape else (piece, None), (False, True))
            if half
        ]
    return pieces
