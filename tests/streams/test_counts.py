"""Expected counts against a sum over every path."""

import itertools

import numpy as np
import pytest

import ponder
from ponder.analysis.streams import blocks
from ponder.analysis.streams.counts import expected_counts

MODEL = """
x[0] ~ chance(0.3)
u[t] ~ chance(0.5) for t in 1..inf
x[t] ~ chance((0.9 if x[t-1] else 0.2) * (1 if u[t] else 0.5)) for t in 1..inf
y[t] ~ binomial(2, 0.8 if x[t] else 0.3) for t in 1..inf
z[t] ~ normal(1 if x[t] else 0, 1 if u[t] else 2) for t in 1..inf
"""


@pytest.mark.parametrize(("rows_at_once", "outlier"), [(100, 0.5), (2, 0.5), (100, 2000.0)])
def test_counts_of_weighted_sequences(rows_at_once, outlier, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_ROWS", rows_at_once)
    process = ponder.parse(MODEL).spec.process
    u, y = np.array([0, 1, 1, 0, 1, 0, 0, 1, 0], np.int32), np.array([2, -1, 0, 1, 1, 2, 0, 0, 2], np.int32)
    z = np.array([0.1, 1.0, outlier, np.nan, -1, 2, 0, 1, 1])
    spans, weights = [range(2), range(2, 9)], np.array([2.0] * 2 + [0.5] * 7)
    firsts = np.isin(np.arange(9), [0, 2])
    found = expected_counts(process, {"u[@]": u, "y[@]": y, "z[@]": z}, firsts, weights)
    moves, shows, starts, states = np.zeros((2, 2, 2)), np.zeros((2, 3)), np.zeros(2), np.zeros((9, 2, 2))
    move, show = (process.by_name[name].cpd for name in ("x[@]", "y[@]"))
    assert (move.parents, process.by_name["z[@]"].parents) == (("x[@-1]", "u[@]"), ("x[@]", "u[@]"))
    for span in spans:
        paths, logs = list(itertools.product((0, 1), repeat=len(span) + 1)), []
        for path in paths:
            logs.append(np.log([0.3, 0.7][path[0]]))
            for old, new, t in zip(path, path[1:], span):
                logs[-1] += np.log(move.probabilities[old, u[t], new] / 2)
                logs[-1] += np.log(show.probabilities[new, y[t]]) if y[t] >= 0 else 0
                sd = 1 + u[t]
                logs[-1] -= np.nan_to_num(((z[t] - 1 + new) / sd) ** 2 / 2 + np.log(sd * (2 * np.pi) ** 0.5))
        total = np.logaddexp.reduce(logs)
        assert found.log_totals[span].sum() == pytest.approx(total, rel=1e-12)
        for path, share in zip(paths, np.exp(logs - total) * weights[span[0]]):
            starts[path[0]] += share
            for old, new, t in zip(path, path[1:], span):
                moves[old, u[t], new] += share
                shows[new, y[t]] += share * (y[t] >= 0)
                states[t, new, u[t]] += share
    early = {name: found.tables.get(name.replace("@", "1"), 0) for name in ("x[@]", "y[@]")}
    assert found.tables["x[0]"] == pytest.approx(starts)
    assert found.tables["x[@]"] + early["x[@]"] == pytest.approx(moves)
    assert found.tables["y[@]"] + early["y[@]"] == pytest.approx(shows)
    rows, posteriors = found.parents["z[@]"]
    assert posteriors == pytest.approx(states[rows])
    assert len(rows) + len(found.parents.get("z[1]", [()])[0]) == 9
