import csv
import json

import numpy as np
import pytest
from scipy import stats

from ponder import study
from ponder.study.design.ponds import PAIRS
from ponder.study.fitting.group import pooled_priors, select
from ponder.study.fitting.likelihood import STYLES, Predictions
from ponder.study.fitting.strategies import DEFAULT_STRATEGIES, Fitter
from ponder.study.process import PartialSampling, PondTask, Style, Toolbox
from ponder.study.process.population import as_process
from ponder.study.simulation import rate_ponds


@pytest.fixture(scope="module")
def fitter(standard):
    return Fitter(DEFAULT_STRATEGIES)


def chances_of_each_rating(process, pond):
    """[rating, style]"""
    predictions = Predictions([process], PondTask(pond, PAIRS[0]))
    return np.exp([predictions.log_likelihood(rating)[0] for rating in range(101)])


@pytest.mark.parametrize("process", [Toolbox(3, single=0.5), PartialSampling(2)])
def test_the_likelihood_is_the_distribution_of_simulated_ratings(standard, process):
    pond = standard.pond_as_shown("single-1")
    chances = chances_of_each_rating(process, pond)
    assert chances.sum(axis=0) == pytest.approx(1)
    for style in (Style(8, 1, 0.15), Style(4, 1, 0.01, slip=4)):
        ratings = style.rate(process, PondTask(pond, PAIRS[0]), 30_000, np.random.default_rng(0))
        seen = np.bincount(ratings.astype(int), minlength=101) / len(ratings)
        assert abs(np.cumsum(seen - chances[:, STYLES.index(style)])).max() < 0.025


def test_people_who_say_50_whatever_the_pond_are_not_taken_for_users_of_symmetry(standard):
    trials = study.simulate_trials(standard, "fifty:m=3,chance=0.8", people=40, style=Style(2, 5))
    with_rival = study.fit(standard, trials, strategies=["complete", "toolbox", "fifty"])
    without = study.fit(standard, trials, strategies=["complete", "toolbox"])
    assert with_rival.counts["toolbox"] <= 2
    assert without.counts["toolbox"] > 20


@pytest.mark.parametrize(
    "model", ["toolbox", "toolbox:m=4", "complete:m=9", "bayesian:m=4", "fifty:m=6,chance=0.6"]
)
def test_ratings_with_no_noise_are_not_lost_to_a_rival_with_the_same_m(standard, fitter, model):
    raters = [(as_process(model), Style())]
    trials = rate_ponds(standard.rated_ponds, raters, np.zeros(40, int), np.random.default_rng(0))
    fitted = fitter.weigh(trials, pool=False).log.argmax(axis=1)
    assert np.mean(fitted == fitter.names.index(model.partition(":")[0])) > 0.7


def test_a_noisy_group_with_the_papers_m_is_not_given_to_a_vaguer_rival(standard):
    trials = study.simulate_trials(standard, "complete:m=8", people=100, style=Style(4, 5, 0.02))
    assert study.fit(standard, trials, strategies=["complete", "partial"]).share["complete"] > 0.8


def test_pooled_priors_are_the_dirichlet_predictive_given_the_others():
    logs = np.full((3, 3, 2), -900.0)
    logs[0, 0, 0] = logs[1, 0, 1] = logs[2, 2, 1] = 0
    candidates, styles = pooled_priors(logs, [np.array([0.2, 0.8]), np.ones(1)])
    assert candidates == pytest.approx(
        np.array([[3 / 11, 8 / 11, 1], [3 / 11, 8 / 11, 1], [4 / 12, 8 / 12, 1]])
    )
    assert styles == pytest.approx(np.array([[5, 7], [6, 6], [6, 6]]) / 12)


def test_the_group_is_found_and_labelled(standard, run_ponder, tmp_path):
    pytest.importorskip("matplotlib")
    trials = study.simulate_trials(
        standard, "0.75*toolbox:m=3 + 0.25*guess", people=60, style=Style(2, 5), seed=1
    )
    trials.save(tmp_path / "trials.csv")
    result = json.loads(
        run_ponder("study", "fit", standard.folder, tmp_path / "trials.csv", "-o", tmp_path, "--json").out
    )
    assert result["simulated"]
    assert [result["share"][name] for name in ("toolbox", "guess")] == pytest.approx([0.75, 0.25], abs=0.13)
    assert result["protected_exceedance"]["toolbox"] > 0.99
    assert [sum(person["posterior"].values()) for person in result["people"]] == pytest.approx([1] * 60)
    assert sum(person["style"]["rounding"] == 5 for person in result["people"]) > 50
    with open(tmp_path / "strategies.csv", newline="") as file:
        assert [row["source"] for row in csv.DictReader(file)] == ["simulated"] * 60


def test_selection_is_exact_when_everyones_strategy_is_certain():
    result = select(np.array([[0, -900.0]] * 7 + [[-900.0, 0]] * 3))
    assert result.share == pytest.approx([8 / 12, 4 / 12])
    assert result.exceedance[0] == pytest.approx(stats.beta.sf(0.5, 8, 4), abs=0.003)
    # The data have probability B(8, 4) = 1/1320 if the shares are free, and 1/1024 if they are equal.
    assert result.omnibus_risk == pytest.approx(1320 / (1320 + 1024))
    assert select(np.zeros((10, 4))).protected == pytest.approx([0.25] * 4, abs=0.003)


def test_power_recovers_strategies_and_grows_with_people(standard, tmp_path):
    result = study.power(standard, sizes=[4, 12, 40], experiments=100, people_per_strategy=25)
    assert 0.7 < np.mean(list(result.recovery.values())) < 1
    effect = result.effects[-1]
    assert (effect.farther, effect.nearer) == ("single", "double")
    assert effect.crossed[0] < effect.crossed[1] < 0.8 < effect.crossed[2]
    assert (effect.people_needed, effect.people_to_recruit) == (40, 72)
    pytest.importorskip("matplotlib")
    assert "SIMULATED DATA" in result.save(tmp_path).read_text()


def test_no_number_of_samplers_shows_a_symmetry_effect(small):
    options = {
        "sizes": [10, 30],
        "experiments": 200,
        "people_per_strategy": 1,
        "strategies": ["fifty", "guess"],
    }
    for effect in study.power(small, "complete", **options).effects:
        assert effect.people_needed is None
        assert max(effect.crossed) < 0.08
