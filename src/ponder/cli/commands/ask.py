"""Answer questions on a model: those given here, or else those in its file."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ponder.cli import options
from ponder.cli.output import distribution_rows, print_json, print_table, printable, say
from ponder.core.expressions import Question, show, show_name
from ponder.errors import QuestionError
from ponder.render import FORMATS, derivation_formats

if TYPE_CHECKING:
    from ponder import Answer, Model


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("questions", metavar="QUESTION", nargs="*", help='such as "P(a or b | c)"')
    options.add_evidence(parser)
    options.add_exact(parser)
    parser.add_argument("--explain", action="store_true", help="show the derivation that reads best")
    parser.add_argument("--detail", action="store_true", help="leave nothing out of the derivation")
    parser.add_argument("--format", choices=derivation_formats(), help="write the derivation in this form")
    parser.add_argument("--method", metavar="NAME", help="force the first step, such as cases or bayes")
    parser.add_argument("--on", metavar="VARIABLE", action="append", help="for cases and sample-partial")
    parser.add_argument("--compare", action="store_true", help="set every method side by side")
    parser.add_argument("--samples", metavar="N", type=int, help="how many samples an estimate takes")
    parser.add_argument("--seed", metavar="N", type=int, help="make an estimate repeatable")
    options.add_json(parser)
    options.add_memory(parser)
    options.add_scheduler(parser, "query_scheduler")


def run(arguments: Namespace) -> None:
    if arguments.compare and (arguments.method or arguments.format or arguments.on):
        raise QuestionError("--compare tries every method, so it takes no --method, --on or --format")
    model = options.load_model(arguments)
    premise = options.read_premise(model, arguments)
    questions = [model.question(text, premise) for text in arguments.questions or _own_questions(model)]
    if len(questions) > 1 and arguments.format in FORMATS and FORMATS[arguments.format].is_whole_file:
        raise QuestionError(f"--format {arguments.format} writes one document", hint="ask one question")
    shows_work = arguments.explain or arguments.detail or arguments.format is not None
    settings = {"exact": arguments.exact, "samples": arguments.samples, "seed": arguments.seed}
    for place, question in enumerate(questions):
        is_block = (
            shows_work or arguments.compare or "distribution" in (question.kind, questions[place - 1].kind)
        )
        if place and is_block and not arguments.json and arguments.format != "json":
            print()
        if arguments.compare:
            _compare(model, question, arguments.json, settings)
            continue
        answer = model.ask(question, explain=shows_work, method=arguments.method, on=arguments.on, **settings)
        _show(answer, arguments, shows_work)
        if answer.note:
            say(f"note: {answer.note}")


def _own_questions(model: Model) -> tuple[str, ...]:
    if not model.questions:
        example = f'add one, such as "P({show_name(model.variables[0])})"' if model.variables else ""
        raise QuestionError("there is no question, here or in the model's file", hint=example)
    return model.questions


def _compare(model: Model, question: Question, as_json: bool, settings: dict) -> None:
    comparison = model.compare(question, **settings)
    if as_json:
        for row in comparison.as_json():
            print_json({"question": str(question), **row})
    else:
        print(printable(comparison))


def _show(answer: Answer, arguments: Namespace, shows_work: bool) -> None:
    if arguments.json:
        import json

        worked = {"derivation": json.loads(answer.derivation.render("json"))} if shows_work else {}
        print_json(answer.as_json() | worked)
    elif shows_work:
        print(
            printable(answer.derivation.render(arguments.format or "text", detail=arguments.detail)).rstrip()
        )
    elif answer.question.kind == "distribution":
        print(printable(answer.question) + (f" ({answer.kind})" if answer.kind != "exact" else ""))
        headings = [*map(show, answer.question.targets), "probability", ""]
        print_table(headings, distribution_rows(answer.distribution))
    else:
        print(printable(answer))
