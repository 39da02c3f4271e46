"""A model as the Pond view draws it, and the places in its text that a change to the drawing rewrites."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from fractions import Fraction

import ponder
from ponder.core.expressions import Call, Const, Var
from ponder.core.model import exactly
from ponder.core.regions import Region
from ponder.errors import ModelError
from ponder.formats.shapes import QUESTION
from ponder.language.lexer import END, NEWLINE, ModelSource
from ponder.language.models.statements import Script, read_script, word_of
from ponder.language.parser import Parser
from ponder.language.syntax import CallNode, NameNode
from ponder.limits import MAX_POND_CORNERS, MAX_POND_RINGS

_BEETLES = ("gold", "blue")
_DIRECTION = "(north|east|south|west)"
_PLAIN_QUESTION = re.compile(rf"P\(blue {_DIRECTION} of gold \| blue {_DIRECTION} of gold\)")


def pond_question(model: ponder.Model) -> str:
    return model.questions[0] if model.questions else QUESTION


def describe_pond(model: ponder.Model, text: str | None) -> dict[str, object]:
    """`pond` is None unless the model has the two beetles, and has rings only if they share a rock that can
    be redrawn. `pond_template` is the text in pieces, with "rock" or "question" between every two."""
    if not {variable.name for variable in model.spec.variables if variable.kind == "point"} >= {*_BEETLES}:
        return {"pond": None}
    scene = _question_parts(model)
    if text is None:
        return {"pond": scene}
    source = ModelSource(text if model.questions else f"{text.rstrip()}\n\n{QUESTION}\n", ModelError)
    script = read_script(Parser(source))
    asked = script.questions[0][1]
    slots = {asked if scene else asked[:0]: "question"}
    rock, spans = model.rocks.get("blue"), _rock_spans(script, source.tokens)
    is_shared = rock is not None and rock == model.rocks.get("gold")
    if (
        rock
        and is_shared
        and spans
        and rock.corners <= MAX_POND_CORNERS
        and len(rock.rings) <= MAX_POND_RINGS
    ):
        scene |= {"rings": _rings(rock), "frame": _frame(*map(float, rock.bounds))}
        slots |= dict.fromkeys(spans, "rock")
    return {"pond": scene, "pond_template": _template(source, slots)}


def _question_parts(model: ponder.Model) -> dict[str, object]:
    """The directions and the known places in the first question, unless it says anything more."""
    question = model.question(pond_question(model))
    places: dict[str, object] = dict.fromkeys(_BEETLES)
    others = []
    for finding in question.premise.findings:
        match finding:
            case Call("=", (Var(name), Const((x, y)))) if name in _BEETLES:
                places[name] = _point((exactly(x), exactly(y)))
            case _:
                others.append(finding)
    rest = question._replace(premise=question.premise._replace(findings=tuple(others)))
    plain = _PLAIN_QUESTION.fullmatch(str(rest))
    return {"conclusion": plain[1], "premise": plain[2], **places} if plain else {}


def _rock_spans(script: Script, tokens: list[str]) -> list[range]:
    """The tokens that define the rock that both beetles name, or else those within each `uniform(...)`."""
    plain = {word_of(s.targets[0]): s for s in script.statements if s.verb in ("draw", "define")}
    plain = {name: s for name, s in plain.items() if not (s.clauses or s.attributes)}

    def body(name: str) -> range:
        start = plain[name].at + 2
        return range(start, next(i for i in range(start, len(tokens)) if tokens[i] in (NEWLINE, END, ";")))

    named = set()
    for beetle in _BEETLES:
        match plain[beetle].body if beetle in plain else None:
            case [CallNode(function="uniform", arguments=[rock])]:
                named.add(word_of(rock) if type(rock) is NameNode else "")
            case _:
                return []
    if len(named) == 1 and named <= plain.keys():
        return [body(*named)]
    return [body(beetle)[2:-1] for beetle in _BEETLES]


def _template(source: ModelSource, slots: dict[range, str]) -> list[str]:
    """A slot with no tokens gets a line of its own."""
    starts, pieces, done, newline = list(source.offsets()), [], 0, ""
    for span in sorted(slots, key=lambda span: span.start):
        pieces += [newline + source.text[done : starts[span.start]], slots[span]]
        done = starts[span[-1]] + len(source.tokens[span[-1]]) if span else starts[span.start]
        newline = "" if span else "\n"
    return [*pieces, newline + source.text[done:]]


def _point(coordinates: Iterable[Fraction | int]) -> list[float | str]:
    """A fraction that no float stands for is sent as text."""
    return [float(value) if exactly(float(value)) == value else str(value) for value in coordinates]


def _rings(rock: Region) -> list[dict[str, object]]:
    # An island must come after the hole that it lies in, and is narrower than the part around it.
    parts = sorted(rock.parts, key=lambda part: part.bounds[0] - part.bounds[2])
    return [
        {"hole": index > 0, "points": list(map(_point, ring))}
        for part in parts
        for index, ring in enumerate(part.rings)
    ]


def _frame(west: float, south: float, east: float, north: float) -> list[float]:
    """A square with round corners and some water all about."""
    extent = max(east - west, north - south)
    unit = 10 ** math.floor(math.log10(extent / 2))
    side = unit * (math.ceil(extent * 1.12 / unit) + 1)
    left, bottom = (
        unit / 2 * round((low + high - side) / unit) for low, high in ((west, east), (south, north))
    )
    return [left, bottom, left + side, bottom + side]
