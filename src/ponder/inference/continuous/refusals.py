"""What to say when a premise has no weight, or a conclusion no probability, because it is continuous."""

from __future__ import annotations

from collections.abc import Container

from ponder.core.expressions import Call, Const, Expr, Premise, Var, conjuncts, names_in, show_name
from ponder.core.model import Branch, Draw, Spec
from ponder.errors import ImpossibleEvidence, QuestionError, TooLarge, listing
from ponder.inference.continuous.count_tables import spread
from ponder.inference.continuous.observations import Observed
from ponder.inference.continuous.problems import draws_of, fixed_parameters
from ponder.inference.continuous.submodel import Survey
from ponder.limits import FAINTEST_LOG


def is_continuous_equality(proposition: Expr, spec: Spec, finite: Container[str]) -> bool:
    match proposition:
        case Call("=" | "in", sides):
            return any(spread(side, spec, finite) == "real" for side in sides)
        case Call("or" | "and" as op, parts):
            return (all if op == "or" else any)(is_continuous_equality(part, spec, finite) for part in parts)
    return False


def zero_note(conclusion: Expr, spec: Spec, finite: Container[str]) -> str:
    for part in conjuncts(conclusion):
        if is_continuous_equality(part, spec, finite):
            is_plain = list(map(type, part.operands)) == [Var, Const]
            advice = f"density({part})" if is_plain else "about a range"
            return f"a continuous quantity takes any one value with probability 0; ask {advice}"
    return ""


def is_reading(premise: Premise, survey: Survey) -> bool:
    """Whether the one finding gives a value to a variable that is drawn, or set."""
    observed = Observed(survey.spec, premise, survey.finite, as_densities=True)
    return bool(observed.seen) or observed.done.keys() >= set(names_in(*premise.findings))


def not_a_reading(finding: Expr) -> QuestionError:
    return QuestionError(
        f"{finding} has probability 0, and only a variable that is drawn can be given an exact value",
        hint="give a narrow range instead, or draw a reading with a little noise and give that",
    )


def too_faint() -> TooLarge:
    return TooLarge(
        f"the evidence leaves only cases whose odds against are above exp({-FAINTEST_LOG:,.0f})",
        hint="check the units of the readings",
    )


def too_rare() -> TooLarge:
    return TooLarge(
        "too few samples meet the premise: it is impossible, or too unlikely to estimate from",
        hint="try more samples, or a weaker premise",
        suggests_sampling=True,
    )


def about_points(error: ImpossibleEvidence, findings: list[Expr], spec: Spec) -> ImpossibleEvidence:
    """The same conflict, in the words of regions if it is about points."""
    conflict = [finding for finding in findings if str(finding) in error.conflict]
    placed = {}
    for finding in conflict:
        match finding:
            case Call("=", (Var(name), Const(tuple() as place))):
                placed[name] = place
    for name, place in placed.items():
        cpd = spec[name].cpd
        draws = draws_of(cpd) if isinstance(cpd, (Draw, Branch)) else ()
        regions = [region for draw in draws for region in fixed_parameters(draw) or ()]
        if regions and not any(region.contains(place) for region in regions):
            from ponder.core.regions import in_the_water

            return ImpossibleEvidence(in_the_water(name, place, regions[0]), error.conflict, error.hint)
    points = [name for name in names_in(*conflict) if spec[name].kind == "point" and name not in placed]
    if not points:
        return error
    fault = "cannot hold" if len(error.conflict) == 1 else "cannot hold together"
    message = f"the premise leaves no rock for {show_name(points[0])}: {listing(error.conflict)} {fault}"
    return ImpossibleEvidence(message, error.conflict, error.hint)
