"""A format from outside Ponder: an outline in Org mode, with its own sign for multiplication."""

from ponder.core.documents.blocks import NumberedStep, plain, runs
from ponder.core.documents.mathematics import Notation


class Dotted(Notation):
    def sign(self, sign):
        return "·" if sign == "×" else super().sign(sign)


def write(document):
    lines = [f"#+TITLE: {plain(document.title)}"]
    for first in (block for block in document.blocks if isinstance(block, NumberedStep)):
        for depth, step in first.walk():
            chain, _ = runs(step.equation.inline)
            lines += [f"{'*' * (depth + 1)} {step.title}", Dotted().set(chain)]
    return "\n".join(lines)
