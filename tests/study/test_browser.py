"""The experiment, played in Chromium."""

import csv

import pytest

from ponder import study

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 375, "height": 600}, "has_touch": True, "is_mobile": True}
NO_OTHER_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PROLIFIC = "?PROLIFIC_PID=pid1&STUDY_ID=study1&SESSION_ID=session1"


@pytest.fixture
def open_page(chromium, jspsych):
    problems = []

    def opened(device):
        page = browser.new_context(**device).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        return page

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=[NO_OTHER_HOSTS])
        yield opened
        browser.close()
    assert not problems


def answer_questions(page, *choices):
    for choice in choices:
        page.get_by_label(choice, exact=True).check()
    page.get_by_role("button", name="Continue").click()


def begin(page, address):
    page.goto(address)
    page.get_by_role("button", name="I agree").click()
    answer_questions(page, "Two", "Only on a rock", "The top")


def wait_for_trial(page, number):
    page.wait_for_selector(f"progress[value='{number - 1}']", state="attached")


def rate(page, number, value, touch=False):
    wait_for_trial(page, number)
    box = page.locator("input[type=range]").bounding_box()
    press = page.touchscreen.tap if touch else page.mouse.click
    press(box["x"] + 14 + (box["width"] - 28) * value / 100, box["y"] + box["height"] / 2)
    page.locator("button:enabled").dispatch_event("click")


def stored(folder):
    study.export(folder, folder / "trials.csv", ids=True)
    with open(folder / "trials.csv", newline="") as file:
        return list(csv.DictReader(file))


def keep_four_ponds(folder):
    for path in folder.glob("ponds/*.wkt"):
        if path.stem not in ("none-1", "double-1", "non50-1", "catch-1"):
            path.unlink()


def test_the_whole_procedure_from_prolific_and_back(folder, start_server, open_page, jspsych):
    done = "https://recruiter.invalid/complete?cc=C0DE"
    (folder / "study.toml").write_text(f'[recruitment]\ncompletion_url = "{done}"')
    page = open_page(DESKTOP)
    page.route(lambda url: url == done, lambda route: route.fulfill(body="Back at the recruiter"))
    page.goto(start_server(folder, "--jspsych", jspsych).address + PROLIFIC)
    page.get_by_role("button", name="I agree").click()
    answer_questions(page, "One", "Only on a rock", "The top")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    expect(page.get_by_text("eccentric businessman")).to_be_visible()
    answer_questions(page, "Two", "Only on a rock", "The top")

    values = [50, 100, 0, 49, 51, *range(3, 98, 5), 0, 0]
    asked = []
    for number, value in enumerate(values, 1):
        wait_for_trial(page, number)
        unplaced, disabled, *directions = page.evaluate(
            "[!!document.querySelector('.unplaced'), document.querySelector('button').disabled,"
            " ...[...document.querySelectorAll('strong')].map((word) => word.textContent)]"
        )
        assert unplaced and disabled
        asked.append((*directions, str(value)))
        rate(page, number, value)
    page.wait_for_url(done)

    rows = stored(folder)
    assert [(row["premise"], row["conclusion"], row["response"]) for row in rows] == asked
    assert {(row["participant"], row["study_id"], row["session_id"]) for row in rows} == {
        ("pid1", "study1", "session1")
    }
    assert study.analyze(study.load(folder), folder / "trials.csv").kept == 1


def test_a_phone_outlasts_lost_replies_reloads_and_a_dead_server(folder, start_server, open_page, jspsych):
    keep_four_ponds(folder)
    server = start_server(folder, "--jspsych", jspsych)
    page = open_page(PHONE)

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    for path in ("consent", "responses"):
        page.route(f"**/api/{path}", lose_the_reply, times=1)
    begin(page, server.address + PROLIFIC)
    wait_for_trial(page, 1)
    expect(page.get_by_role("button")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.set_viewport_size({"width": 667, "height": 320})
    for part in ("img", "#question", "button"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    rate(page, 1, 20, touch=True)
    wait_for_trial(page, 2)
    picture = page.locator("img").get_attribute("src")
    page.reload()
    wait_for_trial(page, 2)
    assert page.locator("img").get_attribute("src") == picture

    server.kill()
    server.wait()
    rate(page, 2, 40, touch=True)
    rate(page, 3, 60, touch=True)
    expect(page.locator("#offline")).to_be_visible()
    page.goto("about:blank")
    assert len(stored(folder)) == 1
    page.goto(start_server(folder, "--jspsych", jspsych, port=server.port).address + PROLIFIC)
    rate(page, 4, 0, touch=True)
    expect(page.get_by_text("your answers are saved")).to_be_visible()
    page.reload()
    expect(page.get_by_text("your answers are saved")).to_be_visible()
    assert [row["response"] for row in stored(folder)] == ["20", "40", "60", "0"]


def test_the_cdn_page_with_the_keyboard_and_texts_that_look_like_markup(
    folder, start_server, open_page, jspsych
):
    markup = "</script><img src=x> & <b>bold</b>"
    (folder / "study.toml").write_text(f"title = '{markup}'\ncomprehension = []\n[texts]\nlow = '{markup}'")
    address = start_server(folder).address
    page = open_page(DESKTOP)

    def stand_in_for_the_cdn(route):
        package, _, rest = route.request.url.partition("/npm/")[2].rpartition("@")
        route.fulfill(
            path=jspsych / package / rest.partition("/")[2], headers={"access-control-allow-origin": "*"}
        )

    page.route(lambda url: url.startswith("https://"), stand_in_for_the_cdn)
    page.goto(address)
    expect(page.get_by_role("heading")).to_have_text(markup)
    page.get_by_role("button", name="No, thank you").click()
    expect(page.get_by_text("nothing has been stored")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="I agree").click()
    expect(page.get_by_text(markup)).to_be_visible()
    page.get_by_role("slider").focus()
    for key in ("End", "ArrowLeft", "Tab"):
        page.keyboard.press(key)
    with page.expect_response("**/api/responses"):
        page.keyboard.press("Enter")
    assert [(row["participant"], row["response"]) for row in stored(folder)] == [("[p0001]", "99")]
