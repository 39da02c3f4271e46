"""Changes of variables that leave fewer, or plainer, ones to integrate over."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

from ponder.checker.conditioned_model import ConditionedModel, drawn_cpd
from ponder.checker.integrals.exact import drawn_weight, pieces, polynomial_density
from ponder.checker.integrals.formulas import ONE, ZERO, add, exp, make, minus, over, times, translate
from ponder.checker.integrals.integrands import Factor, Values
from ponder.checker.integrals.iterated import integral, integrand_of
from ponder.checker.integrals.polynomials import NotPolynomial, Ring, less, plus, scaled
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import (
    ORDERS,
    Call,
    Const,
    Expr,
    Premise,
    Question,
    Var,
    conjoin,
    conjuncts,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import expand_definitions, parts_of
from ponder.core.model import Branch, Defined, Draw, Spec, Variable, density_of, jointly_drawn
from ponder.core.model.parts import expressions_of
from ponder.core.regions import Region

_MOST_DEFINITIONS, _FEWEST_RANKED = 1_000, 3
_VAST = 10**9
_FLIPPED = {"<": ">", ">": "<"}


def unweighed(values: Values) -> Expr:
    return ONE


class Changed(NamedTuple):
    """A model with no definitions or observations. Its worlds also weigh a `factor`, up to a constant."""

    spec: Spec
    question: Question
    factor: Factor = unweighed

    def expressions(self) -> list[Expr]:
        parameters = (
            part for v in self.spec.variables if (cpd := drawn_cpd(v)) for part in expressions_of(cpd)
        )
        return [*self.question.targets, *self.question.premise.findings, *parameters]

    def mapped(self, change: Callable[[Expr], Expr]) -> Changed:
        def cpd_of(cpd: Draw | Branch) -> Draw | Branch:
            if isinstance(cpd, Branch):
                return Branch(change(cpd.condition), cpd_of(cpd.then), cpd_of(cpd.otherwise))
            return Draw(cpd.family, tuple(map(change, cpd.parameters)))

        kind, targets, premise = self.question
        variables = (replace(v, cpd=cpd_of(c)) if (c := drawn_cpd(v)) else v for v in self.spec.variables)
        findings = conjuncts(change(conjoin(premise.findings)))
        question = Question(kind, tuple(map(change, targets)), Premise(findings))
        return Changed(Spec(tuple(variables)), question, self.factor)

    def assuming(self, spec: Spec, *findings: Expr) -> Changed:
        """In another model."""
        question = self.question._replace(premise=self.question.premise.assuming(*findings))
        return Changed(spec, question, self.factor)

    def exchanged(self, old: Iterable[str], new: dict[str, Draw], *findings: Expr) -> Changed | None:
        """None if anything still reads the old variables."""
        gone = set(old)
        kept = [variable for variable in self.spec.variables if variable.name not in gone]
        if not gone.isdisjoint([*names_in(*self.expressions()), *(p for v in kept for p in v.parents)]):
            return None
        spec = Spec((*(Variable(name, (), cpd, "real") for name, cpd in new.items()), *kept))
        return self.assuming(spec, *findings)


def written_out(question: Question, model: ConditionedModel) -> Changed | None:
    spec, done = model.spec, question.premise.intervened
    variables = [
        part for part in model.whole.parts if isinstance(part, Variable) and not isinstance(part.cpd, Defined)
    ]
    if spec.potentials or question.premise.likelihoods or model.set_outside - done.keys():
        return None
    whole = Changed(Spec(tuple(variables)), question._replace(premise=Premise(tuple(model.findings))))
    whole = whole.mapped(
        lambda part: expand_definitions(part, spec.definitions, most=_MOST_DEFINITIONS, known=done)
    )
    read = {*names_in(*whole.expressions()), *(parent for v in whole.spec.variables for parent in v.parents)}
    return whole if read <= whole.spec.by_name.keys() else None


def simplest(whole: Changed, spend: Spend) -> Changed:
    for variable in whole.spec.variables:
        match variable.cpd:
            case Draw("point", (Const(Region() as region),)):
                whole = _without_point(whole, variable.name, region, spend) or whole
    whole = _in_polar(_boxed(whole), spend) or whole
    return _by_ranks(whole, spend) or whole


def _without_point(whole: Changed, name: str, region: Region, spend: Spend) -> Changed | None:
    """A point of a disc becomes its distance from the centre, and one of a convex polygon its coordinates."""
    x, y, (west, south, east, north) = Var(f"{name}#x"), Var(f"{name}#y"), region.bounds

    def flat(part: Expr) -> Expr | None:
        match part:
            case Call("x" | "y" as axis, (point,)) if point == Var(name):
                return x if axis == "x" else y
            case Call("x" | "y" as axis, (Const((across, up)),)):
                return Const(across if axis == "x" else up)
            case Call("distance", ends) if Var(name) in ends:
                steps = (Call("-", tuple(Call(axis, (end,)) for end in ends)) for axis in "xy")
                return rewrite(Call("sqrt", (Call("+", tuple(Call("*", (s, s)) for s in steps)),)), flat)
        return None

    whole = whole.mapped(lambda part: rewrite(part, flat))
    radius = Fraction(east - west, 2)
    if region.short_form.startswith("circle(") and region.tolerance <= float(radius / 1000):
        radial = _radial(whole, (x, y), (west + radius, south + radius), radius, spend)
        return radial and radial.exchanged([name], {})
    ring, sides = region.rings[0], []
    for (a, b), (c, d) in zip(ring, (*ring[1:], ring[0])):
        spend(len(ring))
        if (
            region.tolerance
            or region.rings[1:]
            or any((c - a) * (v - b) < (d - b) * (u - a) for u, v in ring)
        ):
            return None
        across, up = minus(x, Const(a)), minus(y, Const(b))
        sides.append(Call(">", (times(Const(c - a), up), times(Const(d - b), across))))
    box = {
        x.name: Draw("uniform", (Const(west), Const(east))),
        y.name: Draw("uniform", (Const(south), Const(north))),
    }
    return whole.exchanged([name], box, *sides)


def _radial(
    whole: Changed, axes: tuple[Var, Var], centre: tuple[Fraction, Fraction], radius: Fraction, spend: Spend
) -> Changed | None:
    """With the distance from a centre, within a disc, in place of two coordinates."""
    ring, r = Ring([axis.name for axis in axes], spend), Var(f"{axes[0].name}#radius")
    square = ring.read(
        add(*(make("^", minus(axis, Const(middle)), Const(2)) for axis, middle in zip(axes, centre)))
    )

    def radial(part: Expr) -> Expr | None:
        op = part.op if isinstance(part, Call) else ""
        if set(names_in(part)) != set(ring.names):
            return None
        with suppress(NotPolynomial, Unchecked):
            inner = Call("-", part.operands) if op in ORDERS else part.operands[0] if op == "sqrt" else part
            form = ring.read(translate(inner, {axis.name: axis for axis in axes}))
            share = form.get((2, 0), 0)
            if (rest := plus(form.items(), scaled(square, -share).items())).keys() <= {ring.unit}:
                found = add(times(Const(share), r, r), Const(rest.get(ring.unit, 0)))
                if op == "sqrt":
                    return r if form == square else Call(op, (found,))
                return Call(op, (found, ZERO)) if op in ORDERS else found
        return None

    rising = Draw("triangular", (ZERO, Const(radius), Const(radius)))
    return whole.mapped(lambda part: rewrite(part, radial)).exchanged(ring.names, {r.name: rising})


def _boxed(whole: Changed) -> Changed:
    """A constant joint density of two variables as uniforms on a vast box, given its support.

    That is the same only if the premise then keeps them within the box, which `_in_polar` sees to.
    """
    for variable in whole.spec.variables:
        own = density_of(cpd) if isinstance(cpd := variable.cpd, Draw) else None
        if isinstance(cpd, Draw) and own and len(own.names) == 2 == own.member + 1:
            height, support, *_ = own.filled(list(map(Var, own.names)), cpd.parameters)
            if not names_in(height) and set(names_in(support)) == set(own.names) <= whole.spec.by_name.keys():
                box = Draw("uniform", (Const(-_VAST), Const(_VAST)))
                variables = (replace(v, cpd=box) if v.name in own.names else v for v in whole.spec.variables)
                return whole.assuming(Spec(tuple(variables)), support)
    return whole


def _in_polar(whole: Changed, spend: Spend) -> Changed | None:
    """Two uniforms around 0, or from 0, which the premise keeps within a circle that fits their ranges."""
    reaches = {}
    for variable in whole.spec.variables:
        match variable.cpd:
            case Draw("uniform", (Const(rational=low), Const(rational=high))) if low in (0, -high):
                reaches[Var(variable.name)] = Fraction(high)
    for finding in whole.question.premise.findings:
        axes = tuple(map(Var, names_in(finding)))
        others = [reach for axis, reach in reaches.items() if axis not in axes]
        if len(axes) != 2 or not reaches.keys() >= set(axes) or _VAST in others:
            continue
        radius = min(reaches[axis] for axis in axes)
        if radial := _radial(whole, (axes[0], axes[1]), (Fraction(0), Fraction(0)), radius, spend):
            r = radial.spec.variables[0].name
            ring, within = Ring([r], spend), radial.question.premise.findings
            for test in (t for t in within if isinstance(t, Call) and t.op in ORDERS and names_in(t) == (r,)):
                with suppress(NotPolynomial):
                    gap = ring.read(translate(Call("-", test.operands), {r: Var(r)}))
                    gap = scaled(gap, 1 if test.op[0] == ">" else -1)
                    is_falling = all(share < 0 and power > 0 for (power,), share in gap.items() if power)
                    if is_falling and ring.put(gap, 0, ring.constant(radius)).get(ring.unit, 0) <= 0:
                        return radial
    return None


def rank_and_items(part: Expr) -> tuple[int, tuple[Expr, ...]] | None:
    match part:
        case Call("order", (Const(int(rank)), *items)):
            return rank, tuple(items)
        case Call("min" | "max" as op, extremes):
            return (1 if op == "min" else len(extremes)), extremes
    return None


def like_draw(items: Iterable[Expr], spec: Spec) -> Draw | None:
    """The distribution of some different variables, if they are continuous, independent and alike."""
    listed = list(items)
    cpds = {spec[x.name].cpd if isinstance(x, Var) and spec[x.name].kind == "real" else None for x in listed}
    cpd = cpds.pop() if len(cpds) == 1 and len(set(listed)) == len(listed) else None
    return cpd if isinstance(cpd, Draw) and not cpd.parents else None


def _tallied(part: Expr, spec: Spec) -> Expr:
    """At least k of some like variables are below a bound if the k-th smallest of them is."""
    if not isinstance(part, Call):
        return part
    operands = [_tallied(operand, spec) for operand in part.args]
    if part.op in ("and", "or") and (spread := _spread(part.op, operands)):
        return spread
    is_count = part.op in (*ORDERS, "=") and getattr(operands[0], "op", "") == "count"
    tests = operands[0].operands if is_count else operands if part.op in ("and", "or") else ()
    k = getattr(operands[-1], "value", None)
    groups = defaultdict[tuple[str, Expr, Draw], dict[Expr, Expr]](dict)
    for test in tests:
        if isinstance(test, Call) and test.op in ORDERS:
            for way, (item, bound) in ((test.op[0], test.args), (_FLIPPED[test.op[0]], test.args[::-1])):
                if draw := like_draw([item], spec):
                    groups[way, bound, draw][item] = test
    for (way, bound, _), group in groups.items():
        at_least = partial(_at_least, tuple(group), way, bound)
        if len(group) >= _FEWEST_RANKED and not is_count:
            operands = [operand for operand in operands if operand not in group.values()]
            operands.append(at_least(len(group) if part.op == "and" else 1))
        elif len(group) == len(tests) >= _FEWEST_RANKED and type(k) is int:
            enough, more = at_least(k), at_least(k + 1)
            fewer, at_most = Call("not", (enough,)), Call("not", (more,))
            claims = {">=": enough, ">": more, "<": fewer, "<=": at_most, "=": Call("and", (enough, at_most))}
            return claims[part.op]
    return Call(part.op, tuple(operands))


def _at_least(items: tuple[Expr, ...], way: str, bound: Expr, k: int) -> Expr:
    rank = Const(k if way == "<" else len(items) + 1 - k)
    return Call(way, (Call("order", (rank, *items)), bound)) if 0 < k <= len(items) else Const(k <= 0)


def _spread(joint: str, tests: list[Expr]) -> Expr | None:
    """A bound on the distance within every pair of some variables is one on their range."""
    way, seen = "<" if joint == "and" else ">", set[tuple[frozenset[Expr], Expr]]()
    for test in tests:
        match test:
            case Call(op, (Call("abs", (Call("-", (Var(), Var()) as pair),)), bound)) if op[0] == way:
                seen.add((frozenset(pair), bound))
            case _:
                return None
    items = tuple(map(Var, names_in(*(test.operands[0] for test in tests))))
    bound = tests[0].operands[1]
    if len(items) < _FEWEST_RANKED or seen != {(frozenset(pair), bound) for pair in combinations(items, 2)}:
        return None
    return Call(way, (Call("-", (Call("max", items), Call("min", items))), bound))


def ranked(whole: Changed) -> tuple[Changed, Draw, int, dict[int, Var]] | None:
    """With independent copies of like variables in place of their order statistics, in rising order; and then
    their distribution, their number, and the copy for each rank."""
    whole = whole.mapped(lambda part: _tallied(part, whole.spec))
    lists = (found[1] for part in parts_of(*whole.expressions()) if (found := rank_and_items(part)))
    for items in dict.fromkeys(frozenset(each) for each in lists if len(each) >= _FEWEST_RANKED):
        copies: dict[int, Var] = {}

        def copy(part: Expr, items: frozenset[Expr] = items, copies: dict[int, Var] = copies) -> Expr | None:
            if (found := rank_and_items(part)) and len(found[1]) == len(items) and items == set(found[1]):
                return copies.setdefault(found[0], Var(f"#rank{found[0]}"))
            return None

        if draw := like_draw(items, whole.spec):
            changed = whole.mapped(lambda part: rewrite(part, copy))
            rising = dict(sorted(copies.items()))
            order = (Call("<", pair) for pair in pairwise(rising.values()))
            if fewer := changed.exchanged(
                names_in(*items), {each.name: draw for each in rising.values()}, *order
            ):
                return fewer, draw, len(items), rising
    return None


def _by_ranks(whole: Changed, spend: Spend) -> Changed | None:
    """Each variable that is not asked about lies in a gap between two that are, and weighs that gap's
    mass."""
    if (found := ranked(whole)) is None:
        return None
    changed, draw, count, copies = found
    if (below := _distribution_function(draw, spend)) is None:
        return None

    def factor(values: Values) -> Expr:
        if not all(copy.name in values for copy in copies.values()):
            return ONE  # they have no bearing on what is asked
        masses = pairwise([ZERO, *(below(values[copy.name]) for copy in copies.values()), ONE])
        steps = pairwise([0, *copies, count + 1])
        return times(*(make("^", minus(b, a), Const(k - j - 1)) for (a, b), (j, k) in zip(masses, steps)))

    return changed._replace(factor=factor)


def _distribution_function(draw: Draw, spend: Spend) -> Callable[[Expr], Expr] | None:
    """Within the support, if one formula holds there."""
    parameters = [translate(parameter, {}) for parameter in draw.parameters]
    match draw.family, parameters:
        case "uniform", (low, high):
            return lambda x: over(minus(x, low), minus(high, low))
        case "exponential", (rate,):
            return lambda x: minus(ONE, exp(times(Const(-1), rate, x)))
        case "weibull", (shape, scale):
            return lambda x: minus(ONE, exp(minus(ZERO, make("^", over(x, scale), shape))))
    ring = Ring(["x"], spend)
    with suppress(NotPolynomial):
        height = polynomial_density(draw.family, Var("x"), parameters)
        every = pieces(ring, [height], [])
        found = [piece for piece in every if integral(ring, integrand_of(ring, piece[1]), piece[0])]
        if len(found) == 1 and not isinstance(start := ring.span(found[0][0], 0)[0], float):
            positives, density, _ = found[0]
            if all(positive.keys() <= {(0,), (1,)} for positive in positives):
                primitive = ring.antiderivative(ring.read(density), 0)
                terms = less(primitive, ring.put(primitive, 0, ring.constant(start)))
                return lambda x: add(*(times(Const(c), make("^", x, Const(e))) for (e,), c in terms.items()))
    return None


def at_value(whole: Changed, spend: Spend) -> Changed:
    """For the density of a definition: its last variable is solved for, and weighs its own density there."""
    (equation,), premise = whole.question.targets, whole.question.premise
    names = [variable.name for variable in whole.spec.parents_first if variable.name in names_in(equation)]
    ring, last = Ring(names, spend), whole.spec[names[-1]]
    with suppress(NotPolynomial):
        form = ring.read(translate(Call("-", equation.operands), {name: Var(name) for name in names}))
        (own,) = ring.variable(len(names) - 1)
        if [exponents for exponents in form if exponents[-1]] == [own] and last.kind == "real":
            rest = rewrite(Call("-", equation.operands), lambda x: ZERO if x == Var(last.name) else None)
            value, slope = Call("/", (rest, Const(-form[own]))), Const(max(form[own], -form[own]))
            variables = tuple(
                replace(v, cpd=Defined(value)) if v is last else v for v in whole.spec.variables
            )

            def factor(values: Values) -> Expr:
                return over(times(whole.factor(values), drawn_weight(last, values)), slope)

            mentions = tuple(map(Var, (last.name, *last.parents, *jointly_drawn(last.cpd))))
            return Changed(Spec(variables), Question("density", mentions, premise), factor)
    raise Unchecked("the checker finds the density only of what is linear in a drawn variable")
