"""The experiment, played in Chromium."""

import csv
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
import shapely

from ponder import study
from tests.conftest import missing

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 375, "height": 600}, "has_touch": True, "is_mobile": True}
NO_OTHER_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PROLIFIC = "?PROLIFIC_PID=pid1&STUDY_ID=study1&SESSION_ID=session1"


@pytest.fixture(scope="module")
def browser(chromium):
    with playwright.sync_playwright() as driver:
        yield (browser := driver.chromium.launch(executable_path=chromium, args=[NO_OTHER_HOSTS]))
        browser.close()


@pytest.fixture
def open_page(browser):
    """Opens a browser profile of its own, in which no page may fail or ask another site for anything."""
    problems = []

    def check_site(request):
        if (
            not request.is_navigation_request()
            and request.url.split("/")[2] != request.frame.url.split("/")[2]
        ):
            problems.append(request.url)

    def opened(device):
        context = browser.new_context(**device)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        context.on("request", check_site)
        return context.new_page()

    yield opened
    for context in browser.contexts:
        context.close()
    assert not problems


@pytest.fixture
def recruiter():
    """The address of a site that stands in for Prolific."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(b"<link rel=icon href=data:,>Back at the recruiter")

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def start_proxy(tmp_path):
    """Runs the manual's Caddyfile for a study under a path, on loopback, and gives the site's address."""
    caddy = shutil.which("caddy") or missing("Caddy is not installed")
    manual = (Path(__file__).parents[2] / "docs/study.md").read_text("utf-8")
    site = re.search(r"(?ms)^lab\.example\.org \{\n(.*?)^\}", manual)[1]
    processes = []

    def start(study_port):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"https://127.0.0.1:{free.getsockname()[1]}"
        (tmp_path / "Caddyfile").write_text(
            "{\nadmin off\nskip_install_trust\nauto_https disable_redirects\n}\n"
            f"{address} {{\nbind 127.0.0.1\ntls internal\n{site.replace('8800', study_port)}}}\n"
        )
        home = {"HOME": str(tmp_path)}
        processes.append(subprocess.Popen([caddy, "run"], cwd=tmp_path, env=home, stderr=subprocess.PIPE))
        assert any(b"certificate obtained" in line for line in processes[0].stderr)
        return address

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def press(page, name):
    page.get_by_role("button", name=name).click()


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text)


def answer_questions(page, *choices):
    for choice in choices:
        page.get_by_label(choice, exact=True).check()
    page.get_by_role("button", name="Continue").click()


def begin(page, address=None):
    if address:
        page.goto(address)
    page.get_by_role("button", name="I agree").click()
    answer_questions(page, "Two", "Only on a rock", "The top")


def wait_for_trial(page, number):
    page.wait_for_selector(f"progress[value='{number - 1}']", state="attached")


def rate(page, number, value, touch=False):
    wait_for_trial(page, number)
    box = page.locator("input[type=range]").bounding_box()
    tap = page.touchscreen.tap if touch else page.mouse.click
    tap(box["x"] + 14 + (box["width"] - 28) * value / 100, box["y"] + box["height"] / 2)
    page.locator("button:enabled").dispatch_event("click")


def stored(folder):
    study.export(folder, folder / "trials.csv", ids=True)
    with open(folder / "trials.csv", newline="") as file:
        return list(csv.DictReader(file))


def ratings(folder):
    people = {}
    for row in stored(folder):
        people.setdefault(row["participant"], []).append(int(row["response"]))
    return people


def keep_four_ponds(folder):
    for path in folder.glob("ponds/*.wkt"):
        if path.stem not in ("none-1", "double-1", "non50-1", "catch-1"):
            path.unlink()


def test_the_whole_procedure_from_prolific_and_back_through_a_tls_proxy_under_a_path(
    folder, start_server, start_proxy, open_page, recruiter
):
    done, back = f"{recruiter}complete?cc=C0DE", f"{recruiter}complete?cc=NOCONSENT"
    (folder / "study.toml").write_text(f'[recruitment]\ncompletion_url = "{done}"\nreturn_url = "{back}"')
    site = start_proxy(start_server(folder).port)
    page = open_page(DESKTOP | {"ignore_https_errors": True})
    page.goto(f"{site}/ponds/{PROLIFIC}")
    press(page, "No, thank you")
    sees(page, "nothing has been stored")
    page.wait_for_url(back)
    with closing(sqlite3.connect(folder / "responses.sqlite")) as database:
        assert not database.execute("SELECT * FROM participants").fetchall()

    page.goto(f"{site}/ponds{PROLIFIC}")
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


def test_a_phone_outlasts_lost_replies_reloads_and_a_dead_server(folder, start_server, open_page):
    keep_four_ponds(folder)
    server = start_server(folder)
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
    banner = page.locator("#offline").bounding_box()
    assert banner["y"] + banner["height"] <= page.locator(".north").bounding_box()["y"]
    page.goto("about:blank")
    assert len(stored(folder)) == 1
    page.goto(start_server(folder, port=server.port).address + PROLIFIC)
    rate(page, 4, 0, touch=True)
    expect(page.get_by_text("your answers are saved")).to_be_visible()
    page.reload()
    expect(page.get_by_text("your answers are saved")).to_be_visible()
    assert [row["response"] for row in stored(folder)] == ["20", "40", "60", "0"]


def test_the_keyboard_no_questions_and_texts_that_look_like_markup(folder, start_server, open_page):
    keep_four_ponds(folder)
    markup = "</script><img src=x> & <b>bold</b>"
    (folder / "study.toml").write_text(
        f"title = '{markup}'\ncomprehension = []\nconsent.text = \"Dr A\\nRoom 1\"\ntexts.low = '{markup}'"
    )
    page = open_page(DESKTOP)
    page.add_init_script("Math.random = () => 0")
    page.goto(start_server(folder).address + PROLIFIC)
    expect(page.get_by_role("heading")).to_have_text(markup)
    assert page.locator(".prose").inner_text() == "Dr A\nRoom 1"
    press(page, "No, thank you")
    sees(page, "return your submission on Prolific")
    press(page, "Back to the start")
    press(page, "I agree")
    sees(page, "eccentric businessman")
    press(page, "Continue")
    sees(page, markup)
    sees(page, "arrow keys")
    for number, keys in enumerate([("End", "ArrowLeft"), ("Home",), ("ArrowLeft",)], 1):
        wait_for_trial(page, number)
        for key in (*keys, "Tab"):
            page.keyboard.press(key)
        with page.expect_response("**/api/responses"):
            page.keyboard.press("Enter")
    assert ratings(folder) == {"pid1": [99, 0, 0]}
    assert stored(folder)[0]["comprehension_attempts"] == "0"


def test_people_who_share_a_computer_stay_apart_and_lose_nothing(folder, start_server, open_page):
    keep_four_ponds(folder)
    server = start_server(folder)
    page = open_page(DESKTOP)
    begin(page, server.address)
    rate(page, 1, 10)
    page.reload()
    press(page, "Continue where I left off")
    rate(page, 2, 11)
    page.reload()
    press(page, "Start as a new participant")
    begin(page)
    for number in range(1, 5):
        rate(page, number, 20)
    press(page, "Start as a new participant")
    begin(page)
    wait_for_trial(page, 1)
    server.kill()
    server.wait()
    for number in range(1, 5):
        rate(page, number, 30)
    sees(page, "Saving")
    page.goto("about:blank")
    begin(page, start_server(folder, port=server.port).address + "?participant=dee")
    assert ratings(folder) == {"[p0001]": [10, 11], "[p0002]": [20] * 4, "[p0003]": [30] * 4}
    page.goto(server.address + "?Participant=DEE")
    wait_for_trial(page, 1)


def test_a_second_tab_is_told_and_overwrites_nothing(folder, start_server, open_page):
    keep_four_ponds(folder)
    address = start_server(folder).address + PROLIFIC
    first = open_page(DESKTOP)
    begin(first, address)
    wait_for_trial(first, 1)
    second = first.context.new_page()
    second.goto(address)
    wait_for_trial(second, 1)
    first.context.set_offline(True)
    rate(first, 1, 10)
    rate(first, 2, 20)
    sees(second, "another tab")
    first.close()
    press(second, "Continue where I left off")
    second.context.set_offline(False)
    wait_for_trial(second, 3)

    # A tab that slept through the other's rating hears of it from the server.
    secret = second.evaluate("JSON.parse(localStorage['ponder-study / pid1']).secret")
    rating = {"number": 3, "response": 30, "milliseconds": 1}
    headers = {"authorization": f"Bearer {secret}"}
    assert second.request.post(address.replace(PROLIFIC, "api/responses"), data=rating, headers=headers).ok
    rate(second, 3, 99)
    press(second, "Continue where I left off")
    rate(second, 4, 0)
    sees(second, "your answers are saved")
    assert ratings(folder) == {"pid1": [10, 20, 30, 0]}


def test_ratings_that_the_version_1_page_queued_are_sent(version_1, start_server, open_page):
    secret, unknown = "ab" * 24, "cd" * 24
    with closing(sqlite3.connect(version_1 / "responses.sqlite")) as database, database:
        database.execute("UPDATE participants SET secret_hash = ?", [sha256(secret.encode()).hexdigest()])
        database.execute("UPDATE trials SET response = NULL")
    outbox = [{"number": number, "response": 7 * number, "milliseconds": 900} for number in (1, 2)]
    kept = {"ponder-study / sample": secret, "ponder-study / pilot": unknown}
    entries = [{"name": key, "value": json.dumps({"secret": kept[key], "outbox": outbox})} for key in kept]
    address = start_server(version_1).address
    origin = {"origin": address.rstrip("/"), "localStorage": entries}
    page = open_page(DESKTOP | {"storage_state": {"origins": [origin]}})
    page.goto(address + "?participant=next")
    sees(page, "I agree")
    assert ratings(version_1) == {"sample": [7, 14]}
    assert page.evaluate("Object.values(localStorage).join()").count("milliseconds") == 2
    page.goto(address + "?participant=sample")
    wait_for_trial(page, 3)


def test_people_are_turned_away_before_consent_with_a_way_on(folder, start_server, open_page, recruiter):
    keep_four_ponds(folder)
    (folder / "study.toml").write_text(
        f"[recruitment]\nrequire_id = true\nmax_participants = 1\nreturn_url = '{recruiter}'"
    )
    address = start_server(folder).address
    page = open_page(PHONE)
    for link in (
        "",
        "?participant=",
        "?participant=" + "x" * 200,
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID=s",
    ):
        page.goto(address + link)
        sees(page, "does not hold your id")
    page.get_by_label("Your id").fill("anna")
    press(page, "Continue")
    begin(page)
    with page.expect_response("**/api/responses"):
        rate(page, 1, 50)
    assert [(row["participant"], row["study_id"]) for row in stored(folder)] == [("anna", "s")]
    other = open_page(PHONE)
    for name, reason in [("Anna", "already begun"), ("bo", "is full")]:
        other.goto(f"{address}?participant={name}")
        sees(other, reason)
    other.get_by_role("link", name="Leave the study").click()
    other.wait_for_url(recruiter)


def test_a_slow_server_never_leaves_the_page_blank(folder, start_server, open_page):
    keep_four_ponds(folder)
    page = open_page(PHONE)
    held = []
    for pattern in ("**/jspsych.css", "**/api/admission", "**/api/consent"):
        page.route(pattern, lambda route: held.append(route))

    def release():
        expect(page.locator("main p")).to_contain_text("Loading")
        # The page's policy forbids the eval with which wait_for_function tries again.
        while not (held and page.evaluate("performance.getEntriesByName('first-contentful-paint').length")):
            page.wait_for_timeout(10)
        held.pop().continue_()

    page.goto(start_server(folder).address, wait_until="commit")
    release()
    release()
    press(page, "I agree")
    release()
    sees(page, "eccentric businessman")


def test_the_numerals_mark_the_ends_whatever_the_screen_and_the_texts(folder, start_server, open_page):
    keep_four_ponds(folder)
    long = "Ganz und gar ausgeschlossen, höchstunwahrscheinlichkeitshalber unmöglich"
    (folder / "study.toml").write_text(
        f"directions.west = '{long}'\n[texts]\nlow = 'No'\nhigh = '{long}'\nhint = '{long * 2}'", "utf-8"
    )
    page = open_page(DESKTOP)
    begin(page, start_server(folder).address)
    for number, (width, height) in enumerate([(280, 650), (375, 600), (667, 320), (1280, 720)], 1):
        page.set_viewport_size({"width": width, "height": height})
        wait_for_trial(page, number)
        slider = page.get_by_role("slider")
        slider.scroll_into_view_if_needed()
        track, hint = slider.bounding_box(), page.locator("#hint").bounding_box()
        assert hint["y"] + hint["height"] <= track["y"]
        assert page.evaluate("document.documentElement.scrollWidth") == width
        for numeral, end, inward in [(0, track["x"] + 14, 1), (100, track["x"] + track["width"] - 14, -1)]:
            box = page.locator(".surface").get_by_text(str(numeral), exact=True).bounding_box()
            assert box["x"] + box["width"] / 2 == pytest.approx(end, abs=0.5)
            for steps in (0, 2):
                page.mouse.click(end + inward * steps * (track["width"] - 28) / 100, track["y"] + 20)
                assert slider.input_value() == str(numeral + inward * steps)
        assert slider.bounding_box() == track
        press(page, "Continue")


def test_the_gold_beetle_is_drawn_where_the_export_says(tmp_path, start_server, open_page):
    folder = study.new(tmp_path / "shown", gold_shown=True).folder
    keep_four_ponds(folder)
    page, drawn = open_page(PHONE), []
    begin(page, start_server(folder).address)
    for number, value in enumerate((20, 50, 80, 0), 1):
        wait_for_trial(page, number)
        picture = unquote(page.locator("main img").get_attribute("src"))
        drawn += [tuple(map(float, place)) for place in re.findall(r"translate\((\S+) (\S+)\)", picture)]
        rate(page, number, value, touch=True)
    sees(page, "your answers are saved")
    rows = stored(folder)
    for row, pixel in zip(rows, drawn, strict=True):
        west, south, east, north = shapely.from_wkt(row["rock"]).bounds
        x, y = float(row["gold_x"]) - (west + east) / 2, float(row["gold_y"]) - (south + north) / 2
        scale = 360 / (1.25 * max(east - west, north - south))
        assert pixel == pytest.approx((180 + scale * x, 180 - scale * y), abs=0.06)
    analysis = study.analyze(study.load(folder), folder / "trials.csv")
    assert analysis.trials.norm == pytest.approx([float(row["norm"]) for row in rows[:3]])
