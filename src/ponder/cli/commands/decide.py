"""Find the policy of maximum expected utility."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ponder.cli.options import add_evidence, add_exact, add_memory, add_model, load_model, read_premise
from ponder.cli.reports import add_names, add_report, deliver, read_names, read_setting
from ponder.errors import QuestionError
from ponder.render import derivation_formats


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_evidence(parser)
    add_exact(parser)
    add_names(parser, "--learning", "give the value of learning these only")
    parser.add_argument(
        "--vary", metavar="NAME=V1,V2,...", help="decide again for each value of one of the model's constants"
    )
    parser.add_argument("--explain", action="store_true", help="show the derivation instead of the report")
    parser.add_argument("--format", choices=derivation_formats(), help="of the derivation")
    add_report(parser)
    add_memory(parser)


def run(arguments: Namespace) -> None:
    wants_derivation = arguments.explain or arguments.format
    if wants_derivation and (arguments.vary or arguments.html):
        raise QuestionError("a derivation goes with neither --vary nor --html", hint="ask for one at a time")
    model = load_model(arguments)
    given = read_premise(model, arguments)
    if arguments.vary:
        name, values = read_setting(arguments.vary, "--vary", "missed_flight=100,1000")
        deliver(model.vary(name, values, given, exact=arguments.exact), arguments)
        return
    decision = model.decide(given, exact=arguments.exact, learning=read_names(model.spec, arguments.learning))
    if wants_derivation:
        print(decision.derivation.render(arguments.format or ("json" if arguments.json else "text")))
    else:
        deliver(decision, arguments)
