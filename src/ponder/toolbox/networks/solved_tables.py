"""Tables of cases whose entries the solver works out, for a network in which no short argument exists."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from ponder.core.derivations import Step
from ponder.core.derivations.formulas import conclude
from ponder.core.derivations.values import Result
from ponder.core.expressions import Expr, Likelihood, Premise, Question, Value, names_in
from ponder.core.model import NoisyMax, Table
from ponder.errors import NotApplicable
from ponder.inference.relevance import ancestry
from ponder.limits import MAX_CHECKED_CELLS
from ponder.toolbox.moves import Context, inexact
from ponder.toolbox.networks.case_table import Case, CaseTable

# The effort of such a table. A network's is preferred to a long argument by hand, and any other only to a
# bare elimination.
_IN_A_NETWORK, _ELSEWHERE = 16, 24
_LEAST_LINKED = 4  # unknown variables with tables of their own and with parents, in a network
_LARGE_NETWORK = 100  # variables
_MOST_OPERATIONS = 3e7  # of all the eliminations, which the checker must be able to repeat


def effort_of(goal: Question, context: Context) -> float:
    """It raises `NotApplicable` unless the goal lies in a finite network with something to sum out."""
    spec, free = context.spec, context.locate(goal).free
    linked = {name.partition("[")[0] for name in free if spec[name].parents and _has_table(name, context)}
    if not spec.is_finite or not linked or goal.kind == "density":
        raise NotApplicable("the question is not about a network of finite variables")
    return _IN_A_NETWORK if len(linked) >= _LEAST_LINKED else _ELSEWHERE


def _has_table(name: str, context: Context) -> bool:
    return isinstance(context.spec[name].cpd, (Table, NoisyMax))


def _order_for_checking(on: Sequence[Expr], premise: Premise, context: Context) -> tuple[str, ...]:
    """One order for every entry of a table. Some entries lack some findings, so those stay unknown in it."""
    spec = context.spec
    if len(relevant := ancestry(spec, premise, names_in(*on))) < _LARGE_NETWORK:
        return ()
    seen = [spec[name] for name in names_in(*premise.findings) if spec[name].states]
    flat = tuple(Likelihood(v.name, v.states, (*[1] * (len(v.states) - 1), 2)) for v in seen)
    for each in (premise._replace(findings=(), likelihoods=premise.likelihoods + flat), premise):
        compiled = context.solver.compile(each, on)
        if (plan := compiled.plan()).largest <= MAX_CHECKED_CELLS:
            break
    planned = [compiled.names[number] for number in plan.order if number in compiled.names]
    return (*sorted(relevant.difference(planned)), *planned)  # the planner leaves out those that cost nothing


def affordable_solutions(goal: Question, on: Sequence[Expr], context: Context) -> int:
    """How many questions as hard as the goal may be solved for the sake of its explanation."""
    operations = context.solver.compile(goal.premise, on).plan().operations
    return int(_MOST_OPERATIONS // (1 + operations))


def joint(
    on: Sequence[Expr], targets: Sequence[Expr], premise: Premise, context: Context
) -> dict[Case, dict[tuple[Value, ...], Fraction]]:
    """For each possible case, its probability together with each possible value of the targets."""
    asked = tuple(dict.fromkeys((*on, *targets)))
    table = context.solve(context.trim(Question("distribution", asked, premise))).amount()
    assert isinstance(table, Mapping)
    groups: dict[Case, dict[tuple[Value, ...], Fraction]] = defaultdict(dict)
    for outcome, chance in table.items():
        if chance:
            values = dict(zip(asked, outcome if asked[1:] else (outcome,)))
            groups[tuple(values[e] for e in on)][tuple(values[t] for t in targets)] = Fraction(chance)
    return groups


def as_solved(value: Result, goal: Question, context: Context) -> Result:
    return value if context.numbers.is_exact and not context.is_rounded(goal) else inexact(value)


def concluded(table: CaseTable, goal: Question, context: Context) -> Step:
    table.order = _order_for_checking(table.on, goal.premise, context)
    value = conclude(table, goal, table.formula(goal, context.spec), ()).value
    return Step(table, goal, as_solved(value, goal, context))
