"""A policy in words."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.analysis.decide import Situation, Stage
from ponder.core.expressions import State, show_name, show_value
from ponder.errors import listing

_MOST_CONDITIONS = 6


def reached(stage: Stage) -> list[Situation]:
    """The situations that can arise if the policy is followed."""
    return [row for row in stage.rows if row.probability]


def _deciding(rows: Sequence[Situation], known: Sequence[str]) -> list[str]:
    """Enough of the known variables to settle the best option in each of the situations."""
    kept = list(known)
    for name in known:
        rest = [other for other in kept if other != name]
        best: dict[tuple[State, ...], State] = {}
        if all(best.setdefault(tuple(r.situation[n] for n in rest), r.best) == r.best for r in rows):
            kept = rest
    return kept


def _condition(names: Sequence[str], cases: Sequence[tuple[State, ...]]) -> str:
    if len(names) == 1:
        return f"{show_name(names[0])} is {' or '.join(show_value(state) for (state,) in cases)}"
    each = (" and ".join(f"{show_name(n)} is {show_value(s)}" for n, s in zip(names, c)) for c in cases)
    return ", or if ".join(each)


def advice(stage: Stage) -> str:
    """What follows the word "choose": the option, or the rule that gives it."""
    rows, choice = reached(stage), show_name(stage.choice)
    names = _deciding(rows, stage.knowing)
    cases: dict[State, dict[tuple[State, ...], None]] = {}
    for row in rows:
        cases.setdefault(row.best, {})[tuple(row.situation[name] for name in names)] = None
    *exceptions, usual = sorted(cases, key=lambda option: len(cases[option]))
    if not exceptions:
        return f"{choice} = {show_value(usual)}"
    if sum(len(cases[option]) for option in exceptions) * len(names) > _MOST_CONDITIONS:
        return f"{choice} according to {listing(map(show_name, names), 6)}, as in its table"
    rules = [f"{show_value(option)} if {_condition(names, list(cases[option]))}" for option in exceptions]
    return f"{choice} = {'; '.join(rules)}; otherwise {show_value(usual)}"
