"""The last step in reading a model, which needs inference: integrating the formulas of its densities."""

from __future__ import annotations

from ponder.core.model import Branch, Spec, density_of


def normalised(spec: Spec) -> Spec:
    """The model, once each formula is known to be a density, or has been divided by its integral."""
    if spec.has_finite_draws or not any(_has_formula(variable.cpd) for variable in spec.variables):
        return spec
    from ponder.inference.density_totals import with_normalisers

    return with_normalisers(spec)


def _has_formula(cpd: object) -> bool:
    return (
        _has_formula(cpd.then) or _has_formula(cpd.otherwise)
        if type(cpd) is Branch
        else bool(density_of(cpd))
    )
