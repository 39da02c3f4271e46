"""Every registered family against `scipy.stats`, and the recipe for adding one."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import ponder
from ponder.core import distributions
from ponder.core.distributions import FAMILIES, Family, register
from ponder.core.distributions.family import FINITE, POSITIVE, Parameter
from ponder.core.distributions.scipy_family import SciPyFamily
from ponder.formats import prob

PEERS = {
    "dirichlet_share(2, 3, 1/2)": stats.beta(2, 3, scale=1 / 2),
    "chance(0.3)": stats.bernoulli(0.3),
    "binomial(12, 0.3)": stats.binom(12, 0.3),
    "binomial(9000, 0.01)": stats.binom(9000, 0.01),
    "hypergeometric(30, 20, 14)": stats.hypergeom(30, 20, 14),
    "hypergeometric(9000, 7000, 2500)": stats.hypergeom(9000, 7000, 2500),
    "poisson(70)": stats.poisson(70),
    "geometric(0.15)": stats.geom(0.15),
    "negative_binomial(4, 0.3)": stats.nbinom(4, 0.3, loc=4),
    "uniform(-1, 5)": stats.uniform(-1, 6),
    "triangular(-1, 1, 7)": stats.triang(0.25, -1, 8),
    "triangular(2, 2, 3)": stats.triang(0, 2, 1),
    "normal(2, 3)": stats.norm(2, 3),
    "lognormal(0.3, 0.5)": stats.lognorm(0.5, scale=math.exp(0.3)),
    "student_t(7.5, 2, 3)": stats.t(7.5, 2, 3),
    "exponential(0.5)": stats.expon(scale=2),
    "gamma(0.7, 2)": stats.gamma(0.7, scale=0.5),
    "weibull(1.7, 3)": stats.weibull_min(1.7, scale=3),
    "weibull(0.8, 3)": stats.weibull_min(0.8, scale=3),
    "beta(2.5, 0.8)": stats.beta(2.5, 0.8),
}


def test_every_family_has_a_peer():
    written = {name for name, family in FAMILIES.items() if family.parameters}
    assert written == {text.partition("(")[0] for text in PEERS}
    assert all(family.name == name for name, family in FAMILIES.items())


def conforms(text, peer):
    """Thresholds, moments, readings and samples. It gives the model and the thresholds that it used."""
    model, is_count = ponder.parse(f"drawn ~ {text}; x := drawn + 0"), hasattr(peer, "pmf")
    low, high = (round(float(peer.ppf(share)), 3) for share in (0.3, 0.8))
    density = (peer.pmf if is_count else peer.pdf)(high)
    for question, expected in {
        f"P(x <= {low})": peer.cdf(low),
        f"P(x > {high} | x > {low})": peer.sf(high) / peer.sf(low),
        f"{'P' if is_count else 'density'}(x = {high})": density,
        "E(x)": peer.mean(),
        "E(x ^ 2)": peer.var() + peer.mean() ** 2,
    }.items():
        answer = model.ask(question)
        assert (answer.kind, answer.value) == ("exact", pytest.approx(expected, rel=1e-9)), question
    values = np.asarray(model.sample(5_000, seed=1)["x"], float)
    for edge in (low, high):
        assert np.mean(values <= edge) == pytest.approx(peer.cdf(edge), abs=0.03)
    return model, low, high


@pytest.mark.parametrize("text", PEERS)
def test_a_family_agrees_with_scipy(text):
    peer = PEERS[text]
    model, low, high = conforms(text, peer)

    def mean(function, start, stop):
        if not hasattr(peer, "pmf"):
            return peer.expect(function, lb=start, ub=stop, conditional=True)
        values = np.arange(start + 1, min(stop, peer.mean() + 40 * peer.std()) + 1)
        return np.average(function(values), weights=peer.pmf(values))

    least, most = peer.support()
    for question, expected in {
        f"E(x | {low} < x <= {high})": mean(lambda x: x, low, high),
        "E(exp(-abs(x) / 100))": mean(lambda x: np.exp(-abs(x) / 100), least - hasattr(peer, "pmf"), most),
    }.items():
        answer = model.ask(question)
        assert answer.kind != "estimate" and answer.value == pytest.approx(expected, rel=1e-6), question
        assert (verdict := answer.derivation.check()).ok, verdict.reason
    reopened = ponder.parse(prob.write(model.spec.edited(), []))
    assert reopened.ask(f"P(x <= {low})").value == pytest.approx(peer.cdf(low), rel=1e-9)


@pytest.mark.parametrize(
    ("spelt", "plain"),
    [
        ("normal(mu: 1, variance: 4)", "normal(1, 2)"),
        ("exponential(mean: 4)", "exponential(1/4)"),
        ("gamma(2, scale: 4)", "gamma(2, 1/4)"),
        ("Weibull(lambda: 3, k: 2)", "weibull(2, 3)"),
        ("triangle(min: 0, max: 3, mode: 1)", "triangular(0, 1, 3)"),
        ("t(5)", "student_t(5, 0, 1)"),
        ("StudentT(nu: 5, scale: 2)", "student_t(5, 0, 2)"),
        ("hypergeom(N: 9000, n: 3000, K: 4000)", "hypergeometric(9000, 4000, 3000)"),
        ("negbinomial(r: 2, p: 0.5)", "negative_binomial(2, 0.5)"),
    ],
)
def test_other_spellings(spelt, plain):
    spec = ponder.parse(f"x ~ {spelt}; y ~ {plain}").spec
    assert spec["x"].cpd == spec["y"].cpd


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("weibull(0, 1)", "weibull cannot have shape = 0"),
        ("weibull(2)", "weibull needs scale"),
        ("triangular(0, 3, 1)", "mode = 3 and high = 1"),
        ("student_t(1, 2, 3, 4)", "takes at most 3 arguments"),
        ("student_t(3, loc: 1, mu: 2)", "location is given twice"),
        ("hypergeometric(4, 52, 5)", "population = 4 and successes = 52"),
        ("hypergeometric(6, 3, die + 1)", "population = 6 and draws = 7 where die = 6"),
        ("negative_binomial(2.5, 0.5)", "successes must be a whole number"),
        ("nbinom(2, 0.5)", "counts the trials"),
        ("normal(0, variance: -1)", "normal cannot have variance = -1"),
        ("point(1)", "there is no function point"),
    ],
)
def test_mistakes_in_parameters(text, words):
    with pytest.raises(ponder.ModelError, match=words):
        ponder.parse(f"die ~ uniform(1..6); x ~ {text}")


def test_the_name_of_a_family_is_free_for_a_variable():
    names = [name for family in FAMILIES.values() for name in (family.name, *family.spellings)]
    model = ponder.parse("\n".join(f"{name} ~ chance(1/2)" for name in names))
    assert model.ask(f"E(count({', '.join(names)}))").value == pytest.approx(len(names) / 2)


def test_a_model_of_chances_imports_no_other_family():
    code = "import sys, ponder; ponder.parse('a ~ chance(0.5)'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.rpartition(".")[2] for name in modules if name.startswith("ponder.core.distributions.")}
    assert ours == {"family", "chance"}
    assert not {"scipy", "ponder.core.numbers.extended", "ponder.core.expressions.polynomials"} & set(modules)


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(distributions, "_ENTRIES", dict(distributions._ENTRIES))


def test_a_family_from_scipy(own_registry):
    @register
    class Pareto(SciPyFamily):
        name = "pareto"
        parameters = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE, default=1))

        def frozen(self, stats, shape, scale):
            return stats.pareto(shape, scale=scale)

    model, _, _ = conforms("pareto(3.5, 2)", stats.pareto(3.5, scale=2))
    assert str(model.ask("P(x > 3)").derivation.check()).startswith("unchecked")
    assert str(model.ask("P(x > 4 | x > 3)").derivation.check()).startswith("unchecked")
    answer = ponder.parse("s ~ uniform(1, 2); x ~ pareto(1, s)").ask("E(s | x = 3)")
    assert answer.kind == "estimate" and answer.interval[0] < 14 / 9 < answer.interval[1]
    with pytest.raises(ponder.QuestionError, match="no finite mean"):
        ponder.parse("x ~ pareto(1)").ask("E(x)")
    with pytest.raises(ValueError, match="already"):
        register(Pareto)


def test_a_count_from_scipy(own_registry):
    @register
    class Skellam(SciPyFamily):
        name, kind = "skellam", "count"
        parameters = (Parameter("plus", POSITIVE), Parameter("minus", POSITIVE))

        def frozen(self, stats, plus, minus):
            return stats.skellam(plus, minus)

    conforms("skellam(2, 5)", stats.skellam(2, 5))


def test_a_family_of_ones_own(own_registry):
    @register
    class Gumbel(Family):
        name = "gumbel"
        parameters = (Parameter("location", FINITE),)

        def support(self, location):
            return -math.inf, math.inf

        def log_density(self, x, location):
            return location - x - np.exp(location - x)

        def quantile(self, share, location):
            return location - np.log(-np.log(share))

    text, expected = "x ~ gumbel(1); y ~ gumbel(0)", 1 / (1 + 1 / math.e)
    answer = ponder.parse(text).ask("P(x > y)")
    assert answer.kind == "estimate" and answer.value == pytest.approx(expected, abs=0.005)

    Gumbel.mean = lambda self, location: location + np.euler_gamma
    Gumbel.variance = lambda self, location: math.pi**2 / 6
    answer = ponder.parse(text).ask("P(x > y)")
    assert (answer.kind, answer.value) == ("numerical", pytest.approx(expected, rel=1e-9))
