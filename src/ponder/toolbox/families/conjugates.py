"""Conjugate updates of a beta, a gamma or a Dirichlet prior, and what the posterior predicts."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add

from ponder.core.derivations.narration import numeral, phrase
from ponder.core.distributions import FAMILIES
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Is, Var, names_in, settled
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import added, linear
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Draw
from ponder.core.model.dirichlet import SHARE, dirichlet_of
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FRACTIONS, NumberType
from ponder.core.numbers.reals import power as raised
from ponder.core.numbers.weights import Log, Weight, exact_or_log, product_of
from ponder.errors import NotApplicable
from ponder.inference.continuous.block_solver import CLOSED_FORMS, BlockSolver
from ponder.inference.continuous.closed_forms.compounds import censored
from ponder.inference.continuous.closed_forms.identities import gain_of, generalised
from ponder.inference.continuous.problems import Effort, Problem, Reading
from ponder.toolbox.families.laws import Beta, Law, Span, law_of
from ponder.toolbox.families.situations import Quantity, Situation, quantity_as
from ponder.toolbox.families.steps import Known
from ponder.toolbox.families.sums import sum_of, terms_of
from ponder.toolbox.families.wording import MOST_WRITTEN, E, Lines, minus, number, plus, shown
from ponder.toolbox.wording import dotted, power, product, total, words

_MOST_TERMS = 150
_LEAST_REST = 1e-5  # a tail that is 1 less a rounded sum has lost too many digits below this
_UPDATE = " The draws multiply its density by {}, adding 1 each to a weight, so the posterior is {}."


class Predictive(Law):
    """A draw whose last parameter is unknown, averaged over that parameter's distribution.

    The parameters are those of that distribution, and then the draw's number of trials or its exposure.
    """

    prior: str
    names: tuple[str, str]  # of the draw's distribution, given the parameter and then averaged
    is_count = True

    def draw_given(self, unknown: Expr) -> Draw:
        raise NotImplementedError

    def _weight(self, draw: Draw, value: int) -> Weight:
        """The probability of a value is the weight of a reading of it."""
        prior = Draw(self.prior, tuple(map(Const, self.parameters[:2])))
        problem = Problem((("#", prior),), (Reading(draw, Const(value)),))
        solved = BlockSolver(Effort(FRACTIONS), CLOSED_FORMS).solve(problem)
        return product_of([solved.scale, *(cell.weight for cell in solved.cells.values())])

    def chance(self, span: Span, numbers: NumberType) -> Weight:
        if span.high - span.low <= _MOST_TERMS:
            draw = self.draw_given(Var("#"))
            return reduce(add, (self._weight(draw, k) for k in range(int(span.low), int(span.high))), 0)
        if span.high < self.support.high:
            raise NotApplicable("the predictive probability is a sum of too many terms")
        rest = self.chance(Span(self.support.low, span.low), numbers)
        if isinstance(rest, Log):
            if (left := -math.expm1(rest.log)) < _LEAST_REST:
                raise NotApplicable("the predictive probability is too far out in a tail")
            return exact_or_log(left)
        return 1 - rest


def _beta_ratio(a: Numbers, b: Numbers, successes: Numbers, failures: Numbers) -> Math:
    """The mean of p^successes (1 − p)^failures."""
    after = [plus(a, successes), plus(b, failures)]
    return m.Application("B", after) / m.Application("B", [number(a), number(b)])


class BetaBinomial(Predictive):
    family, prior, names = "beta_binomial", "beta", ("binomial", "beta-binomial")
    mean = staticmethod(lambda a, b, n: product(n, a / (a + b)))
    variance = staticmethod(lambda a, b, n: product(n, a, b, a + b + n) / ((a + b) ** 2 * (a + b + 1)))

    def draw_given(self, unknown: Expr) -> Draw:
        return Draw("binomial", (Const(int(self.parameters[2])), unknown))

    @property
    def support(self) -> Span:
        return Span(0, int(self.parameters[2]) + 1)

    def moment(self, order: int) -> Numbers:
        a, b, n = self.parameters
        return n * a / (a + b) * (1 if order == 1 else b * (a + b + n) / ((a + b) * (a + b + 1)))

    def at(self, x: Numbers) -> Lines:
        (a, b, n), (first, second, trials) = self.parameters, self.written
        if n == 1:
            return [(first if x else second) / (first + second)]
        failures = trials - x if isinstance(x, Math) else n - x
        return [product(m.BinomialCoefficient(trials, shown(x)), _beta_ratio(a, b, x, failures))]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if self.parameters[2] == 1:
            return "So its probability is the mean of ", m.Application("beta", self.written[:2])
        return super().fact(label, x, is_point), ", where ", m.Symbol("B"), " is the beta function"


class BetaGeometric(Predictive):
    family, prior, names = "beta_geometric", "beta", ("geometric", "beta-geometric")
    support = Span(1, math.inf)
    mean = staticmethod(lambda a, b, _: (a + b - 1) / (a - 1))

    def draw_given(self, unknown: Expr) -> Draw:
        return Draw("geometric", (unknown,))

    def moment(self, order: int) -> Numbers:
        a, b, _ = self.parameters
        if order > 1 or a <= 1:
            raise NotApplicable("the wait has no such moment in closed form")
        return (a + b - 1) / (a - 1)

    def at(self, x: Numbers) -> Lines:
        return [_beta_ratio(self.parameters[0], self.parameters[1], 1, x - 1)]

    def above(self, x: Numbers) -> Lines:
        a, b, _ = self.parameters
        return [_beta_ratio(a, b, 0, minus(x, 1) if isinstance(x, Math) else x - 1)]

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        return super().fact(label, x, is_point), ", where ", m.Symbol("B"), " is the beta function"


class GammaPoisson(Predictive):
    family, prior, names = "gamma_poisson", "gamma", ("Poisson", "negative binomial")
    support = Span(0, math.inf)
    mean = staticmethod(lambda a, b, t: product(t, a / b))
    variance = staticmethod(lambda a, b, t: product(t, a, b + t) / b**2)

    def draw_given(self, unknown: Expr) -> Draw:
        return Draw("poisson", (Call("*", (Const(self.parameters[2]), unknown)),))

    def moment(self, order: int) -> Numbers:
        a, b, t = self.parameters
        return t * a / b * (1 if order == 1 else (b + t) / b)

    def at(self, x: Numbers) -> Lines:
        a, b, t = self.parameters
        ways = m.BinomialCoefficient(minus(x, 1 - a) if a <= 1 else plus(x, a - 1), shown(x))
        powers = power(number(b / (b + t)), number(a)), power(number(t / (b + t)), shown(x))
        return [product(1 if x == 0 or a == 1 else ways, *powers)]


class Lomax(Predictive):
    """An exponential wait whose rate is gamma."""

    family, prior, names = "lomax", "gamma", ("exponential", "Lomax")
    support = Span(0, math.inf)
    is_count = False
    mean = staticmethod(lambda a, b, t: b / product(t, a - 1))

    def _tail(self, x: Numbers) -> Numbers:
        a, b, t = self.parameters
        return 0 if x == math.inf else raised(b / (b + t * x), a)

    def chance(self, span: Span, numbers: NumberType) -> Weight:
        return exact_or_log(settled(self._tail(span.low) - self._tail(span.high)))

    def density(self, x: Numbers, numbers: NumberType) -> Weight:
        a, b, t = self.parameters
        return exact_or_log(settled(self._tail(x) * a * t / (b + t * x)))

    def moment(self, order: int) -> Numbers:
        a, b, t = self.parameters
        if order > 1 or a <= 1:
            raise NotApplicable("the wait has no such moment in closed form")
        return b / (t * (a - 1))

    def at(self, x: Numbers) -> Lines:
        a, b, t = self.written
        return [product(a, t) / (b + product(t, shown(x))) * self.above(x)[0]]

    def above(self, x: Numbers) -> Lines:
        a, b, t = self.written
        return [power(b / (b + product(t, shown(x))), a)]


def _sample(situation: Situation, quantity: Quantity) -> list[Reading]:
    """The readings, and each total or least wait that the premise gives of variables that it mentions
    once."""
    readings, used = list(situation.readings.values()), set(names_in(quantity.expression))
    for condition in quantity.others:
        if (found := censored(condition, situation.draws)) and found[0] not in used:
            used.add(found[0])
            readings.append(found[1])
            continue
        match condition:
            case Call("=", (whole, Const(int()) as value) | (Const(int()) as value, whole)):
                names = terms_of(whole)
                if used.isdisjoint(names) and FAMILIES[(draw := sum_of(names, situation)).family].is_count:
                    used.update(names)
                    readings.append(Reading(draw, value))
                    continue
        raise NotApplicable("the premise is more than readings and their totals")
    return readings


def _predictive(draw: Draw, name: str, posterior: Law) -> Predictive:
    *others, last = draw.parameters
    form, prior = linear(last) or {}, posterior.parameters
    if list(form) == [(name,)] and not names_in(*others):
        match posterior.family, generalised(draw), form[name,]:
            case "beta", Draw("binomial", (Const(int(trials)), _)), 1 if trials > 0:
                return BetaBinomial(*prior, trials)
            case "beta", Draw("negative_binomial", (Const(1), _)), 1:
                return BetaGeometric(*prior, 1)
            case "gamma", Draw("poisson"), exposure if exposure > 0:
                return GammaPoisson(*prior, exposure)
            case "gamma", Draw("gamma", (Const(1), _)), scale if scale > 0:
                return Lomax(*prior, scale)
    raise NotApplicable("the quantity's distribution has no closed form under this prior")


def conjugate(situation: Situation, quantity: Quantity) -> Known:
    """Readings multiply a beta or gamma density by a function of its own form, so they add to its
    parameters."""
    roots = [name for name, draw in situation.draws.items() if not draw.parents]
    draw = generalised(situation.draws[name := roots[0]]) if len(roots) == 1 else None
    if not draw or draw.family not in ("beta", "gamma"):
        raise NotApplicable("the unknowns do not all depend on one beta or gamma variable")
    stated, prior = law_of(situation.draws[name]), law_of(draw)
    gains = [gain_of(reading, prior.family, name) for reading in _sample(situation, quantity)]
    if None in gains:
        raise NotApplicable(f"the prior of {name} is not conjugate to every reading")
    first, second = (sum(gain[side] for gain in gains if gain) for side in (0, 1))
    updated = (Const(old + new) for old, new in zip(prior.parameters, (first, second)))
    law = posterior = law_of(Draw(prior.family, tuple(updated)))
    if (terms := terms_of(quantity.expression)) != [name]:
        law = _predictive(sum_of(terms, situation), name, posterior)
    is_trial = isinstance(law, BetaBinomial) and law.parameters[2] == 1

    def reasons(label: Math) -> list[Block]:
        unknown = phrase(Var(name))
        alias = (", which is ", prior.described()) * (stated.family != prior.family)
        start = words("The prior of {} is {}{}.", unknown, stated.described(), alias)
        if gains:
            sums = [old + number(new) for old, new in zip(prior.written, (first, second))]
            result = m.Relation(m.Application(prior.family, sums), "=", posterior.application)
            data = _likelihood(prior.family, unknown, first, second)
            start = words("{} {}, so the posterior is {}.", start, data, result)
        if not isinstance(law, Predictive):
            return [start]
        if is_trial:
            return [
                start,
                words("Given {}, {} is a trial whose chance of success is {}.", unknown, label, unknown),
            ]
        text = f"Given {{}}, {{}} is {{}}. Averaged over the {'posterior' if gains else 'prior'}, it is {{}}."
        return [start, words(text, unknown, label, *law.names)]

    title = "Rule of succession" if is_trial and prior.parameters == [1, 1] else "Conjugate update"
    return Known("families.conjugate", title if gains else "Averaging over the prior", quantity, law, reasons)


def _likelihood(family: str, unknown: Math, first: Numbers, second: Numbers) -> Inline:
    def counted(count: Numbers, one: str, many: str) -> Inline:
        return number(count), f" {one if count == 1 else many}"

    if family == "beta":
        data = counted(first, "success", "successes"), " and ", counted(second, "failure", "failures")
        factor = product(power(unknown, number(first)), power(1 - unknown, number(second)), sign="")
    else:
        data = counted(first, "event", "events"), " in a total exposure of ", number(second)
        decay = E ** -product(number(second), unknown, sign="")
        factor = product(power(unknown, number(first)), decay, sign="")
    return "The data are ", data, ". They multiply its density by ", factor


def _shares_in(part: Expr, shares: Sequence[Expr]) -> frozenset[int] | None:
    """The places of the shares that add up to it. The last is 1 less the others."""
    if not (form := linear(part)):
        return None
    has_last = () in form
    places = {place for place, share in enumerate(shares[:-1]) if (names_in(share) in form) != has_last}
    places |= {len(shares) - 1} if has_last else set()
    whole = added(*((1, linear(shares[place]) or {}) for place in places))
    return frozenset(places) if whole == form else None


def _chosen_in(part: Expr, situation: Situation, choice: Draw) -> tuple[frozenset[int], int] | None:
    """For a count of further draws that all fall on the same shares: those, and the number of draws."""
    terms = part.operands if is_call(part, "count") else (part,)
    events = [term for term in terms if type(term) is Is and situation.draws.get(term.name) == choice]
    places = {frozenset(map(situation.spec[each.name].states.index, each.states)) for each in events}
    return (places.pop(), len(terms)) if len(places) == 1 and len(names_in(*events)) == len(terms) else None


def dirichlet(situation: Situation) -> Known:
    """Each draw adds 1 to the weight of the share that it chose. A sum of shares is beta, with their weight
    and that of the rest."""
    first = next((name for name, draw in situation.draws.items() if draw.family == SHARE), None)
    stated = dirichlet_of(situation.spec, first) if first else None
    if not stated:
        raise NotApplicable("no Dirichlet prior bears on the question")
    shares = [situation.written_out(Var(name)) for name in stated]
    prior = [weight.number for weight in map(situation.written_out, stated.values()) if type(weight) is Const]
    choice, known = Draw("choice", tuple(shares)), situation.spec.known_values(situation.goal.premise)
    is_plain = len(prior) == len(stated) and known.keys().isdisjoint(stated)
    if not is_plain or any(reading.cpd != choice for reading in situation.readings.values()):
        raise NotApplicable("the premise is more than draws from the shares")
    counts = Counter(situation.spec[name].states.index(known[name]) for name in situation.readings)
    posterior = [weight + counts[place] for place, weight in enumerate(prior)]
    for subject in parts_of(situation.target):
        places, trials = _chosen_in(subject, situation, choice) or (_shares_in(subject, shares), 0)
        if places and len(places) < len(shares):
            break
    else:
        raise NotApplicable("what is asked is not about a sum of shares, or a count of draws")
    if (quantity := quantity_as(subject, situation)).others:
        raise NotApplicable("the premise is more than draws from the shares")
    own = sum(posterior[place] for place in places)
    law: Law = BetaBinomial(own, sum(posterior) - own, trials) if trials else Beta(own, sum(posterior) - own)

    def reasons(label: Math) -> list[Block]:
        def some(items: Sequence[Math]) -> list[Math]:
            return dotted(items, 4 * MOST_WRITTEN, MOST_WRITTEN)

        def written(entries: Iterable[Math]) -> Math:
            return m.Application("Dirichlet", some(list(entries)))

        names = [phrase(Var(name)) for name in stated]
        start = words("The prior of {} is {}.", m.Application("", some(names)), written(map(number, prior)))
        if counts:
            factors = [power(names[place], numeral(counts[place])) for place in sorted(counts)]
            sums = [number(weight) + numeral(counts[place]) for place, weight in enumerate(prior)]
            result = m.Relation(written(sums), "=", written(map(number, posterior)))
            start = start, words(_UPDATE, product(*some(factors), sign=""), result)
        share = total([names[place] for place in sorted(places)])
        marginal = words("Against the rest, {} is {}.", share, m.Application("beta", law.written[:2]))
        several = " Given that, {} is binomial, so on average it is beta-binomial."
        ending = words(several if trials > 1 else " That is the chance of {}.", label) if trials else ""
        return [start, (marginal, ending)]

    title = "Conjugate update" if counts else "A Dirichlet prior"
    return Known("families.dirichlet", title, quantity, law, reasons)
