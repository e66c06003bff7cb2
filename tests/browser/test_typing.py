"""What is typed in the cart is kept, on any network and by any way back to it."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, go_back, inspect, press

SEAT = "Name for seat"


@pytest.fixture
def cart(tabs):
    page = tabs.open("/buy/interview-march?seats=2", viewport=PHONE)
    page.get_by_label(f"{SEAT} 1").fill("Ann")
    page.get_by_label(f"{SEAT} 2").fill("Bob")
    page.get_by_label("Email for").fill("ann@exmaple.com")
    return page


def typed_in(page):
    page.wait_for_url("**/cart*")
    page.wait_for_load_state()
    fields = page.locator("[name^=names-], [name=email]")
    return fields.evaluate_all("all => all.map(field => field.value)")


def pay(page):
    press(page, "Pay £")
    page.wait_for_url(lambda url: "/cart" not in url)


@pytest.mark.parametrize("way", ["add something else", "the menu", "a reload", "Back twice"])
def test_a_correction_made_after_the_payment_page_is_kept(cart, way):
    pay(cart)
    go_back(cart)
    assert typed_in(cart) == ["Ann", "Bob", "ann@exmaple.com"]
    if way == "Back twice":
        cart.get_by_role("link", name="Schedule").click()
        cart.get_by_role("link", name="Cart").click()
    cart.get_by_label(f"{SEAT} 2").fill("Rob")
    cart.get_by_label("Email for").fill("ann@example.com")
    if way == "a reload":
        cart.reload()
    elif way == "Back twice":
        go_back(cart)
        go_back(cart)
    else:
        cart.get_by_text("Schedule" if way == "the menu" else "Add something else").click()
        cart.get_by_role("link", name="Cart").click()
    assert typed_in(cart) == ["Ann", "Rob", "ann@example.com"]


def test_on_a_slow_network_no_tap_is_dropped_and_no_name_is_wiped(cart):
    waiting = []
    cart.route("**/cart", lambda route: waiting.append(route))
    for _ in range(2):
        press(cart, "One seat more")
    cart.get_by_label(f"{SEAT} 2").fill("Bobby Tab")
    cart.get_by_label("Email for").fill("ann@ex")
    while not waiting:
        cart.wait_for_timeout(20)
    cart.unroute("**/cart")
    expect(cart.locator(".stepper")).to_contain_text("4 seats")
    cart.keyboard.type("ample.com")
    assert typed_in(cart) == ["Ann", "Bobby Tab", "", "", "ann@example.com"]
    expect(cart.locator("#cart-link")).to_contain_text("4")


def test_offline_it_says_so_and_keeps_what_is_typed(cart, tabs):
    cart.context.set_offline(True)
    cart.get_by_label(f"{SEAT} 2").fill("Rob")
    for button in ("One seat more", "Pay £"):
        press(cart, button)
        expect(cart.locator("#offline")).to_be_in_viewport()
    expect(cart.locator(".stepper")).to_contain_text("2 seats")
    inspect(cart, "cart-offline")
    cart.context.set_offline(False)
    expect(cart.locator("#offline")).to_be_hidden()
    other_tab = cart.context.new_page()
    other_tab.goto("/cart")
    assert typed_in(other_tab) == ["Ann", "Rob", "ann@exmaple.com"]
    tabs.console[:] = [line for line in tabs.console if "INTERNET_DISCONNECTED" not in line]


@pytest.mark.parametrize(("label", "text"), [("credit code", "NOPE"), ("Email for", "ann@example")])
def test_on_a_phone_a_problem_is_in_view_and_back_still_works_after_it(cart, label, text):
    cart.get_by_label(label).fill(text)
    press(cart, "Pay £")
    expect(cart.locator("main .problem")).to_be_in_viewport()
    inspect(cart, f"cart-problem-{text[:3]}")
    cart.get_by_label("credit code").fill("")
    cart.get_by_label("Email for").fill("ann@example.com")
    cart.keyboard.press("Enter")
    cart.wait_for_url(lambda url: "/cart" not in url)
    go_back(cart)
    assert typed_in(cart) == ["Ann", "Bob", "ann@example.com"]


def test_a_second_tap_on_remove_takes_nothing_else_out(tabs):
    page = tabs.open("/buy/wheel-april", viewport=PHONE)
    page.goto("/buy/wheel-march")
    box = page.get_by_role("button", name="Remove").first.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.locator(".stepper")).to_have_count(1)
    page.reload()
    expect(page.locator(".stepper")).to_have_count(1)
