"""Other places for a model's variables and utilities in its drawing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ponder.analysis.edit.words import last_token, spliced
from ponder.core.expressions import show_name
from ponder.core.model import Spec, UtilityTable
from ponder.errors import ModelError
from ponder.language import parse_model
from ponder.language.lexer import ModelSource
from ponder.language.models.statements import Script, Statement, read_script, word_of
from ponder.language.parser import Parser
from ponder.language.syntax import IndexNode

Positions = Mapping[str, tuple[float, float]]


def with_positions(spec: Spec, variables: Positions, utilities: Positions) -> Spec:
    """In a text, a position changes where it stands, and a new one gets a `describe` line at the end."""
    if not spec.source:
        return spec.edited(
            variables=tuple(replace(v, position=variables.get(v.name, v.position)) for v in spec.variables),
            utilities=tuple(
                replace(u, position=utilities.get(u.name, u.position)) if isinstance(u, UtilityTable) else u
                for u in spec.utilities
            ),
            notices=(),
        )
    source = ModelSource(spec.source, ModelError)
    script, starts = read_script(Parser(source)), list(source.offsets())
    moved = {name: point for name, point in variables.items() if point != spec[name].position}
    placing = {word_of(s.targets[0]): s for s in script.statements if _places_one_variable(s)}
    wanted = [(placing[name], point) for name, point in moved.items() if name in placing]
    wanted += [(s, utilities[name]) for name, s in _utility_tables(spec, script) if name in utilities]
    changes = [_change(source, starts, statement, _point(point)) for statement, point in wanted]
    text = spliced(spec.source, changes)
    if added := [f"describe {_name(n)} with position: {_point(moved[n])}" for n in moved if n not in placing]:
        gap = [] if text.rstrip().rpartition("\n")[2].startswith("describe ") else [""]
        text = "\n".join([text.rstrip(), *gap, *added, ""])
    return parse_model(text, spec.name, overrides=spec.overrides)


def _name(name: str) -> str:
    """A member of a family is quoted, so that its line is found again."""
    return f"`{name}`" if "[" in name else show_name(name)


def _point(point: tuple[float, float]) -> str:
    return "({:.10g}, {:.10g})".format(*point)


def _places_one_variable(statement: Statement) -> bool:
    is_single = len(statement.targets) == 1 and type(statement.targets[0]) is not IndexNode
    return is_single and "position" in statement.attributes


def _utility_tables(spec: Spec, script: Script) -> Iterator[tuple[str, Statement]]:
    """Each with its statement, unless a loop makes several from one."""
    statements = [s for s in script.statements if s.verb in ("maximize", "minimize")]
    if not any(statement.clauses for statement in statements):
        yield from ((u.name, s) for u, s in zip(spec.utilities, statements) if isinstance(u, UtilityTable))


def _change(source: ModelSource, starts: list[int], statement: Statement, point: str) -> tuple[int, int, str]:
    """What gives a statement this position, in place of its own or after its other attributes."""
    tokens, parser = source.tokens, Parser(source)
    start = end = last_token(source, statement.at)
    if "position" not in statement.attributes:
        place = starts[end] + len(tokens[end])
        return place, place, f"{',' if statement.attributes else ' with'} position: {point}"
    while tokens[start - 2] != "position" or tokens[start - 1] != ":":
        start -= 1
    parser.at = start
    parser.expression()
    return starts[start], starts[parser.at - 1] + len(tokens[parser.at - 1]), point
