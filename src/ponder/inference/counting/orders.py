"""Three orders in which to sweep through the draws: by value, by class of members, and by member."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from ponder.inference.counting.circuit import LEAVES, Circuit, Declined, Node, Work
from ponder.inference.counting.pools import Mask, Pool, bits, refinement
from ponder.inference.counting.program import Tops, upper_bounds
from ponder.inference.counting.sweep import Inputs, Order, Used
from ponder.inference.counting.symmetry import Members


def _with_leaves(
    circuit: Circuit, roots: Sequence[Node], terms: Callable[[Node], list[Node]], tops: Tops
) -> list[Node]:
    """The roots with each tally or feature replaced by a sum of terms, and nothing simplified.

    `tops` bounds some of the leaves, and gains the bounds that follow for the new nodes.
    """
    nodes = circuit.below(roots)
    known = upper_bounds(circuit, nodes, tops) if tops else {}
    images: dict[Node, Node] = {}
    parts: dict[Node, list[Node]] = {}
    for node in nodes:
        op, args = circuit.ops[node], circuit.args[node]
        if op == "const":
            images[node] = node
        elif op in LEAVES:
            found = parts[node] = terms(node)
            images[node] = found[0] if len(found) == 1 else circuit.node("+", tuple(found))
        else:
            spliced = (parts[arg] if op == "+" and arg in parts else [images[arg]] for arg in args)
            images[node] = circuit.node(op, tuple(part for found in spliced for part in found))
    tops |= {images[node]: known[node] for node in nodes if known}
    return [images[root] for root in roots]


def tallies_in(circuit: Circuit, roots: Sequence[Node]) -> list[Node]:
    return [node for node in circuit.below(roots) if circuit.ops[node] == "tally"]


def _tops(circuit: Circuit, tallies: Sequence[Node], members: Sequence[Members]) -> Tops:
    tops: Tops = {}
    for tally in tallies:
        number, amounts = circuit.args[tally]
        is_whole = all(type(amount) is int for amount, _ in amounts)
        tops[tally] = len(members[number]) * amounts[-1][0] if is_whole else None
    return tops


@dataclass(frozen=True)
class _Classes:
    sizes: tuple[int, ...]
    pools: tuple[Pool, ...]
    work: Work

    def ways(self, weights: Sequence[int], counts: Sequence[int]) -> int:
        """Of so many members of each class all falling among values of these weights. A deck's classes share
        them."""
        if len(counts) == 1:
            return self.pools[0].ways(weights[0], counts[0])
        ways, taken = 1, dict.fromkeys(self.pools, 0)
        for pool, weight, count in zip(self.pools, weights, counts):
            ways *= pool.ways(max(weight - taken[pool], 0), count)
            taken[pool] += count * pool.is_dealt
        return ways


@dataclass(frozen=True)
class _ValueStep:
    """How many members of each class take some values. `weights` and `later` have an entry for each class."""

    classes: _Classes
    weights: tuple[int, ...]
    later: tuple[int, ...]
    repeats: int
    is_sample: bool

    @property
    def kind(self) -> Hashable:
        return self.weights

    def _most(self, used: Used | None) -> list[int]:
        sizes, pools = self.classes.sizes, self.classes.pools
        left = sizes if used is None else [size - taken for size, taken in zip(sizes, used)]
        return [min(n, w) if pool.is_dealt or not w else n for n, w, pool in zip(left, self.weights, pools)]

    def inputs(self, used: Used | None, caps: Sequence[float]) -> Iterable[Inputs]:
        return self._counts([range(int(min(most, cap)) + 1) for most, cap in zip(self._most(used), caps)])

    def _counts(self, ranges: list[range]) -> Iterable[tuple[int, ...]]:
        """One from each range, but for those that would take more copies than a deck has."""
        if len(ranges) == 1:
            return zip(ranges[0])
        found: list[tuple[int, ...]] = [()]
        pools = self.classes.pools
        for options, pool, copies in zip(ranges, pools, self.weights):
            self.classes.work.spend(len(found) * (1 + len(options)) / 2)
            rooms = (
                copies - sum(n for n, p in zip(row, pools) if p is pool) if pool.is_dealt else math.inf
                for row in found
            )
            found = [(*row, count) for row, room in zip(found, rooms) for count in options if count <= room]
        return found

    def moves(
        self, used: Used, inputs: Inputs, caps: Sequence[float], is_run: bool
    ) -> Iterator[tuple[Used, int]]:
        left = [size - taken for size, taken in zip(self.classes.sizes, used)]
        if len(left) == 1 and inputs[0] < caps[0] and (self.later[0] or is_run):  # by far the commonest move
            ways = math.comb(left[0], inputs[0]) * self.classes.pools[0].ways(self.weights[0], inputs[0])
            yield (used[0] + inputs[0],), ways
            return
        ranges = []
        for count, cap, most, rest, later in zip(inputs, caps, self._most(used), left, self.later):
            least = count if later or is_run else max(count, rest)
            ranges.append(range(least, (most if count >= cap else count) + 1))
        for counts in self._counts(ranges):
            ways = self.classes.ways(self.weights, counts) * math.prod(map(math.comb, left, counts))
            yield tuple(map(int.__add__, used, counts)), ways

    def remainder(self, used: Used) -> int:
        return self.classes.ways(self.later, [size - taken for size, taken in zip(self.classes.sizes, used)])


def by_value(
    circuit: Circuit, roots: Sequence[Node], members: Sequence[Members], samples: Mapping[Mask, int]
) -> Order:
    """Each step says how many members take one value, or one of some values that the circuit does not tell
    apart.

    Each set of values among the `samples` stands for so many interchangeable ones.
    """
    classes = _Classes(
        tuple(map(len, members)), tuple(circuit.pools[names[0]] for names in members), circuit.work
    )
    tallies = tallies_in(circuit, roots)
    sets = list(dict.fromkeys(mask for tally in tallies for _, mask in circuit.args[tally][1]))
    counted = everything = 0
    for mask in sets:
        counted |= mask
    for pool in classes.pools:
        everything |= circuit.supports[pool]
    circuit.work.spend(len(sets) * min(len(sets), 50) / 4)
    columns = _in_best_order(circuit, roots, refinement(counted, sets))
    spread = [_spread(column, samples) for column in (*columns, everything & ~counted)]
    weights = [
        tuple(
            circuit.weight(pool, column) + sum(extra * circuit.weight(pool, one) for one, extra in extras)
            for pool in classes.pools
        )
        for column, (extras, _) in zip((*columns, everything & ~counted), spread)
    ]
    steps, later = [], weights[-1]
    for own, (_, repeats) in reversed(list(zip(weights[:-1], spread))):
        steps.append(_ValueStep(classes, own, later, repeats or 1, bool(repeats)))
        later = tuple(rest + weight * (repeats or 1) for rest, weight in zip(later, own))
    places = {bit: place for place, column in enumerate(columns) for bit in bits(column)}
    tops = _tops(circuit, tallies, members)

    def terms(tally: Node) -> list[Node]:
        number, amounts = circuit.args[tally]
        found = []
        for amount, mask in amounts:
            for place in dict.fromkeys(places[bit] for bit in bits(mask)):
                tops[count := circuit.node("input", (place, number))] = classes.sizes[number]
                found.append(count if amount == 1 else circuit.node("*", (circuit.const(amount), count)))
        return found

    return Order(
        steps[::-1], (0,) * len(members), _with_leaves(circuit, roots, terms, tops), tops, len(members)
    )


def _spread(column: Mask, samples: Mapping[Mask, int]) -> tuple[list[tuple[Mask, int]], int]:
    """The values that a column stands for besides its own; or, if it is one sample, how many columns it
    is."""
    extras = []
    for sample, size in samples.items():
        last = 1 << sample.bit_length() - 1
        if column & sample == sample:
            extras.append((last, size - sample.bit_count()))
        elif column & sample:
            if column & (column - 1):
                raise Declined
            return [], 1 + (column == last) * (size - sample.bit_count())
    return extras, 0


def _in_best_order(circuit: Circuit, roots: Sequence[Node], columns: list[Mask]) -> list[Mask]:
    """The order, of a few, that keeps the fewest parts of the circuit waiting at once."""
    if len(columns) < 3:
        return columns
    nodes = circuit.below(roots)
    sets = {
        node: sum(mask for _, mask in circuit.args[node][1]) for node in nodes if circuit.ops[node] == "tally"
    }
    shared = (
        [mask for mask in dict.fromkeys(sets.values()) if mask not in set(columns)] if len(sets) < 500 else []
    )
    candidates = [columns, columns[::-1]]
    for ranked in (
        (sorted(shared, key=int.bit_count), sorted(shared, key=int.bit_count, reverse=True)) if shared else ()
    ):
        candidates.append(sorted(columns, key=partial(_absences, ranked)))

    def waiting(order: list[Mask]) -> float:
        places = {bit: place for place, column in enumerate(order) for bit in bits(column)}
        first, last, changes = {}, {}, [0.0] * (len(order) + 1)
        for node in nodes:
            if node in sets:
                ends = [places[bit] for bit in bits(sets[node])]
                first[node], last[node] = min(ends), max(ends)
                changes[first[node]] += 1
                changes[last[node]] -= 1
            elif moving := [child for child in circuit.children(node) if child in last]:
                # A fold is open from its first finished operand to its last; anything else waits for them
                # all.
                done = [last[child] for child in moving]
                first[node], last[node] = min(done), max(done)
                changes[first[node]] += 1
                changes[last[node]] -= 1
        circuit.work.spend(2 * len(nodes))
        level, cost = 0.0, 0.0
        for change in changes:
            level += change
            cost += 2 ** min(level, 100)
        return cost

    return min(candidates, key=waiting)


@dataclass(frozen=True)
class _ClassStep:
    """What one class of independent members adds to each of its tallies."""

    totals: Callable[[tuple[float, ...]], Mapping[Inputs, int]]
    later: int
    kind = None
    repeats, is_sample = 1, False

    def inputs(self, used: Used | None, caps: Sequence[float]) -> Iterable[Inputs]:
        return self.totals(tuple(caps))

    def moves(
        self, used: Used, inputs: Inputs, caps: Sequence[float], is_run: bool
    ) -> list[tuple[Used, int]]:
        return [(used, self.totals(tuple(caps))[inputs])]

    def remainder(self, used: Used) -> int:
        return self.later


def by_class(circuit: Circuit, roots: Sequence[Node], members: Sequence[Members], most_terms: float) -> Order:
    """Each step is a whole class of independent members, whose tallies have a power of a polynomial as
    theirs."""
    owned: list[list[Node]] = [[] for _ in members]
    for tally in tallies_in(circuit, roots):
        owned[circuit.args[tally][0]].append(tally)
    steps, later, inputs, tops = [], 1, dict[Node, int](), _tops(circuit, tallies_in(circuit, roots), members)
    for number in reversed(range(len(members))):
        pool, size, tallies = circuit.pools[members[number][0]], len(members[number]), owned[number]
        amounts = [circuit.args[tally][1] for tally in tallies]
        if pool.is_dealt or not all(type(amount) is int for each in amounts for amount, _ in each):
            raise Declined
        terms: dict[Inputs, int] = defaultdict(int)
        for part in refinement(circuit.supports[pool], (mask for each in amounts for _, mask in each)):
            terms[tuple(sum(a for a, mask in each if mask & part) for each in amounts)] += circuit.weight(
                pool, part
            )
        if (
            size > 1
            and len(tallies) > 1
            and math.prod(size * each[-1][0] + 1 for each in amounts) > most_terms
        ):
            raise Declined
        steps.append(_ClassStep(cache(partial(_power, circuit, terms, size)), later))
        later *= pool.total**size
        inputs |= {tally: circuit.node("input", (number, place)) for place, tally in enumerate(tallies)}
    width = max(map(len, owned))
    return Order(
        steps[::-1], (), _with_leaves(circuit, roots, lambda tally: [inputs[tally]], tops), tops, width
    )


def _power(
    circuit: Circuit, terms: Mapping[Inputs, int], size: int, caps: tuple[float, ...]
) -> dict[Inputs, int]:
    """The weight of each total of `size` draws, by J. C. P. Miller's recurrence. Several totals share an
    exponent."""
    if size == 1:
        return dict(terms)
    radices = [size * max(column) + 1 for column in zip(*terms)]
    strides = [math.prod(radices[:place]) for place in range(len(radices))]
    exponents = sorted((sum(map(int.__mul__, key, strides)), weight) for key, weight in terms.items())
    (least, first), total = exponents[0], sum(terms.values()) ** size
    others = [(exponent - least, weight) for exponent, weight in exponents[1:]]
    length = size * (exponents[-1][0] - least) + 1
    is_cut = len(radices) == 1 and 0 < caps[0] < length and not least
    length = int(caps[0]) if is_cut else length
    circuit.work.spend(length * (len(others) + 1) * (0.3 + total.bit_length() / 12_000))
    weights = [first**size]
    for power in range(1, length):
        weights.append(
            sum(
                ((size + 1) * step - power) * w * weights[power - step] for step, w in others if step <= power
            )
            // (power * first)
        )
    found: dict[Inputs, int] = {(length,): total - sum(weights)} if is_cut else {}
    for exponent, weight in enumerate(weights, size * least):
        if weight:
            found[tuple([exponent // stride % radix for stride, radix in zip(strides, radices)])] = weight
    return found


@dataclass(frozen=True)
class _MemberStep:
    """Which of some sets of values one member takes.

    `Used` has the number of members that were pinned to cards, for each deck, and then the cards that were
    taken from each of its `piles` (a place and a size). A member whose set is most of the deck is not pinned
    to it. It counts as free to take any card, less the ways in which it takes one of the other sets, which is
    inclusion-exclusion.
    """

    pool: Pool
    deck: int
    piles: Sequence[Sequence[tuple[int, int]]]
    weights: Sequence[int]
    widest: int | None
    closing: frozenset[int]
    remainder: Callable[[Used], int]
    kind = None
    repeats, is_sample = 1, False

    def inputs(self, used: Used | None, caps: Sequence[float]) -> Iterable[Inputs]:
        return [(place,) for place in range(len(self.weights))]

    def moves(
        self, used: Used, inputs: Inputs, caps: Sequence[float], is_run: bool
    ) -> Iterator[tuple[Used, int]]:
        (chosen,) = inputs
        if not self.pool.is_dealt:
            yield used, self.weights[chosen]
            return
        is_free = chosen == self.widest
        if is_free:
            yield self._forgetting(list(used)), 1
        for place, piles in enumerate(self.piles):
            for slot, size in piles if (place != chosen) == is_free else ():
                if left := size - used[slot]:
                    after = list(used)
                    after[slot] += 1
                    after[self.deck] += 1
                    yield self._forgetting(after), -left if is_free else left

    def _forgetting(self, used: list[int]) -> Used:
        for slot in self.closing:
            used[slot] = 0
        return tuple(used)


def by_member(circuit: Circuit, roots: Sequence[Node], names: Sequence[str]) -> Order:
    """Each step is one member. This needs no symmetry among the members, only few kinds of card."""
    features: dict[str, list[int]] = {name: [] for name in names}
    for node in circuit.below(roots):
        if circuit.ops[node] == "feature":
            features[circuit.args[node][0]].append(circuit.args[node][1])
    pools = [circuit.pools[name] for name in names]
    parts = [
        refinement(
            circuit.supports[pool],
            (m for number in features[name] for m in circuit.features[number].values()),
        )
        for name, pool in zip(names, pools)
    ]
    decks = {pool: place for place, pool in enumerate(dict.fromkeys(p for p in pools if p.is_dealt))}
    slots: dict[Pool, list[tuple[Mask, int, int]]] = {}
    for pool in decks:
        columns = refinement(
            circuit.supports[pool], (m for own, p in zip(parts, pools) if p is pool for m in own)
        )
        first = len(decks) + sum(map(len, slots.values()))
        slots[pool] = [
            (column, slot, circuit.weight(pool, column)) for slot, column in enumerate(columns, first)
        ]
    dealt = [(pool.total, pools.count(pool)) for pool in decks]

    def remainder(later: int, used: Used) -> int:
        return later * math.prod(
            math.perm(size - pinned, count - pinned) for (size, count), pinned in zip(dealt, used)
        )

    steps, later, needed = [], 1, set[int]()
    for pool, own in reversed(list(zip(pools, parts))):
        circuit.work.spend(len(own) * len(slots.get(pool, "")) / 8)
        piles = [
            [(slot, size) for column, slot, size in slots.get(pool, ()) if column & part] for part in own
        ]
        widest = max(range(len(own)), key=lambda place: len(piles[place]))
        is_free = len(piles[widest]) > 1
        touched = {
            slot for place, found in enumerate(piles) if place != widest or not is_free for slot, _ in found
        }
        weights = [0 if pool.is_dealt else circuit.weight(pool, part) for part in own]
        closing = frozenset(touched - needed)
        steps.append(
            _MemberStep(
                pool,
                decks.get(pool, 0),
                piles,
                weights,
                widest if is_free else None,
                closing,
                partial(remainder, later),
            )
        )
        needed |= touched
        later *= 1 if pool.is_dealt else pool.total
    places, tops = {name: place for place, name in enumerate(names)}, Tops()

    def terms(node: Node) -> list[Node]:
        name, number = circuit.args[node]
        table = tuple(circuit.result_on(number, part)[0] for part in parts[places[name]])
        tops[chosen := circuit.node("input", (places[name], 0))] = len(table) - 1
        return [circuit.node("entry", (circuit.const(table), chosen))]

    start = (0,) * (len(decks) + sum(map(len, slots.values())))
    return Order(steps[::-1], start, _with_leaves(circuit, roots, terms, tops), tops, 1)


def _absences(sets: Sequence[Mask], column: Mask) -> list[bool]:
    return [not column & chosen for chosen in sets]
