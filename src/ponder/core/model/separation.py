"""What the graph of a model says about independence."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator

from ponder.core.expressions import names_in
from ponder.core.model.cpds import Joint
from ponder.core.model.spec import Spec


def open_path(
    spec: Spec,
    left: Iterable[str],
    right: Iterable[str],
    given: Iterable[str] = (),
    linked: Iterable[Collection[str]] | None = None,
    cut: Collection[str] = (),
) -> list[str] | None:
    """A shortest path from left to right that avoids `given`, in the moral graph of their ancestors.

    `linked` lists the variables of each piece of evidence that does not fix them, by default the standing
    observations. The variables in `cut` have lost their parents to an intervention.
    """
    left, right, given = list(left), set(right), set(given)
    if linked is None:
        linked = list(map(names_in, spec.findings()))
    scopes = [*linked, *(potential.names for potential in spec.potentials)]
    relevant = spec.ancestors([*left, *right, *given, *(name for scope in scopes for name in scope)], cut)
    scopes += _families(spec, sorted(relevant.difference(cut)))
    touching: dict[str, list[int]] = {}
    for place, scope in enumerate(scopes):
        for name in scope:
            touching.setdefault(name, []).append(place)
    before: dict[str, str | None] = {name: None for name in left if name not in given}
    queue, crossed = deque(before), set()
    while queue:
        name = queue.popleft()
        if name in right:
            path = [name]
            while (previous := before[path[-1]]) is not None:
                path.append(previous)
            return path[::-1]
        for place in touching.get(name, ()):
            if place not in crossed:
                crossed.add(place)
                fresh = [other for other in scopes[place] if other not in before and other not in given]
                before.update(dict.fromkeys(fresh, name))
                queue += fresh
    return None


def _families(spec: Spec, names: Iterable[str]) -> Iterator[Collection[str]]:
    for name in names:
        cpd = spec[name].cpd
        yield cpd.names if isinstance(cpd, Joint) else (*cpd.parents, name)
