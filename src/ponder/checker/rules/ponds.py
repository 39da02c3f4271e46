"""The rules that steps about ponds follow."""

from __future__ import annotations

from fractions import Fraction
from itertools import compress, product
from math import prod
from operator import mul
from typing import TYPE_CHECKING, Any

from ponder.checker.bounds import total
from ponder.checker.geometry.atoms import HalfPlaneOrRegion, atoms_of
from ponder.checker.rules.leaves import samples
from ponder.checker.rules.pond_claims import exact_number, pond_of
from ponder.checker.rules.pond_symmetry import indifference, symmetry, twins
from ponder.checker.saved_steps import Rejected, SavedStep
from ponder.core.expressions import Call, Const, Expr, Var, show_name
from ponder.core.regions import Region, box, union

if TYPE_CHECKING:
    from ponder.checker.audit import Audit


def integral(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [])
    audit.equals(step, audit.solve(step.question))


def settled(step: SavedStep, audit: Audit) -> None:
    audit.require(step.value in (0, 1), "the value is neither 0 nor 1")
    integral(step, audit)


def areas(step: SavedStep, audit: Audit) -> None:
    pond = pond_of(step, audit)
    audit.expect_goals(step, [])
    audit.require(len(pond.rocks) == 1, "a ratio of areas needs exactly one beetle of unknown place")
    (rock,), chances = pond.rocks.values(), pond.chances(audit)
    both, premise = rock.area * chances[True], rock.area * (chances[True] + chances[False])
    audit.require(premise > 0, "the premise is impossible")
    claimed = exact_number(step.field("both", str)), exact_number(step.field("premise", str))
    audit.require(claimed == (both, premise), f"the areas are {float(both):.9g} and {float(premise):.9g}")
    audit.equals(step, Fraction(both) / premise)


def _is_product(rock: Region) -> bool:
    columns, rows = (sorted({part.bounds[axis::2] for part in rock.parts}) for axis in (0, 1))
    if 4 * len(columns) * len(rows) != rock.corners:
        return False
    return rock == union(
        *(box((west, south), (east, north)) for west, east in columns for south, north in rows)
    )


def _axes(proposition: Expr) -> set[str]:
    shapes = [atom.shape for _, atom in atoms_of(proposition) if isinstance(atom, HalfPlaneOrRegion)]
    return {axis for s in shapes for index, axis in enumerate("xy") if isinstance(s, Region) or s[index]}


def other_axis(step: SavedStep, audit: Audit) -> None:
    pond, axis, premise = pond_of(step, audit), step.field("axis", str), step.question.premise
    audit.require(all(map(_is_product, pond.rocks.values())), "a rock is not a product of intervals")
    audit.require(_axes(pond.conclusion) == {axis}, f"the conclusion is not about {axis} alone")
    axes = {finding: _axes(meaning) for finding, meaning in pond.relations.items()}
    audit.require(all(len(used) < 2 for used in axes.values()), "a finding is about both axes")
    pond.require_possible(audit)
    (simpler,) = step.uses
    kept = tuple(finding for finding in premise.findings if finding in simpler.question.premise.findings)
    harmless = all(
        finding in kept or axes.get(finding) == {"x", "y"} - {axis} for finding in premise.findings
    )
    audit.require(harmless, "a dropped finding is not about the other axis")
    audit.expect_goals(step, [step.question._replace(premise=premise._replace(findings=kept))])
    audit.follows(step, lambda value: value)


def _piece(name: str, text: str, audit: Audit) -> Region:
    match audit.expression(f"{show_name(name)} in {text}"):
        case Call("inside", (Var(), Const(Region() as piece))):
            return piece
    raise Rejected("a piece is not a region")


def rock_cases(step: SavedStep, audit: Audit) -> None:
    pond, question = pond_of(step, audit), step.question
    pieces: dict[str, list[Any]] = {}
    for name, texts in step.field("pieces", dict).items():
        parts = pieces[name] = [_piece(name, text, audit) for text in texts]
        rock = pond.rocks[name]
        audit.require(union(*parts) == rock, f"the pieces do not make up the rock of {name}")
        audit.require(sum(part.area for part in parts) == rock.area, f"the pieces of {name}'s rock overlap")
    audit.spend(1000 * prod(map(len, pieces.values())))
    cases = [dict(zip(pieces, chosen)) for chosen in product(*pieces.values())]
    weights = [
        prod(part.area for part in case.values())
        * pond._replace(rocks=pond.rocks | case).premise_chance(audit)
        for case in cases
    ]
    whole = sum(weights)
    audit.require(whole > 0, "the premise is impossible")
    weights = [Fraction(weight) / whole for weight in weights]
    audit.require(
        [*map(exact_number, step.field("weights", list))] == weights, "the cases have other weights"
    )
    placed = ([Call("inside", (Var(name), Const(part))) for name, part in case.items()] for case in cases)
    goals = (question._replace(premise=question.premise.assuming(*findings)) for findings in placed)
    audit.expect_goals(step, list(compress(goals, weights)))
    audit.follows(step, lambda *values: total(map(mul, filter(None, weights), values)))


RULES = {
    "sample-partial.beetle": samples,
    "twins.beetles": twins,
    "symmetry.rock": symmetry,
    "symmetry.directions": indifference,
    "ignore.axis": other_axis,
    "ratio.areas": areas,
    "cases.rocks": rock_cases,
    "rules.settled": settled,
    "eliminate.integral": integral,
}
