"""What there is to say about one step, in plain text that each format escapes for itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Grid(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


class Narration(NamedTuple):
    """`working` holds the lines that stand between the claim and its value, each after an equals sign; a
    step with a formula needs none. `detail` holds paragraphs that are shown on request."""

    title: str
    text: str = ""
    working: Sequence[str] = ()
    grid: Grid | None = None
    detail: Sequence[str] = ()
