"""The command that follows a process through a table of readings."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

from ponder.analysis.score.results import print_scores, write_scores
from ponder.analysis.streams.job import FollowJob, FollowRequest
from ponder.analysis.streams.timeline import timeline_of
from ponder.cli import options
from ponder.cli.commands.analyses import add_scoring, write_rows
from ponder.formats.datasets.sources import open_standard_input, open_table


def configure_follow(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("readings", metavar="READINGS", help="a table of steps, or - for standard input")
    add_scoring(parser, "a family's name", "each row's probability, given the earlier rows")
    parser.add_argument("--smooth", action="store_true", help="answer each step given the later readings too")
    parser.add_argument("--likeliest", action="store_true", help="give the values on the likeliest path")
    parser.add_argument("--sequence", metavar="COLUMN", help="the column that tells several sequences apart")


def run_follow(arguments: Namespace) -> None:
    """Give the posteriors of some targets at every step of a process, from a row of readings for each."""
    timeline = timeline_of(options.load_model(arguments).spec)
    given = {name: value for name in FollowRequest._fields if (value := getattr(arguments, name)) is not None}
    request, is_live, spec = FollowRequest(**given), arguments.readings == "-", timeline.columns
    with open_standard_input(spec) if is_live else open_table(arguments.readings, spec) as table:
        job = FollowJob(timeline, table, request, is_live)
        if is_live and arguments.output in (None, "-"):
            print_scores(job, arguments.json)
        else:
            write_rows(partial(write_scores, job, as_json=arguments.json), arguments, "step")
