"""Arrays, dictionaries and lists that refuse to change, and that stay so when they are pickled."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, NoReturn, TypeVar

import numpy as np

Key = TypeVar("Key")
Item = TypeVar("Item")


def refuse_change(*_: object, **__: object) -> NoReturn:
    raise TypeError("this is part of a model, which never changes; change a copy")


class FrozenDict(dict[Key, Item]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = refuse_change

    def __reduce__(self) -> tuple[object, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(list[Item]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = refuse_change

    def __reduce__(self) -> tuple[object, ...]:
        return FrozenList, (list(self),)


class _Store(np.ndarray):
    """Holds the cells of one frozen array, as its base. NumPy makes no view of it writable."""

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return frozen_array, (self.view(np.ndarray),)


def frozen_array(array: np.ndarray) -> np.ndarray:
    """A read-only copy; or the array itself if it is one, so that what shared it still does."""
    if type(array.base) is _Store:
        return array
    store = _Store(array.shape, array.dtype)
    store[...] = array
    store.setflags(write=False)
    return store.view(np.ndarray)


def _rebuilt(value: Any, mapping: type, sequence: type) -> Any:
    if isinstance(value, dict):
        return mapping({key: _rebuilt(item, mapping, sequence) for key, item in value.items()})
    if not isinstance(value, (list, tuple)):
        return value
    items = [_rebuilt(item, mapping, sequence) for item in value]
    return sequence(items) if isinstance(value, list) else tuple.__new__(type(value), items)


def frozen(value: Any) -> Any:
    """A copy of nested dictionaries, lists and tuples in which none can change."""
    return _rebuilt(value, FrozenDict, FrozenList)


def thawed(value: Any) -> Any:
    """A copy of nested dictionaries, lists and tuples in which all are plain."""
    return _rebuilt(value, dict, list)


def _stored(value: object) -> object:
    if type(value) is tuple:
        return tuple(map(_stored, value))
    return value.base if isinstance(value, np.ndarray) else value


class HoldsArrays:
    """For a frozen dataclass that freezes its arrays. Pickling keeps them frozen, and shared as they were."""

    def __reduce__(self: Any) -> tuple[object, ...]:
        return type(self), tuple([_stored(getattr(self, field.name)) for field in fields(self)])
