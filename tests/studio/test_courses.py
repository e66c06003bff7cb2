"""A course's waitlist and its terms, when its dates change."""

import pytest

from tests.support.clients import seats
from tests.support.mailbox import link_in
from tests.support.studio import COURSE, FIRST, studio
from tests.support.world import DAY


def wait_for(world, ref, name):
    answer = world.api.post(f"/dates/{ref}/waitlist", {"email": f"{name}@example.com", "seats": 1})
    assert answer.status_code < 300, answer.json


def fill(world, ref):
    return world.buy(seats(world.api.seats(ref)["free"], ref))


def offers(world):
    return [each for each in world.mail.messages if "There is room" in each["Subject"]]


def free_one(world, order):
    world.api.refund(order, passes=world.api.order(order)["passes"][:1])
    world.finish()


def test_an_open_offer_is_made_again_when_one_date_of_its_course_is_cancelled(world):
    full = fill(world, COURSE[0])
    for name in ("ann", "bo"):
        wait_for(world, COURSE[0], name)
    free_one(world, full)
    world.api.post(f"/dates/{COURSE[0]}/cancel")
    assert world.api.try_checkout(seats(1, COURSE[1])).status_code == 409
    world.finish()
    assert [each["To"] for each in offers(world)] == ["ann@example.com"] * 2
    assert "Your seats are held" in world.visitor().get(link_in(offers(world)[1])).text
    assert "Go to that order" in world.visitor().get(link_in(offers(world)[0])).text


def test_a_code_on_an_offer_keeps_the_answers_and_counts_even_without_its_button(world):
    full = fill(world, COURSE[0])
    wait_for(world, COURSE[0], "ann")
    free_one(world, full)
    buyer, code = world.visitor(), world.api.issue_code(percent=10)
    page = buyer.get(link_in(offers(world)[0]))
    answer = page.html.select_one("[name*=-ask-]")["name"]
    page = buyer.press(page, "main .primary", code=code, **{answer: "PEANUTS"})
    assert (page.text_of(".total"), page.html.select_one("[name*=-ask-]")["value"]) == (
        "Total £90",
        "PEANUTS",
    )


def test_a_waitlist_follows_a_postponed_first_date_and_outlasts_its_cancelling(world):
    full, staff = fill(world, COURSE[0]), world.staff()
    wait_for(world, COURSE[0], "ann")
    staff.fill_in(f"/staff/dates/{COURSE[0]}/edit", starts="2030-04-11T19:00")
    for name in ("bo", "ann"):
        wait_for(world, COURSE[1], name)
    assert "is cancelled" in staff.fill_in(f"/staff/dates/{COURSE[0]}/cancel").text
    waiting = staff.get(f"/staff/dates/{COURSE[1]}/roster").all("#waitlist bdi")
    assert waiting == ["ann@example.com", "bo@example.com"]
    free_one(world, full)
    assert [each["To"] for each in offers(world)] == ["ann@example.com"]


def test_an_offer_can_be_paid_with_a_credit_and_keeps_its_seat_meanwhile(world):
    world.buy({"product": "three-pack"})
    [(code,)] = world.sql("SELECT code FROM grants")
    full, buyer = fill(world, FIRST), world.visitor()
    for name in ("ann", "bo"):
        wait_for(world, FIRST, name)
    free_one(world, full)
    link = link_in(offers(world)[0])
    refused = buyer.fill_in(link, "#apply-code", code="CR-NOPE")
    assert ("do not know that code" in refused.text, refused.value("code")) == (True, "CR-NOPE")
    page = buyer.fill_in(link, "#apply-code", code=code.lower())
    world.work()
    assert (len(offers(world)), "Go to that order" in buyer.get(link).text) == (1, True)
    assert "You’re booked" in buyer.press(page, "main .primary").text
    assert world.credits() == 2
    assert world.staff().get(f"/staff/dates/{FIRST}/roster").all("#waitlist .tag") == [
        "accepted",
        "waiting",
    ]


@pytest.mark.parametrize(("days", "said"), [(0, "goes on, with 2 dates"), (75, "ends the course")])
def test_cancelling_the_last_date_says_whether_any_other_is_to_come(world, days, said):
    world.skip(days * DAY)
    assert said in world.staff().get(f"/staff/dates/{COURSE[2]}/cancel").text


def test_a_course_is_promised_the_refund_that_it_gets_where_a_class_gets_credit(world):
    document = studio()
    document["shop"]["cancel_gives"] = "credit"
    world.load(document)
    terms = world.visitor().get(f"/buy/{COURSE[0]}").text_of("#terms")
    assert ("for a refund" in terms, "credit" in terms) == (True, False)
    assert "for a credit" in world.visitor().get(f"/buy/{FIRST}").text_of("#terms")
