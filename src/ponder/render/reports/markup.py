"""A report as HTML, with its charts inline."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from ponder.core.documents.blocks import Block, Grid, Heading, Report
from ponder.render.charts import draw_chart
from ponder.render.page import whole_page


def read_stylesheet() -> str:
    return files(__package__).joinpath("report.css").read_text(encoding="utf-8")


def _row(cells: Sequence[str], tag: str, labels: int) -> str:
    kinds = ["words"] * labels + ["number"] * len(cells)
    return f"<tr>{''.join(f'<{tag} class={kind}>{escape(c)}</{tag}>' for c, kind in zip(cells, kinds))}</tr>"


def _block(block: Block) -> str:
    if not isinstance(block, Grid):
        tag = "h2" if isinstance(block, Heading) else "p"
        return f"<{tag}>{escape(block.words)}</{tag}>"
    chart = draw_chart(block.chart, [row[0] for row in block.rows]) if block.chart else ""
    head = _row(block.headings, "th", block.labels)
    body = "\n".join(_row(row, "td", block.labels) for row in block.rows)
    return f'{chart}<div class="grid"><table><thead>{head}</thead><tbody>\n{body}\n</tbody></table></div>'


def write_html(report: Report, page: bool) -> str:
    title, blocks = escape(report.title), "\n".join(map(_block, report.blocks))
    fragment = f'<div class="ponder-report">\n<h1>{title}</h1>\n{blocks}\n</div>'
    return whole_page(title, read_stylesheet(), fragment) if page else fragment
