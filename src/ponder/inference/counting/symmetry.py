"""Which members a circuit treats alike, and which of its parts are images of one another."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from ponder.inference.counting.circuit import COMMUTATIVE, Circuit, Node

Members = tuple[str, ...]


def interchangeable(circuit: Circuit, roots: Sequence[Node], groups: Iterable[Members]) -> list[Members]:
    """The groups, split into classes within which any permutation leaves every root as it is.

    Members that are used in the same way are candidates. A swap and a rotation generate all their
    permutations, so those two are tried. A symmetry that is missed costs only time.
    """
    nodes = circuit.below(roots)
    exact = _uses(circuit, nodes, roots, lambda node: node)
    classes: list[Members] = []
    loose: dict[str, Hashable] = {}
    for group in groups:
        same_uses = _split(group, exact)
        if len(same_uses) > 1:
            loose = loose or _uses(circuit, nodes, roots, _shapes(circuit, nodes).__getitem__)
            candidates = _split(group, loose)
        else:
            candidates = [group]
        for candidate in candidates:
            surely = _split(candidate, exact)
            is_class = len(surely) == 1 or _is_symmetric(circuit, roots, candidate)
            classes += [candidate] if is_class else surely
    return classes


def _split(group: Members, keys: Mapping[str, Hashable]) -> list[Members]:
    parts: dict[Hashable, list[str]] = {}
    for name in group:
        parts.setdefault(keys.get(name), []).append(name)
    return list(map(tuple, parts.values()))


def _uses(
    circuit: Circuit, nodes: list[Node], roots: Sequence[Node], identify: Callable[[Node], Hashable]
) -> dict[str, Hashable]:
    """For each member, which functions of it are which operands of what."""
    ops, args = circuit.ops, circuit.args
    uses: dict[str, list[int]] = {}
    numbers: dict[Hashable, int] = {}
    wholes = [
        (None, False, roots),
        *((identify(n), ops[n] in COMMUTATIVE, circuit.children(n)) for n in nodes),
    ]
    for whole, is_commutative, parts in wholes:
        for place, part in enumerate(parts):
            if ops[part] == "feature":
                name, feature = args[part]
                use = (whole, feature, is_commutative or place + 2)
                uses.setdefault(name, []).append(numbers.setdefault(use, len(numbers)))
    circuit.work.spend(sum(map(len, uses.values())))
    return {name: tuple(sorted(found)) for name, found in uses.items()}


def _shapes(circuit: Circuit, nodes: list[Node]) -> dict[Node, int]:
    """A number for each node, which is the same for nodes that differ only in their members."""
    shapes: dict[Node, int] = {}
    numbers: dict[Hashable, int] = {}
    for node in nodes:
        op, args = circuit.ops[node], circuit.args[node]
        parts = [shapes[child] for child in circuit.children(node)]
        key = (
            args[1]
            if op == "feature"
            else ~node
            if op == "const"
            else tuple(sorted(parts) if op in COMMUTATIVE else parts)
        )
        shapes[node] = numbers.setdefault((op, key), len(numbers))
    return shapes


def _images(circuit: Circuit, roots: Sequence[Node], members: Members) -> Iterator[dict[Node, Node]]:
    """Of all the roots' parts, under a swap of two members and under a rotation of them all."""
    for cycle in dict.fromkeys((members[:2], members)):
        yield circuit.renamed(roots, dict(zip(cycle, (*cycle[1:], cycle[0]))))


def _is_symmetric(circuit: Circuit, roots: Sequence[Node], members: Members) -> bool:
    return all(images[root] == root for images in _images(circuit, roots, members) for root in roots)


def orbits(
    circuit: Circuit, operands: Sequence[Node], classes: Mapping[str, int]
) -> list[tuple[Node, int, int]]:
    """The operands of a symmetric operation, one for each orbit, with the orbit's size and how often each
    occurs.

    `classes` numbers the class of each member.
    """
    repeats = Counter(operands)
    found: dict[Hashable, list[Node]] = {}
    others = []
    for operand in repeats:
        if circuit.ops[operand] == "feature":
            name, feature = circuit.args[operand]
            found.setdefault((classes[name], feature), []).append(operand)
        else:
            others.append(operand)
    found |= dict(enumerate(_connected(circuit, others, classes)))
    return [(orbit[0], len(orbit), repeats[orbit[0]]) for orbit in found.values()]


def _connected(circuit: Circuit, operands: list[Node], classes: Mapping[str, int]) -> Iterator[list[Node]]:
    if len(operands) < 2 or len(set(map(circuit.ops.__getitem__, operands))) == len(operands):
        yield from ([operand] for operand in operands)
        return
    groups = {classes[group[0]]: group for group in _split(tuple(classes), classes) if len(group) > 1}
    readers: dict[int, list[Node]] = defaultdict(list)
    for operand in operands if len(groups) > 2 else ():  # each class then moves only some of them
        for number in {classes[name] for name, _ in circuit.features_in(operand) if name in classes}:
            readers[number].append(operand)
    images: dict[Node, list[Node]] = defaultdict(list)
    for number, group in groups.items():
        moved = readers[number] if len(groups) > 2 else operands
        for image in _images(circuit, moved, group):
            for operand in moved:
                images[operand].append(image[operand])
    unseen = set(operands)
    for operand in operands:
        if operand in unseen:
            unseen.remove(operand)
            orbit = [operand]
            for node in orbit:
                fresh = unseen.intersection(images[node])
                unseen -= fresh
                orbit += fresh
            yield orbit
