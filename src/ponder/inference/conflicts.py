"""Why evidence is impossible: a set of findings that cannot hold together, with none to spare.

A search by halving asks a question or two for each member of the conflict, and each question is as long as
the evidence. So once a conflict proves long, a backend that can find all its members in one pass does that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from ponder.core.expressions import Expr, Intervention, Likelihood, Premise
from ponder.core.model import Defined, Spec
from ponder.errors import ImpossibleEvidence, TooLarge, listing

_FEW_ITEMS = 16
_FEW_MEMBERS = 4  # one pass is tried after so many, and again at each power of this

Item = Expr | Likelihood | Intervention  # one part of a premise
# Given some fixed items, the other items that a conflict needs; or None if that would cost more than a search
# for so many members.
OnePass = Callable[[list[Item], list[Item], int], list[Item] | None]


def refuse(
    premise: Premise, spec: Spec, possible: Callable[[Premise], bool], one_pass: OnePass | None = None
) -> NoReturn:
    """Raise `ImpossibleEvidence`. Both functions must leave out the model's own observations."""
    standing, done = dict.fromkeys(spec.findings()), list[Item](premise.interventions)
    search = _ConflictSearch(possible, one_pass)
    if not search.holds(done):
        raise ImpossibleEvidence("the model gives every world the weight 0")
    conflict = search.conflict(
        done, list(dict.fromkeys([*standing, *premise.findings, *premise.likelihoods]))
    )
    texts = [str(item) for item in (*search.needed_interventions(spec, premise, conflict), *conflict)]
    fault = "cannot hold" if len(texts) == 1 else "cannot hold together"
    observed = [item for item in conflict if item in standing]
    hint = f"the model itself observes {listing(observed, 4)}" if observed else ""
    shown = listing(text if len(text) <= 200 else text[:197] + "..." for text in texts)
    raise ImpossibleEvidence(f"the evidence is impossible: {shown} {fault}", texts, hint)


def premise_of(items: Sequence[Item]) -> Premise:
    return Premise(
        tuple([item for item in items if isinstance(item, Expr)]),
        tuple([item for item in items if isinstance(item, Likelihood)]),
        tuple([item for item in items if isinstance(item, Intervention)]),
    )


class _ConflictSearch:
    def __init__(self, possible: Callable[[Premise], bool], one_pass: OnePass | None) -> None:
        self._possible, self._one_pass = possible, one_pass

    def holds(self, items: Sequence[Item]) -> bool:
        try:
            return self._possible(premise_of(items))
        except TooLarge:  # fewer findings can cost more; keeping one too many is still a conflict
            return True

    def conflict(self, fixed: list[Item], items: list[Item]) -> list[Item]:
        members, patience = [], _FEW_MEMBERS
        for member in self._quickxplain(fixed, False, items):
            members.append(member)
            if len(items) > _FEW_ITEMS and len(members) == patience:
                if (
                    found := self._at_once(fixed, items[: items.index(members[0]) + 1], patience)
                ) is not None:
                    return found
                patience *= _FEW_MEMBERS
        return members[::-1]

    def _quickxplain(self, background: list[Item], is_new: bool, candidates: list[Item]) -> Iterator[Item]:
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

    def needed_interventions(self, spec: Spec, premise: Premise, conflict: list[Item]) -> list[Item]:
        """Lifting an intervention can rule worlds out as well as in, so halving would not do."""
        needed = untested = list[Item](premise.interventions)
        if len(needed) > _FEW_ITEMS:
            # Setting a definition takes a graph of its own, so one pass cannot try it both ways.
            defined = list[Item](i for i in premise.interventions if isinstance(spec[i.name].cpd, Defined))
            drawn = list[Item](i for i in premise.interventions if not isinstance(spec[i.name].cpd, Defined))
            if (found := self._at_once(defined + conflict, drawn, len(drawn))) is not None:
                needed, untested = list(filter({*defined, *found}.__contains__, needed)), defined
        for intervention in untested:
            others = [other for other in needed if other != intervention]
            needed = needed if self.holds(others + conflict) else others
        return needed

    def _at_once(self, fixed: list[Item], items: list[Item], members: int) -> list[Item] | None:
        """The result is tested, since a continuous model's tables may hold a zero that is only very small."""
        found = self._one_pass(fixed, items, members) if self._one_pass else None
        return None if found is None or self.holds(fixed + found) else found
