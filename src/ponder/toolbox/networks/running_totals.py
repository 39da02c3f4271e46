"""Any question about a sequence for which running totals and the last few values are all that need be
remembered, such as the length of a series of games or a race between two patterns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, outcome_key
from ponder.core.derivations.narration import numeral, phrase, weighted_sum
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Grid, Inline
from ponder.core.expressions import Const, Expr, Question, Value, Var, World, evaluate, names_in
from ponder.core.expressions.evaluation import calculate
from ponder.core.expressions.features import is_call
from ponder.core.expressions.residuals import Residuals
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Spec, Table
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Finish, defined_in, number_in, texts
from ponder.toolbox.networks.case_layout import MOST_SUMMED
from ponder.toolbox.networks.case_table import summary
from ponder.toolbox.networks.chains import Chain, advanced, chain_of, grouped, unfolded
from ponder.toolbox.networks.transitions import (
    LONG_RUN,
    MOST_COLUMNS,
    TABLE_OF_STATES,
    Limit,
    Told,
    Transitions,
    Weights,
    common,
    limit_of,
    rows_shown,
    saved,
    transitions_shown,
)
from ponder.toolbox.networks.worlds import WeightedWorld
from ponder.toolbox.wording import listed, words

_EFFORT = 5
_LEAST_STEPS, _MOST_STEPS, _WIDEST = 5, 200, 3
_MOST_STATES, _MOST_TOTALS, _MOST_WORK = 32, 2, 400_000
_STATE = (
    "Go through the steps in turn. Until the answer is settled, all that matters of the past is {}. That is "
    "the state. Once the answer is settled, it stays so."
)


class Memory(NamedTuple):
    """`rest` is what is left of the question."""

    latest: World
    totals: tuple[Value, ...]
    rest: Expr


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    """As cases on the state, it is tried only on a goal for which no short argument has been found."""
    yield from () if context.forced else finishes(goal, context)


def finishes(goal: Question, context: Context) -> Iterator[Finish]:
    asked = unfolded(goal, context.spec)
    is_sequence = _LEAST_STEPS <= len(names_in(*asked.targets)) <= _MOST_STEPS
    if goal.kind == "density" or goal.targets[1:] or not is_sequence:
        raise NotApplicable("what is asked is not about a sequence of steps")
    chain = chain_of(context.locate(asked), context)
    wide = (part for part in parts_of(*asked.targets) if len(part.operands) > _WIDEST)
    sums = {part: frozenset(part.operands) for part in wide if is_call(part, "+", "count")}
    totals = [part for part, own in sums.items() if not any(own < other for other in sums.values())]
    is_plain = len(chain.stages) >= _LEAST_STEPS and not any(stage.evidence for stage in chain.stages)
    memories = product(range(_WIDEST + 1), range(bool(totals), len(totals) + 1))
    for window, count in memories if is_plain and len(totals) <= _MOST_TOTALS else ():
        rule = RunningTotals(chain, window, totals[:count], [], [], {})
        with defined_in("outcomes"):
            if rule.run(asked, context):
                return iter([Finish(partial(rule.step, goal), _EFFORT)])
    raise NotApplicable("what is asked turns on more of the past than a few totals and values")


@dataclass
class RunningTotals(Rule):
    """P(state at t = j) = Σ P(state at t − 1 = i) P(i → j), where a state that settles the answer is final.

    The state has the values of the last `window` steps, and each of the `totals` as far as it has come.
    """

    name = "recursion.totals"
    chain: Chain
    window: int
    totals: list[Expr]
    rows: list[Weights]
    kernels: list[Transitions]
    endings: dict[str, Value]
    limit: Limit | None = None

    def run(self, asked: Question, context: Context) -> bool:
        """False if two pasts that have the same state leave different questions."""
        chain, mentioned, work = self.chain, set(names_in(*asked.targets)), 0
        residuals, first = Residuals(lambda name: context.spec[name].states), chain.stages[0].time
        states = {"": Memory({}, (0,) * len(self.totals), residuals.given(asked.targets[0], chain.known))}
        row: Weights = {"": Fraction(1)}
        due: dict[tuple[int, Expr], list[Expr]] = {}
        for total in self.totals:
            for term in total.operands:
                time = max((chain.places[n].time for n in names_in(term) if n in chain.places), default=first)
                due.setdefault((time, total), []).append(term)
        for index, stage in enumerate(chain.stages):
            window = chain.stages[max(0, index + 1 - self.window) : index + 1]
            recent = (name for each in window for name in each.names)
            kept = list(dict.fromkeys((*filter(mentioned.__contains__, recent), *stage.state)))
            tree, kernel, reached = stage.tree(context), dict[str, Weights](), dict[str, Memory]()
            terms = [due.get((stage.time, total), []) for total in self.totals]
            for label, memory in states.items():
                moves = []
                for world in tree.grow({**chain.known, **memory.latest}):
                    if not world.values.keys() >= set(names_in(*(term for own in terms for term in own))):
                        return False
                    totals = (
                        calculate("+", [0, before, *(evaluate(term, world.values) for term in own)])
                        for before, own in zip(memory.totals, terms)
                    )
                    rest = residuals.given(memory.rest, {name: world.values[name] for name in stage.names})
                    after = Memory({name: world.values[name] for name in kept}, tuple(totals), rest)
                    to = self._label(after, asked)
                    if reached.setdefault(to, after).rest != rest and to not in self.endings:
                        return False
                    moves.append((to, world.weight))
                kernel[label], work = grouped(moves), work + len(moves) * (len(chain.stages) - index)
            row, states = advanced(row, kernel), reached
            self.rows.append(row)
            self.kernels.append(kernel)
            if len(row) > _MOST_STATES or work > _MOST_WORK:
                raise NotApplicable("there are too many states for a table")
        return row.keys() <= self.endings.keys()

    def _label(self, memory: Memory, asked: Question) -> str:
        if not isinstance(memory.rest, Const):
            return outcome_key((*memory.latest.values(), *memory.totals)) or "open"
        value = memory.rest.value
        label = ("holds" if value else "fails") if asked.kind == "probability" else f"is {outcome_key(value)}"
        self.endings[label] = value
        return label

    @property
    def _transitions(self) -> Transitions | None:
        """At either end, the window is not full or there is no room left for a pattern."""
        return None if self.totals else common(self.kernels[max(1, self.window) : -self.window - 1])

    def step(self, goal: Question) -> Step:
        worlds = [WeightedWorld({"": self.endings[label]}, (p,)) for label, p in self.rows[-1].items()]
        if goal.kind == "probability" and len(self.rows) >= LONG_RUN and self._transitions:
            payoffs = {state: Fraction(state == "holds") for state in self._transitions}
            limit = limit_of(self._transitions, self.rows[max(0, self.window - 1)], payoffs, None)
            self.limit = limit if limit and limit.kind == "absorbed" and 0 < limit.answer < 1 else None
        return Step(self, goal, summary(goal._replace(targets=(Var(""),)), worlds).value)

    def witness(self) -> Witness:
        stages = [stage.witness(row=saved(row)) for stage, row in zip(self.chain.stages, self.rows)]
        limit = self.limit.witness() if self.limit else {}
        return {"stages": stages, "window": self.window, "totals": texts(self.totals), "limit": limit}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        start, chain = max(0, self.window - 1), self.chain
        end = next(place for place, row in enumerate(self.rows, 1) if row.keys() <= self.endings.keys())
        start = min(start, end - 1)
        rows, times = self.rows[start:end], [stage.time for stage in chain.stages[start:end]]
        states = sorted({state for row in rows for state in row}, key=lambda s: (s in self.endings, _rank(s)))
        parts: list[Inline] = [
            ("the running total of ", phrase(t.operands[0]), ", …, ", phrase(t.operands[-1]))
            for t in self.totals
        ]
        if self.window or chain.stages[0].state:
            latest = f"the values of the last {self.window} steps" if self.window > 1 else "the latest value"
            parts.insert(0, latest)
        moves = transitions_shown(self._transitions, states) if self._transitions else self._draws(spec)
        blocks = [words(_STATE, listed(parts or ["that it is still open"], " and ", " and ")), *moves]
        table = [TABLE_OF_STATES, *rows_shown(times, rows, states, "state")]
        told = Told("Recursion on the state", blocks, table, len(self.rows), self._working(step, states, end))
        return told.narration(self.limit, step.value, states, "the probability that the conclusion holds")

    def _draws(self, spec: Spec) -> list[Block]:
        """The model's numbers, where each step is one draw of its own."""
        variables = [spec[name] for stage in self.chain.stages for name in stage.names]
        tables = [v.cpd for v in variables if isinstance(v.cpd, Table) and not v.parents]
        if not len(tables) == len(variables) == len(self.rows):
            return []
        rows = [dict(zip(map(outcome_key, v.states), t.fractions)) for v, t in zip(variables, tables)]
        now = m.Phrase(self.chain.places[variables[0].name].at("t"))
        if all(row == rows[0] for row in rows) and len(rows[0]) <= MOST_COLUMNS:
            cells: list[Inline] = ["probability", *map(numeral, rows[0].values())]
            return ["The steps are independent and alike.", Grid([now, *rows[0]], [cells], labels=1)]
        values, times = list({value: 0 for row in rows for value in row}), [s.time for s in self.chain.stages]
        text = "The steps are independent, with these distributions of ", now, "."
        return [text, *rows_shown(times, rows, values, now)]

    def _working(self, step: Step, states: Sequence[str], end: int) -> list[m.Math]:
        last: Mapping[str, Fraction] = self.rows[-1]
        if step.question.kind == "expectation" and len(last) <= MOST_SUMMED:
            return [weighted_sum((number_in(self.endings[s]), last[s]) for s in states if s in last)]
        before, kernel = self.rows[end - 2] if end > 1 else {}, self.kernels[end - 1]
        pairs = [(before[s], q) for s in states if s in before and (q := kernel[s].get("holds"))]
        terms = [numeral(p) if q == 1 else numeral(p) * numeral(q) for p, q in pairs]
        return [m.Addition(terms)] * (0 < len(terms) <= MOST_SUMMED)


def _rank(label: str) -> list[tuple[float, str]]:
    """Numbers go in order of size."""
    words = label.replace(",", " ").split()
    return [(int(word), "") if word.removeprefix("-").isdecimal() else (0, word) for word in words]
