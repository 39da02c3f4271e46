"""Evaluation and the classifier, against scikit-learn's measures and checks."""

import json
import math
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas
import polars
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.utils.estimator_checks import check_estimator

import ponder
from ponder.analysis.evaluate.predictions import held_out

ASIA, OIL = ponder.load("asia"), ponder.load("oil").decide().model
PLANTS = ponder.parse("""
    kind ~ choice({fern: 0.5, moss: 0.3, reed: 0.2})
    height ~ normal(mean: {fern: 40, moss: 20, reed: 60}[kind], sd: 8)
    soil ~ choice({wet: 0.8, dry: 0.2}) if kind = reed else choice({wet: 0.3, dry: 0.7})
""")


def with_blanks(frame, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.15)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("model", "target", "other"), [(ASIA, "bronc", "dysp"), (OIL, "oil", "utility")])
def test_the_measures_are_those_of_scikit_learn(model, target, other, is_weighted):
    cases = with_blanks(model.sample(500, seed=1)).drop(columns=[] if model is ASIA else [other])
    weights = np.random.default_rng(0).random(500) * 3 if is_weighted else np.ones(500)
    report = model.evaluate(cases.assign(w=weights), target, weight="w" if is_weighted else None)
    known, states = cases[target].notna().to_numpy(), model.states(target)
    chances = model.score(cases[known], target).filter(like="P(").to_numpy()
    truths, weights = np.array([states.index(state) for state in cases[target][known]]), weights[known]
    guesses, weighed = chances.argmax(axis=1), {"sample_weight": weights}
    assert report.cases == pytest.approx(weights.sum()) and report.unlabelled > 0
    assert report.accuracy == pytest.approx(metrics.accuracy_score(truths, guesses, **weighed))
    assert report.log_loss == pytest.approx(metrics.log_loss(truths, chances, **weighed))
    assert report.brier == pytest.approx(
        metrics.brier_score_loss(truths, chances, scale_by_half=False, **weighed)
    )
    areas = [metrics.roc_auc_score(truths == at, chances[:, at], **weighed) for at in range(len(states))]
    assert report.auc == pytest.approx(areas[0] if len(states) == 2 else np.mean(areas))
    matrix = [list(row.values()) for row in report.confusion.values()]
    assert matrix == pytest.approx(metrics.confusion_matrix(truths, guesses, **weighed))
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        truths, guesses, zero_division=0, **weighed
    )
    assert [own.recall for own in report.classes.values()] == pytest.approx(recall)
    assert [own.precision or 0 for own in report.classes.values()] == pytest.approx(precision)
    shares = np.bincount(truths, weights) / weights.sum()
    assert report.base_rate.accuracy == pytest.approx(shares.max())
    assert report.base_rate.log_loss == pytest.approx(
        metrics.log_loss(truths, [shares] * len(truths), **weighed)
    )
    if not is_weighted:
        pair = (truths == 0, chances[:, 0]) if len(states) == 2 else (guesses == truths, chances.max(axis=1))
        observed, predicted = calibration_curve(pair[0], pair[1].round(12), n_bins=10)
        assert [row.observed for row in report.calibration] == pytest.approx(observed)
        assert [row.predicted for row in report.calibration] == pytest.approx(predicted)


def test_what_the_model_rules_out_is_said():
    cases = {"tub": ["yes", "no", "no", "no"], "lung": ["no"] * 4, "either": ["no", "no", "yes", None]}
    report = ASIA.evaluate(cases, "either")
    assert (report.cases, report.unlabelled, report.ruled_out, report.log_loss) == (3, 1, 2, math.inf)
    assert json.loads(json.dumps(report.to_json(), allow_nan=False))["log_loss"] is None
    report = ASIA.evaluate(cases | {"smoke": ["yes"] * 4}, "smoke")
    assert (report.cases, report.impossible, report.auc) == (2, 2, None) and "impossible: 2 cases" in str(
        report
    )


def test_folds_share_out_every_class_and_every_counted_case():
    truths, weights = np.array([0, 0, 1, -1, 1, 0]), np.array([100.0, 3, 7, 5, 0, 1])
    for own in (weights, weights / 3):
        assert sum(held_out(truths, own, 4, 0)) == pytest.approx(own * (truths >= 0))
    assert {fold[truths == 0].sum() for fold in held_out(truths, weights, 4, 0)} == {26}


def test_a_model_written_by_hand_keeps_its_structure_and_learns_its_tables():
    model = ponder.parse("a ~ chance(0.5)\nb ~ chance(0.1 if a else 0.9)")
    cases = pandas.DataFrame({"a": [True] * 4 + [False] * 2, "b": [True] * 4 + [False] * 2})
    assert model.evaluate(cases, "b").accuracy == 0
    report = model.evaluate(cases, "b", folds=6)
    assert report.refit == "tables" and report.accuracy == 1
    assert report.log_loss == pytest.approx(-(4 * math.log(4 / 5) + 2 * math.log(2 / 3)) / 6)
    counted = model.evaluate({"a": [True, False], "b": [True, False], "n": [4, 2]}, "b", folds=6, weight="n")
    assert counted.log_loss == pytest.approx(report.log_loss)


def test_folds_find_no_skill_in_noise_even_once_the_model_is_saved(tmp_path):
    rng = np.random.default_rng(0)
    cases = (
        pandas.DataFrame(rng.integers(0, 6, (90, 25))).add_prefix("x").assign(y=rng.choice(["a", "b"], 90))
    )
    ponder.Model.from_cases(cases, "y", structure="naive").save(tmp_path / "noise.prob")
    model = ponder.load(tmp_path / "noise.prob")
    honest = model.evaluate(cases, "y", folds=3)
    assert honest.refit == "structure" and honest.accuracy < 0.62 < 0.8 < model.evaluate(cases, "y").accuracy
    assert model.learn(cases).evaluate(cases, "y", folds=2).refit == "structure"
    edited = ponder.parse(model.to_text() + "z ~ chance(0.5 if y = a else 0.1)")
    assert edited.evaluate(cases, "y", folds=2).refit == "tables"


@pytest.mark.parametrize("target", ["kind", "height"])
def test_each_fold_is_made_as_the_model_was_and_never_sees_its_test_cases(target):
    cases = with_blanks(PLANTS.sample(90, seed=2)).astype({"soil": object, "kind": object})
    cases.loc[0, ["kind", "height", "soil"]] = "fern", 41.0, "sand"
    model = ponder.Model.from_cases(cases, target, structure="naive", bins=3, prior=0.5)
    variable = model.spec[target]
    truths = np.array([-1 if pandas.isna(cell) else variable.state_index(cell) for cell in cases[target]])
    bins, losses = {"height": list(variable.levels[1:-1])} if variable.levels else 3, []
    for tested in held_out(truths, np.ones(90), 3, 7):
        fitted = ponder.Model.from_cases(cases[tested == 0], target, structure="naive", bins=bins, prior=0.5)
        chances = fitted.score(
            cases[tested > 0].replace("sand", None) if tested[0] else cases[tested > 0], target
        )
        losses += [
            -math.log(row[at]) for row, at in zip(chances.filter(like="P(").values, truths[tested > 0])
        ]
    assert model.evaluate(cases, target, folds=3, seed=7).log_loss == pytest.approx(np.mean(losses))


def test_empty_rows_and_letter_case_change_no_fold():
    cases = PLANTS.sample(60, seed=0).astype({"kind": object, "soil": object})
    model = ponder.Model.from_cases(cases, "kind", structure="naive")
    untidy = cases.reindex([-1, *range(60)])
    untidy.loc[:20, "soil"] = untidy["soil"].str.upper()
    clean, messy = (model.evaluate(each, "kind", folds=3) for each in (cases, untidy))
    assert messy.log_loss == pytest.approx(clean.log_loss, rel=1e-4)


def test_measurements_are_evidence():
    cases = {"height": [20, 60, 60], "kind": ["moss", "reed", "fern"]}
    granted = [PLANTS.posterior("kind", {"height": height})[kind] for height, kind in zip(*cases.values())]
    assert PLANTS.evaluate(cases, "kind").log_loss == pytest.approx(-np.log(granted).mean())


def test_a_class_that_a_fold_never_saw_is_unlikely_but_not_impossible():
    cases = {"x": list("pppqqqp"), "y": list("aaabbbc")}
    report = ponder.Model.from_cases(cases, "y").evaluate(cases, "y", folds=2)
    assert report.classes["c"].recall == 0 and report.log_loss < 2


@pytest.mark.parametrize(
    ("cases", "options", "words"),
    [
        ({"smoke": ["yes"]}, {}, "no column holds the true values of lung"),
        ({"smoke": ["yes"], "lung": [None]}, {}, "every case lacks"),
        ({"lung": ["yes", "no", "maybe"]}, {"folds": 2}, "row 3, column lung"),
        ({"lung": ["yes", "no"], "smoek": ["yes", "no"]}, {}, "--ignore smoek"),
        ({"lung": ["yes", "no"]}, {"folds": 3}, "folds must be"),
        ({"lung": ["yes", "no"]}, {"folds": 2, "seed": -1}, "seed must be"),
    ],
)
def test_refusals(cases, options, words):
    with pytest.raises(ponder.PonderError, match=words):
        ASIA.evaluate(cases, "lung", **options)


def test_the_command_reports_as_text_json_and_a_page(run_ponder, tmp_path):
    cases, model, page = (str(tmp_path / name) for name in ("cases.csv", "model.prob", "page.html"))
    PLANTS.sample(120, seed=0).astype({"kind": str}).replace("reed", "<b>&").to_csv(
        cases, sep=";", decimal=","
    )
    ponder.Model.from_cases(cases, "kind").save(model)
    words = ("evaluate", model, cases, "kind", "--folds", "3")
    found = json.loads(run_ponder(*words, "--json", "--html", page).out)
    assert found["accuracy"] > found["base_rate"]["accuracy"] + 0.15 and found["cases"] == 120
    assert f"{found['accuracy']:.1%} of 120 cases" in run_ponder(*words).out
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    charts = [
        ElementTree.fromstring(f"<svg{part.split('</svg>')[0]}</svg>") for part in html.split("<svg")[1:]
    ]
    assert len(charts) == 3 and "<b>&" in charts[1].itertext() and "<b>" not in html


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classifier_passes_the_checks_of_scikit_learn():
    check_estimator(ponder.Classifier())


def test_the_classifier_takes_blanks_and_categories_and_passes_over_new_ones():
    plants = PLANTS.sample(200, seed=0)
    features = with_blanks(plants[["height", "soil"]])
    fitted = pickle.loads(pickle.dumps(ponder.Classifier("naive").fit(features, plants["kind"])))
    new = {"height": [52.5, 52.5, 52.5, None], "soil": ["wet", "clay", None, "clay"]}
    givens = [{"height": 52.5, "soil": "wet"}, {"height": 52.5}, {"height": 52.5}, None]
    expected = [
        [fitted.model_.posterior("kind", given)[kind] for kind in fitted.classes_] for given in givens
    ]
    for frame in (pandas.DataFrame(new), polars.DataFrame(new)):
        assert fitted.predict_proba(frame) == pytest.approx(np.array(expected))
    from_lists = ponder.Classifier("naive").fit(features.to_numpy().tolist(), plants["kind"].tolist())
    assert from_lists.predict_proba(list(zip(*new.values()))) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("bins", [None, 3])
@pytest.mark.parametrize(
    "classes", [range(15), [True, False], ["a", "A", "NA"], ["", "1", "1.0"], ["yes", "Yes"]]
)
def test_the_classifier_gives_back_any_classes(classes, bins):
    features = pandas.DataFrame({"target": [f"v{at}" for at in range(len(classes))] * 5})
    fitted = ponder.Classifier("naive", bins=bins).fit(features, list(classes) * 5)
    assert fitted.predict(features).tolist() == list(classes) * 5


def test_the_classifier_puts_no_categories_in_bins():
    features, classes = pandas.DataFrame({"ward": pandas.Categorical(list(range(20)) * 3)}), [0, 1] * 30
    assert ponder.Classifier("naive").fit(features, classes).score(features, classes) == 1


def test_scikit_learn_is_imported_only_for_the_classifier():
    code = "import sys; from ponder import *; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
