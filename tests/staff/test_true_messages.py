"""A page says what has happened, and not what was asked for."""

import re
from io import BytesIO

import pytest

from tests.support.clients import PACK, seats
from tests.support.studio import studio
from tests.support.world import DAY, MINUTE, sample

HTMX = {"HX-Request": "true"}


@pytest.fixture
def owner(world):
    return world.staff()


def test_a_refund_that_stripe_has_not_taken_is_never_called_made(world, owner):
    order = world.buy(seats())
    url, line = f"/staff/orders/{order['id']}", world.sql("SELECT id FROM lines")[0][0]
    world.stripe.fail("POST /v1/refunds", status=500, times=99)
    assert "asking Stripe to refund £45" in owner.fill_in(f"{url}/refund?line={line}").text
    for _ in range(3):
        world.wait(MINUTE)
    page = owner.act(url, "/check")
    assert ("up to date" in page.text, world.concerns()) == (False, ["stuck refund"])
    assert "Sending a refund has failed" in page.text_of(".unfinished")
    assert (page.text_of(".tag.refunded"), "Refunded £" in page.text) == ("being refunded", False)
    assert world.visitor().get(order["url"]).text_of("h1") == "This order is being refunded"
    world.stripe.mend()
    for _ in range(2):  # Stripe may replay its error once
        owner.act(url, "/check")
        world.finish()
    page = owner.act(url, "/check")
    assert ("up to date" in page.text, page.all(".unfinished"), world.concerns()) == (True, [], [])
    assert "Refunded £45" in page.text


def test_mail_that_is_failing_shows_on_its_order(world, owner):
    world.mail.refusing = True
    url = f"/staff/orders/{world.buy(PACK)['id']}"
    assert "Sending an email has failed" in owner.get(url).text_of(".unfinished")
    world.mail.refusing = False
    world.wait(MINUTE)
    assert owner.get(url).all(".unfinished") == []


def test_with_no_mail_server_nobody_is_left_waiting_for_an_email(world, owner):
    url = f"/staff/orders/{world.buy(PACK)['id']}"
    world.configure(smtp_url=None)
    for page in (owner.fill_in(url), world.visitor().fill_in("/account", email="a@example.com")):
        assert "no mail server yet" in page.text
    assert "Sending an email is not done yet" in owner.get(url).text


def test_the_overview_marks_a_class_that_is_cancelled(world, owner):
    world.buy(seats())
    world.api.post("/dates/wheel-march/cancel")
    world.wait(53 * DAY - 60 * MINUTE)
    assert (
        world.staff(email="new@shop.example")
        .get("/staff")
        .text_of("#today li")
        .endswith("cancelled")
    )


def test_credits_that_have_expired_are_not_called_left(world):
    world.load(studio())
    order = world.buy({"product": "three-pack"})
    world.wait(400 * DAY)
    buyer = world.signed_in()
    assert "3 credits expired" in (page := buyer.get(order["url"]).text)
    assert ("Book with a credit" in page, "credits left" in buyer.get("/account").text) == (
        False,
        False,
    )


def test_a_revoked_code_says_that_its_checkout_can_still_use_it(world, owner):
    world.api.checkout(PACK, code=world.api.issue_code(percent=10))
    page = owner.act("/staff/codes?view=reserved", "/revoke")
    assert "is honoured" in page.text_of("#toasts")
    assert ("is honoured" in page.text_of("tbody"), page.all("tbody button")) == (True, [])


def test_a_past_buyer_is_promised_no_email_and_reads_the_same_as_anyone(world):
    world.buy(PACK)
    emails = "buyer@example.com", "new@example.com"
    [said] = {world.visitor().fill_in("/offers", email=each).text_of(".good") for each in emails}
    assert "people who have neither bought from us" in said


def test_a_page_that_a_new_role_does_not_open_leads_to_one_that_it_does(world, owner):
    other = world.staff(email="other@shop.example")
    owner.fill_in("/staff/team", "tbody tr:last-child button", role="door")
    assert other.get("/staff/holds", headers=HTMX).headers["HX-Redirect"] == "/door"
    assert "Your role is now door" in other.get("/door").text


def test_an_upload_after_the_sign_in_has_ended_asks_for_a_new_one(world, owner):
    page = owner.get("/staff/catalogue/products/verbal-pack/files")
    world.skip(31 * DAY)
    answer = owner.press(
        page, "form:has(#file) .primary", file=(BytesIO(bytes(2_000_000)), "a.pdf")
    )
    assert (answer.text_of("h1"), "that was not done" in answer.text) == ("Staff sign-in", True)


def test_a_free_seat_that_is_cancelled_promises_no_refund_and_is_emailed(world):
    document = sample()
    document["shop"]["cancel_hours"], document["products"]["wheel-taster"]["price"] = 24, 0
    world.load(document)
    visitor = world.visitor()
    page = visitor.get(visitor.check_out(visitor.book()).html.select_one("a[href$=change]")["href"])
    assert "nothing to refund" in page.text
    world.work()
    visitor.press(page, "[name=cancel]")
    world.work()
    assert world.mail.subjects[1].startswith("No longer valid")
    assert "nothing for us to refund" in world.mail.messages[1].get_body().get_content()


def test_a_late_payment_is_told_which_date_had_gone(world):
    order = world.api.checkout(seats(), seats(1, "wheel-april"))
    world.wait(11 * MINUTE)
    other = world.api.checkout(seats(8, "wheel-april"))
    world.stripe.pay(order["checkout_url"])
    world.stripe.deliver_events()
    world.visitor().act(other["url"], "/cancel")
    world.finish()
    email = " ".join(world.mail.messages[0].get_body(("plain",)).get_content().split())
    for said in (email, world.visitor().get(order["url"]).text):
        [gone] = re.findall("payment came, (.*?) could no longer", said)
        assert ("April" in gone, "March" in gone) == (True, False)


def test_an_email_that_is_not_sent_again_is_not_said_to_be(world, owner):
    url = f"/staff/orders/{world.buy(PACK)['id']}"
    for news in ("is on its way", "was sent a moment ago"):
        assert news in owner.fill_in(url).text_of("#toasts")
        world.work()
    assert len(world.mail.messages) == 2
