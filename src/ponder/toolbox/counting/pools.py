"""The like draws that a question is about, however the model spells them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, product
from typing import TypeGuard

import numpy as np

from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Question,
    State,
    Var,
    World,
    conjuncts,
    evaluate,
    negate,
)
from ponder.core.expressions.rewriting import equation
from ponder.core.expressions.translation import Member
from ponder.core.model import Dealt, Defined, Spec, Table, Variable
from ponder.errors import NotApplicable, PonderError
from ponder.inference.relevance import Locality
from ponder.toolbox.moves import Context

_MOST_STATES = 5_000
_NO_URN = "the draws are neither independent nor made without replacement"


@dataclass
class Pool:
    """Each member takes one of the `states`, with a probability in proportion to its whole-number weight.

    If the pool `is_dealt`, the weights count copies, which are not put back. `fixed` has the known values of
    other variables, and `findings` all else that the premise says about the members.
    """

    members: list[Member]
    states: list[tuple[State, ...]]
    weights: list[int]
    is_dealt: bool
    fixed: World
    findings: list[Expr]
    is_conditioned: bool = False  # the draws are independent, and are a deal only given what is observed


def find_pool(goal: Question, context: Context) -> Pool:
    spec, locality = context.spec, context.locate(goal)
    drawn, findings, fixed = bearing_on(goal, context)
    members: list[Member]
    first, differing = drawn[0].cpd, {}
    if isinstance(first, Dealt):
        deck = first.deck
        is_one_deck = all(isinstance(v.cpd, Dealt) and v.cpd.deck is deck for v in drawn)
        if not is_one_deck or not goal.premise.intervened.keys().isdisjoint(deck.names):
            raise NotApplicable("more than the cards of one deal bears on the question")
        members, is_dealt = [(name,) for name in deck.names], True
        weights = list(map(int, deck.copies[_row(deck.parents, spec, fixed)]))
    elif differing := _differing(spec.findings(goal.premise), locality):
        members, is_dealt = list(dict.fromkeys(m for group in differing.values() for m in group)), True
        weights = _of_distinct(members, differing.values(), {v.name for v in drawn}, goal, context)
        findings = [finding for finding in findings if finding not in differing]
    else:
        members, is_dealt = [(v.name,) for v in drawn], not fixed.keys() >= set(drawn[-1].parents)
        weights = _of_urn(drawn, spec, fixed) if is_dealt else shared_weights(drawn, spec, fixed)
    for name in fixed.keys() & {name for member in members for name in member}:
        findings.append(equation(Var(name), fixed.pop(name)))
    states = product(*(spec[name].states for name in members[0]))
    kept = [(state, weight) for state, weight in zip(states, weights) if weight]
    return Pool(
        members, [s for s, _ in kept], [w for _, w in kept], is_dealt, fixed, findings, bool(differing)
    )


def bearing_on(goal: Question, context: Context) -> tuple[list[Variable], list[Expr], dict[str, State]]:
    """The drawn variables that matter, the findings about them, and the known values of the others."""
    locality, drawn, findings = context.locate(goal), [], []
    fixed: dict[str, State] = dict(locality.known)  # type: ignore[arg-type]
    for part in locality.parts:
        if isinstance(part, Expr):
            findings.append(part)
        elif not isinstance(part, Variable) or not isinstance(part.cpd, (Table, Dealt, Defined)):
            raise NotApplicable("something other than draws from a list of values bears on the question")
        else:
            drawn += [part] * (not isinstance(part.cpd, Defined))
            if part.name in fixed:
                findings.append(equation(Var(part.name), fixed.pop(part.name)))
            elif isinstance(part.cpd, Defined) and fixed.keys() >= set(part.parents):
                with suppress(PonderError):
                    fixed[part.name] = evaluate(part.cpd.expression, fixed)  # type: ignore[assignment]
    if not drawn:
        raise NotApplicable("the premise already settles the conclusion")
    return drawn, findings, fixed


def _row(parents: Sequence[str], spec: Spec, known: World) -> tuple[int, ...]:
    if not all(name in known and known[name] in spec[name].states for name in parents):
        raise NotApplicable("the draws depend on a variable that the premise does not fix")
    return tuple(spec[name].states.index(known[name]) for name in parents)


def _table(variable: Variable, like: Variable) -> Table:
    is_alike = variable.states == like.states and len(variable.states) <= _MOST_STATES
    if not is_alike or not isinstance(variable.cpd, Table) or variable.cpd.weights.dtype != object:
        raise NotApplicable("the variables that matter are not draws of one kind")
    return variable.cpd


def shared_weights(variables: Sequence[Variable], spec: Spec, known: World) -> list[int]:
    """The one distribution that they all have, in the smallest whole numbers."""
    tables = [_table(variable, variables[0]) for variable in variables]
    rows = {(id(table.weights), table.parents): table for table in tables}.values()
    first, *others = (table.weights[_row(table.parents, spec, known)].tolist() for table in rows)
    if any(row != first for row in others) or not all(isinstance(w, (int, Fraction)) for w in first):
        raise NotApplicable("the variables that matter do not have one distribution of rational numbers")
    scale = math.lcm(*(weight.denominator for weight in first))
    weights = [weight.numerator * (scale // weight.denominator) for weight in first]
    common = math.gcd(*weights)
    return [weight // common for weight in weights]


def _differing(findings: Iterable[Expr], locality: Locality) -> dict[Expr, list[Member]]:
    """The findings that say that some draws differ, each with those draws."""
    found, near = {}, locality.border.union(locality.free)
    for finding in findings:
        group: list[Member] = []
        match finding:
            case Call("=", (Call("size", items), Const(size))) if size == len(items):
                group = [(item.name,) for item in items if isinstance(item, Var)]
                group *= len(group) == size
            case Call("or" | "not" | "!="):
                denied = map(negate, finding.args) if finding.op == "or" else conjuncts(negate(finding))
                pairs = list(map(_equated, denied))
                group = list(zip(*pairs)) if all(pairs) else []
        if group and all(map(near.issuperset, group)):
            found[finding] = group
    drawn = {name for group in found.values() for member in group for name in member}
    return found if drawn >= {part.name for part in locality.parts if _is_table(part)} else {}


def _is_table(part: object) -> TypeGuard[Variable]:
    return isinstance(part, Variable) and isinstance(part.cpd, Table)


def _equated(proposition: Expr) -> tuple[str, ...]:
    match proposition:
        case Call("=", (Var(one), Var(other))) | Call("not", (Call("!=", (Var(one), Var(other))),)):
            return one, other
    return ()


def _of_distinct(
    members: list[Member], groups: Iterable[list[Member]], drawn: set[str], goal: Question, context: Context
) -> list[int]:
    """Uniform draws that are seen to differ are a deal from a deck with one copy of each value."""
    spec, names = context.spec, [name for member in members for name in member]
    pairs = {frozenset(pair) for group in groups for pair in combinations(group, 2)}
    is_complete = len(pairs) == math.comb(len(members), 2) and all(len(pair) == 2 for pair in pairs)
    is_apart = len(set(names)) == len(names) and len(set(map(len, members))) == 1
    if not (is_complete and is_apart and drawn <= set(names) - set(goal.premise.intervened)):
        raise NotApplicable("only some of the draws are known to differ")
    known = {name: value for name, value in context.locate(goal).known.items() if name not in names}
    columns = [shared_weights([spec[name] for name in column], spec, known) for column in zip(*members)]
    if any(max(column) > 1 for column in columns) or math.prod(map(len, columns)) > _MOST_STATES:
        raise NotApplicable("the draws that differ are not uniform on a short list")
    return list(map(math.prod, product(*columns)))


def _of_urn(drawn: list[Variable], spec: Spec, fixed: World) -> list[int]:
    """The copies in an urn, if each table is what the draws before it leave there."""
    shares = shared_weights(drawn[:1], spec, fixed)
    names, kind = [variable.name for variable in drawn], shares.index(max(shares))
    tables = [_table(variable, drawn[0]) for variable in drawn]
    for place, table in enumerate(tables):
        if [name for name in table.parents if name not in fixed] != names[:place] or table.rounded:
            raise NotApplicable(_NO_URN)
    rows = [
        table.weights[tuple(_row([p], spec, fixed)[0] if p in fixed else slice(None) for p in table.parents)]
        for table in tables
    ]
    # If c of N copies are of one kind, the first has it with probability c/N and then the second with
    # (c-1)/(N-1).
    first, second = Fraction(shares[kind], sum(shares)), Fraction(rows[1][kind, kind], sum(rows[1][kind]))
    size = (1 - second) / (first - second) if first > second else Fraction(0)
    # Any two propositions that tell against each other might pass for an urn by chance.
    if size < len(drawn) or len(drawn) == len(shares) == 2 or size % sum(shares):
        raise NotApplicable(_NO_URN)
    left = copies = np.array([share * int(size) // sum(shares) for share in shares])
    for place, weights in enumerate(rows[1:], 1):
        left = left[..., None, :] - np.eye(len(copies), dtype=int)
        is_reached = (left >= 0).all(axis=-1)
        ratios = map(Fraction.as_integer_ratio, weights[is_reached].flat)
        cells = set(zip(ratios, left[is_reached].ravel().tolist()))
        if any(top * (int(size) - place) != count * bottom for (top, bottom), count in cells):
            raise NotApplicable(_NO_URN)
    return list(map(int, copies))
