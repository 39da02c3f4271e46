"""Whether a model is mostly logic, which is told without importing the backend for it."""

from __future__ import annotations

from ponder.core.model.cpds import NoisyMax
from ponder.core.model.spec import Spec

MANY_GATES, MANY_FINDINGS, _MANY_CAUSES = 10, 6, 6
_MANY_CLAUSES, _SAMPLE = 100, 30


def nested_gates(spec: Spec) -> set[str]:
    """The propositions that are defined by several others, of which one is defined in turn."""
    gates = {name for name in spec.definitions if spec[name].true_state is not None}
    return {
        name for name in gates if len(parents := spec[name].parents) > 1 and not gates.isdisjoint(parents)
    }


def wide_findings(spec: Spec) -> set[str]:
    """The noisy-ORs that have many causes."""
    noisy = [variable for variable in spec.variables if type(variable.cpd) is NoisyMax]
    return {v.name for v in noisy if len(v.states) == 2 and len(v.parents) >= _MANY_CAUSES}


def is_mostly_clauses(spec: Spec) -> bool:
    """Whether it has many potentials, of which nearly all, by a sample, rule out just one of their cells."""
    if len(spec.potentials) < _MANY_CLAUSES:
        return False
    sample = [p.weights for p in spec.potentials[:: len(spec.potentials) // _SAMPLE] if len(p.names) > 1]
    return sum(int((weights == 0).sum()) == 1 for weights in sample) > 0.9 * len(sample)


def is_mostly_logic(spec: Spec) -> bool:
    """Whether it is clauses, has many wide noisy-ORs, or has many gates and fewer tables with parents."""
    if spec.potentials:
        return is_mostly_clauses(spec)
    if len(wide_findings(spec)) >= MANY_FINDINGS:
        return True
    if len(spec.definitions) < MANY_GATES:
        return False
    dependent = sum(bool(variable.parents) for variable in spec.variables) - len(spec.definitions)
    return len(nested_gates(spec)) >= max(MANY_GATES, dependent)
