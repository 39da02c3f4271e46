"""Fault trees in the Open-PSA Model Exchange Format.

A basic event is a proposition with a table. A gate is a defined proposition, and so is a house event, whose
definition is a constant. The model's questions are the probabilities of the gates that no other gate uses.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ponder.core.expressions import FALSE, TRUE, TRUTHS, Call, Const, Expr, Is, Number, show_name, show_value
from ponder.core.expressions.rewriting import call, conjoin, disjoin, negate
from ponder.core.model import Defined, Spec, Table, Variable
from ponder.core.numbers.decimals import as_weight, exactly, number_named
from ponder.core.numbers.reals import Real, exp
from ponder.errors import ModelError, Place, listing, nearest
from ponder.formats.markup import attribute, parse
from ponder.formats.registry import ModelFile, how_to_say
from ponder.limits import MAX_EXPRESSION_DEPTH, MAX_GROUP_DEPTH, MAX_NAME_LENGTH, MAX_VARIABLES

_DEFINITIONS = {f"define-{kind}": kind for kind in ("gate", "basic-event", "house-event", "parameter")}
_CONTENTS = {
    "opsa-mef": {"define-fault-tree", "model-data", *_DEFINITIONS},
    "model-data": set(_DEFINITIONS),
    **dict.fromkeys(
        ("define-fault-tree", "define-component"), frozenset({"define-component", *_DEFINITIONS})
    ),
}
_REMARKS = frozenset({"label", "attributes"})
_EVENTS = frozenset({"event", "gate", "basic-event", "house-event"})
_TRUTHS = {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE}
_TIME_UNITS = {"hours": "hours", "hours-1": "hours", "years": "years", "years-1": "years", "fit": "fit"}
_MARKUP = re.compile(r"<(?:!--.*?-->|!\[CDATA\[.*?]]>|\?.*?\?>|([^/!?]))", re.S)


def _chain(op: str, operands: Sequence[Expr]) -> Expr:
    """An associative operation, bracketed in halves so that a long one is not deep."""
    half = len(operands) // 2
    return call(op, _chain(op, operands[:half]), _chain(op, operands[half:])) if half else operands[0]


_CONNECTIVES: dict[str, Callable[[list[Expr]], Expr]] = {
    "and": conjoin,
    "or": disjoin,
    "not": lambda operands: negate(operands[0]),
    "nand": lambda operands: negate(conjoin(operands)),
    "nor": lambda operands: negate(disjoin(operands)),
    "xor": lambda operands: _chain("!=", operands),
    "iff": lambda operands: _chain("=", operands),
    "imply": lambda operands: call("implies", *operands),
}
_BOUNDS = {"atleast": {"min": ">="}, "cardinality": {"min": ">=", "max": "<="}}
_OPERANDS = {"not": 1, "imply": 2, "exponential": 2}


class _Definition(NamedTuple):
    """`name` is the model's, which for a private element is its whole path. `scopes` are the paths of the
    containers around it, from the innermost out."""

    kind: str
    name: str
    scopes: tuple[str, ...]
    element: Element
    holds: Is

    def __str__(self) -> str:
        return f"the {self.kind.replace('-', ' ')} {show_name(self.name)}"


class _Quantity(NamedTuple):
    number: Number
    unit: str = ""
    is_mission_time: bool = False


def read(file: ModelFile) -> Spec:
    return _Reader(file).spec()


class _Reader:
    def __init__(self, file: ModelFile) -> None:
        self.file, self.root = file, parse(file)
        self.definitions: list[_Definition] = []
        self.events: dict[str, _Definition] = {}  # by path, and the public ones by name too
        self.parameters: dict[str, _Definition] = {}
        self.quantities: dict[str, _Quantity] = {}
        self.mission_units: set[str] = set()
        self.has_private_names = self.uses_mission_time = False
        self.number_named, self.table = cache(number_named), cache(_table)

    def spec(self) -> Spec:
        self.collect(self.root, ("",), False)
        variables: dict[str, Variable] = {}
        for owner in self.definitions:
            if owner.kind == "parameter":
                self.parameter(owner, 0)
            else:
                label = " ".join((owner.element.findtext("label") or "").split())
                variables[owner.name] = Variable(owner.name, TRUTHS, self.cpd(owner), label=label)
        gates = [owner.name for owner in self.definitions if owner.kind == "gate"]
        if not gates:
            raise ModelError("the file defines no gate, so it holds no fault tree")
        used = {parent for gate in gates for parent in variables[gate].parents}
        trees = [attribute(tree, "name") for tree in self.root.iterfind("define-fault-tree")]
        is_idle = self.file.option("mission_time") is not None and not self.uses_mission_time
        return Spec(
            self.inputs_first(variables),
            name=attribute(self.root, "name") or (trees[0] if len(trees) == 1 else self.file.stem),
            questions=tuple(f"P({show_name(gate)})" for gate in gates if gate not in used),
            notices=("no probability in the file depends on the mission time",) if is_idle else (),
        )

    def error(self, element: Element, message: str, hint: str = "") -> ModelError:
        """The tree keeps no places, so the element is found again by counting start tags."""
        index = next(index for index, other in enumerate(self.root.iter()) if other is element)
        starts = (match.start() for match in _MARKUP.finditer(self.file.text) if match[1])
        return ModelError(message, Place.at(self.file.text, next(islice(starts, index, None), 0)), hint)

    def unsupported(self, element: Element, owner: object, known: str) -> ModelError:
        message = f"{owner} holds <{element.tag[:40]}>, which Ponder does not read"
        return self.error(element, message, f"it reads {known}")

    def name_of(self, element: Element) -> str:
        name = element.get("name", "").strip() or attribute(element, "name")
        if not name:
            raise self.error(element, f"<{element.tag}> has no name")
        return name

    def collect(self, container: Element, scopes: tuple[str, ...], is_private: bool) -> None:
        """Note the definitions in a container, since an element may be used before it is defined."""
        for element in container:
            tag = element.tag
            if tag in _REMARKS:
                continue
            if tag not in _CONTENTS[container.tag]:
                known = "fault trees and their components, gates, basic events, house events and parameters"
                raise self.unsupported(element, f"<{container.tag}>", known)
            if tag == "model-data":
                self.collect(element, scopes, is_private)
                continue
            name = self.name_of(element)
            path, role = (
                scopes[0] + name,
                attribute(element, "role").lower() if len(element.attrib) > 1 else "",
            )
            if role not in ("", "public", "private"):
                raise self.error(element, f"the role of {name} is {role[:40]}, not public or private")
            if len(path) > MAX_NAME_LENGTH or len(scopes) > MAX_GROUP_DEPTH:
                raise self.error(element, f"the path {path[:40]}... is too long or too deep")
            hides = role == "private" if role else is_private
            if tag not in _DEFINITIONS:
                self.collect(element, (f"{path}.", *scopes), hides)
                continue
            self.has_private_names |= hides
            name = path if hides else name
            owner = _Definition(_DEFINITIONS[tag], name, scopes, element, Is(name, (True,)))
            known_names = self.parameters if owner.kind == "parameter" else self.events
            for key in (name, path):
                if known_names.setdefault(key, owner) is not owner:
                    raise self.error(element, f"{show_name(key)} is defined twice")
            self.definitions.append(owner)
            if len(self.definitions) > MAX_VARIABLES:
                raise self.error(element, f"the file has over {MAX_VARIABLES:,} definitions")

    def resolve(self, reference: Element, owner: _Definition, known: dict[str, _Definition]) -> _Definition:
        """What a name or a path refers to, looking in the innermost container first."""
        name, kind = self.name_of(reference), reference.tag
        if len(reference):
            raise self.error(reference, f"<{kind}> refers to {show_name(name)}, and so can hold nothing")
        found = None if self.has_private_names else known.get(name)
        found = found or next((known[scope + name] for scope in owner.scopes if scope + name in known), None)
        if found is None:
            close = [path for path in known if path.endswith(f".{name}")][:3] or nearest(name, known, 1)
            hint = f"did you mean {' or '.join(close)}?" if close else ""
            raise self.error(reference, f"{owner} uses {show_name(name)}, which is not defined", hint)
        if kind == "event":
            kind = attribute(reference, "type").lower() or found.kind
        if kind != found.kind:
            raise self.error(reference, f"{owner} uses {found} as a {kind[:40].replace('-', ' ')}")
        return found

    def body(self, owner: _Definition, noun: str) -> Element:
        parts = [part for part in owner.element if part.tag not in _REMARKS]
        if len(parts) != 1:
            raise self.error(owner.element, f"{owner} has {'more than one' if parts else 'no'} {noun}")
        return parts[0]

    def cpd(self, owner: _Definition) -> Defined | Table:
        if owner.kind == "gate":
            return Defined(self.formula(self.body(owner, "formula"), owner, 0))
        if owner.kind == "house-event":
            if all(part.tag in _REMARKS for part in owner.element):
                return Defined(FALSE)  # the format's default
            if (value := self.body(owner, "value")).tag not in ("constant", "bool"):
                raise self.unsupported(value, owner, "<constant> there")
            return Defined(self.truth(value, owner))
        element = self.body(owner, "probability")
        chance = self.quantity(element, owner, 0).number
        try:
            return _table(chance) if type(chance) is Real else self.table(chance)
        except ValueError:
            message = f"the probability of {owner} is {show_value(chance)[:40]}, which is not between 0 and 1"
            raise self.error(element, message) from None

    def truth(self, element: Element, owner: _Definition) -> Const:
        text = attribute(element, "value")
        if text.lower() not in _TRUTHS or len(element):
            raise self.error(element, f"{owner} has the value {text[:40]!r} where true or false should be")
        return _TRUTHS[text.lower()]

    def number(self, element: Element, name: str, owner: _Definition) -> Number:
        text = attribute(element, name)
        number = self.number_named(text)
        if number is None:
            hint = "write decimals with a point" if "," in text else ""
            raise self.error(element, f"{owner} has {name}={text[:40]!r} where a number should be", hint)
        return number

    def check_operands(self, element: Element, owner: _Definition, depth: int) -> None:
        wanted = _OPERANDS.get(element.tag)
        if not len(element) or len(element) != (wanted or len(element)):
            message = f"<{element.tag}> in {owner} takes {wanted or 'at least 1'}, but has {len(element)}"
            raise self.error(element, f"{message} argument{'s' * (len(element) != 1)}")
        if depth >= MAX_EXPRESSION_DEPTH // 2:  # a connective can become two operations
            raise self.error(element, f"{owner} is nested over {MAX_EXPRESSION_DEPTH // 2} deep")

    def formula(self, element: Element, owner: _Definition, depth: int) -> Expr:
        tag = element.tag
        if tag in _EVENTS:
            return self.resolve(element, owner, self.events).holds
        if tag == "constant":
            return self.truth(element, owner)
        if tag not in _CONNECTIVES and tag not in _BOUNDS:
            raise self.unsupported(element, owner, f"events, constants, {listing([*_CONNECTIVES, *_BOUNDS])}")
        self.check_operands(element, owner, depth)
        operands = [self.formula(part, owner, depth + 1) for part in element]
        if tag in _CONNECTIVES:
            return _CONNECTIVES[tag](operands)
        bounds = {op: self.number(element, name, owner) for name, op in _BOUNDS[tag].items()}
        if not all(type(bound) is int for bound in bounds.values()) or not (
            0 <= bounds[">="] <= min(len(operands), bounds.get("<=", len(operands)))
        ):
            wanted = " to ".join(map(show_value, bounds.values()))
            raise self.error(
                element, f"<{tag}> in {owner} asks for {wanted[:40]} of {len(operands)} arguments"
            )
        count = Call("count", tuple(operands))
        return conjoin(Call(op, (count, Const(bound))) for op, bound in bounds.items())

    def parameter(self, owner: _Definition, depth: int) -> _Quantity:
        if owner.name not in self.quantities:
            if depth > MAX_EXPRESSION_DEPTH:
                message = f"{owner} depends on itself, or on a chain of over {MAX_EXPRESSION_DEPTH} others"
                raise self.error(owner.element, message)
            value = self.quantity(self.body(owner, "value"), owner, depth + 1)
            self.quantities[owner.name] = self.in_unit(value, owner.element, owner)
        return self.quantities[owner.name]

    def in_unit(self, value: _Quantity, element: Element, owner: _Definition) -> _Quantity:
        unit = _TIME_UNITS.get(attribute(element, "unit").lower(), value.unit)
        if value.unit not in ("", unit):
            raise self.mixed_units(element, owner, {unit, value.unit})
        return value._replace(unit=unit)

    def mixed_units(self, element: Element, owner: _Definition, units: set[str]) -> ModelError:
        message = (
            f"{owner} needs a conversion of units ({listing(sorted(units))}), which Ponder does not make"
        )
        return self.error(element, message, "give all rates and times in hours, or all in years")

    def quantity(self, element: Element, owner: _Definition, depth: int) -> _Quantity:
        match element.tag:
            case "float" | "int" if not len(element):
                return _Quantity(self.number(element, "value", owner))
            case "bool":
                return _Quantity(int(self.truth(element, owner) is TRUE))
            case "parameter":
                value = self.parameter(self.resolve(element, owner, self.parameters), depth)
                return self.in_unit(value, element, owner)
            case "system-mission-time" | "mission-time" if not len(element):
                return self.in_unit(_Quantity(self.mission_time(element, owner), "", True), element, owner)
            case "exponential":
                return _Quantity(self.exponential(element, owner, depth))
            case "float" | "int" | "system-mission-time" | "mission-time":
                raise self.error(element, f"<{element.tag}> in {owner} can hold nothing")
        raise self.unsupported(element, owner, "numbers, parameters, <exponential> and <system-mission-time>")

    def exponential(self, element: Element, owner: _Definition, depth: int) -> Number:
        self.check_operands(element, owner, depth)
        rate, time = (self.quantity(part, owner, depth + 1) for part in element)
        units = {rate.unit, time.unit} - {""}
        if rate.is_mission_time or time.is_mission_time:  # it has one unit throughout the file
            units = self.mission_units = self.mission_units | units
        if len(units) > 1 or "fit" in units:
            raise self.mixed_units(element, owner, units)
        if any(type(part.number) is Real or part.number < 0 for part in (rate, time)):
            raise self.error(element, f"the rate and the time of {owner} must be plain numbers, of 0 or more")
        return 1 - exp(-rate.number * time.number)

    def mission_time(self, element: Element, owner: _Definition) -> Number:
        text, example = self.file.option("mission_time"), how_to_say("mission_time", "8760")
        hint = f"give it in the unit of time that the rates use, as in {example}"
        if text is None:
            raise self.error(
                element, f"{owner} depends on the mission time, which the file does not give", hint
            )
        time = self.number_named(text)
        if time is None or time < 0:
            raise ModelError(f"the mission time must be a number, of 0 or more, not {text[:40]!r}", hint=hint)
        self.uses_mission_time = True
        return time

    def inputs_first(self, variables: dict[str, Variable]) -> tuple[Variable, ...]:
        """The events as they were written, and then each gate after its inputs."""
        done = {name: variable for name, variable in variables.items() if not variable.parents}
        path = {"": iter(variables)}  # the gates being visited, each with the inputs that are left
        while path:
            name = next((name for name in path[next(reversed(path))] if name not in done), None)
            if name is None:
                if name := path.popitem()[0]:
                    done[name] = variables[name]
            elif name in path:
                cycle = [*list(path)[list(path).index(name) :][:20], name]
                message = f"{self.events[name]} depends on itself: {' -> '.join(cycle)}"
                raise self.error(self.events[name].element, message)
            else:
                path[name] = iter(variables[name].parents)
        return tuple(done.values())


def _table(chance: Number) -> Table:
    """In floats, like the tables of other files, if those stand for the very same decimals."""
    if not 0 <= chance <= 1:
        raise ValueError("not a probability")
    weights = [as_weight(chance), as_weight(1 - chance)]
    are_short = type(chance) is not Real and all(exactly(float(weight)) == weight for weight in weights)
    return Table((), np.array(weights, dtype=float if are_short else object))
