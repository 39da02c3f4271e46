"""The course, downloads of a derivation, and each kind of question and model on the page."""

import shutil
import subprocess

import pytest

from tests.conftest import missing
from tests.web.pages import add_finding, ask, download, expect, node, pick, state, upload, write

RUIN = """p := 0.4
money[0] := 3
win[t] ~ chance(p) for t in 1..inf
money[t] := money[t-1] if money[t-1] in {0, 6} else money[t-1] + (1 if win[t] else -1) for t in 1..inf
stop := min(t for t in 0..inf if money[t] in {0, 6})
"""
CONFOUNDED = """u ~ chance(0.5) with unseen: true
x ~ chance(0.8 if u else 0.3)
y ~ chance(0.9 if x and u else 0.2)
z ~ chance(0.5)
"""


def open_problem(page, words):
    page.click("#show-course")
    page.fill("#course-search", words)
    page.locator("#problems button").first.click()


def saver(page, words):
    return page.locator("#answer").get_by_role("button", name=words, exact=True)


def saved(page, words, folder):
    with page.expect_download() as started:
        saver(page, words).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def answered(page, question, words):
    ask(page, question)
    expect(page.locator("#answer:not(.stale)")).to_contain_text(words)


def test_a_problem_is_found_by_topic_or_words_and_opens_answered(page):
    page.click("#show-course")
    page.locator("#topics button", has_text="Bayes' rule").click()
    expect(page.locator("#problems h2")).to_have_text(["Bayes' rule"])
    page.locator("#problems button", has_text="The cab at night").click()
    expect(page.locator("#statement")).to_contain_text("15% of the cabs are blue")
    expect(page.locator("#answer")).to_contain_text("Checker: proved")
    expect(page.locator("#answer .value")).to_have_text("0.413793")
    state(page, "cab", 1).click()
    expect(page.locator("#answer .value")).to_have_text("0")
    open_problem(page, "de mere")
    expect(page.locator("#answer .value")).to_have_text("0.491404")
    open_problem(page, "cab night")
    page.reload()
    expect(page.locator("#answer .value")).to_have_text("0.413793")
    write(page, "cab ~ chance(0.5)")
    expect(page.locator("#statement")).to_be_empty()


def test_a_derivation_is_downloaded_in_every_format_and_never_when_out_of_date(page, tmp_path, run_ponder):
    open_problem(page, "two friends meet")
    files = {words: saved(page, words, tmp_path) for words in ("Markdown", "LaTeX", "HTML", "JSON")}
    assert files["Markdown"].name == "Two friends meet derivation.md"
    assert "two triangles with legs" in files["Markdown"].read_text("utf-8")
    assert files["HTML"].read_text("utf-8").lower().startswith("<!doctype html>")
    page.fill("#question-box textarea", "P(a < 15)")
    saver(page, "JSON").click()
    expect(page.locator("#banner")).to_contain_text("out of date")
    page.click("#ask")
    expect(page.locator("#answer .value")).to_have_text("0.25")
    assert "a < 15" in saved(page, "HTML", tmp_path).read_text("utf-8").replace("&lt;", "<")
    page.click("#tab-model")
    model = shutil.copy(download(page, "prob"), tmp_path / "meet.prob")
    outcome = run_ponder("check", model, files["JSON"])
    assert outcome.status == 0 and "proved" in outcome.out
    pdflatex = shutil.which("pdflatex") or missing("pdflatex is not installed")
    subprocess.run([pdflatex, "-halt-on-error", files["LaTeX"].name], cwd=tmp_path, check=True, input=b"")


def test_a_model_without_end_shows_its_first_steps_under_any_evidence(page):
    upload(page, "ruin.prob", RUIN)
    expect(state(page, "money[2]", 5)).to_contain_text("16.0%")
    state(page, "win[1]").click()
    expect(state(page, "money[2]", 5)).to_contain_text("40.0%")
    page.click("#clear-evidence")
    add_finding(page, "money[stop] = 6")
    expect(state(page, "win[1]")).to_contain_text("68.4%")  # 0.4 h(4) / h(3) = 13/19
    page.click("#clear-evidence")
    answered(page, "E(count(money[t] = 0 for t in 0..inf))", "∞")
    ask(page, "P(money[stop] = 6)")
    page.fill("#symbols", "p")
    page.keyboard.press("Enter")
    expect(page.locator("#answer .formula")).to_contain_text("p^3")
    expect(page.locator("#answer .value")).to_have_text("0.228571")


def test_questions_about_causes_show_an_answer_or_what_is_left_open(page):
    pick(page, "firing-squad")
    answered(page, "P(not dead supposing not a_fires | dead)", "0.0625")
    expect(state(page, "order")).to_contain_text("93.8%")
    answered(page, "P(nervous | dead supposing not a_fires)", "0.1")
    expect(state(page, "order")).to_contain_text("60.0%")
    pick(page, "asia")
    answered(page, "P(lung supposing not smoke | smoke, lung)", "From 0 to 0.1")
    upload(page, "bow.prob", CONFOUNDED)
    expect(node(page, "z")).to_be_visible()
    answered(page, "P(y | do(x))", "x ← u → y")
    expect(page.locator("#sheet .node.ignored")).to_have_attribute("data-name", "z")


def test_a_fault_tree_ranks_its_causes(page):
    pick(page, "cooling")
    page.click("#importance")
    expect(page.locator("#report-body tr:has(td)").first).to_contain_text("pump_b")


def test_states_come_and_go_and_typed_rows_wait_for_their_model(page):
    page.click("#tab-edit")
    node(page, "smoke").locator(".head").click()
    page.get_by_label("New state").fill("quit")
    page.keyboard.press("Enter")
    expect(state(page, "smoke", 2)).to_contain_text("0%")
    expect(page.get_by_label("New state")).to_be_focused()
    page.get_by_label("quit", exact=True).fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".grid tr.unsound")).to_have_count(1)
    pick(page, "weather")
    pick(page, "asia edited")
    node(page, "smoke").locator(".head").click()
    page.get_by_role("button", name="Normalise").click()
    expect(state(page, "smoke", 2)).to_contain_text("50.0%")
    page.get_by_label("Remove the state no").click()
    expect(state(page, "smoke", 1)).to_contain_text("66.7%")


@pytest.mark.parametrize(
    ("row", "advice", "follow"),
    [
        ("Red,3", "Ignore letter case", lambda page: page.get_by_label("Letter case").select_option("false")),
        ("red,3x", "under Blanks", lambda page: page.get_by_label("Marks of a blank").fill("3x")),
        ("colour,size", "Every row is a case", None),
    ],
)
def test_advice_on_a_data_set_names_the_pages_own_controls(page, row, advice, follow):
    rows = [f"{('red', 'blue', 'green')[n % 3]},{n * 1.5}" for n in range(40)]
    upload(page, "cases.csv", "\n".join(["colour,size", *rows[:20], row, *rows[20:]]))
    page.get_by_role("button", name="Learn a network").click()
    expect(page.locator("#learning .problem")).to_contain_text(advice)
    assert "--" not in page.locator("#learning").inner_text()
    if follow:
        follow(page)
        page.get_by_role("button", name="Learn a network").click()
        expect(page.locator("#learning")).to_contain_text("The learnt network is now open.")
        expect(page.locator("#learning")).not_to_contain_text("in Python")
