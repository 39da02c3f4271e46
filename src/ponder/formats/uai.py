"""The UAI competitions' format: numbered variables, and tables over lists of them.

It has no names, so Ponder writes them as comments after the last table, which solvers never reach.
"""

from __future__ import annotations

import re
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from math import prod

import numpy as np

from ponder import limits
from ponder.core.expressions import State
from ponder.core.model import Free, Potential, Spec, Table
from ponder.errors import ModelError, Place, listing
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.plain_tables import Capabilities, floats, nodes_of
from ponder.formats.properties import annotation, apply_annotation
from ponder.formats.registry import ModelFile, how_to_say
from ponder.formats.rows import plainly_sound
from ponder.formats.tokens import numbers_of, quoted, rows_of, unquoted

# Only what single precision or six digits can explain. A table further from summing to 1 is a factor.
ROUNDING = 2e-6
_COARSE_ROUNDING = 0.02  # rows this close to 1 still show which way round a table is
_NAMED_SCOPE = re.compile(r"^(?:\d++ ){2,}+ {2}# \S.*+$", re.M)  # as aGrUM lays one out
_ORDERS = {
    "standard": "the last variable fastest",
    "pgmpy": "the child slowest",
    "agrum": "the first parent fastest",
}
_FORMAT = Capabilities("UAI", potentials=True, rounding=ROUNDING)


class _Words:
    """The words of a file, taken in order."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"#[^\n]*", "", text)
        self.words = self.text.split()
        self.taken = 0

    def error(self, message: str, index: int) -> ModelError:
        word = next(islice(re.finditer(r"\S+", self.text), index, None), None)
        return ModelError(message, Place.at(self.text, word.start() if word else len(self.text.rstrip())))

    def take(self, count: int, what: str) -> list[str]:
        if count > len(self.words) - self.taken:
            raise self.error(f"the file ends before the end of {what}", len(self.words))
        self.taken += count
        return self.words[self.taken - count : self.taken]

    def counts(self, count: int, what: str) -> list[int]:
        words = self.take(count, what)
        for index, word in enumerate(words, self.taken - count):
            if not word.isdecimal() or len(word) > 18:
                raise self.error(f"expected a whole number for {what}, but found {word[:40]!r}", index)
        return list(map(int, words))

    def count(self, what: str) -> int:
        return self.counts(1, what)[0]


def read(file: ModelFile) -> Spec:
    text, order, network = file.text, file.option("order"), NetworkBuilder(file)
    words = _Words(text)
    kind = words.take(1, "its first word")[0].upper()
    if kind not in ("BAYES", "MARKOV"):
        raise words.error("a UAI file starts with BAYES or MARKOV", 0)
    sizes = words.counts(words.count("the number of variables"), "the numbers of states")
    states = _states(sizes)
    scopes = [_scope(words, table, len(sizes)) for table in range(words.count("the number of tables"))]
    tables = [_table(words, table, scope, sizes) for table, scope in enumerate(scopes)]
    notices = _after_tables(words, len(sizes))
    _check_weights(scopes, tables)
    chosen = order.lower() if order else _order_of(text, tables, notices) if kind == "BAYES" else "standard"
    if chosen not in _ORDERS:
        raise ModelError(f"there is no order {chosen[:40]}", hint=f"the orders are {listing(_ORDERS)}")
    tables = [_reordered(table, chosen) for table in tables]
    nodes = [FileNode(f"x{number}", states=own) for number, own in enumerate(states)]
    for number, extra in re.findall(r"^# ponder x(\d{1,9}) (\S+)", text, re.M):
        if int(number) < len(nodes):
            apply_annotation(network, nodes[int(number)], extra)
    for node in nodes:
        network.add(node)
    network.restore_names()
    potentials = [
        Potential(tuple(nodes[v].name for v in scope), table) for scope, table in zip(scopes, tables)
    ]
    cpds = _cpds(len(nodes), potentials) if kind == "BAYES" else None
    if kind == "BAYES" and not cpds:
        notices.append(
            "the file says BAYES, but its tables are not a Bayesian network; they are read as factors"
        )
    title = re.search(r"^# ponder model (.*)", text, re.M)
    return Spec(
        network.with_gaps(tuple(node.variable(cpds[node.name] if cpds else Free()) for node in nodes)),
        () if cpds else tuple(potentials),
        name=(title and unquoted(title[1])) or file.stem,
        saved_findings=network.saved_findings(),
        notices=(*notices, *network.notices),
    )


def _reordered(table: np.ndarray, order: str) -> np.ndarray:
    """The table that was meant, from one that was filled in the standard order."""
    if order == "standard" or table.ndim < 2:
        return table
    axes = list(reversed(range(table.ndim)))
    axes = axes if order == "pgmpy" else [*axes[1:], axes[0]]
    return table.reshape([table.shape[axis] for axis in axes]).transpose(axes).copy()


def _misfit(table: np.ndarray) -> float:
    """How far a table's rows are from summing to 1."""
    return float(abs(np.minimum(table, 2).sum(axis=-1) - 1).max())


def _order_of(text: str, tables: list[np.ndarray], notices: list[str]) -> str:
    """aGrUM shows by its layout, and pgmpy by the way in which its tables sum to 1."""
    conditional = [table for table in tables if table.ndim > 1]
    is_agrum = "   # " in text and len(_NAMED_SCOPE.findall(text)) == len(tables)
    if is_agrum and any(table.ndim > 2 for table in conditional):
        order, writer = "agrum", "aGrUM"
    elif all(_misfit(_reordered(table, "pgmpy")) <= _COARSE_ROUNDING for table in conditional):
        turned = [_reordered(table, "pgmpy") for table in conditional]
        gain = sum(map(_misfit, conditional)) - sum(map(_misfit, turned))
        if gain <= ROUNDING:
            if gain >= -ROUNDING and not all(map(np.array_equal, conditional, turned)):
                advice = f"if pgmpy wrote them, add {how_to_say('order', 'pgmpy')}"
                notices.append(f"the tables are read in the standard order; {advice}")
            return "standard"
        order = writer = "pgmpy"
    else:
        return "standard"
    advice = f"if it did not, add {how_to_say('order', 'standard')}"
    notices.append(f"the tables are read with {_ORDERS[order]}, as {writer} writes them; {advice}")
    return order


def _after_tables(words: _Words, variable_count: int) -> list[str]:
    """Some solvers append lists of variables or states, each after its length. Anything else is a mistake."""
    start = words.taken
    while words.taken < len(words.words):
        length = words.words[words.taken]
        count = int(length) if length.isdecimal() and len(length) < 10 else variable_count + 1
        listed = words.words[words.taken + 1 : words.taken + 1 + count]
        if count > variable_count or len(listed) < count or not all(map(str.isdecimal, listed)):
            raise words.error("there is more after the last table; is the number of tables right?", start)
        words.taken += 1 + count
    return ["the lists of whole numbers after the last table are ignored"] if words.taken > start else []


def _states(sizes: list[int]) -> list[tuple[str, ...]]:
    if not sizes:
        raise ModelError("the file declares no variables")
    if 0 in sizes:
        raise ModelError(f"x{sizes.index(0)} has no states")
    network = NetworkBuilder()
    shared: dict[int, tuple[str, ...]] = {}
    for number, size in enumerate(sizes):
        if size not in shared:
            shared[size] = tuple(network.numbered_states(FileNode(f"x{number}"), size))
    if sum(sizes) > limits.MAX_IMPLIED_CELLS:
        raise ModelError(
            f"the variables have {sum(sizes):,} states; the limit is {limits.MAX_IMPLIED_CELLS:,}"
        )
    return [shared[size] for size in sizes]


def _scope(words: _Words, table: int, variable_count: int) -> list[int]:
    start, what = words.taken, f"the scope of table {table}"
    scope = words.counts(words.count(what), what)
    if len(scope) > limits.MAX_PARENTS + 1:
        raise words.error(f"{what} has {len(scope)} variables; the limit is {limits.MAX_PARENTS + 1}", start)
    if max(scope, default=0) >= variable_count:
        raise words.error(f"{what} has x{max(scope)}, but the last variable is x{variable_count - 1}", start)
    if len(set(scope)) < len(scope):
        raise words.error(f"{what} has a variable twice", start)
    return scope


def _table_name(table: int, scope: list[int]) -> str:
    return f"table {table} (over {', '.join(f'x{number}' for number in scope) or 'nothing'})"


def _table(words: _Words, table: int, scope: list[int], sizes: list[int]) -> np.ndarray:
    start, what = words.taken, f"table {table}"
    shape = [sizes[number] for number in scope]
    count = words.count(f"the length of {what}")
    if count != prod(shape):
        message = f"{_table_name(table, scope)} declares {count:,} numbers, but needs {prod(shape):,}"
        raise words.error(message, start)
    cells = words.take(count, what)
    try:
        return numbers_of(cells).reshape(shape)
    except ModelError as error:
        raise words.error(f"{what} {error.message}", start) from None


def _check_weights(scopes: list[list[int]], tables: list[np.ndarray]) -> None:
    def sound(cells: np.ndarray) -> bool:
        return bool(cells.min() >= 0 and cells.max() < np.inf)

    if tables and not sound(np.concatenate(tables, axis=None)):
        table = next(table for table, cells in enumerate(tables) if not sound(cells))
        raise ModelError(f"{_table_name(table, scopes[table])} holds a number that is negative or not finite")


def _cpds(variable_count: int, tables: list[Potential]) -> dict[str, Table] | None:
    """The Bayesian network, if each variable has one table of distributions and there is no cycle."""
    cpds = {table.names[-1]: Table(table.names[:-1], table.weights) for table in tables if table.names}
    if not len(cpds) == len(tables) == variable_count:
        return None
    try:
        TopologicalSorter({name: cpd.parents for name, cpd in cpds.items()}).prepare()
    except CycleError:
        return None
    return cpds if plainly_sound([table.weights for table in tables], ROUNDING) else None


def read_findings(text: str, spec: Spec) -> list[dict[str, State]]:
    """An evidence file numbers its variables and states: `n v1 s1 ... vn sn`, on its own or after the
    number of samples."""
    words = _Words(text)
    numbers = words.counts(len(words.words), "the evidence")
    if not numbers or numbers[0] == 0:  # some files have a leftover pair after the 0
        return []
    if len(numbers) == 1 + 2 * numbers[0]:
        pairs = numbers[1:]
    elif numbers[0] == 1 and len(numbers) > 1 and len(numbers) == 2 + 2 * numbers[1]:
        pairs = numbers[2:]
    else:
        raise ModelError(
            f"the evidence starts with {numbers[0]}, but {len(numbers) - 1} numbers follow",
            hint="it takes a count, then that many pairs of a variable and a state; one sample to a file",
        )
    findings = []
    for number, index in zip(pairs[::2], pairs[1::2]):
        if number >= len(spec.visible):
            raise ModelError(f"there is no variable number {number}; the last is {len(spec.visible) - 1}")
        variable = spec.visible[number]
        if index >= len(variable.states):
            raise ModelError(f"{variable.name} has {len(variable.states)} states, and none numbered {index}")
        findings.append({variable.name: variable.states[index]})
    return findings


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, _FORMAT, notices)
    number = {node.name: index for index, node in enumerate(nodes)}
    tables = [((*node.parents, node.name), node.table) for node in nodes if node.table is not None]
    is_directed = len(tables) == len(nodes) and not spec.potentials
    tables += [(factor.names, floats("a factor", factor.weights, _FORMAT)) for factor in spec.potentials]
    lines = [
        "BAYES" if is_directed else "MARKOV",
        str(len(nodes)),
        " ".join(str(len(n.states)) for n in nodes),
    ]
    lines.append(str(len(tables)))
    lines += (" ".join(map(str, (len(names), *map(number.get, names)))) for names, _ in tables)
    for _, table in tables:
        lines += ["", str(table.size), *(f" {row}" for row in rows_of(table))]
    comments = []
    for index, node in enumerate(nodes):
        states = list(map(str, node.states))
        if node.name != f"x{index}" or states != list(map(str, range(len(states)))):
            node.alias_of = node.name, states
        if extra := annotation(node):
            comments.append(f"# ponder x{index} {extra}")
    if comments:
        notices.append("UAI has no names; other programs will see numbers, and Ponder reads back the names")
        lines += ["", f"# ponder model {quoted(spec.name)}", *comments]
    return "\n".join(lines) + "\n"
