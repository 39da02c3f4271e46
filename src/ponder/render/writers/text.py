"""A derivation for the terminal."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from ponder.render.derivations.outline import Entry, Outline
from ponder.render.narration import Grid
from ponder.render.terminal import aligned, printable

_LINE = 100
_DEEPEST = 8
_LONGEST_HUNG = 36  # a longer claim stands on a line of its own
_SIGN = re.compile(r"\b[PE]\([^()]{1,56}\)|(?<![)⟩]) (?:[<>!]?=|[<>≈↔→]) |[=≈+×−|] |\bnot ")
_GLUE = "\0"


def write(outline: Outline, detail: bool) -> str:
    lines = _wrapped(f"{outline.question} {outline.answer}".rstrip(), "", "    ")
    lines += _grid(outline.table, "  ") if outline.table else []
    lines += [line for text in outline.preamble for line in _wrapped(text, "", "  ")]
    was_brief = False
    for depth, entry in outline.root.walk():
        lines += [""] * (not (was_brief and entry.is_brief))
        lines += _entry(entry, "   " * min(depth, _DEEPEST), detail)
        was_brief = entry.is_brief
    return "\n".join(lines + [line for note in outline.notes for line in ("", note)]) + "\n"


def _wrapped(text: str, first: str, later: str) -> list[str]:
    """A line is not broken inside a short claim or a comparison, nor after a sign."""
    glued = _SIGN.sub(lambda sign: sign[0].replace(" ", _GLUE), printable(text))
    lines = textwrap.wrap(
        glued,
        max(_LINE, len(later) + 50),
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [line.replace(_GLUE, " ") for line in lines]


def _grid(grid: Grid, margin: str) -> list[str]:
    return [margin + line for line in aligned(grid.headings, grid.rows)]


def _entry(entry: Entry, indent: str, detail: bool) -> Iterator[str]:
    label = f"{indent}{entry.number}. "
    margin = " " * len(label)
    if entry.is_brief:
        remark = entry.title[0].lower() + entry.title[1:]
        yield from _wrapped(f"{entry.equation}  ({remark})", label, margin + "  ")
        return
    yield label + printable(entry.title)
    for paragraph in (*entry.paragraphs, *(entry.detail if detail else ())):
        yield from _wrapped(paragraph, margin, margin)
    for grid in entry.grids:
        yield from _grid(grid, margin + "  ")
    lines = [" ".join(line) for line in entry.lines]
    is_hung = len(lines) == 1 or len(entry.claim) <= _LONGEST_HUNG
    hang = margin + " " * (len(entry.claim) + 1 if len(entry.claim) <= _LONGEST_HUNG else 2)
    yield from _wrapped(f"{entry.claim} {lines.pop(0)}" if is_hung else entry.claim, margin, hang + "  ")
    for line in lines:
        yield from _wrapped(line, hang, hang + "  ")
