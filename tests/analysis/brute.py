"""Random models, evidence and cases, and the worlds that answer questions about them by brute force."""

from fractions import Fraction

import numpy as np

import ponder
from ponder.core.expressions import evaluate
from ponder.core.model import Choice, Spec, Table, UtilityTable, Variable
from tests import oracle


def _table(rng, parents, states, zeros):
    shape = [*(len(parent.states) for parent in parents), len(states)]
    weights = np.array([rng.randint(1, 9) for _ in range(np.prod(shape))], dtype=float).reshape(shape)
    for row in weights.reshape(-1, len(states)):
        row[rng.randrange(len(states))] *= not (zeros and rng.random() < 0.3)
    return Table(tuple(parent.name for parent in parents), weights)


def _variables(rng, count, zeros, choices=()):
    variables = []
    for place in range(count):
        states = tuple(f"s{index}" for index in range(rng.choice([2, 2, 3]) if place else 2))
        parents = rng.sample(variables, min(place, rng.randint(0, 2)))
        cpd = _table(rng, parents, states, zeros and place)
        variables.append(Variable(f"v{place}", states, Choice(cpd.parents) if place in choices else cpd))
    return variables


def random_network(rng, zeros=True):
    return ponder.Model(Spec(tuple(_variables(rng, 5, zeros))))


def random_diagram(rng):
    variables = _variables(rng, 6, True, rng.sample(range(1, 6), rng.randint(1, 3)))
    utilities = []
    for place in range(rng.randint(1, 3)):
        parents = rng.sample(variables, rng.randint(1, 3))
        shape = [len(parent.states) for parent in parents]
        values = np.array([rng.randint(-20, 20) for _ in range(np.prod(shape))], dtype=float).reshape(shape)
        utilities.append(UtilityTable(f"u{place}", tuple(parent.name for parent in parents), values))
    return ponder.Model(Spec(tuple(variables), utilities=tuple(utilities)))


def random_given(rng, model):
    """Possible evidence of any kind."""
    while True:
        one, other = rng.sample(model.spec.visible, 2)
        weights = ", ".join(f"{state}: {rng.randint(1, 5)}" for state in one.states)
        kinds = [f"{one.name} = s0", f"{one.name} = s1 or {other.name} = s0", f"do({other.name} = s1)"]
        given = ", ".join(rng.sample([*kinds, f"likelihood({one.name}, {{{weights}}})"], rng.randint(0, 2)))
        if worlds(model, given or None):
            return given or None


def random_cases(rng, model, count, blank=0.3, every_column=False):
    columns = rng.sample(model.spec.visible, len(model.spec.visible) if every_column else 3)
    return [
        {v.name: None if rng.random() < blank else rng.choice(v.states) for v in columns}
        for _ in range(count)
    ]


def worlds(model, given=None):
    return list(oracle.worlds(model.spec, model.premise(given)))


def _cell(spec, world, names):
    return tuple(spec[name].states.index(world[name]) for name in names)


def payoff(spec, world):
    return sum(Fraction(utility.values[_cell(spec, world, utility.parents)]) for utility in spec.utilities)


def total(possible):
    return sum(weight for _, weight in possible)


def chance(model, possible, proposition):
    (asked,) = model.question(proposition, None).targets
    return total([(world, weight) for world, weight in possible if evaluate(asked, world)]) / total(possible)
