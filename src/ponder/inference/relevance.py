"""The part of a model that is relevant to a question.

Take the ancestors of everything mentioned, link the variables that share a distribution, a potential or a
finding, and remove those whose values are known. What is still linked to the conclusion is all that matters.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ponder.core.expressions import Expr, Premise, Question, Value, names_in
from ponder.core.model import Choice, Joint, Spec, Variable
from ponder.core.model.parts import Part, scope_of


class Locality(NamedTuple):
    """`free` are the unknown variables that matter, parents first. `parts` are the distributions, potentials,
    likelihoods and findings that mention one of them. `border` are the known variables that matter."""

    free: tuple[str, ...]
    known: dict[str, Value]
    border: frozenset[str]
    parts: tuple[Part, ...]


def intervened(spec: Spec, premise: Premise) -> set[str]:
    """The variables that are set from outside: by an intervention, or as a decision."""
    decisions = {name for name in premise.names() if isinstance(spec[name].cpd, Choice)}
    return decisions.union(premise.intervened)


def open_choices(spec: Spec, premise: Premise) -> set[str]:
    """The decisions that neither the premise nor the model's observations make."""
    choices = {variable.name for variable in spec.variables if isinstance(variable.cpd, Choice)}
    return choices and choices.difference(spec.known_values(premise))


def marginal_variables(spec: Spec, premise: Premise, undecided: Iterable[str]) -> list[Variable]:
    """The variables with listed states that depend on none of the `undecided` choices.

    If there is no such variable, all are given, so that asking about one raises the error that says why.
    """
    listed = [variable for variable in spec.visible if variable.states]
    dependent, done = set(undecided), premise.intervened
    for variable in spec.parents_first if dependent else ():
        is_set = variable.name in done or isinstance(variable.cpd, Choice)
        if not is_set and not dependent.isdisjoint(variable.parents):
            dependent.add(variable.name)
    return [variable for variable in listed if variable.name not in dependent] or listed


def ancestry(spec: Spec, premise: Premise, names: Iterable[str] = ()) -> set[str]:
    """Everything that the names, the premise and the model's own evidence depend on."""
    weighed = [name for potential in spec.potentials for name in potential.names]
    mentioned = (*names, *premise.names(), *names_in(*spec.observations), *weighed)
    return spec.ancestors(mentioned, cut=intervened(spec, premise))


def _parts(spec: Spec, premise: Premise, variables: Iterable[Variable]) -> Iterator[Part]:
    cut, tables = intervened(spec, premise), set()
    for variable in variables:
        if variable.name not in cut and id(variable.cpd) not in tables:
            yield variable
            if isinstance(variable.cpd, Joint):
                tables.add(id(variable.cpd))
    yield from spec.potentials
    yield from premise.likelihoods
    yield from spec.findings(premise)


def locate(spec: Spec, question: Question) -> Locality:
    asked, premise = names_in(*question.targets), question.premise
    known, ancestors = spec.known_values(premise), ancestry(spec, premise, asked)
    variables = [variable for variable in spec.parents_first if variable.name in ancestors]
    parts = list(_parts(spec, premise, variables))
    scopes = [scope_of(part) for part in parts]
    mentions = defaultdict(list)
    for place, scope in enumerate(scopes):
        for name in scope:
            mentions[name].append(place)
    reached, touched = set(asked), set()
    stack = [name for name in asked if name not in known]
    while stack:
        for place in mentions[stack.pop()]:
            if place not in touched:
                touched.add(place)
                stack += [name for name in scopes[place] if name not in reached and name not in known]
                reached.update(scopes[place])
    free = tuple(v.name for v in variables if v.name in reached and v.name not in known)
    border = frozenset(reached.intersection(known))
    return Locality(free, known, border, tuple(parts[place] for place in sorted(touched)))


def bearing(spec: Spec, premise: Premise, locality: Locality) -> Premise:
    """The premise without the findings and likelihoods that make no difference."""
    free, outside = set(locality.free), intervened(spec, premise)

    def matters(finding: Expr) -> bool:
        fixed = spec.fixed_value(finding)
        if fixed and fixed[0] in locality.border:
            return True
        return any(name in free or name in outside for name in names_in(finding))

    likelihoods = tuple(item for item in premise.likelihoods if item.name in free)
    return Premise(tuple(filter(matters, premise.findings)), likelihoods, premise.interventions)


def unrelated(spec: Spec, locality: Locality) -> tuple[str, ...]:
    """The variables, known or not, that make no difference to the question."""
    related = locality.border.union(locality.free)
    return tuple(variable.name for variable in spec.visible if variable.name not in related)
