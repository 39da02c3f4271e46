"""Total expectation over parents with no list of states: each variable gives way to its mean given them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ponder.core.derivations import Narration
from ponder.core.derivations.narration import arithmetic, phrase
from ponder.core.distributions import FAMILIES
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Var, names_in
from ponder.core.expressions.polynomials import Formula, Polynomial, added, as_polynomial, degree, times
from ponder.core.model import Draw
from ponder.errors import NotApplicable
from ponder.toolbox.families.situations import Situation
from ponder.toolbox.families.steps import ClosedForm, finished
from ponder.toolbox.families.wording import combination, number, variables
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import listed, power, product, words

_MOST_VARIABLES, _MOST_TERMS, _HIGHEST_DEGREE = 6, 8, 4
# Their moments are polynomials in any parameter.
_LINEAR = "poisson", "binomial", "chance", "uniform", "normal"


class _Averaged(NamedTuple):
    """A variable, its moments by order given its parents, and what is left once they take its place."""

    name: str
    draw: Draw
    moments: dict[int, Polynomial]
    left: Polynomial


def _moment(draw: Draw, order: int) -> Polynomial:
    family, parameters = FAMILIES[draw.family], list(map(Formula, draw.parameters))
    if draw.family == "chance":
        found = parameters[0]
    elif order > 2 or draw.family == "student_t" or (draw.parents and draw.family not in _LINEAR):
        found = None
    else:
        found = (family.mean if order == 1 else family.mean_square)(*parameters)
    form = None if found is None else as_polynomial(Formula(found).expression, _HIGHEST_DEGREE)
    if form is None or float in map(type, form.values()):
        raise NotApplicable("a moment is not a polynomial in the parents")
    return form


def _written(form: Polynomial, moments: Mapping[int, Polynomial] | None = None) -> Math:
    """With `moments`, those of its only variable take the place of that variable's powers."""
    terms = []
    for names, coefficient in sorted(form.items(), key=lambda term: -len(term[0])):
        factors = [power(phrase(Var(name)), number(names.count(name))) for name in dict.fromkeys(names)]
        terms.append((coefficient, _written(moments[len(names)]) if moments and names else product(*factors)))
    return combination(terms)


def _quantity(situation: Situation) -> Expr:
    match situation.kind, situation.target:
        case "expectation", target:
            return target
        case "probability", Call("=", (Var(name) as trial, Const(0 | 1 as truth))):
            if situation.draws[name].family == "chance":
                return trial if truth else Call("-", (Const(1), trial))
    raise NotApplicable("it finds a mean, or the probability of one trial")


def tower(situation: Situation) -> Finish:
    """E(g) = E(E(g | the parents of y)), for each variable y in turn, children first."""
    draws, form = situation.draws, as_polynomial(_quantity(situation), _HIGHEST_DEGREE)
    if situation.has_evidence or not form or not 1 < len(draws) <= _MOST_VARIABLES:
        raise NotApplicable("it finds the mean of a polynomial in a few variables, with no premise on them")
    for draw in draws.values():
        # Every variable then has all its moments, even one that a mean of 0 would hide.
        _moment(draw, 1)
        if any(as_polynomial(parameter, _HIGHEST_DEGREE) is None for parameter in draw.parameters):
            raise NotApplicable("a parameter is not a polynomial in the parents")
        if not draw.parents:
            FAMILIES[draw.family].check(*(float(p.number) for p in draw.parameters if type(p) is Const))
    is_linear, steps = degree(form) < 2 and len(names_in(situation.target)) > 1, []
    for name, draw in reversed(draws.items()):
        if moments := {order: _moment(draw, order) for order in sorted({t.count(name) for t in form} - {0})}:
            rests = {term: {tuple(other for other in term if other != name): 1} for term in form}
            terms = (times(rests[term], moments.get(term.count(name), {(): 1})) for term in form)
            form = added(*zip(form.values(), terms))
            steps.append(_Averaged(name, draw, moments, form))
        if len(form) > _MOST_TERMS:
            raise NotApplicable("the mean has too many terms to follow")

    def narration() -> Narration:
        def said(step: _Averaged) -> Inline:
            variable, parents = phrase(Var(step.name)), step.draw.parents
            law = m.Application(step.draw.family, list(map(arithmetic, step.draw.parameters)))
            given = phrase(*map(Var, parents)) if parents else None
            means = (
                m.Relation(m.Claim(power(variable, order), given, "E"), "=", _written(moment))
                for order, moment in step.moments.items()
            )
            start = words("Given {}, ", variables(parents)) if parents else ""
            return start, words("{} is {}, so {}.", variable, law, listed(means))

        lines: list[Math] = [m.Claim(_written(step.left), head="E") for step in steps if degree(step.left)]
        if steps[1:] and {name for term in steps[-2].left for name in term} == {steps[-1].name}:
            lines.append(_written(steps[-2].left, steps[-1].moments))
        if not any(draw.parents for draw in draws.values()):
            start = "They are independent, so each one's mean can be put in its place."
            return Narration("Independent variables", start, *map(said, steps), working=lines)
        start = "Put each variable's mean, given those that it depends on, in its place."
        return Narration("Total expectation", start, *map(said, steps), working=lines)

    # A sum of several variables reads better by linearity.
    effort = 1 + 0.7 * len(steps) + 15 * is_linear
    return finished(situation, ClosedForm("families.tower", narration), form.get((), 0), effort)
