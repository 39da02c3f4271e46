"""What is asked at each step, and the columns that answer it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ponder.analysis.score.scorer import Target, target_of
from ponder.analysis.streams.blocks import Block
from ponder.analysis.streams.factors import grid, values_of
from ponder.analysis.streams.mixtures import Mixture, mixture_of
from ponder.analysis.streams.stages import Targets
from ponder.analysis.streams.timeline import Names, Timeline, heading_of
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import OPERATIONS, ORDERS, Call, Expr, Question, Value, Var, names_in
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.expressions.questions import DERIVED_KINDS, Calculation, least_exact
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


def spelt_out(text: str, timeline: Timeline) -> list[str]:
    """A target without its step, which may be written `t`; or for a family's name, each of its members."""
    families = timeline.process.families
    if not re.search(r"\bfor\s+t\b", text):
        text = heading_of(re.sub(r"(?<=[\[,])\s*t\s*(?=[\],])", "@", text))
    for member in re.finditer(r"(\w+)\[[^\[\]]*\]", text):
        if (keys := families.get(member[1])) and member[0].count(",") == keys[0].count(","):
            hint = "for a later step, posterior takes ahead=; for an earlier one, follow can smooth"
            advice = f"write it as {heading_of(keys[0])}, not {member[0]}"
            raise QuestionError(f"a target is about the current step: {advice}", hint=hint)
    return list(map(heading_of, families.get(text) or [text]))


def questions_in(text: str, timeline: Timeline) -> Iterator[Question]:
    """A name asks for a distribution."""
    spec = timeline.columns
    for name in spelt_out(text, timeline):
        found = spec.find(name)
        yield Question("distribution", (Var(found.name),)) if found else parse_question(name, spec)


class Readout:
    """Some questions about a step, as `targets` for its stage and as columns under `headings`.

    With `best`, a column has the target's value on the likeliest path. `keys` has the key of each name.
    """

    def __init__(
        self, timeline: Timeline, questions: Sequence[Question], keys: Mapping[str, str], best: bool = False
    ) -> None:
        self.timeline, self.best, self._key = timeline, best, keys.__getitem__
        questions = list(dict.fromkeys(questions))
        self.names = [names_in(*question.targets) for question in questions]
        self._parts = [self._part(question, names) for question, names in zip(questions, self.names)]
        self.headings = [heading for part in self._parts for heading in part.headings]
        self.widths = [len(part.headings) for part in self._parts]
        scopes = (part.scope for part in self._parts if part.scope is not None)
        forms = (part.source for part in self._parts if isinstance(part.source, Expr))
        self.targets = Targets(tuple(scopes), tuple(forms))
        self.kind = least_exact(p.source.kind for p in self._parts if isinstance(p.source, Mixture))

    def _part(self, question: Question, names: Names) -> _Part:
        spec, expression = self.timeline.columns, question.targets[0]
        path = (f"likeliest({expression})",)
        if len(question.targets) == 1 and not str(question.premise):
            if not all(spec[name].states for name in names):
                if part := self._continuous(question, path):
                    return part
            elif question.kind not in DERIVED_KINDS:
                target, scope = target_of(question, spec), tuple(map(self._key, names))
                values = values_over(expression, names, spec)
                return _Part(path if self.best else target.headings, scope, target, values)
        raise QuestionError(
            f"cannot follow {question}",
            hint="a target is a variable, a proposition or E(...), with no bar; of a linear expression "
            "in normal variables, it is E(...), SD(...), Var(...) or one inequality",
        )

    def _continuous(self, question: Question, path: Names) -> _Part | None:
        text, form = str(question), question.targets[0]
        headings, statistics = Names([text]), Names([text.partition("(")[0]])
        match question.kind, form:
            case "distribution" | "expectation", _ if self.best:
                return _Part(path, None, with_names(form, self._key), ("E",))
            case "distribution", _:
                headings, statistics = (f"E({form})", f"SD({form})"), ("E", "SD")
            case "calculation", Calculation(parts=(Question("variance", (inner,)),)) if (
                text == f"SD({inner})"
            ):
                form = inner
            case kind, _ if kind not in ("expectation", "variance", "probability"):
                return None
        form = with_names(form, self._key)
        if not self.best and (mixture := mixture_of(form, statistics, self.timeline)):
            return _Part(headings, mixture.scope, mixture)
        if isinstance(form, Call) and form.op in ORDERS and question.kind == "probability":
            return _Part(headings, None, Call("-", form.operands), (form.op,))
        return None if question.kind == "probability" else _Part(headings, None, form, statistics)

    def columns(self, tables: list[np.ndarray]) -> Iterator[np.ndarray]:
        for (_, _, source, values), table in zip(self._parts, tables):
            if self.best and isinstance(source, Target):
                is_text, is_absent = any(isinstance(value, str) for value in values), np.isnan(table)
                cells = [str(v) if is_text else v if isinstance(v, int) else as_float(v) for v in values]
                column = np.array([*cells, None], object) if is_absent.any() else as_column(cells)
                table = column[np.where(is_absent, -1, table).astype(int)]
            yield from table.T

    def tables(self, block: Block) -> Iterator[np.ndarray]:
        """Each question's columns, where a path is still the indices of its values."""
        posteriors, moments = block.posteriors(), block.moments()
        for _, _, source, values in self._parts:
            if isinstance(source, Expr):
                means, sds = next(moments).T
                yield np.column_stack([_statistic(name, means, sds) for name in values])
            elif isinstance(source, Mixture):
                yield source.read(next(posteriors), block.given.get(source.key))
            elif self.best:
                table = next(posteriors)
                yield table @ np.arange(table.shape[1])[:, None]
            else:
                yield source.read(next(posteriors), values)


class _Part(NamedTuple):
    """The columns of one question. They come from the posterior of a `scope`, whose combinations a `Target`
    takes as `values`; or they are the statistics, named in `values`, of a form in normal variables."""

    headings: tuple[str, ...]
    scope: Names | None
    source: Target | Mixture | Expr
    values: Sequence[Any] = ()


def _statistic(name: str, means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """A moment of a normal variable, or the probability that it stands in some order to 0."""
    if name not in ORDERS:
        return {"E": means, "SD": sds, "Var": sds**2}[name]
    with np.errstate(divide="ignore", invalid="ignore"):
        tail = np.exp(FAMILIES["normal"].log_tails(0.0, means, sds)[name[0] == ">"])
    return np.where(sds == 0, OPERATIONS[name](means, 0), tail)
