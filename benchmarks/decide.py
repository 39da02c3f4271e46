"""Influence diagrams, beside pyAgrum's solver with its no-forgetting assumption.

Each time covers the maximum expected utility and the policy, from a model that is loaded but not yet used.
"""

import json
from functools import partial

import numpy as np
from pyagrum.influence_diagram import InfluenceDiagram, LabelizedVariable, ShaferShenoyLIMIDInference

import ponder
from benchmarks.timing import SHARED, best_times, geometric_mean, print_table
from ponder.analysis.decide.agenda import choices_in_order
from ponder.core.model import Choice

SLOW = 1e-3


def maintenance(periods):
    """A machine wears unseen. Each period brings a noisy reading, and a choice of how much to repair."""
    rng = np.random.default_rng(periods)
    diagram = InfluenceDiagram()
    for t in range(periods):
        diagram.addChanceNode(f"wear{t}[4]")
        diagram.addChanceNode(f"reading{t}[3]")
        diagram.addDecisionNode(f"repair{t}[2]")
        diagram.addUtilityNode(f"profit{t}[1]")
        arcs = [("wear", "reading"), ("reading", "repair"), ("wear", "profit"), ("repair", "profit")]
        diagram.addArcs([(f"{tail}{t}", f"{head}{t}") for tail, head in arcs])
        diagram.addArcs([(f"{tail}{t - 1}", f"wear{t}") for tail in ("wear", "repair") if t])
        for tensor in (diagram.cpt(f"wear{t}"), diagram.cpt(f"reading{t}"), diagram.utility(f"profit{t}")):
            tensor.fillWith(rng.random(tensor.domainSize()).tolist())
        diagram.cpt(f"wear{t}").normalizeAsCPT()
        diagram.cpt(f"reading{t}").normalizeAsCPT()
    return ponder.Model.from_pyagrum(diagram)


def as_diagram(spec):
    diagram = InfluenceDiagram()
    for variable in spec.variables:
        add = diagram.addDecisionNode if isinstance(variable.cpd, Choice) else diagram.addChanceNode
        add(LabelizedVariable(variable.name, "", len(variable.states)))
    for utility in spec.utilities:
        diagram.addUtilityNode(LabelizedVariable(utility.name, "", 1))
    for node in (*spec.variables, *spec.utilities):
        diagram.addArcs([(parent, node.name) for parent in reversed(node.parents)])
    for variable in spec.variables:
        if not isinstance(variable.cpd, Choice):
            diagram.cpt(variable.name).fillWith(variable.cpd.probabilities.ravel().tolist())
    for utility in spec.utilities:
        diagram.utility(utility.name).fillWith(np.maximum(utility.values, -1e6).ravel().tolist())
    return diagram


def by_pyagrum(diagram, order):
    inference = ShaferShenoyLIMIDInference(diagram)
    inference.addNoForgettingAssumption(order)
    inference.makeInference()
    return inference.MEU()["mean"], [inference.optimalDecision(choice) for choice in order]


def by_ponder(spec):
    decision = ponder.Model(spec).decide()
    return decision.expected_utility, decision.policy


def row(name, spec):
    order = [choice.name for choice in choices_in_order(spec)]
    jobs = [partial(by_ponder, spec), partial(by_pyagrum, as_diagram(spec), order)]
    (utility, _), (peers_utility, _) = (job() for job in jobs)
    ours, theirs = best_times(dict(enumerate(jobs)), 10).values()
    agree = "yes" if abs(utility - peers_utility) < 1e-5 else f"no: {peers_utility:.6g}"
    return [name, f"{utility:.6g}", agree, 1000 * ours, 1000 * theirs, theirs / ours]


def main():
    ponder.warm_up()
    lines = map(json.loads, (SHARED / "formats/expected.jsonl").read_text().splitlines())
    models = {line["file"]: ponder.load(SHARED / "formats" / line["file"]) for line in lines if "meu" in line}
    models |= {f"maintenance, {periods} periods": maintenance(periods) for periods in (3, 4, 5, 6)}
    rows = [row(name, model.spec) for name, model in models.items()]
    leads = [lead for *_, theirs, lead in rows if theirs > 1000 * SLOW]
    for label, summary in (("geometric mean", geometric_mean), ("worst", min)):
        rows.append([f"{label}, where pyAgrum takes over 1 ms", "", "", "", "", summary(leads)])
    print_table(["Diagram", "MEU", "pyAgrum agrees", "Ponder ms", "pyAgrum ms", "Lead"], rows, "Decisions")


if __name__ == "__main__":
    main()
