"""Which format a file has: what its content says, and failing that its extension."""

from __future__ import annotations

import os
import re

from ponder.errors import ModelError

EXTENSIONS = {
    ".prob": "prob",
    ".bif": "bif",
    **dict.fromkeys((".xml", ".xmlbif", ".bifxml", ".xbif", ".xml03"), "xmlbif"),
    **dict.fromkeys((".net", ".hugin", ".oobn"), "net"),
    ".xdsl": "xdsl",
    **dict.fromkeys((".dne", ".dnet"), "dne"),
    ".dsc": "dsc",
    ".uai": "uai",
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".wkt", ".geojson", ".svg"), "shape"),
}

_UNREADABLE = {
    ".neta": "Netica's binary .neta format cannot be read; save the network from Netica as .dne",
    ".hkb": "Hugin's binary .hkb format cannot be read; save the network from Hugin as .net",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a workbook cannot be read; save the sheet as CSV"),
    **dict.fromkeys((".rda", ".rds"), "R data cannot be read; save the network with bnlearn's write.bif"),
    ".zip": "a zip archive cannot be read; unpack it first",
}
_COMMENTS = r"(?:\s++|(?://|[#%])[^\n]*+|/\*.*?\*/)*+"
_XML_PROLOG = r"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+<(?:!DOCTYPE\s++)?(?:\w++:)?"
# In each, no `.prob` statement can start that way.
_OPENINGS = {
    "bif": r'(?:network\b[^{}\n~=]*+|variable\s++(?:"[^"\n]*+"|[^\s{}~=]++))\s*+(?:\{|//|/\*)',
    "uai": rf"(?:BAYES|MARKOV)\s{_COMMENTS}\d",
    "dsc": r"belief\s++network\b",
    "dne": r"bnet\s++\w++\s*+\{",
    "net": rf"(?:net|(?:class|(?:discrete\s++|continuous\s++)?node|decision|utility)\s++\w++){_COMMENTS}\{{",
    "dsl": r"net\s++\w++\s*+\{",
    "shape": r'(?:SRID=\d+;)?(?:(?:MULTI)?POLYGON|GEOMETRYCOLLECTION)[\sZM]*+\(|\{\s*+"',
}
_STATEMENT = r'^[^\n#/%"~:]*+(?:~|:=)|^choose\s'
_WEIGHTED_ROW = r'[,;\t] *+"?[\d.]++%?"?$'
_ROOTS = {"bif": "xmlbif", "smile": "xdsl", "svg": "shape"}


def format_by_name(file_name: str) -> str | None:
    """The format that an extension stands for, in any case, and under `.gz` or `.txt`."""
    return EXTENSIONS.get(_extension(file_name))


def _extension(file_name: str) -> str:
    return os.path.splitext(file_name.lower().removesuffix(".gz").removesuffix(".txt"))[1]


def refusal_by_name(file_name: str) -> str | None:
    """Why a file of this name cannot be read, if it is of a known binary kind."""
    return _UNREADABLE.get(_extension(file_name))


def format_of(text: str, file_name: str) -> str:
    comments = re.match(_COMMENTS, text, re.S)
    start = comments.end() if comments else 0
    if start == len(text):
        raise ModelError("the file is empty" if not text.strip() else "the file holds only comments")
    if text[start] == "<" and (root := re.match(rf"{_XML_PROLOG}([\w-]++)", text[start:], re.S | re.I)):
        return _ROOTS.get(root[1].lower(), "xmlbif")
    opening = text[start : start + 10_000]
    found = next((name for name, sign in _OPENINGS.items() if re.match(sign, opening, re.S | re.I)), None)
    if found == "dsl":
        raise ModelError("GeNIe's old DSL format cannot be read", hint="save the network from GeNIe as .xdsl")
    if found:
        return found
    named = format_by_name(file_name)
    if named != "csv" and re.search(_STATEMENT, opening, re.M):
        return "prob"
    if reason := refusal_by_name(file_name):
        raise ModelError(reason)
    if re.search(_WEIGHTED_ROW, opening, re.M) and not (named and re.search(r"[{(]", opening)):
        return "csv"
    return named or "prob"
