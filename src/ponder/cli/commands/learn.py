"""Learn a model's tables from a file of cases."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

import ponder
from ponder.analysis.learn.settings import DEFAULTS
from ponder.cli.options import add_evidence, add_memory, add_model, load_model, read_premise
from ponder.cli.output import say
from ponder.cli.reports import add_names, add_report, deliver, read_names
from ponder.errors import PonderError


def configure(parser: ArgumentParser) -> None:
    add_model(parser, optional=True)
    parser.add_argument("cases", metavar="CASES", help="a CSV or Parquet file")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="the model file to write")
    parser.add_argument("--naive-bayes", metavar="COLUMN", help="with no MODEL: this column causes the rest")
    add_evidence(parser)
    add_names(parser, "--only", "learn these tables, and keep the rest")
    add_names(parser, "--ignore", "columns that are no evidence", "COLUMN")
    parser.add_argument("--weight", metavar="COLUMN", help="the column that says how much each row counts")
    parser.add_argument(
        "--missing",
        metavar="MARK",
        nargs="*",
        action="extend",
        help="cells that mean unobserved; for naive Bayes, in place of NA, ? and the like",
    )
    parser.add_argument(
        "--match-case", action=BooleanOptionalAction, help="for naive Bayes: whether Aa and aa are two states"
    )
    parser.add_argument(
        "--every-row", action="store_true", help="for naive Bayes: no row is a total or a second header"
    )
    for name, words in (
        ("prior", "added to every count; 0 for maximum likelihood"),
        ("iterations", "the most that EM may take"),
        ("tolerance", "EM stops once no expected count moves by this much per case"),
        ("seed", "of EM's starting point"),
    ):
        default = getattr(DEFAULTS, name)
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{words} ({default:g})")
    add_report(parser)
    add_memory(parser)


def run(arguments: Namespace) -> None:
    if (arguments.model is None) == (arguments.naive_bayes is None):
        raise PonderError(
            "give either a model or --naive-bayes",
            hint="ponder learn MODEL CASES -o OUT, or ponder learn CASES --naive-bayes COLUMN -o OUT",
        )
    settings = {name: getattr(arguments, name) for name in (*DEFAULTS._fields, "weight")}
    settings["ignore"] = arguments.ignore or ()
    if arguments.model is None:
        if arguments.given or arguments.evidence or arguments.only or arguments.read:
            raise PonderError("--given, --evidence, --only and --read need a model")
        settings |= {name: getattr(arguments, name) for name in ("missing", "match_case", "every_row")}
        learnt = ponder.Model.naive_bayes(arguments.cases, arguments.naive_bayes, **settings)
    else:
        if arguments.match_case is not None or arguments.every_row:
            raise PonderError("--match-case and --every-row are for --naive-bayes; a model has its states")
        settings["missing"] = arguments.missing or ()
        model = load_model(arguments)
        only = read_names(model.spec, arguments.only)
        learnt = model.learn(arguments.cases, given=read_premise(model, arguments), only=only, **settings)
    for notice in (*learnt.spec.notices, *learnt.save(arguments.output)):
        say(f"note: {notice}")
    assert learnt.learning is not None
    deliver(learnt.learning, arguments)
    say(f"wrote {arguments.output}")
