"""A study folder: `study.toml`, `ponds/CATEGORY-K.wkt` and, once it has run, the database."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ponder.api.ponds import region
from ponder.core.documents.pictures import Picture
from ponder.errors import DataError, Place, TooLarge
from ponder.limits import MAX_PONDS
from ponder.runtime.atomic import write_atomically
from ponder.runtime.inputs import note_input
from ponder.study.design.contact_sheet import contact_sheet
from ponder.study.design.ponds import POND_NAME, Pond, listed_order, read_pond
from ponder.study.design.rocks import standard_rocks
from ponder.study.design.settings import Settings, read_settings, template
from ponder.study.store import Store

SETTINGS = "study.toml"
DATABASE = "responses.sqlite"
CONTACT_SHEET = "contact-sheet.svg"


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    settings: Settings
    ponds: tuple[Pond, ...]

    def __repr__(self) -> str:
        return f"<study of {len(self.ponds)} ponds in {self.folder}>"

    @property
    def rated_ponds(self) -> tuple[Pond, ...]:
        return tuple(pond for pond in self.ponds if pond.category != "catch")

    @property
    def catch_ponds(self) -> tuple[Pond, ...]:
        return tuple(pond for pond in self.ponds if pond.category == "catch")

    def pond_as_shown(self, name: str, shape: str = "") -> Pond | None:
        """The pond of this name and, if given, this shape. One since swapped out comes from the database."""
        for pond in self.ponds:
            if pond.name == name and shape in ("", pond.shape):
                return pond
        if (self.folder / DATABASE).is_file():
            with closing(Store(self.folder / DATABASE)) as store:
                for row in store.shown_ponds():
                    if (row["name"], row["shape"]) == (name, shape):
                        return Pond(f"{name}.{shape}", region(row["wkt"]))
        return None

    def contact_sheet(self) -> Picture:
        """Every pond, with its name and normative response, on one page."""
        return contact_sheet(self.settings["title"], self.ponds)


def load(folder: str | PathLike[str]) -> Study:
    """Open a study, checking its settings and each pond's category."""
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
    """Keep the job in hand from replacing any file that a study consists of."""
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


def new(folder: str | PathLike[str]) -> Study:
    """Write the settings, the 26 ponds and their contact sheet. Nothing is ever overwritten."""
    folder = Path(folder)
    for name in (SETTINGS, "ponds", DATABASE, CONTACT_SHEET):
        if (folder / name).exists():
            raise DataError(f"{name} is here already", Place(file=str(folder)), "name a new folder")
    rocks = standard_rocks()
    (folder / "ponds").mkdir(parents=True)
    for category, members in rocks.items():
        for number, rock in enumerate(members, 1):
            write_atomically(folder / "ponds" / f"{category}-{number}.wkt", rock.wkt + "\n")
    write_atomically(folder / SETTINGS, template())
    study = load(folder)
    study.contact_sheet().save(folder / CONTACT_SHEET)
    return study
