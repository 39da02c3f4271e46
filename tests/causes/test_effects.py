"""Effects in models that were learnt with unseen variables."""

import json
import pickle
import random
from itertools import combinations

import pytest

import ponder
from ponder import NotIdentifiable
from ponder.cli.main import main
from ponder.formats import writable
from ponder.web.replies import Reply

BOW = "u ~ chance(0.4); x ~ chance(0.8 if u else 0.3); y ~ chance(0.3 - 0.1 * x + 0.5 * u)"
BACK = """u ~ chance(0.4); z ~ chance(0.8 if u else 0.3); x ~ chance(0.7 if z else 0.2)
y ~ chance(0.1 + 0.3 * x + 0.5 * u)"""
FRONT = """u ~ chance(0.4); x ~ chance(0.8 if u else 0.3); m ~ chance(0.9 if x else 0.2)
y ~ chance(0.1 + 0.3 * m + 0.5 * u)"""
NAPKIN = """u, v ~ chance(0.3) with unseen: true; w ~ chance(0.1 + 0.3 * u + 0.4 * v)
z ~ chance(0.7 if w else 0.1); x ~ chance(0.1 + 0.3 * z + 0.4 * u); y ~ chance(0.1 + 0.3 * x + 0.4 * v)"""
M_BIAS = """u, v ~ chance(0.3) with unseen: true; z ~ chance(0.1 + 0.4 * u + 0.4 * v)
x ~ chance(0.2 + 0.5 * u); y ~ chance(0.1 + 0.3 * x + 0.5 * v)"""


def cases_of(text, given=None):
    return ponder.parse(text).sample(2000, given, seed=1)


def learnt(text, given=None, /, **options):
    return ponder.parse(text).learn(cases_of(text, given).drop(columns="u"), **{"iterations": 30} | options)


@pytest.fixture(scope="module")
def bow():
    return learnt(BOW)


@pytest.fixture(scope="module")
def gappy():
    return learnt(BACK, "not (z and x)")


def test_what_no_data_showed_is_remembered_until_some_do(bow):
    cases = cases_of(BOW)
    assert bow.unseen == ("u",) and "no data showed u" in str(bow.info())
    blank = ponder.parse(BOW).learn(cases.assign(u=None), iterations=3)
    assert blank.unseen == ("u",) and blank.learning.unseen == ["u"]
    for edited in (
        pickle.loads(pickle.dumps(bow)),
        bow.with_table("u", [0.5, 0.5]),
        bow.with_variable("d := y"),
    ):
        assert edited.unseen == ("u",)
    assert bow.renamed("u", "gene").unseen == ("gene",)
    assert bow.learn(cases, only=["u", "x"]).unseen == ("u",)
    assert bow.learn(cases).unseen == () and "unseen" not in bow.learn(cases).to_text()
    assert (
        0 < ponder.parse(bow.to_text().replace("unseen: true", "unseen: false")).ask("P(y | do(x))").value < 1
    )


@pytest.mark.parametrize("format", writable())
def test_every_format_keeps_the_marks(gappy, format):
    model = gappy.renamed({"x": "the dose"}, states={"z": {True: "very high", False: "low"}})
    read = ponder.Model.from_bytes(model.to_text(format).encode(), f"model.{format}")
    assert read.unseen == ("u",)
    with pytest.raises(NotIdentifiable, match=r"cases with .*very high.* there were none"):
        read.ask("P(y | do(`the dose`))")
    assert read.ask("P(y | do(not `the dose`))").value == pytest.approx(gappy.ask("P(y | do(not x))").value)


ROUTES = [
    lambda m: m.ask("P(y | do(x))"),
    lambda m: m.ask("y", given="do(x)", method="sample-complete", samples=50, seed=0),
    lambda m: m.posterior("y", "do(x)"),
    lambda m: m.marginals("do(x)"),
    lambda m: m.ask("P(y | do(x)) - P(y | do(not x))", explain=True),
    lambda m: m.ask("Var(y | do(x))", explain=True),
    lambda m: m.renamed(states={"x": {True: "a", False: "b"}}).ask("P(y | do(x))"),
    lambda m: m.sample(5, "do(x)"),
    lambda m: m.outcomes("P(y | do(x))", 5),
    lambda m: m.outcomes("P(y | do(x))", 5, method="sample-partial"),
    lambda m: m.score({"id": [1], "y": [True]}, "y", given="do(x)"),
    lambda m: m.compare("P(y | do(x))", samples=50, seed=0),
    lambda m: (
        m.with_variable("p := 0.5").with_variable("n ~ chance(p)").ask("P(y and n | do(x))", in_terms_of="p")
    ),
    lambda m: m.most_likely("do(x)", over="y"),
    lambda m: m.diagnose("y", "do(x)", tests=[]),
    lambda m: m.importance("y", "do(x)"),
    lambda m: m.draw("do(x)"),
    lambda m: m.ask("P(y supposing x)"),
    lambda m: m.ask("P(y supposing x | not x)"),
    lambda m: ponder.parse(m.to_text() + "\nchoose c in {a, b}\nmaximize y + (c = a)").decide("do(x)"),
]


@pytest.mark.parametrize("ask", ROUTES)
def test_every_route_answers_only_what_is_identified(bow, ask):
    with pytest.raises(NotIdentifiable, match="x ← u → y") as raised:
        ask(bow)
    assert raised.value.path == ["x", "u", "y"]
    assert ask(ponder.parse(FRONT + "; describe u with unseen: true")) is not None


def test_the_error_reaches_the_command_line_and_the_workbench(bow, tmp_path, capsys):
    bow.save(path := tmp_path / "bow.bif")
    assert main(["ask", str(path), "P(y | do(x))"]) == 2 and "x ← u → y" in capsys.readouterr().err
    body = json.loads(Reply.refusing(NotIdentifiable("no", path=["x", "u", "y"])).body)
    assert (body["type"], body["path"]) == ("NotIdentifiable", ["x", "u", "y"])


def test_an_identified_effect_is_what_the_data_say():
    cases, model = cases_of(BACK), learnt(BACK, prior=0, iterations=2000, tolerance=1e-10)
    answer = model.ask("P(y | do(x))", explain=True)
    assert answer.value == pytest.approx(
        sum(len(group) / len(cases) * group.y[group.x].mean() for _, group in cases.groupby("z")), abs=1e-3
    )
    assert "Σ P(z) × P(y | x, z)" in str(answer.derivation) and answer.derivation.check()
    assert list(model.marginals("do(x)")) == list(model.sample(1, "do(x)")) == ["z", "x", "y"]


@pytest.mark.parametrize("question", ["P(u | do(x))", "P(y | do(u))", "P(y | do(x), u)", "P(y supposing u)"])
def test_an_effect_that_involves_the_unseen_variable_is_refused(question):
    with pytest.raises(NotIdentifiable, match="involves u"):
        ponder.parse(FRONT + "; describe u with unseen: true").ask(question)


def test_an_unseen_variable_that_has_no_bearing_does_no_harm():
    model = ponder.parse(FRONT + "; describe u with unseen: true")
    assert model.ask("P(m | do(x), u)").value == pytest.approx(0.9)
    assert model.ask("P(m | do(x), u)").derivation.check()


def test_tables_that_were_held_fixed_are_taken_at_their_word():
    assert learnt(BOW, only=["x"]).ask("P(y | do(x))").value == pytest.approx(0.4)
    for only in (["y"], ["u"]):
        with pytest.raises(NotIdentifiable):
            learnt(BOW, only=only).ask("P(y | do(x))")
    assert learnt(BOW + "; w ~ chance(0.9 if y else 0.2)", only=["w"]).unseen == ()


def test_an_experiment_shows_the_effect_of_what_it_set():
    cases = cases_of(BOW, "do(x)")
    model = ponder.parse(ponder.parse(BOW).learn(cases[["y"]], given="do(x)", prior=0).to_text())
    assert model.ask("P(y | do(x))").value == pytest.approx(cases.y.mean(), abs=1e-4)
    with pytest.raises(NotIdentifiable, match="x = false, and there were none"):
        model.ask("P(y | do(not x))")


def test_a_family_that_no_data_showed_confounds_every_step():
    model = ponder.parse("""h[0] ~ chance(0.5); h[t] ~ chance(0.8 if h[t-1] else 0.3) for t in 1..inf
    x[t] ~ chance(0.8 if h[t] else 0.3) for t in 1..inf
    y[t] ~ chance(0.1 + 0.3 * x[t] + 0.4 * h[t]) for t in 1..inf""")
    with pytest.raises(NotIdentifiable) as raised:
        model.learn(cases_of(BOW)[["x", "y"]][:50], iterations=2).ask("P(y[30] | do(x[30]))")
    assert raised.value.path == ["x[30]", "h[30]", "y[30]"]


def test_an_unseen_cause_may_act_through_definitions():
    text = """u ~ uniform(1..4); a := u > 1; b := u > 2; x ~ chance(0.8 if a else 0.3)
    y ~ chance(0.1 + 0.3 * x + 0.5 * b)"""
    model = ponder.parse(text).learn(cases_of(text)[["x", "y"]], only=["x", "y"], iterations=3)
    with pytest.raises(NotIdentifiable, match="x ← a ← u → b → y"):
        model.ask("P(y | do(x))")


@pytest.mark.parametrize("prior", [0, 1])
def test_a_formula_needs_cases_in_each_of_its_rows(prior):
    model = learnt(BACK, "not (z and x)", prior=prior)
    with pytest.raises(NotIdentifiable, match="x = true and z = true"):
        model.ask("P(y | do(x))")
    assert 0 < model.ask("P(y | do(x), not z)").value < 1
    front = learnt(FRONT, "x or not m", prior=prior)
    with pytest.raises(NotIdentifiable, match="m = true and x = false"):
        front.ask("P(y | do(x))")
    assert 0 < front.ask("P(y | do(not x))").value < 1
    assert "gaps" in model.to_text() and "gaps" not in model.without_variable("z").to_text()


def test_each_case_is_scored_if_its_own_effect_is_identified(gappy):
    scores = gappy.score({"z": [False]}, "y", given="do(x)")
    assert scores["P(y=true)"] == pytest.approx([gappy.ask("P(y | do(x), not z)").value])
    with pytest.raises(NotIdentifiable, match="there were none"):
        gappy.score({"z": [False, True]}, "y", given="do(x)")


@pytest.mark.parametrize("shown", ["never with y", "once", "sometimes"])
def test_a_partly_blank_confounder_must_be_shown_in_each_row_that_matters(shown):
    cases = cases_of(BOW).astype(object)
    cases.loc[{"never with y": 1000, "once": 1, "sometimes": 150}[shown] :, "u"] = None
    if shown == "never with y":
        cases.loc[:1000, "y"] = None
    model = ponder.parse(ponder.parse(BOW).learn(cases, iterations=200).to_text())
    assert model.unseen == () and 0 < model.ask("P(y | x)").value < 1
    for question in ("P(y | do(x))", "P(y supposing x)"):
        if shown == "sometimes":
            assert model.ask(question).value == pytest.approx(0.4, abs=0.07)
        else:
            with pytest.raises(NotIdentifiable, match="there were none"):
                model.ask(question)
    assert "gaps" not in model.learn(cases_of(BOW)).to_text()


def test_the_value_of_information_must_be_determined():
    model = ponder.parse(f"{M_BIAS}; choose c in {{a, b}}; maximize y if c = a else 0.5")
    assert set(model.decide().value_of_information) == {"x", "y", "z"}
    assert {test.variable for test in model.diagnose("y").tests} == {"x", "z"}
    for ask in (lambda: model.decide().value_of_learning("v"), lambda: model.diagnose("y", tests=["v"])):
        with pytest.raises(NotIdentifiable, match="value of learning v"):
            ask()
    decision = model.decide("do(x)")  # z would open the path from x to y
    assert set(decision.value_of_information) == {"y"}
    with pytest.raises(NotIdentifiable, match="confounded"):
        decision.value_of_learning("z")


def test_an_adjustment_for_a_continuous_variable_is_an_integral():
    model = ponder.parse(
        "u ~ normal(0, 1) with unseen: true; z ~ normal(u, 1); x ~ normal(z, 1); y ~ normal(3 * x + u, 1)"
    )
    answer = model.ask("E(y | do(x = 1))", explain=True)
    assert answer.value == pytest.approx(3) and "p(z) × p(y | x = 1, z) dz" in str(answer.derivation)


def test_the_path_that_a_condition_opens_is_named_whole():
    with pytest.raises(NotIdentifiable, match="x ← u → z ← v → y"):
        ponder.parse(M_BIAS).ask("P(y | do(x), z)")


def test_the_general_formula_is_shown_with_its_numbers():
    text = " ".join(str(ponder.parse(NAPKIN).ask("P(y | do(x))", explain=True).derivation).split())
    worked = text[text.index("(0.31 ×") :].split(" = ")[0].split(" ≈ ")[0]
    assert eval(worked.replace("×", "*")) == pytest.approx(0.52, abs=1e-5)


@pytest.mark.parametrize("question", ["P(y | do(x))", "P(y | do(x)) - P(y | x)", "Var(y | do(x))"])
def test_the_checker_rejects_a_plain_derivation_of_an_effect_that_is_not_identified(question):
    for text, is_identified in ((BOW, False), (FRONT, True)):
        saved = ponder.parse(text).ask(question, explain=True).derivation.render("json")
        verdict = ponder.check(ponder.parse(f"{text}; describe u with unseen: true"), saved)
        assert bool(verdict) if is_identified else "does not identify" in verdict.reason


def test_the_checker_accepts_what_an_experiment_or_a_kept_table_shows():
    tried = ponder.parse(BOW).learn(cases_of(BOW, "do(x)")[["y"]], given="do(x)", iterations=3)
    for model in (tried, learnt(BOW, only=["x"])):
        assert model.ask("P(y | do(x))", explain=True).derivation.check()


def test_a_choice_is_an_intervention():
    text = """u ~ chance(0.4) with unseen: true; choose x in {yes, no}%s
    y ~ chance(0.3 - 0.1 * x + 0.5 * u); maximize y"""
    assert ponder.parse(text % "").decide().policy == {"x": "no"}
    assert ponder.parse(text % "").marginals("x, y")["u"][True] == pytest.approx(0.7)
    for ask in (ponder.Model.decide, lambda model: model.ask("P(y | x)")):
        with pytest.raises(NotIdentifiable):
            ask(ponder.parse(text % " knowing u"))


def test_counterfactuals_need_more_than_effects():
    for text in (BACK, FRONT):
        model, trusted = ponder.parse(text + "; describe u with unseen: true"), ponder.parse(text)
        assert model.ask("P(y supposing x | not x)") == trusted.ask("P(y supposing x | not x)")
    model = ponder.parse(
        "u ~ uniform(1..4) with unseen: true; x ~ chance(0.5); y ~ chance((u > 2) if x else (u > 1))"
    )
    with pytest.raises(NotIdentifiable, match="how y depends on u"):
        model.ask("P(y supposing x | not x, y)")


def random_model(rng, size):
    """The text, and the arrows and confounded pairs, of a model with random tables."""
    names = [f"v{number}" for number in range(size)]
    arrows = [pair for pair in combinations(names, 2) if rng.random() < 0.5]
    pairs = rng.sample(list(combinations(names, 2)), rng.randint(1, size - 1))
    lines = [f"u{at} ~ chance(0.{rng.randint(2, 8)}) with unseen: true" for at in range(len(pairs))]
    for name in names:
        parents = [a for a, b in arrows if b == name] + [f"u{at}" for at, p in enumerate(pairs) if name in p]
        rows = ", ".join(f"{row}: {rng.randint(1, 19)}/20" for row in range(2 ** len(parents)))
        index = " + ".join(f"{2**at} * {parent}" for at, parent in enumerate(parents)) or "0"
        lines.append(f"{name} ~ chance({{{rows}}}[{index}])")
    return "\n".join(lines), names, arrows, pairs


def by_pyagrum(names, arrows, pairs, outcome, causes):
    gum = pytest.importorskip("pyagrum")
    network = gum.fastBN(";".join([*names, *map("->".join, arrows)]))
    model = gum.CausalModel(network, [(f"u{at}", list(pair)) for at, pair in enumerate(pairs)], True)
    return gum.causalImpact(model, on=outcome, doing=set(causes))[1] is not None


def test_random_graphs_are_identified_as_pyagrum_has_it_and_their_formulas_check():
    rng, rules = random.Random(1), set()
    for _ in range(60):
        text, names, arrows, pairs = random_model(rng, 5)
        model, causes = ponder.parse(text), rng.sample(names[:-1], rng.randint(1, 2))
        given = [name for name in names[:-1] if name not in causes and rng.random() < 0.2]
        question = f"P({names[-1]} | {', '.join([f'do({cause})' for cause in causes] + given)})"
        try:
            derivation = model.ask(question, exact=True).derivation
        except NotIdentifiable as error:
            derivation = None
            assert all(name.startswith("u") for name in error.path[1::2])
        else:  # the checker works the formula out, and holds it against the model
            assert derivation.check().verdict == "proved" and str(derivation), question
        plain = ponder.parse(text.replace(" with unseen: true", "")).ask(question).derivation.render("json")
        assert bool(ponder.check(model, plain)) == bool(derivation), question
        rules.add(derivation and derivation.steps[0].rule.name)
        assert given or by_pyagrum(names, arrows, pairs, names[-1], causes) == bool(derivation), question
    assert rules >= {None, "identify.back_door", "identify.districts"}


def test_the_checker_rejects_forgeries():
    def verdict(text, saved_from, old="", new=""):
        saved = ponder.parse(saved_from).ask("P(y | do(x))", exact=True).derivation.render("json")
        assert old in saved
        return ponder.check(ponder.parse(text), saved.replace(old, new))

    back, front = (f"{text}; describe u with unseen: true" for text in (BACK, FRONT))
    assert verdict(back, back) and verdict(front, front) and verdict(NAPKIN, NAPKIN)
    assert "left open" in verdict(back, back, '["z"]', "[]").reason
    assert "no data showed u" in verdict(back, back, '["z"]', '["u"]').reason
    assert "should be" in verdict(back, back, '"3/5"', '"1/2"').reason
    assert "are confounded" in verdict(front.replace("0.9 if x", "0.9 if x or u"), front).reason
    assert "in other ways" in verdict(front.replace("0.3 * m", "0.3 * m + 0.1 * x"), front).reason
    assert "does not give" in verdict(NAPKIN, NAPKIN, '"given": ["w", "z"]', '"given": ["z"]').reason
    assert "does not identify" in verdict(NAPKIN.replace("0.3 * x", "0.3 * x + 0.1 * u"), NAPKIN).reason
