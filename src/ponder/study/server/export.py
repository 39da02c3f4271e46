"""From the database to a tidy trials file."""

from __future__ import annotations

from contextlib import closing
from os import PathLike
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from ponder.errors import DataError, Place
from ponder.study.design.folder import DATABASE
from ponder.study.server.store import Store
from ponder.study.trials import COLUMNS
from ponder.support.atomic import write_atomically
from ponder.support.spreadsheet import writing_sheet

_FURTHER = ("trial", "category", "milliseconds", "comprehension_attempts", "shape")
# The time of a response identifies a person to anyone who has the recruiter's records.
_IDENTIFYING = ("study_id", "session_id", "answered_at")


class Exported(NamedTuple):
    people: int
    trials: int


def export(
    folder: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    ids: bool = False,
    ponds: str | PathLike[str] | None = None,
) -> Exported:
    """Write every stored response, to standard output if there is no `output`.

    People are numbered in order of consent unless `ids` asks for their recruitment ids. `ponds` names a
    folder for the rocks and pictures as they were shown. It reads only the database, at any time.
    """
    database = Path(folder, DATABASE)
    if not database.is_file():
        raise DataError(f"there is no {DATABASE}", Place(file=str(folder)), "`ponder study serve` makes it")
    if output is not None and Path(output).resolve() == database.resolve():
        raise DataError("the trials file cannot take the place of the database", Place(file=str(output)))
    with closing(Store(database)) as store:
        responses, shown = store.responses(), store.shown_ponds()
    with writing_sheet(output, [*COLUMNS, *_FURTHER, *(_IDENTIFYING if ids else ())]) as out:
        out.write_rows(_cells(row, ids) for row in responses)
    if ponds is not None:
        Path(ponds).mkdir(parents=True, exist_ok=True)
        for pond in shown:
            for kind in ("wkt", "svg"):
                write_atomically(Path(ponds, f"{pond['name']}.{pond['shape']}.{kind}"), pond[kind])
    return Exported(len({row["participant"] for row in responses}), len(responses))


def _cells(row: Row, ids: bool) -> list[str]:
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
    ]
    cells += [row[column] or "" for column in _IDENTIFYING if ids]
    return [str(cell) for cell in cells]
