"""The options of `ponder study`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ponder.cli.options import add_json, add_scheduler

_STEPS = {
    "new": "write the settings, 26 ponds and their contact sheet",
    "check": "verify the settings and the ponds' categories, and redraw the contact sheet",
    "serve": "run the experiment for browsers",
    "backup": "copy the database to a file that only you can read",
    "export": "write the responses as a trials file",
    "simulate": "run process models through the experiment",
    "analyze": "do the paper's analysis, and write a report",
    "fit": "find which strategy each person used",
    "power": "find what the design can show, and with how many people",
}
_MODELS = (
    "complete, partial, prior, figure, left, top, axis, toolbox, bayesian, noisy, fifty, guess or neglect;"
    " with parameters as in toolbox:m=5,double=0.8; or a mixture, as in 0.3*toolbox+0.7*complete"
)


def configure_study(parser: ArgumentParser) -> None:
    """Options that are left out stay None, so that the defaults are the Python functions' own."""
    choices = parser.add_subparsers(dest="step", metavar="STEP", required=True)
    steps = {name: choices.add_parser(name, help=words, description=words) for name, words in _STEPS.items()}
    for step in steps.values():
        step.add_argument("folder", metavar="DIR", type=Path, help="the study's folder")
    steps["new"].add_argument("--gold-shown", action="store_true", help="show the gold beetle in each trial")
    _configure_running(steps["serve"], steps["backup"], steps["export"])
    _configure_simulating(steps["simulate"], steps["power"])
    for name in ("analyze", "fit"):
        steps[name].add_argument("trials", metavar="TRIALS.csv", type=Path, help="a trials file")
        steps[name].add_argument("--keep-all", action="store_true", help="exclude nobody by the catch trials")
    steps["fit"].add_argument(
        "--alone", action="store_true", help="fit each person without regard to the others"
    )
    for name in ("fit", "power"):
        steps[name].add_argument(
            "--strategies",
            metavar="NAME,...",
            type=lambda text: text.replace(",", " ").split(),
            help="the strategies to compare, or all (default complete,partial,toolbox,bayesian,fifty,guess)",
        )
    for name in ("simulate", "analyze", "fit", "power"):
        steps[name].add_argument(
            "-o", "--output", metavar="FOLDER", type=Path, help=f"where files go (default DIR/results/{name})"
        )
        steps[name].add_argument("--no-figures", action="store_true", help="write no figures and no report")
        add_json(steps[name])


def _configure_running(serve: ArgumentParser, backup: ArgumentParser, export: ArgumentParser) -> None:
    serve.add_argument("--host", help="the address to listen on (default 127.0.0.1, this computer only)")
    serve.add_argument("--port", metavar="N", type=int, help="default 8800; 0 takes any free port")
    serve.add_argument(
        "--jspsych", metavar="FOLDER", help="an npm install of jsPsych (default: npm fetches it once)"
    )
    backup.add_argument("-o", "--output", metavar="FILE", help="default: a new file in DIR/backups")
    export.add_argument("-o", "--output", metavar="OUT.csv", help="default: standard output")
    export.add_argument(
        "--ids", action="store_true", help="keep recruitment ids and the times of consent and responses"
    )
    export.add_argument("--ponds", metavar="FOLDER", help="also write the ponds as they were shown")


def _configure_simulating(simulate: ArgumentParser, power: ArgumentParser) -> None:
    simulate.add_argument(
        "--model",
        action="append",
        help=f"{_MODELS}. Repeat it to compare, or say all (default complete:m=8 and partial:m=3)",
    )
    simulate.add_argument("--people", metavar="N", type=int, help="people in each experiment (default 20)")
    simulate.add_argument("--trials", metavar="OUT.csv", help="simulate one experiment, and write its trials")
    power.add_argument("--model", help=f"the people: {_MODELS} (default toolbox+complete:m=6)")
    power.add_argument(
        "--people", metavar="N,...", type=whole_numbers, help="the sizes to try (default 4 to 120)"
    )
    power.add_argument("--alpha", type=float, help="the level of the one-sided tests (default 0.05)")
    power.add_argument("--target", type=float, help="the power to reach (default 0.8)")
    power.add_argument(
        "--exclusion", type=float, help="the share lost to catch trials (default the paper's 0.44)"
    )
    power.add_argument(
        "--people-per-strategy", metavar="N", type=int, help="people simulated to test recovery (default 200)"
    )
    for step, runs, noise, rounding, lapse in (simulate, 1000, 0, "none", 0.0), (power, 500, 4, "5", 0.02):
        step.add_argument(
            "--experiments", metavar="N", type=int, help=f"how many to simulate (default {runs})"
        )
        step.add_argument(
            "--noise", metavar="SD", type=float, help=f"noise added to estimates (default {noise})"
        )
        step.add_argument(
            "--rounding", metavar="STEP", type=int, help=f"round ratings to this (default {rounding})"
        )
        step.add_argument(
            "--lapse", metavar="P", type=float, help=f"the chance of a guess (default {lapse:g})"
        )
        step.add_argument("--seed", metavar="N", type=int, help="make the simulation repeatable (default 0)")
        add_scheduler(step)


def whole_numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def run_study(arguments: Namespace) -> None:
    """Design, run, simulate and analyse the pond experiment."""
    from ponder.cli.commands import study_steps

    getattr(study_steps, arguments.step)(arguments)
