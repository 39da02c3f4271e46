"""Results to standard output, messages to standard error."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ponder.core.documents.labels import number_text as number

if TYPE_CHECKING:
    from fractions import Fraction

    from ponder import Distribution
    from ponder.core.documents.blocks import Inline

__all__ = ["bar", "distribution_rows", "number", "print_json", "print_table", "printable", "say"]

_BAR_WIDTH = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """A name from a file must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", str(text))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(content: object) -> None:
    import json

    print(json.dumps(content, allow_nan=False))


def bar(share: float, width: int = _BAR_WIDTH) -> str:
    whole, part = divmod(round(min(max(share, 0), 1) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[part]).rstrip()


def print_table(
    headings: Sequence[Inline], rows: Iterable[Sequence[Inline]], labels: int | None = None
) -> None:
    from ponder.core.documents.blocks import Document, Grid
    from ponder.render import write

    print(write(Document("", [Grid(headings, list(rows), labels)])), end="")


def distribution_rows(table: Distribution[float] | Distribution[Fraction]) -> list[list[str]]:
    """For each outcome: its values, its probability, an estimate's interval, and a bar."""
    from ponder.core.expressions import state_label

    interval = table.interval if table.kind == "estimate" else None
    return [
        [
            *map(state_label, outcome if isinstance(outcome, tuple) else (outcome,)),
            number(chance) + (" ({} to {})".format(*map(number, interval[outcome])) if interval else ""),
            bar(float(chance)),
        ]
        for outcome, chance in table.items()
    ]
