"""Variable elimination: multiply the tables that mention a variable, sum it out, and repeat."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ponder.core.derivations import Step
from ponder.core.expressions import Expr, Question, Var, names_in
from ponder.inference.relevance import ancestry
from ponder.inference.world_weights import is_drawn
from ponder.toolbox.moves import Context, Move

if TYPE_CHECKING:
    from ponder.inference.solutions import Solution
    from ponder.inference.solver import Solver

_EFFORT = 25  # any argument that a reader can follow by hand is worth more than this one


def propose(goal: Question, context: Context) -> Iterator[Move]:
    parts = context.locate(goal).parts
    effort = 1 if len(parts) == 1 and is_drawn(parts[0]) else _EFFORT
    yield Move(
        "eliminate", effort, work=lambda: record(goal, context.solve(goal), context.solver, context.forced)
    )


def record(goal: Question, solution: Solution, solver: Solver, is_first: bool = True) -> Step:
    """How the solver got its solution. Only a first step needs to name what is dropped."""
    spec, asked = solver.spec, names_in(*goal.targets)
    kept, known = ancestry(spec, goal.premise, asked), spec.known_values(goal.premise)
    shown: dict[str, Any] = {
        "dropped": [variable.name for variable in spec.visible if is_first and variable.name not in kept],
        "known": [variable.name for variable in spec.visible if variable.name in known],
        "unknown": [v.name for v in spec.visible if v.name in kept and v.name not in known],
    }
    fields: dict[str, Any] = {"kind": solution.kind, "interval": solution.interval, "shown": shown}
    if not spec.is_finite:
        return Step("eliminate.blocks", goal, solution.amount(), **fields)
    compiled = solver.compile(goal.premise, _kept(goal))
    shown["plan"] = plan = compiled.plan()
    names = compiled.names
    order = [names[number] for number in plan.order if number in names]
    return Step("eliminate.order", goal, solution.amount(), witness={"order": order}, **fields)


def _kept(goal: Question) -> tuple[Expr, ...]:
    """What is left when all else is summed out. The terms of a mean are never tabulated together."""
    names = names_in(*goal.targets)
    if goal.kind == "expectation":
        return ()
    return (Var(names[0]),) if len(names) == 1 else goal.targets
