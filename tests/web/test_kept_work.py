"""The workbench loses nothing: between tabs, over reloads and restarts, or from one release to the next."""

import gzip
import json
import random

import ponder
from tests.web.pages import (
    add_finding,
    chips,
    download,
    draw_new_rock,
    expect,
    pick,
    second_tab,
    state,
    text_box,
    upload,
    write,
)
from tests.web.running import workbench

COIN = "coin ~ chance(0.5)\nwin ~ chance(0.9 if coin else 0)\n"
TRIANGLE = (1, 1), (9, 1), (1, 9)


def drafts(page):
    return page.locator('#picker [label="Your edits"] option')


def test_two_tabs_share_a_draft_and_a_discarded_one_overwrites_no_other(page):
    write(page, COIN)
    other = second_tab(page)
    text_box(page).fill(COIN + "more ~ chance(0.25)\n")
    expect(state(other, "more")).to_contain_text("25.0%")
    text_box(other).press("Control+End")
    other.keyboard.type("#")
    expect(text_box(page)).to_have_value(COIN + "more ~ chance(0.25)\n#")
    page.reload()
    expect(text_box(page)).to_have_value(COIN + "more ~ chance(0.25)\n#")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#discard")
    expect(other.locator("#banner")).to_contain_text("discarded in another tab")
    write(page, "first ~ chance(0.5)")
    expect(drafts(other)).to_have_count(1)
    write(other, "second ~ chance(0.5)")
    expect(drafts(page)).to_have_text(["asia edited", "asia edited 2"])
    expect(text_box(page)).to_have_value("first ~ chance(0.5)")


def test_a_tab_that_missed_a_change_does_not_overwrite_it(page):
    write(page, COIN)
    other = second_tab(page)
    page.evaluate("BroadcastChannel.prototype.postMessage = () => {}")
    text_box(page).fill("unseen ~ chance(0.5)")
    expect(state(page, "unseen")).to_contain_text("50.0%")
    text_box(other).fill("later ~ chance(0.5)")
    expect(other.locator("#banner")).to_contain_text('kept as "asia edited (other tab)"')
    pick(other, "asia edited (other tab)")
    expect(text_box(other)).to_have_value("unseen ~ chance(0.5)")


def test_a_drawn_rock_is_a_draft_and_its_text(page):
    draw_new_rock(page, *TRIANGLE)
    fraction = page.locator("#pond-answer .fraction")
    expect(fraction).to_have_text("= 1/3")
    other = second_tab(page)
    pick(other, "two-squares")
    expect(other.locator("#pond-answer .fraction")).to_have_text("= 3/4")
    pick(page, "square")
    page.reload()
    pick(page, "t-rock edited")
    expect(fraction).to_have_text("= 1/3")
    page.click("#pond-to-model")
    text = text_box(page).input_value()
    assert text.startswith("# Two beetles") and "rock := polygon((1, 1), (9, 1), (1, 9))\n" in text
    text_box(page).fill(text.replace("(1, 9)", "(9, 9)"))
    page.click("#tab-pond")
    expect(fraction).to_have_text("= 2/3")
    page.get_by_label("Corner at 9, 9").press("ArrowLeft")
    expect(page.locator("#pond-answer .value")).not_to_have_text("0.666667")
    shown = page.locator("#pond-answer .value").inner_text()
    page.click("#tab-question")
    page.click("#suggestions button")
    expect(page.locator("#answer .value")).to_have_text(shown)


def test_a_look_at_the_pond_leads_back_to_the_model(page):
    state(page, "xray").click()
    page.click("#tab-pond")
    expect(page).to_have_title("t-rock · Ponder")
    page.click("#tab-network")
    expect(state(page, "lung")).to_contain_text("48.9%")


def test_files_and_their_evidence_outlast_the_server_and_edits_on_the_disk(context, tmp_path):
    served, opened, page = tmp_path / "coin.prob", tmp_path / "large.bif.gz", context.new_page()
    served.write_text(COIN)
    padding = random.Random(0).randbytes(6_000_000).hex()  # more than localStorage holds
    opened.write_bytes(gzip.compress(f"// {padding}\n{ponder.load('asia').to_text('bif')}".encode(), 1))
    with workbench(served) as first:
        page.goto(first.address)
        state(page, "coin").click()
        expect(state(page, "win")).to_contain_text("90.0%")
        other = second_tab(page)
        other.set_input_files("#file", opened)
        state(other, "xray").click()
        expect(state(other, "lung")).to_contain_text("48.9%")
        staying = second_tab(other)
        upload(staying, "toss.prob", COIN)
        expect(state(staying, "win")).to_contain_text("45.0%")
    opened.unlink()
    served.write_text(COIN.replace("0.9", "0.7"))
    other.goto("about:blank")
    state(page, "win", 1).click(button="right")
    expect(page.locator("#offline")).to_be_visible()
    page.click("#undo")
    state(staying, "coin", 1).click()
    expect(staying.locator("#evidence-status")).to_contain_text("does not answer")
    with workbench(served, port=first.port):
        state(staying, "coin").click()
        expect(state(staying, "win")).to_contain_text("90.0%")
        expect(state(page, "win")).to_contain_text("70.0%")
        expect(page.locator("#banner")).to_contain_text("coin.prob has changed")
        page.reload()
        expect(state(page, "win")).to_contain_text("70.0%")
        other.goto(first.address)
        expect(state(other, "lung")).to_contain_text("48.9%")


def test_findings_are_kept_with_their_model_and_every_change_is_undone(page):
    typed = ["tub or lung", "smoke or bronc"]
    for text in typed:
        add_finding(page, text)
    for text in typed:
        page.get_by_role("button", name=text, exact=True).click()
    expect(chips(page)).to_have_text(typed)
    add_finding(page, "dysp")
    pick(page, "dentist")
    expect(chips(page)).to_have_count(0)
    pick(page, "asia")
    expect(chips(page)).to_have_text(["tub or lung", "dysp = yes"])
    page.click("#tab-model")
    original = text_box(page).input_value()
    renamed = original.replace("dysp", "breathless")
    text_box(page).fill(renamed)
    expect(page.locator("#findings .set-aside")).to_have_count(1)
    page.keyboard.press("Control+z")
    expect(text_box(page)).to_have_value(original)
    expect(drafts(page)).to_have_count(0)
    page.keyboard.press("Control+z")
    expect(chips(page)).to_have_text(typed)
    for _ in range(2):
        page.keyboard.press("Control+Shift+z")
    expect(text_box(page)).to_have_value(renamed)
    expect(page.locator("#redo")).to_be_disabled()


def test_undoing_a_draft_keeps_the_evidence_that_its_base_has_had_since(page):
    write(page, COIN)
    pick(page, "asia")
    state(page, "xray").click()
    pick(page, "asia edited")
    page.click("#undo")
    expect(state(page, "lung")).to_contain_text("48.9%")
    page.click("#redo")
    expect(text_box(page)).to_have_value(COIN)


def test_undoing_in_a_small_box_stops_when_it_is_empty(page):
    write(page, COIN)
    page.click("#tab-question")
    page.keyboard.type("P(")
    for _ in range(4):
        page.keyboard.press("Control+z")
    expect(page.locator("#question-box textarea")).to_have_value("")
    expect(text_box(page)).to_have_value(COIN)


def test_files_of_one_name_are_told_apart(page):
    for text, name in [(COIN, "coin"), (COIN.replace("0.9", "0.7"), "coin 2"), (COIN, "coin")]:
        upload(page, "coin.prob", text)
        expect(page).to_have_title(f"{name}.prob · Ponder")
    page.reload()
    pick(page, "coin 2.prob")
    expect(state(page, "win")).to_contain_text("35.0%")


def test_edits_are_kept_again_after_the_sites_data_is_cleared(page):
    write(page, COIN)
    expect(state(page, "win")).to_contain_text("45.0%")
    request = {"origin": page.url.rstrip("/"), "storageTypes": "indexeddb"}
    page.context.new_cdp_session(page).send("Storage.clearDataForOrigin", request)
    page.keyboard.type("lose := not win")
    expect(state(page, "lose")).to_contain_text("55.0%")
    page.reload()
    expect(text_box(page)).to_have_value(COIN + "lose := not win")


def test_the_page_works_in_a_browser_that_blocks_its_storage(browser, chromium, server, tmp_path):
    (tmp_path / "Default").mkdir()
    settings = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "Default" / "Preferences").write_text(json.dumps(settings))
    with browser.browser_type.launch_persistent_context(tmp_path, executable_path=chromium) as context:
        [page] = context.pages
        page.goto(server.address)
        expect(state(page, "lung")).to_contain_text("5.5%")
        write(page, COIN)
        expect(page.locator("#model-status")).to_contain_text("no errors.Your edits are not stored")
        assert not page.page_errors()


def test_full_storage_is_reported_and_the_user_is_asked_before_leaving(context, server):
    page = context.new_page()
    page.goto(server.address)
    expect(state(page, "lung")).to_contain_text("5.5%")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Storage.overrideQuotaForOrigin", {"origin": page.url.rstrip("/"), "quotaSize": 1})
    page.evaluate("""() => { for (let size = 2 ** 22; size >= 1; size /= 2)
        try { localStorage.setItem(size, "x".repeat(size)) } catch {} }""")
    text = COIN + f"# {random.Random(0).randbytes(200).hex()}"
    write(page, text)
    expect(page.locator("#model-status")).to_contain_text("not stored")
    expect(page.locator("#unkept")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert download(page, "prob").read_text() == text
    devtools.send("Storage.overrideQuotaForOrigin", {"origin": page.url.rstrip("/")})
    text_box(page).fill(text + "!")
    expect(page.locator("#model-status")).to_contain_text("Your edits are kept")
    page.reload()
    expect(text_box(page)).to_have_value(text + "!")


def test_what_version_1_stored_opens_whole(context, server):
    origin = {"kind": "draft", "name": "asia edited", "base": {"kind": "example", "name": "asia"}}
    evidence = [{"name": "coin", "is": "true"}, {"text": "win or coin"}]
    rings = [{"hole": False, "points": [[1, 1], [9, 1], [9, 9], [1, 9]]}]
    rings.append({"hole": True, "points": [[5, 5], [9, 5], [9, 9], [5, 9]]})
    stored = {
        "draft.asia edited": COIN,
        "draft.pond": 'é ~ chanse("🎲\\")\n',
        "draft.empty": "",
        "visit.": {"origin": origin, "evidence": evidence, "question": "P(win)", "view": "question"},
        "pond": {"rings": rings, "gold": [3, 3], "blue": None, "frame": [0, 0, 10, 10], "from": "0a1b"},
        "theme": "dark",
    }
    page = context.new_page()
    page.goto(server.address + "icon.svg")
    for key, value in stored.items():
        page.evaluate(
            "([key, value]) => localStorage.setItem(key, value)", [f"ponder.1.{key}", json.dumps(value)]
        )
    for _ in range(2):
        page.goto(server.address)
        expect(page.locator("#answer .value")).to_have_text("0.9")
        expect(drafts(page)).to_have_text(["asia edited", "empty", "pond", "pond 2"])
    expect(chips(page)).to_have_text(["coin = true", "win or coin"])
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.click("#tab-pond")
    expect(page.locator("#pond-answer .fraction")).to_have_text("= 5/8")
    pick(page, "pond")
    expect(text_box(page)).to_have_value(stored["draft.pond"])
