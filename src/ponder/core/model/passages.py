"""A question about a whole run, as one passage: steps that each gain something, up to a stop that pays."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from ponder.core.expressions import (
    COMPARISONS,
    FALSE,
    NOW,
    TRUE,
    At,
    Call,
    Const,
    Expr,
    Over,
    Premise,
    Question,
    Value,
    Var,
    World,
    conjoin,
    conjuncts,
    disjoin,
    evaluate,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.rewriting import ONE, ZERO, call, parts_of, substitute, weighted_terms
from ponder.core.expressions.steps import at_step, current, lag_of, shifted, with_names
from ponder.core.model.process import Process
from ponder.core.model.spec import Spec
from ponder.errors import NotApplicable

MOST_EARLY = 12  # regular steps that come before a chain, and that a state may look back
_MOST_UNROLLED = 200  # variables

ChainState = tuple[Any, ...]  # each value has the type of its own variable
_Stops = frozenset[
    tuple[int, Expr]
]  # a time is the first step to meet a condition, each from its own step on

_NO_VALUE, _INFINITY = Var("#no value"), Const(math.inf)


class Move(NamedTuple):
    """Where one step leads. `payoff` is None unless the passage stops there."""

    state: ChainState
    gain: Fraction
    payoff: Fraction | None


Moves = dict[Move, Fraction]  # with their chances


@dataclass(frozen=True)
class Passage:
    """The mean of payoff × (base + the gains of the steps from `first` to the stop)^power.

    The stop is the first step that meets `until`. It comes by the `deadline`, if there is one, and otherwise
    a run that never stops pays `never`. One that `is_average` asks for the gain per step in the long run.

    After the step `begin`, every step before the deadline goes by the same rule. It needs only the `state`
    that the one before hands on, and its own `drawn` variables. `condition` and `term` are `until` and
    `gain` without their bounds in time.
    """

    first: int
    until: Expr = FALSE
    payoff: Expr = ONE
    never: Expr = ONE
    gain: Expr = ZERO
    base: Fraction = Fraction(0)
    power: int = 0
    deadline: int | None = None
    is_average: bool = False
    condition: Expr = FALSE
    term: Expr = ZERO
    begin: int = 0
    state: tuple[str, ...] = ()
    drawn: tuple[str, ...] = ()

    def move(self, world: World, step: int) -> Move:
        """From the values of the relative names at a step."""
        world = {**world, NOW.name: step}
        payoff = _number(self.payoff, world) if _number(self.until, world) else None
        return Move(tuple(world.get(name, False) for name in self.state), _number(self.gain, world), payoff)

    def before(self, state: ChainState) -> dict[str, Value]:
        """What the step after a state knows."""
        return {shifted(name, -1): value for name, value in zip(self.state, state)}

    def unstopped(self, state: ChainState) -> Fraction:
        return _number(self.never, dict(zip(self.state, state)))

    def early_names(self, spec: Spec) -> list[str]:
        """The variables that the steps up to `begin` read."""
        read = (at_step(name, step) for step in range(self.first, self.begin + 1) for name in self._names)
        return [
            n for n in dict.fromkeys((*(at_step(n, self.begin) for n in self.state), *read)) if spec.find(n)
        ]

    def opening(self, names: list[str], outcome: Any) -> Move:
        """Those steps as one move, from an outcome of the joint distribution of the `early_names`."""
        early = dict(zip(names, [outcome] if len(names) == 1 else outcome))
        total, state = self.base, tuple(early[at_step(name, self.begin)] for name in self.state)
        fixed = {name: Const(early[name]) for name in self._names if name in early}
        if not self.power and not self.is_average and type(sure := substitute(self.payoff, fixed)) is Const:
            return Move(state, total, _number(sure, {}))
        for step in range(self.first, self.begin + 1):
            world = {n: early[at_step(n, step)] for n in self._names if at_step(n, step) in early}
            _, gain, payoff = self.move(world, step)
            total += gain
            if payoff is not None:
                return Move(state, total, payoff)
        return Move(state, total, None)

    @property
    def _names(self) -> list[str]:
        return [
            n for n in names_in(self.until, self.payoff, self.gain) if n not in (NOW.name, _NO_VALUE.name)
        ]


def _number(expression: Expr, world: World) -> Fraction:
    try:
        value = evaluate(expression, world)
    except KeyError:
        raise NotApplicable("what is asked may have no value") from None
    if not isinstance(value, (int, Fraction)):
        raise NotApplicable("what is asked is not rational")
    return Fraction(value)


def is_early(process: Process, *expressions: Expr) -> bool:
    """Whether they are settled soon enough to be part of how a chain starts."""
    horizon = process.horizon(*expressions)
    return horizon is not None and horizon <= process.start + MOST_EARLY


def near_horizon(spec: Spec, question: Question) -> int | None:
    """The last step that bears on a question, if the steps up to it serve as an ordinary model. They do
    not if they are many, or if a count that lists no values leaves a draw without a table."""
    process = spec.process
    assert process
    horizon = process.horizon(*question.targets, *named_in(question.premise), *spec.observations)
    if horizon is None or horizon <= process.written:
        return horizon
    is_counted = any(variable.kind == "count" for variable in process.past)
    lacks_table = is_counted and not Spec(process.template).has_finite_draws
    return (
        None
        if lacks_table or (horizon - process.written) * len(process.template) > _MOST_UNROLLED
        else horizon
    )


def named_in(premise: Premise) -> list[Expr]:
    return list(map(Var, premise.names()))


def passage_of(target: Expr, premise: Premise, spec: Spec) -> Passage:
    """The premise and the observations must be early. `NotApplicable` says why there is no passage."""
    process, given = spec.process, [*named_in(premise), *spec.observations]
    given += (Var(name) for potential in spec.potentials for name in potential.names)
    if not process or not is_early(process, *given):
        raise NotApplicable("what is given is not settled in the first steps")
    horizon = process.horizon(target)
    passage = (
        _of_run(process.expanded(target)) if horizon is None else _at_fixed_step(target, horizon, process)
    )
    lags: dict[str, int] = {}
    fixed, pending = dict[str, None](), passage._names + [n for n in names_in(passage.never) if spec.find(n)]
    for name in pending:
        if (lag := lag_of(name)) is None:
            fixed[name] = None
            continue
        pending += spec[current(name)].parents if current(name) not in lags else ()
        lags[current(name)] = max(lag, lags.get(current(name), 0))
        if not 0 <= lag <= MOST_EARLY:
            raise NotApplicable("it looks ahead, or too far back")
    drawn = [variable.name for variable in process.template if variable.name in lags]
    state = (*fixed, *(shifted(name, -lag) for name in drawn for lag in reversed(range(lags[name]))))
    members = filter(
        None, map(process.locate, spec.ancestors(n for n in (*names_in(*given), *fixed) if n in spec.by_name))
    )
    named = filter(None, map(process.locate, (*names_in(*given), *fixed)))
    begin = max(passage.begin, process.start - 1, *(step for _, step in (*members, *named)))
    while not all(spec.find(at_step(name, begin)) for name in state):
        begin += 1
    if begin > process.start + MOST_EARLY:
        raise NotApplicable("its steps are not alike")
    return replace(passage, begin=begin, state=state, drawn=tuple(drawn))


def _at_fixed_step(target: Expr, step: int, process: Process) -> Passage:
    def relative(name: str) -> str:
        member = process.locate(name)
        is_near = member and member[1] >= max(step - MOST_EARLY, process.start)
        return shifted(member[0], member[1] - step) if member and is_near else name

    return Passage(step, _since(step), with_names(target, relative), deadline=step, begin=process.first - 1)


def _since(step: int) -> Expr:
    return Call(">=", (NOW, Const(step)))


def _plain(over: Over, *parts: Expr) -> int:
    """The first step of a range, over which the parts are the same function of each step."""
    if NOW.name in names_in(*parts) or type(first := getattr(over.first, "value", None)) is not int:
        raise NotApplicable(f"the steps of {over} are not alike")
    return first


def _stops(time: Expr) -> _Stops:
    """Those of a stopping time, or of the first step that settles `any` or `all`. Else there are none."""
    match time:
        case Over(op, body, _, None, guard) if op in ("any", "all") or time.is_stopping_time:
            met = guard if op == "min" else conjoin([guard, body if op == "any" else negate(body)])
            return frozenset({(_plain(time, met), met)})
        case Call("min", times) if all(map(_time, times)):
            return frozenset().union(*map(_stops, times))
    return frozenset()


def _time(value: Expr) -> bool:
    return getattr(value, "op", "") == "min" and bool(_stops(value))


def _linear(value: Expr) -> tuple[Fraction, Expr, Fraction]:
    """As scale × term + shift."""
    terms = list(weighted_terms(value))
    shift = sum(
        (_number(call("*", Const(w), term), {}) for w, term in terms if type(term) is Const), Fraction(0)
    )
    others = [(weight, term) for weight, term in terms if type(term) is not Const]
    return (
        (_number(Const(others[0][0]), {}), others[0][1], shift)
        if len(others) == 1
        else (Fraction(1), value, Fraction(0))
    )


def _met(stops: Iterable[tuple[int, Expr]]) -> Expr:
    return disjoin(conjoin([_since(first), met]) for first, met in sorted(stops, key=str))


def _of_run(target: Expr) -> Passage:
    is_weighted = getattr(target, "op", "") == "if" and target.operands[2] == ZERO
    weight, quantity = target.operands[:2] if is_weighted else (ONE, target)
    is_square = getattr(quantity, "op", "") == "^" and quantity.operands[1] == Const(2)
    quantity, power = (quantity.operands[0], 2) if is_square else (quantity, 1)
    scale, total, shift = _linear(quantity)
    term: Expr
    gain: Expr
    if _time(total):
        stops = _stops(total)
        first, term, gain = min(first for first, _ in stops), ONE, ONE
        shift += scale * (first - 1)
    elif isinstance(total, Over) and total.op in ("count", "sum", "mean"):
        first, term = _plain(total, total.body, total.guard), call("if", total.guard, total.body, ZERO)
        if total.op == "mean":
            if total != target or total.last or total.guard != TRUE:
                raise NotApplicable("it is not a plain average over all steps")
            return Passage(first, gain=term, term=term, is_average=True, begin=first - 1)
        unit, end, early = _linear(total.last) if total.last else (1, _INFINITY, 0)
        if total.last and (unit != 1 or early not in (0, -1) or not _time(end)):
            raise NotApplicable("its range does not end at a stopping time")
        stops = _stops(end)
        gain = call("if", _met(stops), ZERO, term) if early else term
    else:
        return _paying(target, None)
    passage = _paying(weight, stops)
    if passage.deadline is not None:
        raise NotApplicable("it is a mean over the runs that stop by a given step")
    return replace(
        passage,
        first=min(first, passage.first) if stops else first,
        gain=Call("if", (_since(first), call("*", Const(scale), gain), ZERO)),
        base=shift,
        power=power,
        term=term if scale == 1 else call("*", Const(scale), term),
        begin=max(passage.begin, first - 1) if stops else first - 1,
    )


def _paying(target: Expr, stops: _Stops | None) -> Passage:
    """The passage that ends at the first of the times in the target, which has to settle all of it."""
    stops = frozenset().union(*map(_stops, parts_of(target))) if stops is None else stops
    deadlines: set[int] = set()

    def read(part: Expr, is_stopped: bool) -> Expr | None:
        def met(time: Expr) -> Expr:
            return _met(_stops(time)) if is_stopped else FALSE

        def when(time: Expr, later: Expr) -> Expr:
            return call("if", met(time), NOW, later) if _time(time) else time

        # At a deadline, nothing is known of a time that has not come, except that it is later.
        def unless_open(value: Expr) -> Expr:
            return _NO_VALUE if deadlines else value

        match part:
            case Call(op, (one, Const(int(step)))) if (
                op in COMPARISONS and _time(one) and _stops(one) == stops
            ):
                deadlines.add(step)
                return Call(op, (when(one, Const(step + 1)), Const(step)))
            case Call(op, (one, other)) if (
                op in COMPARISONS and _time(one) and (_time(other) or other == _INFINITY)
            ):
                if _stops(one) | _stops(other) == stops:
                    return Call(op, tuple(when(side, unless_open(_INFINITY)) for side in (one, other)))
            case Over("any" | "all" as op) if stops and _stops(part) == stops:
                return call("if", met(part), Const(op == "any"), unless_open(Const(op == "all")))
            case At(name, time):
                unit, time, offset = _linear(time)
                if _time(time) and _stops(time) == stops and unit == 1 and offset.denominator == 1:
                    return call("if", met(time), Var(shifted(name, int(offset))), _NO_VALUE)
        if isinstance(part, (Over, At)):
            raise NotApplicable("no one stopping time settles it")
        return None

    rewrite(target, lambda part: read(part, True))  # to find the deadlines
    if len(deadlines) > 1:
        raise NotApplicable("it compares a time with several steps")
    payoff, never = (_guarded(rewrite(target, partial(read, is_stopped=s))) for s in (True, False))
    firsts = [first for first, _ in stops] or [0]
    until, condition = (
        disjoin([_met(stops), *map(_since, deadlines)]),
        disjoin(met for _, met in sorted(stops, key=str)),
    )
    deadline = min(deadlines, default=None)
    return Passage(
        min([*firsts, *deadlines]),
        until,
        payoff,
        never,
        deadline=deadline,
        condition=condition,
        begin=max(firsts) - 1,
    )


def _guarded(value: Expr) -> Expr:
    """A conjunction reads last what may have no value."""
    if getattr(value, "op", "") != "and":
        return value
    return conjoin(sorted(conjuncts(value), key=lambda part: _NO_VALUE.name in names_in(part)))
