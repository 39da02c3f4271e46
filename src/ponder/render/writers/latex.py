"""A document as LaTeX, which pdfLaTeX compiles with its base packages alone."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import TYPE_CHECKING

from ponder.core.documents import blocks as model
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Document, Grid, Inline, runs
from ponder.core.documents.columns import GAP, column_widths, panels
from ponder.render.charts import draw_chart

if TYPE_CHECKING:
    from svgelements import Path

_DOCUMENT = r"""\documentclass{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,array,longtable}
\setcounter{LTchunksize}{200}
\LTpre=0.5ex \LTpost=0.5ex \parindent=0pt \parskip=0.5ex \lineskiplimit=2pt \lineskip=3pt
\renewcommand{\arraystretch}{1.2}
\newcommand{\step}[2]{\par\medskip\leftskip=#1\hspace*{-1.5em}\textbf{#2}}
\newcommand{\working}[1]{\par\hangindent=3em\hspace*{1em}#1\par}
\newlength{\room}
\newcommand{\starttable}{\par\begingroup\LTleft=\leftskip\room=\dimexpr\linewidth-\leftskip\relax\leftskip=0pt}
\newcommand{\typed}[1]{\texttt{\char#1}}
\DeclareFontFamily{U}{wncy}{}
\DeclareFontShape{U}{wncy}{m}{n}{<->wncyr10}{}
\newcommand{\cyrillic}[1]{{\usefont{U}{wncy}{m}{n}\char#1}}
\providecommand{\pdfliteral}[1]{}
\begin{document}
\raggedright
%s
\end{document}
"""
_DEEPEST = 8
_LONGEST_STACKED, _LONGEST_HUNG, _WIDEST_TABLE, _LONGEST_WORD = 80, 36, 88, 40  # characters
_POINTS_PER_PIXEL, _WIDEST_FIGURE = 0.65, 420
_WIDEST_WRAPPED, _LONGEST_UNBROKEN = 96, 44  # characters in a table, and in a claim
_WIDEST_FULL_SIZE = 78
_LARGEST_FIGURE = 100_000  # characters of SVG; a larger one takes seconds to convert

_COMMANDS = {"|": "mid", "<=": "leq", ">=": "geq", "!=": "neq", "≤": "leq", "≥": "geq", "≠": "neq"}
_COMMANDS |= {"≈": "approx", "∝": "propto", "∼": "sim", "×": "times", "↔": "leftrightarrow", "→": "to"}
_COMMANDS |= {"⟨": "langle", "⟩": "rangle", "…": "dots", "∞": "infty", "λ": "lambda", "Λ": "Lambda"}
_COMMANDS |= {"∫": "int", "±": "pm", "·": "cdot", "∈": "in", "∩": "cap", "∪": "cup", "⇒": "Rightarrow"}
_COMMANDS |= {"←": "leftarrow", "⇔": "Leftrightarrow", "¬": "neg", "∧": "wedge", "∨": "vee", "⊥": "perp"}
_COMMANDS |= {"∅": "emptyset", "∂": "partial", "√": "surd", "÷": "div", "⊂": "subset", "⊆": "subseteq"}
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"
_SIGNS = {sign: rf"\{command} " for sign, command in _COMMANDS.items()} | {"−": "-", "<": "<", ">": ">"}
_SIGNS |= {
    letter: rf"\{(str.lower if letter.islower() else str.title)(unicodedata.name(letter).split()[-1])} "
    for letter in _GREEK
}
_SIGNS |= {"²": "{}^{2}", "³": "{}^{3}", "′": "{}'", "°": r"{}^{\circ}"}
_SIGNS |= {mark: rf"\text{{{tex}}}" for mark, tex in zip("–—‘’“”", ("--", "---", "`", "'", "``", "''"))}
_SIGNS |= {"ς": r"\varsigma "} | {g: rf"\mathrm{{{x}}}" for g, x in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")}
# The letters of the font wncyr10, by their codes.
_CYRILLIC = dict(zip("ЊЉЏЭІЄЂЋњљџэієђћЮЖЙЁѴѲЅЯюжйёѵѳѕя", range(32))) | {"Ь": 94, "Ъ": 95, "ь": 126, "ъ": 127}
_CYRILLIC |= {
    letter: code
    for code, capital in enumerate("АБЦДЕФГХИЈКЛМНОПЧРСТУВЩШЫЗ", ord("A"))
    for letter, code in ((capital, code), (capital.lower(), code + 32))
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc")
)
_MATH_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0306": "breve", "\u0308": "ddot"}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L"}
_SPECIAL = re.compile(r"[<>!]=|-(?=-)|[^A-Za-z0-9 .,:;()=+/'?@!-]")
_PIECE = re.compile(rf"(\S{{1,{_LONGEST_WORD}}})(\s*)")
_TOKEN = re.compile(
    r"(?P<word>`[^`]*`|\"(?:\\.|[^\"\\])*\"|[^\W\d]\w+)| ?\^ ?(?P<exponent>[0-9.]+\b|[A-Za-z]\b(?![(\[]))"
    r"|(?<=\w)\[(?P<index>[\w, +-]{1,20})\]"
    r"| ?(?P<sign>[<>!]=|[-+*=<>|~↔→]) ?|(?P<comma>, )|(?P<plain>[A-Za-z./()\[\]]|[0-9]{1,40})|(?s:.)"
)


def write(document: Document) -> str:
    title = rf"{{\large {_inline(document.title)}\par}}"
    body = "\n".join([title, *_blocks(document.blocks, document.detail)])
    # TeX reads a line at a time into a buffer of fixed size.
    return _DOCUMENT % re.sub(r"(?m)(^.{100}\S*|.{100}\S*) (?=\S)", "\\1\n", body)


def _escaped(special: str) -> str:
    if special in _SIGNS:
        return rf"\ensuremath{{{_SIGNS[special].strip()}}}"
    if special in "[]*-":
        return f"{{{special}}}"
    if special in "%&#":
        return "\\" + special
    if special.isascii() and special.isprintable():
        return rf"\typed{{{ord(special)}}}"
    if special in _LETTERS:
        return rf"\{_LETTERS[special]}{{}}"
    if special in _CYRILLIC:
        return rf"\cyrillic{{{_CYRILLIC[special]}}}"
    base, *marks = list(unicodedata.normalize("NFD", special))
    mark = "".join(marks)
    if base.isascii() and base.isalpha() and mark in _ACCENTS:
        return rf"\{_ACCENTS[mark]}{{{base}}}"
    if base.isalpha() and (base in _SIGNS or base in _CYRILLIC) and mark in _MATH_ACCENTS:
        return rf"\ensuremath{{\{_MATH_ACCENTS[mark]}{{\text{{{_escaped(base)}}}}}}}"
    return f"{{[}}U+{ord(special):04X}{{]}}"


def _words(text: str) -> str:
    """Text outside mathematics. A very long word may be broken."""
    pieces = _PIECE.findall(text)
    return " " * text[:1].isspace() + "".join(
        _SPECIAL.sub(lambda special: _escaped(special[0]), piece)
        + (" " if space else r"\allowbreak " * (len(piece) == _LONGEST_WORD))
        for piece, space in pieces
    )


def _token(token: re.Match[str]) -> str:
    """A piece of the language of models, within mathematics."""
    match token.lastgroup, token[token.lastgroup or 0]:
        case "exponent", exponent:
            return f"{{}}^{{{exponent}}}"
        case "index", index:
            return f"{{}}_{{{LATEX.phrase(index)}}}"
        case "sign", sign:
            return LATEX.sign({"*": "×", "~": "∼"}.get(sign, sign))
        case "comma", _:
            return LATEX.sign(",")
        case "plain", text:
            return text + r"\allowbreak " * (len(text) == _LONGEST_WORD)
        case _, text if text in _SIGNS or text in (" ", "{", "}"):
            return _SIGNS.get(text) or (r"\allowbreak\ " if text == " " else "\\" + text)
    pieces = _PIECE.findall(token[0])
    return r"\allowbreak ".join(rf"\text{{{_words(piece + space)}}}" for piece, space in pieces)


class LatexNotation(m.Notation):
    """What goes between dollars."""

    def sign(self, sign: str) -> str:
        return {",": r",\allowbreak ", "": r"\thinspace "}.get(sign) or f" {_SIGNS.get(sign, sign).strip()} "

    def phrase(self, text: str) -> str:
        return _TOKEN.sub(_token, text)

    def brackets(self, inner: str, marks: str = "()") -> str:
        """Brackets that grow would keep a line from breaking, so they hold only what is tall and short."""
        start, end = (
            _SIGNS.get(mark, mark) if mark in "⟨⟩" else "\\" * (mark in "{}") + mark for mark in marks
        )
        is_tall = re.search(r"\\(t?frac|binom|sum|prod|int)", inner) and len(inner) < _LONGEST_STACKED
        return rf"\left{start}{inner}\right{end}" if is_tall else start + inner + end

    def limits(self, mark: str, low: m.Operand, high: m.Operand) -> str:
        return f"{_SIGNS.get(mark, mark).strip()}_{{{self.set(low)}}}^{{{self.set(high)}}}"

    def binding(self, math: m.Math) -> int:
        return m.PRODUCT if isinstance(math, m.Numeral) and "e" in math.digits else super().binding(math)

    def form(self, math: m.Math) -> str:
        match math:
            case m.Numeral(digits):
                mantissa, _, exponent = digits.partition("e")
                text = "{,}".join(map(self.phrase, mantissa.removeprefix("-").split(",")))
                return "-" * (digits[0] == "-") + text + (exponent and rf" \times 10^{{{int(exponent)}}}")
            case m.Symbol(name, m.Math() | int() as index):
                return f"{{{self.phrase(name)}}}_{{{self.set(index)}}}"
            case m.Ratio(top, bottom) if len(str(math)) <= _LONGEST_HUNG:
                return "-" * (top < 0) + rf"\tfrac{{{abs(top)}}}{{{bottom}}}"
            case m.Quotient(top, bottom) if max(len(str(top)), len(str(bottom))) <= _LONGEST_STACKED:
                return rf"\frac{{{self.set(top)}}}{{{self.set(bottom)}}}"
            case m.Exponentiation(m.Phrase(text), exponent) if "^" in text:
                return f"({self.phrase(text)})^{{{self.set(exponent)}}}"
            case m.Exponentiation(base, exponent):
                return f"{self.set(base, m.ATOM)}^{{{self.set(exponent)}}}"
            case m.Root(radicand):
                return rf"\sqrt{{{self.set(radicand)}}}"
            case m.BinomialCoefficient(total, chosen):
                return rf"\binom{{{self.set(total)}}}{{{self.set(chosen)}}}"
            case m.Summation(term, index, low, high, sign):
                below = self.set(index if low is None else m.Relation(index, "=", low))
                above = "" if high is None else self.set(high)
                command = "sum" if sign == "Σ" else "prod"
                return rf"\{command}_{{{below}}}^{{{above}}} {self.set(term, m.PRODUCT)}"
            case m.Claim() if len(str(math)) <= _LONGEST_UNBROKEN:
                return f"{{{super().form(math)}}}"
            case m.Words(text):
                return r"\ ".join(rf"\text{{{_words(word)}}}\allowbreak " for word in text.split(" "))
            case m.Piecewise(pieces):
                rows = (rf"{{{self.set(value)}}} & \text{{if }} {self.set(when)}" for value, when in pieces)
                return r"\begin{cases}" + r" \\ ".join(rows) + r"\end{cases}"
        return super().form(math)


LATEX = LatexNotation()


def _inline(inline: Inline) -> str:
    return "".join(_words(run) if isinstance(run, str) else rf"\({LATEX.set(run)}\)" for run in runs(inline))


def _blocks(blocks: Sequence[Block], detail: bool) -> Iterator[str]:
    for block in blocks:
        match block:
            case model.Heading(text):
                yield rf"\subsection*{{{_inline(text)}}}"
            case model.Equation():
                yield from _equation(block)
            case Grid():
                yield from (*_figure(draw_chart(block)), *_grid(block))
            case model.Figure(draw, is_for_print):
                yield from _figure(draw() if is_for_print else "")
            case model.Details(inner):
                yield from _blocks(inner if detail else (), detail)
            case model.NumberedStep():
                for depth, step in block.walk():
                    indent = 1.5 * (min(depth, _DEEPEST) + 1)
                    yield rf"\step{{{indent}em}}{{{step.number}. {_words(step.title)}.}}"
                    body = [step.equation.inline] if step.is_brief else [*step.blocks, step.equation]
                    yield from _blocks(body, detail)
                yield r"\leftskip=0pt"
            case _:
                yield rf"{_inline(block)}\par"


def _equation(equation: model.Equation) -> Iterator[str]:
    """The signs stand under one another. Unlike amsmath's displays, a long line may be broken."""
    left, lines = LATEX.set(equation.left), [LATEX.sign(s) + LATEX.set(line) for s, line in equation.lines]
    lines = ["".join(lines)] if equation.is_short else lines
    if len(str(equation.left)) <= _LONGEST_HUNG or len(lines) == 1:
        lines = [left + lines[0], *(rf"\hphantom{{{left}}}{line}" for line in lines[1:])]
    else:
        lines = [left, *(rf"\quad {{}}{line}" for line in lines)]
    for number, line in enumerate(lines, 1):
        yield rf"\working{{\(\displaystyle {line}\){_words(equation.remark) * (number == len(lines))}}}"


def _grid(grid: Grid) -> Iterator[str]:
    """The columns of a wide table share out the line and wrap their cells."""
    for panel in panels(grid, _WIDEST_WRAPPED):
        wanted, fitted = column_widths(panel, sys.maxsize), column_widths(panel, _WIDEST_TABLE)
        if sum(wanted) + GAP * (len(wanted) - 1) <= _WIDEST_TABLE:
            columns = ["r" if right else "l" for right in panel.is_figures]
        else:
            shares = [0.995 * (width + GAP) / (sum(fitted) + GAP * len(fitted)) for width in fitted]
            columns = [
                rf">{{\ragged{'left' if right else 'right'}\arraybackslash}}"
                rf"p{{\dimexpr{share:.3f}\room-2\tabcolsep}}"
                for right, share in zip(panel.is_figures, shares)
            ]
        size = r"\footnotesize\tabcolsep=4pt" * (sum(wanted) + GAP * len(wanted) > _WIDEST_FULL_SIZE)
        yield rf"\starttable{size}\begin{{longtable}}{{{''.join(columns) or 'l'}}}"
        for row in filter(None, (panel.headings, *panel.rows)):
            yield " & ".join(map(_inline, row)) + r" \\" + r" \hline" * (row is panel.headings)
        yield r"\end{longtable}\endgroup"


def _figure(svg: str) -> Iterator[str]:
    """The shapes as PDF's own operators, which need no drawing package, and the labels as TeX's text."""
    if not 0 < len(svg) <= _LARGEST_FIGURE:
        return
    import svgelements

    drawing = svgelements.SVG.parse(StringIO(svg))
    width, height = drawing.width, drawing.height
    scale = round(min(_POINTS_PER_PIXEL, _WIDEST_FIGURE / width), 3)
    yield rf"\par{{\unitlength={scale}bp\begin{{picture}}({width:.1f},{height:.1f})"
    for part in drawing.elements():
        if isinstance(part, svgelements.Text):
            x, y = part.transform.point_in_matrix_space((part.x, part.y))
            side = {"start": "l", "end": "r"}.get(part.anchor, "")
            label = rf"\makebox(0,0)[b{side}]{{\scriptsize\smash{{{_words(part.text or '')}}}}}"
            yield rf"\put({x:.1f},{height - y:.1f}){{{label}}}"
        elif isinstance(part, svgelements.Shape):
            path = svgelements.Path(part)
            path.reify().approximate_arcs_with_cubics()
            yield rf"\put(0,{height:.1f}){{\pdfliteral{{q {scale} 0 0 -{scale} 0 0 cm {_painted(path)} Q}}}}"
    yield r"\end{picture}}\par"


def _painted(path: Path) -> str:
    """What is translucent is made paler instead."""
    dashes = path.values.get("stroke-dasharray", "")
    operators = [f"{path.stroke_width:.2f} w [{dashes}] 0 d"]
    paints = [(c, op) for c, op in ((path.fill, "rg"), (path.stroke, "RG")) if c is not None and c.alpha]
    for colour, operator in paints:
        opacity = colour.opacity * float(path.values.get("opacity", 1))
        shades = (1 - opacity * (1 - shade / 255) for shade in (colour.red, colour.green, colour.blue))
        operators += [*(f"{shade:.2f}" for shade in shades), operator]
    for segment in path:
        kind, points = type(segment).__name__, [segment.end]
        if kind == "CubicBezier":
            points = [segment.control1, segment.control2, segment.end]
        operator = {"Move": "m", "CubicBezier": "c"}.get(kind, "l")
        operators += ["h"] if kind == "Close" else [*(f"{x:.1f} {y:.1f}" for x, y in points), operator]
    finish = {"rg": "f*", "RG": "S", "rgRG": "B*", "": "n"}["".join(operator for _, operator in paints)]
    return " ".join([*operators, finish])
