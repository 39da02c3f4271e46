"""A derivation as a tree of entries in plain text, which every format lays out in its own way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from ponder.core.derivations import Derivation, Step, outcome_label
from ponder.core.documents.labels import counted
from ponder.core.expressions import Expr, show
from ponder.core.model import Spec
from ponder.core.numbers.numerals import fraction_text
from ponder.render.derivations import arguments, sums, symmetries
from ponder.render.derivations.formulas import shortened, show_amount, show_claim, spell
from ponder.render.narration import Grid, Narration
from ponder.render.numbers import is_shown_exactly, show_decimal, show_number

_MOST_STEPS, _MOST_ROWS = 150, 16  # without detail
_LONGEST_LINE = 400
_NARRATORS: dict[str, Callable[[Step, Spec], Narration]] = {
    **arguments.NARRATORS,
    **sums.NARRATORS,
    **symmetries.NARRATORS,
}


class Entry(NamedTuple):
    """`lines` follow the claim, each with the sign that goes before it. `parts` are the steps that it is
    first to use."""

    number: int
    step: Step
    title: str
    paragraphs: Sequence[str]
    claim: str
    lines: Sequence[tuple[str, str]]
    grids: Sequence[Grid]
    detail: Sequence[str]
    parts: list[Entry]

    @property
    def is_brief(self) -> bool:
        """Whether it fits on one line."""
        return (
            not (self.paragraphs or self.grids or self.parts)
            and sum(len(line) for _, line in self.lines[:-1]) < 40
        )

    @property
    def equation(self) -> str:
        return " ".join([self.claim, *(" ".join(line) for line in self.lines)])

    def walk(self, depth: int = 0) -> Iterator[tuple[int, Entry]]:
        yield depth, self
        for part in self.parts:
            yield from part.walk(depth + 1)


class Outline(NamedTuple):
    """`answer` starts with its sign. `table` has the rows of a distribution; `notes` close the whole."""

    question: str
    answer: str
    table: Grid | None
    preamble: Sequence[str]
    root: Entry
    notes: Sequence[str]


def outline(derivation: Derivation, detail: bool) -> Outline:
    root, spec = derivation.root, derivation.spec
    observed = ", ".join(map(show, spec.observations))
    preamble = [f"Observed throughout: {observed if detail else shortened(observed, 200)}."] * bool(observed)
    teller = _Teller(derivation, detail)
    entry, left_out = teller.entry(root), len(derivation.steps) - len(teller.told)
    notes = [f"With detail, there are {counted(left_out, 'more step')}."] * bool(left_out)
    question = show_claim(root.claim, detail)
    if isinstance(root.value, Mapping):
        remark = "" if root.kind == "exact" else f"({root.kind})"
        return Outline(question, remark, _cut(_table(root, derivation.exact), detail), preamble, entry, notes)
    answer = " ".join(_result(root.value, root.kind, derivation.exact))
    return Outline(question, answer + _remark(root), None, preamble, entry, notes)


def _result(value: Any, kind: str, as_fraction: bool = False) -> tuple[str, str]:
    """A sign, and a value with its decimal if it is a fraction."""
    if isinstance(value, Mapping):
        return "=" if kind == "exact" else "≈", show_amount(value)
    decimal = show_decimal(value)
    sign = "=" if kind == "exact" and is_shown_exactly(value, decimal) else "≈"
    text = fraction_text(value) if as_fraction and isinstance(value, Fraction) else show_number(value)
    return (sign, text) if text == decimal else ("=", f"{text} {sign} {decimal}")


def _between(interval: Sequence[float]) -> str:
    return " to ".join(map(show_decimal, interval))


def _remark(step: Step) -> str:
    if step.kind == "exact" or isinstance(step.value, Mapping):
        return ""
    if step.kind == "estimate":
        return f" (estimate; 95% interval {_between(step.interval)})"
    return f" (numerical, within {max(abs(end - float(step.value)) for end in step.interval):.0e})"


def _table(step: Step, exact: bool) -> Grid:
    headings = [sums.heading(step), "probability", *(["95% interval"] if step.kind == "estimate" else [])]
    rows = [
        [outcome_label(outcome), _result(chance, step.kind, exact)[1]]
        + ([_between(step.interval[outcome])] if step.kind == "estimate" else [])
        for outcome, chance in step.value.items()
    ]
    return Grid(headings, rows)


def _cut(grid: Grid, detail: bool) -> Grid:
    if detail or len(grid.rows) <= _MOST_ROWS + 1:
        return grid
    more = [f"… {len(grid.rows) - _MOST_ROWS:,} more", *[""] * (len(grid.headings) - 1)]
    return Grid(grid.headings, [*grid.rows[:_MOST_ROWS], more])


def _narrate(step: Step, spec: Spec) -> Narration:
    if step.rule in _NARRATORS:
        return _NARRATORS[step.rule](step, spec)
    if step.method == "decide":
        from ponder.render.reports import decisions

        return decisions.NARRATORS[step.rule](step, spec)
    from ponder.render.ponds import narration

    return narration.NARRATORS[step.rule](step, spec)


class _Teller:
    """Tells each step once, where it is first used."""

    def __init__(self, derivation: Derivation, detail: bool) -> None:
        self.derivation, self.detail = derivation, detail
        self.told: set[Step] = set()

    def entry(self, step: Step) -> Entry:
        self.told.add(step)
        narration = _narrate(step, self.derivation.spec)
        paragraphs = narration.text.split("\n") if narration.text else []
        claim, (sign, result) = show_claim(step.claim, self.detail), _result(step.value, step.kind)
        working = dict.fromkeys(narration.working or self._working(step))
        plain = show_amount(step.value)
        is_new = [line for line in working if line != claim and line.replace(" / ", "/") != plain]
        result = plain if "=" in result else result
        before = "≈" if step.method.startswith("sample") else "="
        lines = [*((before, line) for line in is_new), (sign, result + _remark(step))]
        grids = [_cut(narration.grid, self.detail)] if narration.grid else []
        parts, cited = [], []
        for used in dict.fromkeys(step.uses):
            if used in self.told:
                cited += [self._number(used)]
            elif self.detail or len(self.told) < _MOST_STEPS:
                parts.append(self.entry(used))
        if cited:
            paragraphs.append(f"See step{'s' * (len(cited) > 1)} {', '.join(map(str, sorted(cited)))}.")
        number = self._number(step)
        return Entry(number, step, narration.title, paragraphs, claim, lines, grids, narration.detail, parts)

    def _number(self, step: Step) -> int:
        return self.derivation.positions[step] + 1

    def _working(self, step: Step) -> list[str]:
        """The formula in symbols, then in numbers."""
        if not isinstance(step.formula, Expr):
            return []
        claims = [show_claim(used.claim, self.detail) for used in step.uses]
        lines = (spell(step.formula, texts) for texts in (claims, [show_amount(u.value) for u in step.uses]))
        return [line for line in lines if self.detail or len(line) <= _LONGEST_LINE]
