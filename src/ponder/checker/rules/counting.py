"""The rules that count outcomes, and those for events that are alike."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from itertools import chain, permutations
from typing import Any

from ponder.checker.answers import summary
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, product, total
from ponder.checker.conditioned_model import draw_in, drawn_cpd, outcome, weight
from ponder.checker.counting.draws import Draws, Translation, core, given, shared_table
from ponder.checker.counting.enumeration import ignores_kinds, weights_of
from ponder.checker.counting.statistics import Weights, statistic, successes
from ponder.checker.counting.urns import NoUrn, Urn
from ponder.checker.meanings import meaning, parts_of
from ponder.checker.objections import Rejected, Unchecked, require
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import (
    COMPARISONS,
    OPERATIONS,
    TRUE,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Question,
    Var,
    conjoin,
    conjuncts,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import expand_definitions, is_truth
from ponder.core.model import Branch, Defined, Draw, Table, Variable

_IS_DEALT = {
    "product": False,
    "binomial": False,
    "total": False,
    "chain": True,
    "paths": True,
    "hypergeometric": True,
    "first": True,
}
_EITHER = ("different", "patterns", "kinds", "extreme", "overlaps", "distinct", "rising")


def _translation(question: Question, audit: Audit) -> Translation:
    return Translation(Urn(audit.conditioned(question.premise, question.targets), audit.spend))


def _weights(draws: Draws, kind: str) -> Weights:
    """Of each value of the term."""
    term, condition, part = draws.term, draws.condition, core(draws.term)
    if condition == TRUE and (found := statistic(draws, part)) is not None:
        weights: dict[Any, int | Fraction] = {}
        for value, ways in found.items():
            if ways:
                result = given(term, part, value)
                weights[result] = weights.get(result, 0) + ways
        return weights
    if kind != "probability" or condition != TRUE:
        return weights_of(draws, term, condition)
    favourable = sum(weights_of(draws, TRUE, term).values())
    return {True: favourable, False: draws.ways(sum(draws.weights), len(draws.draws)) - favourable}


@rule(*(f"count.{name}" for name in (*_IS_DEALT, *_EITHER)))
def counting(step: SavedStep, audit: Audit) -> None:
    """The draws are as the step says, and the checker's own count of them gives its value."""
    question, name = step.question, step.rule.partition(".")[2]
    require(question.kind != "density" and len(question.targets) == 1, "it is not one quantity of the draws")
    draws = Draws(_translation(question, audit), question.targets[0])
    how = f"dealt from {draws.deck}" if draws.is_dealt else "independent"
    is_as_said = (
        step.field("deck", int) == draws.deck and _IS_DEALT.get(name, draws.is_dealt) == draws.is_dealt
    )
    require(is_as_said, f"the draws are {how}")
    audit.equals(step, summary(question.kind, _weights(draws, question.kind), Fraction(0)))


@rule("count.leader")
def leader(step: SavedStep, audit: Audit) -> None:
    """Whether the conclusion holds depends only on which draw is the largest, or only on which is the
    smallest."""
    draws = Draws(_translation(step.question, audit), conclusion(step))
    is_shuffle = (
        draws.is_dealt and set(draws.weights) == {1} and len(draws.tables) == 1 and draws.condition == TRUE
    )
    require(
        is_shuffle and step.field("deck", int) == draws.deck,
        "the draws are not dealt from values that all differ",
    )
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
            left, right = (set(side.operands) if _is(side, op) else {side} for side in sides)
            if all(isinstance(item, Var) for item in left | right):
                compare = OPERATIONS[sign]
                return frozenset(
                    x for x in left | right if compare(lead * (x in left), lead * (x in right)) == holds
                )
    return None


def _is(term: Expr, op: str) -> bool:
    return isinstance(term, Call) and term.op == op


@rule("count.places")
def places(step: SavedStep, audit: Audit) -> None:
    """Each option of the conclusion puts one and the same card in a place of its own."""
    conclusion(step)
    either, cases = _unfolded(step.question, audit), audit.propositions(step.field("cases", list))
    require(
        _is(either, "or") and len(either.operands) == len(cases), "it does not give a case for each option"
    )
    draws = Draws(_translation(step.question, audit), Call("count", tuple(cases)))
    table = shared_table(draws.term.operands) if _is(draws.term, "count") else None
    is_one_card = table is not None and draws.is_dealt and draws.weight(draws.where(table)) == 1
    require(is_one_card and draws.condition == TRUE, "the cases are not the places of one card")
    goals = []
    for option, case in zip(either.operands, cases):
        rest = [part for part in conjuncts(option) if meaning(part, audit.spec) != meaning(case, audit.spec)]
        require(len(rest) < len(conjuncts(option)), f"{case} is not a part of its option")
        goals += [Question("probability", (conjoin(rest),), step.question.premise.assuming(case))] * bool(
            rest
        )
    audit.expect_goals(step, goals)
    audit.follows(step, lambda *chances: (total(chances) + (len(cases) - len(goals))) / sum(draws.weights))


@rule("count.whichever")
def whichever(step: SavedStep, audit: Audit) -> None:
    """Renaming the values carries the question, given one value of a draw, to that given any other."""
    translation, (case,) = _translation(step.question, audit), audit.propositions(step.field("case", list))
    urn, draws = translation.urn, Draws(translation, conclusion(step))
    require(
        isinstance(case, Is) and (case.name,) in urn.draws and case.states in urn.states,
        "the case is not a value of a draw",
    )
    is_plain = not urn.is_dealt and not urn.conditions and len(draws.weights) == len(urn.states)
    require(is_plain and ignores_kinds(draws, draws.term), "the conclusion does not treat all values alike")
    audit.expect_goals(step, [step.question._replace(premise=step.question.premise.assuming(case))])
    audit.follows(step, lambda chance: chance)


@rule("count.outcomes")
def listing(step: SavedStep, audit: Audit) -> None:
    question = step.question
    model = audit.conditioned(question.premise, question.targets)
    for part in model.near.parts:
        is_listed = isinstance(part, Expr) or (isinstance(part, Variable) and not drawn_cpd(part))
        require(is_listed and question.kind != "density", "the outcomes cannot be listed")
    try:
        translation = _translation(question, audit)
    except NoUrn:
        translation = None
    if translation and translation.urn.is_dealt:
        require(max(translation.urn.weights) == 1, "the outcomes are not equally likely")
        weights = _listed(translation.urn, question, audit)
        return audit.equals(step, summary(question.kind, weights, Fraction(0)))
    for variable in (audit.spec[name] for name in model.near.free if name not in audit.spec.definitions):
        rows = (
            variable.cpd.weights.reshape(-1, len(variable.states)) if isinstance(variable.cpd, Table) else ()
        )
        require(any(len(set(row) - {0}) == 1 for row in rows), "the outcomes are not equally likely")
    return audit.equals(step, audit.solve(question))


def _listed(urn: Urn, question: Question, audit: Audit) -> Counter[Hashable]:
    """Every way to deal the draws that are mentioned."""
    spec, weights = audit.spec, Counter[Hashable]()
    needed = spec.ancestors(names_in(*question.targets, *urn.conditions), [*urn.fixed, *chain(*urn.draws)])
    draws = [draw for draw in urn.draws if not needed.isdisjoint(draw)]
    defined = [
        v.name
        for v in spec.parents_first
        if v.name in needed - urn.fixed.keys() and v.name in spec.definitions
    ]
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
    is_alone = (
        question.kind != "density"
        and {*model.near.free} == {name, *defined}
        and len(model.near.parts) == len(model.near.free)
    )
    require(is_alone, f"more than {name} bears on the conclusion")
    whole = deck or chance.denominator
    require(
        0 < chance < 1 and 0 <= trials <= (deck or trials) and whole * chance % 1 == 0,
        "there is no such distribution",
    )
    audit.spend(trials * (40 + trials * whole.bit_length() / 300))
    ways, world = (
        successes(trials, int(whole * chance), int(whole * (1 - chance)), bool(deck)),
        dict(model.known),
    )
    fault, outcomes, scale = f"{name} has another distribution", Counter[Hashable](), sum(ways)
    for count, own in enumerate(ways):
        world[name] = count
        for other in defined if own else ():
            world[other] = evaluate(spec.definitions[other], world)
        if own and (cpd := drawn_cpd(spec[name])):
            draw = draw_in(cpd, lambda condition: evaluate(condition, world))
            said = ("hypergeometric", deck, deck * chance, trials) if deck else ("binomial", trials, chance)
            require((draw.family, *(evaluate(each, world) for each in draw.parameters)) == said, fault)
        elif own:
            is_listed = isinstance(spec[name].cpd, Table) and count in spec[name].states
            require(is_listed and weight(spec, spec[name], world) * scale == own, fault)
        if own:
            outcomes[outcome(question, world)] += own
    audit.equals(step, summary(question.kind, outcomes, Fraction(0)))


def _unfolded(question: Question, audit: Audit) -> Expr:
    """What is asked, with the definition in place of a name that is all that it mentions."""
    target, known = question.targets[0], audit.conditioned(question.premise).known
    while (
        len(names := names_in(target)) == 1 and names[0] in audit.spec.definitions and names[0] not in known
    ):
        audit.spend(50)
        target = expand_definitions(target, {names[0]: audit.spec.definitions[names[0]]}, most=10**6)
    return target


def _counted(quantity: Expr) -> list[Expr]:
    match quantity:
        case Call("count" | "+", terms):
            return [event for term in terms for event in _counted(term)]
        case Call("if", (event, Const(1), Const(0))):
            return [event]
    require(is_truth(quantity), "it is not a count of events")
    return [quantity]


def descriptions(events: Sequence[Expr], question: Question, audit: Audit) -> list[tuple[Hashable, set[str]]]:
    """Of each event: its form and its ancestors' distributions, and those of them that are drawn."""
    spec, model = audit.spec, audit.conditioned(question.premise, events)
    is_free = all(isinstance(part, Variable) and part.name not in model.known for part in model.near.parts)
    require(is_free, "the premise bears on the events other than through their causes")
    tables, codes = dict[int, int](), dict[Hashable, int]()

    def describe(event: Expr) -> tuple[Hashable, set[str]]:
        places: dict[str, int] = {}
        drawn: list[Hashable] = []

        def variable(name: str) -> Hashable:
            audit.spend(10)
            if name in model.known:
                return spec[name].states, Const(model.known[name])
            if name not in places:
                places[name] = len(places)
                drawn.append((places[name], spec[name].states, form(spec[name].cpd)))
            return places[name]

        def form(part: object) -> Hashable:
            match part:
                case Var(name):
                    return variable(name)
                case Is(name, states):
                    return "in", variable(name), states
                case Level(name, states, levels):
                    return "level", variable(name), states, levels
                case Const():
                    return part
                case Call(label) | Lookup(_, label):
                    return label, *map(form, part.operands)
                case Defined(expression):
                    return form(expression)
                case Draw(family, parameters):
                    return Draw, family, *map(form, parameters)
                case Branch(condition, then, otherwise):
                    return Branch, form(condition), form(then), form(otherwise)
                case Table(parents, weights):
                    if id(weights) not in tables:
                        tables[id(weights)] = codes.setdefault(tuple(weights.ravel()), len(codes))
                    return Table, tables[id(weights)], *map(variable, parents)
            raise Rejected("the events depend on variables that are drawn together")

        return (form(event), *drawn), places.keys() - spec.definitions.keys()

    return list(map(describe, events))


def _require_like_trials(groups: Sequence[Sequence[Expr]], step: SavedStep, audit: Audit) -> None:
    """All the events are independent, those of a group are alike, and a step is used for the first of
    each."""
    events = [event for group in groups for event in group]
    described = dict(zip(events, descriptions(events, step.question, audit)))
    sources = [name for event in events for name in described[event][1]]
    require(len(set(sources)) == len(sources), "the events are not independent")
    require(
        all(len({described[event][0] for event in group}) == 1 for group in groups),
        "the events are not alike",
    )
    audit.expect_goals(step, [step.question._replace(targets=(group[0],)) for group in groups])


def _power(base: Bounds, exponent: int) -> Bounds:
    """Of a probability."""
    return Bounds.between(max(base.low, Fraction(0)) ** exponent, base.high**exponent)


@rule("count.powers")
def powers(step: SavedStep, audit: Audit) -> None:
    groups = list(map(audit.propositions, step.field("groups", list)))
    parts = parts_of(chain(*groups), audit.spec)
    wholes = (conclusion(step), _unfolded(step.question, audit))
    require(
        any(parts == parts_of([whole], audit.spec) for whole in wholes),
        "the factors are not the parts of the conclusion",
    )
    _require_like_trials(groups, step, audit)
    audit.follows(step, lambda *chances: product(map(_power, chances, map(len, groups))))


@rule("count.trials")
def trials(step: SavedStep, audit: Audit) -> None:
    conclusion(step)
    target = _unfolded(step.question, audit)
    is_either = isinstance(tally := core(target), Call) and tally.op == "or"
    events = list(tally.operands) if is_either else _counted(tally)
    _require_like_trials([events], step, audit)
    size = len(events)
    counts = [k for k in range(size + 1) if given(target, tally, k > 0 if is_either else k)]

    def formula(p: Bounds) -> Bounds:
        """Each term has the same denominator. It rises with the weight of a success, and with that of a
        failure."""
        scale = math.lcm(p.low.denominator, p.high.denominator)
        audit.spend(size * (20 + size * scale.bit_length() / 300))
        low, high = (min(max(int(end * scale), 0), scale) for end in (p.low, p.high))
        ends = (successes(size, good, scale - other, False) for good, other in ((low, high), (high, low)))
        return Bounds.between(*(Fraction(sum(ways[k] for k in counts), scale**size) for ways in ends))

    audit.follows(step, formula)


@rule("count.pair")
def pair(step: SavedStep, audit: Audit) -> None:
    """The conclusion depends only on two independent quantities, whose distributions are given."""
    conclusion(step)
    target, premise = _unfolded(step.question, audit), step.question.premise
    sides = [side for side in core(target).operands if not isinstance(side, Const)]
    require(len(sides) == 2, "the conclusion is not about two quantities")
    (_, first), (_, second) = descriptions(sides, step.question, audit)
    require(first.isdisjoint(second), "the quantities are not independent")
    audit.expect_goals(step, [Question("distribution", (side,), premise) for side in sides])
    require(all(used.kind == "exact" for used in step.uses), "the distributions are not exact")
    if not all(used.truth for used in step.uses):
        raise Unchecked("the distributions that it uses are unchecked")
    ones, others = (
        {int(label): p for label, p in (used.truth or {}).items() if p.size} for used in step.uses
    )
    audit.spend(30 * len(ones) * len(others))

    def holds(*values: int) -> object:
        return evaluate(rewrite(target, dict(zip(sides, map(Const, values))).get), {})

    audit.agrees(step, total(p * total(q for y, q in others.items() if holds(x, y)) for x, p in ones.items()))


@rule("count.indicators")
def indicators(step: SavedStep, audit: Audit) -> None:
    question, like = step.question, step.field("like", list)
    require(question.kind == "expectation", "it is not the mean of a count")
    events = _counted(_unfolded(question, audit))
    is_numbering = all(type(n) is int for n in like) and set(like) == set(range(len(step.uses)))
    require(is_numbering and len(like) == len(events), "it does not give a step for each event")
    forms: list[Hashable]
    try:
        translation = _translation(question, audit)
        forms = [Draws(translation, event).likeness() for event in events]
    except NoUrn:
        forms = [form for form, _ in descriptions(events, question, audit)]
    require(len(set(zip(like, forms))) == len(step.uses), "events that share a step are not alike")
    firsts = (events[like.index(number)] for number in range(len(step.uses)))
    audit.expect_goals(step, [Question("probability", (event,), question.premise) for event in firsts])
    audit.follows(step, lambda *chances: total(like.count(n) * chance for n, chance in enumerate(chances)))
