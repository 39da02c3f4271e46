"""Like choices that are only counted: a case for each tally of them, in which they are readings."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations, product
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import TRUE, Call, Const, Expr, Var, conjoin, evaluate, names_in, rewrite
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.expressions.polynomials import linear
from ponder.core.expressions.rewriting import call, parts_of, substitute, weighted_terms
from ponder.core.model import Draw
from ponder.inference.continuous.problems import Cases, Declined, Problem, Reading

_MOST_TALLIES, _MOST_CASES = 1_000_000, 1_000  # before and after the conditions have ruled some out

Gains = tuple[int, ...]  # what one value of one choice adds to each number that is tallied


class _Pool(NamedTuple):
    """Some choices with the same probability of each gain."""

    size: int
    chances: dict[Gains, Expr]

    def tallies(self) -> Iterator[list[int]]:
        """Every way to share the choices out among the gains, by stars and bars."""
        places = self.size + len(self.chances) - 1
        for bars in combinations(range(places), len(self.chances) - 1):
            yield [right - left - 1 for left, right in zip((-1, *bars), (*bars, places))]


def tallied(problem: Problem) -> Cases:
    """The problem without its choices. One that is not only counted is gone through value by value."""
    choices = {name: cpd for name, cpd in problem.cpds if isinstance(cpd, Draw) and cpd.family == "choice"}
    if not choices or not choices.keys().isdisjoint(n for cpd in choices.values() for n in cpd.parents):
        raise Declined
    if any(linear(Call("+", cpd.parameters)) != {(): 1} for cpd in set(choices.values())):
        raise Declined  # their probabilities must be checked world by world
    if (averaged := _averaged(problem, choices)) is not None:
        return [(averaged, 1)]
    problem = problem.mapped(lambda whole: rewrite(whole, lambda part: _as_count(part, choices)))
    counts = [part for part in dict.fromkeys(parts_of(*problem.expressions())) if _is_tally(part, choices)]
    names = {count: Var(f"#tally{place}") for place, count in enumerate(counts)}
    rest = problem.without(*choices).mapped(lambda whole: rewrite(whole, names.get))
    singles = [name for name in names_in(*rest.expressions()) if name in choices]
    numbers = [*(name.name for name in names.values()), *singles]
    pools = _pools(choices, counts, singles)
    if math.prod(math.comb(pool.size + len(pool.chances) - 1, pool.size) for pool in pools) > _MOST_TALLIES:
        raise Declined
    tallies = np.array([[*chain(*each)] for each in product(*(pool.tallies() for pool in pools))])
    totals = tallies @ np.array([gains for pool in pools for gains in pool.chances])
    settled = conjoin(part for part in rest.conditions if set(names_in(part)) <= set(numbers))
    holds = np.broadcast_to(evaluate_columns(settled, dict(zip(numbers, totals.T))), len(totals))
    if holds.sum() > _MOST_CASES:
        raise Declined
    seen = [Reading(Draw("chance", (chance,)), TRUE) for pool in pools for chance in pool.chances.values()]
    orders = math.prod(math.factorial(pool.size) for pool in pools)
    cases: Cases = []
    for tally, total in zip(tallies[holds].tolist(), totals[holds].tolist()):
        case = rest.given(dict(zip(numbers, map(Const, total))))
        readings = tuple(reading for reading, times in zip(seen, tally) for _ in range(times))
        cases.append(
            (
                case._replace(readings=case.readings + readings),
                orders // math.prod(map(math.factorial, tally)),
            )
        )
    return cases


def _averaged(problem: Problem, choices: dict[str, Draw]) -> Problem | None:
    """By linearity, if only the moments read the choices, and each of their terms reads one at most."""
    if not choices.keys().isdisjoint(names_in(*problem.without(*choices)._replace(moments=()).expressions())):
        return None
    moments = []
    for weight, term in weighted_terms(call("+", *problem.moments)):
        match [name for name in names_in(term) if name in choices]:
            case []:
                moments.append(call("*", Const(weight), term))
            case [name]:
                chances = enumerate(choices[name].parameters)
                moments += [
                    call("*", Const(weight), p, substitute(term, {name: Const(k)})) for k, p in chances
                ]
            case _:
                return None
    return problem.without(*choices)._replace(moments=tuple(moments))


def _as_count(part: Expr, choices: dict[str, Draw]) -> Expr | None:
    if (
        type(part) is Call
        and part.op in ("and", "or")
        and _is_tally(count := Call("count", part.args), choices)
    ):
        return Call(">=", (count, Const(len(part.args) if part.op == "and" else 1)))
    return None


def _is_tally(part: Expr, choices: dict[str, Draw]) -> bool:
    if type(part) is not Call or part.op != "count":
        return False
    return all(len(names := names_in(operand)) == 1 and names[0] in choices for operand in part.args)


def _pools(choices: dict[str, Draw], counts: list[Expr], singles: list[str]) -> list[_Pool]:
    gains = {
        name: np.zeros((len(cpd.parameters), len(counts) + len(singles)), int)
        for name, cpd in choices.items()
    }
    for place, count in enumerate(counts):
        for operand in count.operands:
            (name,) = names_in(operand)
            gains[name][:, place] += [bool(evaluate(operand, {name: k})) for k in range(len(gains[name]))]
    for place, name in enumerate(singles, len(counts)):
        gains[name][:, place] = range(len(gains[name]))
    sizes = Counter((cpd, tuple(map(tuple, gains[name].tolist()))) for name, cpd in choices.items())
    return [
        _Pool(
            size, {row: call("+", *(p for p, own in zip(cpd.parameters, rows) if own == row)) for row in rows}
        )
        for (cpd, rows), size in sizes.items()
    ]
