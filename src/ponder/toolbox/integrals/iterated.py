"""An integral with its limits and its integrand, worked from the inside out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Details, Equation, Figure, Grid, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, names_in
from ponder.core.expressions.polynomials import Formula, in_powers, linear
from ponder.core.expressions.rewriting import ONE, call, parts_of, substitute
from ponder.core.model import Spec
from ponder.inference.continuous.closed_forms.cylinders import Cell, Decomposition
from ponder.inference.continuous.closed_forms.elementary import Sum, total
from ponder.inference.continuous.closed_forms.integrands import OUT_OF_RANGE, Integrand
from ponder.inference.continuous.closed_forms.iterated import Piece, orders, piece_over, require_mean
from ponder.inference.continuous.closed_forms.zeros import Span
from ponder.inference.continuous.problems import Declined
from ponder.toolbox.families.notation import added, amount_of, formula, legible, stretch, symbol, tidied
from ponder.toolbox.families.wording import side_by_side
from ponder.toolbox.integrals.densities import densities_told
from ponder.toolbox.integrals.pictures import draw_integral, figure
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.wording import listed, words

_TITLES = {1: "Integral", 2: "Double integral", 3: "Triple integral"}
_MOST_PIECES, _MOST_WORKED, _MOST_IN_A_LINE = 12, 3, 2
_MEANS = {
    "exact": "from the distributions' own formulas",
    "numerical": "numerically",
    "estimate": "by sampling",
}


class Integral(NamedTuple):
    """That of a quantity times a weight, as a sum over cells."""

    spans: dict[str, Span]
    pieces: list[Piece]
    is_rounded: bool

    @property
    def value(self) -> Sum | None:
        values = [value for piece in self.pieces if (value := piece.value) is not None]
        return total(values) if len(values) == len(self.pieces) and not self.is_rounded else None

    @property
    def cells(self) -> list[Cell]:
        return [piece.cell for piece in self.pieces]

    @property
    def difficulty(self) -> tuple[bool, int, int]:
        formulas = (stage.antiderivative for piece in self.pieces for stage in piece.stages)
        return self.value is None, len(self.pieces), sum(len(str(each.expression)) for each in formulas) // 25


def integral_of(quantity: Expr, integrand: Integrand, spans: dict[str, Span]) -> Integral:
    found = Decomposition(spans, [Call("*", (integrand.weight, quantity)), quantity], may_round=True)
    if len(found.cells) > _MOST_PIECES or OUT_OF_RANGE in parts_of(*(cell.values[0] for cell in found.cells)):
        raise Declined
    has_floats = any(
        type(getattr(part, "value", 0)) is float for part in parts_of(integrand.weight, quantity)
    )
    pieces = [piece_over(cell, ONE, spans) for cell in found.cells]
    return Integral(spans, pieces, found.is_rounded or has_floats)


def easiest(quantity: Expr, integrand: Integrand) -> Integral:
    """In the order of integration that has a closed form, the fewest pieces and the shortest formulas."""
    found = []
    for spans in orders(integrand):
        with suppress(Declined):
            found.append(integral_of(quantity, integrand, spans))
            if len(spans) > 2 and found[-1].difficulty < (False, 2):
                break
    if not found:
        raise Declined
    return min(found, key=lambda integral: integral.difficulty)


def moves(setting: Setting, context: Context) -> Iterator[Finish]:
    goal, integrand, quantity, change = setting.goal, setting.integrand, setting.quantity, None
    if goal.kind == "density":
        change = _solved_for(setting)
        name, value, slope = change
        weight = call("/", substitute(integrand.weight, {name: value}), slope)
        spans = {other: span for other, span in integrand.spans.items() if other != name}
        integrand, quantity = Integrand(spans, weight), ONE
    if not integrand.spans:
        raise Declined
    top = easiest(quantity, integrand)
    whole = easiest(ONE, setting.integrand) if setting.is_conditional else None
    if not whole and OUT_OF_RANGE in parts_of(setting.integrand.weight):
        easiest(ONE, setting.integrand)  # it declines if a parameter can be out of range
    value_of_top, value_of_whole = top.value, whole.value if whole else Sum.of(1)
    if goal.kind == "expectation" and value_of_top is not None:
        require_mean([quantity], integrand)
    rule = IteratedIntegral(setting, top, whole, change)

    def work() -> Step:
        if value_of_top is None or not value_of_whole:
            solution = context.solve(goal)
            return Step(rule, goal, solution.amount(), kind=solution.kind, interval=solution.interval)
        return Step(rule, goal, amount_of(value_of_top.number / value_of_whole.number))

    yield Finish(work, _effort(setting, top, context), len(top.pieces))


def _effort(setting: Setting, integral: Integral, context: Context) -> float:
    """More than that of a named distribution's own formula, where there is one."""
    statistics, spans = setting.statistics, setting.integrand.spans.values()
    if len(context.locate(setting.goal).parts) == 1:
        return 0.95  # reading off a lone distribution costs 1, and says nothing
    is_only_ranked = statistics and statistics.draw.family == "uniform" and not setting.problem.cpds
    if is_only_ranked and integral.value is not None and (len(spans) > 1 or not setting.is_event):
        return 1.05  # the symmetry is already used, and to look for more of it is slow
    is_plain = not setting.read and not any(isinstance(end, float) for span in spans for end in span)
    return (3 if is_plain else 6) + 0.3 * len(integral.pieces) + 3 * (integral.value is None)


def _solved_for(setting: Setting) -> tuple[str, Expr, Expr]:
    """For a density: the variable that its equation fixes, the value, and the slope that divides it."""
    gap = Call("-", setting.quantity.operands)
    for name in reversed(setting.integrand.spans):
        match in_powers(gap, name):
            case [rest, Formula(expression=Const(number=slope))] if slope:
                return name, Sum.of((rest / -slope).expression).expression, call("abs", Const(slope))
    raise Declined


class _Term(m.Integral):
    """Its differential closes it, so it needs no brackets in a sum."""

    binding = m.PRODUCT


def _nested(integrand: Math, cell: Cell, count: int) -> Math:
    """Under the integral signs of the outermost so many variables."""
    for name, low, high in reversed(cell.limits[:count]):
        variable = symbol(name) if len(name) == 1 and name != "d" else m.Application("", [symbol(name)])
        integrand = _Term(integrand, variable, formula(low), formula(high))
    return integrand


def _lines(piece: Piece) -> list[Math]:
    """The integral, then for each variable the antiderivative and what it comes to."""
    count = len(piece.cell.limits)
    lines, integrand = [_nested(tidied(piece.integrand), piece.cell, count)], piece.integrand
    for done, ((name, low, high), antiderivative, result) in enumerate(piece.stages, 1):
        if name in Sum.of(integrand).names or done == count:
            bracket = m.Evaluation(formula(antiderivative), formula(low), formula(high))
            lines.append(_nested(bracket, piece.cell, count - done))
        lines.append(_nested(formula(result), piece.cell, count - done))
        integrand = result.expression
    return lines


def _worked(integral: Integral, letter: str) -> tuple[list[Block], list[Math]]:
    """The calculation of each piece that needs one of its own, and then that of the sum."""
    columns = [_lines(piece) for piece in integral.pieces]
    if integral.is_rounded:
        return [], [added([column[0] for column in columns])]
    value = [] if integral.value is None else [formula(integral.value)]
    if len(columns) <= 1 or (len(columns) <= _MOST_IN_A_LINE and len(integral.spans) == 1):
        rows = side_by_side(lambda *terms: added(terms), *columns) if columns else [added([])]
        return [], legible([*rows, *value])
    names: list[Math] = [m.Symbol(letter, place) for place in range(1, len(columns) + 1)]
    blocks: list[Block] = [_equation(name, legible(column)) for name, column in zip(names, columns)]
    if len(columns) > _MOST_WORKED:
        cells = [[name, column[0], column[-1]] for name, column in zip(names, columns)]
        blocks = [Grid(["piece", "integral", "value"], cells), Details(blocks)]
    values = [added([column[-1] for column in columns])] if value else []
    return blocks, legible([added(names), *values, *value])


def _equation(left: Math, lines: Sequence[Math]) -> Equation:
    return Equation(left, [("=", line) for line in lines])


def _regions(cells: Sequence[Cell]) -> Inline:
    return listed((listed(map(stretch, cell.limits)) for cell in cells), "; or ", "; or ")


@dataclass
class IteratedIntegral(Rule):
    """E(g | E) = ∫ g f over E / ∫ f over E, where f is the density. For a probability, g is 1 or 0."""

    name = "integrate.iterated"
    setting: Setting
    top: Integral
    whole: Integral | None
    change: tuple[str, Expr, Expr] | None

    def narrate(self, step: Step, spec: Spec) -> Narration:
        setting, top, whole = self.setting, self.top, self.whole
        letter, divisor = next(setting.fresh_names("I", "J")), next(setting.fresh_names("Z", "W"))
        pieces, working = _worked(top, letter)
        blocks = [*densities_told(setting), self._aim(), self._figure(), *pieces]
        if whole:
            parts, lines = _worked(whole, divisor)
            blocks += [_equation(m.Symbol(letter), working), self._division(whole), *parts]
            blocks.append(_equation(m.Symbol(divisor), lines))
            working = [m.Symbol(letter) / m.Symbol(divisor)]
            if top.value is not None and whole.value:
                working.append(formula(top.value) / formula(whole.value))
                working += [formula(top.value / whole.value)] * (len(whole.value.terms) == 1)
        if top.value is None or (whole and whole.value is None):
            is_rounded = top.is_rounded or (whole and whole.is_rounded)
            lack = (
                "Some limits or constants have no formula"
                if is_rounded
                else "No short antiderivative is found"
            )
            blocks.append(f"{lack}, so the value is worked out {_MEANS[step.kind]}.")
        title = "Area under a curve" if self._is_area else _TITLES[len(top.spans)]
        return Narration(title, *blocks, working=working)

    @property
    def _is_area(self) -> bool:
        """Whether the density is constant, and a curve bounds the region."""
        sides = (side for cell in self.top.cells for side in cell.limits[-1][1:] if isinstance(side, Sum))
        is_curved = any(linear(side.expression) is None for side in sides)
        return len(self.top.spans) == 2 and self.setting.is_uniform and self.setting.is_event and is_curved

    def _aim(self) -> Inline:
        setting, cells = self.setting, self.top.cells
        target = phrase(setting.goal.targets[0])
        holds = target, " and the premise hold" if setting.has_premise else " holds"
        if self.change:
            name, value, slope = self.change
            scaling = words(", divide by the slope {},", formula(slope)) if slope != ONE else ""
            put, others = m.Relation(symbol(name), "=", formula(value)), listed(map(symbol, self.top.spans))
            ending = ("above 0 where ", _regions(cells)) if cells else "0 throughout"
            text = "Put {} in the joint density{} and integrate over {}. It is {}."
            return words(text, put, scaling, others, ending)
        if not cells:
            return (holds, " nowhere in that range.") if setting.is_event else (target, " is 0 throughout.")
        if len(cells) > _MOST_WORKED and not setting.foretold:
            start = (holds, " on") if setting.is_event else (target, " has one formula on each of")
            return start, f" {len(cells)} pieces. Integrate over each, between its own limits."
        if setting.is_event:
            area = "The density is constant, so the integral measures this area."
            how = area if self._is_area else "Integrate the density over that region."
            return words("{} where {}. {}", holds, _regions(cells), how)
        if setting.foretold:
            return "Integrate that times the density", (" where ", _regions(cells)) * setting.has_premise, "."
        values = [tidied(cell.values[1]) for cell in cells]
        if len(set(map(str, values))) > 1:
            cases = (words("{} where {}", value, _regions([cell])) for value, cell in zip(values, cells))
            return "Here ", target, " is ", listed(cases, "; and ", "; "), ". Integrate it times the density."
        is_partial = setting.has_premise or setting.quantity != cells[0].values[1]
        where = (" where ", _regions(cells)) if is_partial else ""
        is_defined = not setting.spec.definitions.keys().isdisjoint(names_in(*setting.goal.targets))
        if not (setting.radii or setting.statistics or is_defined) and setting.quantity == cells[0].values[1]:
            return words("Integrate {} times the density{}.", target, where)
        return words("Here {} is {}{}. Integrate it times the density.", target, values[0], where)

    def _division(self, whole: Integral) -> Inline:
        total = "the total weight of the premise" if self.setting.read else "the probability of the premise"
        if self.setting.sliced and not self.setting.has_premise:
            total = "the marginal density at the known value"
        where = (
            (", which holds where ", _regions(whole.cells))
            if self.setting.has_premise and whole.cells
            else ""
        )
        return f"Divide by {total}", where, "."

    def _figure(self) -> Figure | None:
        setting, (spans, _, _) = self.setting, self.top
        if len(spans) > 2 or self.change or not (setting.is_event or setting.has_premise):
            return None
        return figure(partial(draw_integral, setting, spans, self.top.cells))
