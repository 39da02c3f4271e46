"""Equally likely outcomes that are few enough to go through one by one."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, permutations, product
from operator import itemgetter

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.narration import MOST_TERMS, asked_heading, numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Grid
from ponder.core.documents.labels import Outcome, outcome_label
from ponder.core.expressions import Expr, Question, State, Value, evaluate, names_in, show_name, show_value
from ponder.core.model import Spec
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.counting.pools import Pool, bearing_on, shared_weights
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Context, Finish, answer_from, defined_in, number_in, outcome_in
from ponder.toolbox.wording import dotted, spans, whole, words

_MOST_OUTCOMES, _MOST_EVALUATIONS = 2_704, 20_000
_MOST_IN_A_LINE, _MOST_ROWS = 12, 60
_EFFORTS = {"probability": 1.7, "distribution": 0.9, "expectation": 3.2}  # a mean often has a shorter way

Row = tuple[State, ...]


def propose(goal: Question, context: Context, pool: Pool | None) -> Iterator[Finish]:
    spec = context.spec
    if pool and pool.is_dealt:
        findings, fixed = pool.findings, pool.fixed
        needed = _behind(spec, [*goal.targets, *findings], fixed)
        members = [member for member in pool.members if not needed.isdisjoint(member)]
        names, sizes = list(chain(*members)), [len(pool.states) - place for place in range(len(members))]
        if max(pool.weights) > 1:
            return
        rows: Iterator[Row] = (tuple(chain(*states)) for states in permutations(pool.states, len(members)))
    else:
        drawn, findings, fixed = bearing_on(goal, context)
        names, options = [variable.name for variable in drawn], []
        for variable in drawn:
            weights = shared_weights([variable], spec, fixed)
            if max(weights) > 1:
                raise NotApplicable("the outcomes are not equally likely")
            options.append([state for state, weight in zip(variable.states, weights) if weight])
        sizes, rows = list(map(len, options)), product(*options)
        needed = _behind(spec, [*goal.targets, *findings], fixed)
    defined = [v.name for v in spec.parents_first if v.name in needed and v.name in spec.definitions]
    count = math.prod(sizes)
    if count > _MOST_OUTCOMES or count * (len(defined) + len(findings)) > _MOST_EVALUATIONS:
        raise NotApplicable("there are too many outcomes to go through")
    if len(sizes) < 2 and not findings:
        return
    shown = [name for name in dict.fromkeys((*names, *defined)) if _is_shown(spec, name, names)]
    outcomes: list[tuple[Row, Outcome]] = []
    with defined_in("outcomes", PonderError):
        for row in rows:
            world: dict[str, Value] = {**fixed, **dict(zip(names, row))}
            for name in defined:
                world[name] = evaluate(spec.definitions[name], world)
            if all(evaluate(finding, world) for finding in findings):
                outcomes.append((tuple(world[name] for name in shown), outcome_in(goal, world)))  # type: ignore[misc]

    if not outcomes or len({row for row, _ in outcomes}) < len(outcomes):
        return
    rule = Listing(shown, sizes, bool(pool and pool.is_dealt), outcomes)
    is_tally = goal.kind == "distribution" and len(rule.by_outcome) < len(outcomes)
    if (lines := rule.lines(goal)) <= _MOST_ROWS and (
        is_tally or goal.kind != "distribution" or context.forced
    ):
        effort = _EFFORTS[goal.kind] + (lines / 15 + max(0, lines - _MOST_IN_A_LINE) / 2) * (not is_tally)
        counts = [(outcome, len(own)) for outcome, own in rule.by_outcome.items()]
        yield Finish(lambda: Step(rule, goal, answer_from(goal, counts)), effort, cost=count // 100)


def _behind(spec: Spec, expressions: Sequence[Expr], fixed: Container[str]) -> set[str]:
    """The names that the expressions mention, with those in their definitions."""
    found, pending = set[str](), list(names_in(*expressions))
    while pending:
        if (name := pending.pop()) not in found and name not in fixed:
            found.add(name)
            pending += spec[name].parents * (name in spec.definitions)
    return found


def _is_shown(spec: Spec, name: str, drawn: Sequence[str]) -> bool:
    """A hidden draw is shown by the variables that are read off it."""
    variable = spec[name]
    return not variable.hidden and (name in drawn or [spec[p].hidden for p in variable.parents] == [True])


@dataclass
class Listing(Rule):
    """P(A | E) = favourable outcomes / possible outcomes, where all are equally likely."""

    name = "count.outcomes"
    names: list[str]
    sizes: list[int]
    is_dealt: bool
    outcomes: list[tuple[Row, Outcome]]  # those that the premise leaves

    @cached_property
    def by_outcome(self) -> dict[Outcome, list[Row]]:
        """Numbers are in order of size."""
        groups = grouped_by(self.outcomes, itemgetter(1))
        order = sorted(groups) if all(type(outcome) in (int, Fraction) for outcome in groups) else groups
        return {outcome: [row for row, _ in groups[outcome]] for outcome in order}

    @property
    def _favourable(self) -> list[Row]:
        return self.by_outcome.get(True, [])

    @property
    def _is_narrowed(self) -> bool:
        return len(self.outcomes) < math.prod(self.sizes)

    def lines(self, goal: Question) -> float:
        """About how many lines it takes to tell."""
        values = self.by_outcome
        if goal.kind == "expectation" and not all(isinstance(value, (int, Fraction)) for value in values):
            return math.inf
        lists = [self._favourable, *[[row for row, _ in self.outcomes]] * self._is_narrowed]
        lines = sum(1 if len(rows) <= _MOST_IN_A_LINE else len(_gathered(rows)) for rows in lists)
        return lines if goal.kind == "probability" else len(values) + len(self.outcomes) / 12

    def _listed(self, start: str, rows: Sequence[Row]) -> list[Block]:
        """In a line if they are few, and else in a table."""
        if len(rows) <= _MOST_IN_A_LINE:
            return [f"{start}{': ' * bool(rows)}{', '.join(map(_written, rows))}."]
        return [
            f"{start}:",
            Grid([*map(show_name, self.names), "outcomes"], _gathered(rows), len(self.names)),
        ]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        title, size, question = "Equally likely outcomes", len(self.outcomes), step.question
        possible = m.Relation(m.Multiplication(self.sizes), "=", math.prod(self.sizes))
        subject = _tuple(list(map(show_name, self.names))) + ", drawn without replacement," * self.is_dealt
        text = "{} has {} equally likely outcomes."
        blocks: list[Block] = [
            words(text, m.Phrase(subject), possible if self.sizes[1:] else whole(*self.sizes))
        ]
        if self._is_narrowed:
            left = [row for row, _ in self.outcomes]
            blocks += self._listed(f"The premise leaves {size:,} equally likely ones", left)
        if question.kind == "probability":
            count = len(self._favourable)
            blocks += self._listed(f"The conclusion holds in {count:,} of those", self._favourable)
            return Narration(title, *blocks, working=[m.Ratio(count, size)])
        rows = [
            [outcome_label(value), ", ".join(dotted(list(map(_written, own)), 6, 4, "…")), str(len(own))]
            for value, own in self.by_outcome.items()
        ]
        blocks.append(Grid([asked_heading(question), "outcomes", "number"], rows, 2))
        if question.kind == "distribution" or len(rows) > MOST_TERMS:
            return Narration(title, *blocks)
        terms = [numeral(number_in(value)) * len(own) for value, own in self.by_outcome.items()]
        return Narration(title, *blocks, working=[m.Addition(terms) / size])


def _gathered(rows: Sequence[Row]) -> list[list[str]]:
    """Rows that differ in one variable alone share a line, with their number. It is the one that saves
    most."""
    places = range(len(rows[0]) - 1, -1, -1)
    place = min(places, key=lambda at: len({row[:at] + row[at + 1 :] for row in rows}))
    lines = []
    for own in grouped_by(rows, lambda row: row[:place] + row[place + 1 :]).values():
        lines.append([*map(show_value, own[0]), str(len(own))])
        lines[-1][place] = ", ".join(dotted(spans([row[place] for row in own]), _MOST_IN_A_LINE, 3, "…"))
    return lines


def _tuple(texts: Sequence[str]) -> str:
    return f"({', '.join(texts)})" if texts[1:] else texts[0]


def _written(row: Row) -> str:
    return _tuple(list(map(show_value, row)))
