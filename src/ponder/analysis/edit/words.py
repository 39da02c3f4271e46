"""A renaming, made word by word in a model's text. A word may name a variable, or a state of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.analysis.edit.renaming import Renaming
from ponder.core.expressions import show_name, state_label
from ponder.core.model import Variable
from ponder.errors import ModelError
from ponder.formats.prob import state_text
from ponder.language.lexer import END, NEWLINE, ModelSource
from ponder.language.models.members import family_of
from ponder.language.models.statements import Statement, nodes_within, read_script, word_of
from ponder.language.parser import Parser
from ponder.language.syntax import (
    CallNode,
    ComparisonNode,
    ConstantNode,
    IndexNode,
    InNode,
    LeafNode,
    MapNode,
    NameNode,
    QuotedNode,
    SetNode,
    SyntaxNode,
    TextNode,
    TupleNode,
)

Mention = tuple[SyntaxNode, SyntaxNode]  # what may be a state, and the variable that it would be a state of


def spliced(text: str, changes: Sequence[tuple[int, int, str]]) -> str:
    """The text with something else from each start to its end."""
    pieces, at = [], 0
    for start, end, new in sorted(changes, key=lambda change: change[:2]):
        pieces += [text[at:start], new]
        at = end
    return "".join(pieces) + text[at:]


def last_token(source: ModelSource, at: int) -> int:
    """The index of the last token of the statement that has this one."""
    while source.tokens[at + 1] not in (END, NEWLINE, ";"):
        at += 1
    return at


def _items(node: SyntaxNode) -> list[SyntaxNode]:
    return node.items if isinstance(node, (SetNode, TupleNode)) else [node]


def _keys(node: SyntaxNode | None, owners: Sequence[SyntaxNode]) -> Iterator[Mention]:
    for key, _ in node.entries if type(node) is MapNode else ():
        yield from zip(_items(key), owners)


def _in_expression(node: SyntaxNode) -> Iterator[Mention]:
    match node:
        case ComparisonNode(left=left, right=right):
            yield from ((right, left), (left, right))
        case InNode(left=left, right=right):
            yield from ((item, left) for item in _items(right))
        case IndexNode(base=base, indices=indices):
            yield from _keys(base, indices)
        case CallNode(named={"given": given, "rows": rows}):
            yield from _keys(rows, _items(given))
        case CallNode(named={"causes": MapNode(entries=causes)}):
            yield from (mention for cause, rows in causes for mention in _keys(rows, [cause]))


def _in_statement(statement: Statement) -> Iterator[Mention]:
    """The states that a statement lists for what it makes."""
    targets = statement.targets
    lists = statement.body[:1] if statement.verb == "choose" else []
    lists += [statement.attributes["finding"]] if "finding" in statement.attributes else []
    for node in nodes_within(statement.body if statement.verb == "draw" else []):
        if type(node) is CallNode and node.function == "table":
            yield from _keys(next(iter(node.arguments), None), targets)
            for states, target in zip(_items(node.named.get("states", node)), targets):
                yield from ((state, target) for state in _items(states))
        elif type(node) is CallNode and node.function != "noisy_or":
            rows = node.named.get("rows")
            lists += node.arguments[:1] + [row for _, row in (rows.entries if type(rows) is MapNode else ())]
    for node in lists:
        yield from _keys(node, targets[:1])
        if type(node) is SetNode or statement.verb != "draw" or node is statement.attributes.get("finding"):
            yield from ((state, targets[0]) for state in _items(node))


def _label(node: SyntaxNode) -> str | None:
    if type(node) is ConstantNode:
        return state_label(node.value)
    return node.text if isinstance(node, LeafNode) and type(node) is not QuotedNode else None


def reworded(text: str, renaming: Renaming) -> str:
    """The caller checks that the result says what was meant."""
    spec, source = renaming.spec, ModelSource(text, ModelError)
    script = read_script(Parser(source))
    roots: list[SyntaxNode] = [asked for asked, _ in script.questions]
    for statement in script.statements:
        roots += [*statement.targets, *statement.body, *statement.clauses, *statement.attributes.values()]
    nodes = list(nodes_within(roots))
    families = {family_of(variable.name): variable for variable in spec.visible}

    def variable_of(node: SyntaxNode) -> Variable | None:
        return None if type(node) is TextNode else spec.find(word_of(node)) or families.get(word_of(node))

    mentions = [mention for node in nodes for mention in _in_expression(node)]
    mentions += [mention for statement in script.statements for mention in _in_statement(statement)]
    owners = {
        node.at: variable
        for node, owner in mentions
        if (variable := variable_of(owner)) and _label(node) in variable.index_by_label
    }
    # Elsewhere, a word is taken for a state if all the variables that have it rename it alike.
    fates: dict[str, set[str]] = {}
    for variable in spec.variables:
        for state in variable.states:
            if isinstance(state, str) and state not in families and state not in spec.constants:
                new = renaming.states.get(variable.name, {}).get(state, state)
                fates.setdefault(state, set()).add(state_text(new) if new != state else "")
    words = {}
    for node in nodes:
        if (label := _label(node)) is not None and node.at in owners:
            owner = owners[node.at]
            state = owner.states[owner.index_by_label[label]]
            if state_label(new := renaming.states.get(owner.name, {}).get(state, state)) != label:
                words[node.at] = state_text(new)
        elif (
            isinstance(node, (NameNode, TextNode))
            and len(fate := fates.get(node.text, ())) == 1
            and all(fate)
        ):
            word = min(fate)
            words[node.at] = f'"{word}"' if type(node) is TextNode and word.isidentifier() else word
        elif isinstance(node, (NameNode, QuotedNode)):
            named = spec.find(node.text)
            if name := renaming.families.get(node.text) or (named and renaming.names.get(named.name)):
                words[node.at] = show_name(name)
    starts = list(source.offsets())
    return spliced(
        source.text, [(starts[at], starts[at] + len(source.tokens[at]), w) for at, w in words.items()]
    )
