"""What must be true of every model, for `Spec.edited` to check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.expressions import State, names_in, show_name, show_value
from ponder.core.model.cpds import Dealt, Joint, NoisyMax, Table, UtilityTable
from ponder.core.model.variables import Variable
from ponder.errors import ModelError

if TYPE_CHECKING:
    from ponder.core.model.spec import Spec


def check_structure(spec: Spec) -> None:
    """Every name is that of one variable, every table fits its variables' states, and there is no cycle."""

    def check(owner: str, names: Sequence[str], table: np.ndarray | None = None) -> None:
        for name in names:
            if name not in spec.by_name:
                raise ModelError(f"{owner} mentions {show_name(name)}, which is not a variable")
        shape = tuple(len(spec[name].states) for name in names)
        if table is not None and table.shape != shape:
            raise ModelError(f"{owner} has the shape {table.shape}, but its variables' states need {shape}")

    _check_distinct("the model has two variables named", (variable.name for variable in spec.variables))
    for variable in spec.variables:
        name, cpd, owner = variable.name, variable.cpd, f"the distribution of {show_name(variable.name)}"
        _check_distinct(f"{owner} has two parents named", cpd.parents)
        check(owner, (*cpd.parents, name), cpd.weights if isinstance(cpd, Table) else None)
        if isinstance(cpd, NoisyMax):
            check(owner, (name,), cpd.leak)
            for parent, effect in zip(cpd.parents, cpd.effects):
                check(owner, (parent, name), effect)
        elif isinstance(cpd, Joint):
            check(owner, cpd.names)
            if any(spec[member].cpd is not cpd for member in cpd.names):
                raise ModelError(f"{owner} is a joint table, whose variables must all be changed together")
        elif isinstance(cpd, Dealt):
            check(owner, (*cpd.deck.parents, name), cpd.deck.copies)
            if any(
                getattr(spec[card].cpd, "deck", None) is not cpd.deck
                for card in cpd.parents[-1:]
                if cpd.place
            ):
                raise ModelError(f"{owner} is a deal, whose variables must all be changed together")
    for potential in spec.potentials:
        check("a factor", potential.names, potential.weights)
    for utility in spec.utilities:
        table = utility.values if isinstance(utility, UtilityTable) else None
        check(f"the utility {show_name(utility.name)}", utility.parents, table)
    check("an observation", names_in(*spec.observations))
    check("a saved finding", list(spec.saved_findings))
    spec.parents_first  # noqa: B018 (it refuses a cycle)


def check_weights(variable: Variable) -> None:
    """The states differ, and each row of the variable's table can be scaled to a distribution."""
    name, cpd = show_name(variable.name), variable.cpd
    _check_distinct(f"{name} has two states named", variable.states)
    tables = (cpd.leak, *cpd.effects) if isinstance(cpd, NoisyMax) else ()
    for table in (cpd.weights,) if isinstance(cpd, (Table, Joint)) else tables:
        if not ((table >= 0) & (table < np.inf)).all():
            raise ModelError(f"the table of {name} holds a weight that is negative or not a finite number")
        if not (table > 0).any(axis=-1).all():
            raise ModelError(f"the table of {name} has a row in which every weight is 0")


def _check_distinct(fault: str, items: Iterable[State]) -> None:
    for item, count in Counter(items).items():
        if count > 1:
            raise ModelError(f"{fault} {show_value(item)}")
