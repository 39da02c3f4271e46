"""A model's text as a list of statements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ponder.language.lexer import END, NEWLINE
from ponder.language.parser import COMPARISON, Parser
from ponder.language.questions import Asked, is_question_line, read_question_line
from ponder.language.syntax import (
    Clause,
    ComparisonNode,
    IndexNode,
    InNode,
    NameNode,
    NumberNode,
    QuotedNode,
    SetNode,
    SyntaxNode,
    TextNode,
    TupleNode,
    nodes_within,
)

VERSION = 1

_FORMS = "a statement is x ~ DISTRIBUTION, x := VALUE, observe ..., choose ..., maximize ... or P(...)"
_VERBS = {
    **{verb: verb for verb in ("observe", "choose", "maximize", "minimize", "weigh", "describe")},
    "maximise": "maximize",
    "minimise": "minimize",
}
_SIGNS = {"~": "draw", "∼": "draw", ":=": "define", "≔": "define"}


@dataclass(eq=False)
class Statement:
    """`targets` are the names that it makes or describes; `body` is what stands right of its sign or verb."""

    verb: str
    at: int
    targets: list[SyntaxNode]
    body: list[SyntaxNode]
    clauses: list[Clause]
    attributes: dict[str, SyntaxNode]


@dataclass
class Script:
    """`questions` have the span of their tokens."""

    name: str = ""
    statements: list[Statement] = field(default_factory=list)
    questions: list[tuple[Asked, range]] = field(default_factory=list)


def read_script(parser: Parser) -> Script:
    script = Script()
    while parser.tokens[parser.at] != END:
        if not parser.take(";") and not parser.take(NEWLINE):
            _read_line(parser, script)
            if parser.tokens[parser.at] not in (END, NEWLINE, ";"):
                hint = parser.source.comma_hint(
                    parser.at, "is an operator missing? Each statement has its own line"
                )
                raise parser.unexpected("the end of the line", hint)
    return script


def _read_line(parser: Parser, script: Script) -> None:
    start = parser.at
    word, following = parser.tokens[start : start + 2]
    is_name = following in _SIGNS or following in (",", "[")
    if not (word in _VERBS and not is_name) and is_question_line(parser):
        script.questions.append((read_question_line(parser), range(start, parser.at)))
    elif word in ("version", "model") and not is_name and following != "=":
        _read_heading(parser, script)
    elif word in _VERBS and not is_name:
        parser.at += 1
        script.statements.append(_verb_statement(parser, _VERBS[word], start))
    else:
        script.statements.append(_sign_statement(parser))


def _read_heading(parser: Parser, script: Script) -> None:
    is_version = parser.take("version") or not parser.take("model")
    leaf = parser.leaf(parser.at)
    if not isinstance(leaf, (NumberNode, TextNode)) or is_version != (type(leaf) is NumberNode):
        raise parser.unexpected("a number" if is_version else "a text", 'write: version 1, or model "Asia"')
    if not is_version:
        script.name = leaf.text
    elif leaf.text != str(VERSION):
        message = (
            f"this model is in version {leaf.text[:20]} of the language; this Ponder reads version {VERSION}"
        )
        raise parser.source.error(message, parser.at, "upgrade Ponder")
    parser.at += 1


def _target(parser: Parser) -> SyntaxNode:
    at = parser.at
    if parser.leaf(at) is None:
        raise parser.unexpected("a statement", _FORMS)
    node = parser.expression(COMPARISON)
    if type(node.base if type(node) is IndexNode else node) not in (NameNode, QuotedNode):
        hint = f"{_FORMS}; an index goes in square brackets, and a name with signs in backticks"
        raise parser.source.error("expected a name here", at, hint)
    return node


def _finished(
    parser: Parser, verb: str, at: int, targets: list[SyntaxNode], body: list[SyntaxNode]
) -> Statement:
    clauses = parser.clauses()
    attributes = parser.named_arguments() if parser.take("with") else {}
    return Statement(verb, at, targets, body, clauses or parser.clauses(), attributes)


def _sign_statement(parser: Parser) -> Statement:
    at = parser.at
    targets = [_target(parser)]
    while parser.take(","):
        targets.append(_target(parser))
    sign = parser.tokens[parser.at]
    if sign not in _SIGNS:
        hint = "~ draws, := defines, and = only compares" if sign in ("=", ":", "<") else _FORMS
        raise parser.source.error("expected ~ or := after the name", parser.at, hint)
    if len(targets) > 1 and _SIGNS[sign] == "define":
        raise parser.source.error(":= defines one name at a time", targets[1].at, "give each its own line")
    parser.at += 1
    parser.is_drawing = _SIGNS[sign] == "draw"
    body, parser.is_drawing = parser.expression(), False
    return _finished(parser, _SIGNS[sign], at, targets, [body])


def _verb_statement(parser: Parser, verb: str, at: int) -> Statement:
    if verb == "observe":
        return _finished(parser, verb, at, [], parser.expressions())
    if verb == "describe":
        return _finished(parser, verb, at, [_target(parser)], [])
    if verb != "choose":
        return _finished(parser, verb, at, [], [parser.expression()])
    target = _target(parser)
    if not parser.take("∈"):
        parser.expect("in", "write: choose drill in {yes, no} knowing result")
    body = [parser.expression()]
    return _finished(
        parser, verb, at, [target], body + (parser.expressions() if parser.take("knowing") else [])
    )


def word_of(node: SyntaxNode) -> str:
    """A name or a text, or the family of a member. It is empty for any other node."""
    base = node.base if type(node) is IndexNode else node
    return base.text if isinstance(base, (NameNode, QuotedNode, TextNode)) else ""


def is_compared(statements: Sequence[Statement], maker: Statement, words: Sequence[str]) -> bool:
    """Whether what the statement draws, or what is drawn from the set it defines, is said to equal a word."""
    owners = set(map(word_of, maker.targets))
    if maker.verb == "define":
        users = (
            s
            for s in statements
            if any(type(n) is NameNode and n.text in owners for n in nodes_within(s.body))
        )
        owners = {word_of(target) for user in users if user.verb == "draw" for target in user.targets}
    sides: list[tuple[SyntaxNode, SyntaxNode]] = []
    for node in nodes_within([node for statement in statements for node in statement.body]):
        match node:
            case ComparisonNode(sign="=" | "!="):
                sides += [(node.left, node.right), (node.right, node.left)]
            case InNode(right=SetNode(items=options) | TupleNode(items=options)):
                sides += [(node.left, option) for option in options]
    return any(word_of(a) in owners and type(b) is not IndexNode and word_of(b) in words for a, b in sides)
