"""Formulas for an effect that use only the distribution of the seen variables.

The general one is by the ID and IDC algorithms of Tian, Shpitser and Pearl, which find one whenever the graph
identifies the effect.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from ponder.core.expressions import show_name
from ponder.errors import NotIdentifiable, listing
from ponder.inference.causes.graph import CausalGraph, Names


class Effect(NamedTuple):
    """P(outcomes | do(causes), conditions). No variable has two of these parts."""

    outcomes: Names
    causes: Names
    conditions: Names


class Term(NamedTuple):
    """P(names | given)"""

    names: Names
    given: Names


class Total(NamedTuple):
    """The product, summed over the names. Within it they hide any values that they have outside."""

    names: Names
    product: Product


class Quotient(NamedTuple):
    top: Product
    bottom: Product


Factor = Term | Total | Quotient
Product = tuple[Factor, ...]


class Estimand(NamedTuple):
    """`on` has the variables that are adjusted for, or the mediators, or for the general formula the
    conditions that may as well be set."""

    criterion: Literal["back-door", "front-door", "districts"]
    on: Names
    formula: Product


def free_in(product: Product) -> set[str]:
    free: set[str] = set()
    for factor in product:
        match factor:
            case Term(names, given):
                free.update(names, given)
            case Total(names, inner):
                free |= free_in(inner).difference(names)
            case Quotient(top, bottom):
                free |= free_in(top + bottom)
    return free


def estimands(graph: CausalGraph, effect: Effect) -> Iterator[Estimand]:
    """The simplest first. If there is none, it raises `NotIdentifiable`."""
    yield from _by_back_door(graph, effect)
    yield from _by_front_door(graph, effect)
    yield _by_districts(graph, effect)


def _by_back_door(graph: CausalGraph, effect: Effect) -> Iterator[Estimand]:
    outcomes, causes, conditions = effect
    if not graph.back_door(causes, outcomes, conditions):
        yield Estimand("back-door", (), (Term(outcomes, causes + conditions),))
        return
    affected = graph.descendants(causes)
    candidates = [name for name in graph.seen if name not in (*affected, *outcomes, *conditions)]
    for order in (candidates, candidates[::-1]) if affected.isdisjoint(conditions) else ():
        if on := graph.ordered(graph.adjustment(causes, outcomes, conditions, order)):
            terms = Term(on, conditions), Term(outcomes, causes + on + conditions)
            yield Estimand("back-door", on, (Total(on, terms),))


def _by_front_door(graph: CausalGraph, effect: Effect) -> Iterator[Estimand]:
    outcomes, causes, conditions = effect
    affected = graph.descendants(causes)
    if len(causes) != 1 or not affected.isdisjoint(conditions):
        return
    between = [name for name in graph.seen if name in affected and name not in (*causes, *outcomes)]
    first = tuple(name for name in between if causes[0] in graph.seen_parents[name])
    for on in filter(None, (first, *((name,) for name in between))):
        if not (
            causes[0] in graph.ancestors(outcomes, [name for name in graph.seen if name not in on])
            or graph.back_door(causes, on, conditions)
            or graph.back_door(on, outcomes, causes + conditions)
        ):
            inner = Total(causes, (Term(causes, conditions), Term(outcomes, on + causes + conditions)))
            yield Estimand("front-door", on, (Total(on, (Term(on, causes + conditions), inner)),))


def _by_districts(graph: CausalGraph, effect: Effect) -> Estimand:
    outcomes, causes, conditions = effect
    for name in effect.conditions:  # by the second rule of the do-calculus
        others = tuple(other for other in conditions if other != name)
        if not graph.open_path([name], outcomes, causes + others, causes, [name]):
            causes, conditions = (*causes, name), others
    left = needed = graph.ancestors(outcomes + conditions, [n for n in graph.seen if n not in causes])
    factors: Product = ()
    while left:
        district = graph.district(left[0], left)
        factors += _kernel(graph, district, effect)
        left = tuple(name for name in left if name not in district)
    joint = _summed(tuple(name for name in needed if name not in outcomes + conditions), factors)
    formula = _divided(joint, _summed(outcomes, joint)) if conditions else joint
    return Estimand("districts", causes[len(effect.causes) :], formula)


def _kernel(graph: CausalGraph, district: Names, effect: Effect) -> Product:
    """The distribution of a district when all other variables are set. It is cut out of ever smaller ones."""
    ancestors = graph.ancestors(district, graph.seen)
    whole = graph.district(district[0], ancestors)
    product: Product = tuple(Term((name,), graph.blanket(name, ancestors)) for name in whole)
    while whole != district:
        if (ancestors := graph.ancestors(district, whole)) == whole:
            raise _hedged(graph, district, whole, effect)
        marginal = _summed(tuple(name for name in whole if name not in ancestors), product)
        whole, product, end = graph.district(district[0], ancestors), (), 0
        for is_inside, run in groupby(ancestors, whole.__contains__):
            start, end = end, end + len(list(run))
            if is_inside:
                before = _summed(ancestors[start:], marginal) if start else ()
                product += _divided(_summed(ancestors[end:], marginal), before)
    return product


def _hedged(graph: CausalGraph, district: Names, whole: Names, effect: Effect) -> NotIdentifiable:
    starts = [name for name in effect.causes if name in whole] or [n for n in whole if n not in district]
    path = graph.confounding_path(starts, set(district).intersection(effect.outcomes) or district, whole)
    unseen = [show_name(name) for name in path if name in graph.latent]
    return NotIdentifiable(
        f"the data do not determine the effect of {listing(map(show_name, effect.causes))} on "
        f"{listing(map(show_name, effect.outcomes))}: it is confounded along {graph.written(path)}, and no "
        f"case showed {listing(unseen)}",
        hint=f"learn from cases that show {listing(unseen)}; or, if you trust the model's numbers, take "
        '"unseen: true" out of its text',
        path=path,
    )


def _summed(names: Names, product: Product) -> Product:
    """A distribution that nothing else reads sums to 1, and what mentions no name stays outside the sum."""
    for at, factor in reversed(list(enumerate(product))):
        rest = product[:at] + product[at + 1 :]
        if type(factor) is Term and factor.names[0] in set(names) - free_in(rest):
            names, product = tuple(name for name in names if name != factor.names[0]), rest
    inside = tuple(factor for factor in product if not free_in((factor,)).isdisjoint(names))
    outside = tuple(factor for factor in product if factor not in inside)
    if len(inside) == 1 and type(inner := inside[0]) is Total:
        return outside + _summed(inner.names + names, inner.product)
    return outside + ((Total(names, inside),) if names else ())


def _divided(top: Product, bottom: Product) -> Product:
    above, below = (tuple(f for f in one if f not in other) for one, other in ((top, bottom), (bottom, top)))
    return (Quotient(above, below),) if below else above
