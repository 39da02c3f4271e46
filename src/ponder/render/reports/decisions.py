"""How the steps of a decision tree are told."""

from __future__ import annotations

from collections.abc import Callable

from ponder.core.derivations import Step
from ponder.core.expressions import show_name, show_value
from ponder.core.model import Spec
from ponder.errors import listing
from ponder.render.narration import Grid, Narration
from ponder.render.numbers import show_number

_MOST_TERMS = 12


def _choose(step: Step, spec: Spec) -> Narration:
    name, options = show_name(step.shown["name"]), step.shown["options"]
    best = max(zip(options, step.uses), key=lambda pair: pair[1].value)[0]
    text = f"The option with the most expected utility is {name} = {show_value(best)}."
    barred = (
        f" Not allowed: {listing(map(show_value, step.shown['barred']))}." if step.shown["barred"] else ""
    )
    return Narration(f"Choose {name}", text + barred)


def _average(step: Step, spec: Spec) -> Narration:
    name = show_name(step.shown["name"])
    rows = [[show_value(state), show_number(chance)] for state, chance in step.shown["chances"].items()]
    text = f"The next choice is made knowing {name}, so each state counts by its probability."
    return Narration(f"Average over {name}", text, grid=Grid([name, "probability"], rows))


def _term(chance: object, payoff: float) -> str:
    amount = f"({show_number(payoff)})" if payoff < 0 else show_number(payoff)
    return amount if chance == 1 else f"{show_number(chance)} × {amount}"


def _utility(step: Step, spec: Spec) -> Narration:
    terms = [(chance, payoff) for chance, payoff in step.shown["terms"] if payoff]
    is_worth_showing = len(terms) <= _MOST_TERMS and any(chance != 1 for chance, _ in terms)
    working = [" + ".join(_term(*term) for term in terms)] if is_worth_showing else []
    return Narration(
        "Expected utility", "Every choice is made, so weigh each payoff by its probability.", working
    )


NARRATORS: dict[str, Callable[[Step, Spec], Narration]] = {
    "decide.choose": _choose,
    "decide.average": _average,
    "decide.utility": _utility,
}
