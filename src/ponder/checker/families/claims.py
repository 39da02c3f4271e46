"""A step's claim in terms of named distributions alone, and the ranges of a quantity that an event picks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, pairwise

from ponder.checker.audit import Audit
from ponder.checker.conditioned_model import draw_in
from ponder.checker.families.laws import Edge, Exact, Law, named
from ponder.checker.objections import Rejected, Unchecked, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import (
    COMPARISONS,
    RELATIONS,
    TRUTHS,
    Call,
    Const,
    ExactNumber,
    Expr,
    Is,
    Var,
    conjuncts,
    evaluate,
    names_in,
    rewrite,
    settled,
)
from ponder.core.expressions.evaluation import unsettled_value
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import Polynomial, added, as_polynomial, degree, linear
from ponder.core.expressions.rewriting import expand_definitions, is_truth, parts_of, substitute
from ponder.core.model import Branch, Defined, Draw, Variable
from ponder.core.numbers import reals
from ponder.errors import QuestionError

QUANTITY = "#"
_TINY = Fraction(1, 10**60)  # algebra cannot always show that a difference is 0
_KINDS = "probability", "expectation", "density", "variance", "quantile"
_MOST_EXPANDED, _DEEPEST = 2_000, 100
_FORKS = "min", "max", "abs", "if"


class Claim:
    """`draws` are the unknown variables that bear on it, parents first. `readings` are the known ones that
    depend on those, with their values, and `conditions` are the other findings."""

    def __init__(self, step: SavedStep, audit: Audit) -> None:
        question = step.question
        require(question.kind in _KINDS and step.kind == "exact", "a closed form gives one exact number")
        model = audit.conditioned(question.premise, question.targets)
        self.step, self.audit, self.known = step, audit, model.known
        self.kind: str = question.kind
        self.draws: dict[str, Draw] = {}
        self.readings: list[tuple[Draw, ExactNumber]] = []
        findings: list[Expr] = []
        for part in model.near.parts:
            audit.spend(40)
            if isinstance(part, Expr):
                findings.append(part)
            elif not isinstance(part, Variable) or not isinstance(part.cpd, (Defined, Draw, Branch)):
                raise Rejected("a table bears on it, and the rule is for named distributions")
            elif not isinstance(part.cpd, Defined):
                self._add(part.name, draw_in(part.cpd, self._decided))
            elif part.name in self.known:
                body, value = part.cpd.expression, self.known[part.name]
                is_asserted = is_truth(body) and value is True
                findings.append(body if is_asserted else Call("=", (body, Const(value))))
        self.conditions = [each for finding in findings for each in conjuncts(self.plain(finding))]
        self.target = self.plain(question.targets[0])

    def _add(self, name: str, draw: Draw) -> None:
        draw = Draw(draw.family, tuple(map(self.plain, draw.parameters)))
        if name not in self.known:
            self.draws[name] = draw
        elif draw.family == "choice":
            self.readings.append((draw, self.audit.spec[name].states.index(self.known[name])))
        else:
            self.readings.append((draw, number(Const(self.known[name]))))

    def _decided(self, condition: Expr) -> object:
        if type(found := self.plain(condition)) is not Const:
            raise Rejected("a distribution depends on a case that the premise leaves open")
        return found.value

    def plain(self, expression: Expr) -> Expr:
        """Without definitions and known variables. A truth that is drawn is the number 1 or 0."""
        definitions = self.audit.spec.definitions
        whole = expand_definitions(
            expression, definitions, most=_MOST_EXPANDED, deepest=_DEEPEST, known=self.known
        )
        if any(name in definitions for name in names_in(whole)):
            raise Unchecked("its definitions are too long to write out")
        return rewrite(substitute(whole, {}), _numeric)

    def quantity(self) -> Expr:
        """The one that the witness names."""
        found = self.plain(self.audit.quantity(self.step.field("quantity", str)))
        match found:
            case Call("=", (Var(name) as trial, Const(1))) if self.audit.spec[name].states == TRUTHS:
                found = trial
        require(names_in(found) and self.draws.keys() >= set(names_in(found)), "the quantity has no bearing")
        return found

    @property
    def has_evidence(self) -> bool:
        return bool(self.readings or self.conditions)

    def law(self, family: str, *parameters: Exact) -> Law:
        return named(family, parameters, self.audit.spend)

    def law_of(self, draw: Draw) -> Law:
        return self.law(draw.family, *map(number, draw.parameters))

    def take_others(self, quantity: Expr) -> list[Expr]:
        """Removes the conditions that are about more than the quantity, for a rule to account for."""
        others = [each for each in self.conditions if in_terms_of(quantity, each) is None]
        self.conditions = [each for each in self.conditions if each not in others]
        return others


def _numeric(part: Expr) -> Expr | None:
    def is_trial(term: Expr) -> bool:
        return type(term) is Is and len(term.states) == 1 and type(term.states[0]) is bool

    if type(part) is Is and is_trial(part):
        return Call("=", (Var(part.name), Const(int(part.states[0] is True))))
    if type(part) is Call and part.op in ("count", "+"):
        heads = [term.name for term in part.args if type(term) is Is and is_trial(term) and term.states[0]]
        if len(heads) == len(part.args):
            return Call("+", tuple(map(Var, heads)))
    return None


def number(expression: Expr) -> ExactNumber:
    """A parameter or a value that has to be known."""
    value = expression.value if type(expression) is Const else None
    if not isinstance(value, (int, Fraction, reals.Real)):
        raise Rejected(f"the rule needs {expression} to be a known number")
    return value if isinstance(value, reals.Real) else Fraction(value)


def in_terms_of(quantity: Expr, expression: Expr) -> Expr | None:
    """The expression with `QUANTITY` as its only variable, if it reads the others only through that."""
    base = linear(quantity) or {}
    pivot = next(filter(None, base), None)

    def affine(form: Polynomial | None) -> Expr | None:
        if not form or pivot is None or pivot not in form:
            return None
        slope = Fraction(1) * form[pivot] / base[pivot]
        rest = added((1, form), (-slope, base))
        scaled = Call("*", (Const(slope), Var(QUANTITY)))
        return None if degree(rest) else Call("+", (scaled, Const(rest.get((), 0))))

    def replaced(part: Expr) -> Expr | None:
        if part == quantity:
            return Call("=", (Var(QUANTITY), Const(1))) if is_truth(quantity) else Var(QUANTITY)
        if type(part) is Call and part.op in COMPARISONS and (gap := affine(linear(Call("-", part.args)))):
            return Call(part.op, (gap, Const(0)))
        return affine(linear(part))

    found = rewrite(expression, replaced)
    return found if set(names_in(found)) <= {QUANTITY} else None


class Unsolved(Exception):
    """The checker cannot list the places at which an event changes."""


def _meetings(side: Expr, level: ExactNumber) -> Iterator[ExactNumber]:
    """Every place at which an expression in the quantity may reach a level, or jump past it."""
    if (form := as_polynomial(side, 2)) is not None:
        c, b, a = (form.get((QUANTITY,) * order, 0) for order in range(3))
        c = Fraction(1) * c - level
        if a and (discriminant := b * b - 4 * a * c) >= 0:
            yield from ((sign * reals.sqrt(discriminant) - Fraction(1) * b) / (2 * a) for sign in (1, -1))
        elif b and not a:
            yield -c / b
        return
    levels: list[Exact]
    match side:
        case Call("min" | "max", options):
            yield from (place for option in options for place in _meetings(option, level))
            return
        case Call("abs" | "neg", (inner,)):
            levels = [level, -level]
        case Call("exp", (inner,)):
            levels = [reals.log(level)] if level > 0 else []
        case Call("log", (inner,)):
            levels = [0, reals.exp(level)]
        case Call("floor", (inner,)):
            levels = [math.floor(level), math.floor(level) + 1]
        case Call("^", (inner, Const(rational=exponent))) if exponent and level:
            levels = [sign * reals.power(max(level, -level), 1 / Fraction(exponent)) for sign in (1, -1, 0)]
        case Call("^", (Const(number=base), inner)) if base > 0 and base != 1:
            levels = [reals.log(level) / reals.log(base)] if level > 0 else []
        case Call("sqrt", (inner,)):
            levels = [0, level * level]
        case Call("+", (Const() as other, inner) | (inner, Const() as other)):
            levels = [level - number(other)]
        case Call("-", (inner, Const() as other)):
            levels = [level + number(other)]
        case Call("-", (Const() as other, inner)):
            levels = [number(other) - level]
        case Call("*", (Const() as other, inner) | (inner, Const() as other)) if other.value:
            levels = [level / number(other)]
        case Call("/", (inner, Const() as other)):
            levels = [level * number(other)]
        case Call("/", (Const() as other, inner)):
            levels = [0, number(other) / level] if level else [0]
        case _:
            raise Unsolved
    for each in levels:
        yield from _meetings(inner, each)


def _changes(event: Expr) -> Iterator[ExactNumber]:
    match event:
        case Const():
            pass
        case Call("and" | "or" | "not" | "implies", parts):
            for part in parts:
                yield from _changes(part)
        case Call(op, (subject, *others)) if op in RELATIONS:
            for other in others:
                if type(other) is Const:
                    yield from _meetings(subject, number(other))
                else:
                    yield from _meetings(Call("-", (subject, other)), 0)
        case _:
            raise Unsolved


def _divided(cuts: Iterable[ExactNumber], law: Law) -> Iterator[tuple[Edge, Edge, Exact]]:
    """The law's values, cut at some places: each start, its end, and a value from that start on."""
    places = set(map(settled, cuts))
    if law.is_count:
        places = {math.floor(cut) + step for cut in places for step in (0, 1)}
    inner = sorted(cut for cut in places if law.low < cut < law.high)
    for start, end in pairwise([law.low, *inner, law.high]):
        if law.is_count:
            yield start, end, start
        elif start == -math.inf:
            yield start, end, 0 if end == math.inf else end - 1
        else:
            yield start, end, start + 1 if end == math.inf else (start + end) * Fraction(1, 2)


def ranges(event: Expr, law: Law) -> list[tuple[Edge, Edge]]:
    """Where the event holds: from each start up to, but not including, its end."""
    found: list[tuple[Edge, Edge]] = []
    for start, end, inside in _divided(_changes(event), law):
        if evaluate(event, {QUANTITY: inside}):
            found.append((found.pop()[0] if found and found[-1][1] == start else start, end))
    return found


def zeros(gap: Expr, law: Law) -> Iterator[Exact]:
    for place in set(map(settled, _changes(Call("=", gap.operands)))):
        with suppress(QuestionError):  # it has no value there
            left: Exact = unsettled_value(gap, {QUANTITY: place})
            if law.low <= place <= law.high and abs(left) < _TINY:
                yield place


def linear_pieces(expression: Expr, law: Law) -> Iterator[tuple[Edge, Edge, Exact, Exact]]:
    """Each start and end between which the expression is linear, with its constant and its slope there."""
    if (form := linear(expression)) is not None:
        yield law.low, law.high, form.get((), 0), form.get((QUANTITY,), 0)
        return
    fork = next((part for part in reversed(list(parts_of(expression))) if is_call(part, *_FORKS)), None)
    tests: list[Expr]
    match fork:
        case Call("abs", (inner,)):
            options, tests = [inner, Call("neg", (inner,))], [Call("<", (inner, Const(0)))]
        case Call("if", (condition, *options)):
            tests = [condition]
        case Call(_, (*options,)):
            tests = [Call("<", pair) for pair in combinations(options, 2)]
        case _:
            raise Unsolved
    for start, end, inside in _divided((cut for test in tests for cut in _changes(test)), law):
        world = {QUANTITY: inside}
        if fork.op == "if":
            option = options[not evaluate(tests[0], world)]
        else:
            option = next(each for each in options if evaluate(each, world) == evaluate(fork, world))
        chosen = substitute(expression, {fork: option})
        yield from linear_pieces(chosen, law._replace(low=start, high=end))
