"""Points on regions, under directions and sub-regions: the geometry gives each combination's chance."""

from __future__ import annotations

from ponder.core.expressions import FALSE, TRUE, Call, Const, conjoin
from ponder.core.expressions.rewriting import call, parts_of, substitute
from ponder.core.model import Draw
from ponder.core.numbers.weights import exact_or_log
from ponder.inference.continuous.problems import Declined, Effort, Problem, fixed_parameters
from ponder.inference.continuous.results import Cell, Solved, gathered


def by_geometry(problem: Problem, effort: Effort) -> Solved:
    regions = {
        name: parameters[0]
        for name, cpd in problem.cpds
        if isinstance(cpd, Draw) and cpd.family == "point" and (parameters := fixed_parameters(cpd))
    }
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
