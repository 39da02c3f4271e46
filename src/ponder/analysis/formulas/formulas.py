"""An answer in terms of symbols, and the step of a derivation that states it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ponder.analysis.formulas.notation import Formula, symbol_math
from ponder.analysis.formulas.solver import FormulaTask, Functions
from ponder.analysis.formulas.symbols import Symbol
from ponder.analysis.formulas.working import working
from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations import narration as tell
from ponder.core.derivations.steps import Witness, written
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation, Grid, Inline
from ponder.core.documents.labels import outcome_label
from ponder.core.model import Spec, exactly
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.inference.solutions import Outcome


def formulas_of(functions: Functions) -> Formula | dict[Outcome, Formula]:
    if isinstance(functions, Mapping):
        return {outcome: Formula(function) for outcome, function in functions.items()}
    return Formula(functions)


@dataclass(eq=False)
class InTermsOf(Rule):
    """P(a | e) = f(p), which is a number at the written value of p."""

    name = "formula.rational"
    task: FormulaTask
    symbols: Sequence[Symbol]
    formulas: Formula | dict[Outcome, Formula]

    def witness(self) -> Witness:
        symbols = {symbol.name: symbol.meaning for symbol in self.symbols}
        return {"symbols": symbols, "formula": written(lambda formula: formula.text, self.formulas)}

    def step(self, number: Step | None = None) -> Step:
        """Its value is the formula's at the written values, or else comes from a derivation of the
        `number`."""
        if number:
            return Step(self, self.task.question, number.value, (number,), None, number.kind, number.interval)
        if isinstance(self.formulas, Formula):
            return Step(self, self.task.question, _at_written_values(self.formulas))
        return Step(self, self.task.question, {o: _at_written_values(f) for o, f in self.formulas.items()})

    @property
    def settings(self) -> Inline:
        """The written value of each symbol, and what it stands for: "p = 0.9, θ = P(a | b) = 0.05"."""
        parts: list[Inline] = []
        for symbol in self.symbols[: tell.MOST_TERMS]:
            name, number = symbol_math(symbol.name), tell.numeral(exactly(symbol.written))
            name = m.Relation(name, "=", m.Phrase(symbol.meaning)) if symbol.entry else name
            parts += [", ", m.Relation(name, "=" if tell.is_exactly(symbol.written, number) else "≈", number)]
        return (*parts[1:], ", …" * (len(self.symbols) > tell.MOST_TERMS))

    def table(self, formulas: Mapping[Outcome, Formula]) -> Grid:
        rows: list[list[Inline]] = [
            [outcome_label(outcome), ("≈ " * (each.sign != "="), each.math)]
            for outcome, each in formulas.items()
        ]
        return Grid([tell.asked_heading(self.task.question), "probability"], rows)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        names = ", ".join(str(symbol_math(symbol.name)) for symbol in self.symbols)
        blocks: list[Block | None] = []
        if any(symbol.entry for symbol in self.symbols):
            blocks.append("As an entry of a table varies, the rest of its row keeps its proportions.")
        if isinstance(formula := self.formulas, Formula):
            sentence, lines = working(self.task.spec, self.task.question)
            lines = [line for line in lines if str(line[1]) != str(formula.math)]
            blocks += [sentence, Equation(tell.claim(step.claim), [*lines, (formula.sign, formula.math)])]
        else:
            blocks.append(self.table(formula))
        return Narration(f"In terms of {tell.shortened(names)}", *blocks, ("At ", self.settings, ":"))


def _at_written_values(formula: Formula) -> Fraction:
    function = formula.function
    return function.written if isinstance(function, RationalFunction) else Fraction(function)
