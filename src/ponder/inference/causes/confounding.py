"""Whether the data determine a counterfactual in a model with unseen variables."""

from __future__ import annotations

from ponder.core.expressions import Call, Intervention, Premise, Question, names_in, show_name
from ponder.core.expressions.rewriting import parts_of, weighted_terms
from ponder.errors import NotIdentifiable
from ponder.inference.causes.graph import CausalGraph
from ponder.inference.causes.solver import CausalSolver
from ponder.inference.causes.twins import Twins


def require_identified(solver: CausalSolver, question: Question, twins: Twins) -> None:
    """They do if they determine the effect of each supposition, and the question is one of these: an effect
    and no more, an effect on the treated, or about variables on which nothing unseen acts directly."""
    spec, premise = solver.spec, twins.question.premise
    drawn = twins.used - twins.set_to.keys()
    changed = {twins.originals[name] for name in drawn.intersection(twins.originals)}
    if not changed:
        solver.identify([*drawn.intersection(names_in(*twins.question.targets))], premise)
    if not changed or solver.is_stated({twins.originals.get(name, name) for name in drawn}):
        return
    worlds = {settings: names for settings, names in twins.mentions.items() if settings}
    causes = {name for settings in worlds for name, _ in settings}
    actual = {*twins.mentions[frozenset()], *(likelihood.name for likelihood in premise.likelihoods)}
    graph = CausalGraph(spec, actual.union(causes, *worlds.values()))
    affected = graph.descendants(causes)
    before = Premise(tuple(f for f in premise.findings if actual.issuperset(names_in(f))), *premise[1:])
    solver.identify([*actual, *(p for name in changed for p in graph.seen_parents[name])], before)
    earlier = tuple(finding for finding in before.findings if affected.isdisjoint(names_in(finding)))
    for settings, names in worlds.items():
        done = tuple(Intervention(*item) for item in (premise.intervened | dict(settings)).items())
        others = (name for name in actual if name not in affected or spec[name].unseen)
        solver.identify([*sorted(names), *others], Premise(earlier, (), done))
    links = [(u, name) for name in graph.ordered(changed) for u in graph.ordered(graph.sources[name])]
    if not (links := [(source, name) for source, name in links if spec[source].unseen]):
        return
    if _has_one_world_a_term(question):
        if actual.isdisjoint(affected):
            return
        (cause, *more), is_treated = sorted(causes), actual & affected == causes
        is_apart = all(cause not in graph.seen_parents[name] for name in graph.district(cause, graph.seen))
        if is_treated and not more and (is_apart or len(spec[cause].states) == 2):
            return
    source, name = map(show_name, links[0])
    raise NotIdentifiable(
        f"the data do not determine this counterfactual: it rests on how {name} depends on {source}, "
        "which no case showed",
        hint=f"learn from cases that show {source}",
        path=list(links[0]),
    )


def _has_one_world_a_term(question: Question) -> bool:
    terms = [question.targets]
    if question.kind == "expectation":
        terms = [(term,) for _, term in weighted_terms(question.targets[0])]
    every = (parts_of(*term, *question.premise.findings) for term in terms)
    return all(
        len({p.args[1] for p in parts if type(p) is Call and p.op == "supposing"}) < 2 for parts in every
    )
