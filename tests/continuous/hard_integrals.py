"""Random narrow peaks and piled-up priors, each with its answer from mpmath.

The reference is told where every peak is, or uses a closed form, so it shares no weakness with a search.
"""

import random
from typing import NamedTuple

import mpmath as mp


class Case(NamedTuple):
    model: str
    question: str
    expected: float


class Prior(NamedTuple):
    """Peaks are put between `low` and `high`."""

    text: str
    density: object
    ends: tuple
    low: float
    high: float


def digits(number, count=5):
    return float(f"{number:.{count}g}")


def some_prior(pick):
    scale = pick.choice([1, 10, 1000])
    return pick.choice(
        [
            Prior(
                f"uniform(0, {scale})", lambda x: mp.mpf(1) / scale, (0, scale), 0.02 * scale, 0.98 * scale
            ),
            Prior(
                f"normal(0, {scale})",
                lambda x: mp.npdf(x, 0, scale),
                (-mp.inf, mp.inf),
                -4 * scale,
                4 * scale,
            ),
            Prior(
                f"exponential(1 / {scale})",
                lambda x: mp.exp(-x / scale) / scale,
                (0, mp.inf),
                0.1 * scale,
                9 * scale,
            ),
            Prior(
                f"gamma(3, 1 / {scale})",
                lambda x: x * x * mp.exp(-x / scale) / 2 / scale**3,
                (0, mp.inf),
                0.2 * scale,
                12 * scale,
            ),
            Prior("beta(2, 3)", lambda x: 12 * x * (1 - x) ** 2, (0, 1), 0.02, 0.98),
        ]
    )


def some_bump(pick, name, prior):
    """Its text, its function, which lies between 0 and 1, and the places to integrate between."""
    at = digits(pick.uniform(prior.low, prior.high), 7)
    width = digits((prior.high - prior.low) * 10 ** pick.uniform(-6, -2), 2)
    z = f"(({name} - {at}) / {width})"
    text, shape = pick.choice(
        [
            (f"exp(-{z}^2)", lambda u: mp.exp(-u * u)),
            (f"exp(-{z}^4)", lambda u: mp.exp(-(u**4))),
            (f"exp(-abs({z}))", lambda u: mp.exp(-abs(u))),
            (f"1 / (1 + {z}^2)", lambda u: 1 / (1 + u * u)),
            (f"(1 + {z}^2)^-20", lambda u: (1 + u * u) ** -20),
            (f"2^(-{z} * {z})", lambda u: 2 ** (-u * u)),
            (f"max(0, 1 - abs({z}))", lambda u: max(0, 1 - abs(u))),
            (
                f"1 / (1 + exp(-{z} - 3)) / (1 + exp({z} - 3))",
                lambda u: 1 / (1 + mp.exp(-u - 3)) / (1 + mp.exp(u - 3)),
            ),
        ]
    )
    places = [at + side * step * width for step in (0, 1, 3, 10, 50, 1e3, 1e4, 1e5) for side in (-1, 1)]
    return f"({text})", lambda x: shape((x - at) / width), places


def integral(prior, function, places, above=-mp.inf):
    low, high = max(prior.ends[0], above), prior.ends[1]
    marks = {p for p in (*places, prior.low, prior.high, 0, 3 * prior.low, 3 * prior.high) if low < p < high}
    return mp.quad(
        lambda x: prior.density(x) * function(x), [low, *sorted(marks), high], method="gauss-legendre"
    )


def asked_of(pick, prior, model, given, weight, places):
    total = integral(prior, weight, places)
    if pick.random() < 0.5:
        return Case(model, f"E(x | {given})", integral(prior, lambda x: x * weight(x), places) / total)
    edge = digits(pick.uniform(prior.low, prior.high))
    return Case(model, f"P(x > {edge} | {given})", integral(prior, weight, places, edge) / total)


def bumps(pick):
    """One or two peaks on a floor, in a chance or in a mean."""
    prior, floor = some_prior(pick), pick.choice([0.0001, 1e-9, 0.05])
    found = [some_bump(pick, "x", prior) for _ in range(pick.randint(1, 2))]
    text = f"{floor} + " + " + ".join(f"0.4 * {text}" for text, _, _ in found)
    places = [place for _, _, marks in found for place in marks]

    def chance(x):
        return floor + sum(0.4 * shape(x) for _, shape, _ in found)

    model = f"x ~ {prior.text}; c ~ chance({text})"
    if pick.random() < 0.5:
        return Case(model, pick.choice(["P(c)", f"E({text})"]), integral(prior, chance, places))
    return asked_of(pick, prior, model, "c", chance, places)


def roots(pick):
    """A sharp reading of a polynomial, which has a peak at each root."""
    prior = some_prior(pick)
    zeros = [digits(pick.uniform(prior.low, prior.high)) for _ in range(pick.randint(2, 4))]
    slopes = [abs(mp.fprod(zero - other for other in zeros if other != zero)) for zero in zeros]
    sd = digits(float(min(slopes)) * (prior.high - prior.low) * 10 ** pick.uniform(-6, -2), 2)
    places = [z + step * sd / slope for z, slope in zip(zeros, slopes) for step in (-40, -8, -3, 0, 3, 8, 40)]
    model = f"x ~ {prior.text}; o ~ normal({' * '.join(f'(x - {zero})' for zero in zeros)}, {sd})"
    return asked_of(
        pick, prior, model, "o = 0", lambda x: mp.npdf(mp.fprod(x - z for z in zeros), 0, sd), places
    )


def bump_in_a_plane(pick):
    priors = some_prior(pick), some_prior(pick)
    found = [some_bump(pick, name, prior) for name, prior in zip("xy", priors)]
    peak = mp.fprod(integral(prior, shape, places) for prior, (_, shape, places) in zip(priors, found))
    floor = digits(float(peak), 1)
    chance = f"{floor} + 0.9 * {found[0][0]} * {found[1][0]}"
    model = f"x ~ {priors[0].text}; y ~ {priors[1].text}; c ~ chance({chance})"
    return Case(model, "P(c)", floor + 0.9 * peak)


def bump_in_a_series(pick):
    p, at = pick.choice([0.01, 0.003]), pick.randint(100, 1_000)
    peak = mp.fsum(p * (1 - mp.mpf(p)) ** (n - 1) * mp.exp(-((n - at) ** 2)) for n in range(at - 9, at + 10))
    floor = digits(float(peak), 1)
    return Case(
        f"n ~ geometric({p}); c ~ chance({floor} + 0.9 * exp(-(n - {at})^2))", "P(c)", floor + 0.9 * peak
    )


def piled_gammas(pick):
    a, b = (digits(10 ** pick.uniform(-3.5, -0.3), 2) for _ in range(2))
    rate, ratio, power = pick.choice([0.001, 1, 20]), pick.choice([1, 3, 100]), pick.choice([5, 50, 1000])
    larger = 1 - mp.betainc(a, b, 0, mp.mpf(ratio) / (1 + ratio), regularized=True)
    question, expected = pick.choice(
        [
            (f"P(x > {ratio} * y)", larger),
            (f"P(x / (x + y) > {ratio} / {1 + ratio})", larger),
            (f"P(x^2 > {ratio**2} * y^2)", larger),
            (f"P(log(x) < -{power})", mp.gammainc(a, 0, rate * mp.exp(-power), regularized=True)),
            (
                f"P(x < 1e-{min(power, 900)})",
                mp.gammainc(a, 0, rate * mp.mpf(10) ** -min(power, 900), regularized=True),
            ),
            ("E(log(x))", mp.digamma(a) - mp.log(rate)),
            ("E(sqrt(x))", mp.gamma(a + 0.5) / mp.gamma(a) / mp.sqrt(rate)),
            (f"E(x^{b})", mp.gamma(a + b) / mp.gamma(a) / mp.mpf(rate) ** b),
            (
                "E(x | x < 1e-20)",
                mp.gammainc(a + 1, 0, rate * 1e-20) / mp.gammainc(a, 0, rate * 1e-20) / rate,
            ),
        ]
    )
    return Case(f"x ~ gamma({a}, {rate}); y ~ gamma({b}, {rate})", question, expected)


def piled_betas(pick):
    a, b, c = (digits(10 ** pick.uniform(-3, -0.1), 2) for _ in range(3))
    wins, power = pick.choice([0, 10]), pick.choice([5, 30, 500])
    model = f"x, z ~ beta({a}, {b}); y ~ beta(1, {c}); k, m ~ binomial(10, x); j ~ binomial(10, z)"
    question, expected = pick.choice(
        [
            ("E(log(x / (1 - x)))", mp.digamma(a) - mp.digamma(b)),
            ("E(log(1 - x))", mp.digamma(b) - mp.digamma(a + b)),
            (f"P(x > z | k = {wins}, j = {wins})", 0.5),
            ("P(y > x)", mp.beta(a, b + c) / mp.beta(a, b)),
            ("P(log(1 - y) < log(1 - x))", mp.beta(a, b + c) / mp.beta(a, b)),
            (f"E((1 - x)^{c})", mp.beta(a, b + c) / mp.beta(a, b)),
            (f"P(1 - x < 1e-{power})", mp.betainc(b, a, 0, mp.mpf(10) ** -power, regularized=True)),
            ("P(x > 0.1 and x < 0.8)", mp.betainc(a, b, 0.1, 0.8, regularized=True)),
        ]
    )
    return Case(model, question, expected)


KINDS = [bumps, roots, bump_in_a_plane, bump_in_a_series, piled_gammas, piled_betas]


def case(kind, seed):
    with mp.workdps(20):
        found = kind(random.Random(seed))
        return found._replace(expected=float(found.expected))
