"""Recursions along a chain. The checker makes a pass of its own through the stages that the witness lists."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from fractions import Fraction
from functools import partial
from itertools import pairwise
from operator import add

from ponder.checker.answers import summary
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, bounds_of, rounding_in, total
from ponder.checker.conditioned_model import Component, fixed_by, outcome, possible_worlds, weight
from ponder.checker.objections import Rejected, require
from ponder.checker.rules.case_tables import require_stated
from ponder.checker.rules.probability import conclusion
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.derivations import outcome_key, read_number
from ponder.core.expressions import (
    FALSE,
    ORDERS,
    Call,
    Const,
    Expr,
    Question,
    Rational,
    Value,
    Var,
    World,
    conjuncts,
    evaluate,
    evaluate_number,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.evaluation import calculate
from ponder.core.expressions.features import is_call
from ponder.core.expressions.residuals import Residuals
from ponder.core.expressions.rewriting import call, expand_definitions, parts_of, substitute, weighted_terms
from ponder.core.model import Defined, NoisyMax, Table, Variable
from ponder.core.model.parts import Part, scope_of

Weights = Mapping[JSON, Fraction]
Transitions = Mapping[str, Mapping[str, Fraction]]
Row = tuple[Value, ...]
Moves = dict[tuple[Row, Row], Fraction]

_MOST_EXPANDED = 100


class _Stages:
    """The parts of the model, each at the stage of the last unknown variable that it mentions.

    The question has the definitions that no stage lists put in place of their names.
    """

    def __init__(self, step: SavedStep, stages: Sequence[Sequence[str]], audit: Audit) -> None:
        self.audit, self.stages, spec = audit, stages, audit.spec
        self.place = {name: index for index, names in enumerate(stages) for name in names}
        require(len(self.place) == sum(map(len, stages)), "a variable is in two stages")
        known = audit.conditioned(step.question.premise).known
        kept, targets = {*self.place, *known}, step.question.targets
        targets = tuple(
            expand_definitions(x, spec.definitions, most=_MOST_EXPANDED, kept=kept) for x in targets
        )
        self.question = step.question._replace(targets=targets)
        self.model = audit.conditioned(step.question.premise, self.question.targets)
        parts = self.model.near.parts
        cpds = [part.cpd for part in parts if isinstance(part, Variable)]
        is_tabled = all(isinstance(cpd, (Table, NoisyMax, Defined)) for cpd in cpds)
        is_exact = step.rule == "recursion.forward" or not rounding_in(parts)  # that rule is held to bounds
        require(is_tabled and is_exact, "the chain is not one of exact tables")
        require(self.place.keys() <= set(self.model.near.free), "a stage has a variable that does not matter")
        self.unlisted = set(self.model.near.free) - self.place.keys()
        self.parts: list[list[Part]] = [[] for _ in stages]
        self.add(parts)

    def add(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if self.unlisted.isdisjoint(scope_of(part)):
                last = max((self.place.get(name, 0) for name in scope_of(part)), default=0)
                is_own = isinstance(part, Variable) and part.name in self.place
                require(
                    not is_own or self.place[scope_of(part)[-1]] == last, "a stage depends on a later one"
                )
                self.parts[last].append(part)

    def require_no_findings(self) -> None:
        parts = [part for own in self.parts for part in own]
        is_prior = all(isinstance(part, Variable) and part.name in self.place for part in parts)
        is_whole = not self.unlisted and not rounding_in(parts)
        fault = "a finding, or a variable outside the exact stages, bears on the sequence"
        require(is_prior and is_whole, fault)

    def worlds(self, index: int, carried: Mapping[str, Value]) -> Iterator[tuple[World, Rational]]:
        model = copy(self.model)
        model.known = {**self.model.known, **carried}
        component = Component(list(self.stages[index]), self.parts[index])
        weigh = partial(weight, model.spec)
        for found in possible_worlds(model, component, lambda variable, _: variable.states, weigh):
            self.audit.spend(40 + index / 20)
            yield found

    def moves(self, index: int, before: Sequence[str], sources: Iterable[Row], after: Sequence[str]) -> Moves:
        """The weight of going from each source, which has values for the names `before`, to each next
        state."""
        found: Moves = defaultdict(Fraction)
        for state in sources:
            for world, chance in self.worlds(index, dict(zip(before, state))):
                found[state, tuple(world[name] for name in after)] += chance
        return found


def _exact(numbers: JSON) -> dict[str, Fraction]:
    read = {state: read_number(text) for state, text in numbers.items()}
    require(all(is_exact for _, is_exact in read.values()), "a transition or a limit is rounded")
    return {state: number for state, (number, _) in read.items()}


def _check_limit(limit: JSON, table: Transitions) -> None:
    """It solves the equations of its kind."""
    for kind, numbers in limit.items():
        values = _exact(numbers)
        require(values.keys() == table.keys(), "the limit is not over the chain's states")
        require(kind in ("stationary", "absorbed", "waiting"), f"there is no limit of the kind {kind}")
        require(kind != "stationary" or sum(values.values()) == 1, "the limit does not add up to 1")
        for state, row in table.items():
            if kind == "stationary":
                expected = sum(values[source] * table[source].get(state, 0) for source in table)
            elif kind == "waiting" and row.keys() == {state}:
                expected = 0
            else:
                expected = (kind == "waiting") + sum(p * values[to] for to, p in row.items())
            require(values[state] == expected, f"the limit does not solve the equation of the state {state}")


@rule("recursion.forward")
def forward(step: SavedStep, audit: Audit) -> None:
    """Each row is the distribution of its stage's state, given the evidence so far."""
    records, limit = step.field("stages", list), step.field("limit", dict)
    chain = _Stages(step, [record["variables"] for record in records], audit)
    left_out = (part for part in chain.model.near.parts if not chain.unlisted.isdisjoint(scope_of(part)))
    is_tail = all(isinstance(part, Variable) and part.name in chain.unlisted for part in left_out)
    require(is_tail, "a finding is in no stage")
    asked = {chain.place[name] for name in names_in(*chain.question.targets) if name in chain.place}
    is_sum = len(asked) > 1 and step.question.kind == "expectation"
    if len(asked) > 1 and not is_sum:  # it is the probability of a sequence, whose parts count as evidence
        chain.add(conjuncts(chain.question.targets[0]))
    rows: list[list[tuple[World, Fraction]]] = []
    row: dict[Row, Fraction] = {(): Fraction(1)}
    names: list[str] = []
    table: dict[str, dict[str, Fraction]] = {}
    for index, record in enumerate(records):
        require(record.keys() == {"variables", "state", "row"}, "a stage has fields that mean nothing")
        later = {name for own in chain.parts[index + 1 : index + 2] for p in own for name in scope_of(p)}
        is_enough = later & set(record["variables"]) <= set(record["state"])
        require(is_enough, "the next stage needs more than the state")
        weights = _carried(row, moves := chain.moves(index, names, row, record["state"]), add)
        labelled = defaultdict[str, dict[str, Fraction]](dict)
        for (state, to), chance in moves.items() if limit and index else ():
            labelled[outcome_key(state)][outcome_key(to)] = chance
        require(
            all(table.setdefault(s, own) == own for s, own in labelled.items()), "the steps are not alike"
        )
        whole = sum(weights.values())
        row, names = {state: each / whole for state, each in weights.items()}, record["state"]
        require_stated(record["row"], _enclosed(row), f"an entry in row {index + 1}")
        rows.append([({**chain.model.known, **dict(zip(names, state))}, p) for state, p in row.items()])
    _check_limit({kind: {s: own[s] for s in own if s in table} for kind, own in limit.items()}, table)
    if "absorbed" in limit and set(names).issuperset(names_in(*chain.question.targets)):
        values = _exact(limit["absorbed"])
        for state in row:
            if table.get(label := outcome_key(state), {}).keys() == {label}:
                ending = outcome(chain.question, dict(zip(names, state)))
                require(values[label] == ending, "the limit is wrong where the chain comes to rest")
    require(step.kind == "exact", "a recursion is exact")
    audit.equals(step, _mean_of_sum(chain, rows) if is_sum else audit.solve(step.question))


def _mean_of_sum(chain: _Stages, rows: list[list[tuple[World, Fraction]]]) -> Bounds:
    """Each term's mean is taken over the row of its stage, which holds only if there is no evidence."""
    chain.require_no_findings()
    means = []
    for coefficient, term in weighted_terms(chain.question.targets[0]):
        row = rows[max((chain.place.get(name, 0) for name in names_in(term)), default=0)]
        chain.audit.spend(20 * len(row))
        values = ((coefficient * evaluate_number(term, world), p) for world, p in row)
        means.append(total(p * bounds_of(value) for value, p in values))
    return total(means)


def _first_of(question: Question) -> tuple[Question, Sequence[Expr], Sequence[Value]]:
    """The question in terms of one fold, the fold's terms, and its value if each is first to hold, or
    none."""
    (target,) = question.targets
    match target:
        case Call(op, (Call("max" | "min" as extreme, items), Const() as bound)) if op in ORDERS:
            if not all(isinstance(item, Call) and item.op == "if" for item in items):
                joint = "or" if (extreme, op[0]) in (("max", ">"), ("min", "<")) else "and"
                target = call(joint, *(call(op, item, bound) for item in items))
    for fold in parts_of(target):
        if isinstance(fold, Call) and fold.op in ("or", "and", "count", "min") and len(fold.args) > 2:
            break
    else:
        raise Rejected("what is asked has no sequence of terms")
    rest = question._replace(targets=(rewrite(target, lambda part: Var("") if part == fold else None),))
    require(names_in(*rest.targets) == ("",), "what is asked turns on more than the terms")
    count = len(fold.args)
    if fold.op == "min":
        require(all(isinstance(arg, Call) and arg.op == "if" for arg in fold.args), "a term is not a time")
        terms, times, lasts = zip(*(arg.operands for arg in fold.args))
        numbers = [each.number for each in (*times, lasts[0])]
        require(len(set(lasts)) == 1 and numbers == sorted(numbers), "the times do not rise")
        return rest, terms, numbers
    if fold.op == "count":
        results = {outcome(rest, {"": number}) for number in range(1, count + 1)}
        require(len(results) == 1, "what is asked turns on more than the first occurrence")
        return rest, fold.args, [1] * count + [0]
    is_any = fold.op == "or"
    return rest, fold.args if is_any else list(map(negate, fold.args)), [is_any] * count + [not is_any]


def _chances_of_none(chain: _Stages, terms: Sequence[Expr]) -> Iterator[Fraction]:
    """For each term in turn, the probability that neither it nor an earlier one holds."""
    known, last_use = {name: Const(value) for name, value in chain.model.known.items()}, dict[str, int]()
    for index, parts in enumerate(chain.parts):
        last_use |= {name: index for part in parts for name in scope_of(part)}
    spans = [[chain.place[name] for name in names_in(term) if name in chain.place] or [0] for term in terms]
    ends, opening = [max(span) for span in spans], defaultdict(list)
    require(ends == sorted(ends), "the terms are not in the order of the stages")
    for number, span in enumerate(spans):
        opening[min(span)].append((number, substitute(terms[number], known)))
    row: dict[tuple[JSON, JSON], Fraction] = {((), ()): Fraction(1)}
    closed = 0
    for index, names in enumerate(chain.stages):
        weights: dict[tuple[JSON, JSON], Fraction] = defaultdict(Fraction)
        for (carried, pending), chance in row.items():
            for world, each in chain.worlds(index, dict(carried)):
                chain.audit.spend(20 * len(pending))
                values = {name: Const(world[name]) for name in names}
                left = ((number, substitute(term, values)) for number, term in (*pending, *opening[index]))
                kept = (name for name in (*dict(carried), *names) if last_use[name] > index)
                undecided = tuple(pair for pair in left if pair[1] != FALSE)
                weights[tuple((name, world[name]) for name in kept), undecided] += chance * each
        while closed < len(terms) and ends[closed] == index:
            weights = {
                key: chance
                for key, chance in weights.items()
                if not any(number == closed and evaluate(term, {}) for number, term in key[1])
            }
            closed += 1
            yield sum(weights.values(), Fraction(0))
        row = weights


def _check_transitions(step: SavedStep, done: Sequence[Fraction]) -> None:
    """The table that is shown, run from its start, is done with the same probabilities."""
    table = {state: _exact(row) for state, row in step.field("transitions", dict).items()}
    row, steps, found = _exact(step.field("start", dict)), step.field("steps", int), []
    is_fitting = len(done) - 1 <= steps <= len(step.field("stages", list))
    require(is_fitting, "the table has too many rows, or too few")
    are_proper = all(sum(each.values()) == 1 and min(each.values()) > 0 for each in (row, *table.values()))
    require(are_proper, "a row of the transitions is no distribution")
    for _ in range(steps):
        found.append(row.get("done", 0))
        row = _carried(row, {(state, to): p for state in row for to, p in table[state].items()}, add)
    require([*found, row.get("done", 0)][-len(done) :] == done, "the transitions give other probabilities")
    _check_limit(step.field("limit", dict), table)


@rule("recursion.pattern")
def first_occurrence(step: SavedStep, audit: Audit) -> None:
    """The answer follows from the probability, for each term, that it is the first to hold."""
    chain = _Stages(step, step.field("stages", list), audit)
    chain.require_no_findings()
    question, terms, values = _first_of(chain.question)
    done = [1 - chance for chance in _chances_of_none(chain, terms)]
    stated = step.field("done", list)
    require(len(stated) == len(done) == len(terms), "there is not one probability for each term")
    for number, (text, chance) in enumerate(zip(stated, done), 1):
        what = f"the probability that one of the first {number} terms holds"
        require_stated(text, Bounds.around(chance), what)
    if "transitions" in step.witness:
        _check_transitions(step, done)
    weights: dict[Hashable, Fraction] = defaultdict(Fraction)
    for value, (earlier, later) in zip(values, pairwise([Fraction(0), *done, Fraction(1)])):
        if later > earlier:
            weights[outcome(question, {"": value})] += later - earlier
    require(step.kind == "exact" and question.kind != "density", "a recursion is an exact sum")
    audit.equals(step, summary(question.kind, weights))


@rule("recursion.totals")
def running_totals(step: SavedStep, audit: Audit) -> None:
    """Pasts with the same state leave the same question, and each row is the distribution of the state."""
    records, window, limit = step.field("stages", list), step.field("window", int), step.field("limit", dict)
    chain = _Stages(step, [record["variables"] for record in records], audit)
    chain.require_no_findings()
    require(step.kind == "exact" and step.question.kind != "density", "a recursion is an exact sum")
    (target,), kind = chain.question.targets, step.question.kind
    sums = {str(part): part for part in parts_of(target) if is_call(part, "+", "count")}
    totals = [sums[text].operands for text in step.field("totals", list)]
    due = {t: max((chain.place.get(n, 0) for n in names_in(t)), default=0) for own in totals for t in own}
    residuals, mentioned = Residuals(lambda name: audit.spec[name].states), set(names_in(target))
    start = residuals.given(target, chain.model.known)
    states: dict[str, tuple[World, Sequence[Value], Expr]] = {"": ({}, [0] * len(totals), start)}
    row, table = {"": Fraction(1)}, dict[str, dict[str, Fraction]]()
    for index, record in enumerate(records):
        require(record.keys() == {"variables", "state", "row"}, "a stage has fields that mean nothing")
        recent = [n for n, at in chain.place.items() if index - window < at <= index and n in mentioned]
        before, states, weights = states, {}, defaultdict[str, Fraction](Fraction)
        for label, (latest, counts, rest) in before.items():
            moves = defaultdict[str, Fraction](Fraction)
            for world, chance in chain.worlds(index, latest):
                audit.spend(5 * (len(records) - index))
                left = residuals.given(rest, {name: world[name] for name in record["variables"]})
                kept = {name: world[name] for name in (*recent, *record["state"])}
                added = ([evaluate(t, world) for t in own if due[t] == index] for own in totals)
                after = [calculate("+", [0, count, *more]) for count, more in zip(counts, added)]
                to = outcome_key((*kept.values(), *after)) or "open"
                if isinstance(left, Const) and kind == "probability":
                    left, to = Const(bool(left.value)), "holds" if left.value else "fails"
                elif isinstance(left, Const):
                    to = f"is {outcome_key(left.value)}"
                require(states.setdefault(to, (kept, after, left))[2] == left, "more than the state matters")
                moves[to] += chance
                weights[to] += row[label] * chance
            if limit and max(1, window) <= index < len(records) - window - 1:
                require(table.setdefault(label, moves) == moves, "the steps are not alike")
        row = weights
        require(record["row"].keys() == row.keys(), f"row {index + 1} has other states")
        for label, chance in row.items():
            require_stated(record["row"][label], Bounds.around(chance), f"an entry in row {index + 1}")
    _check_limit(limit, table)
    ends = _exact(limit["absorbed"]) if limit else {}
    is_right = all(ends[s] == (s == "holds") for s in ends if table[s].keys() == {s})
    require(is_right, "the limit is wrong where the chain comes to rest")
    audit.equals(step, summary(kind, {evaluate(states[s][2], {}): p for s, p in row.items()}))


@rule("recursion.viterbi")
def viterbi(step: SavedStep, audit: Audit) -> None:
    """The conclusion is a path through the last stages, and no other path through them is heavier."""
    records, stated = step.field("stages", list), step.field("rows", list)
    chain = _Stages(step, [record["variables"] for record in records], audit)
    path, first = fixed_by(conjuncts(conclusion(step)), audit.spec), len(records) - len(stated)
    states = {name for record in records[first:] for name in record["state"]}
    is_path = 0 <= first < len(records) and path.keys() == states
    is_path &= len(path) == len(conjuncts(conclusion(step)))
    require(is_path and not chain.unlisted, "the conclusion is not one path through the stages")
    sums = heaviest = own = {tuple[Value, ...](): Fraction(1)}
    names: list[str] = []
    for index, record in enumerate(records):
        require(record.keys() == {"variables", "state"}, "a stage has fields that mean nothing")
        moves = chain.moves(index, names, sums, record["state"])
        sums, names = _carried(sums, moves, add), record["state"]
        heaviest = _carried(heaviest, moves, max) if index > first else sums
        own = _carried(own, moves, add)
        if index >= first:
            own = {state: p for state, p in own.items() if state == tuple(path[name] for name in names)}
            require_stated(stated[index - first], _enclosed(heaviest), f"an entry in row {index - first + 1}")
    weight = sum(own.values(), Fraction(0))
    require(weight == max(heaviest.values()), "another path is likelier")
    require(step.kind == "exact", "a recursion is exact")
    audit.equals(step, weight / sum(sums.values()))


def _enclosed(row: Mapping[Row, Fraction]) -> dict[Hashable, Bounds]:
    return {state: Bounds.around(chance) for state, chance in row.items()}


def _carried(row: Weights, moves: Weights, combine: Callable[..., Fraction]) -> dict[JSON, Fraction]:
    """The weights of the states one step later."""
    weights: dict[JSON, Fraction] = defaultdict(Fraction)
    for (state, to), each in moves.items():
        if state in row:
            weights[to] = combine(weights[to], row[state] * each)
    return weights
