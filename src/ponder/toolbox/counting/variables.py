"""A single variable that is binomial or hypergeometric, explained by its formula and not read off a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.expressions import Question, Var, World, evaluate
from ponder.core.model import Branch, Draw, Spec, Table, Variable
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.counting.successes import (
    MOST_TRIALS,
    binomial,
    hypergeometric,
    is_worth_telling,
    narration,
    result,
    ways,
)
from ponder.toolbox.counting.wording import INDEX
from ponder.toolbox.moves import Context, Finish

_EFFORT = 0.45  # less than reading the table, which hides where its numbers come from


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    spec, locality = context.spec, context.locate(goal)
    variables = [
        part for part in locality.parts if isinstance(part, Variable) and part.name not in locality.known
    ]
    defined = [variable.name for variable in variables if variable.name in spec.definitions]
    if not len(defined) + 1 == len(variables) == len(locality.parts):
        return
    (variable,) = (variable for variable in variables if variable.name not in spec.definitions)
    try:
        world = dict(locality.known)
        for name in (name for name in defined if world.keys() >= set(spec[name].parents)):
            world[name] = evaluate(spec.definitions[name], world)
        if not (rule := _recognised(variable, world)):
            return
        outcomes, weights = list[object](), rule.ways()
        for count, weight in enumerate(weights):
            if not weight:
                outcomes.append(None)
                continue
            case = {**world, variable.name: count}
            for name in (name for name in defined if name not in world):
                case[name] = evaluate(spec.definitions[name], case)
            outcomes.append(evaluate(goal.targets[0], case))
    except PonderError:
        raise NotApplicable("the variable's distribution, or the conclusion, is not settled") from None
    if is_worth_telling(goal, outcomes):
        rule.outcomes = outcomes
        yield Finish(lambda: Step(rule, goal, result(goal, outcomes, weights)), _EFFORT)


def _recognised(variable: Variable, world: World) -> NamedCount | None:
    cpd = variable.cpd.source if isinstance(variable.cpd, Table) else variable.cpd
    if not world.keys() >= set(variable.parents):
        return None
    while isinstance(cpd, Branch):
        cpd = cpd.then if evaluate(cpd.condition, world) else cpd.otherwise
    if isinstance(cpd, Draw) and cpd.family in ("binomial", "hypergeometric"):
        match [evaluate(parameter, world) for parameter in cpd.parameters]:
            case int(trials), Fraction() as p if trials <= MOST_TRIALS and 0 < p < 1:
                return NamedCount(variable.name, trials, p, 0)
            case int(total), int(good), int(trials) if trials <= MOST_TRIALS and 0 < good < total:
                return NamedCount(variable.name, trials, Fraction(good, total), total)
    return None


@dataclass
class NamedCount(Rule):
    """The binomial formula, or the hypergeometric one if the draws are made from a `deck` of so many."""

    name = "count.variable"
    variable: str
    trials: int
    chance: Fraction
    deck: int
    outcomes: list[object] = field(default_factory=list)

    def ways(self) -> list[int]:
        total = self.deck or self.chance.denominator
        good = int(total * self.chance)
        return ways(self.trials, good, total - good, bool(self.deck))

    def witness(self) -> Witness:
        chance = write_number(self.chance)
        return {"variable": self.variable, "trials": self.trials, "chance": chance, "deck": self.deck}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        name, good = phrase(Var(self.variable)), int(self.deck * self.chance)
        if self.deck:
            title, law = "Hypergeometric", hypergeometric(self.deck, good, self.trials)
            what = f"{self.trials:,} draws without replacement from {self.deck:,}"
            what += f", of which {good:,} are successes"
        else:
            title, law = "Binomial", binomial(self.trials, numeral(self.chance), numeral(1 - self.chance))
            what = f"{self.trials:,} independent trials"
        text = name, " is ", law.name, ", the number ", INDEX, f" of successes in {what}."
        return narration(title, text, law, step.question, self.outcomes, self.ways())
