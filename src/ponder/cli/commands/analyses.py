"""The commands that analyse a model, or apply it to a data set."""

from __future__ import annotations

import csv
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import ponder
from ponder.cli import options
from ponder.cli.output import print_table, say
from ponder.core.documents.labels import counted
from ponder.errors import QuestionError
from ponder.render import derivation_formats
from ponder.render.reports import figure

_MOST_ROWS_ALIGNED = 1000


def configure_likeliest(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_evidence(parser)
    options.add_names(
        parser, "--over", "choose the states of these only, and sum out the rest (marginal MAP)"
    )
    parser.add_argument("-k", "--top", metavar="K", type=int, default=1, help="list the K likeliest")
    parser.add_argument("--explain", action="store_true", help="show the Viterbi recursion along a chain")
    parser.add_argument("--format", choices=derivation_formats(), help="write the derivation in this form")
    options.add_report(parser)
    options.add_memory(parser)


def run_likeliest(arguments: Namespace) -> None:
    """Find the most probable explanations of the evidence."""
    model = options.load_model(arguments)
    over = options.read_names(model.spec, arguments.over)
    wants_derivation = arguments.explain or arguments.format
    if wants_derivation and (arguments.top > 1 or arguments.html):
        raise QuestionError(
            "a derivation cannot be combined with --top or --html", hint="ask for one at a time"
        )
    best = model.most_likely(options.read_premise(model, arguments), over, top=arguments.top)
    if wants_derivation:
        print(best.derivation.render(arguments.format or ("json" if arguments.json else "text")))
    else:
        options.deliver(best, arguments)


def configure_decide(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_evidence(parser)
    options.add_exact(parser)
    options.add_names(parser, "--learning", "give the value of information for these variables only")
    parser.add_argument("-o", "--output", metavar="OUT", help="save the model that follows the best policy")
    parser.add_argument(
        "--vary", metavar="NAME=V1,V2,...", help="decide again for each value of one of the model's constants"
    )
    parser.add_argument("--explain", action="store_true", help="show the derivation instead of the report")
    parser.add_argument("--format", choices=derivation_formats(), help="write the derivation in this form")
    options.add_report(parser)
    options.add_memory(parser)


def run_decide(arguments: Namespace) -> None:
    """Find the policy of maximum expected utility."""
    wants_derivation = arguments.explain or arguments.format
    if wants_derivation and (arguments.vary or arguments.html):
        raise QuestionError(
            "a derivation cannot be combined with --vary or --html", hint="ask for one at a time"
        )
    if arguments.vary and arguments.output:
        raise QuestionError("--vary finds several policies, so it takes no --output")
    model = options.load_model(arguments)
    given = options.read_premise(model, arguments)
    if arguments.vary:
        name, values = options.read_setting(arguments.vary, "--vary", "missed_flight=100,1000")
        options.deliver(model.vary(name, values, given, exact=arguments.exact), arguments)
        return
    decision = model.decide(
        given, exact=arguments.exact, learning=options.read_names(model.spec, arguments.learning)
    )
    if arguments.output:
        for notice in decision.model.save(arguments.output):
            say(f"note: {notice}")
        say(f"wrote {arguments.output}")
    if wants_derivation:
        print(decision.derivation.render(arguments.format or ("json" if arguments.json else "text")))
    else:
        options.deliver(decision, arguments)


def configure_diagnose(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("target", metavar="TARGET", help="a variable or a proposition")
    options.add_evidence(parser)
    options.add_names(parser, "--tests", "the variables that could be tested (default: all)")
    options.add_names(parser, "--cost", "what testing a variable costs (default: 1)", "VARIABLE=COST")
    parser.add_argument("--costs", metavar="FILE", help="a CSV file with the columns variable and cost")
    parser.add_argument(
        "--top", metavar="K", type=int, default=10, help="how many tests and parameters to show"
    )
    options.add_report(parser)
    options.add_memory(parser)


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
    name, numbers = options.read_setting(text, "--cost", "xray=25")
    if len(numbers) > 1:
        raise QuestionError(f"--cost {text} has several numbers", hint="write a decimal with a point")
    return name, Fraction(numbers[0])


def run_diagnose(arguments: Namespace) -> None:
    """Report what each finding did, what to test next, and which parameters matter."""
    model = options.load_model(arguments)
    costs = _costs_in_file(arguments.costs) if arguments.costs else {}
    diagnosis = model.diagnose(
        arguments.target,
        options.read_premise(model, arguments),
        costs=costs | dict(map(_cost, arguments.cost or ())),
        tests=options.read_names(model.spec, arguments.tests),
        top=arguments.top,
    )
    options.deliver(diagnosis, arguments)


def configure_importance(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("event", metavar="EVENT", nargs="?", help="a proposition (default: the top event)")
    options.add_evidence(parser)
    options.add_report(parser)
    options.add_memory(parser)


def run_importance(arguments: Namespace) -> None:
    """Rank the causes of an event by Birnbaum, Fussell-Vesely, risk achievement and risk reduction worth."""
    model = options.load_model(arguments)
    options.deliver(model.importance(arguments.event, options.read_premise(model, arguments)), arguments)


def configure_score(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("cases", metavar="CASES", help="a CSV, Excel or Parquet file")
    add_scoring(parser, "a variable", "each case's probability")
    options.add_evidence(parser)
    options.add_scheduler(parser)
    options.add_memory(parser)


def add_scoring(parser: ArgumentParser, target: str, probability: str) -> None:
    """The arguments that `score` and `follow` share."""
    parser.add_argument(
        "targets", metavar="TARGET", nargs="*", default=[], help=f"{target}, a proposition or E(...)"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .csv, .tsv, .jsonl or .parquet file; else standard output"
    )
    parser.add_argument(
        "--log-probability", action="store_true", help=f"add the natural logarithm of {probability}"
    )
    options.add_names(parser, "--keep", "columns to copy to the output, and not use as evidence", "COLUMN")
    parser.add_argument(
        "--fill-blanks", action="store_true", help="use a target's own column as evidence too"
    )
    options.add_names(parser, "--missing", "further cells that mean unobserved", "MARK")
    options.add_json(parser)


def _print_aligned(path: Path, tally: ponder.RowCounts) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        for place in range(tally.passed, len(header)):
            if row[place].strip("-")[:1].isdigit() and not header[place].startswith("likeliest("):
                row[place] = figure(float(row[place]))
    print_table(header, rows, labels=tally.passed)


def write_rows(
    write: Callable[[str | Path], ponder.RowCounts], arguments: Namespace, noun: str
) -> ponder.RowCounts:
    """Have a table written to the `output` file, or else print it."""
    if arguments.output not in (None, "-"):
        tally = write(arguments.output)
        say(f"wrote {counted(tally.rows, noun)} to {arguments.output}")
        return tally
    # Through a file, so that a fault in a late row leaves no part of a table in a pipe.
    with TemporaryDirectory() as folder:
        tally = write(spool := Path(folder, "scores.csv"))
        if sys.stdout.isatty() and not arguments.json and tally.rows <= _MOST_ROWS_ALIGNED:
            _print_aligned(spool, tally)
        else:
            with spool.open(encoding="utf-8", newline="") as file:
                shutil.copyfileobj(file, sys.stdout)
    return tally


def run_score(arguments: Namespace) -> None:
    """Give the posteriors of some targets for every row of a file of cases."""
    model = options.load_model(arguments)

    def write(path: str | Path) -> ponder.RowCounts:
        return model.score_file(
            arguments.cases,
            path,
            arguments.targets,
            given=options.read_premise(model, arguments),
            log_probability=arguments.log_probability,
            keep=arguments.keep or (),
            fill_blanks=arguments.fill_blanks,
            missing=arguments.missing or (),
            client=arguments.scheduler,
            as_json=arguments.json,
        )

    tally = write_rows(write, arguments, "case")
    if tally.impossible:
        say(f"{tally.impossible:,} of {counted(tally.rows, 'case')} cannot happen: see the column impossible")
