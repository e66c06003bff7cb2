"""A double click, Back and a reload, as a browser really makes them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, go_back, inspect, press, sign_in
from tests.support.live import eventually

DONE_BEFORE = "has not been done again"


def test_a_double_click_on_extend_extends_one_hold_once(tabs, demo):
    item = {"items": [{"date": "interview-march"}], "email": "slow@example.com"}
    holds = [demo.api("/checkouts", item | {"name": f"Doubly {n}"}) for n in range(2)]
    page = sign_in(tabs, demo, "/staff/holds?q=doubly")
    box = page.get_by_role("button", name="Extend").first.bounding_box()
    for _ in range(2):  # the second comes after the answer to the first
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.locator("#toasts")).to_contain_text("Doubly 0 is extended")
    page.goto("/staff/activity?q=hold+extended")
    rows = page.locator("tbody tr")
    assert [rows.filter(has_text=hold["id"]).count() for hold in holds] == [1, 0]


@pytest.mark.parametrize(
    ("path", "typed", "button"),
    [
        ("/staff/catalogue/products/new?kind=class", {"Name": "Raku", "Standard": "18,50"}, "Save"),
        ("/staff/codes/new", {"Percent off": "5"}, "Issue"),
        ("/staff/dates/wheel-april/write", {"Subject": "Aprons", "Message": "Bring one"}, "Send"),
    ],
)
def test_back_and_the_same_button_do_nothing_more(tabs, demo, path, typed, button):
    page = sign_in(tabs, demo, path)
    for label, text in typed.items():
        page.get_by_role("textbox", name=re.compile(f"^{label}")).first.fill(text)
    press(page, button)
    expect(page.locator("#toasts .good")).to_be_visible()
    go_back(page)
    expect(page.get_by_role("textbox", name=re.compile(f"^{label}")).first).to_have_value(text)
    press(page, button)
    expect(page.locator("#toasts")).to_contain_text(DONE_BEFORE)


def test_a_reload_makes_no_second_key_and_sends_no_form_again(tabs, demo):
    page, posts = sign_in(tabs, demo, "/staff/keys"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.get_by_label("What it is for").fill("Reloaded")
    press(page, "Create a key")
    expect(page.locator("#new-key")).to_be_visible()
    page.wait_for_load_state()
    page.reload()
    page.get_by_role("link", name="Orders").click()
    go_back(page)
    expect(page.get_by_role("cell", name="Reloaded")).to_have_count(1)
    assert len(posts) == 1


def test_a_problem_outlasts_the_lists_refreshing_until_it_is_closed(tabs, demo):
    item = {"items": [{"date": "interview-march"}], "email": "gone@example.com", "name": "Toasted"}
    order = demo.api("/checkouts", item)
    page = sign_in(tabs, demo, "/staff/holds?q=toasted", viewport=PHONE)
    page.evaluate("document.querySelector('#results').removeAttribute('data-live')")
    press(tabs.open(order["url"]), "Cancel this order")
    eventually(lambda: demo.api(f"/orders/{order['id']}")["status"] == "cancelled")
    press(page, "Extend")
    with page.expect_response(
        lambda answer: answer.request.method == "GET" and not answer.request.redirected_from
    ):
        pass
    page.wait_for_timeout(200)
    expect(page.locator("#toasts")).to_contain_text("already ended")
    press(page, "Menu")
    expect(page.get_by_role("group", name="Today").get_by_role("link")).to_have_count(5)
    inspect(page, "menu-and-toast")
    page.keyboard.press("Escape")
    press(page, "Close")
    expect(page.locator("#toasts p")).to_have_count(0)


def test_consequences_are_in_view_on_a_phone(tabs, demo):
    page = sign_in(tabs, demo, "/staff/orders/new?item=date:interview-march", viewport=PHONE)
    page.get_by_label("Buyer’s name").fill("Cash Customer")
    page.get_by_label("Payment").select_option("cash")
    press(page, "Make the booking")
    expect(page.locator("#consequences button")).to_be_in_viewport()
    inspect(page, "cash-first")
    press(page, "I have taken")
    expect(page.locator("#toasts")).to_contain_text("The booking is made")


def test_a_walk_in_form_comes_back_empty_and_then_sells_again(tabs, demo):
    sold = demo.api("/dates/interview-march")["sold"]
    page = sign_in(tabs, demo, "/door/interview-march/walk-in")
    for _ in range(2):
        expect(page.get_by_label("Name")).to_have_value("")
        page.get_by_label("Name").fill("Guest")
        press(page, "Paid in cash")
        expect(page.locator("main")).to_contain_text("Paid £20 in cash")
        go_back(page)
    assert demo.api("/dates/interview-march")["sold"] == sold + 2
