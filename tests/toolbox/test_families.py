"""The arguments from named distributions: their values, their working and the checker's rules."""

import copy
import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, special, stats

import ponder
from ponder.core.documents import mathematics as m
from ponder.errors import NotApplicable
from tests.toolbox.helpers import verdict_on

FUNCTIONS = {
    "Φ": special.ndtr,
    "φ": stats.norm.pdf,
    "Γ": special.gamma,
    "B": special.beta,
    "log": math.log,
}


def value_of(formula, symbols=None):
    """What a reader would get from a line of working. A symbol without a value raises `KeyError`."""
    symbols = symbols or {"e": math.e, "π": math.pi, "∞": math.inf}

    def of(part, **more):
        return value_of(part, symbols | more)

    match formula:
        case int():
            return formula
        case m.Numeral(digits):
            return float(Fraction(digits.replace(",", "").replace("−", "-")))
        case m.Ratio(top, bottom) | m.Quotient(top, bottom):
            return of(top) / of(bottom)
        case m.Symbol(name):
            return symbols[name]
        case m.Addition(terms):
            return sum(map(of, terms))
        case m.Negation(term):
            return -of(term)
        case m.Multiplication([m.Exponentiation(m.Symbol("Φ"), -1), m.Application("", [level])]):
            return special.ndtri(of(level))
        case m.Multiplication(factors):
            return math.prod(map(of, factors))
        case m.Exponentiation(base, exponent):
            return of(base) ** of(exponent)
        case m.Root(radicand):
            return math.sqrt(of(radicand))
        case m.Factorial(number):
            return special.gamma(of(number) + 1)
        case m.BinomialCoefficient(total, chosen):
            return special.binom(of(total), of(chosen))
        case m.Application(name, arguments):
            return FUNCTIONS[name](*map(of, arguments))
        case m.Summation(term, index, low, high):
            last = 100 if high == m.INFINITY else int(of(high))
            return sum(of(term, **{index.name: k}) for k in range(int(of(low)), last + 1))
        case m.Integral(integrand, variable, low, high):
            return integrate.quad(lambda x: of(integrand, **{variable.name: x}), of(low), of(high))[0]
        case m.Evaluation(primitive, low, high):
            return of(primitive, x=min(of(high), 1e6)) - of(primitive, x=of(low))
    raise KeyError(formula)


def argued(model, question, truth, rule=None, is_forced=True):
    """The method gives the true value, each line of its working comes to that, and the checker agrees."""
    model = ponder.parse(model)
    answer = model.ask(question, method="families" if is_forced else None, explain=True)
    assert answer.value == pytest.approx(truth, rel=1e-8, abs=1e-300), question
    document = json.loads(answer.derivation.render("json"))
    assert document["steps"][0]["rule"] == f"families.{rule}" or rule is None
    verdict = verdict_on(model, document)
    assert verdict.ok, verdict
    root = answer.derivation.steps[0]
    for line in root.rule.narrate(root, model.spec).working:
        try:
            assert value_of(line) == pytest.approx(truth, rel=2e-3, abs=2e-6), f"{question} = {line}"
        except KeyError:
            continue
    assert str(answer.derivation)
    for wrong in (answer.value * (1 + 1e-5) + 1e-9, answer.value - 0.25):
        forged = copy.deepcopy(document)
        forged["value"] = forged["steps"][0]["value"] = repr(wrong)
        assert verdict_on(model, forged).verdict == "rejected"
    return answer


COUNTS = {
    "poisson(3.5)": stats.poisson(3.5),
    "poisson(80)": stats.poisson(80),
    "geometric(1/6)": stats.geom(1 / 6),
    "negative_binomial(3, 0.4)": stats.nbinom(3, 0.4, loc=3),
    "binomial(5000, 0.001)": stats.binom(5000, 0.001),
}
CONTINUOUS = {
    "exponential(0.4)": stats.expon(scale=2.5),
    "uniform(-1, 4)": stats.uniform(-1, 5),
    "triangular(0, 1, 4)": stats.triang(0.25, 0, 4),
    "normal(2, 3)": stats.norm(2, 3),
    "normal(pi, variance: 2)": stats.norm(math.pi, math.sqrt(2)),
    "lognormal(0.5, 0.8)": stats.lognorm(0.8, scale=math.exp(0.5)),
    "gamma(3, 2)": stats.gamma(3, scale=0.5),
    "gamma(2.5, 0.5)": stats.gamma(2.5, scale=2),
    "beta(2, 3)": stats.beta(2, 3),
    "beta(1, 4)": stats.beta(1, 4),
    "beta(2.5, 1.5)": stats.beta(2.5, 1.5),
    "weibull(2, 10)": stats.weibull_min(2, scale=10),
    "student_t(5, 1, 2)": stats.t(5, 1, 2),
}


@pytest.mark.parametrize(("name", "peer"), (COUNTS | CONTINUOUS).items(), ids=[*COUNTS, *CONTINUOUS])
def test_one_named_distribution_agrees_with_scipy(name, peer):
    low, high = (int(x) if name in COUNTS else round(x, 2) for x in peer.ppf([0.3, 0.8]).tolist())
    between = peer.cdf(high) - peer.cdf(low)
    point = (f"P(x = {high})", peer.pmf(high)) if name in COUNTS else (f"density(x = {low})", peer.pdf(low))
    for question, truth in [
        point,
        (f"P(x <= {low})", peer.cdf(low)),
        (f"P(2 * x - 1 > 2 * {high} - 1)", peer.sf(high)),
        (f"P({low} < x <= {high})", between),
        (f"P(x <= {low} or x > {high})", 1 - between),
        (f"P(x > {high} | x > {low})", peer.sf(high) / peer.sf(low)),
        (f"P(x <= {low} | x <= {high})", peer.cdf(low) / peer.cdf(high)),
        ("E(5 - 2 * x)", 5 - 2 * peer.mean()),
        ("E((x - 1)^2)", peer.var() + (peer.mean() - 1) ** 2),
    ]:
        argued(f"x ~ {name}", question, truth, "named")


NORMAL, WAITS = "x ~ normal(1, 2)", "a ~ exponential(1); b ~ exponential(2); c ~ exponential(4)"
COINS = "p ~ beta(2, 3); h[i] ~ chance(p) for i in 1..6; k ~ binomial(8, p); g, g2 ~ geometric(p)"
RATES = "r ~ gamma(3, 2); n, n2 ~ poisson(r); w ~ poisson(2.5 * r); t, t2 ~ exponential(r)"
SHOP = "n ~ poisson(6); m ~ poisson(2); k ~ binomial(n, 0.25); j ~ binomial(k, 0.5)"
DIE = "p ~ dirichlet([1, 2, 3]); d[i] ~ choice(p) for i in 1..6"
CASES = [
    (NORMAL, "P(abs(x - 1) > 3)", 2 * stats.norm.sf(1.5), "named"),
    (NORMAL, "P(x^2 < 4)", stats.norm.cdf(0.5) - stats.norm.cdf(-1.5), "named"),
    (NORMAL, "P(exp(x) > 2)", stats.norm(1, 2).sf(math.log(2)), "named"),
    (NORMAL, "P(x > 61)", stats.norm.sf(30), "named"),
    (f"{NORMAL}; y := 3 * x + 2", "density(y = 4)", stats.norm(5, 6).pdf(4), "named"),
    ("x ~ uniform(0, 2)", "density(x = 3)", 0, "named"),
    ("x ~ uniform(0, 10)", "E(x | x > 4)", 7, "named"),
    ("t ~ exponential(2)", "E(t^2 | t > 3)", 3.5**2 + 0.25, "named"),
    ("n ~ geometric(0.3)", "E(n | n >= 4)", 3 + 1 / 0.3, "named"),
    ("n ~ geometric(0.3)", "P(n % 3 != 1)", 1 - 0.3 / (1 - 0.7**3), "named"),
    ("n ~ poisson(2)", "P(n in {1, 3})", stats.poisson(2).pmf([1, 3]).sum(), "named"),
    ("r ~ gamma(2, 1); n ~ poisson(r)", "P(n = 2 | r = 1.5)", stats.poisson(1.5).pmf(2), "named"),
    ("r ~ gamma(2, 1); n ~ poisson(r)", "P(n = 2 | do(r = 3))", stats.poisson(3).pmf(2), "named"),
    ("a ~ chance(0.5); x ~ normal(0, 1) if a else exponential(2)", "P(x > 1 | not a)", math.exp(-2), "named"),
    ("a ~ chance(0.5); x ~ 0 if a else exponential(2)", "E(x + 1 | a)", 1, "settled"),
    (SHOP, "P(n + m <= 5)", stats.poisson(8).cdf(5), "sum"),
    ("t[i] ~ exponential(2) for i in 1..4", "P(sum(t) / 4 > 1)", stats.gamma(4, scale=0.5).sf(4), "sum"),
    ("a, b ~ geometric(0.4)", "P(a + b = 5)", stats.nbinom(2, 0.4).pmf(3), "sum"),
    (SHOP, "P(k = 2)", stats.poisson(1.5).pmf(2), "thinning"),
    (SHOP, "P(j > 0)", 1 - math.exp(-0.75), "thinning"),
    (SHOP, "P(n - k = 3)", stats.poisson(4.5).pmf(3), "thinning"),
    (SHOP, "P(n >= 5 | k = 2)", stats.poisson(4.5).sf(2), "thinning"),
    (SHOP, "P(m >= 2 | n + m = 7)", stats.binom(7, 0.25).sf(1), "splitting"),
    (f"{NORMAL}; y ~ normal(3, 1)", "P(2 * x - 3 * y + 1 > 0)", stats.norm(-6, 5).sf(0), "normal"),
    (f"{NORMAL}; y ~ normal(x + 1, 1)", "P(x + y > 4)", stats.norm(3, math.sqrt(17)).sf(4), "normal"),
    (COINS, "E(p | h[1], not h[2], k = 5, g = 3)", 9 / 18, "conjugate"),
    (COINS, "P(p < 0.4 | count(h) = 4)", stats.beta(6, 5).cdf(0.4), "conjugate"),
    (COINS, "P(not h[1] | k = 5)", 6 / 13, "conjugate"),
    (COINS, "P(count(h) >= 2 | k = 5)", stats.betabinom(6, 7, 6).sf(1), "conjugate"),
    (COINS, "E(k^2 | h[1])", stats.betabinom(8, 3, 3).moment(2), "conjugate"),
    (COINS, "P(g2 = 3 | g = 2)", special.beta(4, 6) / special.beta(3, 4), "conjugate"),
    (COINS, "P(g > 2)", special.beta(2, 5) / special.beta(2, 3), "conjugate"),
    (COINS, "E(g | h[1])", 5 / 2, "conjugate"),
    (RATES, "E(r | n = 4, w = 6, t = 0.5)", 14 / 6, "conjugate"),
    (RATES, "P(r > 2 | n + n2 = 5)", stats.gamma(8, scale=0.25).sf(2), "conjugate"),
    (RATES, "P(w > 3 | n = 4)", stats.nbinom(7, 3 / 5.5).sf(3), "conjugate"),
    (RATES, "E(w^2 | n = 4)", stats.nbinom(7, 3 / 5.5).moment(2), "conjugate"),
    (RATES, "P(1 < t2 < 2 | t = 0.5)", np.diff(stats.lomax(4, scale=2.5).cdf([1, 2]))[0], "conjugate"),
    (RATES, "density(t2 = 1 | t = 0.5)", stats.lomax(4, scale=2.5).pdf(1), "conjugate"),
    (RATES, "E(t)", 1, "conjugate"),
    ("r ~ gamma(0.5, 1); n ~ poisson(r)", "P(n >= 2)", stats.nbinom(0.5, 0.5).sf(1), "conjugate"),
    (DIE, "P(d[4] = 1 | d[1] = 1, d[2] = 1, d[3] = 2)", 3 / 9, "dirichlet"),
    (DIE, "P(d[4] != 2 | d[1] = 3)", 5 / 7, "dirichlet"),
    (DIE, "E(p[3] | d[1] = 3, d[2] = 1)", 4 / 8, "dirichlet"),
    (DIE, "P(p[1] + p[3] > 0.5 | d[1] = 2)", stats.beta(4, 3).sf(0.5), "dirichlet"),
    (DIE, "P(count(d[i] = 1 for i in 2..4) = 2 | d[1] = 1)", stats.betabinom(3, 2, 5).pmf(2), "dirichlet"),
    (COINS, "P(min(g, 4) > 2)", special.beta(2, 5) / special.beta(2, 3), "conjugate"),
    (RATES, "E(r | t > 2, t2 = 1)", 4 / 5, "conjugate"),
    (COINS, "E(p | g >= 4)", 2 / 8, "conjugate"),
    (NORMAL, "E(x | x > 2)", stats.truncnorm(0.5, math.inf, 1, 2).mean(), "named"),
    (NORMAL, "E(abs(x))", stats.foldnorm(0.5, scale=2).mean(), "named"),
    (
        NORMAL,
        "E(min(max(x - 1, 0), 3))",
        stats.norm(1, 2).expect(lambda x: x - 1, lb=1, ub=4) + 3 * stats.norm.sf(1.5),
        "named",
    ),
    (NORMAL, "E(x^5 - x^2)", stats.norm(1, 2).moment(5) - 5, "named"),
    (NORMAL, "E(3 * exp(1 - x / 2))", 3 * math.e, "named"),
    (NORMAL, "P(log(x) > 0 | x > 0)", 0.5 / stats.norm.sf(-0.5), "named"),
    (NORMAL + "; y := x^2", "density(y = 3)", stats.ncx2(1, 0.25, scale=4).pdf(3), "named"),
    (NORMAL + "; y := exp(x)", "density(y = 3)", stats.lognorm(2, scale=math.e).pdf(3), "named"),
    (WAITS + "; y := sqrt(b)", "density(y = 2)", stats.weibull_min(2, scale=0.5**0.5).pdf(2), "named"),
    ("u ~ uniform(0, 1); t := -log(u) / 2", "density(t = 1)", 2 * math.exp(-2), "named"),
    ("x ~ gamma(2.5, 2)", "E(x^4)", stats.gamma(2.5, scale=0.5).moment(4), "named"),
    ("x ~ gamma(2.5, 2)", "E(2^x)", stats.gamma(2.5, scale=0.5).expect(np.exp2, ub=200), "named"),
    (SHOP, "E(n^4 + n)", stats.poisson(6).moment(4) + 6, "named"),
    (SHOP, "E((-1)^k)", math.exp(-3), "thinning"),
    (SHOP, "E(1 / (m + 1))", -math.expm1(-2) / 2, "named"),
    ("g ~ geometric(1/3)", "E(0.9^(g - 1))", 5 / 6, "named"),
    (SHOP, "P(n = m + 1)", stats.skellam(6, 2).pmf(1), "series"),
    (SHOP, "P(m >= n - 2)", stats.skellam(6, 2).cdf(2), "series"),
    ("g ~ geometric(0.5); n ~ poisson(2)", "P(g = n + 2)", math.exp(-1) / 4, "series"),
    ("x ~ density(3 * x^2, 0, 1); y := x^2", "density(y = 0.3)", 1.5 * 0.3**0.5, "named"),
    (WAITS, "E(b^3)", 6 / 8, "named"),
    (WAITS, "P(2 * floor(a) + 1 = 5)", math.exp(-2) - math.exp(-3), "named"),
    (WAITS, "P(round(b) <= 1.5)", -math.expm1(-3), "named"),
    (WAITS, "E(abs(a - b))", 2 / 3 + 1 / 6, "lead"),
    (WAITS, "E(2 + max(c - a, 0))", 2 + 1 / 20, "lead"),
    ("x, y, z ~ normal(0, 2)", "P(sqrt(x^2 + y^2) < 3)", stats.rayleigh(scale=2).cdf(3), "squares"),
    ("x, y, z ~ normal(0, 2)", "P(x * x + y^2 + z^2 > 9)", stats.chi2(3, scale=4).sf(9), "squares"),
    (WAITS, "E(min(b, 1))", -math.expm1(-2) / 2, "named"),
    (WAITS, "E(a - 3 if a > 3 else 0)", math.exp(-3), "named"),
    (WAITS, "E(b | b < 1)", stats.truncexpon(2, scale=0.5).mean(), "named"),
    (SHOP, "E(m | m > 0)", 2 / -math.expm1(-2), "named"),
    (SHOP, "E(m * (m - 1))", 4, "named"),
    (SHOP, "E(max(m - 3, 0))", stats.poisson(2).expect(lambda k: k - 3, lb=3), "named"),
    (SHOP, "P(m % 2 = 1)", stats.poisson(2).pmf(range(1, 60, 2)).sum(), "named"),
    ("n ~ geometric(0.5)", "E(min(n, 5))", 31 / 16, "named"),
    ("n ~ geometric(0.5)", "E(n | n <= 3)", 11 / 7, "named"),
    (WAITS, "P(b + c < a)", 2 / 3 * 4 / 5, "lead"),
    (WAITS, "P(a < 3 * b)", 1 / (1 + 2 / 3), "lead"),
    (WAITS, "P(a > b + 1)", 2 / 3 / math.e, "lead"),
    (WAITS, "P(abs(a - b) < 1)", 1 - 2 / 3 / math.e - 1 / 3 / math.e**2, "lead"),
    ("g ~ gamma(3, 2); t ~ exponential(1)", "P(t < g)", 1 - 8 / 27, "lead"),
    (WAITS, "E(b | b < a, b < c)", 1 / 7, "winner"),
    (WAITS, "P(a > 1 | a < b)", math.exp(-3), "winner"),
    (
        "t[i] ~ exponential(i) for i in 1..6",
        "E(max(t))",
        integrate.quad(lambda x: 1 - math.prod(-math.expm1(-i * x) for i in range(1, 7)), 0, math.inf)[0],
        "spacings",
    ),
    ("a ~ uniform(0, 1); b ~ uniform(0, a)", "E(b^2)", 1 / 9, "tower"),
    ("n ~ geometric(0.2); k ~ binomial(n, 0.5)", "E(k * n)", 45 / 2, "tower"),
    ("a ~ uniform(0, 2); h ~ chance(a^2 / 4)", "P(not h)", 2 / 3, "tower"),
    (WAITS, "E(a * b^2)", 1 / 2, "tower"),
    (WAITS, "P(min(a, b, c) > 0.3)", math.exp(-2.1), "least"),
    (WAITS, "E(min(a, c) | min(a, c) > 1)", 1.2, "least"),
    ("a ~ geometric(0.5); b ~ geometric(0.2)", "P(min(a, b) = 2)", 0.4 * 0.6, "least"),
    (WAITS, "P(c = min(a, b, c))", 4 / 7, "race"),
    (WAITS, "P(a > max(b, c))", 2 / 7 * 4 / 5 + 4 / 7 * 2 / 3, "race"),
    (WAITS, "P(c < b < a)", 4 / 7 * 2 / 3, "race"),
    ("t[i] ~ exponential(i) for i in 1..40", "P(all(t[1] < t[i] for i in 2..40))", 1 / 820, "race"),
    ("t[i] ~ exponential(i) for i in 1..9", "P(t[3] = min(t))", 3 / 45, "race"),
    ("a, b ~ geometric(0.5)", "P(a = b)", 1 / 3, "race"),
    (
        WAITS,
        "P(1 < max(a, b) < 2)",
        np.diff([-math.expm1(-x) * -math.expm1(-2 * x) for x in (1, 2)])[0],
        "extreme",
    ),
    ("x[i] ~ normal(0, 1) for i in 1..50", "P(max(x) > 9)", 50 * stats.norm.sf(9), "extreme"),
    (
        "x[i] ~ normal(0, 1) for i in 1..7",
        "P(sorted(x)[3] < 0.2)",
        stats.binom(7, stats.norm.cdf(0.2)).sf(2),
        "extreme",
    ),
    ("x ~ uniform(0, 2); y ~ normal(1, 1)", "P(min(x, y) < 0.5)", 1 - 0.75 * stats.norm.cdf(0.5), "extreme"),
    ("n, m ~ poisson(2)", "P(max(n, m) = 2)", np.diff(stats.poisson(2).cdf([1, 2]) ** 2)[0], "extreme"),
    ("n, m ~ poisson(2)", "P(min(n, m) = 0)", 1 - stats.poisson(2).sf(0) ** 2, "extreme"),
]


@pytest.mark.parametrize(("model", "question", "truth", "rule"), CASES, ids=[case[1] for case in CASES])
def test_each_argument_gives_the_true_value(model, question, truth, rule):
    argued(model, question, truth, rule)
    assert ponder.parse(model).ask(question).value == pytest.approx(truth, rel=1e-8)


@pytest.mark.parametrize("rates", [(2, 2, 2, 2), (1, 2, 5), (1, 1, 3, 3)])
def test_an_order_statistic_of_exponentials_has_the_moments_that_its_tail_gives(rates):
    model = "; ".join(f"t[{i}] ~ exponential({rate})" for i, rate in enumerate(rates, 1))
    for rank in range(1, len(rates) + 1):

        def tail(x, rank=rank):
            ended = [1.0]
            for rate in rates:
                ended = np.convolve(ended, [math.exp(-rate * x), -math.expm1(-rate * x)])
            return ended[:rank].sum()

        for power in (1, 2):
            truth = integrate.quad(lambda x, p=power: p * x ** (p - 1) * tail(x), 0, math.inf)[0]
            question = f"E(sorted(t)[{rank}]^{power})"
            argued(model, question, truth, "least" if rank == 1 else "spacings")
            assert ponder.parse(model).ask(question, exact=True).value == pytest.approx(truth)


@pytest.mark.parametrize("seed", range(25))
def test_a_linear_gaussian_model_agrees_with_its_covariance_matrix(seed):
    rng = random.Random(seed)
    size, lines = rng.randint(3, 7), []
    slopes, starts, sds = (
        np.zeros((size, size)),
        rng.choices(range(-3, 4), k=size),
        rng.choices([1, 2, 0.5], k=size),
    )
    for child in range(1, size):
        for parent in rng.sample(range(child), min(child, 1 + seed % 2)):
            slopes[child, parent] = rng.choice([1, 1, -1, 2, 0.5])
    for child, row in enumerate(slopes):
        terms = "".join(f" + {slope} * x{parent}" for parent, slope in enumerate(row) if slope)
        lines.append(f"x{child} ~ normal({starts[child]}{terms}, {sds[child]})")
    spread = np.linalg.inv(np.eye(size) - slopes)
    means, covariances = spread @ starts, spread @ np.diag(np.square(sds)) @ spread.T
    first, second, *seen = rng.sample(range(size), rng.randint(2, size))
    values, form = rng.choices(range(-4, 5), k=len(seen)), np.eye(size)[first] - 2 * np.eye(size)[second]
    gains = np.linalg.solve(covariances[np.ix_(seen, seen)], covariances[seen] @ form)
    mean = form @ means + gains @ (values - means[seen])
    variance = form @ covariances @ form - gains @ covariances[seen] @ form
    given = " | " * bool(seen) + ", ".join(f"x{i} = {value}" for i, value in zip(seen, values))
    model, quantity = "\n".join(lines), f"x{first} - 2 * x{second}"
    argued(model, f"P({quantity} > 1{given})", stats.norm(mean, math.sqrt(variance)).sf(1))
    square = ponder.parse(model).ask(f"E(({quantity})^2{given})", exact=True)
    assert float(square.fraction) == pytest.approx(variance + mean**2)


# A step from the first model, offered as an argument about the second, where its reasoning does not hold.
TRANSPLANTS = [
    ("x ~ normal(0, 1); z ~ normal(0, 1)", "x ~ normal(0, 1); z ~ normal(x, 1)", "P(x > 1 | z = 2)"),
    ("x ~ normal(0, 1); z ~ normal(x, 1)", "x ~ normal(0, 1); z ~ normal(x^3, 1)", "E(x | z = 2)"),
    ("x, y ~ normal(0, 1)", "x ~ normal(0, 1); y ~ normal(x, 1)", "P(x + y > 1)"),
    ("x, y ~ normal(0, 1)", "x, y ~ normal(0, 1); observe x > 0", "P(x + y > 1)"),
    ("a, b ~ poisson(2)", "a ~ poisson(2); b ~ poisson(a)", "P(a + b = 3)"),
    ("a, b ~ poisson(2)", "a ~ poisson(2); b ~ geometric(0.5)", "P(a = 1 | a + b = 3)"),
    ("a, b ~ exponential(2)", "a ~ exponential(2); b ~ exponential(3)", "P(a + b > 1)"),
    ("a, b ~ exponential(2)", "a ~ exponential(2); b ~ gamma(2, 2)", "P(a < b)"),
    ("a, b ~ exponential(2)", "a ~ exponential(2); b ~ exponential(2 + a)", "E(max(a, b))"),
    ("a, b ~ exponential(2)", "a, b ~ exponential(2); observe a < 1", "P(a < b)"),
    ("a, b ~ normal(0, 1)", "a ~ normal(0, 1); b := a", "P(max(a, b) < 1)"),
    ("a, b ~ exponential(2)", "a ~ exponential(2); b ~ exponential(a)", "P(a > 2 * b)"),
    ("a, b ~ exponential(2)", "a ~ exponential(2); b ~ uniform(0, 1)", "E(a | a < b)"),
    ("a ~ normal(0, 1); b ~ normal(0, a^2)", "a ~ student_t(1); b ~ normal(0, a^2)", "E(a * b)"),
    (DIE, DIE.replace("choice(p)", "choice({1: p[2], 2: p[1], 3: p[3]})"), "E(p[1] | d[1] = 1)"),
    ("t ~ exponential(1)", "t ~ weibull(2, 1)", "P(t > 2 | t > 1)"),
    ("p ~ beta(2, 2); k ~ binomial(5, p)", "p ~ beta(2, 2); k ~ binomial(5, p / 2)", "E(p | k = 2)"),
    ("p ~ beta(1, 1); k ~ binomial(5, p)", "p ~ uniform(0, 0.5); k ~ binomial(5, p)", "E(p | k = 2)"),
    ("n ~ poisson(4); k ~ binomial(n, 0.5)", "n ~ geometric(0.25); k ~ binomial(n, 0.5)", "P(k = 1)"),
    ("x, y ~ normal(0, 1)", "x ~ normal(0, 1); y ~ normal(1, 1)", "P(x^2 + y^2 < 1)"),
    ("x ~ normal(0, 1); y := x^2", "x ~ normal(0, 1); y := 3 * x", "density(y = 4)"),
    ("t ~ exponential(2)", "t ~ gamma(2, 2)", "E(exp(t))"),
]


@pytest.mark.parametrize(("honest", "other", "question"), TRANSPLANTS)
def test_an_argument_is_rejected_where_it_does_not_hold(honest, other, question):
    document = json.loads(ponder.parse(honest).ask(question, method="families").derivation.render("json"))
    assert verdict_on(ponder.parse(honest), document).ok
    assert verdict_on(ponder.parse(other), document).verdict == "rejected"


@pytest.mark.parametrize(
    "change",
    [
        {"law": ["beta", "9", "6"]},
        {"law": ["gamma", "9", "5"]},
        {"law": ["beta", "9"]},
        {"law": []},
        {"quantity": "k"},
        {"quantity": "2 * p"},
        {"quantity": "p | k = 1"},
        {"quantity": "p) + E(p"},
        {"quantity": 3},
        {"more": 1},
    ],
    ids=str,
)
def test_a_false_witness_is_rejected_though_the_value_is_right(change):
    model = ponder.parse("p ~ beta(2, 2); k ~ binomial(10, p)")
    document = json.loads(model.ask("E(p | k = 7)", method="families").derivation.render("json"))
    document["steps"][0]["witness"] |= change
    assert verdict_on(model, document).verdict == "rejected"


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        ("a ~ chance(0.5)", "P(a)", "no continuous variable"),
        ("a ~ chance(0.5); n ~ poisson(2 if a else 3)", "P(n = 1)", "a table bears"),
        ("x, y ~ normal(0, 1)", "P(x * y > 1)", "no fact"),
        ("x ~ normal(0, 1); y ~ exponential(1)", "P(x + y > 1)", "no fact"),
    ],
)
def test_the_method_says_why_it_does_not_apply(model, question, reason):
    with pytest.raises(NotApplicable, match=reason):
        ponder.parse(model).ask(question, method="families")


@pytest.mark.parametrize(
    ("model", "question", "truth"),
    [
        *((f"x ~ {name}", "Var(3 * x + 1)", 9 * peer.var()) for name, peer in (COUNTS | CONTINUOUS).items()),
        (WAITS, "Var(a | a > 2)", 1),
        (COINS, "Var(p | k = 5)", stats.beta(7, 6).var()),
        ("t[i] ~ exponential(1) for i in 1..3", "Var(max(t))", 49 / 36),
    ],
)
def test_a_variance_is_read_off_the_distribution(model, question, truth):
    assert argued(model, question, truth, is_forced=False).derivation.methods == ["families"]


@pytest.mark.parametrize("level", [0.001, 0.5, 0.9])
@pytest.mark.parametrize(
    "name", ["exponential(0.4)", "uniform(-1, 4)", "normal(2, 3)", "lognormal(0.5, 0.8)", "weibull(2, 10)"]
)
def test_a_quantile_inverts_the_distribution_function(name, level):
    argued(f"x ~ {name}", f"quantile(x, {level})", CONTINUOUS[name].ppf(level), "named", is_forced=False)


def test_a_quantile_follows_memorylessness_and_a_kalman_update():
    argued(WAITS, "median(b | b > 3)", 3 + math.log(2) / 2, "named", is_forced=False)
    truth = stats.norm(1, math.sqrt(0.5)).ppf(0.975)
    argued(
        "x ~ normal(0, 1); z ~ normal(x, 1)", "quantile(x, 0.975 | z = 2)", truth, "kalman", is_forced=False
    )


@pytest.mark.parametrize("explain", [False, True])
def test_a_mean_far_from_0_keeps_its_digits(explain):
    answer = ponder.parse("x ~ normal(1e9, 1)").ask("E(x - 1000000001 | x > 1e9)", explain=explain)
    assert answer.value == pytest.approx(math.sqrt(2 / math.pi) - 1, rel=1e-12)


def test_a_variance_far_from_0_is_checked():
    answer = ponder.parse("x ~ normal(1e9, 1)").ask("Var(x | x > 1e9)", explain=True)
    assert answer.value == pytest.approx(stats.halfnorm.var(), rel=1e-7)
    assert answer.derivation.check().verdict == "checked numerically"
