"""What every part of `Model` builds on: the model's data, its solver, and the reading of questions."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

from ponder.api.given import read_given
from ponder.engine.solver import Solver
from ponder.logic import Premise, Question
from ponder.model import Spec

_REMEMBERED_QUESTIONS, _LONGEST_REMEMBERED = 64, 1000


def _parse(spec: Spec, text: str) -> Question:
    from ponder.language import parse_question

    return parse_question(text, spec)


class Core:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.solver = Solver(spec)
        self._parsed = lru_cache(_REMEMBERED_QUESTIONS)(partial(_parse, spec))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec,)

    def premise(self, given: Any = None) -> Premise:
        """Evidence as text, as a mapping from variable to state, or as a list of those."""
        return read_given(given, self.spec)

    def question(self, text: str | Question, given: Any = None) -> Question:
        if isinstance(text, Question):
            question = text
        elif isinstance(text, str) and len(text) <= _LONGEST_REMEMBERED:
            question = self._parsed(text)
        else:
            question = _parse(self.spec, text)
        if given is None:
            return question
        return question._replace(premise=read_given([question.premise, given], self.spec))
