"""A step is a claim, its value, and the rule that gets the value from further steps or from the model."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import TYPE_CHECKING

from ponder.core.derivations.values import Amount, Interval, Result, outcome_key, write_number
from ponder.core.documents.labels import Outcome
from ponder.core.expressions import Expr, Kind, Question
from ponder.core.expressions.spellings import spelled
from ponder.core.model import Spec

if TYPE_CHECKING:
    from ponder.core.documents.blocks import Block
    from ponder.core.documents.mathematics import Math

VERSION = 1
Witness = Mapping[str, object]
Formulas = Expr | Mapping[Outcome, Expr]


class Narration:
    """What there is to say about a step. Blocks that are empty or None are left out.

    `working` holds the lines between the claim and its value, each after an equals sign. Without it, they are
    the step's formula in symbols and then in numbers.
    """

    def __init__(self, title: str, *blocks: Block | None, working: Sequence[Math] = ()) -> None:
        self.title, self.blocks, self.working = title, [block for block in blocks if block], working


class Rule(ABC):
    """One use of a rule of probability. A subclass's docstring is the rule's formula, and its fields are
    what it needs to write its witness and to tell its story."""

    name: str  # `METHOD.RULE`, under which the checker knows it

    def witness(self) -> Witness:
        """What is saved with the step as JSON. The checker verifies all of it."""
        return {}

    @abstractmethod
    def narrate(self, step: Step, spec: Spec) -> Narration: ...

    def __getstate__(self) -> dict[str, object] | bytes:
        """A rule may hold the function that will word it, which `pickle` alone cannot save."""
        import cloudpickle

        return cloudpickle.dumps(vars(self)) if FunctionType in map(type, vars(self).values()) else vars(self)

    def __setstate__(self, state: dict[str, object] | bytes) -> None:
        from pickle import loads

        vars(self).update(loads(state) if isinstance(state, bytes) else state)


@dataclass(frozen=True, eq=False)
class Step:
    """`formula` gives the value from the values of `uses`. For a distribution, `value` has an entry for each
    outcome, and so may `formula` and `interval`. The model's standing observations hold in every claim."""

    rule: Rule
    claim: Question | str
    value: Result
    uses: tuple[Step, ...] = ()
    formula: Formulas | None = None
    kind: Kind = "exact"
    interval: Interval | Mapping[Outcome, Interval] | None = None

    @property
    def method(self) -> str:
        return self.rule.name.partition(".")[0]

    @property
    def question(self) -> Question:
        """The claim of any step but a decision's, whose claim is a text."""
        assert isinstance(self.claim, Question)
        return self.claim

    @property
    def number(self) -> Amount:
        """The value of any step but a distribution's."""
        assert not isinstance(self.value, Mapping)
        return self.value


@dataclass(frozen=True, eq=False)
class Derivation:
    """`ignored` names the variables that have no bearing on the question. `exact` says that the answer
    was asked for as a fraction, however long."""

    root: Step
    spec: Spec
    ignored: tuple[str, ...] = ()
    exact: bool = False

    @cached_property
    def numbers(self) -> dict[Step, int]:
        """Each step, counted from 1 in reading order: a step comes before those that it is first to use."""
        found: dict[Step, int] = {}
        stack = [self.root]
        while stack:
            step = stack.pop()
            if step not in found:
                found[step] = len(found) + 1
                stack += reversed(step.uses)
        return found

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self.numbers)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(step.method for step in self.numbers))

    def to_json(self) -> str:
        """One line for each step. The question is as it was typed, and the checker holds it against the first
        step, whose claim is written out in full."""
        records = [self._record(step) for step in self.numbers]
        asked = claim if isinstance(claim := self.root.claim, str) else spelled(claim)
        head = {"version": VERSION, "question": asked, "value": records[0]["value"]}
        lines = ",\n  ".join(map(json.dumps, records))
        return json.dumps(head | {"kind": self.root.kind})[:-1] + f', "steps": [\n  {lines}\n]}}'

    def _record(self, step: Step) -> dict[str, object]:
        record = {
            "step": self.numbers[step],
            "method": step.method,
            "rule": step.rule.name,
            "claim": str(step.claim),
            "value": written(write_number, step.value),
            "uses": [self.numbers[used] for used in step.uses],
            "witness": dict(step.rule.witness()),
        }
        if step.kind != "exact" and step.interval is not None:
            record |= {"kind": step.kind, "interval": written(_write_interval, step.interval)}
        return record


def written(write: Callable[..., object], entries: object) -> object:
    """One entry as JSON, or an object of them by outcome."""
    if isinstance(entries, Mapping):
        return {outcome_key(outcome): write(entry) for outcome, entry in entries.items()}
    return write(entries)


def _write_interval(interval: Interval) -> list[str]:
    return [write_number(float(end)) for end in interval]
