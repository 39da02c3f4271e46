"""The outlines of a decision, and of one decision made under several values of a constant."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from ponder.analysis.decide import OptimalPolicy, Stage
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Grid, Heading
from ponder.core.expressions import show_name, show_value, state_label
from ponder.errors import listing
from ponder.render.reports import caveats, figure
from ponder.render.reports.recommendation import advice, reached

_DIGITS = 6
_MOST_ROWS = 60
_MOST_IN_WORDS = 5
_MOST_OPTION_COLUMNS = 8


def _amount(amount: float | Fraction | None) -> str:
    return "not allowed" if amount is None else figure(amount, _DIGITS)


class _Measure(NamedTuple):
    """What a report counts in: utility, or its negative, cost."""

    word: str
    sign: int

    @classmethod
    def of(cls, decision: OptimalPolicy) -> _Measure:
        return cls("utility", 1) if decision.expected_cost is None else cls("cost", -1)

    def text(self, utility: float | Fraction | None) -> str:
        return _amount(utility and self.sign * utility)


def _outright(stage: Stage, measure: _Measure) -> list[Block]:
    (row,) = stage.rows
    heading = f"expected {measure.word}"
    rows = [[state_label(option), measure.text(amount)] for option, amount in row.options.items()]
    bars = [[Bar(0, measure.sign * float(u or 0), option != row.best)] for option, u in row.options.items()]
    grid = Grid(["option", heading], rows, labels=1, chart=Chart(bars, 0, heading, ("best", "other")))
    return [Heading(f"The options for {show_name(stage.choice)}"), grid]


def _contingent(stage: Stage, measure: _Measure) -> list[Block]:
    shown = possible = reached(stage)
    if len(shown) > _MOST_ROWS:
        shown = sorted(shown, key=lambda row: -row.probability)[:_MOST_ROWS]
    options = list(shown[0].options) if len(shown[0].options) <= _MOST_OPTION_COLUMNS else []
    amounts = [f"{measure.word} of {state_label(option)}" for option in options] or [f"its {measure.word}"]
    rows = [
        [
            *map(state_label, (*row.situation.values(), row.best)),
            figure(row.probability),
            *(measure.text(row.options[option]) for option in options or [row.best]),
        ]
        for row in shown
    ]
    known = ", ".join(map(show_name, stage.knowing))
    blocks: list[Block] = [
        Heading(f"The options for {show_name(stage.choice)}, knowing {known}"),
        Grid([*stage.knowing, "best", "probability", *amounts], rows, labels=len(stage.knowing) + 1),
    ]
    if len(shown) < len(possible):
        blocks.append(f"These are the likeliest of {len(possible):,} situations; the JSON has them all.")
    return blocks


def _outcomes(decision: OptimalPolicy, measure: _Measure) -> list[Block]:
    outcomes = decision.outcomes
    rows = [
        [_amount(low) + f" to under {_amount(high)}" * (low != high), figure(chance)]
        for low, high, chance in outcomes
    ]
    chart = Chart([[Bar(0, float(outcome.probability))] for outcome in outcomes], 0, "probability")
    blocks: list[Block] = [
        Heading("The outcomes under this policy"),
        Grid([measure.word, "probability"], rows, labels=1, chart=chart),
    ]
    return blocks + (caveats(decision.outcomes_kind) if decision.outcomes_kind != decision.kind else [])


def _information(values: Mapping[str, float | Fraction], measure: _Measure) -> list[Block]:
    if not values:
        return []
    worthwhile = {name: value for name, value in values.items() if value}
    blocks: list[Block] = [Heading("The value of learning a variable first")]
    if worthwhile:
        gain = "gain" if measure.sign > 0 else "saving"
        rows = [[show_name(name), _amount(value)] for name, value in worthwhile.items()]
        bars = [[Bar(0, float(value))] for value in worthwhile.values()]
        chart = Chart(bars, 0, f"{gain} in expected {measure.word}")
        blocks.append(Grid(["variable", gain], rows, labels=1, chart=chart))
    if worthless := [show_name(name) for name in values if name not in worthwhile]:
        blocks.append(f"Nothing is gained by learning {listing(worthless)}.")
    return blocks


def _runner_up(stage: Stage, measure: _Measure) -> list[Block]:
    """How much hangs on a first choice that is made outright."""
    (row,) = stage.rows
    amounts = {option: amount for option, amount in row.options.items() if amount is not None}
    most = amounts.pop(row.best)
    if not amounts:
        return []
    second = max(amounts, key=amounts.__getitem__)
    other, amount = f"{show_name(stage.choice)} = {show_value(second)}", measure.text(amounts[second])
    if amounts[second] >= most:
        return [f"It is just as good to choose {other}."]
    return [f"The next best is {other}, with an expected {measure.word} of {amount}."]


def outline_decision(decision: OptimalPolicy) -> Document:
    measure, stages = _Measure.of(decision), decision.stages
    amount = measure.text(decision.expected_utility)
    title = f"the expected {measure.word} is {amount}"
    if stages and len({row.best for row in reached(stages[0])}) > 1:
        title = f"choose {advice(stages[0])}. The expected {measure.word} is {amount}"
    elif stages:
        title = f"choose {advice(stages[0])}, for an expected {measure.word} of {amount}"
    title = f"Given {decision.given}, {title}" if str(decision.given) else title[0].upper() + title[1:]
    blocks: list[Block] = [f"Then choose {advice(stage)}." for stage in stages[1:_MOST_IN_WORDS]]
    if later := [show_name(stage.choice) for stage in stages[_MOST_IN_WORDS:]]:
        blocks.append(f"The tables below give the rest: {listing(later, 3)}.")
    if stages and not stages[0].knowing:
        blocks += _runner_up(stages[0], measure)
    blocks += caveats(decision.kind) + _outcomes(decision, measure)
    for place, stage in enumerate(stages):
        blocks += (_contingent if stage.knowing else _outright)(stage, measure)
        if place == 1:
            blocks.append(
                f"From the second choice on, the {measure.word} counts only what the choice can affect."
            )
    return Document(title, blocks + _information(decision.value_of_information, measure))


def outline_sweep(name: str, decisions: Mapping[float | Fraction, OptimalPolicy]) -> Document:
    first = next(iter(decisions.values()))
    measure = _Measure.of(first)
    expected = f"expected {measure.word}"
    options = list(dict.fromkeys(option for decision in decisions.values() for option in decision.options))
    options = options if len(options) <= _MOST_OPTION_COLUMNS else []
    rows = []
    for value, decision in decisions.items():
        best = dict.fromkeys(state_label(row.best) for stage in decision.stages[:1] for row in reached(stage))
        amounts = [decision.expected_utility, *map(decision.options.get, options)]
        rows.append([show_value(value), " or ".join(best), *map(measure.text, amounts)])
    choice = show_name(first.stages[0].choice) if first.stages else f"the {expected}"
    headings = [name, "best", expected, *(f"{choice} = {show_value(option)}" for option in options)]
    return Document(f"How {choice} moves with {name}", [*caveats(first.kind), Grid(headings, rows, labels=2)])
