"""Why evidence is impossible: a set of findings that cannot hold together, with none to spare.

A search by halving asks a question or two for each member of the conflict, and each question is as long as
the evidence. So once a conflict proves long, one walk over the model finds all of its members instead.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ponder.core.expressions import Expr, Intervention, Likelihood, Premise
from ponder.core.model import Defined, Spec
from ponder.errors import ImpossibleEvidence, QuestionError, TooLarge, listing
from ponder.inference.discrete.factors import Factor

if TYPE_CHECKING:
    from ponder.inference.discrete.compiler import CompiledPremise

_FEW_ITEMS = 16
_FEW_MEMBERS = 4  # the walk is tried after so many, and again at each power of this
# What the search spends on each member, in the units of the walk's cost.
_COST_PER_PART, _COST_PER_OPERATION = 3e4, 0.2

Lowering = Callable[[Premise, list[Any]], tuple["CompiledPremise", list[Any]]]


def refuse(
    premise: Premise, spec: Spec, possible: Callable[[Premise], bool], lowering: Lowering | None = None
) -> NoReturn:
    """Raise `ImpossibleEvidence`. Both functions take a premise alone, without the standing observations.

    `lowering` assumes it on a finite model, and words some further findings, likelihoods or interventions for
    that model, with None for any that it cannot.
    """
    standing = dict.fromkeys(spec.findings())
    trial, done = _Trial(possible, lowering), list(premise.interventions)
    if not trial.holds(done):
        raise ImpossibleEvidence("the model gives every world the weight 0")
    conflict = trial.conflict(done, list(dict.fromkeys([*standing, *premise.findings, *premise.likelihoods])))
    texts = [str(item) for item in (*trial.needed_interventions(spec, done, conflict), *conflict)]
    fault = "cannot hold" if len(texts) == 1 else "cannot hold together"
    observed = [item for item in conflict if item in standing]
    hint = f"the model itself observes {listing(observed, 4)}" if observed else ""
    shown = listing(text if len(text) <= 200 else text[:197] + "..." for text in texts)
    raise ImpossibleEvidence(f"the evidence is impossible: {shown} {fault}", texts, hint)


def _premise(items: Sequence[Any]) -> Premise:
    kinds = (Expr, Likelihood, Intervention)
    parts: list[Any] = [tuple([item for item in items if isinstance(item, kind)]) for kind in kinds]
    return Premise(*parts)


class _Trial:
    def __init__(self, possible: Callable[[Premise], bool], lowering: Lowering | None) -> None:
        self._possible, self._lowering = possible, lowering

    def holds(self, items: Sequence[Any]) -> bool:
        try:
            return self._possible(_premise(items))
        except TooLarge:  # fewer findings can cost more; keeping one too many is still a conflict
            return True

    def conflict(self, fixed: list[Any], items: list[Any]) -> list[Any]:
        members, patience = [], _FEW_MEMBERS
        for member in self._quickxplain(fixed, False, items):
            members.append(member)
            if len(items) > _FEW_ITEMS and len(members) == patience:
                walked = self._walk(fixed, items[: items.index(members[0]) + 1], patience)
                if walked is not None:
                    return walked
                patience *= _FEW_MEMBERS
        return members[::-1]

    def _quickxplain(self, background: list[Any], is_new: bool, candidates: list[Any]) -> Iterator[Any]:
        """Junker's search: halve the items, and find what each half must give, from the last member on."""
        if is_new and not self.holds(background):
            return
        if len(candidates) <= 1:
            yield from candidates
            return
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = []
        for member in self._quickxplain(background + first, True, second):
            from_second.append(member)
            yield member
        yield from self._quickxplain(background + from_second[::-1], bool(from_second), first)

    def needed_interventions(self, spec: Spec, done: list[Intervention], conflict: list[Any]) -> list[Any]:
        """Lifting an intervention can rule worlds out as well as in, so halving would not do."""
        needed = doubtful = done
        if len(done) > _FEW_ITEMS:
            # Setting a definition takes a graph of its own, so no mask can stand for that.
            defined = [item for item in done if isinstance(spec[item.name].cpd, Defined)]
            drawn = [item for item in done if not isinstance(spec[item.name].cpd, Defined)]
            if (walked := self._walk(defined + conflict, drawn, len(drawn))) is not None:
                needed, doubtful = list(filter({*defined, *walked}.__contains__, done)), defined
        for intervention in doubtful:
            others = [other for other in needed if other != intervention]
            needed = needed if self.holds(others + conflict) else others
        return needed

    def _walk(self, fixed: list[Any], items: list[Any], members: int) -> list[Any] | None:
        """The items that a conflict needs, unless that would cost more than a search for so many members."""
        if self._lowering is None:
            return None
        with suppress(TooLarge, QuestionError):
            whole, _ = self._lowering(_premise(fixed + items), [])
            query = whole.finish(check=False)
            cost = _COST_PER_PART * (len(items) + len(query.factors))
            cost += _COST_PER_OPERATION * whole.graph.plan(query).operations
            assumed, worded = self._lowering(_premise(fixed), items)
            cpds = {factor.child: factor for factor in assumed.graph.factors}
            masked = [(item, _mask(assumed, cpds, words)) for item, words in zip(items, worded) if words]
            masks = [mask for _, mask in masked]
            needed = assumed.graph.needed_masks(assumed.finish(check=False), masks, members * cost)
            # A continuous model's tables may hold a zero that is only a very small number.
            if needed is not None and not self.holds(fixed + (found := [masked[at][0] for at in needed])):
                return found
        return None


def _mask(assumed: CompiledPremise, cpds: dict[int, Factor], item: Any) -> Factor:
    """A factor that does what the item does, and whose absence undoes it."""
    circuit = assumed.circuit
    if isinstance(item, Likelihood):
        return Factor((assumed.numbered(item.name),), np.array([float(w > 0) for w in item.weights]))
    if isinstance(item, Expr):
        truth = circuit.gate(circuit.defined(assumed.translator.term(item), True))
        return Factor(truth.scope, np.array([float(bool(value)) for value in truth.values]))
    variable = assumed.network.spec[item.name]
    number = assumed.network.number[item.name]
    setting = np.eye(1, len(variable.states), variable.state_index(item.value))[0]
    if number not in cpds:
        return Factor((number,), setting)
    # A switch chooses between the setting and the variable's own distribution.
    switch, (scope, table, _) = circuit.variable(2), cpds[number]
    circuit.cut.append(number)
    either = np.stack([np.broadcast_to(setting, table.shape), (table != 0).astype(float)])
    circuit.factors.append(Factor((switch, *scope), either, number))
    return Factor((switch,), np.array([1.0, 0.0]))
