"""The rules that rest on named distributions. Each finds the law of the quantity that the witness names, and
works out the step's value from that law."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction

from ponder.checker.agreement import TOLERANCE
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, bounds_of
from ponder.checker.families import laws
from ponder.checker.families.answers import value_from
from ponder.checker.families.claims import Claim, Unsolved, in_terms_of, number
from ponder.checker.families.gaussians import posterior
from ponder.checker.families.laws import Exact, Law
from ponder.checker.families.special_functions import enclosed
from ponder.checker.families.waits import ending_moments, order_chance, picked, truth
from ponder.checker.objections import Rejected, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import Call, Const, Expr, Is, Var, conjoin, names_in
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import (
    Formula,
    Polynomial,
    added,
    as_polynomial,
    linear,
    shares_of,
    times,
)
from ponder.core.expressions.rewriting import call
from ponder.core.model import Density, Draw
from ponder.core.model.dirichlet import SHARE, dirichlet_of
from ponder.core.numbers.reals import exp, power, sqrt

Finder = Callable[[Claim, Expr], Law]
_ONE = Const(1)
_WITH_ONE = {"chance": "binomial", "geometric": "negative_binomial", "exponential": "gamma"}
_HIGHEST_DEGREE = 4


def law_rule(name: str) -> Callable[[Finder], Finder]:
    """Registers a function that finds the law of a quantity, given all that is not about the quantity itself.

    It removes from the claim each reading and condition that it has allowed for.
    """

    def register(find: Finder) -> Finder:
        @rule(name)
        def check(step: SavedStep, audit: Audit) -> None:
            claim = Claim(step, audit)
            law = find(claim, quantity := claim.quantity())
            given = [in_terms_of(quantity, condition) for condition in claim.conditions]
            require(not claim.readings and None not in given, "it does not allow for all of the premise")
            if (target := in_terms_of(quantity, claim.target)) is None:
                raise Rejected("what is asked is about more than the quantity")
            if law.parameters:
                _require_stated(step.field("law", list), law)
            try:
                audit.equals(step, enclosed(value_from(claim, law, target, conjoin(filter(None, given)))))
            except Unsolved:
                require(claim.kind not in ("variance", "quantile"), "no closed form gives it")
                audit.equals(step, audit.solve(step.question))

        return find

    return register


def _require_stated(stated: list[str], law: Law) -> None:
    family, *texts = stated
    is_same = family == law.family and len(texts) == len(law.parameters)
    for (value, is_exact), parameter in zip(map(read_number, texts), law.parameters):
        is_same &= enclosed(parameter).meets(Bounds.around(value, 0 if is_exact else TOLERANCE))
    require(is_same, f"the distribution is {law.family}({', '.join(map(str, law.parameters))})")


def _unsolved(x: Exact) -> Exact:
    raise Unsolved


def _terms(quantity: Expr) -> list[str]:
    form = linear(quantity) or {}
    require(form and () not in form and set(form.values()) == {1}, f"{quantity} is not a plain sum")
    return list(shares_of(form))


def _general(draw: Draw) -> Draw:
    """In the family of which it is the case with a first parameter of 1."""
    if draw == Draw("uniform", (Const(0), _ONE)):
        return Draw("beta", (_ONE, _ONE))
    return Draw(_WITH_ONE[draw.family], (_ONE, *draw.parameters)) if draw.family in _WITH_ONE else draw


def _sum(names: Sequence[str], claim: Claim) -> Draw:
    """Given whatever their parameters depend on, which none of them is."""
    draws = [claim.draws[name] for name in names]
    if len(draws) == 1:
        return draws[0]
    require(all(set(names).isdisjoint(draw.parents) for draw in draws), "the terms are not independent")
    first, *others = general = list(map(_general, draws))
    is_alike = all((d.family, d.parameters[1:]) == (first.family, first.parameters[1:]) for d in others)
    require(is_alike and first.family in ("poisson", *_WITH_ONE.values()), "the sum leaves the family")
    return Draw(first.family, (call("+", *(each.parameters[0] for each in general)), *first.parameters[1:]))


@law_rule("families.named")
def one_variable(claim: Claim, quantity: Expr) -> Law:
    require(len(_terms(quantity)) == 1, "the quantity is not one variable")
    (name,) = names_in(quantity)
    if claim.kind != "density" or type(claim.draws[name].family) is not Density:
        return claim.law_of(claim.draws[name])

    def density(x: Exact) -> Bounds:
        reading = Call("=", (Var(name), Const(x)))
        return bounds_of(claim.audit.solve(claim.step.question._replace(targets=(reading,))))

    require(not claim.conditions and not claim.draws[name].parents, "the density is not the model's own")
    return Law("stated", (), -math.inf, math.inf, _unsolved, laws.no_moment, density)


@law_rule("families.sum")
def sum_in_family(claim: Claim, quantity: Expr) -> Law:
    return claim.law_of(_sum(_terms(quantity), claim))


@law_rule("families.squares")
def squares(claim: Claim, quantity: Expr) -> Law:
    form = as_polynomial(quantity, 2) or {}
    require(form and form == {(name, name): 1 for name in names_in(quantity)}, "it is not a sum of squares")
    first, *others = (claim.law_of(claim.draws[name])[:2] for name in names_in(quantity))
    family, (mean, *_) = first
    require(family == "normal" and not mean and set(others) <= {first}, "they are not like normals about 0")
    shape, rate = Fraction(len(form), 2), 1 / (2 * first[1][1] ** 2)
    return claim.law("exponential", rate) if shape == 1 else claim.law("gamma", shape, rate)


def _poisson_mean(draw: Draw, claim: Claim) -> Exact:
    """Of a Poisson count, or of one that has been thinned."""
    match draw:
        case Draw("poisson", (rate,)):
            return number(rate)
        case Draw("binomial", (Var(name), p)) if 0 <= number(p) <= 1:
            return number(p) * _poisson_mean(claim.draws[name], claim)
    raise Rejected("the count is not a share of a Poisson count")


@law_rule("families.thinning")
def thinning(claim: Claim, quantity: Expr) -> Law:
    """The quantity is a binomial count, or its number of trials less that count or less a reading of it."""
    form = linear(quantity) or {}
    options: list[tuple[Draw, Polynomial]] = [(draw, {(name,): 1}) for name, draw in claim.draws.items()]
    options += [(draw, {(): value} if value else {}) for draw, value in claim.readings]
    for draw, kept in options[len(claim.draws) :] if claim.readings else options:
        if draw.family == "binomial" and type(trials := draw.parameters[0]) is Var:
            lost = {(trials.name,): 1} | {term: -share for term, share in kept.items()}
            if form == lost or (form == kept and not claim.readings):
                mean = _poisson_mean(draw, claim)
                rest = _poisson_mean(claim.draws[trials.name], claim) - mean
                require(len(claim.readings) <= 1, "more than one count is read")
                claim.readings.clear()
                return claim.law("poisson", rest if form == lost else mean)
    raise Rejected("the quantity is not a share of a Poisson count")


def _total(condition: Expr) -> tuple[list[str], Exact]:
    match condition:
        case Call("=", (whole, Const() as value) | (Const() as value, whole)):
            return _terms(whole), number(value)
    raise Rejected(f"{condition} does not give a total")


@law_rule("families.splitting")
def splitting(claim: Claim, quantity: Expr) -> Law:
    others = claim.take_others(quantity)
    require(len(others) == 1, "the premise does not give one total")
    (names, size), part = _total(others[0]), _terms(quantity)
    own, every = _sum(part, claim), _sum(names, claim)
    require(set(part) < set(names) and every.family == "poisson", "it is not part of a Poisson total")
    share = number(own.parameters[0]) / number(every.parameters[0])
    return claim.law("binomial", size, share)


@law_rule("families.normal")
def sum_of_normals(claim: Claim, quantity: Expr) -> Law:
    require(not claim.readings, "the premise has readings")
    return kalman(claim, quantity)


@law_rule("families.kalman")
def kalman(claim: Claim, quantity: Expr) -> Law:
    mean, variance = posterior(quantity, claim)
    claim.readings.clear()
    return claim.law("normal", mean, sqrt(variance))


def _depending(draw: Draw, name: str, prior: str) -> tuple[str, Exact, Exact]:
    """A draw's general family, its first parameter, and the multiple of the unknown that is its last."""
    draw = _general(draw)
    form = linear(draw.parameters[-1]) or {}
    families = ("poisson", "gamma") if prior == "gamma" else ("binomial", "negative_binomial")
    scale = Fraction(1) * form.get((name,), 0)
    is_conjugate = (
        draw.family in families and len(form) == 1 and (scale > 0 if prior == "gamma" else scale == 1)
    )
    require(is_conjugate, f"the prior of {name} is not conjugate to a {draw.family} draw")
    return draw.family, Fraction(1) if draw.family == "poisson" else number(draw.parameters[0]), scale


def _outlived(condition: Expr, claim: Claim) -> tuple[str, Draw] | None:
    """A wait that is said to exceed a time, and the count of events by then, which must therefore be 0."""
    match condition:
        case Call(">" | ">=" as op, (Var(name), Const() as time)) if number(time) > 0:
            family, (rate, *_) = claim.draws[name].family, claim.draws[name].parameters
            if family == "exponential":
                return name, Draw("poisson", (call("*", time, rate),))
            if family == "geometric":
                trials = math.floor(number(time)) - (op == ">=" and number(time) == math.floor(number(time)))
                return name, Draw("binomial", (Const(trials), rate))
    return None


@law_rule("families.conjugate")
def conjugate(claim: Claim, quantity: Expr) -> Law:
    """Each likelihood, as a function of the unknown, adds its exponents to those of the density."""
    roots = [name for name, draw in claim.draws.items() if not draw.parents]
    require(len(roots) == 1, "the unknowns do not all depend on one variable")
    prior = claim.law_of(_general(claim.draws[name := roots[0]]))
    require(prior.family in ("beta", "gamma"), f"{name} has neither a beta nor a gamma prior")
    (a, b), readings, asked = prior.parameters, list(claim.readings), _terms(quantity)
    mentioned = list(asked)
    for condition in claim.take_others(quantity):
        if outlived := _outlived(condition, claim):
            mentioned.append(outlived[0])
            readings.append((outlived[1], 0))
            continue
        names, value = _total(condition)
        require(name not in names and claim.audit.spec[names[0]].kind != "real", "a total is not of counts")
        mentioned += names
        readings.append((_sum(names, claim), value))
    require(len(set(mentioned)) == len(mentioned), "a variable is in more than one sum")
    for draw, x in readings:
        family, first, scale = _depending(draw, name, prior.family)
        gains = {
            "binomial": (x, first - x),
            "negative_binomial": (first, x - first),
            "poisson": (x, scale),
            "gamma": (first, scale * x),
        }
        a, b = a + gains[family][0], b + gains[family][1]
    claim.readings.clear()
    if asked == [name]:
        return claim.law(prior.family, a, b)
    family, first, scale = _depending(_sum(asked, claim), name, prior.family)
    if family == "binomial":
        return laws.predictive(family, a, b, first, claim.audit.spend)
    require(first == 1, "the checker has no predictive distribution for a sum of waits")
    single = {"negative_binomial": "geometric", "gamma": "exponential"}.get(family, family)
    return laws.predictive(single, a, b, scale, claim.audit.spend)


def _among(quantity: Expr, claim: Claim) -> tuple[int, list[Draw]]:
    rank, options = picked(quantity)
    require(options == tuple(map(Var, names_in(quantity))), "it does not pick among distinct variables")
    return rank, [claim.draws[name] for name in names_in(quantity)]


def _waits(draws: Sequence[Draw], claim: Claim) -> tuple[str, list[Exact]]:
    found = {draw: claim.law_of(draw) for draw in set(draws)}
    families = {law.family for law in found.values()}
    require(families in ({"exponential"}, {"geometric"}), "they are not all exponential, nor all geometric")
    return families.pop(), [found[draw].parameters[0] for draw in draws]


@law_rule("families.least")
def least(claim: Claim, quantity: Expr) -> Law:
    rank, draws = _among(quantity, claim)
    require(rank == 1, "the quantity is not the least of them")
    family, each = _waits(draws, claim)
    joint = sum(each) if family == "exponential" else 1 - math.prod(1 - p for p in each)
    return claim.law(family, joint)


@law_rule("families.winner")
def winning_time(claim: Claim, quantity: Expr) -> Law:
    (name,), event = _terms(quantity), conjoin(claim.take_others(quantity))
    names = names_in(quantity, event)
    family, rates = _waits([claim.draws[each] for each in names], claim)
    claim.audit.spend(5 * len(names) ** 2)
    is_winner = all(truth(event, {first: 0}) is (first == name) for first in names)
    require(family == "exponential" and is_winner, f"the premise does not just say that {name} ends first")
    return claim.law(family, sum(rates))


@law_rule("families.lead")
def lead(claim: Claim, quantity: Expr) -> Law:
    """One exponential less a sum of multiples of gamma waits. Its upper tail is their Laplace transform."""
    form = linear(quantity) or {(): 1}
    require(() not in form and claim.kind in ("probability", "expectation"), "it is not about a margin")
    waits = {name: claim.law_of(_general(claim.draws[name])) for name in shares_of(form)}
    require(all(law.family == "gamma" for law in waits.values()), "a variable is not a wait")
    ahead, behind = list[tuple[Exact, Exact]](), list[tuple[Exact, Exact]]()
    for name, share in shares_of(form).items():
        shape, rate = waits[name].parameters
        (ahead if share > 0 else behind).append((shape, rate / abs(share)))

    def tails(x: Exact) -> tuple[Exact, Exact]:
        leaders, others = (ahead, behind) if x >= 0 else (behind, ahead)
        require([shape for shape, _ in leaders] == [1], "what is ahead is not one exponential")
        rate = leaders[0][1]
        tail = math.prod((power(r / (r + rate), shape) for shape, r in others), start=exp(-rate * abs(x)))
        return (1 - tail, tail) if x >= 0 else (tail, 1 - tail)

    def moments(order: int) -> Exact:
        means = (sign * shape / rate for sign, side in ((1, ahead), (-1, behind)) for shape, rate in side)
        return sum(means) if order == 1 else laws.no_moment(order)

    require(ahead, "nothing is ahead")
    return Law("margin", (), -math.inf, math.inf, tails, moments, laws.no_moment, 1 / ahead[0][1])


@law_rule("families.spacings")
def spacings(claim: Claim, quantity: Expr) -> Law:
    rank, draws = _among(quantity, claim)
    family, rates = _waits(draws, claim)
    is_moment = claim.kind in ("expectation", "variance")
    require(family == "exponential" and is_moment, "it is not a moment of exponentials")
    moments = ending_moments(rank, rates, claim.audit.spend)

    return Law("order", (), 0, math.inf, _unsolved, lambda order: moments[order - 1], _unsolved)


@law_rule("families.extreme")
def extreme(claim: Claim, quantity: Expr) -> Law:
    require(claim.kind == "probability", "a distribution function gives a probability")
    rank, draws = _among(quantity, claim)
    counted = [(claim.law_of(draw), count) for draw, count in Counter(draws).items()]
    return laws.order_statistic(rank, counted, claim.audit.spend)


@rule("families.race")
def race(step: SavedStep, audit: Audit) -> None:
    claim = Claim(step, audit)
    is_plain = claim.kind == "probability" and not claim.has_evidence
    require(is_plain, "a race gives a probability with no premise on the waits")
    names = names_in(claim.target)
    family, each = _waits([claim.draws[name] for name in names], claim)
    chance = order_chance(claim.target, dict(zip(names, each)), family == "geometric", audit.spend)
    audit.equals(step, enclosed(chance))


@rule("families.settled")
def settled_by_premise(step: SavedStep, audit: Audit) -> None:
    claim = Claim(step, audit)
    require(claim.kind in ("probability", "expectation"), "the rule gives a probability or a mean")
    audit.equals(step, enclosed(number(claim.target)))


@rule("families.series")
def series(step: SavedStep, audit: Audit) -> None:
    claim = Claim(step, audit)
    is_free = not claim.has_evidence and not any(draw.parents for draw in claim.draws.values())
    require(is_free, "the counts are not independent")
    audit.equals(step, audit.solve(step.question))


def _moment(draw: Draw, order: int, claim: Claim) -> Polynomial:
    """Given the parents. Each family here has all its moments, and they grow no faster than a polynomial."""
    forms = [as_polynomial(parameter, _HIGHEST_DEGREE) for parameter in draw.parameters]
    require(None not in forms and draw.family != "student_t", "a variable may have no mean")
    match draw.family, [form for form in forms if form is not None]:
        case "chance", [p]:
            return p
        case _ if order > 2:
            raise Rejected("a variable is raised to more than its square")
        case _ if not draw.parents:
            moment = claim.law_of(draw).moments(order)
            require(not isinstance(moment, Bounds), "a moment is not exact")
            return {(): moment}
        case "poisson" | "binomial" | "normal" | "uniform", _:
            mean, variance = laws.MOMENTS[draw.family](*map(Formula, draw.parameters))
            whole = mean if order == 1 else variance + mean * mean
            if (form := as_polynomial(whole.expression, 4 * _HIGHEST_DEGREE)) is not None:
                return form
    raise Rejected("a moment is not a polynomial in the parents")


@rule("families.tower")
def tower(step: SavedStep, audit: Audit) -> None:
    claim = Claim(step, audit)
    require(not claim.has_evidence, "the premise bears on the variables")
    match claim.kind, claim.target:
        case "expectation", target:
            form = as_polynomial(target, _HIGHEST_DEGREE)
        case "probability", Call("=", (Var(name), Const(0 | 1 as heads))):
            require(claim.draws[name].family == "chance", "it is not the mean of a polynomial")
            form = {(name,): 1} if heads else {(): 1, (name,): -1}
        case _:
            form = None
    if form is None:
        raise Rejected("it is not the mean of a polynomial")
    for name, draw in reversed(claim.draws.items()):
        moments = {order: _moment(draw, order, claim) for order in {1, *(t.count(name) for t in form)} - {0}}
        audit.spend(20 * len(form) * sum(map(len, moments.values())))
        rests = (tuple(other for other in term if other != name) for term in form)
        terms = (times({rest: 1}, moments.get(t.count(name), {(): 1})) for rest, t in zip(rests, form))
        form = added(*zip(form.values(), terms))
    audit.equals(step, enclosed(form.get((), 0)))


@law_rule("families.dirichlet")
def dirichlet(claim: Claim, quantity: Expr) -> Law:
    """The quantity is a sum of shares, or counts the further draws that fall on some shares."""
    spec = claim.audit.spec
    first = next((name for name, draw in claim.draws.items() if draw.family == SHARE), None)
    stated = dirichlet_of(spec, first) if first else None
    if not stated or not claim.known.keys().isdisjoint(stated):
        raise Rejected("no Dirichlet prior with unknown shares bears on it")
    choice = Draw("choice", tuple(claim.plain(Var(name)) for name in stated))
    weights = [number(claim.plain(weight)) for weight in stated.values()]
    for draw, place in claim.readings:
        require(draw == choice, "a reading is not a draw from the shares")
        weights[int(place)] += 1
    claim.readings.clear()
    events = quantity.operands if is_call(quantity, "count") else (quantity,)
    if (form := linear(quantity)) is not None:
        # Its value where one share is 1 and the others are 0 says whether that share is in the sum.
        require(set(shares_of(form)) <= stated.keys(), "the quantity is not a sum of shares")
        picks = [tuple(form.get((), 0) + form.get((name,), 0) for name in stated)]
    else:
        are_draws = all(type(event) is Is and claim.draws[event.name] == choice for event in events)
        require(are_draws and len(names_in(quantity)) == len(events), "it does not count distinct draws")
        picks = [
            tuple(s in each.states for s in spec[each.name].states) for each in events if type(each) is Is
        ]
    require(len(set(picks)) == 1 and set(picks[0]) == {0, 1}, "it does not set some shares against the rest")
    own = sum(weight for weight, pick in zip(weights, picks[0]) if pick)
    if form is None:
        return laws.predictive("binomial", own, sum(weights) - own, Fraction(len(events)), claim.audit.spend)
    return claim.law("beta", own, sum(weights) - own)
