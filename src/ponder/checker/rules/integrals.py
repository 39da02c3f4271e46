"""The rules that find a length, an area, an integral or an order statistic."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction

from ponder.checker.audit import Audit, rule
from ponder.checker.integrals.changes import Changed, like_draw, rank_and_items, ranked, written_out
from ponder.checker.integrals.formulas import ONE, ZERO, add, minus, terms_of, translate
from ponder.checker.objections import Rejected, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import (
    MIRRORED,
    ORDERS,
    Call,
    Const,
    Expr,
    Premise,
    Question,
    Rational,
    Var,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import substitute
from ponder.core.model import Draw, Spec, Variable


@rule("integrate.lengths", "integrate.areas", "integrate.centroids", "integrate.iterated")
def integral(step: SavedStep, audit: Audit) -> None:
    """The checker cuts up the region in its own way, so it relies on nothing that the step says of it."""
    require(not step.is_table, "an integral is a single number")
    require(step.kind == "exact" or step.rule == "integrate.iterated", "its rule gives an exact value")
    audit.equals(step, audit.solve(step.question))


def _form(quantity: Expr) -> dict[Expr, Rational]:
    """The coefficient of each of its terms."""
    return terms_of(translate(quantity, {name: Var(name) for name in names_in(quantity)}))


def _ends(draw: Draw | None) -> tuple[Rational, ...]:
    """Those of a uniform distribution, if they are rational."""
    match draw:
        case Draw("uniform", (Const(rational=low), Const(rational=high))):
            return low, high
    return ()


@rule("integrate.order-mean")
def order_mean(step: SavedStep, audit: Audit) -> None:
    """The k-th smallest of n uniforms is on average k / (n + 1) of the way along their range."""
    require(step.question.kind == "expectation" and step.kind == "exact", "it gives an exact mean")
    if (whole := _unconditioned(step, audit)) and (found := ranked(whole)) and _ends(found[1]):
        changed, draw, count, copies = found
        (low, high), terms = _ends(draw), _form(*changed.question.targets)
        means: dict[Expr, Rational] = {ONE: 1}
        means |= {copy: low + (high - low) * Fraction(k, count + 1) for k, copy in copies.items()}
        if terms.keys() <= means.keys():
            return audit.equals(step, sum(share * means[term] for term, share in terms.items()))
    return audit.equals(step, audit.solve(step.question))


@rule("integrate.spread")
def spread(step: SavedStep, audit: Audit) -> None:
    """Only the distance between two order statistics of uniforms matters, and it is distributed as a
    third."""
    whole = _unconditioned(step, audit)
    if not whole or not (found := ranked(whole)):
        raise Rejected("it is not about order statistics alone")
    changed, draw, _, copies = found
    require(draw.family == "uniform" and len(copies) == 2, "it is not about two order statistics of uniforms")
    (lower, start), (upper, end) = copies.items()
    (target,), moved = changed.question.targets, {start.name: start, end.name: add(start, end)}
    require(set(names_in(target)) == moved.keys(), "it is not about order statistics alone")
    left = names_in(translate(_against_zero(target), moved))
    require(start.name not in left, "more than their distance matters")
    members = [Var(name) for name in whole.spec.by_name if name not in changed.spec.by_name]
    statistic = Call("order", (Const(upper - lower), *members))
    expected = substitute(target, {start.name: draw.parameters[0], end.name: statistic})
    require(len(step.uses) == 1, "it needs one step")
    wanted, used = step.parse(str(Question(step.question.kind, (expected,)))), step.uses[0].question
    one, other = (each._replace(targets=tuple(map(_sorted, each.targets))) for each in (wanted, used))
    require(one == other, f"the step that it uses should be {wanted}")
    audit.follows(step, lambda value: value)


def _against_zero(part: Expr) -> Expr:
    """Each comparison as that of a difference with 0."""
    if not isinstance(part, Call):
        return part
    operands = tuple(map(_against_zero, part.args))
    return Call(part.op, (Call("-", operands), ZERO) if part.op in ORDERS else operands)


def _sorted(target: Expr) -> Expr:
    """The order in which the items of an order statistic are listed makes no difference."""

    def plain(part: Expr) -> Expr | None:
        found = rank_and_items(part)
        return Call("order", (Const(found[0]), *sorted(map(_sorted, found[1]), key=str))) if found else None

    return rewrite(target, plain)


@rule("integrate.spacings")
def spacings(step: SavedStep, audit: Audit) -> None:
    """The longest or shortest of different gaps between sorted uniforms. Any other is integrated."""
    require(step.kind == "exact" and not step.is_table, "it gives an exact number")
    whole = _unconditioned(step, audit)
    found = whole and ranked(whole)
    value = _extreme_gap(*found) if found else None
    audit.equals(step, audit.solve(step.question) if value is None else value)


def _extreme_gap(changed: Changed, draw: Draw, count: int, copies: dict[int, Var]) -> Fraction | None:
    (target,), kind = changed.question.targets, changed.question.kind
    match kind, target:
        case "expectation", Call("min" | "max" as op, items):
            sign, bound = ">", None
        case "probability", Call(sign, (Call("min" | "max" as op, items), Const(rational=bound))):
            pass
        case _:
            return None
    if sign not in ORDERS or (bound is not None and bound <= 0) or not _ends(draw):
        return None
    items, (low, high) = tuple(_flattened(op, items)), _ends(draw)
    marks = {0: Const(low), **copies, count + 1: Const(high)}
    gaps = [terms_of(minus(marks[rank + 1], mark)) for rank, mark in marks.items() if rank + 1 in marks]
    forms = [_form(item) for item in items]
    if any(form not in gaps or forms.count(form) > 1 for form in forms):
        return None
    size, length = len(forms), Fraction(high - low)
    ways = {size: 1} if op == "min" else {j: -((-1) ** j) * math.comb(size, j) for j in range(1, size + 1)}
    if bound is None:
        return sum((way * length / (j * (count + 1)) for j, way in ways.items()), Fraction(0))
    above = sum((way * max(1 - j * bound / length, 0) ** count for j, way in ways.items()), Fraction(0))
    return above if sign[0] == ">" else 1 - above


@rule("integrate.corners")
def corners(step: SavedStep, audit: Audit) -> None:
    """A bound on the sum of like uniforms, by the distribution function of Irwin and Hall."""
    whole = _unconditioned(step, audit)
    require(step.kind == "exact" and step.question.kind == "probability", "it gives an exact probability")
    names = names_in(*whole.question.targets) if whole else ()
    match whole and (*whole.question.targets, like_draw(map(Var, names), whole.spec)):
        case Call(op, sides), Draw("uniform", (Const(rational=low), Const(rational=high))) if op in ORDERS:
            terms = _form(Call("-", sides))
        case _:
            raise Rejected("it is not about a bound on like uniforms alone")
    offset, shares, count = terms.pop(ONE, 0), set(terms.values()), len(names)
    require(terms.keys() == set(map(Var, names)) and len(shares) == 1, "it is not about their sum")
    audit.spend(count**2)
    share = Fraction(shares.pop())
    reach = (-offset / share - count * low) / (high - low)
    volumes = (
        (-1) ** k * math.comb(count, k) * max(reach - k, Fraction(0)) ** count for k in range(count + 1)
    )
    below = sum(volumes, Fraction(0)) / math.factorial(count)
    audit.equals(step, below if (op[0] == "<") == (share > 0) else 1 - below)


def _flattened(op: str, items: Iterable[Expr]) -> Iterator[Expr]:
    for item in items:
        yield from _flattened(op, item.args) if isinstance(item, Call) and item.op == op else [item]


def _unconditioned(step: SavedStep, audit: Audit) -> Changed | None:
    """The question without its definitions, unless anything is known that bears on it."""
    question = step.question
    model = audit.conditioned(question.premise, question.targets)
    is_free = all(isinstance(part, Variable) and part.name in model.near.free for part in model.near.parts)
    is_number = question.kind in ("probability", "expectation")
    whole = written_out(question, model) if is_free and is_number else None
    if whole is None or not set(names_in(*whole.question.targets)).isdisjoint(model.known):
        return None
    variables = tuple(variable for variable in whole.spec.variables if variable.name in model.near.free)
    is_closed = all(parent in model.near.free for variable in variables for parent in variable.parents)
    return Changed(Spec(variables), whole.question._replace(premise=Premise())) if is_closed else None


@rule("integrate.rank")
def rank(step: SavedStep, audit: Audit) -> None:
    """The premise gives one variable's rank among its like fellows, and nothing else speaks of them."""
    question = step.question
    is_number = question.kind in ("probability", "expectation")
    require(is_number and len(step.uses) == 1, "it needs one step, for a probability or a mean")
    match question.premise, names_in(*question.targets):
        case ((Call("=", (Call("count", tests), Const(int(number)))),), (), ()), (name,):
            own = Var(name)
        case _:
            raise Rejected("the premise does not give the rank of the one variable that is asked about")
    others = [name for name in names_in(*tests) if name != own.name]
    below, above = ({Call(op, (Var(name), own)) for name in others} for op in "<>")
    said = {_about(test, own) for test in tests}
    members = [own, *map(Var, others)]
    is_ranking = said in (below, above) and len(others) == len(tests)
    require(is_ranking and like_draw(members, audit.spec), "the variables are not independent and alike")
    near = audit.conditioned(question.premise, question.targets).near
    require(len(near.parts) == len(members) + 1, "something else bears on the variables")
    place, used = number + 1 if said == below else len(members) - number, step.uses[0].question

    def restored(part: Expr) -> Expr | None:
        found = rank_and_items(part)
        return own if found and found[0] == place and Counter(found[1]) == Counter(members) else None

    marked = rewrite(used.targets[0], lambda part: restored(part) and ONE)
    is_same = rewrite(used.targets[0], restored) == question.targets[0] and not names_in(marked)
    is_same &= used.kind == question.kind and not str(used.premise)
    require(is_same, "the step that it uses asks about something else")
    audit.follows(step, lambda value: value)


def _about(test: Expr, own: Expr) -> Expr:
    """A comparison with a variable on its right. Ties have probability 0, so it is strict."""
    if not isinstance(test, Call) or test.op not in ORDERS:
        return test
    return Call(test.op[0], test.args) if test.args[1] == own else Call(MIRRORED[test.op][0], test.args[::-1])
