"""Checking a whole derivation: its shape, its question, and then each step after those that it uses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from time import thread_time
from typing import Any, NamedTuple

from ponder.checker.agreement import remark
from ponder.checker.audit import Audit
from ponder.checker.headings import match_heading
from ponder.checker.rules import leaves, symmetry
from ponder.checker.rules import probability as arguments
from ponder.checker.saved_steps import (
    BoundsTooWide,
    Rejected,
    SavedStep,
    Unchecked,
    load,
    read_node,
    records_of,
)
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.errors import PonderError, TooLarge
from ponder.limits import MAX_CHECK_SECONDS

Rule = Callable[[SavedStep, Audit], None]

_RULES: dict[str, Rule] = {**arguments.RULES, **leaves.RULES, **symmetry.RULES}
# What a witness of the wrong shape leads to.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_LONGEST_CLAIM = 200


class Verdict(NamedTuple):
    """`verdict` is "proved", "checked numerically", "estimate", "unchecked" or "rejected".

    The last two have a `reason`, and the `step` (from 1) with its `claim` if one step is at fault.
    Otherwise `reason` gives an estimate's interval, or says that a mean is 0 but for rounding.
    """

    verdict: str
    question: str | None = None
    value: Any = None
    step: int | None = None
    claim: str | None = None
    reason: str = ""

    @property
    def ok(self) -> bool:
        return self.verdict not in ("unchecked", "rejected")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            rows = self.value.items() if isinstance(self.value, dict) else ()
            value = "{" + ", ".join(map(": ".join, rows)) + "}" if rows else self.value
            sign, caveat = "≈" if self.verdict == "estimate" else "=", self.reason and f" ({self.reason})"
            return f"{self.verdict}: {self.question} {sign} {value}{caveat}"
        claim = self.claim and f", {self.claim[:_LONGEST_CLAIM]}{'…' * (len(self.claim) > _LONGEST_CLAIM)}"
        return f"{self.verdict}{f' at step {self.step}' * bool(self.step)}{claim or ''}: {self.reason}"


class _Checking:
    def __init__(self, spec: Spec, document: dict[str, Any], answer: dict[str, Any]) -> None:
        self.spec, self.document, self.answer = spec, document, answer
        self.step: int | None = None
        self.claim: str | None = None
        self.deadline = thread_time() + MAX_CHECK_SECONDS
        self.doubts: list[Verdict] = []
        self.is_imprecise = False

    def verdict(self, word: str, reason: str = "") -> Verdict:
        place = (self.step, self.claim) if reason else (None, None)
        return Verdict(word, self.document.get("question"), self.document.get("value"), *place, reason)

    @contextmanager
    def at(self, step: int | None, claim: str | None = None) -> Iterator[None]:
        self.step, self.claim = step, claim
        if thread_time() > self.deadline:
            raise Unchecked(f"checking has taken more than {MAX_CHECK_SECONDS} seconds")
        try:
            yield
        except Unchecked as reason:
            self.doubts.append(self.verdict("unchecked", str(reason)))
            self.is_imprecise |= isinstance(reason, BoundsTooWide)
        except TooLarge as error:
            self.doubts.append(self.verdict("unchecked", error.message))
        except RecursionError:
            self.doubts.append(self.verdict("unchecked", "it is nested too deeply"))
        except PonderError as error:
            raise Rejected(error.message) from None
        except _MALFORMED as error:
            raise Rejected(f"it is malformed ({type(error).__name__}: {error})") from None

    def read(self) -> list[SavedStep]:
        """The steps, each after those that it uses; so the root is last."""
        records, nodes = records_of(self.document), []
        for number, record in enumerate(records, 1):
            with self.at(number):
                nodes.append(read_node(record, number, self.spec))
        for node, record in zip(nodes, records):
            with self.at(node.number, node.claim):
                if not all(type(place) is int and 1 < place <= len(nodes) for place in record["uses"]):
                    raise Rejected("it uses a step that is not there")
                node.uses = [nodes[place - 1] for place in record["uses"]]
        used = {part for node in nodes for part in node.uses}
        for node in nodes[1:]:
            with self.at(node.number, node.claim):
                if node not in used:
                    raise Rejected("no step uses it")
        self.step = self.claim = None
        try:
            return list(TopologicalSorter({node: node.uses for node in nodes}).static_order())
        except CycleError:
            raise Rejected("the steps argue in a circle") from None

    def examine(self, nodes: list[SavedStep], audit: Audit) -> None:
        """A rule may take its premise to be possible. The first step's comes first, as it implies many."""
        for node in reversed(nodes):
            with self.at(node.number, node.claim):
                is_possible = node.is_decision or audit.possible(node.question.premise)
                audit.require(is_possible, "the premise is impossible")
        for node in nodes:
            with self.at(node.number, node.claim):
                audit.step, node.truth = node, None
                _rule(node.rule)(node, audit)
                audit.require(node.read == node.witness.keys(), "the witness has fields that mean nothing")

    def run(self, asked: Question | None) -> Verdict:
        nodes = self.read()
        with self.at(1, nodes[-1].claim):
            match_heading(nodes[-1], self.document, self.answer, asked)
        if self.doubts:
            return self.doubts[0]
        self.examine(nodes, audit := Audit(self.spec, nodes, is_thorough=False))
        if self.is_imprecise and audit.hurried:
            self.doubts.clear()
            self.examine(nodes, audit := Audit(self.spec, nodes, is_thorough=True))
        return (
            self.doubts[0] if self.doubts else self.verdict(audit.verdict)._replace(reason=remark(nodes[-1]))
        )


def _rule(name: str) -> Rule:
    if name in _RULES:
        return _RULES[name]
    from ponder.checker import geometry as ponds
    from ponder.checker.rules import decisions

    rules: dict[str, Rule] = {**decisions.RULES, **ponds.RULES}
    if name not in rules:
        raise Rejected(f"there is no rule {name}")
    return rules[name]


def verify(spec: Spec, text: str | bytes, asked: Question | None = None) -> Verdict:
    checking = _Checking(spec, *load(text))
    try:
        return checking.run(asked)
    except Rejected as reason:
        return checking.verdict("rejected", str(reason))
    except Unchecked as reason:
        return checking.verdict("unchecked", str(reason))
