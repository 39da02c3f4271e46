"""A model under a premise is a product of parts: distributions, potentials, likelihoods and findings."""

from __future__ import annotations

from ponder.core.expressions import Expr, Likelihood, names_in
from ponder.core.model.cpds import Joint, Potential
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
