"""The options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import ponder
from ponder.cli.output import say
from ponder.errors import PonderError, listing
from ponder.formats.registry import FORMATS

if TYPE_CHECKING:
    from ponder.core.expressions import Premise


def add_model(parser: ArgumentParser, optional: bool = False) -> None:
    nargs = "?" if optional else None
    parser.add_argument("model", metavar="MODEL", nargs=nargs, help="a model file, or an example's name")
    parser.add_argument(
        "--read",
        metavar="OPTION=VALUE",
        action="append",
        default=[],
        help="settle what the model's file leaves unclear, as in rock=2 or margins=All",
    )


def add_evidence(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--given",
        "-g",
        metavar="TEXT",
        action="append",
        default=[],
        help='evidence, as in "BP = LOW, not smoke"',
    )
    parser.add_argument(
        "--evidence", metavar="FILE", action="append", default=[], help="evidence as text, JSON, CSV or UAI"
    )
    parser.add_argument("--saved-findings", action="store_true", help="apply the findings saved in the model")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def add_exact(parser: ArgumentParser) -> None:
    parser.add_argument("--exact", action="store_true", help="answer in fractions")


def add_scheduler(parser: ArgumentParser, dest: str = "scheduler") -> None:
    parser.add_argument("--scheduler", dest=dest, metavar="ADDRESS", help="share the work on a Dask cluster")


def add_memory(parser: ArgumentParser) -> None:
    parser.add_argument("--memory", metavar="SIZE", help="the most working memory, as in 4GB")


def load_model(arguments: Namespace) -> ponder.Model:
    options: dict[str, list[str]] = {}
    known = [name for format in FORMATS.values() for name in format.options]
    for name, equals, value in (text.partition("=") for text in arguments.read):
        if not equals or name not in known:
            hint = f"write it like --read rock=2; the options are {listing(known)}"
            raise PonderError(f"cannot read --read {name}{equals}{value}", hint=hint)
        options.setdefault(name, []).append(value)
    model = ponder.load(arguments.model, **options)
    for notice in model.spec.notices:
        say(f"note: {notice}")
    return model


def read_premise(model: ponder.Model, arguments: Namespace) -> Premise:
    saved = model.saved_findings if arguments.saved_findings else None
    return model.premise([saved, *map(Path, arguments.evidence), *arguments.given])
