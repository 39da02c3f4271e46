"""The rules for events and quantities that are alike or independent, whatever they are about."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction
from itertools import chain

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, product, total
from ponder.checker.counting.statistics import successes
from ponder.checker.meanings import parts_of
from ponder.checker.objections import Rejected, Unchecked, require
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import Call, Const, Expr, Question, evaluate, negate, rewrite
from ponder.core.expressions.features import counted_events, is_call, shape_of, statistic_of, value_at
from ponder.core.model import Branch, Defined, Draw, Table, Variable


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
                case Expr():
                    return shape_of(part, variable)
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
    are_alike = all(len({described[event][0] for event in group}) == 1 for group in groups)
    require(are_alike, "the events are not alike")
    audit.expect_goals(step, [step.question._replace(targets=(group[0],)) for group in groups])


def _power(base: Bounds, exponent: int) -> Bounds:
    """Of a probability."""
    return Bounds.between(max(base.low, Fraction(0)) ** exponent, base.high**exponent)


@rule("count.powers")
def powers(step: SavedStep, audit: Audit) -> None:
    groups = list(map(audit.propositions, step.field("groups", list)))
    given = audit.propositions(step.field("given", list)) if "given" in step.witness else []
    require(all(audit.never(negate(part), step.question.premise) for part in given), "a part is not given")
    parts = parts_of(chain(given, *groups), audit.spec)
    wholes = (conclusion(step), audit.spelled_out(step))
    is_whole = any(parts == parts_of([whole], audit.spec) for whole in wholes)
    require(is_whole, "the factors are not the parts of the conclusion")
    _require_like_trials(groups, step, audit)
    audit.follows(step, lambda *chances: product(map(_power, chances, map(len, groups))))


@rule("count.trials")
def trials(step: SavedStep, audit: Audit) -> None:
    conclusion(step)
    target = audit.spelled_out(step)
    is_either = is_call(tally := statistic_of(target), "or")
    events = list(tally.operands) if is_either else counted_events(tally)
    require(events, "it is not a count of events")
    _require_like_trials([events], step, audit)
    size = len(events)
    counts = [k for k in range(size + 1) if value_at(target, tally, k > 0 if is_either else k)]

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
    target, premise = audit.spelled_out(step), step.question.premise
    if isinstance(whole := statistic_of(target), Call) and whole.op == "+" and len(whole.args) > 2:
        halves = Call("+", (Call("+", whole.args[:-1]), whole.args[-1]))
        target = rewrite(target, lambda part: halves if part == whole else None)
    sides = [side for side in statistic_of(target).operands if not isinstance(side, Const)]
    require(len(sides) == 2, "the conclusion is not about two quantities")
    first, second = (set(audit.conditioned(premise, [side]).near.free) for side in sides)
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
