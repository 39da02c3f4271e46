"""Points on regions. Under directions and sub-regions, the geometry gives each combination's chance. Under
other questions, a point gives way to its distance from the centre of a disc, or to its coordinates."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ponder.core.expressions import (
    FALSE,
    ORDERS,
    TRUE,
    Call,
    Const,
    Expr,
    Number,
    Point,
    Rational,
    Var,
    conjoin,
    names_in,
    rewrite,
)
from ponder.core.expressions.nodes import TRUTH_OPERATIONS
from ponder.core.expressions.polynomials import added, as_polynomial
from ponder.core.expressions.rewriting import ZERO, call, parts_of, substitute
from ponder.core.model import Draw
from ponder.core.numbers.rationals import whole
from ponder.core.numbers.reals import PI, sqrt
from ponder.core.numbers.weights import exact_or_log
from ponder.inference.continuous.problems import Cases, Declined, Effort, Problem, fixed_parameters
from ponder.inference.continuous.results import Cell, Solved, gathered

if TYPE_CHECKING:
    from ponder.core.regions import Region

_MOST_SIDES = 8


def regions_of(problem: Problem) -> dict[str, Region]:
    """The points whose regions are fixed."""
    return {
        name: parameters[0]
        for name, cpd in problem.cpds
        if isinstance(cpd, Draw) and cpd.family == "point" and (parameters := fixed_parameters(cpd))
    }


def by_geometry(problem: Problem, effort: Effort) -> Solved:
    regions = regions_of(problem)
    if problem.readings or len(regions) < len(problem.cpds):
        raise Declined
    from ponder.inference.geometry import cells
    from ponder.inference.geometry.placements import atoms_in

    atoms = list(dict.fromkeys(atoms_in(*problem.asked())))
    chances = cells(regions, atoms, effort.numbers)
    if chances is None:
        raise Declined
    moment = call("+", *problem.moments)
    if problem.moments and not atoms and not any(map(is_curved, parts_of(moment))):
        moment = substitute(moment, {name: Const(region.centroid) for name, region in regions.items()})
    found = []
    for truths, chance in chances.items():
        values = {atom: TRUE if truth else FALSE for atom, truth in zip(atoms, truths)}
        results = [
            substitute(part, values) for part in (conjoin(problem.conditions), moment, *problem.outputs)
        ]
        constants = [result.value for result in results if type(result) is Const]
        if len(constants) < len(results):
            raise Declined
        weight = exact_or_log(chance)
        found.append((tuple(constants[2:]), Cell(weight if constants[0] else 0, constants[1])))
    return Solved(gathered(found))


def is_curved(part: object) -> bool:
    """Whether an operation may be other than linear in the coordinates."""
    match part:
        case Call("*", factors):
            return sum(type(factor) is not Const for factor in factors) > 1
        case Call("/", (_, divisor)):
            return type(divisor) is not Const
        case Call(op):
            return op not in ("+", "-", "neg", "x", "y", "if", *TRUTH_OPERATIONS)
    return False


def radius_of(region: Region) -> Rational | None:
    """That of the disc which a polygon stands for, if it was made as a circle and no coarser than usual."""
    from ponder.core.regions.curves import DEFAULT_TOLERANCE

    west, _, east, _ = region.bounds
    is_disc = region.short_form.startswith("circle(") and region.tolerance <= float(
        (east - west) * DEFAULT_TOLERANCE / 2
    )
    return Fraction(east - west, 2) if is_disc else None


def _coordinates(expression: Expr, name: str) -> Expr:
    """With the variables `name.x` and `name.y`, wherever they can take the place of a point."""

    def coordinate(part: Expr) -> Expr | None:
        match part:
            case Call("x" | "y" as axis, (Var(point),)) if point == name:
                return Var(f"{name}.{axis}")
            case Call("distance", (one, other)) if Var(name) in (one, other):
                steps = (call("-", call(axis, one), call(axis, other)) for axis in "xy")
                square = call("+", *(call("^", step, Const(2)) for step in steps))
                return rewrite(Call("sqrt", (square,)), coordinate)
        return None

    return rewrite(expression, coordinate)


class Radius(NamedTuple):
    """A distance from the centre of a disc. It takes the place of a point, or of two coordinates."""

    names: tuple[str, ...]
    greatest: Rational


class Radial(NamedTuple):
    """A problem in terms of some distances, and the factor that its weights are to be multiplied by."""

    problem: Problem
    radii: dict[str, Radius]
    weight: Number = 1


def in_radii(problem: Problem, name_of: Callable[[tuple[str, ...]], str]) -> Radial:
    """What is uniform on a disc, and is asked only how far it is from the centre, gives way to that
    distance."""
    found = Radial(problem, {})
    for name, region in regions_of(problem).items():
        if (greatest := radius_of(region)) is not None:
            flat = found.problem.mapped(partial(_coordinates, name=name)).without(name)
            axes, distance = (f"{name}.x", f"{name}.y"), name_of((name,))
            radial = _radial(flat, axes, region.centre, distance, greatest)
            if radial and name not in names_in(*radial.expressions()):
                found = Radial(radial, found.radii | {distance: Radius((name,), greatest)})
    for condition in problem.conditions:
        with suppress(Declined):
            return _in_polar(found, condition, name_of)
    return found


def _in_polar(found: Radial, condition: Expr, name_of: Callable[[tuple[str, ...]], str]) -> Radial:
    """Two uniforms around 0, or from 0, are uniform on the disc or the sector that a condition keeps them
    in."""
    names, cpds = names_in(condition), dict(found.problem.cpds)
    if len(names) != 2 or type(condition) is not Call or condition.op not in ORDERS:
        raise Declined
    reaches, height = list[Number](), Fraction(1)  # `height` is the density, folded into one quadrant
    for cpd in map(cpds.get, names):
        match cpd:
            case Draw("uniform", (Const(rational=low), Const(rational=high))) if low in (0, -high):
                reaches, height = [*reaches, high], height / high
            case Draw("line"):
                reaches, height = [*reaches, math.inf], height * 2
    small, large = condition.args if condition.op[0] == "<" else condition.args[::-1]
    if type(small) is Call and small.op == "sqrt" and type(large) is Const and large.number > 0:
        small, large = small.args[0], call("^", large, Const(2))
    circle = {(name, name): 1 for name in names}
    if (
        len(reaches) < 2
        or as_polynomial(small, 2) != circle
        or type(large) is not Const
        or not large.number > 0
    ):
        raise Declined
    if not isinstance(greatest := sqrt(large.number), (int, Fraction)) or greatest > min(reaches):
        raise Declined
    rest = tuple(other for other in found.problem.conditions if other != condition)
    distance = name_of(names)
    if not (
        radial := _radial(
            found.problem._replace(conditions=rest).without(*names), names, (0, 0), distance, greatest
        )
    ):
        raise Declined
    return Radial(radial, found.radii | {distance: Radius(names, greatest)}, PI * greatest**2 * height / 4)


def _radial(
    problem: Problem, axes: tuple[str, ...], centre: Point, name: str, greatest: Rational
) -> Problem | None:
    """The disc within r has r² / R² of the area, so the density of the distance rises in a straight line."""
    steps = (call("^", call("-", Var(axis), Const(middle)), Const(2)) for axis, middle in zip(axes, centre))
    square, distance = as_polynomial(call("+", *steps), 2) or {}, Var(name)

    def by_distance(part: Expr) -> Expr | None:
        if type(part) is Call and part.op == "sqrt" and as_polynomial(part.args[0], 2) == square:
            return distance
        is_comparison = type(part) is Call and part.op in ORDERS
        form = as_polynomial(Call("-", part.operands) if is_comparison else part, 2)
        if form is None or not (share := form.get((axes[0],) * 2)):
            return None
        if (rest := added((1, form), (-share, square))).keys() - {()}:
            return None
        found = call("+", call("*", Const(share), call("^", distance, Const(2))), Const(rest.get((), 0)))
        return Call(part.op, (found, ZERO)) if type(part) is Call and is_comparison else found

    joined = problem._replace(moments=(call("+", *problem.moments),) * bool(problem.moments))
    radial = joined.mapped(lambda part: rewrite(part, by_distance))
    if name not in (read := names_in(*radial.expressions())) or not set(axes).isdisjoint(read):
        return None
    rising = Draw("triangular", (ZERO, Const(whole(greatest)), Const(whole(greatest))))
    return radial._replace(cpds=((name, rising), *radial.cpds))


def by_radius(problem: Problem, effort: Effort) -> Cases:
    if not (found := in_radii(problem, lambda names: f"{names[0]}#radius")).radii:
        raise Declined
    return [(found.problem, exact_or_log(found.weight))]


def share_of_bounds(region: Region) -> Fraction:
    west, south, east, north = region.bounds
    return Fraction(region.area, (east - west) * (north - south))


def in_coordinates(problem: Problem, name: str, region: Region) -> tuple[Problem, Expr]:
    """A point of a convex polygon as two uniforms on its bounds, and the proposition that it is inside."""
    west, south, east, north = map(Const, region.bounds)
    x, y = Var(f"{name}.x"), Var(f"{name}.y")
    ring, flat = region.rings[0], problem.mapped(lambda whole: _coordinates(whole, name)).without(name)
    if (
        region.tolerance
        or len(region.rings) > 1
        or len(ring) > _MOST_SIDES
        or name in names_in(*flat.expressions())
    ):
        raise Declined
    sides = []
    for (a, b), (c, d) in zip(ring, (*ring[1:], ring[0])):
        if any((c - a) * (v - b) < (d - b) * (u - a) for u, v in ring):
            raise Declined
        if a != c and b != d:
            line = call("+", call("*", Const(c - a), y), call("*", Const(b - d), x))
            sides.append(Call(">", (line, Const((c - a) * b + (b - d) * a))))
    cpds = (x.name, Draw("uniform", (west, east))), (y.name, Draw("uniform", (south, north)))
    return flat._replace(cpds=(*cpds, *flat.cpds)), conjoin(sides)
