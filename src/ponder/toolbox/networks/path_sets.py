"""A system's minimal path sets, and from them a formula in which each part appears once."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import product

from ponder.core.expressions import Call, Const, Expr, conjoin, disjoin, names_in
from ponder.errors import NotApplicable

_MOST_PATHS = 200

Path = frozenset[Expr]


def read_once(proposition: Expr) -> Expr:
    """The same proposition, factored: `a and b or a and c` becomes `a and (b or c)`."""
    paths = _paths(proposition)
    order = names_in(proposition)
    parts = sorted(
        {part for path in paths for part in path}, key=lambda p: (order.index(names_in(p)[0]), str(p))
    )
    return _factored(paths, parts)


def _paths(proposition: Expr) -> set[Path]:
    """The smallest sets of parts that make it hold."""
    match proposition:
        case Const(value):
            return {Path()} if value else set()
        case Call("or", args):
            paths = {path for arg in args for path in _paths(arg)}
        case Call("and", args):
            paths = {Path()}
            for arg in args:
                paths = _minimal({one | other for one, other in product(paths, _paths(arg))})
        case _:
            return {Path([proposition])}
    return _minimal(paths)


def _minimal(paths: set[Path]) -> set[Path]:
    if len(paths) > _MOST_PATHS:
        raise NotApplicable("the system has too many paths")
    return {path for path in paths if not any(other < path for other in paths)}


def _factored(paths: set[Path], parts: Sequence[Expr]) -> Expr:
    """Blocks in parallel share no path, and each part of a block in series shares one with each of the
    rest."""
    if len(paths) < 2:
        return disjoin(conjoin(part for part in parts if part in path) for path in paths)

    def meet(one: Expr, other: Expr) -> bool:
        return any(one in path and other in path for path in paths)

    if len(blocks := _components(parts, meet)) > 1:
        return disjoin(_factored({path for path in paths if path <= set(block)}, block) for block in blocks)
    blocks = _components(parts, lambda one, other: not meet(one, other))
    pieces = [{path.intersection(block) for path in paths} for block in blocks]
    if len(blocks) == 1 or len(paths) != math.prod(map(len, pieces)):
        raise NotApplicable("the parts are not in series and parallel")
    return conjoin(map(_factored, pieces, blocks))


def _components(parts: Sequence[Expr], are_linked: Callable[[Expr, Expr], bool]) -> list[list[Expr]]:
    blocks, left = [], list(parts)
    while left:
        block = [left[0]]
        for member in block:
            block += [part for part in left if part not in block and are_linked(member, part)]
        blocks.append([part for part in left if part in block])
        left = [part for part in left if part not in block]
    return blocks
