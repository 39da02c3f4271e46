"""What a model says of each case's target, beside the truth."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ponder.analysis.evaluate.cases import HeldCases
from ponder.analysis.score.job import ScoreJob, ScoreRequest
from ponder.core.expressions import Kind, Question, Var, least_exact, show_name
from ponder.core.model import Variable
from ponder.errors import DataError, Place, PonderError, listing
from ponder.formats.datasets.cells import BLANK
from ponder.formats.datasets.evidence import Column, EvidenceReader, place_of
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.formats.datasets.weights import row_weights
from ponder.inference.solver import Solver
from ponder.runtime.progress import progress

_MOST_DEALT = 2**53


class Task(NamedTuple):
    """The `target` is predicted from every column but its own, the `weight` and those to `ignore`."""

    target: Variable
    weight: str | None = None
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()

    @property
    def unused(self) -> list[str]:
        return [*self.ignore, *([] if self.weight is None else [self.weight])]


class Predictions(NamedTuple):
    """`chances[case, state]` is NaN where the evidence is impossible, and `truths` BLANK where unknown."""

    chances: np.ndarray
    truths: np.ndarray
    weights: np.ndarray
    kind: Kind = "exact"

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        chances, truths, weights, kinds = zip(*parts)
        return cls(np.vstack(chances), np.hstack(truths), np.hstack(weights), least_exact(kinds))


class _UnwrittenScores(ScoreJob):
    is_written = False  # so a column may be called `kind` or `impossible`


def posteriors(solver: Solver, table: Dataset, task: Task) -> Iterator[tuple[Chunk, np.ndarray, Kind]]:
    """Each chunk, the target's distribution in each of its rows, and how far those can be trusted."""
    question, count = Question("distribution", (Var(task.target.name),)), len(task.target.states)
    job = _UnwrittenScores(solver, table, ScoreRequest([question], keep=task.unused, missing=task.missing))
    job.reader.option = "ignore"
    for chunk, columns in job.run():
        kinds = columns[count].tolist() if "kind" in job.headings else []
        yield chunk, np.column_stack(columns[:count]), least_exact(["exact", *set(kinds)])


def _truth_reader(
    solver: Solver, table: Dataset, task: Task
) -> Callable[[Chunk], tuple[np.ndarray, np.ndarray]]:
    reader = EvidenceReader(solver.spec, table, task.unused, "ignore", task.missing)
    own: list[Column] = [column for column in reader.columns if column.variable.name == task.target.name]
    if not own:
        headings = (heading for place, heading in enumerate(table.header) if place not in reader.kept)
        raise DataError(
            f"no column holds the true values of {show_name(task.target.name)}",
            Place(file=table.name),
            f"the columns in use are {listing(headings)}",
        )
    place = None if task.weight is None else place_of(task.weight, table)
    return lambda chunk: (reader.states(chunk, own)[:, 0], row_weights(chunk, place))


def predict(solver: Solver, table: Dataset, task: Task) -> Predictions:
    read = _truth_reader(solver, table, task)
    scored = posteriors(solver, table, task)
    return Predictions.joined([Predictions(found, *read(chunk), kind) for chunk, found, kind in scored])


def held_out(truths: np.ndarray, weights: np.ndarray, folds: int, seed: int) -> Iterator[np.ndarray]:
    """How much of each row's weight each fold tests.

    The cases are shuffled, sorted by class and dealt in turn, so each fold has its share of every class.
    Where the weights are counts, a row's cases are dealt one by one like any others.
    """
    are_counts = (weights % 1 == 0).all() and weights.sum() < _MOST_DEALT
    counts = (weights if are_counts else weights > 0).astype(np.int64) * (truths != BLANK)
    if not isinstance(folds, Integral) or not 2 <= folds <= counts.sum():
        most = f"the number of labelled cases, {counts.sum():,}"
        raise PonderError(f"folds must be a whole number from 2 to {most}; it is {folds!r}")
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(counts))
    order = shuffled[np.argsort(truths[shuffled], kind="stable")]
    ends = np.zeros_like(counts)
    ends[order] = counts[order].cumsum()
    for fold in range(folds):
        dealt = (ends + fold) // folds - (ends - counts + fold) // folds
        yield dealt.astype(float) if are_counts else dealt * weights


def _in_all_states(found: np.ndarray, learnt: Variable, target: Variable, cases: float) -> np.ndarray:
    """A class that a fold's training cases lack gets what Laplace's rule gives it."""
    rare = 1 / (cases + len(target.states))
    chances = np.full((len(found), len(target.states)), rare)
    places = [target.state_index(state) for state in learnt.states]
    chances[:, places] = found * (1 - rare * (len(target.states) - len(places)))
    return chances


def cross_validate(
    solver: Solver, table: Dataset, task: Task, learn: Callable[[Dataset], Solver], folds: int, seed: int
) -> Predictions:
    """Each case is predicted by a model that `learn` made from the other folds."""
    read, parts = _truth_reader(solver, table, task), list[tuple[np.ndarray, np.ndarray]]()
    reader = EvidenceReader(solver.spec, table, task.unused, "ignore", task.missing)

    def checked(chunk: Chunk) -> Chunk:
        """A bad cell is found here, where its place in the file is still known."""
        if not parts:
            reader.check_header(chunk)
        reader.states(chunk, [column for column in reader.columns if column.variable.states])
        parts.append(read(chunk))
        return chunk

    cases = HeldCases.of(table._replace(chunks=map(checked, table.chunks)))
    truths, weights = map(np.concatenate, zip(*parts))
    blank = truths == BLANK
    found = [Predictions(np.zeros((blank.sum(), len(task.target.states))), truths[blank], weights[blank])]
    with progress("Cross-validating", folds if isinstance(folds, Integral) else None) as advance:
        for tested in held_out(truths, weights, folds, seed):
            left, rows = weights - tested, tested > 0
            rest = cases if task.weight is None else cases.with_column(place_of(task.weight, table), left)
            fitted = learn(rest.at(left > 0).table())
            own = task._replace(target=fitted.spec.variable(task.target.name))
            ((_, chances, kind),) = posteriors(fitted, cases.at(rows).known_to(fitted.spec).table(), own)
            chances = _in_all_states(chances, own.target, task.target, left[~blank].sum())
            found.append(Predictions(chances, truths[rows], tested[rows], kind))
            advance(1)
    return Predictions.joined(found)
