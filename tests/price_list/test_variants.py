"""Variants and add-ons, as a buyer meets them."""

from io import BytesIO

import pytest

from tests.support.clients import PACK
from tests.support.mailbox import link_in, text_of
from tests.support.price_list import (
    APP,
    APRIL,
    MARCH,
    change,
    credit_for,
    family,
    hands,
)
from tests.support.stripe_side import INDIA, US
from tests.support.studio import studio
from tests.support.world import DAY, MINUTE

FIRING = {"add_ons": ["firing"]}


def test_price_types_share_one_dates_seats_and_one_roster(world, staff):
    order = world.buy(family(8), family(6, variant="child", **FIRING))
    assert order["total"] == 8 * 2800 + 6 * 2200
    assert world.api.try_checkout(family(variant="early")).json["error"] == "sold_out"
    roster = staff.get(f"/staff/dates/{MARCH}/roster")
    assert roster.text_of("#totals") == "8 × Adult · 6 × Child · 14 × Clay · 6 × Glaze firing"
    assert roster.all(".tag.warn").count("answer missing") == 14
    sheet = staff.spreadsheet(f"/staff/dates/{MARCH}/roster.csv")
    assert sheet[-1]["Chosen"] == "Child; Clay; Glaze firing"
    [party] = staff.get(f"/door/{MARCH}/list").response.json["parties"]
    assert party["seats"][-1]["chosen"] == ["Child", "Clay", "Glaze firing"]
    assert (
        "Child · Clay · Glaze firing" in world.visitor().get(f"/passes/{order['passes'][-1]}").text
    )


def test_a_required_add_on_is_in_the_price_first_shown(world):
    visitor = world.visitor()
    shown = visitor.get("/pricing").text_of("#family-clay")
    assert "£28 Adult" in shown
    assert (
        "Child, £16 Early bird, £22 until 28 February 2030, while they last Clay is included, £4"
        in shown
    )
    assert "£28" in visitor.get("/schedule?class=family-clay").text_of(f"#{MARCH}")
    assert '"price": "28"' in visitor.get("/products/family-clay").response.text
    embedded = visitor.get("/embed/prices").response.json["prices"]
    assert (embedded["family-clay"], embedded["family-clay/child"]) == ("£28", "£16")
    listed = {each["slug"]: each for each in world.api.get("/prices").json["products"]}[
        "family-clay"
    ]
    assert [listed["amount"], *(each["amount"] for each in listed["variants"])] == [
        2800,
        2800,
        1600,
        2200,
    ]
    assert visitor.book(1, MARCH).text_of(".total") == "Total £28"


def test_each_seat_in_a_cart_has_its_own_choices_and_they_survive_starting_again(world):
    visitor = world.visitor()
    chosen = {
        f"variant-{MARCH}-1": "child",
        f"add_ons-{MARCH}-1": "firing",
        f"names-{MARCH}": ["Ma", "Kit"],
    }
    cart = visitor.press(visitor.book(2, MARCH), "#reprice", **chosen, **hands(2))
    assert cart.text_of(".total") == "Total £50"
    order = world.order_at(visitor.check_out(cart).location)
    assert [(line["variant"], line["add_ons"]) for line in order["lines"]] == [
        ("default", ["clay"]),
        ("child", ["clay", "firing"]),
    ]
    visitor.act(order["url"], "/cancel")
    again = world.visitor().get(f"{order['url']}/again")
    assert (again.text_of(".total"), again.all("option[selected]")) == (
        "Total £50",
        ["Adult, £28", "Left", "Child, £16", "Left"],
    )


def test_a_choice_made_without_scripts_is_shown_before_it_is_charged(world):
    visitor = world.visitor()
    cart = visitor.check_out(visitor.book(1, MARCH), **hands(1), **{f"add_ons-{MARCH}-0": "firing"})
    assert ("The total is now £34" in cart.text, world.stripe.calls()) == (True, [])
    assert world.order_at(visitor.check_out(cart).location)["total"] == 3400


def test_a_variant_ends_at_the_end_of_its_last_day_on_every_page(world):
    visitor, passer_by = world.visitor(), world.visitor()
    assert visitor.get(f"/buy/{MARCH}?variant=early").text_of(".total") == "Total £22"
    world.skip(44 * DAY + 13 * 60 * MINUTE)
    assert "Early bird" in passer_by.get("/pricing").text
    visitor.get(f"/buy/{MARCH}?variant=early")
    world.skip(60 * MINUTE)
    assert "Early bird" not in passer_by.get("/pricing").text
    cart = visitor.get("/cart")
    assert ("is not on sale now" in cart.text, cart.text_of(".total")) == (True, "Total £28")
    assert "no longer on sale" in world.api.try_checkout(family(variant="early")).json["message"]


def test_a_variants_limit_is_for_each_date_and_a_lapsed_hold_gives_it_back(world):
    late = world.api.checkout(family(2, variant="early"))
    assert (
        "Early bird is sold out" in world.api.try_checkout(family(variant="early")).json["message"]
    )
    assert "Early bird is sold out" in world.visitor().get(f"/buy/{MARCH}?variant=early").text
    assert world.visitor().book(1, MARCH).all("option[disabled]") == ["Early bird, sold out"]
    world.buy(family(2, APRIL, variant="early"))
    world.skip(11 * MINUTE)
    world.buy(family(variant="early"))
    world.stripe.pay(late["checkout_url"])
    world.finish()
    assert world.api.outcome(late) == "cancelled: sold_out"


def test_the_cart_counts_a_limited_variant_once_however_many_seats_it_has(world):
    counts = []
    for number in (1, 3):
        visitor = world.visitor()
        visitor.book(number, MARCH)
        with world.statements() as run:
            visitor.get("/cart")
        counts.append(len(run))
    assert counts[0] == counts[1]


def test_a_seat_does_not_move_to_a_date_whose_variant_is_sold_out(world):
    world.buy(family(2, APRIL, variant="early"))
    order = world.buy(family(variant="early"))
    page = world.visitor().fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", date=APRIL)
    assert ("Early bird" in page.text, world.api.seats(MARCH)["sold"]) == (True, 1)


def test_add_ons_follow_their_seat_through_a_move_and_a_refund(world, staff):
    order = world.buy(family(**FIRING), family(variant="child"))
    world.visitor().fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", date=APRIL)
    totals = staff.get(f"/staff/dates/{APRIL}/roster").text_of("#totals")
    assert totals == "1 × Adult · 1 × Clay · 1 × Glaze firing"
    assert world.api.refund(order, passes=order["passes"][:1]).json["refunded"] == 3400
    assert world.api.post(f"/dates/{MARCH}/cancel", {"credit": True}).status_code == 200
    world.finish()
    assert ([amount for amount, _ in world.stripe.refunds()], world.credits()) == ([3400, 400], 1)


def test_an_add_on_can_be_refunded_by_itself(world, staff):
    order = world.buy(family(**FIRING))
    page = staff.get(url := f"/staff/orders/{order['id']}")
    staff.fill_in(f"{url}/refund?line={page.html.select('[name=line]')[-1]['value']}")
    after = world.api.order(order)
    assert (after["refunded"], after["lines"][0]["add_ons"], after["passes"]) == (
        600,
        ["clay"],
        order["passes"],
    )


def test_a_credit_pays_for_the_seat_and_not_for_its_add_ons(world):
    change(world, "first-visit", classes=["family-clay"])
    world.buy({"product": "first-visit"})
    [(code,)] = world.sql("SELECT code FROM grants WHERE kind = 'credits'")
    order = world.buy(family(**FIRING), code=code)
    page = world.visitor().get(change_url := f"{order['url']}/passes/{order['passes'][0]}/change")
    assert (order["total"], "We refund £10 for what you added" in page.text) == (1000, True)
    world.visitor().fill_in(change_url, "[name=cancel]")
    assert (world.credits(), world.api.order(order)["refunded"]) == (2, 1000)


def test_a_variant_has_its_own_regional_price_and_card_check(world):
    team = APP | {"variant": "team"}
    assert world.buy(team, country="IN", card=US)["reason"] == "card_country"
    assert world.buy(team, country="IN", card=INDIA)["total"] == 3780_00


def test_a_variant_gives_its_own_files_and_those_for_all(world, staff):
    files = staff.get("/staff/catalogue/products/glaze-app/files")
    team = files.html.find("option", string="Team")["value"]
    for name, variant in (("app.zip", ""), ("server.zip", team)):
        staff.press(files, "form:has(#file) .primary", file=(BytesIO(b"a"), name), variant=variant)
    personal, whole = (
        world.visitor().get(world.buy(APP | {"variant": it})["url"]) for it in ("default", "team")
    )
    links = [each["href"] for each in whole.html.select("a[href*='/files/']")]
    assert (len(personal.all("a[href*='/files/']")), len(links)) == (1, 2)
    assert world.visitor().get(f"{personal.url}/files/{links[1].rpartition('/')[2]}").status == 404


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (family(variant="senior"), "has no variant senior"),
        (family(variant="clay"), "has no variant clay"),
        (family(add_ons=["child"]), "has no add-on child"),
        (PACK | {"gift": {"name": "Bo"}}, "Only a gift card"),
    ],
)
def test_an_item_that_names_what_its_product_lacks_is_refused(world, item, message):
    assert message in world.api.try_checkout(item).json["message"]


def test_a_waitlist_offer_can_be_changed_to_other_price_types(world):
    full = world.buy(family(14))
    world.api.post(f"/dates/{MARCH}/waitlist", {"email": "w@example.com", "seats": 2})
    world.api.refund(full, passes=full["passes"][:2])
    world.finish()
    world.work()
    visitor = world.visitor()
    offer = visitor.get(link_in(next(m for m in world.mail.messages if "room" in m["Subject"])))
    assert "Please answer" in visitor.press(offer, "[name=method]").text
    typed = {each["name"]: "Left" for each in offer.html.select("select[name*=-ask-]")}
    typed[offer.html.select("select[name^=variant]")[1]["name"]] = "child"
    changed = visitor.press(offer, "[name=method]", **typed)
    assert (changed.text_of(".total"), world.api.seats(MARCH)["held"]) == ("Total £44", 2)
    assert world.order_at(visitor.press(changed, "[name=method]").location)["total"] == 4400


def test_the_confirmation_names_what_was_chosen(world):
    world.buy(family(variant="child", **FIRING))
    text = text_of(world.mail.messages[-1])
    assert "Family clay morning (Child)" in text
    assert "Glaze firing, for Family clay morning" in text


def test_the_credit_for_a_childs_seat_buys_no_adults_and_an_early_birds_does(world):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    child, early = (credit_for(world, world.buy(family(variant=it))) for it in ("child", "early"))
    assert "at a lower price" in world.api.try_checkout(family(), code=child).json["message"]
    assert world.api.checkout(family(), family(variant="child"), code=child)["total"] == 3200
    assert world.api.checkout(family(), code=early)["total"] == 400


def test_a_tab_that_ticks_an_add_on_undoes_no_other_tabs_variant(world):
    visitor = world.visitor()
    cart = visitor.book(1, MARCH)
    visitor.press(cart, "#reprice", **{f"variant-{MARCH}-0": "child"})
    ticked = {f"add_ons-{MARCH}-0": "firing", "changed": f"choice-{MARCH}-0-add-firing"}
    assert visitor.press(cart, "#reprice", **ticked).text_of(".total") == "Total £22"


def test_buy_gives_the_price_that_is_beside_it(world):
    visitor = world.visitor()
    visitor.get("/buy/glaze-app?variant=team")
    assert visitor.add("glaze-app").text_of(".total") == "Total £30"
