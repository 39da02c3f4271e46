"""The policy of maximum expected utility, in terms of the model's names and states."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ponder.analysis.decide.agenda import plan_agenda
from ponder.analysis.decide.induction import FORBIDDEN, DecisionRule
from ponder.analysis.decide.outcomes import Amount, Outcome, risk_profile
from ponder.analysis.decide.policy_model import minimises, under_policy
from ponder.analysis.decide.problem import DecisionProblem
from ponder.core.derivations import write_number
from ponder.core.expressions import Kind, Premise, State, show_name, state_label
from ponder.core.model import Table, Variable
from ponder.core.numbers.number_types import FLOATS, NumberType
from ponder.errors import NotIdentifiable, QuestionError, TooLarge
from ponder.formats.datasets.cells import show_states
from ponder.inference.causes import require_seen
from ponder.inference.discrete.factors import Factor
from ponder.inference.solver import Solver
from ponder.limits import MAX_POLICY_ROWS
from ponder.runtime.progress import progress

_ROUNDING = 1e-12


class Situation(NamedTuple):
    """A situation in which a choice may be made, and its probability if the policy is followed.

    `options` has each option's expected utility, None where it is not allowed. For the first choice that
    is the whole utility; for a later one, the part that the choice can still affect.
    """

    situation: dict[str, State]
    probability: Amount
    best: State
    options: dict[State, Amount | None]


class Stage(NamedTuple):
    """One choice. `knowing` lists only those known variables that can bear on it."""

    choice: str
    knowing: tuple[str, ...]
    rows: list[Situation]


def _amounts(options: Sequence[State], utilities: np.ndarray) -> dict[State, Amount | None]:
    return {option: None if u == FORBIDDEN else u for option, u in zip(options, utilities.tolist())}


def _states_at(variable: Variable, indices: np.ndarray) -> list[State]:
    return np.array(variable.states, dtype=object)[indices].tolist()


def _plain(amount: Amount | None) -> float | None:
    return None if amount is None else float(amount)


class OptimalPolicy:
    """The policy of maximum expected utility. With `exact`, every amount is a Fraction.

    `learning` names the variables that `value_of_information` covers, if not all.
    """

    def __init__(
        self,
        solver: Solver,
        premise: Premise,
        numbers: NumberType = FLOATS,
        learning: Iterable[str] | None = None,
    ) -> None:
        self.spec, self.given, self.numbers = solver.spec, premise, numbers
        self._learning = None if learning is None else [self.spec.variable(name).name for name in learning]
        self.agenda = plan_agenda(solver.spec, premise)
        self.solver = solver
        self._problem = DecisionProblem(solver, self.agenda, numbers)
        self._solved = self._problem.solve()
        self.kind = self._problem.kind
        self.expected_utility: Amount = numbers.convert(self._solved.expected_utility)

    @property
    def expected_cost(self) -> Amount | None:
        """The negative of the expected utility if the model minimises, and otherwise None."""
        return 0 - self.expected_utility if minimises(self.spec) else None

    @cached_property
    def _following(self) -> Solver:
        name_of = self._problem.name_of
        rules = {
            turn.choice.name: Table(
                tuple(map(name_of.__getitem__, rule.knowing)), np.eye(len(turn.choice.states))[rule.best]
            )
            for rule, turn in zip(self._solved.rules, self.agenda.turns)
        }
        return Solver(under_policy(self.spec, self.agenda.premise, rules))

    @cached_property
    def _risk_profile(self) -> tuple[list[Outcome], Kind]:
        return risk_profile(self._following, self.numbers)

    @property
    def outcomes(self) -> list[Outcome]:
        """The distribution of the total utility under the policy, or of the cost if the model minimises.

        Each row has a `low`, a `high` and a `probability`. Where the totals are many, a row is a range.
        """
        return self._risk_profile[0]

    @property
    def outcomes_kind(self) -> Kind:
        """Whether the `outcomes` are "exact", "numerical", or an "estimate" from samples."""
        return self._risk_profile[1]

    @cached_property
    def options(self) -> dict[State, Amount | None]:
        """The expected utility of each option of the first choice, the later ones being made well."""
        turns = self.agenda.turns
        return _amounts(turns[0].choice.states, self._solved.options()) if turns else {}

    @cached_property
    def policy(self) -> dict[str, Any]:
        """For each choice the best option or, if that depends on what is known, a mapping to it from the
        situation: the state of the one variable that the stage is `knowing`, or a tuple for several."""
        policy: dict[str, Any] = {}
        for rule, turn in zip(self._solved.rules, self.agenda.turns):
            cells, situations = self._situations(rule)
            best = _states_at(turn.choice, rule.best[cells])
            keys = situations[0] if len(situations) == 1 else zip(*situations)
            policy[turn.choice.name] = dict(zip(keys, best)) if situations else best[0]
        return policy

    @cached_property
    def stages(self) -> list[Stage]:
        """Each choice in turn, with the expected utility of every option in every situation."""
        compiled = self._problem.compiled
        stages = []
        for rule, turn in zip(self._solved.rules, self.agenda.turns):
            options, names = turn.choice.states, tuple(self._problem.name_of[n] for n in rule.knowing)
            cells, situations = self._situations(rule)
            chances = compiled.joint(rule.knowing).table[cells].tolist()
            rows = [
                Situation(dict(zip(names, states)), chance, options[best], _amounts(options, utilities))
                for chance, best, utilities, *states in zip(
                    chances, rule.best[cells], rule.utilities[cells], *situations
                )
            ]
            stages.append(Stage(turn.choice.name, names, rows))
            followed = Factor((*rule.knowing, rule.choice), np.eye(len(options))[rule.best], rule.choice)
            compiled = compiled.with_factors(followed)
        return stages

    def _situations(self, rule: DecisionRule) -> tuple[np.ndarray, list[list[State]]]:
        """A mask of those that some earlier choices can lead to, and in which some option is allowed; and
        each known variable's state in each."""
        possible = np.asarray((rule.chances > 0) & (rule.most != FORBIDDEN))
        if (count := np.count_nonzero(possible)) > MAX_POLICY_ROWS:
            raise TooLarge(
                f"the policy for {show_name(self._problem.name_of[rule.choice])} has {count:,} situations;"
                f" at most {MAX_POLICY_ROWS:,} are listed",
                hint="give some of what the choice knows as findings",
            )
        variables = [self.spec[self._problem.name_of[number]] for number in rule.knowing]
        return possible, list(map(_states_at, variables, possible.nonzero() if variables else ()))

    def value_of_learning(self, name: str) -> Amount:
        """What the expected utility gains if a variable is learnt first, or as soon as the choices that
        affect it have been made. That is the most that learning it is worth paying."""
        variable = self.spec.variable(name)
        if variable.kind != "finite" or variable.is_choice:
            kind = "is a choice" if variable.kind == "finite" else "has no list of states"
            raise QuestionError(
                f"{show_name(variable.name)} {kind}, so the value of learning it cannot be computed"
            )
        require_seen(self.spec, variable.name)
        informed = self.agenda.learning(variable.name)
        if informed is None:
            raise QuestionError(f"{show_name(variable.name)} is settled only after the last choice")
        solved = DecisionProblem(self.solver, informed, self.numbers).solve()
        gain = solved.expected_utility - self.expected_utility
        if self.numbers.is_exact:
            return gain
        return float(gain) if gain > _ROUNDING * abs(float(self.expected_utility)) else 0.0

    @cached_property
    def value_of_information(self) -> dict[str, Amount]:
        """`value_of_learning` for every variable that could be learnt sooner than it is, the best first.
        Unless they were named, those whose value the data do not determine are left out."""
        names = self._learnable() if self._learning is None else self._learning
        values = {}
        with progress("Valuing information", len(names)) as advance:
            for name in names:
                try:
                    values[name] = self.value_of_learning(name)
                except NotIdentifiable:
                    if self._learning is not None:
                        raise
                advance(1)
        return dict(sorted(values.items(), key=lambda item: -item[1]))

    def _learnable(self) -> list[str]:
        turns, compiled = self.agenda.turns, self._problem.compiled
        learnt_at = {name: place for place, turn in enumerate(turns) for name in turn.learnt}
        return [
            variable.name
            for variable in self.spec.visible
            if variable.kind == "finite" and not variable.is_choice
            if self.agenda.last_cause[variable.name] + 1 < learnt_at.get(variable.name, len(turns))
            if compiled.number.get(variable.name) not in compiled.observed
        ]

    def to_json(self) -> dict[str, object]:
        stages = [{**s._asdict(), "rows": [_row_json(row) for row in s.rows]} for s in self.stages]
        return {
            "expected_utility": float(self.expected_utility),
            "expected_cost": _plain(self.expected_cost),
            "fraction": write_number(self.expected_utility) if self.numbers.is_exact else None,
            "kind": self.kind,
            "given": str(self.given),
            "policy": {stage.choice: _policy_json(stage) for stage in self.stages},
            "options": {state_label(option): _plain(amount) for option, amount in self.options.items()},
            "stages": stages,
            "outcomes": [dict(zip(Outcome._fields, map(float, row))) for row in self.outcomes],
            "outcomes_kind": self.outcomes_kind,
            "value_of_information": {name: float(value) for name, value in self.value_of_information.items()},
        }


def _policy_json(stage: Stage) -> str | dict[str, str]:
    best = {show_states(row.situation): state_label(row.best) for row in stage.rows}
    return best if stage.knowing else best[""]


def _row_json(row: Situation) -> dict[str, object]:
    return {
        "situation": {name: state_label(state) for name, state in row.situation.items()},
        "probability": float(row.probability),
        "best": state_label(row.best),
        "options": {state_label(option): _plain(amount) for option, amount in row.options.items()},
    }
