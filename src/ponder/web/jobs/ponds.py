"""The answer and the picture of a pond, which is an open model, a text or a list of rings."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import groupby
from typing import Any

import ponder
from ponder.core.expressions import show_value
from ponder.core.model import exactly
from ponder.errors import NotApplicable, PonderError, QuestionError
from ponder.web.bodies import Frame, Point, Ring
from ponder.web.jobs.models import OpenModel
from ponder.web.jobs.questions import as_json, explained
from ponder.web.jobs.scenes import pond_question

_SEED = 0  # the same samples from frame to frame, so that they do not flicker
_MOST_LIVE_CORNERS = 64  # the fraction of a larger rock would hold up a drag, so it comes with the derivation


def solve(
    rings: list[Ring],
    gold: Point | None,
    blue: Point | None,
    premise: str,
    conclusion: str,
    text: str | None = None,
    **options: Any,
) -> dict[str, object]:
    if text is None:
        places = {"gold": gold, "blue": blue}
        known = "".join(f", {name} = {_point(place)}" for name, place in places.items() if place)
        question = f"P(blue {conclusion} of gold | blue {premise} of gold{known})"
        text = f"rock := {_rock(rings)}\nblue ~ uniform(rock)\ngold ~ uniform(rock)\n\n{question}\n"
    try:
        model = ponder.parse(text)
    except PonderError as error:
        error.place = None  # a rock that was drawn has no lines to speak of
        raise
    return _solved(model, **options) | {"text": text}


def solve_model(opened: OpenModel, **options: Any) -> dict[str, object]:
    return _solved(opened.model, **options)


def _solved(
    model: ponder.Model, method: str | None, explain: bool, heat: bool, frame: Frame | None
) -> dict[str, object]:
    exact = explain or all(rock.corners <= _MOST_LIVE_CORNERS for rock in model.rocks.values())
    refusal = symmetries = None
    try:
        answer = _answer(model, method, exact)
    except NotApplicable as error:
        refusal, answer = error.message, _answer(model, None, exact)
    with suppress(QuestionError):  # there is no one rock
        symmetries = model.symmetries().words
    return {
        **(explained(model, answer) if explain else as_json(model, answer)),
        "refusal": refusal,
        "symmetries": symmetries,
        "picture": model.draw_pond(answer, heat=heat, frame=frame).svg,
    }


def _answer(model: ponder.Model, method: str | None, exact: bool) -> ponder.Answer:
    ask = partial(model.ask, pond_question(model), explain=True, method=method, seed=_SEED)
    if exact:
        with suppress(QuestionError):  # the answer may be no fraction
            return ask(exact=True)
    return ask()


def _point(point: Point) -> str:
    return show_value(tuple(Fraction(part) if isinstance(part, str) else exactly(part) for part in point))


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
