"""A derivation as a LaTeX document that pdfLaTeX compiles with its base packages alone."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from ponder.render.derivations.formulas import Quotient
from ponder.render.derivations.outline import Entry, Outline
from ponder.render.narration import Grid

_DOCUMENT = r"""\documentclass{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{longtable}
\setcounter{LTchunksize}{200}
\setlength{\LTpre}{0.5ex}
\setlength{\LTpost}{0.5ex}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5ex}
\newcommand{\step}[2]{\par\medskip\leftskip=#1\hspace*{-1.5em}\textbf{#2}}
\newcommand{\working}[1]{\par\hangindent=3em\hspace*{1em}#1\par}
\newcommand{\quotient}[2]{$\displaystyle\frac{\mbox{#1}}{\mbox{#2}}$}
\newcommand{\typed}[1]{\texttt{\char#1}}
\begin{document}
\raggedright
%s
\end{document}
"""
_DEEPEST = 8
_LONGEST_STACKED = 80
_WIDEST_TABLE = 90  # characters
_LONGEST_WORD = 40
_MATHEMATICS = {
    "|": r"\mid",
    "<": "<",
    ">": ">",
    "<=": r"\leq",
    ">=": r"\geq",
    "!=": r"\neq",
    "≈": r"\approx",
    "×": r"\times",
    "−": "-",
    "α": r"\alpha",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "↔": r"\leftrightarrow",
    "→": r"\rightarrow",
    "…": r"\ldots",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc")
)
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L"}
_SPECIAL = re.compile(r"[<>!]=|\b\d+/\d+\b|-(?=-)|[^A-Za-z0-9 .,:;()=+/'?@!-]")


def write(outline: Outline, detail: bool) -> str:
    lines = [rf"{{\large {_text(f'{outline.question} {outline.answer}')}\par}}"]
    lines += _grid(outline.table) if outline.table else []
    lines += [rf"\par {_text(paragraph)}" for paragraph in outline.preamble]
    for depth, entry in outline.root.walk():
        lines += _entry(entry, min(depth, _DEEPEST), detail)
    return _DOCUMENT % "\n".join(lines + [rf"\par {_text(note)}" for note in outline.notes])


def _text(words: str) -> str:
    """TeX reads a line at a time into a buffer of fixed size, so long ones are broken."""
    pieces = re.findall(rf"\S{{1,{_LONGEST_WORD}}} *|\s", words)
    escaped = [_SPECIAL.sub(lambda special: _escaped(special[0]), piece) for piece in pieces]
    joints = [r"\allowbreak{}" * (len(piece.rstrip()) == _LONGEST_WORD) for piece in pieces]
    return "".join(e + joint + "%\n" * (n % 20 == 19) for n, (e, joint) in enumerate(zip(escaped, joints)))


def _escaped(special: str) -> str:
    if special in _MATHEMATICS:
        return f"${_MATHEMATICS[special]}${{}}"
    if "/" in special:
        top, bottom = special.split("/")
        return rf"$\frac{{{top}}}{{{bottom}}}${{}}" if len(special) < 14 else special
    if special in "[]*-":
        return f"{{{special}}}"
    if special in "%&#":
        return "\\" + special
    if special.isascii() and special.isprintable():
        return rf"\typed{{{ord(special)}}}"
    if special in _LETTERS:
        return rf"\{_LETTERS[special]}{{}}"
    base, *marks = list(unicodedata.normalize("NFD", special))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(special):04X}{{]}}"


def _grid(grid: Grid) -> list[str]:
    rows = [grid.headings, *grid.rows]
    if sum(max(map(len, column)) + 2 for column in zip(*rows)) > _WIDEST_TABLE:
        cells = ([f"{h}: {cell}" if h else cell for h, cell in zip(grid.headings, row)] for row in grid.rows)
        return [rf"\working{{{_text('; '.join(row))}}}" for row in cells]
    head, *body = (" & ".join(map(_text, row)) + r" \\" for row in rows)
    start = rf"\par\setlength{{\LTleft}}{{\leftskip}}\begin{{longtable}}{{{'l' * len(grid.headings)}}}"
    return [start, head + r" \hline", *body, r"\end{longtable}"]


def _line(sign: str, line: str) -> str:
    if isinstance(line, Quotient) and max(len(line.top), len(line.bottom)) <= _LONGEST_STACKED:
        return rf"{_text(sign)} \quotient{{{_text(line.top)}}}{{{_text(line.bottom)}}}"
    return _text(f"{sign} {line}")


def _entry(entry: Entry, depth: int, detail: bool) -> Iterator[str]:
    yield rf"\step{{{1.5 * (depth + 1)}em}}{{{entry.number}. {_text(entry.title)}.}}"
    if entry.is_brief:
        yield _text(entry.equation)
        return
    first, *rest = (_line(*line) for line in entry.lines)
    yield from (
        rf"{_text(paragraph)}\par" for paragraph in (*entry.paragraphs, *(entry.detail if detail else ()))
    )
    for grid in entry.grids:
        yield from _grid(grid)
    yield rf"\working{{{_text(entry.claim)} {first}}}"
    yield from (rf"\working{{\quad {line}}}" for line in rest)
