"""The rules for variances, covariances and quantiles."""

from __future__ import annotations

from fractions import Fraction

from ponder.checker.agreement import PRECISION, TOLERANCE
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, bounds_of, total
from ponder.checker.objections import BoundsTooWide, Rejected, require
from ponder.checker.rules.calculations import conclude, enclosed, stated
from ponder.checker.saved_steps import TRUTH_VALUES, SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import Call, Const, Expr, Question, Var, conjoin
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Spec
from ponder.core.numbers.reals import FUNCTIONS


def mean(of: Expr, step: SavedStep) -> Question:
    """The question for a mean under the step's premise, in the form that its text is read in."""
    (target,) = step.parse(f"E({of})").targets
    return Question("probability" if is_truth(target) else "expectation", (target,), step.question.premise)


@rule("moments.indicators")
def indicators(step: SavedStep, audit: Audit) -> None:
    """Cov(A, B) = P(A and B) − P(A) P(B), where for a variance B is A."""
    kind, targets, _ = step.question
    require(kind in ("variance", "covariance") and all(map(is_truth, targets)), "it is not about truths")
    events = conjoin(targets), *(targets if kind == "covariance" else ())
    audit.expect_goals(step, [mean(event, step) for event in events])
    conclude(step, audit, lambda p: p[0] - p[1] * p[2] if p[1:] else p[0] * (1 - p[0]))


@rule("moments.distribution")
def from_distribution(step: SavedStep, audit: Audit) -> None:
    """The values are read from the labels of the rows, which are exact only for rational numbers."""
    question = step.question
    require(question.kind in ("expectation", "variance"), "it is not a mean or a variance")
    audit.expect_goals(step, [question._replace(kind="distribution")])
    (used,) = step.uses
    is_exact = used.is_table and used.is_exact and _is_rational(question.targets[0], audit.spec)
    require(is_exact, "its table is rounded")
    rows = {label: Bounds.around(chance) for label, chance in used.rows.items()}
    first, second = (
        total(Fraction(TRUTH_VALUES.get(x, x)) ** power * p for x, p in (used.truth or rows).items())
        for power in (1, 2)
    )
    value = second - first * first if question.kind == "variance" else first
    require(value.meets(stated(step)), "it does not follow from the distribution")
    if used.truth is not None:
        audit.agrees(step, value)


def _is_rational(value: Expr, spec: Spec) -> bool:
    if is_truth(value):
        return True
    if isinstance(value, (Var, Const)):
        possible = spec[value.name].states if isinstance(value, Var) else (value.value,)
        return bool(possible) and all(isinstance(each, (int, Fraction)) for each in possible)
    match value:
        case Call("^", (base, Const(int()))):
            return _is_rational(base, spec)
        case Call(op, operands) if op not in ("^", "distance", *FUNCTIONS):
            return all(_is_rational(operand, spec) for operand in operands)
    return False


@rule("moments.definition")
def definition(step: SavedStep, audit: Audit) -> None:
    """Cov(x, y) = E((x − a)(y − b)) − E(x − a) E(y − b)."""
    kind, targets, _ = step.question
    origins = [read_number(text)[0] for text in step.field("origins", list)]
    is_spread = kind in ("variance", "covariance") and len(origins) == len(targets)
    require(is_spread, "it is not a variance or a covariance")
    factors = [Call("-" if a > 0 else "+", (x, Const(abs(a)))) if a else x for x, a in zip(targets, origins)]
    mixed = Call("^", (*factors, Const(2))) if kind == "variance" else Call("*", tuple(factors))
    audit.expect_goals(step, [mean(each, step) for each in (mixed, *factors)])
    conclude(step, audit, lambda means: means[0] - means[1] * means[-1])


@rule("moments.constant")
def constant(step: SavedStep, audit: Audit) -> None:
    kind, (value, *_), _ = step.question
    if kind != "quantile" or not isinstance(value, Const) or isinstance(value.number, float):
        raise Rejected("it is not a quantile of a constant")
    audit.equals(step, enclosed(value.number))


@rule("moments.quantile")
def quantile(step: SavedStep, audit: Audit) -> None:
    """The distribution function is below the level at one value, or just before it, and not below at
    another."""
    kind, targets, premise = step.question
    require(kind == "quantile" and len(step.uses) == 2, "it is not a quantile between two probabilities")
    assert isinstance(targets[1], Const) and not isinstance(targets[1].number, float)
    level, ends, goals = enclosed(targets[1].number), [], []
    is_sampled = any(used.kind == "estimate" for used in step.uses)
    require((step.kind == "estimate") == is_sampled, "it is an estimate if, and only if, a probability is")
    for used, reaches in zip(step.uses, (False, True)):
        match used.question:
            case ("probability", (Call("<=" | "<" | ">" | ">=" as sign, (_, Const(number=end))),), _):
                goals.append(Question("probability", (Call(sign, (targets[0], Const(end))),), premise))
            case _:
                raise Rejected(f"step {used.number} is not a value of the distribution function")
        assert not isinstance(end, float)
        # A closed end is needed only below, where P(x < b) < q shows that the quantile is at least b.
        ends.append(enclosed(end))
        chance = stated(used) if used.truth is None or is_sampled else used.truth[""]
        excess = (1 - chance if sign in (">", ">=") else chance) - level
        may_hold = excess.high >= 0 if reaches else excess.low < 0
        require(may_hold, f"step {used.number} is on the wrong side of the level")
        if used.truth is None or (excess.low >= 0 if reaches else excess.high < 0):
            continue
        if not reaches or ends[0] == ends[1] or not _reaches_just_above(step, ends, level, audit):
            raise BoundsTooWide(f"the checker cannot tell step {used.number} from the level")
    audit.expect_goals(step, goals)
    low, high = ends[0].low, ends[1].high
    is_between = low - TOLERANCE * abs(low) <= step.value <= high + TOLERANCE * abs(high)
    require(is_between, "it is not between the two values")
    if any(used.truth is None for used in step.uses):
        return
    if is_sampled:
        require(step.intervals[""][0] <= low + TOLERANCE * abs(low), "its interval is too narrow")
        require(step.intervals[""][1] >= high - TOLERANCE * abs(high), "its interval is too narrow")
        step.truth = {"": Bounds.between(low, high)}  # each probability has been held against the truth
        return
    audit.agrees(step, _between(low, high))


def _between(low: Fraction, high: Fraction) -> Bounds:
    """Near 0, only an absolute error has a meaning."""
    return Bounds(low, high, PRECISION / TOLERANCE if low <= 0 <= high else max(-low, high))


def _at_most(x: Fraction, step: SavedStep, audit: Audit) -> Bounds:
    """The checker's own value of the distribution function of a quantile's quantity."""
    event = Call("<=", (step.question.targets[0], Const(x)))
    return bounds_of(audit.solve(Question("probability", (event,), step.question.premise)))


def _reaches_just_above(step: SavedStep, ends: list[Bounds], level: Bounds, audit: Audit) -> bool:
    """Bounds cannot show that the function is exactly at the level, so the upper end is moved a little."""
    ends[1] = Bounds.around(2 * ends[1].high - ends[0].low)
    return _at_most(ends[1].high, step, audit).low >= level.high


@rule("moments.inverse")
def inverse(step: SavedStep, audit: Audit) -> None:
    """The distribution function passes the level between two numbers on either side of the value."""
    kind, targets, _ = step.question
    require(kind == "quantile", "it is not a quantile")
    assert isinstance(targets[1], Const) and not isinstance(targets[1].number, float)
    level, reach = enclosed(targets[1].number), TOLERANCE * (abs(step.value) or 1)
    below, above = (_at_most(step.value + side * reach, step, audit) - level for side in (-1, 1))
    require(below.low < 0 <= above.high, "the distribution function is not at the level there")
    is_met = not step.is_exact or _at_most(step.value, step, audit).meets(level)
    require(is_met, "the quantile is not exactly that fraction")
    if not below.high < 0 <= above.low:
        raise BoundsTooWide("the checker cannot tell the distribution function from the level there")
    audit.equals(step, _between(step.value - reach, step.value + reach))
