"""One variable of a named family, a sum that stays in its family, and the parts of a Poisson count."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction

from ponder.core.derivations import Narration
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Var
from ponder.core.expressions.polynomials import linear, shares_of
from ponder.core.expressions.rewriting import call
from ponder.core.model import Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.compounds import thinned
from ponder.inference.continuous.closed_forms.identities import as_summable
from ponder.toolbox.families.laws import Binomial, Exponential, Gamma, Law, Poisson, Stated, law_of
from ponder.toolbox.families.situations import Quantity, Situation, squared_in
from ponder.toolbox.families.steps import ClosedForm, Known, finished
from ponder.toolbox.families.wording import added_up, grouped, number, variables, worked_out
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import words

_NAMES = {"poisson": "Poisson", "student_t": "t", "weibull": "Weibull", "lognormal": "log-normal"}
_SUMMED = {
    "poisson": "Poisson counts, so their means add",
    "gamma": "waits with the same rate, so their shapes add",
    "negative_binomial": "waits for successes of the same chance, so the numbers of successes add",
    "binomial": "counts of successes of the same chance, so the numbers of trials add",
}


def terms_of(expression: Expr) -> list[str]:
    """The variables of a plain sum."""
    form = linear(expression) or {}
    if not form or () in form or set(form.values()) != {1}:
        raise NotApplicable("the quantity is not a plain sum of variables")
    return list(shares_of(form))


def sum_of(names: Collection[str], situation: Situation) -> Draw:
    """The distribution of a sum of variables that are independent given their parameters."""
    draws = [situation.draws[name] for name in names]
    if len(draws) == 1:
        return draws[0]
    found = list(map(as_summable, draws))
    summable = [each for each in found if each]
    if len(summable) < len(found) or len({shared for shared, _ in summable}) > 1:
        raise NotApplicable("the sum of these distributions is not of a named family")
    shared = summable[0][0]
    return Draw(shared.family, (call("+", *(first for _, first in summable)), *shared.parameters))


def settled_by_premise(situation: Situation) -> Finish:
    """Such as a case in which a variable that is otherwise continuous has a fixed value.

    What is asked has one value in every world that meets the premise.
    """
    if type(found := situation.target) is not Const or situation.kind not in ("probability", "expectation"):
        raise NotApplicable("the premise leaves it open")
    rule = ClosedForm("families.settled", lambda: Narration("Settled by the premise"))
    return finished(situation, rule, found.number + 0, 0.9)


def named(situation: Situation, quantity: Quantity) -> Known:
    """The mass function, distribution function or moments of the family that the model names.

    Independent terms that share all but their first parameter add up in that parameter.
    """
    situation.require_no_evidence(quantity)
    draws = {name: situation.draws[name] for name in terms_of(quantity.expression)}
    is_function = situation.kind == "density" and type(situation.target.operands[0]) is not Var
    if is_function and not situation.conditions and len(draws) == 1:
        with suppress(NotApplicable):
            stated = Stated(*draws.values())
            return Known("families.named", "Change of variables", quantity, stated, effort=0.9)
    laws, law = list(map(law_of, draws.values())), law_of(sum_of(draws, situation))
    if len(laws) == 1:
        name = _NAMES.get(law.family, law.family.replace("_", " "))
        return Known("families.named", f"The {name} distribution", quantity, law, effort=0.9)

    def reasons(label: Math) -> list[Block]:
        firsts = [each.parameters[0] if each.family == law.family else 1 for each in laws]
        how = f" are independent {_SUMMED[law.family]}: ", worked_out(added_up(firsts), law.parameters[0])
        return [(variables(draws), how, ". Then ", label, " is ", law.described(), ".")]

    terms = _NAMES.get(laws[0].family, laws[0].family.replace("_", " "))
    return Known("families.sum", f"Sum of {terms} variables", quantity, law, reasons)


def squares(situation: Situation, quantity: Quantity) -> Known:
    """The squares of k independent normals with mean 0 and sd σ add up to a gamma(k / 2, 1 / (2σ²))."""
    situation.require_no_evidence(quantity)
    names = squared_in(quantity.expression)
    match [law_of(draw) for draw in {situation.draws[name] for name in names}]:
        case [Law(family="normal", parameters=[0, sd]) as each]:
            rate = 1 / (2 * sd * sd)
        case _:
            raise NotApplicable("the quantity is not a sum of squares of like normals with mean 0")
    law = Exponential(rate) if len(names) == 2 else Gamma(Fraction(len(names), 2), rate)

    def reasons(label: Math) -> list[Block]:
        text = "{} are independent, and each is {}. So {} is chi-squared with {} degrees of freedom."
        text += " Then {} is {}."
        scaled, size = label if sd == 1 else grouped(label) / number(sd) ** 2, numeral(len(names))
        return [words(text, variables(names), each.described(), scaled, size, label, law.described())]

    return Known("families.squares", "Sum of squared normals", quantity, law, reasons)


def _thinning(draw: Draw, situation: Situation) -> tuple[str, Numbers, Law, list[Numbers]]:
    """The count that a binomial thins and the chance of being kept, then the count from which a run of
    thinnings starts and the chances along it."""
    match draw:
        case Draw("binomial", (Var(name), Const(number=p))) if 0 <= p <= 1:
            parent = situation.draws[name]
            if parent.parents:
                *_, first, chances = _thinning(parent, situation)
                return name, p, first, [*chances, p]
            if parent.family == "poisson":
                return name, p, law_of(parent), [p]
    raise NotApplicable("the quantity is not a share of a Poisson count")


def thinning(situation: Situation, quantity: Quantity) -> Known:
    """Those that are kept, those that are not, or the whole count given those that are kept.

    If each of a Poisson(λ) count is kept with probability p, then those that are kept and those that are
    not are independent, and Poisson(λp) and Poisson(λ(1 − p)).
    """
    shares, draws = shares_of(quantity.form), situation.draws
    match sorted(shares, key=shares.__getitem__), sorted(shares.values()), list(situation.readings.items()):
        case [kept], _, []:
            draw, is_kept = draws[kept], True
        case [kept, whole], [-1, 1], [] if draws[kept].parents == (whole,):
            draw, is_kept = draws[kept], False
        case [whole], _, [(kept, (Draw() as draw, Const(rational=seen)))] if draw.parents == (whole,):
            is_kept, quantity = False, quantity.shifted(seen)
        case _:
            raise NotApplicable("the quantity is not a share of a Poisson count")
    whole, p, first, chances = _thinning(draw, situation)
    if quantity.others:
        raise NotApplicable("no closed form allows for this premise")
    chances[-1], result = p if is_kept else 1 - p, first.draw
    for chance in chances:
        result = thinned(result, Const(chance)) or result
    law = law_of(result)

    def reasons(label: Math) -> list[Block]:
        factors = [*first.written, *map(number, chances[:-1]), number(p) if is_kept else 1 - number(p)]
        mean = worked_out(m.Multiplication(factors), law.parameters[0])
        counter = phrase(Var(kept))
        text = "{} is a Poisson count, and {} keeps each of its events with probability {}. "
        start = words(text, phrase(Var(whole)), counter, number(p))
        apart: Inline = "Those that are kept and those that are not make independent Poisson counts. "
        given = ("So ", counter, " says nothing of the rest, and ") if situation.readings else "Then "
        return [(start, apart, given, label, " is Poisson with mean ", mean, ".")]

    return Known("families.thinning", "Thinning a Poisson count", quantity, law, reasons)


def splitting(situation: Situation, quantity: Quantity) -> Known:
    """Given their total n, the first of two independent Poisson counts is binomial(n, λ / (λ + μ))."""
    match quantity.others:
        case [Call("=", (whole, Const(int(size))) | (Const(int(size)), whole))] if not situation.readings:
            part, names = terms_of(quantity.expression), terms_of(whole)
        case _:
            raise NotApplicable("the premise does not give a total")
    laws = {name: law_of(situation.draws[name]) for name in names}
    if not laws.keys() > set(part) or not all(isinstance(law, Poisson) for law in laws.values()):
        raise NotApplicable("the quantity is not part of a sum of Poisson counts")
    own, every = ([laws[name].parameters[0] for name in each] for each in (part, names))
    if not sum(every):
        raise NotApplicable("the counts are always 0")
    law = Binomial(size, sum(own) / sum(every))

    def reasons(label: Math) -> list[Block]:
        share = worked_out(added_up(own) / added_up(every), law.parameters[1])
        start = words("{} are independent Poisson counts. Given their total, ", variables(laws))
        text = "each of the {} events belongs to {} on its own, with probability {}. Then {} is {}."
        return [(start, words(text, numeral(size), label, share, label, law.described()))]

    return Known("families.splitting", "Splitting a Poisson total", quantity, law, reasons)
