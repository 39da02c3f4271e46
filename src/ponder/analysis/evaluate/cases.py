"""A table of cases held in memory, so that its rows can be split and read again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.model import Spec, Variable
from ponder.formats.datasets.cells import fits, variable_of, written_floats
from ponder.formats.datasets.tables import Chunk, Dataset

CodedColumn = tuple[Sequence[object], np.ndarray]  # cells, and each row's index into them or -1


class _CodedChunk(Chunk):
    def __init__(self, columns: Sequence[CodedColumn], name: str) -> None:
        super().__init__(len(columns[0][1]), name)
        self.coded = columns.__getitem__  # type: ignore[method-assign, assignment]

    def cells(self, column: int) -> list[object]:
        cells, codes = self.coded(column)
        return [None if code < 0 else cells[code] for code in codes.tolist()]


def _at(column: CodedColumn, rows: np.ndarray) -> CodedColumn:
    """The cells of other rows go too, or a fold would learn of states that only its test cases have."""
    cells, codes = column
    used, places = np.unique(np.append(codes[rows], -1), return_inverse=True)
    return [cells[code] for code in used[1:].tolist()], places[:-1] - 1


def _known(column: CodedColumn, variable: Variable) -> CodedColumn:
    cells, codes = column
    is_binned = ~np.isnan(written_floats(cells)) if variable.bins else np.zeros(len(cells), bool)
    return [cell if binned or fits(cell, variable) else None for cell, binned in zip(cells, is_binned)], codes


class HeldCases(NamedTuple):
    header: list[str]
    columns: list[CodedColumn]
    name: str = ""

    @classmethod
    def of(cls, table: Dataset) -> HeldCases:
        places: list[dict[str, int]] = [{} for _ in table.header]
        distinct: list[list[object]] = [[] for _ in table.header]
        parts: list[list[np.ndarray]] = [[] for _ in table.header]
        for chunk in table.chunks:
            for at, (seen, own) in enumerate(zip(places, distinct)):
                cells, codes = chunk.coded(at)
                numbers = [seen.setdefault(repr(cell), len(seen)) for cell in cells]
                own += [cell for number, cell in dict(zip(numbers, cells)).items() if number >= len(own)]
                parts[at].append(np.array([*numbers, -1], dtype=np.int32)[codes])
        return cls(table.header, list(zip(distinct, map(np.concatenate, parts))), table.name)

    def table(self) -> Dataset:
        chunk = _CodedChunk(self.columns, self.name)
        return Dataset(self.header, [chunk], len(chunk), self.name)

    def at(self, rows: np.ndarray) -> HeldCases:
        return self._replace(columns=[_at(column, rows) for column in self.columns])

    def with_column(self, place: int, cells: np.ndarray) -> HeldCases:
        distinct, codes = np.unique(cells, return_inverse=True)
        return self._replace(
            columns=[*self.columns[:place], (distinct.tolist(), codes), *self.columns[place + 1 :]]
        )

    def known_to(self, spec: Spec) -> HeldCases:
        """The same cases, with a blank for every cell that is not a value of its variable."""
        variables = (variable_of(heading, spec) for heading in self.header)
        return self._replace(columns=[_known(c, v) if v else c for c, v in zip(self.columns, variables)])
