"""What propositions mean, whatever their spelling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from itertools import combinations, product
from typing import Any

from ponder.checker.scenes import Scene
from ponder.logic import Call, Const, Expr, Is, Level, Lookup, Question, Var, evaluate, names_in, rewrite
from ponder.model import Branch, Defined, Draw, Spec

COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">="})
_MOST_COMPARED = 5


def meaning(proposition: Expr, spec: Spec, holds: bool = True) -> Any:
    """A form in which denials are pushed inwards, and the parts of `and` and `or` have no order."""
    match proposition:
        case Const(value):
            return "and" if bool(value) == holds else "or", frozenset()
        case Is(name, states) if spec[name].states:
            return "is", name, frozenset(states if holds else set(spec[name].states).difference(states))
        case Call("not", (inner,)):
            return meaning(inner, spec, not holds)
        case Call("!=", args):
            return meaning(Call("=", args), spec, not holds)
        case Call("implies", (premise, conclusion)):
            return meaning(Call("or", (Call("not", (premise,)), conclusion)), spec, holds)
        case Call("and" | "or" as op, args):
            joint = op if holds else {"and": "or", "or": "and"}[op]
            forms = [meaning(arg, spec, holds) for arg in args]
            parts = frozenset(part for form in forms for part in (form[1] if form[0] == joint else [form]))
            absorbing = meaning(Const(joint == "or"), spec)
            return (
                absorbing if absorbing in parts else next(iter(parts)) if len(parts) == 1 else (joint, parts)
            )
    return "atom", proposition, holds


def parts_of(propositions: Iterable[Expr], spec: Spec) -> frozenset[Hashable]:
    """The meanings of the parts of their conjunction."""
    forms = (meaning(proposition, spec) for proposition in propositions)
    return frozenset(part for form in forms for part in (form[1] if form[0] == "and" else [form]))


def same_asked(one: Question, other: Question, spec: Spec) -> bool:
    if one.kind == other.kind == "probability":
        return bool(meaning(one.targets[0], spec) == meaning(other.targets[0], spec))
    return one[:2] == other[:2]


def same_question(one: Question, other: Question, spec: Spec) -> bool:
    givens = [
        (parts_of(findings, spec), Counter(likelihoods), set(interventions))
        for findings, likelihoods, interventions in (one.premise, other.premise)
    ]
    return same_asked(one, other, spec) and givens[0] == givens[1]


def unfolded(expression: Expr, scene: Scene, spend: Callable[[float], None]) -> Expr:
    """With its definition in place of each defined variable."""

    def definition(part: Expr) -> Expr | None:
        spend(3)
        if not isinstance(part, (Is, Var, Level)) or part.name in scene.set_outside:
            return None
        if not isinstance(law := scene.spec[part.name].law, Defined):
            return None
        body = rewrite(law.expression, definition)
        match part:
            case Is(_, (bool(truth),)):
                return body if truth else Call("not", (body,))
            case Is(_, states):
                return Call("in", (body, *map(Const, states)))
            case Level(_, states, levels):
                return Lookup(body, states, tuple(map(Const, levels)))
        return body

    return rewrite(expression, definition)


def _is_value(term: Expr) -> bool:
    is_extreme = isinstance(term, Call) and term.op in ("min", "max")
    return isinstance(term, Var) or (is_extreme and all(map(_is_value, term.operands)))


def _only_compares(part: Expr) -> bool:
    if not isinstance(part, Call):
        return isinstance(part, Const)
    return (part.op in COMPARISONS and all(map(_is_value, part.args))) or all(map(_only_compares, part.args))


def fails_in_every_order(proposition: Expr, scene: Scene, spend: Callable[[float], None]) -> bool:
    """A proposition that only compares k variables depends on their order alone, which k ranks can show."""
    claim, spec = unfolded(proposition, scene, spend), scene.spec
    names = names_in(claim)
    if len(names) > _MOST_COMPARED or not _only_compares(claim):
        return False
    findings = (unfolded(finding, scene, spend) for finding in scene.findings)
    conditions = [claim, *(f for f in findings if _only_compares(f) and set(names_in(f)) <= set(names))]
    drawn = [name for name in names if name not in scene.known and isinstance(spec[name].law, (Draw, Branch))]
    never_tied = list(combinations((name for name in drawn if spec[name].kind == "real"), 2))
    spend(len(names) ** len(names) * sum(len(str(condition)) for condition in conditions) / 10)
    for ranks in product(range(len(names)), repeat=len(names)):
        world = dict(zip(names, ranks))
        is_tied = any(world[one] == world[other] for one, other in never_tied)
        if not is_tied and all(evaluate(condition, world) for condition in conditions):
            return False
    return True
