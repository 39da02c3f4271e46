"""The fixed list of functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from ponder.core.expressions import Expr
from ponder.core.expressions.evaluation import calculate
from ponder.core.numbers import reals
from ponder.errors import PonderError, listing, nearest
from ponder.language import regions
from ponder.language.arithmetic import gather, operate
from ponder.language.calls import arguments, flag, plain_arguments
from ponder.language.collections import COLLECTIONS, as_collection, guarded_items, listed_items
from ponder.language.connectives import every, opposite, some
from ponder.language.kinds import as_number, as_point, as_truth, as_whole_number, mismatch, number, read
from ponder.language.order_statistics import read_sorted
from ponder.language.runs import read_over
from ponder.language.scope import FOREIGN_WORDS, Function, Scope
from ponder.language.sets import read_set, set_of_numbers, size_of
from ponder.language.syntax import CallNode, ConstantNode, EachNode, MapNode, SetNode
from ponder.language.values import CellGrid, Distinct, Item, Meaning, Quantity, Truth, brief
from ponder.limits import MAX_MODEL_STEPS

_OWN_DISTRIBUTIONS = (
    "choice",
    "deal",
    "noisy_or",
    "noisy_max",
    "conditional",
    "table",
    "free",
    "dirichlet",
)  # they have no family
# What a student may guess, in lower case and without underscores.
_GUESSES = {
    word: f"write: {form}"
    for words, form in {
        "shuffle shuffled permutation permutations permute perm randperm randompermutation derangement": (
            "hat[i] ~ deal(1..13) for i in 1..13, which deals every value once, in a random order"
        ),
        "sample draw pick hand urn deck cards subset withoutreplacement samplewithoutreplacement": (
            "card[i] ~ deal(1..52) for i in 1..5, or deal({red: 7, blue: 13}), to draw without replacement; "
            "uniform(1..52) draws with replacement"
        ),
        "randint die dice roll discreteuniform uniformint": "x ~ uniform(1..6)",
        "rand random": "x ~ uniform(0, 1)",
        "coin toss": "heads ~ chance(1/2)",
        "choices multinomial": "x[i] ~ choice({a: 0.3, b: 0.7}) for i in 1..10, and count the values",
        "pdf custom": "x ~ density(2 * x, 0, 1)",
        "dir": "p ~ dirichlet([1, 1, 1])",
        "unique distinct set": "size({x[i] for i in 1..5}) for the number of different values",
        "sort order orderstatistic kth": "sorted(x)[2] for the second least",
        "choose comb ncr binom": "combinations(n, k)",
        "factorial": "product(1..n)",
        "ln": "log(x), which is the natural logarithm",
        "radians degrees": "angle * pi / 180, since angles are in radians",
    }.items()
    for word in words.split()
}
_SIDES = ((-1, 0), (0, -1), (0, 1), (1, 0))
_SIDES_AND_CORNERS = tuple(sorted((*_SIDES, (-1, -1), (-1, 1), (1, -1), (1, 1))))
_MISPLACED = {
    **dict.fromkeys(
        ("do", "likelihood"), "it goes to the right of the bar, as a premise of its own: P(a | do(b = on), c)"
    ),
}


def _operands(scope: Scope, call: CallNode, convert: Callable[[Scope, Meaning], Meaning]) -> list[Item]:
    """The arguments, and the members of those that are collections, each with its guard."""
    members = listed_items if convert is as_truth or call.function in ("min", "max") else guarded_items
    pairs = []
    for node in plain_arguments(scope, call):
        # Propositions in braces are not merged: as a set they would have two values at most.
        for inner in node.items if type(node) is SetNode and convert is as_truth else (node,):
            value = set_of_numbers(scope, inner) if type(inner) is SetNode else scope.value(inner)
            try:
                is_many = type(value) in COLLECTIONS
                items = members(scope, as_collection(scope, value)) if is_many else [(value, True)]
                pairs += [(convert(scope, item), guard) for item, guard in items]
            except PonderError as error:
                raise scope.placed(error, inner.at) from None
    return pairs


def _truths(scope: Scope, call: CallNode) -> list[Truth]:
    return [
        part if guard is True else every((guard, part)) for part, guard in _operands(scope, call, as_truth)
    ]


def _all(scope: Scope, call: CallNode) -> Truth:
    pairs = _operands(scope, call, as_truth)
    return every(part if guard is True else some((opposite(guard), part)) for part, guard in pairs)


def count_of(parts: list[Truth]) -> Quantity:
    uncertain = [part for part in parts if type(part) is not bool]
    certain = sum(part is True for part in parts)
    if not uncertain:
        return certain
    return operate("+", operate("count", *uncertain), certain) if certain else operate("count", *uncertain)


def _gathered(scope: Scope, call: CallNode) -> Quantity:
    op, neutral = ("*", 1) if call.function == "product" else ("+", 0)
    pairs = _operands(scope, call, as_number)
    return gather(
        op, [part if guard is True else operate("if", guard, part, neutral) for part, guard in pairs]
    )


def _extreme(scope: Scope, call: CallNode) -> Quantity:
    pairs = _operands(scope, call, as_number)
    certain = [part for part, guard in pairs if guard is True]
    if not certain:
        raise PonderError(
            f"in some worlds this is the {call.function} of no values at all",
            hint=f"add a value: {call.function}(0, ...)",
        )
    parts = [part if guard is True else operate("if", guard, part, certain[0]) for part, guard in pairs]
    return operate(call.function, *parts)


def _size(scope: Scope, call: CallNode) -> Quantity:
    node = arguments(scope, call, "collection")["collection"]
    if type(node) is MapNode:
        node = SetNode(node.at, [key for key, _ in node.entries])
    if type(node) is SetNode:
        node = ConstantNode(node.at, read_set(scope, node, is_counted=True))
    collection = read(scope, node, as_collection)
    if type(collection) is Distinct and (size := size_of(scope, collection)):
        return size
    return count_of([guard for _, guard in guarded_items(scope, collection)])


def _of_one_number(scope: Scope, call: CallNode) -> Quantity:
    value = number(scope, arguments(scope, call, "x")["x"])
    if call.function == "ceil":
        return operate("neg", operate("floor", operate("neg", value)))
    if call.function == "round":
        return operate("floor", gather("+", [value, Fraction(1, 2)]))
    return operate(call.function.replace("arc", "a"), value)


def _mean(scope: Scope, call: CallNode) -> Quantity:
    guards = [guard for _, guard in _operands(scope, call, as_number)]
    if len(guards) == 1 and type(call.arguments[0]) is not EachNode:
        raise PonderError("mean takes the average of several numbers", hint="for an expectation write E(x)")
    return operate("/", _gathered(scope, call), count_of(guards))


def _combinations(scope: Scope, call: CallNode) -> int:
    found = arguments(scope, call, "n", "k")
    total, chosen = (read(scope, found[name], as_whole_number) for name in ("n", "k"))
    if not 0 <= chosen <= total:
        return 0
    if min(chosen, total - chosen) * total.bit_length() > 1_000_000:
        raise PonderError("this number is too large", hint="use a smaller one")
    return calculate("+", (math.comb(total, chosen),))


def _distance(scope: Scope, call: CallNode) -> Quantity:
    found = arguments(scope, call, "a", "b")
    one, other = read(scope, found["a"], as_point), read(scope, found["b"], as_point)
    if isinstance(one, Expr) or isinstance(other, Expr):
        return operate("distance", one, other)
    return calculate("sqrt", (sum((a - b) ** 2 for a, b in zip(one, other)),))


def _grid(scope: Scope, call: CallNode) -> CellGrid:
    found = arguments(scope, call, "width", "height")
    width, height = (read(scope, found[name], as_whole_number) for name in ("width", "height"))
    if min(width, height) < 1:
        raise PonderError("a grid needs at least one cell", hint="write: grid(4, 4)")
    scope.afford(min(width * height, MAX_MODEL_STEPS + 1))
    return CellGrid(width, height)


def _neighbours(scope: Scope, call: CallNode) -> tuple[tuple[int, int], ...]:
    found = arguments(scope, call, "grid", "cell", optional=["diagonal"])
    grid, cell = scope.value(found["grid"]), scope.value(found["cell"])
    if type(grid) is not CellGrid:
        raise scope.placed(mismatch(scope, grid, "a grid", "write: cave := grid(4, 4)"), found["grid"].at)
    if cell not in grid:
        hint = f"a cell is two fixed numbers, from (1, 1) to ({grid.width}, {grid.height})"
        raise scope.source.error(f"{brief(cell)} is not a cell of {grid}", found["cell"].at, hint)
    steps = _SIDES_AND_CORNERS if flag(scope, found, "diagonal") else _SIDES
    around = ((cell[0] + across, cell[1] + up) for across, up in steps)
    return tuple((x, y) for x, y in around if 0 < x <= grid.width and 0 < y <= grid.height)


FUNCTIONS: dict[str, Function] = {
    "any": lambda scope, call: some(_truths(scope, call)),
    "all": _all,
    "count": lambda scope, call: count_of(_truths(scope, call)),
    "size": _size,
    "sorted": read_sorted,
    **dict.fromkeys(("sum", "product"), _gathered),
    "mean": _mean,
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("abs", "floor", "ceil", "round", *reals.FUNCTIONS), _of_one_number),
    **dict.fromkeys(("arcsin", "arccos", "arctan"), _of_one_number),
    "combinations": _combinations,
    "distance": _distance,
    "grid": _grid,
    **dict.fromkeys(("neighbours", "neighbors"), _neighbours),
    **regions.FUNCTIONS,
}


def read_call(scope: Scope, call: CallNode) -> Meaning:
    if (name := call.function) in FUNCTIONS:
        return (scope.endless and read_over(scope, call)) or FUNCTIONS[name](scope, call)
    from ponder.core.distributions import FAMILIES, family_named
    from ponder.core.model.dirichlet import SHARE

    if name in _MISPLACED:
        raise PonderError(f"{name}(...) cannot be used here", hint=_MISPLACED[name])
    distributions = [
        *(known for known, family in FAMILIES.items() if family.parameters and known != SHARE),
        *_OWN_DISTRIBUTIONS,
    ]
    if scope.members(name):
        hint = f"a family's index goes in square brackets: {name}[...]"
    elif name in distributions or family_named(name):
        hint = "a distribution goes to the right of ~, as in x ~ chance(0.5); then use the name x"
        raise PonderError(f"{name}(...) cannot be used here", hint=hint)
    elif guessed := FOREIGN_WORDS.get(name.lower()) or _GUESSES.get(name.lower().replace("_", "")):
        hint = guessed
    elif close := nearest(name, [*FUNCTIONS, *distributions], 1):
        hint = f"did you mean {close[0]}?"
    else:
        hint = (
            f"the functions are {listing(FUNCTIONS, 30)}; the distributions are {listing(distributions, 30)}"
        )
    raise PonderError(f"there is no function {name[:80]}", hint=hint)
