"""The question language and the model language: text to `Question` and `Spec`.

`lexer` splits a text into tokens, and `parser` makes a tree of `syntax` nodes from them. A `Scope` then
gives each node its meaning (see `values`), by calling the handler for its class in `names`, `arithmetic`,
`connectives`, `comparisons`, `collections`, `sets` or `functions`. A new function is an entry in
`functions.FUNCTIONS`. `questions` puts the meanings together as a question, and `models` as a model.
"""

from __future__ import annotations

from collections.abc import Mapping

from ponder.core.expressions import Number
from ponder.core.model import Process, Spec
from ponder.language.questions import parse_expression, parse_premise, parse_proposition, parse_question
from ponder.language.values import CellGrid

__all__ = [
    "CellGrid",
    "grid_families",
    "parse_expression",
    "parse_model",
    "parse_premise",
    "parse_proposition",
    "parse_question",
    "process_of",
]


def parse_model(
    text: str, name: str = "", file: str = "", overrides: Mapping[str, Number] | None = None
) -> Spec:
    """Read `.prob` text. `file` is what errors call it; `overrides` give numeric constants other values."""
    from ponder.language.models.compiler import compile_model

    return compile_model(text, name, file, overrides or {})


def process_of(spec: Spec) -> Process:
    """The model's process, also where its ranges end. A `ModelError` says why its rule does not repeat."""
    from ponder.language.models.compiler import finite_process

    return spec.process or finite_process(spec)


def grid_families(spec: Spec) -> dict[str, CellGrid]:
    """The families whose members are cells of one of the model's grids, each with the smallest that fits."""
    grids = sorted((value for value in spec.constants.values() if type(value) is CellGrid), key=len)
    indices: dict[str, list[tuple[int | str, ...]]] = {}
    for variable in spec.visible if grids else ():
        family, _, index = variable.name.rstrip("]").partition("[")
        indices.setdefault(family, []).append(tuple(int(i) if i.isdecimal() else i for i in index.split(",")))
    return {
        family: grid
        for family, cells in indices.items()
        for grid in reversed(grids)
        if all(cell in grid for cell in cells)
    }
