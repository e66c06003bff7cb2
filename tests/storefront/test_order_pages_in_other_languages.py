"""Every page after the checkout is in the order's language, with no English left on it.

Orders are made in the pseudo-language, and opened in a browser that asks for English.
"""

from io import BytesIO

import pytest
import sqlalchemy as sa

from models.database import db
from rules.language import PSEUDO, gettext, speaking
from rules.owner_texts import texts_of
from tests.support.clients import PACK, seats
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.mailbox import link_in
from tests.support.members import SAVED_THEN_DECLINED, Member, go_to, load_memberships, on
from tests.support.price_list import BUNDLE, GIFT, family, licence, price_list
from tests.support.stripe_side import CREATE, DECLINED, READ, REFUND_FAILS, US
from tests.support.studio import COURSE, FIRST, drop_in
from tests.support.world import DAY, HOUR, MINUTE

ITS = {"language": PSEUDO}
# What has no translation: names, and the questions and waivers, whose text is their key.
TYPED = (
    "Kiln & Quiz, The Old Dairy, Online, Visa, iDEAL, Pix",
    "Any allergies? I accept that kilns are hot. Which hand do you lead with? Left Right",
)


@pytest.fixture(autouse=True)
def translated_shop(world):
    """The owner has translated every name, so one that is read from its row shows."""
    load_memberships(world)
    shop = world.load({"products": price_list()["products"]}).catalogue
    offer(world, PSEUDO, cancel_hours=24)
    texts = {place: f"Имя {number}" for number, place in enumerate(texts_of(shop))}
    world.load({"translations": {PSEUDO: texts}})


@pytest.fixture
def browser(world):
    english = world.visitor()
    english.client.environ_base["HTTP_ACCEPT_LANGUAGE"] = "en-GB,en"
    return english


def check(page, *says):
    """`says` is some of its English, to show that it is in the state that was meant."""
    assert page.html.html["lang"] == PSEUDO
    assert escaped(text_in(page.html), *TYPED) == []
    with speaking(PSEUDO):
        for words in says:
            assert gettext(words).strip("⟦⟧") in page.text, words


def change_page(order):
    return f"{order['url']}/passes/{order['passes'][0]}/change"


def last_link(world):
    world.work()
    return link_in(world.mail.messages[-1])


def test_an_unpaid_order_until_it_expires(world, browser):
    order = world.api.checkout(seats(2), **ITS)
    check(browser.get(order["url"]), "Your seats are held")
    world.wait(11 * MINUTE)
    check(browser.get(order["url"]), "Your hold has ended")
    world.wait(HOUR)
    check(browser.get(order["url"]), "The time to pay ran out", "Start again")
    check(browser.get(f"{order['url']}/again"), "Total")


def test_a_link_that_is_declined_and_then_withdrawn(world, browser):
    link = world.api.link(PACK, country="IN", **ITS)
    page = browser.get(link["url"])
    check(page, "You can pay until", "This price needs")
    world.stripe.pay(browser.press(page, "[name=method][value=card]").location, DECLINED)
    world.finish()
    check(browser.get(link["url"]), "Your bank declined", "or pay with")
    check(browser.act(link["url"], "/cancel"), "This order was withdrawn")


def test_a_payment_on_its_way(world, browser):
    unread, taken = (world.api.checkout(seats(), **ITS) for _ in range(2))
    check(browser.get(world.stripe.pay(taken["checkout_url"])), "We have taken")
    world.stripe.fail(READ, lose=True)
    check(browser.get(world.stripe.pay(unread["checkout_url"])), "We do not yet know")


@pytest.mark.parametrize(
    ("method", "says"), [("multibanco", "One step is left"), ("sepa_debit", "Your bank is")]
)
def test_a_voucher_and_a_debit(world, browser, method, says):
    order = world.api.checkout(PACK, country="DE", **ITS)
    world.stripe.pay(order["checkout_url"], method=method)
    world.finish()
    check(browser.get(order["url"]), says)


def test_the_fragment_that_the_page_polls_for(world, browser):
    order = world.api.checkout(seats(), **ITS)
    poll = browser.get(order["url"]).html.select_one("#order")["hx-get"]
    world.stripe.pay(order["checkout_url"])
    world.finish()
    fragment = browser.get(poll, headers={"HX-Request": "true"})
    assert (len(fragment.all(".pass")), escaped(text_in(fragment.html), *TYPED)) == (1, [])


def test_a_refused_card_and_the_order_that_takes_its_place(world):
    buyer = speaker(world, country="IN")
    buyer.add()
    stripe_page = buyer.check_out().location
    order = world.order_at(stripe_page)
    check(buyer.get(world.stripe.pay(stripe_page, US)), "That card cannot have this price")
    check(buyer.get(order["url"]), "That price needs", "We released the")
    buyer.check_out(buyer.get(f"{order['url']}/again?card=same"))
    check(buyer.get(order["url"]), "took its place, and is still open")


def test_a_payment_that_comes_when_the_seat_has_gone(world, browser):
    order = world.api.checkout(seats(), **ITS)
    world.wait(11 * MINUTE)
    world.api.checkout(seats(8))
    check(browser.get(world.stripe.pay(order["checkout_url"])), "could no longer be booked")
    check(browser.get(f"{order['url']}/again"), "Those seats have gone")


def test_each_kind_of_grant(world, browser):
    world.staff().fill_in(
        "/staff/catalogue/products/numerical-pack/files", file=(BytesIO(b"%PDF"), "1.PDF")
    )
    gift = {"name": "Аня", "email": "friend@example.com", "message": "Ура", "send_on": "2030-02-01"}
    chosen = family(variant="child", add_ons=["firing"], names=["Аня"])
    items = chosen, seats(1, COURSE[0]), BUNDLE, {"product": "three-pack"}, GIFT | {"gift": gift}
    order = world.buy(*items, **ITS)
    licence(world, "activate", order["licence_keys"][0], "Ноутбук")
    page = browser.get(order["url"])
    check(page, "You’re booked", "Your licence", "3 credits left", "We also email it", "Download")
    check(browser.act(order["url"], "/name", name="Боря"), "The name is saved")
    check(browser.act(order["url"], "/free"), "That device is freed")
    check(browser.get(f"/passes/{order['passes'][0]}"), "Your pass")
    check(browser.get(f"/gift-cards/{order['gift_cards'][0]}"), "Spend it")
    world.skip(91 * DAY)
    check(browser.get(order["url"]), "3 credits expired")


def test_an_order_that_a_gift_card_pays_for(world, browser):
    [code] = world.buy(GIFT, **ITS)["gift_cards"]
    order = world.api.checkout(drop_in(), gift_card=code, **ITS)
    check(browser.get(order["url"]), "all by gift card")
    check(browser.get(f"/gift-cards/{code}"), "is left of")
    page = browser.get(change_page(world.api.order(order)))
    check(page, "goes back to your gift card")
    check(browser.press(page, "[name=cancel]"), "has gone back to your gift card")


def test_moving_a_seat_and_then_being_too_late(world, browser):
    order = world.buy(seats(1, FIRST, names=["Аня"]), **ITS)
    page = browser.get(change_page(order))
    check(page, "the pass stops working and we refund")
    check(browser.press(page, "main form .primary"), "Move my seat")
    check(browser.press(page, "main form .primary", date=on("01-17")), "The seat is moved")
    world.skip(2 * DAY)
    check(browser.get(change_page(order)), "It is too late")
    check(browser.get(f"{order['url']}/passes/NONE/change"), "This order has no such pass")


def test_refunds(world, browser):
    order = world.buy(seats(2), **ITS)
    world.api.refund(order, passes=order["passes"][:1])
    world.finish()
    check(browser.get(order["url"]), "of it has been refunded", "No longer valid")
    world.api.refund(order)
    world.finish()
    check(browser.get(order["url"]), "This order was refunded", "up to ten days")


def test_a_refund_that_fails(world, browser):
    order = world.buy(PACK, card=REFUND_FAILS, **ITS)
    world.api.refund(order)
    world.finish()
    world.wait(HOUR)
    world.finish()
    check(browser.get(order["url"]), "A refund to you failed")


def test_a_dispute_and_a_cancelled_date(world, browser):
    order = world.buy(seats(), **ITS)
    world.stripe.dispute(order["page"])
    world.finish()
    check(browser.get(change_page(order)), "while your bank disputes")
    world.api.post("/dates/wheel-march/cancel")
    world.finish()
    check(browser.get(order["url"]), "is cancelled", "while your payment is disputed")
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    check(browser.get(order["url"]), "back for you in a dispute")


def test_a_membership_from_joining_to_its_end(world, browser):
    member = Member(world, **ITS)
    check(browser.get(member.order["url"]), "You’re a member")
    check(browser.get(member.url), "active", "2 of 2 seats left")
    plans = browser.get(f"{member.url}/plan")
    check(browser.press(plans, "main form .primary"), "Choose one of these")
    chosen = plans.html.select_one("[name=plan]")["value"]
    check(browser.press(plans, "main form .primary", plan=chosen), "Your next period is on")
    check(browser.get(f"{member.url}/plan"), "Stay on")
    check(browser.get(world.stripe.pay(browser.fill_in(member.url, "#change-card").location)))
    check(browser.get(f"{member.url}/cancel"), "You keep your membership until")
    check(browser.fill_in(f"{member.url}/cancel"), "ending")
    check(browser.fill_in(member.url, "#resume"), "Your membership goes on")
    member.cancel()
    go_to(world, "02-16")
    check(browser.get(member.url), "Join again")
    check(browser.get(member.order["url"]), "This period is over")


def test_a_membership_that_is_paused_and_one_that_is_past_due(world, browser):
    paused = Member(world, "regular", email="paused@example.com", **ITS)
    late = Member(world, card=SAVED_THEN_DECLINED, **ITS)
    check(browser.get(paused.url), "your own seat on any date")
    world.staff().fill_in(f"{paused.staff_url}/pause", until="2030-04-03")
    go_to(world, "02-16")
    check(browser.get(paused.url), "paused")
    check(page := browser.get(late.url), "past due")
    link = page.html.select_one("#membership a.primary")["href"]
    check(browser.get(link), "Renew your membership")


def test_a_waitlist_from_asking_to_its_offer(world, browser):
    full, ann = world.buy(drop_in(3, on("01-22"))), speaker(world)
    join = f"/dates/{on('01-22')}/waitlist"
    check(ann.fill_in(join, email="ann", seats="0"), "Join the waitlist")
    check(ann.fill_in(join, email="ann@example.com"), "You are not on the list yet")
    check(page := browser.get(last_link(world).partition("?")[0]), "Wait as")
    check(place := browser.press(page, "main form .primary"), "You are number 1")
    world.api.refund(full)
    world.finish()
    check(page := browser.get(place.url), "You have had an offer")
    link = page.html.select_one("main a.button")["href"]
    check(browser.get(link), "Decline, and let the next person")


def test_the_account_and_signing_in(world):
    refunded, buyer = world.buy(seats(2)), speaker(world)
    world.api.refund(refunded)
    world.buy(drop_in(), {"product": "three-pack"}, GIFT)
    world.api.checkout(PACK)
    Member(world)
    check(buyer.fill_in("/account", email="buyer"), "Email me a link")
    check(buyer.fill_in("/account", email="buyer@example.com"), "is on its way")
    link = last_link(world)
    check(buyer.get(link), "Sign me in")
    check(buyer.fill_in(link), "Coming classes", "3 credits left", "not paid", "refunded", "active")
    check(buyer.fill_in(link), "This link has been used")


def test_offers_and_looking_up_a_gift_card(world):
    world.staff().fill_in("/staff/nurture/steps/new", hours="0", subject="1", message="1")
    visitor = speaker(world)
    check(visitor.get("/offers"), "Send me offers")
    check(visitor.fill_in("/offers", email="ann@example.com"), "Thank you")
    link = last_link(world)
    check(visitor.get(link), "Yes, send me offers")
    check(visitor.fill_in(link), "That is confirmed")
    world.work()
    stop = world.mail.messages[-1]["List-Unsubscribe"].strip("<>")
    check(visitor.fill_in(stop), "You will get no more offers")
    check(visitor.get("/offers/stop/news/1"), "Stop our news")
    check(visitor.fill_in("/gift-cards", code="NONE"), "We do not know that gift card")
    check(visitor.get("/nowhere"), "Not found")


@pytest.mark.parametrize(("status", "says"), [(429, "Many people"), (500, "Your order is saved")])
def test_when_stripe_gives_no_page(world, browser, status, says):
    page = browser.get(world.api.link(seats(), **ITS)["url"])
    world.stripe.fail(CREATE, status=status, times=9)
    check(browser.press(page, "[name=method]"), says)


def test_when_the_database_cannot_be_read(world, browser):
    def refuse(*_):
        raise sa.exc.TimeoutError

    browser.get("/pricing")
    browser.client.environ_base["HTTP_ACCEPT_LANGUAGE"] = PSEUDO
    with world.app.app_context():
        engine = db.engine
    sa.event.listen(engine, "before_cursor_execute", refuse)
    try:
        page = browser.get("/orders/any")
    finally:
        sa.event.remove(engine, "before_cursor_execute", refuse)
    check(page, "This page tries again by itself")


def test_the_switch_overrides_the_order_and_an_order_with_no_language_follows_the_browser(world):
    remembering, older = world.buy(PACK, **ITS), world.buy(PACK)
    world.sql("UPDATE orders SET language = NULL WHERE public_id = :id", id=older["id"])
    assert speaker(world, "en").get(remembering["url"]).text_of("h1") == "It’s yours"
    check(world.visitor().get(older["url"], headers={"Accept-Language": PSEUDO}), "It’s yours")


def test_an_order_outlasts_the_offer_of_its_language(world, browser):
    order = world.buy(PACK, **ITS)
    offer(world, "en")
    assert browser.get(order["url"]).text_of("h1") == "It’s yours"
