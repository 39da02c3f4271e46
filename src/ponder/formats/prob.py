"""Ponder's own language, which holds every model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from ponder.core.expressions import FALSE, Const, Expr, Real, State, show, show_exactly, show_name
from ponder.core.model import (
    Branch,
    Choice,
    Dealt,
    Deck,
    Defined,
    Draw,
    Joint,
    NoisyMax,
    Spec,
    Table,
    Utility,
    UtilityTable,
    Variable,
    density_of,
    jointly_drawn,
)
from ponder.core.model.recipes import read_recipe
from ponder.core.numbers.decimals import holds_reals
from ponder.errors import ModelError, TooLarge
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import quoted
from ponder.language import parse_model
from ponder.language.lexer import ModelSource
from ponder.language.values import is_region
from ponder.limits import MAX_TOKENS

_EXACT_ENOUGH = 1e-10  # the language asks for `normalise` at 1e-9


def read(file: ModelFile) -> Spec:
    return parse_model(file.text, name=file.stem, file=file.name)


def write(spec: Spec, notices: list[str]) -> str:
    if spec.source and not spec.overrides:
        return spec.source
    if spec.process:
        from ponder.language.models.overrides import with_overrides

        return with_overrides(spec.source, spec.overrides)
    lines = ["version 1", *([f"model {quoted(spec.name)}"] if spec.name else []), ""]
    lines += [spec.recipe, ""] if read_recipe(spec.recipe, spec.variables) is not None else []
    lines += (f"{name} := {show(region)}" for region, name in _regions(spec).items())
    for variable in spec.variables:
        lines += statements(spec, variable)
    for part in ("utilities", "potentials", "observations"):
        lines += closing_statements(spec, part)
    text = "\n".join([*lines, *spec.questions, ""])
    try:
        if len(text) > MAX_TOKENS:
            ModelSource(text, ModelError)
    except TooLarge as error:
        message = f"as .prob the model could not be opened again: {error.message}"
        raise ModelError(message, hint="save it as .xdsl or .net") from None
    return text


def closing_statements(spec: Spec, part: str) -> list[str]:
    """Those that say the model's "utilities", "potentials" or "observations"."""
    if part == "utilities":
        return [_utility(spec, utility) for utility in spec.utilities]
    if part == "potentials":
        return [f"weigh {_cells(spec, factor.names, factor.weights)}" for factor in spec.potentials]
    return [f"observe {show(observation)}" for observation in spec.observations]


def _name(name: str) -> str:
    shown = show_name(name)
    return f"`{shown}`" if shown == name and "[" in name else shown


def state_text(state: State) -> str:
    return (
        quoted(state)
        if isinstance(state, str) and state.lower() in ("true", "false")
        else show_exactly(state)
    )


def _number(number: float | Fraction | Real) -> str:
    return show_exactly(number) if isinstance(number, (Fraction, Real)) else repr(number)


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _states(variable: Variable) -> str:
    return f"{{{', '.join(map(state_text, variable.states))}}}"


def _rows(weights: np.ndarray) -> list[str]:
    rows = weights.reshape(-1, weights.shape[-1]).tolist()
    return [_list(map(_number, row)) for row in rows] if weights.dtype == object else list(map(str, rows))


def _key(states: Sequence[str]) -> str:
    return states[0] if len(states) == 1 else f"({', '.join(states)})"


def _keyed(spec: Spec, names: Sequence[str], entries: list[str], indent: str = "") -> str:
    if not names:
        return entries[0]
    keys = product(*(map(state_text, spec[name].states) for name in names))
    return (
        "{\n" + "".join(f"{indent}  {_key(k)}: {entry},\n" for k, entry in zip(keys, entries)) + indent + "}"
    )


def _normalise(*tables: np.ndarray) -> str:
    off = any(
        (abs(table.sum(axis=-1, keepdims=True) - 1) > _EXACT_ENOUGH * (table.dtype != object)).any()
        for table in tables
        if not holds_reals(table)
    )
    return ", normalise: true" if off else ""


def _with(**settings: str | None) -> str:
    given = ", ".join(f"{key}: {value}" for key, value in settings.items() if value)
    return f" with {given}" if given else ""


def _looks(owner: Variable | UtilityTable) -> dict[str, str | None]:
    position = (
        f"({', '.join(repr(float(coordinate)) for coordinate in owner.position)})" if owner.position else None
    )
    return {"label": quoted(owner.label) if owner.label else None, "position": position}


def statements(spec: Spec, variable: Variable, with_attributes: bool = True) -> Iterator[str]:
    name, cpd = _name(variable.name), variable.cpd
    finding = spec.saved_findings.get(variable.name)
    settings = with_attributes * _with(
        **_looks(variable),
        levels=_list(repr(float(level)) for level in variable.levels) if variable.levels else None,
        finding=None if finding is None else state_text(finding),
        hidden="true" if variable.hidden else None,
        unseen="true" if variable.unseen else None,
        stated="true" if variable.stated else None,
    )
    if isinstance(cpd, (Joint, Dealt)) or jointly_drawn(cpd):
        if jointly_drawn(cpd)[:1] == (variable.name,):
            yield f"{', '.join(map(_name, jointly_drawn(cpd)))} ~ {_cpd(spec, variable)}"
        elif isinstance(cpd, Joint) and variable.name == cpd.names[0]:
            yield _joint(spec, cpd)
        elif isinstance(cpd, Dealt) and cpd.place == 0:
            yield _deal(spec, cpd.deck)
        if settings:
            yield f"describe {name}{settings}"
    elif isinstance(cpd, Defined):
        yield f"{name} := {show(cpd.expression)}{settings}"
    elif isinstance(cpd, Choice):
        knowing = f" knowing {', '.join(map(_name, cpd.parents))}" if cpd.parents else ""
        yield f"choose {name} in {_states(variable)}{knowing}{settings}"
    else:
        yield f"{name} ~ {_cpd(spec, variable)}{settings}"
    if variable.gaps != FALSE:
        yield f"describe {name} with gaps: {show(variable.gaps)}"


def _cpd(spec: Spec, variable: Variable) -> str:
    cpd, states = variable.cpd, _states(variable)
    match cpd:
        case Table(parents, weights):
            given = f", given: {_list(map(_name, parents))}" if parents else ""
            rows = _keyed(spec, parents, _rows(weights))
            return f"conditional({states}{given}{_normalise(weights)}, rows: {rows})"
        case NoisyMax(parents, effects, leak):
            blocks = (_keyed(spec, [parent], _rows(effect), "  ") for parent, effect in zip(parents, effects))
            causes = "".join(f"  {_name(parent)}: {block},\n" for parent, block in zip(parents, blocks))
            head = f"{states}{_normalise(leak, *effects)}, leak: {_rows(leak)[0]}"
            return f"noisy_max({head}, causes: {{\n{causes}}})"
        case Draw() | Branch():
            return _draw(spec, variable, cpd)
    return f"free({states})"


def _draw(spec: Spec, variable: Variable, cpd: Draw | Branch) -> str:
    if isinstance(cpd, Branch):
        then = (
            f"({_draw(spec, variable, cpd.then)})"
            if isinstance(cpd.then, Branch)
            else _draw(spec, variable, cpd.then)
        )
        return f"{then} if ({show(cpd.condition)}) else {_draw(spec, variable, cpd.otherwise)}"
    if density := density_of(cpd):
        return density.text(variable.name, cpd.parameters)
    if cpd.family == "choice":
        keys = (show(Const(state)) for state in variable.states)
        return f"choice({{{', '.join(f'{key}: {show(p)}' for key, p in zip(keys, cpd.parameters))}}})"
    if cpd.family == "point":
        return f"uniform({_regions(spec).get(cpd.parameters[0]) or show(cpd.parameters[0])})"
    return f"{cpd.family}({', '.join(map(show, cpd.parameters))})"


def _regions(spec: Spec) -> dict[Expr, str]:
    """Those that have a name, such as a pond's `rock`."""
    return {Const(value): _name(name) for name, value in spec.constants.items() if is_region(value)}


def _joint(spec: Spec, cpd: Joint) -> str:
    labels = [list(map(state_text, spec[name].states)) for name in cpd.names]
    rows = "".join(
        f"  {_key([own[index] for own, index in zip(labels, row)])}: {_number(weight)},\n"
        for row, weight in zip(cpd.rows.tolist(), cpd.weights.tolist())
    )
    states = _list(_states(spec[name]) for name in cpd.names)
    return (
        f"{', '.join(map(_name, cpd.names))} ~ table({{\n{rows}}}, states: {states}{_normalise(cpd.weights)})"
    )


def _deal(spec: Spec, deck: Deck) -> str:
    labels = list(map(state_text, spec[deck.names[0]].states))
    rows = deck.copies.reshape(-1, len(labels)).tolist()
    maps = ["{" + ", ".join(f"{label}: {copies}" for label, copies in zip(labels, row)) + "}" for row in rows]
    index = f"[{', '.join(map(_name, deck.parents))}]" if deck.parents else ""
    return f"{', '.join(map(_name, deck.names))} ~ deal({_keyed(spec, deck.parents, maps)}{index})"


def _cells(spec: Spec, names: Sequence[str], values: np.ndarray) -> str:
    rows = _keyed(spec, names, list(map(_number, values.ravel().tolist())))
    return f"table(given: {_list(map(_name, names))}, rows: {rows})"


def _utility(spec: Spec, utility: Utility) -> str:
    if not isinstance(utility, UtilityTable):
        if utility.is_cost:
            return f"minimize {show(utility.cost)}"
        return f"maximize {show(utility.expression)}"
    settings = _with(name=quoted(utility.name), **_looks(utility))
    return f"maximize {_cells(spec, utility.parents, utility.values)}{settings}"
