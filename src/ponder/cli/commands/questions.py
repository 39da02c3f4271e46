"""The commands that ask a model questions, and that check the answers."""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser, Namespace

import ponder
from ponder.api.derived_answers import TableAnswer
from ponder.cli import options
from ponder.cli.output import distribution_rows, print_json, print_table, printable, say
from ponder.core.expressions import show_name, state_label
from ponder.core.expressions.spellings import Spellings, spelled
from ponder.core.numbers.numerals import fraction_text
from ponder.errors import QuestionError, listing
from ponder.render import FORMATS, derivation_formats

NOT_VERIFIED = 1
_ROWS_AT_ONCE = 20_000


def configure_ask(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "questions", metavar="QUESTION", nargs="*", default=[], help='such as "P(a or b | c)"'
    )
    options.add_evidence(parser)
    options.add_exact(parser)
    parser.add_argument(
        "--best-policy", action="store_true", help="suppose that every choice is made optimally"
    )
    options.add_names(parser, "--in-terms-of", "constants, or entries of tables, to leave as symbols", "NAME")
    parser.add_argument("--explain", action="store_true", help="show the derivation that reads best")
    parser.add_argument("--detail", action="store_true", help="leave nothing out of the derivation")
    parser.add_argument("--format", choices=derivation_formats(), help="write the derivation in this form")
    parser.add_argument("--method", metavar="NAME", help="force the first step, such as bayes or eliminate")
    parser.add_argument(
        "--on",
        metavar="VARIABLE",
        action="append",
        help="a variable for the method cases to condition on, or for sample-partial to draw",
    )
    parser.add_argument("--compare", action="store_true", help="set every method side by side")
    parser.add_argument("--samples", metavar="N", type=int, help="how many samples an estimate takes")
    parser.add_argument("--seed", metavar="N", type=int, help="make an estimate repeatable")
    options.add_json(parser)
    options.add_memory(parser)
    options.add_scheduler(parser, "query_scheduler")


def run_ask(arguments: Namespace) -> None:
    """Answer questions on a model: those given here, or else those in its file."""
    if arguments.compare and (arguments.method or arguments.format or arguments.on):
        raise QuestionError("--compare tries every method, so it takes no --method, --on or --format")
    if arguments.compare and arguments.in_terms_of:
        raise QuestionError("--compare sets numbers side by side, so it takes no --in-terms-of")
    model = options.load_model(arguments)
    if arguments.best_policy:
        model = model.decide().model
    premise = options.read_premise(model, arguments)
    questions = [model.question(text, premise) for text in arguments.questions or _own_questions(model)]
    if len(questions) > 1 and arguments.format in FORMATS and FORMATS[arguments.format].is_whole_file:
        raise QuestionError(f"--format {arguments.format} writes one document", hint="ask one question")
    shows_work = arguments.explain or arguments.detail or arguments.format is not None
    settings = {"exact": arguments.exact, "samples": arguments.samples, "seed": arguments.seed}
    for place, question in enumerate(questions):
        is_block = (
            shows_work
            or arguments.compare
            or {"distribution", "table"} & {question.kind, questions[place - 1].kind}
        )
        if place and is_block and not arguments.json and arguments.format != "json":
            print()
        if arguments.compare:
            _show_comparison(model.compare(question, **settings), arguments.json)
            continue
        if arguments.in_terms_of:  # a likelihood that has been read no longer names its constants
            text = (arguments.questions or model.questions)[place]
            evidence = options.evidence(model, arguments)
            symbols = {"in_terms_of": arguments.in_terms_of, "method": arguments.method, "on": arguments.on}
            _show(model.ask(text, evidence, explain=shows_work, **symbols, **settings), arguments, shows_work)
            continue
        answer = model.ask(question, explain=shows_work, method=arguments.method, on=arguments.on, **settings)
        _show(answer, arguments, shows_work)
        if answer.note:
            say(f"note: {answer.note}")


def _own_questions(model: ponder.Model) -> tuple[str, ...]:
    if not model.questions:
        example = f'add one, such as "P({show_name(model.variables[0])})"' if model.variables else ""
        raise QuestionError("there is no question, here or in the model's file", hint=example)
    return model.questions


def _show_comparison(comparison: ponder.Comparison, as_json: bool) -> None:
    if as_json:
        for row in comparison.as_json():
            print_json({"question": str(comparison.question), **row})
    else:
        print(printable(comparison))


def _show(answer: ponder.Answer, arguments: Namespace, shows_work: bool) -> None:
    if arguments.json:
        import json

        worked = {"derivation": json.loads(answer.derivation.render("json"))} if shows_work else {}
        print_json(answer.as_json() | worked)
    elif shows_work:
        print(
            printable(answer.derivation.render(arguments.format or "text", detail=arguments.detail)).rstrip()
        )
    elif answer.formula is not None:
        print(printable(answer))
    elif answer.question.kind == "distribution":
        print(printable(spelled(answer.question)) + (f" ({answer.kind})" if answer.kind != "exact" else ""))
        headings = [*map(str, Spellings(compact=False).listed(answer.question.targets)), "probability", ""]
        print_table(headings, distribution_rows(answer.distribution))
    elif isinstance(answer, TableAnswer):
        print(printable(spelled(answer.question)) + answer.remark)
        print_table(*answer.grid())
    else:
        print(printable(answer))


def configure_marginals(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "variables", metavar="VARIABLE", nargs="*", default=[], help="by default, all of them"
    )
    options.add_evidence(parser)
    options.add_exact(parser)
    options.add_json(parser)
    options.add_memory(parser)
    options.add_scheduler(parser, "query_scheduler")


def run_marginals(arguments: Namespace) -> None:
    """Show the distribution of every variable, or of those named."""
    model = options.load_model(arguments)
    premise = options.read_premise(model, arguments)
    if arguments.variables:
        names = [model.spec.variable(name).name for name in arguments.variables]
        marginals = {name: model.posterior(name, premise, exact=arguments.exact) for name in names}
    else:
        marginals = model.marginals(premise, exact=arguments.exact)
        if missing := [name for name in model.variables if name not in marginals]:
            say(f"note: left out, as they depend on a choice or have no list of states: {listing(missing)}")
    if arguments.json:
        for name, table in marginals.items():
            fractions = (
                {state_label(s): fraction_text(p) for s, p in table.items()} if arguments.exact else None
            )
            value = {state_label(s): float(p) for s, p in table.items()}
            interval = table.interval and {state_label(s): pair for s, pair in table.interval.items()}
            print_json(
                {
                    "variable": name,
                    "value": value,
                    "fraction": fractions,
                    "kind": table.kind,
                    "interval": interval,
                }
            )
    elif marginals:
        rows = [
            ["" if place else name + (f" ({table.kind})" if table.kind != "exact" else ""), *row]
            for name, table in marginals.items()
            for place, row in enumerate(distribution_rows(table))
        ]
        print_table(["variable", "state", "probability", ""], rows)


def configure_independent(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("left", metavar="A")
    parser.add_argument("right", metavar="B")
    given = "a variable, which stands for all its values, or evidence"
    parser.add_argument("--given", "-g", metavar="TEXT", action="append", default=[], help=given)
    options.add_json(parser)


def run_independent(arguments: Namespace) -> None:
    """Say whether two variables or propositions are independent, with the reason or a counterexample."""
    verdict = options.load_model(arguments).independent(arguments.left, arguments.right, arguments.given)
    if arguments.json:
        print_json({"independent": verdict.independent, "by": verdict.by, "reason": verdict.reason})
    else:
        print(printable(verdict))


def configure_check(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "derivation", metavar="DERIVATION.json", help="from ask --format json; - reads a pipe"
    )
    parser.add_argument(
        "--question", metavar="TEXT", help="reject a derivation that answers another question"
    )
    options.add_json(parser)


def run_check(arguments: Namespace) -> int:
    """Verify a saved derivation against a model. The exit status is 0 only if it is verified."""
    from ponder.checker.saved_steps import split_documents
    from ponder.runtime.text import decode, read_text

    model, path = options.load_model(arguments), arguments.derivation
    text = decode(sys.stdin.buffer.read()) if path == "-" else read_text(path)
    status = 0
    for document in split_documents(text):
        verdict = ponder.check(model, document, arguments.question)
        if arguments.json:
            print_json({"ok": verdict.ok, **verdict._asdict()})
        else:
            print(printable(verdict))
        if not verdict.ok:
            status = NOT_VERIFIED
    return status


def configure_sample(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-n", "--count", metavar="N", type=int, default=10, help="how many samples (default: 10)"
    )
    options.add_evidence(parser)
    parser.add_argument("--seed", metavar="N", type=int, help="make the draw repeatable")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    options.add_json(parser)
    options.add_memory(parser)


def run_sample(arguments: Namespace) -> None:
    """Draw samples of all the variables, given any evidence, and write them as CSV."""
    import numpy as np

    from ponder.api.samples import draw_columns, flat_columns, states_at
    from ponder.formats.spreadsheet import writing_sheet

    if arguments.json and arguments.output:
        raise QuestionError("--json writes to standard output, so it takes no --output")
    model = options.load_model(arguments)
    premise = options.read_premise(model, arguments)
    with warnings.catch_warnings(record=True, action="always", category=ponder.RoughSample) as caught:
        drawn = draw_columns(model.solver, premise, arguments.count, arguments.seed)
    for warning in caught:
        say(f"note: {warning.message}")
    blocks = (
        flat_columns({v: column[start : start + _ROWS_AT_ONCE] for v, column in drawn.items()}, states_at)
        for start in range(0, arguments.count, _ROWS_AT_ONCE)
    )
    if arguments.json:
        for block in blocks:
            for row in zip(*(column.tolist() for column in block.values())):
                print_json(dict(zip(block, row)))
        return
    header = list(flat_columns({v: column[:0] for v, column in drawn.items()}, states_at))
    with writing_sheet(arguments.output, header) as sheet:
        for block in blocks:
            sheet.write_columns(
                np.where(c, "true", "false") if c.dtype == bool else c for c in block.values()
            )
