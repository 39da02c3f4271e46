"""The variant in which the gold beetle is shown. Shapely gives the areas that the norms are held to."""

import csv
import json
from itertools import product

import numpy as np
import pytest
import shapely
from scipy import stats

from ponder import DataError, study
from ponder.study.analysis.statistics import paired_test
from ponder.study.design.places import gold_places
from ponder.study.design.ponds import PAIRS
from ponder.study.process import PROCESSES, Style
from ponder.study.process.curves import sampling_error
from ponder.study.process.tasks import ShownTask

NOISY = Style(noise=4, rounding=5)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    return study.new(tmp_path_factory.mktemp("shown") / "study", gold_shown=True)


def beyond(direction, x, y):
    corners = {"north": (-99, y, 99, 99), "south": (-99, -99, 99, y), "east": (x, -99, 99, 99)}
    return shapely.box(*corners.get(direction, (-99, -99, x, 99)))


def ratio_of_areas(wkt, premise, conclusion, x, y):
    allowed = shapely.from_wkt(wkt) & beyond(premise, x, y)
    return (allowed & beyond(conclusion, x, y)).area / allowed.area


def rows_in(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_ratio_rule_gives_the_ratio_of_areas_at_the_place_in_the_file(shown, tmp_path):
    study.simulate_trials(shown, "partial", people=4).save(tmp_path / "trials.csv")
    rows = rows_in(tmp_path / "trials.csv")
    assert len({(row["gold_x"], row["gold_y"]) for row in rows}) == len(rows) == 4 * 26
    for row in rows:
        place, wkt = (float(row["gold_x"]), float(row["gold_y"])), shown.pond_as_shown(row["pond"]).rock.wkt
        right = 100 * ratio_of_areas(wkt, row["premise"], row["conclusion"], *place)
        assert float(row["norm"]) == pytest.approx(right, abs=1e-7)
        assert float(row["response"]) == pytest.approx(right, abs=1e-3)
    analysis = study.analyze(shown, tmp_path / "trials.csv")
    assert analysis.correlation == pytest.approx(1)
    assert analysis.samples_needed["complete"]["all"] is None


def test_the_beetle_is_clear_of_the_water_and_leaves_blue_room(shown):
    rng = np.random.default_rng(0)
    for pond, premise in product(shown.ponds, ("north", "west")):
        rock = shapely.from_wkt(pond.rock.wkt)
        for x, y in gold_places(pond, premise, 5, rng):
            assert rock.contains(shapely.Point(x, y).buffer(0.2))
            assert (rock & beyond(premise, x, y)).area >= 0.1 * rock.area


def test_blue_is_sampled_beside_the_gold_that_is_shown(shown):
    pond, pair, gold = shown.pond_as_shown("single-1"), PAIRS[0], np.array([5.0, 3.0])
    right = ratio_of_areas(pond.rock.wkt, *pair, *gold)
    task, rng = ShownTask(pond, pair, gold, right), np.random.default_rng(0)
    for name, parameters in {"figure": {}, "left": {"strength": 0}, "prior": {}, "axis": {}}.items():
        estimates = PROCESSES[name](**parameters).estimate(task, 5000, rng)
        assert estimates.mean() == pytest.approx(right, abs=0.015)
    likely, unlikely = (ratio_of_areas(pond.rock.wkt, side, pair.premise, *gold) for side in ("east", "west"))
    assert task.probability_at_even_odds == pytest.approx(likely / (likely + unlikely))


@pytest.mark.parametrize("m", [1, 4, 9])
def test_the_expected_error_of_sampling_is_that_of_the_binomial(m):
    norms, counts = np.array([0, 12.5, 25, 50, 77, 100]), np.arange(m + 1)
    summed = [stats.binom.pmf(counts, m, norm / 100) @ abs(100 * counts / m - norm) for norm in norms]
    assert sampling_error(m, norms) == pytest.approx(summed)


def test_the_paired_test_is_scipys_without_those_who_lack_a_band():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    first[3] = np.nan
    right = stats.ttest_rel(first, second, nan_policy="omit", alternative="greater")
    assert paired_test(first, second).p_one_sided == pytest.approx(right.pvalue)


def test_the_analysis_finds_the_number_of_samples(shown):
    analysis = study.analyze(shown, study.simulate_trials(shown, "complete:m=5", people=80))
    assert analysis.samples_needed["complete"]["all"] == 5
    assert analysis.comparisons[0].paired["p_one_sided"] < 0.01


@pytest.mark.parametrize(("model", "strategy"), [("partial", "partial"), ("complete:m=6", "complete")])
def test_the_fit_tells_the_ratio_rule_from_sampling(shown, model, strategy):
    trials = study.simulate_trials(shown, model, people=6, style=NOISY)
    assert study.fit(shown, trials, strategies=["complete", "partial", "guess"]).counts[strategy] == 6


def test_a_strategy_that_needs_the_rock_is_fitted_too(shown):
    trials = study.simulate_trials(shown, "neglect", people=2, style=NOISY)
    assert study.fit(shown, trials, strategies=["partial", "neglect"]).counts["neglect"] == 2


def test_the_test_keeps_its_level_for_users_of_the_ratio_rule(shown):
    options = {
        "sizes": [12],
        "experiments": 400,
        "people_per_strategy": 1,
        "strategies": ["partial", "guess"],
    }
    assert study.power(shown, "partial", **options).effects[0].paired[0] < 0.08
    assert study.power(shown, "complete:m=4", **options).effects[0].paired[0] > 0.5


@pytest.mark.parametrize(
    ("place", "problem"), [(",", "needs gold_x and gold_y"), ("40,2", "in the water"), ("3,8", "no rock")]
)
def test_a_bad_place_names_its_line(shown, tmp_path, place, problem):
    header, row = "participant,pond,premise,conclusion,response,gold_x,gold_y", "double-1,north,east,50"
    (tmp_path / "trials.csv").write_text(f"{header}\na,{row},3,2\nb,{row},{place}\n")
    with pytest.raises(DataError, match=problem) as raised:
        study.read_trials(shown, tmp_path / "trials.csv")
    assert raised.value.place.line == 3


def test_the_commands(run_ponder, tmp_path):
    folder, trials = str(tmp_path / "study"), str(tmp_path / "trials.csv")
    assert run_ponder("study", "new", folder, "--gold-shown").status == 0
    assert "you will see the gold beetle" in study.load(folder).settings["texts"]["introduction"]
    simulated = json.loads(run_ponder("study", "simulate", folder, "--experiments", "5", "--json").out)
    assert simulated["models"][1]["mean_distance"] == {"middle": 0, "outer": 0, "extreme": 0}
    run_ponder("study", "simulate", folder, "--model", "complete", "--trials", trials)
    assert "middle > outer" in run_ponder("study", "analyze", folder, trials).out
    assert "The ratio rule, or sampling?" in (tmp_path / "study/results/analyze/report.html").read_text()
