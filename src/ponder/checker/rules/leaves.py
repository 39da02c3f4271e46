"""The rules that get a value from the model itself."""

from __future__ import annotations

import math
from collections import defaultdict
from fractions import Fraction
from typing import Any

from ponder.checker.agreement import TOLERANCE
from ponder.checker.answers import summary
from ponder.checker.audit import Audit
from ponder.checker.bounds import rounding_in
from ponder.checker.conditioned_model import Part, World, drawn_cpd
from ponder.checker.outcomes import as_tabled
from ponder.checker.rules.estimates import check_samples
from ponder.checker.saved_steps import SavedStep
from ponder.checker.worlds import grow, outcome
from ponder.core.derivations import read_number
from ponder.core.expressions import names_in, show_value
from ponder.core.model import Defined


def worlds(step: SavedStep, audit: Audit) -> None:
    """It lists the possible worlds; if their weights add up to 1, those that support the conclusion."""
    question, names = step.question, step.field("variables", list)
    audit.expect_goals(step, [])
    scene = audit.scene(question.premise, names_in(*question.targets))
    region = scene.near
    audit.require(
        question.kind != "density" and not any(map(drawn_cpd, region.parts)), "no table lists the worlds"
    )
    drawn = [name for name in region.free if not isinstance(audit.spec[name].cpd, Defined)]
    audit.require(sorted(names) == sorted(drawn), "the table does not have just the variables that matter")

    def weigh(part: Part, world: World) -> Any:
        audit.spend(8)
        return scene.weight(part, world) or None

    table, weights = {}, defaultdict[Any, Fraction](Fraction)
    for world, factors in grow(
        scene, region, lambda variable, _: [(s, None) for s in variable.states], weigh
    ):
        audit.spend(20)
        weight, found = math.prod(factors), outcome(question, world)
        table[tuple(show_value(world[name]) for name in names)] = weight, found
        weights[found] += weight
    # Irrational weights may have been rounded in another way.
    error = rounding_in(region.parts)
    tolerance = TOLERANCE if error else Fraction(0)
    listed = sorted((tuple(states), read_number(weight)[0]) for *states, weight in step.field("worlds", list))
    may_be_partial = question.kind == "probability" and abs(sum(weights.values(), Fraction(-1))) <= tolerance
    is_partial = may_be_partial and len(listed) < len(table)
    expected = sorted(states for states, (_, found) in table.items() if found or not is_partial)
    is_alike = [states for states, _ in listed] == expected and all(
        abs(weight - table[states][0]) <= tolerance * weight for states, weight in listed
    )
    audit.require(is_alike, "the model gives other worlds, or other weights")
    audit.require(step.kind == "exact", "a sum over worlds is exact")
    audit.equals(step, summary(question.kind, weights, error))


def elimination(step: SavedStep, audit: Audit) -> None:
    order = step.field("order", list)
    is_proper = len(set(order)) == len(order) and audit.spec.by_name.keys() >= set(order)
    audit.require(is_proper, "the order is not one of the model's variables")
    audit.require(step.kind == "exact", "an elimination is exact")
    audit.expect_goals(step, [])
    audit.equals(step, audit.solve(step.question, order))


def integration(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [])
    audit.equals(step, audit.solve(as_tabled(step)))


def samples(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [])
    check_samples(step, audit)


RULES = {
    "enumerate.worlds": worlds,
    "eliminate.order": elimination,
    "eliminate.blocks": integration,
    "sample-complete.worlds": samples,
    "sample-partial.variables": samples,
}
