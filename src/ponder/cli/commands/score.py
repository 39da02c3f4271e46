"""Give the posteriors of some targets for every row of a file of cases."""

from __future__ import annotations

import csv
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from ponder.analysis.score.results import RowCounts
from ponder.cli.options import (
    add_evidence,
    add_json,
    add_memory,
    add_model,
    add_scheduler,
    load_model,
    read_premise,
)
from ponder.cli.output import print_table, say
from ponder.cli.reports import add_names
from ponder.core.documents.labels import counted
from ponder.render.reports import figure

_MOST_ROWS_ALIGNED = 1000


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("cases", metavar="CASES", help="a CSV or Parquet file")
    parser.add_argument("targets", metavar="TARGET", nargs="*", help="a variable, a proposition or E(...)")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .csv, .tsv, .jsonl or .parquet file; else standard output"
    )
    add_evidence(parser)
    parser.add_argument(
        "--log-probability", action="store_true", help="add each case's own, as a natural log"
    )
    add_names(parser, "--keep", "columns to pass through as no evidence, whatever their names", "COLUMN")
    parser.add_argument(
        "--fill-blanks", action="store_true", help="take a target's own column as evidence, not as the truth"
    )
    add_names(parser, "--missing", "further cells that mean unobserved", "MARK")
    add_json(parser)
    add_scheduler(parser)
    add_memory(parser)


def _print_aligned(path: Path, tally: RowCounts) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        for place in range(tally.passed, len(header)):
            if row[place].strip("-")[:1].isdigit():
                row[place] = figure(float(row[place]))
    print_table(header, rows, labels=tally.passed)


def run(arguments: Namespace) -> None:
    model = load_model(arguments)

    def write(path: str | Path) -> RowCounts:
        return model.score_file(
            arguments.cases,
            path,
            arguments.targets,
            given=read_premise(model, arguments),
            log_probability=arguments.log_probability,
            keep=arguments.keep or (),
            fill_blanks=arguments.fill_blanks,
            missing=arguments.missing or (),
            client=arguments.scheduler,
            as_json=arguments.json,
        )

    if arguments.output not in (None, "-"):
        tally = write(arguments.output)
        say(f"wrote {counted(tally.rows, 'case')} to {arguments.output}")
    else:
        # Through a file, so that a fault in a late row leaves no part of a table in a pipe.
        with TemporaryDirectory() as folder:
            tally = write(spool := Path(folder, "scores.csv"))
            if sys.stdout.isatty() and not arguments.json and tally.rows <= _MOST_ROWS_ALIGNED:
                _print_aligned(spool, tally)
            else:
                with spool.open(encoding="utf-8", newline="") as file:
                    shutil.copyfileobj(file, sys.stdout)
    if tally.impossible:
        say(f"{tally.impossible:,} of {counted(tally.rows, 'case')} cannot happen: see the column impossible")
