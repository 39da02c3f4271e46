"""A derivation as a document: the answer, and then each step as its rule narrates it.

The page is a model solution. It leaves out the steps that only read a number from the model, says like steps
once, and numbers what is left. With detail it has every step, under the number that a saved file gives it.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import groupby

from ponder.core.derivations import Amount, Derivation, Narration, Step
from ponder.core.derivations import narration as tell
from ponder.core.derivations.number_styles import (
    SIMPLE,
    Chain,
    NumberStyle,
    chain_of,
    formula_of,
    is_rounded,
    is_short,
    unmixed,
)
from ponder.core.derivations.values import Interval
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import (
    Block,
    Details,
    Document,
    Equation,
    Figure,
    Grid,
    Inline,
    NumberedStep,
    plain,
)
from ponder.core.documents.columns import panels
from ponder.core.documents.labels import counted, outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Premise, Question, names_in
from ponder.core.expressions.spellings import Spellings, expressions_of, spelled
from ponder.core.model import Spec
from ponder.core.model.early_steps import near_horizon
from ponder.language.models.observations import looped_observations
from ponder.language.spellings import typed_numbers

_MOST_STEPS, _MOST_ROWS, _LONGEST_LINE, _LONGEST_QUESTION = 150, 16, 300, 1_000  # without detail
_MOST_RESTATED = 6  # outcomes of the answer that its step gives again
_FEWEST_ALIKE, _MOST_ALIKE = 3, 12
_TABLE_ROOM, _INDENT, _DEEPEST = 94, 3, 8


def outline(derivation: Derivation, detail: bool = False) -> Document:
    root, spec = derivation.root, derivation.spec
    typed = [*(() if isinstance(root.claim, str) else expressions_of(root.claim)), *spec.observations]
    asked = "" if isinstance(root.claim, str) else spelled(root.claim)
    style = NumberStyle.of(
        spec, derivation.ignored, *(list(typed_numbers(text)) for text in (spec.source, asked))
    )
    fractions = [str(number) for number in style.typed.values() if isinstance(number, m.Ratio)]
    teller = _Teller(derivation, style, detail)
    with tell.writing(Spellings(typed, compact=False), style):
        title, blocks = teller.answer(tell.claim(root.claim, detail or len(asked) <= _LONGEST_QUESTION))
    with tell.writing(Spellings(typed, not detail, fractions), style):
        if spec.observations:
            observed = tell.phrase(Premise(spec.observations), most=10**9 if detail else 200)
            if not detail and (looped := looped_observations(spec.source)):
                observed = tell.phrase(*looped, between="; ", most=300)
            blocks.append(("Observed throughout: ", observed, "."))
        blocks.append(teller.told(root))
    if teller.left_out:
        blocks.append(
            f"With detail, there are {counted(len(derivation.numbers) - teller.count, 'more step')}."
        )
    return Document(title, blocks, "derivation", detail)


def _between(interval: Interval) -> str:
    return " to ".join(str(tell.decimal(end)) for end in interval)


def _remark(step: Step) -> str:
    if step.kind == "exact" or step.interval is None or isinstance(step.interval, Mapping):
        return ""
    if isinstance(step.value, bool):
        return " (by estimates)"
    if step.kind == "estimate":
        return f" (estimate; 95% interval {_between(step.interval)})"
    return f" (numerical, within {max(abs(end - float(step.number)) for end in step.interval):.0e})"


def _illustration(step: Step, spec: Spec) -> str:
    from ponder.render.ponds import illustration

    return illustration(step, spec)


def _tidied(block: Block) -> Block:
    """With no formula and no column that has fractions among decimals, or an `=` that is not exact."""
    match block:
        case Equation(left, lines, remark):
            (_, first), *rest = unmixed([[("", left), *lines]])[0]
            return Equation(formula_of([("", first)]), _lines(rest) or lines, remark)
        case Grid(headings, rows, labels, chart):
            cells = [list(row) for row in rows]
            for at in range(len(block.is_figures)):
                column = [row for row in cells if at < len(row) and isinstance(row[at], Math)]
                chains = [chain_of(cell) for row in column if isinstance(cell := row[at], Math)]
                chains = [[(sign, _gathered(side)) for sign, side in _lines(chain)] for chain in chains]
                for row, chain in zip(column, unmixed(chains)):
                    row[at] = formula_of(chain)
            return Grid(
                headings, [[_inline(c) if type(c) is tuple else c for c in r] for r in cells], labels, chart
            )
        case Details(blocks):
            return Details(list(map(_tidied, blocks)))
        case Math() | tuple():
            return _inline(block)
    return block


def _inline(inline: Inline) -> Inline:
    if isinstance(inline, tuple):
        return tuple(map(_inline, inline))
    return inline if isinstance(inline, str) else formula_of(unmixed([chain_of(inline)])[0])


def _lines(chain: Chain) -> list[tuple[str, Math]]:
    return [(sign, formula_of([("", side)])) for sign, side in chain]


def _abridged(formula: Math) -> Math:
    """A long sum or product as its first terms and its last."""
    match formula:
        case m.Addition(terms) if len(terms) > 4:
            return m.Addition([*terms[:2], m.DOTS, terms[-1]])
        case m.Multiplication(factors) if len(factors) > 4:
            return m.Multiplication([*factors[:2], m.DOTS, factors[-1]])
    return formula


def _gathered(formula: Math) -> Math:
    """Three or more like factors as a power, and like terms as a multiple."""
    if not isinstance(formula, (m.Addition, m.Multiplication)):
        return formula
    is_sum, parts = isinstance(formula, m.Addition), []
    for _, group in groupby(formula.terms if isinstance(formula, m.Addition) else formula.factors, str):
        first, *others = group
        if len(others) + 1 < _FEWEST_ALIKE or isinstance(first, m.Negation):
            parts += [first, *others]
        else:
            count = len(others) + 1
            parts.append(m.Multiplication([count, first]) if is_sum else m.Exponentiation(first, count))
    if isinstance(formula, m.Addition) or len(parts) == 1:
        return m.Addition(parts)
    return m.Multiplication(parts, formula.sign)


class _Teller:
    """Tells each step once, where it is first used."""

    def __init__(self, derivation: Derivation, style: NumberStyle, detail: bool) -> None:
        self.derivation, self.style, self.detail, self.spec = derivation, style, detail, derivation.spec
        if self.spec.process:  # a step about its early part speaks of that part, written out
            self.spec = self.spec.unrolled(
                max(near_horizon(self.spec, s.question) or 0 for s in derivation.steps)
            )
        self.is_pond = not self.spec.is_finite and any(v.kind == "point" for v in self.spec.variables)
        self.answers = {derivation.root}  # the steps whose value is the answer
        self.numbers: dict[Step, int] = {}
        self.count, self.left_out = 0, False
        self.used_as: dict[Step, str] = {}  # the working of the step that uses each
        self.said: set[tuple[str, str]] = set()
        self.narration, self.shape = cache(self._narration), cache(self._shape)

    def answer(self, question: Math) -> tuple[Inline, list[Block]]:
        """The title, and the table of a distribution."""
        root = self.derivation.root
        if isinstance(root.value, bool):
            return (question, f" is {outcome_label(root.value)}{_remark(root)}"), []
        if isinstance(root.claim, Question) and root.claim.kind == "table":  # its first step has the table
            return (question, f" ({root.kind})" * (root.kind != "exact")), []
        if not isinstance(root.value, Mapping):
            lines = self._result(root.value, root, self.derivation.exact)
            return Equation(question, lines, _remark(root)).inline, []
        results = [self._result(p, root, self.derivation.exact) for p in root.value.values()]
        headings: list[Inline] = [tell.asked_heading(root.question), "probability"]
        rows: list[list[Inline]] = [
            [outcome_label(outcome), formula_of([*result])] for outcome, result in zip(root.value, results)
        ]
        if not self.derivation.exact and any(len(r) == 1 and "." in str(r[0][1]) for r in results):
            rows = [[row[0], result[-1][1]] for row, result in zip(rows, results)]
        if root.kind == "estimate" and isinstance(root.interval, Mapping):
            headings.append("95% interval")
            rows = [[*row, _between(root.interval[outcome])] for row, outcome in zip(rows, root.value)]
        return (question, f" ({root.kind})" * (root.kind != "exact")), [self._cut(Grid(headings, rows))]

    def _result(self, value: Amount, step: Step, as_fraction: bool = False) -> list[tuple[str, Math]]:
        """The answer as a decimal, after its fraction if that is short and suits the model's style."""
        decimal = tell.decimal(value)
        last = ("≈" if decimal.is_rounded or step.kind != "exact" else "=", decimal)
        if not isinstance(value, Fraction) or step.kind != "exact" or value.denominator == 1:
            return [("=", tell.fraction(value))] if as_fraction and isinstance(value, Fraction) else [last]
        is_ratio = isinstance(shown := self.style.numeral(value), m.Ratio)
        if is_ratio and self._is_lookup(step):
            return [("=", shown), last]
        is_simple = decimal.is_rounded and value.denominator < SIMPLE and is_short(value)
        return [("=", tell.fraction(value)), last] if as_fraction or is_ratio or is_simple else [last]

    def _narration(self, step: Step) -> Narration:
        return step.rule.narrate(step, self.spec)

    def _is_lookup(self, step: Step) -> bool:
        if step.uses or (narration := self.narration(step)).title != tell.LOOKUP or narration.blocks:
            return False
        return all(str(line) == str(tell.amount(step.value)) for line in narration.working)

    def _shape(self, step: Step) -> Hashable:
        """What like steps share: their rule, the families that they speak of, and the shapes below them."""
        if not isinstance(step.claim, Question):
            return step
        sides = names_in(*step.claim.targets), step.claim.premise.names()
        families = tuple(frozenset(name.partition("[")[0] for name in side) for side in sides)
        return step.rule.name, step.claim.kind, families, frozenset(map(self.shape, step.uses))

    def told(self, step: Step, depth: int = 0) -> NumberedStep:
        narration = self.narration(step)
        if self._is_preface(step) and step.uses[0] not in self.numbers:
            self.answers |= set(step.uses) if step in self.answers else set()
            told = self.told(step.uses[0], depth)
            self.numbers[step] = told.number
            opening, *others = map(_tidied, narration.blocks)
            title = f"{narration.title}. "
            preface: list[Block] = (
                [(title, opening)] if isinstance(opening, (str, tuple)) else [title, opening]
            )
            return replace(told, blocks=[*preface, *others, *told.blocks])
        number = self._numbered(step)
        blocks = [
            part for block in narration.blocks for part in self._laid_out(block, narration.title, depth)
        ]
        if self.is_pond:
            blocks.append(Figure(partial(_illustration, step, self.spec), step is self.derivation.root))
        uses = [
            used
            for used in dict.fromkeys(step.uses)
            if self.detail or self.is_pond or not self._is_lookup(used)
        ]
        cited = sorted({self.numbers[used] for used in uses if used in self.numbers})
        if cited:
            blocks.append(f"See step{'s' * (len(cited) > 1)} {', '.join(map(str, cited))}.")
        equation = self._equation(step)
        self.used_as.update(dict.fromkeys(uses, plain(equation.inline)))
        return NumberedStep(number, narration.title, blocks, equation, self._parts(uses, depth + 1))

    def _is_preface(self, step: Step) -> bool:
        """Whether it only names the variables that do not matter, and leaves its claim to another step."""
        if self.detail or self.is_pond or step.method != "ignore" or len(step.uses) != 1:
            return False
        return step.uses[0].claim == step.claim and bool(self.narration(step).blocks)

    def _numbered(self, *steps: Step) -> int:
        self.count += 1
        number = self.derivation.numbers[steps[0]] if self.detail else self.count
        self.numbers.update(dict.fromkeys(steps, number))
        return number

    def _parts(self, uses: Sequence[Step], depth: int) -> list[NumberedStep]:
        parts = []
        for used in uses:
            if used in self.numbers:
                continue
            if not self.detail and self.count >= _MOST_STEPS:
                self.left_out = True
                break
            parts.append(self.told(used, depth))
            if not self.detail and not self.is_pond:
                alike = [u for u in uses if u not in self.numbers and self.shape(u) == self.shape(used)]
                is_twin = len(alike) == 1 and alike[0].value == used.value and not parts[-1].is_brief
                parts += [self._likewise(alike)] if is_twin or len(alike) + 1 >= _FEWEST_ALIKE else []
        return parts

    def _likewise(self, steps: Sequence[Step]) -> NumberedStep:
        """Steps that go as the one just told: a line for each, or one for all if they come to the same."""
        number = self._numbered(*steps)
        if len(steps) > 1 and len({str(step.value) for step in steps}) == 1:
            claims = [tell.claim(steps[0].claim), *[m.DOTS] * (len(steps) > 2), tell.claim(steps[-1].claim)]
            last = self._equation(steps[-1])
            lines = last.lines[-1:] if is_rounded(last.lines[-1][1]) else [("=", tell.amount(steps[0].value))]
            return NumberedStep(
                number, "Likewise", [], Equation(formula_of([("=", c) for c in claims]), lines, last.remark)
            )
        shown = steps if len(steps) <= _MOST_ALIKE else [*steps[: _MOST_ALIKE // 2], steps[-1]]
        *others, last = (self._equation(step, is_brief=True) for step in shown)
        gap = [f"… and so on for {len(steps) - len(shown):,} more, up to"] * (len(shown) < len(steps))
        return NumberedStep(number, "Likewise", [*others, *gap], last)

    def _laid_out(self, block: Block, title: str, depth: int) -> Sequence[Block]:
        """Nothing, if a step of the same kind has said the same."""
        if isinstance(block, Grid):
            grid = _tidied(self._cut(block))
            assert isinstance(grid, Grid)
            return panels(grid, _TABLE_ROOM - _INDENT * min(depth, _DEEPEST))
        if isinstance(block, (str, tuple)) and not self.detail:
            if (saying := (title, plain(block))) in self.said:
                return []
            self.said.add(saying)
        return [_tidied(block)]

    def _cut(self, grid: Grid) -> Grid:
        """A long table keeps its last rows, which may hold a total or the end of a recursion."""
        if self.detail or len(grid.rows) <= _MOST_ROWS + 1:
            return grid
        more = [f"… {len(grid.rows) - _MOST_ROWS:,} more"]
        return Grid(grid.headings, [*grid.rows[: _MOST_ROWS - 2], more, *grid.rows[-2:]], grid.labels)

    def _equation(self, step: Step, is_brief: bool = False) -> Equation:
        """No line repeats another. A brief one has only the last line of the working."""
        claim, value = tell.claim(step.claim, self.detail), tell.amount(step.value)
        if isinstance(step.value, bool):
            truth, sides = outcome_label(step.value), self.narration(step).working
            said_again = [("↔", formula_of(unmixed([chain_of(side)])[0])) for side in sides]
            return Equation(claim, said_again or [("↔", m.Words(truth))], f", which is {truth}" * bool(sides))
        working = map(_gathered, self.narration(step).working or self._working(step))
        before = "≈" if step.kind == "estimate" and not step.uses else "="
        said = {_key(claim), _key(value)}
        lines = list({_key(line): (before, line) for line in working if _key(line) not in said}.values())
        if step in self.answers and isinstance(step.value, Mapping) and len(step.value) > _MOST_RESTATED:
            value = m.Words("the table at the top")
        last = ("=" if step.kind == "exact" else "≈", value)
        chain = unmixed([[("", claim), *(lines[-1:] if is_brief else lines), last]])[0][1:] or [last]
        if not isinstance(step.value, Mapping):
            is_exact = not any(is_rounded(side) for _, side in chain[:-1])
            if step in self.answers and is_exact:
                result = self._result(step.value, step)
                chain = [line for line in chain[:-1] if _key(line[1]) != _key(result[0][1])]
                chain.append((result[0][0], formula_of([*result])))
            elif step in self.answers or not is_exact:
                chain[-1] = ("≈", tell.decimal(step.value))
            elif isinstance(chain[-1][1], m.Ratio) and self._is_used_in_decimals(step):
                chain[-1] = (chain[-1][0], formula_of([chain[-1], self._result(step.value, step)[-1]]))
        return Equation(claim, _lines(chain), _remark(step))

    def _is_used_in_decimals(self, step: Step) -> bool:
        words = re.findall(r"[0-9./]+(?:e-[0-9]+)?", self.used_as.get(step, ""))
        return str(tell.decimal(step.number)) in words and str(tell.amount(step.value)) not in words

    def _working(self, step: Step) -> list[Math]:
        """The formula in symbols, then in numbers."""
        if not isinstance(step.formula, Expr):
            return []
        symbols = tell.filled(step.formula, [tell.claim(used.claim, self.detail) for used in step.uses])
        numbers = _gathered(tell.filled(step.formula, [tell.amount(u.value) for u in step.uses]))
        if self.detail:
            return [symbols, numbers]
        lines = (_abridged(line) if len(str(line)) > _LONGEST_LINE else line for line in (symbols, numbers))
        return [line for line in lines if len(str(line)) <= 2 * _LONGEST_LINE]


def _key(line: m.Operand) -> str:
    """Lines that differ only in how a division is spaced say the same."""
    return str(line).replace(" / ", "/")
