"""The E step of EM on sequences: what one forward-backward pass expects of each distribution."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ponder.analysis.streams.blocks import Filter, Job
from ponder.analysis.streams.factors import Rule
from ponder.analysis.streams.forward_backward import with_known
from ponder.analysis.streams.timeline import Readings, Timeline
from ponder.core.model import NoisyMax, Table, Variable
from ponder.core.model.process import Process


class Expected(NamedTuple):
    """Both mappings take a name in the process's `template` or in its `initial` network.

    `tables` has expected counts, with an axis for each parent and then one for the variable. For a variable
    with no list of states, `parents` has the rows that it is in, and the posterior of its finite parents
    in each. `log_totals` has the logarithm of each row's probability, given the earlier ones.
    """

    tables: dict[str, np.ndarray]
    parents: dict[str, tuple[np.ndarray, np.ndarray]]
    log_totals: np.ndarray


def expected_counts(
    process: Process, readings: Readings, firsts: np.ndarray, weights: np.ndarray | None = None
) -> Expected:
    """`firsts` marks the rows that start a sequence, and each row counts as often as its sequence's
    weight."""
    timeline, log_totals = Timeline(process), np.empty(len(firsts))
    tables: dict[str, np.ndarray] = {}
    parents: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    weights = np.ones(len(firsts)) if weights is None else weights
    for block in Filter(Job(timeline)).smoothed(readings, firsts, weights):
        log_totals[block.span] = block.log_totals
        counted = ((each.rows, *found) for each in block.passes[0] for found in each.counts())
        for rows, factor, counts, is_tabulated in counted:
            if not isinstance(factor, Rule) or not isinstance(variable := factor.rule, Variable):
                continue
            key, step = timeline.place[variable.name]
            key = key if step >= process.start else variable.name
            if isinstance(variable.cpd, (Table, NoisyMax)):
                tables[key] = tables.get(key, 0) + factor.untabulated(counts, None if is_tabulated else rows)
            elif not variable.states:
                finite = tuple(v.name for v in factor.variables if v.states)
                places = np.arange(block.span.start, block.span.stop)[rows.places]
                parents.setdefault(key, []).append((places, with_known(factor, counts, rows, finite)))
    joined = {
        key: (np.concatenate([r for r, _ in parts]), np.concatenate([p for _, p in parts]))
        for key, parts in parents.items()
    }
    return Expected(tables, joined, log_totals)
