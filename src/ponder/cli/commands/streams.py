"""The command that follows a process through a table of readings."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

from ponder.analysis.score.results import print_scores, write_scores
from ponder.analysis.streams.job import FollowJob, FollowRequest
from ponder.analysis.streams.timeline import timeline_of
from ponder.cli import options
from ponder.cli.commands.analyses import write_rows
from ponder.formats.datasets.sources import open_standard_input, open_table


def configure_follow(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "readings",
        metavar="READINGS",
        help="a CSV or Parquet file with a row for each step, or - for standard input",
    )
    parser.add_argument(
        "targets", metavar="TARGET", nargs="*", help="a family's name, a proposition or E(...)"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .csv, .tsv, .jsonl or .parquet file; else standard output"
    )
    parser.add_argument("--smooth", action="store_true", help="answer each step given the later readings too")
    parser.add_argument(
        "--likeliest", action="store_true", help="give the targets' values on the likeliest path"
    )
    parser.add_argument("--sequence", metavar="COLUMN", help="the column that tells several sequences apart")
    parser.add_argument(
        "--log-probability",
        action="store_true",
        help="add the logarithm of each row's probability, given the earlier rows",
    )
    options.add_names(parser, "--keep", "columns to copy to the output, and not use as readings", "COLUMN")
    parser.add_argument(
        "--fill-blanks", action="store_true", help="use a target's own column as readings too"
    )
    options.add_names(parser, "--missing", "further cells that mean unobserved", "MARK")
    options.add_json(parser)


def run_follow(arguments: Namespace) -> None:
    """Give the posteriors of some targets at every step of a process, from a row of readings for each."""
    timeline = timeline_of(options.load_model(arguments).spec)
    request = FollowRequest(
        **{name: value for name in FollowRequest._fields if (value := getattr(arguments, name)) is not None}
    )
    is_live = arguments.readings == "-"
    with (
        open_standard_input(timeline.columns)
        if is_live
        else open_table(arguments.readings, timeline.columns) as table
    ):
        job = FollowJob(timeline, table, request)
        if is_live and arguments.output in (None, "-"):
            print_scores(job, arguments.json)
        else:
            write_rows(partial(write_scores, job, as_json=arguments.json), arguments, "step")
