"""The pond that the user draws on the page, as a model with its answer."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import ponder
from ponder.core.expressions import show_value
from ponder.core.model import exactly
from ponder.errors import NotApplicable, PonderError
from ponder.web.bodies import Point, Ring
from ponder.web.jobs.questions import as_json, explained

_SEED = 0  # the same samples from frame to frame, so that they do not flicker
_MOST_LIVE_CORNERS = 64  # the fraction of a larger rock would hold up a drag, so it comes with the derivation


def solve(
    rings: list[Ring],
    gold: Point | None,
    blue: Point | None,
    premise: str,
    conclusion: str,
    method: str | None,
    explain: bool,
    heat: bool,
    frame: tuple[float, float, float, float] | None,
) -> dict[str, object]:
    known = "".join(
        f", {name} = {_point(place)}" for name, place in (("gold", gold), ("blue", blue)) if place
    )
    question = f"P(blue {conclusion} of gold | blue {premise} of gold{known})"
    text = f"rock := {_rock(rings)}\nblue ~ uniform(rock)\ngold ~ uniform(rock)\n\n{question}\n"
    try:
        model = ponder.parse(text)
    except PonderError as error:
        raise type(error)(error.message, hint=error.hint) from None
    refusal, exact = None, explain or sum(len(ring.points) for ring in rings) <= _MOST_LIVE_CORNERS
    try:
        answer = model.ask(question, exact=exact, explain=True, method=method, seed=_SEED)
    except NotApplicable as error:
        refusal = error.message
        answer = model.ask(question, exact=exact, explain=True)
    return {
        **(explained(answer) if explain else as_json(answer)),
        "refusal": refusal,
        "symmetries": model.symmetries().words,
        "picture": model.draw_pond(answer, heat=heat, frame=frame).svg,
        "text": text,
    }


def _point(point: Sequence[float]) -> str:
    return show_value(tuple(map(exactly, point)))


def _rock(rings: Sequence[Ring]) -> str:
    """Each ring is added to, or cut from, all that came before it."""
    rock: list[str] = []
    for hole, run in groupby(rings, key=lambda ring: ring.hole):
        if hole and not rock:
            raise PonderError("a hole needs a rock to be cut from")
        rock += (f"polygon({', '.join(map(_point, ring.points))})" for ring in run)
        if len(rock) > 1:
            rock = [("difference" if hole else "union") + "(\n  " + ",\n  ".join(rock) + ")"]
    return rock[0]
