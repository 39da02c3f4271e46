"""Calculations on answers, such as `P(a | b) - P(a)`.

While one is read, each question in it stands for a continuous variable of its own. So everything that the
language does with numbers can be done with answers.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import islice

from ponder.core.expressions import Call, Const, Expr, Question, Var, names_in, rewrite, show_name
from ponder.core.expressions.questions import Calculation
from ponder.core.model import Free, Variable
from ponder.errors import PonderError
from ponder.language.functions import read_call
from ponder.language.kinds import NUMBER, TRUTH, kind_of, mismatch, read
from ponder.language.parser import QuestionNode
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode, Clause, ConstantNode, EachNode, SyntaxNode, children
from ponder.language.values import NUMBERS, Guarded, Meaning, as_expression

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
    """The outermost questions among and below the nodes, in the order of the text."""
    return sorted(
        (node for node in _outside_questions(nodes) if type(node) is QuestionNode), key=lambda n: n.at
    )


def _outside_questions(nodes: list[SyntaxNode]) -> list[SyntaxNode]:
    found, level = list[SyntaxNode](), nodes
    while level:
        found += dict.fromkeys(level)
        level = [
            child
            for node in dict.fromkeys(level)
            if type(node) is not QuestionNode
            for child in children(node)
        ]
    return list(dict.fromkeys(found))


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
        scope.bound, scope.steps = outer.bound, outer.steps
        question = resolve(scope, node)
        outer.steps = scope.steps
        if question.kind in ("distribution", "table"):
            hint = "pick one state of the variable, as in P(x = 1 | y = 2)"
            raise PonderError(f"{str(question)[:80]} is a table, where a number is needed", hint=hint)
        if question.kind != "calculation":
            return stand_in(question)
        inner = [stand_in(part.under(question.premise)) for part in question.calculation.parts]
        return _with_names(question.calculation.formula, lambda place: inner[int(place)])

    outer.handlers = {**scope.handlers, QuestionNode: read_part, CallNode: _read_call}
    bound = scope.bound
    try:
        formula = read(outer, whole.targets[0], _as_number_or_truth)
    finally:
        scope.bound = bound
    names = [name for name in names_in(formula) if name not in scope.constants]  # a symbol keeps its name
    places = {name: Var(str(place)) for place, name in enumerate(names)}
    if stray := [show_name(name) for name in places if name not in parts]:
        hint = f"outside a question's brackets, use an answer, such as E({stray[0]})"
        raise scope.source.error(f"{stray[0]} is a variable, and has no one value", whole.at, hint)
    calculation = Calculation(
        _with_names(formula, lambda name: places.get(name, Var(name))),
        tuple(parts[name] for name in places),
        _wording(scope, whole),
    )
    return Question("calculation", (calculation,))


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
    if call.function not in ("min", "max") or [*map(type, call.arguments)] != [EachNode] or call.named:
        return read_call(scope, call)
    members = scope.value(call.arguments[0])
    if type(members) is not Guarded or not all(type(item) in NUMBERS for item in members.items):
        return read_call(scope, CallNode(call.at, call.function, [ConstantNode(call.at, members)], {}))
    ranked = sorted(zip(*members), key=lambda pair: pair[0], reverse=call.function == "max")
    return Call(
        "first", tuple(part for item, guard in ranked for part in (as_expression(guard), Const(item)))
    )


def _wording(scope: Scope, whole: QuestionNode) -> tuple[str, ...]:
    """The text as it was typed, on one line. No premise is put inside a loop that hides one of its names."""
    nodes = _outside_questions(whole.targets)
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
