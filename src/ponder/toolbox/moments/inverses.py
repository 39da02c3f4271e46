"""The quantile of a variable whose density is a polynomial, by solving its distribution function."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, rounded
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.expressions import ORDERS, Call, Const, Expr, Question, Var, conjuncts, names_in
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import Formula, as_polynomial, linear
from ponder.core.expressions.rewriting import call
from ponder.core.model import Draw, Spec, Variable
from ponder.errors import NotApplicable
from ponder.toolbox.families.notation import symbol, tidied
from ponder.toolbox.moments.terms import mean_of, summed
from ponder.toolbox.moves import Context

Powers = dict[int, Fraction]  # each power's coefficient

_HIGHEST_DEGREE = 6
_CLOSE = Fraction(1, 10**20)
_SIMPLE = 10**6  # the largest denominator of a fraction that is tried as the exact root


def by_polynomial(question: Question, context: Context) -> Step:
    from ponder.core.distributions import FAMILIES

    match question.targets, context.locate(question).parts:
        case (Var(name), Const(rational=level)), (Variable(cpd=Draw(kind, parameters), parents=()),):
            family, formulas = FAMILIES[kind], list(map(Formula, parameters))
        case _:
            raise NotApplicable("the quantity is not one variable with a density of its own")
    formula = family.polynomial(Formula(Var(name)), *formulas)
    form = formula and as_polynomial(_within_interval(formula.expression), _HIGHEST_DEGREE)
    ends = [Formula(end).constant for end in family.support(*formulas)] if form else []
    if not form or not all(isinstance(number, (int, Fraction)) for number in (*ends, *form.values())):
        raise NotApplicable("its density is not a polynomial with rational numbers")
    context.solve(mean_of(Var(name), question))  # the density may be negative somewhere
    low, high = (Fraction(str(end)) for end in ends)
    integral = {len(own) + 1: Fraction(share) / (len(own) + 1) for own, share in sorted(form.items())}
    whole = _at(integral, high) - _at(integral, low)
    function = {power: c / whole for power, c in (integral | {0: -_at(integral, low)}).items() if c}
    return Step(Solving(function, low), question, _root(function, Fraction(level), low, high))


def _within_interval(density: Expr) -> Expr:
    """Without its condition, if that only sets the two ends."""
    match density:
        case Call("if", (support, formula, Const(0))):
            bounds = (is_call(c, *ORDERS) and linear(Call("-", c.operands)) for c in conjuncts(support))
            return formula if all(bounds) else density
    return density


def _at(polynomial: Powers, x: Fraction) -> Fraction:
    return sum((share * x**power for power, share in polynomial.items()), Fraction(0))


def _root(function: Powers, level: Fraction, low: Fraction, high: Fraction) -> Fraction | float:
    """By bisection, since the function rises from one end to the other."""
    if low < 0 < high and _at(function, Fraction(0)) == level:
        return Fraction(0)
    while high - low > _CLOSE * max(-low, high):
        middle = (low + high) / 2
        low, high = (middle, high) if _at(function, middle) < level else (low, middle)
    simple = high.limit_denominator(_SIMPLE)
    return simple if low <= simple <= high and _at(function, simple) == level else float(rounded(high))


@dataclass
class Solving(Rule):
    """The quantile at level q is the root of F(m) = q, where F is the integral of the density."""

    name = "moments.inverse"
    function: Powers
    low: Fraction

    def narrate(self, step: Step, spec: Spec) -> Narration:
        quantity, level = step.question.targets
        assert isinstance(level, Const)
        name, letter = names_in(quantity)[0], "t" if "m" in spec.by_name else "m"
        x, bound = symbol(name), symbol(letter)
        density = _written({power - 1: power * c for power, c in self.function.items() if power}, name)
        function, aim = _written(self.function, letter), tell.numeral(level.number)
        integral = m.Relation(m.Integral(density, x, tell.numeral(self.low), bound), "=", function)
        lines: list[m.Math] = []
        if len(powers := self.function.keys() - {0}) == 1 and step.number > 0:
            (power,) = powers
            base = tell.numeral((level.rational - self.function.get(0, 0)) / self.function[power])
            lines = [base if power == 1 else m.Root(base) if power == 2 else base ** m.Ratio(1, power)]
        return Narration(
            "Inverting the distribution function",
            ("Integrate the density: ", m.Relation(m.Claim(m.Relation(x, "≤", bound)), "=", integral), "."),
            ("Solve ", m.Relation(function, "=", aim), " within the range of ", x, "."),
            working=lines,
        )


def _written(polynomial: Powers, name: str) -> m.Math:
    terms = {call("^", Var(name), Const(power)): share for power, share in polynomial.items() if power}
    return tidied(summed(terms, polynomial.get(0, 0)))
