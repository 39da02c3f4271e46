"""The lines that lead from a question to its formula, where they are few enough to read."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from ponder.analysis.formulas.forms import Function, Product, factored_form, sum_of
from ponder.analysis.formulas.notation import Formula, as_math
from ponder.analysis.formulas.solver import solved
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block
from ponder.core.expressions import Premise, Question, Var, conjoin, evaluate
from ponder.core.model import Defined, Free, Spec
from ponder.errors import PonderError

_MOST_WORLDS, _MOST_TERMS, _MOST_VARIABLES, _LONGEST_LINE = 512, 8, 50, 200


def working(spec: Spec, question: Question) -> tuple[Block | None, list[tuple[str, m.Math]]]:
    """A sentence, and the lines. `spec` has only the variables that the question depends on."""
    is_weighed = (
        spec.potentials
        or question.premise.likelihoods
        or any(isinstance(v.cpd, Free) for v in spec.variables)
    )
    if is_weighed or not spec.has_finite_draws or question.kind not in ("probability", "expectation"):
        return None, []
    findings, unobserved = spec.findings(question.premise), replace(spec, observations=())
    base = Premise(interventions=question.premise.interventions)
    lines: list[tuple[str, m.Math]] = []
    if findings and question.kind == "probability":
        events = conjoin([*question.targets, *findings]), conjoin(findings)
        both, given = (Question("probability", (event,), base) for event in events)
        lines.append(("=", tell.claim(both) / tell.claim(given)))
    try:
        if sums := _sums_over_worlds(unobserved, question._replace(premise=base.assuming(*findings))):
            return _sentence(question), [*lines, ("=", sums[0] / sums[1] if findings else sums[0])]
        if lines and len(spec.variables) <= _MOST_VARIABLES:
            top, bottom = (Formula(solved(unobserved, each)) for each in (both, given))
            ratio = top.math / bottom.math
            lines += [("=" if top.sign == bottom.sign == "=" else "≈", ratio)] * (
                len(str(ratio)) <= _LONGEST_LINE
            )
    except PonderError:  # a part of the question may have no value without the rest
        return None, []
    return None, lines


def _sentence(question: Question) -> str:
    weighted = (
        "the probabilities of the worlds"
        if question.kind == "probability"
        else "each world's value times its probability"
    )
    return f"Add up {weighted}, taking those of equal probability together."


def _sums_over_worlds(spec: Spec, question: Question) -> list[m.Math]:
    """The total for what is asked, and the total for the premise; nothing if they are long."""
    drawn = [v for v in spec.variables if not isinstance(v.cpd, Defined)]
    if (
        not drawn
        or spec.process
        or any(v.hidden for v in drawn)
        or not 0 < math.prod(len(v.states) for v in drawn) <= _MOST_WORLDS
    ):
        return []
    joint = Question(
        "distribution", tuple(Var(v.name) for v in drawn), question.premise._replace(findings=())
    )
    table = solved(spec, joint)
    assert isinstance(table, Mapping)
    asked, given = Counter[tuple[Function, Function]](), Counter[tuple[Function, Function]]()
    for states, chance in table.items():
        world = (
            dict(zip((v.name for v in drawn), states if drawn[1:] else (states,)))
            | question.premise.intervened
        )
        for variable in spec.parents_first if chance else ():
            if isinstance(variable.cpd, Defined) and variable.name not in world:
                world[variable.name] = evaluate(variable.cpd.expression, world)
        if chance and all(evaluate(finding, world) for finding in question.premise.findings):
            given[1, chance] += 1
            if value := evaluate(question.targets[0], world):
                asked[+value, chance] += 1  # type: ignore[operator, index]
    if max(len(asked), len(given) * bool(question.premise.findings)) > _MOST_TERMS:
        return []
    return [_sum(terms) for terms in (asked, given)]


def _sum(terms: Mapping[tuple[Function, Function], int]) -> m.Math:
    products = [
        Product(Fraction(count)).times(factored_form(value)).times(factored_form(chance))
        for (value, chance), count in terms.items()
    ]
    return as_math(sum_of(products))
