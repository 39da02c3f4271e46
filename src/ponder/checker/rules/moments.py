"""The rules for variances, covariances and quantiles."""

from __future__ import annotations

from ponder.checker.agreement import PRECISION, TOLERANCE
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds
from ponder.checker.objections import BoundsTooWide, Rejected, require
from ponder.checker.rules.calculations import conclude, enclosed, stated
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import Call, Const, Expr, Question
from ponder.core.expressions.rewriting import is_truth
from ponder.language import parse_question


def mean(quantity: Expr, step: SavedStep) -> Question:
    """The question for a mean under the step's premise, in the form that its text is read in."""
    asked = parse_question(f"{'P' if is_truth(quantity) else 'E'}({quantity})", step.spec)
    return asked._replace(premise=step.question.premise)


@rule("moments.definition")
def definition(step: SavedStep, audit: Audit) -> None:
    """Cov(x, y) = E((x − a)(y − b)) − E(x − a) E(y − b)."""
    kind, targets, _ = step.question
    origins = [read_number(text)[0] for text in step.field("origins", list)]
    require(
        kind in ("variance", "covariance") and len(origins) == len(targets),
        "it is not a variance or a covariance",
    )
    factors = [Call("-" if a > 0 else "+", (x, Const(abs(a)))) if a else x for x, a in zip(targets, origins)]
    mixed = Call("^", (*factors, Const(2))) if kind == "variance" else Call("*", tuple(factors))
    audit.expect_goals(step, [mean(quantity, step) for quantity in (mixed, *factors)])
    conclude(step, audit, lambda means: means[0] - means[1] * means[-1])


@rule("moments.constant")
def constant(step: SavedStep, audit: Audit) -> None:
    kind, (quantity, *_), _ = step.question
    if kind != "quantile" or not isinstance(quantity, Const) or isinstance(quantity.number, float):
        raise Rejected("it is not a quantile of a constant")
    audit.equals(step, enclosed(quantity.number))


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
        require(
            excess.high >= 0 if reaches else excess.low < 0,
            f"step {used.number} is on the wrong side of the level",
        )
        if used.truth is None or (excess.low >= 0 if reaches else excess.high < 0):
            continue
        if not reaches or ends[0] == ends[1] or not _reaches_just_above(step, ends, level, audit):
            raise BoundsTooWide(f"the checker cannot tell step {used.number} from the level")
    audit.expect_goals(step, goals)
    low, high = ends[0].low, ends[1].high
    require(
        low - TOLERANCE * abs(low) <= step.value <= high + TOLERANCE * abs(high),
        "it is not between the two values",
    )
    if any(used.truth is None for used in step.uses):
        return
    if is_sampled:
        require(step.intervals[""][0] <= low + TOLERANCE * abs(low), "its interval is too narrow")
        require(step.intervals[""][1] >= high - TOLERANCE * abs(high), "its interval is too narrow")
        step.truth = {"": Bounds.between(low, high)}  # each probability has been held against the truth
        return
    # Near 0, only an absolute error has a meaning.
    audit.agrees(step, Bounds(low, high, PRECISION / TOLERANCE if low <= 0 <= high else max(-low, high)))


def _reaches_just_above(step: SavedStep, ends: list[Bounds], level: Bounds, audit: Audit) -> bool:
    """Bounds cannot show that the function is exactly at the level, so the upper end is moved a little."""
    above = 2 * ends[1].high - ends[0].low
    found = audit.solve(
        Question(
            "probability", (Call("<=", (step.question.targets[0], Const(above))),), step.question.premise
        )
    )
    ends[1] = Bounds.around(above)
    return isinstance(found, Bounds) and found.low >= level.high
