from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from rules.errors import NotSetUp
from services import worker
from services.context import accounts
from services.staff_mail import alerts
from services.upkeep import doctor, modes, nightly
from tests.support import books
from tests.support.clients import PACK, seats
from tests.support.keeping import Keeper
from tests.support.members import Member, load_memberships
from tests.support.mischief import Crash, crash
from tests.support.new_shop import (
    LIVE_KEY,
    NO_ACCOUNTS,
    TEST_KEY,
    accounts_of,
    connect_mail,
    connect_stripe,
    endpoints,
)
from tests.support.world import DAY, MINUTE


def go_live(owner, key=LIVE_KEY, **typed):
    return connect_stripe(owner, key, step="live", **typed)


def test_until_then_only_staff_and_the_api_can_order(world, seller, monkeypatch):
    monkeypatch.setattr("settings.THIS_MACHINE", ())  # as on a real server, with Stripe itself
    stranger = world.visitor()
    for browser in (stranger, seller):
        browser.add()
    assert "This shop cannot take payments yet." in stranger.check_out().text
    assert world.sql("SELECT count(*) FROM orders") == [(0,)]
    assert seller.check_out().location.startswith(world.rig.sandbox.url)
    assert world.buy(PACK)["status"] == "paid"
    go_live(seller)
    assert stranger.check_out().location.startswith(world.rig.sandbox.url)


def test_it_says_what_happens_to_test_orders_and_then_does_that(world, seller):
    paid, held = world.buy(seats(2)), world.api.checkout(seats(1))
    seller.fill_in(
        "/staff/orders/new?item=date:wheel-march", "main .primary", name="Cy", payment="cash"
    )
    world.work()
    world.mail.reset()
    said = seller.get("/staff/setup/live").text_of("#what-happens")
    assert "including the 1 paid order that you have" in said
    assert "and stay. You have 1 of those." in said
    page = go_live(seller)
    assert ("The shop is live" in page.text, "Test mode" in page.text) == (True, False)
    assert world.api.seats() == {"held": 0, "sold": 1, "free": 7}
    assert world.api.scan(paid["passes"][0]) != "admitted"
    assert world.api.order(held)["status"] == "cancelled"
    assert [each["livemode"] for each in endpoints(world)] == [True]
    world.wait(2 * MINUTE)
    assert world.mail.messages == []
    real = world.buy(seats())
    assert (real["status"], real["live"]) == ("paid", True)


@pytest.mark.parametrize(
    ("typed", "switches", "said"),
    [
        ({"key": TEST_KEY}, {}, "This is a test key."),
        ({"proof": "guess"}, {}, "That password does not match."),
        ({}, {"takes_live_keys": False}, "Stripe does not know this key."),
        ({}, {"charges_enabled": False}, "cannot take real payments"),
        ({}, {"key_lacks": ["charge_write"]}, "write access to Charges and Refunds"),
    ],
)
def test_a_refusal_leaves_the_shop_and_its_orders_in_test_mode(
    world, seller, typed, switches, said
):
    order = world.buy(seats())
    vars(world.stripe.switches).update(switches)
    assert said in go_live(seller, **typed).text
    assert (accounts_of(world.app).live, world.api.outcome(order)) == (False, "paid")
    assert len(endpoints(world)) == 1


def test_going_live_is_backed_up_without_waiting_for_the_night(world, seller, tmp_path):
    def last_backup():
        world.skip(MINUTE)
        with world.app.app_context():
            worker.back_up()
            return nightly.status().last_at

    Keeper(world, tmp_path / "data").configure(**NO_ACCOUNTS)
    in_test_mode = last_backup()
    go_live(seller)
    assert last_backup() > in_test_mode


def test_a_key_that_may_not_read_the_account_goes_live(world, seller):
    world.stripe.switches.key_lacks = ["account_read"]
    go_live(seller)
    assert accounts_of(world.app).live


def test_the_doctor_notices_an_account_that_stripe_has_stopped(world, seller):
    go_live(seller)
    world.stripe.switches.charges_enabled = False
    with world.app.app_context():
        assert "cannot take real payments" in doctor.examine()["Stripe keys"].text


def test_the_worker_ends_the_test_orders_if_the_request_dies(world, seller, monkeypatch):
    world.buy(seats())
    with monkeypatch.context() as patch:
        patch.setattr(modes, "enter", crash)
        with pytest.raises(Crash):
            go_live(seller)
    assert world.api.seats()["sold"] == 1
    world.wait(2 * MINUTE)
    assert world.api.seats()["sold"] == 0


def test_a_test_order_that_slips_in_takes_no_real_money_and_ends(world, seller):
    with world.app.app_context():
        assert not accounts().live  # a request on another machine has begun
        with ThreadPoolExecutor(1) as pool:
            pool.submit(go_live, seller).result()
        link = world.api.link(seats())
    assert world.api.order(link)["live"] is False
    world.visitor().fill_in(link["url"], "[name=method]")
    assert world.stripe.open_pages() == []
    world.wait(2 * MINUTE)
    assert world.api.seats()["held"] == 0


def test_a_live_shop_takes_only_another_live_key_of_the_same_account(world, seller):
    go_live(seller)
    order = world.buy(PACK)
    assert "The shop is live, so it needs a live one." in connect_stripe(seller, TEST_KEY).text
    connect_stripe(seller, "sk_live_rolled")
    del world.stripe.live_account.objects[world.stripe.intent(order["page"])["id"]]
    assert "another Stripe account" in connect_stripe(seller, "sk_live_other").text
    assert accounts_of(world.app).stripe_secret_key == "sk_live_rolled"


def test_a_shop_that_has_taken_real_money_does_not_start_without_a_key(world, seller):
    go_live(seller)
    world.buy(PACK)
    world.sql("UPDATE shop SET sealed_accounts = NULL, has_live_key = false")
    with world.app.app_context(), pytest.raises(NotSetUp, match="needs its live key"):
        modes.enter()


def test_a_shop_that_has_taken_real_money_takes_no_test_key_while_it_runs(world, seller):
    go_live(seller)
    world.buy(PACK)
    # As when a shop whose key was in its environment is restored into one that is running.
    world.sql("UPDATE shop SET sealed_accounts = NULL, has_live_key = false")
    assert "has taken real money" in connect_stripe(seller, TEST_KEY).text
    assert not accounts_of(world.app).has_stripe
    go_live(seller)
    assert accounts_of(world.app).stripe_secret_key == LIVE_KEY


def test_owners_are_told_of_a_live_shop_that_is_left_without_its_key(world, seller):
    go_live(seller)
    world.sql("UPDATE shop SET sealed_accounts = 'under another key'")
    connect_mail(seller, world.mail)
    assert "cannot be read" in seller.get("/staff").text_of("#attention")
    for _ in range(2):
        with world.app.app_context():
            alerts.keep_watch()
        world.wait(3 * MINUTE)
    assert world.mail.subjects[-1].endswith("your attention: secrets")


def test_samples_go_off_sale_unless_the_owner_has_made_them_their_own(world, owner):
    world.stripe.switches.takes_live_keys = True
    owner.act("/staff/setup/product", "/samples")
    owner.fill_in("/staff/catalogue/products/sample-class/edit", "#entry .primary", name="Raku")
    said = owner.get("/staff/setup/live").text
    assert "go off sale: Sample pack of five, Sample download." in said
    go_live(owner)
    assert world.sql("SELECT name FROM products WHERE on_sale") == [("Raku",)]


def test_samples_go_off_sale_when_the_server_is_given_a_live_key(world, owner):
    owner.act("/staff/setup/product", "/samples")
    world.configure(stripe_secret_key=SecretStr(LIVE_KEY))
    with world.app.app_context():
        modes.enter()
    assert world.sql("SELECT name FROM products WHERE on_sale") == []


def test_a_page_that_was_left_open_adds_no_samples_to_a_live_shop(world, owner):
    world.stripe.switches.takes_live_keys = True
    left_open = owner.get("/staff/setup/product")
    go_live(owner)
    assert "would pay real money" in owner.press(left_open, "main form .primary").text
    assert world.sql("SELECT name FROM products") == []


def test_a_shop_whose_key_is_on_the_server_is_told_to_change_it_there(world):
    page = world.staff().get("/staff/setup/live")
    assert ("All test orders end" in page.text, page.all("main form")) == (True, [])
    assert "HOLDFIRST_STRIPE_SECRET_KEY" in page.text


@pytest.mark.parametrize("is_refunded", [False, True])
def test_a_test_purchase_gives_back_its_use_of_a_code(world, seller, is_refunded):
    code = world.api.issue_code(percent=20)
    order = world.buy(PACK, code=code)
    if is_refunded:
        world.api.refund(order)
        world.finish()
    assert world.api.code_state(code) == "redeemed"
    go_live(seller)
    world.wait(2 * MINUTE)
    assert world.api.code_state(code) == "available"
    assert world.buy(PACK, code=code)["status"] == "paid"
    assert world.api.code_state(code) == "redeemed"


def trade_in_test_mode(world):
    """It leaves an order in each state in which the shop would ask Stripe about it again."""
    load_memberships(world)
    Member(world, email="member@example.com")
    Member(world, email="leaver@example.com").press("#change-card")
    sold, disputed, refunded = (world.buy(seats()) for _ in range(3))
    world.stripe.dispute(disputed["page"])
    world.finish()
    books.fetch(world)
    world.api.checkout(seats())
    world.stripe.pay(world.api.checkout(PACK)["checkout_url"])
    world.stripe.drop_events()
    world.api.refund(refunded)
    return sold


def test_a_live_shop_leaves_its_test_payments_alone_and_its_books_agree(world, seller):
    sold = trade_in_test_mode(world)
    go_live(seller)
    world.stripe.desk.calls.clear()
    world.mail.reset()
    real = world.buy(seats(2), email="real@example.com")
    world.api.refund(real, passes=real["passes"][:1])
    world.stripe.refund_in_dashboard(sold["page"])
    seller.get(f"/staff/orders/{sold['id']}")
    world.visitor().get(sold["url"])
    for seconds in (2 * MINUTE, DAY, 32 * DAY, DAY):
        world.skip(seconds)
        world.finish()
    books.fetch(world)
    asked = " ".join(call.path + call.body for call in world.stripe.calls())
    assert [it for it in world.stripe.account.all("payment_intent") if it["id"] in asked] == []
    assert {each["To"] for each in world.mail.messages} == {"real@example.com"}
    assert (world.audit(stripe=True), world.concerns()) == ([], [])
    assert world.sql("SELECT kind FROM jobs WHERE state != 'done'") == []
    assert world.sql("SELECT id FROM attempts WHERE next_check_at IS NOT NULL") == []
    assert books.totals(world)[:2] == (9000, 4500)
    assert books.report(world)["agrees_with_stripe"] is True


@pytest.mark.parametrize("card_was_refused", [True, False])
def test_a_cash_sale_outlives_the_test_page_that_was_tried_first(world, seller, card_was_refused):
    link = world.api.link(PACK, country="IN")
    page = world.visitor().fill_in(link["url"], "button[name=method]").location
    if card_was_refused:
        world.stripe.pay(page)
    else:
        world.stripe.switches.approval_outlives_page = True
        world.stripe.begin_approval(page)
    world.finish()
    seller.act(f"/staff/orders/{link['id']}", "/cash")
    go_live(seller)
    world.wait(DAY)
    assert (world.api.outcome(link), world.audit(stripe=True)) == ("paid", [])
    assert world.sql("SELECT id FROM attempts WHERE next_check_at IS NOT NULL") == []


def test_a_member_who_paid_in_cash_and_saved_a_test_card_can_save_a_real_one(world, seller):
    load_memberships(world)
    seller.fill_in("/staff/orders/new?item=product:club", email="gil@example.com", payment="cash")
    [(token,)] = world.sql("SELECT token FROM orders")

    def save_a_card():
        page = world.visitor().fill_in(f"/orders/{token}/membership", "#change-card").location
        world.visitor().get(world.stripe.pay(page))

    save_a_card()
    go_live(seller)
    save_a_card()
    world.skip(31 * DAY)
    world.finish()
    assert [it["amount_received"] for it in world.stripe.in_both_modes("payment_intent")] == [3200]
