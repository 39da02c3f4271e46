"""Single cells: text that must not run as a formula, and numbers as different countries write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fractions import Fraction

_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[=+\-@])")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?", re.A)
_USUAL_NUMBER = re.compile(r"(\d{1,40})|0\.(\d{1,40})", re.A)
_LONGEST_NUMBER = 400
_TOTALS = ("total", "totals", "subtotal", "grandtotal", "sum", "all", "overall")
_SPELLINGS = str.maketrans("\u2212\u00a0\u202f\u2009\u2019０１２３４５６７８９．，％", "-   '0123456789.,%")
_RATIO = re.compile(r"([+-]?\d+) ?/ ?([1-9]\d*)", re.A)
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d{{1,3}})?",
        re.A,
    )
    for mark, other in (".,", ",.")
}


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it."""
    return "'" + cell if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def cleaned(cell: str) -> str:
    """A cell as it was meant: without padding, or the apostrophe that `as_text` adds."""
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def folded(name: str) -> str:
    """A column's name without what people vary: case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold() or name


def says_total(label: str) -> bool:
    """Whether a label reads like that of a total. It may be a state, so this alone settles nothing."""
    return folded(label.rstrip(":")) in _TOTALS


def readings(cell: str) -> dict[str, Fraction]:
    """The number in a cell for each decimal mark, point or comma, under which it is one."""
    if usual := _USUAL_NUMBER.fullmatch(cell):
        whole, decimals = usual.groups()
        if whole:
            return dict.fromkeys(_NUMBERS, Fraction(int(whole)))
        return {".": Fraction(int(decimals), 10 ** len(decimals))}
    text = cell.translate(_SPELLINGS).strip()
    if len(text) > _LONGEST_NUMBER:
        return {}
    if ratio := _RATIO.fullmatch(text):
        return dict.fromkeys(_NUMBERS, Fraction(int(ratio[1]), int(ratio[2])))
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    return {
        mark: Fraction(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", ".")) / scale
        for mark, number in _NUMBERS.items()
        if number.fullmatch(text)
    }


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some cells show it and none contradicts them."""
    found = [readings(cell) for cell in set(cells) if "," in cell or "." in cell]
    marks = {mark for numbers in found if len(numbers) == 1 for mark in numbers}
    return marks.pop() if len(marks) == 1 else None
