"""Rewriting an expression about like draws as a term over their features, which has the same value."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ponder.core.expressions.evaluation import evaluate
from ponder.core.expressions.features import Feature, combined, is_call, like_features, opposite, shape_of
from ponder.core.expressions.nodes import (
    COMPARISONS,
    FALSE,
    MIRRORED,
    ORDERS,
    TRUE,
    Call,
    Const,
    Expr,
    Is,
    Level,
    State,
    Var,
    World,
    names_in,
)
from ponder.core.expressions.rewriting import call, expand_definitions, negate, substitute
from ponder.errors import NotApplicable

Member = tuple[str, ...]  # the variables that make up one draw, such as a rank and a suit
NO_MEMBER, SEVERAL = -1, -2


class Translation(ABC):
    """Each of the `members` takes one of the `states`, and `fixed` has the values of other variables.

    `tables` lists each feature's value in each state. A subclass says which features are constant.
    """

    deepest = math.inf  # definitions within definitions

    def __init__(
        self,
        definitions: Mapping[str, Expr],
        members: Sequence[Member],
        states: Sequence[tuple[State, ...]],
        fixed: World,
    ) -> None:
        self.definitions, self.states, self.fixed = definitions, states, fixed
        self.tables: list[tuple[Any, ...]] = []
        self._numbers: dict[Hashable, int] = {}
        self._by_shape: dict[Hashable, int] = {}
        self._owners: dict[Expr, int] = {}
        self._terms: dict[tuple[Expr, bool], Expr] = {}
        self.members = {name: place for place, member in enumerate(members) for name in member}
        columns = [self._numbered(values) for values in zip(*states)]
        self._columns = {name: table for member in members for name, table in zip(member, columns)}

    def _numbered(self, values: tuple[Any, ...]) -> int:
        number = self._numbers.setdefault((values, type(values[0]) is bool), len(self.tables))
        self.tables += [values] * (number == len(self.tables))
        return number

    def owner(self, expression: Expr, depth: int = 0) -> int:
        """The one member that it is about, or else `NO_MEMBER` or `SEVERAL`."""
        if isinstance(expression, (Var, Is, Level)):
            if expression.name in self.members or expression.name in self.fixed:
                return self.members.get(expression.name, NO_MEMBER)
            if depth > self.deepest or expression.name not in self.definitions:
                raise NotApplicable("the question rests on too many definitions")
            return self.owner(self.definitions[expression.name], depth + 1)
        if expression not in self._owners:
            owners = {self.owner(operand, depth) for operand in expression.operands} - {NO_MEMBER}
            self._owners[expression] = SEVERAL if len(owners) > 1 else max(owners, default=NO_MEMBER)
        return self._owners[expression]

    def _column(self, name: str) -> int:
        if name not in self._columns:
            body = Const(self.fixed[name]) if name in self.fixed else self.definitions[name]
            self._columns[name] = self.table(body)
        return self._columns[name]

    def table(self, expression: Expr) -> int:
        """Of an expression in one member. It is worked out once for all the members."""
        if (shape := shape_of(expression, self._column)) not in self._by_shape:
            names = names_in(expression)
            columns = [self.tables[self._column(name)] for name in names]
            if isinstance(expression, Is):
                values: list[Any] = [value in expression.states for value in columns[0]]
            else:
                rows = zip(*columns) if names else [()] * len(self.states)
                values = [evaluate(expression, dict(zip(names, row))) for row in rows]
            self._by_shape[shape] = self._numbered(tuple(values))
        return self._by_shape[shape]

    @abstractmethod
    def constant(self, member: int, table: int) -> Const | None:
        """The value of a feature, if it can have only one."""

    def _feature(self, expression: Expr, member: int) -> Expr:
        if constant := self.constant(member, table := self.table(expression)):
            return constant
        known = {name: Const(self.fixed[name]) for name in names_in(expression) if name in self.fixed}
        return Feature(member, table, substitute(expression, known) if known else expression)

    def term(self, expression: Expr, holds: bool = True) -> Expr:
        """The expression, or its opposite, with each `not` pushed inwards."""
        if (key := (expression, holds)) not in self._terms:
            self._terms[key] = self._term(expression, holds)
        return self._terms[key]

    def _term(self, expression: Expr, holds: bool) -> Expr:
        if isinstance(expression, Const):
            return expression if holds else negate(expression)
        if (member := self.owner(expression)) != SEVERAL:
            return self._feature(expression if holds else negate(expression), member)
        match expression:
            case Var() | Is() | Level():
                return self.term(expand_definitions(expression, self.definitions, most=1), holds)
            case Call("not", (inner,)):
                return self.term(inner, not holds)
            case Call("implies", (premise, conclusion)):
                return self.term(call("implies", premise, conclusion), holds)
            case Call("and" | "or" as op, parts):
                groups: dict[Hashable, list[Expr]] = {}
                itemised = [each for part in parts for each in _itemised(part, op)]
                for part in dict.fromkeys(parts if SEVERAL in map(self.owner, itemised) else itemised):
                    groups.setdefault(owner if (owner := self.owner(part)) >= 0 else part, []).append(part)
                terms = [self.term(call(op, *group), holds) for group in groups.values()]
                return combined(op if holds else {"and": "or", "or": "and"}[op], terms)
            case Call("count", parts) if shares := self._by_member(parts):
                return combined("+", [self.term(Call("count", share)) for share in shares])
            case Call("in", (subject, Const() as only)):
                return self.term(Call("=", (subject, only)), holds)
            case Call("=", (Call("order"), Const()) as sides):
                return self.term(call("and", Call("<=", sides), Call(">=", sides)), holds)
            case Call(op, (Const() as limit, Call("order") as ranked)) if op in ORDERS:
                return self.term(Call(MIRRORED[op], (ranked, limit)), holds)
            case Call(op, (Call("order", (Const(int(place)), *items)), Const() as limit)) if op in ORDERS:
                # The k-th smallest is below a limit if k of the items are.
                count = Call("count", tuple(Call(op, (item, limit)) for item in items))
                needed = place if "<" in op else len(items) + 1 - place
                return self.term(Call(">=", (count, Const(needed))), holds)
            case Call(op, (left, Const() as limit)) if spread := self._spread(op, left, limit):
                return self.term(spread, holds)
            case Call(op, operands):
                term = combined(op, [self.term(operand) for operand in operands])
                return term if holds else opposite(term)
        raise NotApplicable("the question looks up a value that depends on several draws")

    def _by_member(self, parts: Sequence[Expr]) -> list[tuple[Expr, ...]]:
        """Those about each member, if all are about single members and some share one."""
        groups: dict[int, list[Expr]] = {}
        for part in parts:
            groups.setdefault(self.owner(part), []).append(part)
        return list(map(tuple, groups.values())) if min(groups) >= 0 and len(groups) < len(parts) else []

    def _spread(self, op: str, least: Expr, limit: Const) -> Expr | None:
        """The least of unlike items, such as the place of the first ace, is compared item by item."""
        least = self.definitions[least.name] if isinstance(least, Var) else least
        if op not in COMPARISONS or not is_call(least, "min"):
            return None
        if like_features(list(map(self.term, least.operands))):
            return None

        def some(sign: str) -> Expr:
            parts = (_compared(sign, item, limit) for item in least.operands)
            return call("or", *(part for part in parts if self.term(part) != FALSE))

        claims = {"<": some("<"), "<=": some("<="), "=": call("and", negate(some("<")), some("="))}
        return claims.get(op) or negate(claims[{">=": "<", ">": "<=", "!=": "="}[op]])


def _compared(sign: str, item: Expr, limit: Const) -> Expr:
    """A choice between two numbers is compared by its condition."""
    match item:
        case Call("if", (condition, Const() as then, Const() as otherwise)):
            holds = tuple(call(sign, option, limit) == TRUE for option in (then, otherwise))
            return Const(holds[0]) if holds[0] == holds[1] else condition if holds[0] else negate(condition)
    return Call(sign, (item, limit))


def _itemised(part: Expr, op: str) -> Sequence[Expr]:
    """A bound on a maximum or a minimum as one on each item, if those are to be joined by `op`."""
    match part:
        case Call(sign, (Call("max" | "min" as extreme, items), Const() as limit)) if sign in ORDERS:
            if (op == "and") == ((extreme == "max") == ("<" in sign)):
                return [Call(sign, (item, limit)) for item in items]
    return [part]
