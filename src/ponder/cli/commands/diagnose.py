"""Report what each finding did, what to test next, and which parameters matter."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from fractions import Fraction

from ponder.cli.options import add_evidence, add_memory, add_model, load_model, read_premise
from ponder.cli.reports import add_names, add_report, deliver, read_names, read_setting
from ponder.errors import QuestionError


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("target", metavar="TARGET", help="a variable or a proposition")
    add_evidence(parser)
    add_names(parser, "--tests", "the variables that could be tested (default: all)")
    add_names(parser, "--cost", "what testing a variable costs (default: 1)", "VARIABLE=COST")
    parser.add_argument("--costs", metavar="FILE", help="a CSV file with the columns variable and cost")
    parser.add_argument("--top", metavar="K", type=int, default=10, help="tests and parameters to show")
    add_report(parser)
    add_memory(parser)


def _costs_in_file(path: str) -> dict[str, Fraction]:
    from ponder.formats.spreadsheet import open_sheet

    with open_sheet(path, expected=("variable", "cost")) as sheet:
        names, costs = sheet.find("variable"), sheet.find("cost")
        if names is None or costs is None:
            raise sheet.error("the columns variable and cost are needed", sheet.header_line)
        found: dict[str, Fraction] = {}
        for line, cells in sheet.rows():
            cost = sheet.number(cells[costs], line)
            if found.setdefault(cells[names], cost) != cost:
                raise sheet.error(f"{cells[names]} has two costs", line)
        return found


def _cost(text: str) -> tuple[str, Fraction]:
    name, numbers = read_setting(text, "--cost", "xray=25")
    if len(numbers) > 1:
        raise QuestionError(f"--cost {text} has several numbers", hint="write a decimal with a point")
    return name, Fraction(numbers[0])


def run(arguments: Namespace) -> None:
    model = load_model(arguments)
    costs = _costs_in_file(arguments.costs) if arguments.costs else {}
    diagnosis = model.diagnose(
        arguments.target,
        read_premise(model, arguments),
        costs=costs | dict(map(_cost, arguments.cost or ())),
        tests=read_names(model.spec, arguments.tests),
        top=arguments.top,
    )
    deliver(diagnosis, arguments)
