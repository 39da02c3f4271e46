"""Showing the work: derivations, their checking, the methods side by side, and samples.

Every plain question imports this file, so all that it needs is imported late.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from ponder.api.answers import Answer
from ponder.api.core import Core
from ponder.core.numbers.number_types import number_type
from ponder.errors import QuestionError, listing, nearest

if TYPE_CHECKING:
    import numpy as np

    from ponder.api.comparison import Comparison
    from ponder.checker.verdicts import Verdict
    from ponder.core.derivations import Derivation, Step
    from ponder.core.expressions import Question
    from ponder.inference.solutions import Solution

FORMATS = ("text", "markdown", "latex", "html", "json")


class Explanation:
    """A derivation that can show itself and have itself checked."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation = derivation

    @property
    def steps(self) -> tuple[Step, ...]:
        """In reading order, the question's own first."""
        return self._derivation.steps

    @property
    def methods(self) -> list[str]:
        return self._derivation.methods

    @property
    def ignored(self) -> tuple[str, ...]:
        """The variables that have no bearing on the question."""
        return self._derivation.ignored

    @property
    def value(self) -> Any:
        return self._derivation.value

    def render(self, format: str = "text", detail: bool = False) -> str:
        """LaTeX and HTML come as whole documents. `detail` shows every row, name and step."""
        from ponder.core.derivations import to_json
        from ponder.render.derivations import html, latex, markdown, text
        from ponder.render.derivations.outline import outline

        if one_of(format, FORMATS, "format") == "json":
            return to_json(self._derivation)
        told = outline(self._derivation, detail)
        if format == "html":
            return html.page(told, self._derivation.spec, detail)
        return {"text": text.write, "markdown": markdown.write, "latex": latex.write}[format](told, detail)

    def fragment(self, detail: bool = False) -> str:
        """HTML for another page to hold, which `stylesheet` styles."""
        from ponder.render.derivations import html
        from ponder.render.derivations.outline import outline

        return html.fragment(outline(self._derivation, detail), self._derivation.spec, detail)

    @staticmethod
    def stylesheet() -> str:
        from ponder.render.derivations import html

        return html.stylesheet()

    def check(self) -> Verdict:
        """Have the checker verify this derivation, as saved, against its own model."""
        from ponder.checker.verdicts import verify

        return verify(self._derivation.spec, self.render("json"))

    def __str__(self) -> str:
        return self.render().rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<style>{self.stylesheet()}</style>{self.fragment()}"


def check(
    model: Core, derivation: str | bytes | Explanation, question: str | Question | None = None
) -> Verdict:
    """Verify a derivation's JSON against a model; and that it answers `question`, if that is given."""
    from ponder.checker.verdicts import verify

    if not isinstance(model, Core) or not isinstance(derivation, (str, bytes, Explanation)):
        hint = 'write ponder.check(model, answer.derivation.render("json"))'
        raise QuestionError("check takes a model, and a derivation as JSON text", hint=hint)
    text = derivation.render("json") if isinstance(derivation, Explanation) else derivation
    return verify(model.spec, text, None if question is None else model.question(question))


class Explaining(Core):
    def compare(
        self,
        question: str | Question,
        given: Any = None,
        *,
        exact: bool = False,
        samples: int | None = None,
        seed: Any = None,
    ) -> Comparison:
        """Every method's answer, error and time, or the reason why it does not apply."""
        from ponder.api.comparison import compare

        return compare(self, self.question(question, given), exact, samples, seed)

    def sample(self, count: int, given: Any = None, *, seed: Any = None, frame: str = "pandas") -> Any:
        """Worlds drawn given the evidence, a row each and all of equal weight.

        `frame` is "pandas", "polars", or "numpy" for a mapping from variable to array.
        """
        from ponder.api.samples import sample

        return sample(self.solver, self.premise(given), count, seed, frame)

    def outcomes(
        self,
        question: str | Question,
        count: int,
        *,
        given: Any = None,
        method: str = "sample-complete",
        seed: Any = None,
    ) -> np.ndarray:
        """What each of `count` samples says of a proposition: 0 or 1, or if partial its probability."""
        from ponder.api.samples import outcomes

        return outcomes(self.solver, self.question(question, given), count, method, seed)

    def _explained(
        self,
        question: Question,
        *,
        exact: bool,
        explain: bool = True,
        method: str | None,
        samples: int | None,
        seed: Any,
        on: str | Iterable[str] | None = None,
    ) -> Answer:
        from ponder import toolbox
        from ponder.api.samples import checked_count, checked_seed
        from ponder.core.derivations import METHODS

        method = None if method is None else one_of(method, METHODS, "method")
        names = tuple(self.spec.variable(name).name for name in ([on] if isinstance(on, str) else on or ()))
        if names and method not in ("cases", "sample-partial"):
            raise QuestionError("on needs a method to go with it", hint="choose cases or sample-partial")
        count = None if samples is None else checked_count(samples, least=1)
        derivation = toolbox.explain(
            self.solver,
            question,
            number_type(exact),
            method,
            count,
            checked_seed(seed),
            tuple(dict.fromkeys(names)),
        )
        return Answer(question, toolbox.solution_of(derivation), partial(Explanation, derivation))

    def _plain_derivation(self, question: Question, solution: Solution, exact: bool) -> Explanation:
        from ponder import toolbox

        return Explanation(toolbox.retell(self.solver, question, solution, number_type(exact)))


def one_of(name: Any, names: tuple[str, ...], noun: str) -> str:
    if name not in names:
        guess = "".join(f"did you mean {close}? " for close in nearest(str(name), names, 1))
        raise QuestionError(f"there is no {noun} {name}", hint=f"{guess}the {noun}s are {listing(names)}")
    return str(name)
