"""A document as HTML whose steps fold. It has no script, and needs no other file and no special font."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from ponder.core.documents import blocks as model
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Document, Grid, Inline, NumberedStep, plain, runs
from ponder.render.charts import draw_chart

_OPEN_STEPS = 12  # in a longer derivation only the first two levels start unfolded
_LONGEST_UNBROKEN = 18  # characters in a table's cell
_STACK = '<span class="stack'
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 16px system-ui, sans-serif; }}
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }}
{style}</style>
<body>
{body}
</body>
</html>
"""


def write(document: Document) -> str:
    return _PAGE.format(title=escape(plain(document.title)), style=stylesheet(), body=fragment(document))


def stylesheet() -> str:
    return files(__package__).joinpath("document.css").read_text(encoding="utf-8")


def fragment(document: Document) -> str:
    """HTML for another page to hold, which `stylesheet` styles."""
    form = '<p class="answer">{}</p>\n' if document.kind == "derivation" else "<h1>{}</h1>\n"
    title = form.format(_inline(document.title)) if document.title else ""
    body = _blocks(document.blocks, document.detail)
    return f'<div class="ponder ponder-{document.kind}">\n{title}{body}\n</div>'


def with_style(document: Document) -> str:
    """For a notebook."""
    return f"<style>{stylesheet()}</style>{fragment(document)}"


def _stack(kind: str, top: str, between: str, bottom: str) -> str:
    """`between` is not seen, but it makes sense of the text when that is copied or read aloud."""
    return f'{_STACK} {kind}"><span>{top}</span><i>{between}</i><span>{bottom}</span></span>'


class HtmlNotation(m.Notation):
    """Unlike MathML, this is text in the page's own font, which wraps where a formula is long."""

    def sign(self, sign: str) -> str:
        return escape(super().sign(sign))

    def phrase(self, text: str) -> str:
        return escape(text)

    def brackets(self, inner: str, marks: str = "()") -> str:
        if marks not in ("()", "[]") or _STACK not in inner:
            return marks[0] + inner + marks[1]
        kind = "tall square" if marks == "[]" else "tall"
        return f'<span class="{kind}"><i>{marks[0]}</i>{inner}<i>{marks[1]}</i></span>'

    def limits(self, mark: str, low: m.Operand, high: m.Operand) -> str:
        sign = '<span class="integral">∫</span>' if mark == "∫" else mark
        return sign + _stack("ends", f"<i> from </i>{self.set(low)}", " to ", self.set(high))

    def form(self, math: m.Math) -> str:
        match math:
            case m.Symbol(name, m.Math() | int() as index):
                return f"{self.phrase(name)}<sub>{self.set(index)}</sub>"
            case m.Quotient(top, bottom):
                return _stack("quotient", self._unit(top), " / ", self._unit(bottom))
            case m.Exponentiation(base, exponent):
                raised = self.set(base, m.ATOM)
                return (
                    f"{raised}<sup{' class=high' * (_STACK in raised)}><i>^</i>{self._unit(exponent)}</sup>"
                )
            case m.Numeral(digits):
                return escape(digits).replace("-", "−")
            case m.Claim():
                return f'<span class="whole">{super().form(math)}</span>'
            case m.Root(radicand):
                return f'√<span class="radicand">{self._unit(radicand)}</span>'
            case m.BinomialCoefficient(total, chosen):
                return self.brackets(_stack("choose", self.set(total), " choose ", self.set(chosen)))
            case m.Summation(term, index, low, high, sign):
                below = self.set(index if low is None else m.Relation(index, "=", low))
                above = "" if high is None else self.set(high)
                return f"{_stack('limits', below, sign, above)} {self.set(term, m.PRODUCT)}"
            case m.Piecewise(pieces):
                rows = (f"<span>{self.set(value)} if {self.set(when)}</span>" for value, when in pieces)
                return f'{_STACK} pieces">{"<i>; </i>".join(rows)}</span>'
        return super().form(math)

    def _unit(self, operand: m.Operand) -> str:
        """With unseen brackets where plain text needs them."""
        is_compound = isinstance(operand, m.Math) and operand.binding < m.POWER
        return f"<i>(</i>{self.set(operand)}<i>)</i>" if is_compound else self.set(operand)


def _inline(inline: Inline) -> str:
    return "".join(escape(run) if isinstance(run, str) else HtmlNotation().set(run) for run in runs(inline))


def _blocks(blocks: Sequence[Block], detail: bool) -> str:
    return "\n".join(_block(block, detail) for block in blocks)


def _block(block: Block, detail: bool) -> str:
    match block:
        case model.Heading(text):
            return f"<h2>{_inline(text)}</h2>"
        case model.Equation(left, lines, remark):
            sides: list[Inline] = [*(line for _, line in lines[:-1]), (lines[-1][1], remark)]
            chain = "".join(
                f'<div class="line"><span> {escape(sign)} </span><span>{_inline(side)}</span></div>'
                for (sign, _), side in zip(lines, sides)
            )
            return f'<div class="working{" short" * block.is_short}">{_inline(left)}{chain}</div>'
        case Grid():
            return draw_chart(block) + table(block)
        case model.Figure(draw):
            return draw()
        case model.Details(inner):
            return f"<details{' open' * detail}><summary>In full</summary>{_blocks(inner, detail)}</details>"
        case NumberedStep():
            count = sum(1 for _ in block.walk())
            return _step(block, count if detail or count <= _OPEN_STEPS else 2, detail)
    return f"<p>{_inline(block)}</p>"


def table(grid: Grid) -> str:
    is_figures = grid.is_figures

    def mark(cell: Inline, right: bool) -> str:
        classes = " ".join(["number"] * right + ["long"] * (len(plain(cell)) > _LONGEST_UNBROKEN))
        return classes and f' class="{classes}"'

    def row(cells: Sequence[Inline], tag: str) -> str:
        marks = list(map(mark, cells, is_figures))
        if len(cells) < len(is_figures):
            marks[-1:] = [f' colspan="{len(is_figures)}"']
        return f"<tr>{''.join(f'<{tag}{mark}>{_inline(c)}</{tag}>' for c, mark in zip(cells, marks))}</tr>"

    head, body = row(grid.headings, "th"), "\n".join(row(cells, "td") for cells in grid.rows)
    return f'<div class="grid"><table><thead>{head}</thead><tbody>\n{body}\n</tbody></table></div>'


def _step(step: NumberedStep, open_levels: int, detail: bool) -> str:
    equation = step.equation
    shown = equation if step.is_brief else model.Equation(equation.left, equation.lines[-1:], equation.remark)
    head = f'<b>{step.number}. {escape(step.title)}</b> <span class="claim">{_inline(shown.inline)}</span>'
    if step.is_brief:
        return f'<div class="step brief">{head}</div>'
    parts = [
        f'<details class="step"{" open" * (open_levels > 0)}><summary>{head}</summary>',
        _blocks([*step.blocks, equation], detail),
        *(_step(part, open_levels - 1, detail) for part in step.parts),
        "</details>",
    ]
    return "\n".join(parts)
