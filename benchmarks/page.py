"""The workbench in Chromium: from a click to the frame with the new bars, and from a drag to its answer."""

from __future__ import annotations

import math
import random
import shutil
from statistics import median
from time import perf_counter

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import SHARED, print_table
from tests.web.running import workbench

NETWORKS = {"alarm": "", "hepar2": "100", "andes": "", "munin": "1,000"}
CLICKS = 12
DRAG_STEPS = 60

# The clock starts at the browser's input event and stops after the frame that shows the change.
WATCH = """([input, selector]) => { window.delay = new Promise((resolve) => {
  addEventListener(input, ({ timeStamp }) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    });
    observer.observe(document.querySelector(selector), { subtree: true, childList: true });
  }, { once: true, capture: true });
}); }"""
UNCERTAIN_STATES = """(cards) => cards.flatMap((card) => [...card.querySelectorAll(".state")]
  .filter((row) => /^\\d+\\.\\d%$/.test(row.lastChild.textContent))
  .map((row) => [card.dataset.name, row.dataset.state]))"""


def clicks(page: Page) -> list[float]:
    """Findings pile up, each on a state that is still possible and is found through the search box."""
    chance, delays = random.Random(0), []
    for _ in range(CLICKS):
        name, state = chance.choice(page.eval_on_selector_all(".node[data-name]", UNCERTAIN_STATES))
        page.get_by_label("Find a variable").fill(name)
        page.keyboard.press("Enter")
        page.wait_for_timeout(300)
        page.evaluate(WATCH, ["pointerup", "#sheet"])
        page.click(f'[data-name="{name}"] [data-state="{state}"]')
        delays.append(page.evaluate("window.delay"))
    return delays


def drag(page: Page) -> list[float]:
    page.click("#tab-pond")
    page.wait_for_selector("#pond-working .badge")
    page.uncheck("#pond-snap")
    box = page.get_by_label("Corner at 4, 1").bounding_box()
    assert box
    x, y, delays = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, []
    page.mouse.move(x, y)
    page.mouse.down()
    for step in range(1, DRAG_STEPS + 1):
        page.evaluate(WATCH, ["pointermove", "#pond-picture"])
        page.mouse.move(x - 2 * step, y - 30 * math.sin(step / 20))
        delays.append(page.evaluate("window.delay"))
    page.mouse.up()
    return delays


def main() -> None:
    rows = []
    with workbench() as server, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.address)
        server.wait_until_warm()
        for name, target in NETWORKS.items():
            start = perf_counter()
            page.set_input_files("#file", SHARED / "networks" / f"{name}.bif.gz")
            page.wait_for_selector(f"#inspector h3 >> text={name}")
            page.wait_for_selector(".state >> text=%", state="attached")
            opening, delays = 1000 * (perf_counter() - start), clicks(page)
            rows.append([f"click on {name}", opening, median(delays), max(delays), target])
        delays = drag(page)
        rows.append(["drag a corner of the T", "", median(delays), max(delays), ""])
    print_table(["action", "file to first bars (ms)", "median (ms)", "slowest (ms)", "target (ms)"], rows)


if __name__ == "__main__":
    main()
