"""A question's derivation: the best that the toolbox has, one that starts as asked, or the solver's own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING

from ponder.core.derivations import Derivation, Step
from ponder.core.expressions import Question, Var, names_in
from ponder.core.model import Choice, Dealt, Defined, Joint, Table
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType
from ponder.errors import NotApplicable
from ponder.inference.relevance import ancestry, locate, unrelated
from ponder.inference.solutions import Solution
from ponder.limits import MAX_EXACT_CELLS, MAX_EXACT_VARIABLES
from ponder.toolbox.methods import eliminate, ignore
from ponder.toolbox.moves import Context
from ponder.toolbox.registry import METHODS
from ponder.toolbox.search import Argument, ArgumentSearch, Builder, moves_of

if TYPE_CHECKING:
    from ponder.inference.seeds import Seed
    from ponder.inference.solver import Solver

_WORTH_NAMING = 3  # drawn variables that have no bearing
_SAME_MEAN = 1e-10


def explain(
    solver: Solver,
    question: Question,
    numbers: NumberType = FLOATS,
    method: str | None = None,
    samples: int | None = None,
    seed: Seed = None,
    on: tuple[str, ...] = (),
) -> Derivation:
    if solver.spec.process:
        from ponder.toolbox.processes.arguments import derive

        def early(part: Solver, goal: Question) -> Step:
            forced = (method, samples, seed, on) if goal is question else ()
            return explain(part, goal, numbers, *forced).root

        return derive(solver, question, numbers, early, method)
    context = Context(
        solver, FRACTIONS if not numbers.is_exact and _is_small(solver, question) else numbers, samples, seed
    )
    is_sampled = method is not None and METHODS[method].is_sampler
    if not is_sampled:
        _require_answerable(question, context)
    plan = _forced(method, on, question, context) if method else _chosen(question, context)
    root = Builder(context).build(plan)
    if _has_lost_digits(root, question, context):
        if method not in (None, "eliminate"):
            raise NotApplicable(
                f"{method} does not apply: the terms of this mean cancel, so rounding would spoil it"
            )
        root = eliminate.record(question, context.solve(question), solver)
    if numbers.is_exact and not is_sampled and not _is_rational(root):
        # The solver says why there is no fraction.
        solver.solve(question, numbers)
    return Derivation(root, solver.spec, unrelated(solver.spec, context.locate(question)), numbers.is_exact)


def retell(solver: Solver, question: Question, solution: Solution, numbers: NumberType) -> Derivation:
    """The derivation of a plain answer, which is one elimination. That would say nothing of a process."""
    if solver.spec.process:
        from ponder.toolbox.processes.arguments import first_steps

        if solution.kind == "exact" or not (early := first_steps(solver.spec, question)):
            return explain(solver, question, numbers)
        return replace(retell(early, question, solution, numbers), spec=solver.spec)
    ignored = unrelated(solver.spec, locate(solver.spec, question))
    return Derivation(eliminate.record(question, solution, solver), solver.spec, ignored, numbers.is_exact)


def solution_of(derivation: Derivation) -> Solution:
    """It has fractions only if they were asked for."""
    root, spec = derivation.root, derivation.spec
    is_exact = derivation.exact and root.kind == "exact"
    if root.value == math.inf:
        return Solution(math.inf)
    if not isinstance(root.value, Mapping):
        solution = Solution.of(Fraction(root.value))
        return solution._replace(
            fraction=solution.fraction if is_exact else None, kind=root.kind, interval=root.interval
        )
    axes = [spec[target.name].states if isinstance(target, Var) else () for target in root.question.targets]
    listed = (row if len(axes) > 1 else row[0] for row in product(*axes))
    table = dict.fromkeys(listed, Fraction(0)) | dict(root.value)
    ends = root.interval
    interval = {o: ends.get(o, (0.0, 0.0)) for o in table} if isinstance(ends, Mapping) else None
    return Solution(
        table=table if is_exact else {o: float(p) for o, p in table.items()},
        kind=root.kind,
        interval=interval,
    )


def _require_answerable(question: Question, context: Context) -> None:
    """The solver knows why a question has no answer: an impossible premise, or a choice that is not made."""
    if not context.possible(question.premise):
        context.solver.refuse(question.premise)
    if any(isinstance(context.spec[name].cpd, Choice) for name in context.locate(question).free):
        context.roughly(question)


def _is_small(solver: Solver, question: Question) -> bool:
    spec = solver.spec
    names = ancestry(spec, question.premise, names_in(*question.targets))
    cpds = {id(cpd): cpd for name in names if isinstance(cpd := spec[name].cpd, (Table, Joint))}
    cells = sum(table.weights.size for table in (*cpds.values(), *spec.potentials))
    if len(names) > MAX_EXACT_VARIABLES or cells > MAX_EXACT_CELLS:
        return False
    if any(spec[name].kind == "point" for name in names):
        from ponder.inference.geometry.placements import is_small

        return is_small(spec)
    return True


def _is_rational(step: Step) -> bool:
    values = step.value.values() if isinstance(step.value, Mapping) else [step.value]
    return all(isinstance(value, Fraction) for value in values)


def _has_lost_digits(root: Step, question: Question, context: Context) -> bool:
    """Steps pass on rounded numbers, whereas the solver keeps the digits of irrational terms that cancel."""
    if question.kind != "expectation" or root.kind != "exact" or _is_rational(root):
        return False
    if not context.spec.has_finite_draws or not (context.numbers.is_exact or context.is_rounded(question)):
        return False
    return not math.isclose(root.number, context.roughly(question)[()], rel_tol=_SAME_MEAN)


def _forced(method: str, on: tuple[str, ...], question: Question, context: Context) -> Argument:
    try:
        moves = moves_of(method, question, replace(context, forced=True, on=on))
    except NotApplicable as reason:
        raise NotApplicable(f"{method} does not apply: {reason.message}", hint=reason.hint) from None
    return ArgumentSearch(context).best_of(question, moves)


def _chosen(question: Question, context: Context) -> Argument:
    """A teacher starts by saying what does not matter: by the graph, and then by the numbers."""
    moves = []
    if apart := ignore.taken_apart(question, context):
        moves.append((question, apart))
        question = apart.goals[0]
    by_graph, ignored = ignore.by_the_graph(question, context)
    # Nobody would mention the cards that are dealt later.
    drawn = sum(not isinstance(context.spec[name].cpd, (Defined, Dealt)) for name in ignored)
    if by_graph.goals != (question,) or drawn >= _WORTH_NAMING:
        moves.append((question, by_graph))
    goal = by_graph.goals[0]
    if by_numbers := ignore.by_the_numbers(goal, context):
        moves.append((goal, by_numbers))
        goal = by_numbers.goals[0]
    plan = ArgumentSearch(context).best(goal)
    for goal, move in reversed(moves):
        plan = Argument(move.effort + plan.effort, goal, move, (plan,))
    return plan
