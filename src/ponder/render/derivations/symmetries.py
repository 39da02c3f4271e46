"""What there is to say about the steps that rest on a relabelling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ponder.core.derivations import Step
from ponder.core.documents.labels import counted
from ponder.core.expressions import show_name, show_value
from ponder.core.model import Spec
from ponder.errors import listing
from ponder.render.derivations.formulas import Quotient, shortened
from ponder.render.derivations.sums import heading, outcome_cell, summed
from ponder.render.derivations.words import named, question_of
from ponder.render.narration import Grid, Narration
from ponder.toolbox.automorphisms.maps import Relabelling

_MOST_MOVES = 6
_KEEPS = "leaves the distributions and the evidence as they were"


def _moves(pairs: Mapping[Any, Any], spell: Any) -> str:
    moves = {
        frozenset((old, new)) if pairs.get(new) == old else old: (
            f"{spell(old)} {'↔' if pairs.get(new) == old else '→'} {spell(new)}"
        )
        for old, new in reversed(list(pairs.items()))
    }
    return listing(sorted(moves.values()), _MOST_MOVES)


def describe(relabelling: Relabelling) -> str:
    """As in "a ↔ b; 1 ↔ 6 in die"."""
    alike: dict[str, list[str]] = {}
    for name, states in relabelling.states.items():
        alike.setdefault(_moves(states, show_value), []).append(name)
    parts = [_moves(relabelling.variables, show_name)] if relabelling.variables else []
    return shortened("; ".join(parts + [f"{moves} in {named(names)}" for moves, names in alike.items()]), 300)


def _images(step: Step, spec: Spec) -> Narration:
    maps, images = step.shown["maps"], step.shown["images"]
    conclusion = shortened(str(step.shown["conclusion"]))
    if len(maps) == 1:
        image = "its opposite" if maps[0].states else shortened(str(images[0]))
        text = f"The relabelling {describe(maps[0])} {_KEEPS}, and turns {conclusion} into {image}."
        return Narration("Symmetry", f"{text} So the two are equally likely, and exactly one of them holds.")
    text = (
        f"Each relabelling below {_KEEPS}. So {conclusion} and its {len(maps)} images are equally "
        "likely, and exactly one of them holds."
    )
    rows = [[describe(each), shortened(str(image))] for each, image in zip(maps, images)]
    return Narration("Symmetry", text, grid=Grid(["relabelling", "image"], rows))


def _cases(step: Step, spec: Spec) -> Narration:
    names, outcomes, kind = step.shown["names"], step.shown["outcomes"], question_of(step).kind
    example = describe(step.shown["maps"][0])
    text = (
        f"The premise leaves {counted(len(outcomes), 'case')} for {named(names)}. A relabelling such as "
        f"{example} {_KEEPS}, and there is one from any case to any other, so all are equally likely."
    )
    headings = list(map(show_name, names))
    if kind == "probability":
        rows = [list(map(show_value, states)) for states, holds in outcomes.items() if holds]
        grid = Grid(headings, rows) if len(rows) > 1 else None
        working = [Quotient(str(len(rows)), str(len(outcomes)))] if len(rows) > 1 else []
        return Narration("Indifference", f"{text} The conclusion holds in {len(rows)}.", working, grid)
    working = [Quotient(summed(list(outcomes.values())), str(len(outcomes)))] if kind == "expectation" else []
    rows = [[*map(show_value, states), outcome_cell(step, outcome)] for states, outcome in outcomes.items()]
    is_plain = heading(step) == ", ".join(headings)
    return Narration(
        "Indifference", text, working, None if is_plain else Grid([*headings, heading(step)], rows)
    )


def _reuse(step: Step, spec: Spec) -> Narration:
    text = f"The relabelling {describe(step.shown['maps'][0])} turns this question into another."
    return Narration("Symmetry", text)


def _twins(step: Step, spec: Spec) -> Narration:
    world, twin = step.shown["world"], step.shown["twin"]
    text = (
        "Take any world that meets the premise and the conclusion, such as the one below. The relabelling "
        f"{describe(step.shown['maps'][0])} gives its twin, which is just as likely and meets the "
        "premise, but not the conclusion. Twins pair off, so those for and against cancel out."
    )
    rows = [[show_name(name), show_value(world[name]), show_value(twin[name])] for name in world]
    return Narration("Twins", text, grid=Grid(["", "world", "twin"], [[heading(step), "yes", "no"], *rows]))


NARRATORS = {
    "symmetry.images": _images,
    "symmetry.cases": _cases,
    "symmetry.reuse": _reuse,
    "twins.pair": _twins,
}
