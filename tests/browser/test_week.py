"""A pottery studio's week, as its owner would work it."""

import re

from playwright.sync_api import expect

from tests.support.browsing import inspect, press, sign_in


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def publish(owner, kind, name, price, **schedule):
    owner.goto("/staff/catalogue")
    follow(owner, re.compile(f"^Add a {kind}$"))
    owner.get_by_label("Name").fill(name)
    owner.get_by_label("Standard price").fill(price)
    if kind == "course":
        owner.get_by_label("must accept").fill("Kilns are hot.")
    press(owner, "Save")
    follow(owner.locator("tr", has_text=name), "add dates")
    for field, value in schedule.items():
        owner.locator(f"#{field.strip('_')}").fill(value)


def buy(page, button, name):
    press(page, button)
    page.get_by_label("Email for").fill(f"{name.lower()}@week.example.com")
    page.get_by_label("Name for seat 1").fill(name)
    for waiver in page.get_by_label("Kilns are hot").all():
        waiver.check()
        inspect(page, "cart-questions")
    press(page, "Pay £")
    press(page, "United Kingdom")
    expect(page.get_by_role("heading", level=1)).to_have_text("You’re booked")
    return page


def test_a_studios_week(tabs, demo):
    owner = sign_in(tabs, demo, "/staff")

    # Monday: a six-week course and weekly drop-ins, skipping a holiday.
    publish(
        owner,
        "course",
        "Six weeks",
        "180",
        from_="2031-03-06",
        until="2031-04-17",
        skip="2031-04-10",
        time="19:00",
        capacity="6",
    )
    expect(owner.locator("#preview h2")).to_have_text("6 dates")
    inspect(owner, "staff-add-dates")
    press(owner, "Add these dates")
    publish(
        owner,
        "class",
        "Open wheel",
        "20",
        from_="2031-03-04",
        until="2031-03-25",
        time="18:00",
        capacity="1",
    )
    press(owner, "Add these dates")
    student = buy(tabs.open("/products/six-weeks"), "Book Six weeks", "Cleo")
    expect(student.locator(".pass p", has_text="2031")).to_have_count(6)
    sick = tabs.open("/schedule?week=2031-03-03")
    inspect(sick, "schedule")
    buy(sick, "Book Open wheel, Tue 4 March", "Sam")

    # Wednesday: a sick student moves.
    owner.goto("/staff/dates/open-wheel-2031-03-04/roster")
    follow(owner, "Move")
    owner.get_by_label("Tue 11 March").check()
    press(owner, "Move the seat")
    sick.reload()
    expect(sick.locator(".pass")).to_contain_text("Tue 11 March")

    # Thursday: the teacher is ill.
    follow(owner, "Change or cancel")
    follow(owner, "Cancel this date")
    expect(owner.locator("tbody")).to_contain_text("£20")
    inspect(owner, "staff-cancel-date")
    press(owner, "Cancel the date")
    sick.reload()
    expect(sick.locator("#order")).to_contain_text("£20 has been refunded")

    # Saturday: a full class, with a waitlist.
    holder = buy(tabs.open("/schedule?week=2031-03-17&class=open-wheel"), "Book Open wheel", "Hal")
    entry = tabs.open("/schedule?week=2031-03-17&class=open-wheel")
    follow(entry, "Join the waitlist")
    entry.get_by_label("Email").fill("wyn@week.example.com")
    press(entry, "Join")
    follow(entry, "Mail sent")
    entry.locator("li", has_text="wyn@week").get_by_role("link").click()
    entry.goto(entry.get_by_role("link", name="Confirm").get_attribute("href"))
    press(entry, "Confirm")
    follow(holder, "Move or cancel")
    inspect(holder, "change-seat")
    press(holder, "Cancel this seat")
    follow(entry, "Mail sent")
    entry.locator("li", has_text="wyn@week").get_by_role("link", name="There is room").click()
    entry.goto(entry.get_by_role("link", name="Accept or decline").get_attribute("href"))
    press(entry, "Pay £20")
    press(entry, "United Kingdom")
    code = entry.locator(".pass code").inner_text()
    owner.goto("/staff/dates/open-wheel-2031-03-18/roster")
    expect(owner.locator("#waitlist")).to_contain_text("accepted")
    inspect(owner, "staff-roster-waitlist")
    follow(owner, re.compile("^Door$"))
    owner.get_by_label("Pass code").fill(code)
    press(owner, "Check")
    expect(owner.locator(".answer.admitted")).to_be_visible()
