"""Which choices are still open, in what order they are made, and what is known at each."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ponder.core.expressions import (
    Expr,
    Intervention,
    Likelihood,
    Premise,
    State,
    evaluate,
    names_in,
    show_name,
)
from ponder.core.model import Spec, Variable
from ponder.errors import ImpossibleEvidence, ModelError, QuestionError


class Turn(NamedTuple):
    """An open choice, and the variables that become known just before it."""

    choice: Variable
    learnt: tuple[str, ...]


class Agenda(NamedTuple):
    """`premise` sets the choices that are not open. `constraints` are findings that the open ones must
    satisfy.

    `last_cause[name]` is the place in `turns` of the last choice that can affect a variable, or -1.
    """

    turns: tuple[Turn, ...]
    premise: Premise
    constraints: tuple[Expr, ...]
    last_cause: dict[str, int]

    def last_cause_of(self, names: Iterable[str]) -> int:
        return max((self.last_cause[name] for name in names), default=-1)

    def known_at(self, place: int) -> list[str]:
        """All that is known once the choice at this place has been made."""
        return [name for turn in self.turns[: place + 1] for name in (*turn.learnt, turn.choice.name)]

    def first_options(self) -> dict[str, State]:
        """An option for each open choice, for questions on which none of them bears."""
        return {turn.choice.name: turn.choice.states[0] for turn in self.turns}

    def learning(self, name: str) -> Agenda | None:
        """The agenda with a variable learnt as early as it can be; None if that is after the last choice."""
        place = self.last_cause[name] + 1
        if place == len(self.turns):
            return None
        turns = [Turn(turn.choice, tuple(n for n in turn.learnt if n != name)) for turn in self.turns]
        turns[place] = Turn(turns[place].choice, (*turns[place].learnt, name))
        return self._replace(turns=tuple(turns))


def _split_constraints(spec: Spec, premise: Premise) -> tuple[Premise, tuple[Expr, ...]]:
    """Take out the findings that mention choices alone. One that leaves a single option sets its choice."""
    settled = list(premise.interventions)
    findings, constraints = [], []
    for finding in premise.findings:
        names = names_in(finding)
        is_open = [spec[n].is_choice and all(n != s.name for s in settled) for n in names]
        if not names or not all(is_open):
            findings.append(finding)
            continue
        options = spec[names[0]].states
        left = [o for o in options if evaluate(finding, {names[0]: o})] if len(names) == 1 else options
        if not left:
            raise ImpossibleEvidence(f"no option satisfies {finding}", [str(finding)])
        if len(left) == 1 == len(names):
            settled.append(Intervention(names[0], left[0]))
        else:
            constraints.append(finding)
    return Premise(tuple(findings), premise.likelihoods, tuple(settled)), tuple(constraints)


def choices_in_order(spec: Spec) -> list[Variable]:
    """The choices as written, except that a choice waits for those that it depends on."""
    choices = [variable for variable in spec.variables if variable.is_choice]
    if spec.parents_first is spec.variables:
        return choices
    before = {choice.name: spec.ancestors(choice.parents) for choice in choices}
    ordered = []
    while choices:
        ordered.append(next(c for c in choices if not any(o.name in before[c.name] for o in choices)))
        choices.remove(ordered[-1])
    return ordered


def _turns(spec: Spec, settled: set[str]) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    known, learnt = set(settled), []
    for choice in choices_in_order(spec):
        learnt += [name for name in choice.parents if name not in known]
        known.update(choice.parents, [choice.name])
        if choice.name not in settled:
            turns.append(Turn(choice, tuple(learnt)))
            learnt = []
    return tuple(turns)


def _last_causes(spec: Spec, turns: tuple[Turn, ...], settled: set[str]) -> dict[str, int]:
    last = dict.fromkeys(settled, -1) | {turn.choice.name: place for place, turn in enumerate(turns)}
    for variable in spec.parents_first:
        if variable.name not in last:
            last[variable.name] = max([last[parent] for parent in variable.parents], default=-1)
    return last


def _refuse_hindsight(spec: Spec, agenda: Agenda) -> None:
    """Evidence about what an open choice affects has not happened yet."""
    premise = agenda.premise
    evidence: list[Expr | Likelihood] = [*premise.findings, *spec.observations, *premise.likelihoods]
    for item in evidence:
        names = [item.name] if isinstance(item, Likelihood) else names_in(item)
        if (place := agenda.last_cause_of(names)) >= 0:
            choice = show_name(agenda.turns[place].choice.name)
            raise QuestionError(
                f"{item} depends on the choice {choice}, which is still open",
                hint=f"say what was chosen too, as {choice} = ...",
            )


def plan_agenda(spec: Spec, premise: Premise) -> Agenda:
    if not spec.utilities:
        raise ModelError(
            "the model has no utility to maximise",
            hint="write `choose` and `maximize` in a .prob file, or open an influence diagram",
        )
    premise, constraints = _split_constraints(spec, premise)
    settled = set(premise.intervened)
    turns = _turns(spec, settled)
    agenda = Agenda(turns, premise, constraints, _last_causes(spec, turns, settled))
    _refuse_hindsight(spec, agenda)
    return agenda
