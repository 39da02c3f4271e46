"""Bayes' rule, which turns a diagnostic question into causal ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import divide, multiply
from ponder.core.expressions import Call, Expr, Is, Premise, Question, Var, conjoin, names_in
from ponder.core.model import Defined, Spec
from ponder.errors import NotApplicable
from ponder.inference.relevance import intervened
from ponder.toolbox.methods.cases import causes_of
from ponder.toolbox.moves import (
    FEW_STATES,
    Context,
    Move,
    Subgoals,
    assume,
    evidence_of,
    split_premise,
    texts,
)
from ponder.toolbox.networks.bayes_table import BayesTable, natural_frequencies
from ponder.toolbox.networks.case_table import (
    Stated,
    Tabulator,
    cases_of,
    likelihood_goal,
    proposition_of,
    readings_of,
)

_MOST_GROUPED = 200
_MOST_HIDDEN, _MOST_RIVALS = 2, 6
_AWKWARD = 3  # effort


def propose(goal: Question, context: Context) -> Iterator[Move]:
    if goal.kind == "density":
        raise NotApplicable("it finds a probability, a distribution or a mean, and this is a density")
    readings = readings_of(goal, context)
    events, _ = split_premise(goal, context) if readings else evidence_of(goal, context)
    moves: list[Move] = []
    reasons = []
    asked = names_in(*goal.targets)
    for effects in _effects(goal, asked, [*events, *readings], context, is_forced=context.forced):
        if goal.kind == "probability" and set(readings).isdisjoint(effects):
            moves += _textbook_form(goal, effects, context)
        for on in _hypotheses(goal, context):
            try:
                moves += _tables(goal, on, effects, readings, context, 1.2)
            except NotApplicable as reason:
                reasons.append(reason)
        with suppress(NotApplicable):
            moves += _with_rival_causes(goal, effects, readings, context)
    for name in _hidden_causes(goal, context):
        for effects in _effects(goal, [name], [*events, *readings], context, is_forced=False)[:1]:
            with suppress(NotApplicable):
                moves += _tables(goal, (Var(name),), effects, readings, context, 2)
    if not moves:
        raise reasons[0] if reasons else NotApplicable("no finding is an effect of the conclusion")
    yield from moves


def _hypotheses(goal: Question, context: Context) -> list[tuple[Expr, ...]]:
    """What the hypotheses may be about: the variables that are asked about, or the conclusion as a whole."""
    known = context.locate(goal).known
    variables = tuple(Var(name) for name in names_in(*goal.targets) if name not in known)
    choices: list[tuple[Expr, ...]] = [variables] if variables else []
    if goal.kind != "probability":
        return choices
    match goal.targets[0]:
        case Is(name) | Call("not", (Is(name),)) if len(context.spec[name].states) <= FEW_STATES:
            return choices
    return [*choices, goal.targets]


def _with_rival_causes(
    goal: Question, effects: Sequence[Expr], readings: Sequence[Expr], context: Context
) -> list[Move]:
    """One table over what is asked and the other causes of one finding, if it needs no further step."""
    spec, free, asked = context.spec, context.locate(goal).free, names_in(*goal.targets)
    parents = {parent for name in names_in(*effects) for parent in spec[name].parents}
    on = [Var(name) for name in free if name in parents or name in asked]
    has_rivals = not parents.intersection(free).issubset(asked)
    if effects[1:] or not has_rivals or any(spec[each.name].hidden for each in on):
        return []
    cases_of(on, spec, _MOST_RIVALS)
    return [move for move in _tables(goal, on, effects, readings, context, 2.5) if not move.goals]


def _hidden_causes(goal: Question, context: Context) -> list[str]:
    """Causes of the conclusion that, once they are known, leave some finding without a bearing on it."""
    spec, found = context.spec, []
    for name in causes_of(goal, context)[: 2 * _MOST_HIDDEN]:
        supposing = goal._replace(premise=goal.premise.assuming(Is(name, spec[name].states[:1])))
        if not set(goal.premise.findings).issubset(context.trim(supposing).premise.findings):
            found.append(name)
    return sorted(found, key=lambda name: isinstance(spec[name].cpd, Defined))[:_MOST_HIDDEN]


def _effects(
    goal: Question, causes: Sequence[str], findings: Sequence[Expr], context: Context, is_forced: bool
) -> list[tuple[Expr, ...]]:
    """The findings to turn round: those downstream of the causes, or all that are not upstream of them."""
    spec, cut = context.spec, intervened(context.spec, goal.premise)
    downstream, upstream = set(causes), spec.ancestors(causes, cut)
    for variable in spec.parents_first:
        if variable.name not in cut and not downstream.isdisjoint(variable.parents):
            downstream.add(variable.name)
    downstream -= upstream
    effects = tuple(finding for finding in findings if not downstream.isdisjoint(names_in(finding)))
    others = tuple(finding for finding in findings if not upstream.issuperset(names_in(finding)))
    return list(dict.fromkeys((effects, others))) if effects else [tuple(findings)] * is_forced


def _textbook_form(goal: Question, effects: Sequence[Expr], context: Context) -> Iterator[Move]:
    P, E, H = Subgoals(context, goal.premise.without(effects)), conjoin(effects), goal.targets[0]
    if not context.never(H, P.premise):
        # It reads well for one finding; for several, the denominator is a chore.
        effort = 0.1 if len(effects) == 1 else 4
        yield P.move(BayesRule(effects), divide(multiply(P(E, given=H), P(H)), P(E)), effort)


def _tables(
    goal: Question,
    on: Sequence[Expr],
    effects: Sequence[Expr],
    readings: Sequence[Expr],
    context: Context,
    effort: float,
) -> list[Move]:
    """With the findings taken together, and one by one if they are independent given the hypothesis."""
    tabulator, rest = Tabulator(goal, on, context), goal.premise.without(effects)
    events = [effect for effect in effects if effect not in readings]
    together = [conjoin(events)] * bool(events) + [effect for effect in effects if effect in readings]
    moves = [tabulator.table(BayesTable, together, effort)]
    if _has_awkward_likelihood(moves[0]):
        moves[0] = moves[0]._replace(effort=effort + _AWKWARD)
    if len(events) > 1 and moves[0].goals:
        supposing = assume(rest, proposition_of(on, tabulator.cases[0]))
        if _are_independent(effects, supposing, context):
            apart = tabulator.table(BayesTable, effects, effort)
            # A run of like factors is read at a glance, so each of them costs less than it would alone.
            moves.append(apart._replace(effort=effort - 0.3 * max(0, len(apart.goals) - len(moves[0].goals))))
    return moves


def _has_awkward_likelihood(move: Move) -> bool:
    """A number such as 4996/49995 was worked out from the probability of the evidence, which is then known.
    And evidence that only strikes out worlds, or equally likely cases, calls for listing the rest."""
    assert isinstance(move.rule, BayesTable)
    entries = [entry for row in move.rule.rows for entry in row.likelihoods if isinstance(entry, Stated)]
    bottoms = [factor.denominator for entry in entries for factor in entry.factors]
    is_even = len({getattr(row.prior, "value", row.prior) for row in move.rule.rows}) == 1
    if (is_even or move.rule.on[1:]) and not move.goals and all(entry.value in (0, 1) for entry in entries):
        return True
    return len(entries) == 2 and any(bottom > 10_000 and 10**20 % bottom for bottom in bottoms)


def _are_independent(effects: Sequence[Expr], premise: Premise, context: Context) -> bool:
    """Whether no effect bears on another, as in naive Bayes."""

    def bearing(place: int) -> tuple[Expr, ...]:
        goal = likelihood_goal(effects[place], premise.assuming(*effects[:place]), context)
        return context.trim(goal).premise.findings

    places = range(1, len(effects))
    return len(effects) <= _MOST_GROUPED and all(set(effects[:p]).isdisjoint(bearing(p)) for p in places)


@dataclass
class BayesRule(Rule):
    """P(H | E) = P(E | H) P(H) / P(E)"""

    name = "bayes.rule"
    evidence: Sequence[Expr]

    def witness(self) -> Witness:
        return {"evidence": texts(self.evidence)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            "Turn the question round: the likelihood times the prior, over the probability of the evidence."
        )
        likelihood, prior, whole = (Fraction(used.number) for used in step.uses)
        hits = likelihood * prior
        counts = natural_frequencies(step.question, self.evidence, prior, hits, whole - hits)
        return Narration("Bayes' rule", text, counts if step.kind == "exact" else "")
