import pytest
from pydantic import SecretStr

from rules.actors import COMMAND_LINE
from services.grants import gift_card_changes, gift_cards
from services.upkeep import modes
from tests.support.clients import PACK
from tests.support.mailbox import link_in, text_of
from tests.support.price_list import APP, GIFT, MARCH, balance, change, family, gift_card, licence
from tests.support.stripe_side import CREATE
from tests.support.studio import drop_in
from tests.support.world import DAY, HOUR

FOR_BO = {"email": "bo@example.com", "name": "Bo", "message": "Make <b>pots</b>"}


def sent_to(world, address):
    return [each for each in world.mail.messages if each["To"] == address]


def page_of_card(staff, code):
    return staff.get(f"/staff/gift-cards?view=all&q={code}").html.select_one("td a")["href"]


def test_a_card_keeps_its_balance_and_pays_all_or_part_of_an_order(world, staff):
    code, _ = gift_card(world)
    whole = world.api.checkout(drop_in(), gift_card=code)
    assert (whole["status"], whole["total"], whole["due"], balance(world, code)) == (
        "paid",
        2000,
        0,
        3000,
    )
    part = world.buy(family(2), gift_card=code.lower().replace("-", " "))
    assert (part["status"], part["due"], balance(world, code)) == ("paid", 2600, 0)
    assert world.stripe.takings() == 7600
    assert "Today £76" in staff.get("/staff").text
    assert "You paid £56, of which £30 by gift card" in world.visitor().get(part["url"]).text
    assert staff.spreadsheet("/staff/orders?format=csv")[-1]["Paid by gift card"] == "30.00"
    assert "all used" in world.api.try_checkout(PACK, gift_card=code).json["message"]


def test_a_refund_goes_to_the_gift_card_first(world):
    code, _ = gift_card(world)
    order = world.buy(family(3), gift_card=code)
    for number, on_card, by_stripe in ((0, 2800, []), (1, 5000, [600]), (2, 5000, [600, 2800])):
        world.api.refund(order, passes=[order["passes"][number]])
        world.finish()
        assert (balance(world, code), [amount for amount, _ in world.stripe.refunds()]) == (
            on_card,
            by_stripe,
        )
    assert "£50 has gone back to your gift card" in world.visitor().get(order["url"]).text
    assert any(
        "gone back to your gift card" in text_of(m) for m in sent_to(world, "buyer@example.com")
    )


def test_two_carts_cannot_spend_the_same_money_and_an_abandoned_one_gives_it_back(world):
    code, _ = gift_card(world)
    held = world.api.checkout(family(2), gift_card=code)
    assert world.api.try_checkout(PACK, gift_card=code).json["error"] == "code_unavailable"
    world.wait(HOUR)
    world.wait(HOUR)
    assert (world.api.order(held)["status"], balance(world, code)) == ("cancelled", 5000)


def test_what_is_left_for_stripe_is_never_under_its_minimum(world):
    change(world, "glaze-app", price="50.10")
    code, _ = gift_card(world)
    cart = world.visitor().get(f"/buy/glaze-app?code={code}")
    assert "cannot be any smaller" in cart.text
    assert (world.buy(APP, gift_card=code)["due"], balance(world, code)) == (30, 20)


def test_it_is_sold_at_face_value_and_is_not_bought_with_another(world):
    quote = world.api.post("/quotes", {"items": [GIFT], "country": "IN"}).json
    assert (quote["currency"], quote["total"]) == ("GBP", 5000)
    code, _ = gift_card(world, variant="hundred")
    assert balance(world, code) == 10000
    assert "has a gift card in it" in world.api.try_checkout(GIFT, gift_card=code).json["message"]


def test_it_cannot_pay_a_price_that_needs_the_card_check(world):
    code, _ = gift_card(world)
    assert (
        "card check" in world.api.try_checkout(PACK, gift_card=code, country="IN").json["message"]
    )
    visitor = world.visitor("IN")
    visitor.add()
    cart = visitor.apply(code)
    assert (
        "card check" in cart.text_of("#gift-card"),
        "card check" in visitor.check_out(cart).text,
    ) == (True, True)
    assert "Left to pay £0" in visitor.press(cart, "[name=prices]").text


def test_a_visitor_in_another_currency_spends_it_at_standard_prices(world):
    code, _ = gift_card(world)
    visitor = world.visitor("US")
    assert "$" in visitor.add().text_of(".total")
    done = visitor.check_out(visitor.apply(code))
    assert ("You paid £15, all by gift card" in done.text, balance(world, code)) == (True, 3500)


def test_a_cart_takes_a_code_and_a_gift_card_and_its_own_hold_does_not_count_against_it(world):
    code, _ = gift_card(world)
    visitor = world.visitor()
    visitor.get("/buy/glaze-app?variant=team")
    visitor.apply(world.api.issue_code(percent=10))
    cart = visitor.apply(code)
    assert cart.all("[name=method]") == ["Pay £31"]
    first = visitor.check_out(cart).location
    assert (visitor.check_out().location, balance(world, code)) == (first, 0)
    cart = visitor.press(visitor.get("/cart"), "#remove-gift-card")
    assert (world.order_at(visitor.check_out(cart).location)["due"], balance(world, code)) == (
        8100,
        5000,
    )


def test_a_second_tap_on_an_order_that_it_pays_whole_spends_it_once(world):
    code, _ = gift_card(world)
    visitor = world.visitor()
    cart = visitor.get(f"/buy/verbal-pack?code={code}")
    assert visitor.check_out(cart).url == visitor.check_out(cart).url
    assert balance(world, code) == 4000


def test_it_is_emailed_on_the_chosen_day_with_its_message_once(world):
    visitor, fields = world.visitor(), "product:gift-0"
    typed = {
        f"{fields}-email": "Bo@example.com ",
        f"{fields}-message": FOR_BO["message"],
        "names-product:gift": "Bo",
    }
    wrong = visitor.check_out(
        visitor.get("/buy/gift"), name="Ann", **typed, **{f"{fields}-day": "2029-01-01"}
    )
    assert "from today up to a year" in wrong.text
    world.stripe.pay(visitor.check_out(wrong, **{f"{fields}-day": "2030-01-18"}).location)
    world.finish()
    assert "email it to bo@example.com on 18 January 2030" in text_of(world.mail.messages[-1])
    world.wait(2 * DAY)
    assert (sent_to(world, "bo@example.com"), world.concerns()) == ([], [])
    world.wait(DAY)
    world.wait(DAY)
    [gift] = sent_to(world, "bo@example.com")
    assert (FOR_BO["message"] in text_of(gift), "/orders/" in text_of(gift)) == (True, False)
    assert "£50 For Bo Make <b>pots</b> GC-" in world.visitor().get(link_in(gift)).text


def test_refunding_its_purchase_returns_the_unspent_part_and_sends_no_gift(world):
    code, order = gift_card(world, gift=FOR_BO | {"send_on": "2030-01-20"})
    world.api.checkout(PACK, gift_card=code)
    assert world.api.refund(order).json["refunded"] == 3500
    world.wait(6 * DAY)
    assert (balance(world, code), sent_to(world, "bo@example.com")) == (0, [])


def test_its_purchase_is_not_refunded_while_its_money_is_in_a_checkout(world):
    code, order = gift_card(world)
    world.api.checkout(family(2), gift_card=code)
    assert "in a checkout" in world.api.refund(order).json["message"]


@pytest.mark.parametrize(("outcome", "left"), [("won", 5000), ("lost", 0)])
def test_a_dispute_on_its_purchase_freezes_it(world, staff, outcome, left):
    code, order = gift_card(world)
    world.stripe.dispute(order["page"])
    world.finish()
    assert "frozen" in world.api.try_checkout(PACK, gift_card=code).json["message"]
    assert (balance(world, code), "frozen" in staff.get("/staff/gift-cards").text) == (0, True)
    world.stripe.dispute(order["page"], outcome)
    world.finish()
    assert balance(world, code) == left


@pytest.mark.parametrize("lost", [{}, {"amount": 3000}], ids=["all", "part"])
def test_staff_are_told_what_a_card_had_bought_when_its_dispute_is_lost(world, staff, lost):
    code, order = gift_card(world)
    kept, refunded = (world.api.checkout(drop_in(), gift_card=code) for _ in range(2))
    world.api.refund(refunded)
    world.stripe.dispute(order["page"], **lost)
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    told = f"Its gift card has paid £20 towards order {kept['id']}. What that bought stays valid"
    assert told in staff.get("/staff").text


def test_guesses_are_limited_wherever_a_code_is_typed(world):
    code, _ = gift_card(world)
    visitor = world.visitor()
    assert "£50" in visitor.fill_in("/gift-cards", code=code).text
    assert [visitor.get(f"/gift-cards/GC-{n}").status for n in range(11)] == [404] * 10 + [429]
    assert visitor.get(f"/gift-cards/{code}").status == 429
    assert "could not check" in visitor.get(f"/buy/verbal-pack?code={code}").text


def test_staff_issue_adjust_and_void_one_and_see_its_history(world, staff):
    page = staff.fill_in("/staff/gift-cards/new", value="£25", **FOR_BO)
    world.finish()
    code = page.text_of("dd code")
    assert code in text_of(sent_to(world, "bo@example.com")[0])
    assert (page_of_card(staff, code), page_of_card(staff, "Bo")) == (page.url, page.url)
    spent = world.api.checkout(PACK, gift_card=code)
    staff.fill_in(page.url, what="add", amount="5", reason="Late start")
    assert "only £15" in staff.fill_in(page.url, what="take", amount="16", reason="Slip").text
    assert "Still to be spent: £15" in staff.get("/staff/gift-cards").text
    assert code not in str(staff.spreadsheet("/staff/gift-cards?format=csv"))
    history = staff.fill_in(page.url, what="void", reason="Lost").all(".timeline li")
    assert [each.partition(" 15 Jan")[0] for each in history] == [
        "Issued +£25",
        f"Spent −£15 in {spent['id']}",
        "Adjusted +£5",
        "Voided",
    ]
    assert (
        balance(world, code),
        "Today £" in staff.get("/staff").text.replace("Today £0", ""),
    ) == (0, False)
    world.api.refund(spent)
    assert "cannot go back to it" in staff.get(f"/staff/orders/{spent['id']}").text


def test_sending_it_to_another_address_changes_its_code(world, staff):
    code, _ = gift_card(world, gift=FOR_BO)
    page = staff.fill_in(
        page_of_card(staff, code), "form:has(#email) .primary", email="bob@example.com"
    )
    world.finish()
    assert page.text_of("dd code") in text_of(sent_to(world, "bob@example.com")[0])
    assert world.api.get(f"/gift-cards/{code}").status_code == 404


def test_the_door_takes_a_gift_card_and_cash_for_the_rest(world):
    code, _ = gift_card(world)
    door = world.staff("door")
    form = door.get(f"/door/{MARCH}/walk-in")
    asked = door.press(form, "[value=cash]", agree=False, name="Bo", seats="2", code=code)
    assert "Take £6 in cash" in asked.text
    assert "Paid £50 by gift card, and £6 in cash" in door.press(asked, "[name=agreed]").text


def test_staff_sell_one_of_any_value_for_cash(world, staff):
    staff.fill_in(
        "/staff/orders/new?item=product:gift", name="Al", seats="1", payment="cash", own_price="35"
    )
    assert "£35 of £35" in staff.get("/staff/gift-cards").text


def test_its_money_waits_with_an_order_whose_page_stripe_could_not_make(world):
    code, _ = gift_card(world)
    world.stripe.fail(CREATE, status=500, times=9)
    assert world.api.try_checkout(family(2), gift_card=code).status_code == 502
    world.stripe.mend()
    world.wait(HOUR)
    world.wait(HOUR)
    assert balance(world, code) == 5000


def test_erasing_its_buyer_erases_whom_it_was_for_and_leaves_its_money(world, staff):
    code, _ = gift_card(world, gift=FOR_BO)
    staff.fill_in("/staff/privacy", "#erasing .primary", erase="giver@example.com")
    assert ("bo@example.com" in world.dump(), "pots</b>" in world.dump(), balance(world, code)) == (
        False,
        False,
        5000,
    )


@pytest.mark.parametrize(
    "plant",
    [
        "UPDATE balances SET balance = balance + 1",
        "DELETE FROM balance_entries WHERE why = 'drawn'",
        "UPDATE balance_entries SET order_id = NULL",
    ],
)
def test_the_audit_names_gift_money_that_does_not_add_up(world, plant):
    world.api.checkout(PACK, gift_card=gift_card(world)[0])
    assert world.audit() == []
    world.audited = False
    world.sql(plant)
    assert world.audit()[0].startswith("gift: ")


def test_credit_notes_give_back_only_the_tax_that_was_charged(world, staff):
    world.configure(stripe_tax=True)
    bought = world.buy(GIFT, PACK)
    world.api.refund(bought, products=["gift"])
    spent = world.buy(family(3), gift_card=gift_card(world)[0])
    for code in spent["passes"]:
        world.api.refund(spent, passes=[code])
        world.finish()
    rows = {
        row["Order"]: (row["Tax"], row["Tax refunded"])
        for row in staff.spreadsheet("/staff/orders?format=csv")
    }
    assert (rows[bought["id"]], rows[spent["id"]]) == (("2.50", "0.00"), ("14.00", "14.00"))


def test_it_is_frozen_while_money_that_went_back_at_stripe_may_be_its_own(world, staff):
    order = world.buy(GIFT, PACK)
    world.stripe.dispute(order["page"], "lost", amount=1500)
    world.finish()
    assert balance(world, order["gift_cards"][0]) == 0
    staff.fill_in(f"/staff/orders/{order['id']}", "form[action*=goodwill] button")
    assert balance(world, order["gift_cards"][0]) == 5000


def test_a_freeze_ends_a_link_that_draws_on_it(world):
    code, order = gift_card(world)
    link = world.api.link(family(2), gift_card=code)
    world.stripe.dispute(order["page"])
    world.finish()
    assert world.api.order(link)["status"] == "cancelled"


def test_money_that_staff_added_is_not_refunded_and_a_refunded_card_stays_ended(world, staff):
    code, order = gift_card(world)
    spent = world.api.checkout(drop_in(2), gift_card=code)
    staff.fill_in(page_of_card(staff, code), what="add", amount="40", reason="Sorry")
    assert world.api.refund(order).json["refunded"] == 1000
    cancelling = world.visitor().get(f"{spent['url']}/passes/{spent['passes'][0]}/change")
    assert ("has ended" in cancelling.text, "goes back to" in cancelling.text) == (True, False)
    world.api.refund(spent)
    assert balance(world, code) == 0


def test_whom_it_is_for_can_be_exported_and_erased(world, staff):
    staff.fill_in("/staff/gift-cards/new", value="20", **FOR_BO)
    world.finish()
    assert "You have been sent" in text_of(world.mail.messages[-1])
    exported = staff.fill_in("/staff/privacy", email="bo@example.com").response.json
    assert exported["gifts_to_them"] == [FOR_BO]
    staff.fill_in("/staff/privacy", "#erasing .primary", erase="bo@example.com")
    assert ("bo@example.com" in world.dump(), "'Bo'" in world.dump()) == (False, False)


def test_a_second_one_does_not_overwrite_the_first_in_a_cart(world):
    visitor = world.visitor()
    visitor.press(visitor.get("/buy/gift"), "#add-more", **{"names-product:gift": "Bo"})
    cart = visitor.get("/buy/gift?variant=hundred")
    assert ("one at a time" in cart.text, cart.text_of(".total")) == (True, "Total £50")


def test_one_worth_nothing_is_refused(world, staff):
    free = staff.fill_in(
        "/staff/orders/new?item=product:gift", name="Al", seats="1", payment="cash", own_price="0"
    )
    assert "must be worth something" in free.text


def test_the_currency_cannot_change_while_a_card_has_money(world, staff):
    gift_card(world)
    refused = staff.fill_in("/staff/catalogue/shop", currency="EUR")
    assert "cards have £50 on them, which could not be spent" in refused.text
    assert world.api.get("/prices").json["currency"] == "GBP"
    [(card,)] = world.sql("SELECT id FROM balances")
    with world.app.app_context():
        gift_card_changes.void(gift_cards.get(card), "New currency", COMMAND_LINE)
    staff.fill_in("/staff/catalogue/shop", currency="EUR")
    assert world.api.get("/prices").json["currency"] == "EUR"


def test_going_live_ends_test_cards_and_keys_and_what_such_a_card_paid_for(world):
    (code, _), [key] = gift_card(world), world.buy(APP)["licence_keys"]
    world.staff("door").fill_in(f"/door/{MARCH}/walk-in", name="Bo", seats="1", code=code)
    assert world.api.seats(MARCH)["sold"] == 1
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    with world.app.app_context():
        modes.enter()
    assert (balance(world, code), world.api.seats(MARCH)["sold"], world.audit()) == (0, 0, [])
    assert not licence(world, "validate", key).json["valid"]
    world.audited = False  # the sandbox takes no live key


@pytest.mark.parametrize("is_being", ["bought", "spent"])
def test_the_currency_cannot_change_while_a_card_is_in_a_checkout(world, staff, is_being):
    if is_being == "bought":
        world.api.checkout(GIFT)
    else:
        world.api.checkout(family(3), gift_card=gift_card(world)[0])
    assert "an unpaid order" in staff.fill_in("/staff/catalogue/shop", currency="EUR").text
    assert world.api.get("/prices").json["currency"] == "GBP"


def test_no_refund_goes_to_a_card_in_the_shops_old_currency(world, staff):
    code, _ = gift_card(world)
    order = world.buy(family(3), gift_card=code)
    staff.fill_in("/staff/catalogue/shop", currency="EUR")
    world.api.refund(order)
    world.finish()
    assert balance(world, code) == 0
    assert any("£50 cannot go back" in text_of(each) for each in world.mail.messages)
    assert "£50" in staff.get("/staff").text_of("#attention")


def test_a_cart_can_spend_what_its_own_hold_drew_and_what_it_left(world):
    change(world, "glaze-app", price="50.10")
    code, _ = gift_card(world)
    visitor = world.visitor()
    visitor.check_out(visitor.get(f"/buy/glaze-app?code={code}"))
    assert balance(world, code) == 20
    assert visitor.add().all("[name=method]") == ["Pay £15.10"]


def test_staff_are_not_told_of_an_order_that_has_given_the_cards_money_back(world, staff):
    code, order = gift_card(world)
    party = world.buy(family(3), gift_card=code)
    world.api.refund(party, passes=party["passes"][:2])
    world.stripe.dispute(order["page"], "lost")
    world.finish()
    told = staff.get("/staff").text
    assert ("was lost" in told, "Its gift card has paid" in told) == (True, False)
