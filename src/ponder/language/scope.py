"""What the names in a text mean, and how much work reading it may take."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from ponder.core.expressions import Call, Const, Expr, Is, Lookup, Over, Var, show, show_name
from ponder.core.expressions.spellings import LISTS, note_spelling
from ponder.core.model import Spec, Variable
from ponder.errors import PonderError, TooLarge, listing, nearest
from ponder.language.lexer import Source
from ponder.language.spellings import is_chain, spelling_of
from ponder.language.syntax import (
    CallNode,
    ComparisonNode,
    IndexNode,
    InNode,
    JunctionNode,
    LeafNode,
    NotNode,
    SyntaxNode,
)
from ponder.language.values import Meaning
from ponder.limits import MAX_EXPRESSION_DEPTH, MAX_QUESTION_STEPS

Handlers = Mapping[type, Callable[["Scope", Any], Meaning]]  # each takes the nodes of its own class
Function = Callable[["Scope", CallNode], Meaning]

_Row = TypeVar("_Row")

_TURNS_BEFORE_FORECAST = 8


# What textbooks and other languages write before a bracket, in lower case.
FOREIGN_WORDS = {
    word: f"write: {form}"
    for words, form in {
        "bernoulli bern flip": "x ~ chance(p)",
        "categorical discrete": "x ~ choice({a: 0.3, b: 0.7})",
        "u uniform": "x ~ uniform(18, 26) for an interval, or x ~ uniform(1..6) for whole numbers",
        "n gaussian": "x ~ normal(mean: 0, sd: 1)",
        "nbinom": "x ~ negative_binomial(successes, p), which counts the trials, not the failures",
        "cauchy": "x ~ student_t(1, location, scale)",
        "len": "size(collection)",
        "range": "1..10, which includes both ends",
        "pr prob": "P(a | b)",
        "e": "E(x | b)",
        "var variance": "Var(x | b)",
    }.items()
    for word in words.split()
}


def _parts(value: object) -> Iterable[object]:
    if isinstance(value, Expr):
        return value.operands
    return value if isinstance(value, tuple) else value.values() if type(value) is dict else ()


class Scope:
    """The variables and constants of a finished model. `bound` holds the names of the loops around."""

    max_steps = MAX_QUESTION_STEPS
    is_model = is_asking = False
    is_survey = False  # whether a family in time may still gain states
    endless: Container[str] = ()  # the families that run through time
    words = ""  # "states" or "values", where it is settled how a set takes the names of variables

    def __init__(self, source: Source, spec: Spec, handlers: Handlers) -> None:
        self.source = source
        self.spec = spec
        self.handlers = handlers
        self.variables: dict[str, Variable] = spec.by_name
        self.constants: Mapping[str, Meaning] = spec._plain_constants
        self.bound: dict[str, Meaning] = {}
        self.notices: dict[str, None] = {}
        self.steps = 0
        if process := spec.process:
            self.endless = process.families
            self.variables = {**process.by_name, **self.variables}

    def value(self, node: SyntaxNode) -> Meaning:
        """What a node stands for. An error with no place of its own gets the node's."""
        self.steps += 1
        try:
            value = self.handlers[type(node)](self, node)
        except PonderError as error:
            raise self.placed(error, node.at) from None
        kind = type(value)
        if (
            kind is Call
            or kind is Lookup
            or kind is Over
            or (kind is Is and (type(node) is not ComparisonNode or self.constants))
        ):
            if not self.bound:
                if self._loses_spelling(value, node):
                    note_spelling(value, partial(spelling_of, self.source, node, {}))
            elif (
                type(node) is CallNode
                and not self.is_model
                and kind is Call
                and value.op in LISTS
                and len(value.args) > 1
            ):
                note_spelling(value, partial(spelling_of, self.source, node, dict(self.bound)))
        return value

    def _loses_spelling(self, value: Expr, node: SyntaxNode) -> bool:
        """Whether the text may say more than the value would, even with its parts spelled as they were typed.
        `X = state` is better written in the model's own words."""
        if type(node) is JunctionNode:
            is_nested = node.sign == "or" and JunctionNode in map(type, node.parts)  # perhaps in brackets
            return is_nested or is_chain(self.source, node)
        if type(node) is NotNode:
            return type(node.operand) is InNode
        if type(value) is Is and type(node) is ComparisonNode:
            parts = (node.right, *(node.left.indices if type(node.left) is IndexNode else ()))
            return any(part.text in self.constants if isinstance(part, LeafNode) else True for part in parts)
        return True

    @contextmanager
    def pointing_at(self, node: SyntaxNode) -> Iterator[None]:
        """Give the node's place to an error that has none. A plain `try` is quicker where that matters."""
        try:
            yield
        except PonderError as error:
            raise self.placed(error, node.at) from None

    def placed(self, error: PonderError, at: int) -> PonderError:
        if error.place is not None and error.place.text:
            return error
        if isinstance(error, TooLarge):
            return TooLarge(error.message, self.source.place(at), error.hint)
        return self.source.error(
            error.message, at, error.hint or "check the values that can reach this place"
        )

    def exact(self, name: str) -> Meaning:
        """The variable or constant of exactly this name, or None."""
        return Var(name) if name in self.variables or self._admits(name) else self.constants.get(name)

    def _admits(self, name: str) -> bool:
        """Whether it is a member of a process, which gets its variable when it is first named."""
        if self.spec.process and (member := self.spec.process.variable(name)):
            self.variables[name] = member
        return name in self.variables

    def require_whole_run(self) -> None:
        """Refuse, unless what is being read may depend on every step of a process."""

    def require_members(self, family: str) -> None:
        if family in self.endless:
            hint = f"say which are meant: {show_name(family)}[3], or {show_name(family)}[t] for t in 1..inf"
            raise PonderError(f"{show_name(family)} has a member at every step", hint=hint)

    def constant(self, word: str) -> Meaning:
        """The constant of this name, if there is one, where the word could also stand for itself."""
        return self.constants.get(word)

    def names_variable(self, word: str, loosely: bool) -> bool:
        """Whether a word in a set could be a variable; `loosely`, also a family, or one in another case."""
        if self.has(word):
            return word not in self.constants
        if loosely and self.has_family(word) and self.members(word):
            return True
        other = self.alike(word) if loosely or not self.is_model else None
        if other is None or other in self.constants:
            return False
        return not any(word in variable.states for variable in self.variables.values())

    def variable_value(self, word: str) -> Meaning:
        """None if the variable itself depends on what is being read."""
        return self.find(word)

    def takes_values(self, named: Sequence[str], fits: bool, has_states: bool) -> bool:
        """Whether a set takes these names for values, given whether that `fits` any states that it lists."""
        return fits

    @contextmanager
    def listing_states(self) -> Iterator[None]:
        """Where no variable could stand, every word in a set is a state."""
        words, self.words = self.words, "states"
        try:
            yield
        finally:
            self.words = words

    def has(self, name: str) -> bool:
        return name in self.variables or name in self.constants or self._admits(name)

    def knows(self, word: str) -> bool:
        """Whether the word means something here, in this or another case."""
        return word in self.bound or self.has(word) or self.alike(word) is not None

    def names(self) -> list[str]:
        outcomes = self.spec.process.outcomes if self.spec.process else ()
        return [*(variable.name for variable in (*self.spec.visible, *outcomes)), *self.constants]

    def members(self, family: str) -> list[str]:
        prefix = f"{family}["
        return [name for name in self.names() if name.startswith(prefix)]

    def has_family(self, word: str) -> bool:
        """In this or another case."""
        prefix = f"{word}[".casefold()
        return any(name.casefold().startswith(prefix) for name in chain(self.variables, self.constants))

    def indexes_family(self, word: str) -> bool:
        """Whether `word[i]` is a family's member, not a map's entry. `b` may stand beside `b[1,1]`."""
        return not self.has(word) or (word in self.variables and self.has_family(word))

    def alike(self, name: str) -> str | None:
        """The only name that differs from this one in case alone."""
        if variable := self.spec.find(name):
            return variable.name
        found = [other for other in self.constants if other.casefold() == name.casefold()]
        return found[0] if len(found) == 1 else None

    def find(self, name: str) -> Meaning:
        value = self.exact(name)
        if value is None and (other := self.alike(name)):
            return self.exact(other)
        return value

    def unknown(self, name: str) -> PonderError:
        family, indexed, _ = name.partition("[")
        if indexed and (members := self.members(family)):
            shown = listing(members) if len(members) < 7 else f"{members[0]} to {members[-1]}"
            shown = f"{members[0]} and on" if family in self.endless else shown
            return PonderError(f"there is no variable {name[:80]}", hint=f"{family} has the members {shown}")
        hint = FOREIGN_WORDS.get(family.lower()) if indexed else None
        return PonderError(f"there is no variable {show_name(name[:80])}", hint=hint or self._guess(family))

    def _guess(self, word: str) -> str:
        if word.casefold() in ("inf", "infinity", "forever"):
            return "a range without end is written as in for t in 1..inf"
        names = list(dict.fromkeys(name.partition("[")[0] or name for name in self.names()))
        for variable in self.variables.values():
            if word in variable.states and not variable.hidden:
                return f'{word} is a state: write {show_name(variable.name)} = {word}, or alone "{word}"'
        close = [name for name in names if name.casefold() == word.casefold()]
        close = close or nearest(word, [*self.bound, *names[:20_000]])
        if close:
            return f"did you mean {' or '.join(map(show_name, close))}?"
        known = f"the names are {listing(map(show_name, names))}" if names else "draw it with ~ or define it"
        return f"{known}; a text goes in double quotes, as in {show(Const(word[:40]))}"

    def spend(self, steps: int) -> None:
        self.steps += steps
        self.afford(0)

    def afford(self, steps: float) -> None:
        if self.steps + steps > self.max_steps:
            raise TooLarge(
                f"this expands to more than {self.max_steps:,} steps",
                hint="shorten the ranges, or split a large table by defining its parts with :=",
            )

    def weigh(self, value: object) -> None:
        """Count a value's size against the budget before it is used many times, which could keep doubling
        it."""
        level = [value]
        for _ in range(MAX_EXPRESSION_DEPTH):
            self.spend(4 * len(level))
            level = [part for whole in level for part in _parts(whole)]
            if not level:
                return
        raise PonderError(
            f"this is nested more than {MAX_EXPRESSION_DEPTH} deep", hint="name its parts with :="
        )

    def turns(self, rows: Sequence[_Row], at: int) -> Iterable[_Row]:
        """The rows of a loop, which are refused as soon as those so far show that the rest exceed the
        budget."""
        return rows if len(rows) <= _TURNS_BEFORE_FORECAST else self._forecasting(rows, at)

    def _forecasting(self, rows: Sequence[_Row], at: int) -> Iterator[_Row]:
        yield rows[0]
        start, done = self.steps, 1  # The first turn may do work that the others share.
        while done < len(rows):
            batch = rows[done : done + max(_TURNS_BEFORE_FORECAST, min(done, 1_000))]
            yield from batch
            done += len(batch)
            try:
                # Halved, since the turns of a triangular loop get shorter.
                self.afford((self.steps - start) / done * (len(rows) - done) / 2)
            except TooLarge as error:
                raise self.placed(error, at) from None
