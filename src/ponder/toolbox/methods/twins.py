"""The twin proof: each world that supports the conclusion has an equally likely twin that refutes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.narration import asked_heading
from ponder.core.documents.blocks import Grid
from ponder.core.expressions import (
    Const,
    Expr,
    Question,
    Value,
    World,
    evaluate,
    show_name,
    show_value,
    state_label,
)
from ponder.core.model import Defined, Spec
from ponder.errors import NotApplicable
from ponder.inference.sampling.sampler import draw_worlds
from ponder.inference.seeds import generator
from ponder.toolbox.automorphisms.maps import Relabelling
from ponder.toolbox.methods.symmetry import SymmetrySearch
from ponder.toolbox.moves import Context, Finish, assume, conclusion_of

_EXAMPLES = 20


def propose(goal: Question, context: Context) -> Iterator[Finish]:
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

    continuous = {name for name in world if not context.spec[name].states}
    step = Step(Twins(pairing, world, twin, continuous), goal, Fraction(1, 2))
    yield Finish(lambda: step, effort=3)


@dataclass
class Twins(Rule):
    """P(A | E) = 1/2, where a symmetry pairs the worlds of A and E with those of not A and E."""

    name = "twins.pair"
    pairing: Relabelling
    world: World
    twin: World
    continuous: set[str]

    def witness(self) -> Witness:
        def written(name: str, value: Value) -> str:
            is_number = name in self.continuous and isinstance(value, Fraction)
            return write_number(Const(value).rational) if is_number else state_label(value)

        world, twin = ({n: written(n, value) for n, value in w.items()} for w in (self.world, self.twin))
        return {"map": self.pairing.witness(), "world": world, "twin": twin}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            "Take any world that meets the premise and the conclusion, such as the one below. "
            "The relabelling ",
            self.pairing.phrase(),
            " gives its twin, which is just as likely and meets the premise, but not the conclusion. Twins "
            "pair off, so those for and against cancel out.",
        )
        rows = [[show_name(n), show_value(self.world[n]), show_value(self.twin[n])] for n in self.world]
        grid = Grid(["", "world", "twin"], [[asked_heading(step.question), "yes", "no"], *rows])
        return Narration("Twins", text, grid)


def _example(search: SymmetrySearch) -> World:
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
