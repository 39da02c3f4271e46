"""Like uniforms: their order statistics, the pieces into which they cut a stick, and their sum."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.formulas import use
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import ORDERS, Call, Const, Question, Rational, Var, names_in
from ponder.core.expressions.polynomials import Polynomial, linear, shares_of
from ponder.core.expressions.rewriting import parts_of, substitute
from ponder.core.model import Draw, Spec
from ponder.core.numbers.number_types import FRACTIONS
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.closed_forms.iterated import MOST_VARIABLES
from ponder.inference.continuous.closed_forms.memoryless import order_statistic, ranked
from ponder.inference.continuous.closed_forms.order_statistics import OrderStatistics
from ponder.inference.continuous.closed_forms.spacings import Spacings, spacings, threshold
from ponder.toolbox.families.notation import amount_of, formula, symbol
from ponder.toolbox.families.wording import variables
from ponder.toolbox.integrals.densities import place_told
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.moves import Context, Finish, Move
from ponder.toolbox.wording import alternating, power, words

_MOST_SUMMED = 200


def by_order_statistics(setting: Setting, context: Context) -> Iterator[Finish | Move]:
    goal, found = setting.goal, setting.statistics
    if not found or found.draw.family != "uniform" or setting.is_conditional or setting.problem.cpds:
        return
    low, high = map(Sum.of, found.draw.parameters)
    if goal.kind == "expectation" and (form := linear(setting.quantity)) is not None:
        shares = {name: Fraction(rank, len(found.members) + 1) for rank, name in found.names.items()}
        mean = Sum.of(setting.quantity, {name: low + (high - low) * share for name, share in shares.items()})
        step = Step(BetaMean(found, form), goal, amount_of(mean.number))
        yield Finish(lambda: step, 1.3)
    elif (goal.kind == "expectation" or setting.is_event) and found.as_spread():
        (target,), (lower, upper) = setting.original.moments, found.names
        target = target.operands[0] if setting.is_event else target
        statistic = order_statistic(upper - lower, list(map(Var, found.members)))
        moved, size = {lower: found.draw.parameters[0], upper: statistic}, len(found.members)
        ranks = {part: own[0] for part in parts_of(target) if (own := ranked(part)) and len(own[1]) == size}
        if set(ranks.values()) == moved.keys():
            target = substitute(target, {part: moved[rank] for part, rank in ranks.items()})
            yield Move(LikeGaps(found), use(0), (Question(goal.kind, (target,)),), 0.5)


def _uniforms(statistics: OrderStatistics) -> Inline:
    text = "{} are independent and uniform from {} to {}. "
    return words(text, variables(statistics.members, 4), *map(formula, statistics.draw.parameters))


def _gaps(statistics: OrderStatistics) -> str:
    return f"They cut that range into {len(statistics.members) + 1} gaps, which are alike by symmetry"


@dataclass
class BetaMean(Rule):
    """The k-th smallest of n standard uniforms is beta(k, n + 1 − k), with the mean k / (n + 1)."""

    name = "integrate.order-mean"
    statistics: OrderStatistics
    form: Polynomial

    def narrate(self, step: Step, spec: Spec) -> Narration:
        n, names = len(self.statistics.members), self.statistics.names
        low, high = map(Sum.of, self.statistics.draw.parameters)
        is_unit = (high - low).rational == 1
        scale = "Measure each as a share of the way along that range. " * bool(low or not is_unit)
        if len(names) == 1:
            why = self._law(*next(iter(names.items())))
        else:
            k, text = m.Symbol("k"), "The {}-th smallest ends the first {} gaps, so its mean is {}."
            each = ", so each has the mean length ", m.Ratio(1, n + 1), ". "
            why = _gaps(self.statistics), each, words(text, k, k, k / (n + 1))
        terms: list[Math] = []
        for rank, name in sorted(names.items(), key=lambda pair: self.form.get((pair[1],), 0) < 0):
            mean = m.Ratio(rank, n + 1) if is_unit else formula(high - low) * m.Ratio(rank, n + 1)
            mean, share = formula(low) + mean if low else mean, self.form.get((name,), 0)
            term = mean if abs(share) == 1 else formula(abs(share)) * mean
            terms.append(term if share > 0 else -term)
        terms += [formula(self.form[()])] if () in self.form else []
        reason = _uniforms(self.statistics), scale, why
        return Narration("Order statistics", reason, working=[m.Addition(terms)])

    def _law(self, k: int, letter: str) -> Inline:
        n, t = len(self.statistics.members), symbol(letter)
        powers = [power(base, exponent) for base, exponent in ((t, k - 1), (1 - t, n - k)) if exponent]
        subject = place_told(k, n).capitalize()
        density = m.Multiplication([numeral(k * math.comb(n, k)), *powers], "")
        if 1 < k < n:
            text = f"{subject} is at {{}} if one of the {n} is there, with {k - 1} of the others below it "
            text += f"and {n - k} above. So its density is {{}}."
            start = words(text, t, m.Multiplication([n, m.BinomialCoefficient(n - 1, k - 1), *powers]))
        else:
            text = f"{subject} is {'below' if k == n else 'above'} {{}} if {'all' if n > 2 else 'both'} are, "
            text += "so its distribution function is {} and its density is {}."
            start = words(text, t, t**n if k == n else 1 - (1 - t) ** n, density)
        law = m.Application("beta", [k, n + 1 - k])
        return start, words(" That is {}, whose mean is {}.", law, k / m.Addition([k, n + 1 - k]))


@dataclass
class LikeGaps(Rule):
    """From the j-th smallest of some like uniforms to the k-th is as from the start to the (k − j)-th."""

    name = "integrate.spread"
    statistics: OrderStatistics

    def narrate(self, step: Step, spec: Spec) -> Narration:
        count, (lower, upper) = len(self.statistics.members), self.statistics.names
        text = (
            f"{_gaps(self.statistics)}. The distance from {place_told(lower, count)} to "
            f"{place_told(upper, count)} "
            f"is made of {upper - lower} of them. So it is distributed as the distance from the start of the "
            f"range to {place_told(upper - lower, count)}."
        )
        return Narration("Symmetry of the gaps", (_uniforms(self.statistics), text))


def by_rank(goal: Question, context: Context) -> Iterator[Move]:
    """Given how many of its like fellows are below it, a variable is that order statistic."""
    match goal.premise, names_in(*goal.targets):
        case ((Call("=", (Call("count", tests), Const(int(number)))),), (), ()), (name,):
            own, variable = Var(name), context.spec[name]
        case _:
            return
    pairs = [t.args if t.op[0] == "<" else t.args[::-1] for t in tests if type(t) is Call and t.op in ORDERS]
    below, above = [low for low, high in pairs if high == own], [high for low, high in pairs if low == own]
    fellows = {own, *(below or above)}
    members = [v.name for v in context.spec.variables if Var(v.name) in fellows and v.cpd == variable.cpd]
    is_drawn = variable.kind == "real" and isinstance(variable.cpd, Draw) and not variable.parents
    is_alone = len(members) == len(tests) + 1 == len(context.locate(goal).parts) - 1
    if goal.kind != "density" and is_drawn and is_alone and 0 <= number < len(members):
        rank = number + 1 if below else len(members) - number
        target = substitute(goal.targets[0], {name: order_statistic(rank, list(map(Var, members)))})
        yield Move(Ranking(name, rank, len(members)), use(0), (Question(goal.kind, (target,)),), 1)


@dataclass
class Ranking(Rule):
    """E(g(X) | X is the k-th smallest) = E(g(the k-th smallest)), among like independent variables."""

    name = "integrate.rank"
    variable: str
    rank: int
    count: int

    def narrate(self, step: Step, spec: Spec) -> Narration:
        place = f" is {place_told(self.rank, self.count)} of {self.count} variables. "
        why = "They are independent and alike, so which of them has that place says nothing about its value."
        return Narration("Symmetry", ("The premise says that ", symbol(self.variable), place, why))


def by_spacings(setting: Setting, context: Context) -> Iterator[Finish]:
    problem = setting.original
    if problem.conditions or problem.readings:
        return
    (quantity,) = problem.moments
    if setting.goal.kind == "expectation":
        pieces = spacings(quantity, problem)
        step = Step(ExtremePiece(pieces), setting.goal, pieces.mean)
    elif setting.is_event and quantity.operands and len(problem.cpds) > 2:  # with two cuts, an area says more
        pieces, bound, is_ceiling = threshold(quantity.operands[0], problem)
        above = pieces.above(bound)
        step = Step(ExtremePiece(pieces, bound, is_ceiling), setting.goal, 1 - above if is_ceiling else above)
    else:
        return
    yield Finish(lambda: step, 1.3)


@dataclass
class ExtremePiece(Rule):
    """Any j of the pieces that n cuts make are all longer than the share t with probability (1 − j t)ⁿ."""

    name = "integrate.spacings"
    pieces: Spacings
    bound: Fraction = Fraction(0)  # if a probability is asked for
    is_ceiling: bool = False

    def narrate(self, step: Step, spec: Spec) -> Narration:
        (is_longest, count, cuts, length), j, t = self.pieces, m.Symbol("j"), m.Symbol("t")
        which = f"{'longest' if is_longest else 'shortest'} of {'them' if count > cuts else count}"
        start = f"The {cuts} variables cut their range into {cuts + 1} pieces, "
        start += f"and the question is about the {which}. "
        start += "Measure each as a share of the whole. " * (length != 1)
        text = (
            "Any {} given pieces are all longer than {} with probability {}, as long as {}: with {} "
            "taken out of each, all the cuts must fall in the length {} that is left."
        )
        left = 1 - m.Multiplication([j, t], "")
        blocks: list[Block] = [words(start + text, j, t, left**cuts, m.Relation(t, "<", 1 / j), t, left)]
        if not self.bound:
            shortest = m.Claim(m.Words("the shortest of j pieces"), head="E")
            lines = [("=", line) for line in (m.Integral(left**cuts, t, 0, 1 / j), self._term(j))]
            blocks += ["A mean is the integral of the tail probability.", Equation(shortest, lines)]
        if is_longest:
            reason = words("The longest is above {} if any piece is, so use inclusion-exclusion ", t)
            blocks.append(
                (reason, words("over the {} sets of {} pieces.", m.BinomialCoefficient(count, j), j))
            )
        total = self._sum() if self.bound or length == 1 else numeral(length) * self._sum()
        return Narration("Spacings", *blocks, working=[1 - total if self.is_ceiling else total])

    def _term(self, j: int | Math) -> Math:
        """The probability, or the mean, for the shortest of j pieces."""
        cuts = self.pieces.cuts
        if self.bound:
            return (1 - (numeral(self.bound) if j == 1 else j * numeral(self.bound))) ** cuts
        return m.Ratio(1, (cuts + 1) * j) if isinstance(j, int) else 1 / m.Multiplication([cuts + 1, j], "")

    def _sum(self) -> Math:
        weights, count = self.pieces.weights(self.bound), self.pieces.size
        if not self.pieces.is_longest or not weights:
            return self._term(count) if weights else numeral(0)
        return alternating(lambda j: m.BinomialCoefficient(count, j) * self._term(j), 1, max(weights), most=6)


def by_volumes(setting: Setting, context: Context) -> Iterator[Finish]:
    cpds = dict(setting.original.cpds)
    if not MOST_VARIABLES < len(cpds) <= _MOST_SUMMED or not setting.is_event or setting.is_conditional:
        return
    match *setting.original.moments, *set(cpds.values()):
        case Call("if", (Call(op, sides), _, _)), Draw(
            "uniform", (Const(rational=low), Const(rational=high))
        ):
            form = (op in ORDERS and linear(Call("-", sides))) or {}
        case _:
            return
    shares, is_rational = shares_of(form), all(isinstance(c, (int, Fraction)) for c in form.values())
    if shares.keys() == cpds.keys() and len(set(shares.values())) == 1 and is_rational:
        share = next(iter(shares.values()))
        bound = (-Fraction(form.get((), 0)) / share - len(cpds) * low) / (high - low)
        rule = CubeCorners(list(cpds), low, high, bound, (op[0] == "<") == (share > 0))
        if 0 < bound < len(cpds):
            yield Finish(lambda: Step(rule, setting.goal, context.solve(setting.goal, FRACTIONS).amount()), 3)


@dataclass
class CubeCorners(Rule):
    """P(the sum of n standard uniforms < s) = Σ (−1)^k C(n, k) (s − k)ⁿ / n!, over k < s."""

    name = "integrate.corners"
    names: list[str]
    low: Rational
    high: Rational
    bound: Fraction
    is_ceiling: bool

    def narrate(self, step: Step, spec: Spec) -> Narration:
        n, s, k = len(self.names), m.Symbol("s"), m.Symbol("k")
        ends, bound = (self.low, self.high), numeral(self.bound)
        scale = words("Measure each as a share of the way from {} to {}. Then ", *map(numeral, ends))
        text = (
            f"{{}} are a uniform point of the unit cube in {n} dimensions, and their sum is to be "
            f"{'below' if self.is_ceiling else 'above'} {{}}. Positive numbers whose sum is below {{}} "
            "fill a simplex of volume {}."
        )
        start = words(text, variables(self.names), m.Relation(s, "=", bound), s, s**n / m.Factorial(n))
        text = (
            "The part of it in which {} given coordinates are above 1 is a like simplex, with {} in place "
            "of {}. Remove those parts by inclusion-exclusion."
        )
        removal = words(text, k, s - k, s) if self.bound > 1 else "It lies within the cube."

        def corner(k: int | Math) -> Math:
            return m.BinomialCoefficient(n, k) * (bound - k) ** n if k else bound**n

        volume = alternating(corner, 0, math.ceil(self.bound) - 1, most=4) / m.Factorial(n)
        opening = scale if ends != (0, 1) else "", start
        return Narration("Volumes", opening, removal, working=[volume if self.is_ceiling else 1 - volume])
