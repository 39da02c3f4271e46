"""A derivation as Markdown: a nested list, with the working set off as a quotation."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ponder.render.derivations.outline import Entry, Outline
from ponder.render.narration import Grid
from ponder.render.terminal import printable

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# Besides the marks of emphasis, code and links: those that would start a bare link, mathematics or a block.
_MARKS = re.compile(r"[<>&\\`*~$@]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|:(?=\S)|(?<=www)\.|^[-+=#]")


def write(outline: Outline, detail: bool) -> str:
    blocks = [[f"**{_text(f'{outline.question} {outline.answer}'.rstrip())}**"]]
    blocks += [_grid(outline.table)] if outline.table else []
    blocks += [[_text(paragraph)] for paragraph in outline.preamble]
    for depth, entry in outline.root.walk():
        (first,), *rest = _entry(entry, detail)
        blocks += [[f"{'  ' * depth}- {first}"], *(["  " * (depth + 1) + line for line in b] for b in rest)]
    blocks += [[_text(note)] for note in outline.notes]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _text(words: str) -> str:
    return _MARKS.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), printable(words))


def _grid(grid: Grid) -> list[str]:
    rows = [[_text(cell).replace("|", "\\|") for cell in row] for row in (grid.headings, *grid.rows)]
    rows.insert(1, ["---"] * len(grid.headings))
    return [f"| {' | '.join(row)} |" for row in rows]


def _entry(entry: Entry, detail: bool) -> Iterator[list[str]]:
    title = f"**{entry.number}. {_text(entry.title)}.**"
    if entry.is_brief:
        yield [f"{title} {_text(entry.equation)}"]
        return
    yield [title]
    yield from ([_text(paragraph)] for paragraph in (*entry.paragraphs, *(entry.detail if detail else ())))
    yield from map(_grid, entry.grids)
    lines = [_text(line) for line in (entry.claim, *(" ".join(line) for line in entry.lines))]
    lines[1:] = [line.removeprefix("\\") for line in lines[1:]]
    yield [f"> {line}\\" for line in lines[:-1]] + [f"> {lines[-1]}"]
