"""A block as a finite variable, whose states are its outcomes, and a potential over that and its parents."""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import product

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import TRUTHS, Const, Expr, Is, Lookup, Number, State, Var, show_name
from ponder.core.expressions.rewriting import call, is_truth
from ponder.core.model import Defined, Free, Potential, Variable
from ponder.core.numbers.number_types import NumberType
from ponder.core.numbers.weights import (
    Log,
    Weight,
    fraction_near,
    is_rational,
    log_of,
    quotient,
    shared_power,
)
from ponder.errors import PonderError, QuestionError, TooLarge, listing
from ponder.inference.continuous.block_solver import BlockSolver
from ponder.inference.continuous.blocks import Block
from ponder.inference.continuous.problems import Declined
from ponder.inference.continuous.results import Accuracy, Cell, Solved, imagined
from ponder.limits import BLURRED_LOG, FAINTEST_LOG, FARTHEST_LOG, MAX_BLOCK_CASES, MAX_BLOCK_CELLS

_SMALLEST_LOG = -600
_DECISIVE_LOG = 100


class BlockTable:
    """A block, solved for each case of its parents. With `rational`, its numbers must be fractions.

    A case that cannot be solved is among the `faults`, and weighs 1: it matters only if it is possible.
    If `is_faint`, some case's weight may be overstated, being too small for the finite solver's numbers.
    """

    def __init__(self, block: Block, outer: dict[str, Variable], solver: BlockSolver, rational: bool) -> None:
        if block.cases > MAX_BLOCK_CASES:
            raise TooLarge(
                f"{_subject(block)} depends on more than {MAX_BLOCK_CASES:,} combinations of the values of "
                + (listing((show_name(p) for p in block.parents if p[0] != "#"), 6) or "discrete variables"),
                hint="estimate the answer with --method sample-complete",
                suggests_sampling=True,
            )
        self.block, self.rational = block, rational
        self.parents = [outer[name] for name in block.parents]
        self.faults: list[tuple[tuple[Expr, ...], PonderError]] = []
        self._cases = list(product(*block.parents.values()))
        solved = [self._solved(case, solver) for case in self._cases]
        power = shared_power(answer.scale for answer in solved if answer and answer.cells)
        if rational and len(solved) > 1:
            solved = [self._divided(case, answer, power) for case, answer in zip(self._cases, solved)]
        found = [answer for answer in solved if answer is not None]
        self.accuracy = Accuracy.worst(map(_accuracy, found))
        met = [outcome for answer in found for outcome in answer.cells]
        unmet = imagined(block.problem.outputs, bool(met)) if self.faults or not met else ()
        self.outcomes = list(dict.fromkeys([*met, *unmet]))
        if len(self.outcomes) * math.prod(len(parent.states) for parent in self.parents) > MAX_BLOCK_CELLS:
            raise TooLarge(f"{_subject(block)} has too many outcomes", hint="ask about fewer things")
        self.scale: Weight = found[0].scale if len(solved) == len(found) == 1 else power if rational else 1
        self._cells = [self._row(answer, len(solved) > 1) for answer in solved]
        weights = [cell.weight for row in self._cells for cell in row if cell.weight]
        self._top, self.is_faint = None, False
        if not is_rational(*weights):
            tops = [float(np.max(log_of(weight))) for weight in weights]
            self._top, self.is_faint = max(tops), min(tops) - max(tops) < FAINTEST_LOG
            self.scale *= Log(self._top)
            close = self._top * (1 + 1e-12) - _DECISIVE_LOG
            if self._top < BLURRED_LOG and sum(top > close for top in tops) > 1:
                raise _too_far()
        if weights and np.max(log_of(self.scale)) < FARTHEST_LOG:
            raise _too_far()

    def _solved(self, case: tuple[State, ...], solver: BlockSolver) -> Solved | None:
        block = self.block
        try:
            solved = solver.solve(block.problem.given(dict(zip(block.parents, map(Const, case)))))
            numbers = [number for cell in solved.cells.values() for number in cell]
            if self.rational and not is_rational(*numbers):
                raise Declined
            return solved
        except Declined:
            if not self.rational:
                raise
            error: PonderError = not_rational(block)
        except OverflowError:
            error = QuestionError(f"{_subject(block)} involves a number too large for floating point")
        except QuestionError as raised:
            error = raised
        self._fault(case, error)
        return None

    def _divided(self, case: tuple[State, ...], solved: Solved | None, power: Weight) -> Solved | None:
        """One of several cases, whose scale must be a fraction once their common power is taken out."""
        if solved is None or not solved.cells:
            return solved
        if is_rational(scale := quotient(solved.scale, power)):
            return solved._replace(scale=scale)
        self._fault(case, not_rational(self.block))
        return None

    def _fault(self, case: tuple[State, ...], error: PonderError) -> None:
        findings = tuple(Is(name, (state,)) for name, state in zip(self.block.parents, case))
        self.faults.append((findings, error))

    def _row(self, solved: Solved | None, scaled: bool) -> list[Cell]:
        if solved is None:
            return [Cell(1)] * len(self.outcomes)
        cells = (solved.cells.get(outcome, Cell(0)) for outcome in self.outcomes)
        return [
            Cell(cell.weight * solved.scale, cell.mean) if scaled and cell.weight else cell for cell in cells
        ]

    def variables(self, variant: int) -> list[Variable]:
        block, states = self.block, tuple(range(len(self.outcomes)))
        variables = [Variable(block.name, states, Free(), hidden=True)]
        for (output, name), values in zip(block.outputs.items(), zip(*self.outcomes)):
            cpd = Defined(Lookup(Var(block.name), states, tuple(map(Const, values))))
            variables.append(Variable(name, TRUTHS if is_truth(output) else (), cpd, hidden=True))
        if block.moments:
            means = [Const(_variant(cell.mean, variant)) for row in self._cells for cell in row]
            cpd = Defined(Lookup(self._place(), tuple(range(len(means))), tuple(means)))
            variables.append(Variable(block.mean_name, (), cpd, "count", hidden=True))
        return variables

    def _place(self) -> Expr:
        """The index of a case and an outcome among all the cells."""
        terms: list[Expr] = [Var(self.block.name)]
        stride = len(self.outcomes)
        for parent in reversed(self.parents):
            steps = {state: stride * index for index, state in enumerate(self.block.parents[parent.name])}
            terms.append(
                Lookup(Var(parent.name), parent.states, tuple(Const(steps.get(s, 0)) for s in parent.states))
            )
            stride *= len(steps)
        return call("+", *terms)

    def potential(self, variant: int, numbers: NumberType) -> Potential:
        listed = [cell.weight for row in self._cells for cell in row]
        if self._top is None:
            cells = np.frompyfunc(Fraction, 1, 1)(np.array(listed, dtype=object))
        else:
            logs = np.array([_variant(log_of(weight), variant) for weight in listed]) - self._top
            needs_fractions = numbers.is_exact or (logs[logs > -np.inf] < _SMALLEST_LOG).any()
            cells = np.frompyfunc(_as_fraction, 1, 1)(logs) if needs_fractions else np.exp(logs)
        shape = [*(len(parent.states) for parent in self.parents), len(self.outcomes)]
        weights, places = (
            np.zeros(shape, cells.dtype),
            [_places(parent, self.block) for parent in self.parents],
        )
        weights[np.ix_(*places)] = cells.reshape(*map(len, places), -1)
        return Potential((*self.block.parents, self.block.name), weights)


def _places(parent: Variable, block: Block) -> list[int]:
    place = {state: index for index, state in enumerate(parent.states)}
    return [place[state] for state in block.parents[parent.name]]


def _as_fraction(log: float) -> Fraction:
    return fraction_near(max(log, 2 * FAINTEST_LOG) if log > -math.inf else log)


def _variant(number: Number | np.ndarray, variant: int) -> Number:
    if isinstance(number, np.ndarray):
        return float(number[variant])
    return float(number) if isinstance(number, float) else number


def _accuracy(solved: Solved) -> Accuracy:
    """Its magnitude is at least that of each mean."""
    largest = float(min(max((np.max(np.abs(cell.mean)) for cell in solved.cells.values()), default=0), 1e308))
    return solved.accuracy._replace(magnitude=max(solved.accuracy.magnitude, largest))


def _subject(block: Block) -> str:
    names = [show_name(name.partition("#")[0]) for name, _ in block.cpds]
    return listing(dict.fromkeys(names), 4) or "a reading"


def _too_far() -> TooLarge:
    return TooLarge(
        "a reading or a threshold lies too far out in a tail to be weighed in floating point",
        hint="check the units of the readings and thresholds",
    )


def not_rational(block: Block) -> QuestionError:
    drawn = (draw.family for draw in block.problem.draws() if draw.family != "choice")
    families = dict.fromkeys("density" if FAMILIES[name].defines("formula") else name for name in drawn)
    return QuestionError(
        f"the answer is not rational, as far as can be shown: no rule gives a fraction for this question "
        f"about {_subject(block)} ({listing(families)})",
        hint="leave out exact",
    )
