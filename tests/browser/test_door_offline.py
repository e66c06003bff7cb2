"""The door on phones whose signal comes and goes, and under hurried fingers."""

import json
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from gateways import clock
from tests.support.browsing import PHONE, Tabs, inspect, press
from tests.support.clients import seats
from tests.support.fonts import pin_fonts
from tests.support.importing import bring_in
from tests.support.live import eventually
from tests.support.signal import Signal
from tests.support.world import MINUTE, PASSWORD, sample

DOOR = "/door/wheel-march"
PARTY = ["Pat", "Quinn", "Rae", "Sam"]
EVERYTHING_KEPT = """async () => {
  const done = (ask) => new Promise((resolve) => { ask.onsuccess = () => resolve(ask.result); });
  const kept = [{ ...localStorage }, { ...sessionStorage }];
  for (const { name } of await indexedDB.databases()) {
    const base = await done(indexedDB.open(name));
    for (const store of base.objectStoreNames) {
      kept.push(await done(base.transaction(store).objectStore(store).getAll()));
    }
  }
  for (const name of await caches.keys()) {
    for (const page of await (await caches.open(name)).matchAll()) {
      kept.push(page.url.includes("/static/") ? page.url : await page.text());
    }
  }
  return JSON.stringify(kept);
}"""


@pytest.fixture
def world(world):
    world.set_clock(datetime(2030, 3, 9, 9, 30, tzinfo=UTC))
    return world


@pytest.fixture
def new_phone(world, browser):
    with ExitStack() as stack:

        def open_door(name="door", path=DOOR):
            signal = Signal(world.app)
            stack.callback(signal.close)
            tabs = stack.enter_context(Tabs(browser, signal.url))
            stack.callback(ignore_lost_requests, tabs)
            world.staff("door", email := f"{name}@shop.example")
            page = tabs.open(path, viewport=PHONE)
            page.signal = signal
            sign_in(page, email)
            expect(page.locator("#online")).to_contain_text("ready to work with no signal")
            return page

        yield open_door


def ignore_lost_requests(tabs):
    tabs.console[:] = [line for line in tabs.console if not line.startswith("Failed to load")]


def sign_in(page, email="door@shop.example"):
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def scan(page, code, *words):
    """As a handheld scanner does. Each key carries its time, or a busy machine would slow it."""
    devtools, began = page.context.new_cdp_session(page), time.time()
    for number, key in enumerate(f"{code}\r"):
        name = {"key": "Enter", "windowsVirtualKeyCode": 13} if key == "\r" else {"key": key}
        pressed = {"type": "keyDown", "text": key, "timestamp": began + number / 1000}
        devtools.send("Input.dispatchKeyEvent", pressed | name)
    for each in words:
        expect(page.locator("#answer")).to_contain_text(each)


def tap_twice(page, name):
    button = page.get_by_role("button", name=name)
    expect(button).to_be_enabled()
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(300)


def who_is_in(world):
    return [seat["name"] for seat in world.api.roster()["seats"] if seat["admitted"]]


def test_two_phones_work_with_the_network_cut_and_then_agree(world, new_phone):
    order = world.buy(seats(4, names=PARTY), name="Pat")
    pat, quinn, rae, _ = order["passes"]
    gone = world.buy(seats(names=["Gone"]))
    world.api.refund(gone)
    one, other = new_phone("one"), new_phone("other")
    one.signal.state = "cut"
    other.context.set_offline(True)
    [unheard_of] = world.buy(seats(names=["Late"]))["passes"]
    world.api.refund(order, passes=[rae])
    for phone in (one, other):
        phone.reload()
        expect(phone.locator("#offline")).to_contain_text("The list is from 09:30, under a minute")
        scan(phone, pat.lower().replace("-", ""), "Admitted", "Pat")
    scan(one, pat, "Already in at 09:30", "this phone")
    scan(one, gone["passes"][0], "Void", "Gone")
    scan(one, unheard_of, "Cannot check")
    scan(one, rae, "Admitted", "Rae")
    scan(one, quinn, "Admitted", "Quinn")
    one.get_by_role("searchbox").fill("QUÏNN")
    press(one, "Undo Quinn")
    press(one, "Admit Sam")
    expect(one.locator("#answer")).to_contain_text("Sam")
    one.goto("/door")
    inspect(one, "door-offline-dates")
    one.get_by_role("link", name="Wheel throwing taster").click()
    expect(one.locator("#offline")).to_contain_text("5 scans waiting")
    expect(one.locator("#tally")).to_have_text("3 of 4 in")
    inspect(one, "door-offline")
    kept = one.evaluate(EVERYTHING_KEPT)
    assert ("Quinn" in kept, "@" in kept, who_is_in(world)) == (True, False, [])
    assert not any(code.replace("-", "") in kept.replace("-", "") for code in order["passes"])

    one.signal.state = "good"
    other.context.set_offline(False)
    for phone in (one, other):
        expect(phone.locator("#troubles")).to_contain_text(
            "Pat: admitted twice. Rae: came in, and has no valid seat."
        )
        expect(phone.locator("#offline")).to_be_hidden()
    inspect(other, "door-clashes")
    assert (who_is_in(world), len(world.sql("SELECT 1 FROM arrivals"))) == (["Pat", "Sam"], 5)
    press(other, "Undo Rae")
    expect(one.locator("#tally")).to_have_text("2 of 4 in")


@pytest.mark.parametrize("state", ["weak", "one-way", "portal"])
def test_a_bad_signal_is_no_signal_and_each_scan_counts_once(world, new_phone, state):
    first, second = world.buy(seats(2, names=PARTY[:2]))["passes"]
    page = new_phone()
    page.signal.state = state
    scan(page, first, "Admitted", "Pat", "this phone’s list")
    page.reload()
    expect(page.locator(".seat.in")).to_contain_text("Pat")
    scan(page, second, "Admitted", "Quinn")
    page.signal.state = "good"
    expect(page.locator("#online")).to_be_visible()
    assert (len(world.sql("SELECT 1 FROM arrivals")), world.concerns()) == (2, [])


def test_a_phone_with_the_wrong_time_sends_true_times_and_forgets_after_the_class(world, new_phone):
    [code] = world.buy(seats(names=["Pat"]))["passes"]
    page, scanned_at = new_phone(), clock.now()
    page.signal.state = "cut"
    scan(page, code, "Admitted")
    page.clock.set_system_time(datetime.now(UTC) + timedelta(minutes=25))
    expect(page.locator("#offline")).to_contain_text("25 minutes old")
    page.clock.set_system_time(datetime.now(UTC) + timedelta(minutes=300))
    expect(page.locator("#lost")).to_be_visible()
    assert "Pat" not in page.evaluate(EVERYTHING_KEPT)
    world.skip(300 * MINUTE)
    page.signal.state = "good"
    expect(page.locator(".seat.in")).to_contain_text("Pat")
    assert "Pat" not in page.evaluate(EVERYTHING_KEPT)
    [(at,)] = world.sql("SELECT at FROM arrivals")
    assert abs(datetime.fromisoformat(at).replace(tzinfo=UTC) - scanned_at) < timedelta(minutes=1)


def test_signing_out_forgets_all_but_a_scan_that_is_not_sent(world, new_phone):
    [code] = world.buy(seats(names=["Pat"]))["passes"]
    page = new_phone()
    page.signal.state = "cut"
    scan(page, code, "Admitted")
    world.sql("DELETE FROM sign_ins")
    page.signal.state = "good"
    page.wait_for_url("/staff/login?**")
    eventually(lambda: not page.evaluate("caches.has('door')"))
    assert "Pat" not in page.evaluate(EVERYTHING_KEPT)
    sign_in(page)
    expect(page.locator("#online")).to_contain_text("ready")
    assert who_is_in(world) == ["Pat"]
    page.goto("/staff/profile")
    press(page, "Menu")
    press(page, "Sign out")
    page.wait_for_url("/staff/login")
    eventually(lambda: not page.evaluate("navigator.serviceWorker.getRegistration('/door')"))
    assert json.loads(page.evaluate(EVERYTHING_KEPT))[2:] == [[[]]]


def test_it_can_be_installed(new_phone):
    page = new_phone()
    devtools = page.context.new_cdp_session(page)
    manifest = devtools.send("Page.getAppManifest")
    assert (manifest["errors"], json.loads(manifest["data"])["display"]) == ([], "standalone")
    for icon in json.loads(manifest["data"])["icons"]:
        assert page.request.get(f"/static/door/{icon['src']}").ok


@pytest.mark.parametrize("state", ["good", "cut"])
def test_a_second_tap_does_nothing_and_the_row_that_is_tapped_changes(world, new_phone, state):
    world.buy(seats(names=["Solo"]), name="Ann")
    world.buy(seats(6, names=PARTY), name="Pat")
    page = new_phone()
    page.signal.state = state
    tap_twice(page, "Admit Solo")
    tap_twice(page, "Admit 2 of Pat")
    party = page.locator(".party", has_text="Quinn")
    expect(party).to_contain_text("2 of 6 in")
    expect(page.locator(".seat.in summary")).to_have_text(["Solo"])
    for name in ("Admit Pat", "Admit Sam"):
        press(page, name)
    tap_twice(page, "Undo Pat")
    expect(page.locator("#answer")).to_contain_text("Undone")
    expect(page.locator(".seat.in summary")).to_have_text(["Solo", "Sam"])
    inspect(page, f"door-party-{state}")
    page.signal.state = "good"
    expect(page.locator("#online")).to_be_visible()
    assert world.api.roster()["arrived"] == 4


def test_a_handheld_scan_is_checked_whatever_has_the_focus(world, new_phone):
    pat, quinn, rae, _ = world.buy(seats(4, names=PARTY))["passes"]
    [elsewhere] = world.buy(seats(1, "wheel-april"))["passes"]
    bring_in(world, "Booking,Name,Barcode\nB-7041,Old Friend,9900123456")
    page = new_phone()
    search, answer = page.get_by_role("searchbox"), page.locator("#answer")
    scan(page, pat, "Admitted")
    search.fill("b7041")
    expect(answer).to_contain_text("Ready")
    page.wait_for_timeout(300)
    page.keyboard.press("Enter")
    expect(page.locator("summary")).to_have_text(["Old Friend"])
    scan(page, "9900123456", "Admitted", "Old Friend")
    expect(search).to_have_value("")
    search.fill("qu")
    scan(page, elsewhere, "Wrong date")
    scan(page, "5500999", "Unknown pass")
    search.fill("buyer@exam")
    expect(page.locator("summary")).to_have_count(4)

    page.get_by_text("Sam", exact=True).click()
    name = page.get_by_label("Name for Sam")
    name.fill("Anne-Mary-Jane")
    page.wait_for_timeout(300)
    scan(page, "5500998", "Unknown pass")
    scan(page, quinn, "Admitted", "Quinn")
    world.api.scan(rae)
    expect(page.locator("#tally")).to_have_text("4 of 5 in")
    expect(name).to_have_value("Anne-Mary-Jane")
    page.keyboard.press("Enter")
    expect(page.locator("summary").last).to_have_text("Anne-Mary-Jane")


def test_scans_in_a_rush_are_all_checked_and_a_refusal_stays_to_be_read(world, new_phone):
    bring_in(world, "Name,Barcode\n" + "".join(f"Guest {n},990000{n}\n" for n in range(4)))
    page = new_phone()
    page.get_by_role("searchbox").focus()
    page.locator("#answer").evaluate("""panel => new MutationObserver(() => {
        (window.shown ??= []).push([panel.firstChild.dataset.result, performance.now()]);
    }).observe(panel, { childList: true })""")
    scan(page, "9900000\r9900000\r5500999\r9900001\r9900002", "Guest 2")
    stays = [b[1] - a[1] for a, b in pairwise(page.evaluate("shown")) if a[0] == "unknown"]
    assert min(stays) > 1400
    assert who_is_in(world) == ["Guest 0", "Guest 1", "Guest 2"]


def test_a_first_tap_on_a_button_that_has_just_moved_is_not_left_green(world, new_phone):
    first, second = (world.buy(seats(names=[name]), name=name) for name in ("Cy", "Di"))
    page = new_phone()
    scan(page, first["passes"][0], "Admitted")
    world.buy(seats(names=["Ann"]), name="Ann")
    button = page.get_by_role("button", name="Admit Di")
    button.evaluate("""button => new MutationObserver(() => button.ariaDisabled && button.click())
        .observe(button, { attributeFilter: ["aria-disabled"] })""")
    expect(page.locator("#answer")).to_contain_text("Tap it again")
    assert world.api.scan(second["passes"][0]) == "admitted"


def test_a_tap_after_a_scan_is_a_first_one_even_where_the_last_tap_was(world, new_phone):
    [_, code] = world.buy(seats(2, names=PARTY[:2]))["passes"]
    page = new_phone()
    page.locator(".seat > button").first.dispatch_event("click")
    expect(page.locator(".answer.admitted")).to_contain_text("Pat")
    scan(page, code, "Admitted", "Quinn")
    page.locator(".seat > button").first.evaluate("""button => {
        button.dispatchEvent(new Event("rest", { bubbles: true }));
        button.click();
    }""")
    expect(page.locator("#answer")).to_contain_text("Tap it again")


def test_a_name_keeps_its_words_whole_beside_its_tags_on_a_small_phone(world, new_phone):
    catalogue = sample()
    catalogue["products"]["wheel-taster"]["waivers"] = ["Kilns are hot."]
    world.load(catalogue)
    bring_in(world, "Name,Arrived\nAlexandra Montgomery,2030-03-09 09:20")
    page = new_phone()
    page.set_viewport_size({"width": 320, "height": 640})
    pin_fonts(page)
    expect(page.locator(".seat.in")).to_contain_text("no waiver")
    lines = page.locator("summary bdi").evaluate("name => name.getClientRects().length")
    assert lines <= 2


def test_a_walk_in_whose_answer_is_lost_keeps_its_form_and_sells_once(world, new_phone):
    page = new_phone()
    page.get_by_role("link", name="Walk-in").click()
    page.get_by_label("Name").fill("Gil")
    page.signal.state = "one-way"
    press(page, "Paid in cash")
    expect(page.locator("#offline")).to_contain_text("may not be done")
    page.signal.state = "good"
    page.wait_for_timeout(4000)  # or it counts as a double click
    press(page, "Paid in cash")
    expect(page.locator("main")).to_contain_text("Paid £45 in cash")
    assert world.api.seats()["sold"] == 1
    page.signal.state = "cut"
    page.goto("/door")
    page.signal.state = "good"
    expect(page.get_by_role("heading", name="Today")).to_be_visible()


def test_a_walk_in_pays_cash_after_all_and_a_reload_redoes_nothing(world, new_phone):
    page = new_phone()
    page.get_by_role("link", name="Walk-in").click()
    page.get_by_label("Name").fill("Gil")
    press(page, "Show a QR code")
    page.get_by_role("link", name="Back").click()
    page.get_by_role("link", name="Gil has yet to pay").click()
    inspect(page, "door-walk-in-unpaid")
    press(page, "Paid in cash instead")
    press(page, "Admit")
    press(page, "Undo Gil")
    expect(page.locator("#tally")).to_have_text("0 of 1 in")
    expect(page.locator("#toasts > *")).to_have_count(0)
    page.reload()
    expect(page.locator("#tally")).to_have_text("0 of 1 in")


def test_print_gives_every_row_of_a_long_roster_and_its_filter(world, browser):
    world.set_capacity(620)
    bring_in(world, "Name,Seats\nLou,600\nBo,20")  # no random code has L, O or U
    world.staff("staff")
    with closing(Signal(world.app)) as signal, Tabs(browser, signal.url) as tabs:
        page = tabs.open("/staff/dates/wheel-march/roster")
        page.add_init_script("print = () => { document.title = 'Printed'; }")
        sign_in(page, "staff@shop.example")
        page.wait_for_url("**/roster")
        page.get_by_role("searchbox").fill("lou")
        page.wait_for_url("**q=lou**")
        press(page, "Print")
        expect(page).to_have_title("Printed")
        page.emulate_media(media="print")
        expect(page.get_by_text("matching “lou”: 600 of 620 seats")).to_be_visible()
        expect(page.locator("tbody tr")).to_have_count(600)


def test_the_page_warns_of_another_day_and_of_a_cancelled_date(world, new_phone):
    page = new_phone()
    expect(page.locator("#not-today")).to_be_hidden()
    page.goto("/door/wheel-april")
    expect(page.locator("#not-today")).to_be_visible()
    world.api.post("/dates/wheel-april/cancel")
    expect(page.locator("#cancelled")).to_be_visible()
    expect(page.get_by_role("link", name="Walk-in")).to_be_hidden()
