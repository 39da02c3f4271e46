"""How one model differs from another: in structure, in tables, and in its answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from ponder.analysis.edit.likeness import alike
from ponder.analysis.edit.tables import check_size, spread, table_of
from ponder.core.expressions import NOTHING, Is, Premise, show_name, state_label
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Joint, Spec, Variable
from ponder.errors import PonderError
from ponder.formats import prob
from ponder.inference.causes import solver_for
from ponder.inference.solutions import Approximate
from ponder.inference.solver import Solver
from ponder.language import parse_question

_ROUNDING = 1e-12  # as a share of the larger number


class Change(NamedTuple):
    """Something that is not one number, in the words of each model. One that lacks it has ""."""

    what: str
    before: str
    after: str


class TableChange(NamedTuple):
    """So many of a table's `rows` have `changed`. The `entry` is the probability that moved most."""

    variable: str
    changed: int
    rows: int
    entry: str
    before: float
    after: float


class AnswerChange(NamedTuple):
    question: str
    before: float
    after: float
    is_estimate: bool = False


@dataclass
class ModelDifference:
    """`tables` and `answers` have the largest change first. `notes` say what could not be compared."""

    added_variables: list[str] = field(default_factory=list)
    removed_variables: list[str] = field(default_factory=list)
    added_links: list[tuple[str, str]] = field(default_factory=list)
    removed_links: list[tuple[str, str]] = field(default_factory=list)
    other: list[Change] = field(default_factory=list)
    tables: list[TableChange] = field(default_factory=list)
    answers: list[AnswerChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(getattr(self, f.name) for f in fields(self) if f.name != "notes")

    def to_json(self) -> dict[str, Any]:
        def plain(change: object) -> object:
            return change._asdict() if isinstance(change, (Change, TableChange, AnswerChange)) else change

        return {f.name: list(map(plain, getattr(self, f.name))) for f in fields(self)}


def _moved(before: np.ndarray | float, after: np.ndarray | float) -> np.ndarray:
    return np.abs(before - after) > _ROUNDING * np.maximum(np.abs(before), np.abs(after))


def _links(spec: Spec) -> dict[tuple[str, str], None]:
    return {(parent, v.name): None for v in spec.visible for parent in spec.visible_sources(v.parents)}


def _table_change(a: Spec, b: Spec, name: str) -> TableChange | None:
    """Parents and states are matched by name. A table is the same for every state of a parent that it
    lacks."""
    first, second = table_of(a, name), table_of(b, name)
    axes = (*dict.fromkeys(first.parents + second.parents), name)
    owners = [a[one] if one in (*first.parents, name) else b[one] for one in axes]
    check_size(Spec(tuple(owners)), axes)
    arrays = []
    for spec, table in ((a, first), (b, second)):
        values, names = table.probabilities, (*table.parents, name)
        for axis, one in enumerate(names):
            values = values.take(_places(owners[axes.index(one)], spec[one]), axis)
        arrays.append(spread(values, names, axes))
    before, after = np.broadcast_arrays(*arrays)
    rows = (moved := _moved(before, after)).any(axis=-1)
    if not rows.any():
        return None
    cell = np.unravel_index(np.argmax(np.round(np.abs(after - before), 12) + moved), before.shape)
    *given, own = (str(Is(owner.name, (owner.states[at],))) for owner, at in zip(owners, cell))
    entry = f"P({own}{' | ' * bool(given)}{', '.join(given)})"
    return TableChange(name, int(rows.sum()), rows.size, entry, float(before[cell]), float(after[cell]))


def _places(model: Variable, variable: Variable) -> list[int]:
    """Where the variable has each of the model's states. If they have other names, their order decides."""
    places = [variable.find_state(state) for state in model.states]
    if len(model.states) != len(variable.states):
        raise PonderError("the states differ")
    return list(range(len(places))) if None in places else [place or 0 for place in places]


def _written(spec: Spec, name: str) -> str:
    cpd = spec[name].cpd
    return " ".join(
        " ".join(prob.statements(spec, spec[cpd.names[0] if isinstance(cpd, Joint) else name])).split()
    )


def _compare_variable(a: Spec, b: Spec, name: str, found: ModelDifference) -> None:
    for what, describe in (
        ("states", lambda v: ", ".join(map(state_label, v.states))),
        ("levels", lambda v: ", ".join(map(repr, v.levels or ()))),
    ):
        if (before := describe(a[name])) != (after := describe(b[name])):
            found.other.append(Change(f"{what} of {show_name(name)}", before, after))
    hidden = (one for one in a[name].parents if a[one].hidden)
    is_same = alike(a[name].cpd, b[name].cpd) and all(alike(a[one], b.by_name.get(one)) for one in hidden)
    if is_same and all(a[one].states == b[one].states for one in (*a[name].parents, name)):
        return
    try:
        found.tables += filter(None, [_table_change(a, b, name)])
    except PonderError:
        found.other.append(Change(f"distribution of {show_name(name)}", _written(a, name), _written(b, name)))


def _marginals(solver: Solver, premise: Premise) -> dict[str, dict[str, tuple[str, float, bool]]]:
    return {
        name: {
            state_label(state): (f"P({Is(name, (state,))})", float(chance), _is_estimate(table))
            for state, chance in table.items()
        }
        for name, table in solver.marginals(premise).items()
    }


def _is_estimate(table: object) -> bool:
    return isinstance(table, Approximate) and table.kind == "estimate"


def _answers(solvers: list[Solver], premises: list[Premise]) -> Iterator[AnswerChange]:
    """For each variable the state that moved most, and then the questions that the models hold."""
    first, second = map(_marginals, solvers, premises)
    seen = set()
    for name in first:
        pairs = [(own, second[name][s]) for s, own in first[name].items() if s in second.get(name, ())]
        if pairs:
            old, new = max(pairs, key=lambda pair: round(abs(pair[0][1] - pair[1][1]), 12))
            seen.add(old[0])
            yield AnswerChange(old[0], old[1], new[1], old[2] or new[2])
    for text in dict.fromkeys(solvers[0].spec.questions + solvers[1].spec.questions):
        with suppress(PonderError):
            asked = [parse_question(text, solver.spec) for solver in solvers]
            is_number = all(
                one.kind in ("probability", "expectation") and not is_counterfactual(one) for one in asked
            )
            if is_number and text not in seen and premises[0] == NOTHING:
                a, b = (solver.solve(question, seed=0) for solver, question in zip(solvers, asked))
                if a.value is not None and b.value is not None:
                    yield AnswerChange(text, a.value, b.value, "estimate" in (a.kind, b.kind))


def compare(a: Spec, b: Spec, premise_in: Callable[[Spec], Premise], found: ModelDifference) -> None:
    names = [{variable.name: None for variable in spec.visible} for spec in (a, b)]
    links = _links(a), _links(b)
    found.added_variables += (name for name in names[1] if name not in names[0])
    found.removed_variables += (name for name in names[0] if name not in names[1])
    found.added_links += (link for link in links[1] if link not in links[0])
    found.removed_links += (link for link in links[0] if link not in links[1])
    for name in filter(names[1].__contains__, names[0]):
        _compare_variable(a, b, name, found)
    for part in ("observations", "potentials", "utilities"):
        if not alike(getattr(a, part), getattr(b, part)):
            texts = [[" ".join(line.split()) for line in prob.closing_statements(s, part)] for s in (a, b)]
            own = ["; ".join(line for line in x if line not in y) for x, y in (texts, texts[::-1])]
            found.other += [Change(part, *own)] * any(own)
    premises = [premise_in(a), premise_in(b)]
    if found:
        try:
            a.require_tables()
            b.require_tables()
            answers = _answers([solver_for(a), solver_for(b)], premises)
            found.answers += (answer for answer in answers if _moved(answer.before, answer.after))
        except PonderError as error:
            found.notes.append(f"The answers were not compared: {error.message}.")
    for changes in (found.tables, found.answers):
        changes.sort(key=lambda change: -abs(change.after - change.before))
