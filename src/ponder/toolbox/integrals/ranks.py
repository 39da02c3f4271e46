"""Order statistics: the mean of the k-th smallest, and questions that come down to the k-th smallest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.formulas import use
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import ORDERS, Call, Const, Question, Var, names_in
from ponder.core.expressions.polynomials import Polynomial, linear
from ponder.core.expressions.rewriting import parts_of, substitute
from ponder.core.model import Draw, Spec
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.closed_forms.memoryless import order_statistic, ranked
from ponder.inference.continuous.closed_forms.order_statistics import OrderStatistics
from ponder.toolbox.families.notation import amount_of, formula, symbol
from ponder.toolbox.integrals.densities import members_told, place_told
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.moves import Context, Finish, Move
from ponder.toolbox.wording import words


def moves(setting: Setting, context: Context) -> Iterator[Finish | Move]:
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
        moved = {
            lower: found.draw.parameters[0],
            upper: order_statistic(upper - lower, list(map(Var, found.members))),
        }
        ranks = {
            part: own[0]
            for part in parts_of(target)
            if (own := ranked(part)) and len(own[1]) == len(found.members)
        }
        if set(ranks.values()) == moved.keys():
            target = substitute(target, {part: moved[rank] for part, rank in ranks.items()})
            yield Move(LikeGaps(found), use(0), (Question(goal.kind, (target,)),), 0.5)


def _uniforms(statistics: OrderStatistics) -> Inline:
    text = "{} are independent and uniform from {} to {}. "
    return words(text, members_told(statistics), *map(formula, statistics.draw.parameters))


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
            text = (
                ", so each has the mean length {}. The {}-th smallest ends the first {} gaps, so its "
                "mean is {}."
            )
            k = m.Symbol("k")
            why = words(_gaps(self.statistics) + text, m.Ratio(1, n + 1), k, k, k / (n + 1))
        terms: list[Math] = []
        for rank, name in sorted(names.items(), key=lambda pair: self.form.get((pair[1],), 0) < 0):
            mean = m.Ratio(rank, n + 1) if is_unit else formula(high - low) * m.Ratio(rank, n + 1)
            mean, share = formula(low) + mean if low else mean, self.form.get((name,), 0)
            term = mean if abs(share) == 1 else formula(abs(share)) * mean
            terms.append(term if share > 0 else -term)
        terms += [formula(self.form[()])] if () in self.form else []
        return Narration(
            "Order statistics", (_uniforms(self.statistics), scale, why), working=[m.Addition(terms)]
        )

    def _law(self, k: int, letter: str) -> Inline:
        n, t = len(self.statistics.members), symbol(letter)
        powers = [base**power if power > 1 else base for base, power in ((t, k - 1), (1 - t, n - k)) if power]
        subject, density = (
            place_told(k, n).capitalize(),
            m.Multiplication([numeral(k * math.comb(n, k)), *powers], ""),
        )
        if 1 < k < n:
            text = (
                f"{subject} is at {{}} if one of the {n} is there, with {k - 1} of the others below it "
                f"and {n - k} above. "
            )
            start = words(
                text + "So its density is {}.",
                t,
                m.Multiplication([n, m.BinomialCoefficient(n - 1, k - 1), *powers]),
            )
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
    match goal.kind, goal.premise, names_in(*goal.targets):
        case "probability" | "expectation", (
            (Call("=", (Call("count", tests), Const(int(number)))),),
            (),
            (),
        ), (name,):
            own, variable = Var(name), context.spec[name]
        case _:
            return
    pairs = [t.args if t.op[0] == "<" else t.args[::-1] for t in tests if type(t) is Call and t.op in ORDERS]
    below, above = [low for low, high in pairs if high == own], [high for low, high in pairs if low == own]
    members = tuple(
        v.name
        for v in context.spec.variables
        if Var(v.name) in {own, *(below or above)} and v.cpd == variable.cpd
    )
    is_drawn = variable.kind == "real" and isinstance(variable.cpd, Draw) and not variable.parents
    if (
        is_drawn
        and len(members) == len(tests) + 1 == len(context.locate(goal).parts) - 1
        and 0 <= number < len(members)
    ):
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
        text = (
            f"The premise says that {{}} is {place_told(self.rank, self.count)} of {self.count} "
            "variables. They are "
            "independent and alike, so which of them has that place says nothing about its value."
        )
        return Narration("Symmetry", words(text, symbol(self.variable)))
