"""Worlds of equal weight, as columns or a data frame."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ponder.api.explanation import one_of
from ponder.core.derivations import SAMPLERS
from ponder.core.expressions import Expr, Premise, Question, names_in
from ponder.core.expressions.ball_columns import BallColumn
from ponder.core.expressions.columns import as_column
from ponder.core.model import Variable
from ponder.core.numbers.decimals import holds_reals
from ponder.errors import QuestionError, TooLarge
from ponder.inference.sampling.seeds import generator
from ponder.limits import MAX_SAMPLED_CELLS, MAX_SAMPLES
from ponder.runtime.extras import require
from ponder.toolbox.moves import Context, conclusion_of

if TYPE_CHECKING:
    from ponder.inference.sampling.forward import Worlds
    from ponder.inference.solver import Solver

_FRAMES = ("pandas", "polars", "numpy")


class RoughSample(UserWarning):
    """The worlds are not independent draws given the evidence, which could not be had."""


def checked_count(count: Any, least: int = 0) -> int:
    is_whole = isinstance(count, (int, np.integer)) or (isinstance(count, float) and count.is_integer())
    if not is_whole or isinstance(count, bool) or count < least:
        raise QuestionError(f"the number of samples must be a whole number from {least} up, not {count!r}")
    if count > MAX_SAMPLES:
        raise TooLarge(f"the number of samples is over the limit of {MAX_SAMPLES:,}")
    return int(count)


def checked_seed(seed: Any) -> Any:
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
    seed: Any,
    read: Callable[[Worlds], Iterable[np.ndarray]],
    asked: Sequence[Expr] = (),
) -> list[np.ndarray]:
    from ponder.inference.sampling.resampled import draw_equal

    rng = generator(checked_seed(seed), requested=True)
    columns, doubt = draw_equal(solver, premise, names, max(count, 1), rng, read, asked)
    if doubt:
        warnings.warn(doubt, RoughSample, stacklevel=5)
    return [column[:count] for column in columns]


def draw_columns(solver: Solver, premise: Premise, count: Any, seed: Any) -> dict[Variable, np.ndarray]:
    """The states of a variable whose states are all texts come as their indices."""
    variables, count = solver.spec.visible, checked_count(count)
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
    drawn: dict[Variable, np.ndarray], texts: Callable[[np.ndarray, Any], Any]
) -> dict[str, Any]:
    """A point takes two columns. `texts` makes a column from indices and the states that they stand for."""
    columns: dict[str, Any] = {}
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


def spelt_out(indices: np.ndarray, states: Sequence[Any]) -> np.ndarray:
    return as_column(states)[indices]


def sample(solver: Solver, premise: Premise, count: Any, seed: Any, frame: str) -> Any:
    library = None if one_of(frame, _FRAMES, "frame") == "numpy" else require(frame, "frames")
    drawn = draw_columns(solver, premise, count, seed)
    if library is None:
        return {
            v.name: spelt_out(column, v.states) if _has_texts(v) else column for v, column in drawn.items()
        }
    if frame == "pandas":
        return library.DataFrame(flat_columns(drawn, library.Categorical.from_codes))
    return library.DataFrame(
        flat_columns(drawn, lambda at, states: library.Series(states, dtype=library.Enum(states)).gather(at))
    )


def outcomes(solver: Solver, question: Question, count: Any, method: str, seed: Any) -> np.ndarray:
    conclusion, count = conclusion_of(question), checked_count(count)

    def drawn(names: Sequence[str], read: Callable[[Worlds], Iterable[np.ndarray]]) -> list[np.ndarray]:
        return _equal_worlds(solver, question.premise, names, count, seed, read, [conclusion])

    if one_of(method, SAMPLERS, "sampler") == "sample-complete":
        return (
            drawn(names_in(conclusion), lambda worlds: [worlds.value(conclusion)])[0]
            .astype(bool)
            .astype(float)
        )
    from ponder.toolbox.methods.sample_partial import chosen_variables, solve_draws
    from ponder.toolbox.registry import is_about_points

    context = Context(solver, seed=checked_seed(seed), forced=True)
    if is_about_points(question, context):
        from ponder.toolbox.ponds import partial_outcomes

        if (found := partial_outcomes(solver, question, (), count, context.rng)) is not None:
            return found
    names = chosen_variables(question, context)
    _, answers, places = solve_draws(question, names, drawn(names, lambda w: [w[n] for n in names]), context)
    return np.array(answers, float)[places]
