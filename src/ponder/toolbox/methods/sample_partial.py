"""Partial sampling, or Rao-Blackwellisation: sample some variables, and solve the rest exactly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import MOST_TERMS, amount, named, numeral, phrase, weighted_sum
from ponder.core.documents.blocks import Grid
from ponder.core.documents.labels import Outcome, counted
from ponder.core.expressions import Call, Const, Expr, Is, Question, Var, conjoin, names_in, show_name
from ponder.core.model import Defined, Spec, exactly
from ponder.errors import NotApplicable
from ponder.inference.sampling.estimates import distinct_rows, estimate_mean, estimate_table
from ponder.inference.sampling.sampler import draw_worlds
from ponder.limits import MAX_SOLVED_DRAWS
from ponder.toolbox.estimates import SampleRule, require_mean
from ponder.toolbox.methods.cases import candidates
from ponder.toolbox.moves import Context, Finish, assume

_BY_DEFAULT, _CONTINUOUS_BY_DEFAULT = 10_000, 200


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    require_mean(goal)
    names = chosen_variables(goal, context)
    yield Finish(lambda: _sample(goal, names, context), effort=30)


def chosen_variables(goal: Question, context: Context) -> tuple[str, ...]:
    """Unless some are named, the variable that would be best to split into cases."""
    spec, free = context.spec, context.locate(goal).free
    drawable = [n for n in free if spec[n].kind != "point" and not isinstance(spec[n].cpd, Defined)]
    for name in context.on:
        if not spec[name].states and name not in drawable:
            raise NotApplicable(f"{show_name(name)} is not an unknown number drawn from a distribution")
    others = [name for name in drawable if (name,) != names_in(*goal.targets)]
    names = context.on or tuple((candidates(goal, context) or others)[:1])
    if not names:
        raise NotApplicable("no other unknown variable bears on the conclusion")
    return names


def solve_draws(
    goal: Question, names: tuple[str, ...], columns: list[np.ndarray], context: Context
) -> tuple[list[Expr], list[Mapping[Outcome, float]], np.ndarray]:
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

    def said(outcome: Outcome) -> np.ndarray:
        return np.array([table.get(outcome, 0) for table in answers], float)[places]

    shares = np.bincount(places, drawn.weights)
    draws = sorted(zip((shares / shares.sum()).tolist(), cases, answers), key=lambda draw: -draw[0])
    outcomes = dict.fromkeys(outcome for table in answers for outcome in table)
    found = (
        estimate_table(drawn, ((outcome, said(outcome)) for outcome in outcomes))
        if goal.kind == "distribution"
        else estimate_mean(goal, drawn, said(()))
    )
    return PartialSamples(found.tally, drawn.way, names, draws).conclude(goal)


@dataclass
class PartialSamples(SampleRule):
    """P(A | E) ≈ the mean of P(A | E, v), over values v of some variables that are drawn given E."""

    name = "sample-partial.variables"
    variables: tuple[str, ...]
    draws: list[tuple[float, Expr, Mapping[Outcome, float]]]  # each distinct one, with its share and answer

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            f"Draw {named(self.variables)} {counted(self.weakest.samples, 'time')} given the premise, solve "
            "the rest by elimination for each draw, and take the mean."
        )
        rows = [
            [phrase(draw, most=60), numeral(p), amount(table.get((), table))] for p, draw, table in self.draws
        ]
        is_short = len(rows) <= MOST_TERMS // 2 and step.question.kind != "distribution"
        working = [weighted_sum((share, table[()]) for share, _, table in self.draws)] if is_short else []
        grid = Grid(["draw", "share", "answer"], rows)
        return Narration("Sample partial worlds", text, self.caveat(), grid, working=working)
