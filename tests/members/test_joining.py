import pytest

from tests.support.clients import PACK
from tests.support.mailbox import link_in, text_of
from tests.support.members import Member, change_plan, charges, go_to, saved_cards, subjects, taken
from tests.support.price_list import licence
from tests.support.sellers_app import listening
from tests.support.stripe_side import CREATE, INDIA, UK, US

CLUB, LIBRARY = {"product": "club"}, {"product": "library"}


def test_the_terms_come_before_paying_and_the_first_payment_is_authorised_first(world):
    visitor = world.visitor("GB")
    cart = visitor.add("club")
    assert cart.text_of("#membership-terms").startswith(
        "It renews for £32 on 15 February 2030, and every month after. We save your card"
    )
    assert "Give your name" in visitor.check_out(cart).text
    page = visitor.check_out(cart, name="Ann").location
    sent = world.stripe.params(page)
    assert sent["payment_intent_data"]["capture_method"] == "manual"
    assert "charged £32 every month" in sent["custom_text"]["submit"]["message"]
    back = world.stripe.pay(page)
    world.finish()
    next_charge = "Your next payment is £32 on 15 February 2030, on your Visa ending in 0000."
    assert next_charge in visitor.get(back).text_of("#membership")
    [mail] = world.mail.messages
    assert next_charge in text_of(mail)
    assert visitor.get(link_in(mail)).html.select_one("#cancel")
    assert world.api.get("/customers?email=Buyer@example.com").json == {
        "email": "buyer@example.com",
        "name": "Ann",
        "credits": 2,
        "products": ["club"],
    }


@pytest.mark.parametrize("stays_attached", [True, False])
def test_a_refused_card_makes_no_member_and_is_not_kept(world, stays_attached):
    world.stripe.switches.cancelled_card_stays_attached = stays_attached
    world.turn_parity_on()
    order = world.buy(LIBRARY, card=US, country="BR")
    assert (order["reason"], order["membership"]) == ("card_country", None)
    assert (saved_cards(world), taken(world), world.concerns()) == ([], [], [])


@pytest.mark.parametrize("method", ["card", "upi"])
def test_those_who_will_need_a_link_are_told_before_they_join_and_get_it_a_week_ahead(
    world, method
):
    assert "Nothing is charged by itself" in world.visitor("IN").add("library").text
    member = Member(world, "library", INDIA, country="IN", method=method)
    assert saved_cards(world) == []
    go_to(world, "12-17")
    go_to(world, "01-08", year=2031)
    assert subjects(world, 1) == ["Your membership renews soon", "Your link to renew"]
    member.pay_link(US)
    assert (member.standing, saved_cards(world)) == (("active", "2031-01-15"), [])
    member.pay_link(INDIA)
    go_to(world, "01-16", year=2031)
    assert (member.standing, taken(world)) == (("active", "2032-01-15"), [504000] * 2)


def test_an_indian_card_on_a_price_for_any_card_is_not_kept(world):
    assert "a card issued in India, we email you a link" in world.visitor("GB").add("club").text
    member = Member(world, card=INDIA)
    assert saved_cards(world) == []
    assert "we email you a link to pay" in member.page.text


def test_a_code_is_for_the_first_period_and_a_free_first_period_renews_by_link(world):
    Member(world, code=world.api.issue_code(percent=50))
    free = world.api.checkout(CLUB, code=world.api.issue_code(percent=100), email="b@example.com")
    go_to(world, "02-15")
    assert (free["status"], taken(world)) == ("paid", [1600, 3200])
    assert "Pay £32" in world.visitor().get(f"{free['url']}/membership").text


def test_a_membership_is_bought_by_itself(world):
    assert "bought on its own" in world.api.try_checkout(CLUB, PACK).json["message"]


def test_rejoining_before_the_end_charges_nothing_for_the_same_days(world):
    member = Member(world)
    member.cancel()
    assert world.api.try_checkout(CLUB).status_code == 422
    stranger = world.visitor()
    answer = stranger.check_out(stranger.add("club"), name="Ann")
    assert "confirm your address" in answer.text
    assert "already" not in answer.text.replace("You have 1", "")
    cart = world.signed_in().add("club")
    assert "nothing is charged before then" in cart.text_of("#already-member")
    assert not cart.html.select("button[name=method]")
    member.press("#resume")
    go_to(world, "02-15")
    assert charges(world) == [("01-15", "succeeded"), ("02-15", "succeeded")]


def test_of_two_checkouts_for_one_membership_only_one_is_kept(world):
    orders = [world.api.checkout(CLUB) for _ in range(2)]
    for order in orders:
        world.stripe.pay(order["checkout_url"])
    world.finish()
    assert [world.api.outcome(each) for each in orders] == ["paid", "cancelled: already_member"]
    assert (taken(world), len(saved_cards(world))) == ([3200], 1)


def test_after_the_end_joining_again_is_a_new_membership(world):
    first = Member(world)
    first.cancel()
    go_to(world, "02-20")
    assert (Member(world).standing, first.standing[0]) == (("active", "2030-03-20"), "ended")


def test_products_and_one_licence_key_last_as_long_as_the_membership(world):
    member = Member(world, "library", reference="user-7")
    [key] = member.order["licence_keys"]
    assert licence(world, "activate", key, "laptop").json["valid"]
    go_to(world, "01-16", year=2031)
    assert world.api.refund(member.order).json["status"] == "refunded"  # for a year that is over
    assert licence(world, "validate", key, "laptop").json == {"valid": True, "activations": 1}
    assert member.page.all(".licence-key") == [key]
    member.cancel()
    assert world.api.get("/entitlements?reference=user-7").json["products"] == member.products
    assert member.products == ["glaze-app", "library"]
    world.skip(365 * 86400)  # with no worker to end it
    assert (member.products, member.standing[0]) == ([], "ended")
    assert not licence(world, "validate", key).json["valid"]


def test_the_sellers_app_hears_each_change(world):
    with listening(world) as app:
        member = Member(world, "library", reference="user-7")
        assert world.api.post(f"/memberships/{member.id}/cancel").json["status"] == "ending"
        world.work()
        go_to(world, "01-16", year=2031)
    changes = [each["data"] for each in app.events if each["type"] == "membership.changed"]
    assert [(it["reference"], it["status"], it["products"]) for it in changes] == [
        ("user-7", "active", ["glaze-app", "library"]),
        ("user-7", "ending", ["glaze-app", "library"]),
        ("user-7", "ended", []),
    ]
    assert world.api.get("/memberships?reference=user-7").json["memberships"] == [member.now]


def test_a_variants_limit_counts_members_and_not_their_periods(world):
    change_plan(world, "club", variants={"founder": {"name": "Founder", "price": 20, "limit": 1}})
    founder = Member(world, CLUB | {"variant": "founder"})
    go_to(world, "02-15")
    other = CLUB | {"variant": "founder"}
    assert world.api.try_checkout(other, email="b@example.com").status_code == 409
    founder.cancel()
    go_to(world, "03-15")
    assert Member(world, other, email="b@example.com").standing[0] == "active"
    assert taken(world) == [2000] * 3


def test_correcting_the_address_moves_the_membership_and_shuts_the_older_links(world):
    member = Member(world, "library")
    go_to(world, "01-15", year=2031)
    [renewal, _] = world.api.get("/orders").json["orders"]
    world.staff().fill_in(
        f"/staff/orders/{member.order['id']}",
        "form:has([name=email]) .primary",
        email="b@example.com",
    )
    assert world.visitor().get(f"{renewal['url']}/membership").status == 404
    assert member.products == []
    member.email = "b@example.com"
    assert member.products == ["glaze-app", "library"]
    assert world.visitor().get(member.now["url"]).html.select_one("#cancel")


def test_with_stripe_tax_a_renewal_has_its_tax_worked_out(world):
    world.configure(stripe_tax=True)
    Member(world, card=UK)
    go_to(world, "02-15")
    assert world.sql("SELECT amount, tax FROM receipts ORDER BY id") == [(3200, 533)] * 2
    assert len(world.stripe.calls(CREATE)) == 1
