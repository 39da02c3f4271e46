"""A hidden normal variable as a linear function of others, whose coefficients may depend on the readings."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ponder.analysis.streams.factors import values_of
from ponder.analysis.streams.timeline import Rows, Source
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Call, Expr, Lookup, Var, names_in
from ponder.core.expressions.columns import evaluate_floats
from ponder.core.expressions.rewriting import ONE, ZERO, call, substitute
from ponder.core.model import CPD, Branch, Defined, Draw, Variable


class NotLinear(Exception):
    """The distribution is not normal, or its mean is not linear in the hidden variables."""


class Equation(NamedTuple):
    """`name` is `constant`, plus a share of each of some hidden variables, plus normal noise of this `sd`.

    These expressions read only the `known` variables. `source` has the variable's own readings, if any.
    """

    name: str
    constant: Expr
    shares: dict[str, Expr]
    sd: Expr | None
    source: Source | None
    known: list[tuple[Variable, Source]]

    def fill(self, terms: np.ndarray, rows: Rows, places: Mapping[str, int]) -> None:
        """Set `terms[row]` to the reading or NaN, the sd, the constant, and the shares at their `places`."""
        columns = {v.name: values_of(v, rows.column(source)) for v, source in self.known}
        terms[rows.places, 0] = rows.column(self.source) if self.source else np.nan
        if self.sd is not None:
            terms[rows.places, 1] = sd = evaluate_floats(self.sd, columns)
            FAMILIES["normal"].check(0.0, sd)
        terms[rows.places, 2] = evaluate_floats(self.constant, columns)
        for name, share in self.shares.items():
            terms[rows.places, 3 + places[name]] = evaluate_floats(share, columns)


def equation_of(name: str, cpd: CPD, source: Source | None, known: list[tuple[Variable, Source]]) -> Equation:
    mean, sd = (cpd.expression, None) if isinstance(cpd, Defined) else _normal(cpd)
    hidden = [parent for parent in cpd.parents if all(parent != variable.name for variable, _ in known)]
    _require_known(sd or ZERO, hidden)
    shares = {parent: _share(mean, parent, hidden) for parent in hidden}
    return Equation(name, substitute(mean, dict.fromkeys(hidden, ZERO)), shares, sd, source, known)


def _normal(cpd: CPD) -> tuple[Expr, Expr]:
    match cpd:
        case Draw("normal", (mean, sd)):
            return mean, sd
        case Branch(condition, then, otherwise):
            mean, sd = (Call("if", (condition, *sides)) for sides in zip(_normal(then), _normal(otherwise)))
            return mean, sd
    raise NotLinear


def _require_known(expression: Expr, hidden: Collection[str]) -> Expr:
    if any(name in hidden for name in names_in(expression)):
        raise NotLinear
    return expression


def _share(expression: Expr, name: str, hidden: Collection[str]) -> Expr:
    """The derivative by one hidden variable, which may depend on none of them."""
    if name not in names_in(expression):
        return ZERO
    match expression:
        case Var():
            return ONE
        case Call("+" | "-" | "neg" as op, parts):
            return call(op, *(_share(part, name, hidden) for part in parts))
        case Call("*" | "/" as op, parts):
            at = 0 if op == "/" else next(at for at, part in enumerate(parts) if name in names_in(part))
            others = [_require_known(part, hidden) for part in (*parts[:at], *parts[at + 1 :])]
            return call(op, _share(parts[at], name, hidden), *others)
        case Call("if", (condition, *sides)):
            return Call("if", (_require_known(condition, hidden), *(_share(s, name, hidden) for s in sides)))
        case Lookup(subject, keys, options):
            return Lookup(
                _require_known(subject, hidden), keys, tuple(_share(o, name, hidden) for o in options)
            )
    raise NotLinear
