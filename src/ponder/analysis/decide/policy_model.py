"""A decision problem once its policy is fixed: an ordinary model, of which anything can be asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from ponder.analysis.decide.induction import FORBIDDEN
from ponder.core.expressions import Const, Expr, Lookup, Premise, Value, Var
from ponder.core.model import CPD, Defined, Potential, Spec, Table, UtilityFormula, Variable, exactly
from ponder.errors import QuestionError
from ponder.language.arithmetic import gather
from ponder.language.lexer import Source
from ponder.language.models.definitions import defined_variable
from ponder.language.questions import HANDLERS
from ponder.language.scope import Scope
from ponder.language.values import as_expression


def minimises(spec: Spec) -> bool:
    return all(isinstance(utility, UtilityFormula) and utility.is_cost for utility in spec.utilities)


def _lookup(parents: Sequence[Variable], values: np.ndarray) -> Expr:
    """The best policy never meets a cell that is not allowed, so 0 can stand there."""
    if not parents:
        return Const(0 if values.item() == FORBIDDEN else exactly(values.item()))
    options = tuple(_lookup(parents[1:], values[place, ...]) for place in range(len(values)))
    return Lookup(Var(parents[0].name), parents[0].states, options)


def _total(spec: Spec) -> Variable:
    """The sum of the utilities or of the costs, under a name that the model does not use."""
    is_cost = minimises(spec)
    terms = [
        (utility.cost if is_cost else utility.expression)
        if isinstance(utility, UtilityFormula)
        else _lookup([spec[name] for name in utility.parents], utility.values)
        for utility in spec.utilities
    ]
    taken = {name.partition("[")[0].casefold() for name in (*spec.by_name, *spec.constants)}
    names = ("total_" * times + ("cost" if is_cost else "utility") for times in count())
    scope = Scope(Source("", QuestionError), spec, HANDLERS)
    return defined_variable(
        scope, next(n for n in names if n not in taken), as_expression(gather("+", terms))
    )


def _set_to(variable: Variable, value: Value) -> CPD:
    if not variable.states:
        return Defined(Const(value))
    return Table((), np.eye(len(variable.states))[variable.state_index(value)])


def under_policy(spec: Spec, premise: Premise, rules: Mapping[str, Table]) -> Spec:
    """The model in which the premise holds and each choice follows its rule. The last variable is new, and
    is the total utility or cost."""
    settled = {name: _set_to(spec[name], value) for name, value in premise.interventions}
    soft = (Potential((each.name,), np.array(each.weights, dtype=object)) for each in premise.likelihoods)
    return spec.edited(variables=(*spec.variables, _total(spec))).with_cpds(
        {**settled, **rules},
        observations=spec.observations + premise.findings,
        potentials=(*spec.potentials, *soft),
        utilities=(),
    )
