"""`Model` and the command line, as a user meets them."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

import ponder


def test_every_reference_question(shared):
    models = {}
    for line in (shared / "networks" / "questions.jsonl").read_text().splitlines():
        case = json.loads(line)
        if case["network"] not in models:
            models[case["network"]] = ponder.load(shared / "networks" / f"{case['network']}.bif.gz")
        assert models[case["network"]].ask(case["question"]).value == pytest.approx(
            case["value"], abs=1e-9
        ), case


@pytest.mark.parametrize(
    "given",
    [
        "smoke, xray = yes",
        {"smoke": True, "XRAY": "Yes", "dysp": None, "tub": float("nan")},
        ["smoke", {"xray": ["yes"]}],
        {"smoke": "yes", "xray": {"yes": 1, "no": 0}},
    ],
)
def test_the_forms_of_evidence_agree(given):
    asia = ponder.load("asia")
    expected = asia.ask("P(lung | smoke, xray)").value
    assert expected == pytest.approx(0.645991, abs=1e-6)
    assert asia.ask("lung", given).value == pytest.approx(expected)
    assert asia.posterior("lung", given)["yes"] == pytest.approx(expected)
    assert asia.marginals(given)["lung"][True] == pytest.approx(expected)


def test_a_value_in_evidence_is_never_read_as_a_question():
    with pytest.raises(ponder.QuestionError, match="takes a number"):
        ponder.load("temperature").ask("broken", {"reading": "1 or true"})


def test_none_is_not_guessed_to_be_a_state_or_a_blank():
    model = ponder.Model.from_tables({"pain": {"None": 0.5, "Some": 0.5}})
    with pytest.raises(ponder.QuestionError, match="unknown"):
        model.posterior("pain", {"pain": None})


def test_a_file_opens_though_its_name_looks_like_a_model(tmp_path):
    (tmp_path / "draft~ 2.prob").write_text("a ~ chance(1/4)")
    assert ponder.load(tmp_path / "draft~ 2.prob").ask("a").value == 0.25
    with pytest.raises(ponder.ModelError, match="parse"):
        ponder.load("a ~ chance(1/4)")


def test_a_posterior_of_nothing_is_refused():
    with pytest.raises(ponder.QuestionError, match="at least one"):
        ponder.load("asia").posterior([])


def test_an_intervention_cuts_the_causes():
    asia = ponder.load("asia")
    assert asia.ask("P(smoke | do(lung = yes))", exact=True).fraction == Fraction(1, 2)
    with pytest.raises(ponder.ImpossibleEvidence) as caught:
        asia.ask("P(smoke | do(lung = yes), do(asia = no), xray, either = no)")
    assert caught.value.conflict == ["do(lung = yes)", "either = no"]
    with pytest.raises(ponder.QuestionError, match="causes"):
        ponder.load("dentist-table").ask("P(cavity | do(toothache))")


def test_a_choice_has_no_probability():
    model = ponder.parse(
        "rain ~ chance(0.3)\nchoose coat in {yes, no}\nwet ~ chance(0.9 if rain and coat = no else 0)"
    )
    assert model.ask("P(wet | coat = no)", exact=True).fraction == Fraction(27, 100)
    assert model.ask("P(rain)", exact=True).fraction == Fraction(3, 10)
    assert list(model.marginals()) == ["rain"]
    with pytest.raises(ponder.QuestionError, match="choice of coat"):
        model.ask("P(wet)")


def test_an_irrational_number_allows_no_fraction():
    model = ponder.parse("a ~ chance(exp(-1))\nb ~ uniform(1..3)")
    assert model.ask("P(b = 1)", exact=True).fraction == Fraction(1, 3)
    for question in ("P(a)", "E(sqrt(b))"):
        with pytest.raises(ponder.QuestionError, match="not rational"):
            model.ask(question, exact=True)


def test_threads_and_pickles_give_the_same_answers():
    asia = ponder.load("asia")
    questions = [
        f"P({a} or {b} | {c})" for a in asia.variables for b in asia.variables for c in ("dysp", "xray")
    ]
    with ThreadPoolExecutor(8) as pool:
        values = list(pool.map(lambda question: asia.ask(question).value, questions))
    copy = pickle.loads(pickle.dumps(asia))
    assert values == pytest.approx([copy.ask(question).value for question in questions], abs=1e-14)


def test_a_joint_table_is_taken_apart():
    (found,) = ponder.load("dentist-weather").info().factorisations
    assert (found.entries, found.group_entries, found.parameters) == (32, 12, 8)
    assert found.independences == [("catch", ("toothache",), ("cavity",))]
    summary = ponder.load("dentist").info()
    assert (summary.parameters, summary.joint_parameters) == (5, 7)


def test_independence_in_a_table_is_exact_but_for_a_programs_rounding(tmp_path):
    def table(cells):
        rows = [f"{a},{b},{p}" for (a, b), p in zip(["xu", "xv", "yu", "yv"], cells)]
        (tmp_path / "t.csv").write_text("\n".join(["A,B,p", *rows]))
        return ponder.load(tmp_path / "t.csv")

    assert table([a * b for a in (0.1, 0.9) for b in (0.7, 0.3)]).independent("A", "B")
    nearly = table(["0.2500000000001", "0.2499999999999", "0.25", "0.25"])
    assert not nearly.independent("A", "B")
    assert len(nearly.info().factorisations[0].groups) == 1


def test_independence_of_continuous_variables():
    model = ponder.load("temperature")
    assert model.independent("temp", "broken")
    assert not model.independent("temp", "reading")


def test_json_has_one_object_a_question(run_ponder):
    result = run_ponder(
        "ask", "dentist", "P(cavity)", "--json", "--exact", "distribution(catch)", "-g", "toothache"
    )
    first, second = map(json.loads, result.out.splitlines())
    assert (first["question"], first["value"], first["fraction"]) == ("P(cavity | toothache)", 0.6, "3/5")
    assert (second["fraction"], second["kind"]) == ({"true": "31/50", "false": "19/50"}, "exact")
    rows = [json.loads(line) for line in run_ponder("marginals", "dentist", "--json").out.splitlines()]
    assert rows[0]["variable"] == "cavity"
    assert rows[0]["value"] == pytest.approx({"true": 0.2, "false": 0.8})
    assert json.loads(run_ponder("info", "dentist", "--json").out)["parameters"] == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ask", "asia", "P(lnug)"], "did you mean lung"),
        (["ask", "asia", "P(lung | smoke"], "^"),
        (["ask", "asai", "P(lung)"], "did you mean asia"),
        (["ask", "asia", "P(lung | tub, not either)"], "impossible"),
        (["ask", "asia", "P(lung)", "--memory", "lots"], "amount of memory"),
        (["ask", "asia", "P(lung)", "--evidence", "absent.json"], "absent.json"),
        (["marginal", "asia"], "did you mean marginals"),
        (["examples", "wumpos"], "did you mean wumpus"),
    ],
)
def test_a_users_error_is_a_few_plain_lines(run_ponder, words, message):
    result = run_ponder(*words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert len(result.err.splitlines()) <= 4


def test_a_name_cannot_steer_the_terminal(run_ponder, tmp_path):
    ponder.Model.from_tables({"a\x1b[2J": {"x\x1b[31m": 0.5, "y": 0.5}}).save(tmp_path / "m.prob")
    for command in ("marginals", "info"):
        result = run_ponder(command, tmp_path / "m.prob")
        assert result.status == 0
        assert "\x1b" not in result.out


def test_a_small_question_loads_no_heavy_library():
    script = "import sys, ponder.cli.main as m; m.main(['ask', 'asia', 'P(lung)']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "ponder.inference.discrete.backend" in loaded
    assert not {"numba", "scipy", "rich", "shapely", "pandas", "jinja2"} & set(loaded)
