"""A counterfactual by abduction, action and prediction, where the model determines it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import isclose

from ponder.core.derivations import Step
from ponder.core.derivations.formulas import conclude, use
from ponder.core.expressions import Question, least_exact, names_in
from ponder.core.expressions.rewriting import expand_definitions, substitute
from ponder.errors import NotApplicable, PonderError
from ponder.inference.causes import lacks_data
from ponder.inference.causes.bounds import bounds
from ponder.inference.causes.confounding import require_identified
from ponder.inference.causes.readings import solve_readings
from ponder.inference.causes.solver import CausalSolver
from ponder.inference.causes.twins import Twins, hinging
from ponder.inference.solver import Solver
from ponder.language import parse_question
from ponder.limits import MAX_DEFINITIONS
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.causes.three_steps import ThreeSteps

_CLEARLY, _ROUNDING = 1e-9, 1e-12


def derive(question: Question, answerer: Answerer) -> Step:
    twins = Twins(answerer.spec, question)
    if lacks_data(twins.model):
        require_identified(CausalSolver(twins.model), question, twins)
    spec, asked, noise = solve_readings(twins.spec(), twins.question)
    is_exact = answerer.is_exact or answerer.explainer is not None
    on_twins = Answerer(Solver(spec), is_exact, answerer.samples, answerer.seed)
    if answerer.explainer:  # otherwise the answer itself is the test
        on_twins.require_answerable(asked)
    _require_determined(twins, on_twins, asked)
    rule = ThreeSteps(twins, noise, replace(on_twins), asked)  # without its caches, so that it pickles
    is_wanted = answerer.is_forced or (answerer.explainer and not rule.is_worked)
    if is_wanted and not answerer.spec.process and (reduced := _reduced(twins, on_twins, asked)):
        trusting = replace(answerer, solver=answerer.solver.trusting, is_checked=True)
        return conclude(rule, question, use(0), [trusting.step(reduced)])
    if answerer.is_forced:
        raise NotApplicable("this counterfactual is no question about the model's own variables")
    found = on_twins.step(asked)
    return Step(rule, question, found.value, kind=found.kind, interval=found.interval)


def _reduced(twins: Twins, on_twins: Answerer, asked: Question) -> Question | None:
    """Where only definitions change, the same question about the model's own variables."""
    model, spec = twins.model, on_twins.spec
    changed = {name: body for name, body in spec.definitions.items() if name in twins.originals}
    standing = len(model.findings())
    targets, findings = (
        tuple(substitute(expand_definitions(each, changed, most=MAX_DEFINITIONS), {}) for each in some)
        for some in (asked.targets, asked.premise.findings)
    )
    is_own = all(
        model.by_name.get(name) is spec[name] for name in spec.ancestors(names_in(*targets, *findings))
    )
    if not is_own or findings[:standing] != model.findings() or not names_in(*targets):
        return None
    text = str(Question(asked.kind, targets, asked.premise._replace(findings=findings[standing:])))
    return parse_question(f"distribution{text[1:]}" if asked.kind == "distribution" else text, model)


def _require_determined(twins: Twins, independent: Answerer, asked: Question) -> None:
    """The answer must be the same however the copies of each chance mechanism go together."""
    loose = list(twins.loose)
    # One quantile may stay put though the distribution moves.
    probe = Question("distribution", asked.targets[:1], asked.premise) if asked.kind == "quantile" else asked

    def coupling(names: Sequence[str]) -> Answerer:
        spec, _, _ = solve_readings(twins.spec(names), twins.question)
        return Answerer(Solver(spec), seed=0) if names else independent

    def agree(some: Sequence[str], others: Sequence[str]) -> bool:
        one, other = coupling(some), coupling(others)
        with suppress(PonderError):  # floats show most differences, and are quicker
            is_close = _are_close(one.step(probe), other.step(probe), _CLEARLY)
            return is_close and _are_close(one.exact.step(probe), other.exact.step(probe), _ROUNDING)
        return False

    if not loose or agree(loose, []):
        return
    independent.step(asked)  # a question that has no answer at all says so
    mechanism = next((name for at, name in enumerate(loose[:-1], 1) if not agree(loose[:at], [])), loose[-1])
    is_simple = twins.tables[mechanism].shape[-1] == len(twins.loose[mechanism]) == 2
    is_actual = twins.originals.keys().isdisjoint(asked.premise.names())
    found = None
    if is_simple and is_actual and asked.kind in ("probability", "expectation") and agree(loose, [mechanism]):
        with suppress(PonderError):
            found = bounds(twins, mechanism, independent.spec, asked)
    raise hinging(mechanism, found)


def _are_close(one: Step, other: Step, tolerance: float) -> bool:
    """Fractions must be equal. An estimate shows nothing."""
    if (kind := least_exact([one.kind, other.kind])) == "estimate":
        return False
    a, b = (step.value if isinstance(step.value, Mapping) else {(): step.value} for step in (one, other))
    pairs = [(a.get(row, Fraction(0)), b.get(row, Fraction(0))) for row in {*a, *b}]
    if all(isinstance(number, Fraction) for pair in pairs for number in pair):
        return all(x == y for x, y in pairs)
    relative = tolerance if kind == "exact" else _CLEARLY
    absolute = relative * (one.question.kind not in ("probability", "distribution"))  # terms may cancel
    return all(isclose(x, y, rel_tol=relative, abs_tol=absolute) for x, y in pairs)
