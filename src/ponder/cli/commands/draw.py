"""Draw a model with its posteriors, or a pond with the working of a question, as SVG or PNG."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from ponder.cli.options import add_evidence, add_memory, add_model, load_model, read_premise
from ponder.cli.output import say
from ponder.errors import PonderError


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "question", metavar="QUESTION", nargs="?", help="fade what its derivation ignores; on a pond, draw it"
    )
    add_evidence(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .svg or .png file (default: SVG on standard output)"
    )
    parser.add_argument("--no-bars", action="store_true", help="draw the structure alone, with no inference")
    parser.add_argument("--scale", type=float, default=2.0, help="a PNG's pixels to the unit (default 2)")
    parser.add_argument("--method", metavar="NAME", help="the method that answers the question")
    parser.add_argument("--heat", action="store_true", help="colour a rock by the answer at each place")
    add_memory(parser)


def run(arguments: Namespace) -> None:
    if arguments.output is None and sys.stdout.isatty():
        raise PonderError("a terminal cannot show the drawing", hint="name a file, as in -o model.png")
    model = load_model(arguments)
    picture = model.draw(
        read_premise(model, arguments),
        bars=not arguments.no_bars,
        question=arguments.question,
        method=arguments.method,
        heat=arguments.heat,
    )
    if arguments.output in (None, "-"):
        print(picture.svg)
    else:
        picture.save(arguments.output, arguments.scale)
        say(f"wrote {arguments.output}")
