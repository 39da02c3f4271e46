"""The checker's own answer on a pond: every discrete world in turn, and in each every cell of the atoms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from ponder.checker.bounds import rounding_in
from ponder.checker.geometry.atoms import (
    HalfPlaneOrRegion,
    atoms_of,
    cut_up,
    expand,
    givens,
    home,
    is_positive,
    truth,
)
from ponder.checker.geometry.wedges import Spend, step_chances
from ponder.checker.saved_steps import Unchecked
from ponder.core.expressions import Expr, Question, Var, names_in
from ponder.core.model import Defined, Joint, Table, exactly
from ponder.core.regions import Region

if TYPE_CHECKING:
    from ponder.checker.audit import Audit

Cells = list[tuple[dict[Expr, bool], Fraction]]


def cells_of(rocks: Mapping[str, Region], expressions: Sequence[Expr], spend: Spend) -> Cells:
    """Truths of the expressions' atoms with their chances, for independent beetles on the rocks."""
    read = dict(found for expression in expressions for found in atoms_of(expression))
    atoms = {expression: atom for expression, atom in read.items() if isinstance(atom, HalfPlaneOrRegion)}
    pairs = sorted({atom.beetles for atom in atoms.values() if len(atom.beetles) == 2})
    if len({name for pair in pairs for name in pair}) < 2 * len(pairs):
        raise Unchecked("directions link more than two beetles")
    sure = {expression: value for expression, value in read.items() if isinstance(value, bool)}
    cut = [
        cut_up(rock, {e: a for e, a in atoms.items() if a.beetles == (name,)}, spend)
        for name, rock in rocks.items()
    ]
    cells: Cells = []
    for chosen in product(*cut):
        spend(50)
        pieces = {name: piece for name, (piece, _) in zip(rocks, chosen)}
        share = prod(
            (Fraction(pieces[name].area, rock.area) for name, rock in rocks.items()), start=Fraction(1)
        )
        found = [(sure | {e: value for _, truths in chosen for e, value in truths.items()}, share)]
        for pair in pairs:
            lines = {expression: atom.shape for expression, atom in atoms.items() if atom.beetles == pair}
            steps = step_chances(pieces[pair[0]], pieces[pair[1]], list(lines.values()), spend)
            found = [
                (truths | {e: is_positive(line, point) for e, line in lines.items()}, before * chance)
                for truths, before in found
                for point, chance in steps
            ]
        cells += found
    return cells


def weights(question: Question, audit: Audit) -> tuple[dict[Any, Fraction], Fraction]:
    """The weight of each outcome, and the relative error in them."""
    totals: dict[Any, Fraction] = {}
    for values, weight in _outcomes(question, audit):
        key = values[0] if len(values) == 1 else values
        totals[key] = totals.get(key, 0) + weight
    named = (*names_in(*question.targets, *audit.spec.observations), *question.premise.names())
    cpds = (audit.spec[name] for name in audit.spec.ancestors(named))
    return totals, rounding_in([*cpds, *question.premise.likelihoods])


def _outcomes(question: Question, audit: Audit) -> Iterator[tuple[tuple[Any, ...], Fraction]]:
    """The targets' values, with weights that add up to the premise's probability or density."""
    spec, premise = audit.spec, question.premise
    done = dict(premise.interventions)
    places, findings = givens(question, spec)
    mentioned = (
        *names_in(*question.targets, *findings),
        *places,
        *(hint.name for hint in premise.likelihoods),
    )
    relevant = spec.ancestors(mentioned, done) - done.keys()
    drawn = [v for v in spec.variables if v.name in relevant and not isinstance(v.cpd, Defined)]
    discrete = [variable for variable in drawn if variable.kind != "point"]
    if spec.potentials or not all(isinstance(variable.cpd, (Table, Joint)) for variable in discrete):
        raise Unchecked("the model has distributions other than tables and rocks")
    audit.spend(100 * prod(len(variable.states) for variable in discrete))
    parents = {name for variable in discrete for name in variable.parents} | {
        hint.name for hint in premise.likelihoods
    }
    known: dict[Any, Cells] = {}
    for states in product(*(variable.states for variable in discrete)):
        world = done | places | {variable.name: state for variable, state in zip(discrete, states)}
        homes = {
            variable.name: home(variable.name, spec, world) for variable in drawn if variable.kind == "point"
        }
        density = prod(
            Fraction(homes[name].contains(place), homes[name].area) for name, place in places.items()
        )
        rocks = {name: rock for name, rock in homes.items() if name not in places}
        meanings = {e: expand(e, spec, world) for e in (*question.targets, *findings, *map(Var, parents))}
        key = tuple(rocks.values()), tuple(meaning for meaning in meanings.values() if names_in(meaning))
        if density and key not in known:
            known[key] = cells_of(rocks, key[1], audit.spend)
        for truths, chance in known[key] if density else ():
            audit.spend(20 * len(meanings))
            if all(truth(meanings[finding], truths) for finding in findings):
                values = world | {name: truth(meanings[Var(name)], truths) for name in parents}
                weight = (
                    density
                    * chance
                    * prod(_cpd_weight(audit, variable.name, values) for variable in discrete)
                )
                weight *= prod(
                    exactly(hint.weights[hint.states.index(values[hint.name])])
                    for hint in premise.likelihoods
                )
                if weight:
                    yield tuple(truth(meanings[target], truths) for target in question.targets), weight


def _cpd_weight(audit: Audit, name: str, world: Mapping[str, Any]) -> Any:
    def indices(names: Sequence[str]) -> tuple[int, ...]:
        return tuple(audit.spec[each].states.index(world[each]) for each in names)

    cpd = audit.spec[name].cpd
    if isinstance(cpd, Table):
        return cpd.fractions[indices((*cpd.parents, name))]
    assert isinstance(cpd, Joint)
    return cpd.fractions[(cpd.rows == indices(cpd.names)).all(axis=1)].sum() if name == cpd.names[0] else 1
