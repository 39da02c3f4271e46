"""An answer's derivation. Every plain question imports this file, so what it needs is imported late."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from ponder import render
from ponder.api.answers import Answer
from ponder.core.expressions import Call, Var
from ponder.core.expressions.spellings import spelled
from ponder.core.numbers.number_types import number_type
from ponder.errors import QuestionError, one_of

if TYPE_CHECKING:
    from ponder.checker.verdicts import Verdict
    from ponder.core.derivations import Derivation, Step
    from ponder.core.derivations.values import Result
    from ponder.core.documents.blocks import Document
    from ponder.core.expressions import Question
    from ponder.inference.seeds import Seed
    from ponder.inference.solutions import Solution
    from ponder.inference.solver import Solver


class Explanation:
    """The derivation of an answer or a decision. `str` gives it as text, and a notebook displays it."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation = derivation

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps in reading order. The first is the one that answers the question."""
        return self._derivation.steps

    @property
    def methods(self) -> list[str]:
        """The methods that the steps use, in order of first use."""
        return self._derivation.methods

    @property
    def ignored(self) -> tuple[str, ...]:
        """The variables that have no bearing on the question."""
        return self._derivation.ignored

    @property
    def value(self) -> Result:
        """The number that was derived, or the probability of each outcome of a distribution."""
        return self._derivation.root.value

    def render(self, format: str = "text", detail: bool = False) -> str:
        """Return the derivation in a `format`: "text", "markdown", "latex", "html" or "json".

        LaTeX and HTML come as whole documents. `detail` shows every row, name and step.
        """
        if one_of(format, render.derivation_formats(), "format") == "json":
            return self._derivation.to_json()
        return render.write(self._outline(detail), format)

    def _outline(self, detail: bool) -> Document:
        from ponder.render.derivations import outline

        return outline(self._derivation, detail)

    def fragment(self, detail: bool = False) -> str:
        """Return HTML to put inside another page. `detail` is as in `render`."""
        from ponder.render.writers import html

        return html.fragment(self._outline(detail))

    @staticmethod
    def stylesheet() -> str:
        """Return the CSS that a `fragment` needs."""
        from ponder.render.writers import html

        return html.stylesheet()

    def check(self) -> Verdict:
        """Have the checker verify the derivation's JSON against its model, and return the verdict."""
        from ponder.checker.verdicts import verify

        return verify(self._derivation.spec, self.render("json"))

    def __str__(self) -> str:
        return self.render().rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<style>{self.stylesheet()}</style>{self.fragment()}"


def explained(
    solver: Solver,
    question: Question,
    exact: bool,
    method: str | None,
    samples: int | None,
    seed: Seed,
    on: str | Iterable[str] | None,
) -> Answer:
    """The answer that the toolbox derives, starting with the method if one is named."""
    from ponder.toolbox import reasoner

    derivation = reasoner.explain(
        solver, question, number_type(exact), method, samples, seed, _checked_options(solver, method, on)
    )
    return Answer(question, reasoner.solution_of(derivation), partial(Explanation, derivation))


def _checked_options(solver: Solver, method: str | None, on: str | Iterable[str] | None) -> tuple[str, ...]:
    """The variables that `on` names, once they and the method are known to go together."""
    from ponder.toolbox.registry import METHODS

    method = None if method is None else one_of(method, tuple(METHODS), "method")
    names = [solver.spec.variable(name).name for name in ([on] if isinstance(on, str) else on or ())]
    takers = [name for name, each in METHODS.items() if each.takes_variables]
    if names and method not in takers:
        hint = f"choose {' or '.join(sorted(takers))}"
        raise QuestionError('"on" works only with a method that takes variables', hint=hint)
    return tuple(dict.fromkeys(names))


def derived(
    solver: Solver,
    question: Question,
    exact: bool,
    explain: bool,
    method: str | None,
    samples: int | None,
    seed: Seed,
    on: str | Iterable[str] | None,
) -> Answer:
    """The answer to a question that is made of others. A `method` is used on each of the basic ones."""
    from ponder.api.derived_answers import answer_of
    from ponder.inference.solutions import Solution
    from ponder.toolbox.calculations.answerer import Answerer, Infinite

    names = () if method is None and on is None else _checked_options(solver, method, on)
    if method == "moments":  # it has the first word on a variance anyway
        explain, method = True, None

    def explainer(basic: Question, is_exact: bool) -> Step:
        from ponder.toolbox import reasoner

        step = reasoner.explain(
            solver.trusting, basic, number_type(is_exact), method, samples, answerer.seed, names
        ).root
        # Each part would list the variables that only the others are about.
        is_aside = method is None and step.rule.name == "ignore.graph" and step.uses[0].claim == basic
        return step.uses[0] if is_aside else step

    is_told = explain or method is not None
    answerer = Answerer(solver, exact, samples, seed, explainer if is_told else None, method is not None)
    try:
        root = answerer.step(question)
    except Infinite as reason:
        is_deviation = question.kind == "calculation" and question.calculation.formula == Call(
            "sqrt", (Var("0"),)
        )
        if not (is_deviation or question.kind in ("variance", "quantile")):
            raise
        return Answer(question, Solution(math.inf, note=reason.message), partial(_raise, reason))
    if exact and root.kind == "estimate" and method is None:
        raise QuestionError(f"{spelled(question)} can only be estimated", hint="leave out exact")
    return answer_of(root, solver.spec, exact, partial(_retold, solver.trusting, root, exact))


def _raise(reason: QuestionError) -> NoReturn:
    raise reason


def _retold(solver: Solver, root: Step, exact: bool) -> Explanation:
    from ponder.core.derivations import Derivation
    from ponder.inference.causes import is_about_causes
    from ponder.inference.relevance import locate, unrelated
    from ponder.toolbox.calculations.answerer import basic_questions, retold

    spec, told = solver.spec, retold(root, solver)
    # These may use variables that the graph of one world, or of the first steps, would ignore.
    if spec.process or is_about_causes(spec, root.question):
        return Explanation(Derivation(told, spec, (), exact))
    apart = [set(unrelated(spec, locate(spec, question))) for question in basic_questions(root)]
    ignored = tuple(v.name for v in spec.visible if all(v.name in names for names in apart))
    return Explanation(Derivation(told, spec, ignored, exact))


def plain_explanation(solver: Solver, question: Question, solution: Solution, exact: bool) -> Explanation:
    from ponder.toolbox import reasoner

    return Explanation(reasoner.retell(solver, question, solution, number_type(exact)))
