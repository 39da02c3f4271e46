"""A question: what is asked, and what is given."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ponder.core.expressions.nodes import Const, Expr, State, Value, names_in, show
from ponder.core.expressions.notation import show_exactly, show_name
from ponder.core.numbers.reals import ExactNumber, Real

Kind = Literal["exact", "numerical", "estimate"]  # how far an answer can be trusted
KINDS: tuple[Kind, ...] = ("exact", "numerical", "estimate")

QuestionKind = Literal["probability", "distribution", "expectation", "density"]


class Likelihood(NamedTuple):
    """Virtual evidence: a weight for each of a variable's states, all of them, in their order."""

    name: str
    states: tuple[State, ...]
    weights: tuple[ExactNumber, ...]

    @property
    def rounded(self) -> bool:
        """Whether it holds a number that is not rational."""
        return Real in map(type, self.weights)

    def __str__(self) -> str:
        entries = ", ".join(f"{show_exactly(s)}: {show(Const(w))}" for s, w in zip(self.states, self.weights))
        return f"likelihood({show_name(self.name)}, {{{entries}}})"


class Intervention(NamedTuple):
    """`do(name = value)`: the variable's distribution is replaced by the value."""

    name: str
    value: Value

    def __str__(self) -> str:
        return f"do({show_name(self.name)} = {show_exactly(self.value)})"


class Premise(NamedTuple):
    """What stands right of the bar. No finding is a conjunction: its parts are findings of their own."""

    findings: tuple[Expr, ...] = ()
    likelihoods: tuple[Likelihood, ...] = ()
    interventions: tuple[Intervention, ...] = ()

    def __str__(self) -> str:
        return ", ".join(map(str, (*self.interventions, *self.findings, *self.likelihoods)))

    @property
    def intervened(self) -> dict[str, Value]:
        """The value that each intervention sets, by the variable's name."""
        return dict(self.interventions)

    def plus(self, other: Premise) -> Premise:
        return Premise(
            self.findings + other.findings,
            self.likelihoods + other.likelihoods,
            self.interventions + other.interventions,
        )

    def assuming(self, *findings: Expr) -> Premise:
        return self._replace(findings=self.findings + findings)

    def names(self) -> tuple[str, ...]:
        others = (item.name for items in (self.likelihoods, self.interventions) for item in items)
        return tuple(dict.fromkeys((*names_in(*self.findings), *others)))


NOTHING = Premise()


class Question(NamedTuple):
    """The model's standing observations hold as well as `premise`, and are not repeated in it.

    | kind | targets |
    |---|---|
    | probability | one proposition |
    | distribution | one or more expressions with finitely many values |
    | expectation | one numeric expression |
    | density | one `Call("=", (Var, Const))` on a continuous variable |
    """

    kind: QuestionKind
    targets: tuple[Expr, ...]
    premise: Premise = NOTHING

    def __str__(self) -> str:
        head = {"expectation": "E", "density": "density"}.get(self.kind, "P")
        asked, given = ", ".join(map(show, self.targets)), str(self.premise)
        return f"{head}({asked} | {given})" if given else f"{head}({asked})"


def least_exact(kinds: Iterable[Kind]) -> Kind:
    """The kind of an answer that rests on answers of these kinds."""
    return max(kinds, key=KINDS.index, default="exact")
