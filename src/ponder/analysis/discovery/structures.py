"""A graph from cases that may have blanks, and the kind of graph that predicts a target best."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.analysis.discovery.graphs import Constraints, Graph, members
from ponder.analysis.discovery.scores import Sample
from ponder.analysis.discovery.search import search
from ponder.analysis.discovery.trees import naive_bayes, tree
from ponder.formats.datasets.cells import BLANK
from ponder.runtime.progress import Advance, progress

PREDICTORS = ("naive", "forest", "tree", "search")
_MOST_ROUNDS, _SWEEPS = 8, 3
_FOLDS, _ENOUGH_TESTED = 5, 2000
_SMOOTHING = 0.5


def _log_table(sample: Sample, family: Sequence[int], prior: float) -> np.ndarray:
    counts = sample.counts(family) + prior
    return np.log(counts / counts.sum(axis=-1, keepdims=True))


def _conditional(sample: Sample, graph: Graph, variable: int, cells: np.ndarray, prior: float) -> np.ndarray:
    """The distribution of a variable given the rest of each case in `cells`, by the sample's counts."""
    logs = np.zeros((cells.shape[1], sample.sizes[variable]))
    for child, parents in enumerate(graph):
        if child == variable or parents >> variable & 1:
            family = [*members(parents), child]
            table = np.moveaxis(_log_table(sample, family, prior), family.index(variable), -1)
            logs += table[tuple(cells[other] for other in family if other != variable)]
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class StructureLearner(NamedTuple):
    """Its methods take a sample in which cells may be BLANK."""

    constraints: Constraints
    target: int | None
    rng: np.random.Generator

    def _graph(self, kind: str, sample: Sample, advance: Advance) -> Graph:
        if kind == "search":
            return search(sample, self.constraints, self.rng, advance)
        advance(1)
        if kind == "naive":
            assert self.target is not None
            return naive_bayes(self.constraints, self.target)
        return tree(sample, self.constraints, self.target, pruned=kind == "forest")

    def _filled(self, sample: Sample, blanks: np.ndarray, graph: Graph) -> Sample:
        """Draw each blank again given the rest of its case, by Gibbs sampling."""
        sample = Sample(sample.cells.copy(), sample.sizes, sample.weights)
        for variable in np.flatnonzero(blanks.any(axis=1)).tolist() * _SWEEPS:
            rows = np.flatnonzero(blanks[variable])
            # The variable's own guesses are not counted, or they would only confirm themselves.
            seen = Sample(sample.cells, sample.sizes, sample.weights * ~blanks[variable])
            below = _conditional(seen, graph, variable, sample.cells[:, rows], _SMOOTHING).cumsum(axis=1)
            sample.cells[variable, rows] = (below[:, :-1] < self.rng.random((len(rows), 1))).sum(axis=1)
        return sample

    def fit(self, kind: str, sample: Sample, advance: Advance) -> tuple[Graph, Sample]:
        """The graph, and the sample as last filled in. With blanks, this is stochastic structural EM."""
        blanks, graph = sample.cells == BLANK, [0] * len(sample.sizes)
        if not blanks.any():
            return self._graph(kind, sample, advance), sample
        rounds = min(_MOST_ROUNDS, 1 + math.ceil(12 * blanks.mean(axis=1).max()))
        sample = Sample(np.maximum(sample.cells, 0), sample.sizes, sample.weights)
        for _ in range(rounds):
            sample = self._filled(sample, blanks, graph)
            graph = self._graph(kind, sample, lambda share: advance(share / rounds))
        return graph, sample

    def brier_scores(self, sample: Sample, prior: float) -> dict[str, float]:
        """How badly each kind of graph predicts the target in cases that it was not learnt from."""
        assert self.target is not None
        classes, blanks = sample.cells[self.target], sample.cells == BLANK
        if blanks.any():
            sample = self.fit("forest", sample, lambda share: None)[1]
            # A test case's blanks must not be filled in from the answer.
            blind = [
                0 if v == self.target else bits & ~(1 << self.target)
                for v, bits in enumerate(self.constraints.allowed)
            ]
            graph = tree(sample, Constraints([0] * len(blind), blind), None, pruned=True)
            tests = self._filled(sample, blanks, graph).cells
        else:
            tests = sample.cells
        shuffled = np.lexsort((self.rng.random(len(classes)), classes))
        folds = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_TESTED / len(classes)))
        losses, total = dict.fromkeys(PREDICTORS, 0.0), 0.0
        with progress("Comparing structures", folds * len(losses)) as advance:
            for fold in range(folds):
                rows = shuffled[fold::_FOLDS]
                training = Sample(
                    np.delete(sample.cells, rows, 1), sample.sizes, np.delete(sample.weights, rows)
                )
                rows = rows[classes[rows] != BLANK]
                total += sample.weights[rows].sum()
                for kind in losses:
                    graph = self._graph(kind, training, advance)
                    errors = _conditional(training, graph, self.target, tests[:, rows], prior or _SMOOTHING)
                    errors[np.arange(len(rows)), classes[rows]] -= 1
                    losses[kind] += (errors**2).sum(axis=1) @ sample.weights[rows]
        return {kind: float(loss / (total or 1)) for kind, loss in losses.items()}

    def resampled(self, kind: str, sample: Sample, count: int) -> list[Graph]:
        """The graphs of `count` bootstrap samples."""
        graphs, total = [], sample.weights.sum()
        with progress("Resampling the cases", count) as advance:
            for _ in range(count):
                drawn = self.rng.multinomial(min(math.ceil(total), 2**62), sample.weights / total).astype(
                    float
                )
                again = Sample(sample.cells[:, drawn > 0], sample.sizes, drawn[drawn > 0])
                graphs.append(self.fit(kind, again, advance)[0])
        return graphs
