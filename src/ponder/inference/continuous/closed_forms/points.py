"""Points on regions. Under directions and sub-regions, the geometry gives each combination's chance. Under
other questions, a point gives way to its distance from the centre of a disc, or to its coordinates."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from ponder.core.expressions import (
    FALSE,
    ORDERS,
    TRUE,
    Call,
    Const,
    Expr,
    Point,
    Rational,
    Var,
    conjoin,
    names_in,
    rewrite,
)
from ponder.core.expressions.polynomials import added, as_polynomial
from ponder.core.expressions.rewriting import ZERO, call, parts_of, substitute
from ponder.core.model import Draw
from ponder.core.numbers.rationals import whole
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
    if problem.moments and not atoms and not any(map(_is_curved, parts_of(moment))):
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


def _is_curved(part: object) -> bool:
    """Whether an operation may be other than linear in the coordinates."""
    match part:
        case Call("*", factors):
            return sum(type(factor) is not Const for factor in factors) > 1
        case Call("/", (_, divisor)):
            return type(divisor) is not Const
        case Call(op):
            return op not in ("+", "-", "neg", "x", "y")
    return False


def radius_of(region: Region) -> Rational | None:
    """That of the disc which a polygon stands for, if it was made as a circle."""
    west, _, east, _ = region.bounds
    return Fraction(east - west, 2) if region.short_form.startswith("circle(") else None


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


def in_radii(problem: Problem, name_of: Callable[[str], str]) -> Problem:
    """Each point of a disc that is asked only how far it is from the centre gives way to that distance.

    The disc within r has r² / R² of the area, so the density is a triangle that rises up to R.
    """
    before = problem
    for name, region in regions_of(problem).items():
        if (radius := radius_of(region)) is not None:
            distance = Var(name_of(name))
            joined = problem._replace(moments=(call("+", *problem.moments),) * bool(problem.moments))
            radial = joined.mapped(partial(_radial, name=name, centre=region.centre, distance=distance))
            read = names_in(*radial.expressions())
            if distance.name in read and {name, f"{name}.x", f"{name}.y"}.isdisjoint(read):
                cpd = Draw("triangular", (ZERO, Const(whole(radius)), Const(whole(radius))))
                cpds = tuple((distance.name, cpd) if entry[0] == name else entry for entry in radial.cpds)
                problem = radial._replace(cpds=cpds)
    if problem is before:
        raise Declined
    return problem


def _radial(expression: Expr, name: str, centre: Point, distance: Var) -> Expr:
    square = as_polynomial(_coordinates(Call("distance", (Var(name), Const(centre))), name).operands[0], 2)
    assert square is not None

    def by_distance(part: Expr) -> Expr | None:
        if type(part) is Call and part.op == "sqrt" and as_polynomial(part.args[0], 2) == square:
            return distance
        is_comparison = type(part) is Call and part.op in ORDERS
        form = as_polynomial(Call("-", part.operands) if is_comparison else part, 2)
        if form is None or not (share := form.get((f"{name}.x",) * 2)):
            return None
        if (rest := added((1, form), (-share, square))).keys() - {()}:
            return None
        found = call("+", call("*", Const(share), call("^", distance, Const(2))), Const(rest.get((), 0)))
        return Call(part.op, (found, ZERO)) if type(part) is Call and is_comparison else found

    return rewrite(_coordinates(expression, name), by_distance)


def by_radius(problem: Problem, effort: Effort) -> Cases:
    return [(in_radii(problem, lambda name: f"{name}#radius"), 1)]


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
