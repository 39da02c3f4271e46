import json
import re
import shutil
import subprocess
import sys

import pytest

import ponder
from ponder.render import derivation_formats
from tests.conftest import missing
from tests.toolbox.helpers import DICE, WUMPUS, Page, dice, every_answer

NAME = r"<img src=x onerror=1> $\input{/x}% *é_[中](u) | &#" + "\x1b[31m"
STATE = "</td><script>\\end{document}~^"


@pytest.fixture(scope="module")
def awkward():
    name, state = NAME.replace("\\", "\\\\"), STATE.replace("\\", "\\\\")
    model = ponder.parse(
        f'`{name}` ~ choice({{"{state}": 0.5, "[b]": 0.5}})\n'
        f'c ~ chance(0.5)\nb ~ chance(0.9 if c and `{name}` = "[b]" else 0.2)\nidle ~ chance(0.1)'
    )
    questions = [f'P(`{name}` = "{state}" | b, idle)', f"P(`{name}` | b)", f'P(`{name}` = "[b]")']
    return [answer.derivation for question in questions for answer in every_answer(model, question)]


def test_names_stay_text(awkward):
    from markdown_it import MarkdownIt

    for derivation in awkward:
        markdown = MarkdownIt("commonmark").enable("table").render(derivation.render("markdown"))
        for page in (Page(derivation.render("html")), Page(markdown)):
            assert not {"img", "script", "a", "em", "code"} & set(page.tags)
            assert "<img src=x onerror=1> $" in page.text
        assert "\x1b" not in derivation.render("text") + derivation.render("json")
        assert derivation.check().ok


def test_latex_compiles(awkward, tmp_path):
    pdflatex = shutil.which("pdflatex") or missing("pdflatex is not installed")
    coins = ponder.parse("coin[i] ~ chance(0.5) for i in 1..300")
    derivations = [
        *awkward,
        *(answer.derivation for answer in every_answer(ponder.load("wumpus"), WUMPUS)),
        *(answer.derivation for answer in every_answer(dice(), DICE)),
        coins.ask("P(count(coin[i] for i in 1..300) > 7)", exact=True).derivation,
        ponder.load("two-squares").ask("P(blue east of gold | blue north of gold)", explain=True).derivation,
        ponder.load("oil").decide().derivation,
    ]
    documents = [each.render("latex", detail) for each in derivations for detail in (False, True)]
    preamble, *_ = documents[0].partition(r"\begin{document}")
    bodies = [re.search(r"(?s)\\begin\{document\}(.*)\\end\{document\}\n$", each)[1] for each in documents]
    (tmp_path / "all.tex").write_text(
        rf"{preamble}\begin{{document}}{''.join(bodies)}\end{{document}}", "ascii"
    )
    run = subprocess.run([pdflatex, "-halt-on-error", "all"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout[-1000:]


def test_html_stands_alone_and_folds():
    answer = ponder.load("wumpus").ask(WUMPUS, explain=True)
    page = Page(answer.derivation.render("html"))
    assert page.tags.count("details") >= 4
    assert not page.attributes & {"src", "href", "style"}
    assert answer.derivation.fragment() in answer._repr_html_()


def test_json_has_the_fixed_fields():
    document = json.loads(ponder.load("wumpus").ask(WUMPUS, explain=True).derivation.render("json"))
    assert (document["version"], document["question"], document["value"]) == (1, WUMPUS, "9/29")
    assert all(
        isinstance(step[key], str) for step in document["steps"] for key in ("method", "claim", "value")
    )


def test_long_tables_are_cut_unless_detail_is_asked_for():
    derivation = dice(6, 3).ask("E(100 * die[1] + 10 * die[2] + die[3])", method="enumerate").derivation
    assert "… 200 more" in derivation.render()
    assert len(derivation.render(detail=True).splitlines()) > 216


def test_an_unknown_format_is_refused():
    with pytest.raises(ponder.QuestionError, match=", ".join(derivation_formats())):
        dice().ask(DICE).derivation.render("pdf")


def test_a_plain_question_imports_nothing_of_the_toolbox():
    code = "import ponder, sys; ponder.load('dentist').ask('cavity | catch'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not re.search(r"ponder\.(toolbox|checker|core\.derivations|render\.)|scipy", modules)


def test_a_normalised_distribution_keeps_the_rest_of_the_premise():
    asia = ponder.load("asia")
    bayes, ratio = (
        " ".join(asia.ask("distribution(lung | smoke, xray)", method=method).derivation.render().split())
        for method in ("bayes", "ratio")
    )
    assert "P(xray = yes | lung, smoke = yes)" in bayes
    assert "P(hypothesis, smoke = yes, xray = yes)" in ratio
