"""A step's claim as a matter of geometry alone: rocks, relations between the beetles, and a conclusion."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from ponder.checker.conditioned_model import fixed_by
from ponder.checker.geometry.answers import cells_of
from ponder.checker.geometry.atoms import (
    HalfPlaneOrRegion,
    atoms_of,
    cut_up,
    expand,
    givens,
    home,
    is_positive,
    truth,
)
from ponder.checker.geometry.wedges import probes
from ponder.checker.saved_steps import Rejected, SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import TRUE, Expr, Var, conjoin, names_in
from ponder.core.regions import Region, union

if TYPE_CHECKING:
    from ponder.checker.audit import Audit


class PointClaim(NamedTuple):
    """Beetles that are independent and uniform on `rocks`, but for the `relations`: findings, with their
    meanings."""

    rocks: dict[str, Region]
    relations: dict[Expr, Expr]
    conclusion: Expr

    @property
    def premise(self) -> Expr:
        return conjoin(self.relations.values())

    def verdict(self, truths: Mapping[Expr, Any]) -> bool | None:
        """The conclusion's truth, or None if the premise fails."""
        return bool(truth(self.conclusion, truths)) if truth(self.premise, truths) else None

    def chances(self, audit: Audit) -> dict[bool | None, Fraction]:
        totals = dict.fromkeys((True, False, None), Fraction(0))
        for truths, chance in cells_of(self.rocks, [self.conclusion, self.premise], audit.spend):
            totals[self.verdict(truths)] += chance
        return totals

    def premise_chance(self, audit: Audit) -> Fraction:
        return self._replace(conclusion=TRUE).chances(audit)[True]

    def require_possible(self, audit: Audit) -> None:
        """On one rock the step between two beetles can point any way; any other premise has to be weighed."""
        atoms = dict(atoms_of(self.premise))
        lines = {
            e: a.shape for e, a in atoms.items() if isinstance(a, HalfPlaneOrRegion) and len(a.beetles) == 2
        }
        one_rock = len(self.rocks) == 2 and len(set(self.rocks.values())) == 1
        if one_rock and len(lines) == len(atoms) and not any(offset for _, _, offset in lines.values()):
            ways = ({e: is_positive(line, p) for e, line in lines.items()} for p in probes([*lines.values()]))
            possible = any(truth(self.premise, way) for way in ways)
        else:
            possible = self.premise_chance(audit) > 0
        audit.require(possible, "the premise is impossible")


def pond_of(step: SavedStep, audit: Audit) -> PointClaim:
    """Findings that cannot depend on a beetle may fix the rocks, and say nothing more about the beetles."""
    spec, question = audit.spec, step.question
    audit.require(question.kind == "probability", "the claim is not a probability")
    done = question.premise.intervened
    places, findings = givens(question, spec)

    def is_spatial(expression: Expr) -> bool:
        return any(spec[name].kind == "point" for name in spec.ancestors(names_in(expression), done))

    hinted = any(is_spatial(Var(hint.name)) for hint in question.premise.likelihoods)
    audit.require(not hinted and not spec.potentials, "a likelihood or a potential bears on the beetles")
    plain = [finding for finding in findings if not is_spatial(finding)]
    if plain or question.premise.likelihoods:
        others = question.premise._replace(findings=tuple(plain))
        audit.require(audit.possible(others), "the premise is impossible")
    states = fixed_by(plain, spec)
    states |= {name: value for name, value in done.items() if spec[name].kind != "point"}
    world = states | done | places
    meanings = {finding: expand(finding, spec, world) for finding in findings if finding not in plain}
    conclusion = expand(question.targets[0], spec, world)
    rocks = {name: home(name, spec, world) for name in names_in(conclusion, *meanings.values())}
    dry = all(home(name, spec, world).contains(place) for name, place in places.items())
    audit.require(dry, "a beetle is in the water")
    for finding, meaning in list(meanings.items()):
        name, *more = names_in(expand(finding, spec, states))
        if name in rocks and not more:
            rocks[name] = _where(rocks[name], meaning, audit)
            del meanings[finding]
    return PointClaim(rocks, meanings, conclusion)


def _where(rock: Region, proposition: Expr, audit: Audit) -> Region:
    read = dict(atoms_of(proposition))
    pieces = cut_up(
        rock, {e: atom for e, atom in read.items() if isinstance(atom, HalfPlaneOrRegion)}, audit.spend
    )
    kept = [piece for piece, truths in pieces if truth(proposition, {**read, **truths})]
    audit.require(bool(kept), "the premise leaves no rock for a beetle")
    return union(*kept)


def exact_number(text: Any) -> Fraction:
    number, is_exact = read_number(text)
    if not is_exact:
        raise Rejected(f"{text} is not exact")
    return number
