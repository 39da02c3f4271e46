"""One state more or less for a variable, with its own table and those of its children to match."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ponder.analysis.edit.edits import lost_gates, mentions, with_cpd
from ponder.analysis.edit.tables import check_size, is_auxiliary, require_states, table_of
from ponder.core.expressions import State, show_name, state_label
from ponder.core.model import Choice, Spec, Table, Variable
from ponder.errors import ModelError
from ponder.formats.tables import as_state

Reshaping = Callable[[np.ndarray, int], np.ndarray]  # of a table's numbers, along the variable's axis


def with_state(spec: Spec, name: str, state: object) -> Spec:
    """The new state is impossible, so no answer changes. Given it, each child is uniform."""
    variable, new = _open_to_change(spec, name), as_state(state)
    if isinstance(new, str) and not isinstance(variable.states[0], str):
        with suppress(ValueError, ZeroDivisionError):
            new = as_state(Fraction(new) if "/" in new else float(new))
    if state_label(new) in variable.index_by_label:
        raise ModelError(f"{show_name(variable.name)} already has the state {state_label(new)}")
    if isinstance(variable.states[0], bool) or isinstance(new, str) != isinstance(variable.states[0], str):
        hint = "rename its states to words first, or add a state of the same kind"
        raise ModelError(f"{state_label(new)} is unlike the states of {show_name(variable.name)}", hint=hint)

    def longer(numbers: np.ndarray, axis: int) -> np.ndarray:
        share = 0 if axis == numbers.ndim - 1 else Fraction(1, numbers.shape[-1])
        return np.insert(numbers, numbers.shape[axis], np.array(share), axis)

    return _restated(spec, variable.name, (*variable.states, new), longer)


def without_state(spec: Spec, name: str, state: object) -> Spec:
    """The other states share its probability in proportion, or equally in a row where they had none."""
    variable = _open_to_change(spec, name)
    at = variable.state_index(state)
    if len(variable.states) <= 2:
        raise ModelError(f"{show_name(variable.name)} needs two states", hint="add another first")

    def shorter(numbers: np.ndarray, axis: int) -> np.ndarray:
        kept = np.delete(numbers, at, axis)
        if axis < numbers.ndim - 1:
            return kept
        rows = np.where((kept != 0).any(axis=-1, keepdims=True), kept, kept + 1)
        return np.where(numbers.take([at], -1) != 0, rows / rows.sum(axis=-1, keepdims=True), kept)

    return _restated(spec, variable.name, variable.states[:at] + variable.states[at + 1 :], shorter)


def _open_to_change(spec: Spec, name: str) -> Variable:
    variable = require_states(spec.variable(name))
    if reader := "its bins" if variable.bins else mentions(spec).get(variable.name):
        message = f"the states of {show_name(variable.name)} are tied to {reader}"
        raise ModelError(message, hint="change the model's text")
    return variable


def _restated(spec: Spec, name: str, states: tuple[State, ...], reshaped: Reshaping) -> Spec:
    """The variable and its children become plain tables first."""
    unfilled, pending = spec.unfilled, [name]
    notices = lost_gates(spec, (name, *spec.children[name]))
    while pending:
        one = pending[0]
        while is_auxiliary(spec, one) and spec.children[one]:
            one = spec.children[one][0]
        if not spec[one].is_choice:
            spec = with_cpd(spec, one, table_of(spec, one))
        children = spec.children[name]
        pending = [c for c in children if is_auxiliary(spec, c) or type(spec[c].cpd) not in (Table, Choice)]

    def changed(variable: Variable) -> Variable:
        cpd, axes = variable.cpd, (*variable.parents, variable.name)
        if name in axes and isinstance(cpd, Table):
            check_size(spec, axes)
            numbers = cpd.fractions if cpd.weights.dtype == object else cpd.probabilities
            cpd = Table(cpd.parents, reshaped(numbers, axes.index(name)))
        return replace(variable, cpd=cpd, states=states if variable.name == name else variable.states)

    saved = {one: state for one, state in spec.saved_findings.items() if one != name or state in states}
    return spec.edited(
        variables=tuple(map(changed, spec.variables)),
        saved_findings=saved,
        unfilled=unfilled,
        notices=notices,
    )
