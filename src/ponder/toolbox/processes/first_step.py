"""First-step analysis: what is to come from a state is the mean of what is to come from the next."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce

from ponder.core.chains.passages import Move, Moves, label_of
from ponder.core.chains.transitions import Row
from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Grid, Inline
from ponder.core.expressions import FALSE, Expr, Over, Question, show_value
from ponder.core.expressions.rewriting import ZERO, call, is_truth
from ponder.core.expressions.steps import at_step
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.processes.chain import Chain, Equations, Values, in_order, summed
from ponder.toolbox.processes.notation import Notation, Part, Side, figures

_MOST_LISTED = 5
FUNCTIONS = "h", "m", "q"  # the payoff times the total that is still to come, to the power 0, 1 and 2


@dataclass
class ChainEquations(Rule):
    """`columns` has the value of each unknown function at each state."""

    chain: Chain
    columns: list[Values]

    def witness(self) -> Witness:
        places = self.chain.passage.places(states := self.chain.moves)
        return {"solution": {label_of(s, places): [write_number(x[s]) for x in self.columns] for s in states}}

    def table(self, notation: Notation, columns: Mapping[str, Values], states: list[Row]) -> Block:
        cells = [figures([column[state] for state in states]) for column in columns.values()]
        if len(states) == 1:
            facts = (m.Relation(notation.at(f, states[0]), "=", cell) for f, (cell,) in zip(columns, cells))
            return "So ", joined(facts, " and "), "."
        rows = [[notation.label(state), *row] for state, *row in zip(states, *cells)]
        return Grid(
            [
                ", ".join(notation.names if notation.is_plain else notation.letters),
                *map(notation.at, columns),
            ],
            rows,
            1,
        )


def joined(parts: Iterable[Inline], between: str) -> Inline:
    return tuple(each for part in parts for each in (between, part))[1:]


def first_step(goal: Question, chain: Chain, equations: Equations) -> Step:
    passage, columns = chain.passage, list[Values]()
    pays: dict[Row, Fraction] = {}
    for states in equations.closed_classes:
        pays |= dict.fromkeys(states, passage.unstopped(states))
    if any(pay and move.gain for state, pay in pays.items() for move in chain.moves[state]):
        raise NotApplicable("the total may go on growing for ever")

    def mean(moves: Moves, power: int) -> Fraction:
        parts = ((chance, part) for move, chance in moves.items() for part in _parts(move, power))
        solved_for = dict(zip(FUNCTIONS, columns))
        return sum(
            (p * x * (solved_for.get(f, {}).get(s, 0) if f else 1) for p, (x, f, s) in parts), Fraction(0)
        )

    for power in range(passage.power + 1):
        constants = {state: mean(moves, power) for state, moves in chain.moves.items()}
        columns.append(equations.solved(constants if power else constants | pays))
    return Step(FirstStep(chain, columns, pays), goal, mean(chain.start, passage.power))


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

    From the states in `pays` it never stops, and nothing more counts.
    """

    name = "recursion.first-step"
    pays: Values

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chain, notation, power = self.chain, Notation(self.chain), self.chain.passage.power
        if not chain.moves:
            return Narration("First-step analysis", "The first steps already settle it.")
        blocks: list[Block] = []
        unknown = [state for state in chain.moves if state not in self.pays and self._like[state] == state]
        for k in range(self._is_plain, power + 1):
            known = dict.fromkeys(self.pays, Fraction(0)) if k else self.pays
            sides = {s: self._side(chain.moves[s], k) for s in unknown}
            blocks += [self._meaning(k, step, notation), *self._known(k, known, notation)]
            blocks += [self._alike(k, notation), _conditioning(k, notation) * bool(sides)]
            blocks += notation.equations(FUNCTIONS[k], sides)
        shown = dict(list(zip(FUNCTIONS, self.columns))[self._is_plain :])
        if unknown:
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
    def _ends(self) -> dict[Row, Fraction]:
        """The states that are themselves the stop, each with its payoff."""
        notation = Notation(self.chain)
        payoffs, places = defaultdict[str, set[Fraction | None]](set), self.chain.moves
        moves = [move for each in (self.chain.start, *self.chain.moves.values()) for move in each]
        for move in moves:
            payoffs[notation.label(move.state)].add(move.payoff)
        ends = {
            move.state: move.payoff for move in moves if move.payoff is not None and move.state not in places
        }
        is_clear = all(len(each) == 1 for each in payoffs.values()) and not self.chain.passage.has_bonus
        is_clear &= not any(state[place] is None for state in ends for place in notation.places)
        return {state: ends[state] for state in in_order(ends, self.chain.passage)} if is_clear else {}

    @cached_property
    def _like(self) -> dict[Row, Row]:
        """The first state that has the same future as each. A count keeps its own, unless most are alike."""
        chain, like = self.chain, dict[Row, Row]()
        kinds: dict[Row, object] = {s: (s in self.pays, *(x[s] for x in self.columns)) for s in chain.moves}
        while True:
            firsts, before = dict[object, Row](), like
            like = {state: firsts.setdefault(kind, state) for state, kind in kinds.items()}
            if like == before:
                is_kept = Notation(chain).is_counted and 2 * len(firsts) >= len(like)
                return {s: s if is_kept or s in self.pays else first for s, first in like.items()}
            for state, moves in chain.moves.items():
                ways = (
                    ((like[to] if pay is None else (), gain, pay), p) for (to, gain, pay), p in moves.items()
                )
                kinds[state] = like[state], frozenset(summed(ways).items())

    def _alike(self, power: int, notation: Notation) -> Inline:
        groups = defaultdict[Row, list[m.Math]](list)
        for state, first in self._like.items():
            groups[first].append(notation.at(FUNCTIONS[power], state))
        facts = [_equal(group) for group in groups.values() if group[1:]]
        text = "Some states are alike in all that follows: ", joined(_ends_of(facts), "; "), "."
        return text if facts else ""

    def _side(self, moves: Moves, power: int) -> Side:
        """A number that every move adds comes first, once."""
        rows = []
        for move, chance in moves.items():
            move = move if move.payoff is not None else move._replace(state=self._like[move.state])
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
        source = (", from " if notation.is_plain else ", where ", notation.where) if notation.places else ()
        event = target.operands[0] if passage.power and not self._is_plain else target
        if not power:
            what = "the probability of " if is_truth(event) else "the mean of "
            note = " It is settled by the first step with ", notation.condition, "."
            is_named = bool(notation.condition) and getattr(event, "op", "") not in ("any", "not")
            return "Let ", notation.at("h"), f" be {what}", tell.phrase(event), source, ".", note * is_named
        is_weighted = getattr(passage.target, "op", "") == "if" and passage.target.operands[2] == ZERO
        whole = passage.target.operands[1] if is_weighted else passage.target
        total = _total(whole.operands[0] if passage.power == 2 else whole, notation)
        only: Inline = (", counted as 0 unless ", tell.phrase(event)) * (not self._is_plain)
        mean = "the expected " if power == 1 else "the expected square of the "
        return "Let ", notation.at(FUNCTIONS[power]), f" be {mean}", total, source, only, "."

    def _known(self, power: int, known: Values, notation: Notation) -> Iterator[Inline]:
        def facts(values: Values) -> Inline:
            groups = defaultdict[Fraction, dict[str, m.Math]](dict)
            for state, value in values.items():
                groups[value][notation.label(state)] = notation.at(FUNCTIONS[power], state)
            equations = [_equal([*sides.values()], tell.numeral(x)) for x, sides in groups.items()]
            return joined(_ends_of(equations), ", ")

        if self._ends:
            yield "Where it stops, ", facts({s: pay * (not power) for s, pay in self._ends.items()}), "."
        if known and power:
            yield facts(known), ", since nothing more is added from there."
        elif known and notation.condition:
            yield facts(known), ", since ", notation.condition, " never comes from there."
        elif known:
            yield facts(known), ", since nothing that counts can change from there."

    def _opening(self, notation: Notation) -> Inline:
        (first, *others), begin = self.chain.start, self.chain.begin
        if others:
            return f"Average over how things stand after step {begin}."
        if not notation.is_plain:
            return ""
        settings = [
            notation.setting(at_step(each, begin), show_value(first.state[at]))
            for at, each in zip(notation.places, notation.meanings)
            if isinstance(each, Expr) and first.state[at] is not None
        ]
        return ("It starts from ", m.Phrase(" and ".join(settings)), ".") if settings else ""

    def _working(self, side: Side, notation: Notation) -> list[m.Math]:
        columns = dict(zip(FUNCTIONS, self.columns))

        def value(part: Part) -> Fraction:
            at_end = self._ends.get(part.state, 0) * (part.function == "h")
            return part.factor * (columns[part.function].get(part.state, at_end) if part.function else 1)

        numbers = [(tuple(Part(value(part)) for part in parts), chance) for parts, chance in side]
        return [notation.sum(side, tell.numeral), notation.sum(numbers, tell.numeral)]


def _conditioning(power: int, notation: Notation) -> str:
    if not notation.places:
        return "Either the next step ends it, or all is as before:"
    return ("Multiply out the square, and condition" if power == 2 else "Condition") + " on the next step:"


def _total(whole: Expr, notation: Notation) -> Inline:
    """What the steps still to come make of a time, a count or a sum."""
    until = (" until ", notation.condition) if notation.condition else ()
    if type(whole) is Over and whole.op in ("count", "sum"):
        term = notation.phrase(call("if", whole.guard, whole.body, FALSE if whole.op == "count" else ZERO))
        if whole.op == "count":
            return "number of further steps with ", term, until
        return "total of ", term, " over the further steps", until
    passage = notation.chain.passage
    shown = m.Phrase(tell.shortened(passage.monitors.shown(whole)))
    if {move.gain for moves in notation.chain.moves.values() for move in moves} != {1}:
        return "amount that the further steps add to ", shown
    return "number of further steps", until or (" until ", shown)


def _equal(sides: list[m.Math], *value: m.Math) -> m.Math:
    return reduce(lambda left, right: m.Relation(left, "=", right), [*_ends_of(sides), *value])


def _ends_of(items: list[m.Math]) -> list[m.Math]:
    return items if len(items) <= _MOST_LISTED else [*items[:2], m.DOTS, items[-1]]
