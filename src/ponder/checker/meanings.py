"""What propositions mean, however they are written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain

from ponder.core.expressions import Call, Const, Expr, Is, Question
from ponder.core.model import Spec


def meaning(proposition: Expr, spec: Spec, holds: bool = True) -> Hashable:
    """A form in which negations are pushed inwards, and the parts of `and` and `or` have no order."""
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
            parts = _flattened(joint, (meaning(arg, spec, holds) for arg in args))
            if (absorbing := meaning(Const(joint == "or"), spec)) in parts:
                return absorbing
            return next(iter(parts)) if len(parts) == 1 else (joint, parts)
    return "atom", proposition, holds


def _flattened(op: str, forms: Iterable[Hashable]) -> frozenset[Hashable]:
    nested = (form[1] if isinstance(form, tuple) and form[0] == op else [form] for form in forms)
    return frozenset(chain.from_iterable(nested))


def parts_of(propositions: Iterable[Expr], spec: Spec) -> frozenset[Hashable]:
    """The meanings of the parts of their conjunction."""
    return _flattened("and", (meaning(proposition, spec) for proposition in propositions))


def same_asked(one: Question, other: Question, spec: Spec) -> bool:
    if one.kind == other.kind == "probability":
        return meaning(one.targets[0], spec) == meaning(other.targets[0], spec)
    return one[:2] == other[:2]


def same_question(one: Question, other: Question, spec: Spec) -> bool:
    givens = [
        (parts_of(findings, spec), Counter(likelihoods), set(interventions))
        for findings, likelihoods, interventions in (one.premise, other.premise)
    ]
    return same_asked(one, other, spec) and givens[0] == givens[1]
