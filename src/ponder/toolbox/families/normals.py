"""Linear Gaussians: a sum of normals, and the update of a normal belief by readings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation, Grid, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Const, Var, settled
from ponder.core.expressions.polynomials import Polynomial, added, shares_of
from ponder.core.expressions.rewriting import ZERO
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import sqrt
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms import gaussians
from ponder.inference.continuous.closed_forms.gaussians import ExactBelief, equation_of
from ponder.toolbox.families.laws import Normal
from ponder.toolbox.families.situations import Quantity, Situation
from ponder.toolbox.families.steps import Known
from ponder.toolbox.families.wording import MOST_WRITTEN, added_up, number, variables, worked_out
from ponder.toolbox.wording import product, total, words

Normals = dict[str, gaussians.Equation]  # each variable's mean, as a form in those before it, and its own sd
Told = Callable[[Math], list[Block]]
Found = tuple[str, Normal, Told]  # a title, the quantity's distribution, and the reasons

_MOST_JOINT, _MOST_READINGS = 30, 500
_PRECISIONS = (
    "The prior of {} is {}, and its readings are normal, so the posterior is normal. Precisions, which are 1 "
    "over variances, add. The mean is the average of the prior mean and the readings, each weighed by its "
    "precision."
)
_FILTERING = (
    "Go on along the chain in the same way. Predict each state from the one before, adding the variance of "
    "the step, and then update it by its reading."
)
_FILTER_HEADINGS = "state", "predicted mean", "predicted variance", "reading", "gain"
_JOINT_HEADINGS = "reading", "value", "its mean", "its variance", "covariance", "gain"
_NEW = "new mean", "new variance"
_GAIN = (
    "The reading {} has mean {} and variance {}, and its covariance with {} is {}. The gain is that "
    "covariance over that variance."
)
_IN_TURN = (
    " Take the readings in turn, each given those before it. The gain is a reading's covariance with it, "
    "over the reading's variance. The mean moves by the gain times the surprise, and the variance falls by "
    "the gain times the covariance."
)


class Seen(NamedTuple):
    """A reading: its value, and its distribution."""

    name: str
    value: Numbers
    equation: gaussians.Equation

    @property
    def surprise(self) -> gaussians.Equation:
        return self.equation._replace(form=added((1, self.equation.form), (-self.value, {(): 1})))


def normal(situation: Situation, quantity: Quantity) -> Known:
    """A linear form in independent normals is normal. Its mean is linear in theirs, and its variance is
    Σ c² σ².

    A reading z moves the mean of x by K (z − E z), and takes K Cov(x, z) from its variance, where the gain
    K is Cov(x, z) / Var z.
    """
    normals: Normals = {}
    readings = []
    for name, draw in situation.draws.items():
        if equation := equation_of(draw, ZERO, normals):
            normals[name] = equation
    for name, (cpd, value) in situation.readings.items():
        if (equation := equation_of(cpd, ZERO, normals)) and type(value) is Const:
            readings.append(Seen(name, value.number, equation))
    form = quantity.form
    is_normal = form and normals.keys() >= set(shares_of(form)) and len(readings) == len(situation.readings)
    if not is_normal or quantity.others or len(readings) > _MOST_READINGS:
        raise NotApplicable("the quantity and the readings are not all linear in normal variables")
    if not readings:
        law, told = _sum(form, normals)
        return Known("families.normal", "Sum of normals", quantity, law, told)
    for way in (_by_precisions, _by_filtering, _by_covariances):
        if found := way(form, normals, readings):
            title, law, told = found
            return Known("families.kalman", title, quantity, law, told, 1.4 + 0.01 * len(readings))
    raise NotApplicable("too many normal variables are linked for one table")


def _noises(form: Polynomial, normals: Normals) -> dict[str, Numbers]:
    """The coefficient of each variable's own noise, once every variable is its mean plus that noise."""
    shares = shares_of(form)
    for name in reversed(normals):
        for parent, share in shares_of(normals[name].form).items() if shares.get(name) else ():
            shares[parent] = shares.get(parent, 0) + shares[name] * share
    return {name: share for name, share in shares.items() if share}


def _signed(pair: tuple[Numbers, Numbers]) -> Math:
    term = product(number(abs(pair[0])), number(pair[1]))
    return -term if pair[0] < 0 else term


def _squared(pair: tuple[Numbers, Numbers]) -> Math:
    share, sd = abs(pair[0]), number(pair[1])
    variance = sd.radicand if isinstance(sd, m.Root) and isinstance(sd.radicand, Math) else sd**2
    return variance if share == 1 else number(share) ** 2 * variance


def _sum(form: Polynomial, normals: Normals) -> tuple[Normal, Told]:
    noises = _noises(form, normals)
    means = [(share, normals[name].form.get((), 0)) for name, share in noises.items()]
    if any(shares_of(normals[name].form) for name in noises):
        means = [(share, mean) for share, mean in means if mean] or [(1, 0)]
    means += [(1 if form[()] > 0 else -1, abs(form[()]))] if () in form else []
    spreads = [(abs(share), normals[name].sd) for name, share in noises.items()]
    variance = settled(sum((share * sd) ** 2 for share, sd in spreads))
    law = Normal(settled(sum(share * mean for share, mean in means)), sqrt(variance))

    def told(label: Math) -> list[Block]:
        start: Inline = label, " is linear in independent normals, so it is normal. "
        if linked := {name: None for name in normals if name in noises and shares_of(normals[name].form)}:
            who = ("Each of ", variables(linked)) if len(linked) > 1 else phrase(Var(*linked))
            start = who, " is its mean plus independent normal noise. Then ", start
        mean = worked_out(added_up(means, _signed), law.parameters[0])
        sd = worked_out(m.Root(added_up(spreads, _squared)), law.parameters[1])
        return [(start, "Its mean is ", mean, ". Variances add, so its sd is ", sd, ".")]

    return law, told


def _onward(
    form: Polynomial, normals: Normals, name: str, mean: Numbers, variance: Numbers
) -> tuple[Normal, Told] | None:
    """The quantity, if it depends on the readings only through one variable whose posterior is known."""
    law = Normal(mean, sqrt(variance))
    if form == {(name,): 1}:
        return law, lambda label: [("Then ", label, " is ", law.described(), ".")]
    place = list(normals).index(name)
    later = {name: gaussians.Equation({(): mean}, sqrt(variance))} | dict(list(normals.items())[place + 1 :])
    return _sum(form, later) if later.keys() >= _noises(form, later).keys() else None


def _by_precisions(form: Polynomial, normals: Normals, readings: list[Seen]) -> Found | None:
    """Several readings of one unknown mean."""
    name = next(iter(shares_of(readings[0].equation.form)), "")
    is_direct = all(reading.equation.form == {(name,): 1} for reading in readings)
    if not is_direct or len(readings) < 2 or shares_of((prior := normals[name]).form):
        return None
    start, sds = prior.form.get((), 0), Counter(reading.equation.sd for reading in readings)
    sums = {sd: [reading.value for reading in readings if reading.equation.sd == sd] for sd in sds}
    precision = settled(Fraction(1) / prior.sd**2 + sum(Fraction(count) / sd**2 for sd, count in sds.items()))
    weighed = Fraction(1) * start / prior.sd**2 + sum(Fraction(1) * sum(sums[sd]) / sd**2 for sd in sds)
    mean = settled(weighed / precision)
    if len(sds) > MOST_WRITTEN or not (onward := _onward(form, normals, name, mean, 1 / precision)):
        return None

    def told(label: Math) -> list[Block]:
        def over(top: Math, sd: Numbers) -> Math:
            return top / _squared((1, sd))

        def summed(values: list[Numbers]) -> Math:
            return total(list(map(number, values if len(values) <= 2 * MOST_WRITTEN else [sum(values)])))

        precisions = total([over(number(count), sd) for sd, count in ((prior.sd, 1), *sds.items())])
        top = total([over(number(start), prior.sd), *(over(summed(sums[sd]), sd) for sd in sds)])
        return [
            words(_PRECISIONS, phrase(Var(name)), Normal(start, prior.sd).described()),
            Equation(m.Words("precision"), [("=", precisions), ("=", number(precision))]).inline,
            Equation(m.Words("mean"), [("=", top / number(precision)), ("=", number(mean))]).inline,
            *onward[1](label),
        ]

    return "Conjugate update of a normal mean", onward[0], told


class _Update(NamedTuple):
    """What one reading does to the mean and the variance of something."""

    reading: Seen
    before: tuple[Numbers, Numbers]
    expected: tuple[Numbers, Numbers]  # the reading's own mean and variance
    covariance: Numbers
    after: tuple[Numbers, Numbers]

    @property
    def gain(self) -> Numbers:
        return settled(self.covariance / self.expected[1])

    def lines(self, label: Math) -> list[Block]:
        (mean, variance), (guess, spread) = (map(number, pair) for pair in (self.before, self.expected))
        gain, covariance = number(self.gain), number(self.covariance)
        name, noise = phrase(Var(self.reading.name)), _squared((1, self.reading.equation.sd))
        is_direct = self.covariance == self.before[1] and self.expected[0] == self.before[0]
        if is_direct and len(self.reading.equation.form) == 1:
            text = "The gain weighs that variance against the variance of the noise in the reading {}."
            why, ratio, shrunk = words(text, name), variance / (variance + noise), (1 - gain) * variance
        else:
            why = words(_GAIN, name, guess, spread, label, covariance)
            ratio, shrunk = covariance / spread, variance - gain * covariance
        moved = mean + gain * (number(self.reading.value) - guess)
        results = map(worked_out, (ratio, moved, shrunk), (self.gain, *self.after))
        return [why, *(m.Relation(m.Words(w), "=", r) for w, r in zip(("gain", "mean", "variance"), results))]


def _read(belief: ExactBelief, form: Polynomial, reading: Seen) -> _Update:
    watched = gaussians.Equation(form, 0)
    before, (*expected, across) = belief.moments(watched)[:2], belief.moments(reading.equation)
    covariance = settled(sum(share * across.get(name, 0) for name, share in shares_of(form).items()))
    belief.read(reading.surprise)
    return _Update(reading, before, (expected[0], expected[1]), covariance, belief.moments(watched)[:2])


def _by_filtering(form: Polynomial, normals: Normals, readings: list[Seen]) -> Found | None:
    """Readings along one chain of variables, and a quantity at its end or beyond."""
    of: dict[str, list[Seen]] = {}
    for reading in readings:
        if len(parents := list(shares_of(reading.equation.form))) != 1:
            return None
        of.setdefault(parents[0], []).append(reading)
    chain = [last := next(name for name in reversed(normals) if name in of)]
    while len(parents := list(shares_of(normals[chain[-1]].form))) == 1:
        chain += parents
    if parents or not of.keys() <= set(chain):
        return None
    belief, updates = ExactBelief(), list[tuple[str, _Update]]()
    for name in reversed(chain):
        belief.add(name, normals[name])
        belief.forget(shares_of(normals[name].form))
        updates += [(name, _read(belief, {(name,): 1}, reading)) for reading in of.get(name, ())]
    if not (onward := _onward(form, normals, last, *updates[-1][1].after)):
        return None

    def told(label: Math) -> list[Block]:
        name, first = updates[0]
        state = phrase(Var(name))
        spreads = [(share, normals[own].sd) for own, share in _noises({(name,): 1}, normals).items()]
        variance = worked_out(added_up(reversed(spreads), _squared), first.before[1])
        start = "Before the {}, {} is normal with mean {} and variance {}."
        which = "first reading" if updates[1:] else "reading"
        blocks = [words(start, which, state, number(first.before[0]), variance), *first.lines(state)]
        if updates[1:]:
            rows = [
                [phrase(Var(each)), *map(number, (*u.before, u.reading.value, u.gain, *u.after))]
                for each, u in updates
            ]
            blocks += [_FILTERING, Grid([*_FILTER_HEADINGS, *_NEW], rows, 1)]
        return [*blocks, *onward[1](label)]

    return "Kalman update" if len(updates) == 1 else "Kalman filter", onward[0], told


def _by_covariances(form: Polynomial, normals: Normals, readings: list[Seen]) -> Found | None:
    if len(normals) > _MOST_JOINT:
        return None
    belief = ExactBelief()
    for name, equation in normals.items():
        belief.add(name, equation)
    updates = [_read(belief, form, reading) for reading in readings]
    law = Normal(updates[-1].after[0], sqrt(updates[-1].after[1]))

    def told(label: Math) -> list[Block]:
        text = "{} and the readings are jointly normal. Before any reading it has mean {} and variance {}."
        start = words(text, label, *map(number, updates[0].before))
        end = "Then ", label, " is ", law.described(), "."
        if len(updates) == 1:
            return [start, *updates[0].lines(label), end]
        rows = []
        for update in updates:
            numbers = update.reading.value, *update.expected, update.covariance, update.gain, *update.after
            rows.append([phrase(Var(update.reading.name)), *map(number, numbers)])
        return [(start, _IN_TURN), Grid([*_JOINT_HEADINGS, *_NEW], rows, 1), end]

    return "Conditioning jointly normal variables", law, told
