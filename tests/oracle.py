"""Brute force in fractions, and random models and questions to try it on.

It reads a model's data, and calls nothing of Ponder's to work anything out.
"""

import operator
import random
from fractions import Fraction
from itertools import product
from math import floor, prod

import numpy as np

from ponder.core.expressions import Const, Is, Level, Lookup, Var
from ponder.core.model import Defined, Joint, NoisyMax, Table

OPERATIONS = {
    "not": operator.not_,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda subject, *options: any(subject == option for option in options),
    "+": lambda *terms: sum(terms),
    "-": operator.sub,
    "neg": operator.neg,
    "*": lambda *factors: prod(factors),
    "/": lambda top, bottom: Fraction(top) / bottom,
    "%": lambda top, bottom: top - bottom * floor(Fraction(top) / bottom),
    "^": lambda base, power: Fraction(base) ** operator.index(power),
    "count": lambda *truths: len([truth for truth in truths if truth]),
    "size": lambda *members: len(set(members)),
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "abs": abs,
    "floor": floor,
}


def evaluate(expression, world):
    """Of rational expressions only."""
    if isinstance(expression, Const):
        return expression.value
    if isinstance(expression, Var):
        return world[expression.name]
    if isinstance(expression, Is):
        return world[expression.name] in expression.states
    if isinstance(expression, Level):
        return dict(zip(expression.states, expression.levels))[world[expression.name]]
    if isinstance(expression, Lookup):
        options = dict(zip(expression.keys, expression.options))
        return evaluate(options[evaluate(expression.subject, world)], world)
    values = (evaluate(operand, world) for operand in expression.args)
    if expression.op == "if":
        return evaluate(expression.args[1 if next(values) else 2], world)
    if expression.op == "implies":
        return not next(values) or bool(next(values))
    if expression.op in ("and", "or"):
        return all(values) if expression.op == "and" else any(values)
    return OPERATIONS[expression.op](*values)


def written(number):
    return Fraction(repr(float(number))) if isinstance(number, float) else Fraction(number)


def shares(weights):
    numbers = list(map(written, weights))
    return [number / sum(numbers) for number in numbers]


def rows_of(cpd):
    """The distribution of a variable for each combination of its parents' states, by their indices."""
    if isinstance(cpd, Table):
        return {cell: shares(cpd.weights[cell]) for cell in np.ndindex(cpd.weights.shape[:-1])}
    rows = {}
    for cell in product(*(range(len(effect)) for effect in cpd.effects)):
        row = shares(cpd.leak)
        for effect, cause in zip(cpd.effects, cell):
            pairs = list(product(enumerate(row), enumerate(shares(effect[cause]))))
            row = [sum(p * q for (i, p), (j, q) in pairs if min(i, j) == state) for state in range(len(row))]
        rows[cell] = row
    return rows


def worlds(spec, premise=None):
    """Every world that has some weight, with that weight."""
    done = dict(premise.interventions) if premise else {}
    drawn = [v for v in spec.variables if not isinstance(v.cpd, Defined) and v.name not in done]
    tables = {v.name: rows_of(v.cpd) for v in drawn if isinstance(v.cpd, (Table, NoisyMax))}
    joints = {
        cpd: dict(zip(map(tuple, cpd.rows.tolist()), shares(cpd.weights)))
        for cpd in {v.cpd for v in drawn if isinstance(v.cpd, Joint)}
    }
    for states in product(*(v.states for v in drawn)):
        world = done | {v.name: state for v, state in zip(drawn, states)}
        for variable in spec.parents_first:
            if variable.name not in world:
                world[variable.name] = evaluate(variable.cpd.expression, world)

        def cell(names, world=world):
            return tuple(spec[name].states.index(world[name]) for name in names)

        weight = prod(rows[cell(spec[name].parents)][cell([name])[0]] for name, rows in tables.items())
        weight *= prod(rows.get(cell(cpd.names), 0) for cpd, rows in joints.items())
        weight *= prod(written(potential.weights[cell(potential.names)]) for potential in spec.potentials)
        if premise:
            weight *= prod(weights[cell([name])[0]] for name, _, weights in premise.likelihoods)
        if weight and all(
            evaluate(f, world) for f in (*spec.observations, *(premise.findings if premise else ()))
        ):
            yield world, Fraction(weight)


def answer(spec, question):
    """A fraction, or a mapping of the outcomes that can occur; None if the premise is impossible."""
    table = {}
    for world, weight in worlds(spec, question.premise):
        outcome = tuple(evaluate(target, world) for target in question.targets)
        outcome = outcome if len(outcome) > 1 else outcome[0]
        table[outcome] = table.get(outcome, 0) + weight
    total = sum(table.values())
    if not total:
        return None
    if question.kind == "distribution":
        return {outcome: weight / total for outcome, weight in table.items()}
    return sum(outcome * weight for outcome, weight in table.items()) / total


class Inventor:
    """Writes a random `.prob` model, and random questions on it."""

    def __init__(self, seed, size=6):
        self.rng = random.Random(seed)
        self.truths, self.numbers, self.drawn = [], [], []
        self.lines = []
        for index in range(size):
            self._add(f"v{index}")
            if self.rng.random() < 0.4:
                self._define(f"d{index}")
        if self.rng.random() < 0.2:
            self.lines.append(f"observe {self.proposition(1)} or {self.proposition(1)}")
        self.text = "\n".join(self.lines)

    def _chance(self):
        return self.rng.choice(["0", "1", "1/2", "1/3", "0.1", "0.9", "0.25", "2/7", "0.6", "0.75"])

    def _row(self):
        weights = [self.rng.choice([0, 1, 1, 2, 3]) for _ in range(2)] + [self.rng.randint(1, 3)]
        return "choice({" + ", ".join(f"{v}: {w}/{sum(weights)}" for v, w in zip((-1, 1, 2), weights)) + "})"

    def _add(self, name):
        roll, has_parents = self.rng.random(), bool(self.drawn) and self.rng.random() < 0.8
        if roll < 0.1 and len(self.truths) > 1:
            causes = ", ".join(f"{cause}: {self._chance()}" for cause in self.truths)
            cpd = f"noisy_or({{{causes}}}, leak: {self._chance()})"
        elif roll < 0.7:
            other = f" if {self.proposition(1)} else {self._chance()}" if has_parents else ""
            cpd = f"chance({self._chance()}{other})"
        else:
            cpd = self._row() + (f" if {self.proposition(1)} else {self._row()}" if has_parents else "")
        self.lines.append(f"{name} ~ {cpd}")
        (self.truths if roll < 0.7 else self.numbers).append(name)
        self.drawn.append(name)

    def _define(self, name):
        is_truth = self.rng.random() < 0.6
        body = self.proposition(2) if is_truth else f"count({self.atom()}) + {self.number(1)}"
        self.lines.append(f"{name} := {body}")
        (self.truths if is_truth else self.numbers).append(name)

    def atom(self):
        name = self.rng.choice(self.truths + self.numbers)
        if name in self.truths:
            return self.rng.choice([name, f"(not {name})"])
        return f"({name} {self.rng.choice(['<', '>=', '>', '<='])} {self.rng.choice([0, 1, 2])})"

    def _several(self, make, depth):
        return [make(depth - 1) for _ in range(self.rng.randint(2, 4))]

    def proposition(self, depth=2):
        roll = self.rng.randrange(7) if depth > 0 else 0
        if roll < 2:
            return self.atom()
        if roll == 2:
            return f"(not {self.proposition(depth - 1)})"
        if roll == 3:
            return f"({self.proposition(depth - 1)} implies {self.proposition(depth - 1)})"
        if roll == 4:
            sign = self.rng.choice(["<", "<=", "=", "!=", ">", ">="])
            return f"(count({self.atom()}) + {self.number(depth)} {sign} {self.number(depth - 1)})"
        return "(" + self.rng.choice([" and ", " or "]).join(self._several(self.proposition, depth)) + ")"

    def number(self, depth=2):
        roll = self.rng.randrange(8) if depth > 0 else self.rng.randrange(2)
        if roll == 0 and self.numbers:
            return self.rng.choice(self.numbers)
        if roll < 2:
            return self.rng.choice(["0", "1", "2", "3", "0.5"])
        if roll < 4:
            return f"count({', '.join(self._several(self.proposition, depth))})"
        if roll == 4:
            return (
                f"({self.number(depth - 1)} if {self.proposition(depth - 1)} else {self.number(depth - 1)})"
            )
        if roll == 5:
            return f"{self.rng.choice(['min', 'max'])}({', '.join(self._several(self.number, depth))})"
        return (
            "(" + self.rng.choice([" + ", " + ", " - ", " * "]).join(self._several(self.number, depth)) + ")"
        )

    def premise(self):
        parts = [self.proposition(self.rng.randrange(3)) for _ in range(self.rng.randrange(3))]
        if self.truths and self.rng.random() < 0.2:
            parts.append(f"likelihood({self.rng.choice(self.truths)}, {{true: {self._chance()}, false: 2}})")
        if self.truths and self.rng.random() < 0.2:
            parts.append(f"do({self.rng.choice(self.truths)} = {self.rng.choice(['true', 'false'])})")
        return ", ".join(parts)

    def question(self):
        roll, premise = self.rng.random(), self.premise()
        given = f" | {premise}" if premise else ""
        if roll < 0.6:
            return f"P({self.proposition(3)}{given})"
        if roll < 0.8:
            return f"E({self.number(2)}{given})"
        targets = [
            self.rng.choice([*self.drawn, f"count({self.atom()}) + {self.number(1)}"]) for _ in range(2)
        ]
        return f"distribution({', '.join(targets[: self.rng.randint(1, 2)])}{given})"
