"""Checking a whole derivation: its shape, its question, and then each step after those that it uses."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from time import thread_time
from typing import NamedTuple

from ponder.checker import rules  # noqa: F401 (it fills the registry)
from ponder.checker.agreement import remark
from ponder.checker.audit import RULES, Audit
from ponder.checker.headings import match_heading
from ponder.checker.objections import BoundsTooWide, Rejected, Unchecked, require
from ponder.checker.process_audit import audit_of
from ponder.checker.rules.effects import require_determined
from ponder.checker.rules.formulas import formula_of
from ponder.checker.saved_steps import JSON, SavedStep, load, read_step, records_of
from ponder.core.expressions import Question
from ponder.core.expressions.questions import DERIVED_KINDS
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.errors import PonderError, TooLarge
from ponder.limits import MAX_CHECK_SECONDS

# What a witness of the wrong shape leads to.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_LONGEST_CLAIM = 200
_OF_DERIVED_KINDS = ("calculate.", "moments.", "families.", "formula.", "identify.")


class Verdict(NamedTuple):
    """`verdict` is "proved", "checked numerically", "estimate", "unchecked" or "rejected".

    The last two have a `reason`, and the `step` (from 1) with its `claim` if one step is at fault.
    Otherwise `reason` gives an estimate's interval, or says that a mean is 0 but for rounding.
    `formula` is the verified formula of an answer in terms of symbols.
    """

    verdict: str
    question: str | None = None
    value: str | dict[str, str] | None = None
    step: int | None = None
    claim: str | None = None
    reason: str = ""
    formula: str | dict[str, str] | None = None

    @property
    def ok(self) -> bool:
        """Whether the derivation was verified. A verdict is true or false accordingly."""
        return self.verdict not in ("unchecked", "rejected")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            value = _written(self.value)
            sign, caveat = "≈" if self.verdict == "estimate" else "=", self.reason and f" ({self.reason})"
            sign = "is" if value in ("true", "false") else sign
            if self.formula:
                value, sign = f"{_written(self.formula)}, which at the written values is {value}", "="
            return f"{self.verdict}: {self.question} {sign} {value}{caveat}"
        claim = self.claim and f", {self.claim[:_LONGEST_CLAIM]}{'…' * (len(self.claim) > _LONGEST_CLAIM)}"
        return f"{self.verdict}{f' at step {self.step}' * bool(self.step)}{claim or ''}: {self.reason}"


def _written(value: str | dict[str, str] | None) -> str | None:
    return "{" + ", ".join(map(": ".join, value.items())) + "}" if isinstance(value, dict) else value


class _Checking:
    def __init__(self, spec: Spec, document: JSON, answer: JSON) -> None:
        self.spec, self.document, self.answer = spec, document, answer
        self.step: int | None = None
        self.claim: str | None = None
        self.deadline = thread_time() + MAX_CHECK_SECONDS
        self.unchecked: list[Verdict] = []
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
            self.unchecked.append(self.verdict("unchecked", str(reason)))
            self.is_imprecise |= isinstance(reason, BoundsTooWide)
        except TooLarge as error:
            self.unchecked.append(self.verdict("unchecked", error.message))
        except RecursionError:
            self.unchecked.append(self.verdict("unchecked", "it is nested too deeply"))
        except PonderError as error:
            raise Rejected(error.message) from None
        except _MALFORMED as error:
            raise Rejected(f"it is malformed ({type(error).__name__}: {error})") from None

    def read(self) -> list[SavedStep]:
        """The steps, each after those that it uses; so the root is last. None if one is too large to read."""
        records, steps = records_of(self.document), []
        for number, record in enumerate(records, 1):
            with self.at(number):
                steps.append(read_step(record, number, self.spec))
        if self.unchecked:
            return []
        for step, record in zip(steps, records):
            with self.at(step.number, step.claim):
                are_there = all(type(place) is int and 1 < place <= len(steps) for place in record["uses"])
                require(are_there, "it uses a step that is not there")
                step.uses = [steps[place - 1] for place in record["uses"]]
        used = {part for step in steps for part in step.uses}
        for step in steps[1:]:
            with self.at(step.number, step.claim):
                require(step in used, "no step uses it")
        self.step = self.claim = None
        try:
            return list(TopologicalSorter({step: step.uses for step in steps}).static_order())
        except CycleError:
            raise Rejected("the steps argue in a circle") from None

    def examine(self, steps: list[SavedStep], audit: Audit) -> None:
        """A rule may take its premise to be possible. The first step's comes first, as it implies many."""
        for step in reversed(steps):
            with self.at(step.number, step.claim):
                is_own = step.is_decision or is_counterfactual(step.question)
                is_possible = is_own or audit.possible(step.question.premise)
                require(is_possible, "the premise is impossible")
        for step in steps:
            with self.at(step.number, step.claim):
                audit.step, step.truth = step, None
                require(step.rule in RULES, f"there is no rule {step.rule}")
                is_derived = not step.is_decision and step.question.kind in DERIVED_KINDS
                is_own = step.rule.startswith(_OF_DERIVED_KINDS)
                if not step.is_decision and is_counterfactual(step.question):
                    is_derived, is_own = True, step.rule.startswith(("calculate.", "counterfactual."))
                require(is_own or not is_derived, f"the rule {step.rule} does not answer such a question")
                audit.check(step)
                require(step.fields_read == step.witness.keys(), "the witness has fields that mean nothing")
                if step.truth is None and not self.unchecked:
                    raise Unchecked(f"the rule {step.rule} does not establish the step's value")
        with self.at(1, steps[-1].claim):
            require_determined(steps[-1], audit)

    def run(self, asked: Question | None) -> Verdict:
        if not (steps := self.read()):
            return self.unchecked[0]
        with self.at(1, steps[-1].claim):
            match_heading(steps[-1], self.document, self.answer, asked)
            formula = formula_of(steps[-1], (self.document, self.answer), asked)
        if self.unchecked:
            return self.unchecked[0]
        self.examine(steps, audit := audit_of(self.spec, steps, is_thorough=False))
        if self.is_imprecise and audit.could_be_closer:
            self.unchecked.clear()
            self.examine(steps, audit := audit_of(self.spec, steps, is_thorough=True))
        if self.unchecked:
            return self.unchecked[0]
        root = steps[-1]
        has_terms = root.kind == "estimate" or root.is_decision or root.question.kind != "quantile"
        return self.verdict(audit.verdict)._replace(
            reason=remark(root) if has_terms and not root.is_truth else "", formula=formula
        )


def verify(spec: Spec, text: str | bytes, asked: Question | None = None) -> Verdict:
    checking = _Checking(spec, *load(text))
    try:
        return checking.run(asked)
    except Rejected as reason:
        return checking.verdict("rejected", str(reason))
    except Unchecked as reason:
        return checking.verdict("unchecked", str(reason))
