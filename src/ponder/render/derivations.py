"""A derivation as a document: the answer, and then each step as its rule narrates it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial

from ponder.core.derivations import Amount, Derivation, Step
from ponder.core.derivations import narration as tell
from ponder.core.derivations.values import Interval
from ponder.core.documents.blocks import Block, Document, Equation, Figure, Grid, Inline, NumberedStep
from ponder.core.documents.labels import counted, outcome_label
from ponder.core.documents.mathematics import Math, Phrase, Relation
from ponder.core.expressions import Expr, Kind, show
from ponder.core.model import Spec

_MOST_STEPS, _MOST_ROWS, _LONGEST_LINE = 150, 16, 400  # without detail


def outline(derivation: Derivation, detail: bool = False) -> Document:
    root, teller = derivation.root, _Teller(derivation, detail)
    question = tell.claim(root.claim, detail)
    blocks: list[Block] = []
    if isinstance(root.value, Mapping):
        title: Inline = question, f" ({root.kind})" * (root.kind != "exact")
        blocks.append(teller.cut(_distribution(root, derivation.exact)))
    else:
        title = Equation(question, [_result(root.value, root.kind, derivation.exact)], _remark(root)).inline
    if observed := ", ".join(map(show, derivation.spec.observations)):
        blocks.append(
            ("Observed throughout: ", Phrase(observed if detail else tell.shortened(observed, 200)), ".")
        )
    blocks.append(teller.told(root))
    if left_out := len(derivation.numbers) - len(teller.seen):
        blocks.append(f"With detail, there are {counted(left_out, 'more step')}.")
    return Document(title, blocks, "derivation", detail)


def _result(value: Amount, kind: Kind, as_fraction: bool = False) -> tuple[str, Math]:
    """A sign, and the value, with its decimal if it is a fraction."""
    decimal = tell.decimal(value)
    sign = "=" if kind == "exact" and tell.is_exactly(value, decimal) else "≈"
    shown = tell.fraction(value) if as_fraction and isinstance(value, Fraction) else tell.numeral(value)
    return (sign, shown) if str(shown) == str(decimal) else ("=", Relation(shown, sign, decimal))


def _between(interval: Interval) -> str:
    return " to ".join(str(tell.decimal(end)) for end in interval)


def _remark(step: Step) -> str:
    if step.kind == "exact" or step.interval is None or isinstance(step.interval, Mapping):
        return ""
    if step.kind == "estimate":
        return f" (estimate; 95% interval {_between(step.interval)})"
    return f" (numerical, within {max(abs(end - float(step.number)) for end in step.interval):.0e})"


def _distribution(step: Step, exact: bool) -> Grid:
    assert isinstance(step.value, Mapping)
    headings: list[Inline] = [tell.asked_heading(step.question), "probability"]
    rows: list[list[Inline]] = [
        [outcome_label(o), _result(p, step.kind, exact)[1]] for o, p in step.value.items()
    ]
    if step.kind == "estimate" and isinstance(step.interval, Mapping):
        headings.append("95% interval")
        rows = [[*row, _between(step.interval[outcome])] for row, outcome in zip(rows, step.value)]
    return Grid(headings, rows)


def _illustration(step: Step, spec: Spec) -> str:
    from ponder.render.ponds import illustration

    return illustration(step, spec)


class _Teller:
    """Tells each step once, where it is first used."""

    def __init__(self, derivation: Derivation, detail: bool) -> None:
        self.derivation, self.detail, self.spec = derivation, detail, derivation.spec
        self.is_pond = not self.spec.is_finite and any(v.kind == "point" for v in self.spec.variables)
        self.seen: set[Step] = set()

    def told(self, step: Step) -> NumberedStep:
        self.seen.add(step)
        narration, numbers = step.rule.narrate(step, self.spec), self.derivation.numbers
        blocks = [self.cut(block) if isinstance(block, Grid) else block for block in narration.blocks]
        if self.is_pond:
            blocks.append(Figure(partial(_illustration, step, self.spec), step is self.derivation.root))
        parts, cited = [], []
        for used in dict.fromkeys(step.uses):
            if used in self.seen:
                cited.append(numbers[used])
            elif self.detail or len(self.seen) < _MOST_STEPS:
                parts.append(self.told(used))
        if cited:
            blocks.append(f"See step{'s' * (len(cited) > 1)} {', '.join(map(str, sorted(cited)))}.")
        equation = self._equation(step, narration.working or self._working(step))
        return NumberedStep(numbers[step], narration.title, blocks, equation, parts)

    def cut(self, grid: Grid) -> Grid:
        if self.detail or len(grid.rows) <= _MOST_ROWS + 1:
            return grid
        more = [f"… {len(grid.rows) - _MOST_ROWS:,} more", *[""] * (len(grid.headings) - 1)]
        return Grid(grid.headings, [*grid.rows[:_MOST_ROWS], more], grid.labels)

    def _equation(self, step: Step, working: Sequence[Math]) -> Equation:
        """No line repeats another, and a fraction has its decimal only if that is rounded."""
        claim, value = tell.claim(step.claim, self.detail), tell.amount(step.value)
        sign, result = "=" if step.kind == "exact" else "≈", value
        if not isinstance(step.value, Mapping):
            sign, result = _result(step.value, step.kind)
        is_repeated = isinstance(result, Relation) and result.sign == "="
        before = "≈" if step.kind == "estimate" and not step.uses else "="
        said = {str(each).replace(" / ", "/") for each in (claim, value)}
        lines = {
            text: (before, line) for line in working if (text := str(line).replace(" / ", "/")) not in said
        }
        return Equation(claim, [*lines.values(), (sign, value if is_repeated else result)], _remark(step))

    def _working(self, step: Step) -> list[Math]:
        """The formula in symbols, then in numbers."""
        if not isinstance(step.formula, Expr):
            return []
        claims = [tell.claim(used.claim, self.detail) for used in step.uses]
        lines = (
            tell.filled(step.formula, each) for each in (claims, [tell.amount(u.value) for u in step.uses])
        )
        return [line for line in lines if self.detail or len(str(line)) <= _LONGEST_LINE]
