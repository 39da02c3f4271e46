"""Symmetry: a relabelling s that keeps the distributions and the evidence gives P(A | E) = P(sA | E).

If k images share out the premise between them, each has probability 1/k: the principle of indifference.
Otherwise the answer to one question serves for its image.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import conclude, use
from ponder.core.derivations.narration import asked_heading, named, phrase, summed
from ponder.core.documents.blocks import Grid
from ponder.core.documents.labels import Outcome, counted, outcome_label
from ponder.core.documents.mathematics import Quotient
from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Question,
    State,
    Var,
    conjoin,
    disjoin,
    names_in,
    show_name,
    show_value,
    state_label,
)
from ponder.core.model import Defined, Spec, Table
from ponder.core.model.contradictions import unfold
from ponder.core.numbers.number_types import FLOATS
from ponder.errors import NotApplicable
from ponder.limits import MANY_STATES, MAX_IMAGES, MAX_LISTED_CELLS
from ponder.toolbox.automorphisms.maps import Leaf, Relabelling, orbit
from ponder.toolbox.automorphisms.search import ColouredGraph, Matcher
from ponder.toolbox.automorphisms.terms import ColouredTree, Forest, canonical, in_order
from ponder.toolbox.moves import Context, Finish, Move, answer_from, number_in, outcome_in

_MOST_PERMUTED = 6
_MOST_SIFTED = 24
_MOST_REVERSED = 256
_FEW_UNKNOWNS, _MOST_CELLS = 20, 20_000
_FEW_CASES = 24  # more are better counted, without a relabelling for each
_KEEPS = " leaves the distributions and the evidence as they were"

Row = tuple[State, ...]  # a state for each of the variables that the conclusion speaks of


def propose(goal: Question, context: Context) -> Iterator[Move | Finish]:
    search = SymmetrySearch(goal, context)
    tables = (getattr(part, "cpd", None) for part in search.locality.parts)
    if not context.forced and any(isinstance(t, Table) and t.weights.size > _MOST_CELLS for t in tables):
        raise NotApplicable("a table is too large to look for symmetries in")
    if maps := search.exchanges():
        yield _images(search, maps)
    elif finish := _equally_likely(search):
        yield finish
    elif flip := search.flip():
        yield _images(search, [flip])
    elif context.forced and (move := _same_as_image(goal, context)):
        yield move
    else:
        raise NotApplicable(
            "no relabelling of the model and the evidence settles the question or turns it into another"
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
                "symmetries are not sought for a density, or among points that depend on other variables"
            )
        if not self.names:
            raise NotApplicable("the premise already settles the conclusion")
        if any(isinstance(self.spec[name].cpd, Defined) for name in self.names):
            raise NotApplicable("the conclusion rests on too many definitions")

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.spec, self.locality)

    @cached_property
    def chances(self) -> dict[Row, float]:
        """The possible states of the conclusion's variables with their probabilities, if they are few."""
        sizes = [len(self.spec[name].states) for name in self.names]
        if not 0 < math.prod(sizes) <= MAX_LISTED_CELLS or max(sizes) > MANY_STATES:
            return {}
        question = Question("distribution", tuple(map(Var, self.names)), self.goal.premise)
        if len(self.locality.free) > _FEW_UNKNOWNS and self.context.is_expensive(question):
            return {}
        found = self.context.solve(question, FLOATS)
        rows = {row: p for row, p in (found.table or {}).items() if p or row in found.log_rows}
        return {row if isinstance(row, tuple) else (row,): chance for row, chance in rows.items()}

    def outcome(self, states: Row) -> Outcome:
        return outcome_in(self._unfolded, self.locality.known | dict(zip(self.names, states)))

    @cached_property
    def _shares(self) -> float | None:
        """One over the answer, where that is cheap to know. It spares most searches that would fail."""
        context = self.context
        if self.chances:
            chance = sum(chance for states, chance in self.chances.items() if self.outcome(states))
        elif context.is_wide(tuple(self.names)) or context.is_expensive(self.goal):
            return None
        else:
            chance = context.roughly(self.goal)[()]
        return 1 / chance if chance > 1 / (MAX_IMAGES + 1) else 0

    def _may_be_one_of(self, count: int) -> bool:
        if self.goal.kind != "probability" or count < 2:
            return False
        return self._shares is None or math.isclose(self._shares, count, rel_tol=1e-6)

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
        reversal = [(Leaf(n, a), Leaf(n, b)) for n, own in listed.items() for a, b in zip(own, own[::-1])]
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

    def form(relabelling: Relabelling) -> Hashable:
        return tuple(canonical(forest.expression(relabelling.carry(t, forest.spec))) for t in targets)

    return list(orbit(generators, form, MAX_IMAGES).values())[1:]


@dataclass
class Images(Rule):
    """P(A | E) = 1/k, where exactly one of A and its k − 1 images holds."""

    name = "symmetry.images"
    maps: list[Relabelling]
    conclusion: Expr

    def witness(self) -> Witness:
        return {"maps": [each.witness() for each in self.maps]}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        conclusion, (first, *others) = phrase(self.conclusion), self.maps
        rows = [[each.phrase(), phrase(each.carry(self.conclusion, spec))] for each in self.maps]
        end = " are equally likely, and exactly one of them holds."
        if others:
            text = (f"Each relabelling below{_KEEPS}. So ", conclusion, f" and its {len(rows)} images{end}")
            return Narration("Symmetry", text, Grid(["relabelling", "image"], rows))
        turns = (", and turns ", conclusion, " into ", "its opposite" if first.states else rows[0][1])
        start = "The relabelling ", first.phrase(), _KEEPS
        return Narration("Symmetry", (start, turns, f". So the two{end}"))


def _images(search: SymmetrySearch, maps: list[Relabelling]) -> Finish:
    step = Step(Images(maps, search.targets[0]), search.goal, Fraction(1, len(maps) + 1))
    return Finish(lambda: step, effort=1 + min(len(maps), 10) / 10)


@dataclass
class Indifference(Rule):
    """P(A | E) = favourable cases / possible cases, where `maps` carry the first case to each other one."""

    name = "symmetry.cases"
    names: list[str]
    outcomes: dict[Row, Outcome]
    maps: list[Relabelling]
    example: Relabelling

    def witness(self) -> Witness:
        case = dict(zip(self.names, map(state_label, next(iter(self.outcomes)))))
        return {"case": case, "maps": [each.witness() for each in self.maps]}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        question, outcomes, headings = step.question, self.outcomes, list(map(show_name, self.names))
        text = (
            f"The premise leaves {counted(len(outcomes), 'case')} for {named(self.names)}. ",
            ("A relabelling such as ", self.example.phrase(), _KEEPS),
            ", and there is one from any case to any other, so all are equally likely.",
        )
        if question.kind == "probability":
            rows = [list(map(show_value, states)) for states, holds in outcomes.items() if holds]
            grid, working = Grid(headings, rows), [Quotient(len(rows), len(outcomes))] * (len(rows) > 1)
            count = f" The conclusion holds in {len(rows)}."
            return Narration("Indifference", (text, count), grid if working else None, working=working)
        rows = [[*map(show_value, states), outcome_label(outcome)] for states, outcome in outcomes.items()]
        asked = asked_heading(question)
        table = None if asked.text == ", ".join(headings) else Grid([*headings, asked], rows)
        if question.kind == "distribution":
            return Narration("Indifference", text, table)
        mean = summed(list(map(number_in, outcomes.values()))) / len(outcomes)
        return Narration("Indifference", text, table, working=[mean])


def _equally_likely(search: SymmetrySearch) -> Finish | None:
    chances, names = search.chances, search.names
    most = MAX_IMAGES if search.context.forced else _FEW_CASES
    if not 1 < len(chances) <= most or max(chances.values()) > min(chances.values()) * (1 + 1e-9):
        return None
    graph, first = ColouredGraph(search.forest), next(iter(chances))
    matcher, generators = Matcher(graph, graph), []
    reached: Mapping[Hashable, Relabelling] = {}

    def case(relabelling: Relabelling) -> Hashable:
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
    rule = Indifference(names, outcomes, [reached[row] for row in chances if row != first], generators[1])
    step = Step(rule, search.goal, answer_from(search.goal, ((outcome, 1) for outcome in outcomes.values())))
    return Finish(lambda: step, effort=4.5 if search.goal.kind == "expectation" else 3.8)


@dataclass
class SymmetricQuestion(Rule):
    """P(A | E) = P(sA | sE), for a symmetry s of the model."""

    name = "symmetry.reuse"
    relabelling: Relabelling

    def witness(self) -> Witness:
        return {"map": self.relabelling.witness()}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = ("The relabelling ", self.relabelling.phrase(), " turns this question into another.")
        return Narration("Symmetry", text)


def _same_as_image(goal: Question, context: Context) -> Move | None:
    maps = _permutations(Forest(context.spec, context.locate(goal)), goal.targets)
    if not maps:
        return None
    image = goal._replace(targets=tuple(maps[0].carry(target, context.spec) for target in goal.targets))
    return Move(SymmetricQuestion(maps[0]), use(0), (image,), effort=1)


def reuse(goal: Question, earlier: Step, context: Context) -> Step | None:
    """The step that takes its answer from an earlier one, if a relabelling carries its question onto that."""
    graphs = []
    for question in (goal, earlier.question):
        forest = Forest(context.spec, context.locate(question))
        asked = in_order(question.kind, map(forest.expression, question.targets))
        graphs.append(ColouredGraph(forest, [asked]))
    found = Matcher(*graphs).find()
    if found is None or not (found.variables or found.states):
        return None
    return conclude(SymmetricQuestion(found), goal, use(0), [earlier])
