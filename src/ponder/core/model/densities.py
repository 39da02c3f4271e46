"""A density that is given by a formula."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ponder.core.expressions import Expr, Var
from ponder.core.expressions.rewriting import ONE, call, substitute
from ponder.core.model.cpds import Draw
from ponder.errors import Place


def own_value(index: int) -> Var:
    """What stands in a formula for one of the variables that it draws."""
    return Var(f"#value{index}")


def parameter_value(index: int) -> Var:
    return Var(f"#parameter{index}")


class DensityFormula(NamedTuple):
    """The density is `formula` where `support` holds, and 0 elsewhere.

    The support lies within a box, whose `lows` and `highs` read only the parameters. An infinite end is None.
    """

    formula: Expr
    support: Expr
    lows: tuple[Expr | None, ...]
    highs: tuple[Expr | None, ...]


class Density(str):
    """The name of a family with a formula of its own. It reads "density", but equals only the same density.

    A `Draw` of it has the formula's parameters, and then the total that the formula is divided by. Where it
    `is_proportional`, that total is 0 until `inference.normalisation` has worked it out.

    A joint density lists its variables in `names`. The one at `member` has the earlier ones as further
    parameters. Only all of them together have a weight, so they are never taken apart.
    """

    written: DensityFormula
    is_proportional: bool
    names: tuple[str, ...]
    member: int
    place: Place | None

    def __new__(
        cls,
        written: DensityFormula,
        is_proportional: bool = False,
        names: tuple[str, ...] = (),
        member: int = 0,
        place: Place | None = None,
    ) -> Density:
        self = super().__new__(cls, "density")
        vars(self).update(
            written=written, is_proportional=is_proportional, names=names, member=member, place=place
        )
        return self

    @cached_property
    def _key(self) -> tuple[DensityFormula, bool, tuple[str, ...], int]:
        return self.written, self.is_proportional, self.names, self.member

    def __eq__(self, other: object) -> bool:
        return type(other) is Density and self._key == other._key

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[object, ...]:
        return Density, (*self._key, self.place)

    def __repr__(self) -> str:
        return f"Density{self._key}"

    @property
    def is_last(self) -> bool:
        return self.member == len(self.written.lows) - 1

    def filled(self, values: Sequence[Expr], parameters: Sequence[Expr]) -> DensityFormula:
        """In terms of the values of its variables and the parameters of its `Draw`, and divided by the
        total."""
        *given, total = parameters[: len(parameters) - self.member]
        known = {own_value(index).name: value for index, value in enumerate(values)}
        known |= {parameter_value(index).name: value for index, value in enumerate(given)}
        formula, support, *box = self.written
        lows, highs = (tuple(end and substitute(end, known) for end in ends) for ends in box)
        return DensityFormula(
            call("/", substitute(formula, known), total), substitute(support, known), lows, highs
        )

    def text(self, name: str, parameters: Sequence[Expr]) -> str:
        """As it is written right of `~`, for the variable of that name."""
        given = (*parameters[: -1 - self.member], ONE, *parameters[len(parameters) - self.member :])
        formula, support, *_ = self.filled(list(map(Var, self.names or (name,))), given)
        return f"density({formula}, {support}{', normalise: true' * self.is_proportional})"


def density_of(cpd: object) -> Density | None:
    return cpd.family if type(cpd) is Draw and type(cpd.family) is Density else None


def jointly_drawn(cpd: object) -> tuple[str, ...]:
    """The variables of the joint density that the distribution is part of, if it is."""
    return cpd.family.names if type(cpd) is Draw and type(cpd.family) is Density else ()
