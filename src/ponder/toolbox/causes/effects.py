"""An effect in a model with unseen variables, as a formula in the probabilities of the seen ones."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product as combinations
from math import inf, prod

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.derivations.formulas import conclude, use
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation, Grid, Inline
from ponder.core.expressions import (
    Expr,
    Premise,
    Question,
    Var,
    World,
    conjoin,
    conjuncts,
    names_in,
    show_name,
    state_label,
)
from ponder.core.expressions.nodes import Verbatim
from ponder.core.expressions.suppositions import setting
from ponder.core.model import Spec
from ponder.core.numbers.numerals import ATOM
from ponder.errors import ImpossibleEvidence, NotIdentifiable
from ponder.inference.causes.estimands import Factor, Product, Term, Total
from ponder.inference.causes.solver import CausalSolver, Identification
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.causes.cases import WORKED_KINDS, cases_of, labels

_MOST_CASES, _MOST_NUMBERS = 200, 40

Working = tuple[Grid | None, list[m.Math]]


def derive(question: Question, answerer: Answerer) -> Step:
    solver, spec = answerer.solver, answerer.spec
    assert isinstance(solver, CausalSolver)
    found = solver.identify(names_in(*question.targets), question.premise)
    trusting = replace(answerer, solver=solver.trusting, is_checked=True)
    if found is None or any(spec[name].is_choice for name in found.graph.parents):
        return trusting.step(question)  # a choice has no distribution for a formula to use
    numbers = trusting.guide.exact if answerer.explainer and spec.is_finite else trusting.guide
    rule = _RULES[found.estimand.criterion](found, replace(numbers, explainer=None))
    if question.kind in WORKED_KINDS and not answerer.is_forced:
        return replace(numbers.step(question), rule=rule)

    def part(basic: Question, is_exact: bool) -> Step:
        """A mean within a variance is told by its own formula, if it has one."""
        try:
            return derive(basic, answerer)
        except NotIdentifiable:
            return trusting.step(basic)

    has_parts = answerer.explainer and not answerer.is_forced and question.kind != "density"
    told = replace(trusting, explainer=part) if has_parts else trusting
    return conclude(rule, question, use(0), [told.step(question)])


def _saved(factor: Factor) -> object:
    match factor:
        case Term(names, given):
            return {"probability": names, "given": given}
        case Total(names, inner):
            return {"sum": names, "of": list(map(_saved, inner))}
    return {"divide": list(map(_saved, factor.top)), "by": list(map(_saved, factor.bottom))}


def _written(product: Product, words: Mapping[str, str], spec: Spec) -> m.Math:
    """`words` stand for the variables that are not summed over. A sum over one of them gives it a prime."""

    def one(factor: Factor) -> m.Math:
        match factor:
            case Term(names, given):
                asked, premise = (", ".join(words[name] for name in side) for side in (names, given))
                head = "p" if any(spec[name].kind == "real" for name in names) else "P"
                return m.Claim(m.Phrase(asked), m.Phrase(premise) if premise else None, head)
            case Total(names, inner):
                own = {name: show_name(name) + "′" * (name in words) for name in names}
                total = _written(inner, {**words, **own}, spec)
                for name in [name for name in names if spec[name].kind == "real"]:
                    total = m.Integral(total, m.Phrase(own.pop(name)), m.Negation(m.INFINITY), m.INFINITY)
                return m.Summation(total, m.Phrase(", ".join(own.values()))) if own else total
        return _written(factor.top, words, spec) / _written(factor.bottom, words, spec)

    return _times(list(map(one, product)))


def _times(factors: list[m.Math]) -> m.Math:
    return m.Multiplication(factors) if factors[1:] else m.Addition(factors or [1])


def _size(product: Product, spec: Spec) -> float:
    """How many numbers the formula has, with its sums written out."""

    def one(factor: Factor) -> float:
        match factor:
            case Term(names, given):
                return 1 if all(spec[name].states for name in names + given) else inf
            case Total(names, inner):
                return prod(len(spec[name].states) or inf for name in names) * _size(inner, spec)
        return _size(factor.top + factor.bottom, spec)

    return sum(map(one, product))


@dataclass
class Districts(Rule):
    """The formula of the ID algorithm, which has a factor for each district of confounded variables."""

    name = "identify.districts"
    found: Identification
    answerer: Answerer

    def witness(self) -> Witness:
        _, _, (_, on, formula), spare = self.found
        states = {name: state_label(state) for name, state in spare.items()}
        return {"on": on, "spare": states, "formula": list(map(_saved, formula))}

    def reasons(self) -> tuple[str, list[Block]]:
        on, spare = self.found.estimand.on, self.found.spare
        taken = " and ".join(f"{show_name(name)} = {state_label(state)}" for name, state in spare.items())
        return "Identification", [
            f"Here, seeing {tell.named(on)} is the same as setting it." * bool(on),
            "Group the variables into districts, each joined by unseen causes. Under the intervention their "
            "distribution has a factor for each district, and each factor follows from what was seen.",
            f"The formula takes {taken}, and any other value would do as well." * bool(spare),
        ]

    def worked(self, seen: Question, settings: tuple[Expr, ...]) -> Working:
        """The formula's numbers, and the lines that put them together. `seen` has no intervention."""
        return None, []

    def narrate(self, step: Step, spec: Spec) -> Narration:
        (graph, (outcomes, causes, conditions), estimand, spare), question = self.found, step.question
        title, reasons = self.reasons()
        idle = [name for name in question.premise.names() if name not in outcomes + causes + conditions]
        unseen = [name for name in graph.ordered(graph.latent) if not spec[name].hidden]
        blocks: list[Block] = [
            f"The answer must not rest on {tell.named(unseen)}, which no data showed." * bool(unseen),
            f"By the graph, the answer is the same whatever is set or seen of {tell.named(idle)}."
            * bool(idle),
            *reasons,
        ]
        values = {**spec.known_values(question.premise), **spare}
        fixed = {
            name: setting(name, spec[name].states, values[name]) for name in (*causes, *conditions, *spare)
        }
        # Otherwise the formula gives a joint distribution, from which the answer is read.
        is_direct = set(names_in(*question.targets)) == set(outcomes) and not step.uses
        is_direct &= all(map(spec.fixed_value, spec.findings(question.premise)))
        is_direct &= not question.premise.likelihoods
        if is_direct and 0 < prod(len(spec[name].states) for name in estimand.on + causes) <= _MOST_CASES:
            seen = question._replace(premise=Premise(tuple(map(fixed.__getitem__, conditions))))
            grid, working = self.worked(seen, tuple(map(fixed.__getitem__, causes)))
            if working:
                return Narration(title, *blocks, grid, working=working)
        words = {name: show_name(name) for name in outcomes} | {
            name: str(each) for name, each in fixed.items()
        }
        events = conjuncts(question.targets[0]) if question.kind == "probability" else ()
        if is_direct and len(events) == len(outcomes) and all(map(spec.fixed_value, events)):
            words |= {names_in(event)[0]: str(event) for event in events}
            working = [_written(estimand.formula, words, spec)]
            if 1 < _size(estimand.formula, spec) <= _MOST_NUMBERS:
                with suppress(ImpossibleEvidence):  # a term that is multiplied by 0 need have no value
                    world = {**values, **spec.known_values(Premise(events))}
                    working.append(self._numbers(estimand.formula, world))
            return Narration(title, *blocks, working=working)
        done = {name: f"do({words[name]})" for name in causes}
        effect = _written((Term(outcomes, causes + conditions),), words | done, spec)
        return Narration(title, *blocks, Equation(effect, [("=", _written(estimand.formula, words, spec))]))

    def _numbers(self, product: Product, world: World) -> m.Math:
        spec = self.answerer.spec

        def one(factor: Factor) -> m.Math:
            match factor:
                case Term(names, given):
                    asked, seen = ([setting(n, spec[n].states, world[n]) for n in s] for s in (names, given))
                    return self._answer(Question("probability", (conjoin(asked),)), *seen)
                case Total(names, inner):
                    cases = (
                        dict(zip(names, case)) for case in combinations(*(spec[n].states for n in names))
                    )
                    return m.Addition([self._numbers(inner, {**world, **case}) for case in cases])
            return self._numbers(factor.top, world) / self._numbers(factor.bottom, world)

        return _times(list(map(one, product)))

    def _answer(self, seen: Question, *findings: Expr) -> m.Math:
        return tell.amount(self.answerer.step(_seeing(seen, *findings)).value)

    def _back_door(self) -> m.Phrase:
        graph, (outcomes, causes, conditions), *_ = self.found
        return m.Phrase(graph.written(graph.back_door(causes, outcomes, conditions)))


def _seeing(question: Question, *findings: Expr) -> Question:
    return question._replace(premise=Premise(findings).plus(question.premise))


class BackDoor(Districts):
    """P(y | do(x)) = Σ P(z) P(y | x, z), where z blocks each back-door path and x is no cause of z."""

    name = "identify.back_door"

    def witness(self) -> Witness:
        return {"on": self.found.estimand.on}

    def reasons(self) -> tuple[str, list[Block]]:
        causes, on = tell.named(self.found.effect.causes), tell.named(self.found.estimand.on)
        if not on:
            why = f"No back-door path from {causes} is open, so setting has the same effect as seeing."
            return ("No confounding", [why]) if causes else ("No effect", [])
        return "Back-door adjustment", [
            (
                f"Seeing {causes} is not the same as setting it, because of the back-door path ",
                self._back_door(),
                f". Adjust for {on}: that blocks every such path, and {causes} has no effect on it. So "
                "within each case, setting has the same effect as seeing.",
            )
        ]

    def worked(self, seen: Question, settings: tuple[Expr, ...]) -> Working:
        if not (on := self.found.estimand.on):
            return None, [tell.claim(_seeing(seen, *settings))]
        cases, axes = cases_of(self.answerer, on, seen.premise), tuple(map(Var, on))
        pairs = [(tell.numeral(p), self._answer(seen, *settings, *case)) for case, p in cases.items()]
        weight = tell.claim(Question("distribution", axes, seen.premise))
        within = tell.claim(_seeing(seen, *settings, *axes))
        rows: list[list[Inline]] = [[*labels(case), *pair] for case, pair in zip(cases, pairs)]
        lines = [m.Summation(weight * within, tell.phrase(*axes)), m.Addition([p * a for p, a in pairs])]
        return Grid([*map(show_name, on), weight, within], rows, len(on)), lines


class FrontDoor(BackDoor):
    """P(y | do(x)) = Σ P(m | x) Σ P(x′) P(y | m, x′), where x acts only through m, which nothing
    confounds."""

    name = "identify.front_door"

    def reasons(self) -> tuple[str, list[Block]]:
        cause, on = tell.named(self.found.effect.causes), tell.named(self.found.estimand.on)
        return "Front-door formula", [
            (
                "No adjustment will do for the back-door path ",
                self._back_door(),
                f". But {cause} acts only through {on}, so the effect comes in two stages.",
            ),
            f"Nothing confounds {cause} and {on}, so the first stage is what is seen. For the second, adjust "
            f"for {cause}, which blocks every back-door path from {on}.",
        ]

    def worked(self, seen: Question, settings: tuple[Expr, ...]) -> Working:
        causes, on = self.found.effect.causes, self.found.estimand.on
        observed, others = _seeing(seen, *settings).premise, cases_of(self.answerer, causes, seen.premise)
        rows, terms = list[list[Inline]](), []
        for case, chance in cases_of(self.answerer, on, observed).items():
            pairs = [(tell.numeral(p), self._answer(seen, *case, *other)) for other, p in others.items()]
            rows += (
                [*labels(case + other), tell.numeral(chance), *pair] for other, pair in zip(others, pairs)
            )
            terms.append(tell.numeral(chance) * m.Addition([p * answer for p, answer in pairs]))
        axes, other = tuple(map(Var, on)), Verbatim(f"{show_name(causes[0])}′", ATOM)
        first = tell.claim(Question("distribution", axes, observed))
        weight = tell.claim(Question("distribution", (other,), seen.premise))
        within = tell.claim(_seeing(seen, *axes, other))
        total = m.Summation(first * m.Summation(weight * within, tell.phrase(other)), tell.phrase(*axes))
        grid = Grid([*map(show_name, on), other.text, first, weight, within], rows, len(on) + 1)
        return grid, [total, m.Addition(terms)]


_RULES = {"back-door": BackDoor, "front-door": FrontDoor, "districts": Districts}
