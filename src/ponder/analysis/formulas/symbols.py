"""From the names that a user gives to a model in which those numbers are symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import ExactNumber, show_name
from ponder.core.model import Spec, exactly
from ponder.core.numbers.number_types import FRACTIONS, FUNCTIONS
from ponder.core.numbers.rational_functions import FunctionField, RationalFunction
from ponder.errors import PonderError, QuestionError, listing, nearest
from ponder.language.symbolic.entries import TableEntry, parse_entry, tables_of, with_tables
from ponder.language.symbolic.models import SymbolicModel, refusal, symbolic_model
from ponder.language.values import NUMBERS
from ponder.limits import MAX_SYMBOLS

_ENTRY = re.compile(r"(?:([^\W\d]\w*)\s*:?=\s*)?((?:P|p|Pr)\s*\(.*)", re.DOTALL)


class Symbol(NamedTuple):
    """A constant, whose `meaning` is its own name, or a table's `entry`, whose `meaning` is its text."""

    name: str
    meaning: str
    written: ExactNumber
    entry: TableEntry | None = None


def read_symbols(spec: Spec, texts: Sequence[str]) -> list[Symbol]:
    """Each text names a constant, a family of constants, or a table's entry, perhaps as `t = P(...)`."""
    if not texts or not all(isinstance(text, str) for text in texts):
        raise QuestionError("in_terms_of takes one or more names", hint='write in_terms_of=["p"]')
    pieces = (piece for text in texts for piece in ([text] if text in spec.constants else _split(text)))
    found = [symbol for text in pieces for symbol in _symbols_named(spec, text.strip())]
    symbols = list({symbol.entry or symbol.name: symbol for symbol in found}.values())
    unnamed = [place for place, symbol in enumerate(symbols) if not symbol.name]
    for count, place in enumerate(unnamed, 1):
        symbols[place] = symbols[place]._replace(name=f"theta{count}" if unnamed[1:] else "theta")
    if len(symbols) > MAX_SYMBOLS:
        raise QuestionError(f"a formula may have at most {MAX_SYMBOLS:,} symbols, not {len(symbols):,}")
    names = [symbol.name for symbol in symbols]
    if twice := [name for name in names if names.count(name) > 1]:
        hint = "give a table's entry a name of its own: t = P(xray = yes | either = no)"
        raise QuestionError(f"two symbols would have the name {twice[0]}", hint=hint)
    return symbols


def _split(text: str) -> list[str]:
    """Names may be joined by commas, but those in brackets belong to an entry or an index."""
    return (
        [text]
        if "(" in text
        else [piece for piece in re.split(r",(?![^\[\]]*\])", text) if piece.strip()] or [text]
    )


def _symbols_named(spec: Spec, text: str) -> list[Symbol]:
    numbers = {name: value for name, value in spec.constants.items() if type(value) in NUMBERS}
    if text not in numbers and (named := _ENTRY.fullmatch(text)):
        entry = parse_entry(named[2], spec)
        row = tables_of(spec[entry.variable])[entry.table][entry.cell[:-1]]
        return [Symbol(named[1] or "", named[2], FRACTIONS.normalised(row)[entry.cell[-1]], entry)]
    spellings = (text, text.strip("`"), "".join(text.split()))
    alike = [name for name in numbers if name.casefold() == spellings[-1].casefold()]
    names = [name for name in spellings if name in numbers][:1]
    names = names or [name for name in numbers if name.startswith(f"{text}[")] or alike * (len(alike) == 1)
    if not names:
        raise _no_constant(spec, text, list(numbers))
    if not spec.source:
        hint = "ask the model that this one was made from, or name a table's entry"
        raise QuestionError("constants can stay symbols only in a model that is as its text says", hint=hint)
    return [Symbol(name, name, numbers[name]) for name in names]


def _no_constant(spec: Spec, text: str, names: list[str]) -> QuestionError:
    shown = show_name(text[:80])
    if text in spec.constants:
        hint = "give the number that you mean a name, as in p := 0.3, and use that name in it"
        return QuestionError(f"the constant {shown} is not a single number", hint=hint)
    guess = "".join(f"did you mean {show_name(close)}? " for close in nearest(text, names, 1))
    hint = f"{guess}its constants are {listing(map(show_name, names))}"
    if not names:
        hint = 'name an entry of a table, as in "P(xray = yes | either = no)"'
        hint += ", or define a constant: p := 0.3" * bool(spec.source)
    if spec.find(text):
        return QuestionError(
            f"{shown} is a random variable, and only a fixed number can be a symbol", hint=hint
        )
    return QuestionError(f"the model has no constant {shown}", hint=hint)


def with_symbols(spec: Spec, symbols: Sequence[Symbol]) -> SymbolicModel:
    field = FunctionField({symbol.name: exactly(symbol.written) for symbol in symbols}, show_name)
    pairs = list(zip(symbols, field.symbols))
    constants = {symbol.name: function for symbol, function in pairs if not symbol.entry}
    try:
        model = symbolic_model(spec, constants) if constants else SymbolicModel(spec)
    except PonderError as error:
        raise refusal(error, field.names) from None
    rows: dict[TableEntry, dict[int, tuple[Symbol, RationalFunction]]] = {}
    for symbol, function in pairs:
        if (entry := symbol.entry) and entry.variable not in model.obstacles:
            rows.setdefault(entry._replace(cell=entry.cell[:-1]), {})[entry.cell[-1]] = symbol, function
    for row, entries in rows.items():
        model = model._replace(spec=_with_row(model.spec, row, entries))
    return model


def _with_row(spec: Spec, row: TableEntry, entries: Mapping[int, tuple[Symbol, RationalFunction]]) -> Spec:
    """The rest of the row keeps its proportions, as in the sensitivity analysis."""
    variable = spec[row.variable]
    named = listing(symbol.meaning for symbol, _ in entries.values())
    if variable.rounded:
        raise QuestionError(f"there is no formula in terms of {named}: its table has an irrational number")
    tables = [np.array(FUNCTIONS.normalised(table)) for table in tables_of(variable)]
    cells = tables[row.table][row.cell]
    others = [place for place in range(len(cells)) if place not in entries]
    shares = cells[others] if others[1:] else np.ones(len(others), object)
    if not (whole := FUNCTIONS.convert(shares.sum())):
        cause = "the rest of its row is 0, so nothing says how to share out the remainder"
        hint = "name one of the entries that are 0 instead" if others else "leave one of them out"
        raise QuestionError(f"{named} cannot vary: {cause if others else 'a row has to sum to 1'}", hint=hint)
    cells[list(entries)] = functions = [function for _, function in entries.values()]
    cells[others] = [(1 - sum(functions)) * share / whole for share in shares]
    return with_tables(spec, variable, tables)
