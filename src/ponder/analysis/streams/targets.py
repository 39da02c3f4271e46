"""What is asked at each step, and the columns that answer it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ponder.analysis.score.scorer import Target, target_of
from ponder.analysis.streams.blocks import Block
from ponder.analysis.streams.factors import grid, values_of
from ponder.analysis.streams.stages import Targets
from ponder.analysis.streams.timeline import Names, Timeline, heading_of
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import OPERATIONS, ORDERS, Call, Expr, Question, Value, Var, names_in
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.expressions.questions import DERIVED_KINDS
from ponder.core.expressions.steps import with_names
from ponder.core.model import Spec
from ponder.errors import QuestionError
from ponder.language import parse_question


def values_over(expression: Expr, names: Names, spec: Spec) -> list[Value]:
    """The expression's value in each combination of the variables' states."""
    cells = grid([spec[name] for name in names])
    column = evaluate_columns(expression, {name: values_of(spec[name], cells[name]) for name in names})
    return np.broadcast_to(column, math.prod(len(spec[name].states) for name in names)).tolist()


def questions_in(text: str, timeline: Timeline) -> Iterator[Question]:
    """A name asks for a distribution, and that of a family with several members at each step, for each."""
    members = timeline.process.families.get(text) or [text]
    for name in map(heading_of, members):
        variable = timeline.columns.find(name)
        yield (
            Question("distribution", (Var(variable.name),))
            if variable
            else parse_question(name, timeline.columns)
        )


class Readout:
    """Some questions about a step, as `targets` for its stage and as columns under `headings`.

    With `best`, a column has the target's value on the likeliest path.
    """

    def __init__(self, timeline: Timeline, questions: Sequence[Question], best: bool) -> None:
        self.spec, self.best, self.key_of = timeline.columns, best, timeline.key_of
        questions = list(dict.fromkeys(questions))
        self.names = [names_in(*question.targets) for question in questions]
        self._parts = [self._part(question, names) for question, names in zip(questions, self.names)]
        self.headings = [heading for part in self._parts for heading in part.headings]
        self.targets = Targets(
            tuple(
                tuple(map(self.key_of.__getitem__, p.scope)) for p in self._parts if isinstance(p, _Listed)
            ),
            tuple(with_names(p.form, self.key_of.__getitem__) for p in self._parts if isinstance(p, _Normal)),
        )

    def _part(self, question: Question, names: Names) -> _Listed | _Normal:
        expression, is_listed = question.targets[0], all(self.spec[name].states for name in names)
        if is_listed and question.kind not in DERIVED_KINDS:
            target, values = target_of(question, self.spec), values_over(expression, names, self.spec)
            return _Listed(
                names, target, values, (f"likeliest({expression})",) if self.best else target.headings
            )
        if not is_listed and not str(question.premise) and len(question.targets) == 1:
            match question.kind, expression:
                case "distribution" | "expectation", _ if self.best:
                    return _Normal(expression, ("E",), (f"likeliest({expression})",))
                case "distribution", _:
                    return _Normal(expression, ("E", "SD"), (f"E({expression})", f"SD({expression})"))
                case "expectation", _:
                    return _Normal(expression, ("E",), (str(question),))
                case "variance", _:
                    return _Normal(expression, ("Var",), (str(question),))
                case "probability", Call(op, sides) if op in ORDERS:
                    return _Normal(Call("-", sides), (op,), (str(question),))
        raise QuestionError(
            f"cannot follow {question}",
            hint="a target is a variable, a proposition or E(...); of normal variables, it is a variable "
            "(for its mean and SD), or E(...), Var(...) or one inequality of a linear expression",
        )

    def blank(self, count: int) -> list[np.ndarray]:
        """Room for the columns."""
        are_objects = (self.best and isinstance(p, _Listed) for p in self._parts for _ in p.headings)
        return [np.empty(count, object if is_object else float) for is_object in are_objects]

    def columns(self, block: Block) -> Iterator[np.ndarray]:
        assert block.passes
        finite, normal = block.passes
        posteriors, moments = finite.posteriors(), iter(normal.moments() if normal else ())
        for part in self._parts:
            if isinstance(part, _Normal):
                means, sds = next(moments).T
                yield from (_statistic(name, means, sds) for name in part.statistics)
                continue
            table = next(posteriors)
            if self.best:
                places = np.where(np.isnan(table[:, 0]), -1, table.argmax(axis=1))
                yield np.array([*part.values, None], object)[places]
            else:
                yield from part.target.read(table, part.values).T


class _Listed(NamedTuple):
    scope: Names
    target: Target
    values: list[Value]
    headings: tuple[str, ...]


class _Normal(NamedTuple):
    form: Expr
    statistics: tuple[str, ...]
    headings: tuple[str, ...]


def _statistic(name: str, means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """A moment of a normal variable, or the probability that it stands in some order to 0."""
    if name not in ORDERS:
        return {"E": means, "SD": sds, "Var": sds**2}[name]
    with np.errstate(divide="ignore", invalid="ignore"):
        tail = np.exp(FAMILIES["normal"].log_tails(0.0, means, sds)[name[0] == ">"])
    return np.where(sds == 0, OPERATIONS[name](means, 0), tail)
