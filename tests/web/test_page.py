"""The workbench, used in Chromium."""

import re
from pathlib import Path

import pytest

import ponder
from tests.web.pages import (
    add_finding,
    ask,
    chips,
    expect,
    node,
    pick,
    pond_pixel,
    state,
    text_box,
    upload,
    write,
)


def test_clicks_observe_rule_out_and_take_back(page):
    state(page, "xray").click()
    expect(state(page, "lung")).to_contain_text("48.9%")
    expect(page.locator("#movers")).to_contain_text("5.5% → 48.9%")
    state(page, "smoke", 1).click(button="right")
    expect(state(page, "lung")).to_contain_text("64.6%")
    state(page, "xray").click()
    expect(state(page, "lung")).to_contain_text("10.0%")
    page.get_by_label("Add a finding").fill("tub or lung")
    page.keyboard.press("Enter")
    expect(state(page, "either")).to_contain_text("100%")


def test_a_number_is_observed_as_its_bin(page):
    depth = "depth ~ conditional({low, high}, rows: [0.5, 0.5]) with levels: [0, 2, 10]"
    upload(page, "pond.prob", f"{depth}\nnewts ~ chance(0.1 if depth = low else 0.6)")
    node(page, "depth").locator(".head").click()
    for number, chance in (("3.5", "60.0%"), ("1", "10.0%")):
        page.get_by_label("A number for depth").fill(number)
        page.keyboard.press("Enter")
        expect(state(page, "newts")).to_contain_text(chance)
    page.get_by_label("A number for depth").fill("11")
    page.keyboard.press("Enter")
    expect(page.locator("#inspector")).to_contain_text("11 lies in no single bin")


def test_impossible_evidence_marks_its_conflict_and_shows_no_stale_bars(page):
    for name, index in (("smoke", 0), ("tub", 0), ("either", 1)):
        state(page, name, index).click()
    expect(page.locator(".node.conflict .name")).to_have_text(["tub", "either"])
    expect(page.locator("#findings .conflict")).to_have_count(2)
    expect(state(page, "lung")).not_to_contain_text("%")
    page.get_by_label("Remove tub = yes").click()
    expect(state(page, "lung")).to_have_text("yes0%")


def test_the_keyboard_finds_and_observes_in_a_large_network(page, shared):
    path = shared / "networks" / "hepar2.bif.gz"
    page.set_input_files("#file", path)
    expect(state(page, "PBC")).to_contain_text("%")
    page.keyboard.press("/")
    page.keyboard.type("cirrh")
    page.keyboard.press("Enter")
    page.keyboard.press("2")
    wanted = ponder.load(path).posterior("fibrosis", {"Cirrhosis": "compensate"})["present"]
    expect(state(page, "fibrosis")).to_contain_text(f"{wanted:.1%}")
    before = node(page, "Cirrhosis").bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 38)
    page.mouse.down()
    page.mouse.move(before["x"] + 120, before["y"] + 38, steps=3)
    page.mouse.up()
    expect(page).to_have_title("hepar2 edited · Ponder")
    expect(page.locator("#network-stage.stale")).to_have_count(0)
    assert node(page, "Cirrhosis").bounding_box()["x"] == pytest.approx(before["x"] + 100)
    expect(page.locator("#findings li")).to_have_text(["Cirrhosis = compensate×"])
    page.keyboard.press("+")
    assert node(page, "Cirrhosis").bounding_box()["width"] > 1.3 * before["width"]


def test_reports_are_a_click_away(page):
    state(page, "xray").click()
    node(page, "lung").locator(".head").click()
    page.click("#diagnose")
    expect(page.locator("#report h1")).to_contain_text("lung")
    page.keyboard.press("Escape")
    pick(page, "oil")
    page.click("#decide")
    expect(page.locator("#report h1")).to_contain_text("22.5")


def test_a_question_is_completed_answered_checked_and_copied(page):
    page.click("#tab-question")
    for typed in ("P(lu", " | smo", " = y"):
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
    page.keyboard.type(")")
    expect(page.locator("#question-box textarea")).to_have_value("P(lung | smoke = yes)")
    page.keyboard.press("Enter")
    expect(page.locator("#answer .badge")).to_contain_text("Checker: ")
    expect(page.locator("#answer .value")).to_have_text("0.1")
    expect(page.locator("#answer .embedded")).to_be_visible()
    expect(state(page, "lung")).to_contain_text("10.0%")
    expect(page.locator(".node:not(.ignored) .name")).to_have_text(["smoke", "lung"])
    page.get_by_text("Copy LaTeX").click()
    assert "\\begin" in page.evaluate("navigator.clipboard.readText()")
    ask(page, "P(lung | smoak)")
    expect(page.locator("#question-box mark")).to_have_text("smoak")
    expect(state(page, "lung")).to_contain_text("5.5%")


def test_methods_are_compared_and_chosen(page):
    ask(page, "P(lung | xray)")
    page.click("#compare")
    page.locator(".comparison").get_by_role("button", name="bayes").click()
    expect(page.locator("#method")).to_have_value("bayes")
    expect(page.locator("#answer .embedded")).to_contain_text("Bayes")
    expect(page.locator("#answer details").first).to_be_attached()


def test_an_edit_shows_its_error_survives_a_reload_and_downloads(page):
    page.click("#tab-model")
    text = "a ~ chance(0.3)\nb ~ chanse(0.5)"
    page.fill("#model-box textarea", text)
    expect(page.locator("#model-box mark")).to_have_text("chanse")
    page.reload()
    expect(page.locator("#model-box textarea")).to_have_value(text)
    page.fill("#model-box textarea", "a ~ chance(0.3)\nb ~ chance(0.5 if a else 0)")
    expect(state(page, "b")).to_contain_text("15.0%")
    page.select_option("#download-format", "bif")
    with page.expect_download() as download:
        page.click("#download")
    assert ponder.load(Path(download.value.path())).ask("b").value == pytest.approx(0.15)


def test_a_faulty_file_opens_in_the_editor_or_says_why_not(page):
    upload(page, "broken.bif", "network x {}\nvariable a { type discrete [2] {")
    expect(page.locator("#banner")).to_contain_text("Cannot open broken.bif")
    upload(page, "typo.prob", "a ~ chanse(0.5)")
    expect(page.locator("#model-box mark")).to_have_text("chanse")


def test_cells_of_a_grid_take_evidence(page):
    pick(page, "wumpus")
    for cell in ("1,2", "2,1"):
        node(page, f"breeze[{cell}]").click()
    expect(node(page, "pit[2,2]").locator(".caption")).to_have_text("86%")
    node(page, "pit[2,2]").click(button="right")
    expect(node(page, "pit[2,2]").locator(".caption")).to_have_text("no")


def test_names_stay_text(page):
    name = "<img src=x onerror=document.title=1>"
    upload(
        page,
        f"{name}.prob",
        f'`{name}` ~ choice({{"<b>": 0.5, __proto__: 0.5}})\nconstructor := `{name}` = "<b>"',
    )
    state(page, name, 1).click()
    expect(state(page, "constructor")).to_have_text("true0%")
    expect(page.locator("#inspector h3")).to_have_text(name)
    page.click("#diagnose")
    expect(page.locator("#report h1")).to_contain_text(name)
    page.keyboard.press("Escape")
    ask(page, "P(constructor)")
    expect(page.locator("#answer .embedded")).to_contain_text(name)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_heavy_question_leaves_the_page_alive_and_can_be_stopped(page):
    upload(page, "ring.prob", "x[0] ~ chance(0.5)\nx[t] ~ chance(0.7 if x[t-1] else 0.2) for t in 1..3")
    expect(state(page, "x[1]")).to_contain_text("45.0%")
    page.route("**/ask", lambda route: None)  # held for ever, as by a server at work
    ask(page, "P(x[3])")
    page.click("#stop")
    expect(page.locator("#answer")).to_contain_text("Stopped")
    state(page, "x[0]").click()
    expect(state(page, "x[1]")).to_contain_text("70.0%")


def test_a_pond_follows_the_pointer(page):
    page.click("#tab-pond")
    page.click("#pond-clear")
    for corner in ((1, 1), (9, 1), (9, 9), (1, 9), (1, 1)):
        page.mouse.click(*pond_pixel(page, *corner))
    fraction = page.locator("#pond-answer .fraction")
    expect(fraction).to_have_text("= 1/2")
    expect(page.locator("#pond-answer")).to_contain_text("mirror")
    page.mouse.move(*pond_pixel(page, 9, 9))
    page.mouse.down()
    page.mouse.move(*pond_pixel(page, 5, 5), steps=4)
    expect(fraction).to_have_text("= 1/3")  # the button is still down
    page.mouse.up()
    page.get_by_role("button", name="Place gold").click()
    page.mouse.click(*pond_pixel(page, 3, 3))
    expect(fraction).to_have_text("= 4/9")
    expect(page.locator("#pond-working .badge")).to_have_text("Checker: proved")
    page.keyboard.press("ArrowRight")
    expect(fraction).to_have_text("= 49/144")
    page.reload()
    expect(fraction).to_have_text("= 49/144")


def test_a_beetle_in_the_picture_can_be_picked_up(page):
    pick(page, "t-rock")
    expect(page.locator("#pond-working .badge")).to_be_visible()
    body = page.locator("#pond-picture ellipse").first.bounding_box()
    page.mouse.move(body["x"] + body["width"] / 2, body["y"] + body["height"] / 2)
    page.mouse.down()
    page.mouse.move(*pond_pixel(page, 5, 4), steps=3)
    expect(page.locator("#pond-answer .asked")).to_contain_text(" = (5, 4)")


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.click("#theme")
    page.reload()
    assert brightness() > 200


def test_a_typed_finding_answers_to_clicks_and_keys(page):
    add_finding(page, "xray = yes, smoke != no")
    state(page, "xray").click()
    expect(chips(page)).to_have_text(["smoke != no"])
    add_finding(page, "likelihood(smoke, {yes: 2, no: 1})")
    node(page, "smoke").locator(".head").click()
    page.keyboard.press("Delete")
    expect(chips(page)).to_have_count(0)
    for text in ("xray", "xray = no"):
        add_finding(page, text)
    expect(page.locator("#findings .conflict")).to_have_count(2)


def test_the_editor_completes_on_request_and_messages_keep_the_case_of_names(page):
    write(page, text_box(page).input_value() + "ill := bro")
    expect(page.locator("#model-box .completions")).to_be_hidden()
    for key in ("Control+Space", "Enter"):
        page.keyboard.press(key)
    expect(state(page, "ill")).to_contain_text("45.0%")
    write(page, "rain ~ chance(0.5)\nrain ~ chance(0.2)")
    expect(page.locator("#model-status strong")).to_have_text("Error: rain is drawn twice.")
    expect(page.locator("#model-status")).to_contain_text("Hint: it first appears")


def test_an_error_does_not_cover_the_line_being_typed(page):
    page.click("#tab-model")
    page.keyboard.press("Control+End")
    page.keyboard.type("ill ~ (")
    expect(page.locator("#model-status .problem")).to_be_visible()
    expect(page.locator("#model-box .mirror > :last-child")).to_be_in_viewport(ratio=0.9)
    page.reload()
    expect(page.locator("#model-status .problem")).to_be_visible()
    expect(page.locator("#diagnose")).to_be_disabled()


def test_a_long_report_can_be_stopped_and_filtered(page):
    write(page, "x[0] ~ chance(0.4)\nx[t] ~ chance(0.7 if x[t-1] else 0.2) for t in 1..30")
    page.click("#tab-network")
    page.route("**/likeliest", lambda route: None, times=1)  # held for ever
    page.click("#likeliest")
    page.locator("#report").get_by_role("button", name="Stop").click()
    expect(page.locator("#report")).to_contain_text("Stopped")
    page.keyboard.press("Escape")
    page.click("#likeliest")
    page.get_by_label("Filter the rows").fill("X[17] false")
    expect(page.locator("#report table").first.locator("td:visible")).to_have_text(["x[17]", "false"])


def test_a_phone_shows_whole_tables_and_a_wide_pond(page):
    page.set_viewport_size({"width": 390, "height": 780})
    ask(page, "P(tub or lung | dysp, not bronc)")
    table = page.locator("#answer table:visible").first.bounding_box()
    assert table["x"] + table["width"] <= 390 - 16
    page.click("#tab-pond")
    assert page.locator("#pond-frame").bounding_box()["width"] > 350
    expect(page.locator("#pond-answer .value")).to_be_in_viewport()
    page.route("**/pond", lambda route: None)  # held for ever
    page.check("#pond-heat")
    expect(page.locator("#busy")).to_be_visible()
    last = page.locator("header > :first-child > button").last.bounding_box()
    assert last["x"] + last["width"] <= page.locator("#busy").bounding_box()["x"]
