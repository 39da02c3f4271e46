"""The rules that count the outcomes of like draws."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from fractions import Fraction
from itertools import chain, permutations, product

from ponder.checker.answers import summary
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import total
from ponder.checker.conditioned_model import draw_in, drawn_cpd, fixed_by, outcome, weight
from ponder.checker.counting.answers import outcome_weights, translation_of
from ponder.checker.counting.draws import Draws
from ponder.checker.counting.enumeration import is_symmetric, keeps_apart
from ponder.checker.counting.statistics import all_or_any, least_gap, overlapping, rising, successes
from ponder.checker.counting.urns import NoUrn, Urn
from ponder.checker.meanings import meaning
from ponder.checker.objections import Rejected, require
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import (
    COMPARISONS,
    OPERATIONS,
    ORDERS,
    TRUE,
    Call,
    Expr,
    Question,
    Var,
    conjoin,
    conjuncts,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.features import (
    Feature,
    is_call,
    like_features,
    like_operands,
    parts_in,
    statistic_of,
)
from ponder.core.model import Dealt, Table, Variable
from ponder.core.model.contradictions import unfold

_MOST_KINDS = 8


def _fits(name: str, draws: Draws, step: SavedStep) -> bool:
    """Whether the draws and the conclusion are of the sort that the argument is for."""
    statistic, weights, is_dealt = statistic_of(draws.term), draws.weights, draws.is_dealt
    is_like, is_even = bool(like_features(statistic.operands)), len(set(weights)) == 1
    match name:
        case "product" | "chain":
            return is_dealt == (name == "chain") and bool(all_or_any(draws, "and", conjuncts(draws.term)))
        case "binomial" | "hypergeometric":
            good = read_number(step.field("chance", str))[0] * sum(weights)
            is_of_two = len(weights) == 2 and good in weights
            return is_dealt == (name == "hypergeometric") and is_of_two and is_symmetric(draws)
        case "kinds" | "patterns":
            return (is_even or name == "kinds") and is_symmetric(draws)
        case "different":
            ways = math.prod(sum(weights) - k * weights[0] for k in range(len(draws.draws)))
            return is_even and _is_either(Fraction(ways, draws.ways(sum(weights), len(draws.draws))), draws)
        case "distinct":
            return is_like and is_call(draws.term, "size") and is_even and step.question.kind == "expectation"
        case "total":
            return is_like and is_call(statistic, "+") and is_even and not is_dealt
        case "extreme":
            return is_like and is_call(statistic, "max", "min")
        case "overlaps":
            return is_even if is_call(statistic, "size") else bool(overlapping(draws, statistic.operands))
        case "present" if len(weights) <= _MOST_KINDS:
            size, subsets = len(draws.draws), product(*((0, weight) for weight in weights))
            ways = sum((-1) ** left.count(0) * draws.ways(sum(left), size) for left in subsets)
            return _is_either(Fraction(ways, draws.ways(sum(weights), size)), draws)
        case "rising":
            return bool(rising(draws, conjuncts(draws.term)))
        case "gaps":
            gap = step.field("gap", int)
            return is_dealt and gap == (least_gap(draws, statistic) or keeps_apart(draws)) > 0
        case "first":
            return is_dealt and len(weights) == 2 and is_call(statistic, "min", "max")
        case "arrangements":
            return is_dealt and len(weights) == 2 and sum(weights) == len(draws.draws)
    return is_dealt and name == "paths"


def _is_either(chance: Fraction, draws: Draws) -> bool:
    """Whether it is the probability of the conclusion, or of its opposite."""
    counts = outcome_weights(draws, "probability")
    return chance * sum(counts.values()) in (counts.get(True, 0), counts.get(False, 0))


_COUNTED = (
    *("product", "chain", "binomial", "hypergeometric", "kinds", "patterns", "different", "distinct"),
    *("total", "extreme", "overlaps", "present", "rising", "gaps", "first", "arrangements", "paths"),
)


def _draws_as_said(step: SavedStep, audit: Audit) -> Draws:
    question = step.question
    require(question.kind != "density" and len(question.targets) == 1, "it is not one quantity of the draws")
    draws = Draws(translation_of(question, audit), question.targets[0])
    how = f"dealt from {draws.deck}" if draws.is_dealt else "independent"
    require(step.field("deck", int) == draws.deck, f"the draws are {how}")
    require(step.field("draws", int) == len(draws.draws), f"it is about {len(draws.draws)} draws")
    require(draws.condition == TRUE, "the premise ties the draws together")
    return draws


@rule(*(f"count.{name}" for name in _COUNTED))
def counting(step: SavedStep, audit: Audit) -> None:
    """The draws are as the step says, its argument fits them, and the checker's own count gives its value."""
    draws, kind = _draws_as_said(step, audit), step.question.kind
    fits = _fits(step.rule.partition(".")[2], draws, step)
    require(fits, "its argument does not fit the draws or the conclusion")
    audit.equals(step, summary(kind, outcome_weights(draws, kind)))


@rule("count.settled")
def settled(step: SavedStep, audit: Audit) -> None:
    weights = outcome_weights(Draws(translation_of(step.question, audit), conclusion(step)), "probability")
    require(sum(map(bool, weights.values())) == 1, "the premise does not settle the conclusion")
    audit.equals(step, summary("probability", weights))


@rule("count.exchange")
def exchange(step: SavedStep, audit: Audit) -> None:
    """The two sides are one function of different draws, so a swap turns the comparison round."""
    conclusion(step)
    target = audit.spelled_out(step)
    draws = Draws(translation_of(step.question, audit), target)
    is_like = is_call(target, *ORDERS) and like_features(draws.term.operands) and draws.condition == TRUE
    require(is_like, "it does not compare two like draws")
    audit.expect_goals(step, [step.question._replace(targets=(Call("=", target.operands),))])
    audit.follows(step, lambda tie: (1 - tie if is_call(target, "<", ">") else tie + 1) / 2)


@rule("count.leader")
def leader(step: SavedStep, audit: Audit) -> None:
    """Whether the conclusion holds depends only on which draw is the largest, or only on which is the
    smallest."""
    conclusion(step)
    draws = _draws_as_said(step, audit)
    is_shuffle = draws.is_dealt and set(draws.weights) == {1} and len(draws.tables) == 1
    require(is_shuffle, "the draws are not dealt from values that all differ")
    for op, lead in (("max", 1), ("min", -1)):
        found = {_leading(part, op, lead) for part in conjuncts(draws.term)}
        if len(found) == 1 and (leaders := found.pop()) is not None:
            return audit.equals(step, Fraction(len(leaders), len(draws.draws)))
    raise Rejected("the conclusion says more than where the largest or the smallest draw is")


def _leading(claim: Expr, op: str, lead: int, holds: bool = True) -> frozenset[Expr] | None:
    """The draws that settle a comparison of two extremes in its favour, by being the extreme of both
    sides."""
    match claim:
        case Call("not", (inner,)):
            return _leading(inner, op, lead, not holds)
        case Call(sign, sides) if sign in COMPARISONS:
            left, right = (set(side.operands) if is_call(side, op) else {side} for side in sides)
            if all(isinstance(item, Feature) for item in left | right):
                compare, both = OPERATIONS[sign], left | right
                return frozenset(x for x in both if compare(lead * (x in left), lead * (x in right)) == holds)
    return None


@rule("count.places")
def places(step: SavedStep, audit: Audit) -> None:
    """Each option of the conclusion puts one and the same card in a place of its own."""
    conclusion(step)
    either, cases = audit.spelled_out(step), audit.propositions(step.field("cases", list))
    has_cases = is_call(either, "or") and len(either.operands) == len(cases)
    require(has_cases, "it does not give a case for each option")
    draws = Draws(translation_of(step.question, audit), Call("count", tuple(cases)))
    like = like_operands(draws.term, "count")
    is_one_card = like and draws.is_dealt and draws.weight(draws.where(like[0].table)) == 1
    require(is_one_card and draws.condition == TRUE, "the cases are not the places of one card")
    goals = []
    for option, case in zip(either.operands, cases):
        rest = [part for part in conjuncts(option) if meaning(part, audit.spec) != meaning(case, audit.spec)]
        require(len(rest) < len(conjuncts(option)), f"{case} is not a part of its option")
        if rest:
            goals.append(Question("probability", (conjoin(rest),), step.question.premise.assuming(case)))
    audit.expect_goals(step, goals)
    audit.follows(step, lambda *chances: (total(chances) + (len(cases) - len(goals))) / sum(draws.weights))


@rule("count.whichever")
def whichever(step: SavedStep, audit: Audit) -> None:
    """Renaming the values carries the question, given these values of a hand, to that given any others."""
    spec, question, cases = audit.spec, step.question, audit.propositions(step.field("case", list))
    near, hand = audit.conditioned(question.premise, question.targets).near, fixed_by(cases, spec)
    if not cases:  # then the premise speaks of one draw alone, and is dropped
        hand = {name: name for name in names_in(*question.premise.findings)}
        question = question._replace(premise=question.premise._replace(findings=()))
        near = audit.conditioned(question.premise, question.targets).near
        is_single = len(hand) == 1 and hand.keys() <= set(near.free) - spec.definitions.keys()
        require(is_single, "the premise speaks of more than one draw")
    drawn = [spec[name] for name in near.free if name not in spec.definitions]
    sources = {cpd.deck if isinstance(cpd := spec[name].cpd, Dealt) else name for name in hand}
    is_hand = len(set(hand.values())) == max(1, len(cases)) and len(sources) == 1
    require(is_hand and hand.keys() <= {v.name for v in drawn}, "the case is not a value of one hand or draw")
    for variable in drawn:
        cpd = variable.cpd
        row = cpd.deck.copies if isinstance(cpd, Dealt) else cpd.weights if isinstance(cpd, Table) else None
        is_even = row is not None and row.ndim == 1 and len(set(row)) == 1 and row[0] <= 1
        is_even &= set(variable.parents) <= set(near.free)
        require(is_even and variable.states == drawn[0].states, "the values are not equally likely")
    target = unfold(spec, question.targets[0], question.premise)
    equating = (part for part in parts_in(target) if is_call(part, "=", "!=", "size"))
    blind = {part: TRUE for part in equating if all(type(operand) is Var for operand in part.operands)}
    is_blind = not names_in(rewrite(target, blind.get)) and set(names_in(target)) <= {v.name for v in drawn}
    is_alone = len(near.parts) == len(near.free) and len(question.targets) == 1 and question.kind != "density"
    require(is_blind and is_alone, "the conclusion does not treat all values alike")
    audit.expect_goals(step, [question._replace(premise=question.premise.assuming(*cases))])
    audit.follows(step, lambda chance: chance)


@rule("count.outcomes")
def listing(step: SavedStep, audit: Audit) -> None:
    question = step.question
    model = audit.conditioned(question.premise, question.targets)
    for part in model.near.parts:
        is_listed = isinstance(part, Expr) or (isinstance(part, Variable) and not drawn_cpd(part))
        require(is_listed and question.kind != "density", "the outcomes cannot be listed")
    try:
        translation = translation_of(question, audit)
    except NoUrn:
        translation = None
    if translation and translation.urn.is_dealt:
        require(max(translation.urn.weights) == 1, "the outcomes are not equally likely")
        weights = _listed(translation.urn, question, audit)
        return audit.equals(step, summary(question.kind, weights))
    for variable in (audit.spec[name] for name in model.near.free if name not in audit.spec.definitions):
        cpd = variable.cpd
        rows = cpd.weights.reshape(-1, len(variable.states)) if isinstance(cpd, Table) else ()
        require(any(len(set(row) - {0}) == 1 for row in rows), "the outcomes are not equally likely")
    return audit.equals(step, audit.solve(question))


def _listed(urn: Urn, question: Question, audit: Audit) -> Counter[Hashable]:
    """Every way to deal the draws that are mentioned."""
    spec, weights = audit.spec, Counter[Hashable]()
    needed = spec.ancestors(names_in(*question.targets, *urn.conditions), [*urn.fixed, *chain(*urn.draws)])
    draws = [draw for draw in urn.draws if not needed.isdisjoint(draw)]
    unknown = needed - urn.fixed.keys()
    defined = [v.name for v in spec.parents_first if v.name in unknown and v.name in spec.definitions]
    audit.spend(math.perm(len(urn.states), len(draws)) * 10 * (2 + len(defined) + len(urn.conditions)))
    for states in permutations(urn.states, len(draws)):
        world = urn.fixed | dict(zip(chain(*draws), chain(*states)))
        for name in defined:
            world[name] = evaluate(spec.definitions[name], world)
        if all(evaluate(condition, world) for condition in urn.conditions):
            weights[outcome(question, world)] += 1
    return weights


@rule("count.variable")
def named_count(step: SavedStep, audit: Audit) -> None:
    """The variable has the distribution that the step names, and nothing else bears on the conclusion."""
    name, trials, deck = step.field("variable", str), step.field("trials", int), step.field("deck", int)
    chance, question = read_number(step.field("chance", str))[0], step.question
    model, spec = audit.conditioned(question.premise, question.targets), audit.spec
    defined = [own for own in model.near.free if own in spec.definitions]
    is_alone = {*model.near.free} == {name, *defined} and len(model.near.parts) == len(model.near.free)
    require(is_alone and question.kind != "density", f"more than {name} bears on the conclusion")
    whole = deck or chance.denominator
    is_proper = 0 < chance < 1 and 0 <= trials <= (deck or trials) and whole * chance % 1 == 0
    require(is_proper, "there is no such distribution")
    audit.spend(trials * (40 + trials * whole.bit_length() / 300))
    ways = successes(trials, int(whole * chance), int(whole * (1 - chance)), bool(deck))
    said = ("hypergeometric", deck, deck * chance, trials) if deck else ("binomial", trials, chance)
    fault, outcomes, scale = f"{name} has another distribution", Counter[Hashable](), sum(ways)
    world = dict(model.known)
    for count in (count for count, own in enumerate(ways) if own):
        world[name] = count
        for other in defined:
            world[other] = evaluate(spec.definitions[other], world)
        if cpd := drawn_cpd(spec[name]):
            draw = draw_in(cpd, lambda condition: evaluate(condition, world))
            require((draw.family, *(evaluate(each, world) for each in draw.parameters)) == said, fault)
        else:
            is_listed = isinstance(spec[name].cpd, Table) and count in spec[name].states
            require(is_listed and weight(spec, spec[name], world) * scale == ways[count], fault)
        outcomes[outcome(question, world)] += ways[count]
    audit.equals(step, summary(question.kind, outcomes))
