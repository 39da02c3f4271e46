"""A model under a premise is a product of parts: distributions, potentials, likelihoods and findings."""

from __future__ import annotations

from ponder.core.expressions import Expr, Likelihood, names_in
from ponder.core.model.cpds import CPD, Branch, Defined, Draw, Joint, Potential
from ponder.core.model.variables import Variable

Part = Variable | Potential | Likelihood | Expr


def scope_of(part: Part) -> tuple[str, ...]:
    """The variables that a part mentions. A variable comes after its parents."""
    match part:
        case Variable(cpd=Joint(names=names)) | Potential(names=names):
            return names
        case Variable():
            return (*part.parents, part.name)
        case Likelihood(name=name):
            return (name,)
    return names_in(part)


def expressions_of(cpd: CPD) -> list[Expr]:
    """A definition's expression, or the conditions and parameters of a distribution without a table."""
    if isinstance(cpd, Branch):
        return [cpd.condition, *expressions_of(cpd.then), *expressions_of(cpd.otherwise)]
    return (
        [cpd.expression] if isinstance(cpd, Defined) else [*cpd.parameters] if isinstance(cpd, Draw) else []
    )
