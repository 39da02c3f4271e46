"""Say whether two variables or propositions are independent, with the reason or a counterexample."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli.options import add_json, add_model, load_model
from ponder.cli.output import print_json, printable


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("left", metavar="A")
    parser.add_argument("right", metavar="B")
    given = "a variable, which stands for all its values, or evidence"
    parser.add_argument("--given", "-g", metavar="TEXT", action="append", default=[], help=given)
    add_json(parser)


def run(arguments: Namespace) -> None:
    verdict = load_model(arguments).independent(arguments.left, arguments.right, arguments.given)
    if arguments.json:
        print_json({"independent": verdict.independent, "by": verdict.by, "reason": verdict.reason})
    else:
        print(printable(verdict))
