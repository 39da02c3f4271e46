"""Ratings as arrays, and the trials file that they are saved in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from ponder.errors import DataError, Place
from ponder.formats.spreadsheet import open_sheet, writing_sheet
from ponder.runtime.inputs import inspecting_output
from ponder.study.design.places import bands
from ponder.study.design.ponds import (
    FIFTY_CATEGORIES,
    QUESTIONS,
    Pond,
    as_canonical,
)

COLUMNS = ("participant", "pond", "premise", "conclusion", "response")
SHOWN_COLUMNS = ("gold_x", "gold_y", "norm")
SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class Trials:
    """Ratings, as arrays with a row for each. `response` is the rating, from 0 to 100.

    `person` and `pond` are indices into `people` and `ponds`, and `question` numbers the pair of directions.
    `catch_trials` is the number of catch trials that each person was given, by name, where that is known.
    `gold` has the x and y of the gold beetle, if it was shown.
    """

    people: tuple[str, ...]
    ponds: tuple[Pond, ...]
    person: np.ndarray
    pond: np.ndarray
    question: np.ndarray
    response: np.ndarray
    simulated: bool = False
    catch_trials: Mapping[str, int] = field(default_factory=dict)
    gold: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.response)

    def __repr__(self) -> str:
        label = "simulated " if self.simulated else ""
        return f"<{len(self):,} {label}trials by {len(self.people):,} people>"

    @property
    def canonical(self) -> np.ndarray:
        """Each response as an answer to P(blue north of gold | blue east of gold), unless gold was shown."""
        return as_canonical(self.question, self.response) if self.gold is None else self.response

    @cached_property
    def norm(self) -> np.ndarray:
        """The right value of each `canonical` response; NaN where the premise leaves blue no rock."""
        if self.gold is None:
            return np.array([100 * pond.probability for pond in self.ponds])[self.pond]
        norm = np.empty(len(self))
        for rows in rows_of_each(self.pond * len(QUESTIONS) + self.question):
            pond, pair = self.ponds[self.pond[rows[0]]], QUESTIONS[self.question[rows[0]]]
            norm[rows] = 100 * pond.answer_given(pair, self.gold[rows])
        return norm

    @property
    def distance(self) -> np.ndarray:
        """How far each response is from 50 or, if gold was shown, from its norm."""
        # 100 - r and r are equally far from 50, which floats may miss by a hair, and ties matter to ranks.
        return np.round(abs(self.response - (50 if self.gold is None else self.norm)), 9)

    @property
    def conditions(self) -> dict[str, np.ndarray]:
        """Masks of the rows whose distances are compared: by symmetry or, if gold was shown, by the norm."""
        if self.gold is None:
            return {name: self.in_category(name) for name in FIFTY_CATEGORIES}
        return bands(self.norm)

    def in_category(self, category: str) -> np.ndarray:
        """Return a mask of the rows whose pond is in a `category`."""
        return np.array([pond.category == category for pond in self.ponds], bool)[self.pond]

    def select(self, rows: np.ndarray) -> Trials:
        """Return these `rows`, with only the people and ponds that they mention."""
        people, person = np.unique(self.person[rows], return_inverse=True)
        ponds, pond = np.unique(self.pond[rows], return_inverse=True)
        return replace(
            self,
            people=tuple(self.people[index] for index in people),
            ponds=tuple(self.ponds[index] for index in ponds),
            person=person,
            pond=pond,
            question=self.question[rows],
            response=self.response[rows],
            gold=None if self.gold is None else self.gold[rows],
        )

    def save(self, path: str | PathLike[str] | None) -> None:
        """Write a trials file to `path`, or if None to standard output. Simulated trials never replace real
        ones."""
        if self.simulated and path is not None and _holds_other_data(Path(path)):
            raise DataError("this file exists and does not hold simulated trials", Place(file=str(path)))
        shown = () if self.gold is None else SHOWN_COLUMNS
        with writing_sheet(path, [*COLUMNS, "shape", "source", "catch_trials", *shown]) as out:
            out.write_rows(self._rows())

    def _rows(self) -> Iterator[list[str]]:
        source = SIMULATED if self.simulated else ""
        for row, (person, index) in enumerate(zip(self.person, self.pond)):
            name, pond = self.people[person], self.ponds[index]
            further = [pond.shape, source, str(self.catch_trials.get(name, ""))]
            if self.gold is not None:
                further += shown_cells(self.gold[row], self.norm[row])
            yield [name, pond.name, *QUESTIONS[self.question[row]], f"{self.response[row]:g}", *further]


def shown_cells(gold: Iterable[float], norm: float) -> list[str]:
    """The cells of the `SHOWN_COLUMNS`."""
    return [*(repr(float(coordinate)) for coordinate in gold), f"{norm:.10g}"]


def rows_of_each(labels: np.ndarray) -> list[np.ndarray]:
    """The positions of each label that occurs, from the least label up."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _holds_other_data(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with inspecting_output(), open_sheet(path, expected=COLUMNS) as sheet:
        return not all(SIMULATED in cells for _, cells in sheet.rows())
