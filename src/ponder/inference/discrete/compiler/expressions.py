"""Expressions as terms: narrow ones are tabulated, and wide ones become folds."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import product, starmap

from ponder.core.expressions import COMPARISONS, OPERATIONS, TRUTHS, Call, Const, Expr, Is, Level, Lookup, Var
from ponder.core.expressions.ball_columns import BallColumn
from ponder.core.model import Defined, Spec
from ponder.inference.discrete.compiler.circuit import Circuit
from ponder.inference.discrete.compiler.folds import NOT_PICKED, STEPS, Fold, FoldCompiler
from ponder.inference.discrete.compiler.terms import (
    DECISIVE,
    Applied,
    Entry,
    Function,
    Term,
    apply_one,
    constant,
    count_distinct,
    joint_scope,
    simplest,
    tabulate,
)

Value = Term | Fold

_ALWAYS_TABULATED = 48
_NEVER_FOLDED = 256
_FEW_MEMBER_VALUES = 12
_TRUTH = frozenset({bool})
_CONNECTIVES = {"and": operator.and_, "or": operator.or_, "not": operator.eq}  # the last with false


class Translator:
    """A variable that `number` lists is read as it is; any other is a definition, which is written out."""

    def __init__(self, spec: Spec, number: Mapping[str, int], circuit: Circuit) -> None:
        self.variables = spec.by_name
        self.number = number
        self.circuit = circuit
        self.folds = FoldCompiler(circuit)
        self._definitions: dict[str, Value] = {}

    def term(self, expression: Expr) -> Term:
        return self.folds.term(self.value(expression))

    def value(self, expression: Expr) -> Value:
        match expression:
            case Is(name, states):
                if states == (True,) and self.variables[name].states == TRUTHS:
                    return self._named(name)
                if (number := self.number.get(name)) is not None and number not in self.circuit.observed:
                    truths = list(map(frozenset(states).__contains__, self.variables[name].states))
                    return Term((number,), truths) if any(truths) != all(truths) else constant(truths[0])
                return self.read(self._named(name), frozenset(states).__contains__, expression)
            case Call("size", members):
                return self._size([self.term(member) for member in members], expression)
            case Call(op, args):
                return self._call(op, [self.value(arg) for arg in args], expression)
            case Var(name):
                return self._named(name)
            case Const(value):
                return constant(value)
            case Level(name, states, levels):
                return self.read(self._named(name), dict(zip(states, levels)).__getitem__, expression)
            case Lookup(subject, keys, options):
                return self._lookup(self.value(subject), keys, list(map(self.value, options)), expression)
        raise TypeError(f"not an expression: {expression!r}")

    def read(self, value: Value, reader: Function, origin: object) -> Value:
        """A function of one value."""
        if isinstance(value, Fold) and value.chained is None:
            return Fold(value.op, value.operands, value.origin, (*value.readers, reader))
        term = self.folds.term(value)
        return simplest(term.scope, apply_one(reader, term.values, origin))

    def _named(self, name: str) -> Value:
        number = self.number.get(name)
        if number is None:
            return self.definition(name)
        states, seen = self.variables[name].states, self.circuit.observed.get(number)
        return Term((number,), states) if seen is None else constant(states[seen])

    def definition(self, name: str) -> Value:
        """Parents go first, on a stack of our own, since definitions may be chained by the thousand."""
        done, stack = self._definitions, [name]
        while stack:
            cpd = self.variables[stack[-1]].cpd
            assert isinstance(cpd, Defined)
            waiting = [parent for parent in cpd.parents if parent not in self.number and parent not in done]
            if waiting:
                stack += waiting
            elif (ready := stack.pop()) not in done:
                for parent in cpd.parents:  # each mention of a parent must read one and the same gate
                    if isinstance(term := done.get(parent), Term) and len(term.scope) > 1:
                        done[parent] = self.circuit.narrowed(term)
                done[ready] = self.value(cpd.expression)
        return done[name]

    def _call(self, op: str, values: list[Value], origin: Expr) -> Value:
        if op in _CONNECTIVES and (term := _connected(op, values)):
            return term
        op = "+" if op == "count" else op  # a truth adds 0 or 1
        function = OPERATIONS[op]
        if function in DECISIVE and any(_fixed(value) is DECISIVE[function] for value in values):
            return constant(DECISIVE[function])
        if not any(isinstance(value, Fold) and value.chained is None for value in values):
            return self._combine(op, function, [self.folds.term(value) for value in values], origin)
        if op in STEPS and any(isinstance(value, Fold) and value.is_open(op) for value in values):
            return Fold(op, values, origin)
        varying = [place for place, value in enumerate(values) if isinstance(value, Fold) or value.scope]
        if len(varying) == 1:
            before, after = (
                list(map(_fixed, part)) for part in (values[: varying[0]], values[varying[0] + 1 :])
            )
            return self.read(values[varying[0]], Applied(function, before, after), origin)
        if (op == "-" or op in COMPARISONS) and any(isinstance(v, Fold) and v.is_open("+") for v in values):
            difference = Fold("+", [values[0], *self._negated(values[1], origin)], origin)
            return difference if op == "-" else self.read(difference, Applied(function, (), (0,)), origin)
        return self._combine(op, function, [self.folds.term(value) for value in values], origin)

    def _size(self, members: list[Term], origin: Expr) -> Value:
        """By the set of values seen so far if they are few, or else by counting the members that are new."""
        if len({value for member in members for value in member.values}) <= _FEW_MEMBER_VALUES:
            sets = [self.read(member, lambda value: frozenset([value]), origin) for member in members]
            return Fold("union", sets, origin, (len,))
        members = list(map(self.circuit.narrowed, members))
        news = [
            self._call(
                "and", [self._call("!=", [member, other], origin) for other in members[:place]], origin
            )
            for place, member in enumerate(members)
            if place
        ]
        return self._call("+", [self.read(members[0], lambda _: 1, origin), *news], origin)

    def _negated(self, value: Value, origin: Expr) -> list[Value]:
        is_sum = isinstance(value, Fold) and value.is_open("+")
        parts: Sequence[Value] = self.folds.leaves(value) if is_sum else [value]  # type: ignore[arg-type]
        return [self.read(part, Applied(operator.neg), origin) for part in parts]

    def _combine(self, op: str, function: Function, terms: list[Term], origin: Expr) -> Value:
        circuit = self.circuit
        cells = math.prod(map(circuit.size_of, joint_scope(terms)))
        if cells > _ALWAYS_TABULATED and cells > max(len(term.values) for term in terms):
            narrowed_cells = math.prod(count_distinct(term.values) for term in terms)
            if min(cells, narrowed_cells) > _NEVER_FOLDED and op in STEPS:
                return Fold(op, terms, origin)
            if min(cells, narrowed_cells) > _NEVER_FOLDED and op == "in" and len(terms) > 2:
                tests = [self._combine("=", operator.eq, [terms[0], other], origin) for other in terms[1:]]
                return Fold("or", tests, origin)
            if narrowed_cells < cells:
                terms = list(map(circuit.narrowed, terms))
        return tabulate(function, terms, circuit.size_of, origin)

    def _lookup(self, subject: Value, keys: Sequence[Entry], options: list[Value], origin: Expr) -> Value:
        place = self.read(subject, {key: place for place, key in enumerate(keys)}.__getitem__, origin)
        if all(isinstance(option, Term) and not option.scope for option in options):
            return self.read(place, list(map(_fixed, options)).__getitem__, origin)
        chosen = self.circuit.narrowed(self.folds.term(place))
        picks = [
            self._combine("if", _picker(place), [chosen, self.folds.term(option)], origin)
            for place, option in enumerate(options)
        ]
        stand_in = self.folds.term(options[0]).values[0]  # in no real world is nothing picked
        return Fold("pick", picks, origin, (lambda picked: stand_in if picked is NOT_PICKED else picked,))


def _connected(op: str, values: list[Value]) -> Term | None:
    """The usual case, in a fraction of the time: a small table of truths about different variables."""
    scope, truths = tuple[int, ...](), [op == "and"]
    for value in values:
        if type(value) is not Term or len(truths) * len(value.values) > _ALWAYS_TABULATED:
            return None
        if type(value.values) is BallColumn or not _TRUTH.issuperset(map(type, value.values)):
            return None
        scope += value.scope
        truths = list(starmap(_CONNECTIVES[op], product(truths, value.values)))
    if len(set(scope)) < len(scope):
        return None
    return Term(scope, truths) if any(truths) != all(truths) else constant(truths[0])


def _fixed(value: Value) -> Entry:
    return value.values[0] if isinstance(value, Term) and not value.scope else None


def _picker(place: int) -> Function:
    return lambda chosen, option: option if chosen == place else NOT_PICKED
