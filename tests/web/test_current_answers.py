"""What the workbench shows belongs to what is on screen, or says that it does not."""

import re

import pytest

import ponder
from tests.web.pages import (
    add_finding,
    ask,
    download,
    draw_new_rock,
    draw_ring,
    expect,
    pick,
    pond_pixel,
    state,
    text_box,
    upload,
    write,
)

POND = "rock := {rock}\nblue ~ uniform(rock)\ngold ~ uniform(rock)\n{question}\n"


def test_nothing_is_answered_or_downloaded_from_an_earlier_text(page):
    write(page, "a ~ chance(0.3)")
    expect(state(page, "a")).to_contain_text("30.0%")
    ask(page, "P(a)")
    expect(page.locator("#answer .badge")).to_have_text("Checker: proved")
    write(page, "a ~ chanse(0.6)")
    ask(page, "P(a)")
    expect(page.locator("#answer")).to_contain_text("The model has an error in line 1")
    expect(page.locator("#drawing-remarks")).to_contain_text("earlier text")
    expect(state(page, "a")).not_to_contain_text("%")
    write(page, "a ~ chance(0.6)")
    assert ponder.load(download(page, "bif")).ask("a").value == pytest.approx(0.6)
    page.click("#tab-question")
    expect(page.locator("#answer .value")).to_have_text("0.6")


def test_sampled_bars_say_so_in_every_view(page):
    normals = "x ~ normal(0, 1)\ny ~ normal(x * x, 1)\nz ~ normal(y * x, 1)\n"
    write(page, normals + "rare := z * y * x > 1e9\nwave := sin(z * y) > 0.2\ncoin ~ chance(0.3)")
    expect(state(page, "rare")).to_have_text("true≈<0.1%")
    expect(state(page, "wave")).to_have_text(re.compile(r"true≈3\d\.\d%"))
    expect(state(page, "coin")).to_have_text("true30.0%")
    for view in ("model", "question"):
        page.click(f"#tab-{view}")
        expect(page.locator("#drawing-remarks")).to_contain_text("estimates from samples")
    page.click("#tab-model")
    assert "≈&lt;0.1%" in download(page, "svg").read_text()


def test_a_question_is_no_step_in_the_evidence(page):
    state(page, "xray").click()
    expect(page.locator("#movers")).to_contain_text("5.5% → 48.9%")
    ask(page, "P(lung | smoke, dysp)")
    expect(state(page, "lung")).to_contain_text("72.4%")
    page.click("#tab-network")
    expect(state(page, "lung")).to_contain_text("48.9%")
    expect(page.locator("#movers")).to_contain_text("5.5% → 48.9%")
    expect(page.locator("#movers")).to_contain_text("By adding xray = yes")


def test_corners_stay_exact_between_the_drawing_and_the_text(page):
    draw_new_rock(page, (1, 1), (9, 1), (9, 3), (1, 3))
    page.get_by_role("button", name="Draw rock").click()
    draw_ring(page, (3, 2), (7, 2), (5, 5))
    answer = page.locator("#pond-answer:not(.stale)")
    expect(answer).to_contain_text("= 1/2vertical mirror")
    page.click("#pond-to-model")
    expect(text_box(page)).to_have_value(re.compile("union"))
    text_box(page).fill("# mine\n" + text_box(page).input_value())
    page.click("#tab-pond")
    expect(answer).to_contain_text("= 1/2vertical mirror")
    expect(page.get_by_label("Corner at 11/3, 3")).to_be_visible()
    page.mouse.move(*pond_pixel(page, 5, 4))  # the frame is now centred on the rock
    page.mouse.down()
    page.mouse.move(*pond_pixel(page, 5.5, 5), steps=4)
    page.mouse.up()
    expect(text_box(page)).to_have_value(re.compile(r"# mine.*\(25/6, 4\)", re.DOTALL))
    expect(answer).to_contain_text("= 1/2vertical mirror")
    page.keyboard.press("Control+z")
    expect(page.get_by_label("Corner at 11/3, 3")).to_be_visible()


def test_a_drag_answers_the_whole_text_and_changes_it_once(page):
    rock = "polygon((1, 1), (9, 1), (9, 9), (1, 9))"
    text = POND.format(rock=rock, question="observe gold.x > 5\nP(blue.x < 5)")
    upload(page, "mine.prob", text)
    fraction = page.locator("#pond-answer:not(.stale) .fraction")
    expect(fraction).to_have_text("= 1/2")
    page.mouse.move(*pond_pixel(page, 9, 9))
    page.mouse.down()
    page.mouse.move(*pond_pixel(page, 5, 5), steps=4)
    expect(fraction).to_have_text("= 3/4")
    expect(text_box(page)).to_have_value(text)
    page.context.set_offline(True)
    page.mouse.up()
    expect(text_box(page)).to_have_value(text.replace("(9, 9)", "(5, 5)"))
    page.keyboard.press("Control+z")
    expect(page).to_have_title("mine.prob · Ponder")


def test_the_page_and_the_api_write_a_pond_alike(page):
    corners = [[1, 1], [9.5, 1], ["17/3", 9]]
    rings = [{"points": corners, "hole": hole} for hole in (False, False)]
    rings += [{"points": [[5, 2], [6, 2], [5, 3]], "hole": hole} for hole in (True, True, False)]
    scene = {"rings": rings, "gold": [4, 2], "premise": "north", "conclusion": "west"}
    written = page.request.post(page.url + "api/pond", data=scene).json()["text"]
    template = POND.format(rock="|rock|", question="\n|question|").split("|")
    script = "async (scene) => (await import('./js/pond/text.js')).pondText(scene)"
    assert page.evaluate(script, scene | {"template": template}) == written


def test_a_typed_finding_that_an_edit_breaks_can_be_cleared_beside_the_text(page):
    add_finding(page, "tub or lung")
    write(page, "a ~ chance(0.25)")
    expect(page.locator("#model-status")).to_contain_text("in the finding tub or lung")
    page.get_by_text("Clear the evidence").click()
    expect(state(page, "a")).to_contain_text("25.0%")


def test_a_busy_server_is_no_error_in_the_text(page):
    busy = {"error": "too many requests are waiting", "type": "Busy"}
    page.route("**/models?*", lambda route: route.fulfill(status=503, json=busy), times=1)
    write(page, "a ~ chance(0.25)")
    expect(page.locator("#model-status")).to_contain_text("Not checked")
    page.get_by_text("Check again").click()
    expect(state(page, "a")).to_contain_text("25.0%")


def test_the_pond_and_the_list_follow_the_open_model(page):
    question = "P(blue west of gold | blue north of gold)"
    upload(page, "mine.prob", POND.format(rock="polygon((1, 1), (9, 1), (1, 9))", question=question))
    fraction = page.locator("#pond-answer .fraction")
    expect(fraction).to_have_text("= 2/3")
    page.select_option("#pond-premise", "south")
    expect(fraction).to_have_text("= 1/3")
    page.reload()
    expect(page.locator("#pond-answer .asked")).to_have_text(question.replace("north", "south"))
    expect(page.locator("#pond-conclusion")).to_have_value("west")
    pick(page, "which-rock")
    expect(fraction).to_have_text("= 13/24")
    expect(page.locator("#pond-overlay .handle")).to_have_count(0)
    upload(page, "broken.bif", "network x {}\nvariable a {")
    expect(page.locator("#banner")).to_be_visible()
    expect(page.locator("#picker :checked")).to_have_text("which-rock")
    page.route("**/examples/dentist", lambda route: None)  # held for ever
    pick(page, "dentist")
    expect(page.locator("#pond-answer, #sheet")).to_have_text(["", ""])
    pick(page, "asia")
    expect(state(page, "lung")).to_contain_text("5.5%")
    expect(page.locator("#picker :checked")).to_have_text("asia")


def test_a_model_without_answers_has_errors_and_a_lost_server_is_not_one(page):
    status = page.locator("#model-status")
    for text, words in [
        ("x ~ uniform(0, 1)\ny ~ chance(2 * x)", "chance cannot have p = 2"),
        ("a ~ chance(0.5)\nobserve a\nobserve not a", "cannot hold together"),
        ("x ~ uniform(0, 1)\ny ~ normal(0, x - 0.5)", "normal cannot have sd"),
    ]:
        write(page, text)
        expect(status.locator(".problem")).to_contain_text(words)
        expect(status).not_to_contain_text("no errors")
    page.context.set_offline(True)
    write(page, "a ~ chance(0.25)")
    expect(status).to_contain_text("Not checked")
    expect(status.locator(".problem")).to_have_count(0)
    page.context.set_offline(False)
    expect(state(page, "a")).to_contain_text("25.0%")
    expect(status).to_contain_text("no errors")
    expect(page.locator("#offline")).to_be_hidden()


def test_an_answer_is_that_of_the_question_in_the_box(page):
    ask(page, "P(lung | smoke)")
    expect(page.locator("#answer .value")).to_have_text("0.1")
    page.fill("#question-box textarea", "P(bronc | smoke)")
    expect(page.locator("#answer")).to_have_class("stale faded")
    page.check("#exact")
    expect(page.locator("#answer:not(.stale) .fraction")).to_have_text("= 3/5")
    ask(page, "distribution(tub, lung | xray)")
    expect(page.locator("#answer .asked")).to_have_text("distribution(tub, lung | xray = yes)")


def test_a_model_chosen_while_the_server_is_away_opens_when_it_is_back(page):
    page.context.set_offline(True)
    pick(page, "two-squares")
    expect(page.locator("#evidence-status")).to_contain_text("does not answer")
    expect(page.locator("#sheet")).to_be_empty()
    page.context.set_offline(False)
    expect(page.locator("#pond-answer .fraction")).to_have_text("= 3/4")
