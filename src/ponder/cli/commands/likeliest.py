"""Find the most probable explanations of the evidence."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli.options import add_evidence, add_memory, add_model, load_model, read_premise
from ponder.cli.reports import add_names, add_report, deliver, read_names


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_evidence(parser)
    add_names(parser, "--over", "choose the states of these only, and sum out the rest (marginal MAP)")
    parser.add_argument("-k", "--top", metavar="K", type=int, default=1, help="list the K likeliest")
    add_report(parser)
    add_memory(parser)


def run(arguments: Namespace) -> None:
    model = load_model(arguments)
    over = read_names(model.spec, arguments.over)
    deliver(model.most_likely(read_premise(model, arguments), over, top=arguments.top), arguments)
