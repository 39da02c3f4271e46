"""A causal graph in which some variables are latent, and its projection on the others."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from ponder.core.expressions import show_name
from ponder.core.model import Joint, Spec

Names = tuple[str, ...]


class CausalGraph:
    """The named variables and their ancestors, parents first. Unseen and hidden ones are `latent`, unless
    they are named.

    In the projection, `seen_parents` has the arrows into each variable. Two variables are confounded if they
    share one of their `sources`, which are the latent variables that reach them through latent ones alone.
    """

    def __init__(self, spec: Spec, names: Collection[str], latent: Collection[str] = ()) -> None:
        kept = spec.ancestors(names)
        self.parents: dict[str, Names] = {}
        for variable in (v for v in spec.parents_first if v.name in kept):
            members = variable.cpd.names if isinstance(variable.cpd, Joint) else (variable.name,)
            self.parents |= {name: variable.parents + members[:at] for at, name in enumerate(members)}
        self.latent = {n for n in kept if n in latent or spec[n].unseen or spec[n].hidden} - set(names)
        self.seen_parents: dict[str, set[str]] = {}
        self.sources: dict[str, set[str]] = {}
        for name, parents in self.parents.items():
            behind = self.latent.intersection(parents)
            self.seen_parents[name] = (set(parents) - behind).union(
                *map(self.seen_parents.__getitem__, behind)
            )
            self.sources[name] = behind.union(*map(self.sources.__getitem__, behind))
        self.seen = self.ordered(kept - self.latent)

    def ordered(self, names: Collection[str]) -> Names:
        return tuple(name for name in self.parents if name in names)

    def ancestors(self, names: Iterable[str], within: Sequence[str]) -> Names:
        """In the projection, by paths that stay `within` some variables. Those come parents first."""
        found = set(names)
        for name in reversed(within):
            found |= self.seen_parents[name] if name in found else set()
        return tuple(name for name in within if name in found)

    def descendants(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        for name, parents in self.parents.items():
            found.update(() if found.isdisjoint(parents) else [name])
        return found

    def district(self, name: str, within: Sequence[str]) -> Names:
        """The variables that a chain of confounding joins to this one, without leaving those `within`."""
        found, sources = {name}, self.sources[name]
        while fresh := [n for n in within if n not in found and not sources.isdisjoint(self.sources[n])]:
            found.update(fresh)
            sources = sources.union(*map(self.sources.__getitem__, fresh))
        return tuple(n for n in within if n in found)

    def blanket(self, name: str, within: Sequence[str]) -> Names:
        """Those of the variables before this one that screen it off from the rest of them."""
        district = self.district(name, within[: within.index(name) + 1])
        return self.ordered(set(district).union(*map(self.seen_parents.__getitem__, district)) - {name})

    def open_path(
        self,
        starts: Collection[str],
        ends: Collection[str],
        given: Collection[str],
        no_causes: Collection[str] = (),
        no_effects: Collection[str] = (),
    ) -> list[str]:
        """A shortest path that the `given` variables leave open, once the arrows into `no_causes` and out of
        `no_effects` are cut. It is empty if the two sides are d-separated."""
        parents = {
            name: [p for p in own if p not in no_effects and name not in no_causes]
            for name, own in self.parents.items()
        }
        children, opened = {name: list[str]() for name in parents}, set(given)
        for name, own in reversed(parents.items()):
            opened.update(own if name in opened else ())
            for parent in own:
                children[parent].append(name)
        # A visit is a variable, and whether the path came up to it from a child.
        queue, visited = deque(((name, True), [name]) for name in starts), set[tuple[str, bool]]()
        while queue:
            (name, is_rising), path = queue.popleft()
            if name in ends:
                return path
            up = parents[name] if (name not in given if is_rising else name in opened) else ()
            down = () if name in given else children[name]
            for visit in (*((parent, True) for parent in up), *((child, False) for child in down)):
                if visit not in visited and visit[0] not in starts:
                    visited.add(visit)
                    queue.append((visit, [*path, visit[0]]))
        return []

    def back_door(self, causes: Collection[str], ends: Collection[str], given: Collection[str]) -> list[str]:
        """A shortest open path that starts with an arrow into a cause."""
        return self.open_path(causes, set(ends).difference(given), given, no_effects=causes)

    def adjustment(
        self, causes: Collection[str], ends: Collection[str], given: Collection[str], names: Sequence[str]
    ) -> Names:
        """The names, less each in turn that the back doors stay shut without. Empty if one is open."""
        kept, given = set(names), set(given)
        if self.back_door(causes, ends, kept | given):
            return ()
        for name in names:
            if not self.back_door(causes, ends, kept - {name} | given):
                kept.remove(name)
        return tuple(name for name in names if name in kept)

    def confounding_path(self, starts: Collection[str], ends: Collection[str], within: Names) -> list[str]:
        """A shortest path on which every arrow leaves a latent variable, and all others are `within`."""
        return self.open_path(starts, ends, set(within) - set(starts), no_effects=self.seen)

    def written(self, path: Sequence[str]) -> str:
        steps = (f" {'←' if b in self.parents[a] else '→'} {show_name(b)}" for a, b in pairwise(path))
        return show_name(path[0]) + "".join(steps)
