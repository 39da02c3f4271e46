"""The options that several commands share, and what they do."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import ponder
from ponder.cli.output import print_json, say
from ponder.core.numbers.decimals import number_named
from ponder.errors import PonderError, QuestionError, listing
from ponder.formats.registry import FORMATS
from ponder.runtime.atomic import write_atomically

if TYPE_CHECKING:
    from ponder.api.reports import Reportable
    from ponder.core.expressions import Premise
    from ponder.core.model import Spec

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[\]]*\])")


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
    add_steps(parser)


def add_steps(parser: ArgumentParser) -> None:
    parser.add_argument("--steps", metavar="N", type=int, help="end the model's ranges to inf at step N")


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
    return model if arguments.steps is None else model.unrolled(arguments.steps)


def evidence(model: ponder.Model, arguments: Namespace) -> ponder.Evidence:
    saved = model.saved_findings if arguments.saved_findings else None
    return [saved, *map(Path, arguments.evidence), *arguments.given]


def read_premise(model: ponder.Model, arguments: Namespace) -> Premise:
    return model.premise(evidence(model, arguments))


def add_report(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.add_argument("--html", metavar="FILE", help="write the report as a page, with its charts")


def add_names(parser: ArgumentParser, option: str, help: str, metavar: str = "VARIABLE") -> None:
    parser.add_argument(option, metavar=metavar, nargs="+", action="extend", help=help)


def read_names(spec: Spec, texts: list[str] | None) -> list[str] | None:
    """Names that were given apart, or joined by commas."""
    if texts is None:
        return None
    lists = ([text] if spec.find(text) else _COMMA_OUTSIDE_BRACKETS.split(text) for text in texts)
    return [name.strip() for names in lists for name in names]


def read_setting(text: str, option: str, example: str) -> tuple[str, list[int | Fraction]]:
    """`NAME=1,2.5` as the name and its numbers."""
    name, _, values = text.rpartition("=")
    numbers = [number_named(value.strip()) for value in values.split(",")]
    if not name or None in numbers:
        raise QuestionError(f"cannot read {option} {text}", hint=f"write it like {option} {example}")
    return name.strip(), [number for number in numbers if number is not None]


def deliver(report: Reportable, arguments: Namespace) -> None:
    if arguments.html:
        write_atomically(arguments.html, report.html())
        say(f"wrote {arguments.html}")
    if arguments.json:
        for record in report.records():
            print_json(record)
    elif not arguments.html:
        print(report)
