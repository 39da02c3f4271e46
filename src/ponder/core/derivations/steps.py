"""A step is a claim, its value, and the rule that gets the value from further steps or from the model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ponder.core.expressions import Expr, Kind, Question
from ponder.core.model import Spec

SAMPLERS = ("sample-complete", "sample-partial")
METHODS = (
    *SAMPLERS,
    "twins",
    "symmetry",
    "ignore",
    "ratio",
    "bayes",
    "cases",
    "enumerate",
    "rules",
    "eliminate",
)


@dataclass(frozen=True, eq=False)
class Step:
    """`rule` is `METHOD.NAME`. The model's standing observations hold in every claim.

    `value` is an `Amount`, or for a distribution a dict of them by outcome; `interval` and `formula` may
    then be dicts too. `formula` gives the value from those of `uses`. `witness` is saved, and the checker
    verifies all of it; `shown` serves only to tell the story, and is never saved.
    """

    rule: str
    claim: Question | str
    value: Any
    uses: tuple[Step, ...] = ()
    formula: Expr | Mapping[Any, Expr] | None = None
    witness: Mapping[str, Any] = field(default_factory=dict)
    shown: Mapping[str, Any] = field(default_factory=dict)
    kind: Kind = "exact"
    interval: Any = None

    @property
    def method(self) -> str:
        return self.rule.partition(".")[0]


@dataclass(frozen=True, eq=False)
class Derivation:
    """`ignored` names the variables that have no bearing on the question. `exact` says that the answer
    was asked for as a fraction, however long."""

    root: Step
    spec: Spec
    ignored: tuple[str, ...] = ()
    exact: bool = False

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Each step once, in reading order: the root first, and a step before those that it introduces."""
        found: dict[Step, None] = {}
        stack = [self.root]
        while stack:
            step = stack.pop()
            if step not in found:
                found[step] = None
                stack += reversed(step.uses)
        return tuple(found)

    @cached_property
    def positions(self) -> dict[Step, int]:
        return {step: position for position, step in enumerate(self.steps)}

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(step.method for step in self.steps))

    @property
    def value(self) -> Any:
        return self.root.value
