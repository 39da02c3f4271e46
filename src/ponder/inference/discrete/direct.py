"""The fast path of `posterior` and `marginals`, for evidence that is a dictionary of states.

It skips parsing, compiling and choosing a backend, and is used only where elimination would be chosen.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from ponder.core.expressions import NOTHING, State
from ponder.core.model import Variable
from ponder.errors import TooLarge
from ponder.inference.backend import SolverTask
from ponder.inference.discrete.backend import DiscreteBackend
from ponder.inference.discrete.factors import Query
from ponder.inference.solver import Solver


class Direct:
    """Each method returns None where it cannot tell; the solver then answers, or says what is wrong."""

    def __init__(self, solver: Solver) -> None:
        spec = solver.spec
        self._entries: dict[str, tuple[int, dict[str, int], Variable]] = {}
        self._is_whole = False
        if not spec.is_finite or spec.observations:
            return
        first, *others = solver.offers(SolverTask("marginals", (), NOTHING, solver))
        if not isinstance(first, DiscreteBackend) or first.choices:
            return
        network = first.network()
        self._handed_on = (TooLarge,) if others else ()  # to the solver, which has another backend to try
        if not network.guards and not network.untabulated:
            self._graph = network.graph
            numbered = [variable for variable in spec.visible if variable.name in network.number]
            self._entries = {v.name: (network.number[v.name], v.index_by_label, v) for v in numbered}
            self._is_whole = len(numbered) == len(spec.visible)
            self._wanted = [network.number[variable.name] for variable in numbered]
            self._are_all_wanted = len(numbered) == len(self._graph.sizes)
            self.states = [(variable.name, variable.states) for variable in numbered]

    def _observed(self, given: object) -> dict[int, int] | None:
        if given is None:
            return {}
        if type(given) is not dict:
            return None
        entries, observed = self._entries, {}
        try:
            for name, state in given.items():
                number, index, variable = entries[name]
                if type(state) is str:
                    observed[number] = index[state]
                elif type(state) in (bool, int) and (found := variable.find_state(state)) is not None:
                    observed[number] = found
                else:
                    return None
        except KeyError:
            return None
        return observed

    def posterior(self, name: str, given: object) -> Iterable[tuple[State, float]] | None:
        entry, observed = self._entries.get(name), self._observed(given)
        if entry is None or observed is None:
            return None
        try:
            chances = self._graph.posterior(observed, entry[0])
        except self._handed_on:
            return None
        return None if chances is None else zip(entry[2].states, chances)

    def marginals(self, given: object) -> Iterator[float] | None:
        """The probabilities of `states`, one after another."""
        observed = self._observed(given)
        if not self._is_whole or observed is None:
            return None
        try:
            found = self._graph.marginals(Query(observed), None if self._are_all_wanted else self._wanted)
        except self._handed_on:
            return None
        return None if found.log_total == -math.inf else iter(found.flat.tolist())
