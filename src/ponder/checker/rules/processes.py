"""The rules for a process without end: first-step analysis, the balance equations, and stepping forward."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable
from typing import cast

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, BoundedAnswer, Bounds, bounds_of, total
from ponder.checker.chains import Chain, Values
from ponder.checker.objections import Rejected, Unchecked, require
from ponder.checker.process_audit import ProcessAudit
from ponder.checker.saved_steps import ENDLESS, SavedStep
from ponder.core.chains.passages import label_of
from ponder.core.chains.questions import ChainQuestion
from ponder.core.derivations import read_number
from ponder.core.expressions import At, Call, Const, Expr, Is, Question, State, Var, conjoin
from ponder.core.expressions.rewriting import equation

_TAIL = re.compile(r'"> (-?[0-9]+)"')


def _of_process(audit: Audit) -> ProcessAudit:
    if not isinstance(audit, ProcessAudit):
        raise Rejected("the model has no range to inf")
    return audit


def _solution(step: SavedStep, chain: Chain) -> list[Values]:
    """The witness has a row of exact numbers for each state, and each column is one unknown function."""
    rows, places = step.field("solution", dict), chain.passage.places(chain.rows)
    states = {label_of(state, places): state for state in chain.rows}
    require(rows.keys() == states.keys(), "the solution does not have just the chain's states")
    columns = zip(*(rows[label] for label in states), strict=True)
    return [
        {state: read_number(text)[0] for state, text in zip(states.values(), column)} for column in columns
    ]


@rule("recursion.first-step", "recursion.balance")
def equations(step: SavedStep, audit: Audit) -> None:
    kind, targets, premise = step.question
    require(kind in ("probability", "expectation") and not _of_process(audit).late, "no equations give it")
    chain, is_average = _of_process(audit).chain(targets[0], premise), step.rule == "recursion.balance"
    require(chain.passage.is_average == is_average, "other equations give it")
    stated = _solution(step, chain) or None
    audit.equals(step, chain.long_run(stated) if is_average else chain.first_step(stated))


@rule("recursion.steps", "recursion.chain")
def solved_again(step: SavedStep, audit: Audit) -> None:
    kind, (target, *others), _ = step.question
    is_listed = isinstance(target, (Var, At)) and audit.spec[target.name].states
    is_time = kind == "distribution" and not others and not is_listed
    audit.equals(step, _of_time(step, audit) if is_time else _of_process(audit).solve(step.question))


def _of_time(step: SavedStep, audit: Audit) -> BoundedAnswer:
    """Its rows are some steps, then perhaps all the later ones, and perhaps never."""

    def chance(sign: str, time: float) -> Bounds:
        event = Call(sign, (*step.question.targets, Const(time)))
        return bounds_of(_of_process(audit).solve(Question("probability", (event,), step.question.premise)))

    if not all(
        _TAIL.fullmatch(label) or label.lstrip("-").isdecimal() for label in step.rows.keys() - {"inf"}
    ):
        raise Unchecked("the checker cannot list the values of what is asked")
    rows: dict[Hashable, Bounds] = {math.inf: chance("=", math.inf) if "inf" in step.rows else ZERO}
    times = [int(label) for label in step.rows if label.lstrip("-").isdecimal()]
    rows |= {time: chance("=", time) for time in times}
    for end in [int(tail[1]) for label in step.rows if (tail := _TAIL.fullmatch(label))][:1]:
        require(max(times, default=end) <= end, "its outcomes overlap")
        rows[f"> {end}"] = chance(">", end) - rows[math.inf]
    require(total(rows.values()).high >= 1, "an outcome is missing")
    return rows


@rule("recursion.infinite")
def infinite_mean(step: SavedStep, audit: Audit) -> None:
    """Its value is no number, so only the first step can have it."""
    (kind, (target, *_), premise), process = step.question, _of_process(audit).process
    has_floor = ChainQuestion(audit.spec, premise).monitors.has_floor(process.expanded(target))
    require(
        kind == "expectation" and has_floor and step.number == 1, "it is not the mean of a time or a count"
    )
    audit.expect_goals(step, [Question("probability", (Call("=", (target, Const(math.inf))),), premise)])
    if truth := step.uses[0].truth:
        require(truth[""].low > 0, "it is finite for certain")
        audit.agrees(step, Bounds.around(ENDLESS))


@rule("ratio.mean")
def conditional_mean(step: SavedStep, audit: Audit) -> None:
    """E(X | B) = E(X if B else 0) / P(B)."""
    (kind, targets, premise), evidence = step.question, audit.propositions(step.field("evidence", list))
    require(kind == "expectation" and set(evidence) <= set(premise.findings), "it is not a mean given those")
    rest = premise._replace(findings=tuple(f for f in premise.findings if f not in evidence))
    seen = conjoin(evidence)
    part = Question(kind, (Call("if", (seen, targets[0], Const(0))),), rest)
    audit.expect_goals(step, [part, Question("probability", (seen,), rest)])
    audit.follows(step, lambda within, whole: within / whole)


@rule("cases.outcomes")
def outcome_by_outcome(step: SavedStep, audit: Audit) -> None:
    """Its steps are about different values, and leave no probability over."""
    kind, (target, *others), premise = step.question
    require(kind == "distribution" and not others, "it is not the distribution of one quantity")
    events: dict[Hashable, Expr] = {}
    for used in step.uses:
        match event := used.question.targets[0]:
            case Is(_, (value,)) | Call("=", (_, Const(value))) if not isinstance(value, tuple):
                events[value] = equation(target, cast(State, value))
            case _:
                events[event == target] = equation(target, event == target)
    audit.expect_goals(step, [Question("probability", (event,), premise) for event in events.values()])
    if len(truths := [used.truth[""] for used in step.uses if used.truth]) == len(events):
        left = 1 - total(truths)
        require(left.low <= 0, "an outcome is missing")
        # Rounded probabilities may hide a very small one, so then the checker looks at every state.
        audit.agrees(step, dict(zip(events, truths)) if left.is_exact else audit.solve(step.question))
