"""Open the workbench: a page on which to see a model, click its evidence and read derivations."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ponder import examples
from ponder.cli.options import add_memory, add_model, load_model
from ponder.cli.output import say
from ponder.errors import PonderError
from ponder.limits import QUERY_SECONDS
from ponder.runtime.extras import require
from ponder.runtime.server import LOOPBACK, serve

_PORT = 8750


def configure(parser: ArgumentParser) -> None:
    add_model(parser, optional=True)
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
    add_memory(parser)


def run(arguments: Namespace) -> None:
    import webbrowser

    require("fastapi", "web")
    from ponder.formats import to_text
    from ponder.web.app import create_app
    from ponder.web.uploads import Upload

    def announce(address: str) -> None:
        print(f"The workbench is at {address}", flush=True)
        say("Press Ctrl-C to stop it.")
        if arguments.open:
            webbrowser.open(address)

    if not 0 < arguments.time_limit < math.inf:
        raise PonderError(f"the time limit must be a number above 0, not {arguments.time_limit:g}")
    served = None
    if arguments.model is not None:
        model = load_model(arguments)  # a fault in the file is reported here, before anything listens
        path = Path(arguments.model) if Path(arguments.model).is_file() else examples.path(arguments.model)
        served = Upload.of(path.name, path.read_bytes())
        if arguments.read:  # the page reads its source again, and knows no options
            served = Upload.of(f"{path.stem}.prob", to_text(model.spec, "prob").encode())
    app = create_app(served, arguments.time_limit, arguments.memory)
    serve(app, LOOPBACK, arguments.port, announce, "web")
