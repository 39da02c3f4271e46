"""What a model is made of, and which of its parts bear on which."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ponder.api.core import Core
from ponder.core.expressions import State

if TYPE_CHECKING:
    from ponder.analysis.structure.independence import Independence
    from ponder.analysis.structure.summary import Summary


class Structure(Core):
    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.spec.visible)

    @property
    def questions(self) -> tuple[str, ...]:
        """The questions written in the model's file."""
        return self.spec.questions

    def states(self, variable: str) -> tuple[State, ...]:
        """The variable's states; none if it is continuous or has too many to list."""
        return self.spec.variable(variable).states

    def parents(self, variable: str) -> tuple[str, ...]:
        from ponder.analysis.structure.summary import visible_parents

        return visible_parents(self.spec, self.spec.variable(variable))

    def info(self) -> Summary:
        """The model's size, its free parameters, and how a joint table factorises."""
        from ponder.analysis.structure.summary import summarise

        return summarise(self.spec)

    def independent(
        self: Any, left: str | Iterable[str], right: str | Iterable[str], given: Any = None
    ) -> Independence:
        """Whether two variables, propositions or lists of them are independent, with the reason.

        A variable's name in `given` stands for all its values. Anything else there is evidence.
        """
        from ponder.analysis.structure.independence import Sides, judge

        items = given if isinstance(given, (list, tuple, set)) and not hasattr(given, "findings") else [given]
        items = [part for item in items for part in self._split_names(item)]
        names = [item for item in items if isinstance(item, str) and self.spec.find(item)]
        sides = ([side] if isinstance(side, str) else side for side in (left, right, names))
        premise = self.premise([item for item in items if item not in names])

        def worlds(count: int) -> Any:
            return self.sample(count, given=premise, seed=0, frame="numpy")

        return judge(
            self.solver, Sides(*(tuple(map(self._expression, side)) for side in sides)), premise, worlds
        )

    def _split_names(self, item: Any) -> list[Any]:
        """The text `A, B` names two variables, as it does right of the bar in a textbook."""
        if not isinstance(item, str) or self.spec.find(item):
            return [item]
        parts = [part.strip() for part in re.findall(r"(?:\[[^]]*]|[^,])+", item)]
        names = [part for part in parts if self.spec.find(part)]
        has_brackets = any(mark in item for mark in '({"`')
        return [item] if has_brackets or not names else parts
