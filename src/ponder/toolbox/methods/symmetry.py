"""Symmetry: a relabelling s that keeps the distributions and the evidence gives P(A | E) = P(sA | E).

If k images share out the premise between them, each has probability 1/k: the principle of indifference.
Otherwise the answer to one question serves for its image.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from ponder.core.derivations import Step
from ponder.core.derivations.formulas import conclude, use
from ponder.core.expressions import Call, Const, Expr, Question, Var, conjoin, disjoin, names_in, state_label
from ponder.core.model import Defined
from ponder.core.model.contradictions import unfold
from ponder.errors import NotApplicable
from ponder.limits import MANY_STATES, MAX_IMAGES, MAX_SPELT_CELLS
from ponder.toolbox.automorphisms.maps import Leaf, Relabelling, orbit
from ponder.toolbox.automorphisms.search import ColouredGraph, Matcher
from ponder.toolbox.automorphisms.terms import ColouredTree, Forest, canonical, in_order
from ponder.toolbox.moves import Context, Move, mean_of, outcome_in

_MOST_PERMUTED = 6
_MOST_SIFTED = 24
_MOST_REVERSED = 256
_FEW_UNKNOWNS = 20


def propose(goal: Question, context: Context) -> Iterator[Move]:
    search = SymmetrySearch(goal, context)
    if maps := search.exchanges():
        yield _images(search, maps)
    elif move := _equally_likely(search):
        yield move
    elif flip := search.flip():
        yield _images(search, [flip])
    elif context.forced and (move := _same_as_image(goal, context)):
        yield move
    else:
        raise NotApplicable(
            "no relabelling that keeps the model and the evidence settles the question or makes it another"
        )


class SymmetrySearch:
    """A question with its definitions unfolded, so that it speaks only of the variables that are drawn."""

    def __init__(self, goal: Question, context: Context) -> None:
        self.goal, self.context, self.spec = goal, context, context.spec
        self.targets = tuple(unfold(self.spec, target, goal.premise) for target in goal.targets)
        self._unfolded = goal._replace(targets=self.targets)
        self.locality = context.locate(self._unfolded)
        self.names = [name for name in names_in(*self.targets) if name not in self.locality.known]
        if goal.kind == "density" or any(self.spec[name].kind == "point" for name in self.locality.free):
            raise NotApplicable(
                "none is sought for a density, or among places that depend on other variables"
            )
        if not self.names:
            raise NotApplicable("the premise leaves nothing in doubt")
        if any(isinstance(self.spec[name].cpd, Defined) for name in self.names):
            raise NotApplicable("the conclusion rests on too many definitions")

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.spec, self.locality)

    @cached_property
    def chances(self) -> dict[tuple[Any, ...], Any]:
        """The possible states of the conclusion's variables with their probabilities, if they are few."""
        sizes = [len(self.spec[name].states) for name in self.names]
        if not 0 < math.prod(sizes) <= MAX_SPELT_CELLS or max(sizes) > MANY_STATES:
            return {}
        question = Question("distribution", tuple(map(Var, self.names)), self.goal.premise)
        if len(self.locality.free) > _FEW_UNKNOWNS and self.context.is_dear(question):
            return {}
        table = self.context.roughly(question)
        return {row if len(sizes) > 1 else (row,): chance for row, chance in table.items() if chance}

    def outcome(self, states: Sequence[Any]) -> Any:
        return outcome_in(self._unfolded, self.locality.known | dict(zip(self.names, states)))

    @cached_property
    def _shares(self) -> float | None:
        """One over the answer, where that is cheap to know. It spares most searches that would fail."""
        context = self.context
        if self.chances:
            chance = sum(chance for states, chance in self.chances.items() if self.outcome(states))
        elif context.is_wide(tuple(self.names)) or context.is_dear(self.goal):
            return None
        else:
            chance = context.roughly(self.goal)
        return 1 / chance if chance > 1 / (MAX_IMAGES + 1) else 0

    def _may_be_one_of(self, count: int) -> bool:
        is_close = self._shares is None or math.isclose(self._shares, count, rel_tol=1e-6)
        return self.goal.kind == "probability" and count > 1 and is_close

    def image(self, relabelling: Relabelling) -> Expr:
        return relabelling.carry(self.targets[0], self.spec)

    def _share_out(self, maps: Sequence[Relabelling]) -> bool:
        holding = Call("count", (self.targets[0], *map(self.image, maps)))
        return self._may_be_one_of(len(maps) + 1) and self._never(Call("!=", (holding, Const(1))))

    def _never(self, proposition: Expr) -> bool:
        return self.context.never(proposition, self.goal.premise)

    def exchanges(self) -> list[Relabelling]:
        """Permutations of variables under which the conclusion and its images share out the premise."""
        if self.goal.kind != "probability" or not self._may_be_one_of(round(self._shares or 2)):
            return []
        maps = _permutations(self.forest, self.targets[:1])
        if self._share_out(maps):
            return maps
        apart: list[Relabelling] = []
        for candidate in maps[:_MOST_SIFTED]:
            taken = disjoin((self.targets[0], *map(self.image, apart)))
            if self._never(conjoin((taken, self.image(candidate)))):
                apart.append(candidate)
        return apart if self._share_out(apart) else []

    def flip(self) -> Relabelling | None:
        """A relabelling, of states too, that turns the conclusion into its opposite."""
        if not self._may_be_one_of(2):
            return None
        if self.chances:
            cells = {tuple(map(Leaf, self.names, states)): self.outcome(states) for states in self.chances}
            sides = (
                [ColouredTree(holds == side, cell) for cell, holds in cells.items()] for side in (True, False)
            )
            return Matcher(*(ColouredGraph(self.forest, terms) for terms in sides)).find()
        if len(self.names) > _MOST_REVERSED:
            return None
        graph, listed = ColouredGraph(self.forest), {name: self.forest.states(name) for name in self.names}
        reversal = [
            (Leaf(name, old), Leaf(name, new))
            for name, states in listed.items()
            for old, new in zip(states, states[::-1])
        ]
        found = Matcher(graph, graph).find(reversal) if reversal else None
        return found if found and self._share_out([found]) else None


def _permutations(forest: Forest, targets: Sequence[Expr]) -> list[Relabelling]:
    """One symmetry for each other image of the targets, among those that let the states keep their names."""
    leaves = [Leaf(name) for name in names_in(*targets) if name not in forest.known]
    if len(leaves) > _MOST_PERMUTED:
        return []
    graph = ColouredGraph(forest, keep_states=True)
    matcher, generators = Matcher(graph, graph), []
    for place, leaf in enumerate(leaves):
        held = [(earlier, earlier) for earlier in leaves[:place]]
        for other in matcher.alike(leaf)[:MAX_IMAGES]:
            if other not in leaves[: place + 1] and (found := matcher.find([*held, (leaf, other)])):
                generators.append(found)

    def form(relabelling: Relabelling) -> Any:
        return tuple(canonical(forest.expression(relabelling.carry(t, forest.spec))) for t in targets)

    return list(orbit(generators, form, MAX_IMAGES).values())[1:]


def _images(search: SymmetrySearch, maps: list[Relabelling]) -> Move:
    witness = {"maps": [each.witness() for each in maps]}
    shown = {"maps": maps, "conclusion": search.targets[0], "images": list(map(search.image, maps))}
    step = Step("symmetry.images", search.goal, Fraction(1, len(maps) + 1), witness=witness, shown=shown)
    return Move(step.rule, 1 + min(len(maps), 10) / 10, work=lambda: step)


def _equally_likely(search: SymmetrySearch) -> Move | None:
    """The classical rule: favourable cases over possible cases."""
    chances, names = search.chances, search.names
    if not 1 < len(chances) <= MAX_IMAGES or max(chances.values()) > min(chances.values()) * (1 + 1e-9):
        return None
    graph, first = ColouredGraph(search.forest), next(iter(chances))
    matcher, generators = Matcher(graph, graph), []
    reached: dict[Any, Relabelling] = {}

    def case(relabelling: Relabelling) -> tuple[Any, ...]:
        world = relabelling.world(dict(zip(names, first)))
        return tuple(world[name] for name in names)

    for states in chances:
        if states not in reached:
            found = matcher.find(zip(map(Leaf, names, first), map(Leaf, names, states)))
            if found is None:
                return None
            generators.append(found)
            reached = orbit(generators, case, MAX_IMAGES)
    outcomes = {states: search.outcome(states) for states in chances}
    witness = {
        "case": dict(zip(names, map(state_label, first))),
        "maps": [reached[states].witness() for states in chances if states != first],
    }
    shown = {"names": names, "outcomes": outcomes, "maps": generators[1:]}
    step = Step("symmetry.cases", search.goal, _counted(search, outcomes), witness=witness, shown=shown)
    return Move(step.rule, 2.5, work=lambda: step)


def _counted(search: SymmetrySearch, outcomes: dict[Any, Any]) -> Any:
    values = list(outcomes.values())
    if search.goal.kind == "distribution":
        return {outcome: Fraction(count, len(values)) for outcome, count in Counter(values).items()}
    return mean_of([(Fraction(1, len(values)), value) for value in values])


def _same_as_image(goal: Question, context: Context) -> Move | None:
    maps = _permutations(Forest(context.spec, context.locate(goal)), goal.targets)
    if not maps:
        return None
    image = goal._replace(targets=tuple(maps[0].carry(target, context.spec) for target in goal.targets))
    return Move("symmetry.reuse", 1, (image,), use(0), {"map": maps[0].witness()}, {"maps": maps[:1]})


def reuse(goal: Question, earlier: Step, context: Context) -> Step | None:
    """The step that takes its answer from an earlier one, if a relabelling carries its question onto that."""
    assert isinstance(earlier.claim, Question)
    graphs = []
    for question in (goal, earlier.claim):
        forest = Forest(context.spec, context.locate(question))
        graphs.append(
            ColouredGraph(forest, [in_order(question.kind, map(forest.expression, question.targets))])
        )
    found = Matcher(*graphs).find()
    if found is None or not (found.variables or found.states):
        return None
    fields = {"witness": {"map": found.witness()}, "shown": {"maps": [found]}}
    return conclude("symmetry.reuse", goal, use(0), [earlier], **fields)
