"""A goal as the mean of a quantity over a few continuous variables."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from typing import TYPE_CHECKING

from ponder.core.expressions import Call, Const, Expr, Question, Var, conjoin, conjuncts, names_in
from ponder.core.expressions.rewriting import (
    ONE,
    ZERO,
    call,
    expand_definitions,
    fixed_value,
    parts_of,
    substitute,
)
from ponder.core.model import Branch, Defined, Draw, Spec, Variable, jointly_drawn
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.integrands import Integrand, density_of, integrand_of, weighed
from ponder.inference.continuous.closed_forms.order_statistics import OrderStatistics, order_statistics
from ponder.inference.continuous.closed_forms.points import (
    Radius,
    in_coordinates,
    in_radii,
    is_curved,
    regions_of,
    share_of_bounds,
)
from ponder.inference.continuous.problems import Declined, Problem, Reading, fixed_parameters, mapped_cpd
from ponder.inference.relevance import intervened
from ponder.toolbox.moves import Context

if TYPE_CHECKING:
    from ponder.core.regions import Region

_MOST_DEFINITIONS = 200


@dataclass
class Setting:
    """The `problem` has the premise, and as its only moment the quantity: for a probability, the chance of
    the conclusion given the variables. It is the `original` one after any change of variables.

    `read` are the readings that are known, and `foretold` those that the conclusion asks for. A point may
    have given way to one of the `radii`, or to coordinates that some conditions keep `inside` its region.
    """

    goal: Question
    spec: Spec
    original: Problem
    problem: Problem
    read: dict[str, Reading]
    foretold: dict[str, Reading]
    radii: dict[str, Radius] = field(default_factory=dict)
    regions: dict[str, Region] = field(default_factory=dict)
    inside: tuple[Expr, ...] = ()
    statistics: OrderStatistics | None = None

    @property
    def quantity(self) -> Expr:
        return self.problem.moments[0]

    @property
    def is_event(self) -> bool:
        """Whether the variables alone settle the conclusion."""
        return self.goal.kind == "probability" and not self.foretold

    @property
    def has_premise(self) -> bool:
        """Whether the premise rules out a part of the variables' range."""
        return len(self.problem.conditions) > len(self.inside)

    @property
    def joints(self) -> dict[str, Draw]:
        """Each joint density, under the name of its last variable."""
        cpds = [*self.problem.cpds, *((name, reading.cpd) for name, reading in self.read.items())]
        return {n: cpd for n, cpd in cpds if isinstance(cpd, Draw) and jointly_drawn(cpd)[-1:] == (n,)}

    @property
    def sliced(self) -> list[str]:
        """The variables of joint densities whose values are known."""
        unknown = dict(self.original.cpds)
        return [name for cpd in self.joints.values() for name in jointly_drawn(cpd) if name not in unknown]

    @property
    def is_conditional(self) -> bool:
        return self.has_premise or bool(self.problem.readings or self.sliced)

    @cached_property
    def integrand(self) -> Integrand:
        spans, weight = integrand_of(self.problem, self.statistics)
        for region in self.regions.values():
            weight = call("*", weight, Const(1 / share_of_bounds(region)))
        return Integrand(spans, weight)

    @property
    def is_uniform(self) -> bool:
        """Whether the variables are independent uniforms."""
        cpds = [cpd for _, cpd in self.problem.cpds]
        are_flat = all(isinstance(c, Draw) and c.family == "uniform" and fixed_parameters(c) for c in cpds)
        return are_flat and not self.statistics and not self.problem.readings

    def fresh_names(self, *letters: str) -> Iterator[str]:
        """Names for new variables."""
        taken = {name.partition("[")[0] for name in (*self.spec.by_name, *dict(self.problem.cpds))}
        return (name for name in chain(letters, (f"{letters[0]}{n}" for n in count(1))) if name not in taken)


def setting_of(goal: Question, context: Context) -> Setting:
    spec = context.spec
    locality, outside = context.locate(goal), intervened(spec, goal.premise)
    known = {n: v for n, v in locality.known.items() if n in outside or n not in spec.definitions}

    def written_out(expression: Expr) -> Expr:
        whole = expand_definitions(expression, spec.definitions, most=_MOST_DEFINITIONS, known=known)
        return substitute(whole, {})

    if any(jointly_drawn(spec[name].cpd) for name in outside):
        raise NotApplicable("a variable of a joint density is set from outside")
    target = written_out(goal.targets[0])
    fixed = {part: fixed_value(part) for part in conjuncts(target) if goal.kind == "probability"}
    asked = {
        own[0]: (p, own[1]) for p, own in fixed.items() if own and spec[own[0]].kind in ("finite", "count")
    }
    cpds, readings, conditions, foretold = [], {}, list[Expr](), {}
    for part in locality.parts:
        if isinstance(part, Expr):
            conditions += conjuncts(written_out(part))
        elif isinstance(part, Variable) and isinstance(part.cpd, (Draw, Branch)):
            cpd = mapped_cpd(part.cpd, written_out)
            if part.name in known:
                readings[part.name] = Reading(cpd, Const(known[part.name]))
            elif part.name in asked:
                foretold[part.name] = Reading(cpd, Const(asked[part.name][1]))
            else:
                cpds.append((part.name, cpd))
        elif not (isinstance(part, Variable) and isinstance(part.cpd, Defined)):
            raise NotApplicable("the answer depends on a discrete variable whose value is not known")
    if goal.kind == "probability":
        settled = [asked[name][0] for name in foretold]
        chance = weighed(list(foretold.values()), ONE)
        target = call("if", conjoin(part for part in fixed if part not in settled), chance, ZERO)
    problem = Problem(tuple(cpds), tuple(readings.values()), tuple(conditions), (), (target,))
    continuous = {name for name, _ in cpds if spec[name].kind in ("real", "point")}
    if not cpds or not continuous >= {*names_in(*problem.expressions()), *dict(cpds)}:
        raise NotApplicable("it needs every unknown that bears on the answer to be continuous")
    setting = Setting(goal, spec, problem, problem, readings, foretold)
    _place_points(setting)
    _rank(setting)
    return setting


def _place_points(setting: Setting) -> None:
    is_straight = not any(map(is_curved, parts_of(*setting.problem.expressions())))
    if regions_of(setting.problem) and setting.goal.kind == "probability" and is_straight:
        raise Declined  # the methods for ponds have more to say
    fresh = setting.fresh_names("r")
    if len(regions_of(setting.problem)) > 1:
        next(fresh)  # they are numbered
    for problem in (setting.problem, *_flat_joints(setting)):
        found = in_radii(problem, lambda axes: _name_of_distance(axes[0], setting) or next(fresh))
        if found.radii and Draw("line", ()) not in dict(found.problem.cpds).values():
            setting.problem, setting.radii = found.problem, found.radii
            break
    setting.regions = regions_of(setting.problem)
    for name, region in setting.regions.items():
        problem, inside = in_coordinates(setting.problem, name, region)
        setting.problem = problem._replace(conditions=(*conjuncts(inside), *problem.conditions))
        setting.inside += conjuncts(inside)


def _flat_joints(setting: Setting) -> Iterator[Problem]:
    """The problem with a constant joint density as the plane under the condition of its support."""
    for last, cpd in setting.joints.items():
        height, support, _ = density_of(cpd, Var(last))
        if not names_in(height) and not setting.sliced:
            left = setting.problem.without(*jointly_drawn(cpd))
            lines = dict.fromkeys(jointly_drawn(cpd), Draw("line", ()))
            yield left._replace(cpds=(*lines.items(), *left.cpds), conditions=(support, *left.conditions))


def _name_of_distance(point: str, setting: Setting) -> str | None:
    """The model's own name for a point's distance from the centre of its region."""
    if (region := regions_of(setting.problem).get(point)) is None:
        return None
    ends = Var(point), Const(region.centre)
    distances = Call("distance", ends), Call("distance", ends[::-1])
    return next((name for name, body in setting.spec.definitions.items() if body in distances), None)


def _rank(setting: Setting) -> None:
    """Two variables make a picture, so they stay as they are unless only one statistic matters."""
    with suppress(Declined):
        ranks = list(order_statistics(setting.problem, "#{}".format, fewest=2).names)
        fresh = setting.fresh_names("t", "s", "r", "v", "w")
        letters = sorted(next(fresh) for _ in ranks) if len(ranks) < 4 else [next(fresh) for _ in ranks]
        found = order_statistics(setting.problem, dict(zip(ranks, letters)).__getitem__, fewest=2)
        is_one_mean = len(ranks) == 1 and not found.problem.cpds and setting.goal.kind == "expectation"
        if len(found.members) > 2 or is_one_mean:
            setting.statistics, setting.problem = found, found.problem
