"""The command that compares two models."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli import options


def configure_diff(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="A", help="the earlier model: a file, or an example's name")
    parser.add_argument("other", metavar="B", help="the later model")
    options.add_evidence(parser)
    parser.add_argument("--top", metavar="N", type=int, default=10, help="how many answers to show (10)")
    options.add_report(parser)
    options.add_memory(parser)


def run_diff(arguments: Namespace) -> None:
    """Show how two models differ: in variables, links and tables, and in the answers that moved most."""
    a, b = (options.load_model(Namespace(model=path, read=[])) for path in (arguments.model, arguments.other))
    options.deliver(a.diff(b, options.evidence(a, arguments), top=arguments.top), arguments)
