from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from services import tokens
from services.catalogue import catalogue
from services.upkeep import doctor
from tests.support.mailbox import free_port
from tests.support.new_shop import OWNER, SHOP, emptied
from tests.support.world import DAY, PASSWORD


def staff(world):
    return world.sql("SELECT email, role FROM staff")


def test_the_link_makes_one_owner_and_then_makes_no_more(world):
    link, owner, late = emptied(world), world.visitor(), world.visitor()
    left_open = late.get(link)
    assert owner.fill_in(link, email=" Owner@Shop.example", password=PASSWORD).url.endswith("/shop")
    refused = late.press(left_open, ".primary", email="late@example.com", password=PASSWORD)
    assert "that link no longer works" in refused.text
    assert staff(world) == [(OWNER, "owner")]
    assert owner.get(link).url == "/staff/setup/shop"


def test_nobody_without_the_link_can_claim_a_shop(world):
    link, stranger = emptied(world), world.visitor()
    action, fields = stranger.get(link).form_for(".primary")
    fields["email"], fields["password"] = "thief@example.com", PASSWORD
    with world.app.app_context():
        for_another_purpose = tokens.make("password", "", None)
    for token in ("x", link.rpartition("/")[2][:-2], for_another_purpose):
        assert stranger.request("POST", f"/setup/{token}", data=fields).status == 404
    assert stranger.get("/staff/setup/shop").url.startswith("/staff/login")
    world.skip(8 * DAY)
    assert "holdfirst setup-link" in stranger.request("POST", action, data=fields).text
    assert staff(world) == []


def test_of_four_who_send_the_form_at_once_one_becomes_the_owner(world):
    link = emptied(world)
    opened = [(browser := world.visitor(), browser.get(link), n) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        sent = pool.map(
            lambda it: it[0].press(
                it[1], ".primary", email=f"{it[2]}@x.example", password=PASSWORD
            ),
            opened,
        )
        assert sum(page.url == "/staff/setup/shop" for page in sent) == 1
    assert len(staff(world)) == 1


def test_a_short_password_does_not_use_the_link_up(world):
    link, owner = emptied(world), world.visitor()
    refused = owner.fill_in(link, email=OWNER, password="short")
    assert (refused.status, refused.value("email"), staff(world)) == (422, OWNER, [])
    assert owner.press(refused, ".primary", password=PASSWORD).url == "/staff/setup/shop"


def test_set_up_goes_on_from_where_it_was_left_in_another_browser(world, owner):
    again = world.visitor()
    page = again.fill_in("/staff/setup", email=OWNER, password=PASSWORD)
    assert page.all(".checklist .done a") == [
        "Name the shop, and choose its currency and time zone"
    ]
    assert page.html.select_one(".page-head .primary")["href"] == "/staff/setup/stripe"


@pytest.mark.parametrize(
    ("country", "typed", "currency"), [("DE", "", "EUR"), ("DE", "USD", "USD"), ("KW", "", None)]
)
def test_the_currency_is_the_countrys_own_unless_another_is_chosen(world, country, typed, currency):
    owner = world.visitor()
    owner.fill_in(emptied(world), email=OWNER, password=PASSWORD)
    page = owner.fill_in("/staff/setup/shop", **SHOP | {"country": country, "currency": typed})
    saved = world.sql("SELECT country, currency FROM shop")
    assert saved == ([(country, currency)] if currency else [])
    assert page.all(".problem") == ([] if currency else ["Choose the currency of your prices."])


def test_the_shops_country_is_suggested_as_paritys_home(world, owner):
    owner.fill_in("/staff/catalogue/shop", "#entry .primary", country="AT")
    assert owner.get("/staff/catalogue/parity").html.select_one("#home [selected]")["value"] == "AT"


@pytest.mark.parametrize("currency", ["EUR", "JPY", "ISK", "HUF", "AED", "VND"])
def test_the_samples_can_be_bought_in_the_shops_currency(world, owner, currency):
    owner.fill_in("/staff/catalogue/shop", "#entry .primary", currency=currency)
    owner.act("/staff/setup/product", "/samples")
    with world.app.app_context():
        assert doctor.examine()["Catalogue"].text == "3 on sale."
        assert catalogue.current().currency == currency
    assert world.sql("SELECT count(*) FROM dates") == [(8,)]
    assert "nothing to give" not in owner.get("/staff").text


def test_no_samples_are_added_while_the_bucket_does_not_answer(world, owner):
    url = f"s3://key:secret@shop?endpoint=http://127.0.0.1:{free_port()}"
    world.configure(bucket_url=SecretStr(url))
    assert "bucket" in owner.act("/staff/setup/product", "/samples").text
    assert world.sql("SELECT name FROM products") == []


def test_a_buyer_in_a_shop_without_stripe_is_told_so_and_holds_nothing(world, owner):
    owner.act("/staff/setup/product", "/samples")
    buyer = world.visitor()
    page = buyer.check_out(buyer.add("sample-download"))
    assert "This shop cannot take payments yet." in page.text
    assert world.sql("SELECT count(*) FROM orders") == [(0,)]


def test_a_class_is_no_first_product_until_it_has_a_date(world, owner):
    wheel = {"kind": "class", "name": "Wheel", "price": 20}
    world.load({"products": {"wheel": wheel}})
    assert "until it has a date" in owner.get("/staff/setup/product").text
    dates = [{"ref": "first", "starts": "2030-03-01 10:00", "capacity": 4}]
    world.load({"products": {"wheel": wheel | {"dates": dates}}})
    assert "Go on to the trial sale" in owner.get("/staff/setup/product").text
