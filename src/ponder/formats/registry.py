"""The formats of model files, and how a file's format is recognised: by its content, or else its extension.

A format is one module and one entry in `FORMATS`. The module has `read(file: ModelFile) -> Spec`, and if the
format is writable `write(spec, notices) -> str`. It is imported only when a file needs it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ponder.errors import ModelError, listing

_COMMENTS = r"(?:\s++|(?://|[#%])[^\n]*+|/\*.*?\*/)*+"


class FileFormat(NamedTuple):
    """`module` is within `ponder.formats`. The content is recognised by the `root` element of its XML, or by
    an `opening` pattern that no `.prob` statement matches. `options` name what a user may settle about it.
    """

    module: str
    extensions: str
    opening: str = ""
    root: str = ""
    options: tuple[str, ...] = ()
    writable: bool = False


FORMATS = {
    "prob": FileFormat("prob", ".prob", writable=True),
    "bif": FileFormat(
        "bif",
        ".bif",
        r'(?:network\b[^{}\n~=]*+|variable\s++(?:"[^"\n]*+"|[^\s{}~=]++))\s*+(?:\{|//|/\*)',
        writable=True,
    ),
    "xmlbif": FileFormat("xmlbif", ".xml .xmlbif .bifxml .xbif .xml03", root="bif", writable=True),
    "net": FileFormat(
        "net",
        ".net .hugin .oobn",
        rf"(?:net|(?:class|(?:discrete\s++|continuous\s++)?node|decision|utility)\s++\w++){_COMMENTS}\{{",
        writable=True,
    ),
    "xdsl": FileFormat("xdsl", ".xdsl", root="smile", options=("slices", "first"), writable=True),
    "uai": FileFormat("uai", ".uai", rf"(?:BAYES|MARKOV)\s{_COMMENTS}\d", options=("order",), writable=True),
    "dne": FileFormat("dne", ".dne .dnet", r"bnet\s++\w++\s*+\{"),
    "dsc": FileFormat("dsc", ".dsc", r"belief\s++network\b"),
    "openpsa": FileFormat("openpsa", "", root="opsa-mef", options=("mission_time",)),
    "csv": FileFormat("joint", ".csv .tsv", options=("weight", "margins", "states")),
    "shape": FileFormat(
        "shapes", ".wkt .geojson", r'(?:SRID=\d+;)?(?:(?:MULTI)?POLYGON|GEOMETRYCOLLECTION)[\sZM]*+\(|\{\s*+"'
    ),
    "svg": FileFormat("shapes.svg", ".svg", root="svg", options=("rock", "water")),
}

_UNREADABLE = {
    ".neta": "Netica's binary .neta format cannot be read; save the network from Netica as .dne",
    ".hkb": "Hugin's binary .hkb format cannot be read; save the network from Hugin as .net",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a workbook cannot be read; save the sheet as CSV"),
    **dict.fromkeys((".rda", ".rds"), "R data cannot be read; save the network with bnlearn's write.bif"),
    ".zip": "a zip archive cannot be read; unpack it first",
}
_XML_PROLOG = r"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+<(?:!DOCTYPE\s++)?(?:\w++:)?"
_STATEMENT = r'^[^\n#/%"~:]*+(?:~|:=)|^choose\s'
_WEIGHTED_ROW = r'[,;\t] *+"?[\d.]++%?"?$'

Options = Mapping[str, list[str]]  # an option may be given several times


class ModelFile(NamedTuple):
    """What a format's `read` gets. `name` is only for messages, and `text` is the `data` decoded."""

    name: str
    data: bytes
    text: str
    options: Options

    @property
    def stem(self) -> str:
        return os.path.basename(self.name).partition(".")[0]

    def option(self, name: str) -> str | None:
        """The value of an option that takes only one."""
        if name in self.options and len(self.options[name]) != 1:
            raise ModelError(f"the reading option {name} takes one value")
        return self.options[name][0] if name in self.options else None


def writable() -> list[str]:
    return [name for name, format in FORMATS.items() if format.writable]


def format_by_name(file_name: str) -> str | None:
    """The format that an extension stands for, in any case, and under `.gz` or `.txt`."""
    extension = _extension(file_name)
    return next((name for name, format in FORMATS.items() if extension in format.extensions.split()), None)


def _extension(file_name: str) -> str:
    return os.path.splitext(file_name.lower().removesuffix(".gz").removesuffix(".txt"))[1]


def refuse_by_name(file_name: str) -> None:
    """Say why a file cannot be read, if its extension is that of a known binary format."""
    if reason := _UNREADABLE.get(_extension(file_name)):
        raise ModelError(reason) from None


def format_of(text: str, file_name: str) -> str:
    comments = re.match(_COMMENTS, text, re.S)
    start = comments.end() if comments else 0
    if start == len(text):
        raise ModelError("the file is empty" if not text.strip() else "the file holds only comments")
    if text[start] == "<" and (root := re.match(rf"{_XML_PROLOG}([\w-]++)", text[start:], re.S | re.I)):
        return next((name for name, format in FORMATS.items() if format.root == root[1].lower()), "xmlbif")
    opening = text[start : start + 10_000]
    for name, format in FORMATS.items():
        if format.opening and re.match(format.opening, opening, re.S | re.I):
            return name
    if re.match(r"net\s++\w++\s*+\{", opening, re.I):
        raise ModelError("GeNIe's old DSL format cannot be read", hint="save the network from GeNIe as .xdsl")
    named = format_by_name(file_name)
    if named != "csv" and re.search(_STATEMENT, opening, re.M):
        return "prob"
    refuse_by_name(file_name)
    if re.search(_WEIGHTED_ROW, opening, re.M) and not (named and re.search(r"[{(]", opening)):
        return "csv"
    return named or "prob"


def options_for(format: FileFormat, given: Mapping[str, object]) -> Options:
    options = {}
    for name, value in given.items():
        if value is None:
            continue
        if name not in format.options:
            hint = f"it has {listing(format.options) or 'none'}"
            raise ModelError(f"this kind of file has no reading option {name}", hint=hint)
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        options[name] = [str(one).strip() for one in values]
    return options


def how_to_say(name: str, *values: str) -> str:
    """An option as it is typed, at the command line and in Python."""
    from shlex import quote

    typed = " ".join(f"--read {quote(f'{name}={value}')}" for value in values)
    return f"{typed} ({name}={values[0] if len(values) == 1 else list(values)!r} in Python)"
