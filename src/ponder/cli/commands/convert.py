"""Save a model in another format."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli.options import add_model, load_model
from ponder.cli.output import say
from ponder.errors import ModelError
from ponder.formats import writable


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write; - for standard output")
    parser.add_argument("--format", choices=writable(), help="by default, what the extension of OUT says")


def run(arguments: Namespace) -> None:
    model = load_model(arguments)
    if arguments.out != "-":
        for notice in model.save(arguments.out, arguments.format):
            say(f"note: {notice}")
    elif arguments.format:
        print(model.to_text(arguments.format), end="")
    else:
        raise ModelError("standard output has no extension to choose the format", hint="add --format")
