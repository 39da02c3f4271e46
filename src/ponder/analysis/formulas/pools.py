"""A count of many like variables as one binomial variable, whose tail takes a few terms and no long fold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from ponder.core.expressions import Call, Const, Expr, Is, Lookup, Question, Var, rewrite
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Defined, Draw, Spec, Table, Variable
from ponder.core.numbers.number_types import FUNCTIONS

_FEWEST_POOLED = 50
_JOINED = {"count": "+", "+": "+", "or": "or"}  # how the pools join the other terms of each operation


def with_binomials(spec: Spec, question: Question) -> tuple[Spec, Question]:
    """A variable joins a pool only if nothing but that one count reads it, however often the count is
    read."""
    written = (*question.targets, *question.premise.findings, *spec.observations, *spec.definitions.values())
    counts = {part: None for part in parts_of(*written) if type(part) is Call and part.op in _JOINED}
    readers = Counter(
        leaf.name
        for whole in (Call("", written), *counts)
        for leaf in parts_of(
            *(rewrite(part, lambda p: Const(0) if p in counts else None) for part in whole.args)
        )
        if hasattr(leaf, "name")
    )
    readers.update(name for v in spec.variables if not isinstance(v.cpd, Defined) for name in v.parents)
    readers.update(name for potential in spec.potentials for name in potential.names)
    readers.update(question.premise._replace(findings=()).names())
    variables = dict(spec.by_name)
    totals = {count: total for count in counts if (total := _pooled(count, readers, variables))}

    def rewritten(expression: Expr) -> Expr:
        if type(expression) is Call and expression in totals:
            return Call(_JOINED[expression.op], tuple(map(rewritten, totals[expression])))
        return rewrite(expression, lambda part: rewritten(part) if part in totals else None)

    if not totals:
        return spec, question
    variables |= {
        name: replace(spec[name], cpd=Defined(rewritten(body))) for name, body in spec.definitions.items()
    }
    premise = question.premise._replace(findings=tuple(map(rewritten, question.premise.findings)))
    return (
        Spec(tuple(variables.values()), spec.potentials, tuple(map(rewritten, spec.observations))),
        Question(question.kind, tuple(map(rewritten, question.targets)), premise),
    )


def _pooled(count: Call, readers: Counter[str], variables: dict[str, Variable]) -> list[Expr]:
    """The count's terms, if it has a pool. Each pool's variable takes the place of its members in
    `variables`."""
    groups: dict[Hashable, list[Is]] = {}
    for term in count.args:
        if type(term) is Is and readers[term.name] == 1 and type(cpd := variables[term.name].cpd) is Table:
            key = cpd.parents, variables[term.name].states, term.states, id(cpd.weights)
            groups.setdefault(key, []).append(term)
    pools = [members for members in groups.values() if len(members) >= _FEWEST_POOLED]
    terms: list[Expr] = []
    for members in pools:
        first, *_ = (variables.pop(member.name) for member in members)
        assert isinstance(first.cpd, Table)
        chances = FUNCTIONS.normalised(first.cpd.weights)[
            ..., [state in members[0].states for state in first.states]
        ]
        chance = _looked_up(np.asarray(chances.sum(axis=-1)), [variables[name] for name in first.parents])
        variables[first.name] = Variable(
            first.name, (), Draw("binomial", (Const(len(members)), chance)), "count"
        )
        terms.append(Call(">", (Var(first.name), Const(0))) if count.op == "or" else Var(first.name))
    taken = {member for members in pools for member in members}
    return terms and [*terms, *(term for term in count.args if term not in taken)]


def _looked_up(table: np.ndarray, parents: list[Variable]) -> Expr:
    if not parents:
        return Const(table.item())
    return Lookup(
        Var(parents[0].name),
        parents[0].states,
        tuple(_looked_up(np.asarray(row), parents[1:]) for row in table),
    )
