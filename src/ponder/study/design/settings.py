"""The settings in `study.toml`. The file that `new` writes is also the list of settings, their types and
defaults."""

from __future__ import annotations

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from ponder.errors import DataError, Place, TooLarge, listing, nearest
from ponder.limits import MAX_SETTINGS_BYTES
from ponder.runtime.text import decode

StudySettings = dict[str, Any]

VERSION = 1
_GOLD_SHOWN = {
    "gold_shown = false": "gold_shown = true",
    "the beetles are hidden. You will be told one thing about where they are,": (
        "you will see the gold beetle, but the blue beetle is hidden. \\\n"
        "You will be told one thing about where it is,"
    ),
}
_KINDS = {str: "text in quotes", bool: "true or false", int: "a number", float: "a number", list: "a list"}


def template(gold_shown: bool = False) -> str:
    text = files(__package__).joinpath("study.toml").read_text("utf-8")
    for hidden, shown in _GOLD_SHOWN.items() if gold_shown else ():
        text = text.replace(hidden, shown)
    return text


def read_settings(path: Path) -> StudySettings:
    place = Place(file=str(path))
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise TooLarge(f"the file is over the limit of {MAX_SETTINGS_BYTES:,} bytes", place)
    try:
        given = tomllib.loads(decode(path.read_bytes()))
        if given.get("version", VERSION) != VERSION:
            raise ValueError(f"this release of Ponder reads version {VERSION}, not {given['version']!r}")
        settings = _merged(tomllib.loads(template()), given, "")
        if settings["design"]["gold_shown"]:
            settings = _merged(tomllib.loads(template(gold_shown=True)), given, "")
        _check(settings)
    except ValueError as error:
        raise DataError(str(error), place) from None
    except RecursionError:
        raise DataError("the file is nested too deeply", place) from None
    return settings


def _merged(default: Any, given: Any, name: str) -> Any:
    """`given`, checked against the form of `default` and completed from it."""
    if isinstance(default, dict):
        if not isinstance(given, dict):
            raise ValueError(f"{name} must be a table of settings")
        prefix = f"{name}." if name else ""
        for key in given.keys() - default.keys():
            meant = listing(nearest(key, default) or default)
            raise ValueError(f"there is no setting {prefix}{key}; did you mean {meant}?")
        return default | {key: _merged(default[key], given[key], prefix + key) for key in given}
    if _KINDS.get(type(given)) != _KINDS[type(default)]:
        raise ValueError(f"{name} must be {_KINDS[type(default)]}")
    if isinstance(default, list):
        items = [_merged(default[0], item, f"{name}[{number}]") for number, item in enumerate(given, 1)]
        # One question's parts are no default for another's.
        if isinstance(default[0], dict) and any(item.keys() != default[0].keys() for item in given):
            raise ValueError(f"each [[{name}]] needs {listing(default[0])}")
        return items
    return given


def _check(settings: StudySettings) -> None:
    for name in ("tolerance", "catch_tolerance"):
        if not 0 <= settings["design"][name] < 50:
            raise ValueError(f"design.{name} must be at least 0 and below 50")
    if not settings["recruitment"]["max_participants"] >= 0:
        raise ValueError("recruitment.max_participants cannot be negative")
    addresses = {name: settings["recruitment"][name] for name in ("completion_url", "return_url")}
    for name, address in addresses.items():
        if not re.fullmatch(r"(https?://[^\s/]\S*)?", address):
            raise ValueError(f"recruitment.{name} must be a web address, starting with https://")
    if addresses["return_url"] == addresses["completion_url"] != "":
        raise ValueError("recruitment.return_url is shown to everyone, so it cannot be the completion_url")
    for name in ("premise", "question"):
        if "{direction}" not in settings["texts"][name]:
            raise ValueError(f"texts.{name} must contain {{direction}}")
    for item in settings["comprehension"]:
        if item["options"].count(item["answer"]) != 1:
            raise ValueError(f"the answer to {item['question']!r} must be exactly one of its options")
