"""The rules that get a value from other steps. Each works out for itself which steps it needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from operator import mul
from typing import Any

from ponder.checker.audit import Audit
from ponder.checker.bounds import ZERO, Bounds, product, total
from ponder.checker.conditioned_model import fixed_by
from ponder.checker.meanings import meaning, parts_of, same_asked, same_question
from ponder.checker.saved_steps import Rejected, SavedStep
from ponder.checker.worlds import outcome
from ponder.core.expressions import Call, Const, Expr, Premise, Question, conjoin, conjuncts, names_in, negate
from ponder.language import parse_premise

_MOST_INCLUDED = 10


def _chance(proposition: Expr, premise: Premise) -> Question:
    return Question("probability", (proposition,), premise)


def conclusion(step: SavedStep, audit: Audit) -> Expr:
    audit.require(step.question.kind == "probability", "the rule is for the probability of a proposition")
    return step.question.targets[0]


def _set_apart(step: SavedStep, evidence: Sequence[Expr], audit: Audit) -> Premise:
    """The premise without the evidence, which must be part of it."""
    premise, moved = step.question.premise, parts_of(evidence, audit.spec)
    audit.require(moved <= parts_of(premise.findings, audit.spec), "the evidence is not part of the premise")
    return premise._replace(
        findings=tuple(f for f in premise.findings if not parts_of([f], audit.spec) <= moved)
    )


def _require_partition(cases: Sequence[Expr], premise: Premise, audit: Audit) -> None:
    if not (len(cases) == 2 and audit.is_same(cases[0], cases[1], holds=False)):
        not_one = Call("!=", (Call("count", tuple(cases)), Const(1)))
        audit.require(audit.never(not_one, premise), "the cases are not exclusive and exhaustive")


def _named_as_dropped(step: SavedStep, audit: Audit) -> Question:
    """The smaller question, once the witness is seen to list what it lacks."""
    (used,) = step.uses
    listed = parse_premise(", ".join(step.field("findings", list)), audit.spec)
    restored = step.question._replace(premise=used.question.premise.plus(listed))
    is_named = not listed.interventions and same_question(restored, step.question, audit.spec)
    audit.require(is_named, "it drops other findings than it says")
    return used.question


def ignore_by_graph(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [step.question])
    _named_as_dropped(step, audit)
    scene = audit.scene(step.question.premise, names_in(*step.question.targets))
    near = set(scene.near.free)
    for name in step.field("variables", list):
        audit.require(name in audit.spec.by_name and name not in near, f"{name} is not irrelevant")
    audit.follows(step, lambda value: value)


def ignore_by_numbers(step: SavedStep, audit: Audit) -> None:
    audit.require(
        same_asked(step.question, _named_as_dropped(step, audit), audit.spec), "it asks something else"
    )
    audit.equals(step, audit.solve(step.question))
    audit.follows(step, lambda value: value, is_proof=False)


def ratio(step: SavedStep, audit: Audit) -> None:
    evidence = audit.propositions(step.field("evidence", list))
    rest, both = _set_apart(step, evidence, audit), conjoin((conclusion(step, audit), *evidence))
    audit.expect_goals(step, [_chance(both, rest), _chance(conjoin(evidence), rest)])
    audit.follows(step, lambda joint, whole: joint / whole)


def bayes(step: SavedStep, audit: Audit) -> None:
    evidence, hypothesis = audit.propositions(step.field("evidence", list)), conclusion(step, audit)
    rest, seen = _set_apart(step, evidence, audit), conjoin(evidence)
    supposing = rest.assuming(*conjuncts(hypothesis))
    audit.expect_goals(step, [_chance(seen, supposing), _chance(hypothesis, rest), _chance(seen, rest)])
    audit.follows(step, lambda likelihood, prior, whole: likelihood * prior / whole)


def _outcome_under(rival: Expr, step: SavedStep, audit: Audit) -> Any:
    question = step.question
    for holds in (True, False) if question.kind == "probability" else ():
        if audit.is_same(rival, question.targets[0], holds):
            return holds
    world = fixed_by(conjuncts(rival), audit.spec)
    audit.require(world.keys() >= set(names_in(*question.targets)), f"{rival} does not settle what is asked")
    return outcome(question, world)


def _normalise(step: SavedStep, rivals: Sequence[Expr], rest: Premise, audit: Audit) -> None:
    """Each rival has an equal run of the steps used, whose product is its weight."""
    audit.require(step.question.kind in ("probability", "distribution"), "only probabilities are normalised")
    _require_partition(rivals, rest, audit)
    outcomes, run = [_outcome_under(rival, step, audit) for rival in rivals], len(step.uses) // len(rivals)

    def shares(*values: Bounds) -> Any:
        weights = [product(values[start : start + run]) for start in range(0, len(values), run)]
        whole, table = total(weights), dict.fromkeys(outcomes, ZERO)
        for found, weight in zip(outcomes, weights):
            table[found] += weight / whole
        return table if step.question.kind == "distribution" else table.get(True, ZERO)

    audit.follows(step, shares)


def ratio_normalised(step: SavedStep, audit: Audit) -> None:
    rivals, evidence = (audit.propositions(step.field(name, list)) for name in ("rivals", "evidence"))
    rest = _set_apart(step, evidence, audit)
    audit.expect_goals(step, [_chance(conjoin((rival, *evidence)), rest) for rival in rivals])
    _normalise(step, rivals, rest, audit)


def _chained(parts: Sequence[Expr], premise: Premise) -> list[Question]:
    goals = []
    for part in parts:
        goals.append(_chance(part, premise))
        premise = premise.assuming(*conjuncts(part))
    return goals


def bayes_normalised(step: SavedStep, audit: Audit) -> None:
    rivals = audit.propositions(step.field("rivals", list))
    groups = [conjoin(audit.propositions(group)) for group in step.field("evidence", list)]
    rest = _set_apart(step, groups, audit)
    audit.spend(10 * len(rivals) * len(groups) ** 2)
    audit.expect_goals(step, [goal for rival in rivals for goal in _chained([rival, *groups], rest)])
    _normalise(step, rivals, rest, audit)


def cases(step: SavedStep, audit: Audit) -> None:
    question, premise = step.question, step.question.premise
    possible, impossible = (audit.propositions(step.field(name, list)) for name in ("cases", "impossible"))
    _require_partition(possible, premise, audit)
    if question.kind == "density":
        # A density is taken at one value, so it matters what the cases say there, though it never comes up.
        at_the_value = premise.assuming(*question.targets)
        if audit.possible(at_the_value):
            _require_partition(possible, at_the_value, audit)
        chances = (used.truth[""] for used in step.uses[1::2] if used.truth)
        audit.require(not any(chance.is_zero() for chance in chances), "a case has probability 0")
    for case in impossible:
        audit.require(audit.never(case, premise), f"the case {case} is possible")
    supposing = [question._replace(premise=premise.assuming(*conjuncts(case))) for case in possible]
    audit.expect_goals(
        step, [g for goal, case in zip(supposing, possible) for g in (goal, _chance(case, premise))]
    )
    audit.follows(step, lambda *values: total(map(mul, values[::2], values[1::2])))


def chain(step: SavedStep, audit: Audit) -> None:
    parts = [conclusion(used, audit) for used in step.uses]
    audit.expect_goals(step, _chained(parts, step.question.premise))
    taken, wanted = parts_of(parts, audit.spec), parts_of([conclusion(step, audit)], audit.spec)
    ends_at_zero = taken <= wanted and any(used.value == 0 and used.kind == "exact" for used in step.uses)
    audit.require(taken == wanted or ends_at_zero, "the factors are not the parts of the conclusion")
    audit.follows(step, lambda *values: product(values))


def complement(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [_chance(negate(conclusion(step, audit)), step.question.premise)])
    audit.follows(step, lambda opposite: 1 - opposite)


def inclusion_exclusion(step: SavedStep, audit: Audit) -> None:
    either = conclusion(step, audit)
    if not (isinstance(either, Call) and either.op == "or" and len(either.args) <= _MOST_INCLUDED):
        raise Rejected("the conclusion is not a short disjunction")
    overlaps = [each for size in range(len(either.args)) for each in combinations(either.args, size + 1)]
    audit.expect_goals(step, [_chance(conjoin(overlap), step.question.premise) for overlap in overlaps])
    audit.follows(step, lambda *values: -total((-1) ** len(each) * p for each, p in zip(overlaps, values)))


def _terms(quantity: Expr, sign: int, audit: Audit) -> Iterator[tuple[Any, Any]]:
    """The terms of a sum with their coefficients. A truth counts as 0 or 1."""
    match quantity:
        case Const(number=number):
            yield from [(1, sign * number)] if number else []
        case Call("+" | "-" | "neg" as op, args):
            for place, arg in enumerate(args, op == "neg"):
                yield from _terms(arg, -sign if place and op != "+" else sign, audit)
        case Call("count", args):
            for arg in args:
                yield from (
                    _terms(arg, sign, audit) if isinstance(arg, Const) else [(meaning(arg, audit.spec), sign)]
                )
        case _:
            yield quantity, sign


def linearity(step: SavedStep, audit: Audit) -> None:
    question, signs = step.question, step.field("signs", list)
    is_signed = len(signs) == len(step.uses) and all(type(s) is int and abs(s) == 1 for s in signs)
    audit.require(question.kind == "expectation" and is_signed, "it is not the mean of a sum")
    terms: list[tuple[Any, Any]] = []
    for used, sign in zip(step.uses, signs):
        kind, targets, _ = used.question
        audit.require(kind in ("probability", "expectation"), f"step {used.number} is not a mean")
        terms += _terms(Call("count", targets) if kind == "probability" else targets[0], sign, audit)
    # No term may cancel another, since it might have no value or no mean.
    is_sum = Counter(terms) == Counter(_terms(question.targets[0], 1, audit))
    audit.require(is_sum, "the terms do not add up to the quantity")
    audit.expect_goals(step, [used.question._replace(premise=question.premise) for used in step.uses])
    audit.follows(step, lambda *values: total(map(mul, signs, values)))


RULES = {
    "ignore.graph": ignore_by_graph,
    "ignore.numbers": ignore_by_numbers,
    "ratio.rule": ratio,
    "ratio.normalise": ratio_normalised,
    "bayes.rule": bayes,
    "bayes.normalise": bayes_normalised,
    "cases.total": cases,
    "rules.chain": chain,
    "rules.complement": complement,
    "rules.inclusion-exclusion": inclusion_exclusion,
    "rules.linearity": linearity,
}
