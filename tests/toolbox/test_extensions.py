"""A method and a format are each one file and one registration."""

import json

import pytest

import ponder
from ponder.checker.audit import RULES
from ponder.checker.objections import require
from ponder.core.expressions import Question, conjoin, disjoin
from ponder.render import FORMATS, OutputFormat
from ponder.toolbox.registry import METHODS, Method
from ponder.web.jobs.models import start
from tests.toolbox.helpers import rules

MODEL = (
    "a ~ choice({x: 0.1, y: 0.2, z: 0.7})\nb ~ chance(0.9 if a = x else 0.3)\nc ~ chance(0.5 if b else 0.1)"
)
EITHER = "P((a = x and c) or a = y)"


def check_additivity(step, audit):
    events, premise = audit.propositions(step.field("events", list)), step.question.premise
    require(step.question.targets == (disjoin(events),), "the events are not those of the conclusion")
    require(audit.never(conjoin(events), premise), "the events overlap")
    audit.expect_goals(step, [Question("probability", (event,), premise) for event in events])
    audit.follows(step, lambda one, other: one + other)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setitem(METHODS, "exclusive", Method(("tests.toolbox.toy_method",), efforts={"small": 1}))
    monkeypatch.setitem(RULES, "exclusive.sum", check_additivity)
    return ponder.parse(MODEL)


def test_the_search_finds_a_new_method_and_the_checker_proves_it(model):
    answer = model.ask(EITHER, explain=True, exact=True)
    assert rules(answer)[0] == "exclusive.sum"
    assert str(answer.fraction) == "123/500"
    assert answer.derivation.check().verdict == "proved"
    assert json.loads(answer.derivation.render("json"))["steps"][0]["witness"] == {
        "events": ["a = x and c", "a = y"]
    }
    assert all("cannot both hold." in answer.derivation.render(format) for format in FORMATS)


def test_a_new_method_can_be_named_and_compared(model, run_ponder, tmp_path):
    (path := tmp_path / "model.prob").write_text(MODEL)
    assert "1. Additivity" in run_ponder("ask", path, EITHER, "--method", "exclusive", "--explain").out
    assert model.compare(EITHER, samples=10)["exclusive"].value == pytest.approx(0.246)
    assert "not one of two exclusive events" in model.compare("P(b or c)", samples=10)["exclusive"].reason
    assert "exclusive" in start(None)["methods"]


def test_a_method_pools_the_moves_of_its_files(model, monkeypatch):
    files = (".methods.ratio", "tests.toolbox.toy_method")
    monkeypatch.setitem(METHODS, "exclusive", Method(files))
    assert rules(model.ask(EITHER, method="exclusive"))[0] == "exclusive.sum"
    assert model.ask("P(b | c)", method="exclusive").derivation.methods[0] == "ratio"
    assert "exclusive.sum" not in rules(model.ask(EITHER, explain=True))
    with pytest.raises(ponder.NotApplicable, match="no premise"):
        model.ask("P(b)", method="exclusive")


def test_a_new_format_serves_the_library_and_the_command_line(monkeypatch, run_ponder):
    monkeypatch.setitem(FORMATS, "org", OutputFormat("tests.toolbox.toy_format", is_whole_file=True))
    question = "P(meningitis | stiff_neck)"
    text = ponder.load("meningitis").ask(question, explain=True).derivation.render("org")
    assert text.startswith(f"#+TITLE: {question} = 0.0008\n* Bayes' rule\n")
    assert "= 0.8·0.0001 / 0.1 =" in text
    assert run_ponder("ask", "meningitis", question, "--format", "org").out == text + "\n"
    assert "one document" in run_ponder("ask", "meningitis", question, question, "--format", "org").err
    assert run_ponder("decide", "oil", "--format", "org").out.startswith("#+TITLE: EU()")
