"""The forward and backward recursions along a chain: prediction, filtering and smoothing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, outcome_key
from ponder.core.derivations.narration import numeral, phrase, vector, weighted_sum
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.labels import outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Is, Question, Var, World, conjuncts, names_in
from ponder.core.expressions.rewriting import weighted_terms
from ponder.core.model import Spec, Variable
from ponder.core.model.parts import Part, scope_of
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Finish, inexact, listed_outcomes
from ponder.toolbox.networks.case_layout import MOST_SUMMED, elided
from ponder.toolbox.networks.case_table import proposition_of, summary
from ponder.toolbox.networks.chains import Chain, ChainState, Stage, advanced, chain_of, place_of, unfolded
from ponder.toolbox.networks.transitions import (
    LONG_RUN,
    Limit,
    Told,
    Transitions,
    Weights,
    changing_transitions_shown,
    common,
    limit_of,
    rows_shown,
    saved,
    transitions_shown,
)
from ponder.toolbox.networks.worlds import WeightedWorld
from ponder.toolbox.wording import dotted, words

_EFFORT, _INCIDENTAL, _WITH_WIDE_TABLES = 2.5, 3, 20
_MOST_BRANCHES = 24  # from one state, in a chain that a reader can follow
_LEAST_STEPS = 3
_MOST_IN_A_VECTOR = 4
_MOST_ROUNDED = 100  # variables; the fractions that stand for irrational numbers grow at every step


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    spec, asked = context.spec, unfolded(goal, context.spec)
    locality = context.locate(asked)
    if goal.kind == "density" or sum(bool(spec[name].parents) for name in locality.free) < 1:
        raise NotApplicable("the variables that matter do not form a chain")
    may_round = len(locality.free) <= _MOST_ROUNDED
    chain, sequence = chain_of(locality, context, may_round=may_round), tuple[Expr, ...]()
    times = {chain.places[name].time for name in names_in(*asked.targets) if name in chain.places}
    if len(times) > 1 and goal.kind == "expectation":
        yield Finish(_sum_along(goal, asked, chain, context).summed, _EFFORT)
        return
    if len(times) != 1:
        sequence = conjuncts(asked.targets[0]) if goal.kind == "probability" else ()
        if len(sequence) < 2 or any(stage.evidence for stage in chain.stages):
            raise NotApplicable("what is asked does not belong to one step of the chain")
        chain = chain_of(locality, context, sequence, may_round=may_round)
        parts = ((part, stage.state) for stage in chain.stages for part in stage.evidence)
        if all(type(part) is Is and len(part.states) == 1 and part.name in state for part, state in parts):
            raise NotApplicable("what is asked is one path, whose probability is a product")
    stages, tail = _with_tail(chain, () if sequence else names_in(*asked.targets), spec)
    families = {tuple(chain.places[name].family for name in stage.state) for stage in stages}
    is_observed = sum(any(isinstance(part, Variable) for part in stage.evidence) for stage in stages) > 1
    length = len(stages) + bool(chain.start) + is_observed
    if len(families) != 1 or not stages[0].state or length < _LEAST_STEPS - context.forced:
        raise NotApplicable("the variables that matter do not form a chain of like steps")
    place = next((p for p, stage in enumerate(stages) if times == {stage.time}), len(stages) - 1)
    readable = {*stages[place].state, *tail.names, *chain.known}
    if not sequence and not readable.issuperset((*names_in(*asked.targets), *_needs(tail, spec))):
        raise NotApplicable("what is asked is not settled by the state of the chain")
    passes = _Passes(goal, asked, chain._replace(stages=stages), tail, None if sequence else place, context)
    is_dense = max(stage.tree(context).size for stage in stages) > _MOST_BRANCHES
    # A few causes and effects with names of their own are not what anyone would call a chain.
    is_incidental = len(stages) <= _LEAST_STEPS and not place_of(stages[0].state[0])
    yield Finish(passes.step, _WITH_WIDE_TABLES if is_dense else _EFFORT + _INCIDENTAL * is_incidental)


def _sum_along(goal: Question, asked: Question, chain: Chain, context: Context) -> _Passes:
    """For the mean of a sum whose terms are each about one state."""
    states = {stage.time: {*stage.state, *chain.known} for stage in chain.stages}
    families = {tuple(chain.places[name].family for name in stage.state) for stage in chain.stages}
    is_chain = len(families) == 1 and len(states) >= _LEAST_STEPS and chain.stages[0].state
    if not is_chain or context.is_rounded(asked) or any(stage.evidence for stage in chain.stages):
        raise NotApplicable("the variables that matter do not form a chain of like steps without findings")
    for _, term in weighted_terms(asked.targets[0]):
        if not states[_time_of(term, chain)].issuperset(names_in(term)):
            raise NotApplicable("a term is not settled by one state of the chain")
    return _Passes(goal, asked, chain, chain.stages[-1], None, context)


def _time_of(term: Expr, chain: Chain) -> int:
    """A constant counts with the first stage."""
    times = (chain.places[name].time for name in names_in(term) if name in chain.places)
    return max(times, default=chain.stages[0].time)


def _needs(stage: Stage, spec: Spec) -> list[str]:
    return [parent for name in stage.names for parent in spec[name].parents]


def _with_tail(chain: Chain, asked: Sequence[str], spec: Spec) -> tuple[list[Stage], Stage]:
    """The stages, and apart from them the last variables, which only lead from a state to what is asked."""
    *stages, last = chain.stages
    needed = spec.ancestors([*last.state, *(name for part in last.evidence for name in scope_of(part))])
    tail = [name for name in last.names if name not in needed] if set(asked) & set(last.names) else []
    if kept := [name for name in last.names if name not in tail]:
        stages.append(last._replace(names=kept))
    return stages or [last], Stage(last.time, tail, [], ())


class Update(NamedTuple):
    """One stage of the forward pass. `kernel` has the transitions, and `weighed` has them times the
    likelihood."""

    time: int
    prediction: Weights
    total: Fraction
    posterior: Weights
    kernel: Transitions
    weighed: Transitions

    def likelihood(self, state: str) -> Fraction | None:
        prior = self.prediction.get(state)
        return self.posterior.get(state, 0) * self.total / prior if prior else None


class _Passes:
    """`place` is the stage that is asked about, or None if the probability of the evidence is asked."""

    def __init__(
        self, goal: Question, asked: Question, chain: Chain, tail: Stage, place: int | None, context: Context
    ) -> None:
        self.goal, self.asked, self.chain, self.tail, self.place = goal, asked, chain, tail, place
        self.context, self.is_rounded = context, context.is_rounded(asked)
        self.states: dict[str, ChainState] = {}

    def _label(self, state: ChainState) -> str:
        self.states[label := outcome_key(state)] = state
        return label

    def _world(self, names: Sequence[str], label: str) -> World:
        return {**self.chain.known, **dict(zip(names, self.states[label]))}

    def _forward(self, start: Weights) -> list[Update]:
        updates, names, row = [], tuple(self.chain.start), start
        for stage in self.chain.stages:
            kernels = []
            for with_evidence in (False, True)[: 1 + bool(stage.evidence)]:
                sources = [self.states[label] for label in row]
                kernel = self.chain.kernel(stage, names, sources, self.context, with_evidence)
                labelled = ({self._label(to): p for to, p in moves.items()} for moves in kernel.values())
                kernels.append(dict(zip(row, labelled)))
            rows, names = [advanced(row, each) for each in kernels], stage.state
            total = sum(rows[-1].values(), Fraction(0)) if stage.evidence else Fraction(1)
            row = {state: p / total for state, p in rows[-1].items()} if stage.evidence else rows[0]
            updates.append(Update(stage.time, rows[0], total, row, kernels[0], kernels[-1]))
        return updates

    def _recursion(self) -> Recursion:
        start = {self._label(tuple(self.chain.start.values())): Fraction(1)}
        return Recursion(self.chain, start, self._forward(start), self._order(), self.is_rounded)

    def summed(self) -> Step:
        rule = self._recursion()
        rows = {stage.time: (stage.state, u.posterior) for stage, u in zip(self.chain.stages, rule.updates)}
        for coefficient, term in weighted_terms(self.asked.targets[0]):
            names, row = rows[_time_of(term, self.chain)]
            worlds = [WeightedWorld(self._world(names, state), (p,)) for state, p in row.items()]
            scaled = self.asked._replace(targets=(Call("*", (Const(coefficient), term)),))
            rule.means.append(_number(summary(scaled, worlds).value))
        value = sum(rule.means, Fraction(0))
        # If the sum counts the steps until the chain comes to rest, it tends to their mean number.
        table = rule.transitions or {}
        moving = [sum(p for s, p in row.items() if set(table.get(s, ())) != {s}) for _, row in rule.rows]
        if len(rule.updates) >= LONG_RUN and value in (sum(moving), sum(moving[:-1])):
            rule.limit = limit_of(rule.transitions, rule.rows[0][1], None, value)
        return Step(rule, self.goal, value)

    def step(self) -> Step:
        rule = self._recursion()
        updates = rule.updates
        if self.place is None:
            return self._ended(rule, math.prod((update.total for update in updates), start=Fraction(1)))
        message = dict.fromkeys(updates[-1].posterior, Fraction(1))
        for update in reversed(updates[self.place + 1 :]):
            message = {
                state: sum((p * message[to] for to, p in row.items()), Fraction(0))
                for state, row in update.weighed.items()
            }
            rule.messages.insert(0, message)
        weights = {state: p * message[state] for state, p in updates[self.place].posterior.items()}
        whole, tree = sum(weights.values()), self.tail.tree(self.context)
        names = self.chain.stages[self.place].state
        rule.shares = {state: weights[state] / whole for state in rule.states if weights.get(state)}
        has_limit = len(updates) >= LONG_RUN and not any(stage.evidence for stage in self.chain.stages)
        worlds = {s: tree.grow(self._world(names, s)) for s in (rule.states if has_limit else rule.shares)}
        mixed = [WeightedWorld(w.values, (*w.factors, p)) for s, p in rule.shares.items() for w in worlds[s]]
        value = summary(self.asked, mixed).value
        if isinstance(value, Mapping):
            value = {**dict.fromkeys(listed_outcomes(self.goal, self.context.spec), Fraction(0)), **value}
        else:
            rule.answers = {state: _number(summary(self.asked, each).value) for state, each in worlds.items()}
        if has_limit and not self.is_rounded:
            rule.limit = self._limit(rule, value)
        return self._ended(rule, value)

    def _ended(self, rule: Recursion, value: Result) -> Step:
        return Step(rule, self.goal, inexact(value) if self.is_rounded else value)

    def _limit(self, rule: Recursion, value: Result) -> Limit | None:
        """A distribution has one only if it is near to being stationary."""
        first = rule.rows[0][1]
        if not isinstance(value, Mapping):
            return limit_of(rule.transitions, first, rule.answers, _number(value))
        last = rule.updates[-1].posterior
        likeliest = max(last, key=last.__getitem__)
        payoffs = {state: Fraction(state == likeliest) for state in rule.states}
        limit = limit_of(rule.transitions, first, payoffs, last[likeliest])
        return limit if limit and limit.kind == "stationary" else None

    def _order(self) -> dict[str, str]:
        """How each state is shown: numbers in order, and others as the model lists them."""
        spec, names = self.context.spec, self.chain.stages[-1].state

        def rank(state: ChainState) -> list[Fraction | int]:
            listings = (spec[name].states for name in names)
            return [
                value if type(value) is int or type(value) is Fraction else (*listing, value).index(value)
                for value, listing in zip(state, listings)
            ]

        states = sorted(filter(None, self.states.values()), key=rank)
        return {outcome_key(state): outcome_label(state) for state in states}


def _number(value: Result) -> Fraction:
    assert isinstance(value, Fraction)
    return value


class Recursion(Rule):
    """P(xₜ | e₁..ₜ) ∝ P(eₜ | xₜ) Σ P(xₜ | xₜ₋₁) P(xₜ₋₁ | e₁..ₜ₋₁), and later evidence by the like backwards.

    `shares` is the distribution of the state that is asked about, and `answers` has the answer given each.
    """

    name = "recursion.forward"

    def __init__(
        self, chain: Chain, start: Weights, updates: list[Update], states: Mapping[str, str], is_rounded: bool
    ) -> None:
        self.chain, self.updates, self.states, self.is_rounded = chain, updates, list(states), is_rounded
        self.rows = [(updates[0].time - 1, start)] * bool(chain.start)
        self.rows += [(update.time, update.posterior) for update in updates]
        self.transitions = common(update.kernel for update in updates[not chain.start :])
        self.messages: list[Weights] = []
        self.shares: Weights = {}
        self.answers: Weights = {}
        self.means: list[Fraction] = []  # of the terms, if a sum along the chain is asked about
        self.limit: Limit | None = None

    def witness(self) -> Witness:
        rows = (saved(update.posterior, self.is_rounded) for update in self.updates)
        stages = [stage.witness(row=row) for stage, row in zip(self.chain.stages, rows)]
        return {"stages": stages, "limit": self.limit.witness() if self.limit else {}}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chain, now = self.chain, m.Phrase(self.chain.written("t"))
        names = [name for stage in chain.stages for name in stage.state]
        is_renamed = any(chain.places[n].name != n and chain.places[n].family == "state[{}]" for n in names)
        text = (
            "The variables {} form a Markov chain: each depends on the past only through the one before it."
        )
        start = (
            words("Write {} for {} in turn. ", now, phrase(*names)) if is_renamed else "",
            words(text, now),
        )
        if self.transitions:
            alike = " Every step has the same transition probabilities."
            blocks = [(start, alike), *transitions_shown(self.transitions, self.states)]
        else:
            moves = [(update.time, update.kernel) for update in self.updates[not chain.start :]]
            blocks = [start, *changing_transitions_shown(moves, self.states)]
        if any(stage.evidence for stage in chain.stages):
            title = "Forward and backward recursions" if self.messages else "Forward recursion"
            return Narration(
                title, *blocks, *self._filtered(), *self._smoothed(), working=self._working(step)
            )
        times, rows = zip(*self.rows)
        table: list[Block] = [
            ("The table gives the distribution of ", now, ". At each step, ", self._rule(), "."),
            *rows_shown(times, rows, self.states, now),
            "The mean of a sum is the sum of the means, and each of those comes from one step."
            * bool(self.means),
        ]
        quantity = "the probability that the conclusion holds in the end"
        if step.question.kind == "expectation":
            quantity = (
                f"the mean {'number of steps to come' if self.means else 'of what is asked, in the end'}"
            )
        told = Told("Forward recursion", blocks, table, len(rows) - 1, self._working(step))
        return told.narration(self.limit, step.value, self.states, quantity)

    def _rule(self) -> Inline:
        now, before = (m.Phrase(self.chain.written(time)) for time in ("t", "t-1"))
        text = "{} is the sum, over the values of {}, of {}"
        return words(text, m.Claim(now), before, m.Claim(before) * m.Claim(now, before))

    def _vector(self, weights: Mapping[str, Fraction | None]) -> Math:
        return vector(m.Phrase("–") if (p := weights.get(s, 0)) is None else numeral(p) for s in self.states)

    def _seen(self, stage: Stage) -> Inline:
        def finding(part: Part) -> Expr | str:
            if isinstance(part, Variable):
                return proposition_of([Var(part.name)], (self.chain.known[part.name],))
            return part if isinstance(part, Expr) else f"weights on {', '.join(scope_of(part))}"

        return phrase(*map(finding, stage.evidence))

    def _filtered(self) -> list[Block]:
        count = len(self.updates) - len(self.messages)
        pairs = list(zip(self.chain.stages, self.updates))[:count]
        text = (
            "At each step, predict the state by carrying the row before through the transitions. Then "
            "update: multiply by the likelihood of what is seen, and divide by the total."
        )
        if is_unseen := not any(stage.evidence for stage, _ in pairs):
            text = (
                "Nothing is seen up to the step that is asked about, so carry the distribution forward to it."
            )
        if is_unseen or (len(self.states) > _MOST_IN_A_VECTOR and self.shares):
            times, rows = zip(*self.rows[: count + bool(self.chain.start)])
            return [text, *rows_shown(times, rows, self.states, m.Phrase(self.chain.written("t")))]
        cells: list[list[Inline]] = []
        for stage, update in pairs:
            likelihood = self._vector({state: update.likelihood(state) for state in self.states})
            middle = [likelihood, numeral(update.total), self._vector(update.posterior)]
            cells.append([str(stage.time), self._seen(stage), self._vector(update.prediction)])
            cells[-1] += middle if stage.evidence else [""] * len(middle)
        order = vector(map(m.Phrase, self.states))
        headings = ["t", "seen", "prediction", "likelihood", "total", "update"]
        return [(text, " The states are in the order ", order, "."), *elided(headings, cells, len(headings))]

    def _smoothed(self) -> list[Block]:
        if not self.messages:
            return []
        place = len(self.updates) - len(self.messages) - 1
        now, forward = m.Phrase(self.chain.written("t")), self.updates[place]
        times = [update.time for update in self.updates[place:]]
        rows = [*self.messages, dict.fromkeys(self.states, Fraction(1))]
        last = self.chain.stages[-1]
        times_seen = (place_of(part.name) if isinstance(part, Variable) else None for part in last.evidence)
        if last.evidence and all(seen and seen.time > last.time for seen in times_seen):
            # A later state that is known counts as evidence at the last stage.
            rows[-1] = {state: self.updates[-1].likelihood(state) or Fraction(0) for state in self.states}
        message = rows[0]
        cells: list[list[Inline]] = [
            [s, *map(numeral, (p, message[s], p * message[s], self.shares.get(s, 0)))]
            for s in self.states
            if (p := forward.posterior.get(s))
        ]
        return [
            (
                "For the later evidence, work backwards. Each row is the probability of all that is seen "
                "after step t, given ",
                now,
                ". It sums, over the next state, the transition times the likelihood times the row above.",
            ),
            *rows_shown(times[::-1], rows[::-1], self.states, now),
            f"At t = {forward.time}, multiply the two and take each state's share.",
            *elided([now, "forward", "backward", "product", "share"], cells),
        ]

    def _working(self, step: Step) -> list[Math]:
        if self.means:
            return [m.Addition(dotted(list(map(numeral, self.means)), MOST_SUMMED, 4))]
        if not self.shares:
            totals = [numeral(u.total) for stage, u in zip(self.chain.stages, self.updates) if stage.evidence]
            return [m.Multiplication(totals)] * (len(totals) <= 2 * MOST_SUMMED)
        terms = {state: answer for state in self.shares if (answer := self.answers.get(state))}
        if list(terms.values()) == [1] and step.question.kind == "probability":
            return self._last_cell(next(iter(terms)))
        is_plain = step.question.kind == "probability"
        products = [
            numeral(self.shares[s]) if is_plain and answer == 1 else numeral(self.shares[s]) * numeral(answer)
            for s, answer in terms.items()
        ]
        return [m.Addition(products)] * (0 < len(products) <= MOST_SUMMED)

    def _last_cell(self, state: str) -> list[Math]:
        """How the answer comes from the row before it, where it is a cell of the last row."""
        last = self.updates[-1]
        if self.messages or self.limit or len(self.rows) < 2:
            return []
        if self.chain.stages[-1].evidence:
            weight = numeral(last.prediction[state]) * numeral(last.likelihood(state) or 0)
            return [weight / numeral(last.total)]
        before = self.rows[-2][1]
        pairs = [(before[s], q) for s in self.states if s in before and (q := last.kernel[s].get(state))]
        return [weighted_sum(pairs)] * (len(pairs) <= MOST_SUMMED)
