"""The Viterbi recursion: the likeliest path along a chain, and its probability given the evidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from ponder.core.derivations import Derivation, Narration, Rule, Step, Witness, outcome_key
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.labels import outcome_label
from ponder.core.expressions import Is, Premise, Question, State, conjoin
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import NotApplicable, QuestionError
from ponder.toolbox.moves import Context
from ponder.toolbox.networks.case_layout import elided
from ponder.toolbox.networks.chains import Chain, ChainState, chain_of, grouped
from ponder.toolbox.networks.transitions import MOST_COLUMNS, saved

if TYPE_CHECKING:
    from ponder.inference.solver import Solver


class Best(NamedTuple):
    """The heaviest path to a state: its weight, the state before, and the factors of its last step."""

    weight: Fraction
    before: ChainState | None
    factors: tuple[Fraction, ...]


def likeliest_path(solver: Solver, assignment: Mapping[str, State], premise: Premise) -> Derivation:
    """The derivation of an assignment that is known to be the likeliest."""
    context = Context(solver, FRACTIONS)
    known = solver.spec.known_values(premise)
    path = {name: state for name, state in assignment.items() if name not in known}
    goal = Question("probability", (conjoin(Is(name, (state,)) for name, state in path.items()),), premise)
    try:
        if not path:
            raise NotApplicable("the evidence settles every variable")
        chain = chain_of(context.locate(goal), context)
        stages = [
            s._replace(state=tuple(dict.fromkeys((*s.state, *(n for n in s.names if n in path)))))
            for s in chain.stages
        ]
        rule = _recursion(chain._replace(stages=stages), path, context)
    except (NotApplicable, QuestionError) as reason:
        raise NotApplicable(
            f"only the likeliest path along a chain has a derivation: {reason.message}"
        ) from None
    if rule.weight < max(best.weight for best in rule.rows[-1].values()):
        raise NotApplicable(
            "only the likeliest assignment has a derivation, and another is likelier than this"
        )
    return Derivation(Step(rule, goal, rule.weight / rule.total), solver.spec)


def _recursion(chain: Chain, path: Mapping[str, State], context: Context) -> Viterbi:
    """Stages before the first of the path are summed out, and those after its last follow from its end."""
    chosen = [place for place, stage in enumerate(chain.stages) if not path.keys().isdisjoint(stage.names)]
    if any(not path.keys() >= set(stage.state) for stage in chain.stages[chosen[0] :]):
        raise NotApplicable("it leaves out a variable on which later steps depend")
    names, sums = tuple[str, ...](), {ChainState(): Fraction(1)}
    rows: list[dict[ChainState, Best]] = []
    weight = Fraction(1)
    for place, stage in enumerate(chain.stages):
        moves = [chain.kernel(stage, names, sums, context, with_evidence) for with_evidence in (False, True)]
        sums = grouped((to, p * q) for state, p in sums.items() for to, q in moves[1][state].items())
        own = tuple(path[name] for name in stage.state if name in path)
        if place == chosen[0]:
            rows.append({state: Best(p, None, (p,)) for state, p in sums.items()})
            weight = sums[own]
        elif place > chosen[0]:
            row: dict[ChainState, Best] = {}
            before = tuple(path[name] for name in names)
            # Of paths that tie, the one that was found is kept.
            for state, best in sorted(rows[-1].items(), key=lambda pair: pair[0] != before):
                for to, q in moves[1][state].items():
                    if to not in row or best.weight * q > row[to].weight:
                        move = moves[0][state][to]
                        row[to] = Best(best.weight * q, state, (best.weight, move, q / move))
            rows.append(row)
            weight *= moves[1][before][own]
        names = stage.state
    return Viterbi(chain, rows, weight, sum(sums.values(), Fraction(0)))


@dataclass
class Viterbi(Rule):
    """m(xₜ) = P(eₜ | xₜ) max P(xₜ | xₜ₋₁) m(xₜ₋₁), and the likeliest path has max m / P(e)."""

    name = "recursion.viterbi"
    chain: Chain
    rows: list[dict[ChainState, Best]]  # for the last stages
    weight: Fraction
    total: Fraction

    def witness(self) -> Witness:
        rows = [saved({outcome_key(state): best.weight for state, best in row.items()}) for row in self.rows]
        stages = [stage.witness() for stage in self.chain.stages]
        return {"stages": stages, "rows": rows}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        stages = self.chain.stages[-len(self.rows) :]
        path = spec.known_values(Premise(step.question.targets))
        rows: list[list[Inline]] = []
        for stage, row in zip(stages, self.rows):
            own = tuple(path[name] for name in stage.state)
            heaviest = sorted(row, key=lambda state: -row[state].weight)[:MOST_COLUMNS]
            for state in (state for state in row if state in heaviest or state == own):
                best = row[state]
                factors = [numeral(factor) for factor in best.factors if factor != 1]
                weight = numeral(best.weight)
                working = m.Relation(m.Multiplication(factors), "=", weight) if factors[1:] else weight
                before = "" if best.before is None else outcome_label(best.before)
                mark = "←" * (state == own)
                rows.append([phrase(*stage.state), outcome_label(state), before, working, mark])
        blocks: list[Block] = [
            "For each step and each state, keep only the likeliest path that ends there, and its probability "
            "m together with the evidence so far. That is the largest, over the states before, of their m "
            "times the transition probability times the likelihood of what is seen.",
            *elided(["step", "state", "best before", "m", "path"], rows, labels=3),
            (
                "The likeliest path ends at the largest m, and goes back through the best state before each. "
                "Divide its m by the probability of the evidence, ",
                numeral(self.total),
                ", which the same recursion gives with a sum in place of the largest.",
            ),
        ]
        return Narration("Viterbi recursion", *blocks, working=[numeral(self.weight) / numeral(self.total)])
