"""Calculations on answers, such as `P(a | b) - P(a)`.

While one is read, each question in it stands for a continuous variable of its own. So everything that the
language does with numbers can be done with answers.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import islice

from ponder.core.expressions import (
    Call,
    Const,
    ExactNumber,
    Expr,
    Question,
    Var,
    names_in,
    rewrite,
    show_name,
)
from ponder.core.expressions.questions import Calculation
from ponder.core.expressions.spellings import expressions_of
from ponder.core.model import Free, Variable
from ponder.errors import PonderError
from ponder.language.functions import read_call
from ponder.language.kinds import NUMBER, TRUTH, kind_of, mismatch, read
from ponder.language.parser import QuestionNode
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode, Clause, ConstantNode, EachNode, SyntaxNode, children
from ponder.language.values import NUMBERS, Guarded, Meaning, as_expression

_INNER = "\0"  # before the place of a part whose answer stands inside another; no model has such a name

Resolver = Callable[[Scope, QuestionNode], Question]


def standard_deviation(scope: Scope, asked: QuestionNode, quantity: Expr) -> Question:
    parts = (Question("variance", (quantity,)),)
    return _named(scope, asked, Call("sqrt", (Var("0"),)), parts)


def correlation(scope: Scope, asked: QuestionNode, one: Expr, other: Expr) -> Question:
    needed = [Question("covariance", (one, other)), *(Question("variance", (x,)) for x in (one, other))]
    parts = tuple(dict.fromkeys(needed))
    formula = Call("correlation", tuple(Var(str(parts.index(part))) for part in needed))
    return _named(scope, asked, formula, parts)


def _named(scope: Scope, asked: QuestionNode, formula: Expr, parts: tuple[Question, ...]) -> Question:
    """In a loop it is part of a larger calculation, which has a text of its own."""
    (opening,) = (f"{asked.head}(…",) if scope.bound else _pieces(scope, asked, {})
    return Question("calculation", (Calculation(formula, parts, (opening, " | ", ")")),))


def questions_in(nodes: list[SyntaxNode]) -> list[QuestionNode]:
    return [node for node in _descendants(nodes) if type(node) is QuestionNode]


def _descendants(nodes: list[SyntaxNode]) -> list[SyntaxNode]:
    """Each once, though the middle of `a < b < c` has two parents."""
    found, level = dict[SyntaxNode, None](), nodes
    while level:
        found |= dict.fromkeys(level)
        level = [child for node in dict.fromkeys(level) for child in children(node)]
    return list(found)


def read_calculation(scope: Scope, whole: QuestionNode, resolve: Resolver) -> Question:
    """The question that the one target of `whole` asks, without the premise that may follow it."""
    parts: dict[str, Question] = {}
    outer = copy(scope)
    outer.variables = dict(scope.variables)

    def stand_in(question: Question) -> Expr:
        name = str(question)
        while name in scope.variables:
            name += " "
        parts[name] = question
        outer.variables[name] = Variable(name, (), Free(), "real", hidden=True)
        return Var(name)

    def read_part(_: Scope, node: QuestionNode) -> Expr:
        question = resolve(outer, node)
        if question.kind in ("distribution", "table"):
            hint = "pick one state of the variable, as in P(x = 1 | y = 2)"
            raise PonderError(f"{str(question)[:80]} is a table, where a number is needed", hint=hint)
        if question.kind != "calculation":
            return stand_in(question)
        inner = [stand_in(part.under(question.premise)) for part in question.calculation.parts]
        return _with_names(question.calculation.formula, lambda place: inner[int(place)])

    outer.handlers = {**scope.handlers, QuestionNode: read_part, CallNode: _read_call}
    try:
        formula = read(outer, whole.targets[0], _as_number_or_truth)
    except PonderError as error:
        for name in parts:  # an answer is shown as a question, and not as a name
            error.message, error.hint = (
                x.replace(show_name(name), name) for x in (error.message, error.hint)
            )
        raise
    needed = [name for name in names_in(formula) if name not in scope.constants]  # a symbol keeps its name
    if stray := [show_name(name) for name in needed if name not in parts]:
        hint = f"outside a question's brackets, use an answer, such as E({stray[0]})"
        raise scope.source.error(f"{stray[0]} is a variable, and has no one value", whole.at, hint)
    for name in needed:  # it grows with the questions inside these
        needed += (
            inner
            for inner in names_in(*expressions_of(parts[name]))
            if inner in parts and inner not in needed
        )
    places = {name: str(place) for place, name in enumerate(needed)}

    def numbered(part: Expr) -> Expr | None:
        if names := names_in(part):
            if places.keys().isdisjoint(names):
                return part  # as it is, so that it keeps its spelling
            return Var(_INNER + places[part.name]) if type(part) is Var else None
        return part

    calculation = Calculation(
        _with_names(formula, lambda name: Var(places.get(name, name))),
        tuple(_rewritten(parts[name], numbered) for name in needed),
        _wording(scope, whole),
    )
    return Question("calculation", (calculation,))


def _rewritten(question: Question, replace: Callable[[Expr], Expr | None]) -> Question:
    targets, findings = (
        tuple(rewrite(x, replace) for x in each) for each in (question.targets, question.premise.findings)
    )
    return question._replace(targets=targets, premise=question.premise._replace(findings=findings))


def filled_in(part: Question, value_of: Callable[[Expr], ExactNumber]) -> Question:
    """A part of a calculation, with numbers for the questions inside it. `value_of` takes a formula in the
    calculation's own terms."""

    def answered(each: Expr) -> Expr | None:
        if (names := names_in(each)) and all(name.startswith(_INNER) for name in names):
            return Const(value_of(_with_names(each, lambda name: Var(name.removeprefix(_INNER)))))
        return None

    is_nested = any(name.startswith(_INNER) for name in names_in(*expressions_of(part)))
    return _rewritten(part, answered) if is_nested else part


def _with_names(formula: Expr, replacement: Callable[[str], Expr]) -> Expr:
    return rewrite(formula, lambda part: replacement(part.name) if type(part) is Var else None)


def _as_number_or_truth(scope: Scope, value: Meaning) -> Expr:
    if kind_of(scope, value) not in (NUMBER, TRUTH):
        raise mismatch(
            scope, value, "a number or a comparison", "use min, max, sum or count on several answers"
        )
    return as_expression(value)


def _read_call(scope: Scope, call: CallNode) -> Meaning:
    """The least of the numbers that pass a test is the first to pass it, so later ones need no answer."""
    if (
        call.function not in ("min", "max")
        or not questions_in(call.arguments)
        or [*map(type, call.arguments)] != [EachNode]
        or call.named
    ):
        return read_call(scope, call)
    members = scope.value(call.arguments[0])
    is_fixed = type(members) is Guarded and all(type(item) in NUMBERS for item in members.items)
    if not is_fixed or not scope.spec.by_name.keys().isdisjoint(
        names_in(*map(as_expression, members.guards))
    ):
        return read_call(scope, CallNode(call.at, call.function, [ConstantNode(call.at, members)], {}))
    ranked = sorted(zip(*members), key=lambda pair: pair[0], reverse=call.function == "max")
    return Call(
        "first", tuple(part for item, guard in ranked for part in (as_expression(guard), Const(item)))
    )


def _wording(scope: Scope, whole: QuestionNode) -> tuple[str, ...]:
    """The text as it was typed, on one line. No premise is put inside a loop that hides one of its names."""
    nodes = _descendants(whole.targets)
    hides = any(
        scope.knows(name) or scope.has_family(name) for n in nodes if type(n) is Clause for name in n.names
    )
    joints = (
        {} if hides else {node.end: ", " if node.given else " | " for node in questions_in(whole.targets)}
    )
    return _pieces(scope, whole, joints)


def _pieces(scope: Scope, whole: QuestionNode, joints: dict[int, str]) -> tuple[str, ...]:
    """The text up to the bar, with a joint before each token that has one."""
    tokens, pieces, end = scope.source.tokens, [""], None
    for at, offset in enumerate(islice(scope.source.offsets(), whole.at, whole.bar), whole.at):
        if at in joints:
            pieces += [joints[at], ""]
        pieces[-1] += " " * (end is not None and offset > end) + tokens[at]
        end = offset + len(tokens[at])
    return tuple(pieces)
