"""A model's text, with other values written in for some constants."""

from __future__ import annotations

from collections.abc import Mapping

from ponder.core.expressions import ExactNumber, show_exactly, show_name
from ponder.errors import ModelError, listing
from ponder.language.lexer import END, NEWLINE, ModelSource
from ponder.language.models.compiler import ModelCompiler
from ponder.language.models.statements import read_script
from ponder.language.parser import Parser


def with_overrides(text: str, overrides: Mapping[str, ExactNumber]) -> str:
    source = ModelSource(text, ModelError)
    compiler = ModelCompiler(source, read_script(Parser(source)), overrides)
    compiler.compile()
    members, starts = [compiler.scope.declared[name] for name in overrides], list(source.offsets())
    if looped := [member.names[0] for member in members if member.bound]:
        raise ModelError(f"a loop defines {listing(looped)}, so the text cannot hold another value for it")
    for member in sorted(members, key=lambda member: -member.statement.at):
        (name,), first = member.names, member.statement.at
        last = next(at for at in range(first, len(starts)) if source.tokens[at + 1] in (END, NEWLINE, ";"))
        line = f"{show_name(name)} := {show_exactly(overrides[name])}"
        text = text[: starts[first]] + line + text[starts[last] + len(source.tokens[last]) :]
    return text
