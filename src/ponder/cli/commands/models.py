"""The commands that show, compare, convert and serve a model."""

from __future__ import annotations

import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ponder import examples
from ponder.cli import options
from ponder.cli.output import print_json, print_table, printable, say
from ponder.core.expressions import state_label
from ponder.errors import ModelError, PonderError, listing
from ponder.formats import to_text, writable
from ponder.limits import QUERY_SECONDS
from ponder.runtime.extras import require

_MOST_ROWS = 60
_UNLISTED = {"count": "whole numbers", "real": "real numbers", "point": "points"}
_PORT = 8750


def configure_info(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--all", action="store_true", help=f"list every variable, not the first {_MOST_ROWS}")
    options.add_json(parser)


def run_info(arguments: Namespace) -> None:
    """Show a model's variables and free parameters, how a joint table factorises, and what its rocks are
    like."""
    summary = options.load_model(arguments).info()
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


def configure_draw(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "question", metavar="QUESTION", nargs="?", help="fade what its derivation ignores; on a pond, draw it"
    )
    options.add_evidence(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .svg or .png file (default: SVG on standard output)"
    )
    parser.add_argument("--no-bars", action="store_true", help="draw the structure alone, with no inference")
    parser.add_argument(
        "--scale", type=float, default=2.0, help="a PNG's pixels for each unit of the SVG (default 2)"
    )
    parser.add_argument("--method", metavar="NAME", help="the method that answers the question")
    parser.add_argument("--heat", action="store_true", help="colour a rock by the answer at each place")
    options.add_memory(parser)


def run_draw(arguments: Namespace) -> None:
    """Draw a model with its posteriors, or a pond with the working of a question, as SVG or PNG."""
    if arguments.output is None and sys.stdout.isatty():
        raise PonderError("a terminal cannot show the drawing", hint="name a file, as in -o model.png")
    model = options.load_model(arguments)
    picture = model.draw(
        options.read_premise(model, arguments),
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


def configure_diff(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="A", help="the earlier model: a file, or an example's name")
    parser.add_argument("other", metavar="B", help="the later model")
    options.add_steps(parser)
    options.add_evidence(parser)
    parser.add_argument("--top", metavar="N", type=int, default=10, help="how many answers to show (10)")
    options.add_report(parser)
    options.add_memory(parser)


def run_diff(arguments: Namespace) -> None:
    """Show how two models differ: in variables, links and tables, and in the answers that moved most."""
    a, b = (
        options.load_model(Namespace(model=path, read=[], steps=arguments.steps))
        for path in (arguments.model, arguments.other)
    )
    options.deliver(a.diff(b, options.evidence(a, arguments), top=arguments.top), arguments)


def configure_convert(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write; - for standard output")
    parser.add_argument("--format", choices=writable(), help="by default, what the extension of OUT says")


def run_convert(arguments: Namespace) -> None:
    """Save a model in another format."""
    model, notices = options.load_model(arguments), list[str]()
    if arguments.out != "-":
        notices += model.save(arguments.out, arguments.format)
    elif arguments.format:
        print(to_text(model.spec, arguments.format, notices), end="")
    else:
        raise ModelError("there is no file name from which to tell the format", hint="add --format")
    for notice in notices:
        say(f"note: {notice}")


def configure_examples(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the example to print")
    options.add_json(parser)


def run_examples(arguments: Namespace) -> None:
    """List the bundled models, or print one. Every command takes an example's name in place of a file."""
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


def configure_serve(parser: ArgumentParser) -> None:
    options.add_model(parser, optional=True)
    parser.add_argument(
        "--port", metavar="N", type=int, default=_PORT, help=f"default {_PORT}; 0 takes any free port"
    )
    parser.add_argument("--open", action="store_true", help="open the page in the default browser")
    parser.add_argument(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        default=QUERY_SECONDS,
        help=f"stop a query after this long (default {QUERY_SECONDS:g})",
    )
    options.add_memory(parser)


def run_serve(arguments: Namespace) -> None:
    """Open the workbench: a page on which to see a model, click its evidence and read derivations."""
    import webbrowser

    require("fastapi", "web")
    from ponder.runtime.server import LOOPBACK, serve
    from ponder.web.app import create_app
    from ponder.web.replies import Upload

    def announce(address: str) -> None:
        print(f"The workbench is at {address}", flush=True)
        say("Press Ctrl-C to stop it.")
        if arguments.open:
            webbrowser.open(address)

    if not 0 < arguments.time_limit < math.inf:
        raise PonderError(f"the time limit must be a number above 0, not {arguments.time_limit:g}")
    served = None
    if arguments.model is not None:
        model = options.load_model(arguments)  # a fault in the file is reported here, before anything listens
        path = Path(arguments.model) if Path(arguments.model).is_file() else examples.path(arguments.model)
        served = Upload.of(path.name, path.read_bytes())
        if arguments.read:  # the page reads its source again, and knows no options
            served = Upload.of(f"{path.stem}.prob", model.to_text().encode())
    app = create_app(served, arguments.time_limit, arguments.memory)
    serve(app, LOOPBACK, arguments.port, announce, "web")
