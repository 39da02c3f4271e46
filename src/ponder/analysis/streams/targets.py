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
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.expressions.questions import DERIVED_KINDS, Calculation
from ponder.core.expressions.steps import with_names
from ponder.core.model import Spec
from ponder.core.numbers.decimals import as_float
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
        if variable is None:
            yield parse_question(name, timeline.columns)
        else:
            yield Question("distribution", (Var(variable.name),))


class Readout:
    """Some questions about a step, as `targets` for its stage and as columns under `headings`.

    With `best`, a column has the target's value on the likeliest path.
    """

    def __init__(self, timeline: Timeline, questions: Sequence[Question], best: bool) -> None:
        self.spec, self.best, key = timeline.columns, best, timeline.key_of.__getitem__
        questions = list(dict.fromkeys(questions))
        self.names = [names_in(*question.targets) for question in questions]
        self._parts = [self._part(question, names) for question, names in zip(questions, self.names)]
        self.headings = [heading for part in self._parts for heading in part.headings]
        scopes = (tuple(map(key, part.scope)) for part in self._parts if isinstance(part, _Listed))
        forms = (with_names(part.form, key) for part in self._parts if isinstance(part, _Normal))
        self.targets = Targets(tuple(scopes), tuple(forms))

    def _part(self, question: Question, names: Names) -> _Listed | _Normal:
        expression, is_listed = question.targets[0], all(self.spec[name].states for name in names)
        path, is_plain = (
            (f"likeliest({expression})",),
            len(question.targets) == 1 and not str(question.premise),
        )
        if is_plain and is_listed and question.kind not in DERIVED_KINDS:
            target, values = target_of(question, self.spec), values_over(expression, names, self.spec)
            return _Listed(names, target, values, path if self.best else target.headings)
        if is_plain and not is_listed:
            match question.kind, expression:
                case "distribution" | "expectation", _ if self.best:
                    return _Normal(expression, ("E",), path)
                case "distribution", _:
                    return _Normal(expression, ("E", "SD"), (f"E({expression})", f"SD({expression})"))
                case "expectation" | "variance", _:
                    return _Normal(expression, (str(question).partition("(")[0],), (str(question),))
                case "calculation", Calculation(parts=(Question("variance", (form,)),)) if (
                    str(question) == f"SD({form})"
                ):
                    return _Normal(form, ("SD",), (str(question),))
                case "probability", Call(op, sides) if op in ORDERS:
                    return _Normal(Call("-", sides), (op,), (str(question),))
        raise QuestionError(
            f"cannot follow {question}",
            hint="a target is a variable, a proposition or E(...), with no bar; of a linear expression "
            "in normal variables, it is E(...), SD(...), Var(...) or one inequality",
        )

    def blank(self, count: int) -> list[np.ndarray]:
        """Room for each question's `tables`."""
        return [np.empty((count, len(part.headings))) for part in self._parts]

    def columns(self, tables: list[np.ndarray]) -> Iterator[np.ndarray]:
        for part, table in zip(self._parts, tables):
            if self.best and isinstance(part, _Listed):
                values = [v if isinstance(v, (int, str)) else as_float(v) for v in part.values]  # type: ignore[arg-type]
                is_absent = np.isnan(table)
                table = as_column([*values, None] if is_absent.any() else values)[
                    np.where(is_absent, -1, table).astype(int)
                ]
            yield from table.T

    def tables(self, block: Block) -> Iterator[np.ndarray]:
        """Each question's columns, where a path is still the indices of its values."""
        posteriors, moments = block.posteriors(), block.moments()
        for part in self._parts:
            if isinstance(part, _Normal):
                means, sds = next(moments).T
                yield np.column_stack([_statistic(name, means, sds) for name in part.statistics])
            elif self.best:
                table = next(posteriors)
                yield table @ np.arange(table.shape[1])[:, None]
            else:
                yield part.target.read(next(posteriors), part.values)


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
