"""Finite models that stand for one without end."""

from __future__ import annotations

from dataclasses import replace

from ponder.core.expressions import NOW, Call, Var, names_in
from ponder.core.expressions.notation import STEP_INDEX
from ponder.core.expressions.steps import current
from ponder.core.model.cpds import Defined
from ponder.core.model.process import renamed
from ponder.core.model.spec import Spec
from ponder.errors import ModelError


def outline(spec: Spec) -> Spec:
    """The model as a diagram or a list shows it: a step `x[t]` stands for all the regular ones. It answers no
    question."""
    if not (process := spec.process):
        return spec
    early = {variable.name for variable in process.initial}

    def shown(name: str) -> str:
        member = None if name in early else process.locate(name)
        return STEP_INDEX.sub(r"t\1", member[0] if member else name)

    others = [v for v in spec.variables if v.name not in early and not process.locate(v.name)]
    for outcome in process.outcomes:
        read = dict.fromkeys(current(name) for name in outcome.parents if name != NOW.name)
        others.append(replace(outcome, cpd=Defined(Call("run", tuple(map(Var, read))))))
    variables = (*process.initial, *process.past, *process.template, *others)
    return Spec(
        tuple(renamed(variable, shown) for variable in variables),
        observations=spec.observations,
        name=spec.name,
    )


def first_steps(spec: Spec, last: int) -> Spec:
    """The model up to a step, without the variables that depend on a later one."""
    if not (process := spec.process):
        raise ModelError("only a model with a range to inf can be ended at a step")
    if type(last) is not int or last < process.first:
        raise ModelError(f"the last step is a whole number, and the model's first is {process.first}")
    whole, later = spec.unrolled(last), set[str]()
    for variable in whole.parents_first:
        member = process.locate(variable.name)
        if (member and member[1] > last) or not later.isdisjoint(variable.parents):
            later.add(variable.name)
    weighed = [*(u.parents for u in spec.utilities), *(factor.names for factor in spec.potentials)]
    if process.horizon(*spec.observations) is None or later & set(names_in(*spec.observations)).union(
        *weighed
    ):
        raise ModelError(f"what the model observes or weighs goes on past step {last}")
    kept = tuple(variable for variable in whole.variables if variable.name not in later)
    constants = {name: value for name, value in spec.constants.items() if name not in whole.by_name}
    return replace(whole, variables=kept, questions=(), saved_findings={}, constants=constants)
