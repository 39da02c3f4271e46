"""A document as Markdown. Steps are a nested list, and their working is set off as a quotation."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from ponder.core.documents import blocks as model
from ponder.core.documents.blocks import Block, Document, Inline, runs
from ponder.core.documents.mathematics import Math
from ponder.render.writers.latex import LATEX
from ponder.render.writers.text import printable

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# Besides the marks of emphasis, code and links: those that would start a bare link or mathematics.
_MARKS = re.compile(r"[<>&\\`*~$@#]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|:(?=\S)|(?<=www)\.")
_BLOCK_START = re.compile(r"^(?=[-+]|=(?! ))|^\d+(?=[.)](?: |$))")
_STACKED = re.compile(r"\\(frac|binom|sum|prod|int|sqrt)\b|\^")
# Viewers differ on words within mathematics, and one without mathematics would read them as Markdown.
_WORDS = re.compile(r"\\text|\[|\\\W")


def write(document: Document) -> str:
    title = (
        f"**{_inline(document.title)}**" if document.kind == "derivation" else f"# {_inline(document.title)}"
    )
    parts = [*[title] * bool(document.title), *_blocks(document.blocks, document.detail)]
    return "\n\n".join(parts) + "\n"


def _inline(inline: Inline) -> str:
    """A formula that gains by being stacked, and has no words in it, is LaTeX between dollars."""
    done, words = "", ""
    for run in runs(inline):
        formula = LATEX.set(run).replace(r"\allowbreak ", "") if isinstance(run, Math) else ""
        if _STACKED.search(formula) and not _WORDS.search(formula):
            spaced = formula.strip().replace("_", " _ ")  # or two subscripts would mark emphasis
            done, words = f"{done}{_escaped(words)}${spaced}$", ""
        else:
            words += printable(run)
    return _BLOCK_START.sub(r"\g<0>\\", (done + _escaped(words)).strip())


def _escaped(words: str) -> str:
    return _MARKS.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), words)


def _blocks(blocks: Sequence[Block], detail: bool) -> Iterator[str]:
    for block in blocks:
        match block:
            case model.Heading(text):
                yield f"## {_inline(text)}"
            case model.Equation(left, lines, remark):
                chain = [_inline(left), *(_inline((f"{sign} ", line)) for sign, line in lines)]
                yield "> " + "\\\n> ".join(chain) + _escaped(printable(remark))
            case model.Grid(headings, rows):
                rule = ["---:" if right else "---" for right in block.is_figures]
                head, *body = ([_inline(cell).replace("|", "\\|") for cell in r] for r in (headings, *rows))
                yield "\n".join(f"| {' | '.join(row)} |" for row in (head or [""] * len(rule), rule, *body))
            case model.Details(inner):
                yield from _blocks(inner if detail else (), detail)
            case model.NumberedStep(number, title, inner, equation, parts):
                item = f"- **{number}. {_inline(title)}.**"
                yield f"{item} {_inline(equation.inline)}" if block.is_brief else item
                nested = _blocks(() if block.is_brief else (*inner, equation, *parts), detail)
                yield from (indent(part, "  ") for part in nested)
            case model.Figure():
                pass
            case _:
                yield _inline(block)
