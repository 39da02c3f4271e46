"""The rules that rest on a relabelling. The witness is verified; nothing is searched for."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from typing import cast

from ponder.checker.answers import summary
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, rounding_in
from ponder.checker.conditioned_model import ConditionedModel, drawn_cpd, outcome, possible_worlds, weight
from ponder.checker.objections import require
from ponder.checker.rules.permutations import IDENTITY, Permutation
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import (
    Call,
    Const,
    Is,
    Question,
    Rational,
    State,
    Value,
    World,
    conjoin,
    disjoin,
    negate,
)
from ponder.core.model import Variable
from ponder.core.model.contradictions import unfold
from ponder.core.model.parts import Part


def _unfolded(step: SavedStep, audit: Audit) -> tuple[Question, ConditionedModel]:
    question = step.question
    require(step.kind == "exact" and question.kind != "density", "symmetry gives an exact probability")
    targets = tuple(unfold(audit.spec, target, question.premise) for target in question.targets)
    return question._replace(targets=targets), audit.conditioned(question.premise, targets)


def _symmetries(witnesses: list[JSON], model: ConditionedModel, audit: Audit) -> list[Permutation]:
    """The identity, then those of the witness."""
    maps = [Permutation(witness, model, audit) for witness in (IDENTITY, *witnesses)]
    for each in maps[1:]:
        each.require_onto(model)
    return maps


def _share_out(step: SavedStep, witnesses: list[JSON], audit: Audit) -> tuple[Question, list[Permutation]]:
    conclusion(step)
    question, model = _unfolded(step, audit)
    maps = _symmetries(witnesses, model, audit)
    holding = Call("count", (question.targets[0], *(each.carry(question.targets[0]) for each in maps[1:])))
    is_shared = audit.never(Call("!=", (holding, Const(1))), question.premise)
    require(is_shared, "the conclusion and its images do not share out the premise")
    # Two irrational numbers that are rounded alike may identity differ.
    audit.equals(step, Bounds.around(Fraction(1, len(maps)), 5 * rounding_in(model.near.parts)))
    return question, maps


@rule("symmetry.images")
def images(step: SavedStep, audit: Audit) -> None:
    _share_out(step, step.field("maps", list), audit)


def _values(written: dict[str, str], audit: Audit) -> dict[str, Value]:
    def value(variable: Variable, text: str) -> Value:
        return variable.states[variable.index_by_label[text]] if variable.states else read_number(text)[0]

    return {name: value(audit.spec[name], text) for name, text in written.items()}


@rule("twins.pair")
def twins(step: SavedStep, audit: Audit) -> None:
    question, (_, pairing) = _share_out(step, [step.field("map", dict)], audit)
    world, twin = (_values(step.field(name, dict), audit) for name in ("world", "twin"))
    require(pairing.world(world) == twin, "the twin is not the image of the world")
    model = pairing.model
    require(world.keys() <= set(model.near.free), "the example has variables that do not matter")

    def weigh(part: Part, values: World) -> Rational:
        return 1 if drawn_cpd(part) else weight(audit.spec, part, values)

    example = possible_worlds(model, model.near, lambda variable, _: [world[variable.name]], weigh)
    supports = any(outcome(question, values) for values, _ in example)
    require(supports, "the example does not meet the premise and the conclusion")


@rule("symmetry.cases")
def equal_cases(step: SavedStep, audit: Audit) -> None:
    question, model = _unfolded(step, audit)
    first = _values(step.field("case", dict), audit)
    require(first.keys() == set(model.asked) - model.known.keys(), "a case does not settle what is asked")
    require(all(audit.spec[name].states for name in first), "a case has a variable without listed states")
    cases = [each.world(first) for each in _symmetries(step.field("maps", list), model, audit)]
    require(all(case.keys() == first.keys() for case in cases), "the cases are about different variables")
    require(len({frozenset(case.items()) for case in cases}) == len(cases), "a case comes twice")
    either = disjoin(
        conjoin(Is(name, (cast(State, state),)) for name, state in case.items()) for case in cases
    )
    require(audit.never(negate(either), question.premise), "a case is missing")
    counts = Counter(outcome(question, model.known | case) for case in cases)
    audit.equals(step, summary(question.kind, counts, 2 * rounding_in(model.near.parts)))


@rule("symmetry.reuse")
def reuse(step: SavedStep, audit: Audit) -> None:
    (used,) = step.uses
    own, other = (audit.conditioned(q.premise, q.targets) for q in (step.question, used.question))
    moving, identity = Permutation(step.field("map", dict), own, audit), Permutation(IDENTITY, other, audit)
    moving.require_onto(other)
    is_image = [*map(moving.written, step.question.targets)] == [
        *map(identity.written, used.question.targets)
    ]
    is_alike = step.question.kind == used.question.kind != "density"
    require(is_image and is_alike, f"the relabelling does not turn the question into step {used.number}")
    error = 5 * rounding_in([*own.near.parts, *other.near.parts])
    audit.follows(step, lambda value: value.widened(error * value.scale))
