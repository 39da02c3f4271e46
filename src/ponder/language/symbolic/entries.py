"""An entry of a variable's table, named as the sensitivity analysis names it: P(xray = yes | either = no)."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Expr, Is, Question, State, conjuncts, show_name
from ponder.core.expressions.rewriting import equation
from ponder.core.model import Defined, Joint, NoisyMax, Spec, Table, Variable
from ponder.errors import QuestionError, listing
from ponder.language.questions import parse_question

_OF_ONE_CAUSE = re.compile(r"(\s+alone|\|\s*no\s+cause)\s*\)\s*$")


class TableEntry(NamedTuple):
    """A cell of one of the `tables_of` a variable. The last index runs along the cell's row."""

    variable: str
    table: int
    cell: tuple[int, ...]


def tables_of(variable: Variable) -> list[np.ndarray]:
    cpd = variable.cpd
    assert isinstance(cpd, (Table, Joint, NoisyMax))
    return [*cpd.effects, cpd.leak] if isinstance(cpd, NoisyMax) else [cpd.weights]


def with_tables(spec: Spec, variable: Variable, tables: list[np.ndarray]) -> Spec:
    """The model with these in place of the `tables_of` a variable."""
    cpd, names = variable.cpd, {variable.name}
    if isinstance(cpd, NoisyMax):
        cpd = NoisyMax(cpd.parents, tuple(tables[:-1]), tables[-1])
    elif isinstance(cpd, Joint):
        cpd, names = Joint(cpd.names, cpd.rows, tables[0]), set(cpd.names)
    else:
        cpd = Table(cpd.parents, tables[0])
    return replace(
        spec, variables=tuple(replace(v, cpd=cpd) if v.name in names else v for v in spec.variables)
    )


def parse_entry(text: str, spec: Spec) -> TableEntry:
    """Read `P(x = a | parents)`, a joint table's `P(x = a, y = b)`, or for a noisy-MAX variable,
    `P(x = a | cause = b alone)` and `P(x = a | no cause)`."""
    spec.require_an_end("a table's entry as a symbol", "give the number a name, as in p := 0.3")
    plain, is_noisy = _OF_ONE_CAUSE.subn(")", text)
    question = parse_question(plain, spec)
    asked = (
        conjuncts(question.targets[0])
        if isinstance(question, Question) and question.kind == "probability"
        else ()
    )
    states = dict(filter(None, map(spec.fixed_value, asked)))
    if (
        not asked
        or len(states) < len(asked)
        or question.premise.likelihoods
        or question.premise.interventions
    ):
        hint = "give a state of one variable and of each of its parents: P(xray = yes | either = no)"
        raise QuestionError(f"{text} is not an entry of a table", hint=hint)
    variable, findings = spec[next(iter(states))], question.premise.findings
    cpd, name = variable.cpd, show_name(variable.name)
    if not isinstance(cpd, (Table, Joint, NoisyMax)):
        raise QuestionError(
            f"{text} is not an entry of a table: {name} has no table", hint="name a parent's entry"
        )
    if isinstance(cpd, Joint):
        wanted = [spec[member].find_state(states.get(member)) for member in cpd.names]
        if len(states) != len(wanted) or findings or wanted not in cpd.rows.tolist():
            hint = f"give a state for each of {listing(map(show_name, cpd.names))}, as one of its rows does"
            raise QuestionError(f"{text} is not a row of the joint table of {name}", hint=hint)
        return TableEntry(variable.name, 0, (cpd.rows.tolist().index(wanted),))
    given = {parent: _state_given(spec[parent], findings, spec) for parent in cpd.parents}
    row = {parent: spec[parent].state_index(state) for parent, state in given.items() if state is not None}
    is_whole = (
        len(row) <= 1 and is_noisy if isinstance(cpd, NoisyMax) else len(row) == len(given) and not is_noisy
    )
    if len(states) > 1 or len(row) != len(findings) or not is_whole:
        raise QuestionError(f"{text} is not an entry of the table of {name}", hint=_usage(variable, spec))
    table = (
        [*(place for place, parent in enumerate(given) if parent in row), len(given)][0] if is_noisy else 0
    )
    return TableEntry(variable.name, table, (*row.values(), variable.state_index(states[variable.name])))


def _condition(variable: Variable, state: State) -> Expr:
    """A hidden parent is named by the expression that it stands for."""
    if variable.hidden and isinstance(variable.cpd, Defined):
        return equation(variable.cpd.expression, state)
    return Is(variable.name, (state,))


def _state_given(parent: Variable, findings: tuple[Expr, ...], spec: Spec) -> State | None:
    fixed = set(map(spec.fixed_value, findings))
    return next(
        (s for s in parent.states if (parent.name, s) in fixed or _condition(parent, s) in findings), None
    )


def _usage(variable: Variable, spec: Spec) -> str:
    own, *given = (str(_condition(spec[n], spec[n].states[0])) for n in (variable.name, *variable.parents))
    if isinstance(variable.cpd, NoisyMax):
        forms = [*(f"P({own} | {cause} alone)" for cause in given[:1]), f"P({own} | no cause)"]
        return f"write one like {' or '.join(forms)}"
    return f"write one like P({own}{' | ' * bool(given)}{', '.join(given)})"
