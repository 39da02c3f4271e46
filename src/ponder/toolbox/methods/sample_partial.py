"""Sample some variables v given the premise, and solve the rest: P(A | E) ≈ the mean of P(A | E, v)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ponder.core.derivations import Step
from ponder.core.expressions import Call, Const, Expr, Is, Question, Var, conjoin, names_in, show_name
from ponder.core.model import Defined, exactly
from ponder.errors import NotApplicable
from ponder.inference.sampling.estimates import distinct_rows, estimate_mean, estimate_table
from ponder.inference.sampling.sampler import draw_worlds
from ponder.limits import MAX_SOLVED_DRAWS
from ponder.toolbox.estimates import estimate, require_mean
from ponder.toolbox.methods.cases import pivots
from ponder.toolbox.moves import Context, Move, assume

_BY_DEFAULT, _CONTINUOUS_BY_DEFAULT = 10_000, 200


def propose(goal: Question, context: Context) -> Iterator[Move]:
    require_mean(goal)
    names = chosen_variables(goal, context)
    yield Move("sample-partial.variables", 30, work=lambda: _sample(goal, names, context))


def chosen_variables(goal: Question, context: Context) -> tuple[str, ...]:
    """Unless some are named, the variable that would be best to split into cases."""
    spec, free = context.spec, context.locate(goal).free
    drawable = [n for n in free if spec[n].kind != "point" and not isinstance(spec[n].cpd, Defined)]
    for name in context.on:
        if not spec[name].states and name not in drawable:
            raise NotApplicable(f"{show_name(name)} is not an unknown number drawn from a distribution")
    others = [name for name in drawable if (name,) != names_in(*goal.targets)]
    names = context.on or tuple((pivots(goal, context) or others)[:1])
    if not names:
        raise NotApplicable("no other unknown variable bears on the conclusion")
    return names


def solve_draws(
    goal: Question, names: tuple[str, ...], columns: list[np.ndarray], context: Context
) -> tuple[list[Expr], list[Any], np.ndarray]:
    """The distinct draws as propositions, the answer given each, and which of them each draw was."""

    def setting(name: str, value: Any) -> Expr:
        if context.spec[name].states:
            return Is(name, (value,))
        return Call("=", (Var(name), Const(exactly(value) if isinstance(value, float) else value)))

    rows, places = distinct_rows(columns)
    if len(rows) > MAX_SOLVED_DRAWS:
        raise NotApplicable(
            f"there would be {len(rows):,} distinct draws to solve, and the limit is {MAX_SOLVED_DRAWS:,}",
            hint="draw fewer samples, or fewer variables",
        )
    cases = [conjoin(map(setting, names, row)) for row in rows]
    answers = [context.roughly(goal._replace(premise=assume(goal.premise, case))) for case in cases]
    return cases, answers, places


def _sample(goal: Question, names: tuple[str, ...], context: Context) -> Step:
    usual = _BY_DEFAULT if all(context.spec[name].states for name in names) else _CONTINUOUS_BY_DEFAULT
    count = context.samples or usual
    drawn = draw_worlds(
        context.solver, goal.premise, names, count, context.rng, lambda w: [w[n] for n in names]
    )
    if drawn.sampler.extended and not all(context.spec[name].states for name in names):
        raise NotApplicable("floating point cannot tell the draws apart well enough to solve each")
    cases, answers, places = solve_draws(goal, names, drawn.columns, context)
    if goal.kind == "distribution":
        outcomes = dict.fromkeys(outcome for table in answers for outcome in table)
        rows = ((o, np.array([table.get(o, 0) for table in answers], float)[places]) for o in outcomes)
        found = estimate_table(drawn, rows)
    else:
        found = estimate_mean(goal, drawn, np.array(answers, float)[places])
    shares = np.bincount(places, drawn.weights)
    shown = {"names": names, "cases": cases, "answers": answers, "shares": (shares / shares.sum()).tolist()}
    return estimate("sample-partial.variables", goal, found, shown)
