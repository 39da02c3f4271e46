"""GeNIe's dynamic networks, written as families."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from xml.etree.ElementTree import Element

from ponder.core.expressions import show_name
from ponder.core.expressions.notation import quoted
from ponder.core.model import Spec
from ponder.errors import ModelError, PonderError, listing
from ponder.formats import prob, tokens
from ponder.formats.markup import attribute, only_text
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.registry import ModelFile, how_to_say
from ponder.language import parse_model

Fill = Callable[[NetworkBuilder, FileNode, Element], None]

# The places of the nodes from which each kind of node can have an ordinary arc.
_SOURCES = {
    "contemporal": ("contemporal", "anchor"),
    "anchor": ("contemporal", "anchor"),
    "plate": ("contemporal", "anchor", "plate"),
    "terminal": ("contemporal", "anchor", "plate", "terminal"),
}


def is_dynamic(root: Element) -> bool:
    return any(attribute(node, "dynamic") == "plate" for node in root.iterfind("nodes/*")) or any(
        map(len, root.iterfind("dynamic"))
    )


def _whole(text: str, what: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise ModelError(f"{what} must be a whole number from 1 to 999,999,999, not {text[:20]!r}")
    return int(text)


class DynamicNetwork:
    """`network` has the nodes as they are in the first slice. `fill` reads the numbers of an element."""

    def __init__(self, network: NetworkBuilder, root: Element, fill: Fill, file: ModelFile) -> None:
        self.network, self.fill, self.nodes, self.stem = network, fill, network.nodes, file.stem
        elements = {attribute(element, "id"): element for element in root.iterfind("nodes/*")}
        self.places = {name: attribute(e, "dynamic") or "contemporal" for name, e in elements.items()}
        taken = {*elements, *(state for node in self.nodes.values() for state in node.states)}
        self.step = next(word for n in count() if (word := "t" + "_" * n) not in taken)
        self.later: dict[str, dict[int, Element]] = defaultdict(dict)
        for element in root.iterfind("dynamic/*"):
            name = attribute(element, "id")
            order = _whole(attribute(element, "order"), f"the order of the temporal arcs into {name}")
            if self.places.get(name) != "plate":
                raise ModelError(f"{name[:40]} has temporal arcs, but is not a node in the temporal plate")
            if element.tag != elements[name].tag or element.tag in ("mau", "utility"):
                raise ModelError(
                    f"the temporal arcs into {name} come as <{element.tag[:40]}>, which cannot be read"
                )
            if self.later[name].setdefault(order, element) is not element:
                raise ModelError(f"{name} has two definitions of order {order}")
        self._check_arcs()
        if (first := file.option("first")) not in (None, "0", "1"):
            raise ModelError("the reading option first is 0 or 1")
        if first is None:
            option = how_to_say("first", "1")
            network.notices.append(f"the first time slice is step 0; to give it a row of data, add {option}")
        self.first, slices = int(first or 0), self._slices(root, file.option("slices"))
        self.end = slices and self.first + slices

    def _check_arcs(self) -> None:
        for name, node in self.nodes.items():
            if (place := self.places[name]) not in _SOURCES:
                raise ModelError(
                    f"{name} is of the temporal type {place[:40]}, which Ponder does not understand"
                )
            for parent in self.network.parents_of(node):
                if (source := self.places[parent.name]) not in _SOURCES[place]:
                    raise ModelError(
                        f"the {place} node {name} cannot have the {source} node {parent.name} as a parent"
                    )
                if (source, place) == ("anchor", "plate") and 1 not in self.later[name]:
                    raise ModelError(
                        f"{name} has no table for the slices that its anchor {parent.name} does not reach"
                    )

    def _slices(self, root: Element, slices: str | None) -> int | None:
        """How many there are. They end only if something needs that, or the user asks for it."""
        needs_end = [
            n.name for n in self.nodes.values() if n.kind != "chance" or self.places[n.name] == "terminal"
        ]
        if slices is not None:
            return _whole(slices, "the reading option slices")
        written = next((attribute(section, "numslices") for section in root.iterfind("dynamic")), "")
        if needs_end:
            return _whole(written, f"the number of slices, which {needs_end[0]} needs,")
        option = how_to_say("slices", written if written.isdecimal() else "10")
        self.network.notices.append(f"the time slices go on without end; to end them, add {option}")
        return None

    def _spelt(self, name: str, step: int | None, lag: int = 0) -> str:
        """The name of a node so many slices before a step, or before the loop's."""
        if self.places[name] != "plate":
            return name
        index = step - lag if step is not None else f"{self.step}-{lag}" if lag else self.step
        return f"{show_name(name)}[{index}]"

    def _statement(self, node: FileNode, order: int, step: int | None, loop: str) -> str:
        """What the definition of some order says, at one step or in a loop."""
        arcs = [(parent, 0) for parent in node.parents if not order or self.places[parent] != "anchor"]
        for lag in sorted(lag for lag in self.later[node.name] if lag <= order):
            for parent in (only_text(self.later[node.name][lag].findall("parents"), node.name) or "").split():
                if self.places.get(parent) != "plate" or parent not in self.nodes:
                    raise ModelError(
                        f"{parent[:40]}, a temporal parent of {node.name}, is not in the temporal plate"
                    )
                arcs.append((parent, lag))
        parents = {self._spelt(name, step, lag): self.nodes[name] for name, lag in arcs}
        own = replace(node, name=self._spelt(node.name, step), finding=None, alias_of=None, rank=None)
        own.parents = [self._spelt(name, step, lag) for name, lag in arcs]
        if own.name != node.name:
            own.position, own.label = None, "" if node.label == node.name else node.label
        piece = NetworkBuilder()  # each parent stands in as a decision, which needs no table
        for name, like in parents.items():
            piece.add(FileNode(name, "utility" if like.kind == "utility" else "decision", like.states))
        piece.add(own)
        if order:
            own.table = None
            self.fill(piece, own, self.later[node.name][order])
        if node.kind == "utility":
            piece.add(FileNode("#", "decision", ["any"]))  # a model needs a variable
        spec = piece.spec()
        self.network.notices += spec.notices
        if spec.utilities:
            (text,) = prob.closing_statements(
                replace(spec, utilities=(replace(spec.utilities[0], name=node.name),)), "utilities"
            )
        else:
            (text,) = prob.statements(spec, spec[own.name])
        for name in (name for name in piece.nodes if name.endswith("]")):
            text = text.replace(quoted(name, "`"), name)
        return text + loop

    def _statements(self, node: FileNode) -> Iterator[str]:
        if self.places[node.name] != "plate":
            yield self._statement(node, 0, self.end and self.end - 1, "")
            return
        starts = [self.first + order for order in (0, *sorted(self.later[node.name]))]
        starts = [start for start in starts if self.end is None or start < self.end]
        for start, stop in zip(starts, [*starts[1:], self.end]):
            if stop == start + 1 != self.end:
                yield self._statement(node, start - self.first, start, "")
            else:
                loop = f" for {self.step} in {start}..{stop - 1 if stop else 'inf'}"
                yield self._statement(node, start - self.first, None, loop)

    def spec(self) -> Spec:
        network = self.network
        name = self.stem if network.name in ("", "unknown") else network.name
        lines = [line for node in self.nodes.values() for line in self._statements(node)]
        text = "\n".join(["version 1", f"model {tokens.quoted(name)}", "", *lines, ""])
        if several := [node for node, orders in self.later.items() if len(orders) > 1]:
            network.notices.append(
                f"the tables of {listing(several)} are read with arcs of lower order first"
            )
        network.unused["positions"] = sum(
            bool(n.position) for n in self.nodes.values() if self.places[n.name] == "plate"
        )
        try:
            spec = parse_model(text)
        except PonderError as error:
            error.place = None  # it is a place in the text, which is not the file
            raise
        spec = replace(spec, notices=(*network.notices, *spec.notices), original=network.original(""))
        return spec.read_from(text, name, {})
