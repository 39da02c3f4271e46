"""The command that measures how well a model predicts."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli import options


def configure_evaluate(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("cases", metavar="CASES", help="a CSV, Excel or Parquet file")
    parser.add_argument("target", metavar="TARGET", help="the variable to predict; its column has the truth")
    parser.add_argument(
        "--folds", metavar="K", type=int, help="cross-validate: learn the model again K times"
    )
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="deal the cases into other folds")
    options.add_names(parser, "--ignore", "columns not to use as evidence", "COLUMN")
    parser.add_argument("--weight", metavar="COLUMN", help="the column that says how much each row counts")
    options.add_names(parser, "--missing", "further cells that mean unobserved", "MARK")
    options.add_report(parser)
    options.add_memory(parser)


def run_evaluate(arguments: Namespace) -> None:
    """Measure how well a model predicts one column of a file of cases from the others."""
    report = options.load_model(arguments).evaluate(
        arguments.cases,
        arguments.target,
        folds=arguments.folds,
        seed=arguments.seed,
        weight=arguments.weight,
        ignore=arguments.ignore or (),
        missing=arguments.missing or (),
    )
    options.deliver(report, arguments)
