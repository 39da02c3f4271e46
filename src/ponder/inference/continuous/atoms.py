"""Atoms: the smallest parts of an expression that read inner variables and yet have few values, as `x < y`.

The fewer variables an atom links, the smaller the integrals. So comparisons are first *opened* where they can
be: `max(x, y) < 1` becomes `x < 1 and y < 1`.
"""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import (
    MIRRORED,
    ORDERS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Number,
    Var,
    names_in,
    negate,
)
from ponder.core.expressions.polynomials import Formula, linear, shares_of
from ponder.core.expressions.rewriting import call, is_truth, parts_of, with_operands
from ponder.core.model import Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.inference.continuous.closed_forms.identities import as_summable
from ponder.inference.continuous.closed_forms.memoryless import MOST_RACERS, is_ordering
from ponder.inference.continuous.problems import draws_of
from ponder.inference.continuous.submodel import Submodel

_MOST_PAIRS = 1_000_000


def _rounds(expression: Expr) -> bool:
    return any(type(part) is Call and part.op == "floor" for part in parts_of(expression))


class Atoms:
    def __init__(self, submodel: Submodel) -> None:
        self.submodel, self.inner = submodel, submodel.inner
        self._numeric: set[Expr] = set()  # the atoms that are not propositions
        self._races: set[Expr] = set()
        self._read = {name for cpd in submodel.inner.values() for name in cpd.parents}
        self._read.update(name for reading in submodel.readings for name in reading.names())

    def reads_inner(self, expression: Expr) -> bool:
        return any(name in self.inner for name in names_in(expression))

    def is_exposed(self, expression: Expr) -> bool:
        """Whether an inner variable's own value, and not just some atom's, passes into the expression's."""
        if type(expression) in (Var, Level):
            return self.reads_inner(expression)
        if is_truth(expression) or expression in self._numeric:
            return False
        return any(map(self.is_exposed, expression.operands))

    def is_atom(self, expression: Expr) -> bool:
        if type(expression) is Is:
            return expression.name in self.inner
        return (
            expression in self._numeric
            or expression in self._races
            or (is_truth(expression) and any(map(self.is_exposed, expression.operands)))
        )

    def within(self, expression: Expr) -> Iterator[Expr]:
        if self.is_atom(expression):
            yield expression
        else:
            for operand in expression.operands:
                yield from self.within(operand)

    def opened(self, expression: Expr) -> Expr:
        if not expression.operands or not self.reads_inner(expression):
            return expression
        if self._is_large_race(expression):
            self._races.add(expression)
            return expression
        operands = list(map(self.opened, expression.operands))
        if type(expression) is Call and expression.op in MIRRORED:
            return self._compared(expression.op, operands[0], operands[1])
        return with_operands(expression, operands)

    def _is_large_race(self, event: Expr) -> bool:
        """Whether it sets one exponential against many, so that its parts would have too many outcomes."""
        if not is_ordering(event) or len(names := names_in(event)) <= MOST_RACERS:
            return False
        cpds = [self.inner.get(name) for name in names]
        if not all(isinstance(cpd, Draw) and cpd.family == "exponential" for cpd in cpds):
            return False
        parts = event.operands if type(event) is Call and event.op in ("and", "or") else [event]
        return bool(set(names).intersection(*map(names_in, parts)))

    def listed(self, target: Expr) -> Expr:
        """A target whose values are to be listed. A count comes as `max(min(count, high), low)`."""
        match target := self.opened(target):
            case Call("max", (Call("min", (count, Const(number=high))), Const(number=low))) if (
                self.is_exposed(count)
            ):
                if (capped := self._capped(count, high)) is not None:
                    return call("max", call("min", capped, Const(high)), Const(low))
                if self._is_whole(count):
                    return self._staircase(count, int(low), int(high))
        if self.is_exposed(target):
            self._numeric.add(target)
        return target

    def _compared(self, op: str, left: Expr, right: Expr, capping: bool = True) -> Expr:
        ranks = self._rank(left), self._rank(right)
        if ranks[0] < ranks[1]:
            return self._compared(MIRRORED[op], right, left, capping)
        if ranks[0] == ranks[1]:
            return call(op, left, right)

        def again(sign: str, part: Expr, bound: Expr = right) -> Expr:
            return self._compared(sign, part, bound, capping)

        match left, right:
            case Call("if", (condition, *sides)), _:
                return call("if", condition, *(again(op, side) for side in sides))
            case Lookup(subject, keys, options), _ if not self.is_exposed(subject):
                return Lookup(subject, keys, tuple(again(op, option) for option in options))
            case Call("min" | "max" | "order" | "floor"), _ if op not in ORDERS:
                equal = call("and", again("<=", left), again(">=", left))
                return equal if op == "=" else negate(equal)
            case Call("min" | "max" as extreme, options), _:
                is_every = (extreme == "max") == (op in ("<", "<="))
                return call("and" if is_every else "or", *(again(op, option) for option in options))
            case Call("order", (rank, *options)), _:
                sign, enough = (op, ">=") if op in ("<", "<=") else ("<=" if op == ">" else "<", "<")
                return call(enough, call("count", *(again(sign, option) for option in options)), rank)
            case Call("neg", (inner,)), _:
                return again(MIRRORED[op], inner, call("neg", right))
            case Call("*", (Const(number=factor), inner)), _ if _rounds(inner):
                return again(op if factor > 0 else MIRRORED[op], inner, call("/", right, Const(factor)))
            case Call("+", (Const() as term, inner)), _ if _rounds(inner):
                return again(op, inner, call("-", right, term))
            case Call("-", (one, other)), _ if _rounds(left) and Const in (type(one), type(other)):
                return again(op, call("+", one, call("neg", other)))
            case Call("/", (inner, Const(number=divisor))), _ if _rounds(inner) and divisor:
                return again(op if divisor > 0 else MIRRORED[op], inner, call("*", right, Const(divisor)))
            case Call("floor", (inner,)), _:
                is_strict = op in ("<", ">=")
                ceiling = call("neg", call("floor", call("neg", right)))
                edge = ceiling if is_strict else call("+", call("floor", right), Const(1))
                return again("<" if op in ("<", "<=") else ">=", inner, edge)
            case _, Const(number=bound) if capping and (capped := self._capped(left, bound)) is not None:
                return call(op, capped, right)
        return call(op, left, right)

    def _rank(self, side: Expr) -> int:
        """Only a side that outranks the other is opened, so that a comparison grows no more than linearly."""
        is_extreme = type(side) is Call and side.op in ("min", "max", "order")
        return self.is_exposed(side) * (1 + is_extreme)

    def _staircase(self, count: Expr, low: int, high: int) -> Expr:
        """A whole number held between two bounds, by comparisons alone."""
        steps = (self._compared(">=", count, Const(edge), capping=False) for edge in range(low + 1, high + 1))
        self._numeric.add(stairs := call("+", Const(low), call("count", *steps)))
        return stairs

    def _capped(self, total: Expr, bound: Number) -> Expr | None:
        """A sum of independent counts, each stopped where it alone takes the sum past the bound."""
        form = linear(total) or {}
        shares = shares_of(form)
        counts = [name for name in shares if name in self.inner]
        if len(counts) < 2 or ({shares[name] for name in counts} == {1} and self._is_pool(counts)):
            return None
        least = {name: self._least(name) for name in shares}
        if None in least.values() or min(shares.values()) < 0:
            return None
        room = bound - form.get((), 0) - sum(share * least[name] for name, share in shares.items())
        reach = {name: max(int(room // shares[name]), 0) + 1 for name in counts}
        if sum(cap * cap for cap in reach.values()) > _MOST_PAIRS:
            return None
        parts = {name: self._staircase(Var(name), least[name], least[name] + reach[name]) for name in counts}
        terms = (call("*", Const(share), parts.get(name, Var(name))) for name, share in shares.items())
        return call("+", Const(form.get((), 0)), *terms)

    def _is_pool(self, names: list[str]) -> bool:
        """Whether the counts add up to one of a known family."""
        cpds = [self.inner[name] for name in names]
        found = {(summable := as_summable(cpd)) and summable[0] for cpd in cpds}
        return len(found) == 1 and None not in found and not any(cpd.parents for cpd in cpds)

    def _least(self, name: str) -> Numbers:
        """The least value of a finite variable, or of a count that is tied to no other inner variable."""
        if name in self.submodel.outer:
            return min(self.submodel.outer[name].states, default=None)
        cpd = self.inner[name]
        draws = [(FAMILIES[draw.family], map(Formula, draw.parameters)) for draw in draws_of(cpd)]
        is_alone = name not in self._read and self.inner.keys().isdisjoint(cpd.parents)
        if not is_alone or not draws or any(family.kind != "count" for family, _ in draws):
            return None
        lows = [Formula(family.support(*parameters)[0]).constant for family, parameters in draws]
        return min(whole) if len(whole := [low for low in lows if type(low) is int]) == len(lows) else None

    def _is_whole(self, expression: Expr) -> bool:
        match expression:
            case Const(value):
                return isinstance(value, int)
            case Var(name):
                states = self.submodel.spec[name].states
                is_drawn = name in self.inner and any(draws_of(self.inner[name]))
                return is_drawn or (bool(states) and all(isinstance(state, int) for state in states))
            case Call("+" | "-" | "neg" | "*" | "%" | "min" | "max" | "abs" | "if", operands):
                return all(map(self._is_whole, operands))
            case Call(op):
                return op in ("floor", "count") or is_truth(expression)
        return is_truth(expression)
