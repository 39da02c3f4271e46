"""The workbench shows comparisons and conditional tables."""

from tests.web.pages import ask, expect, state, upload

MODEL = "sky ~ choice({sun: 0.5, rain: 0.5, snow: 0})\nwet ~ chance(0.2 if sky = sun else 0.6)"


def test_a_table_a_comparison_and_a_variance_are_shown_and_checked(page):
    upload(page, "sky.prob", MODEL)
    expect(state(page, "wet")).to_contain_text("40.0%")
    ask(page, "P(wet | sky)")
    expect(page.locator("#answer table.comparison td")).to_have_text(
        ["sun", "0.2", "rain", "0.6", "snow", "impossible"]
    )
    expect(page.locator("#answer .badge")).to_have_text("Checker: proved")
    for question, shown in [("P(wet | sky = rain) > P(wet)", "true"), ("Var(wet)", "0.24")]:
        ask(page, question)
        expect(page.locator("#answer .value")).to_have_text(shown)
        expect(page.locator("#answer .badge")).to_have_text("Checker: proved")


def test_functions_are_completed(page):
    page.click("#tab-question")
    page.fill("#question-box textarea", "")
    for typed in ("Va", "lu"):
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
    expect(page.locator("#question-box textarea")).to_have_value("Var(lung")
