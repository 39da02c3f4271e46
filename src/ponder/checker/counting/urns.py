"""A question about like draws, read from the model as draws from one urn."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, product
from typing import Any

from ponder.checker.conditioned_model import ConditionedModel
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import Call, Const, Expr, Var, evaluate, names_in
from ponder.core.model import Dealt, Defined, Table, Variable
from ponder.core.model.parts import scope_of


class NoUrn(Unchecked):
    """The question is not about like draws."""


class Urn:
    """Each of the `draws` is a tuple of variables, and takes one of the `states` by its whole-number weight.

    If it `is_dealt`, the weights are copies that are not put back. The draws must meet the `conditions`, and
    `fixed` has the values of the other variables that matter.
    """

    def __init__(self, model: ConditionedModel, spend: Spend) -> None:
        self.spec, self.model, self.spend = model.spec, model, spend
        self.fixed, self.conditions, drawn = dict(model.known), list[Expr](), list[Variable]()
        for part in model.near.parts:
            spend(5)
            if isinstance(part, Expr):
                self.conditions.append(part)
            elif not isinstance(part, Variable) or not isinstance(part.cpd, (Table, Dealt, Defined)):
                raise NoUrn("more than draws from a list bears on it")
            elif not isinstance(part.cpd, Defined):
                drawn.append(part)
                self._release([part.name])
            elif part.name in self.fixed:
                self._release([part.name])
            elif self.fixed.keys() >= set(part.parents):
                self.fixed[part.name] = evaluate(part.cpd.expression, self.fixed)
        if not drawn:
            raise NoUrn("nothing is drawn")
        self.draws: list[tuple[str, ...]] = [(variable.name,) for variable in drawn]
        self.is_dealt = True
        if isinstance(cpd := drawn[0].cpd, Dealt):
            if not {variable.name for variable in drawn} <= set(cpd.deck.names):
                raise NoUrn("more than one deal bears on it")
            self.draws = [(name,) for name in cpd.deck.names]
            weights = cpd.deck.copies[self._cell(cpd.deck.parents)].tolist()
        elif any(name not in self.fixed for variable in drawn for name in variable.parents):
            weights = self._copies(drawn)
        elif not (weights := self._distinct(drawn)):
            weights, self.is_dealt = self._shared(drawn), False
        self._release(name for draw in self.draws for name in draw)
        states = product(*(self.spec[name].states for name in self.draws[0]))
        self.states, self.weights = map(list, zip(*(pair for pair in zip(states, weights) if pair[1])))

    def _release(self, names: Iterable[str]) -> None:
        """That a draw is known is a condition on the draws."""
        for name in self.fixed.keys() & set(names):
            if name in self.model.set_outside:
                raise NoUrn(f"{name} is set from outside")
            self.conditions.append(Call("=", (Var(name), Const(self.fixed.pop(name)))))

    def _cell(self, parents: Sequence[str], given: Mapping[str, int] = {}) -> tuple[int, ...]:
        if not all(name in given or name in self.fixed for name in parents):
            raise NoUrn("the draws depend on something unknown")
        return tuple(given[p] if p in given else self.spec[p].states.index(self.fixed[p]) for p in parents)

    def _row(self, variable: Variable, given: Mapping[str, int] = {}) -> tuple[Any, ...]:
        if not isinstance(variable.cpd, Table) or variable.cpd.rounded:
            raise NoUrn(f"{variable.name} has no table of rational numbers")
        return tuple(variable.cpd.fractions[self._cell(variable.parents, given)])

    def _shared(self, variables: Sequence[Variable]) -> list[int]:
        tables = {(id(getattr(v.cpd, "weights", v)), v.parents): v for v in variables}.values()
        row, *others = map(self._row, tables)
        if any(other != row for other in others) or any(v.states != variables[0].states for v in variables):
            raise NoUrn("the draws are not alike")
        scale = math.lcm(*(chance.denominator for chance in row))
        return [int(chance * scale) for chance in row]

    def _copies(self, drawn: Sequence[Variable]) -> list[int]:
        """Of an urn whose draws have tables of their own. Every row that can come up is compared."""
        shares, names = self._shared(drawn[:1]), [variable.name for variable in drawn]
        if len(drawn) < 2 or any(variable.states != drawn[0].states for variable in drawn):
            raise NoUrn("the draws are not alike")
        kind = shares.index(max(shares))
        before, after = Fraction(shares[kind], sum(shares)), self._row(drawn[1], {names[0]: kind})[kind]
        scale = (1 - after) / (before - after) / sum(shares) if before > after else Fraction(0)
        if scale.denominator > 1 or scale * sum(shares) < len(drawn):
            raise NoUrn("the draws are not from one urn")
        copies = [int(scale) * share for share in shares]
        paths: list[tuple[int, ...]] = [()]
        for place, variable in enumerate(drawn[1:], 1):
            self.spend(len(paths) * len(copies) * (10 + len(copies)))
            paths = [(*path, k) for path in paths for k, count in enumerate(copies) if count > path.count(k)]
            if not isinstance(cpd := variable.cpd, Table) or cpd.weights.dtype != object or cpd.rounded:
                raise NoUrn("the draws are not from one urn")
            for path in paths:
                row = cpd.weights[self._cell(variable.parents, dict(zip(names, path)))]
                left, size = [n - path.count(k) for k, n in enumerate(copies)], sum(copies) - place
                if any(p.numerator * size != n * p.denominator for p, n in zip(row, left)):
                    raise NoUrn("the draws are not from one urn")
        return copies

    def _distinct(self, drawn: Sequence[Variable]) -> list[int]:
        """If the findings say that uniform draws all differ, they are dealt from one copy of each value."""
        near = {name for part in self.model.near.parts for name in scope_of(part)}
        findings = (finding for finding in self.model.findings if near >= set(names_in(finding)))
        claims = {finding: group for finding in findings if (group := _said_to_differ(finding))}
        draws = list(dict.fromkeys(draw for group in claims.values() for draw in group))
        pairs = {frozenset(pair) for group in claims.values() for pair in combinations(group, 2)}
        names = [name for draw in draws for name in draw]
        is_partition = len(set(names)) == len(names) and len(set(map(len, draws))) == 1
        is_complete = pairs == set(map(frozenset, combinations(draws, 2)))
        if not is_partition or not is_complete or {variable.name for variable in drawn} - set(names):
            return []
        if any(parent in names for name in names for parent in self.spec[name].parents):
            return []
        columns = [self._shared([self.spec[name] for name in column]) for column in zip(*draws)]
        if max(map(max, columns)) > 1:
            return []
        self.spend(math.prod(map(len, columns)))
        self.draws, self.conditions = draws, [finding for finding in self.conditions if finding not in claims]
        return list(map(math.prod, product(*columns)))


def _said_to_differ(finding: Expr, holds: bool = True) -> list[tuple[str, ...]]:
    match finding:
        case Call("not", (inner,)):
            return _said_to_differ(inner, not holds)
        case Call(op, (Var(one), Var(other))) if op == ("!=" if holds else "="):
            return [(one,), (other,)]
        case Call(op, parts) if op == ("or" if holds else "and"):
            pairs = [_said_to_differ(part, holds) for part in parts]
            if all(len(pair) == 2 for pair in pairs):
                return [sum(side, ()) for side in zip(*pairs)]
        case Call("=", (Call("size", items), Const(size))) if holds and size == len(items):
            if all(isinstance(item, Var) for item in items):
                return [names_in(item) for item in items]
    return []
