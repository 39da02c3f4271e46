"""Effects with unseen variables, and counterfactuals, beside pyAgrum's causal models.

Each time is for one question, from a network that is loaded but not yet used. Ponder also reads the question,
sums the unseen variables out, and looks for gaps in the data. pyAgrum is handed the seen variables' tables.
"""

import numpy as np
import pyagrum as gum

import ponder
from benchmarks.timing import best_times, print_table


def effect(arcs, latents):
    """pyAgrum takes the seen variables' distribution, with a link in place of each unseen cause."""
    whole = gum.fastBN(";".join([arcs, *(f"{u}->{a};{u}->{b}" for u, (a, b) in latents.items())]))
    seen = gum.fastBN(";".join([arcs, *map("->".join, latents.values())]))
    for name in seen.names():
        seen.cpt(name).fillWith(given(whole, seen, name))
    marks = "".join(f"\ndescribe {name} with unseen: true" for name in latents)
    spec = ponder.parse(ponder.Model.from_pyagrum(whole).to_text() + marks).spec
    pairs = [(u, list(pair)) for u, pair in latents.items()]
    return {
        "Ponder": lambda: ponder.Model(spec).ask("P(y = 1 | do(x = 1))").value,
        "pyAgrum": lambda: gum.causalImpact(gum.CausalModel(seen, pairs), on="y", doing="x")[1][
            {"x": 1, "y": 1}
        ],
    }


def given(whole, seen, name):
    parents = [seen.variable(parent).name() for parent in seen.parents(name)]
    inference = gum.LazyPropagation(whole)
    inference.addJointTarget({name, *parents})
    joint = inference.jointPosterior({name, *parents})
    return joint / joint.sumOut([name])


def counterfactual(length):
    """A bit is passed along, and each step may flip it, so the answer is 0. pyAgrum updates each noise apart
    from the others, and so gets another where the evidence ties them together."""
    text = "x0 ~ chance(0.3)\n" + "".join(
        f"f{t} ~ chance(0.1); x{t} := x{t - 1} xor f{t}\n" for t in range(1, length + 1)
    )
    network = gum.fastBN(";".join(f"x{t - 1}->x{t}<-f{t}" for t in range(1, length + 1)))
    network.cpt("x0").fillWith([0.7, 0.3])
    for t in range(1, length + 1):
        network.cpt(f"f{t}").fillWith([0.9, 0.1])
        network.cpt(f"x{t}").fillWith([1, 0, 0, 1, 0, 1, 1, 0])
    spec, last = ponder.parse(text).spec, f"x{length}"
    profile = {"x0": "0", "x1": "1", last: "1"}
    return {
        "Ponder": lambda: ponder.Model(spec).ask(f"P({last} supposing x0 | not x0, x1, {last})").value,
        "pyAgrum": lambda: gum.counterfactual(
            gum.CausalModel(network), on=last, whatif="x0", profile=profile, values={"x0": "1"}
        )[1],
    }


def main():
    gum.initRandom(1)
    jobs = {
        "front door": effect("x->m->y", {"u": ("x", "y")}),
        "back door, 6 confounders": effect(
            ";".join(["x->y", *(f"z{i}->x" for i in range(6))]), {f"u{i}": (f"z{i}", "y") for i in range(6)}
        ),
        "counterfactual, 2 steps": counterfactual(2),
        "counterfactual, 12 steps": counterfactual(12),
    }
    rows = []
    for name, pair in jobs.items():
        answers = [float(np.squeeze(job())) for job in pair.values()]
        rows.append([name, *(1000 * time for time in best_times(pair).values()), *answers])
    print_table(["question", "Ponder, ms", "pyAgrum, ms", "Ponder's answer", "pyAgrum's answer"], rows)


if __name__ == "__main__":
    main()
