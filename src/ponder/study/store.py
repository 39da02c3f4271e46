"""The study's SQLite file. Whatever a method has written is on the disk when it returns."""

from __future__ import annotations

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from ponder.errors import DataError, Place

_MIGRATIONS = ("schema.sql", "schema-2.sql")
SCHEMA_VERSION = len(_MIGRATIONS)
_BUSY_SECONDS = 30


class Conflict(Exception):
    """A request contradicts what is stored. The message is for the participant."""


class TurnedAway(Exception):
    """Someone cannot enrol. The argument names the text in `study.toml` that tells them why."""


class Recruitment(NamedTuple):
    recruitment_id: str | None = None
    study_id: str | None = None
    session_id: str | None = None


class PlannedTrial(NamedTuple):
    """`pond` is an id from `keep_pond`. The gold beetle has a place only if it is shown."""

    pond: int
    premise: str
    conclusion: str
    gold_x: float | None = None
    gold_y: float | None = None


class ResponseStore:
    """With `snapshot`, this is a copy in memory of the file at one moment, and the file is left as it is."""

    def __init__(self, path: Path, *, snapshot: bool = False) -> None:
        self._place = Place(file=str(path))
        self._lock = threading.Lock()
        if not path.exists():
            path.touch(mode=0o600)  # It holds recruitment ids.
        with self._reporting():
            self._connection = _connect(":memory:" if snapshot else path)
            try:
                if snapshot:
                    with closing(_connect(path)) as original:
                        original.backup(self._connection)
                self._migrate()
            except BaseException:
                self.close()
                raise

    def _migrate(self) -> None:
        # With a rollback journal, and not a write-ahead log, a copy of the one file holds all the data.
        self._connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON")
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        is_empty = not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall()
        if not (1 <= version <= SCHEMA_VERSION or (version == 0 and is_empty)):
            raise DataError(
                f"the database has schema version {version}, and this release reads 1 to {SCHEMA_VERSION}",
                self._place,
            )
        self._connection.create_function("key_of", 1, _key)
        for reached, name in enumerate(_MIGRATIONS[version:], version + 1):
            script = files(__package__).joinpath(name).read_text("utf-8")
            self._connection.executescript(f"BEGIN; {script} PRAGMA user_version = {reached}; COMMIT")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise DataError(f"the database cannot be used: {error}", self._place) from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._reporting(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, self._reporting():
            return self._connection.execute(query, values).fetchall()

    def keep_pond(self, name: str, shape: str, wkt: str, svg: str) -> int:
        """Store the pond if it is new, and return its id. A pond that changes gets a new row, so the old one
        stays as shown."""
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO ponds VALUES (NULL, ?, ?, ?, ?)", (name, shape, wkt, svg))
            query = "SELECT id FROM ponds WHERE name = ? AND shape = ? AND svg = ?"
            return database.execute(query, (name, shape, svg)).fetchone()["id"]

    def check_admission(self, recruitment: Recruitment, most: float) -> None:
        with self._lock, self._reporting():
            _check_admission(self._connection, recruitment, most)

    def enrol(self, secret: str, recruitment: Recruitment, plan: Sequence[PlannedTrial], most: float) -> None:
        """Add a participant with their trials, unless this secret has enrolled."""
        with self._transaction() as database:
            query = "SELECT 1 FROM participants WHERE secret_hash = ?"
            if database.execute(query, (_hashed(secret),)).fetchall():
                return
            _check_admission(database, recruitment, most)
            person = database.execute(
                "INSERT INTO participants (secret_hash, recruitment_id, study_id, session_id,"
                " recruitment_key) VALUES (?, ?, ?, ?, ?)",
                (_hashed(secret), *recruitment, _key(recruitment.recruitment_id)),
            ).lastrowid
            database.executemany(
                "INSERT INTO trials (participant, number, pond, premise, conclusion, gold_x, gold_y)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(person, number, *trial) for number, trial in enumerate(plan, 1)],
            )

    def participant(self, secret: str) -> sqlite3.Row | None:
        return next(
            iter(self._rows("SELECT * FROM participants WHERE secret_hash = ?", _hashed(secret))), None
        )

    def record_attempt(self, person: int, attempt: int, passed: bool) -> None:
        """Count a try at the comprehension questions. Tries are numbered so that a resend counts once."""
        with self._transaction() as database:
            database.execute(
                "UPDATE participants SET attempts = attempts + (? > attempts), passed = ?"
                " WHERE id = ? AND NOT passed",
                (attempt, passed, person),
            )

    def plan(self, person: int) -> list[sqlite3.Row]:
        return self._rows(
            "SELECT trials.*, wkt, svg FROM trials JOIN ponds ON ponds.id = pond"
            " WHERE participant = ? ORDER BY number",
            person,
        )

    def record_response(self, person: int, number: int, response: int, milliseconds: int) -> None:
        """Fill in the next trial. The first response to a trial stands; sending it again changes nothing."""
        with self._transaction() as database:
            query = "SELECT number, response FROM trials WHERE participant = ? AND number IN (?, ?)"
            stored = dict(database.execute(query, (person, number - 1, number)).fetchall())
            if number not in stored or stored.get(number - 1, 0) is None:
                raise Conflict("That is not your next pond.")
            if stored[number] is None:
                database.execute(
                    "UPDATE trials SET response = ?, milliseconds = ?,"
                    " answered_at = strftime('%Y-%m-%dT%H:%M:%SZ') WHERE participant = ? AND number = ?",
                    (response, milliseconds, person, number),
                )
            elif stored[number] != response:
                raise Conflict("You have already answered for that pond.")

    def responses(self) -> list[sqlite3.Row]:
        """The trials that were answered. `catch_trials` counts those that the person was given."""
        return self._rows(
            "WITH planned AS (SELECT trials.*, name, shape,"
            "   sum(name LIKE 'catch-%') OVER (PARTITION BY participant) AS catch_trials"
            "   FROM trials JOIN ponds ON ponds.id = pond)"
            " SELECT planned.*, recruitment_id, study_id, session_id, consented_at, attempts"
            " FROM planned JOIN participants ON participants.id = participant"
            " WHERE response IS NOT NULL ORDER BY participant, number"
        )

    def shown_ponds(self) -> list[sqlite3.Row]:
        return self._rows(
            "SELECT * FROM ponds WHERE id IN (SELECT pond FROM trials WHERE response IS NOT NULL)"
        )

    def copy_to(self, path: Path) -> None:
        with self._lock, self._reporting(), closing(_connect(path)) as copy:
            self._connection.backup(copy)


def _check_admission(database: sqlite3.Connection, recruitment: Recruitment, most: float) -> None:
    query = "SELECT 1 FROM participants WHERE recruitment_key = ?"
    if database.execute(query, (_key(recruitment.recruitment_id),)).fetchall():
        raise TurnedAway("begun")
    if database.execute("SELECT count(*) FROM participants").fetchone()[0] >= most:
        raise TurnedAway("full")


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


def _key(recruitment_id: str | None) -> str | None:
    """What the ways of typing one id have in common."""
    return recruitment_id and recruitment_id.strip().casefold()


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
