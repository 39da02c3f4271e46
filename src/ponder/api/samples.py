"""Worlds of equal weight, as columns or a data frame."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ponder.core.expressions import Expr, Premise, Question, State, names_in
from ponder.core.expressions.ball_columns import BallColumn
from ponder.core.expressions.columns import as_column
from ponder.core.model import Variable
from ponder.core.numbers.decimals import holds_reals
from ponder.errors import QuestionError, TooLarge, one_of
from ponder.inference.seeds import Seed, generator
from ponder.limits import MAX_SAMPLED_CELLS, MAX_SAMPLES
from ponder.runtime.extras import require
from ponder.toolbox.moves import Context, conclusion_of

if TYPE_CHECKING:
    import pandas
    import polars

    from ponder.inference.sampling.forward import Worlds
    from ponder.inference.solver import Solver

Column = TypeVar("Column")

_FRAMES = ("pandas", "polars", "numpy")


class RoughSample(UserWarning):
    """Independent samples from the posterior were out of reach, so the worlds drawn are correlated."""


def checked_count(count: int, least: int = 0) -> int:
    is_whole = isinstance(count, (int, np.integer)) or (isinstance(count, float) and count.is_integer())
    if not is_whole or isinstance(count, bool) or count < least:
        raise QuestionError(f"the number of samples must be a whole number from {least} up, not {count!r}")
    if count > MAX_SAMPLES:
        raise TooLarge(f"the number of samples is over the limit of {MAX_SAMPLES:,}")
    return int(count)


def checked_seed(seed: Seed) -> Seed:
    if not (seed is None or isinstance(seed, np.random.Generator)):
        try:
            np.random.SeedSequence(seed)
        except (TypeError, ValueError):
            raise QuestionError(f"the seed must be a whole number from 0 up, not {seed!r}") from None
    return seed


def _equal_worlds(
    solver: Solver,
    premise: Premise,
    names: Sequence[str],
    count: int,
    seed: Seed,
    read: Callable[[Worlds], Iterable[np.ndarray]],
    asked: Sequence[Expr] = (),
) -> list[np.ndarray]:
    from ponder.inference.sampling.sampler import draw_equal

    solver.identify(names_in(*asked) or names, premise)
    rng = generator(checked_seed(seed), requested=True)
    columns, warning = draw_equal(solver.trusting, premise, names, max(count, 1), rng, read, asked)
    if warning:
        warnings.warn(warning, RoughSample, stacklevel=5)
    return [column[:count] for column in columns]


def draw_columns(solver: Solver, premise: Premise, count: int, seed: Seed) -> dict[Variable, np.ndarray]:
    """The states of a variable whose states are all texts come as their indices."""
    variables, count = solver.reported(premise), checked_count(count)
    if count * len(variables) > MAX_SAMPLED_CELLS:
        message = (
            f"{count:,} worlds of {len(variables):,} variables pass the limit of {MAX_SAMPLED_CELLS:,} cells"
        )
        raise TooLarge(message, hint="draw them in several calls, with a different seed for each")

    def read(worlds: Worlds) -> Iterable[np.ndarray]:
        for variable in variables:
            small = np.min_scalar_type(len(variable.states))
            yield (
                worlds.index(variable.name).astype(small)
                if _has_texts(variable)
                else _without_reals(worlds[variable.name])
            )

    names = [variable.name for variable in variables]
    return dict(zip(variables, _equal_worlds(solver, premise, names, count, seed, read)))


def _without_reals(column: np.ndarray) -> np.ndarray:
    return BallColumn.of(column).floats() if holds_reals(column) and str not in map(type, column) else column


def _has_texts(variable: Variable) -> bool:
    return bool(variable.states) and all(isinstance(state, str) for state in variable.states)


def flat_columns(
    drawn: dict[Variable, np.ndarray], texts: Callable[[np.ndarray, Sequence[State]], Column]
) -> dict[str, Column | np.ndarray]:
    """A point takes two columns. `texts` makes a column from indices and the states that they stand for."""
    columns: dict[str, Column | np.ndarray] = {}
    for variable, column in drawn.items():
        if variable.kind == "point":
            columns |= {f"{variable.name}.x": column[:, 0], f"{variable.name}.y": column[:, 1]}
        else:
            columns[variable.name] = (
                texts(column, variable.states) if _has_texts(variable) else _plain(column)
            )
    return columns


def _plain(column: np.ndarray) -> np.ndarray:
    """Frames hold no fractions, and no mixture of texts and numbers."""
    if column.dtype != object:
        return column
    return column.astype(str if any(isinstance(value, str) for value in column) else float)


def states_at(indices: np.ndarray, states: Sequence[State]) -> np.ndarray:
    return as_column(states)[indices]


def sample(
    solver: Solver, premise: Premise, count: int, seed: Seed, frame: str
) -> pandas.DataFrame | polars.DataFrame | dict[str, np.ndarray]:
    library = None if one_of(frame, _FRAMES, "frame") == "numpy" else require(frame, "frames")
    drawn = draw_columns(solver, premise, count, seed)
    if library is None:
        return {
            v.name: states_at(column, v.states) if _has_texts(v) else column for v, column in drawn.items()
        }
    if frame == "pandas":
        return library.DataFrame(flat_columns(drawn, library.Categorical.from_codes))
    return library.DataFrame(
        flat_columns(drawn, lambda at, states: library.Series(states, dtype=library.Enum(states)).gather(at))
    )


def outcomes(solver: Solver, question: Question, count: int, method: str, seed: Seed) -> np.ndarray:
    conclusion, count = conclusion_of(question), checked_count(count)

    def drawn(names: Sequence[str], read: Callable[[Worlds], Iterable[np.ndarray]]) -> list[np.ndarray]:
        return _equal_worlds(solver, question.premise, names, count, seed, read, [conclusion])

    if one_of(method, ("sample-complete", "sample-partial"), "sampler") == "sample-complete":
        (truths,) = drawn(names_in(conclusion), lambda worlds: [worlds.value(conclusion)])
        return truths.astype(bool).astype(float)
    from ponder.toolbox.methods.sample_partial import chosen_variables, solve_draws

    context = Context(solver.trusting, seed=checked_seed(seed), forced=True)
    if context.is_about_points(question):
        from ponder.toolbox.ponds.partial import partial_outcomes

        if (found := partial_outcomes(solver, question, (), count, context.rng)) is not None:
            return found
    names = chosen_variables(question, context)
    _, answers, places = solve_draws(question, names, drawn(names, lambda w: [w[n] for n in names]), context)
    return np.array([answer[()] for answer in answers], float)[places]
