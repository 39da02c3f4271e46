"""A model's observations, as its text has them."""

from __future__ import annotations

from itertools import count, takewhile

from ponder.errors import PonderError
from ponder.language.lexer import END, NEWLINE, ModelSource
from ponder.language.models.statements import read_script
from ponder.language.parser import Parser
from ponder.language.spellings import LONGEST_SEARCHED


def looped_observations(model: str) -> list[str]:
    """What a short model observes, as each statement has it, if one of those statements has a loop."""
    if len(model) > LONGEST_SEARCHED:
        return []
    source = ModelSource(model, PonderError)
    statements = [each for each in read_script(Parser(source)).statements if each.verb == "observe"]
    if not any(statement.clauses for statement in statements):
        return []
    spans = (
        takewhile(lambda at: source.tokens[at] not in (END, NEWLINE, ";"), count(s.at + 1))
        for s in statements
    )
    return [
        "".join(" " * source.follows_space(at) + source.tokens[at] for at in span).strip() for span in spans
    ]
