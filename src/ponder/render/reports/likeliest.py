"""The outline of the likeliest assignments."""

from __future__ import annotations

from ponder.analysis.likeliest import RankedAssignment
from ponder.core.documents.blocks import Block, Document, Grid, Heading
from ponder.core.documents.labels import number_text
from ponder.core.expressions import state_label
from ponder.formats.datasets.cells import show_states
from ponder.render.reports import caveats


def _probability(assignment: RankedAssignment) -> str:
    return number_text(assignment.probability, assignment.log_probability)


def _changes(best: RankedAssignment, other: RankedAssignment) -> str:
    changed = {name: state for name, state in other.assignment.items() if state != best.assignment[name]}
    return show_states(changed)


def outline_likeliest(best: RankedAssignment) -> Document:
    given = f" given {best.given}" if str(best.given) else ""
    rows = [[name, state_label(state)] for name, state in best.assignment.items()]
    blocks: list[Block] = [*caveats(best.kind), Grid(["variable", "state"], rows, labels=2)]
    if best.summed_out:
        blocks.append("Every other variable is summed out.")
    if others := best.ranked[1:]:
        rows = [[str(n), _probability(o), _changes(best, o)] for n, o in enumerate(others, start=2)]
        blocks += [Heading("The next likeliest"), Grid(["rank", "probability", "differs in"], rows, labels=3)]
    return Document(f"The likeliest assignment{given} has probability {_probability(best)}", blocks)
