"""Whether a step's numbers agree with the checker's bounds, and follow from the steps that it uses.

A number is accepted only if all that the bounds allow is close to it, and rejected only if none is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from ponder.checker.bounds import ZERO, BoundedAnswer, BoundedRows, Bounds, bounds_of
from ponder.checker.objections import BoundsTooWide, Rejected, Spend, Unchecked, require
from ponder.checker.outcomes import labelled
from ponder.checker.saved_steps import ENDLESS, SavedStep
from ponder.core.derivations import rounded

TOLERANCE = Fraction(1, 10**9)  # a decimal is rejected once it is known to have a larger relative error
PRECISION = Fraction(1, 10**6)  # and accepted only once it is known to have a smaller one than this
_NOISE = Fraction(1, 10**13)  # of the size of a mean's terms: what rounding may leave where they cancel
_BAD_LUCK = Fraction(3, 4)  # of its width, by which a 95% interval may miss: about 5 standard errors in all
_NEAR_MISS = Fraction(1, 50)  # of the value, by which it may miss if no tally shows that to be bad luck
_REACH = Fraction(99, 100)  # the share of its inputs' uncertainty that an interval must carry on
_VACUOUS = Fraction(98, 100)  # wider than the interval from one sample

Arithmetic = Callable[..., BoundedAnswer]  # takes bounds on the value of each step that is used


def shown(number: Fraction) -> str:
    is_short = max(abs(number.numerator), number.denominator) < 10**9
    return str(number) if is_short else f"{rounded(number):.12g}"


def _described(bounds: Bounds) -> str:
    if bounds.high - bounds.low <= bounds.size / 10**10:
        return shown((bounds.low + bounds.high) / 2)
    return f"between {rounded(bounds.low):.9g} and {rounded(bounds.high):.9g}"


def _subject(label: str) -> str:
    return f"the value for {label}" if label else "the value"


def check_value(step: SavedStep, truths: BoundedRows, could_be_closer: bool) -> None:
    """A row that is left out is claimed to be 0. A wrong row outranks one that cannot be checked."""
    unchecked = []
    for label in step.rows | truths:
        value, truth = step.rows.get(label, Fraction(0)), truths.get(label, ZERO)
        interval = Bounds.between(*step.intervals.get(label, (value, value)))
        try:
            if step.kind == "estimate":
                _check_estimate(step, label, value, interval, truth)
            else:
                _check_number(step, label, value, interval, truth, could_be_closer)
        except Unchecked as reason:
            unchecked.append(reason)
    if unchecked:
        raise unchecked[0]


def _rounding(step: SavedStep, value: Fraction, truth: Bounds) -> Fraction:
    return Fraction(0) if step.is_exact else TOLERANCE * abs(value) + step.is_mean * _NOISE * truth.scale


def _check_number(
    step: SavedStep, label: str, value: Fraction, interval: Bounds, truth: Bounds, could_be_closer: bool
) -> None:
    if truth.is_exact and truth.low == value:
        return
    fault = f"{_subject(label)} should be {_described(truth)}, not {shown(value)}"
    require(truth.meets(interval.widened(_rounding(step, value, truth))), fault)
    close = Bounds.around(value, PRECISION)
    if truth.lies_in(close) or (_is_zero(step, value, truth) and (truth.is_exact or not could_be_closer)):
        return
    if truth.meets(close):
        raise BoundsTooWide(f"the checker can show only that {_subject(label)} is {_described(truth)}")
    raise BoundsTooWide(f"{fault}: it has lost too many digits")


def _is_zero(step: SavedStep, value: Fraction, truth: Bounds) -> bool:
    """Whether this is a mean whose terms cancel. Its error must then be small compared with the terms."""
    is_small = max(abs(value), truth.size) <= min(TOLERANCE * truth.scale, PRECISION)
    return step.is_mean and truth.meets(ZERO) and is_small


def _check_estimate(step: SavedStep, label: str, value: Fraction, interval: Bounds, truth: Bounds) -> None:
    width, rounding = interval.high - interval.low, _rounding(step, value, truth)
    if not truth.meets(interval.widened(_BAD_LUCK * width + rounding)):
        where = f" for {label}" * bool(label)
        raise Rejected(f"the estimate{where} is too far from the true value, {_described(truth)}")
    if width >= (_VACUOUS if step.is_chance else ENDLESS / 2):
        raise Unchecked("the interval of the estimate is so wide that it says nothing")
    miss = (
        _BAD_LUCK * width if "tally" in step.fields_read else min(_BAD_LUCK * width, _NEAR_MISS * truth.scale)
    )
    is_held = truth.lies_in(interval.widened(miss + TOLERANCE * abs(value)))
    if not is_held and not _is_zero(step, value, truth):
        raise BoundsTooWide(f"{_subject(label)} is {_described(truth)}, which its interval may not hold")


def remark(root: SavedStep) -> str:
    """What else the reader of an accepted value must know."""
    if root.is_table or root.truth is None:
        return ""
    truth = root.truth[""]
    if root.kind == "estimate":
        low, high = (f"{rounded(end):.6g}" for end in root.intervals[""])
        return f"95% interval {low} to {high}; the true value is {_described(truth)}"
    if truth.lies_in(Bounds.around(root.value, PRECISION)):
        return ""
    return f"its terms cancel, and it is 0 to within {rounded(max(abs(root.value), truth.size)):.0e}"


def work_out(step: SavedStep, function: Arithmetic, inputs: Sequence[BoundedRows]) -> BoundedRows:
    """The function of a table for each step used. If some are distributions, it is taken row by row."""
    tables = [(table, used.is_table) for table, used in zip(inputs, step.uses)]
    if not any(is_table for _, is_table in tables):
        return labelled(function(*(table[""] for table in inputs)), step)
    return {
        label: bounds_of(
            function(*(table.get(label if is_table else "", ZERO) for table, is_table in tables))
        )
        for label in dict.fromkeys(label for table, is_table in tables if is_table for label in table)
    }


def _stated(step: SavedStep, error: Fraction = Fraction(0)) -> BoundedRows:
    return {label: Bounds.around(v, 0 if step.is_exact else error) for label, v in step.rows.items()}


def check_arithmetic(step: SavedStep, function: Arithmetic, spend: Spend) -> None:
    """The value follows from the values that the steps used give, and the interval from their intervals."""
    results = work_out(step, function, [_stated(used, TOLERANCE) for used in step.uses])
    for label in step.rows | results:
        value, result = step.rows.get(label, Fraction(0)), results.get(label, ZERO)
        if not result.meets(Bounds.around(value).widened(_rounding(step, value, result))):
            middle = shown((result.low + result.high) / 2)
            raise Rejected(f"by the steps that it uses, {_subject(label)} is {middle}, not {shown(value)}")
    for label, (below, above) in _reaches(step, function, spend).items() if step.intervals else ():
        value = step.rows.get(label, Fraction(0))
        low, high = step.intervals.get(label, (value, value))
        rounding = _NOISE * len(step.uses) * abs(value) + Fraction(1, 10**300) * (abs(value) < 1e-290)
        is_wide = value - low + rounding >= _REACH * below and high - value + rounding >= _REACH * above
        require(is_wide, "its interval is narrower than those of the steps that it uses allow")


def _reaches(step: SavedStep, function: Arithmetic, spend: Spend) -> dict[str, tuple[Fraction, Fraction]]:
    """How far each row can go down and up: the effects of moving each input to its ends, added up."""
    inputs = list(map(_stated, step.uses))
    centres = work_out(step, function, inputs)
    reaches = dict.fromkeys(centres, (Fraction(0), Fraction(0)))
    for place, used in enumerate(step.uses):
        if used.intervals:
            spend(60 * len(inputs) * len(centres))
            ends = (_interval_end(used, side) for side in (0, 1))
            moved = [work_out(step, function, [*inputs[:place], end, *inputs[place + 1 :]]) for end in ends]
            for label, (below, above) in reaches.items():
                changes = [Fraction(0), *(table[label].low - centres[label].low for table in moved)]
                reaches[label] = below - min(changes), above + max(changes)
    return reaches


def _interval_end(step: SavedStep, side: int) -> BoundedRows:
    """An end at 0 may be a denominator, so this stops just short of it."""
    ends = step.intervals.items()
    return {label: Bounds.around(pair[side] or step.rows.get(label, 0) * TOLERANCE) for label, pair in ends}
