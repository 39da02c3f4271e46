"""The most probable assignments: of all the variables (MPE), or of some with the rest summed out (MAP)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

import numpy as np

from ponder.core.expressions import Kind, Premise, State, Var, evaluate, show_name, state_label
from ponder.core.model import Spec, Variable
from ponder.errors import QuestionError, TooLarge
from ponder.inference.discrete.compiled_query import CompiledQuery
from ponder.inference.solver import Solver
from ponder.limits import MAX_EXPLANATIONS
from ponder.runtime.memory import budget, show_size

_SURE_STATES = 200_000  # so few are listed without asking how much memory is free
_STATE_BYTES = 50  # of an entry in an assignment


@dataclass(frozen=True)
class RankedAssignment:
    """An assignment and its probability given the evidence.

    `summed_out` says whether the model has further variables, which were summed out. `ranked` has all the
    explanations that were asked for, the likeliest first.
    """

    assignment: dict[str, State]
    log_probability: float
    kind: Kind
    given: Premise = field(repr=False)
    summed_out: bool = field(repr=False)
    ranked: list[Self] = field(repr=False, compare=False)
    solver: Solver = field(repr=False, compare=False)

    @property
    def probability(self) -> float:
        """The probability of the assignment given the evidence."""
        return math.exp(self.log_probability)

    def to_json(self) -> dict[str, object]:
        return {
            "assignment": {name: state_label(state) for name, state in self.assignment.items()},
            "probability": self.probability,
            "log_probability": self.log_probability,
            "kind": self.kind,
        }


Result = TypeVar("Result", bound=RankedAssignment)


def _asked(spec: Spec, over: Sequence[str] | None) -> list[Variable]:
    if over is None:
        variables = [variable for variable in spec.visible if variable.kind == "finite"]
    else:
        variables = list(dict.fromkeys(map(spec.variable, over)))
    for variable in variables:
        if variable.kind != "finite":
            raise QuestionError(f"{show_name(variable.name)} has no list of states, so none is the likeliest")
    if not variables:
        raise QuestionError("no variable has a list of states, so there is no likeliest assignment")
    return variables


def _consequences(spec: Spec, asked: list[Variable], premise: Premise) -> list[Variable]:
    """The definitions that the other asked variables settle. They need no search."""
    defined = spec.definitions.keys() - premise.intervened
    settled = {variable.name for variable in asked} - defined
    consequences = []
    for variable in spec.parents_first if len(settled) < len(asked) else ():
        if variable.name in defined and settled.issuperset(variable.parents):
            settled.add(variable.name)
            consequences.append(variable)
    return consequences


def _with_functions(compiled: CompiledQuery, over: Sequence[int], spare: set[int]) -> list[int]:
    """`over`, and those of `spare` that are functions of it.

    Summing such a variable out or maximising it comes to the same, but a sum must be taken first, which
    would join all the inputs of a long `or` in one table.
    """
    settled = {*over, *compiled.observed}
    cpds = [f for f in compiled.factors if f.child in spare]
    waiting = [cpd for cpd in cpds if (np.count_nonzero(cpd.table, axis=-1) <= 1).all()]
    functions: list[int] = []
    while True:
        stuck = []
        for cpd in waiting:
            if settled.issuperset(cpd.scope[:-1]):
                settled.add(cpd.child)
                functions.append(cpd.child)
            else:
                stuck.append(cpd)
        if len(stuck) == len(waiting):
            return list(dict.fromkeys([*over, *functions]))
        waiting = stuck


def _check_count(top: object) -> None:
    if not isinstance(top, (int, np.integer)) or top < 1:
        raise QuestionError(f"top must be a whole number, 1 or more, not {top!r}")
    if top > MAX_EXPLANATIONS:
        raise TooLarge(f"at most {MAX_EXPLANATIONS:,} explanations are listed")


def _require_room(count: int, states: int) -> None:
    size = count * states * _STATE_BYTES
    if size > budget():
        message = f"{count:,} explanations would take about {show_size(size)} of memory, which is not free"
        raise TooLarge(message, hint="ask for fewer, or choose over fewer variables", cost=size)


def explain(
    solver: Solver, premise: Premise, over: Sequence[str] | None, top: int, result: type[Result]
) -> Result:
    """The likeliest states of `over`, or of every variable that has a list of them."""
    _check_count(top)
    spec = solver.spec
    asked = _asked(spec, over)
    consequences = _consequences(spec, asked, premise)
    settled = set(consequences)
    searched = [variable for variable in asked if variable not in settled]
    compiled = solver.compile(premise, [Var(variable.name) for variable in searched])
    log_total = compiled.log_weight()
    if log_total == -math.inf:
        solver.refuse(premise)

    numbers = compiled.targets
    named = {compiled.number.get(variable.name, -1) for variable in spec.visible if variable not in settled}
    spare = set(range(len(compiled.sizes))) - named
    maximised = _with_functions(compiled, numbers, spare)
    if top * (len(maximised) + len(asked)) > _SURE_STATES:
        choices = math.prod(len(v.states) for v, n in zip(searched, numbers) if n not in compiled.observed)
        _require_room(min(top, choices), len(maximised) + len(asked))
    explanations: list[Any] = []  # each is a `Result`, and holds this very list
    for best in compiled.heaviest(maximised, int(top)):
        world = {v.name: v.states[best.states[n]] for v, n in zip(searched, numbers)}
        for variable in consequences:
            world[variable.name] = cast(State, evaluate(spec.definitions[variable.name], world))
        assignment = {variable.name: world[variable.name] for variable in asked}
        log_probability = min(best.log_weight - log_total, 0.0)
        summed_out = any(variable.name not in world for variable in spec.visible)
        explanations.append(
            result(assignment, log_probability, compiled.kind, premise, summed_out, explanations, solver)
        )
    return explanations[0]
