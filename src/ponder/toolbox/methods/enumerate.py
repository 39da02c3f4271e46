"""Inference by enumeration: list the possible worlds, and add up their weights."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.narration import (
    LOOKUP,
    MOST_TERMS,
    asked_heading,
    named,
    numeral,
    outcome_cell,
    phrase,
    summed,
    weighted_sum,
)
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.labels import Outcome, counted
from ponder.core.documents.mathematics import Math, Multiplication, Ratio, Relation
from ponder.core.expressions import Expr, Question, Rational, Var, World, names_in, show_name, show_value
from ponder.core.model import Dealt, Defined, Joint, Spec, Variable
from ponder.core.model.parts import Part
from ponder.errors import NotApplicable
from ponder.inference.relevance import Locality
from ponder.inference.world_weights import is_drawn
from ponder.limits import FEW_WORLDS, MAX_WORLDS
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import (
    Context,
    Finish,
    answer_from,
    defined_in,
    inexact,
    listed_outcomes,
    number_in,
    outcome_in,
)
from ponder.toolbox.networks.adjustment import effort_of_not_adjusting
from ponder.toolbox.networks.case_layout import cut_arrows, powers
from ponder.toolbox.networks.case_table import proposition_of
from ponder.toolbox.networks.worlds import WorldTree

_FEW_ROWS = 6
_SHORT_LIST = 8  # worlds, which a person would sooner list than argue about
_PASSED_OVER = 5  # the effort of listing worlds where a definition sums up all that matters of them
_ONE_PRODUCT = 1.3  # the effort of a conclusion that holds in one world
_WIDEST_CELL = 48  # characters
_MOST_DEFINITIONS = 4  # that get a column of their own


class ListedWorld(NamedTuple):
    """`outcome` is the value of what is asked; `factors` multiply to `weight`."""

    values: World
    weight: Fraction
    factors: tuple[Rational, ...]
    outcome: Outcome


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    spec, locality = context.spec, context.locate(goal)
    if goal.kind == "density" or any(map(is_drawn, locality.parts)):
        raise NotApplicable(
            "a variable that matters has infinitely many values, so no table lists the worlds"
        )
    columns = [name for name in locality.free if not isinstance(spec[name].cpd, Defined)]
    count = math.prod(len(spec[name].states) for name in columns)
    if count > (MAX_WORLDS if context.forced else FEW_WORLDS):
        size = f"{count:,}" if count < 10**12 else f"about 10^{math.log10(count):.0f}"
        raise NotApplicable(f"there are {size} worlds to list, and the limit is {MAX_WORLDS:,}")
    tree = WorldTree(context, locality.free, locality.parts)
    grown = tree.grow({name: locality.known[name] for name in locality.border})
    with defined_in("worlds"):
        worlds = [ListedWorld(w.values, w.weight, w.factors, outcome_in(goal, w.values)) for w in grown]
    total = sum((world.weight for world in worlds), Fraction(0))
    # Weights that are probabilities already need no denominator, nor any world where the conclusion fails.
    whole = goal.kind != "probability" or total != 1
    listed = worlds if whole else [world for world in worlds if world.outcome]
    is_lookup = len(locality.free) == len(locality.parts) == 1 and total == 1 and goal.kind != "expectation"
    defined = [name for name in locality.free if name not in columns and not spec[name].hidden]

    def add_up() -> Step:
        value = answer_from(goal, ((w.outcome, w.weight) for w in worlds), listed_outcomes(goal, spec))
        value = inexact(value) if context.is_rounded(goal) else value
        return Step(Enumeration(columns, defined, listed, total, is_lookup), goal, value)

    is_answer = goal.kind == "distribution" and total == 1 and set(columns) <= set(names_in(*goal.targets))
    reading = sum(0.2 + 0.1 * max(len(columns), len(world.factors)) for world in listed)
    # Where a finding only strikes worlds out, a short list of the rest is the plainest argument.
    is_struck = all(isinstance(p, Expr) or _is_defined(p) or _is_prior(p, locality) for p in locality.parts)
    is_struck |= len(listed) <= 2 and all(isinstance(spec[name].cpd, Joint) for name in columns)
    is_short = len(listed) <= (_SHORT_LIST if len({w.weight for w in listed}) == 1 else _SHORT_LIST // 2)
    # A table of cases says why a cause is summed out, which a list of worlds does not.
    has_causes = any(not set(spec[name].parents).isdisjoint(locality.free) for name in columns)
    effort = 1 + (not is_answer) * (reading + has_causes) + 7 * (total != 1 and not (is_struck and is_short))
    # A list says nothing of a deck, and a hidden draw has no name that the reader knows.
    effort += _PASSED_OVER * any(isinstance(spec[n].cpd, Dealt) or spec[n].hidden for n in columns)
    parents = {parent for name in columns for parent in spec[name].parents}
    effort += _PASSED_OVER * any(name in parents and len(spec[name].parents) > 1 for name in defined)
    effort += effort_of_not_adjusting(goal, context)
    is_path = not whole and len(listed) == 1 and not any(isinstance(spec[n].cpd, Dealt) for n in columns)
    effort = min(effort, _ONE_PRODUCT) if is_path and not goal.premise.interventions else effort
    is_plain = not columns or (is_lookup and (len(listed) <= _FEW_ROWS or goal.kind == "distribution"))
    yield Finish(add_up, 0.5 if is_plain else effort, cost=len(listed) // 4)


def _is_defined(part: Part) -> bool:
    return isinstance(part, Variable) and isinstance(part.cpd, Defined)


def _is_prior(part: Part, locality: Locality) -> bool:
    return isinstance(part, Variable) and part.name in locality.free and not isinstance(part.cpd, Joint)


@dataclass
class Enumeration(Rule):
    """P(A | E) = Σ weight(worlds where A and E) / Σ weight(worlds where E)"""

    name = "enumerate.worlds"
    variables: list[str]
    defined: list[str]
    worlds: list[ListedWorld]
    total: Fraction
    is_lookup: bool  # the weights are one row of one of the model's tables

    def witness(self) -> Witness:
        rows = [
            [*(show_value(world.values[name]) for name in self.variables), write_number(world.weight)]
            for world in self.worlds
        ]
        return {"variables": self.variables, "worlds": rows}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        told = self._listing(step, spec)
        cut = cut_arrows(step.question.premise, spec)
        return Narration(told.title, cut, *told.blocks, working=told.working)

    def _listing(self, step: Step, spec: Spec) -> Narration:
        question, worlds, weights = step.question, self.worlds, [world.weight for world in self.worlds]
        if not self.variables:
            return Narration("Settled by the premise")
        if self.is_lookup and (len(worlds) <= MOST_TERMS // 2 or question.kind == "distribution"):
            return Narration("From the model", working=[summed(weights)] * (question.kind == "probability"))
        if not worlds:
            return Narration("It holds in no possible world")
        is_partial = question.kind == "probability" and self.total == 1
        if is_partial and len(worlds) == 1:
            return self._as_product(spec)
        varying = [name for name in self.variables if len({w.values[name] for w in worlds}) > 1]
        is_hidden = len(varying) == 1 and varying[0] not in names_in(*question.targets)
        if is_partial and is_hidden and not self.defined:
            return self._by_cases(varying[0])
        is_even = len(worlds) > 1 and len(set(weights)) == 1 and self.total != 1
        is_counted = is_even and question.kind == "probability"
        groups, how = self._groups(question)
        grid = self._grid(groups, question, is_partial, is_weighed=not is_counted)
        sums = [(group[0].outcome, sum((world.weight for world in group), Fraction(0))) for group in groups]
        if is_partial:
            text = f"Add up the {counted(len(worlds), 'world')} in which it holds."
            return Narration("Enumerate", text + how, grid, working=[summed([weight for _, weight in sums])])
        if is_counted:
            count = sum(bool(world.outcome) for world in worlds)
            text = f"The premise leaves {len(worlds):,} equally likely worlds."
            text += f" The conclusion holds in {count:,} of them."
            return Narration("Equally likely cases", text + how, grid, working=[Ratio(count, len(worlds))])
        text = f"List the {counted(len(worlds), 'possible world')}, and "
        if self.total != 1:
            text = f"List the {counted(len(worlds), 'world')} that the premise allows, and "
        if question.kind == "distribution":
            text += "give each outcome the share of those that have it."
            return Narration("Enumerate", text + how, grid)
        if question.kind == "probability":
            text += "take the share of their weight in which the conclusion holds."
            top = summed([weight for outcome, weight in sums if outcome])
        else:
            text += "weigh the value in each."
            pairs = [(number_in(outcome), weight) for outcome, weight in sums]
            top = weighted_sum(pairs) if len(pairs) <= MOST_TERMS else numeral(sum(x * w for x, w in pairs))
        bottom = summed([weight for _, weight in sums])
        return Narration("Enumerate", text + how, grid, working=[top if self.total == 1 else top / bottom])

    def _as_product(self, spec: Spec) -> Narration:
        """A proposition that holds in one world."""
        ((values, weight, factors, _),), names = self.worlds, self.variables
        if len({id(spec[name].cpd) for name in names}) == 1 and not self.defined:
            return Narration(LOOKUP)
        is_apart = all(spec.ancestors([name]).isdisjoint(set(names) - {name}) for name in names)
        is_apart &= not any(isinstance(spec[name].cpd, Joint) for name in names)
        findings = phrase(*(proposition_of([Var(name)], (values[name],)) for name in names))
        how = " Multiply the probability of each, given those before it."
        if is_apart:
            how = " These are independent, so their probabilities multiply."
        text = "It holds only with ", findings, ".", how * (len(names) > 1)
        product = Multiplication(list(map(numeral, factors or [weight])))
        working = [powers(factors) if len(factors) > _FEW_ROWS else product]
        return Narration("Product rule" if len(names) > 1 else "One way", text, working=working)

    def _by_cases(self, name: str) -> Narration:
        """Worlds that differ in one variable alone, which is not asked about."""
        rows: list[list[Inline]] = [[show_value(w.values[name]), _weight_cell(w)] for w in self.worlds]
        text = f"Add up the ways in which it can come about, one for each value of {show_name(name)}."
        grid, weights = Grid([show_name(name), "probability"], rows), [world.weight for world in self.worlds]
        return Narration("Total probability", text, grid, working=[summed(weights)])

    def _groups(self, question: Question) -> tuple[list[list[ListedWorld]], str]:
        """The worlds that share each row, and a sentence that says which do."""

        def grouped(likeness: Callable[[ListedWorld], Hashable]) -> list[list[ListedWorld]]:
            return list(grouped_by(self.worlds, lambda w: (likeness(w), w.weight, w.outcome)).values())

        if len(self.worlds) > (_SHORT_LIST if question.kind == "probability" else _SHORT_LIST // 2):
            orders = grouped(lambda w: tuple(sorted(show_value(w.values[name]) for name in self.variables)))
            is_whole = all(len(group) == _orderings(self._states(group[0])) for group in orders)
            if question.kind == "probability" and is_whole and len(orders) < len(self.worlds):
                return orders, " A row stands for its values in every order."
            if len(alike := grouped(lambda world: None)) < len(self.worlds):
                return alike, " Worlds with the same weight and the same outcome share a row."
        return [[world] for world in self.worlds], ""

    def _states(self, world: ListedWorld) -> list[str]:
        return [show_value(world.values[name]) for name in self.variables]

    def _grid(
        self, groups: list[list[ListedWorld]], question: Question, is_partial: bool, is_weighed: bool
    ) -> Grid:
        is_merged = len(groups) < len(self.worlds)
        names = self.variables + self.defined * (len(self.defined) <= _MOST_DEFINITIONS)
        headings: list[Inline] = []
        rows: list[list[Inline]] = [[] for _ in groups]

        def add(heading: Inline, cells: Iterable[Inline]) -> None:
            headings.append(heading)
            for row, cell in zip(rows, cells):
                row.append(cell)

        if is_merged:
            are_orders = all(len({tuple(sorted(self._states(w))) for w in group}) == 1 for group in groups)
            are_orders &= all(len(group) == _orderings(self._states(group[0])) for group in groups)
            add(named(self.variables), (self._members(g[:1] if are_orders else g) for g in groups))
            add("orders" if are_orders else "worlds", (f"{len(group):,}" for group in groups))
        for name in () if is_merged else names:
            add(show_name(name), (show_value(group[0].values[name]) for group in groups))
        if is_weighed:
            add("probability" if self.total == 1 else "weight", map(_group_cell, groups))
        if not is_partial and asked_heading(question).text not in headings:
            add(asked_heading(question), (outcome_cell(question, group[0].outcome) for group in groups))
        return Grid(headings, rows)

    def _members(self, group: list[ListedWorld]) -> str:
        """As many of the worlds as fit in a cell."""
        texts = [", ".join(self._states(world)) for world in group]
        texts = [f"({text})" for text in texts] if len(self.variables) > 1 and len(group) > 1 else texts
        most = max(1, _WIDEST_CELL // (len(texts[0]) + 2))
        return ", ".join(texts[:most] + ["…"] * (len(texts) > most))


def _orderings(states: list[str]) -> int:
    return math.factorial(len(states)) // math.prod(map(math.factorial, Counter(states).values()))


def _group_cell(group: list[ListedWorld]) -> Math:
    first, count = group[0], len(group)
    if count == 1:
        return _weight_cell(first)
    return Relation(numeral(count) * powers(first.factors), "=", numeral(first.weight * count))


def _weight_cell(world: ListedWorld) -> Math:
    if len(world.factors) > _FEW_ROWS // 2 and len(set(world.factors)) <= 2:
        return Relation(powers(world.factors), "=", numeral(world.weight))
    if 1 < len(world.factors) <= _FEW_ROWS:
        return Relation(Multiplication(list(map(numeral, world.factors))), "=", numeral(world.weight))
    return numeral(world.weight)
