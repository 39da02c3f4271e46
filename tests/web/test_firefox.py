"""The workbench's main paths in Firefox, which Mozilla's Marionette drives."""

import gc
import json
import shutil

import pytest

from tests.conftest import missing

marionette = pytest.importorskip("marionette_driver.marionette")
from marionette_driver import Wait, errors, keys  # noqa: E402

KEYS = keys.Keys
# No name is looked up, so Firefox reaches nothing but the workbench.
OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}


class Tab:
    """Each method waits for the elements that its selector names."""

    def __init__(self, client, downloads):
        self.client, self.downloads = client, downloads

    def until(self, condition, message=""):
        passing = (errors.StaleElementException, errors.ElementNotInteractableException)
        return Wait(self.client, 30, 0.05, passing).until(lambda _: condition(), message=message)

    def find(self, selector, words=""):
        script = """const [selector, words] = arguments;
            const fits = (element) => element.checkVisibility() && element.textContent.includes(words);
            return [...document.querySelectorAll(selector)].find(fits);"""
        return self.until(
            lambda: self.client.execute_script(script, [selector, words]), f"{selector}: {words}"
        )

    def click(self, selector, words=""):
        self.until(lambda: self.mouse().click(self.find(selector, words)).perform() or True)

    def mouse(self):
        return self.client.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})

    def type(self, selector, text):
        for typed in (KEYS.CONTROL + "a", text):
            self.find(selector).send_keys(typed)

    def drag(self, selector, across, down):
        mouse = self.mouse().pointer_move(0, 0, origin=self.find(selector)).pointer_down()
        for _ in range(2):
            mouse.pointer_move(across // 2, down // 2, origin="pointer")
        mouse.pointer_up().perform()

    def downloaded(self, name):
        path = self.downloads / name
        return self.until(lambda: path.exists() and path.read_text("utf-8"), name)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or missing("Firefox is not installed")
    folder = tmp_path_factory.mktemp("firefox")
    prefs = OFFLINE | {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    options = {"headless": True, "prefs": prefs, "workspace": str(folder), "gecko_log": str(folder / "log")}
    client = marionette.Marionette(port=0, app="fxdesktop", bin=program, **options)
    try:
        client.start_session({"strictFileInteractability": False})
        client.set_window_rect(width=1280, height=805)
        yield Tab(client, folder)
    finally:
        client.cleanup()
        client.instance = None
        gc.collect()  # or its profiles try to tidy up as Python exits, and fail


@pytest.fixture
def tab(firefox, server):
    """The Network view of asia. No script may fail."""
    firefox.client.navigate(server.address)
    firefox.find("body:not([inert])")
    firefox.client.find_element("css selector", "#picker option[value='example:asia']").click()
    firefox.click("#tab-network")
    firefox.find('[data-name="lung"]', "5.5%")
    yield firefox
    with firefox.client.using_context("chrome"):
        script = "return Services.console.getMessageArray().map(String).filter(m => m.includes(arguments[0]))"
        messages = firefox.client.execute_script(script, [server.address])
    assert [message for message in messages if "JavaScript Error" in message] == []


def test_evidence_moves_the_bars_outlasts_a_reload_and_is_undone(tab):
    tab.click('[data-name="xray"] [data-state="0"]')
    tab.find('[data-name="lung"]', "48.9%")
    tab.client.refresh()
    tab.find('[data-name="lung"]', "48.9%")
    tab.click("#diagnose")
    tab.find("#report-body .embedded")
    tab.click("#report [aria-label=Close]")
    tab.click("#clear-evidence")
    tab.find('[data-name="lung"]', "5.5%")
    tab.find("#canvas").send_keys(KEYS.CONTROL + "z")
    tab.find('[data-name="lung"]', "48.9%")
    tab.click("#clear-evidence")


def test_a_problem_is_answered_and_its_derivation_downloaded(tab):
    tab.click("#show-course")
    tab.type("#course-search", "cab night")
    tab.click("#problems button", "The cab at night")
    tab.find("#answer", "Checker: proved")
    tab.type("#question-box textarea", "P(says_b")
    tab.find("[role=option]", "says_blue")
    tab.find("#question-box textarea").send_keys(KEYS.ENTER + ")" + KEYS.ENTER)
    tab.find("#answer .value", "0.29")
    tab.click("#answer:not(.stale) button", "JSON")
    assert "P(says_blue)" in json.dumps(json.loads(tab.downloaded("The cab at night derivation.json")))


def test_a_text_and_a_table_are_edited_and_a_card_is_moved(tab):
    tab.click("#tab-model")
    tab.type("#model-box textarea", "rain ~ chance(0.2)\nwet ~ chance(0.9 if rain else 0.1)\n")
    tab.find('[data-name="wet"]', "26.0%")
    tab.click("#tab-edit")
    tab.click('[data-name="rain"] .head')
    tab.type(".grid input", "1/2" + KEYS.CONTROL + KEYS.ENTER)
    tab.find('[data-name="wet"]', "50.0%")
    tab.drag('[data-name="wet"] .head', 160, 40)
    tab.click("#tab-model")
    tab.until(lambda: "position" in tab.find("#model-box textarea").get_property("value"))
    tab.click("#download")
    assert "describe wet with position" in tab.downloaded("asia edited.prob")


def test_a_rock_is_drawn(tab):
    tab.click("#tab-pond")
    tab.find("#pond-answer .value")
    tab.click("#pond-clear")
    overlay = tab.find("#pond-overlay")
    unit, mouse = overlay.rect["width"] / 10, tab.mouse()
    for x, y in ((1, 1), (9, 1), (1, 9), (1, 1)):
        mouse.pointer_move(round((x - 5) * unit), round((5 - y) * unit), origin=overlay).click()
    mouse.perform()
    tab.find("#pond-answer", "1/3")


def test_a_network_is_learnt_from_a_file(tab, tmp_path):
    (cases := tmp_path / "lawn.csv").write_text("rain,wet\n" + "yes,yes\nno,no\nno,no\nno,yes\n" * 20)
    tab.client.find_element("css selector", "#file").send_keys(str(cases))
    tab.click("#learning button", "Learn a network")
    tab.click("#learning button", "Show the network")
    tab.find('[data-name="rain"]', "%")
