"""Editing and learning on the workbench's page, in Chromium."""

import pytest

import ponder
from tests.web.pages import add_finding, chips, download, expect, node, state, text_box, upload, write

LAWN = """# After Pearl.
rain ~ chance(0.2)  # in spring
hose ~ chance(0.5)
wet ~ chance(0.9 if rain or hose else 0.1)
"""


@pytest.fixture
def lawn(page):
    write(page, LAWN)
    expect(state(page, "wet")).to_contain_text("58.0%")
    page.click("#tab-edit")
    return page


def head(page, name):
    return node(page, name).locator(".head")


def choose(page, name):
    head(page, name).click()
    expect(page.get_by_label(f"The table of {name}")).to_be_visible()


def cell(page, index):
    return page.locator(".grid input").nth(index)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def saved(page, format):
    page.click("#tab-model")
    return ponder.Model.from_bytes(download(page, format).read_bytes())


def test_a_row_moves_the_bars_once_it_sums_to_one(lawn):
    state(lawn, "hose", 1).click()
    choose(lawn, "rain")
    cell(lawn, 0).click()
    lawn.keyboard.type("0,4\n")
    expect(lawn.locator(".grid .unsound")).to_contain_text("sums to 1.2")
    expect(state(lawn, "wet")).to_contain_text("26.0%")
    lawn.keyboard.press("ArrowRight")
    lawn.keyboard.type("60%\n")
    expect(state(lawn, "wet")).to_contain_text("42.0%")
    lawn.keyboard.type("1/4")
    lawn.keyboard.press("Control+Enter")
    expect(cell(lawn, 0)).to_have_value("0.75")
    lawn.keyboard.type("1.5")
    lawn.click("text=Normalise")
    expect(cell(lawn, 0)).to_have_value("1/3")
    cell(lawn, 0).press("Control+z")
    expect(state(lawn, "wet")).to_contain_text("70.0%")
    source = saved(lawn, "prob").to_text()
    assert "# After Pearl." in source and "# in spring" in source


def test_a_spreadsheets_cells_are_placed_by_position_or_by_name(lawn):
    choose(lawn, "wet")
    cell(lawn, 0).click()
    paste(lawn, "1\t0,5\t50%\t0\r\n0\t0,5\t50%\t1\r\n")
    expect(lawn.locator("#outcome")).to_contain_text("2 rows and 4 columns")
    lawn.click("text=rows and columns swapped")
    expect(state(lawn, "wet")).to_contain_text("35.0%")
    expect(lawn.locator("#outcome")).to_contain_text("formulas of wet are now only comments")
    cell(lawn, 1).click()
    paste(lawn, "FALSE\tTRUE\those\train\n3/4\t1/4\tFALSE\tFALSE\n")
    expect(state(lawn, "wet")).to_contain_text("45.0%")
    expect(cell(lawn, 6)).to_have_value("0.25")
    lawn.get_by_label("Show rows by rain").select_option("false")
    lawn.click("#table >> text=Copy")
    lines = lawn.evaluate("navigator.clipboard.readText()").splitlines()
    assert lines == ["rain\those\ttrue\tfalse", "false\ttrue\t0.5\t0.5", "false\tfalse\t0.25\t0.75"]


def test_a_long_table_has_pages_that_the_keys_cross(page):
    write(page, "n ~ choice({i: 1/100 for i in 1..100})\nhit ~ chance(n / 100)")
    head(page, "hit").dblclick()
    page.get_by_label("true given n = 64").press("ArrowDown")
    expect(page.get_by_label("true given n = 65")).to_be_focused()
    expect(page.locator("#table")).to_contain_text("65–100 of 100 rows")


def test_variables_and_links_come_and_go_and_the_evidence_follows(lawn):
    odd = "<b>moss</b>"
    lawn.get_by_label("New variable's name").fill(odd)
    lawn.keyboard.press("Enter")
    expect(lawn.get_by_label("Name", exact=True)).to_have_value(odd)
    choose(lawn, "wet")
    drag(lawn, centre(lawn.locator(".handle")), centre(head(lawn, odd)))
    expect(lawn.get_by_label("Remove the link from wet")).to_be_visible()
    lawn.click("#tab-network")
    add_finding(lawn, "rain or hose")
    state(lawn, "rain").click()
    lawn.click("#tab-edit")
    lawn.get_by_label("New parent").select_option(odd)
    lawn.get_by_role("button", name="Link", exact=True).click()
    expect(lawn.locator("#outcome")).to_contain_text(f"rain → wet → `{odd}` → rain")
    lawn.get_by_label("Name", exact=True).fill("storm")
    lawn.keyboard.press("Enter")
    expect(chips(lawn)).to_have_text(["storm or hose", "storm = true"])
    choose(lawn, "wet")
    lawn.get_by_label("Remove the link from hose").click()
    expect(lawn.locator(".grid input")).to_have_count(4)
    lawn.get_by_role("button", name="Remove", exact=True).click()
    expect(node(lawn, "wet")).to_have_count(0)
    lawn.click("#undo")
    expect(state(lawn, "wet")).to_contain_text("90.0%")
    assert saved(lawn, "xdsl").links == [("storm", "wet"), ("wet", odd)]


def test_a_moved_card_stays_put_in_the_page_and_in_the_file(page):
    def offset():
        return node(page, "asia").get_attribute("transform"), node(page, "dysp").get_attribute("transform")

    upload(page, "chest.xdsl", ponder.load("asia").to_text("xdsl"))
    expect(page).to_have_title("chest.xdsl · Ponder")
    expect(state(page, "lung")).to_contain_text("5.5%")
    (x, y), other = centre(head(page, "asia")), centre(head(page, "dysp"))
    drag(page, (x, y), (x + 10, y - 120))
    expect(page).to_have_title("chest edited · Ponder")
    expect(page.locator("#sheet [style*=translate]")).to_have_count(0)
    assert centre(head(page, "asia")) == pytest.approx((x + 10, y - 120), abs=2)
    assert centre(head(page, "dysp")) == pytest.approx(other, abs=2)
    places = offset()
    page.reload()
    assert offset() == places
    boxes = saved(page, "bif").diagram.layout.boxes
    assert set(places) < {f"translate({box.x} {box.y})" for box in boxes}


def test_keys_and_a_finger_move_the_chosen_card(lawn):
    choose(lawn, "wet")
    lawn.keyboard.press("Shift+ArrowDown")
    expect(text_box(lawn)).not_to_have_value(LAWN)
    expect(lawn.locator("#network-stage.stale")).to_have_count(0)
    (x, y), nudged = centre(head(lawn, "wet")), text_box(lawn).input_value()
    touch = lawn.context.new_cdp_session(lawn)
    for kind, points in [("Start", [x]), ("Move", [x + 30]), ("Move", [x + 60]), ("End", [])]:
        points = [{"x": across, "y": y} for across in points]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(text_box(lawn)).not_to_have_value(nudged)
    expect(lawn.locator("#network-stage.stale")).to_have_count(0)
    assert text_box(lawn).input_value().startswith(LAWN)
    assert centre(head(lawn, "wet")) == pytest.approx((x + 60, y), abs=2)


def test_a_data_set_gives_tables_or_a_network_with_an_honest_evaluation(lawn):
    cases = "rain;hose;wet\n" + "true;false;true\nfalse;false;false\nfalse;true;true\n" * 10
    upload(lawn, "days.csv", cases)
    lawn.get_by_label("Column to predict").select_option("wet")
    lawn.click("text=Learn only the tables")
    expect(state(lawn, "rain")).to_contain_text("34.4%")
    expect(lawn.locator("#evaluation .embedded").get_by_text("other folds")).to_be_visible()
    lawn.get_by_role("checkbox", name="hose").uncheck()
    lawn.click("text=Learn a network")
    expect(lawn).to_have_title("days · Ponder")
    expect(lawn.get_by_text("bins, links and tables learnt from the other folds")).to_be_visible()
    expect(lawn.locator(".node")).to_have_count(2)


def test_a_joint_table_still_opens_as_a_model(page):
    upload(page, "survey.csv", "glasses,reader,p\nyes,yes,0.2\nyes,no,0.1\nno,yes,0.3\nno,no,0.4\n")
    page.click("text=Open as a joint table")
    expect(state(page, "glasses")).to_contain_text("30.0%")
