from tests.support.clients import seats
from tests.support.mailbox import link_in, text_of
from tests.support.members import Member, go_to, on, subjects
from tests.support.studio import studio
from tests.support.world import DAY

PACK, TUESDAY = {"product": "three-pack"}, on("01-22")


def balances(world):
    return [left for (left,) in world.sql("SELECT balance FROM balances ORDER BY id")]


def add_pack(world, slug, **entry):
    world.load({"products": {slug: studio()["products"]["three-pack"] | entry}})
    world.buy({"product": slug})


def test_the_cart_uses_credits_soonest_to_expire_first_and_across_packs(world):
    world.buy(PACK)
    add_pack(world, "short", name="One soon", credits=1, valid_days=30)
    browser = world.signed_in()
    cart = browser.get(f"/buy/{TUESDAY}?seats=3")
    assert cart.all("#credits p") == [
        "1 credit pays for 1 seat, which leaves 0. One soon, until 14 Feb 2030, 10:20.",
        "2 credits pay for 2 seats, which leaves 1. Three drop-ins, until 15 Apr 2030, 11:20.",
    ]
    assert cart.text_of(".saving") == "Credits save you £60"
    assert "You’re booked" in browser.check_out(cart).text
    assert balances(world) == [1, 0]
    account = browser.get("/account")
    assert account.all("h2.rule") == ["Coming classes", "Credits", "Orders"]
    assert len(account.all("#coming li")) == 3


def test_a_credit_that_fits_anything_is_kept_for_the_seat_that_needs_it(world):
    add_pack(world, "any", credits=1, valid_days=30, classes=["drop-in", "wheel-taster"])
    add_pack(world, "wheel", credits=1, classes=["wheel-taster"])
    assert world.api.checkout(seats(), seats(1, TUESDAY), use_credits=True)["due"] == 0


def test_a_buyer_can_pay_instead_and_change_their_mind_while_a_page_is_open(world):
    world.buy(PACK)
    browser = world.signed_in()
    cart = browser.press(browser.get(f"/buy/{TUESDAY}"), "#keep-credits")
    assert world.stripe.session(browser.check_out(cart).location)["amount_total"] == 2000
    cart = browser.press(browser.get("/cart"), "#use-credits")
    assert "You’re booked" in browser.check_out(cart).text
    assert (balances(world), world.stripe.open_pages()) == ([2], [])


def test_credits_pay_what_they_can_and_come_back_if_the_rest_is_not_paid(world):
    add_pack(world, "one", credits=1)
    browser, code = world.signed_in(), world.api.issue_code(percent=50)
    page = browser.check_out(browser.get(f"/buy/{TUESDAY}?seats=2&code={code}")).location
    assert (world.stripe.session(page)["amount_total"], balances(world)) == (1000, [0])
    assert browser.check_out().location == page
    world.wait(DAY)
    assert balances(world) == [1]
    browser.check_out(browser.press(browser.get("/cart"), f"#fewer-{TUESDAY}"))
    assert (balances(world), world.api.code_state(code)) == ([0], "available")


def test_a_typed_address_spends_nothing_and_neither_does_an_order_for_someone_else(world):
    world.buy(PACK)
    Member(world)
    stranger = world.visitor()
    cart = stranger.press(stranger.get(f"/buy/{TUESDAY}"), "#apply-code", email="buyer@example.com")
    assert not cart.html.select("#credits")
    assert world.stripe.session(stranger.check_out(cart).location)["amount_total"] == 2000
    browser = world.signed_in()
    answer = browser.check_out(browser.get(f"/buy/{TUESDAY}"), email="friend@example.com")
    assert "only on orders for buyer@example.com" in answer.text_of("#unused-credits")
    assert balances(world) == [3]


def test_signing_in_from_the_cart_keeps_it_even_in_another_browser(world):
    world.buy(PACK)
    laptop, phone = world.visitor(), world.visitor()
    cart = laptop.get(f"/buy/{TUESDAY}")
    assert "Give your email address first" in laptop.press(cart, "#sign-in").text
    laptop.press(cart, "#sign-in", email="Buyer@example.com", **{f"names-{TUESDAY}": "Ann"})
    world.work()
    cart = phone.fill_in(link_in(world.mail.messages[-1]))
    assert (cart.url, cart.value(f"names-{TUESDAY}")) == ("/cart", "Ann")
    assert "which leaves 2" in cart.text_of("#credits")


def test_staff_bookings_and_walk_ins_spend_credits_once_staff_have_seen_which(world):
    world.buy(PACK)
    staff, typed = world.staff(), {"email": "buyer@example.com", "credits": "y"}
    form = staff.get(f"/staff/orders/new?item=date:{TUESDAY}")
    asking = staff.press(form, "main form .primary", agree=False, payment="cash", **typed)
    assert "It takes 1 credit, leaving 2" in asking.text
    staff.press(asking, "[name=agreed]")
    door, walk_in = world.staff("door"), f"/door/{on('01-15')}/walk-in"
    nobody = door.fill_in(walk_in, name="Bo", email="bo@example.com", credits="y")
    assert "has no credits or membership for this" in nobody.text
    asking = door.press(door.get(walk_in), "[value=cash]", agree=False, name="Al", seats=3, **typed)
    assert "Take £20 in cash, for 1 × Evening drop-in" in asking.text
    door.press(asking, "[name=agreed]")
    assert (balances(world), world.api.seats(on("01-15"))["sold"]) == ([0], 3)


def test_an_offer_from_the_waitlist_takes_credits_after_signing_in(world):
    world.buy(PACK)
    full = world.buy(seats(3, TUESDAY), email="other@example.com")
    world.api.post(f"/dates/{TUESDAY}/waitlist", {"email": "buyer@example.com"})
    world.api.refund(full, passes=full["passes"][:1])
    world.finish()
    [mail] = (each for each in world.mail.messages if "There is room" in each["Subject"])
    browser = world.visitor()
    offer = browser.get(link_in(mail))
    assert "Sign in first" in browser.press(offer, "#apply-code", credits="use").text
    browser.press(offer, "#sign-in")
    world.work()
    offer = browser.press(browser.fill_in(link_in(world.mail.messages[-1])), "#use-credits")
    assert "You’re booked" in browser.press(offer, "[name=method]").text
    assert balances(world) == [2]


def test_a_buyer_is_reminded_once_two_weeks_before_credits_expire(world):
    world.buy(PACK)
    go_to(world, "03-31")
    assert subjects(world, 1) == []
    go_to(world, "04-02")
    world.sql("DELETE FROM jobs WHERE state = 'done'")
    go_to(world, "04-03")
    go_to(world, "04-04")
    assert world.mail.subjects[1:] == ["Use your 3 credits by 15 Apr 2030, 11:20"]
    assert "CR-" in text_of(world.mail.messages[-1])


def test_a_regular_is_booked_under_their_name_without_typing_it_again(world):
    world.buy(PACK, name="Ann Lee")
    regular, stranger = world.signed_in(), world.visitor()
    regular.check_out(regular.get(f"/buy/{TUESDAY}"))
    stranger.check_out(stranger.get(f"/buy/{TUESDAY}"))
    world.staff().fill_in(
        f"/staff/orders/new?item=date:{TUESDAY}", email="buyer@example.com", payment="cash"
    )
    names = world.sql("SELECT name FROM orders ORDER BY id")
    assert [name for (name,) in names] == ["Ann Lee", "Ann Lee", None, "Ann Lee"]
