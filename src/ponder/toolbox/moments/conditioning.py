"""Total expectation and total variance: through a parameter, through a number of terms, and by cases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations import narration as tell
from ponder.core.derivations.formulas import add, apply, multiply, subtract, use
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid
from ponder.core.expressions import TRUE, Call, Const, Expr, Is, Var, conjoin, evaluate, names_in
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import substitute
from ponder.core.model import Branch, Draw, Spec, Table
from ponder.errors import NotApplicable
from ponder.toolbox.moments.terms import Setting, covariance_of, mean_of, summed
from ponder.toolbox.moves import Move, Subgoals, assume, texts
from ponder.toolbox.wording import in_symbols_and_numbers, words

# The families whose moments are rational functions of their parameters, wherever those are in range.
_FAMILIES = {"beta", "exponential", "gamma", "normal", "triangular", "uniform"}
_FAMILIES |= {"binomial", "geometric", "hypergeometric", "negative_binomial", "poisson"}
_MOST_ANCESTORS, _MOST_CASES, _MOST_CELLS = 6, 6, 50_000


class Conditional(NamedTuple):
    """A variable's mean and variance given its parents, and the name of its distribution if it has one."""

    variable: Var
    mean: Expr
    variance: Expr
    law: Draw | None


def conditional(quantity: Expr, setting: Setting) -> Conditional:
    if type(quantity) is not Var or quantity.name in setting.evidence:
        raise NotApplicable("the quantity is not a variable that nothing given depends on")
    cpd, known = (
        setting.spec[quantity.name].cpd,
        {name: Const(value) for name, value in setting.known.items()},
    )
    if isinstance(cpd, Table) and (cpd.rounded or cpd.weights.size > _MOST_CELLS):
        raise NotApplicable(f"the table of {quantity} is irrational or too large")
    match cpd:
        case Draw(family, parameters) | Table(source=Draw(family, parameters)) if family in _FAMILIES:
            from ponder.core.distributions import FAMILIES

            law = Draw(family, tuple(substitute(parameter, known) for parameter in parameters))
            own, formulas = FAMILIES[family], list(map(Formula, law.parameters))
            mean, variance = (
                substitute(Formula(f(*formulas)).expression, {}) for f in (own.mean, own.variance)
            )
            return Conditional(quantity, mean, variance, law)
        case Table(parents=(parent,)):
            return _fitted_to_rows(quantity, Var(parent), cpd, setting.spec)
    raise NotApplicable(f"no formula gives the mean of {quantity} from its parents")


def _fitted_to_rows(variable: Var, parent: Var, table: Table, spec: Spec) -> Conditional:
    """For a table that does not say what formula made it, such as that of `uniform(1..n)`."""
    values, places = (_numbers(spec[each.name].states) for each in (variable, parent))
    rows = [[(v, p) for v, p in zip(values, row) if p] for row in table.fractions.tolist()]
    means = [sum((v * p for v, p in row), Fraction(0)) for row in rows]
    spreads = [sum(((v - mean) ** 2 * p for v, p in row), Fraction(0)) for row, mean in zip(rows, means)]
    if len(places) < 4:  # some polynomial fits any three rows, and says nothing
        raise NotApplicable(f"{parent} has too few states for a formula")
    return Conditional(variable, _fitted(parent, places, means), _fitted(parent, places, spreads), None)


def _numbers(states: Sequence[object]) -> list[Fraction]:
    numbers = [Fraction(state) for state in states if type(state) is int or type(state) is Fraction]
    if not states or len(numbers) < len(states):
        raise NotApplicable("the states of a variable are not rational numbers")
    return numbers


def _fitted(variable: Var, places: list[Fraction], values: Sequence[Fraction]) -> Expr:
    """The polynomial of degree 2 at most through the points, by divided differences."""
    (x0, x1, x2, *_), (y0, y1, y2, *_) = places, values
    slope = (y1 - y0) / (x1 - x0)
    curve = ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0)
    slope, constant = slope - curve * (x0 + x1), y0 - slope * x0 + curve * x0 * x1
    if any(constant + (slope + curve * x) * x != y for x, y in zip(places, values)):
        raise NotApplicable(f"the moments are no short formula in {variable}")
    return summed({Call("^", (variable, Const(2))): curve, variable: slope}, constant)


def through_parameters(setting: Setting) -> Move:
    goal, spec = setting.goal, setting.spec
    quantity, *others = sorted(goal.targets, key=lambda x: -len(spec.ancestors(names_in(x))))
    given = conditional(quantity, setting)
    is_tabled = isinstance(spec[given.variable.name].cpd, Table)
    unknown = len(setting.sources(quantity)) - 1
    if not unknown and not (is_tabled and given.law and not others):
        raise NotApplicable(f"the distribution of {quantity} has no unknown parameter")
    if unknown > _MOST_ANCESTORS or given.variable.name in spec.ancestors(names_in(*others)):
        raise NotApplicable("the quantities have too much behind them")
    E, (mean, variance) = Subgoals(setting.context, goal.premise), (_scaled(x, setting) for x in given[1:3])
    average = mean if goal.kind == "expectation" else variance
    terms = []
    if goal.kind != "covariance":
        terms += [_times(average.share, 1, E.value_of(mean_of(average.term, goal)))] if average.share else []
        terms += [Const(average.constant)] * bool(average.constant)
    if goal.kind != "expectation" and mean.share:
        spread = E.value_of(covariance_of(mean.term, others[0] if others else mean.term, goal))
        terms.append(_times(mean.share, 1 if others else 2, spread))
    return E.move(ThroughParameters(given, (mean, variance)), add(*terms), effort=0.4)


class Scaled(NamedTuple):
    """share × term + constant"""

    share: Fraction
    term: Expr
    constant: Fraction


def _scaled(quantity: Expr, setting: Setting) -> Scaled:
    terms, constant = setting.split(quantity)
    if len(terms) > 1:
        return Scaled(Fraction(1), quantity, Fraction(0))
    term, share = next(iter(terms.items()), (Const(0), Fraction(0)))
    return Scaled(share, term, constant)


def _times(share: Fraction, power: int, value: Expr) -> Expr:
    factor = Const(share) if power == 1 else Call("^", (Const(share), Const(power)))
    return value if share**power == 1 else multiply(factor, value)


@dataclass
class ThroughParameters(Rule):
    """E(x) = E(E(x | θ)), Var(x) = E(Var(x | θ)) + Var(E(x | θ)), and Cov(x, y) = Cov(E(x | θ), y) if y
    does not depend on x."""

    name = "moments.conditional"
    given: Conditional
    moments: tuple[Scaled, Scaled]

    def witness(self) -> Witness:
        moments = [[write_number(share), str(term), write_number(rest)] for share, term, rest in self.moments]
        return {"variable": self.given.variable.name, "moments": moments}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        (variable, mean, variance, law), kind = self.given, step.question.kind
        name, parents = tell.phrase(variable), tell.phrase(*map(Var, spec[variable.name].parents))
        described = law and m.Application(law.family, list(map(tell.arithmetic, law.parameters)))
        if law and not names_in(*law.parameters):
            return _of_fixed_count(law, kind)
        spread = (" and variance ", tell.arithmetic(variance)) * (kind == "variance")
        has = (" is ", described, ", with") if described else " has"
        start = words("Given {}, {}{} mean {}{}. ", parents, name, has, tell.arithmetic(mean), spread)
        if kind == "covariance":
            text = "Its scatter about that mean is uncorrelated with the other, so only the mean counts."
            return Narration("Total covariance", (start, text))
        inner = m.Claim(name, parents, "E")
        if kind == "expectation":
            first: m.Math = m.Claim(inner, head="E")
            title, text = "Total expectation", "Average that mean."
        else:
            first = m.Claim(m.Claim(name, parents, "Var"), head="E") + m.Claim(inner, head="Var")
            title, text = "Total variance", "Add the mean of the variance to the variance of the mean."
        assert isinstance(step.formula, Expr)
        lines = in_symbols_and_numbers(step, partial(tell.filled, step.formula))
        return Narration(title, (start, text), working=[first] * (not step.question.premise.names()) + lines)


def _of_fixed_count(law: Draw, kind: str) -> Narration:
    """A binomial or a hypergeometric count, whose table would hide its formula."""

    def formula(*parameters: m.Math) -> m.Math:
        if law.family == "binomial":
            (n, p), correction = parameters, list[m.Math]()
        else:
            total, good, n = parameters
            p, correction = good / total, [(total - n) / (total - 1)]
        return n * p if kind == "expectation" else m.Multiplication([n, p, 1 - p, *correction])

    numbers = list(map(tell.arithmetic, law.parameters))
    symbols = map(m.Symbol, "np" if law.family == "binomial" else "NKn")
    title = f"{'Mean' if kind == 'expectation' else 'Variance'} of {m.Application(law.family, numbers)}"
    return Narration(title, working=[formula(*symbols), formula(*numbers)])


def of_random_sum(setting: Setting) -> Move:
    """A sum of like, independent terms, of which each is there or not by something that they do not
    affect."""
    goal = setting.goal
    terms, constant = setting.split(goal.targets[0])
    pairs = [_guarded(term) for term in terms]
    guards, parts = [guard for guard, _ in pairs], [part for _, part in pairs]
    if constant or set(terms.values()) != {1} or len(names := names_in(*guards)) != 1 or len(parts) < 2:
        raise NotApplicable("the quantity is not a sum of a random number of terms")
    count, states = Var(names[0]), setting.spec[names[0]].states
    counts = tuple(sum(bool(evaluate(guard, {count.name: n})) for guard in guards) for n in states)
    if not states or counts != states:
        raise NotApplicable("no variable is the number of its terms")
    if len(setting.blocks([count, *parts])) <= len(parts) or len(set(map(setting.likeness, parts))) > 1:
        raise NotApplicable("its terms are not alike, and independent of one another and of their number")
    E = Subgoals(setting.context, goal.premise)
    number, each = (E.value_of(mean_of(x, goal)) for x in (count, parts[0]))
    formula = multiply(number, each)
    if goal.kind == "variance":
        scatter, spread = (E.value_of(covariance_of(x, x, goal)) for x in (count, parts[0]))
        formula = add(multiply(number, spread), multiply(scatter, Call("^", (each, Const(2)))))
    return E.move(RandomSum(count, pairs), formula, effort=0.8)


def _guarded(term: Expr) -> tuple[Expr, Expr]:
    match term:
        case Call("if", (guard, part, Const(0))):
            return guard, part
        case Call("and", (guard, *rest)):
            return guard, conjoin(rest)
    return TRUE, term


@dataclass
class RandomSum(Rule):
    """E(S) = E(N) E(X), and Var(S) = E(N) Var(X) + Var(N) E(X)², for a sum S of N terms like X."""

    name = "moments.random-sum"
    count: Var
    pairs: list[tuple[Expr, Expr]]

    def witness(self) -> Witness:
        return {"count": self.count.name, "terms": list(map(texts, self.pairs))}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        count, part = tell.phrase(self.count), tell.phrase(self.pairs[0][1])
        start = "The terms are alike, and independent of one another and of ", count, ". So given ", count
        mean = ", the sum has mean ", count * m.Claim(part, head="E")
        if step.question.kind == "expectation":
            return Narration("Total expectation", (start, mean, "."))
        spread = " and variance ", count * m.Claim(part, head="Var")
        end = ". Add the mean of the variance to the variance of the mean."
        return Narration("Total variance", (start, mean, spread, end))


def by_cases(setting: Setting) -> Move:
    """The variance of a mixture."""
    goal, spec, quantity = setting.goal, setting.spec, setting.goal.targets[0]
    parents = []
    if type(quantity) is Var:
        variable = spec[quantity.name]
        if isinstance(variable.cpd, Branch) or (isinstance(variable.cpd, Table) and len(variable.states) > 3):
            parents = [name for name in variable.parents if name not in setting.known]
    if len(parents) != 1 or not 1 < len(states := spec[parents[0]].states) <= _MOST_CASES:
        raise NotApplicable("the quantity is not a mixture of a few cases")
    cases = [Is(parents[0], (state,)) for state in states]
    cases = [case for case in cases if not setting.context.never(case, goal.premise)]
    E, rows = Subgoals(setting.context, goal.premise), []
    for case in cases:
        within = goal._replace(premise=assume(goal.premise, case))
        rows.append((E(case), E.value_of(mean_of(quantity, within)), E.value_of(within)))
    centre = add(*(multiply(chance, mean) for chance, mean, _ in rows))
    terms = (multiply(p, add(v, Call("^", (subtract(mean, centre), Const(2))))) for p, mean, v in rows)
    return E.move(Mixture(cases), add(*terms), effort=1)


@dataclass
class Mixture(Rule):
    """Var(x) = Σ P(c) Var(x | c) + Σ P(c) (E(x | c) − E(x))², over exclusive and exhaustive cases c."""

    name = "moments.cases"
    cases: list[Is]

    def witness(self) -> Witness:
        return {"cases": texts(self.cases)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        numbers = [used.number for used in step.uses]
        rows = [list(map(tell.numeral, numbers[at : at + 3])) for at in range(0, len(numbers), 3)]
        means = add(*(multiply(use(at), use(at + 1)) for at in range(0, len(numbers), 3)))
        centre = tell.numeral(apply(means, numbers))
        overall = m.Relation(m.Addition([p * mean for p, mean, _ in rows]), "=", centre)
        terms = [p * spread for p, _, spread in rows] + [p * (mean - centre) ** 2 for p, mean, _ in rows]
        cells = [[tell.phrase(case), *row] for case, row in zip(self.cases, rows)]
        text = "The overall mean is {}. Add the mean of the cases' variances to the variance of their means."
        grid = Grid(["case", "probability", "mean", "variance"], cells)
        return Narration("Total variance", grid, words(text, overall), working=[m.Addition(terms)])
