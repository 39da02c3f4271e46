"""Verify a saved derivation against a model. The exit status is 0 only if it is verified."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

import ponder
from ponder.cli import options
from ponder.cli.output import print_json, printable

NOT_VERIFIED = 1


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "derivation", metavar="DERIVATION.json", help="from ask --format json; - reads a pipe"
    )
    parser.add_argument(
        "--question", metavar="TEXT", help="reject a derivation that answers another question"
    )
    options.add_json(parser)


def run(arguments: Namespace) -> int:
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
