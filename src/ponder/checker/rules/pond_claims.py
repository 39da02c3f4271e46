"""A step's claim as a matter of geometry alone: regions, relations between the points, and a conclusion."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from ponder.checker.audit import Audit
from ponder.checker.conditioned_model import fixed_by
from ponder.checker.geometry.answers import cells_of
from ponder.checker.geometry.atoms import cut_up, expand, givens, is_positive, read_atoms, region_of, truth
from ponder.checker.geometry.wedges import probes
from ponder.checker.objections import require
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import TRUE, Expr, Var, conjoin, names_in
from ponder.core.regions import Region, union


class PointClaim(NamedTuple):
    """Points that are independent and uniform on `regions`, given the `relations`: findings, as expanded."""

    regions: dict[str, Region]
    relations: dict[Expr, Expr]
    conclusion: Expr

    @property
    def premise(self) -> Expr:
        return conjoin(self.relations.values())

    def verdict(self, truths: Mapping[Expr, bool]) -> bool | None:
        """The conclusion's truth, or None if the premise fails."""
        return bool(truth(self.conclusion, truths)) if truth(self.premise, truths) else None

    def chances(self, audit: Audit) -> dict[bool | None, Fraction]:
        totals = dict.fromkeys((True, False, None), Fraction(0))
        for truths, chance in cells_of(self.regions, [self.conclusion, self.premise], audit.spend):
            totals[self.verdict(truths)] += chance
        return totals

    def premise_chance(self, audit: Audit) -> Fraction:
        return self._replace(conclusion=TRUE).chances(audit)[True]

    def require_possible(self, audit: Audit) -> None:
        """Two points on one region can lie in any direction from each other. Other premises are weighed."""
        atoms, sure = read_atoms(self.premise)
        lines = {expression: atom.line for expression, atom in atoms.items() if len(atom.points) == 2}
        one_region = len(self.regions) == 2 and len(set(self.regions.values())) == 1
        are_directions = len(lines) == len(atoms) and not any(offset for _, _, offset in lines.values())
        if one_region and are_directions and not sure:
            ways = ({e: is_positive(line, p) for e, line in lines.items()} for p in probes([*lines.values()]))
            possible = any(truth(self.premise, way) for way in ways)
        else:
            possible = self.premise_chance(audit) > 0
        require(possible, "the premise is impossible")


def claim_about_points(step: SavedStep, audit: Audit) -> PointClaim:
    """Findings that cannot depend on a point may fix the regions, and say nothing more about the points."""
    spec, question = audit.spec, step.question
    require(question.kind == "probability", "the claim is not a probability")
    done = question.premise.intervened
    places, findings = givens(question, spec)

    def is_spatial(expression: Expr) -> bool:
        return any(spec[name].kind == "point" for name in spec.ancestors(names_in(expression), done))

    is_weighed = any(is_spatial(Var(likelihood.name)) for likelihood in question.premise.likelihoods)
    require(not is_weighed and not spec.potentials, "a likelihood or a potential bears on the points")
    plain = [finding for finding in findings if not is_spatial(finding)]
    if plain or question.premise.likelihoods:
        others = question.premise._replace(findings=tuple(plain))
        require(audit.possible(others), "the premise is impossible")
    states = fixed_by(plain, spec)
    states |= {name: value for name, value in done.items() if spec[name].kind != "point"}
    world = states | done | places
    meanings = {finding: expand(finding, spec, world) for finding in findings if finding not in plain}
    conclusion = expand(question.targets[0], spec, world)
    regions = {name: region_of(name, spec, world) for name in names_in(conclusion, *meanings.values())}
    are_inside = all(region_of(name, spec, world).contains(place) for name, place in places.items())
    require(are_inside, "a point is placed outside its region")
    for finding, meaning in list(meanings.items()):
        name, *more = names_in(expand(finding, spec, states))
        if name in regions and not more:
            regions[name] = _where(regions[name], meaning, audit)
            del meanings[finding]
    return PointClaim(regions, meanings, conclusion)


def _where(region: Region, proposition: Expr, audit: Audit) -> Region:
    atoms, sure = read_atoms(proposition)
    pieces = cut_up(region, atoms, audit.spend)
    kept = [piece for piece, truths in pieces if truth(proposition, sure | truths)]
    require(kept, "the premise leaves no region for a point")
    return union(*kept)


def exact_number(text: JSON) -> Fraction:
    number, is_exact = read_number(text)
    require(is_exact, f"{text} is not exact")
    return number
