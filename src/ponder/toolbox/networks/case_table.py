"""A table with a row for each case: its prior, the likelihood of the evidence, and the answer in that case.

    answer = Σ prior × likelihood × answer in the case / Σ prior × likelihood

Without evidence this is the law of total probability, and where each case settles the answer it is Bayes'
rule. An entry that can be read off the model is stated in the table, and any other is a further goal.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import NamedTuple, cast

from ponder.core.derivations import Rule, Step, Witness, outcome_key, write_number
from ponder.core.derivations.formulas import Formulas, add, divide, multiply, use
from ponder.core.derivations.steps import written
from ponder.core.derivations.values import Result
from ponder.core.documents.labels import Outcome
from ponder.core.expressions import (
    TRUTHS,
    Call,
    Const,
    Expr,
    Is,
    Premise,
    Question,
    Rational,
    State,
    Value,
    Var,
    conjoin,
    conjuncts,
    evaluate,
    names_in,
)
from ponder.core.expressions.features import is_call
from ponder.core.expressions.residuals import Residuals
from ponder.core.expressions.rewriting import call, equation, expand_definitions
from ponder.core.model import Dealt, Defined, NoisyMax, Spec, Table, Variable
from ponder.errors import NotApplicable
from ponder.limits import FEW_WORLDS, MAX_CASES, MAX_LISTED_STATES
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import (
    Context,
    Move,
    assume,
    defined_in,
    listed_outcomes,
    mean_of,
    outcome_in,
    split_premise,
    texts,
)
from ponder.toolbox.networks.worlds import WeightedWorld, WorldTree

_MOST_ARGUED = 13  # cases that each need a further goal, unless the user asks for them
_MOST_CITED = 6  # cases, whose entries from a named distribution get steps that show its formula
_MOST_IN_A_CELL = 6  # numbers in a sum of products
_MOST_READ = 50_000  # worlds, over all the entries of a column


class Stated(NamedTuple):
    """A number in the table. It is the product of the model's `factors`, a share `out_of` so many like
    outcomes, or a sum of `terms` that are such products."""

    value: Result
    factors: tuple[Rational, ...] = ()
    out_of: int = 0
    terms: tuple[tuple[Rational, ...], ...] = ()


Entry = Stated | int  # an int is the place of a further goal
Case = tuple[Value, ...]  # a value for each of the expressions on which the cases are taken
Reader = Callable[[Case], Stated]
Kind = Callable[..., "CaseTable"]
NEVER = Stated(Fraction(0))


class Row(NamedTuple):
    """A row ends at a likelihood that is stated to be 0, and then has no answer."""

    case: Case
    prior: Entry
    likelihoods: tuple[Entry, ...]
    answer: Entry | None


@dataclass
class CaseTable(Rule):
    """`on` are variables, or one proposition. Each part of the `evidence` has a column of likelihoods, which
    are given the parts before it. Cases whose prior is 0 have no row."""

    on: tuple[Expr, ...]
    evidence: tuple[Expr, ...]
    rows: list[Row]
    is_settled: bool  # by the case alone, so that the answers need not be saved
    # Of elimination, since on a large network the checker might not find a good one.
    order: tuple[str, ...] = field(default=(), init=False)

    def witness(self) -> Witness:
        def saved(row: Row) -> list[object]:
            answers = [] if self.is_settled or row.answer is None else [row.answer]
            entries = row.prior, *row.likelihoods, *answers
            return [written(write_number, e.value) if isinstance(e, Stated) else None for e in entries]

        rows = {outcome_key(row.case): saved(row) for row in self.rows}
        hint = {"order": list(self.order)} if self.order else {}
        return {"on": texts(self.on), "evidence": texts(self.evidence), "rows": rows, **hint}

    def formula(self, goal: Question, spec: Spec) -> Formulas:
        def term(entry: Entry, outcome: Outcome) -> Expr:
            if not isinstance(entry, Stated):
                return use(entry)
            value = entry.value.get(outcome, 0) if isinstance(entry.value, Mapping) else entry.value
            return Const(Fraction(value))

        rows = [row for row in self.rows if row.answer is not None]
        weights = [call("*", *(term(e, ()) for e in (row.prior, *row.likelihoods))) for row in rows]
        total = call("+", *weights)
        terms: dict[Outcome, list[Expr]] = {outcome: [] for outcome in listed_outcomes(goal, spec)}
        for row, weight in zip(rows, weights):
            assert row.answer is not None
            stated = row.answer.value if isinstance(row.answer, Stated) else None
            for outcome in stated if isinstance(stated, Mapping) else [()]:
                terms.setdefault(outcome, []).append(multiply(weight, term(row.answer, outcome)))
        shares = {o: divide(add(*each), total) if self.evidence else add(*each) for o, each in terms.items()}
        return shares.get((), shares)


def value_in(entry: Entry, step: Step) -> Result:
    return entry.value if isinstance(entry, Stated) else step.uses[entry].value


def hashable(value: Result) -> Hashable:
    return frozenset(value.items()) if isinstance(value, Mapping) else value


def cases_of(on: Sequence[Expr], spec: Spec, most: int = MAX_LISTED_STATES) -> list[Case]:
    axes = [spec[each.name].states if isinstance(each, Var) else TRUTHS for each in on]
    for each, axis in zip(on, axes):
        if not axis:
            raise NotApplicable(f"{each} has too many values to take one by one")
    if (count := math.prod(map(len, axes))) > most:
        raise NotApplicable(f"there would be {count:,} cases, and the limit is {most:,}")
    return list(product(*axes))


def proposition_of(on: Sequence[Expr], case: Case) -> Expr:
    return conjoin(map(equation, on, cast(tuple[State, ...], case)))


def settled_answer(goal: Question, on: Sequence[Expr]) -> Reader | None:
    """The answer in each case, if what is asked speaks of nothing but the case."""
    if goal.kind == "probability" and goal.targets == tuple(on):
        return lambda case: Stated(Fraction(bool(case[0])))
    names = [each.name for each in on if isinstance(each, Var)]
    if goal.kind == "density" or not set(names).issuperset(names_in(*goal.targets)):
        return None
    return lambda case: summary(goal, [WeightedWorld(dict(zip(names, case)), ())])


def summary(goal: Question, worlds: Sequence[WeightedWorld]) -> Stated:
    """The answer from worlds whose weights are probabilities."""
    with defined_in("cases"):
        weighted = [(world.weight, outcome_in(goal, world.values)) for world in worlds]
    if goal.kind == "distribution":
        table: dict[Outcome, Fraction] = defaultdict(Fraction)
        for weight, outcome in weighted:
            table[outcome] += weight
        return Stated(dict(table))
    if not isinstance(mean := mean_of(weighted), Fraction):
        raise NotApplicable("the quantity is not rational in one of the cases")
    holding = [world for world, (_, outcome) in zip(worlds, weighted) if outcome]
    return Stated(mean, holding[0].factors if goal.kind == "probability" and len(holding) == 1 else ())


class Tabulator:
    """Fills in the tables of one goal, with the cases taken on some variables or on a proposition."""

    def __init__(self, goal: Question, on: Sequence[Expr], context: Context) -> None:
        self.goal, self.on, self.context = goal, tuple(on), context
        self.cases = cases_of(on, context.spec)
        self.names = [each.name for each in on if isinstance(each, Var)]
        self.goals: list[Question] = []

    def table(self, kind: Kind, evidence: Sequence[Expr], effort: float) -> Move:
        rest = self.goal.premise.without({part for group in evidence for part in conjuncts(group)})
        return self.filled(kind, evidence, rest, rest, effort)

    def filled(
        self, kind: Kind, evidence: Sequence[Expr], before: Premise, within: Premise, effort: float
    ) -> Move:
        """The priors are given the premise `before`, and the other entries the premise `within`."""
        context, self.goals = self.context, []
        columns = []
        for group in evidence:
            columns.append(likelihood_goal(group, within, context))
            within = assume(within, group)
        asked, settled = self.goal._replace(premise=within), settled_answer(self.goal, self.on)
        priors, readers = self._priors(before), [self.reader(column) for column in columns]
        answer = settled or self.reader(asked)
        most = MAX_CASES if context.forced else _MOST_ARGUED
        if not (priors and answer and all(readers)) and len(priors or self.cases) > most:
            raise NotApplicable(f"there would be {len(self.cases):,} cases to argue, and the limit is {most}")
        rows = []
        for case in self.cases:
            holds = proposition_of(self.on, case)
            if (case not in priors) if priors else context.never(holds, before):
                continue
            prior = priors[case] if priors else self._further(Question("probability", (holds,), before))
            likelihoods: list[Entry] = []
            for column, read in zip(columns, readers):
                likelihoods.append(read(case) if read else self._likelihood(column, holds))
                if likelihoods[-1] == NEVER:
                    rows.append(Row(case, prior, tuple(likelihoods), None))
                    break
            else:
                found = answer(case) if answer else self._answer(asked, case, holds)
                rows.append(Row(case, prior, tuple(likelihoods), found))
        rule = kind(self.on, tuple(evidence), rows, bool(settled))
        return Move(rule, rule.formula(self.goal, context.spec), tuple(self.goals), effort)

    def _further(self, goal: Question, case: Expr | None = None) -> int:
        goal = self.context.trim(goal if case is None else goal._replace(premise=assume(goal.premise, case)))
        if not self.context.spec.is_finite and not self.context.possible(goal.premise):
            raise NotApplicable("a reading rules out one of the cases")
        self.goals.append(goal)
        return len(self.goals) - 1

    def _answer(self, goal: Question, case: Case, holds: Expr) -> Entry:
        """A case that plainly settles a proposition needs no step."""
        spec = self.context.spec
        if goal.kind == "probability" and spec.is_finite:
            known = dict(zip(self.names, case))
            kept = {*known, *goal.premise.names()}
            target = expand_definitions(goal.targets[0], spec.definitions, most=5, kept=kept)
            if isinstance(rest := Residuals(lambda name: spec[name].states).given(target, known), Const):
                return Stated(Fraction(bool(rest.value)))
        return self._further(goal, holds)

    def _likelihood(self, column: Question, case: Expr) -> Entry:
        if column.kind == "probability" and self.context.never(
            column.targets[0], assume(column.premise, case)
        ):
            return NEVER
        return self._further(column, case)

    def _tree(self, goal: Question) -> WorldTree | None:
        """The worlds of a goal on which no finding bears from below, so that their weights add up to 1."""
        context, locality = self.context, self.context.locate(goal)
        readable = (Table, NoisyMax, Defined, *[Dealt] * (len(self.cases) > _MOST_CITED))
        for part in locality.parts:
            is_prior = isinstance(part, Variable) and part.name in locality.free and not part.rounded
            if not is_prior or not isinstance(getattr(part, "cpd", None), readable):
                return None
        asserted = conjuncts(goal.targets[0]) if goal.kind == "probability" else ()
        fixed = {part.name: part.states[0] for part in asserted if type(part) is Is and len(part.states) == 1}
        return WorldTree(context, locality.free, locality.parts, fixed)

    def reader(self, column: Question) -> Reader | None:
        """A way to read a column off the model: each entry is a product of its numbers, or sums one row."""
        if not self.names or column.kind == "density":
            return None
        goal = column._replace(premise=assume(column.premise, proposition_of(self.on, self.cases[0])))
        tree, known = self._tree(goal), self.context.locate(goal).known
        if tree is None or len(tree.drawn) > 1 or tree.size * len(self.cases) > _MOST_READ:
            return None
        if tree.drawn and sum(not isinstance(variable.cpd, Defined) for variable in tree.variables) > 1:
            return None
        is_named = any(isinstance(v.cpd, Table) and v.cpd.source for v in tree.variables)
        if is_named and len(self.cases) <= _MOST_CITED and goal.kind == "probability":
            return None
        return lambda case: summary(goal, tree.grow(known | dict(zip(self.names, case))))

    def _priors(self, premise: Premise) -> dict[Case, Stated] | None:
        """Those that are positive, if each case has a few worlds or all the worlds are equally likely."""
        goal = Question("distribution", self.on, premise)
        tree = self._tree(goal)
        if tree is None or tree.size > max(FEW_WORLDS, len(self.cases)):
            return None
        worlds = tree.grow(self.context.locate(goal).known)
        groups = grouped_by(worlds, lambda world: tuple(evaluate(each, world.values) for each in self.on))
        if len(groups) == (size := len(worlds)):
            return {case: Stated(world.weight, world.factors) for case, (world,) in groups.items()}
        if len({world.weight for world in worlds}) == 1:
            return {case: Stated(Fraction(len(group), size), (), size) for case, group in groups.items()}
        terms = {case: tuple(world.factors for world in group) for case, group in groups.items()}
        if any(sum(map(len, own)) > _MOST_IN_A_CELL for own in terms.values()):
            return None
        return {case: Stated(Fraction(sum(map(math.prod, own))), terms=own) for case, own in terms.items()}


def readings_of(goal: Question, context: Context) -> list[Expr]:
    """The findings that give the exact value of a continuous variable, of which nothing else speaks."""
    spec, (_, rest) = context.spec, split_premise(goal, context)
    found: list[Expr] = []
    for finding in rest.findings:
        match finding:
            case Call("=", (Var(name), Const())) if spec[name].kind == "real":
                others = [other for other in spec.findings(goal.premise) if other is not finding]
                mentioned = (*names_in(*others, *goal.targets), *goal.premise.intervened)
                found += [finding] * (name not in mentioned and name not in spec.definitions)
    return found


def likelihood_goal(evidence: Expr, premise: Premise, context: Context) -> Question:
    is_reading = is_call(evidence, "=") and any(
        context.spec[name].kind == "real" for name in names_in(evidence)
    )
    return Question("density" if is_reading else "probability", (evidence,), premise)
