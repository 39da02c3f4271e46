"""Show a model's variables and free parameters, how a joint table factorises, and what its rocks are like."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli.options import add_json, add_model, load_model
from ponder.cli.output import print_json, print_table, printable
from ponder.core.expressions import state_label
from ponder.errors import listing

_MOST_ROWS = 60
_UNLISTED = {"count": "whole numbers", "real": "real numbers", "point": "points"}


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--all", action="store_true", help=f"list every variable, not the first {_MOST_ROWS}")
    add_json(parser)


def run(arguments: Namespace) -> None:
    summary = load_model(arguments).info()
    if arguments.json:
        print_json(summary.as_json())
        return
    print(printable(summary), end="\n\n")
    rows = summary.variables if arguments.all else summary.variables[:_MOST_ROWS]
    print_table(
        ["variable", "distribution", "states", "parents"],
        [
            [name, cpd, listing(map(state_label, states), 6) or _UNLISTED[kind], listing(parents, 6)]
            for name, cpd, states, parents, kind in rows
        ],
    )
    if len(rows) < len(summary.variables):
        print(f"and {len(summary.variables) - len(rows):,} more, which --all lists")
