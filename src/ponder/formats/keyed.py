"""Tables whose rows each name their parents' states, in any order: `(low, yes) 0.3, 0.7;` (BIF and DSC)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from ponder.errors import listing
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.tokens import names_of

Labels = Sequence[Sequence[str]]

_FEW_ROWS = 32  # with more, spelling out the keys could take far more memory than the file does


class KeyedRows:
    """Fills one node's table. `labels` has, for each parent, what the keys call its states."""

    def __init__(self, network: NetworkBuilder, node: FileNode, labels: Labels) -> None:
        self.network = network
        self.node = node
        self.labels = labels
        self.width = len(node.states)
        self.count = prod(map(len, labels))
        self.rows: dict[int, np.ndarray] = {}
        self.default: np.ndarray | None = None
        self._indices: list[dict[str, int]] = []

    def read_plain(self, body: str) -> bool:
        """Take a body that is nothing but one sound row for each key, all at once. Anything else is left
        to `add`, which can say what is wrong."""
        pieces = body.replace("(", ")").split(")")
        if len(pieces) != 2 * self.count + 1 or pieces[0].strip():
            return False
        # A bracket between rows becomes a column of its own, which shows that no row is short or long.
        words = " ) ".join(pieces[2::2]).replace(",", " ").replace(";", " ").split()
        between = slice(self.width, None, self.width + 1)
        if len(words) != self.count * (self.width + 1) - 1 or words[between].count(")") != self.count - 1:
            return False
        del words[between]
        order = self._order(pieces[1::2])
        if order is None:
            return False
        rows = self.network.numbers(self.node, words).reshape(self.count, self.width)
        self.node.table = rows if isinstance(order, range) else rows.take(order, axis=0)
        return True

    def _order(self, keys: list[str]) -> Sequence[int] | None:
        """For each row of the standard order, its place among the keys, if all are written like the first."""
        if self.count > _FEW_ROWS and self._length_of_keys() > sum(map(len, keys)):
            return None
        separator = ", " if ", " in keys[0] else "," if "," in keys[0] else " "
        wanted = list(map(separator.join, product(*self.labels)))
        if wanted == keys:
            return range(self.count)
        if '"' in keys[0] or keys[0] != keys[0].strip():
            keys = [separator.join(names_of(key)) for key in keys]
        try:
            return list(map(dict(zip(keys, range(self.count))).pop, wanted))
        except KeyError:
            return None

    def _length_of_keys(self) -> int:
        return sum(len("".join(states)) * self.count // len(states) for states in self.labels)

    def add(self, key: str | None, numbers: str, offset: int) -> None:
        """One row; without a key, the row for all the keys that are not given."""
        network, node = self.network, self.node
        row = None if key is None else self._row_of(names_of(key, len(self.labels)), offset)
        name = f"the default row of {node.name}" if row is None else network.row_name(node, row)
        if row in self.rows or (row is None and self.default is not None):
            raise network.error(node, f"{name} is given twice", offset=offset)
        words = numbers.replace(",", " ").split()
        here = FileNode(node.name, offset=offset)
        values = network.numbers(here, words)
        if len(words) != self.width:
            hint = "decimals take a point, not a comma" if re.search(r"\d,\d", numbers) else ""
            raise network.error(here, f"{name} has {len(words)} numbers for {self.width} states", hint)
        if row is None:
            self.default = values
        else:
            self.rows[row] = values

    def _row_of(self, key: list[str], offset: int) -> int:
        node = self.node
        if len(key) > len(self.labels) == 1 and " ".join(key) in self.labels[0]:
            key = [" ".join(key)]
        if len(key) != len(self.labels):
            message = f"a row of {node.name} names {len(key)} states for {len(self.labels)} parents"
            raise self.network.error(node, message, offset=offset)
        self._indices = self._indices or [dict(zip(states, range(len(states)))) for states in self.labels]
        row = 0
        for parent, states, indices, state in zip(node.parents, self.labels, self._indices, key):
            if state not in indices:
                message = f"a row of {node.name} names {state!r}, which is not a state of {parent}"
                raise self.network.error(node, message, f"its states are {listing(indices)}", offset)
            row = row * len(states) + indices[state]
        return row

    def finish(self) -> None:
        network, node = self.network, self.node
        if not self.rows and self.default is None:
            raise network.error(node, f"{node.name} has no table")
        network.parent_sizes(node)  # refuses too many parents
        if len(self.rows) < self.count:
            if self.default is None:
                missing = next(row for row in range(self.count) if row not in self.rows)
                raise network.error(node, f"{network.row_name(node, missing)} is missing")
            network.reserve(node, self.count * self.width)
        node.table = np.empty((self.count, self.width))
        if self.default is not None:
            node.table[:] = self.default
        if self.rows:
            node.table[list(self.rows)] = list(self.rows.values())
