"""First-step analysis: what is to come from a state is the mean of what is to come from the next."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce

from ponder.core.derivations import Narration, Rule, Step, Witness, outcome_key, write_number
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Grid, Inline
from ponder.core.expressions import FALSE, Is, Question
from ponder.core.expressions.rewriting import ONE, is_truth
from ponder.core.expressions.steps import at_step
from ponder.core.model import Spec
from ponder.core.model.passages import ChainState, Move, Moves
from ponder.core.numbers.markov_equations import reachable, solved, transposed
from ponder.errors import NotApplicable
from ponder.toolbox.processes.chain import Chain
from ponder.toolbox.processes.notation import Notation, Part, Side, figures

Values = Mapping[ChainState, Fraction]

_MOST_LISTED = 5
FUNCTIONS = "h", "m", "q"  # the payoff times the total that is still to come, to the power 0, 1 and 2


def completed(chain: Chain, known: Values, constants: Values) -> Values:
    """The x that is `known` on some states, and elsewhere a constant plus the mean of x one step on."""
    rows = {state: row for state, row in chain.rows.items() if state not in known}
    rest = {
        s: constants.get(s, 0) + sum((p * known.get(r, 0) for r, p in row.items()), Fraction(0))
        for s, row in rows.items()
    }
    values = {**known, **solved(rows, rest, chain.spend)}
    return {state: values[state] for state in chain.rows}


@dataclass
class ChainEquations(Rule):
    """`columns` has the value of each unknown function at each state."""

    chain: Chain
    columns: list[Values]

    def witness(self) -> Witness:
        rows = {outcome_key(s): [write_number(column[s]) for column in self.columns] for s in self.chain.rows}
        return {"state": list(self.chain.passage.state), "solution": rows}

    def table(self, notation: Notation, columns: Mapping[str, Values], states: list[ChainState]) -> Block:
        cells = [figures([column[state] for state in states]) for column in columns.values()]
        if len(states) == 1:
            facts = (m.Relation(notation.at(f, states[0]), "=", cell) for f, (cell,) in zip(columns, cells))
            return "So ", joined(facts, " and "), "."
        rows = [[notation.label(state), *row] for state, *row in zip(states, *cells)]
        return Grid([", ".join(notation.names), *map(notation.at, columns)], rows, 1)


def joined(parts: Iterable[Inline], between: str) -> Inline:
    return tuple(each for part in parts for each in (between, part))[1:]


def first_step(goal: Question, chain: Chain) -> Step:
    passage, columns, columns_of = chain.passage, list[Values](), transposed(chain.rows)
    stopping = [s for s, moves in chain.moves.items() if any(move.payoff is not None for move in moves)]
    gaining = [s for s, moves in chain.moves.items() if any(move.gain for move in moves)]
    may_stop, may_gain = reachable(columns_of, stopping), reachable(columns_of, gaining)
    pays = {state: passage.unstopped(state) for state in chain.rows if state not in may_stop}
    idle = {state: Fraction(0) for state, pay in pays.items() if not pay or state not in may_gain}
    if passage.power and len(reachable(columns_of, [*stopping, *idle])) < len(chain.rows):
        raise NotApplicable("the total may go on growing for ever")

    def mean(moves: Moves, power: int) -> Fraction:
        parts = ((chance, part) for move, chance in moves.items() for part in _parts(move, power))
        solved_for = dict(zip(FUNCTIONS, columns))
        return sum(
            (p * x * (solved_for.get(f, {}).get(s, 0) if f else 1) for p, (x, f, s) in parts), Fraction(0)
        )

    for power in range(passage.power + 1):
        columns.append(
            completed(chain, idle if power else pays, {s: mean(ms, power) for s, ms in chain.moves.items()})
        )
    return Step(FirstStep(chain, columns, pays, idle), goal, mean(chain.start, passage.power))


def _parts(move: Move, power: int) -> list[Part]:
    """The payoff times (this move's gain + the rest of the total)^power, multiplied out."""
    if move.payoff is not None:
        return [Part(move.gain**power * move.payoff)]
    return [
        Part(math.comb(power, k) * move.gain ** (power - k), FUNCTIONS[k], move.state)
        for k in range(power + 1)
    ]


@dataclass
class FirstStep(ChainEquations):
    """h(s) = Σ P(s → r) h(r), and m(s) = Σ P(s → r) (gain + m(r)).

    From the states in `pays` it never stops, and from those in `idle` nothing more counts.
    """

    name = "recursion.first-step"
    pays: Values
    idle: Values

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chain, notation, power = self.chain, Notation(self.chain), self.chain.passage.power
        if not chain.rows:
            return Narration("First-step analysis", "The first steps already settle it.")
        blocks: list[Block] = []
        for k in range(self._is_plain, power + 1):
            known = self.idle if k else self.pays
            sides = {s: self._side(moves, k) for s, moves in chain.moves.items() if s not in known}
            blocks += [self._meaning(k, step, notation), *self._known(k, known, notation)]
            blocks += [
                self._conditioning(k, notation) * bool(sides),
                *notation.equations(FUNCTIONS[k], sides),
            ]
        shown = dict(list(zip(FUNCTIONS, self.columns))[self._is_plain :])
        if unknown := [state for state in chain.rows if state not in (self.idle if power else self.pays)]:
            blocks += ["The solution, which can be put back into the equations:" * (len(unknown) > 1)]
            blocks += [self.table(notation, shown, unknown)]
        opening = self._side(chain.start, power)
        return Narration(
            "First-step analysis", *blocks, self._opening(notation), working=self._working(opening, notation)
        )

    @cached_property
    def _is_plain(self) -> bool:
        """Whether a total's payoff is always 1, so that its mean needs no name."""
        payoffs = {move.payoff for moves in self.chain.moves.values() for move in moves}
        return bool(self.chain.passage.power) and payoffs.union(self.pays.values()) <= {None, 1}

    @cached_property
    def _ends(self) -> dict[ChainState, Fraction]:
        """The states that are themselves the stop, each with its payoff."""
        notation = Notation(self.chain)
        payoffs, places = defaultdict[str, set[Fraction | None]](set), self.chain.rows
        moves = [move for each in (self.chain.start, *self.chain.moves.values()) for move in each]
        for move in moves:
            payoffs[notation.label(move.state)].add(move.payoff)
        ends = {
            move.state: move.payoff for move in moves if move.payoff is not None and move.state not in places
        }
        is_clear = all(len(each) == 1 for each in payoffs.values())
        return {state: ends[state] for state in sorted(ends, key=self.chain.rank)} if is_clear else {}

    def _side(self, moves: Moves, power: int) -> Side:
        """A number that every move adds comes first, once."""
        rows = []
        for move, chance in moves.items():
            found = _parts(move._replace(payoff=None) if move.state in self._ends else move, power)
            found = [Part(part.factor) if self._is_plain and part.function == "h" else part for part in found]
            rows.append((tuple(part for part in found if part.factor), chance))
        heads = {parts[:1] for parts, _ in rows}
        side, head = defaultdict[tuple[Part, ...], Fraction](Fraction), heads.pop()
        is_shared = bool(power and not heads and head and not head[0].function)
        for parts, chance in rows:
            side[parts[is_shared:]] += chance
        return [*[(head, Fraction(1))] * is_shared, *side.items()]

    def _meaning(self, power: int, step: Step, notation: Notation) -> Inline:
        passage, target = self.chain.passage, step.question.targets[0]
        source: Inline = (", from ", notation.where) if notation.places else ""
        until: Inline = (" until ", notation.phrase(passage.condition)) if passage.condition != FALSE else ""
        event = target.operands[0] if passage.power and not self._is_plain else target
        if not power:
            what: Inline = ("the probability of " if is_truth(event) else "the mean of ", tell.phrase(event))
            is_named = passage.condition != FALSE and getattr(event, "op", "") not in ("any", "not")
            note: Inline = (
                " It is settled at the first step with ",
                notation.phrase(passage.condition),
                ".",
            ) * is_named
            return "Let ", notation.at("h"), " be ", what, source, ".", note
        total: Inline = ("total of ", notation.phrase(passage.term), " over the further steps")
        if passage.term == ONE or is_truth(passage.term):
            total = (
                "number of further steps",
                (" with ", notation.phrase(passage.term)) * (passage.term != ONE),
            )
        only: Inline = (", counted as 0 unless ", tell.phrase(event)) * (not self._is_plain)
        mean = "the expected " if power == 1 else "the expected square of the "
        return "Let ", notation.at(FUNCTIONS[power]), f" be {mean}", total, until, source, only, "."

    def _known(self, power: int, known: Values, notation: Notation) -> Iterator[Inline]:
        def facts(values: Values) -> Inline:
            groups = defaultdict[Fraction, dict[str, m.Math]](dict)
            for state, value in values.items():
                groups[value][notation.label(state)] = notation.at(FUNCTIONS[power], state)
            chains = ([*_ends_of(list(sides.values())), tell.numeral(x)] for x, sides in groups.items())
            return joined(_ends_of([reduce(lambda a, b: m.Relation(a, "=", b), c) for c in chains]), ", ")

        if self._ends:
            yield "Where it stops, ", facts({s: pay * (not power) for s, pay in self._ends.items()}), "."
        if known and power:
            yield facts(known), ", since nothing more is added from there."
        elif known:
            yield (
                facts(known),
                ", since ",
                notation.phrase(self.chain.passage.condition),
                " never comes from there.",
            )

    def _conditioning(self, power: int, notation: Notation) -> str:
        if not notation.places:
            return "Either the next step ends it, or all is as before:"
        return (
            "Multiply out the square, and condition on the next step:"
            if power == 2
            else "Condition on the next step:"
        )

    def _opening(self, notation: Notation) -> Inline:
        start, passage = self.chain.start, self.chain.passage
        if len(start) > 1:
            return f"Average over how things stand after step {passage.begin}."
        known = {at_step(n, passage.begin): x for move in start for n, x in zip(passage.state, move.state)}
        settings = [
            Is(name, (value,)) for at, (name, value) in enumerate(known.items()) if at in notation.places
        ]
        return ("It starts from ", tell.phrase(*settings, between=" and "), ".") if settings else ""

    def _working(self, side: Side, notation: Notation) -> list[m.Math]:
        columns = dict(zip(FUNCTIONS, self.columns))

        def value(part: Part) -> Fraction:
            at_end = self._ends.get(part.state, 0) * (part.function == "h")
            return part.factor * (columns[part.function].get(part.state, at_end) if part.function else 1)

        numbers = [(tuple(Part(value(part)) for part in parts), chance) for parts, chance in side]
        return [notation.sum(side, tell.numeral), notation.sum(numbers, tell.numeral)]


def _ends_of(items: list[m.Math]) -> list[m.Math]:
    return items if len(items) <= _MOST_LISTED else [*items[:2], m.DOTS, items[-1]]
