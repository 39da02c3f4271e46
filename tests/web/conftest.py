from contextlib import contextmanager

import httpx
import pytest

from tests.web.running import workbench

DESKTOP = {"width": 1280, "height": 720}
FORGET = """() => new Promise((resolve) => {
  for (const storage of [localStorage, sessionStorage]) storage.clear();
  indexedDB.deleteDatabase("ponder").onsuccess = () => resolve();
})"""


@pytest.fixture(scope="session")
def server():
    """Its worker has done its imports, or a page would give up on it and another would have to start."""
    pytest.importorskip("fastapi")
    with workbench() as running:
        running.wait_until_warm()
        pond = {"rings": [{"points": [[0, 0], [1, 0], [0, 1]]}], "explain": True}
        httpx.post(running.address + "api/pond", json=pond, timeout=120, trust_env=False).raise_for_status()
        yield running


@pytest.fixture(scope="module")
def browser(chromium):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@contextmanager
def watched_context(browser):
    """It comes with a list of the scripts that failed in its tabs, and of requests to other sites."""
    problems = []
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=DESKTOP, permissions=permissions) as context:
        context.on("weberror", lambda failure: problems.append(failure.error.stack))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and problems.append(line.text)
        )
        context.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
        yield context, problems


@pytest.fixture
def context(browser):
    """A browser that has never been here."""
    with watched_context(browser) as (context, problems):
        yield context
    assert not problems


@pytest.fixture(scope="module")
def shared_tab(browser):
    """A new tab takes a new process, which costs more than most tests."""
    with watched_context(browser) as (context, problems):
        yield context.new_page(), problems


@pytest.fixture
def page(shared_tab, server):
    """The first example, with nothing stored."""
    page, problems = shared_tab
    problems.clear()
    page.goto(server.address)
    page.locator('[data-name="lung"]', has_text="5.5%").wait_for()
    yield page
    for other in page.context.pages[1:]:
        other.close()
    page.context.set_offline(False)
    page.unroute_all(behavior="ignoreErrors")
    page.goto(server.address + "icon.svg")
    page.evaluate(FORGET)
    page.mouse.up()
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    assert not problems
