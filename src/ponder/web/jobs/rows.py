"""A row of a table as it is typed in a grid. The arithmetic is exact, and nothing is rescaled unasked."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from ponder.core.numbers.numerals import rational_text
from ponder.errors import ModelError
from ponder.formats.datasets.cells import written_number

_DIGITS = 10
_SLACK = Fraction(10, 10**_DIGITS)  # so that a row which was copied as it is shown sums to 1
_SIMPLE = 1000  # the largest denominator that mending leaves


def cell_text(number: float | Fraction) -> str:
    """Exact if that is short."""
    if isinstance(number, Fraction) and len(exact := rational_text(number)) <= _DIGITS + 2:
        return exact
    return f"{float(number):.{_DIGITS}g}"


def read_row(cells: Sequence[str | None], before: Sequence[Fraction], mend: str | None) -> list[Fraction]:
    """A cell that is None keeps its number from `before`. A `ModelError` says why this is no distribution."""
    if len(cells) != len(before):
        raise ModelError(f"needs {len(before)} cells")
    blank = [at for at, cell in enumerate(cells) if cell is not None and not cell.strip()]
    if blank and not mend:
        raise ModelError("has an empty cell")
    row = [old if cell is None else _number(cell.strip() or "0") for cell, old in zip(cells, before)]
    if mend == "complete":
        untouched = [at for at, cell in enumerate(cells) if cell is None]
        return _completed(row, blank or untouched or [len(row) - 1])
    if mend == "normalise" and any(row):
        return _completed(row, range(len(row)))
    if abs((total := sum(row, Fraction())) - 1) > _SLACK:
        raise ModelError(f"sums to {cell_text(total)}")
    return row


def _number(cell: str) -> Fraction:
    number = written_number(cell)
    if number is None or not 0 <= Fraction(number) < 10**100:
        raise ModelError(f"“{cell[:20]}” is not a probability")
    return Fraction(number)


def _completed(row: list[Fraction], free: Sequence[int]) -> list[Fraction]:
    """The `free` cells share what the others leave, in proportion to their numbers or else equally."""
    own = sum(row[at] for at in free)
    rest = Fraction(1 - (sum(row) - own))
    if rest < 0:
        raise ModelError(f"already sums to {cell_text(1 - rest)}")
    shares = {at: rest * row[at] / own if own else rest / len(free) for at in free}
    if any(share.denominator > _SIMPLE for share in shares.values()):
        shares = {at: Fraction(f"{float(share):.6g}") for at, share in shares.items()}
        shares[max(shares, key=shares.__getitem__)] += rest - sum(shares.values())
    return [shares.get(at, number) for at, number in enumerate(row)]
