import re

import pytest

from tests.support.clients import PACK
from tests.support.mailbox import link_in, text_of
from tests.support.world import DAY, HOUR, MINUTE

EMAIL = "buyer@example.com"


@pytest.fixture(autouse=True)
def owner(world):
    browser = world.staff()
    browser.fill_in(
        "/staff/nurture/steps/new",
        hours="2",
        subject="A tenth off",
        message="Hello",
        percent="10",
        valid_days="3",
    )
    browser.fill_in("/staff/nurture/steps/new", hours="48", subject="Last word", message="Goodbye")
    return browser


def subscribe(world):
    visitor = world.visitor()
    visitor.fill_in("/pricing", ".offers button", email=EMAIL)
    world.work()
    visitor.fill_in(link_in(world.mail.messages[0]))


def test_an_address_gets_nothing_but_the_question_until_it_is_confirmed(world):
    world.visitor().fill_in("/pricing", ".offers button", email=EMAIL)
    world.work()
    world.visitor().get(link_in(world.mail.messages[0]))  # a mail scanner
    world.wait(9 * DAY)
    assert world.mail.subjects == ["Do you want our offers?"]


def test_each_step_comes_on_time_and_each_person_gets_one_run(world):
    subscribe(world)
    world.wait(2 * HOUR - 1)
    assert len(world.mail.messages) == 1
    world.wait(2 * DAY)
    subscribe(world)
    world.wait(9 * DAY)
    assert world.mail.subjects[1:] == ["A tenth off", "Last word"]
    assert (
        world.api.code_state(re.search(r"Your code (\S+)", text_of(world.mail.messages[1]))[1])
        == "expired"
    )


def test_the_personal_code_is_carried_by_its_link_and_counted_in_the_codes_view(world, owner):
    subscribe(world)
    world.wait(2 * HOUR)
    visitor = world.visitor()
    visitor.get(link_in(world.mail.messages[1]))
    assert "works only with" in visitor.check_out(visitor.add(), email="other@example.com").text
    assert "The total is now £13.50" in visitor.check_out().text
    world.stripe.pay(visitor.check_out().location)
    world.finish()
    page = owner.get("/staff/codes")
    assert (page.text_of("#counts"), page.text_of("#code-takings strong")) == (
        "Sent 1 Reserved 0 Released 0 Redeemed 1",
        "£13.50",
    )


@pytest.mark.parametrize("fulfilled", [True, False])
def test_a_step_that_falls_due_for_someone_who_has_just_paid_is_not_sent(world, fulfilled):
    subscribe(world)
    world.skip(2 * HOUR - 1)
    world.visitor().get(world.stripe.pay(world.api.checkout(PACK)["checkout_url"]))
    if fulfilled:
        world.stripe.deliver_events()
    world.wait(1 if fulfilled else 15)
    world.wait(9 * DAY)
    assert ["is confirmed" in subject for subject in world.mail.subjects[1:]] == [True]


def test_one_click_with_the_standard_headers_stops_it(world):
    subscribe(world)
    world.wait(2 * HOUR)
    message = world.mail.messages[1]
    url = dict(message.raw_items())["List-Unsubscribe"].strip("<>")
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    world.visitor().get(url)
    assert world.sql("SELECT count(unsubscribed_at) FROM subscribers") == [(0,)]
    assert (
        world.visitor()
        .request("POST", url, data={"List-Unsubscribe": "One-Click"}, follow=False)
        .status
        == 200
    )
    world.wait(9 * DAY)
    assert len(world.mail.messages) == 2


@pytest.mark.parametrize(
    ("ticked", "pays", "asked"),
    [({}, False, 0), ({"offers": "on"}, False, 1), ({"offers": "on"}, True, 0)],
)
def test_the_box_at_checkout_is_unticked_and_asks_only_those_who_do_not_buy(
    world, ticked, pays, asked
):
    visitor = world.visitor()
    url = visitor.check_out(visitor.add(), **ticked).location
    if pays:
        world.stripe.pay(url)
    world.finish()
    world.wait(10 * MINUTE)
    assert world.mail.subjects.count("Do you want our offers?") == asked


def test_a_step_left_open_cannot_undo_a_later_edit(world, owner):
    form = owner.get(owner.get("/staff/nurture").html.select_one("table a, .rows a")["href"])
    for news in ("is saved", "has not been done again"):
        assert news in owner.press(form, "main .primary", percent="15 %").text
    assert owner.press(form, "main .primary", subject="Other").status == 422
    assert world.sql("SELECT subject FROM nurture_steps WHERE percent = 15") == [("A tenth off",)]


def test_a_new_step_sent_twice_is_one_step(world, owner):
    typed = {"hours": "5", "subject": "Again", "message": "Hello"}
    assert [owner.fill_in("/staff/nurture/steps/new", **typed).status for _ in range(2)] == [
        200,
        422,
    ]
