"""What every part of `Model` builds on: the model's data, its solver, and the reading of questions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from ponder.api.given import read_given
from ponder.core.expressions import Premise, Question
from ponder.core.model import Spec
from ponder.inference.solver import Solver
from ponder.runtime.inputs import MODEL, keeping_inputs, note_input

if TYPE_CHECKING:
    from ponder.api.reports import Learning

_REMEMBERED_QUESTIONS, _LONGEST_REMEMBERED = 64, 1000


def _parse(spec: Spec, text: str) -> Question:
    from ponder.language import parse_question

    return parse_question(text, spec)


class Core:
    spec: Spec
    solver: Solver
    learning: Learning | None
    """How the model was learnt, if it came from `learn` or `naive_bayes`."""
    _file: str
    _parsed: Callable[[str], Question]

    def __init__(self, spec: Spec, learning: Learning | None = None, file: str = "") -> None:
        parsed = lru_cache(_REMEMBERED_QUESTIONS)(partial(_parse, spec))
        self.__dict__.update(spec=spec, solver=Solver(spec), learning=learning, _file=file, _parsed=parsed)

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"a model never changes, so its {name} cannot be set or deleted")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self.learning, self._file)

    @contextmanager
    def _job(self) -> Iterator[None]:
        """A call that writes a file, which must be neither one that it reads nor the model's own."""
        with keeping_inputs():
            if self._file:
                note_input(self._file, MODEL)
            yield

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
