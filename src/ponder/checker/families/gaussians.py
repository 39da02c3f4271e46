"""The exact mean and variance of a linear form in normal variables, given linear readings of them."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction

from ponder.checker.families.claims import QUANTITY, Claim, number
from ponder.checker.families.laws import Exact
from ponder.checker.objections import Rejected, require
from ponder.core.expressions import Expr, names_in, settled
from ponder.core.expressions.polynomials import linear, shares_of
from ponder.core.model import Draw

Shares = dict[str, Exact]


def _linear(expression: Expr) -> tuple[Shares, Exact]:
    if (form := linear(expression)) is None:
        raise Rejected(f"{expression} is not linear")
    return shares_of(form), Fraction(1) * form.get((), 0)


def _noisy(draw: Draw) -> tuple[Shares, Exact, Exact]:
    """Its mean's coefficients and constant, and the variance of its noise."""
    require(draw.family == "normal" and (sd := number(draw.parameters[1])) > 0, "a variable is not normal")
    return *_linear(draw.parameters[0]), settled(sd * sd)


def posterior(quantity: Expr, claim: Claim) -> tuple[Exact, Exact]:
    """One pass, parents first. A reading is taken as soon as it can be, and a variable is dropped after its
    last use. The quantity is a variable too, which gains each term as that comes."""
    (wanted, start), readings = _linear(quantity), [(*_noisy(draw), value) for draw, value in claim.readings]
    needed = {*wanted, *(name for shares, *_ in readings for name in shares)}
    for name in reversed(claim.draws):
        needed.update(names_in(*claim.draws[name].parameters) if name in needed else ())
    normals = {name: _noisy(draw) for name, draw in claim.draws.items() if name in needed}
    place = {name: index for index, name in enumerate(normals)}
    last, due = dict(place), defaultdict(list)
    for name, (shares, _, _) in normals.items():
        last.update(dict.fromkeys(shares, place[name]))
    for reading in readings:
        due[turn := max(map(place.__getitem__, reading[0]), default=-1)].append(reading)
        last.update({name: max(last[name], turn) for name in reading[0]})
    means: Shares = {QUANTITY: start}
    table: dict[str, Shares] = {QUANTITY: defaultdict(Fraction)}

    def joint(shares: Shares, constant: Exact, noise: Exact) -> tuple[Exact, Exact, Shares]:
        """A new variable's mean and variance, and its covariance with each variable that has one."""
        across: Shares = defaultdict(Fraction)
        for name, share in shares.items():
            claim.audit.spend(10 * len(table[name]))
            for other, covariance in table[name].items():
                across[other] += share * covariance
        variance = noise + sum(share * across.get(name, 0) for name, share in shares.items())
        return constant + sum(share * means[name] for name, share in shares.items()), variance, across

    leaving = defaultdict(list)
    for name, turn in last.items():
        leaving[turn].append(name)
    for turn, (name, equation) in enumerate(normals.items()):
        means[name], variance, table[name] = joint(*equation)
        for other, covariance in table[name].items():
            table[other][name] = covariance
        table[name][name] = variance
        if name in wanted:
            means[QUANTITY], variance, row = joint({QUANTITY: 1, name: wanted[name]}, 0, 0)
            table[QUANTITY] = row
            for other, covariance in row.items():
                table[other][QUANTITY] = covariance
            row[QUANTITY] = variance
        for shares, constant, noise, value in due[turn]:
            guess, spread, across = joint(shares, constant, noise)
            claim.audit.spend(20 * len(across) ** 2)
            for one, covariance in across.items():
                means[one] += covariance * (value - guess) / spread
                for other in across:
                    table[one][other] -= covariance * across[other] / spread
        for gone in leaving[turn]:
            for other in table.pop(gone).keys() - {gone}:
                del table[other][gone]
    return settled(means[QUANTITY]), settled(table[QUANTITY][QUANTITY])
