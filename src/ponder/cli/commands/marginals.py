"""Show the distribution of every variable, or of those named."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli import options
from ponder.cli.output import distribution_rows, print_json, print_table, say
from ponder.core.expressions import state_label
from ponder.core.numbers.numerals import fraction_text
from ponder.errors import listing


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("variables", metavar="VARIABLE", nargs="*", help="by default, all of them")
    options.add_evidence(parser)
    options.add_exact(parser)
    options.add_json(parser)
    options.add_memory(parser)
    options.add_scheduler(parser, "query_scheduler")


def run(arguments: Namespace) -> None:
    model = options.load_model(arguments)
    premise = options.read_premise(model, arguments)
    if arguments.variables:
        names = [model.spec.variable(name).name for name in arguments.variables]
        marginals = {name: model.posterior(name, premise, exact=arguments.exact) for name in names}
    else:
        marginals = model.marginals(premise, exact=arguments.exact)
        if missing := [name for name in model.variables if name not in marginals]:
            say(f"note: no listed states, or an open choice, leaves out {listing(missing)}")
    if arguments.json:
        for name, table in marginals.items():
            labels = list(map(state_label, table))
            print_json(
                {
                    "variable": name,
                    "value": dict(zip(labels, map(float, table.values()))),
                    "fraction": dict(zip(labels, map(fraction_text, table.values())))
                    if arguments.exact
                    else None,
                    "kind": table.kind,
                    "interval": table.interval
                    and {state_label(s): pair for s, pair in table.interval.items()},
                }
            )
    elif marginals:
        rows = [
            ["" if place else name + (f" ({table.kind})" if table.kind != "exact" else ""), *row]
            for name, table in marginals.items()
            for place, row in enumerate(distribution_rows(table))
        ]
        print_table(["variable", "state", "probability", ""], rows)
