"""A derivation as HTML whose steps fold. It has no script, and needs no other file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from ponder.core.model import Spec
from ponder.render.derivations.formulas import Quotient
from ponder.render.derivations.outline import Entry, Outline
from ponder.render.page import whole_page

_OPEN_STEPS = 12  # in a longer derivation only the first two levels start unfolded


def stylesheet() -> str:
    return files(__package__).joinpath("derivation.css").read_text(encoding="utf-8")


def page(outline: Outline, spec: Spec, detail: bool) -> str:
    return whole_page(escape(outline.question), stylesheet(), fragment(outline, spec, detail))


def fragment(outline: Outline, spec: Spec, detail: bool) -> str:
    count = sum(1 for _ in outline.root.walk())
    parts = [
        f'<p class="answer">{escape(outline.question)} <b>{escape(outline.answer)}</b></p>',
        table(*outline.table) if outline.table else "",
        _paragraphs(outline.preamble),
        _entry(outline.root, spec, count if detail or count <= _OPEN_STEPS else 2, detail),
        _paragraphs(outline.notes),
    ]
    return wrapped("\n".join(filter(None, parts)))


def wrapped(markup: str) -> str:
    return f'<div class="ponder-derivation">\n{markup}\n</div>'


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The last cell of a short row runs on."""

    def row(cells: Sequence[str], tag: str) -> str:
        spans = [""] * (len(cells) - 1) + [f' colspan="{len(headings)}"' * (len(cells) < len(headings))]
        return (
            f"<tr>{''.join(f'<{tag}{span}>{escape(cell)}</{tag}>' for cell, span in zip(cells, spans))}</tr>"
        )

    body = "\n".join(row(cells, "td") for cells in rows)
    head = row(headings, "th")
    return f'<div class="grid"><table><thead>{head}</thead><tbody>\n{body}\n</tbody></table></div>'


def _paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def _line(sign: str, line: str) -> str:
    if isinstance(line, Quotient):
        halves = f"<span>{escape(line.top)}</span><i> / </i><span>{escape(line.bottom)}</span>"
        return f'<div class="line"><span>{sign} </span><span class="quotient">{halves}</span></div>'
    return f'<div class="line"><span>{sign} </span><span>{escape(line)}</span></div>'


def _picture(entry: Entry, spec: Spec) -> str:
    if spec.is_finite or not any(variable.kind == "point" for variable in spec.variables):
        return ""
    from ponder.render.ponds.steps import picture

    return picture(entry.step, spec) or ""


def _entry(entry: Entry, spec: Spec, open_levels: int, detail: bool) -> str:
    result = escape(entry.equation if entry.is_brief else " ".join((entry.claim, *entry.lines[-1])))
    head = f'<b>{entry.number}. {escape(entry.title)}</b> <span class="claim">{result}</span>'
    if entry.is_brief:
        return f'<div class="step brief">{head}</div>'
    working = (
        f'<div class="working">{escape(entry.claim)}{"".join(_line(*line) for line in entry.lines)}</div>'
    )
    more = f"<details{' open' * detail}><summary>In full</summary>{_paragraphs(entry.detail)}</details>"
    parts = [
        f'<details class="step"{" open" * (open_levels > 0)}><summary>{head}</summary>',
        _paragraphs(entry.paragraphs),
        more if entry.detail else "",
        _picture(entry, spec),
        *(table(*grid) for grid in entry.grids),
        working,
        *(_entry(part, spec, open_levels - 1, detail) for part in entry.parts),
        "</details>",
    ]
    return "\n".join(filter(None, parts))
