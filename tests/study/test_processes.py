import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import ponder
from ponder import study
from ponder.api import ponds
from ponder.errors import NotApplicable, PonderError
from ponder.study.design.ponds import PAIRS, Pair
from ponder.study.process import PROCESSES, CompleteSampling, PondTask, Population, Process, Style, Toolbox

QUESTION = "P(blue east of gold | blue north of gold)"
TWO_SQUARES = ponds.union(ponds.box((1, 1), (4, 4)), ponds.box((6, 6), (9, 9)))
T_ROCK = ponds.union(ponds.box((0, 8), (12, 12)), ponds.box((4, 0), (8, 8)))
MENINGITIS = "meningitis ~ chance(0.0001)\nstiff ~ chance(0.8 if meningitis else 0.1)"
LAMP = "fault ~ chance(1/5)\nlamp ~ chance(3/4 if fault else 1/8)"


def on_rock(process, rock, question=QUESTION, **options):
    return study.predict(process, ponds.pond(rock), question, **options)


def test_complete_samplings_distance_is_the_closed_form(standard):
    for curve in study.Curves(standard.ponds).table(1)["complete"].values():
        assert curve == pytest.approx([50])
    curves = study.Curves(standard.ponds)
    for m in (2, 5, 6, 8, 20):
        exact = 50 * math.comb(2 * (m // 2), m // 2) / 4 ** (m // 2)
        assert [curves.distance("complete", m, name) for name in curves.categories] == pytest.approx(
            [exact] * 3
        )


def test_partial_samplings_distances_are_close_but_not_identical(standard):
    curves = study.Curves(standard.ponds)
    for m, expected in [(1, 25), (3, 13.6), (10, 7.4)]:
        distances = [curves.distance("partial", m, name) for name in curves.categories]
        assert distances == pytest.approx([expected] * 3, abs=0.5)
    none, _, double = (curves.distance("partial", 1, name) for name in curves.categories)
    assert none - double > 0.25  # some six standard errors
    assert [curves.matching("complete", "none", d) for d in (50, 18.75, 15.6, 13.6, 7.5, 0)] == [
        1,
        4,
        6,
        8,
        28,
        None,
    ]
    assert curves.matching("partial", "all", 13.6) == 3


@pytest.mark.parametrize(
    ("process", "expected"),
    [
        ("complete", 75),
        ("partial", 75),
        ("figure", 75),
        ("prior", 100 * (math.log(2) + 2) / 4),
        ("left:strength=0", 75),
        ("toolbox", 75),
        ("neglect", 75),
        ("bayesian:m=4,beta=2", 100 * (3 + 2) / (4 + 4)),
        ("noisy:d=0.2", 100 * (0.6 * 0.75 + 0.2)),
        ("fifty", 50),
        ("guess", 50),
    ],
)
def test_mean_ratings_on_the_two_squares(process, expected):
    ratings = on_rock(process, TWO_SQUARES, people=20_000)
    assert ratings.mean() == pytest.approx(expected, abs=0.7)


@pytest.mark.parametrize("sampler", ["complete", "partial"])
def test_a_ponds_samples_have_the_distribution_of_the_toolboxs_method(standard, sampler):
    pond = standard.pond_as_shown("non50-5")
    ours = getattr(PondTask(pond, Pair("west", "north")), f"sample_{sampler}")(4000, np.random.default_rng(0))
    question = "blue north of gold | blue west of gold"
    theirs = ponds.pond(pond.rock).outcomes(question, 4000, method=f"sample-{sampler}", seed=1)
    assert stats.ks_2samp((1.0 * ours).round(9), theirs.round(9)).pvalue > 0.001


def test_a_preferred_side_weights_the_blue_beetle():
    # Blue's x has density proportional to exp(-2x) on a unit square, and is east of gold with chance x.
    mean = 100 * (1 / 2 - 1 / math.expm1(2))
    square = ponds.box((0, 0), (1, 1))
    assert on_rock("left", square).mean() == pytest.approx(mean, abs=0.7)
    assert on_rock("top", square, "blue south of gold | blue east of gold").mean() == pytest.approx(
        mean, abs=0.7
    )


def test_one_sample_on_the_axis_gives_50_only_when_the_premise_runs_along_it():
    process = "axis:m=1,preference=1"
    assert on_rock(process, T_ROCK, people=500) == pytest.approx(50)
    assert on_rock(process, T_ROCK, "blue north of gold | blue east of gold", people=500).std() > 20
    apart = ponds.union(
        ponds.box((0, 0), (1, 1)),
        ponds.box((2, 0), (3, 1)),
        ponds.box((0, 2), (1, 3)),
        ponds.box((2, 2), (3, 3)),
    )
    assert on_rock(process, apart, people=500).std() > 20


@pytest.mark.parametrize("name", PROCESSES)
def test_the_distribution_that_is_fitted_is_the_distribution_that_is_simulated(standard, name):
    process = PROCESSES[name]()
    for pond in ("single-2", "non50-4"):
        task = PondTask(standard.pond_as_shown(pond), Pair("west", "north"))
        ratings = Style().rate(process, task, 4000, np.random.default_rng(1))
        (chance, answer), distribution = process.shortcut(task), process.distribution(task)
        assert distribution.on_scale().sum() == pytest.approx(1)
        mean = chance * answer + (1 - chance) * distribution.weights @ distribution.values
        assert ratings.mean() == pytest.approx(100 * mean, abs=1.6)
        assert abs(ratings - 50).mean() == pytest.approx(process.distance(task), abs=0.9)


def test_base_rate_neglect_shows_on_meningitis_and_not_on_ponds():
    model = ponder.parse(MENINGITIS)
    assert study.predict("neglect", model, "P(meningitis | stiff)", people=1) == pytest.approx(
        100 * 0.8 / 0.9
    )
    assert study.predict("neglect", model, "meningitis", {"stiff": False}, people=1) == pytest.approx(
        100 * 0.2 / 1.1
    )
    assert on_rock("neglect", TWO_SQUARES, "blue.x < gold.x | blue.y > gold.y", people=1) == pytest.approx(25)


def test_processes_that_are_not_spatial_take_any_model():
    model = ponder.parse(LAMP)
    expected = {"complete": 60, "toolbox": 60, "bayesian:m=8,beta=1": 58, "noisy:d=0.25": 55, "fifty": 50}
    for process, mean in expected.items():
        assert study.predict(process, model, "fault | lamp").mean() == pytest.approx(mean, abs=0.7)
    die = ponder.parse("die ~ uniform(1..6)")
    assert study.predict(Toolbox(single=1), die, "die = 3", people=9) == pytest.approx(100 / 6)
    with pytest.raises(NotApplicable, match="spatial"):
        study.predict("left", model, "fault | lamp")
    with pytest.raises(PonderError, match="one proposition"):
        study.predict("complete", die, "P(die)")


def test_a_new_process_is_a_small_class(small):
    @dataclass(frozen=True)
    class Contrary(Process):
        def estimate(self, task, count, rng):
            return np.full(count, 1 - task.probability)

    assert study.simulate(small, Contrary(), experiments=2).correlation == pytest.approx(-1)
    trials = study.simulate_trials(small, Contrary(), people=3)
    assert study.fit(small, trials, strategies=["complete", Contrary]).counts == {
        "complete": 0,
        "Contrary": 3,
    }


def test_styles_clip_and_round_without_leaning(standard):
    task = PondTask(standard.ponds[0], PAIRS[0])
    ratings = Style(noise=30, rounding=5).rate(CompleteSampling(2), task, 500, np.random.default_rng(0))
    assert set(ratings) == set(range(0, 101, 5))
    ratings = Style(rounding=10).rate(CompleteSampling(4), task, 2000, np.random.default_rng(0))
    assert set(ratings) == {0, 20, 30, 50, 70, 80, 100}


def test_populations_are_read_from_text_and_print_as_it():
    mixed = Population.of("3*toolbox: m=5, double=0.8 + complete")
    assert mixed == Population((Toolbox(5, double=0.8), CompleteSampling()), (0.75, 0.25))
    assert Population.of(str(mixed)) == mixed == Population.of({Toolbox(5, double=0.8): 3, "complete": 1})


@pytest.mark.parametrize(
    "text",
    ["", "compleat", "complete:m=0", "complete:m=2.5", "complete:k=3", "complete:m", "complete:m=9999999999",
     "noisy:d=nan", "toolbox:sampler=x", "x*guess", "0*guess", "-1*guess", "guess+", "left:strength=1e9"],
)  # fmt: skip
def test_a_bad_model_is_refused(text):
    with pytest.raises(PonderError):
        Population.of(text)
