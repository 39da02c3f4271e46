"""A network as a reader finds it, and the checks that every format passes on its way to a `Spec`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np

from ponder import limits
from ponder.core.expressions import State, state_label
from ponder.core.model import CPD, Choice, NoisyMax, Spec, Table, UtilityTable, Variable
from ponder.core.model.spec import Original
from ponder.errors import ModelError, Place, PonderError, listing, nearest
from ponder.formats.registry import ModelFile
from ponder.formats.rows import Fault, first_fault, plainly_sound, sums_to_one
from ponder.formats.tokens import STRING, numbers_of, refuse_underflow, unquoted

NodeKind = Literal["chance", "decision", "utility"]

_QUOTED_OR_BARE = re.compile(rf'{STRING}|[^\s,|"]++')
_MOST_WORDS, _LONGEST_NAME = 400, 30  # both in words


@dataclass(slots=True)
class FileNode:
    """`table` has the standard order, in any shape: the last parent changes fastest, after the node itself.
    A noisy-MAX node has `effects`, and its leak as `table`. `offset` is where the text says most about it.
    """

    name: str
    kind: NodeKind = "chance"
    states: Sequence[State] = ()
    parents: Sequence[str] = ()
    table: np.ndarray | None = None
    effects: Sequence[np.ndarray] | None = None
    levels: tuple[float, ...] | None = None
    label: str = ""
    position: tuple[float, float] | None = None
    offset: int | None = None
    hidden: bool = False
    unseen: bool = False
    stated: bool = False
    gaps: str = ""  # in the words of a question
    finding: int | None = None  # the index of a state that was saved as observed
    alias_of: tuple[str, Sequence[str]] | None = None  # the true name and states, if the format forbids them
    rank: int | None = None  # the node's place in the model, if the format dictates another order

    @property
    def true_name(self) -> str:
        return self.alias_of[0] if self.alias_of else self.name

    def variable(self, cpd: CPD) -> Variable:
        label = "" if self.label == self.name else self.label
        extras = self.hidden, self.levels, label, self.position, self.unseen, self.stated
        return Variable(self.name, tuple(self.states), cpd, "finite", *extras)


def _repeated(names: Sequence[State]) -> str:
    return state_label(Counter(names).most_common(1)[0][0])


class NetworkBuilder:
    """Collects the nodes of a file. `text` is for errors that show their line.

    `unused` counts each kind of thing that the model has no place for. `whole_rows` is as in `first_fault`.
    """

    whole_rows = False

    def __init__(self, file: ModelFile | None = None, text: str = "") -> None:
        if file:
            refuse_underflow(file.text)
        self.text = text
        self.name = ""
        self._file = file
        self.nodes: dict[str, FileNode] = {}
        self.notices: list[str] = []
        self.unused: Counter[str] = Counter()
        self._has_spaces = False
        self._unfilled: list[FileNode] = []
        self._implied_cells = 0
        self._implied_states = 0

    def error(self, node: FileNode, message: str, hint: str = "", offset: int | None = None) -> ModelError:
        offset = node.offset if offset is None else offset
        return ModelError(message, None if offset is None else Place.at(self.text, offset), hint)

    def add(self, node: FileNode) -> FileNode:
        if not node.name:
            raise self.error(node, "a node has no name")
        if self.nodes.setdefault(node.name, node) is not node:
            raise self.error(node, f"{node.name} is declared twice")
        self._has_spaces |= " " in node.name
        return node

    def declared(self, name: str, mention: FileNode, role: str) -> FileNode:
        """The node of that name, which `mention` refers to as `role`."""
        if name not in self.nodes:
            close = nearest(name, self.nodes, 1)
            hint = f"did you mean {close[0]}?" if close else ""
            raise self.error(mention, f"{name}, {role}, is not declared", hint)
        return self.nodes[name]

    def spaced_names(self, text: str, offset: int) -> list[str]:
        """Names that only white space separates, although R writes names with spaces in them too."""
        words = text.split()
        if not self._has_spaces:
            return words
        readings: list[list[list[str]]] = [[[]]]  # at most two, for each number of leading words
        for end in range(1, min(len(words), _MOST_WORDS) + 1):
            pieces = ((start, " ".join(words[start:end])) for start in range(end)[-_LONGEST_NAME:])
            found = [[*names, name] for at, name in pieces if name in self.nodes for names in readings[at]]
            readings.append(found[:2])
        if len(readings[-1]) > 1:
            ways = " or ".join(f"({', '.join(names)})" for names in readings[-1])
            raise self.error(FileNode("", offset=offset), f"these names could be {ways}", "save it as BIF")
        return readings[-1][0] if readings[-1] and len(words) <= _MOST_WORDS else words

    def family(self, text: str, offset: int) -> FileNode:
        """The node and parents in `A | B, C`, where each may be quoted and the signs may be left out."""
        names = list(map(unquoted, _QUOTED_OR_BARE.findall(text)))
        if self._has_spaces and '"' not in text:
            names = []
            for piece in map(str.strip, text.replace("|", ",").split(",")):
                names += [piece] if piece in self.nodes else self.spaced_names(piece, offset)
        return FileNode(names[0] if names else "", parents=names[1:], offset=offset)

    def attach(self, families: Iterable[FileNode]) -> Iterable[FileNode]:
        """For formats that declare a node in one place and give its parents in another: pass each family's
        parents, table and offset to the declared node, and yield that."""
        seen = set()
        for family in families:
            node = self.declared(family.name, family, "which has a table")
            if node.name in seen and not (
                node.table is family.table is None and node.parents == family.parents
            ):
                raise self.error(family, f"{node.name} has two tables")
            seen.add(node.name)
            node.parents, node.table, node.offset = family.parents, family.table, family.offset
            yield node

    def parents_of(self, node: FileNode) -> list[FileNode]:
        try:
            return [self.nodes[name] for name in node.parents]
        except KeyError:
            return [self.declared(name, node, f"a parent of {node.name}") for name in node.parents]

    def parent_sizes(self, node: FileNode) -> list[int]:
        if len(node.parents) > limits.MAX_PARENTS:
            count = len(node.parents)
            raise self.error(node, f"{node.name} has {count} parents; the limit is {limits.MAX_PARENTS}")
        return [len(parent.states) for parent in self.parents_of(node)] if node.parents else []

    def numbers(self, node: FileNode, words: Sequence[str], what: str = "table") -> np.ndarray:
        try:
            return numbers_of(words)
        except ModelError as error:
            raise self.error(node, f"the {what} of {node.name} {error.message}") from None

    def check_count(self, node: FileNode, found: int, needed: int, what: str = "numbers") -> None:
        if found != needed:
            sizes = [
                f"{len(n.states)} states of {n.name}" for n in (*self.parents_of(node), node) if n.states
            ]
            raise self.error(
                node,
                f"the table of {node.name} has {found:,} {what}, but needs {needed:,}",
                f"it covers {listing(sizes)}" + "; decimals take a point, not a comma" * (found > needed),
            )

    def note_declared_size(self, node: FileNode, declared: str | None) -> None:
        if declared and declared != str(len(node.states)):
            self.notices.append(f"{node.name} declares {declared[:20]} states, but lists {len(node.states)}")

    def note_expressions(self, names: Sequence[str]) -> None:
        if names:
            self.notices.append(
                f"the saved table is used, and not the expression beside it, for {listing(names)}; if they "
                "may differ, have the program that wrote the file make the table again"
            )

    def reserve(self, node: FileNode, cells: int) -> None:
        """Account for cells that the file implies but does not spell out, before memory is taken."""
        self._implied_cells += cells
        if self._implied_cells > limits.MAX_IMPLIED_CELLS:
            raise self.error(
                node,
                f"the table of {node.name} would have {cells:,} cells; a file may imply "
                f"{limits.MAX_IMPLIED_CELLS:,} without spelling them out",
            )

    def numbered_states(self, node: FileNode, count: int, prefix: str = "") -> list[str]:
        self._implied_states += count
        if self._implied_states > limits.MAX_IMPLIED_STATES:
            limit = f"a file may count {limits.MAX_IMPLIED_STATES:,} in all"
            raise self.error(node, f"{node.name} has {count:,} states; {limit}")
        return [f"{prefix}{index}" for index in range(count)]

    def set_deterministic(self, node: FileNode, outcomes: Sequence[int]) -> np.ndarray:
        """`outcomes` has the index of the node's state for each row."""
        self.check_count(node, len(outcomes), prod(self.parent_sizes(node)), "entries")
        self.reserve(node, len(outcomes) * len(node.states))
        node.table = np.zeros((len(outcomes), len(node.states)))
        node.table[np.arange(len(outcomes)), outcomes] = 1
        return node.table

    def leave_unfilled(self, node: FileNode) -> None:
        """For a node that was drawn, and whose table is yet to be learnt."""
        cells = prod(self.parent_sizes(node)) * len(node.states)
        self.reserve(node, cells)
        node.table = np.full(cells, 1 / max(1, len(node.states)))
        self._unfilled.append(node)

    def set_child_slowest(self, node: FileNode, numbers: np.ndarray) -> None:
        self.check_count(node, numbers.size, prod(self.parent_sizes(node)) * len(node.states))
        node.table = (
            np.ascontiguousarray(numbers.reshape(len(node.states), -1).T) if numbers.size else numbers
        )

    def row_name(self, node: FileNode, row: int) -> str:
        parents = self.parents_of(node)
        settings = []
        for parent in reversed(parents):
            row, index = divmod(row, len(parent.states))
            settings.append(f"{parent.name} = {state_label(parent.states[index])}")
        return f"the row of {node.name}" + (f" for {', '.join(reversed(settings))}" if parents else "")

    def restore_names(self) -> None:
        """Put the true names in place of the aliases under which Ponder saved them."""
        nodes = list(self.nodes.values())
        names = {node.name: node.alias_of[0] for node in nodes if node.alias_of}
        if not names:
            return
        self.nodes = {}
        for node in nodes:
            node.parents = [names.get(parent, parent) for parent in node.parents]
            if node.alias_of:
                node.name, states = node.alias_of
                if len(states) == len(set(states)) == len(node.states):  # unless another tool changed them
                    node.states = states
                node.alias_of = None
            self.add(node)

    def saved_findings(self) -> dict[str, State]:
        found = {n.name: n.states[n.finding] for n in self.nodes.values() if n.finding is not None}
        if found:
            shown = listing(f"{name} = {state}" for name, state in found.items())
            self.notices.append(f"the file has saved findings, which are not applied: {shown}")
        return found

    def original(self, format: str) -> Original:
        unused = tuple(f"{what} ({count:,})" for what, count in self.unused.items() if count)
        return Original(unused, format, self._file.data if self._file and format else b"")

    def spec(self, kept_as: str = "") -> Spec:
        """`kept_as` names the format, if its writer can carry over what the model does not use."""
        self.restore_names()
        if unfilled := tuple(node.name for node in self._unfilled):
            self.notices.append(f"no question can be asked until there is a table for {listing(unfilled)}")
        nodes = list(self.nodes.values())
        if all(node.rank is not None for node in nodes):
            nodes.sort(key=lambda node: node.rank or 0)
        for node in nodes:
            self._check_node(node)
        variables = tuple(node.variable(self._cpd(node)) for node in nodes if node.kind != "utility")
        if not variables:
            raise ModelError("the file declares no variables")
        self._check_rows([variable for variable in variables if isinstance(variable.cpd, Table)])
        spec = Spec(
            self.with_gaps(variables),
            utilities=tuple(self._utility(node) for node in nodes if node.kind == "utility"),
            name=self._file.stem if self._file and self.name in ("", "unknown") else self.name,
            saved_findings=self.saved_findings(),
            notices=tuple(self.notices),
            unfilled=unfilled,
            original=self.original(kept_as),
        )
        spec.parents_first  # noqa: B018 (refuses a cycle)
        return spec

    def with_gaps(self, plain: tuple[Variable, ...]) -> tuple[Variable, ...]:
        if not any(node.gaps for node in self.nodes.values()):
            return plain
        from ponder.language import parse_proposition

        variables = dict((spec := Spec(plain)).by_name)
        for name in (name for name in variables if self.nodes[name].gaps):
            try:
                variables[name] = replace(spec[name], gaps=parse_proposition(self.nodes[name].gaps, spec))
            except PonderError as error:  # another program has changed the network
                self.notices.append(f"the gaps in the data for {name} are forgotten: {error.message}")
        return tuple(variables.values())

    def _check_node(self, node: FileNode) -> None:
        if node.kind != "utility" and not node.states:
            raise self.error(node, f"{node.name} has no states")
        if node.levels and not (
            len(node.levels) - len(node.states) in (0, 1) and all(level == level for level in node.levels)
        ):
            raise self.error(node, f"the levels of {node.name} are not a number for each state or bin edge")
        if len(set(node.states)) < len(node.states):
            raise self.error(node, f"{node.name} has the state {_repeated(node.states)!r} twice")
        if len(set(node.parents)) < len(node.parents):
            raise self.error(node, f"{node.name} has the parent {_repeated(node.parents)} twice")
        for name in node.parents:
            if (
                self.nodes.get(name) or self.declared(name, node, f"a parent of {node.name}")
            ).kind == "utility":
                raise self.error(node, f"the utility {name} cannot be a parent of {node.name}")

    def _shaped(self, node: FileNode, *last: int) -> np.ndarray:
        if node.table is None:
            raise self.error(node, f"{node.name} has no table")
        shape = (*self.parent_sizes(node), *last)
        self.check_count(node, node.table.size, prod(shape))
        return node.table.reshape(shape)

    def _cpd(self, node: FileNode) -> CPD:
        if node.kind == "decision":
            return Choice(tuple(node.parents))
        if node.effects is not None and node.table is not None:
            return self._noisy_max(node, node.effects, node.table)
        return Table(tuple(node.parents), self._shaped(node, len(node.states)))

    def _noisy_max(self, node: FileNode, effects: Sequence[np.ndarray], leak: np.ndarray) -> NoisyMax:
        for parent, rows in zip((*self.parents_of(node), None), (*effects, leak[None])):
            if fault := first_fault(rows, weights_allowed=False):
                cause = f"{parent.name} = {parent.states[fault.row]}" if parent else "the leak"
                raise self.error(node, f"the noisy-MAX row of {node.name} for {cause} {fault.reason}")
        return NoisyMax(tuple(node.parents), tuple(effects), leak)

    def _utility(self, node: FileNode) -> UtilityTable:
        values = self._shaped(node)
        if not (values < np.inf).all():
            row = self.row_name(node, int(np.argmin(values < np.inf)))
            raise self.error(node, f"{row} has no finite utility")
        label = "" if node.label == node.name else node.label
        return UtilityTable(node.name, tuple(node.parents), values, label, node.position)

    def _check_rows(self, variables: list[Variable]) -> None:
        tables = [variable.cpd.weights for variable in variables if isinstance(variable.cpd, Table)]
        if plainly_sound(tables):
            return
        weighted = []
        for variable, table in zip(variables, tables):
            rows = table.reshape(-1, table.shape[-1])
            if fault := first_fault(rows, whole_rows=self.whole_rows):
                raise self._row_error(self.nodes[variable.name], fault)
            if not sums_to_one(rows):
                weighted.append(variable.name)
        if weighted:
            self.notices.append(f"counts or percentages were scaled to sum to 1 in {listing(weighted)}")

    def _row_error(self, node: FileNode, fault: Fault) -> ModelError:
        hint = "a row holds probabilities that sum to 1; a whole table may hold counts or percentages instead"
        return self.error(node, f"{self.row_name(node, fault.row)} {fault.reason}", hint)
