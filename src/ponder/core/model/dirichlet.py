"""A Dirichlet distribution, as shares that are broken off a stick of length 1 one after another.

Each but the last is a `Draw` of the family `SHARE`, and the last is defined as what is left.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import accumulate

from ponder.core.expressions import Call, Expr, Var
from ponder.core.expressions.rewriting import ONE, call
from ponder.core.model.cpds import Defined, Draw
from ponder.core.model.spec import Spec

SHARE = "dirichlet_share"


def _left_by(names: list[str]) -> Expr:
    return call("-", ONE, call("+", *map(Var, names)))


def share_cpds(weights: Mapping[str, Expr]) -> Iterator[Draw | Defined]:
    names = list(weights)
    later = list(accumulate(reversed(list(weights.values())), lambda total, weight: call("+", weight, total)))
    for place, name in enumerate(names[:-1]):
        yield Draw(SHARE, (weights[name], later[-2 - place], _left_by(names[:place])))
    yield Defined(_left_by(names[:-1]))


def dirichlet_of(spec: Spec, name: str) -> dict[str, Expr] | None:
    """The weight of each share, in order, of the Dirichlet distribution that the variable is a share of."""
    for last in (name, *spec.children[name]):
        if not isinstance(cpd := spec[last].cpd, Defined) or type(cpd.expression) is not Call:
            continue
        cpds = [spec[parent].cpd for parent in cpd.parents]
        draws = [draw for draw in cpds if isinstance(draw, Draw) and draw.family == SHARE]
        if draws and len(draws) == len(cpds) and cpd.expression == _left_by(list(cpd.parents)):
            weights = {share: draw.parameters[0] for share, draw in zip(cpd.parents, draws)}
            weights[last] = draws[-1].parameters[1]
            if list(share_cpds(weights))[:-1] == draws:
                return weights
    return None
