"""The entry point: it runs a command, and turns an error into a few plain lines."""

from __future__ import annotations

import io
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module

from ponder import __version__
from ponder.cli.output import say
from ponder.errors import PonderError, one_of
from ponder.runtime.budget import spending
from ponder.runtime.inputs import keeping_inputs
from ponder.runtime.progress import showing_progress, terminal_bar

# Each command's module in `commands`, and its summary.
COMMANDS = {
    "ask": ("questions", "answer questions, and show the work"),
    "marginals": ("questions", "show the distribution of every variable"),
    "likeliest": ("analyses", "find the most probable explanation"),
    "decide": ("analyses", "find the choices of maximum expected utility"),
    "diagnose": ("analyses", "show what moved a conclusion, and what to test next"),
    "importance": ("analyses", "rank the causes of an event, as in a fault tree"),
    "score": ("analyses", "give posteriors for each case in a data set"),
    "follow": ("streams", "filter or smooth a process, from a row of readings for each step"),
    "learn": ("learning", "learn a model, or its tables, from a data set"),
    "evaluate": ("evaluation", "measure how well a model predicts a column of a data set"),
    "sample": ("questions", "draw random samples of all the variables"),
    "independent": ("questions", "say whether two variables are independent, and why"),
    "check": ("questions", "verify a derivation"),
    "info": ("models", "show a model's variables and size"),
    "draw": ("models", "draw a model as SVG or PNG"),
    "diff": ("models", "show how two models differ"),
    "convert": ("models", "save a model in another format"),
    "examples": ("models", "list the bundled models, or print one"),
    "serve": ("models", "open the workbench in a browser"),
    "study": ("study", "design, run and analyse the pond experiment"),
}
USERS_ERROR, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        status = _run(list(sys.argv[1:] if words is None else words))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush complains
        return PIPE_CLOSED
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except PonderError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        say("error: there is not enough memory for this\nhint: set a budget with --memory")
    return USERS_ERROR


def _run(words: list[str]) -> int:
    if not words or words[0].startswith("-"):
        _overview().parse_args(words or ["--help"])
    name, *rest = words
    home, _ = COMMANDS[one_of(name, COMMANDS, "command")]
    module = import_module(f"ponder.cli.commands.{home}")
    run = getattr(module, f"run_{name}")
    parser = ArgumentParser(f"ponder {name}", description=run.__doc__)
    getattr(module, f"configure_{name}")(parser)
    # Options may stand between the questions, but argparse allows that only without subcommands.
    arguments = parser.parse_args(rest) if name == "study" else parser.parse_intermixed_args(rest)
    budget = spending(getattr(arguments, "memory", None), getattr(arguments, "query_scheduler", None))
    with showing_progress(terminal_bar), budget, keeping_inputs():
        return run(arguments) or 0


def _overview() -> ArgumentParser:
    listed = "\n".join(f"  {name:<13}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = ArgumentParser(
        "ponder",
        usage="ponder COMMAND ...",
        description=f"Exact probabilistic inference that shows its work.\n\ncommands:\n{listed}",
        epilog='Try: ponder ask asia "P(lung | smoke, dysp)" --explain\nEach command has --help.',
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ponder {__version__}")
    return parser
