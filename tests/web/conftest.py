import pytest

from tests.web.running import workbench


@pytest.fixture(scope="session")
def server():
    pytest.importorskip("fastapi")
    with workbench() as running:
        yield running


@pytest.fixture(scope="module")
def browser(chromium):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def context(browser):
    """A browser that has never been here. No script in any of its tabs may fail or reach another site."""
    problems = []
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport={"width": 1280, "height": 720}, permissions=permissions) as context:
        context.on("weberror", lambda failure: problems.append(failure.error.stack))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and problems.append(line.text)
        )
        context.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
        yield context
    assert not problems


@pytest.fixture
def page(context, server):
    """The first example."""
    page = context.new_page()
    page.goto(server.address)
    page.locator('[data-name="lung"]', has_text="5.5%").wait_for()
    return page
