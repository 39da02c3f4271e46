"""The checker's own answer about points: every discrete world in turn, and in each every cell of the
atoms."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import prod

from ponder.checker.bounds import rounding_in
from ponder.checker.conditioned_model import weight
from ponder.checker.context import CheckContext
from ponder.checker.geometry.atoms import cut_up, expand, givens, is_positive, read_atoms, region_of, truth
from ponder.checker.geometry.wedges import step_chances
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import Expr, Question, Rational, Value, Var, names_in
from ponder.core.model import Joint, Table
from ponder.core.model.parts import Part
from ponder.core.regions import Region

Cells = list[tuple[dict[Expr, bool], Fraction]]


def cells_of(regions: Mapping[str, Region], expressions: Sequence[Expr], spend: Spend) -> Cells:
    """Truths of the expressions' atoms with their chances, for independent points on the regions."""
    atoms, sure = read_atoms(*expressions)
    pairs = sorted({atom.points for atom in atoms.values() if len(atom.points) == 2})
    if len({name for pair in pairs for name in pair}) < 2 * len(pairs):
        raise Unchecked("directions link more than two points")
    cut = [
        cut_up(region, {e: a for e, a in atoms.items() if a.points == (name,)}, spend)
        for name, region in regions.items()
    ]
    cells: Cells = []
    for chosen in product(*cut):
        spend(50)
        pieces = {name: piece for name, (piece, _) in zip(regions, chosen)}
        share = Fraction(prod(Fraction(pieces[name].area, region.area) for name, region in regions.items()))
        found = [(sure | {e: value for _, truths in chosen for e, value in truths.items()}, share)]
        for pair in pairs:
            lines = {expression: atom.line for expression, atom in atoms.items() if atom.points == pair}
            steps = step_chances(pieces[pair[0]], pieces[pair[1]], list(lines.values()), spend)
            found = [
                (truths | {e: is_positive(line, point) for e, line in lines.items()}, before * chance)
                for truths, before in found
                for point, chance in steps
            ]
        cells += found
    return cells


def point_weights(question: Question, context: CheckContext) -> tuple[dict[Hashable, Rational], Fraction]:
    """The weight of each outcome, and the relative error in them."""
    totals: dict[Hashable, Rational] = {}
    for values, chance in _outcomes(question, context):
        key = values[0] if len(values) == 1 else values
        totals[key] = totals.get(key, 0) + chance
    named = (*names_in(*question.targets, *context.spec.observations), *question.premise.names())
    cpds = (context.spec[name] for name in context.spec.ancestors(named))
    return totals, rounding_in([*cpds, *question.premise.likelihoods])


def _outcomes(question: Question, context: CheckContext) -> Iterator[tuple[tuple[Value, ...], Rational]]:
    """The targets' values, with weights that add up to the premise's probability or density."""
    spec, premise = context.spec, question.premise
    done = premise.intervened
    places, findings = givens(question, spec)
    weighed = [likelihood.name for likelihood in premise.likelihoods]
    mentioned = (*names_in(*question.targets, *findings), *places, *weighed)
    relevant = spec.ancestors(mentioned, done) - done.keys()
    drawn = [v for v in spec.variables if v.name in relevant and v.name not in spec.definitions]
    discrete = [variable for variable in drawn if variable.kind != "point"]
    if spec.potentials or not all(isinstance(variable.cpd, (Table, Joint)) for variable in discrete):
        raise Unchecked("the model has distributions other than tables and regions")
    context.spend(100 * prod(len(variable.states) for variable in discrete))
    parents = {name for variable in discrete for name in variable.parents}.union(weighed)
    tables = {v.cpd if isinstance(v.cpd, Joint) else v: v for v in discrete}  # a joint table counts once
    parts: list[Part] = [*tables.values(), *premise.likelihoods]
    known: dict[Hashable, Cells] = {}
    for states in product(*(variable.states for variable in discrete)):
        world = done | places | {variable.name: state for variable, state in zip(discrete, states)}
        homes = {v.name: region_of(v.name, spec, world) for v in drawn if v.kind == "point"}
        density = prod(Fraction(homes[name].contains(at), homes[name].area) for name, at in places.items())
        regions = {name: region for name, region in homes.items() if name not in places}
        meanings = {e: expand(e, spec, world) for e in (*question.targets, *findings, *map(Var, parents))}
        key = tuple(regions.values()), tuple(meaning for meaning in meanings.values() if names_in(meaning))
        if density and key not in known:
            known[key] = cells_of(regions, key[1], context.spend)
        for truths, chance in known[key] if density else ():
            context.spend(20 * len(meanings))
            if all(truth(meanings[finding], truths) for finding in findings):
                values = world | {name: truth(meanings[Var(name)], truths) for name in parents}
                factors = (weight(spec, part, values) for part in parts)
                if total := density * chance * prod(factors):
                    yield tuple(truth(meanings[target], truths) for target in question.targets), total
