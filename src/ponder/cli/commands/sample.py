"""Draw worlds from a model, given any evidence, and write them as CSV."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace

from ponder.cli import options
from ponder.cli.output import print_json, say
from ponder.errors import QuestionError

_ROWS_AT_ONCE = 20_000


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-n", "--count", metavar="N", type=int, default=10, help="how many worlds (default: 10)"
    )
    options.add_evidence(parser)
    parser.add_argument("--seed", metavar="N", type=int, help="make the draw repeatable")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    options.add_json(parser)
    options.add_memory(parser)


def run(arguments: Namespace) -> None:
    import numpy as np

    from ponder.api.samples import RoughSample, draw_columns, flat_columns, states_at
    from ponder.formats.spreadsheet import writing_sheet

    if arguments.json and arguments.output:
        raise QuestionError("--json writes to standard output, so it takes no --output")
    model = options.load_model(arguments)
    premise = options.read_premise(model, arguments)
    with warnings.catch_warnings(record=True, action="always", category=RoughSample) as caught:
        drawn = draw_columns(model.solver, premise, arguments.count, arguments.seed)
    for warning in caught:
        say(f"note: {warning.message}")
    blocks = (
        flat_columns({v: column[start : start + _ROWS_AT_ONCE] for v, column in drawn.items()}, states_at)
        for start in range(0, arguments.count, _ROWS_AT_ONCE)
    )
    if arguments.json:
        for block in blocks:
            for row in zip(*(column.tolist() for column in block.values())):
                print_json(dict(zip(block, row)))
        return
    header = list(flat_columns({v: column[:0] for v, column in drawn.items()}, states_at))
    with writing_sheet(arguments.output, header) as sheet:
        for block in blocks:
            sheet.write_columns(
                np.where(c, "true", "false") if c.dtype == bool else c for c in block.values()
            )
