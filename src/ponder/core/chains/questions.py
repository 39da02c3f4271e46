"""What a question about a process is given, sorted by the steps that it bears on."""

from __future__ import annotations

from ponder.core.chains.fixed_steps import FixedSteps
from ponder.core.chains.monitors import Monitors, is_endless
from ponder.core.expressions import Const, Expr, Lookup, Premise, Var, conjoin, conjuncts
from ponder.core.model import Spec
from ponder.errors import NotApplicable, QuestionError


class ChainQuestion:
    """The `static` premise is about what is settled before any step, and the `findings` about the whole run.

    The rest of what is given weighs the `fixed` steps.
    """

    def __init__(self, spec: Spec, premise: Premise) -> None:
        assert spec.process
        process = spec.process
        self.fixed = fixed = FixedSteps(spec, process, premise.intervened)
        self.monitors = monitors = Monitors(fixed)
        weighed = [Var(name) for potential in spec.potentials for name in potential.names]
        if any(fixed.birth(name) > fixed.first for name in weighed):
            raise NotApplicable("a potential cannot weigh the steps of a process without end")
        if set(premise.intervened) & {outcome.name for outcome in process.outcomes}:
            raise QuestionError(
                "what depends on the whole run cannot be set", hint="set a step, or give it as a finding"
            )
        self.findings, static = list[Expr](), list[Expr]()
        for finding in conjuncts(process.expanded(conjoin(spec.findings(premise)))):
            if is_endless(finding):
                self.findings.append(monitors.value(finding))
            else:
                (static.append if fixed.birth(finding) == fixed.first else fixed.weigh)(finding)
        likelihoods = []
        for likelihood in premise.likelihoods:
            subject = process.expanded(Var(likelihood.name))
            weight = Lookup(subject, likelihood.states, tuple(map(Const, likelihood.weights)))
            if is_endless(weight):
                self.findings.append(monitors.value(weight))
            elif fixed.birth(weight) > fixed.first:
                fixed.weigh(weight)
            else:
                likelihoods.append(likelihood)
        done = tuple(each for each in premise.interventions if fixed.birth(Var(each.name)) == fixed.first)
        self.static = Premise(tuple(static), tuple(likelihoods), done)
