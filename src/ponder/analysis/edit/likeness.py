"""Whether two parts of models say the same."""

from __future__ import annotations

from dataclasses import fields, is_dataclass

import numpy as np

from ponder.core.expressions import Call, Expr, rewrite

_SYMMETRIC = frozenset({"+", "*", "and", "or", "count", "min", "max"})


def _ordered(part: Expr) -> Expr | None:
    if type(part) is Call and part.op in _SYMMETRIC:
        return Call(part.op, tuple(sorted((rewrite(arg, _ordered) for arg in part.args), key=hash)))
    return None


def alike(a: object, b: object) -> bool:
    """Variables, distributions, utilities or expressions, or tuples of them. A float equals its decimal."""
    if a is b:
        return True
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.array_equal(a, b) or (
            a.dtype != b.dtype and np.array_equal(a.astype(float), b.astype(float))
        )
    if isinstance(a, Expr) and isinstance(b, Expr):
        return a == b or rewrite(a, _ordered) == rewrite(b, _ordered)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(alike, a, b))
    if is_dataclass(a) and type(a) is type(b):
        return all(alike(getattr(a, f.name), getattr(b, f.name)) for f in fields(a) if f.name != "source")
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)
