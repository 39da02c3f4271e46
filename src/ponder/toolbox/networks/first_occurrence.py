"""When a pattern first occurs along a sequence, such as a run of three heads, by a recursion on its
progress."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, outcome_key, write_number
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import (
    FALSE,
    ORDERS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Question,
    Value,
    Var,
    evaluate,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.rewriting import call, parts_of, substitute
from ponder.core.model import Spec
from ponder.errors import NotApplicable, QuestionError
from ponder.toolbox.moves import Context, Finish, number_in
from ponder.toolbox.networks.case_table import summary
from ponder.toolbox.networks.chains import (
    Chain,
    ChainState,
    Place,
    advanced,
    chain_of,
    grouped,
    place_of,
    unfolded,
)
from ponder.toolbox.networks.transitions import (
    LONG_RUN,
    TABLE_OF_STATES,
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

_EFFORT, _WITHOUT_MEMORY = 4, 15
_LEAST_TERMS, _MOST_TERMS, _MOST_STATES = 3, 2_000, 64
_MOST_SPELLINGS = 4
_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_FOLD, _DONE = Var(""), "done"


class Occurrences(NamedTuple):
    """The goal speaks of nothing but a fold, whose value is `values[j]` if `terms[j]` is the first to hold.

    The last value is for the case that none does. `goal` has `_FOLD` in place of the fold.
    """

    goal: Question
    terms: Sequence[Expr]
    values: Sequence[Value]

    def truths(self) -> list[bool]:
        """Whether the conclusion holds for each value. It is empty if the goal is no such proposition."""
        with suppress(QuestionError):
            if self.goal.kind == "probability":
                return [bool(evaluate(self.goal.targets[0], {_FOLD.name: value})) for value in self.values]
        return []


def _occurrences(goal: Question) -> Occurrences:
    (target, *others) = goal.targets
    match target:
        case Call(op, (Call("max" | "min" as extreme, items), Const() as bound)) if op in ORDERS:
            is_any = (extreme == "max") == op.startswith(">")
            if not _times(items):
                target = call("or" if is_any else "and", *(call(op, item, bound) for item in items))
    folds = (part for part in parts_of(target) if isinstance(part, Call) and len(part.args) >= _LEAST_TERMS)
    fold = next((part for part in folds if part.op in ("or", "and", "count", "min")), None)
    rest = rewrite(target, lambda part: _FOLD if part == fold else None)
    if fold is None or others or goal.kind == "density" or names_in(rest) != (_FOLD.name,):
        raise NotApplicable("what is asked is not whether, or when, something first happens")
    goal, count = goal._replace(targets=(rest,)), len(fold.args)
    if fold.op == "and":
        return Occurrences(goal, list(map(_opposite, fold.args)), [False] * count + [True])
    if fold.op == "min" and (times := _times(fold.args)):
        return Occurrences(goal, [arg.operands[0] for arg in fold.args], times)
    if fold.op == "or":
        return Occurrences(goal, fold.args, [True] * count + [False])
    if fold.op == "count" and _is_any(rest, count):
        return Occurrences(goal, fold.args, [1] * count + [0])
    raise NotApplicable("what is asked turns on more than the first occurrence")


def _opposite(term: Expr) -> Expr:
    if isinstance(term, Call) and term.op in _OPPOSITES:
        return Call(_OPPOSITES[term.op], term.args)
    return negate(term)


def _is_any(rest: Expr, count: int) -> bool:
    try:
        return len({evaluate(rest, {_FOLD.name: number}) for number in range(1, count + 1)}) == 1
    except QuestionError:
        return False


def _times(terms: Sequence[Expr]) -> list[Value]:
    """From `t if ... else last` for rising t: each t, and then the last."""
    times, lasts = [], set()
    for term in terms:
        match term:
            case Call("if", (_, Const(rational=time), Const(rational=last))):
                times.append(time)
                lasts.add(last)
            case _:
                return []
    times += lasts
    return list(times) if len(lasts) == 1 and times == sorted(times) else []


def _renamed(term: Expr, names: Mapping[str, str]) -> Expr:
    def renamed(part: Expr) -> Expr | None:
        match part:
            case Is(name, states):
                return Is(names[name], states)
            case Level(name, states, levels):
                return Level(names[name], states, levels)
        return Var(names[part.name]) if isinstance(part, Var) else None

    return rewrite(term, renamed)


class Pattern(NamedTuple):
    """What the terms have in common. Its variables are named as at time 0, and `places` has each of them."""

    template: Expr
    places: Mapping[str, Place]
    first: int
    width: int

    @classmethod
    def of(cls, terms: Sequence[Expr], spec: Spec) -> Pattern:
        """A term may have been simplified, as `x in {0, 5}` is to `x = 0` where x cannot be 5."""
        patterns = []
        for term in terms:
            places = {name: place for name in names_in(term) if (place := place_of(name))}
            if not places or len(places) < len(names_in(term)):
                raise NotApplicable("the terms are not about the numbered steps of a sequence")
            first = min(place.time for place in places.values())
            moved = {name: place._replace(time=place.time - first) for name, place in places.items()}
            template = _renamed(term, {name: place.name for name, place in moved.items()})
            width = 1 + max(place.time for place in moved.values())
            patterns.append(cls(template, {place.name: place for place in moved.values()}, first, width))
            if patterns[-1].places != patterns[0].places or first != patterns[0].first + len(patterns) - 1:
                raise NotApplicable("the terms are not one pattern at each step in turn")
        for template, _ in Counter(each.template for each in patterns).most_common(_MOST_SPELLINGS):
            if all(each.means(template, spec) for each in patterns):
                return patterns[0]._replace(template=template)
        raise NotApplicable("the terms are not one pattern at each step in turn")

    def means(self, template: Expr, spec: Spec) -> bool:
        """Whether another template is the same, or agrees on each state of this one's only variable."""
        if template == self.template or len(self.places) > 1:
            return template == self.template
        ((name, place),) = self.places.items()
        worlds = [{name: state} for state in spec[place.at(self.first)].states]
        with suppress(QuestionError, ValueError):
            return all(bool(evaluate(template, w)) == bool(evaluate(self.template, w)) for w in worlds)
        return False

    def written(self) -> Math:
        times = {n: p.at(f"t+{p.time}" if p.time else "t") for n, p in self.places.items()}
        text = str(_renamed(self.template, {name: f"v{index}v" for index, name in enumerate(times)}))
        for index, name in enumerate(times.values()):
            text = text.replace(f"v{index}v", name)
        return m.Phrase(text)


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    asked = unfolded(goal, context.spec)
    found = _occurrences(asked)
    if len(found.terms) > _MOST_TERMS:
        raise NotApplicable(f"the sequence has more than {_MOST_TERMS:,} steps")
    pattern = Pattern.of(found.terms, context.spec)
    times = range(pattern.first, pattern.first + len(found.terms) + pattern.width - 1)
    chain = chain_of(context.locate(asked), context, times=times)
    if any(stage.evidence for stage in chain.stages):
        raise NotApplicable("a finding bears on the sequence")
    has_memory = pattern.width > 1 or any(stage.state for stage in chain.stages)
    work = partial(_recursion, goal, found, pattern, chain, context)
    yield Finish(work, _EFFORT if has_memory else _WITHOUT_MEMORY)


class Progress(NamedTuple):
    """The chain's own state, and what is left to hold of each attempt at the pattern, the youngest first."""

    carried: ChainState
    attempts: tuple[Expr, ...]


Kernel = dict[Progress | None, dict[Progress | None, Fraction]]


def _recursion(goal: Question, found: Occurrences, pattern: Pattern, chain: Chain, context: Context) -> Step:
    families = list(dict.fromkeys(place.family for place in pattern.places.values()))

    @cache
    def advance(attempts: tuple[Expr, ...], letter: tuple[Value | None, ...]) -> tuple[Expr, ...] | None:
        """None once the oldest attempt has succeeded."""
        seen = [(family, Const(value)) for family, value in zip(families, letter) if value is not None]
        left = [
            substitute(attempt, {Place(family, age).name: value for family, value in seen})
            for age, attempt in enumerate((pattern.template, *attempts))
        ]
        if len(left) == pattern.width and evaluate(left.pop(), {}):
            return None
        while left and left[-1] == FALSE:
            left.pop()
        return tuple(left)

    start: Progress | None = Progress(tuple(chain.start.values()), ())
    rows: list[dict[Progress | None, Fraction]] = [{start: Fraction(1)}]
    kernels, names = list[Kernel](), tuple(chain.start)
    for stage in chain.stages:
        tree, kernel = stage.tree(context), Kernel()
        for state in rows[-1]:
            moves: list[tuple[Progress | None, Fraction]] = [(None, Fraction(1))] * (state is None)
            for world in tree.grow({**chain.known, **dict(zip(names, state.carried))}) if state else ():
                letter = tuple(world.values.get(Place(family, stage.time).name) for family in families)
                attempts = advance(state.attempts, letter) if state and stage.time >= pattern.first else ()
                carried = tuple(world.values[name] for name in stage.state)
                moves.append((None if attempts is None else Progress(carried, attempts), world.weight))
            kernel[state] = grouped(moves)
        rows.append(advanced(rows[-1], kernel))
        kernels.append(kernel)
        names = stage.state
        if len(rows[-1]) > _MOST_STATES:
            raise NotApplicable("the pattern has too many states for a table")
    done = [Fraction(0), *(row.get(None, Fraction(0)) for row in rows[-len(found.terms) :]), Fraction(1)]
    chances = [later - earlier for earlier, later in pairwise(done)]
    worlds = [WeightedWorld({_FOLD.name: value}, (p,)) for value, p in zip(found.values, chances) if p]
    value = summary(found.goal, worlds).value
    # The table starts where every later step is alike: just before the first attempt.
    has_unknown_start = any(stage.state for stage in chain.stages) and not chain.start
    first = max(sum(stage.time < pattern.first for stage in chain.stages), int(has_unknown_start))
    labels = _labels([state for row in rows[first:] for state in row], pattern, kernels[first:])

    def labelled(row: Mapping[Progress | None, Fraction]) -> Weights:
        return grouped((labels[state], p) for state, p in row.items())

    times = [chain.stages[0].time - 1, *(stage.time for stage in chain.stages)][first:]
    tables: list[Transitions] = [{labels[s]: labelled(row) for s, row in k.items()} for k in kernels[first:]]
    states = list(dict.fromkeys(labels.values()))
    rule = FirstOccurrence(chain, pattern, found, times, list(map(labelled, rows[first:])), states, tables)
    if found.goal.targets == (_FOLD,) and goal.kind == "expectation" and len(found.terms) >= LONG_RUN:
        assert isinstance(value, Fraction)
        is_counted = list(found.values[:-1]) == list(range(pattern.width, pattern.width + len(found.terms)))
        is_counted &= rule.times[0] == pattern.first - 1
        rule.limit = limit_of(rule.transitions, rule.rows[0], None, value) if is_counted else None
    return Step(rule, goal, value)


def _labels(
    states: Sequence[Progress | None], pattern: Pattern, kernels: Sequence[Kernel]
) -> dict[Progress | None, str]:
    """A state is named by the chain's own state and by how many steps of the pattern are in place.

    States that would have the same name share it if they have the same future, and otherwise get primes.
    """
    distinct = [state for state in dict.fromkeys(states) if state]
    if all(type(value) is int for state in distinct for value in state.carried):
        distinct.sort(key=lambda state: state.carried)
    labels: dict[Progress | None, str] = {}
    for state in sorted(distinct, key=lambda state: len(state.attempts)):
        label = outcome_key((*state.carried, *[len(state.attempts)] * (pattern.width > 1))) or "not yet"
        labels[state] = label + "′" * (label == _DONE)
    labels[None] = _DONE
    moves = (
        [{labels[s]: grouped((labels[to], p) for to, p in row.items())} for s, row in k.items()]
        for k in kernels
    )
    if all(common(each) is not None for each in moves):
        return labels
    seen = Counter[str]()
    for each, label in labels.items():
        labels[each] += "′" * seen[label]
        seen[label] += 1
    return labels


def _exact(weights: Weights) -> dict[str, str]:
    return {state: write_number(chance) for state, chance in weights.items()}


@dataclass
class FirstOccurrence(Rule):
    """P(progress at t = j) = Σ P(progress at t − 1 = i) P(i → j), where a complete pattern stays complete."""

    name = "recursion.pattern"
    chain: Chain
    pattern: Pattern
    found: Occurrences
    times: list[int]
    rows: list[Weights]
    states: list[str]
    kernels: list[Transitions]  # one for each step
    limit: Limit | None = None

    @cached_property
    def transitions(self) -> Transitions | None:
        return common(self.kernels)

    def witness(self) -> Witness:
        done = (row.get(_DONE, Fraction(0)) for row in self.rows[-len(self.found.terms) :])
        stages = [stage.names for stage in self.chain.stages]
        witness = {"stages": stages, "done": [saved({"": chance})[""] for chance in done]}
        if not self.transitions:
            return witness
        table = {state: _exact(row) for state, row in self.transitions.items()}
        start, limit = _exact(self.rows[0]), self.limit.witness() if self.limit else {}
        return {**witness, "start": start, "steps": len(self.rows) - 1, "transitions": table, "limit": limit}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        pattern, carried = self.pattern, next((stage.state for stage in self.chain.stages if stage.state), ())
        own = m.Phrase(", ".join(self.chain.places[name].at("t") for name in carried))
        state: Inline = (
            (own, " and " * (pattern.width > 1)) * bool(carried),
            f"how many of the pattern's {pattern.width} steps the latest values match" * (pattern.width > 1),
        )
        start = (
            "Watch for the first t at which ",
            pattern.written(),
            " holds.",
            (" Until then, all that matters of the past is ", state, ".")
            * (bool(carried) or pattern.width > 1),
            " A prime marks a match that needs another ending." * any(s.endswith("′") for s in self.states),
            f' Once it has happened, the state is "{_DONE}" for good.',
        )
        blocks: list[Block] = [start]
        if self.transitions:
            blocks += transitions_shown(self.transitions, self.states)
        else:
            blocks += changing_transitions_shown(list(zip(self.times[1:], self.kernels)), self.states)
        count = len(self.rows) - len(self.found.terms) + 1 + self._last_that_matters()
        table = [TABLE_OF_STATES, *rows_shown(self.times[:count], self.rows[:count], self.states, "state")]
        title = "Recursion on the progress of a pattern"
        told = Told(title, blocks, table, len(self.rows) - 1, self._working(step))
        return told.narration(self.limit, step.value, self.states, "the mean number of steps to come")

    def _last_that_matters(self) -> int:
        """The last term for which it makes a difference whether it is the first to hold."""
        holds = self.found.truths()
        differing = (place for place, each in enumerate(holds) if each != holds[-1])
        return max(differing, default=len(self.found.terms) - 1)

    def _working(self, step: Step) -> list[Math]:
        goal, values = self.found.goal, self.found.values
        times = self.times[-len(self.found.terms) :]

        def done(time: object) -> Math:
            return m.Claim(m.Phrase(f"{_DONE} at t = {time}"))

        if goal.kind == "expectation" and goal.targets == (_FOLD,) and list(values[:-1]) == times:
            t, first = m.Symbol("t"), m.Claim(m.Phrase(f"first {_DONE} at t"))
            never = numeral(number_in(values[-1])) * (1 - done(times[-1]))
            return [never + m.Summation(t * first, t, times[0], times[-1])]
        if not (holds := self.found.truths()):
            return []
        # The conclusion holds over stretches of time, and each is a difference between two rows.
        changes = [(p, before) for p, (before, after) in enumerate(pairwise(holds)) if before != after][::-1]
        rows = self.rows[-len(times) :]
        lines: list[Math] = []
        for term in (lambda p: done(times[p]), lambda p: numeral(rows[p].get(_DONE, 0))):
            terms = [term(place) if is_added else m.Negation(term(place)) for place, is_added in changes]
            lines.append(m.Addition([*[1] * holds[-1], *terms]))
        return lines if 0 < len(changes) <= 4 else []
