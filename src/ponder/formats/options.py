"""What a user says about a file that could be read in several ways."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ponder.errors import ModelError, listing

# Each option has a list of words, since it may be given several times.
Options = Mapping[str, list[str]]

_OPTIONS = {"csv": ("weight", "margins", "states"), "svg": ("rock", "water"), "uai": ("order",)}
NAMES = [name for names in _OPTIONS.values() for name in names]
_SINGLE = ("weight", "order")


def options_for(format: str, given: Mapping[str, Any]) -> Options:
    options, known = {}, _OPTIONS.get(format, ())
    for name, value in given.items():
        if value is None:
            continue
        if name not in known:
            hint = f"it has {listing(known)}" if known else "only joint tables, SVG and UAI files have any"
            raise ModelError(f"this kind of file has no reading option {name}", hint=hint)
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        options[name] = [str(one).strip() for one in values]
        if name in _SINGLE and len(options[name]) != 1:
            raise ModelError(f"the reading option {name} takes one value")
    return options


def how_to_say(name: str, *values: str) -> str:
    """An option as it is typed, at the command line and in Python."""
    from shlex import quote

    typed = " ".join(f"--read {quote(f'{name}={value}')}" for value in values)
    return f"{typed} ({name}={values[0] if len(values) == 1 else list(values)!r} in Python)"
