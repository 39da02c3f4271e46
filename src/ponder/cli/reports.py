"""What the commands that print a report have in common."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from fractions import Fraction
from typing import TYPE_CHECKING

from ponder.cli.options import add_json
from ponder.cli.output import print_json, say
from ponder.core.numbers.decimals import number_named
from ponder.errors import QuestionError
from ponder.runtime.atomic import write_atomically

if TYPE_CHECKING:
    from ponder.api.reports import Reportable
    from ponder.core.model import Spec

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[\]]*\])")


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
