"""Expressions as a reader knows them: as they were typed, or else with their regular runs left out.

`str` writes every operand of an expression, and is what is saved and checked. This is only ever shown.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import accumulate, pairwise

from ponder.core.expressions.nodes import Call, Const, Expr, Is, Verbatim, show
from ponder.core.expressions.questions import Premise, Question, Rows
from ponder.core.expressions.rewriting import negate, rewrite
from ponder.core.numbers.numerals import ATOM, NOT, POWER, PRODUCT, SUM, Written, bracketed

Speller = Callable[[], Written | None]

_FLATTENED = ("and", "or", "+", "*")  # an operand of the same operation is merged into these
LISTS = (*_FLATTENED, "count", "min", "max", "size")
_SHORTEST_RUN = 5
_DOTS = Verbatim("…", ATOM)
_DIGITS = re.compile(r"(?<![0-9.])([0-9]{1,9})(?![0-9.])")
_MARKS = re.compile(r"""`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|[(\[{⟨]|[)\]}⟩]""")
# From the loosest to the tightest.
_SEPARATORS = [
    re.compile(pattern)
    for pattern in (
        "(; )",
        "( for )",
        "(, )",
        "( if | else | implies )",
        "( or )",
        "( and )",
        "( [<>!]?= | [<>] | in )",
        r"( \+ )",
    )
]
_ELIDED = ("; ", ", ", " or ", " and ", " + ")


def note_spelling(expression: Expr, speller: Speller) -> None:
    """Remember how an expression was typed. A run that may be merged into another, or taken apart into
    findings, is also remembered by its first operand."""
    if not hasattr(expression, "_speller"):
        object.__setattr__(expression, "_speller", speller)
        if type(expression) is Call and expression.op in _FLATTENED and type(expression.args[0]) is not Const:
            object.__setattr__(expression.args[0], "_opens", expression)


def spelled(question: Question) -> str:
    """The question as it was typed."""
    return str(Spellings(expressions_of(question), compact=False).question(question))


def expressions_of(question: Question) -> tuple[Expr, ...]:
    """Those of the questions within it as well."""
    parts = question.calculation.parts if question.kind == "calculation" else ()
    inner = (*parts, question.rows.asked) if question.kind == "table" else parts
    return (
        *question.targets,
        *question.premise.findings,
        *(e for part in inner for e in expressions_of(part)),
    )


class Spellings:
    """Writes any expression in the words of some typed ones. If `compact`, a regular run has only its
    ends. A constant that is one of the typed `fractions` is written so."""

    def __init__(
        self, typed: Iterable[Expr] = (), compact: bool = True, fractions: Iterable[str] = ()
    ) -> None:
        self.compact = compact
        self._fractions = {Const(Fraction(text)): Verbatim(text, PRODUCT) for text in fractions}
        self._spellers: dict[Expr, Speller] = {}
        self._runs: dict[Expr, list[Call]] = {}  # by their first operands
        self._spelling = cache(lambda speller: speller())
        seen: set[int] = set()
        stack = list(typed)[::-1]
        while stack:
            if id(part := stack.pop()) not in seen:
                seen.add(id(part))
                stack += reversed(part.operands)
                stack += [part._opens] if hasattr(part, "_opens") else []
                if hasattr(part, "_speller"):
                    self._learn(part, part._speller)

    def _learn(self, whole: Expr, speller: Speller) -> None:
        known = {whole: speller}
        if type(whole) is Call and whole.op in ("and", "or"):
            for opposite in (negate, _opposite):
                dual = Call("or" if whole.op == "and" else "and", tuple(map(opposite, whole.args)))
                known[dual] = partial(_denial, speller)
        for expression, each in known.items():
            is_new = self._spellers.setdefault(expression, each) is each
            if is_new and type(expression) is Call and expression.op in _FLATTENED:
                self._runs.setdefault(expression.args[0], []).append(expression)

    def expression(self, expression: Expr) -> Expr:
        """One that prints as the reader would write it, and is good for nothing else."""
        return rewrite(expression, self._respelled)

    def premise(self, premise: Premise) -> Premise:
        settings = (
            Verbatim(f"do({Is(each.name, (each.value,))})" if type(each.value) is bool else str(each), ATOM)
            for each in premise.interventions
        )
        return premise._replace(findings=(*settings, *self.listed(premise.findings, "and")), interventions=())

    def question(self, question: Question) -> Question:
        if question.kind == "table":
            rows = question.rows
            question = question._replace(targets=(Rows(self.question(rows.asked), rows.axes, rows.is_joint),))
        return question._replace(
            targets=self.listed(question.targets), premise=self.premise(question.premise)
        )

    def listed(self, parts: Sequence[Expr], op: str = "") -> tuple[Expr, ...]:
        """The operands of `op`, or else the items of a list."""
        items = list(map(self.expression, self._gathered(parts, op)))
        return tuple(_without_runs(items) if self.compact and len(items) >= _SHORTEST_RUN else items)

    def _typed(self, part: Expr) -> Expr | None:
        speller = getattr(part, "_speller", None) or self._spellers.get(part)
        return Verbatim(*written) if speller and (written := self._spelling(speller)) else None

    def _respelled(self, part: Expr) -> Expr | None:
        if typed := self._typed(part):
            return typed
        match part:
            case Call("order", (rank, *items)):
                return Call("order", (rank, *self.listed(items)))
            case Const(Fraction()):
                return self._fractions.get(part)
            case Call("^", sides):
                return Verbatim("^".join(show(self.expression(side), ATOM) for side in sides), POWER)
            case Call("+", (*terms, Const(rational=last))) if terms and last < 0:
                return Call("-", (self.expression(Call("+", tuple(terms))), Const(-last)))
            case Call(op, operands) if op in LISTS:
                return Call(op, self.listed(operands, op))
        return None

    def _gathered(self, parts: Sequence[Expr], op: str) -> Iterator[Expr]:
        """The parts, with the longest typed run in place of its operands wherever they stand together."""
        at = 0
        while at < len(parts):
            runs = [run for run in self._runs.get(parts[at], ()) if run.op == op]
            fitting = [run for run in runs if run.args == tuple(parts[at : at + len(run.args)])]
            run = max(fitting, key=lambda run: len(run.args), default=None)
            typed = self._typed(run) if run else None
            yield typed or parts[at]
            at += len(run.args) if run and typed else 1


def _opposite(proposition: Expr) -> Expr:
    match proposition:
        case Call("=" | "!=" as op, sides):
            return Call("=" if op == "!=" else "!=", sides)
    return negate(proposition)


def _denial(speller: Speller) -> Written | None:
    written = speller()
    return (f"not {bracketed(written, SUM)}", NOT) if written and written[1] == ATOM else None


def _without_runs(items: Sequence[Expr]) -> Iterator[Expr]:
    """A run's items differ only in whole numbers, each of which moves by a constant step. One that does not
    count up in ones keeps its second item, which shows the step."""
    pieces = [_DIGITS.split(show(item)) for item in items]
    steps = [
        [int(b) - int(a) for a, b in zip(one[1::2], other[1::2])] if one[::2] == other[::2] else []
        for one, other in pairwise(pieces)
    ]
    start = 0
    while start < len(items):
        end = start
        while end < len(steps) and any(steps[end]) and steps[end] == steps[start]:
            end += 1
        kept = 1 if end == start or set(steps[start]) <= {0, 1} else 2
        if end - start + 1 < _SHORTEST_RUN + kept - 1:
            yield items[start]
            start += 1
        else:
            yield from (*items[start : start + kept], _DOTS, items[end])
            start = end + 1


def without_middle(text: str, most: int) -> str:
    """A long text with whole items left out from the middle of its lists. An expression is never cut, so what
    has no list in it stays as long as it is."""
    if len(text) <= most:
        return text
    groups = _outer_brackets(text)
    masked = list(text)
    for start, end in groups:
        masked[start:end] = "_" * (end - start)
    outside = "".join(masked)
    cuts = next(filter(None, (list(separator.finditer(outside)) for separator in _SEPARATORS)), [])
    if not cuts:
        for start, end in reversed(groups):
            if text[start - 1] not in '`"':
                text = text[:start] + without_middle(text[start:end], most) + text[end:]
        return text
    signs = [cut[0] for cut in cuts]
    if signs[0] == " for ":
        return text
    items = [text[a:b] for a, b in zip([0, *(c.end() for c in cuts)], [*(c.start() for c in cuts), None])]
    if signs[0] in _ELIDED:
        lengths = accumulate(len(item) + len(signs[0]) for item in items)
        kept = max(1, sum(length + len(items[-1]) <= most for length in lengths))
        if kept + 2 < len(items):
            items[kept - (items[kept - 1] == "…") : -1] = ["…"]
    return "".join(
        without_middle(item, most) + sign for item, sign in zip(items, [*signs[: len(items) - 1], ""])
    )


def _outer_brackets(text: str) -> list[tuple[int, int]]:
    """The start and the end of what stands within each outermost pair of brackets or quotes."""
    groups, depth, start = [], 0, 0
    for mark in _MARKS.finditer(text):
        if len(mark[0]) > 1:
            groups += [(mark.start() + 1, mark.end() - 1)] * (depth == 0)
        elif mark[0] in "([{⟨":
            start, depth = start if depth else mark.end(), depth + 1
        elif depth:
            depth -= 1
            groups += [(start, mark.start())] * (depth == 0)
    return groups
