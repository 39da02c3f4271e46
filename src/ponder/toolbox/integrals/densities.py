"""The opening of an argument: where the density comes from, and what weighs it."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

from ponder.core import model
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import ORDERS, TRUE, Call, Const, Expr, Var, conjuncts
from ponder.core.expressions.rewriting import ONE, call, equation
from ponder.core.model import Branch, Draw, Spec, jointly_drawn
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.closed_forms.integrands import (
    density_of,
    distribution_function,
    joint_density,
)
from ponder.inference.continuous.closed_forms.order_statistics import OrderStatistics
from ponder.inference.continuous.problems import CPD, Reading
from ponder.toolbox.families.notation import formula, ordinal, symbol, tidied
from ponder.toolbox.families.wording import variables
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.wording import listed, product, words

_MOST_NAMED = 4


def densities_told(setting: Setting) -> Iterator[Inline]:
    if setting.radii:
        yield _radii_told(setting)
    if setting.statistics:
        yield _statistics_told(setting.statistics)
    for point, region in setting.regions.items():
        text = "{} is uniform on {}, so its coordinates have the density {} there."
        yield words(text, symbol(point), phrase(str(region)), formula(Fraction(1, region.area)))
    joint = {name for cpd in setting.joints.values() for name in jointly_drawn(cpd)}
    told = {*joint, *setting.radii, *(f"{point}.{axis}" for point in setting.regions for axis in "xy")}
    cpds = dict(setting.problem.cpds)
    alike = grouped_by((name for name in cpds if name not in told), cpds.__getitem__)
    sentences = [_joint_told(name, cpd, setting) for name, cpd in setting.joints.items()]
    sentences += [_variables_told(names, cpd) for cpd, names in alike.items()]
    others = setting.joints, setting.regions, setting.radii.keys() & dict(setting.problem.cpds)
    if sum(map(len, (*alike.values(), *others))) + bool(setting.statistics) > 1:
        is_linked = any(cpd.parents for cpd in alike) or setting.joints
        start = "The" if is_linked else "They are independent, so the"
        sentences.append(f"{start} joint density is the product.")
    if sentences:
        yield listed(sentences, " ", " ")
    if read := {name: reading for name, reading in setting.read.items() if name not in joint}:
        yield "Weigh each point by the likelihood of what is known: ", _readings_told(read, setting.spec), "."
    if setting.foretold:
        yield "At each point, ", _readings_told(setting.foretold, setting.spec), "."


def _radii_told(setting: Setting) -> Inline:
    alike = grouped_by(setting.radii, lambda name: setting.radii[name][1])
    sentences: list[Inline] = []
    for radius, (name, *others) in alike.items():
        r, pi = symbol(name), m.Symbol("π")
        share = m.Multiplication([pi, r**2], "") / m.Multiplication([pi, formula(radius) ** 2])
        share = m.Relation(share, "=", formula(Sum.of(Var(name)) ** 2 / radius**2))
        text = (
            "The points within {} of the centre make up the share {} of the disc. That is the distribution "
            "function of {}, and its derivative is the density, {}."
        )
        rising = Draw("triangular", tuple(map(Const, (0, radius, radius))))
        sentences += [radius_told(name, setting), words(text, r, share, r, _density(rising, Var(name)))]
        if others:
            points = variables([setting.radii[other].names[0] for other in others], _MOST_NAMED)
            sentences.append(
                words("Likewise for {}, at the distance {}.", points, variables(others, _MOST_NAMED))
            )
    return listed(sentences, " ", " ")


def radius_told(name: str, setting: Setting) -> Inline:
    axes, radius = setting.radii[name]
    point = symbol(axes[0]) if len(axes) == 1 else m.Application("", list(map(symbol, axes)))
    is_drawn_so = len(axes) == 1 or jointly_drawn(setting.spec[axes[0]].cpd)
    start = "The point {} is uniform on " if is_drawn_so else "Given the premise, {} is uniform on "
    text = start + "a disc of radius {}. Let {} be its distance from the centre."
    return words(text, point, formula(radius), symbol(name))


def _joint_told(last: str, cpd: Draw, setting: Setting) -> Inline:
    names, own = jointly_drawn(cpd), setting.spec[last].cpd
    assert isinstance(own, Draw)
    start = words("The joint density of {} is {}.", listed(map(symbol, names)), _density(own, Var(last)))
    if not (known := [name for name in names if name in setting.sliced]):
        return start
    height = tidied(density_of(cpd, setting.read[last].value if last in known else Var(last)).formula)
    text = " At the known value of {} it is {}, and the conditional density is in proportion to that."
    return start, words(text, listed(map(symbol, known)), height)


def _variables_told(names: list[str], cpd: CPD) -> Inline:
    first = Var(names[0])
    given = (" given ", listed(map(symbol, cpd.parents))) if cpd.parents else ""
    others = (", and likewise for ", listed(map(symbol, names[1:]))) if names[1:] else ""
    return words("The density of {}{} is {}{}.", symbol(names[0]), given, _density(cpd, first), others)


def _density(cpd: CPD, value: Expr) -> Inline:
    if isinstance(cpd, Branch):
        sides = (_density(side, value) for side in (cpd.then, cpd.otherwise))
        return words("{} if {}, and otherwise {}", next(sides), phrase(cpd.condition), next(sides))
    assert isinstance(cpd, Draw)
    height, support, _ = density_of(cpd, value)
    scaling: Inline = ""
    if (own := model.density_of(cpd)) and own.is_proportional:
        scaling = words(" (the formula over its integral, {})", formula(cpd.parameters[-1 - own.member]))
    return tidied(height), (" for ", _range(support)) if conjuncts(support) else "", scaling


def _range(support: Expr) -> Inline:
    """0 ≤ x ≤ 1, rather than x ≥ 0 and x ≤ 1."""
    chains: list[tuple[m.Math, Expr]] = []
    for part in conjuncts(support):
        if type(part) is not Call or part.op not in ORDERS:
            return phrase(support)
        low, high = part.args if part.op[0] == "<" else part.args[::-1]
        start = chains.pop()[0] if chains and chains[-1][1] == low else formula(low)
        chains.append((m.Relation(start, "≤" if "=" in part.op else "<", formula(high)), high))
    return listed(chain for chain, _ in chains)


def _readings_told(readings: dict[str, Reading], spec: Spec) -> Inline:
    clauses = []
    for (cpd, value), names in grouped_by(readings, readings.__getitem__).items():
        is_truth = type(value) is Const and type(value.value) is bool
        findings = (
            equation(x, value == TRUE) if is_truth else Call("=", (x, value)) for x in map(Var, names)
        )
        noun = "density" if spec[names[0]].kind == "real" else "probability"
        verb = "each have" if names[1:] else "has"
        clauses.append((phrase(*findings), f" {verb} the {noun} ", _density(cpd, value)))
    return listed(clauses, "; ", "; ")


def place_told(rank: int, count: int) -> str:
    if rank in (1, count):
        return "the " + ("small" if rank == 1 else "larg") + ("est" if count > 2 else "er")
    return f"the {ordinal(rank)} smallest"


def _statistics_told(statistics: OrderStatistics) -> Inline:
    """The density of order statistics, from how the other variables must fall around them."""
    count, names = len(statistics.members), statistics.names
    (rank, name), marks = next(iter(names.items())), list(map(symbol, names.values()))
    below = distribution_function(statistics.draw, Var(name))
    height = tidied(joint_density(statistics).formula)
    places = listed(
        (mark, " be " if k == rank else " ", place_told(k, count)) for k, mark in zip(names, marks)
    )
    text = "Let {} of {}, which are independent and alike. Each is below {} with probability {}. "
    start = words(text, places, variables(statistics.members, _MOST_NAMED), marks[0], tidied(below))
    if len(names) == 1 and rank in (1, count):
        every = tidied(below if rank == count else call("-", ONE, below)) ** count
        so = "So" if rank == count else words("All are above it with probability {}, so", every)
        text = "{} the distribution function is {}, and its derivative is the density, {}."
        return start, words(text, so, every if rank == count else 1 - every, height)
    between = (("between ", listed(pair)) for pair in pairwise(marks))
    sides = [("below ", marks[0]), *between, ("above ", marks[-1])]
    others = ((f"{gap - 1} ", side) for gap, side in zip(statistics.gaps, sides) if gap > 1)
    ways: m.Math = m.Factorial(count)
    if divisors := [m.Factorial(gap - 1) for gap in statistics.gaps if gap > 2]:
        ways /= product(*divisors, sign="")
    text = "There must be {}, which can happen in {} ways. So the {}density is {}."
    places = listed([*(("one at ", mark) for mark in marks), *others])
    return start, words(text, places, ways, "joint " * (len(marks) > 1), height)
