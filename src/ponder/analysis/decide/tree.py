"""A decision's derivation: its tree of choices and observations, rolled back from the leaves.

Each step claims `EU(...)`: the expected utility given what is listed, if the remaining choices are made well.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ponder.analysis.decide.agenda import Agenda
from ponder.analysis.decide.induction import FORBIDDEN
from ponder.analysis.decide.utilities import supposing
from ponder.core.derivations import Amount, Derivation, Narration, Rule, Step
from ponder.core.derivations.formulas import add, conclude, multiply, use
from ponder.core.derivations.narration import numeral
from ponder.core.documents.blocks import Grid
from ponder.core.documents.mathematics import Addition
from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Is,
    Premise,
    Question,
    Real,
    State,
    Var,
    evaluate,
    names_in,
    show_name,
    show_value,
)
from ponder.core.model import Spec, UtilityFormula, UtilityTable, exactly
from ponder.core.numbers.number_types import NumberType, Scalar
from ponder.errors import NotApplicable, TooLarge, listing
from ponder.inference.solutions import Outcome, Solution
from ponder.inference.solver import Solver
from ponder.limits import MAX_TREE_DEPTH, MAX_TREE_NODES

History = dict[str, State]
_MOST_VALUES_SHOWN = 12


@dataclass
class BestOption(Rule):
    """EU(e) = max EU(e, d), over the options d that are allowed."""

    name = "decide.choose"
    choice: str
    options: Sequence[State]
    barred: Sequence[State]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        choice = show_name(self.choice)
        best, _ = max(zip(self.options, step.uses), key=lambda pair: pair[1].number)
        text = f"The option with the most expected utility is {choice} = {show_value(best)}."
        barred = f" Not allowed: {listing(map(show_value, self.barred))}." * bool(self.barred)
        return Narration(f"Choose {choice}", text + barred)


@dataclass
class ChanceNode(Rule):
    """EU(e) = Σ P(x | e) EU(e, x), over the states x of a variable that is seen before the next choice."""

    name = "decide.average"
    variable: str
    chances: Mapping[State, Amount]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        variable = show_name(self.variable)
        rows = [(show_value(state), numeral(chance)) for state, chance in self.chances.items()]
        text = f"The next choice is made knowing {variable}, so each state counts by its probability."
        return Narration(f"Average over {variable}", text, Grid([variable, "probability"], rows))


@dataclass
class ExpectedPayoff(Rule):
    """EU(e) = Σ P(u | e) u, over the payoffs u, once every choice is made."""

    name = "decide.utility"
    terms: Sequence[tuple[Amount, Amount]]  # each probability and payoff

    def narrate(self, step: Step, spec: Spec) -> Narration:
        paid = [(chance, payoff) for chance, payoff in self.terms if payoff]
        is_worth_showing = len(paid) <= _MOST_VALUES_SHOWN and any(chance != 1 for chance, _ in paid)
        total = Addition([numeral(u) if p == 1 else numeral(p) * numeral(u) for p, u in paid])
        text = "Every choice is made, so weigh each payoff by its probability."
        return Narration("Expected utility", text, working=[total] * is_worth_showing)


class _Tree:
    """A branch is None if it may end in something that is not allowed."""

    def __init__(self, solver: Solver, given: Premise, agenda: Agenda, numbers: NumberType) -> None:
        self.solver, self.spec = solver, solver.spec
        self.given, self.agenda, self.numbers = given, agenda, numbers
        seen = {f.name for f in given.findings if isinstance(f, Is) and len(f.states) == 1}
        self.order = [name for name in agenda.known_at(len(agenda.turns)) if name not in seen]
        self.nodes = 0
        if len(self.order) > MAX_TREE_DEPTH:
            raise _too_large()

    def branch(self, history: History) -> Step | None:
        self.nodes += 1
        if self.nodes > MAX_TREE_NODES:
            raise _too_large()
        claim = f"EU({self.given.assuming(*(Is(name, (state,)) for name, state in history.items()))})"
        if len(history) == len(self.order):
            return self._leaf(claim, history)
        name = self.order[len(history)]
        if self.spec[name].is_choice:
            return self._choose(claim, history, name)
        return self._average(claim, history, name)

    def _solve(self, question: Question, history: History) -> Solution:
        premise = supposing(self.spec, self.agenda.premise, self.agenda.first_options() | history)
        solution = self.solver.solve(question._replace(premise=premise), self.numbers)
        if solution.kind == "estimate":
            raise NotApplicable("a decision that rests on sampling has no derivation")
        return solution

    def _chances(self, targets: Sequence[Expr], history: History) -> dict[Outcome, Scalar]:
        """The probability of each outcome that is possible."""
        table = self._solve(Question("distribution", tuple(targets)), history).table if targets else {(): 1}
        return {outcome: chance for outcome, chance in (table or {}).items() if chance}

    def _choose(self, claim: str, history: History, name: str) -> Step | None:
        branches = {option: self.branch(history | {name: option}) for option in self.spec[name].states}
        allowed = {option: step for option, step in branches.items() if step}
        if not allowed:
            return None
        formula = Call("max", tuple(map(use, range(len(allowed))))) if len(allowed) > 1 else use(0)
        rule = BestOption(name, list(allowed), [option for option in branches if option not in allowed])
        return conclude(rule, claim, formula, list(allowed.values()))

    def _average(self, claim: str, history: History, name: str) -> Step | None:
        chances = self._chances([Var(name)], history)
        branches = [step for state in chances if (step := self.branch(history | {name: state}))]
        if len(branches) < len(chances):
            return None
        formula = add(*(multiply(Const(p), use(place)) for place, p in enumerate(chances.values())))
        return conclude(ChanceNode(name, chances), claim, formula, branches)

    def _outcomes(self, utility: UtilityTable, history: History) -> list[tuple[Scalar, Scalar]]:
        """The probability of each of a table's payoffs."""
        parents = [self.spec[name] for name in utility.parents]
        chances: dict[Scalar, Scalar] = {}
        for outcome, chance in self._chances(list(map(Var, utility.parents)), history).items():
            states = [outcome] if len(parents) == 1 else outcome
            payoff = utility.values.item(tuple(v.states.index(state) for v, state in zip(parents, states)))
            if (self.numbers.is_exact or type(payoff) is Real) and payoff != FORBIDDEN:
                payoff = exactly(payoff)
            chances[payoff] = chances.get(payoff, 0) + chance
        return [(chance, payoff) for payoff, chance in chances.items()]

    def _values(self, formula: Expr, history: History) -> list[tuple[Scalar, Scalar]]:
        """The probability of each of a formula's values if they are few, or else its expectation."""
        unknown = [self.spec[name] for name in names_in(formula) if name not in history]
        if 1 < math.prod(len(variable.states) for variable in unknown) <= _MOST_VALUES_SHOWN:
            return [(chance, exactly(value)) for value, chance in self._chances([formula], history).items()]
        solution = self._solve(Question("expectation", (formula,)), history)
        return [(1, solution.fraction if self.numbers.is_exact else solution.value)]

    def _leaf(self, claim: str, history: History) -> Step | None:
        chosen = self.agenda.premise.intervened
        if not all(evaluate(constraint, chosen | history) for constraint in self.agenda.constraints):
            return None
        terms: list[tuple[Scalar, Scalar]] = []
        for utility in self.spec.utilities:
            if isinstance(utility, UtilityFormula):
                terms += self._values(utility.expression, history)
            else:
                terms += self._outcomes(utility, history)
        if any(payoff == FORBIDDEN for _, payoff in terms):
            return None
        value = sum((chance * payoff for chance, payoff in terms), self.numbers.zero)
        return Step(ExpectedPayoff(terms), claim, value)


def _too_large() -> TooLarge:
    return TooLarge(
        f"the decision tree has more than {MAX_TREE_NODES:,} nodes or {MAX_TREE_DEPTH} levels",
        hint="the policy is still exact; give the first choices and observations to derive a part of it",
    )


def derive(solver: Solver, given: Premise, agenda: Agenda, numbers: NumberType) -> Derivation:
    root = _Tree(solver, given, agenda, numbers).branch({})
    assert root is not None, "the decision was solved, so some policy is allowed"
    return Derivation(root, solver.spec)
