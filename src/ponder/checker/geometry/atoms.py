"""What a question about points says: its atoms, their lines, and the regions that the model gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from ponder.checker.conditioned_model import asserted, draw_in, drawn_cpd
from ponder.checker.geometry.wedges import Line, clip
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import (
    COMPARISONS,
    OPERATIONS,
    ORDERS,
    Call,
    Const,
    Expr,
    Lookup,
    Point,
    Question,
    Value,
    Var,
    World,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model import Spec
from ponder.core.regions import Region, as_region, polygon, split

_MOST_DEFINITIONS = 5_000


def expand(expression: Expr, spec: Spec, world: World) -> Expr:
    """Put in the values that the world has, and the meanings of definitions."""
    expanded = expand_definitions(expression, spec.definitions, most=_MOST_DEFINITIONS, known=world)
    if not spec.definitions.keys().isdisjoint(names_in(expanded)):
        raise Unchecked("its definitions are too long to write out")
    return expanded


def region_of(name: str, spec: Spec, world: World) -> Region:
    """The region on which a point is uniform, in a world that fixes it."""

    def value_of(expression: Expr) -> Value:
        expanded = expand(expression, spec, world)
        if names_in(expanded):
            raise Unchecked(f"the region of {name} depends on {names_in(expanded)[0]}")
        return evaluate(expanded, {})

    cpd = drawn_cpd(spec[name])
    if cpd is None or (draw := draw_in(cpd, value_of)).family != "point":
        raise Unchecked(f"{name} is not uniform on a region")
    return as_region(value_of(draw.parameters[0]))


def givens(question: Question, spec: Spec) -> tuple[dict[str, Value], list[Expr]]:
    """The places that findings give, and the other findings, standing observations included."""
    places: dict[str, Value] = {}
    others = []
    for finding in (part for given in spec.findings(question.premise) for part in asserted(given)):
        match finding:
            case Call("=", (Var(name), Const(tuple() as place)) | (Const(tuple() as place), Var(name))) if (
                name not in places and name not in question.premise.intervened
            ):
                places[name] = place
            case _:
                others.append(finding)
    return places, others


class GeometricAtom(NamedTuple):
    """True inside a region, or on a line's positive side: of one point, or of the first less the second."""

    points: tuple[str, ...]
    shape: Line | Region

    @property
    def line(self) -> Line:
        assert not isinstance(self.shape, Region)
        return self.shape


def read_atoms(*expressions: Expr) -> tuple[dict[Expr, GeometricAtom], dict[Expr, bool]]:
    """The comparisons that depend on where the points are, and those that hold or fail almost surely."""
    read = dict(found for expression in expressions for found in _atoms_of(expression))
    open_atoms = {expression: atom for expression, atom in read.items() if isinstance(atom, GeometricAtom)}
    return open_atoms, {expression: atom for expression, atom in read.items() if isinstance(atom, bool)}


def _atoms_of(expression: Expr) -> Iterator[tuple[Expr, GeometricAtom | bool]]:
    """Every comparison of coordinates, with its reading. Every other use of a variable is beyond the
    checker."""
    match expression:
        case _ if not names_in(expression):
            return
        case Call("inside", (Var(name), region)) if not names_in(region):
            yield expression, GeometricAtom((name,), as_region(evaluate(region, {})))
        case Call("=" | "!=" as op, (Var() | Const(tuple()) as left, Var() | Const(tuple()) as right)):
            yield expression, (left == right) == (op == "=")
        case Call(op, (left, right)) if op in COMPARISONS and _degree(Call("-", (left, right))) == 1:
            yield expression, _comparison(op, Call("-", (left, right) if op[0] == ">" else (right, left)))
        case Call() | Lookup():
            for operand in expression.operands:
                yield from _atoms_of(operand)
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


def _comparison(op: str, excess: Expr) -> GeometricAtom | bool:
    """`excess` is linear, and is the side that should be the greater less the other."""
    origin = dict.fromkeys(sorted(names_in(excess)), (0, 0))
    constant = Const(evaluate(excess, origin)).rational
    slopes = {
        name: [
            Const(evaluate(excess, origin | {name: unit})).rational - constant for unit in ((1, 0), (0, 1))
        ]
        for name in origin
    }
    slopes = {name: slope for name, slope in slopes.items() if any(slope)}
    if not slopes:
        return OPERATIONS[op.replace("<", ">")](constant, 0)
    if op not in ORDERS:
        return op == "!="
    (a, b), *others = slopes.values()
    if others not in ([], [[-a, -b]]):
        raise Unchecked(f"{excess} is not a direction between two points")
    return GeometricAtom(tuple(slopes), (a, b, constant))


def is_positive(line: Line, point: Point) -> bool:
    return bool(line[0] * point[0] + line[1] * point[1] + line[2] > 0)


def truth(expression: Expr, truths: Mapping[Expr, bool]) -> Value:
    return evaluate(rewrite(expression, lambda part: Const(truths[part]) if part in truths else None), {})


def cut_up(
    region: Region, atoms: Mapping[Expr, GeometricAtom], spend: Spend
) -> list[tuple[Region, dict[Expr, bool]]]:
    """The pieces of a region on which atoms about its point alone keep their truths."""
    pieces: list[tuple[Region, dict[Expr, bool]]] = [(region, {})]
    west, south, east, north = region.bounds
    for expression, atom in atoms.items():
        shape = atom.shape if isinstance(atom.shape, Region) else None
        if shape is None:
            corners = clip([(west, south), (east, south), (east, north), (west, north)], atom.line)
            shape = polygon(corners) if len(corners) > 2 else None
        spend(sum(100 * (piece.corners + (shape.corners if shape else 0)) for piece, _ in pieces))
        pieces = [
            (half, truths | {expression: inside})
            for piece, truths in pieces
            for half, inside in zip(split(piece, shape) if shape else (piece, None), (False, True))
            if half
        ]
    return pieces
