"""A study folder: `study.toml`, `ponds/CATEGORY-K.wkt` and, once it has run, the database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ponder.api.ponds import region
from ponder.core.documents.pictures import Markup, Picture, document, element, shortened, text
from ponder.errors import DataError, Place, TooLarge
from ponder.limits import MAX_PONDS
from ponder.runtime.atomic import write_atomically
from ponder.runtime.inputs import note_input
from ponder.study.design.ponds import CATEGORIES, POND_NAME, Pond, embedded, listed_order, read_pond
from ponder.study.design.rocks import standard_rocks
from ponder.study.design.settings import StudySettings, read_settings, template
from ponder.study.store import ResponseStore

SETTINGS = "study.toml"
DATABASE = "responses.sqlite"
CONTACT_SHEET = "contact-sheet.svg"
_COLUMNS, _SIDE, _ACROSS, _DOWN, _MARGIN, _TOP = 7, 132, 148, 192, 32, 92
_WIDTH = 2 * _MARGIN + (_COLUMNS - 1) * _ACROSS + _SIDE
_INK, _MUTED = "#1f2933", "#5f6c7b"
_LEGEND = "Below each pond is its normative response, 100 × P(blue north of gold | blue east of gold)."
_GOLD_SHOWN_LEGEND = "Each trial adds the gold beetle, and its place decides the normative response."


@dataclass(frozen=True, eq=False)
class Study:
    """A study's `folder`, the `settings` of its `study.toml`, and its `ponds`."""

    folder: Path
    settings: StudySettings
    ponds: tuple[Pond, ...]

    def __repr__(self) -> str:
        return f"<study of {len(self.ponds)} ponds in {self.folder}>"

    @property
    def gold_shown(self) -> bool:
        """Whether participants see the gold beetle."""
        return bool(self.settings["design"]["gold_shown"])

    @property
    def rated_ponds(self) -> tuple[Pond, ...]:
        """The ponds whose ratings are analysed."""
        return tuple(pond for pond in self.ponds if pond.category != "catch")

    @property
    def catch_ponds(self) -> tuple[Pond, ...]:
        """The ponds of the catch trials, whose question contradicts its premise."""
        return tuple(pond for pond in self.ponds if pond.category == "catch")

    def pond_as_shown(self, name: str, shape: str = "") -> Pond | None:
        """Return the pond of this `name` and `shape`. One that has been replaced comes from the database."""
        for pond in self.ponds:
            if pond.name == name and shape in ("", pond.shape):
                return pond
        if (self.folder / DATABASE).is_file():
            with closing(ResponseStore(self.folder / DATABASE, snapshot=True)) as store:
                for row in store.shown_ponds():
                    if (row["name"], row["shape"]) == (name, shape):
                        return Pond(f"{name}.{shape}", region(row["wkt"]))
        return None

    def contact_sheet(self) -> Picture:
        """Return a picture of every pond, with its name and normative response."""
        return _contact_sheet(self.settings["title"], self.ponds, self.gold_shown)


def load(folder: str | PathLike[str]) -> Study:
    """Return the study in a `folder`, after checking its settings and each pond's category."""
    folder = Path(folder)
    if not (folder / SETTINGS).is_file():
        raise DataError(
            f"there is no {SETTINGS} here", Place(file=str(folder)), "`ponder study new` makes one"
        )
    note_study(folder)
    settings = read_settings(folder / SETTINGS)
    place = Place(file=str(folder / "ponds"))
    paths = _pond_files(folder / "ponds")
    if len(paths) > MAX_PONDS:
        raise TooLarge(f"a study may have at most {MAX_PONDS} ponds", place)
    ponds = sorted((read_pond(path, settings["design"]["tolerance"]) for path in paths), key=listed_order)
    study = Study(folder, settings, tuple(ponds))
    if len({pond.name for pond in ponds}) < len(ponds):
        raise DataError("two ponds have names that differ only in letter case", place)
    if not study.rated_ponds:
        raise DataError("there are no ponds to rate", place, "add files named CATEGORY-K.wkt")
    return study


def note_study(folder: Path) -> None:
    """Keep the current command from replacing any file that a study consists of."""
    for name in (SETTINGS, DATABASE, f"{DATABASE}-journal"):
        note_input(folder / name)
    for path in folder.glob("ponds/*.[wW][kK][tT]"):
        note_input(path)


def _pond_files(folder: Path) -> list[Path]:
    """Pictures and notes may lie beside the ponds, but a pond in another format is not passed over."""
    files = sorted(folder.glob("[!.]*"))
    paths = [path for path in files if path.suffix.casefold() == ".wkt"]
    names = {path.stem.casefold() for path in paths}
    for path in files:
        name, _, endings = path.name.casefold().partition(".")
        if (
            endings in ("svg", "geojson", "txt", "wkt.txt")
            and POND_NAME.fullmatch(name)
            and name not in names
        ):
            raise DataError("a study reads only .wkt files", Place(file=str(path)), f"save it as {name}.wkt")
    return paths


def new(folder: str | PathLike[str], *, gold_shown: bool = False) -> Study:
    """Write the settings, 26 ponds and their contact sheet into a new `folder`, and return the study.

    With `gold_shown`, participants see the gold beetle, at a place that is chosen for each trial.
    """
    folder = Path(folder)
    for name in (SETTINGS, "ponds", DATABASE, CONTACT_SHEET):
        if (folder / name).exists():
            raise DataError(f"{name} is here already", Place(file=str(folder)), "name a new folder")
    rocks = standard_rocks()
    (folder / "ponds").mkdir(parents=True)
    for category, members in rocks.items():
        for number, rock in enumerate(members, 1):
            write_atomically(folder / "ponds" / f"{category}-{number}.wkt", rock.wkt + "\n")
    write_atomically(folder / SETTINGS, template(gold_shown))
    study = load(folder)
    study.contact_sheet().save(folder / CONTACT_SHEET)
    return study


def _contact_sheet(title: str, ponds: Sequence[Pond], gold_shown: bool) -> Picture:
    heading = shortened(title, 22, _WIDTH - 2 * _MARGIN)
    parts = [
        text(heading, _MARGIN, 46, font_size=22, font_weight=700),
        text(_GOLD_SHOWN_LEGEND if gold_shown else _LEGEND, _MARGIN, 68, fill=_MUTED),
    ]
    top = _TOP
    for category, label in CATEGORIES.items():
        members = [pond for pond in ponds if pond.category == category]
        if members:
            parts.append(text(label.capitalize(), _MARGIN, top + 16, font_size=14, font_weight=700))
        for start in range(0, len(members), _COLUMNS):
            for column, pond in enumerate(members[start : start + _COLUMNS]):
                parts += _card(pond, _MARGIN + column * _ACROSS, top + 26, not gold_shown)
            top += _DOWN
    paper = element("rect", width=_WIDTH, height=top + 8, fill="white")
    return Picture(document(_WIDTH, top + 8, paper, parts, fill=_INK))


def _card(pond: Pond, x: int, y: int, has_norm: bool) -> Iterator[Markup]:
    yield element("image", x=x, y=y, width=_SIDE, height=_SIDE, href=embedded(pond.svg()))
    yield text(shortened(pond.name, 12, _SIDE - 36), x, y + _SIDE + 17, fill=_MUTED)
    if has_norm and pond.category != "catch":
        yield text(f"{100 * pond.probability:.2f}", x + _SIDE, y + _SIDE + 17, text_anchor="end")
