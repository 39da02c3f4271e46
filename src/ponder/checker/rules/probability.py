"""The rules that get a value from other steps. Each works out for itself which steps it needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from operator import mul

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, BoundedAnswer, Bounds, product, total
from ponder.checker.conditioned_model import fixed_by, outcome
from ponder.checker.meanings import meaning, parts_of, same_asked, same_question
from ponder.checker.objections import Rejected, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Number,
    Premise,
    Question,
    conjoin,
    conjuncts,
    names_in,
    negate,
)
from ponder.language import parse_premise

_MOST_INCLUDED = 10


def _chance(proposition: Expr, premise: Premise) -> Question:
    return Question("probability", (proposition,), premise)


def conclusion(step: SavedStep) -> Expr:
    require(step.question.kind == "probability", "the rule is for the probability of a proposition")
    return step.question.targets[0]


def _set_apart(step: SavedStep, evidence: Sequence[Expr], audit: Audit) -> Premise:
    """The premise without the evidence, which must be part of it."""
    premise, moved = step.question.premise, parts_of(evidence, audit.spec)
    require(moved <= parts_of(premise.findings, audit.spec), "the evidence is not part of the premise")
    kept = (finding for finding in premise.findings if not parts_of([finding], audit.spec) <= moved)
    return premise._replace(findings=tuple(kept))


def require_partition(cases: Sequence[Expr], premise: Premise, audit: Audit) -> None:
    if not (len(cases) == 2 and meaning(cases[0], audit.spec) == meaning(cases[1], audit.spec, False)):
        not_one = Call("!=", (Call("count", tuple(cases)), Const(1)))
        require(audit.never(not_one, premise), "the cases are not exclusive and exhaustive")


def _named_as_dropped(step: SavedStep, audit: Audit) -> Question:
    """The smaller question, once the witness is seen to list what it lacks."""
    (used,) = step.uses
    listed = parse_premise(", ".join(step.field("findings", list)), audit.spec)
    restored = step.question._replace(premise=used.question.premise.plus(listed))
    is_named = not listed.interventions and same_question(restored, step.question, audit.spec)
    require(is_named, "it drops other findings than it says")
    return used.question


@rule("ignore.graph")
def ignore_by_graph(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [step.question])
    _named_as_dropped(step, audit)
    model = audit.conditioned(step.question.premise, step.question.targets)
    near = set(model.near.free)
    for name in step.field("variables", list):
        require(name in audit.spec.by_name and name not in near, f"{name} is not irrelevant")
    audit.follows(step, lambda value: value)


@rule("ignore.numbers")
def ignore_by_numbers(step: SavedStep, audit: Audit) -> None:
    require(same_asked(step.question, _named_as_dropped(step, audit), audit.spec), "it asks something else")
    audit.agrees(step, audit.solve(step.question))
    audit.follows(step, lambda value: value, is_proof=False)


@rule("ratio.rule", "ratio.nested")
def ratio(step: SavedStep, audit: Audit) -> None:
    """P(A | E) = P(A and E) / P(E)."""
    evidence = audit.propositions(step.field("evidence", list))
    rest, both = _set_apart(step, evidence, audit), conjoin((conclusion(step), *evidence))
    if step.rule == "ratio.nested":
        both, exception = conclusion(step), conjoin((conclusion(step), negate(conjoin(evidence))))
        require(audit.never(exception, rest), "the conclusion does not imply the evidence")
    audit.expect_goals(step, [_chance(both, rest), _chance(conjoin(evidence), rest)])
    audit.follows(step, lambda joint, whole: joint / whole)


@rule("bayes.rule")
def bayes(step: SavedStep, audit: Audit) -> None:
    """P(H | E) = P(E | H) P(H) / P(E)."""
    evidence, hypothesis = audit.propositions(step.field("evidence", list)), conclusion(step)
    rest, seen = _set_apart(step, evidence, audit), conjoin(evidence)
    supposing = rest.assuming(*conjuncts(hypothesis))
    audit.expect_goals(step, [_chance(seen, supposing), _chance(hypothesis, rest), _chance(seen, rest)])
    audit.follows(step, lambda likelihood, prior, whole: likelihood * prior / whole)


def _outcome_under(hypothesis: Expr, step: SavedStep, audit: Audit) -> Hashable:
    question = step.question
    for holds in (True, False) if question.kind == "probability" else ():
        if meaning(hypothesis, audit.spec) == meaning(question.targets[0], audit.spec, holds):
            return holds
    world = fixed_by(conjuncts(hypothesis), audit.spec)
    require(world.keys() >= set(names_in(*question.targets)), f"{hypothesis} does not settle what is asked")
    return outcome(question, world)


def _normalise(step: SavedStep, hypotheses: Sequence[Expr], rest: Premise, audit: Audit) -> None:
    """Each hypothesis has an equal run of the steps used, whose product is its weight."""
    require(step.question.kind in ("probability", "distribution"), "only probabilities are normalised")
    require_partition(hypotheses, rest, audit)
    outcomes = [_outcome_under(hypothesis, step, audit) for hypothesis in hypotheses]
    run = len(step.uses) // len(hypotheses)

    def shares(*values: Bounds) -> BoundedAnswer:
        weights = [product(values[start : start + run]) for start in range(0, len(values), run)]
        whole, table = total(weights), dict.fromkeys(outcomes, ZERO)
        for found, weight in zip(outcomes, weights):
            table[found] += weight / whole
        return table if step.question.kind == "distribution" else table.get(True, ZERO)

    audit.follows(step, shares)


@rule("ratio.normalise")
def ratio_normalised(step: SavedStep, audit: Audit) -> None:
    hypotheses, evidence = (audit.propositions(step.field(name, list)) for name in ("rivals", "evidence"))
    rest = _set_apart(step, evidence, audit)
    audit.expect_goals(step, [_chance(conjoin((hypothesis, *evidence)), rest) for hypothesis in hypotheses])
    _normalise(step, hypotheses, rest, audit)


def _chained(parts: Sequence[Expr], premise: Premise) -> list[Question]:
    goals = []
    for part in parts:
        goals.append(_chance(part, premise))
        premise = premise.assuming(*conjuncts(part))
    return goals


@rule("bayes.normalise")
def bayes_normalised(step: SavedStep, audit: Audit) -> None:
    hypotheses = audit.propositions(step.field("rivals", list))
    groups = [conjoin(audit.propositions(group)) for group in step.field("evidence", list)]
    rest = _set_apart(step, groups, audit)
    audit.spend(10 * len(hypotheses) * len(groups) ** 2)
    audit.expect_goals(step, [goal for each in hypotheses for goal in _chained([each, *groups], rest)])
    _normalise(step, hypotheses, rest, audit)


@rule("cases.total")
def total_probability(step: SavedStep, audit: Audit) -> None:
    """P(A) = Σ P(A | case) P(case), and likewise for means and densities."""
    question, premise = step.question, step.question.premise
    possible, impossible = (audit.propositions(step.field(name, list)) for name in ("cases", "impossible"))
    require_partition(possible, premise, audit)
    if question.kind == "density":
        # A density is taken at one value, so it matters what the cases say there, though it never comes up.
        at_the_value = premise.assuming(*question.targets)
        if audit.possible(at_the_value):
            require_partition(possible, at_the_value, audit)
        chances = (used.truth[""] for used in step.uses[1::2] if used.truth)
        require(not any(chance.is_zero() for chance in chances), "a case has probability 0")
    for case in impossible:
        require(audit.never(case, premise), f"the case {case} is possible")
    pairs = (
        (question._replace(premise=premise.assuming(*conjuncts(c))), _chance(c, premise)) for c in possible
    )
    audit.expect_goals(step, [goal for pair in pairs for goal in pair])
    audit.follows(step, lambda *values: total(map(mul, values[::2], values[1::2])))


@rule("rules.chain")
def chain(step: SavedStep, audit: Audit) -> None:
    parts = [conclusion(used) for used in step.uses]
    audit.expect_goals(step, _chained(parts, step.question.premise))
    taken, wanted = parts_of(parts, audit.spec), parts_of([conclusion(step)], audit.spec)
    has_zero = any(used.rows.get("") == 0 and used.kind == "exact" for used in step.uses)
    require(
        taken == wanted or (taken <= wanted and has_zero), "the factors are not the parts of the conclusion"
    )
    audit.follows(step, lambda *values: product(values))


@rule("rules.complement")
def complement(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [_chance(negate(conclusion(step)), step.question.premise)])
    audit.follows(step, lambda opposite: 1 - opposite)


@rule("rules.inclusion-exclusion", "rules.addition")
def inclusion_exclusion(step: SavedStep, audit: Audit) -> None:
    either = conclusion(step)
    if not (isinstance(either, Call) and either.op == "or" and len(either.args) <= _MOST_INCLUDED):
        raise Rejected("the conclusion is not a short disjunction")
    overlaps = [each for size in range(len(either.args)) for each in combinations(either.args, size + 1)]
    if step.rule == "rules.addition":
        is_apart = all(
            audit.never(conjoin(two), step.question.premise) for two in combinations(either.args, 2)
        )
        require(is_apart, "two of the parts can both hold")
        overlaps = overlaps[: len(either.args)]
    audit.expect_goals(step, [_chance(conjoin(overlap), step.question.premise) for overlap in overlaps])
    audit.follows(step, lambda *values: -total((-1) ** len(each) * p for each, p in zip(overlaps, values)))


def _terms(quantity: Expr, sign: int, audit: Audit) -> Iterator[tuple[Hashable, Number]]:
    """The terms of a sum with their coefficients. A truth counts as 0 or 1."""
    match quantity:
        case Const(number=number):
            yield from [(1, sign * number)] if number else []
        case Call("+" | "-" | "neg" as op, args):
            for place, arg in enumerate(args, op == "neg"):
                yield from _terms(arg, -sign if place and op != "+" else sign, audit)
        case Call("count", args):
            for arg in args:
                is_constant = isinstance(arg, Const)
                yield from _terms(arg, sign, audit) if is_constant else [(meaning(arg, audit.spec), sign)]
        case _:
            yield quantity, sign


@rule("rules.linearity")
def linearity(step: SavedStep, audit: Audit) -> None:
    question, signs = step.question, step.field("signs", list)
    is_signed = len(signs) == len(step.uses) and all(type(s) is int and abs(s) == 1 for s in signs)
    require(question.kind == "expectation" and is_signed, "it is not the mean of a sum")
    terms: list[tuple[Hashable, Number]] = []
    for used, sign in zip(step.uses, signs):
        kind, targets, _ = used.question
        require(kind in ("probability", "expectation"), f"step {used.number} is not a mean")
        terms += _terms(Call("count", targets) if kind == "probability" else targets[0], sign, audit)
    # No term may cancel another, since it might have no value or no mean.
    is_sum = Counter(terms) == Counter(_terms(question.targets[0], 1, audit))
    require(is_sum, "the terms do not add up to the quantity")
    audit.expect_goals(step, [used.question._replace(premise=question.premise) for used in step.uses])
    audit.follows(step, lambda *values: total(map(mul, signs, values)))
