"""Why evidence is impossible: a set of findings that cannot hold together, with none to spare."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ponder.errors import ImpossibleEvidence, TooLarge, listing
from ponder.logic import Expr, Likelihood, Premise, conjuncts


def refuse(premise: Premise, observations: Sequence[Expr], possible: Callable[[Premise], bool]) -> NoReturn:
    """Raise `ImpossibleEvidence`. `possible` judges a premise alone, without the standing observations."""
    standing = [part for observation in observations for part in conjuncts(observation)]

    def holds(items: Sequence[Any], interventions: Any = premise.interventions) -> bool:
        findings = tuple(item for item in items if not isinstance(item, Likelihood))
        likelihoods = tuple(item for item in items if isinstance(item, Likelihood))
        try:
            return possible(Premise(findings, likelihoods, interventions))
        except TooLarge:  # fewer findings can cost more; keeping one too many is still a conflict
            return True

    if not holds([]):
        raise ImpossibleEvidence("the model gives every world the weight 0")
    items = list(dict.fromkeys([*standing, *premise.findings, *premise.likelihoods]))
    conflict = minimal_conflict(items, holds)
    needed = list(premise.interventions)
    for intervention in premise.interventions:
        others = [other for other in needed if other != intervention]
        needed = needed if holds(conflict, tuple(others)) else others
    texts = [str(item) for item in (*needed, *conflict)]
    fault = "cannot hold" if len(texts) == 1 else "cannot hold together"
    observed = [item for item in conflict if item in standing]
    hint = f"the model itself observes {listing(observed, 4)}" if observed else ""
    shown = listing(text if len(text) <= 200 else text[:197] + "..." for text in texts)
    raise ImpossibleEvidence(f"the evidence is impossible: {shown} {fault}", texts, hint)


def minimal_conflict(items: list[Any], holds: Callable[[list[Any]], bool]) -> list[Any]:
    """Junker's QuickXplain: halve the items, and find what each half must give to the conflict."""

    def search(background: list[Any], is_new: bool, candidates: list[Any]) -> list[Any]:
        if is_new and not holds(background):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = search(background + first, True, second)
        return search(background + from_second, bool(from_second), first) + from_second

    return search([], False, items)
