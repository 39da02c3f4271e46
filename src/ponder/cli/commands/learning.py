"""The command that learns a model's tables, or a whole model, from a data set."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from typing import Any

import ponder
from ponder.analysis.learn.settings import DEFAULTS
from ponder.cli import options
from ponder.cli.output import say
from ponder.errors import PonderError
from ponder.formats.registry import format_by_name

_NEED_A_MODEL = ("given", "evidence", "only", "read", "experience", "sequence")
_SHAPE_A_NETWORK = ("target", "structure", "require", "forbid", "bins", "bootstrap")
_READ_STATES = ("match_case", "every_row")


def configure_learn(parser: ArgumentParser) -> None:
    options.add_model(parser, optional=True)
    parser.add_argument("cases", metavar="CASES", help="a CSV, Excel or Parquet file")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="the model file to write")
    parser.add_argument(
        "--naive-bayes", metavar="COLUMN", help="in place of MODEL: make this column the parent of all others"
    )
    parser.add_argument("--target", metavar="COLUMN", help="with no MODEL: the column to be predicted")
    parser.add_argument(
        "--structure",
        metavar="KIND",
        help="search, tree, forest or naive (default: what predicts best, or search)",
    )
    options.add_names(parser, "--require", "links that the network must have", "PARENT:CHILD")
    options.add_names(parser, "--forbid", "links that it may not have", "PARENT:CHILD")
    options.add_names(
        parser, "--bins", "a number of bins; or COLUMN=NUMBER, COLUMN=EDGE,EDGE or COLUMN=none", "BINS"
    )
    parser.add_argument(
        "--bootstrap",
        metavar="N",
        type=int,
        help="resamples for each link's confidence (100 on a small table)",
    )
    options.add_evidence(parser)
    options.add_names(parser, "--only", "learn these tables, and keep the rest")
    options.add_names(parser, "--ignore", "columns to leave out", "COLUMN")
    parser.add_argument(
        "--sequence", metavar="COLUMN", help="where rows are steps: the column that tells the sequences apart"
    )
    parser.add_argument("--weight", metavar="COLUMN", help="the column that says how much each row counts")
    parser.add_argument(
        "--missing",
        metavar="MARK",
        nargs="*",
        action="extend",
        help="cells that mean unobserved; with no MODEL, in place of NA, ? and the like",
    )
    parser.add_argument(
        "--match-case", action=BooleanOptionalAction, help="with no MODEL: whether Aa and aa are two states"
    )
    parser.add_argument(
        "--every-row",
        action="store_true",
        help="with no MODEL: count even rows that look like totals or headers",
    )
    for name, words in (
        ("prior", "a pseudo-count added to every count; 0 for maximum likelihood"),
        ("iterations", "the most iterations that EM may take"),
        ("tolerance", "EM stops once no expected count moves by this much per case"),
        ("seed", "the seed of the search, and of EM's starting point"),
    ):
        default = getattr(DEFAULTS, name)
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{words} ({default:g})")
    parser.set_defaults(prior=None)
    parser.add_argument(
        "--experience",
        metavar="N",
        type=float,
        help="count each row of MODEL's tables as N cases, with no --prior",
    )
    options.add_report(parser)
    options.add_memory(parser)


def _refuse(arguments: Namespace, names: Sequence[str], reason: str) -> None:
    for name in names:
        if getattr(arguments, name) not in (None, []) and (name != "every_row" or arguments.every_row):
            raise PonderError(f"--{name.replace('_', '-')} {reason}")


def _link(text: str) -> tuple[str, str]:
    ends = text.split("->" if "->" in text else ":")
    if len(ends) != 2:
        hint = 'write PARENT:CHILD, or "PARENT -> CHILD" if a name has a colon'
        raise PonderError(f"{text} is not a link", hint=hint)
    return ends[0].strip(), ends[1].strip()


def _bins(texts: Sequence[str]) -> int | dict[str, int | list[float] | None] | None:
    if len(texts) == 1 and texts[0].isdecimal():
        return int(texts[0])
    bins: dict[str, int | list[float] | None] = {}
    for text in texts:
        name, _, choice = (part.strip() for part in text.rpartition("="))
        try:
            is_word = choice.lower() == "none"
            edges = [] if is_word else [float(edge) for edge in choice.removesuffix(",").split(",")]
        except ValueError:
            name = ""
        if not name:
            hint = (
                "write one number, or for each column age=4, age=18,65 or age=none; a single edge is age=18,"
            )
            raise PonderError(f"--bins cannot read {text}", hint=hint)
        bins[name] = int(choice) if choice.isdecimal() else edges or None
    return bins or None


def _learnt(arguments: Namespace) -> ponder.Model:
    settings: dict[str, Any] = {name: getattr(arguments, name) for name in (*DEFAULTS._fields, "weight")}
    if arguments.prior is None:
        del settings["prior"]
    settings["ignore"] = arguments.ignore or ()
    if arguments.model is not None:
        if arguments.naive_bayes is not None:
            raise PonderError("give either a model or --naive-bayes")
        _refuse(arguments, (*_SHAPE_A_NETWORK, *_READ_STATES), "works only without a model")
        model = options.load_model(arguments)
        given, only = options.read_premise(model, arguments), options.read_names(model.spec, arguments.only)
        settings |= {"experience": arguments.experience or 0, "sequence": arguments.sequence}
        return model.learn(
            arguments.cases, given=given, only=only, missing=arguments.missing or (), **settings
        )
    if format_by_name(arguments.cases) not in (None, "csv"):
        raise PonderError(
            f"{arguments.cases} is a model, so the cases are missing", hint="ponder learn MODEL CASES -o OUT"
        )
    _refuse(arguments, _NEED_A_MODEL, "needs a model")
    settings |= {name: getattr(arguments, name) for name in ("missing", *_READ_STATES)}
    if arguments.naive_bayes is not None:
        _refuse(
            arguments, _SHAPE_A_NETWORK, "does not go with --naive-bayes: use --target and --structure naive"
        )
        return ponder.Model.naive_bayes(arguments.cases, arguments.naive_bayes, **settings)
    return ponder.Model.from_cases(
        arguments.cases,
        arguments.target,
        structure=arguments.structure,
        require=map(_link, arguments.require or ()),
        forbid=map(_link, arguments.forbid or ()),
        bins=_bins(arguments.bins or ()),
        bootstrap=arguments.bootstrap,
        **settings,
    )


def run_learn(arguments: Namespace) -> None:
    """Learn a model's tables from a file of cases. With no model, learn bins and links too."""
    learnt = _learnt(arguments)
    for notice in (*learnt.spec.notices, *learnt.save(arguments.output)):
        say(f"note: {notice}")
    assert learnt.learning is not None
    options.deliver(learnt.learning, arguments)
    say(f"wrote {arguments.output}")
