"""List the bundled models, or print one. Every command takes an example's name in place of a file."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder import examples
from ponder.cli.options import add_json
from ponder.cli.output import print_json, print_table


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the example to print")
    add_json(parser)


def run(arguments: Namespace) -> None:
    if arguments.name:
        text = examples.path(arguments.name).read_text(encoding="utf-8")
        if arguments.json:
            print_json({"name": arguments.name, "text": text})
        else:
            print(text, end="")
    elif arguments.json:
        for name, description in examples.names().items():
            print_json({"name": name, "description": description})
    else:
        print_table((), examples.names().items())
