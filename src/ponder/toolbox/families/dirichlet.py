"""The conjugate update of a Dirichlet prior, by draws that choose among its shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Is, Var, names_in
from ponder.core.expressions.polynomials import added, linear
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Draw
from ponder.core.model.dirichlet import SHARE, dirichlet_of
from ponder.errors import NotApplicable
from ponder.toolbox.families.conjugates import BetaBinomial
from ponder.toolbox.families.laws import Beta, Law
from ponder.toolbox.families.situations import Situation, quantity_as
from ponder.toolbox.families.steps import ClosedForm, Known
from ponder.toolbox.families.wording import MOST_WRITTEN, number
from ponder.toolbox.wording import power, product, total, words

_UPDATE = " The draws multiply its density by {}, adding 1 each to a weight, so the posterior is {}."


class DirichletUpdate(ClosedForm):
    """Each draw adds 1 to the weight of the share that it chose. A sum of shares is beta, with their weight
    and that of the rest."""

    name = "families.dirichlet"


def _some(items: Sequence[Math]) -> list[Math]:
    return list(items) if len(items) <= 4 * MOST_WRITTEN else [*items[:MOST_WRITTEN], m.DOTS, items[-1]]


def _shares_in(part: Expr, shares: Sequence[Expr]) -> frozenset[int] | None:
    """The places of the shares that add up to it. The last is 1 less the others."""
    if not (form := linear(part)):
        return None
    has_last = () in form
    places = {place for place, share in enumerate(shares[:-1]) if (names_in(share) in form) != has_last}
    places |= {len(shares) - 1} if has_last else set()
    return (
        frozenset(places) if added(*((1, linear(shares[place]) or {}) for place in places)) == form else None
    )


def _chosen_in(part: Expr, situation: Situation, choice: Draw) -> tuple[frozenset[int], int] | None:
    """For a count of further draws that all fall on the same shares: those, and the number of draws."""
    terms = part.args if type(part) is Call and part.op == "count" else (part,)
    events = [term for term in terms if type(term) is Is and situation.draws.get(term.name) == choice]
    places = {frozenset(map(situation.spec[each.name].states.index, each.states)) for each in events}
    return (places.pop(), len(terms)) if len(places) == 1 and len(names_in(*events)) == len(terms) else None


def dirichlet(situation: Situation) -> Known:
    first = next((name for name, draw in situation.draws.items() if draw.family == SHARE), None)
    stated = dirichlet_of(situation.spec, first) if first else None
    if not stated:
        raise NotApplicable("no Dirichlet prior bears on the question")
    shares, weights = (
        [situation.written_out(each) for each in side] for side in (map(Var, stated), stated.values())
    )
    prior, choice = (
        [weight.number for weight in weights if type(weight) is Const],
        Draw("choice", tuple(shares)),
    )
    is_plain = len(prior) == len(weights) and situation.spec.known_values(
        situation.goal.premise
    ).keys().isdisjoint(stated)
    if not is_plain or any(reading.cpd != choice for reading in situation.readings.values()):
        raise NotApplicable("the premise is more than draws from the shares")
    counts = Counter(
        situation.spec[name].states.index(value.value)
        for name, (_, value) in situation.readings.items()
        if type(value) is Const
    )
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
        def written(entries: Sequence[Math]) -> Math:
            return m.Application("Dirichlet", _some(entries))

        names = [phrase(Var(name)) for name in stated]
        start = words(
            "The prior of {} is {}.", m.Application("", _some(names)), written(list(map(number, prior)))
        )
        if counts:
            factors = [power(names[place], numeral(counts[place])) for place in sorted(counts)]
            sums = [number(weight) + numeral(counts[place]) for place, weight in enumerate(prior)]
            result = m.Relation(written(sums), "=", written(list(map(number, posterior))))
            start = start, words(_UPDATE, product(*_some(factors), sign=""), result)
        share = total([names[place] for place in sorted(places)])
        marginal = words("Against the rest, {} is {}.", share, m.Application("beta", law.written[:2]))
        if trials > 1:
            return [
                start,
                (marginal, words(" Given that, {} is binomial, so on average it is beta-binomial.", label)),
            ]
        return [start, (marginal, words(" That is the chance of {}.", label) if trials else "")]

    return Known(
        DirichletUpdate, "Conjugate update" if counts else "A Dirichlet prior", quantity, law, reasons
    )
