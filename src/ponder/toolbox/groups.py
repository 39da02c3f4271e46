"""Putting things into groups, each in the order in which they came."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def grouped_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def linked(items: Sequence[_Item], keys: Callable[[_Item], Iterable[Hashable]]) -> list[list[_Item]]:
    """The connected components, where two items are joined if they have a key in common."""
    leaders, holders = list(range(len(items))), dict[Hashable, int]()

    def leader(place: int) -> int:
        while leaders[place] != place:
            leaders[place] = leaders[leaders[place]]
            place = leaders[place]
        return place

    for place, item in enumerate(items):
        for key in keys(item):
            leaders[leader(place)] = leader(holders.setdefault(key, place))
    return [[items[place] for place in group] for group in grouped_by(range(len(items)), leader).values()]
