"""A question: what is asked, and what is given."""

from __future__ import annotations

from collections.abc import Container, Iterable
from fractions import Fraction
from typing import Literal, NamedTuple, get_args

from ponder.core.expressions.nodes import Const, Expr, Is, State, Value, Var, names_in, show
from ponder.core.expressions.notation import show_exactly, show_name
from ponder.core.numbers.reals import ExactNumber, Real
from ponder.errors import QuestionError

Kind = Literal["exact", "numerical", "estimate"]  # how far an answer can be trusted
KINDS: tuple[Kind, ...] = ("exact", "numerical", "estimate")

BasicKind = Literal["probability", "distribution", "expectation", "density"]  # what a backend answers
DerivedKind = Literal["variance", "covariance", "quantile", "calculation", "table"]  # made of other questions
QuestionKind = BasicKind | DerivedKind
DERIVED_KINDS = frozenset(get_args(DerivedKind))

_HEADS = {
    "expectation": "E",
    "density": "density",
    "variance": "Var",
    "covariance": "Cov",
    "quantile": "quantile",
}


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

    def joined(self, other: Premise) -> Premise:
        """As `plus`, for premises that may repeat each other or set a variable to different values."""
        done = self.intervened
        for name, value in other.interventions:
            if done.get(name, value) != value:
                raise QuestionError(f"{show_name(name)} is set twice", hint="keep one value")
        return self.plus(
            other._replace(interventions=tuple(i for i in other.interventions if i.name not in done))
        )

    def assuming(self, *findings: Expr) -> Premise:
        return self._replace(findings=self.findings + findings)

    def without(self, findings: Container[Expr]) -> Premise:
        return self._replace(findings=tuple(finding for finding in self.findings if finding not in findings))

    def names(self) -> tuple[str, ...]:
        others = (item.name for items in (self.likelihoods, self.interventions) for item in items)
        return tuple(dict.fromkeys((*names_in(*self.findings), *others)))


NOTHING = Premise()
HALF = Const(Fraction(1, 2))


class Question(NamedTuple):
    """The model's standing observations hold as well as `premise`, and are not repeated in it.

    | kind | targets |
    |---|---|
    | probability | one proposition |
    | distribution | one or more expressions with finitely many values |
    | expectation | one numeric expression |
    | density | one `Call("=", (Var, Const))` on a continuous variable |
    | variance | one numeric expression |
    | covariance | two numeric expressions |
    | quantile | a numeric expression, and a constant between 0 and 1 |
    | calculation | one `Calculation` |
    | table | one `Rows` |
    """

    kind: QuestionKind
    targets: tuple[Expr, ...]
    premise: Premise = NOTHING

    def __str__(self) -> str:
        if self.kind in ("calculation", "table"):
            return self._compound.written(self.premise)
        head, targets = _HEADS.get(self.kind, "P"), self.targets
        if self.kind == "quantile" and targets[1] == HALF:
            head, targets = "median", targets[:1]
        asked, given = ", ".join(map(show, targets)), str(self.premise)
        return f"{head}({asked} | {given})" if given else f"{head}({asked})"

    @property
    def _compound(self) -> Calculation | Rows:
        (target,) = self.targets
        assert isinstance(target, (Calculation, Rows))
        return target

    @property
    def calculation(self) -> Calculation:
        (target,) = self.targets
        assert isinstance(target, Calculation)
        return target

    @property
    def rows(self) -> Rows:
        (target,) = self.targets
        assert isinstance(target, Rows)
        return target

    def under(self, premise: Premise) -> Question:
        """The question with more to the right of the bar."""
        return self._replace(premise=self.premise.joined(premise))


class _Compound(Expr):
    """A target that holds questions. Its last field says only how it is written."""

    __slots__ = ()

    def __init__(self, *fields: object) -> None:
        key = fields[:-1]
        for name, value in (*zip(self.__match_args__, fields), ("_key", key), ("_hash", hash(key))):
            object.__setattr__(self, name, value)

    def written(self, premise: Premise) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.written(NOTHING)


class Calculation(_Compound):
    """An expression over the answers to other questions. In its `formula`, `Var("0")` is the answer to the
    first of the `parts`, and so on. The premise of the whole question holds in each part as well. A part may
    have the answers to others inside it; see `language.calculations.filled_in`.

    Besides the usual operations, the formula may have `first(guard, value, guard, value, ...)`, which is
    the value after the first guard that holds, and `correlation(covariance, variance, variance)`.

    `wording` is its text, cut wherever a premise would go: text, joint, text, ..., text.
    """

    __slots__ = __match_args__ = ("formula", "parts", "wording")
    formula: Expr
    parts: tuple[Question, ...]
    wording: tuple[str, ...]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return tuple(each for part in self.parts for each in (*part.targets, *part.premise.findings))

    def written(self, premise: Premise) -> str:
        given, (*pieces, end) = str(premise), self.wording
        if given and not pieces:
            return f"{end} | {given}"
        return (
            "".join(text + (given and joint + given) for text, joint in zip(pieces[::2], pieces[1::2])) + end
        )


class Rows(_Compound):
    """A conditional table: a question that is `asked` for each combination of the states of some `axes`.

    An axis is a variable that is given, or `Call("do", (variable,))` for one that is set. `is_joint` says
    that the question is for a distribution of propositions, which `P` would take for their conjunction.
    """

    __slots__ = __match_args__ = ("asked", "axes", "is_joint")
    asked: Question
    axes: tuple[Expr, ...]
    is_joint: bool

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (*self.asked.targets, *self.axes)

    @property
    def names(self) -> tuple[str, ...]:
        return names_in(*self.axes)

    def premise(self, states: Iterable[State]) -> Premise:
        """What holds in one row."""
        settings = [
            (type(axis) is Var, name, state) for axis, name, state in zip(self.axes, self.names, states)
        ]
        return Premise(
            tuple(Is(name, (state,)) for is_seen, name, state in settings if is_seen),
            (),
            tuple(Intervention(name, state) for is_seen, name, state in settings if not is_seen),
        )

    def written(self, premise: Premise) -> str:
        text = str(self.asked._replace(premise=Premise(self.axes).plus(premise)))
        return f"distribution{text[1:]}" if self.is_joint else text


def least_exact(kinds: Iterable[Kind]) -> Kind:
    """The kind of an answer that rests on answers of these kinds."""
    return max(kinds, key=KINDS.index, default="exact")
