"""Ranges to `inf`: what is read, what is refused, and that the first steps are those of the cut-off text."""

import pickle
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

import ponder
from ponder.core.expressions import NOW, TRUE, At, Const, Is, Over, Var
from ponder.core.expressions.spellings import spelled
from ponder.errors import ModelError, PonderError, QuestionError
from ponder.language import parse_model, parse_question, process_of

RUIN = """
p := 0.4  # of a win
money[0] := 3
win[t] ~ chance(p) for t in 1..inf
money[t] := money[t-1] if money[t-1] in {0, 6} else money[t-1] + (1 if win[t] else -1) for t in 1..inf
stop := min(t for t in 0..inf if money[t] in {0, 6})
won := money[stop] = 6
"""
BASE = "x[0] ~ chance(1/2)\nbias ~ uniform({1/4, 3/4})\ny[t] ~ chance(1/3) for t in 1..inf\n"
REGULAR = {  # each with its first regular step and its look-back
    "x[t] ~ chance(bias if x[t-1] else 0.1) for t in 1..inf": (1, 1),
    "x[t+1] ~ chance(0.3 if x[t] else 0.6) for t in 0..inf": (1, 1),
    "x[t] ~ chance(0.2 if t > 4 else 0.5) for t in 1..inf": (5, 0),
    "x[t] ~ chance(0.2 if 2 * t >= 7 or t = 1 else 0.5) for t in 1..inf": (4, 0),
    "x[t] ~ chance(0.2 if t = 1 else 0.5 if x[t-2] else 0.1) for t in 1..inf": (2, 2),
    "x[t] ~ chance(0.2 if x[0] else 0.3) for t in 1..inf": (1, 0),
    "x[t] ~ chance(0.2 if y[3] else 0.3) for t in 1..inf": (4, 0),
    "x[2] := y[1]\nx[t] := y[t] xor x[t-1] for t in 1..inf if t not in {2}": (3, 1),
    "x[t] ~ chance(0.5) for t in 1..2\nx[t] := x[t-1] xor x[t-2] xor y[t] for t in 3..inf": (3, 2),
    "n[t] := count(y[s] for s in t-2..t) for t in 3..inf": (3, 2),
    "z[i,-1] ~ chance(1/i) for i in 1..2\nz[i,t] ~ noisy_or({z[3-i,t-1]: 0.5}, leak: 0.1) for i in 1..2, t in 0..inf": (1, 1),  # noqa: E501
    "n[0] := 0\nn[t] := n[t-1] + y[t] for t in 1..inf": (1, 1),
    "n[0] := 0\nn[1] := n[0] + y[1]\nn[t] := (n[t-1] + n[t-2] + y[t]) % 3 for t in 2..inf": (2, 2),
    "n[0] := 0\nu[t] ~ chance(1 - n[t-1]/3) for t in 1..inf\nn[t] := n[t-1] + u[t] for t in 1..inf": (1, 1),
    "n[0] := 0\nu[t] ~ chance(n[t-1]/3) for t in 1..inf\nn[t] := n[t-1] + 1 - 2*u[t] for t in 1..inf": (1, 1),
    "n[0] ~ uniform({9, 2})\nn[t] ~ binomial(2, 1/(1 + n[t-1])) for t in 1..inf": (1, 1),
    "a[0], b[0] ~ table({(v, true): 0.5, (u, false): 0.5})\na[t] ~ uniform({u, v, w}) for t in 1..inf\n"
    "b[t] := a[t-1] = u or b[t-1] for t in 1..inf": (1, 1),
    "a[t], b[t] ~ table({(true, true): 0.3, (false, true): 0.7}) for t in 1..inf": (1, 0),
}  # fmt: skip
IRREGULAR = {  # each with the text that the error points at, and a part of its message
    "x[t] ~ chance(1/t) for t in 1..inf": ("t) for", "depends on t"),
    "x[t] := x[floor(t/2)] for t in 1..inf": ("x[floor", "not a fixed number of steps"),
    "x[t] := t % 2 = 0 for t in 1..inf": ("= 0", "keeps changing"),
    "n[t] := count(y[s] for s in 1..t) for t in 1..inf": ("..t", "changes from step to step"),
    "x[t] := y[t+1] for t in 1..inf": ("y[t+1]", "later step"),
    "x[t] := x[t+1] for t in 1..inf\nz[t] := x[t] for t in 9..inf": ("x[t+1]", "later step"),
    "x[t] := x[t-2] for t in 1..inf": ("x[t-2]", "no variable x[-1]"),
    "x[t] ~ chance([0.1, 0.2][t]) for t in 1..inf": ("[0.1", "no bound"),
    "x[2*t] := y[t] for t in 1..inf": ("x[2*t]", "must be the step"),
    "x[t] := any(y[s] for s in 1..inf) for t in 1..inf": ("any", "whole run"),
    "s := min(t for t in 1..inf if y[t])\nz[t] := t > s for t in 1..inf": ("z[t]", "whole run"),
    "s := min(t for t in 1..inf if y[t])\nz ~ chance(1/s)": ("z ~", "only a definition"),
    "maximize count(y[t] for t in 1..inf)": ("maximize", "only a definition"),
    "observe y[t] for t in 1..inf": ("inf", "cannot be used here"),
    "n := count(y)": ("y)", "a member at every step"),
    "c[t] ~ deal(1..5) for t in 1..inf": ("deal", "every step"),
    "w[0] := \"a\"\nw[t] := \"b\" if w[t-1] = typo else \"a\" for t in 1..inf": ("typo", "no state typo"),
}  # fmt: skip


@pytest.mark.parametrize("rule", REGULAR)
def test_the_first_steps_are_those_of_the_text_with_an_end(rule):
    endless, cut = ponder.parse(BASE + rule), ponder.parse((BASE + rule).replace("inf", "8"))
    process, finite = endless.spec.process, process_of(cut.spec)
    assert (process.start, process.look_back) == REGULAR[rule]
    assert finite.last == 8 + ("x[t+1]" in rule)
    unrolled = endless.unrolled(8)
    unrolled.spec.edited()  # every table fits its parents
    names = [name for name in cut.variables if "9" not in name]
    for pair in zip(names, names[::-1]):
        ours, theirs = (model.posterior(pair, exact=True) for model in (unrolled, cut))
        assert +Counter(ours) == +Counter(theirs)


@pytest.mark.parametrize("rule", IRREGULAR)
def test_a_rule_that_does_not_repeat_is_refused_at_its_place(rule):
    with pytest.raises(ModelError) as caught:
        parse_model(BASE + rule)
    place, (there, cause) = caught.value.place, IRREGULAR[rule]
    assert cause in caught.value.message
    assert "@" not in str(caught.value)
    assert (BASE + rule).splitlines()[place.line - 1][place.column - 1 :].startswith(there)


def test_a_process_has_its_template_and_its_outcomes():
    spec = parse_model(RUIN, overrides={"p": Fraction(1, 4)})
    process = spec.process
    assert [v.name for v in (*process.initial, *process.past, *process.template)] == [
        *("money[0]", "money[@-1]", "win[@]", "money[@]")
    ]
    assert spec["money[0]"].states == spec["money[1000000]"].states == tuple(range(7))
    assert spec["money[1000000]"].parents == ("money[999999]", "win[1000000]")
    assert spec["win[77]"].cpd.fractions[0] == Fraction(1, 4)
    stop = Over("min", NOW, Const(0), None, Is("money[@]", (0, 6)))
    assert process.expanded(Is("won", (True,))).args[0] == At("money[@]", stop)
    assert (process.horizon(Var("money[50]"), Var("win[3]")), process.horizon(Var("won"))) == (50, None)
    assert parse_question("E(sum(money[t] for t in 1..stop))", spec).targets == (
        Over("sum", Var("money[@]"), Const(1), Var("stop"), TRUE),
    )


def test_states_that_only_later_steps_reach_can_be_named():
    rule = '"b" if s[t-1] = a else "c" if s[t-1] = b else "a" if s[t-1] = c else "never"'
    assert set(parse_model(f's[0] := "a"\ns[t] := {rule} for t in 1..inf')["s[1]"].states) == {*"abc"}


def test_values_that_keep_growing_are_not_listed():
    for rule in ("n[t] := n[t-1] + y[t]", "n[t] ~ binomial(2 * n[t-1], 0.5)", "n[t] := n[t-1] + 1"):
        (past,) = parse_model(f"{BASE}n[0] := 1\n{rule} for t in 1..inf").process.past
        assert (past.states, past.kind) == ((), "count")
    (past,) = parse_model("x[0] := 0\nx[t] ~ normal(0.9 * x[t-1], 1) for t in 1..inf").process.past
    assert past.kind == "real"


def test_a_finite_family_has_a_process_too():
    text = """
        n := 300
        rate[k] := k / 10 for k in 1..2
        rain[i,0] ~ chance(0.5) for i in 1..2
        rain[i,t] ~ chance(rate[i] if rain[i,t-1] else 0.3) for t in 1..n, i in 1..2
        seen[day] ~ chance(0.9 if rain[1,day] else 0.2) for day in 1..n
        total := count(seen)
        other ~ chance(0.5)
        observe seen[5]
    """
    process = process_of(parse_model(text, overrides={"n": 40}))
    assert (process.first, process.start, process.last) == (0, 1, 40)
    assert process.families == {"rain": ("rain[1,@]", "rain[2,@]"), "seen": ("seen[@]",)}
    assert [variable.name for variable in process.initial] == ["rain[1,0]", "rain[2,0]", "other"]
    with pytest.raises(ModelError, match="depends on t"):
        process_of(parse_model("x[t] ~ chance(1/t) for t in 1..9"))
    with pytest.raises(ModelError, match="no family"):
        process_of(parse_model("x ~ chance(0.5)"))


@pytest.mark.parametrize(
    "text",
    [
        "P(money[1000000] = 6 | do(win[500] = true))",
        "P(any(money[t] = 6 for t in 0..inf))",
        "P(money[stop - 1] = 5 | stop < inf, won)",
        "E(count(money[t] = 3 and win[t+1] for t in 0..inf if t > 3))",
        "E(mean(money[t] for t in stop + 1..inf))",
    ],
)
def test_a_question_prints_as_it_was_typed(text):
    question = parse_question(text, parse_model(RUIN))
    assert str(question) == text
    assert pickle.loads(pickle.dumps(question)) == question


def test_the_step_is_not_printed_as_a_state_of_the_same_name():
    spec = parse_model("flip[k] ~ uniform({h, t}) for k in 1..inf")
    question = parse_question(text := "E(min(k for k in 2..inf if flip[k] = h and flip[k-1] = t))", spec)
    assert parse_question(str(question), spec) == question
    assert spelled(question) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("P(any(win[t-1] for t in 1..inf))", r"no variable win\[0\]"),
        ("P(win[0])", r"win\[1\] and on"),
        ("P(any(all(win[s] for s in t..inf) for t in 1..inf))", "within another"),
        ("P(`win[@]`)", "no variable"),
    ],
)
def test_questions_that_mean_nothing(text, cause):
    with pytest.raises(QuestionError, match=cause):
        parse_question(text, parse_model(RUIN))


def test_inf_is_still_a_name_like_any_other():
    assert ponder.parse("inf := 2\nx[t] ~ chance(0.5) for t in 1..inf").variables == ("x[1]", "x[2]")
    assert len(ponder.parse("x[inf,t] ~ chance(0.5) for inf in 1..2, t in 1..inf").variables) == 3
    assert ponder.parse(f"{BASE}wait ~ density(exp(-wait), 0, inf)").spec.process


def test_a_model_without_end_is_listed_saved_and_pickled_whole():
    model = ponder.parse(RUIN, p=0.25)
    assert model.variables == ("money[0]", "money[t-1]", "win[t]", "money[t]", "stop", "won")
    assert model.parents("money[t]") == ("money[t-1]", "win[t]")
    assert model.info().joint_parameters is None
    assert "money[t-1]" in model.draw().svg
    assert model.to_text() == RUIN.replace("0.4", "0.25")
    for copy in (ponder.parse(model.to_text()), pickle.loads(pickle.dumps(model))):
        assert copy.unrolled(3).ask("P(money[3] = 6)", exact=True).fraction == Fraction(1, 64)
    assert "last" in model.with_variable("last := money[stop - 1]").variables
    with pytest.raises(ModelError, match="goes on past step 3"):
        ponder.parse(f"{RUIN}observe won").unrolled(3)


@pytest.mark.parametrize(
    "job",
    [
        lambda model: model.marginals(),
        lambda model: model.sample(1),
        lambda model: model.most_likely(),
        lambda model: model.score([{"win[1]": True}], "win[2]"),
        lambda model: model.draw("win[1]"),
        lambda model: model.to_text("bif"),
        lambda model: model.with_table("win[1]", [0.5, 0.5]),
        lambda model: model.renamed("win", "luck"),
        lambda model: model.diff(model),
        lambda model: model.compare("P(won)"),
        lambda model: model.importance("money[1] = 2"),
    ],
)
def test_no_job_takes_the_first_steps_for_the_whole(job):
    with pytest.raises(ModelError, match="range to inf"):
        job(ponder.parse(RUIN))


LEAVES = 't; t-1; x[t-1]; y[t]; z[t-1]; z[t]; y[2]; y; bias; inf; stop; y[stop]; 0; 1; 2; true; "a"; a'
FORMS = """
$ and $; not $; $ = $; $ < $; $ in {$, $}; $ + $; $ * $; $ / $; $ % 2; $ if $ else $; y[$]; z[$]; [$, $][$];
{0: $, 1: $}[$]; min($, $); count($ for s in $..$); any($ for t in 1..inf); sum($ for t in $..$ if $);
$ in $..$; min(t for t in 1..inf if $); mean($ for i in 1..2, t in 1..inf);
size({$, $}); max($ for t in 2..inf)
"""
LINES = """
z[t] := $ for t in 1..inf; z[t] ~ chance($) for t in 1..inf; z[t] ~ uniform({$, $}) for t in 1..inf;
z[t] := 1 for t in $..inf if $; z[$] ~ normal($, 1) for t in 1..inf; w := $; w ~ chance($); observe $;
P($ | $); E($); maximize $; w[t,i] ~ binomial($, 0.5) for t in 1..inf, i in $..$
"""


def test_nothing_but_a_ponder_error_comes_of_any_text():
    rng, read = random.Random(0), 0

    def filled(forms, depth):
        first, *others = rng.choice(forms.split(";")).strip().split("$")
        parts = (filled(FORMS if rng.random() < depth / 4 else LEAVES, depth - 1) for _ in others)
        return first + "".join(f"({part}){rest}" for part, rest in zip(parts, others))

    for _ in range(400):
        line = filled(LINES, 2)
        text = (
            f"{BASE}x[t] := y[t] for t in 1..inf\nz[0] := 0\nstop := min(t for t in 1..inf if y[t])\n{line}"
        )
        try:
            spec = parse_model(text)
        except PonderError as error:
            assert error.place and "@" not in str(error), line
            continue
        read += 1
        replace(spec.unrolled(6), observations=()).edited()
        for question in (parse_question(each, spec) for each in spec.questions):
            assert str(parse_question(str(question), spec)) == str(question), line
    assert read > 20


def test_fixed_steps_of_a_process_can_be_judged_independent():
    model = ponder.load("umbrella")
    assert model.independent("rain[1]", "rain[9]", given="rain[5]")
    assert not model.independent("rain[1]", "rain[9]", given="umbrella[5]")


def test_any_command_can_take_the_first_steps(run_ponder):
    assert "--steps 50" in run_ponder("marginals", "umbrella").err
    shown = run_ponder("marginals", "umbrella", "--steps", "2", "--given", "umbrella[1]").out
    assert "0.818182" in shown and "rain[2]" in shown and "rain[3]" not in shown
