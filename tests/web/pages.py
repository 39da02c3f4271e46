"""Ways to use the workbench's page in a test."""

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)


def node(page, name):
    return page.locator(f'[data-name="{name}"]')


def state(page, name, index=0):
    return node(page, name).locator(f'[data-state="{index}"]')


def pick(page, example):
    page.select_option("#picker", label=example)
    expect(page).to_have_title(f"{example} · Ponder")


def upload(page, name, text):
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def ask(page, question):
    page.click("#tab-question")
    page.fill("#question-box textarea", question)
    page.click("#ask")


def pond_pixel(page, x, y):
    box = page.locator("#pond-overlay").bounding_box()
    return box["x"] + box["width"] * x / 10, box["y"] + box["height"] * (1 - y / 10)


def draw_ring(page, *corners):
    for corner in (*corners, corners[0]):
        page.mouse.click(*pond_pixel(page, *corner))


def draw_new_rock(page, *corners):
    page.click("#tab-pond")
    page.click("#pond-clear")
    draw_ring(page, *corners)


def text_box(page):
    return page.locator("#model-box textarea")


def write(page, text):
    page.click("#tab-model")
    text_box(page).fill(text)


def add_finding(page, text):
    page.get_by_label("Add a finding").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Add a finding")).to_have_value("")


def chips(page):
    return page.locator("#findings li > :first-child")


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    expect(other).to_have_title(page.title())
    return other


def download(page, format):
    page.select_option("#download-format", format)
    with page.expect_download() as started:
        page.click("#download")
    return started.value.path()
