"""Reading a trials file, from Ponder or from other software."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from os import PathLike

import numpy as np

from ponder.api.ponds import region
from ponder.errors import DataError, Place, PonderError, listing, nearest
from ponder.formats.spreadsheet import Sheet, open_sheet
from ponder.limits import MAX_TRIALS
from ponder.study.design.folder import Study
from ponder.study.design.ponds import (
    COMPASS,
    FINGERPRINT,
    POND_NAME,
    QUESTIONS,
    Pair,
    Pond,
)
from ponder.study.trials import COLUMNS, SIMULATED, Trials, rows_of_each

_OPTIONAL = ("trial", "shape", "source", "catch_trials", "rock", "gold_x", "gold_y")
_FOLDER_OR_ENDING = re.compile(r"^.*[/\\]|\.(wkt|svg|png|jpe?g)$")
_COUNT = re.compile(r"(\d{1,9})([.,]0+)?")
_DIRECTIONS = {spelling: word for word in COMPASS for spelling in (word, word[0])}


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
        responses, places = [], []
        simulated = False
        for line, cells in self.sheet.rows():
            name, pond, premise, conclusion, response, trial, shape, source, catches, rock, *gold = (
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
                places.append([self.sheet.number(cell, line) for cell in gold] if all(gold) else [np.nan] * 2)
                if len(responses) > MAX_TRIALS:
                    raise ValueError(f"the file is over the limit of {MAX_TRIALS:,} trials")
            except ValueError as error:
                raise self.sheet.error(str(error), line) from None
            simulated = simulated or source.casefold() == SIMULATED or name.casefold().startswith(SIMULATED)
        self._check_scale()
        self._check_spellings()
        person, ponds, question = np.array([key[:3] for key in first_lines]).T
        arrays = person, ponds, question, np.array(responses)
        trials = Trials(tuple(self.people), tuple(self.ponds), *arrays, simulated, self.catch_trials)
        return self._with_gold(trials, np.array(places, float), list(first_lines.values()))

    def _with_gold(self, trials: Trials, gold: np.ndarray, lines: list[int]) -> Trials:
        """The file says whether gold was shown, so it means the same whatever the settings have become."""

        def refuse(rows: np.ndarray, problem: str) -> None:
            if rows.any():
                raise self.sheet.error(problem, lines[rows.argmax()])

        is_blank = np.isnan(gold[:, 0])
        if is_blank.all() and not self.study.gold_shown:
            return trials
        refuse(is_blank, "where the gold beetle is shown, every trial needs gold_x and gold_y")
        is_on_rock = np.empty(len(trials), bool)
        for rows in rows_of_each(trials.pond):
            is_on_rock[rows] = trials.ponds[trials.pond[rows[0]]].rock.contains_many(gold[rows])
        refuse(
            ~is_on_rock,
            "the gold beetle is in the water; gold_x and gold_y are in the units of the pond's file",
        )
        trials = replace(trials, gold=gold)
        refuse(np.isnan(trials.norm), "with the gold beetle here, the premise leaves blue no rock")
        return trials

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
