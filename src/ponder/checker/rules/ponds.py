"""The rules that steps about ponds follow."""

from __future__ import annotations

from fractions import Fraction
from itertools import compress, product
from math import prod
from operator import mul

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import total
from ponder.checker.geometry.atoms import read_atoms
from ponder.checker.objections import Rejected, require
from ponder.checker.rules.pond_claims import claim_about_points, exact_number
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import Call, Const, Expr, Var, show_name
from ponder.core.regions import Region, box, union
from ponder.language import parse_expression


@rule("eliminate.integral")
def integral(step: SavedStep, audit: Audit) -> None:
    audit.equals(step, audit.solve(step.question))


@rule("rules.settled")
def settled(step: SavedStep, audit: Audit) -> None:
    require(step.value in (0, 1), "the value is neither 0 nor 1")
    integral(step, audit)


@rule("ratio.areas")
def areas(step: SavedStep, audit: Audit) -> None:
    claim = claim_about_points(step, audit)
    require(len(claim.regions) == 1, "a ratio of areas needs exactly one point of unknown place")
    (region,), chances = claim.regions.values(), claim.chances(audit)
    both, premise = region.area * chances[True], region.area * (chances[True] + chances[False])
    require(premise > 0, "the premise is impossible")
    claimed = exact_number(step.field("both", str)), exact_number(step.field("premise", str))
    require(claimed == (both, premise), f"the areas are {float(both):.9g} and {float(premise):.9g}")
    audit.equals(step, Fraction(both) / premise)


def _is_product(region: Region) -> bool:
    columns, rows = (sorted({part.bounds[axis::2] for part in region.parts}) for axis in (0, 1))
    if 4 * len(columns) * len(rows) != region.corners:
        return False
    boxes = (box((west, south), (east, north)) for west, east in columns for south, north in rows)
    return region == union(*boxes)


def _axes(proposition: Expr) -> set[str]:
    shapes = [atom.shape for atom in read_atoms(proposition)[0].values()]
    return {axis for s in shapes for index, axis in enumerate("xy") if isinstance(s, Region) or s[index]}


@rule("ignore.axis")
def other_axis(step: SavedStep, audit: Audit) -> None:
    claim, axis, premise = claim_about_points(step, audit), step.field("axis", str), step.question.premise
    require(all(map(_is_product, claim.regions.values())), "a region is not a product of intervals")
    require(_axes(claim.conclusion) == {axis}, f"the conclusion is not about {axis} alone")
    axes = {finding: _axes(meaning) for finding, meaning in claim.relations.items()}
    require(all(len(used) < 2 for used in axes.values()), "a finding is about both axes")
    claim.require_possible(audit)
    (simpler,) = step.uses
    kept = tuple(finding for finding in premise.findings if finding in simpler.question.premise.findings)
    dropped = set(premise.findings).difference(kept)
    harmless = all(axes.get(finding) == {"x", "y"} - {axis} for finding in dropped)
    require(harmless, "a dropped finding is not about the other axis")
    audit.expect_goals(step, [step.question._replace(premise=premise._replace(findings=kept))])
    audit.follows(step, lambda value: value)


def _piece(name: str, text: str, audit: Audit) -> Region:
    match parse_expression(f"{show_name(name)} in {text}", audit.spec):
        case Call("inside", (Var(), Const(Region() as piece))):
            return piece
    raise Rejected("a piece is not a region")


@rule("cases.rocks")
def region_cases(step: SavedStep, audit: Audit) -> None:
    claim, question = claim_about_points(step, audit), step.question
    pieces: dict[str, list[Region]] = {}
    for name, texts in step.field("pieces", dict).items():
        parts = pieces[name] = [_piece(name, text, audit) for text in texts]
        region = claim.regions[name]
        require(union(*parts) == region, f"the pieces do not make up the region of {name}")
        require(sum(part.area for part in parts) == region.area, f"the pieces of {name}'s region overlap")
    audit.spend(1000 * prod(map(len, pieces.values())))
    cases = [dict(zip(pieces, chosen)) for chosen in product(*pieces.values())]
    weights = [
        prod(part.area for part in case.values())
        * claim._replace(regions=claim.regions | case).premise_chance(audit)
        for case in cases
    ]
    whole = sum(weights)
    require(whole > 0, "the premise is impossible")
    weights = [Fraction(weight) / whole for weight in weights]
    require([*map(exact_number, step.field("weights", list))] == weights, "the cases have other weights")
    placed = ([Call("inside", (Var(name), Const(part))) for name, part in case.items()] for case in cases)
    goals = (question._replace(premise=question.premise.assuming(*findings)) for findings in placed)
    audit.expect_goals(step, list(compress(goals, weights)))
    audit.follows(step, lambda *values: total(map(mul, filter(None, weights), values)))
