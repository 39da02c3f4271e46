"""Asking: any question, one variable's posterior, or every variable's."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from ponder.api.answers import Answer, Distribution, Marginals
from ponder.api.core import Core
from ponder.core.expressions import Expr, Question, Var
from ponder.core.numbers.number_types import number_type
from ponder.errors import QuestionError
from ponder.inference.discrete.direct import Direct
from ponder.inference.solutions import Approximate
from ponder.runtime.budget import spending


class Asking(Core):
    """`given` is text, a mapping from variable to state, or a list of those. `memory`, such as "4GB", bounds
    the working memory, and `scheduler` is a Dask client or address for a query that is split into cases."""

    def ask(
        self: Any,
        question: str | Question,
        given: Any = None,
        *,
        exact: bool = False,
        explain: bool = False,
        method: str | None = None,
        samples: int | None = None,
        seed: Any = None,
        on: str | Iterable[str] | None = None,
        memory: float | str | None = None,
        scheduler: Any = None,
    ) -> Answer:
        """Answer `P(a or b | c)`, `P(X | c)`, `E(x + y | c)` or `density(x = 1 | c)`.

        `exact` adds the fraction. `explain` looks for the derivation that reads best, and `method` forces its
        first step; `on` names the variables for `cases` or `sample-partial`.
        """
        if memory is not None or scheduler is not None:
            options = {"explain": explain, "method": method, "samples": samples, "seed": seed, "on": on}
            with spending(memory, scheduler):
                return self.ask(question, given, exact=exact, **options)
        asked = self.question(question, given)
        if explain or method is not None:
            return self._explained(
                asked, exact=exact, explain=explain, method=method, samples=samples, seed=seed, on=on
            )
        if on is not None:
            raise QuestionError("on needs a method to go with it", hint="choose cases or sample-partial")
        if samples is not None or seed is not None:
            from ponder.api.samples import checked_count, checked_seed

            samples, seed = None if samples is None else checked_count(samples, 1), checked_seed(seed)
        solution = self.solver.solve(asked, number_type(exact), samples=samples, seed=seed)
        return Answer(asked, solution, partial(self._plain_derivation, asked, solution, exact))

    def posterior(
        self,
        variable: str | Iterable[str],
        given: Any = None,
        *,
        exact: bool = False,
        memory: float | str | None = None,
        scheduler: Any = None,
    ) -> Distribution:
        """The distribution of a variable, or the joint distribution of several, keyed by tuples."""
        if not exact and memory is None and scheduler is None and type(variable) is str:
            pairs = self._direct.posterior(variable, given)
            if pairs is not None:
                found = Distribution(pairs)
                found.name = variable
                return found
        targets = tuple(map(self._expression, [variable] if isinstance(variable, (str, int)) else variable))
        if not targets:
            raise QuestionError("a posterior is of at least one variable", hint="marginals gives them all")
        question = Question("distribution", targets, self.premise(given))
        return self.ask(question, exact=exact, memory=memory, scheduler=scheduler).distribution

    def marginals(
        self,
        given: Any = None,
        *,
        exact: bool = False,
        memory: float | str | None = None,
        scheduler: Any = None,
    ) -> Marginals:
        """The distribution of every variable that has listed states and hangs on no open choice."""
        if not exact and memory is None and scheduler is None:
            direct = self._direct
            cells = direct.marginals(given)
            if cells is not None:
                return Marginals({name: Distribution(zip(states, cells)) for name, states in direct.states})
        with spending(memory, scheduler):
            tables = self.solver.marginals(self.premise(given), number_type(exact))
        return Marginals(
            {
                name: Distribution.of(name, table, table.kind, table.interval)
                if isinstance(table, Approximate)
                else Distribution(table)
                for name, table in tables.items()
            }
        )

    @cached_property
    def _direct(self) -> Direct:
        return Direct(self.solver)

    def _expression(self, text: str) -> Expr:
        """A variable's bare name, whatever it is like, or else any expression."""
        from ponder.language import parse_expression

        text = str(text) if type(text) is int else text
        variable = self.spec.find(text) if isinstance(text, str) else None
        return Var(variable.name) if variable else parse_expression(text, self.spec)
