"""Bayes' rule in natural frequencies: counts among so many cases, which need no rule to be understood."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from ponder.core.derivations.narration import phrase
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import Expr, Question

_POPULATIONS = [10**digits for digits in range(2, 8)]
_FEWEST_ROUNDED = 5  # a smaller count would lose too much in rounding


def natural_frequencies(
    question: Question, evidence: Sequence[Expr], prior: Fraction, hits: Fraction, false_alarms: Fraction
) -> Inline:
    """`hits` is the probability of the evidence together with the hypothesis, and `false_alarms` without it.

    It is empty if no population of a sensible size would do.
    """
    shares = prior, hits, 1 - prior, false_alarms
    if not all(shares) or not (size := _population(shares)):
        return ""
    holds, hit, _, false_alarm = (round(share * size) for share in shares)
    about = ["" if (share * size).denominator == 1 else "about " for share in shares]
    premise = question.premise
    rest = premise._replace(findings=tuple(f for f in premise.findings if f not in evidence))
    return (
        f"In natural frequencies: of {size:,} cases",
        (" with ", phrase(rest)) * bool(str(rest)),
        f", expect {about[0]}{holds:,} with ",
        phrase(*question.targets),
        f", and {about[1]}{hit:,} of those with ",
        phrase(*evidence, between=" and "),
        f". Of the other {size - holds:,}, expect {about[3]}{false_alarm:,} with the same evidence. So the "
        f"conclusion holds in {about[1] or about[3]}{hit:,} of these {hit + false_alarm:,}.",
    )


def _population(shares: tuple[Fraction, ...]) -> int | None:
    """The smallest power of ten that makes the first count whole, and the others whole or fit to round.

    Simple fractions such as sixteenths get a multiple of their common denominator.
    """
    if 1000 % (common := math.lcm(*(share.denominator for share in shares))) and common % 25 and common < 500:
        return common * 10 ** (3 - len(str(common)))

    def serves(size: int, share: Fraction) -> bool:
        return size % share.denominator == 0 or (size > _POPULATIONS[0] and share * size >= _FEWEST_ROUNDED)

    sizes = (size for size in _POPULATIONS if size % shares[0].denominator == 0)
    return next((size for size in sizes if all(serves(size, share) for share in shares)), None)
