"""A user's program. mypy checks it strictly, and each `type: ignore` marks a mistake that it must catch."""

import math
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Literal, assert_type

import numpy as np
import polars

import ponder
from ponder import Distribution, Marginals, ponds, study


def answers(model: ponder.Model, exact: bool) -> None:
    answer = model.ask("P(lung)", ["smoke", {"xray": "yes", "dysp": True}], seed=np.random.default_rng(0))
    assert_type(answer.value, float | Distribution[float])
    assert_type(answer.value + 1, float)
    assert_type(100 * answer.value, float)
    assert_type(answer.value > 0.5, bool)
    assert_type(math.log(answer.value), float)
    assert_type(round(answer.value, 3), float)
    assert_type(1 - answer, float)
    assert_type(answer < Fraction(1, 2), bool)
    assert_type(answer.fraction, Fraction | Distribution[Fraction] | None)
    assert_type(answer.log_value, float | None)
    assert_type(answer.kind, Literal["exact", "numerical", "estimate"])
    if answer.interval is not None and not isinstance(answer.interval, Mapping):
        assert_type(answer.interval, tuple[float, float])
    assert_type(answer.derivation, ponder.Explanation)
    assert_type(answer.derivation.check(), ponder.Verdict)
    assert_type(ponder.check(model, answer.derivation.render("json")).ok, bool)
    assert_type(model.ask("distribution(lung)")["yes"], float | Fraction)
    assert_type(model.posterior("lung", memory="1GB"), Distribution)
    assert_type(model.posterior("lung")["yes"], float)
    assert_type(model.posterior(["lung", "tub"], exact=True)["yes", "no"], Fraction)
    assert_type(model.posterior("lung", exact=exact)[True], float | Fraction)
    assert_type(model.marginals({"smoke": "yes"})["lung"]["yes"], float)
    assert_type(model.marginals(exact=True), Marginals[Fraction])
    assert_type(model.compare("P(lung)", samples=10, seed=0)["bayes"].error, float | None)


def analyses(model: ponder.Model, decisions: ponder.Model) -> None:
    assert_type(decisions.decide().expected_utility, float | Fraction)
    assert_type(decisions.decide().derivation, ponder.Explanation)
    assert_type(decisions.vary("test_cost", [10])[10], ponder.Decision)
    assert_type(model.diagnose("lung", "xray").posterior, float)
    assert_type(model.most_likely("xray").probability, float)
    assert_type(model.independent("lung", "bronc", "smoke").independent, bool)
    assert_type(model.learn([{"smoke": "yes"}]).learning, ponder.Learning | None)
    assert_type(model.question("P(lung)").premise.names(), tuple[str, ...])
    model.states("lung")[0].upper()  # type: ignore[union-attr]
    assert_type(model.info().parameters, int)
    assert_type(model.draw("xray"), ponder.Picture)


def frames(model: ponder.Model) -> None:
    worlds = model.sample(5, seed=0, frame="polars")
    assert_type(worlds, polars.DataFrame)
    assert_type(model.score(worlds, "lung", log_probability=True), polars.DataFrame)
    assert_type(model.score(worlds.lazy(), "lung"), polars.DataFrame)
    assert_type(list(model.score({"smoke": ["yes"]}, "lung")), list[str])
    assert_type(model.sample(5, frame="numpy"), dict[str, np.ndarray])


def experiments(folder: Path) -> None:
    rock = ponds.union(ponds.box((0, 0), (2, 1)), ponds.box((0, 0), (1, 2)))
    assert_type(rock, ponds.Region)
    assert_type(ponder.ponds.pond(rock).symmetries().vertical_mirror, bool)
    design = ponder.study.load(folder)
    assert_type(study.simulate(design, "complete").mean_distance, dict[str, float])
    assert_type(study.analyze(design, study.simulate_trials(design, "guess")), study.Analysis)


def mistakes(model: ponder.Model) -> None:
    ponder.lode("asia")  # type: ignore[attr-defined]
    study.analyse("folder")  # type: ignore[attr-defined]
    model.ask("P(lung)", given=3)  # type: ignore[arg-type]
    model.ask("P(lung)", seed=0.5)  # type: ignore[arg-type]
    model.ask("P(lung)").value.upper()  # type: ignore[union-attr]
    model.sample(5, frame="arrow")  # type: ignore[call-overload]
    model.score("cases.csv", "lung", fill_blank=True)  # type: ignore[call-overload]
