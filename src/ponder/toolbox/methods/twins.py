"""The twin proof: each world that supports the conclusion has an equally likely twin that refutes it."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from ponder.core.derivations import Step, write_number
from ponder.core.expressions import Expr, Question, evaluate, state_label
from ponder.core.model import Defined
from ponder.errors import NotApplicable
from ponder.inference.sampling.sampler import draw_worlds
from ponder.inference.seeds import generator
from ponder.toolbox.methods.symmetry import SymmetrySearch
from ponder.toolbox.moves import Context, Move, assume, conclusion_of

_EXAMPLES = 20


def propose(goal: Question, context: Context) -> Iterator[Move]:
    conclusion_of(goal)
    search = SymmetrySearch(goal, context)
    maps = search.exchanges()
    if len(maps) > 1:
        raise NotApplicable(f"worlds come in sets of {len(maps) + 1} here, not in pairs; try symmetry")
    pairing = maps[0] if maps else search.flip()
    if pairing is None:
        raise NotApplicable(
            "no symmetry pairs the worlds that support the conclusion with those that refute it"
        )
    world = _example(search)
    images = pairing.world(world)
    twin = {name: images[name] for name in world if name in images}
    if len(twin) < len(world):
        raise NotApplicable("the pairing turns a drawn variable into a defined one")

    def written(values: dict[str, Any]) -> dict[str, str]:
        spec = context.spec
        return {name: (state_label if spec[name].states else write_number)(v) for name, v in values.items()}

    witness = {"map": pairing.witness(), "world": written(world), "twin": written(twin)}
    shown = {"maps": [pairing], "world": world, "twin": twin}
    step = Step("twins.pair", goal, Fraction(1, 2), witness=witness, shown=shown)
    yield Move(step.rule, 3, work=lambda: step)


def _example(search: SymmetrySearch) -> dict[str, Any]:
    """A world in which the premise and the conclusion hold, in numbers that are short to write."""
    spec, locality, goal = search.spec, search.locality, search.goal
    names = [name for name in locality.free if not isinstance(spec[name].cpd, Defined)]
    premise, rng = assume(goal.premise, search.targets[0]), generator()
    drawn = draw_worlds(
        search.context.solver, premise, names, _EXAMPLES, rng, lambda w: [w[n] for n in names]
    )
    conditions = [search.targets[0], *(part for part in locality.parts if isinstance(part, Expr))]
    for digits in (2, 5, 17):
        for row in zip(*(column.tolist() for column in drawn.columns)):
            example = {
                n: round(Fraction(v), digits) if isinstance(v, float) else v for n, v in zip(names, row)
            }
            world = locality.known | example
            for name in locality.free:
                if isinstance(cpd := spec[name].cpd, Defined):
                    world[name] = evaluate(cpd.expression, world)
            if all(evaluate(condition, world) for condition in conditions):
                return example
    raise NotApplicable("no world that meets the premise turned up to serve as the example")
