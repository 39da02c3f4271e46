from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ponder import Model, ModelError
from tests.formats.comparing import WET, sample, tables

STATES = {"Rain": ["yes", "no"], "Hose": ["off", "low", "high"], "Wet": ["yes", "no"]}
ROOTS = {"Rain": {"yes": 0.25, "no": 0.75}, "Hose": {"off": 0.5, "low": 0.3, "high": 0.2}}
ROWS = dict(zip(product(STATES["Rain"], STATES["Hose"]), np.reshape(WET, (6, 2)).tolist()))
NAMED_ROWS = {key: dict(zip(STATES["Wet"], row)) for key, row in ROWS.items()}
LONG = pd.DataFrame(
    [(*key, state, p) for key, row in NAMED_ROWS.items() for state, p in row.items()], columns=[*STATES, "p"]
)
WIDE = pd.DataFrame(
    [(*key, *row) for key, row in reversed(ROWS.items())], columns=["Rain", "Hose", "yes", "no"]
)
GARDEN = tables(sample("garden.bif"))


@pytest.mark.parametrize(
    "wet",
    [
        WET,
        np.array(WET, dtype=np.float32),
        np.reshape(WET, (6, 2)),
        dict(reversed(ROWS.items())),
        NAMED_ROWS,
        {rain: {hose: NAMED_ROWS[rain, hose] for hose in STATES["Hose"]} for rain in STATES["Rain"]},
        LONG[["Hose", "Wet", "Rain", "p"]],
        LONG.set_index(list(STATES))["p"],
        WIDE,
    ],
)
def test_every_form_of_table(wet):
    assert tables(Model.from_tables({**ROOTS, "Wet | Rain, Hose": wet}, states=STATES).spec) == GARDEN
    assert tables(Model.from_tables({**ROOTS, "Wet": wet}, STATES, {"Wet": ["Rain", "Hose"]}).spec) == GARDEN


@pytest.mark.parametrize(
    "wet",
    [
        LONG,
        pl.from_pandas(LONG),
        WIDE,
        WIDE.set_index(["Rain", "Hose"]),
        {"table": WET, "states": ["yes", "no"], "parents": ["Rain", "Hose"]},
    ],
)
def test_tables_that_name_their_own_parents_and_states(wet):
    assert tables(Model.from_tables({**ROOTS, "Wet": wet}).spec) == GARDEN


def test_a_list_of_frames():
    roots = [pd.DataFrame({name: list(row), "p": list(row.values())}) for name, row in ROOTS.items()]
    assert tables(Model.from_tables([*roots, LONG]).spec) == GARDEN


def test_trap_07_rows_keyed_by_name_survive_another_parent_order():
    rows = pd.DataFrame(
        {"A": [True, True, False, False], "B": [True, False] * 2, True: [0.9, 0.6, 0.2, 0.05]}
    )
    rows[False] = 1 - rows[True]
    roots = {"A": {True: Fraction(1, 4), False: Fraction(3, 4)}, "B": {True: 2, False: 1}}
    assert Model.from_tables({**roots, "Y | B, A": rows}).ask("P(A | Y)").value == pytest.approx(16 / 25)


def test_fractions_stay_exact_and_unnamed_states_are_numbered():
    assert Model.from_tables({"X": [Fraction(1, 3), Fraction(2, 3)]}).ask(
        "X = 1", exact=True
    ).fraction == Fraction(2, 3)


def test_the_model_does_not_share_the_callers_array():
    table = np.array([0.25, 0.75])
    model = Model.from_tables({"X": table})
    table[:] = 0.5
    assert model.ask("X = 0").value == 0.25


@pytest.mark.parametrize(
    ("wet", "message"),
    [
        (np.reshape(WET, (6, 2)).T, r"shape \(2, 6\), but needs \(2, 3, 2\)"),
        ([[0.5, 0.5], [1]], "differ in length"),
        ({**ROWS, ("no", "low"): [0.7, 0.7]}, "Wet for Rain = no, Hose = low sums to 1.4"),
        ({**ROWS, ("no", "low"): [float("nan"), 1]}, "Hose = low holds something that is not a finite"),
        ({**ROWS, ("no", "low"): ["0.5", None]}, "not a probability"),
        ({**ROWS, ("no", "slow"): [0.5, 0.5]}, "Hose has no state slow"),
        ({**ROWS, "no": [0.5, 0.5]}, r"for \(no\) does not fit"),
        (WIDE[1:], "Rain = no, Hose = high is missing"),
        (pd.concat([LONG, LONG[:1]]), "Rain = yes, Hose = off is given twice"),
        (LONG.drop(columns="Hose"), "no column for its parent Hose"),
        (None, "not a probability"),
        ({}, "Wet"),
    ],
)
def test_a_bad_table_names_its_node_and_row(wet, message):
    with pytest.raises(ModelError, match=message):
        Model.from_tables({**ROOTS, "Wet | Rain, Hose": wet}, states=STATES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"A | B": [[1, 0], [0, 1]]},), "B, a parent of A, is not declared"),
        (({"A | B": np.eye(2), "B | A": np.eye(2)},), "cycle"),
        (({"A": [0.5, 0.5]}, {"a": "xy"}), "did you mean A"),
        (({"A": [0.5, 0.5]}, {"A": {"x", "y"}}), "order matters"),
        (([0.5, 0.5],), "a dictionary from each variable"),
        (({},), "no variables"),
    ],
)
def test_a_bad_network(arguments, message):
    with pytest.raises(ModelError, match=message):
        Model.from_tables(*arguments)


def test_columns_may_have_numbers_for_labels():
    pandas = pytest.importorskip("pandas")
    root = pandas.DataFrame([["a", 0.25], ["b", 0.75]])
    child = pandas.DataFrame([["a", "x", 1.0], ["b", "x", 0.5], ["b", "y", 0.5]])
    for frames in ([root, child], {0: root, 1: child}, {0: root, "1 | 0": child}):
        assert Model.from_tables(frames).posterior("1")["y"] == pytest.approx(0.375)
