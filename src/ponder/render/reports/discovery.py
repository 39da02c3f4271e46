"""The outline of how a network's bins and links were found."""

from __future__ import annotations

from dataclasses import replace

from ponder.analysis.discovery.network import StructureRecord
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import show_name
from ponder.errors import listing
from ponder.render.reports import figure
from ponder.render.reports.learning import outline_learning

_KINDS = {
    "search": "a search for the best BIC",
    "tree": "tree-augmented naive Bayes",
    "forest": "forest-augmented naive Bayes",
    "naive": "naive Bayes",
}
_DIRECTIONS = {"unknown": "cannot tell", "compelled": "from the data"}


def _links(record: StructureRecord) -> list[Block]:
    links = sorted(record.links, key=lambda link: -(link.confidence or 0))
    if not links:
        return [Heading("Links"), "There are none."]
    rows, is_search = [], record.structure == "search"
    for link in links:
        arrow = "—" if link.direction == "unknown" else "→"
        figures = (link.confidence, link.direction_confidence)[: 1 + is_search] if record.bootstrap else ()
        shares = ["" if share is None else f"{share:.0%}" for share in figures]
        direction = _DIRECTIONS.get(link.direction, link.direction)
        rows.append([f"{show_name(link.parent)} {arrow} {show_name(link.child)}", direction, *shares])
    notes = []
    if not is_search:
        notes.append(
            "This kind of structure assumes its directions, so they say nothing of causes."
            + " It also assumes the links from the target." * (record.target is not None)
        )
    elif unknown := sum(link.direction == "unknown" for link in links):
        notes.append(
            f"The data cannot tell the direction of {counted(unknown, 'link')}: a network with the other"
            " direction fits as well."
        )
    if any(link.direction == "compelled" for link in links):
        notes.append("A direction from the data is causal only if no common cause is missing from the table.")
    chart = None
    if record.bootstrap:
        notes.append(
            f"Confidence is the share of {counted(record.bootstrap, 'bootstrap sample')} that give the link"
            + (", and the next column the share that also settle it this way round." if is_search else ".")
        )
        chart = Chart([[Bar(0, link.confidence or 0)] for link in links], 0, "confidence")
    elif record.structure != "naive":
        notes.append("For a confidence in each link, add --bootstrap 100 (bootstrap=100 in Python).")
    headings = ["link", "direction", "confidence", "this way"][: len(rows[0])]
    return [Heading("Links"), Grid(headings, rows, labels=2, chart=chart), *notes]


def outline_discovery(record: StructureRecord) -> Document:
    is_plain_tree = record.target is None and record.structure != "search"
    kind = f"the best {record.structure}" if is_plain_tree else _KINDS[record.structure]
    blocks: list[Block] = [
        f"The structure is {'from ' * (record.structure == 'search')}{kind}; BIC {figure(record.bic, 8)}."
    ]
    if record.compared:
        scores = ", ".join(f"{name} {score:.3f}" for name, score in record.compared.items())
        blocks.append(
            f"It predicted {show_name(record.target or '')} best on held-out cases (Brier score: {scores})."
        )
    if record.left_out:
        reasons = (f"{name or '(no name)'} ({why})" for name, why in record.left_out.items())
        blocks.append(f"Columns not used: {listing(reasons, len(record.left_out))}.")
    if record.bins:
        rows = [
            [show_name(name), ", ".join(repr(cut).removesuffix(".0") for cut in cuts)]
            for name, cuts in record.bins.items()
        ]
        note = "A number on an edge belongs to the bin above it."
        blocks += [Heading("Bins"), Grid(["column", "cut at"], rows, labels=2), note]
    notes = outline_learning(replace(record, ignored=[])).blocks
    title = f"Learnt {counted(len(record.learnt), 'variable')} and {counted(len(record.links), 'link')}"
    return Document(
        f"{title} from {counted(record.cases, 'case')}",
        [*blocks, *_links(record), Heading(f"Tables, by {record.method}"), *notes],
    )
