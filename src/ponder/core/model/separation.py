"""What the graph of a model says about independence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from ponder.core.expressions import Premise, names_in
from ponder.core.model.cpds import Joint
from ponder.core.model.spec import Spec


def are_connected(
    spec: Spec,
    left: Iterable[str],
    right: Iterable[str],
    premise: Premise,
    given: Iterable[str] = (),
    blocks: bool = True,
) -> bool:
    """Whether d-separation fails: some path joins left to right in the moral graph of the ancestors.

    The path must avoid the `given` variables and those that the premise fixes, if knowing them `blocks` it.
    Any other piece of evidence joins all the variables that it mentions.
    """
    left, right, cut = set(left), set(right), premise.intervened
    given = {*given, *spec.known_values(premise)}
    linked = [*map(names_in, spec.findings(premise)), *((item.name,) for item in premise.likelihoods)]
    scopes: list[Collection[str]] = [*linked, *(potential.names for potential in spec.potentials)]
    relevant = spec.ancestors([*left, *right, *given, *(name for scope in scopes for name in scope)], cut)
    for variable in map(spec.__getitem__, relevant.difference(cut)):
        scopes.append(
            variable.cpd.names if isinstance(variable.cpd, Joint) else (*variable.parents, variable.name)
        )
    touching = defaultdict(list)
    for place, scope in enumerate(scopes):
        for name in scope:
            touching[name].append(place)
    stops = given if blocks else set()
    waiting, reached, crossed = list(left - stops), left - stops, set()
    while waiting and waiting[-1] not in right:
        for place in touching[waiting.pop()]:
            if place not in crossed:
                crossed.add(place)
                waiting += (fresh := set(scopes[place]) - reached - stops)
                reached |= fresh
    return not reached.isdisjoint(right)
