"""Abduction from an exact reading of a defined quantity, such as `y := 2 * x + noise`."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ponder.core.expressions import Call, Const, Expr, Number, Question, Var, names_in
from ponder.core.expressions.rewriting import call, expand_definitions, substitute, weighted_terms
from ponder.core.model import Defined, Draw, Spec
from ponder.limits import MAX_DEFINITIONS


def solve_readings(spec: Spec, question: Question) -> tuple[Spec, Question, dict[str, str]]:
    """An equal question in which only drawn variables are read, as inference needs; and the noise that each
    reading was solved for.

    If a reading leaves one unknown, it is a reading of that. Otherwise the quantity is drawn, as its normal
    or uniform noise shifted by the rest, and the noise is defined from it.
    """
    premise, solved = question.premise, {}
    known, findings = spec.known_values(premise), list(premise.findings)
    for name in [v.name for v in spec.parents_first if v.kind == "real" and v.name in spec.definitions]:
        if name not in known or name in premise.intervened:
            continue
        value, others = Const(known[name]), {other: known[other] for other in known if other != name}
        body = expand_definitions(Var(name), spec.definitions, most=MAX_DEFINITIONS, known=others)
        terms: dict[Expr, Number] = defaultdict(int)
        for weight, term in weighted_terms(body := substitute(body, {})):
            terms[term] += weight
        finding = Call("=", (Var(name), value)) if names_in(body) else call("=", body, value)
        for noise in reversed([term.name for term in terms if type(term) is Var and terms[term]]):
            draw, scale = spec[noise].cpd, Const(terms[Var(noise)])
            rest = substitute(body, {noise: Const(0)})
            is_apart = noise not in spec.ancestors(names_in(*(t for t in terms if t != Var(noise))))
            if type(draw) is not Draw or spec[noise].kind != "real" or not is_apart:
                continue
            solution = call("/", call("-", value, rest), scale)
            if type(solution) is Const:
                known[noise], finding = solution.value, Call("=", (Var(noise), solution))
            elif draw.family in ("normal", "uniform") and not draw.parents:
                one, other = (call("+", rest, call("*", scale, each)) for each in draw.parameters)
                spread = call("*", call("abs", scale), draw.parameters[1])
                ends = (one, other) if scale.number > 0 else (other, one)
                cpds = {name: Draw(draw.family, (one, spread) if draw.family == "normal" else ends)}
                changed = {n: replace(spec[n], cpd=c) for n, c in (cpds | {noise: Defined(solution)}).items()}
                spec = replace(spec, variables=tuple((spec.by_name | changed).values()))
            else:
                continue
            solved[name] = noise
            break
        findings = [finding if spec.fixed_value(f) == (name, value.value) else f for f in findings]
    return spec, question._replace(premise=premise._replace(findings=tuple(findings))), solved
