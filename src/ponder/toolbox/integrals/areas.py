"""Geometric probability: with uniforms, a probability is a share of a length or of an area."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid, Inline, plain
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Point, Rational, conjoin, negate
from ponder.core.expressions.polynomials import linear
from ponder.core.expressions.rewriting import ONE, call
from ponder.core.model import Spec
from ponder.core.numbers.rationals import magnitude
from ponder.core.regions import Region, box, polygon, union
from ponder.inference.continuous.closed_forms.cylinders import Cell, Decomposition, height
from ponder.inference.continuous.closed_forms.elementary import Sum, total
from ponder.inference.continuous.problems import Declined
from ponder.toolbox.families.notation import added, amount_of, formula, stretch, symbol
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.integrals.densities import radius_told
from ponder.toolbox.integrals.pictures import ASKED, GIVEN, NEITHER, Plot, ends_of, figure, key_of
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.wording import listed, words

_MOST_SHAPES = 12
_BASE = " with base {} and height {}"
_COUNTS = ("a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")


def moves(setting: Setting, context: Context) -> Iterator[Finish]:
    count, goal = len(setting.problem.cpds), setting.goal
    is_radial = count == 1 and bool(setting.radii) and not setting.problem.readings
    is_flat = (setting.is_uniform or is_radial) and not (setting.foretold or setting.regions)
    if goal.kind == "density" or not is_flat or count > 2 or (count == 1 and not setting.is_event):
        return
    rule: Lengths | Areas | Centroids
    if count == 1:
        rule, effort = Lengths(setting), 0.8
    else:
        rule, effort = (Areas(setting), 1.9) if setting.is_event else (Centroids(setting), 2.5)
    yield Finish(lambda: Step(rule, goal, rule.value), effort)


def _cells(setting: Setting, quantity: Expr) -> list[Cell]:
    """Where the premise holds and the quantity is not 0."""
    return Decomposition(setting.integrand.spans, [Call("*", (setting.integrand.weight, quantity))]).cells


def _length(cell: Cell, power: int) -> Sum:
    _, low, high = cell.limits[0]
    assert isinstance(low, Sum) and isinstance(high, Sum)
    return high**power - low**power


class Lengths(Rule):
    """P(A | E) = the length of A and E / the length of E. For a distance within a disc, areas of rings."""

    name = "integrate.lengths"

    def __init__(self, setting: Setting) -> None:
        self.setting, self.power = setting, 1 + bool(setting.radii)
        self.parts = [_cells(setting, quantity) for quantity in (setting.quantity, ONE)]
        self.sizes = [total(_length(cell, self.power) for cell in cells) for cells in self.parts]
        if not self.sizes[1]:
            raise Declined
        self.value = amount_of(self.sizes[0].number / self.sizes[1].number)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        setting, (asked, given) = self.setting, self.parts
        ((name, (low, high)),) = setting.integrand.spans.items()
        text = "{} is uniform from {} to {}, so probability is in proportion to length. "
        start = words(text, symbol(name), formula(low), formula(high))
        if setting.radii:
            start = radius_told(name, setting), " Probability is in proportion to area. "
        premise = ("The premise holds where ", self._where(given), ". Within that, ") * setting.has_premise
        holds = words(" holds where {}.", self._where(asked)) if asked else " holds on no stretch."
        top, bottom = (added(list(map(self._size, cells))) for cells in self.parts)
        if len(asked) > 1 and not setting.radii:
            sizes = ((self._size(cell), cell.limits[0].low) for cell in asked)
            top = m.Addition([m.Application("", [size]) if low else size for size, low in sizes])
        is_whole = self.sizes[1].rational == 1 and not setting.radii
        working = [top] if is_whole else [top / bottom, formula(self.sizes[0]) / formula(self.sizes[1])]
        reason = start, premise, phrase(step.question.targets[0]), holds
        return Narration("Areas" if setting.radii else "Lengths", reason, figure(self._draw), working=working)

    def _where(self, cells: list[Cell]) -> Inline:
        return listed((stretch(cell.limits[0]) for cell in cells), " or ")

    def _size(self, cell: Cell) -> Math:
        _, low, high = cell.limits[0]
        upper, lower = (formula(end) ** 2 if self.power == 2 else formula(end) for end in (high, low))
        size = upper - lower if low else upper
        return m.Symbol("π") * size if self.power == 2 else size

    def _draw(self) -> str:
        ((name, (low, high)),) = self.setting.integrand.spans.items()
        ends = float(low), float(high)
        layers = [(GIVEN, self.parts[1])] * self.setting.is_conditional + [(ASKED, self.parts[0])]
        spans = [(NEITHER, ends)]
        for shade, cells in layers:
            spans += [(shade, (height(c.limits[0].low, {}), height(c.limits[0].high, {}))) for c in cells]
        if self.power == 2:
            plot = Plot((-ends[1], ends[1]), (-ends[1], ends[1]), 180, 180)
            turns = [cmath.rect(1, math.tau * step / 72) for step in range(72)]
            for shade, radii in spans:
                plot.shape(([(r * z.real, r * z.imag) for z in turns] for r in radii if r), shade)
            plot.dot((0, 0))
        else:
            plot = Plot(ends, (0, 1), 300, 16)
            for shade, (start, end) in spans:
                plot.shape([[(start, 0), (end, 0), (end, 1), (start, 1)]], shade)
        inner = ends_of([*self.parts[0], *self.parts[1]], 0)
        plot.axis(name, [Sum.of(Const(low)), Sum.of(Const(high)), *inner])
        plot.key = key_of(self.setting, [shade for shade, _ in layers])
        return plot.svg()


def _polygon(cell: Cell) -> Region:
    """It declines unless the sides are straight and the corners rational."""
    (name, *across), (_, low, high) = cell.limits
    corners: list[Point] = []
    for side, ends in ((low, across), (high, across[::-1])):
        for end in ends:
            if isinstance(side, float) or isinstance(end, float) or side.as_polynomial(name, 1) is None:
                raise Declined
            x, y = end.rational, Sum.of(side, {name: end}).rational
            if x is None or y is None:
                raise Declined
            corners.append((x, y))
    return polygon(*dict.fromkeys(corners))


class Shape(NamedTuple):
    """A polygon by its kind and its measures, and its area by the formula for that kind."""

    region: Region
    noun: str
    measures: Inline
    area: Math


def _shape(region: Region) -> Shape | None:
    if len(region.rings) > 1:
        return None
    ring, (west, south, east, north) = region.rings[0], region.bounds
    extents = numeral(east - west), numeral(north - south)
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in zip(ring, (*ring[1:], ring[0]))]
    level, upright = (
        [numeral(magnitude(step[axis])) for step in steps if not step[1 - axis]] for axis in (0, 1)
    )
    is_square = east - west == north - south
    product = extents[0] ** 2 if is_square else extents[0] * extents[1]
    if len(ring) == 4 and len(level) == len(upright) == 2:
        measures = words(" of side {}", extents[0]) if is_square else words(" of {} by {}", *extents)
        return Shape(region, "square" if is_square else "rectangle", measures, product)
    if len(ring) == 3 and level and upright:
        return Shape(region, "triangle", (" with legs ", listed(extents[: 2 - is_square])), product / 2)
    for sides, across in ((level, extents[1]), (upright, extents[0])):
        if sides and len(ring) == 3:
            return Shape(region, "triangle", words(_BASE, sides[0], across), sides[0] * across / 2)
        if len(ring) == 4 and len(sides) == 2 and str(sides[0]) == str(sides[1]):
            return Shape(region, "parallelogram", words(_BASE, sides[0], across), sides[0] * across)
        if len(ring) == 4 and len(sides) == 2:
            measures = " with parallel sides ", listed(sides), " and height ", across
            return Shape(region, "trapezium", measures, (sides[0] + sides[1]) / 2 * across)
    return None


def _shapes(cells: Sequence[Cell]) -> list[Shape]:
    """Each connected part whole, if it has a name, and otherwise in the strips of its cells."""
    strips = list(map(_polygon, cells))
    found: list[Shape] = []
    for part in union(*strips).parts if strips else ():
        own = [part] if _shape(part) else [strip for strip in strips if part.contains(strip.centroid)]
        found += filter(None, map(_shape, own))
    if len(found) > _MOST_SHAPES or sum(shape.region.area for shape in found) != sum(s.area for s in strips):
        raise Declined
    return found


def _kinds(shapes: Sequence[Shape]) -> list[list[Shape]]:
    return list(grouped_by(shapes, lambda shape: shape.noun + plain(shape.measures)).values())


def _described(shapes: Sequence[Shape]) -> Inline:
    kinds = [(len(kind), kind[0]) for kind in _kinds(shapes)]
    return listed(((f"{_COUNTS[n - 1]} {s.noun}{'s' * (n > 1)}", s.measures) for n, s in kinds), ", and ")


def _terms(shapes: Sequence[Shape]) -> list[Math]:
    return [len(kind) * kind[0].area if kind[1:] else kind[0].area for kind in _kinds(shapes)]


def _clumsiness(shapes: Sequence[Shape]) -> float:
    return sum(1 + (kind[0].noun == "trapezium") / 2 + len(kind) / 10 for kind in _kinds(shapes))


def _size(shapes: Sequence[Shape]) -> Rational:
    return sum(shape.region.area for shape in shapes)


class PlaneRule(Rule):
    """Two independent uniforms are a point that is uniform on the `whole` rectangle."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.names = setting, list(setting.integrand.spans)
        (west, east), (south, north) = ends = list(setting.integrand.spans.values())
        if not all(isinstance(end, (int, Fraction)) for span in ends for end in span):
            raise Declined
        self.whole = list(filter(None, [_shape(box((west, south), (east, north)))]))

    def opening(self) -> Inline:
        point = m.Application("", list(map(symbol, self.names)))
        return "The point ", point, " is uniform on ", _described(self.whole)

    def plot(self) -> Plot:
        west, south, east, north = map(float, self.whole[0].region.bounds)
        aspect = min(max((north - south) / (east - west), 0.5), 1.2)
        plot = Plot((west, east), (south, north), 220, 220 * aspect)
        plot.shape(_rings(self.whole[0].region), NEITHER)
        return plot

    def finished(self, plot: Plot, regions: Sequence[Region]) -> str:
        rings = (ring for region in (self.whole[0].region, *regions) for ring in region.rings)
        corners = [corner for ring in rings for corner in ring]
        for axis, name in enumerate(self.names):
            plot.axis(name, [Sum.of(corner[axis]) for corner in corners], is_upright=bool(axis))
        return plot.svg()


def _rings(region: Region) -> list[list[tuple[float, float]]]:
    return [[(float(x), float(y)) for x, y in ring] for ring in region.rings]


class Areas(PlaneRule):
    """P(A | E) = the area of A and E / the area of E"""

    name = "integrate.areas"

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.holds, self.fails, self.given = (
            _shapes(_cells(setting, quantity))
            for quantity in (setting.quantity, call("-", ONE, setting.quantity), ONE)
        )
        denied = setting.problem._replace(conditions=(negate(conjoin(setting.problem.conditions)),))
        self.excluded = _shapes(_cells(replace(setting, problem=denied), ONE))
        if not self.given:
            raise Declined
        self.value = Fraction(_size(self.holds), _size(self.given))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        target, whole = phrase(step.question.targets[0]), _terms(self.whole)[0]
        text: list[Inline] = [self.opening(), ", so probability is in proportion to area. "]
        if self.excluded and _clumsiness(self.excluded) < _clumsiness(self.given):
            text += ["The premise rules out ", _described(self.excluded), ". In what is left, "]
            whole = m.Addition([whole, *(-term for term in _terms(self.excluded))])
        elif self.excluded:
            text += ["The premise leaves ", _described(self.given), ". Within that, "]
            whole = added(_terms(self.given))
        is_opposite = _clumsiness(self.fails) < _clumsiness(self.holds)
        shapes = self.fails if is_opposite else self.holds
        verb = "fails" if is_opposite else "holds"
        text += [target, f" {verb} in ", _described(shapes) if shapes else "no part that has any area", "."]
        part, size = added(_terms(shapes)), numeral(_size(shapes))
        shares = [part, size] if (given := _size(self.given)) == 1 else [part / whole, size / numeral(given)]
        working = [1 - share if is_opposite else share for share in shares]
        return Narration("Areas", tuple(text), figure(partial(self._draw, shapes)), working=working)

    def _draw(self, measured: list[Shape]) -> str:
        plot, layers = self.plot(), [(GIVEN, self.given)] * bool(self.excluded) + [(ASKED, self.holds)]
        for shade, shapes in layers:
            if shapes:
                regions = [shape.region for shape in shapes]
                for region in regions if shapes is measured else [union(*regions)]:
                    plot.shape(_rings(region), shade)
        plot.key = key_of(self.setting, [shade for shade, _ in layers])
        return self.finished(plot, [shape.region for shape in (*measured, *self.given)])


class Centroids(PlaneRule):
    """Over a piece on which a quantity is linear, its mean is its value at the centroid."""

    name = "integrate.centroids"

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        strips: dict[Sum, list[Region]] = {}
        spans, weight = setting.integrand
        for cell in Decomposition(spans, [weight, setting.quantity]).cells:
            form = linear(cell.values[1])
            if form is None or not all(isinstance(c, (int, Fraction)) for c in form.values()):
                raise Declined
            strips.setdefault(Sum.of(cell.values[1]), []).append(_polygon(cell))
        self.pieces = [(part, form) for form, regions in strips.items() for part in union(*regions).parts]
        if not 0 < len(self.pieces) <= _MOST_SHAPES or (len(self.pieces) == 1 and not setting.is_conditional):
            raise Declined
        self.means = [
            Sum.of(form, dict(zip(self.names, map(Sum.of, part.centroid)))).rational or 0
            for part, form in self.pieces
        ]
        self.area = sum(part.area for part, _ in self.pieces)
        self.shares = [Fraction(part.area, self.area) for part, _ in self.pieces]
        self.value = Fraction(sum(share * mean for share, mean in zip(self.shares, self.means)))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        target, count = phrase(step.question.targets[0]), len(self.pieces)
        left = ", and so on the part of it that the premise leaves" * self.setting.is_conditional
        where = "there" if count == 1 else f"on each of {_COUNTS[count - 1]} pieces"
        over = "over a piece " * (count > 1)
        ending = f" is linear {where}, so its mean {over}is its value at the centroid."
        rows: list[list[Inline]] = []
        for (part, form), share, mean in zip(self.pieces, self.shares, self.means):
            corners = listed(map(_place, part.rings[0]), ", ")
            rows.append([formula(form), corners, numeral(share), _place(part.centroid), numeral(mean)])
        table = Grid(["formula", "corners", "share of area", "centroid", "value there"], rows)
        terms = [numeral(share) * numeral(mean) for share, mean in zip(self.shares, self.means)]
        text, working = (self.opening(), f"{left}. ", target, ending), [added(terms)] * (count > 1)
        return Narration("Areas and centroids", text, figure(self._draw), table, working=working)

    def _draw(self) -> str:
        plot = self.plot()
        for part, _ in self.pieces:
            plot.shape(_rings(part), ASKED)
        for part, form in self.pieces:
            x, y = map(float, part.centroid)
            plot.dot((x, y))
            plot.label(str(formula(form)), (x, y))
        return self.finished(plot, [part for part, _ in self.pieces])


def _place(point: Point) -> Math:
    return m.Application("", list(map(numeral, point)))
