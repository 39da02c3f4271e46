"""The rules that rest on a relabelling. The witness is verified; nothing is searched for."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from typing import Any

from ponder.checker.answers import summary
from ponder.checker.audit import Audit
from ponder.checker.bounds import Bounds, rounding_in
from ponder.checker.conditioned_model import ConditionedModel, drawn_cpd
from ponder.checker.rules.permutations import STILL, Permutation
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import SavedStep
from ponder.checker.worlds import grow, outcome
from ponder.core.derivations import read_number
from ponder.core.expressions import Call, Const, Is, Question, conjoin, disjoin, names_in, negate
from ponder.core.model import Variable
from ponder.core.model.contradictions import unfold


def _unfolded(step: SavedStep, audit: Audit) -> tuple[Question, ConditionedModel]:
    question = step.question
    audit.expect_goals(step, [])
    audit.require(step.kind == "exact" and question.kind != "density", "symmetry gives an exact probability")
    targets = tuple(unfold(audit.spec, target, question.premise) for target in question.targets)
    return question._replace(targets=targets), audit.scene(question.premise, names_in(*targets))


def _symmetries(witnesses: list[Any], scene: ConditionedModel, audit: Audit) -> list[Permutation]:
    """The one that moves nothing, then those of the witness."""
    maps = [Permutation(witness, scene, audit) for witness in (STILL, *witnesses)]
    for each in maps[1:]:
        each.require_onto(scene)
    return maps


def _share_out(step: SavedStep, witnesses: list[Any], audit: Audit) -> tuple[Question, list[Permutation]]:
    conclusion(step, audit)
    question, scene = _unfolded(step, audit)
    maps = _symmetries(witnesses, scene, audit)
    holding = Call("count", (question.targets[0], *(each.carry(question.targets[0]) for each in maps[1:])))
    is_shared = audit.never(Call("!=", (holding, Const(1))), question.premise)
    audit.require(is_shared, "the conclusion and its images do not share out the premise")
    # Two irrational numbers that are rounded alike may still differ.
    audit.equals(step, Bounds.around(Fraction(1, len(maps)), 5 * rounding_in(scene.near.parts)))
    return question, maps


def images(step: SavedStep, audit: Audit) -> None:
    _share_out(step, step.field("maps", list), audit)


def _values(written: dict[str, str], audit: Audit) -> dict[str, Any]:
    def value(variable: Variable, text: str) -> Any:
        return variable.states[variable.index_by_label[text]] if variable.states else read_number(text)[0]

    return {name: value(audit.spec[name], text) for name, text in written.items()}


def twins(step: SavedStep, audit: Audit) -> None:
    question, (_, pairing) = _share_out(step, [step.field("map", dict)], audit)
    world, twin = (_values(step.field(name, dict), audit) for name in ("world", "twin"))
    audit.require(pairing.world(world) == twin, "the twin is not the image of the world")
    scene = pairing.scene
    audit.require(world.keys() <= set(scene.near.free), "the example has variables that do not matter")
    example = grow(
        scene,
        scene.near,
        lambda variable, _: [(world[variable.name], None)],
        lambda part, values: bool(drawn_cpd(part)) or scene.weight(part, values) or None,
    )
    supports = any(outcome(question, values) for values, _ in example)
    audit.require(supports, "the example does not meet the premise and the conclusion")


def equal_cases(step: SavedStep, audit: Audit) -> None:
    question, scene = _unfolded(step, audit)
    first = _values(step.field("case", dict), audit)
    audit.require(
        first.keys() == set(scene.asked) - scene.known.keys(), "a case does not settle what is asked"
    )
    audit.require(
        all(audit.spec[name].states for name in first), "a case has a variable without listed states"
    )
    cases = [each.world(first) for each in _symmetries(step.field("maps", list), scene, audit)]
    audit.require(
        all(case.keys() == first.keys() for case in cases), "the cases are about different variables"
    )
    audit.require(len({frozenset(case.items()) for case in cases}) == len(cases), "a case comes twice")
    either = disjoin(conjoin(Is(name, (state,)) for name, state in case.items()) for case in cases)
    audit.require(audit.never(negate(either), question.premise), "a case is missing")
    counts = Counter(outcome(question, scene.known | case) for case in cases)
    audit.equals(step, summary(question.kind, counts, 2 * rounding_in(scene.near.parts)))


def reuse(step: SavedStep, audit: Audit) -> None:
    (used,) = step.uses
    own, other = (audit.scene(q.premise, names_in(*q.targets)) for q in (step.question, used.question))
    moving, still = Permutation(step.field("map", dict), own, audit), Permutation(STILL, other, audit)
    moving.require_onto(other)
    is_image = [*map(moving.written, step.question.targets)] == [*map(still.written, used.question.targets)]
    is_alike = step.question.kind == used.question.kind != "density"
    audit.require(
        is_image and is_alike, f"the relabelling does not turn the question into step {used.number}"
    )
    error = 5 * rounding_in([*own.near.parts, *other.near.parts])
    audit.follows(step, lambda value: value.widened(error * value.scale))


RULES = {
    "symmetry.images": images,
    "symmetry.cases": equal_cases,
    "symmetry.reuse": reuse,
    "twins.pair": twins,
}
