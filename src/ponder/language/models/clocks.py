"""Which loops of a model run through time."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ponder.language.models.members import index_shift
from ponder.language.models.statements import Script, Statement, word_of
from ponder.language.syntax import Clause, EachNode, IndexNode, NameNode, RangeNode, SyntaxNode, nodes_within

Number = Callable[[SyntaxNode], float]  # the end of a range, or NaN if that depends on another loop
_Axis = tuple[str, int]  # a family, and the place of one of its indices


def _ranges(statement: Statement) -> list[tuple[Clause, RangeNode]]:
    clauses = statement.clauses if statement.verb in ("draw", "define", "choose") else []
    return [(c, c.operand) for c in clauses if len(c.names) == 1 and type(c.operand) is RangeNode]


def endless_clocks(script: Script) -> dict[Statement, Clause]:
    """The loops that end in `inf`, unless the model has that name for something else."""
    clocks = {
        statement: clause
        for statement in script.statements
        for clause, ends in reversed(_ranges(statement))
        if type(ends.right) is NameNode and ends.right.text == "inf"
        if not any("inf" in other.names for other in statement.clauses[: statement.clauses.index(clause)])
    }
    targets = (target for s in script.statements for target in s.targets if type(target) is not IndexNode)
    return {} if not clocks or "inf" in (word_of(target).casefold() for target in targets) else clocks


def _axes(nodes: list[SyntaxNode], word: str) -> Iterator[tuple[_Axis, int]]:
    """Each index that is a loop's name, with what is added to that. An inner loop may start from it."""
    offsets = {word: 0}
    for node in nodes_within(nodes):
        for clause in node.clauses if isinstance(node, EachNode) else ():
            low = index_shift(clause.operand.left) if type(clause.operand) is RangeNode else None
            offsets |= dict.fromkeys(clause.names, low[1]) if low and low[0] == word else {}
        for place, shift in enumerate(map(index_shift, node.indices if type(node) is IndexNode else ())):
            if shift and shift[0] in offsets:
                yield (word_of(node), place), shift[1] + offsets[shift[0]]


def _is_taken_over(
    statement: Statement, clause: Clause, ends: RangeNode, script: Script, number: Number
) -> bool:
    """Whether another loop goes on with the statement's family after its range has ended."""
    family, last = word_of(statement.targets[0]), number(ends.right)
    others = (s for s in script.statements if s is not statement and family in map(word_of, s.targets))
    return any(
        number(later.left) > last and _places(other, rival) == _places(statement, clause)
        for other in others
        for rival, later in _ranges(other)
    )


def _places(statement: Statement, clause: Clause) -> set[int]:
    return {place for (_, place), _ in _axes(statement.targets, clause.names[0])}


def finite_clocks(script: Script, number: Number) -> dict[Statement, Clause]:
    """The loops whose rule looks back, or else the model's last loop, and those that share their families.

    Where two loops of a statement look back, time is the one named t, or else the last.
    """
    made = {word_of(target) for statement in script.statements for target in statement.targets}
    axes = {
        (statement, clause): [
            use for use in _axes([*statement.targets, *statement.body], clause.names[0]) if use[0][0] in made
        ]
        for statement in script.statements
        for clause, ends in sorted(_ranges(statement), key=lambda pair: pair[0].names == ["t"])
        if not _is_taken_over(statement, clause, ends, script, number)
    }
    clocks = dict(loop for loop, uses in axes.items() if len({shift for _, shift in uses}) > 1)
    clocks = clocks or dict(list(axes)[-1:])
    while True:
        timed = {axis for loop in clocks.items() for axis, _ in axes[loop]}
        more = dict(
            loop for loop, uses in axes.items() if loop[0] not in clocks and any(a in timed for a, _ in uses)
        )
        if not more:
            return clocks
        clocks |= more


def without_summaries(script: Script, clocks: dict[Statement, Clause]) -> Script:
    """The statements that make the families in time, what those need, and what does not depend on them."""
    makers = [s for s in script.statements if s.verb in ("draw", "define", "choose")]
    makes = {s: set(map(word_of, s.targets)) for s in makers}
    reads = {s: set(map(word_of, nodes_within([*s.body, *s.clauses, *s.targets]))) for s in makers}
    needed = {word for statement in clocks for word in makes[statement]}
    affected = set(needed)
    for words, given, taken in ((needed, makes, reads), (affected, reads, makes)):
        while more := {word for s in makers if given[s] & words for word in taken[s]} - words:
            words |= more
    return Script(script.name, [s for s in makers if makes[s] & needed or not makes[s] & affected])
