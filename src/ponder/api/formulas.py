"""Answers in terms of a model's constants."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ponder import render
from ponder.analysis.formulas.formulas import InTermsOf, formulas_of
from ponder.analysis.formulas.notation import Formula
from ponder.analysis.formulas.solver import FormulaTask
from ponder.analysis.formulas.symbols import read_symbols, with_symbols
from ponder.api.answers import Answer, Distribution
from ponder.api.explanation import Explanation
from ponder.core.derivations import Derivation
from ponder.core.documents.blocks import Document, Equation, Grid, plain
from ponder.core.documents.labels import number_text, outcome_label
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import Expr, Premise, Question, Real
from ponder.core.expressions.spellings import Spellings, spelled
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.errors import PonderError, QuestionError
from ponder.formats.evidence import Evidence, read_evidence
from ponder.language import parse_question
from ponder.language.symbolic.models import refusal
from ponder.language.symbols import NotRational

if TYPE_CHECKING:
    from ponder.api.model import Model


class FormulaAnswer(Answer):
    """An answer with a `formula`."""

    def __init__(self, number: Answer, rule: InTermsOf, derive: Callable[[], Explanation]) -> None:
        super().__init__(number.question, number.solution, derive)
        self._rule, self._asked = rule, spelled(rule.task.question)
        self.symbols = {symbol.name: symbol.meaning for symbol in rule.symbols}
        if isinstance(rule.formulas, Formula):
            self.formula = rule.formulas.text
        else:
            self.formula = Distribution[Any]({outcome: each.text for outcome, each in rule.formulas.items()})

    def __str__(self) -> str:
        """A distribution's formulas are too long for one line, so they make a table."""
        rule, formula = self._rule, self._rule.formulas
        if isinstance(formula, Formula):
            figure = f"{'about ' * (self.kind != 'exact')}{self._figure()}{self.remark}"
            return f"{self._asked} {formula.sign} {formula.math}, which at {plain(rule.settings)} is {figure}"
        table, numbers = rule.table(formula), self.distribution
        rows = [[*row, number_text(numbers.get(outcome, 0))] for row, outcome in zip(table.rows, formula)]
        grid = Grid([*table.headings, ("at ", rule.settings, self.remark)], rows)
        return f"{self._asked}\n{render.write(Document('', [grid])).rstrip()}"

    def as_json(self) -> dict[str, Any]:
        formula = self.formula
        if isinstance(formula, Mapping):
            formula = {outcome_label(outcome): text for outcome, text in formula.items()}
        return super().as_json() | {"question": self._asked, "formula": formula, "symbols": self.symbols}


class _FormulaExplanation(Explanation):
    def _outline(self, detail: bool) -> Document:
        """Its title is the formula."""
        document, rule = super()._outline(detail), self._derivation.root.rule
        assert isinstance(rule, InTermsOf)
        if not isinstance(formula := rule.formulas, Formula):
            return document
        title = Equation(Phrase(spelled(rule.task.question)), [(formula.sign, formula.math)])
        return document._replace(title=title.inline)


def _explanation(spec: Spec, rule: InTermsOf, number: Answer, is_explained: bool) -> Explanation:
    """An irrational value cannot be put into the formula exactly, so its number is derived in any case."""
    if is_explained or any(isinstance(symbol.written, Real) for symbol in rule.symbols):
        derivation = number.derivation._derivation
        return _FormulaExplanation(replace(derivation, root=rule.step(derivation.root)))
    return _FormulaExplanation(Derivation(rule.step(), spec, exact=number.fraction is not None))


def _as_typed(read: Any, model: Model) -> Any:
    """A question or evidence as text again, since reading it put numbers in place of the constants."""
    if isinstance(read, Question):
        text = spelled(read)
        return f"distribution{text[1:]}" if read.kind == "distribution" else text
    if isinstance(read, (Premise, Expr)):
        premise = model.premise(read)
        return str(Spellings(premise.findings, compact=False).premise(premise))
    return [_as_typed(part, model) for part in read] if isinstance(read, (list, tuple, set)) else read


def answer_in_terms_of(
    model: Model,
    question: str | Question,
    given: Evidence,
    names: str | Iterable[str],
    ask: Callable[[Question], Answer],
    is_explained: bool,
) -> FormulaAnswer:
    """`ask` answers at the written values, and so also raises the errors that the symbols have no part in."""
    if is_counterfactual(asked := model.question(question, given)):
        raise QuestionError("there is no formula for a counterfactual", hint="leave out in_terms_of")
    symbols = read_symbols(
        model.spec, list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    )
    symbolic, symbol_names = with_symbols(model.spec, symbols), [symbol.name for symbol in symbols]
    try:
        general = parse_question(_as_typed(question, model), symbolic.spec)
        general = general.under(read_evidence(_as_typed(given, model), symbolic.spec))
        task = FormulaTask(symbolic, general)
    except PonderError as error:
        raise refusal(error, symbol_names, question if isinstance(question, str) else "") from None
    number = ask(asked)
    try:
        functions = task.solve()
    except NotRational as error:
        raise refusal(error, symbol_names) from None
    if isinstance(functions, Mapping):
        functions = {outcome: f for outcome, f in functions.items() if f or outcome in number.distribution}
    rule = InTermsOf(task, symbols, formulas_of(functions))
    return FormulaAnswer(number, rule, partial(_explanation, model.spec, rule, number, is_explained))
