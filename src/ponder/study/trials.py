"""Ratings as arrays, the trials file that holds them, and the exclusion of people who fail catch trials."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ponder.api.ponds import region
from ponder.errors import DataError, Place, PonderError, listing, nearest
from ponder.formats.spreadsheet import Sheet, open_sheet, writing_sheet
from ponder.limits import MAX_TRIALS
from ponder.runtime.inputs import inspecting_output
from ponder.study.design.folder import Study
from ponder.study.design.ponds import (
    CATCH_PAIRS,
    COMPASS,
    FINGERPRINT,
    POND_NAME,
    QUESTIONS,
    Pair,
    Pond,
    as_canonical,
)

COLUMNS = ("participant", "pond", "premise", "conclusion", "response")
SIMULATED = "simulated"
_OPTIONAL = ("trial", "shape", "source", "catch_trials", "rock")
_FOLDER_OR_ENDING = re.compile(r"^.*[/\\]|\.(wkt|svg|png|jpe?g)$")
_COUNT = re.compile(r"(\d{1,9})([.,]0+)?")
_DIRECTIONS = {spelling: word for word in COMPASS for spelling in (word, word[0])}


@dataclass(frozen=True, eq=False)
class Trials:
    """Ratings, as arrays with a row for each. `response` is the rating, from 0 to 100.

    `person` and `pond` are indices into `people` and `ponds`, and `question` numbers the pair of directions.
    `catch_trials` is the number of catch trials that each person was given, by name, where that is known.
    """

    people: tuple[str, ...]
    ponds: tuple[Pond, ...]
    person: np.ndarray
    pond: np.ndarray
    question: np.ndarray
    response: np.ndarray
    simulated: bool = False
    catch_trials: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.response)

    def __repr__(self) -> str:
        label = "simulated " if self.simulated else ""
        return f"<{len(self):,} {label}trials by {len(self.people):,} people>"

    @property
    def canonical(self) -> np.ndarray:
        """Each response as an answer to P(blue north of gold | blue east of gold)."""
        return as_canonical(self.question, self.response)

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
        )

    def save(self, path: str | PathLike[str] | None) -> None:
        """Write a trials file to `path`, or if None to standard output. Simulated trials never replace real
        ones."""
        if self.simulated and path is not None and _holds_other_data(Path(path)):
            raise DataError("this file exists and does not hold simulated trials", Place(file=str(path)))
        with writing_sheet(path, [*COLUMNS, "shape", "source", "catch_trials"]) as out:
            out.write_rows(self._rows())

    def _rows(self) -> Iterator[list[str]]:
        source = SIMULATED if self.simulated else ""
        for person, index, question, response in zip(self.person, self.pond, self.question, self.response):
            name, pond = self.people[person], self.ponds[index]
            further = [pond.shape, source, str(self.catch_trials.get(name, ""))]
            yield [name, pond.name, *QUESTIONS[question], f"{response:g}", *further]


def _holds_other_data(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with inspecting_output(), open_sheet(path, expected=COLUMNS) as sheet:
        return not all(SIMULATED in cells for _, cells in sheet.rows())


def read_trials(study: Study, path: str | PathLike[str]) -> Trials:
    """Return the trials in the CSV file at `path`, checked against the ponds of a `study`."""
    with open_sheet(path, expected=COLUMNS) as sheet:
        return _TrialsReader(study, sheet).read()


class _TrialsReader:
    """Methods raise ValueError for a bad cell, and `read` adds the line."""

    def __init__(self, study: Study, sheet: Sheet) -> None:
        self.study = study
        self.sheet = sheet
        self.columns = [sheet.find(name) for name in COLUMNS + _OPTIONAL]
        if missing := [name for name, column in zip(COLUMNS, self.columns) if column is None]:
            raise sheet.error(
                f"there is no column {listing(missing)}; the header has {listing(sheet.header)}",
                sheet.header_line,
            )
        self.people: dict[str, int] = {}
        self.person_lines: dict[str, int] = {}
        self.enrolled: set[str] = set()
        self.catch_trials: dict[str, int] = {}
        self.rocks: dict[str, str] = {}
        self.ponds = {pond: index for index, pond in enumerate(study.ponds)}
        self.numbers: dict[str, float] = {}
        self.stimulus = cache(self._stimulus)

    def read(self) -> Trials:
        first_lines: dict[tuple[int, int, int, str], int] = {}
        responses = []
        simulated = False
        for line, cells in self.sheet.rows():
            name, pond, premise, conclusion, response, trial, shape, source, catches, rock = (
                "" if column is None else cells[column] for column in self.columns
            )
            if not (pond or premise or conclusion or response):
                continue  # Other software logs its instruction screens too.
            if rock:
                self.rocks.setdefault(shape.casefold(), rock)
            if trial in ("1", "1.0", "1,0") and FINGERPRINT.fullmatch(shape):
                self.enrolled.add(name)
            try:
                key = (
                    self._person(name, catches, line),
                    *self.stimulus(pond, shape, premise, conclusion),
                    trial,
                )
                if first_lines.setdefault(key, line) != line:
                    raise ValueError(
                        f"{name} has answered this question about {pond} on line {first_lines[key]} already"
                        " (if it was asked twice, number the rows in a column named trial)"
                    )
                responses.append(self._response(response, line))
                if len(responses) > MAX_TRIALS:
                    raise ValueError(f"the file is over the limit of {MAX_TRIALS:,} trials")
            except ValueError as error:
                raise self.sheet.error(str(error), line) from None
            simulated = simulated or source.casefold() == SIMULATED or name.casefold().startswith(SIMULATED)
        self._check_scale()
        self._check_spellings()
        person, ponds, question = np.array([key[:3] for key in first_lines]).T
        arrays = person, ponds, question, np.array(responses)
        return Trials(tuple(self.people), tuple(self.ponds), *arrays, simulated, self.catch_trials)

    def _person(self, name: str, catches: str, line: int) -> int:
        if not name:
            raise ValueError("the participant is blank")
        if catches:
            if not (count := _COUNT.fullmatch(catches)):
                raise ValueError(f"catch_trials must be a count, not {catches!r}")
            if (earlier := self.catch_trials.setdefault(name, int(count[1]))) != int(count[1]):
                raise ValueError(f"catch_trials is {catches} here, but {earlier} in {name}'s earlier rows")
        self.person_lines.setdefault(name, line)
        return self.people.setdefault(name, len(self.people))

    def _check_spellings(self) -> None:
        """Names that differ only in case are ambiguous, unless an export shows that each had a first
        trial."""
        spellings: dict[str, str] = {}
        for name, line in self.person_lines.items():
            earlier = spellings.setdefault(name.casefold(), name)
            if earlier != name and not {earlier, name} <= self.enrolled:
                raise self.sheet.error(
                    f"{name} and {earlier} could be one participant or two: write them alike, or rename one",
                    line,
                )

    def _stimulus(self, name: str, shape: str, premise: str, conclusion: str) -> tuple[int, int]:
        pond = self._pond(name, shape)
        pair = Pair(_direction(premise, "premise"), _direction(conclusion, "conclusion"))
        is_catch = pond.category == "catch"
        if pair not in QUESTIONS or pair.is_catch != is_catch:
            needed = "opposite" if is_catch else "perpendicular"
            raise ValueError(
                f"the directions for {pond.name} must be {needed}, not {premise} and {conclusion}"
            )
        return self.ponds.setdefault(pond, len(self.ponds)), QUESTIONS.index(pair)

    def _pond(self, name: str, shape: str) -> Pond:
        if not name:
            raise ValueError("the pond is blank")
        stem = _FOLDER_OR_ENDING.sub("", name.casefold())
        # Other software may have a column named shape that means something else.
        shape = shape.casefold() if FINGERPRINT.fullmatch(shape) else ""
        if pond := self.study.pond_as_shown(stem, shape):
            return pond
        if shape and shape in self.rocks and POND_NAME.fullmatch(stem):
            try:
                return Pond(f"{stem}.{shape}", region(self.rocks[shape]))
            except PonderError as error:
                raise ValueError(f"the rock of {stem} cannot be read: {error.message}") from None
        names = [pond.name for pond in self.study.ponds]
        if stem in names:
            raise ValueError(
                f"{stem} had the shape {shape} when it was rated, and its file now holds another"
            )
        meant = nearest(stem, names)
        advice = f"did you mean {listing(meant)}?" if meant else f"it has {listing(names)}"
        raise ValueError(f"the study has no pond {name!r}; {advice}")

    def _response(self, cell: str, line: int) -> float:
        if cell not in self.numbers:
            if not cell:
                raise ValueError("the response is blank")
            # On this scale 40% means 40.
            number = self.sheet.number(cell.removesuffix("%").strip() or cell, line)
            if not 0 <= number <= 100:
                raise ValueError(f"the response {cell} is not between 0 and 100")
            self.numbers[cell] = float(number)
        return self.numbers[cell]

    def _check_scale(self) -> None:
        place = Place(file=self.sheet.name)
        values = self.numbers.values()
        if not values:
            raise DataError("there are no trials below the header", place)
        if max(values) <= 1 and any(value % 1 for value in values):
            raise DataError(
                "every response lies between 0 and 1", place, "the scale is 0 to 100: multiply by 100"
            )


def _direction(cell: str, column: str) -> str:
    if cell.casefold() not in _DIRECTIONS:
        raise ValueError(f"the {column} {cell!r} is not one of {listing(COMPASS)}")
    return _DIRECTIONS[cell.casefold()]


TrialSource = Trials | str | PathLike[str]


class Screened(NamedTuple):
    """The kept people's trials, less the catch trials, and the reason why each other person is out."""

    trials: Trials
    excluded: dict[str, str]


def screen(study: Study, source: TrialSource, keep_all: bool = False) -> Screened:
    trials = source if isinstance(source, Trials) else read_trials(study, source)
    is_catch = trials.in_category("catch")

    def count(rows: np.ndarray) -> np.ndarray:
        return np.bincount(trials.person[rows], minlength=len(trials.people))

    reasons = np.full(len(trials.people), "", object)
    reasons[count(~is_catch) == 0] = "rated no ponds"
    if not keep_all:
        too_high = trials.response > study.settings["design"]["catch_tolerance"]
        usual = min(len(study.catch_ponds), len(CATCH_PAIRS))
        given = [trials.catch_trials.get(name, usual) for name in trials.people]
        reasons[count(is_catch) < given] = "missed a catch trial"
        reasons[count(is_catch & too_high) > 0] = "failed a catch trial"
    if all(reasons):
        tally = ", ".join(
            f"{number} {reason}" for reason, number in zip(*np.unique(reasons, return_counts=True))
        )
        raise DataError(f"nobody is left to analyse: {tally}", hint="--keep-all ignores the catch trials")
    return Screened(
        trials.select((reasons == "")[trials.person] & ~is_catch),
        {name: reason for name, reason in zip(trials.people, reasons) if reason},
    )
