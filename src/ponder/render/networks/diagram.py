"""A model's structure as nodes and links, laid out once and then drawn under any evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations, pairwise

from ponder.core.expressions import names_in
from ponder.core.model import Choice, Dealt, Defined, Joint, Spec, Utility, UtilityTable, Variable
from ponder.errors import TooLarge
from ponder.limits import MAX_DRAWN_LINKS, MAX_DRAWN_NODES
from ponder.render.networks import layout
from ponder.render.networks.layout import Size
from ponder.render.networks.nodes import Board, Card, Node, Role, board_size, card_size, find_boards

_LARGEST_CLIQUE = 4


class Diagram:
    """`links` maps a pair of node numbers to whether it has an arrow. Without `bars`, cards are bare."""

    def __init__(self, spec: Spec, bars: bool = True) -> None:
        _check_size(len(spec.visible) + len(spec.utilities), MAX_DRAWN_NODES, "variables")
        self.spec = spec
        self.bars = bars
        board_of = {v.name: board for board in find_boards(spec) for v in board.cells.values()}
        shown = (variable for variable in spec.parents_first if not variable.hidden)
        node_of: dict[str, Node] = {v.name: board_of.get(v.name) or _card(v) for v in shown}
        self.nodes: list[Node] = [*dict.fromkeys(node_of.values()), *map(_utility_card, spec.utilities)]
        number_of = {node: number for number, node in enumerate(self.nodes)}
        self._number = {name: number_of[node] for name, node in node_of.items()}
        self.links: dict[layout.Link, bool] = {}
        for first, second, directed in self._connections():
            if first != second and (directed or (second, first) not in self.links):
                self.links.setdefault((first, second), directed)
                _check_size(len(self.links), MAX_DRAWN_LINKS, "links")

    @cached_property
    def sizes(self) -> list[Size]:
        return [board_size(n) if isinstance(n, Board) else card_size(n, self.bars) for n in self.nodes]

    @cached_property
    def layout(self) -> layout.Layout:
        positions = [node.position for node in self.nodes]
        if positions == [None, None] and all(isinstance(node, Board) for node in self.nodes):
            positions = [(0, 0), (1, 0)]  # side by side, where their rows can be compared
        links = list(self.links)
        pinned = layout.pinned(self.sizes, links, positions) if any(positions) else None
        return pinned or layout.layered(self.sizes, links)

    def _numbers(self, names: Iterable[str]) -> list[int]:
        return [self._number[name] for name in self.spec.visible_sources(names)]

    def _connections(self) -> Iterator[tuple[int, int, bool]]:
        spec = self.spec
        for variable in spec.visible:
            parents = variable.cpd.deck.parents if isinstance(variable.cpd, Dealt) else variable.parents
            yield from ((one, self._number[variable.name], True) for one in self._numbers(parents))
        for number, utility in enumerate(spec.utilities, len(self.nodes) - len(spec.utilities)):
            parents = utility.parents if isinstance(utility, UtilityTable) else names_in(utility.expression)
            yield from ((one, number, True) for one in self._numbers(parents))
        joints = dict.fromkeys(v.cpd for v in spec.variables if isinstance(v.cpd, Joint))
        decks = dict.fromkeys(v.cpd.deck for v in spec.visible if isinstance(v.cpd, Dealt))
        groups = [potential.names for potential in spec.potentials] + [joint.names for joint in joints]
        for names in groups + [deck.names for deck in decks]:
            group = sorted(self._numbers(names))
            pairs = combinations(group, 2) if len(group) <= _LARGEST_CLIQUE else pairwise(group)
            yield from ((one, other, False) for one, other in pairs)


def _check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise TooLarge(f"the model has over {most:,} {what}, too many to draw")


def role_of(variable: Variable) -> Role:
    cpd = variable.cpd
    return "choice" if isinstance(cpd, Choice) else "definition" if isinstance(cpd, Defined) else "chance"


def _card(variable: Variable) -> Card:
    states = tuple(variable.index_by_label)
    return Card(variable.name, role_of(variable), states, variable.label, variable.position)


def _utility_card(utility: Utility) -> Card:
    if isinstance(utility, UtilityTable):
        return Card(utility.name, "utility", label=utility.label, position=utility.position)
    return Card(utility.name, "utility", label=f"maximize {utility.expression}")
