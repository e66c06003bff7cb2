"""Variants, add-ons, questions and unlisted dates."""

from io import BytesIO

import pytest

from rules.errors import Invalid
from tests.support.clients import PACK
from tests.support.mailbox import link_in, text_of
from tests.support.price_list import (
    APP,
    APRIL,
    HAND,
    MARCH,
    PARTY,
    change,
    family,
    hands,
    price_list,
)
from tests.support.stripe_side import INDIA, US
from tests.support.studio import studio
from tests.support.world import DAY, MINUTE

PRODUCT = "/staff/catalogue/products/family-clay"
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
    shown = visitor.get("/pricing").text_of("#family-clay header")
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


def test_a_required_question_takes_only_one_of_its_choices(world, staff):
    visitor = world.visitor()
    for answer in ("", "Both"):
        cart = visitor.check_out(visitor.book(1, MARCH), **{f"{MARCH}-0-ask-0": answer})
        assert f"needs an answer to “{HAND}”" in cart.text
    world.stripe.pay(visitor.check_out(**hands(1)).location)
    world.finish()
    assert staff.spreadsheet(f"/staff/dates/{MARCH}/roster.csv")[0][f"Q: {HAND}"] == "Left"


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


def test_a_first_time_product_is_refused_to_a_mailbox_that_has_bought(world):
    first = {"product": "first-visit"}
    world.buy(PACK, email="ann@example.com")
    refused = world.api.try_checkout(first, email="Ann+again@example.com")
    assert "has bought from us before" in refused.json["message"]
    world.api.checkout(first, email="bo@example.com")
    assert (
        "another checkout" in world.api.try_checkout(first, email="bo@example.com").json["message"]
    )
    assert world.api.try_checkout(first, first, email="cy@example.com").status_code == 422


def test_only_a_checkout_tells_whether_a_typed_address_has_bought(world):
    world.buy(PACK, email="ann@example.com")
    visitor = world.visitor()
    cart = visitor.press(visitor.get("/buy/first-visit"), "#apply-code", email="ann@example.com")
    assert "bought from us" not in cart.text
    assert "bought from us" in visitor.check_out(cart, email="ann@example.com").text


def test_an_unlisted_date_is_on_no_list_and_is_booked_by_its_link(world, staff):
    visitor, other = world.visitor(), world.buy(family())
    moving = f"{other['url']}/passes/{other['passes'][0]}/change"
    for url in (
        "/pricing",
        "/products/family-clay",
        "/schedule?week=2030-04-08",
        "/embed/prices",
        moving,
    ):
        text = visitor.get(url).response.text
        assert (APRIL in text, PARTY in text) == (True, False), url
    visitor.fill_in(moving, date=PARTY)
    assert world.api.seats(PARTY)["sold"] == 0
    link = staff.get(f"/staff/dates/{PARTY}/roster").html.select_one("#link")["value"]
    assert visitor.get(link).text_of(".total") == "Total £28"
    staff.fill_in(f"/staff/dates/{PARTY}/edit", unlisted=[])
    assert PARTY in visitor.get("/products/family-clay").response.text


def test_staff_book_a_mixed_party_at_their_own_price(world, staff):
    party = {
        "seats": "2",
        "seats.child": "3",
        "with.child.firing": "1",
        "name": "Ma",
        "payment": "cash",
    }
    form = staff.get(f"/staff/orders/new?item=date:{PARTY}")
    assert (
        "more than the 3"
        in staff.press(form, "main .primary", **party | {"with.child.firing": "4"}).text
    )
    asked = staff.press(form, "main .primary", agree=False, **party, own_price="£100")
    assert "Take £100 in cash, for 2 × Family clay morning (Adult)" in asked.text
    assert staff.press(asked, "[name=agreed]").text_of(".total") == "Total £100"
    assert world.api.seats(PARTY)["sold"] == 5


def test_the_door_sells_a_childs_seat_with_an_add_on(world):
    door = world.staff("door")
    typed = {"name": "Kit", "seats.child": "1", "with.child.firing": "1"}
    assert (
        "Paid £22 in cash" in door.fill_in(f"/door/{MARCH}/walk-in", "[value=cash]", **typed).text
    )
    nobody = door.fill_in(f"/door/{MARCH}/walk-in", "[value=cash]", name="Al")
    assert "1 or more" in nobody.text


def test_the_confirmation_names_what_was_chosen(world):
    world.buy(family(variant="child", **FIRING))
    text = text_of(world.mail.messages[-1])
    assert "Family clay morning (Child)" in text
    assert "Glaze firing, for Family clay morning" in text


def test_the_dashboard_edits_variants_add_ons_and_questions(world, staff):
    staff.fill_in(
        f"{PRODUCT}/variants/new",
        name="Concession",
        price="15",
        limit="3",
        until="2030-03-01T12:00",
    )
    staff.fill_in(f"{PRODUCT}/add_ons/new", name="Apron", price="1,50", required="y")
    staff.fill_in(f"{PRODUCT}/variants/child/edit", on_sale=[])
    assert (
        "already has one" in staff.fill_in(f"{PRODUCT}/variants/new", name="child", price="1").text
    )
    asked = {
        "questions.1.text": "Size?",
        "questions.1.choices": "S, or less\r\nM",
        "questions.1.required": "y",
    }
    staff.fill_in(f"{PRODUCT}/edit", price="25", **asked)
    cart = world.visitor().book(1, MARCH)
    assert cart.all("option") == [
        *(
            "Adult, £30.50",
            "Early bird, £23.50 until 28 February 2030",
            "Concession, £20.50 until 1 Mar 2030, 12:00",
        ),
        *("Choose", "Left", "Right", "Choose", "S, or less", "M"),
    ]
    staff.fill_in(f"{PRODUCT}/variants/child/edit", on_sale="y")
    assert world.api.checkout(family(variant="child"))["total"] == 1750


def test_saving_any_form_unchanged_changes_nothing(world, staff):
    def stored():
        return [
            world.sql(f"SELECT * FROM {name} ORDER BY id")
            for name in ("products", "variants", "dates")
        ]

    before = stored()
    for slug in price_list()["products"]:
        page = staff.get(f"/staff/catalogue/products/{slug}/edit")
        for url in [page.url, *(each["href"] for each in page.html.select("#variants li a"))]:
            assert "saved" in staff.fill_in(url, "#entry .primary").text_of("#toasts"), url
    staff.fill_in(f"/staff/dates/{PARTY}/edit")
    world.load(price_list())
    assert stored() == before


def test_a_product_that_loses_its_licence_or_its_regions_can_still_be_edited(world, staff):
    url = "/staff/catalogue/products/glaze-app"
    staff.fill_in(f"{url}/variants/team/edit", **{"prices.india": "999"})
    staff.fill_in(
        f"{url}/edit", "#entry .primary", activations="", regional=[], delivery="elsewhere"
    )
    assert "It is saved" in staff.fill_in(f"{url}/add_ons/new", name="Help", price="5").text
    assert world.buy(APP | {"variant": "team"})["licence_keys"] == []


@pytest.mark.parametrize(
    ("slug", "changes", "problem"),
    [
        ("family-clay", {"variants": {"default": {"name": "A", "price": 1}}}, "already uses"),
        ("family-clay", {"add_ons": {"child": {"name": "A", "price": 1}}}, "already uses"),
        (
            "family-clay",
            {
                "variants": {
                    "a": {"name": "A", "price": 1, "from": "2030-02-02", "until": "2030-02-01"}
                }
            },
            "after its start",
        ),
        ("family-clay", {"licence": {"activations": 1}}, "only a digital product"),
        ("everything", {"contains": ["family-clay"]}, "not a digital product or a pack"),
        ("everything", {"contains": []}, "is required"),
        ("gift", {"regional": True}, "face value"),
        ("gift", {"price": 0}, "worth something"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused_with_its_place(world, slug, changes, problem):
    with pytest.raises(Invalid, match=f"products.{slug}.*{problem}"):
        change(world, slug, **changes)


def test_a_variant_that_stripe_would_not_take_is_flagged(world, staff):
    change(
        world, "glaze-app", variants={"trial": {"name": "Trial", "price": "0.10"}}, regional=False
    )
    assert (
        "Glaze calculator cannot be bought by itself at £0.10" in staff.get("/staff/catalogue").text
    )


def credit_for(world, order):
    world.visitor().fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", "[name=cancel]")
    return world.sql("SELECT code FROM grants WHERE kind = 'credits' ORDER BY id")[-1][0]


def test_the_credit_for_a_childs_seat_buys_no_adults_and_an_early_birds_does(world):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    child, early = (credit_for(world, world.buy(family(variant=it))) for it in ("child", "early"))
    assert "at a lower price" in world.api.try_checkout(family(), code=child).json["message"]
    assert world.api.checkout(family(), family(variant="child"), code=child)["total"] == 3200
    assert world.api.checkout(family(), code=early)["total"] == 400


def test_a_first_visit_that_became_a_credit_counts_and_its_credit_works(world):
    world.load({"shop": studio()["shop"] | {"cancel_gives": "credit"}})
    change(world, "family-clay", first_time_only=True)
    credit = credit_for(world, world.buy(family()))
    assert "bought from us before" in world.api.try_checkout(family()).json["message"]
    assert world.buy(family(), code=credit)["status"] == "paid"


def test_a_waitlist_passes_over_someone_who_is_a_first_timer_no_longer(world):
    change(world, "family-clay", first_time_only=True)
    full = world.buy(family(14))

    def join(name):
        return world.api.post(
            f"/dates/{MARCH}/waitlist", {"email": f"{name}@example.com", "seats": 1}
        )

    assert [join(name).status_code for name in ("buyer", "ann", "bo")] == [422, 201, 201]
    world.buy(PACK, email="ann@example.com")
    world.api.refund(full, passes=full["passes"][:1])
    world.finish()
    assert world.sql("SELECT email FROM orders WHERE is_offer") == [("bo@example.com",)]


def test_an_answer_stays_with_its_question_when_another_is_put_before_it(world):
    visitor = world.visitor()
    cart = visitor.book(1, MARCH)
    asked = price_list()["products"]["family-clay"]["questions"]
    change(world, "family-clay", questions=[{"text": "Allergies?", "required": True}, *asked])
    again = visitor.check_out(cart, **hands(1))
    assert "needs an answer to “Allergies?”" in again.text
    assert again.all("[name$=-ask-1] [selected]") == ["Left"]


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


def test_loading_a_file_names_the_variants_that_it_withdraws(world, staff):
    staff.fill_in(f"{PRODUCT}/variants/new", name="Concession", price="15")
    assert world.load(price_list()).withdrawn == ["Concession (Family clay morning)"]
