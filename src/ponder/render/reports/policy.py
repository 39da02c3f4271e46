"""The outlines of a decision, and of one decision made under several values of a constant."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from ponder.analysis.decide import OptimalPolicy, Stage
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Grid, Heading
from ponder.core.expressions import show_name, show_value, state_label
from ponder.errors import listing
from ponder.render.reports import caveats, figure

_DIGITS = 6
_MOST_ROWS = 60
_MOST_OPTION_COLUMNS = 8


def _amount(amount: float | Fraction | None) -> str:
    return "not allowed" if amount is None else figure(amount, _DIGITS)


def _outright(stage: Stage) -> list[Block]:
    (row,) = stage.rows
    rows = [[state_label(option), _amount(amount)] for option, amount in row.options.items()]
    bars = [[Bar(0, float(amount or 0), option != row.best)] for option, amount in row.options.items()]
    grid = Grid(
        ["option", "expected utility"],
        rows,
        labels=1,
        chart=Chart(bars, 0, "expected utility", ("best", "other")),
    )
    return [Heading(f"Choose {show_name(stage.choice)} = {show_value(row.best)}"), grid]


def _contingent(stage: Stage) -> list[Block]:
    shown = stage.rows
    if len(shown) > _MOST_ROWS:
        shown = sorted(shown, key=lambda row: -row.probability)[:_MOST_ROWS]
    options = list(shown[0].options) if len(shown[0].options) <= _MOST_OPTION_COLUMNS else []
    amounts = [f"utility of {state_label(option)}" for option in options] or ["its utility"]
    rows = [
        [
            *map(state_label, (*row.situation.values(), row.best)),
            figure(row.probability),
            *(_amount(row.options[option]) for option in options or [row.best]),
        ]
        for row in shown
    ]
    blocks: list[Block] = [
        Heading(f"Choose {show_name(stage.choice)} knowing {', '.join(map(show_name, stage.knowing))}"),
        Grid([*stage.knowing, "best", "probability", *amounts], rows, labels=len(stage.knowing) + 1),
    ]
    if len(shown) < len(stage.rows):
        blocks.append(f"These are the likeliest of {len(stage.rows):,} situations; the JSON has them all.")
    return blocks


def _information(values: Mapping[str, float | Fraction]) -> list[Block]:
    if not values:
        return []
    worthwhile = {name: value for name, value in values.items() if value}
    blocks: list[Block] = [Heading("The value of learning a variable first")]
    if worthwhile:
        rows = [[show_name(name), _amount(value)] for name, value in worthwhile.items()]
        chart = Chart(
            [[Bar(0, float(value))] for value in worthwhile.values()], 0, "gain in expected utility"
        )
        blocks.append(Grid(["variable", "gain"], rows, labels=1, chart=chart))
    if worthless := [show_name(name) for name in values if name not in worthwhile]:
        blocks.append(f"Nothing is gained by learning {listing(worthless)}.")
    return blocks


def outline_decision(decision: OptimalPolicy) -> Document:
    given = f" given {decision.given}" if str(decision.given) else ""
    blocks = caveats(decision.kind)
    for place, stage in enumerate(decision.stages):
        blocks += _contingent(stage) if stage.knowing else _outright(stage)
        if place == 1:
            blocks.append("From the second choice on, utilities count only what the choice can affect.")
    title = f"Maximum expected utility{given}: {_amount(decision.expected_utility)}"
    return Document(title, blocks + _information(decision.value_of_information))


def outline_sweep(name: str, decisions: Mapping[float | Fraction, OptimalPolicy]) -> Document:
    first = next(iter(decisions.values()))
    options = list(dict.fromkeys(option for decision in decisions.values() for option in decision.options))
    options = options if len(options) <= _MOST_OPTION_COLUMNS else []
    rows = []
    for value, decision in decisions.items():
        best = dict.fromkeys(state_label(row.best) for stage in decision.stages[:1] for row in stage.rows)
        amounts = [decision.expected_utility, *map(decision.options.get, options)]
        rows.append([show_value(value), " or ".join(best), *map(_amount, amounts)])
    choice = show_name(first.stages[0].choice) if first.stages else "the expected utility"
    headings = [name, "best", "expected utility", *(f"{choice} = {show_value(option)}" for option in options)]
    return Document(f"How {choice} moves with {name}", [*caveats(first.kind), Grid(headings, rows, labels=2)])
