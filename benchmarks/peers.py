"""One posterior and all marginals through the public API, beside pgmpy and bayesian-cpp.

`python -m benchmarks.peers [NETWORK...]`
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx
import numpy as np

import ponder
from benchmarks.questions import NETWORKS, Asked, load, questions, time_each
from benchmarks.timing import print_table

Job = Callable[[Asked], Any]

# A peer is left out where it needs gigabytes or many seconds.
TOO_LARGE_FOR_PGMPY = ("diabetes", "link")
TOO_LARGE_FOR_BAYESIAN = ("munin1", "link")
MOST_VARIABLES_FOR_PGMPY_MARGINALS = 120
MOST_CELLS_FOR_PGMPY_TREE = 20_000_000


def pgmpy_jobs(model: ponder.Model) -> tuple[list[Job], list[Job]]:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    spec, network = model.spec, DiscreteBayesianNetwork()
    network.add_nodes_from(variable.name for variable in spec.variables)
    for variable in spec.variables:
        parents, table = list(variable.parents), variable.cpd.probabilities
        network.add_edges_from((parent, variable.name) for parent in parents)
        states = {name: list(spec[name].states) for name in (variable.name, *parents)}
        columns = table.reshape(-1, table.shape[-1]).T
        network.add_cpds(TabularCPD(variable.name, len(columns), columns, parents, table.shape[:-1], states))
    engine = VariableElimination(network)

    def posterior(asked: Asked) -> Any:
        return engine.query([asked.target], asked.given, show_progress=False).values

    def marginals(asked: Asked) -> Any:
        return [posterior(asked._replace(target=name)) for name in spec.by_name if name not in asked.given]

    is_small = len(spec.variables) <= MOST_VARIABLES_FOR_PGMPY_MARGINALS
    return [posterior], [marginals, *pgmpy_tree_jobs(network, spec)] if is_small else []


def pgmpy_tree_jobs(network: Any, spec: Any) -> list[Job]:
    """Belief propagation, on a junction tree that is made beforehand and not timed.

    The tree is by min-fill, since pgmpy's own runs out of memory on most of these networks.
    """
    from networkx.algorithms.approximation import treewidth_min_fill_in
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.inference import BeliefPropagation
    from pgmpy.models import JunctionTree

    _, bags = treewidth_min_fill_in(networkx.moral_graph(network))
    for bag in list(bags):
        if larger := next((other for other in bags[bag] if bag <= other), None):
            networkx.contracted_nodes(bags, larger, bag, self_loops=False, copy=False)
    shapes = {tuple(sorted(bag)): [len(spec[name].states) for name in sorted(bag)] for bag in bags}
    edges = [(tuple(sorted(one)), tuple(sorted(other))) for one, other in bags.edges]
    is_connected = all(set(one) & set(other) for one, other in edges)  # pgmpy refuses any other tree
    if not is_connected or sum(map(math.prod, shapes.values())) > MOST_CELLS_FOR_PGMPY_TREE:
        return []
    smallest_first = sorted(shapes, key=lambda clique: math.prod(shapes[clique]))
    homes = {name: next(clique for clique in smallest_first if name in clique) for name in spec.by_name}
    priors = {clique: DiscreteFactor(clique, shape, np.ones(shape)) for clique, shape in shapes.items()}
    for v in spec.variables:
        family, table = [*v.parents, v.name], v.cpd.probabilities
        home = next(clique for clique in smallest_first if set(family) <= set(clique))
        priors[home].product(DiscreteFactor(family, table.shape, table))
    tree = JunctionTree(edges)
    tree.add_factors(*priors.values())
    engine = BeliefPropagation(tree)

    def marginals(asked: Asked) -> Any:
        factors = dict(priors)
        for name, state in asked.given.items():
            mask = [float(each == state) for each in spec[name].states]
            factors[homes[name]] = factors[homes[name]] * DiscreteFactor([name], [len(mask)], mask)
        engine.junction_tree.factors = list(factors.values())
        engine.calibrate()
        beliefs = engine.get_clique_beliefs()
        found = (
            beliefs[home].marginalize([other for other in home if other != name], inplace=False).values
            for name, home in homes.items()
            if name not in asked.given
        )
        return [weights / weights.sum() for weights in found]

    return [marginals]


def bayesian_jobs(model: ponder.Model) -> tuple[list[Job], list[Job]]:
    import bayesian

    spec = model.spec
    nodes = {
        v.name: bayesian.Variable(number, v.name, len(v.states)) for number, v in enumerate(spec.variables)
    }
    factors = [
        bayesian.Potential(
            [nodes[name] for name in (*v.parents, v.name)], v.cpd.probabilities.ravel().tolist()
        )
        for v in spec.variables
    ]
    eliminator, tree = bayesian.Inference(factors), bayesian.JunctionTree(factors)

    def evidence(asked: Asked) -> dict[Any, int]:
        return {nodes[name]: spec[name].index_by_label[state] for name, state in asked.given.items()}

    def by_elimination(asked: Asked) -> Any:
        return eliminator.conditional_given([nodes[asked.target]], evidence(asked)).probabilities()

    def by_tree(names: list[str] | None, asked: Asked) -> Any:
        tree.set_evidence(evidence(asked))
        free = [name for name in names or [asked.target] if name not in asked.given]
        return [tree.marginal([nodes[name]]).probabilities() for name in free]

    return [by_elimination, partial(by_tree, None)], [partial(by_tree, list(nodes))]


def measure(name: str) -> list[list[Any]]:
    """A row for each table. A peer's time is that of its quickest way."""
    model = load(name)
    asked = questions(
        model, 20 if len(model.spec.variables) < 100 and name not in ("mildew", "barley") else 3
    )
    peers = [
        ([], []) if name in TOO_LARGE_FOR_PGMPY else pgmpy_jobs(model),
        ([], []) if name in TOO_LARGE_FOR_BAYESIAN else bayesian_jobs(model),
    ]
    # bayesian-cpp's junction tree is timed but not checked, as it disagrees with its own elimination.
    for job in (job for posteriors, _ in peers for job in posteriors[:1]):
        np.testing.assert_allclose(
            np.ravel(job(asked[0])), list(model.posterior(*asked[0]).values()), atol=1e-3
        )
    expected = [
        p
        for name, found in model.marginals(asked[0].given).items()
        if name not in asked[0].given
        for p in found.values()
    ]
    for job in peers[0][1]:
        np.testing.assert_allclose(np.concatenate(job(asked[0])), expected, atol=1e-3)
    own_jobs = (lambda q: model.posterior(*q), lambda q: model.marginals(q.given))
    rows = []
    for own_job, items, *jobs_of_peers in zip(own_jobs, (asked, asked[: len(asked) // 3]), *peers):
        own = time_each({"ours": own_job}, items)["ours"]
        rows.append(row := [name, own * 1e3])
        for jobs in jobs_of_peers:
            seconds = time_each({str(number): job for number, job in enumerate(jobs)}, items).values()
            row += [min(seconds) * 1e3, min(seconds) / own] if jobs else ["left out", ""]
    return rows


def main() -> None:
    ponder.warm_up()
    headings = ["network", "Ponder, ms", "pgmpy, ms", "lead", "bayesian-cpp, ms", "lead"]
    for title, rows in zip(("One posterior", "All marginals"), zip(*map(measure, sys.argv[1:] or NETWORKS))):
        print_table(headings, rows, title)


if __name__ == "__main__":
    main()
