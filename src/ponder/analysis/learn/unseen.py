"""What the cases did not show, which a learnt model remembers. See `Variable` for the marks."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from math import prod

import numpy as np

from ponder.analysis.learn.data import DistinctRows
from ponder.core.expressions import FALSE, Expr, Is, Premise, conjoin, disjoin
from ponder.core.model import Choice, Defined, Joint, Spec, Variable
from ponder.formats.datasets.cells import BLANK
from ponder.inference.causes import lacks_data
from ponder.inference.causes.graph import CausalGraph, Names
from ponder.limits import MAX_GAP_CASES

_FEW = 0.1  # of the cases. If fewer show a table whole, EM may have made up rows that matter.


def marked(
    spec: Spec, data: DistinctRows, premise: Premise, learnt: Collection[str], shared: Collection[str] = ()
) -> Spec:
    """The model, whose `learnt` tables now come from the data. The others keep the history that they had.
    A table that is `shared` with others has their cases too."""
    columns = {name: column for name in data.names if ((column := data.column(name)) != BLANK).any()}
    for name, value in spec.known_values(premise).items():
        if value in spec[name].states:
            columns[name] = np.full(len(data.states), spec[name].states.index(value))
    absent: set[str] = set()
    for v in spec.parents_first:
        is_implied = isinstance(v.cpd, Defined) and absent.isdisjoint(v.parents)
        absent.update(() if v.name in columns or is_implied else [v.name])
    blanks = {name: is_blank for name, column in columns.items() if (is_blank := column == BLANK).any()}

    def is_thin(name: str) -> bool:
        masks = [blanks[member] for member in _family(spec[name]) if member in blanks]
        return bool(masks and data.weights[~np.any(masks, axis=0)].sum() < _FEW * data.weights.sum())

    thin = set(filter(is_thin, set(learnt).intersection(columns).difference(shared)))
    if not (absent or thin or lacks_data(spec)):
        return spec

    def guessed(variable: Variable) -> set[str]:
        """The variables in its table that were unseen when that was learnt."""
        if variable.name in learnt:
            return absent.intersection(_family(variable))
        is_given = variable.stated or isinstance(variable.cpd, (Defined, Choice))
        return set() if is_given else {name for name in _family(variable) if spec[name].unseen}

    unseen = set[str]().union(*map(guessed, spec.variables))
    waiting = list(unseen)
    while waiting:  # a table that was kept is still no help if it ties an absent variable to an unseen one
        name = waiting.pop()
        waiting += (fresh := absent.intersection(spec[name].parents + spec.children[name]) - unseen)
        unseen |= fresh
    graph = CausalGraph(spec, columns, spec.by_name)

    is_fresh = all(variable.name in learnt or not guessed(variable) for variable in spec.variables)

    def with_marks(variable: Variable) -> Variable:
        name, is_given = variable.name, not isinstance(variable.cpd, (Defined, Choice))
        stated = is_given and not guessed(variable) and not unseen.isdisjoint(_family(variable))
        gaps = variable.gaps if (unseen or not spec.unseen) and not stated and name not in learnt else FALSE
        if (unseen or name in thin) and name in columns and (name in learnt or variable.is_choice):
            causes = graph.blanket(name, graph.ancestors([name], graph.seen))
            gaps = (
                _gaps(spec, (*causes, name), columns, name in thin)
                if causes or spec.children[name]
                else FALSE
            )
        elif stated and is_fresh and name in premise.intervened and name in columns:
            gaps = _gaps(spec, (name,), columns)
        return replace(variable, unseen=name in unseen, stated=stated, gaps=gaps)

    return spec.edited(variables=tuple(map(with_marks, spec.variables)))


def _family(variable: Variable) -> Names:
    return variable.cpd.names if isinstance(variable.cpd, Joint) else (*variable.parents, variable.name)


def _gaps(spec: Spec, scope: Names, columns: dict[str, np.ndarray], is_thin: bool = False) -> Expr:
    """The shortest combinations of states that no case has. A wide scope loses its earliest variables.
    If the table `is_thin`, only whole rows count: a state that its few cases lack may be among the blanks."""
    while prod(len(spec[name].states) for name in scope[:-1]) > MAX_GAP_CASES:
        scope = scope[1:]

    def missing(rows: np.ndarray, case: tuple[Expr, ...]) -> Iterator[Expr]:
        if not len(rows):
            yield conjoin(case)
        elif len(case) < len(scope) - is_thin:
            name = scope[len(case)]
            for at, state in enumerate(spec[name].states):
                yield from missing(rows[columns[name][rows] == at], (*case, Is(name, (state,))))

    return disjoin(missing(np.flatnonzero(columns[scope[-1]] != BLANK), ()))
