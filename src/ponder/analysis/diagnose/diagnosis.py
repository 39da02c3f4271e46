"""The whole diagnosis of one conclusion."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction

from ponder.analysis.diagnose.findings import belief_in, weigh_findings
from ponder.analysis.diagnose.information import candidates, checked_costs, entropy, rank_tests
from ponder.analysis.diagnose.sensitivity import rank_parameters
from ponder.core.expressions import Expr, Question, State, Var, negate, state_label
from ponder.core.expressions.rewriting import equation
from ponder.errors import QuestionError
from ponder.inference.solver import Solver


def _finite(record: Mapping[str, object]) -> dict[str, object]:
    """JSON has no infinity."""
    return {key: None if isinstance(v, float) and math.isinf(v) else v for key, v in record.items()}


class EvidenceAnalysis:
    """The `conclusion` is the target if that is a proposition, and otherwise its likeliest state.

    `findings` (with `conflict`) and `parameters` are about the conclusion; `tests` and `entropy` are about
    the whole target. Each list has the most important first; `top` is how many parameters to keep.
    `unranked` names the variables that may tell more, by an amount that could not be estimated.
    """

    def __init__(
        self,
        solver: Solver,
        question: Question,
        costs: Mapping[str, float | Fraction] | None = None,
        tests: Iterable[str] | None = None,
        top: int | None = 10,
    ) -> None:
        if question.kind not in ("probability", "distribution") or len(question.targets) != 1:
            raise QuestionError(f"cannot diagnose {question}", hint="name one variable, or a proposition")
        if top is not None and (not isinstance(top, int) or top < 1):
            raise QuestionError(f"top must be a whole number, 1 or more, not {top!r}")
        spec, (target,), premise = solver.spec, question.targets, question.premise
        names, costs = candidates(spec, target, tests), checked_costs(spec, {} if costs is None else costs)
        self.target, self.given, self.top = str(target), premise, top

        hypotheses: dict[State, Expr] = {True: target, False: negate(target)}
        if question.kind == "distribution":
            table = solver.solve(question).table
            assert table is not None
            self.distribution: dict[State, float] = {value: float(p) for value, p in table.items()}
            hypotheses = {value: equation(target, value) for value in table}
            truth = spec[target.name].true_state if isinstance(target, Var) else None
            self.conclusion = hypotheses[
                max(table, key=self.distribution.__getitem__) if truth is None else truth
            ]
        else:
            self.conclusion = target
        belief = belief_in(solver, self.conclusion, premise)
        if question.kind == "probability":
            self.distribution = {True: belief.probability, False: math.exp(belief.log_false)}

        self.question = Question("probability", (self.conclusion,), premise)
        self.posterior, self.kind = belief.probability, belief.kind
        prior, self.findings, self.conflict = weigh_findings(solver, self.conclusion, premise, belief)
        self.prior = prior.probability
        self.entropy = entropy(self.distribution.values())
        weighed = [(hypotheses[value], chance) for value, chance in self.distribution.items()]
        self.tests, self.unranked = rank_tests(solver, weighed, premise, names, costs)
        self.parameters = rank_parameters(solver, self.conclusion, premise, belief, top)

    def to_json(self) -> dict[str, object]:
        return {
            "question": str(self.question),
            "conclusion": str(self.conclusion),
            "given": str(self.given),
            "prior": self.prior,
            "posterior": self.posterior,
            "kind": self.kind,
            "distribution": {state_label(state): chance for state, chance in self.distribution.items()},
            "entropy": self.entropy,
            "conflict": self.conflict,
            "findings": [_finite(impact._asdict()) for impact in self.findings],
            "tests": [test._asdict() for test in self.tests],
            "unranked": self.unranked,
            "parameters": [_finite(parameter._asdict()) for parameter in self.parameters],
        }
