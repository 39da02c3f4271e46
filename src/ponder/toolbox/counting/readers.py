"""Reading expressions as terms over a pool, in the light of what the premise says of its draws."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ponder.core.expressions import (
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
    Var,
    conjoin,
    evaluate,
    names_in,
    negate,
)
from ponder.core.expressions.rewriting import call, expand_definitions, substitute
from ponder.core.model import Spec
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.counting.pools import Pool
from ponder.toolbox.counting.terms import (
    Feature,
    combined,
    is_call,
    like_features,
    opposite,
    shape_of,
    statistic_of,
    tally_of,
    value_at,
)

_NO_MEMBER, _SEVERAL = -1, -2
_DEEPEST = 12  # definitions within definitions


class Kind(NamedTuple):
    """States of the pool that a question does not tell apart, with their total weight."""

    states: list[int]
    weight: int


class Reader:
    """Turns expressions into terms over one pool.

    `tables` lists each feature's value in each state. `seen` has the states that findings leave to a single
    member, and `conditions` the findings that speak of several.
    """

    def __init__(self, spec: Spec, pool: Pool) -> None:
        self.spec, self.pool = spec, pool
        self.tables: list[tuple[Any, ...]] = []
        self._numbers: dict[Hashable, int] = {}
        self._by_shape: dict[Hashable, int] = {}
        self._owners: dict[Expr, int] = {}
        self._terms: dict[tuple[Expr, bool], Expr] = {}
        self._kinds: dict[tuple[int, ...], list[Kind]] = {}
        self.members = {name: place for place, member in enumerate(pool.members) for name in member}
        columns = [self._numbered(values) for values in zip(*pool.states)]
        self._columns = {name: table for member in pool.members for name, table in zip(member, columns)}
        self.seen: dict[int, list[int]] = {}
        self.conditions = [finding for finding in pool.findings if self._owner(finding) == _SEVERAL]
        for finding in pool.findings:
            if (member := self._owner(finding)) >= 0:
                holds = self.tables[self._table(finding)]
                self.seen[member] = [s for s in self.seen.get(member, range(len(holds))) if holds[s]]
        self._constants: dict[int, Const | None] = {}
        self._left = list(range(len(pool.states)))
        self._unplaced: set[int] = set()
        if pool.is_dealt and self.conditions:
            self._see_hands()
        gone = [states[0] for states in self.seen.values() if pool.is_dealt and len(states) == 1]
        self._left = [state for state, weight in enumerate(pool.weights) if weight > gone.count(state)]

    def _see_hands(self) -> None:
        """A finding of how many in a hand are of some kind tells what has left the deck, if not from which
        place."""
        hands = []
        for term in map(self.term, self.conditions):
            tally = tally_of(term)
            if not tally or set(values := self.tables[tally[0].table]) != {0, 1}:
                break
            hands.append(
                (tally, values, [k for k in range(len(tally) + 1) if value_at(term, statistic_of(term), k)])
            )
        members = [feature.member for tally, *_ in hands for feature in tally]
        if (
            len(hands) == len(self.conditions)
            and len(set(members)) == len(members)
            and all(len(k) == 1 for *_, k in hands)
        ):
            for tally, values, (count,) in hands:
                for place, feature in enumerate(tally):
                    self.seen[feature.member] = [
                        s for s, holds in enumerate(values) if holds == (place < count)
                    ]
            self._unplaced, self.conditions = set(members), []
        self._terms.clear()
        self._constants.clear()

    def _numbered(self, values: tuple[Any, ...]) -> int:
        number = self._numbers.setdefault((values, type(values[0]) is bool), len(self.tables))
        self.tables += [values] * (number == len(self.tables))
        return number

    def _owner(self, expression: Expr, depth: int = 0) -> int:
        if isinstance(expression, (Var, Is, Level)):
            if expression.name in self.members or expression.name in self.pool.fixed:
                return self.members.get(expression.name, _NO_MEMBER)
            if depth > _DEEPEST or expression.name not in self.spec.definitions:
                raise NotApplicable("the question rests on too many definitions")
            return self._owner(self.spec.definitions[expression.name], depth + 1)
        if expression not in self._owners:
            owners = {self._owner(operand, depth) for operand in expression.operands} - {_NO_MEMBER}
            self._owners[expression] = _SEVERAL if len(owners) > 1 else max(owners, default=_NO_MEMBER)
        return self._owners[expression]

    def _column(self, name: str) -> int:
        if name not in self._columns:
            is_fixed = name in self.pool.fixed
            self._columns[name] = self._table(
                Const(self.pool.fixed[name]) if is_fixed else self.spec.definitions[name]
            )
        return self._columns[name]

    def _table(self, expression: Expr) -> int:
        """Of an expression in one member. It is worked out once for all the members."""
        if (shape := shape_of(expression, self._column)) not in self._by_shape:
            names = names_in(expression)
            columns = [self.tables[self._column(name)] for name in names]
            if isinstance(expression, Is):
                values: list[Any] = [value in expression.states for value in columns[0]]
            else:
                rows = zip(*columns) if names else [()] * len(self.pool.states)
                try:
                    values = [evaluate(expression, dict(zip(names, row))) for row in rows]
                except PonderError as error:
                    raise NotApplicable(f"in one of the outcomes, {error.message}") from None
            self._by_shape[shape] = self._numbered(tuple(values))
        return self._by_shape[shape]

    def _feature(self, expression: Expr, member: int) -> Expr:
        table = self._table(expression)
        if member in self.seen or table not in self._constants:
            values = {self.tables[table][state] for state in self.seen.get(member, self._left)}
            constant = Const(values.pop()) if len(values) == 1 else None
            if member in self.seen:
                if constant is None or member in self._unplaced:
                    raise NotApplicable("the premise says something about a draw, but not all that matters")
                return constant
            self._constants[table] = constant
        known = {
            name: Const(self.pool.fixed[name]) for name in names_in(expression) if name in self.pool.fixed
        }
        label = substitute(expression, known) if known else expression
        return self._constants[table] or Feature(member, table, label)

    def term(self, expression: Expr, holds: bool = True) -> Expr:
        """The expression, or its opposite, with each `not` pushed inwards."""
        if (key := (expression, holds)) not in self._terms:
            self._terms[key] = self._term(expression, holds)
        return self._terms[key]

    def _term(self, expression: Expr, holds: bool) -> Expr:
        if isinstance(expression, Const):
            return expression if holds else negate(expression)
        if (member := self._owner(expression)) != _SEVERAL:
            return self._feature(expression if holds else negate(expression), member)
        match expression:
            case Var() | Is() | Level():
                return self.term(expand_definitions(expression, self.spec.definitions, most=1), holds)
            case Call("not", (inner,)):
                return self.term(inner, not holds)
            case Call("implies", (premise, conclusion)):
                return self.term(call("implies", premise, conclusion), holds)
            case Call("and" | "or" as op, parts):
                groups: dict[Hashable, list[Expr]] = {}
                itemised = [each for part in parts for each in _itemised(part, op)]
                for part in dict.fromkeys(parts if _SEVERAL in map(self._owner, itemised) else itemised):
                    groups.setdefault(owner if (owner := self._owner(part)) >= 0 else part, []).append(part)
                terms = [self.term(call(op, *group), holds) for group in groups.values()]
                return combined(op if holds else {"and": "or", "or": "and"}[op], terms)
            case Call("count", parts) if min(owners := list(map(self._owner, parts))) >= 0 and len(
                set(owners)
            ) < len(owners):
                shares = (
                    tuple(p for p, o in zip(parts, owners) if o == own) for own in dict.fromkeys(owners)
                )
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
                return self.term(
                    Call(">=", (count, Const(place if "<" in op else len(items) + 1 - place))), holds
                )
            case Call(op, (left, Const() as limit)) if op in COMPARISONS and (
                spread := self._spread(op, left, limit)
            ):
                return self.term(spread, holds)
            case Call(op, operands):
                term = combined(op, [self.term(operand) for operand in operands])
                return term if holds else opposite(term)
        raise NotApplicable("the question looks up a value that depends on several draws")

    def _spread(self, op: str, least: Expr, limit: Const) -> Expr | None:
        """The least of unlike items, such as the place of the first ace, is compared item by item."""
        least = self.spec.definitions[least.name] if isinstance(least, Var) else least
        if not is_call(least, "min") or like_features(list(map(self.term, least.operands))):
            return None

        def some(sign: str) -> Expr:
            parts = (_compared(sign, item, limit) for item in least.operands)
            return call("or", *(part for part in parts if self.term(part) != FALSE))

        claims = {"<": some("<"), "<=": some("<="), "=": call("and", negate(some("<")), some("="))}
        return claims.get(op) or negate(claims[{">=": "<", ">": "<=", "!=": "="}[op]])

    def kinds(self, tables: tuple[int, ...]) -> list[Kind]:
        """What is left to draw, once the draws that were seen are taken out of a deck."""
        if tables not in self._kinds:
            rows = list(zip(*(self.tables[table] for table in tables)))
            groups: dict[Hashable, list[int]] = {}
            for state, row in enumerate(rows):
                groups.setdefault(row, []).append(state)
            weights = {row: sum(self.pool.weights[state] for state in group) for row, group in groups.items()}
            for states in self.seen.values() if self.pool.is_dealt else ():
                if len({rows[state] for state in states}) != 1:
                    raise NotApplicable("the premise does not settle what is left in the deck")
                weights[rows[states[0]]] -= 1
            self._kinds[tables] = [Kind(groups[row], weight) for row, weight in weights.items() if weight]
        return self._kinds[tables]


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


def reader_of(spec: Spec, pool: Pool) -> Reader:
    """Like trials with a known number of successes are a deal, since every arrangement is equally likely."""
    reader = Reader(spec, pool)
    if not reader.conditions or pool.is_dealt or reader.seen or len(pool.states) != 2:
        return reader
    size, term = len(pool.members), reader.term(conjoin(reader.conditions))
    if len(tally := tally_of(term)) == size:
        first, second = reader.tables[tally[0].table]
        statistic = statistic_of(term)
        allowed = [k for k in range(size + 1) if value_at(term, statistic, k * first + (size - k) * second)]
        if len(allowed) == 1 and 0 < allowed[0] < size:
            weights = [allowed[0], size - allowed[0]]
            return Reader(
                spec, replace(pool, weights=weights, is_dealt=True, findings=[], is_conditioned=True)
            )
    return reader
