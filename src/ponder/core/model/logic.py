"""Whether a model is mostly logic, which is told without importing the backend for it."""

from __future__ import annotations

from ponder.core.model.spec import Spec

MANY_GATES = 10


def nested_gates(spec: Spec) -> set[str]:
    """The propositions that are defined by several others, of which one is defined in turn."""
    gates = {name for name in spec.definitions if spec[name].true_state is not None}
    return {
        name for name in gates if len(parents := spec[name].parents) > 1 and not gates.isdisjoint(parents)
    }


def is_mostly_logic(spec: Spec) -> bool:
    """Whether it has many gates, and no more variables than that whose tables have parents."""
    if len(spec.definitions) < MANY_GATES:
        return False
    dependent = sum(bool(variable.parents) for variable in spec.variables) - len(spec.definitions)
    return len(nested_gates(spec)) >= max(MANY_GATES, dependent)
