"""The rules that get a value from the model itself."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import partial
from itertools import product

from ponder.checker.agreement import TOLERANCE
from ponder.checker.answers import summary
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import rounding_in
from ponder.checker.conditioned_model import drawn_cpd, outcome, possible_worlds, weight
from ponder.checker.objections import require
from ponder.checker.outcomes import as_tabled
from ponder.checker.rules.case_tables import require_stated
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import outcome_key, read_number
from ponder.core.expressions import Call, Is, Question, Rational, World, show_value
from ponder.core.model.parts import Part, scope_of


@rule("enumerate.worlds")
def worlds(step: SavedStep, audit: Audit) -> None:
    """It lists the possible worlds; if their weights add up to 1, those that support the conclusion."""
    question, names = step.question, step.field("variables", list)
    model = audit.conditioned(question.premise, question.targets)
    component = model.near
    is_listed = question.kind != "density" and not any(map(drawn_cpd, component.parts))
    require(is_listed, "no table lists the worlds")
    drawn = [name for name in component.free if name not in audit.spec.definitions]
    require(sorted(names) == sorted(drawn), "the table does not have just the variables that matter")

    def weigh(part: Part, world: World) -> Rational:
        audit.spend(8)
        return weight(audit.spec, part, world)

    table, weights = {}, defaultdict[Hashable, Fraction](Fraction)
    for world, chance in possible_worlds(model, component, lambda variable, _: variable.states, weigh):
        audit.spend(20)
        found = outcome(question, world)
        table[tuple(show_value(world[name]) for name in names)] = chance, found
        weights[found] += chance
    # Irrational weights may have been rounded in another way.
    error = rounding_in(component.parts)
    tolerance = TOLERANCE if error else Fraction(0)
    listed = sorted((tuple(states), read_number(text)[0]) for *states, text in step.field("worlds", list))
    may_be_partial = question.kind == "probability" and abs(sum(weights.values(), Fraction(-1))) <= tolerance
    is_partial = may_be_partial and len(listed) < len(table)
    expected = sorted(states for states, (_, found) in table.items() if found or not is_partial)
    is_alike = [states for states, _ in listed] == expected and all(
        abs(chance - table[states][0]) <= tolerance * chance for states, chance in listed
    )
    require(is_alike, "the model gives other worlds, or other weights")
    require(step.kind == "exact", "a sum over worlds is exact")
    audit.equals(step, summary(question.kind, weights, error))


@rule("eliminate.order")
def elimination(step: SavedStep, audit: Audit) -> None:
    order = step.field("order", list)
    is_proper = len(set(order)) == len(order) and audit.spec.by_name.keys() >= set(order)
    require(is_proper, "the order is not one of the model's variables")
    require(step.kind == "exact", "an elimination is exact")
    if "factors" in step.witness:
        _check_factors(step, order, audit)
    audit.equals(step, audit.solve(step.question, order))


def _check_factors(step: SavedStep, order: list[str], audit: Audit) -> None:
    """Each saved table is what is left when its variable is summed out of the factors that mention it."""
    spec, model = audit.spec, audit.conditioned(step.question.premise, step.question.targets)
    free, tables = set(model.near.free), step.field("factors", list)
    require(len(tables) == len(order) and free >= set(order), "there is not one factor for each sum")
    require(not any(map(drawn_cpd, model.near.parts)), "no table holds one of the distributions")
    factors: list[tuple[set[str], Callable[[World], Rational]]] = [
        (free.intersection(scope_of(part)), partial(weight, spec, part)) for part in model.near.parts
    ]
    for name, table in zip(order, tables):
        bucket, names = [factor for factor in factors if name in factor[0]], table["variables"]
        is_proper = sorted([name, *names]) == sorted(set[str]().union(*(own for own, _ in bucket)))
        require(is_proper and len(table) == 2, f"summing out {name} leaves other variables")
        audit.spend(20 * len(bucket) * math.prod(len(spec[each].states) for each in (name, *names)))
        cells: dict[str, Rational] = defaultdict(int)
        for *states, state in product(*(spec[each].states for each in (*names, name))):
            world = {**model.known, **dict(zip(names, states)), name: state}
            cells[outcome_key(tuple(states))] += math.prod(weigh(world) for _, weigh in bucket)
        stated = {label: read_number(text)[0] for label, text in table["rows"].items()}
        require(stated == cells, f"summing out {name} gives another table")
        factors = [factor for factor in factors if name not in factor[0]]
        factors.append((set(names), partial(_cell, cells, names)))


def _cell(cells: dict[str, Rational], names: list[str], world: World) -> Rational:
    return cells[outcome_key(tuple(world[name] for name in names))]


@rule("eliminate.blocks", "eliminate.counts", "eliminate.diagram", "eliminate.causes")
def integration(step: SavedStep, audit: Audit) -> None:
    audit.equals(step, audit.solve(as_tabled(step)))


@rule("rules.blocks")
def block_diagram(step: SavedStep, audit: Audit) -> None:
    """Each block has independent parts and the probability that is stated, and the last is the conclusion."""
    premise, whole = step.question.premise, conclusion(step)
    for text, stated in step.field("blocks", list):
        (block,) = audit.propositions([text])
        truth = audit.solve(Question("probability", (block,), premise))
        require_stated(stated, truth, f"the probability of {text}")
        body = audit.spec.definitions.get(block.name, block) if isinstance(block, Is) else block
        sources = [name for part in body.operands for name in audit.conditioned(premise, [part]).near.free]
        require(len(set(sources)) == len(sources), f"the parts of {text} are not independent")
    is_whole = step.witness["blocks"] and (block == whole or audit.never(Call("!=", (block, whole)), premise))
    require(is_whole, "the last block is not the conclusion")
    require(step.kind == "exact", "a product of the model's numbers is exact")
    audit.equals(step, truth)
