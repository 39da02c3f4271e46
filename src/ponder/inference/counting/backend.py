"""The backend that counts, and leaves the rest of the model to the others."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ponder.core.expressions import (
    TRUTHS,
    Call,
    Const,
    Expr,
    Is,
    Lookup,
    Question,
    Real,
    Var,
    conjoin,
    conjuncts,
    evaluate,
    evaluate_number,
    names_in,
)
from ponder.core.expressions.rewriting import call, is_truth, summands
from ponder.core.model import Dealt, Defined, Spec, Table, Variable
from ponder.core.model.likeness import pools_of
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.errors import ImpossibleEvidence
from ponder.inference.backend import UNPLANNED, Backend, SolverTask
from ponder.inference.counting.circuit import Declined, Work
from ponder.inference.counting.distinct import as_deals
from ponder.inference.counting.linearity import moments
from ponder.inference.counting.outcomes import Query, outcomes
from ponder.inference.counting.pools import Pool
from ponder.inference.counting.reduction import Reduction, pool_parents
from ponder.inference.relevance import marginal_variables, open_choices
from ponder.inference.solutions import Counted, Marginal, Solution, Weight, outcomes_in_order
from ponder.inference.solver import Solver
from ponder.limits import MAX_COUNTING_STEPS

_LARGE_POOL = 6  # independent members, from which on counting is tried before elimination
_MANY_WORLDS = 50_000  # of a smaller pool, likewise
_LARGE_CLASS = 3
_IRRATIONAL_BITS = 128
_FEW_NAMES = 4
_MOST_MARGINALS = 2_500

Values = tuple[Any, ...]  # one for each output


class _Row(NamedTuple):
    """In one case: each outcome's weight out of `total`, and what it adds to the mean of the quantity."""

    weights: Mapping[Values, int]
    total: int
    moments: Mapping[Values, Any]


class CountingBackend(Backend):
    @cached_property
    def _pools(self) -> dict[str, Hashable]:
        return pools_of(self.spec)

    def cost(self, task: SolverTask) -> float | None:
        if task.kind in ("density", "factors"):
            return None
        named = (*names_in(*task.targets, *self.spec.observations), *task.premise.names())
        relevant = (
            self._pools.keys()
            if task.kind == "marginals"
            else self._pools.keys() & self.spec.ancestors(named)
        )
        if any(type(self.spec[name].cpd) is Dealt for name in relevant):
            return 0
        sizes = Counter(map(self._pools.__getitem__, relevant))
        examples = {self._pools[name]: name for name in relevant}
        if max(sizes.values(), default=0) < 2:
            return None
        is_large = any(
            size >= _LARGE_POOL or (size > 2 and len(self.spec[examples[key]].states) ** size > _MANY_WORLDS)
            for key, size in sizes.items()
        )
        is_first = is_large and task.kind not in ("marginals", "conflict") and self._ties_variables(task)
        return 0 if is_first else 2 * UNPLANNED

    def _ties_variables(self, task: SolverTask) -> bool:
        """Elimination is quick if every finding and target is about one drawn variable."""
        spec, wholes = self.spec, (*task.targets, *self.spec.findings(task.premise))
        scopes = [names_in(part) for whole in wholes for part in conjuncts(whole)]
        if any(len(names) > 1 for names in scopes):
            return True
        return not spec.definitions.keys().isdisjoint(spec.ancestors(n for names in scopes for n in names))

    def weight(self, task: SolverTask) -> Weight:
        reduction, rows = self._counted(task)
        if reduction.outer:
            spec, premise = _smaller_model(reduction, rows, task)
            return Solver(spec).weight(premise, task.numbers)
        return _share(sum(rows[0].weights.values()) * _holds(reduction), rows[0].total, task)

    def solve(self, task: SolverTask) -> Solution:
        reduction, rows = self._counted(task)
        if not reduction.outer:
            if not rows[0].weights or not _holds(reduction):
                task.solver.refuse(task.premise)
            return self._read_out(reduction, rows[0], task)._replace(working=self._working(reduction))
        spec, premise = _smaller_model(reduction, rows, task)
        targets = reduction.targets
        if task.kind == "expectation":
            targets = [call("+", *targets, *[Var(_name(reduction, "mean"))] * bool(reduction.quantity))]
        question = Question(task.question.kind, tuple(targets), premise)
        try:
            solution = Solver(spec).solve(question, task.numbers, task.samples, task.seed)
        except ImpossibleEvidence:
            task.solver.refuse(task.premise)
        return solution._replace(working=self._working(reduction))

    def _working(self, reduction: Reduction) -> Counted:
        pools: dict[Hashable, list[str]] = {}
        for name in reduction.members:
            pools.setdefault(self._pools[name], []).append(name)
        return Counted(tuple(map(tuple, pools.values())), tuple(reduction.cases))

    def marginals(self, task: SolverTask) -> dict[str, Marginal]:
        """One question for each variable, which goes to whichever backend suits it."""
        wanted = marginal_variables(self.spec, task.premise, open_choices(self.spec, task.premise))
        if len(wanted) > _MOST_MARGINALS:
            raise Declined
        questions = {v.name: Question("distribution", (Var(v.name),), task.premise) for v in wanted}
        return {name: task.solver.solve(asked, task.numbers).marginal() for name, asked in questions.items()}

    def _counted(self, task: SolverTask) -> tuple[Reduction, list[_Row]]:
        reduction, work = Reduction(self.spec, task), Work(MAX_COUNTING_STEPS)
        is_first = task.kind != "conflict" and self.cost(task) == 0
        has_deck = any(type(variable.cpd) is Dealt for variable in reduction.members.values())
        least = _LARGE_CLASS if is_first and not has_deck else 1
        quantity, definitions = call("+", *reduction.quantity), reduction.settled_definitions()
        rows = []
        for case in product(*map(reduction.states_of, reduction.cases)):
            fixed = dict(zip(reduction.cases, case))
            pools = self._pools_given(reduction.members, fixed, task)
            query = Query(pools, definitions, conjoin(reduction.conditions), list(reduction.outputs), fixed)
            try:
                rows.append(_row(query, quantity if reduction.quantity else None, work, least))
            except (ArithmeticError, ValueError, TypeError, IndexError) as error:
                # A part with no value, such as a division by 0, may be one that is never read.
                raise Declined from error
        return reduction, rows

    def _pools_given(
        self, members: Mapping[str, Variable], fixed: Mapping[str, Any], task: SolverTask
    ) -> dict[str, Pool]:
        pools: dict[Hashable, Pool] = {}
        for variable in members.values():
            if (key := self._pools[variable.name]) not in pools:
                row = tuple(self.spec[name].states.index(fixed[name]) for name in pool_parents(variable))
                pools[key] = _pool(variable, row, task)
        return {name: pools[self._pools[name]] for name in members}

    def _read_out(self, reduction: Reduction, row: _Row, task: SolverTask) -> Solution:
        """The answer, where the pools are all that it depends on."""
        whole = sum(row.weights.values())
        if task.kind == "expectation":
            mean = sum(row.moments.values()) * Fraction(row.total, whole)
            if task.numbers.is_exact and isinstance(mean, Real):
                raise Declined
            solution = Solution.of(mean + evaluate_number(call("+", *reduction.targets), {}))
            return solution if task.numbers.is_exact else solution._replace(fraction=None)
        table: Counter[Values] = Counter()
        for outcome, weight in row.weights.items():
            world = dict(zip(reduction.outputs.values(), outcome))
            table[tuple(evaluate(target, world) for target in reduction.targets)] += weight
        if task.kind == "probability":
            return _quotient(table[True,], whole, task)
        listed = (self.spec[target.name].states if type(target) is Var else () for target in task.targets)
        axes = [states or outcomes_in_order(o[place] for o in table) for place, states in enumerate(listed)]
        return Solution.of_rows(
            {o if len(o) > 1 else o[0]: _quotient(table[o], whole, task) for o in product(*axes)}
        )


def _row(query: Query, quantity: Expr | None, work: Work, least_class: int) -> _Row:
    query, chance = as_deals(query)
    least_class = least_class if chance == 1 else 1
    is_open = bool(conjuncts(query.condition) or query.outputs)
    weights, total = outcomes(query, work, 1 if quantity else least_class) if is_open else ({(): 1}, 1)
    means = {}
    if quantity and weights:
        means = moments(query, quantity, not is_open and _is_plain_sum(quantity), work, least_class)
    if chance != 1:
        weights = {outcome: weight * chance.numerator for outcome, weight in weights.items()}
        means = {outcome: mean * chance for outcome, mean in means.items()}
    return _Row(weights, total * chance.denominator, means)


def _holds(reduction: Reduction) -> bool:
    return bool(evaluate(conjoin(reduction.findings), {}))


def _is_plain_sum(quantity: Expr) -> bool:
    terms = quantity.args if type(quantity) is Call and quantity.op == "count" else summands(quantity)
    return all(len(names_in(term)) <= _FEW_NAMES for term in terms)


def _pool(variable: Variable, row: tuple[int, ...], task: SolverTask) -> Pool:
    cpd = variable.cpd
    if isinstance(cpd, Dealt):
        weights = cpd.deck.copies[row].tolist()
    else:
        assert isinstance(cpd, Table)
        shares = cpd.weights[row] if cpd.weights.dtype == object else cpd.fractions[row]
        if task.numbers.is_exact and (cpd.rounded or RationalFunction in map(type, shares)):
            raise Declined
        ratios = [(p.fraction(_IRRATIONAL_BITS) if type(p) is Real else p).as_integer_ratio() for p in shares]
        common = math.lcm(*{bottom for _, bottom in ratios})
        weights = [top * (common // bottom) for top, bottom in ratios]
    return Pool(
        {state: weight for state, weight in zip(variable.states, weights) if weight}, isinstance(cpd, Dealt)
    )


def _log_ratio(top: int, bottom: int) -> float:
    if not top:
        return -math.inf
    shift = max(bottom.bit_length() - top.bit_length() - 900, 0)
    return math.log((top << shift) / bottom) - shift * math.log(2)


def _share(part: int, whole: int, task: SolverTask) -> Weight:
    exact = task.numbers.convert(Fraction(part, whole)) if task.numbers.is_exact else None
    return Weight(_log_ratio(part, whole), exact)


def _quotient(part: int, whole: int, task: SolverTask) -> Solution:
    """In floats no fraction is made, since reducing a long one takes longer than all the counting."""
    log, fraction, _ = _share(part, whole, task)
    return Solution(part / whole, log, fraction)


def _short_fraction(part: int, whole: int) -> Fraction:
    shift = whole.bit_length() - part.bit_length() + _IRRATIONAL_BITS
    return Fraction((part << shift) // whole, 1 << shift)


def _name(reduction: Reduction, role: str) -> str:
    return f"#pools{len(reduction.spec.variables)}#{role}"


def _smaller_model(reduction: Reduction, rows: Sequence[_Row], task: SolverTask) -> tuple[Spec, Any]:
    """The outer variables, with one more for the pools' outcome. Its last state is that their conditions
    fail."""
    spec, name = reduction.spec, _name(reduction, "outcome")
    met = list(dict.fromkeys(outcome for row in rows for outcome in row.weights))
    states, parents = tuple(range(len(met) + 1)), [spec[case] for case in reduction.cases]
    shape = [len(parent.states) for parent in parents]
    weights, means = np.zeros((*shape, len(states)), object), np.zeros((*shape, len(states)), object)
    weights[..., -1] = 1
    places = [
        [parent.states.index(state) for state in reduction.states_of(parent.name)] for parent in parents
    ]
    for case, row in zip(product(*places), rows):
        parts = [*(row.weights.get(outcome, 0) for outcome in met), row.total - sum(row.weights.values())]
        weights[case] = [
            Fraction(n) if task.numbers.is_exact or not n else _short_fraction(n, row.total) for n in parts
        ]
        means[case][:-1] = [row.moments.get(o, 0) * Fraction(row.total, n or 1) for o, n in zip(met, parts)]
    made = [Variable(name, states, Table(tuple(reduction.cases), weights), hidden=True)]
    for place, (output, stand_in) in enumerate(reduction.outputs.items()):
        listed = spec[output.name].states if type(output) is Var else ()
        values = [outcome[place] for outcome in met] or [(*listed, False)[0]]  # any, if none is possible
        lookup = Lookup(Var(name), states, tuple(map(Const, (*values, values[0])[: len(states)])))
        listed = TRUTHS if is_truth(output) else listed or tuple(outcomes_in_order(values))
        made.append(Variable(stand_in, listed, Defined(lookup), hidden=True))
    if reduction.quantity:
        mean = _lookup(means, [*parents, made[0]])
        made.append(Variable(_name(reduction, "mean"), (), Defined(mean), "count", hidden=True))
    outer = [
        _without_parents(v) if v.name in task.premise.intervened else v for v in reduction.outer.values()
    ]
    is_met = [Is(name, states[:-1])] if reduction.conditions else []
    premise = task.premise._replace(findings=(*reduction.findings, *is_met))
    return Spec((*outer, *made), spec.potentials), premise


def _without_parents(variable: Variable) -> Variable:
    if not variable.parents:
        return variable
    if not variable.states:
        raise Declined
    return replace(variable, cpd=Table((), np.ones(len(variable.states))))


def _lookup(table: Any, axes: Sequence[Variable]) -> Expr:
    if not axes:
        return Const(table)
    return Lookup(Var(axes[0].name), axes[0].states, tuple(_lookup(part, axes[1:]) for part in table))
