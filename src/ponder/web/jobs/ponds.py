"""The pond that the page draws, as a model; and a model's pond, as the page draws it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import ponder
from ponder.core.expressions import Call, Const, Point, Var, show_value
from ponder.core.model import exactly
from ponder.errors import NotApplicable, PonderError
from ponder.limits import MAX_POND_CORNERS, MAX_POND_RINGS
from ponder.web.jobs.questions import as_json, explained

_SEED = 0  # the same samples from frame to frame, so that they do not flicker
_MOST_LIVE_CORNERS = 64  # the fraction of a larger rock would hold up a drag, so it comes with the derivation


def solve(
    rings: list[dict[str, Any]],
    gold: Point | None,
    blue: Point | None,
    premise: str,
    conclusion: str,
    method: str | None,
    explain: bool,
    heat: bool,
    frame: tuple[float, float, float, float] | None,
) -> dict[str, Any]:
    known = "".join(
        f", {name} = {_point(place)}" for name, place in (("gold", gold), ("blue", blue)) if place
    )
    question = f"P(blue {conclusion} of gold | blue {premise} of gold{known})"
    text = f"rock := {_rock(rings)}\nblue ~ uniform(rock)\ngold ~ uniform(rock)\n\n{question}\n"
    try:
        model = ponder.parse(text)
    except PonderError as error:
        raise type(error)(error.message, hint=error.hint) from None
    refusal, exact = None, explain or sum(len(ring["points"]) for ring in rings) <= _MOST_LIVE_CORNERS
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


def _point(point: Sequence[Any]) -> str:
    return show_value(tuple(map(exactly, point)))


def _rock(rings: Sequence[dict[str, Any]]) -> str:
    """Each ring is added to, or cut from, all that came before it."""
    rock: list[str] = []
    for hole, run in groupby(rings, key=lambda ring: ring["hole"]):
        if hole and not rock:
            raise PonderError("a hole needs a rock to be cut from")
        rock += (f"polygon({', '.join(map(_point, ring['points']))})" for ring in run)
        if len(rock) > 1:
            rock = [("difference" if hole else "union") + "(\n  " + ",\n  ".join(rock) + ")"]
    return rock[0]


def scene_of(model: Any) -> dict[str, Any] | None:
    """None unless the model is just two beetles on one rock, which is all that the Pond view can edit."""
    rocks = model.rocks if model.is_pond else {}
    if len(model.spec.variables) != 2 or set(rocks) != {"blue", "gold"} or model.spec.observations:
        return None
    rock = rocks["blue"]
    if rock != rocks["gold"] or rock.corners > MAX_POND_CORNERS or len(rock.rings) > MAX_POND_RINGS:
        return None
    # An island must come after the hole that it lies in, and is narrower than the part around it.
    parts = sorted(rock.parts, key=lambda part: part.bounds[0] - part.bounds[2])
    rings = [
        {"hole": index > 0, "points": [[float(x), float(y)] for x, y in ring]}
        for part in parts
        for index, ring in enumerate(part.rings)
    ]
    return {"rings": rings, "frame": _frame(*map(float, rock.bounds)), **_known_places(model)}


def _frame(west: float, south: float, east: float, north: float) -> list[float]:
    """A square with round corners and some water all about."""
    extent = max(east - west, north - south)
    unit = 10 ** math.floor(math.log10(extent / 2))
    side = unit * (math.ceil(extent * 1.12 / unit) + 1)
    left, bottom = (
        unit / 2 * round((low + high - side) / unit) for low, high in ((west, east), (south, north))
    )
    return [left, bottom, left + side, bottom + side]


def _known_places(model: Any) -> dict[str, Any]:
    """Where the model's first question puts the beetles."""
    places: dict[str, Any] = {"gold": None, "blue": None}
    for text in model.spec.questions[:1]:
        for finding in model.question(text, None).premise.findings:
            match finding:
                case Call("=", (Var(name), Const((x, y)))):
                    places[name] = [float(x), float(y)]
    return places
