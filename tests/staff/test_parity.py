import pytest

from rules.countries import COUNTRIES
from tests.support.world import sample

PAGE = "/staff/catalogue/parity"
SAVE = "main .primary"


@pytest.fixture
def owner(world):
    return world.staff()


def amount_in(world, country):
    return world.api.get(f"/prices?country={country}").json["products"][0]["amount"]


def typing(owner, **typed):
    action, fields = owner.get(PAGE).form_for(SAVE)
    for name, value in typed.items():
        fields[name] = value
    return owner.request("POST", action, data=fields, headers={"HX-Request": "true"})


def test_every_country_is_shown_before_saving_and_one_click_turns_it_on(world, owner):
    page = owner.get(PAGE)
    assert len(page.all("#countries tbody tr")) == len(COUNTRIES)
    assert [page.text_of(f"#price-{code}") for code in ("NG", "IN", "GB", "YE")] == [
        "£6 60% off",
        "₹630 65% off · UPI · your region India",
        "£15 standard",
        "£15 standard: no recent figure",
    ]
    assert ("level 20.9 in 2025" in page.text, "World Bank’s" in page.text) == (True, True)
    assert amount_in(world, "NG") == 1500
    assert "Parity is on. 152 countries have a lower price." in owner.press(page, SAVE).text
    assert amount_in(world, "NG") == 600


def test_typing_shows_another_products_prices_and_saves_nothing(world, owner):
    typed = {"max_discount": "40 %", "product": "verbal-pack", "factors.HT": "0,5", "except": "EG"}
    preview = typing(owner, **typed)
    assert [preview.text_of(f"#price-{code}") for code in ("NG", "HT", "EG")] == [
        "£6 40% off",
        "£5 50% off",
        "£10 left out",
    ]
    assert (preview.all("input"), amount_in(world, "NG")) == ([], 1500)
    assert (
        "Factor for Haiti: Give 1 or less" in typing(owner, **{"factors.HT": "40"}).all("span")[0]
    )


def test_a_problem_is_shown_in_its_row_with_all_that_was_typed(world, owner):
    page = owner.fill_in(PAGE, SAVE, **{"factors.HT": "40", "factors.EG": "0.3", "except": "BR"})
    assert (page.status, page.text_of("#country-HT .problem")) == (422, "Give 1 or less.")
    owner.press(page, SAVE, **{"factors.HT": "0.4"})
    assert [amount_in(world, each) for each in ("HT", "EG", "BR")] == [600, 450, 1500]


def test_turning_it_off_keeps_the_settings_and_a_file_without_it_leaves_it(world, owner):
    world.turn_parity_on(max_discount=50, factors={"HT": "0.4"}, **{"except": ["BR"]})
    assert "parity" in world.load(sample()).left_alone
    assert "Parity is off." in owner.fill_in(PAGE, "[name=turn_off]").text
    assert amount_in(world, "NG") == 1500
    owner.fill_in(PAGE, SAVE)
    assert [amount_in(world, each) for each in ("NG", "HT", "BR")] == [750, 600, 1500]


def test_a_page_left_open_undoes_no_later_change(world, owner):
    page = owner.get(PAGE)
    world.turn_parity_on(max_discount=50)
    assert "has been changed since" in owner.press(page, SAVE).text
    assert amount_in(world, "NG") == 750


def test_only_an_owner_can_open_it(world):
    assert world.staff("staff").get(PAGE).status == 403


def test_staff_can_book_at_a_countrys_price_and_issue_a_code_in_its_currency(world, owner):
    world.turn_parity_on(local_currencies=True)
    typed = {"item": "product:numerical-pack", "email": "a@example.com", "region": "parity:BR"}
    page = owner.fill_in("/staff/orders/new", **typed)
    assert ("R$59" in page.text, "A card issued in Brazil or anywhere" in page.text) == (True, True)
    assert "BRL" in owner.get("/staff/codes/new").all("[name=currency] option")
