"""What there is to say about each kind of step on a pond."""

from __future__ import annotations

from ponder.core.derivations import Amount, Step
from ponder.core.expressions import conjoin, show_name
from ponder.core.model import Spec
from ponder.core.regions import Region
from ponder.core.regions.points import where
from ponder.errors import listing
from ponder.inference.geometry.placements import setting_of
from ponder.render.narration import Grid, Narration
from ponder.render.numbers import show_number
from ponder.toolbox.ponds.symmetry import PointArgument, PointMap

_LONGEST_NAME = 40


def action(argument: PointArgument, image: PointMap) -> str:
    """What an image does, as in "Reflecting the pond in its vertical mirror"."""
    motion, (x, y) = image.motion, where(argument.centre).strip("()").split(", ")
    slope, sense = "rising" if motion.b > 0 else "falling", "anticlockwise" if motion.c > 0 else "clockwise"
    moving = {
        "vertical mirror": f"reflecting the pond in the line x = {x}",
        "horizontal mirror": f"reflecting the pond in the line y = {y}",
        "diagonal mirror": f"reflecting the pond in the {slope} diagonal through ({x}, {y})",
        "quarter turn": f"turning the pond a quarter turn {sense} about ({x}, {y})",
        "half turn": f"turning the pond half way round ({x}, {y})",
    }
    return " and ".join(filter(None, (moving.get(motion.name), "swapping the beetles" * image.swap)))


def _pairing(argument: PointArgument) -> str:
    doing = action(argument, argument.images[0])
    setting = argument.plane.setting
    among = f"Among the placings with {setting.premise}, it" if setting.relations else "It"
    return (
        f"{doing[0].upper()}{doing[1:]} leaves the rock, and the chance of every placing, as they were. "
        f"{among} pairs each one that has {setting.conclusion} with one that has not."
    )


def _symmetry(step: Step, spec: Spec) -> Narration:
    argument: PointArgument = step.shown["argument"]
    count = len(argument.images) + 1
    title = "Symmetry: indifference" if step.rule == "symmetry.directions" else "Symmetry"
    if count == 2:
        return Narration(
            title, f"{_pairing(argument)} The two are equally likely, and their chances add up to 1."
        )
    ways = "; ".join(action(argument, image) for image in argument.images)
    return Narration(
        title,
        f"Each of these leaves the rock as it was: {ways}. The conclusion and its {count - 1} images are "
        "equally likely, and exactly one of them holds.",
    )


def _twins(step: Step, spec: Spec) -> Narration:
    argument: PointArgument = step.shown["argument"]
    placing, twin = step.shown["placing"], step.shown["twin"]
    rows = [
        [label, *map(where, each.values()), holds]
        for label, each, holds in (("placing", placing, "yes"), ("twin", twin, "no"))
    ]
    return Narration(
        "Twins",
        f"Take any placing that meets the premise and the conclusion, such as the one below. "
        f"{_pairing(argument)} Twins are equally likely, so those for and against cancel out.",
        grid=Grid(["", *map(show_name, placing), str(argument.plane.setting.conclusion)], rows),
    )


def _other_axis(step: Step, spec: Spec) -> Narration:
    axis = step.witness["axis"]
    return Narration(
        "Ignore the other axis",
        f"On an upright rectangle, or a grid of them, a beetle's {'y' if axis == 'x' else 'x'} says nothing "
        f"about its {axis}. So {conjoin(step.shown['dropped'])} has no bearing.",
    )


def _quotient(*numbers: Amount) -> str:
    return " / ".join(f"({text})" if "/" in text else text for text in map(show_number, numbers))


def _areas(step: Step, spec: Spec) -> Narration:
    assert not isinstance(step.claim, str)
    setting = setting_of(step.claim, spec)
    allowed = f"the area of rock where {setting.premise}" if setting.relations else "the area of its rock"
    return Narration(
        "Ratio of areas",
        f"Only {show_name(setting.free[0])} is left to place. "
        f"Take {allowed}; the answer is the share of it where {setting.conclusion}.",
        [_quotient(*step.shown["areas"])],
    )


def piece_name(piece: Region) -> str:
    west, south, east, north = piece.bounds
    return (
        str(piece)
        if len(str(piece)) <= _LONGEST_NAME
        else f"the piece from {where((west, south))} to {where((east, north))}"
    )


def _cases(step: Step, spec: Spec) -> Narration:
    cases, answers = step.shown["cases"], iter(step.uses)
    rows = [
        [
            str(number),
            *map(piece_name, case.pieces.values()),
            *map(show_number, (case.share, case.fit, case.weight)),
            show_number(next(answers).value) if case.weight else "-",
        ]
        for number, case in enumerate(cases, 1)
    ]
    beetles = list(map(show_name, cases[0].pieces))
    return Narration(
        "Cases",
        f"There are {len(cases)} cases, by the piece of rock under {' and '.join(beetles)}. "
        "A case's weight is its prior, from the areas, times the chance of the premise in it, "
        "scaled so that the weights add up to 1."
        + ("" if all(case.weight for case in cases) else " A case of weight 0 needs no answer."),
        [" + ".join(f"{row[-2]} × {row[-1]}" for row, case in zip(rows, cases) if case.weight)],
        Grid(["case", *beetles, "prior", "premise", "weight", "answer"], rows),
    )


def _partial(step: Step, spec: Spec) -> Narration:
    beetle, count = show_name(step.shown["beetle"]), step.shown["count"]
    first = listing(f"{outcome:.3f}" for outcome in step.shown["outcomes"][:5])
    return Narration(
        "Sample partial models",
        f"Draw {count:,} place{'s' * (count > 1)} for {beetle}, given the premise. "
        "At each, the ratio of areas gives the answer over all places of the other beetle "
        f"({first}{', ...' * (count > 5)}). Take their mean.",
    )


def _settled(step: Step, spec: Spec) -> Narration:
    return Narration(
        "Nothing in doubt",
        f"Wherever the premise lets the beetles be, the conclusion {'holds' if step.value else 'fails'}.",
    )


def _integral(step: Step, spec: Spec) -> Narration:
    both, premise = step.shown["chances"]
    return Narration(
        "Exact integration",
        "Integrate over all places of the beetles"
        + (
            "."
            if premise == 1
            else ", and divide the chance of both premise and conclusion by the premise's."
        ),
        [] if premise == 1 else [_quotient(both, premise)],
        detail=[
            "Green's theorem, once for each beetle, turns the integral over the rock into a sum over pairs "
            "of its edges. On each pair the integrand is a polynomial in pieces, so nothing is sampled."
        ],
    )


NARRATORS = {
    "sample-partial.beetle": _partial,
    "twins.beetles": _twins,
    "symmetry.rock": _symmetry,
    "symmetry.directions": _symmetry,
    "ignore.axis": _other_axis,
    "ratio.areas": _areas,
    "cases.rocks": _cases,
    "rules.settled": _settled,
    "eliminate.integral": _integral,
}
