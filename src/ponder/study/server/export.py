"""From the database to a tidy trials file, or to a backup."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from ponder.api.ponds import answer_given, region
from ponder.core.documents.labels import counted
from ponder.errors import DataError, Place, listing
from ponder.formats.spreadsheet import open_sheet, writing_sheet
from ponder.runtime.atomic import replacing, write_atomically
from ponder.runtime.inputs import inspecting_output, keeping_inputs
from ponder.study.design.folder import DATABASE, note_study
from ponder.study.store import ResponseStore
from ponder.study.trials import COLUMNS, SHOWN_COLUMNS, SIMULATED, shown_cells

_FURTHER = ("trial", "category", "milliseconds", "comprehension_attempts", "shape", "catch_trials", "rock")
# The time of a response identifies a person to anyone who has the recruiter's records.
_IDENTIFYING = ("study_id", "session_id", "answered_at", "consented_at")
_DISTINGUISHING = (*COLUMNS[1:], "trial", "milliseconds")  # what tells one response from another
_CELL_CHARACTERS = 32_000  # what a spreadsheet's cell holds
_REPEATED_CHARACTERS = 1_000


class Exported(NamedTuple):
    people: int
    trials: int


@keeping_inputs()
def export(
    folder: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    ids: bool = False,
    ponds: str | PathLike[str] | None = None,
) -> Exported:
    """Write the responses in a study's `folder` to `output`, or standard output, and return their counts.

    People are numbered in order of consent unless `ids` asks for their recruitment ids. `ponds` names a
    folder for the rocks and pictures as they were shown. It reads only the database, at any time, and
    replaces no trials file that holds more than it would write.
    """
    if ponds is not None and Path(ponds).resolve() == Path(folder, "ponds").resolve():
        raise DataError("the study's own ponds are here", Place(file=str(ponds)), "name another folder")
    with _snapshot(folder) as store:
        responses, shown = store.responses(), store.shown_ponds()
    header = [*COLUMNS, *_FURTHER, *(_IDENTIFYING if ids else ())]
    rows = [_cells(row, rock, ids) for row, rock in zip(responses, _rocks(responses, shown))]
    if any(response["gold_x"] is not None for response in responses):
        header += SHOWN_COLUMNS
        rows = [row + cells for row, cells in zip(rows, _gold_cells(responses, shown))]
    if output is not None and (loss := _loss(Path(output), header, rows)):
        raise DataError(
            f"this file holds {loss}, which the export would not",
            Place(file=str(output)),
            "export to another file, or remove this one first",
        )
    with writing_sheet(output, header, private=ids) as out:
        out.write_rows(rows)
    if ponds is not None:
        Path(ponds).mkdir(parents=True, exist_ok=True)
        for stem, pond in {f"{pond['name']}.{pond['shape']}": pond for pond in shown}.items():
            for kind in ("wkt", "svg"):
                write_atomically(Path(ponds, f"{stem}.{kind}"), pond[kind])
    return Exported(len({row["participant"] for row in responses}), len(responses))


@keeping_inputs()
def backup(folder: str | PathLike[str], output: str | PathLike[str] | None = None) -> Path:
    """Copy the database in a study's `folder` to a new file that only its owner can read, and return its
    path.

    That is `output`, or else a file in the study's `backups` that is named by the time. The study may be
    running.
    """
    with _snapshot(folder) as store:
        if output is None:
            output = Path(folder, "backups", f"responses-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.sqlite")
            output.parent.mkdir(mode=0o700, exist_ok=True)
        if Path(output).exists():
            raise DataError("a backup replaces nothing", Place(file=str(output)), "name a new file")
        with replacing(output, private=True) as scratch:
            store.copy_to(scratch)
    return Path(output)


def _snapshot(folder: str | PathLike[str]) -> closing[ResponseStore]:
    if not Path(folder, DATABASE).is_file():
        raise DataError(f"there is no {DATABASE}", Place(file=str(folder)), "`ponder study serve` makes it")
    note_study(Path(folder))
    return closing(ResponseStore(Path(folder, DATABASE), snapshot=True))


def _loss(path: Path, header: list[str], rows: list[list[str]]) -> str:
    """What real responses or columns a trials file has beyond the rows, whatever it calls the people."""
    if not path.is_file():
        return ""
    with inspecting_output(), ExitStack() as stack:
        try:
            sheet = stack.enter_context(open_sheet(path, expected=COLUMNS))
        except DataError:  # it is no table, and so no trials file
            return ""
        places = {name: place for name in header if (place := sheet.find(name)) is not None}
        if not places.keys() >= set(COLUMNS):
            return ""
        real = [cells for _, cells in sheet.rows() if SIMULATED not in cells]
    compared = {header.index(name): places[name] for name in _DISTINGUISHING if name in places}
    held = Counter(tuple(cells[place] for place in compared.values()) for cells in real)
    if lost := (held - Counter(tuple(row[place] for place in compared) for row in rows)).total():
        return counted(lost, "response")
    others = [place for place in range(len(sheet.header)) if place not in places.values()]
    filled = [sheet.header[place] for place in others if any(cells[place] for cells in real)]
    return f"the column{'s' * (len(filled) > 1)} {listing(filled)}" if filled else ""


def _rocks(responses: list[Row], shown: list[Row]) -> Iterator[str]:
    """Each response's rock. One that would swell the file is written only in its pond's first row."""
    rocks = {pond["id"]: pond["wkt"] if len(pond["wkt"]) <= _CELL_CHARACTERS else "" for pond in shown}
    for row in responses:
        yield (rock := rocks[row["pond"]])
        if len(rock) > _REPEATED_CHARACTERS:
            rocks[row["pond"]] = ""


def _gold_cells(responses: list[Row], shown: list[Row]) -> Iterator[list[str]]:
    rocks = {pond["id"]: region(pond["wkt"]) for pond in shown}
    for row in responses:
        if (gold := (row["gold_x"], row["gold_y"])) == (None, None):
            yield [""] * len(SHOWN_COLUMNS)
        else:
            (norm,) = answer_given(rocks[row["pond"]], gold, row["conclusion"], row["premise"])
            yield shown_cells(gold, 100 * norm)


def _cells(row: Row, rock: str, ids: bool) -> list[str]:
    name = f"p{row['participant']:04}"
    if ids:
        # The brackets keep a number of ours apart from a recruitment id that looks like one.
        name = row["recruitment_id"] or f"[{name}]"
    cells = [name, row["name"], row["premise"], row["conclusion"], row["response"]]
    cells += [
        row["number"],
        row["name"].partition("-")[0],
        row["milliseconds"],
        row["attempts"],
        row["shape"],
        row["catch_trials"],
        rock,
    ]
    cells += [row[column] or "" for column in _IDENTIFYING if ids]
    return [str(cell) for cell in cells]
