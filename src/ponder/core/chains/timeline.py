"""A process and the monitors of one question, cut into stretches of steps that all have the same
transition."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ponder.core.chains.fixed_steps import since
from ponder.core.chains.monitors import Monitors
from ponder.core.chains.transitions import Assignment, Gaps, Transition, parents_of
from ponder.core.expressions import (
    NOW,
    Call,
    Const,
    Expr,
    Is,
    Value,
    Var,
    conjoin,
    disjoin,
    evaluate_number,
    names_in,
    negate,
)
from ponder.core.expressions.rewriting import parts_of
from ponder.core.expressions.steps import at_step, current, lag_of, shifted
from ponder.core.model import Defined, Variable
from ponder.errors import TooLarge
from ponder.limits import MAX_STATE_NAMES


class Timeline:
    """The `targets` and `findings` are over the names that the `monitors` gave.

    A family takes part only if the question depends on it, and only until its monitors are done. So a total
    that would grow for ever is no obstacle to a question about the time when it first reaches 100.
    """

    def __init__(self, monitors: Monitors, targets: Sequence[Expr], findings: Sequence[Expr]) -> None:
        self.monitors, self.fixed, self.process = monitors, monitors.fixed, monitors.process
        self._readers: dict[str, list[Expr]] = defaultdict(list)  # for each name, when something needs it
        self._lags: dict[str, int] = defaultdict(int)
        self._guards: list[Variable] = []
        is_alive = negate(disjoin(monitors.known(finding, False) for finding in findings))
        for root in dict.fromkeys([*targets, *findings]):
            self._read(self._guard(conjoin([is_alive, negate(monitors.known(root))])), root)
        self._watchers: list[Assignment] = []
        for name, monitor in reversed(monitors.by_name.items()):
            if name in self._readers:
                guard = self._guard(
                    conjoin([disjoin(dict.fromkeys(self._readers[name])), negate(monitor.done)])
                )
                idle = Var(shifted(name, -1)) if monitor.holds else Const(monitor.blank)
                self._watchers.insert(0, Assignment(Variable(name, (), Defined(monitor.rule)), guard, idle))
                self._read(guard, monitor.rule, monitor.done, idle)
        self.rewards = [
            each.variable.name for each in self._watchers if each.variable.name in self._rewarded()
        ]
        self.is_endless = bool(self._watchers)  # or else the last stretch changes nothing
        self._add_fixed_steps()
        if sum(self._lags.values()) > MAX_STATE_NAMES:
            raise TooLarge(
                f"one step would hand more than {MAX_STATE_NAMES:,} values to the next",
                hint="look back less far",
            )
        self.blanks: dict[str, Value] = {
            shifted(name, -lag): monitors.by_name[name].blank
            if name in monitors.by_name
            else self.fixed.blank(name)
            for name, most in self._lags.items()
            for lag in range(1, most + 1)
        }
        self._drawn = [
            Assignment(v, disjoin(dict.fromkeys(self._readers[v.name])), Const(self.fixed.blank(v.name)))
            for v in self.process.template
            if v.name in self._readers
        ]

    def stretches(self) -> Iterator[tuple[Transition, float]]:
        """Each transition, with the number of steps that it lasts."""
        fixed, process = self.fixed, self.process
        located = filter(None, map(process.locate, fixed.intervened))
        single = {fixed.first, *fixed.variables, *fixed.factors, *(step for _, step in located)}
        single |= {step for each in self._drawn for step in fixed.members.get(each.variable.name, ())}
        cuts = {process.start, *single, *(step + 1 for step in single)}
        rules = [each.variable.cpd for each in self._watchers] + [guard.cpd for guard in self._guards]
        for part in parts_of(*(rule.expression for rule in rules if isinstance(rule, Defined))):
            match part:
                case Call(">=", (now, Const(int(step)))) if names_in(now) == (NOW.name,):
                    cuts.add(step - int(evaluate_number(now, {NOW.name: 0})))
        steps = sorted(step for step in cuts if step >= fixed.first)
        for step, end in zip(steps, [*steps[1:], math.inf]):
            yield self.transition(step), end - step

    def transition(self, step: int) -> Transition:
        fixed, once = self.fixed, list(map(Assignment, self.fixed.in_order(step)))
        drawn = [each._replace(variable=self._member(each, step)) for each in self._drawn]
        guards = list(map(Assignment, self._guards))
        ordered = [*guards, *(once + drawn if step < self.process.start else drawn + once), *self._watchers]
        carried = [name for name, death in fixed.deaths.items() if fixed.births[name] <= step <= death]
        handed = {name: shifted(name, 1) for name in self.blanks}
        handed |= {
            name: name for name in carried if fixed.deaths[name] > fixed.births[name] or name in fixed.static
        }
        labels = {name: self._label(name) for name in (*handed.values(), *self.rewards)}
        factors = fixed.factors.get(step, ())
        return Transition(step, ordered, handed, factors, self.rewards, self.monitors.reasons, labels)

    def idle(self, state: Gaps) -> set[str]:
        """The families that nothing needs any more, from a state on."""
        for guard in self._guards:
            assert isinstance(guard.cpd, Defined)
            state[guard.name] = state.value(guard.cpd.expression)
        return {each.variable.name for each in self._drawn if not state.value(each.guard)}

    def _rewarded(self, *names: str) -> set[str]:
        monitors = self.monitors
        uses = {
            name: (reward,) for name, reward in (monitors.totals | monitors.limits).items()
        } | monitors.shares
        return {reward for name in names or uses for reward in uses.get(name, ())}

    def _guard(self, condition: Expr) -> Expr:
        """A name for a condition on the state, which is worked out once in each step."""
        self._guards.append(Variable(f"#needed {len(self._guards)}", (), Defined(condition)))
        self._note_lags(*names_in(condition))
        return Is(self._guards[-1].name, (True,))

    def _note_lags(self, *names: str) -> None:
        for name in names:
            if lag := lag_of(name):
                self._lags[current(name)] = max(lag, self._lags[current(name)])

    def _read(self, guard: Expr, *parts: Expr) -> None:
        """Note that all that the parts depend on is needed where the guard holds."""
        pending, seen = list(names_in(*parts)), set[str]()
        while pending:
            name = pending.pop()
            self._note_lags(name)
            if lag_of(name) is None:
                pending += self._rewarded(name)
                if name in self.fixed.births:
                    self.fixed.kept(Var(name))
            elif (name := current(name)) not in seen:
                seen.add(name)
                self._readers[name].append(guard)
                pending += () if name in self.monitors.by_name else parents_of(self.process.by_name[name])

    def _add_fixed_steps(self) -> None:
        """Members before the regular steps stand in for their families, and later ones need their
        families."""
        fixed, lasts = self.fixed, dict[str, int]()
        fixed.complete()
        for name in fixed.deaths:
            if (member := self.process.locate(name)) and member[1] >= self.process.start:
                lasts[member[0]] = max(member[1], lasts.get(member[0], member[1]))
        for name, last in lasts.items():
            self._read(self._guard(negate(since(last + 1))), Var(name))
        for relative in self._readers:
            for step, name in fixed.members.get(relative, {}).items():
                fixed.kept(Var(name), step)
        fixed.complete()

    def _member(self, family: Assignment, step: int) -> Variable:
        variable, name = family.variable, at_step(family.variable.name, step)
        if step < self.process.start:
            exists = step in self.fixed.members.get(variable.name, ())
            return replace(variable, cpd=Defined(Var(name) if exists else family.otherwise))
        if name in self.fixed.intervened:
            return replace(variable, cpd=Defined(Const(self.fixed.intervened[name])))
        return variable

    def _label(self, name: str) -> str:
        if monitor := self.monitors.by_name.get(current(name)):
            return monitor.label
        return str(self.fixed.labels[name]) if lag_of(name) is None else name.partition("[")[0]
