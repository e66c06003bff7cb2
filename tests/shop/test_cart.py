"""The cart, with scripts off. tests/browser/test_typing.py has it with them on."""

import pytest

from tests.support.clients import PACK, seats
from tests.support.stripe_side import EXPIRE, US
from tests.support.studio import COURSE, FIRST, SECOND, drop_in, studio
from tests.support.world import DAY, HOUR

NAMES = "names-wheel-march"


def pay(world, answer):
    world.stripe.pay(answer.location)
    world.finish()
    return world.order_at(answer.location)


def names_in(cart):
    return [each["value"] for each in cart.html.select("[name^=names-]")]


@pytest.mark.parametrize("button", ["#add-more", "[name=prices]", "#more-interview-march"])
def test_corrections_outlast_every_button_on_the_page(world, button):
    visitor, names = world.visitor("IN"), "names-interview-march"
    cart = visitor.book(2, "interview-march")
    visitor.check_out(cart, email="ann@exmaple.com", **{names: ["Ann", "Bob"]})
    visitor.press(visitor.get("/cart"), button, email="ann@example.com", **{names: ["Ann", "Rob"]})
    cart = visitor.add()
    assert (cart.value("email"), names_in(cart)[:2]) == ("ann@example.com", ["Ann", "Rob"])


def test_a_changed_answer_is_the_one_that_is_stored(world):
    world.load(studio())
    visitor, answer, waiver = world.visitor(), f"{COURSE[0]}-0-ask-0", f"{COURSE[0]}-0-accept-0"
    visitor.check_out(visitor.get(f"/buy/{COURSE[0]}"), **{answer: "none", waiver: "on"})
    visitor.press(visitor.get("/cart"), "#add-more", **{answer: "PEANUTS"})
    pay(world, visitor.check_out(visitor.add()))
    assert "PEANUTS" in world.staff().get(f"/staff/dates/{COURSE[0]}/roster").text


def test_a_seat_that_is_taken_out_and_put_back_keeps_its_name(world):
    visitor = world.visitor()
    fewer = visitor.press(visitor.book(2), "#fewer-wheel-march", **{NAMES: ["Ann", "Bob"]})
    assert names_in(visitor.press(fewer, "#more-wheel-march")) == ["Ann", "Bob"]


@pytest.mark.parametrize("typed", [{"email": "ann@"}, {"code": "NOPE"}, {NAMES: "A" * 101}])
def test_a_problem_comes_by_a_redirect_and_takes_the_focus(world, typed):
    visitor = world.visitor()
    answer = visitor.check_out(visitor.book(), follow=False, **typed)
    cart = visitor.get(answer.location)
    [focused] = cart.html.select("[autofocus]")
    assert (answer.status, bool(cart.text_of(f"#{focused['aria-describedby']}"))) == (303, True)
    assert {name: cart.value(name) for name in typed} == typed


@pytest.mark.parametrize(
    ("path", "leads_to"), [("/checkout", "/cart"), ("/cart/add", "/cart"), ("{}/pay", "{}")]
)
def test_the_address_of_a_form_leads_to_its_page(world, path, leads_to):
    order = world.api.checkout(PACK)["url"].removeprefix("http://localhost")
    assert world.visitor().get(path.format(order)).url == leads_to.format(order)


@pytest.fixture
def credit(world):
    world.load(studio())
    world.buy({"product": "three-pack"})
    return world.sql("SELECT code FROM grants")[0][0]


def test_a_credit_code_leaves_the_cart_with_the_seat_that_it_paid_for(world, credit):
    visitor = world.visitor()
    cart = visitor.get(f"/buy/{FIRST}?code={credit}")
    assert "You’re booked" in visitor.check_out(cart).text
    assert pay(world, visitor.check_out(visitor.add()))["total"] == 1500


def test_starting_again_keeps_the_credit_and_asks_before_it_touches_another_cart(world, credit):
    order = world.api.checkout(drop_in(), seats(), code=credit)
    world.wait(2 * HOUR)
    assert world.visitor().get(f"{order['url']}/again").text_of(".total") == "Total £45"
    visitor = world.visitor()
    visitor.add()
    question = visitor.get(f"{order['url']}/again")
    assert visitor.get("/cart").text_of(".total") == "Total £15"
    assert visitor.press(question, "main .primary").text_of(".total") == "Total £60"
    assert visitor.press(question, "[name=replace]").text_of(".total") == "Total £45"


def test_emptying_the_cart_gives_its_seats_back(world):
    visitor = world.visitor()
    url = visitor.check_out(visitor.book(8)).location
    assert "8 on hold for you" in (theirs := visitor.get("/pricing").text_of("#wheel-march"))
    assert ("Full" in theirs, "waitlist" in theirs) == (False, False)
    visitor.press(visitor.get("/cart"), "#remove_date-wheel-march")
    assert (world.api.seats()["free"], world.stripe.session(url)["status"]) == (8, "expired")


def test_pay_in_a_stale_tab_never_passes_an_older_order_off_as_its_own(world):
    visitor = world.visitor()
    paid = pay(world, visitor.check_out(first := visitor.add()))
    stale = visitor.book()
    visitor.press(stale, "#remove_date-wheel-march")
    answer = visitor.check_out(stale)
    assert (answer.url, "nothing is charged" in answer.text) == ("/cart", True)
    visitor.add()
    answer = visitor.check_out(first)
    assert (paid["url"].endswith(answer.url), "already checked out" in answer.text) == (True, True)
    assert len(world.api.get("/orders").json["orders"]) == 1


def test_a_replaced_order_leads_its_own_browser_to_the_paid_one_and_invites_no_second(world):
    visitor = world.visitor()
    old = world.order_at(visitor.check_out(visitor.book(), email="typo@example.com").location)
    new = pay(world, visitor.check_out(visitor.book(2)))
    for reader, links in ((visitor, 1), (world.visitor(), 0)):
        page = reader.get(f"{old['url']}/again")
        assert f"Order {new['id']} took its place, and has been paid" in page.text
        assert (len(page.all("#later a")), "Start again" in page.text) == (links, False)
        assert (new["url"].rpartition("/")[2] in page.response.text) == bool(links)


def test_the_dialog_names_the_cards_country_and_the_standard_price(world):
    visitor = world.visitor("IN")
    back = world.stripe.pay(visitor.check_out(visitor.add()).location, US)
    dialog = visitor.get(back).text_of("#refusal")
    assert ("in the United States" in dialog, "Buy for £15 with any card" in dialog) == (True, True)
    assert world.visitor().get("/pricing?card_check=refused").all("#refusal") == []


@pytest.mark.parametrize("change", ["cancel", "edit"])
def test_a_course_stays_in_the_cart_when_its_first_date_changes(world, change):
    world.load(studio())
    visitor = world.visitor()
    visitor.press(visitor.get(f"/buy/{COURSE[0]}"), "#add-more", **{f"names-{COURSE[0]}": "Ann"})
    world.staff().fill_in(f"/staff/dates/{COURSE[0]}/{change}", starts="2030-04-11T19:00")
    cart = visitor.get("/cart")
    assert (names_in(cart), cart.text_of(".amount")) == (["Ann"], cart.text_of(".total td"))
    assert "28 March" in cart.text


@pytest.mark.parametrize("end", ["a month", "signing out", "erasure"])
def test_what_was_typed_is_not_kept_for_ever(world, end):
    world.buy(PACK)
    visitor = world.signed_in()
    visitor.press(visitor.book(), "#add-more", email="Zelda@example.com", **{NAMES: "Zelda"})
    assert "Zelda" in world.dump()
    if end == "a month":
        world.wait(31 * DAY)
    elif end == "signing out":
        visitor.act("/account", "/sign-out")
    else:
        world.staff().fill_in("/staff/privacy", "#erasing .primary", erase="zelda@example.com")
    assert "zelda" not in world.dump().lower()


@pytest.mark.parametrize("change", ["a move", "a cancelled first date"])
def test_what_is_paid_for_stays_out_of_the_cart_when_its_date_changes(world, change):
    world.load(studio())
    visitor, ref = world.visitor(), FIRST if change == "a move" else COURSE[0]
    order = pay(world, visitor.check_out(visitor.get(f"/buy/{ref}"), **{f"{ref}-0-accept-0": "on"}))
    if change == "a move":
        visitor.fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", date=SECOND)
    else:
        world.api.post(f"/dates/{ref}/cancel")
    assert "nothing in it" in visitor.get("/cart").text


def type_in(visitor, page, **typed):
    """As static/js/cart.js sends it."""
    fields = page.form_for("[name=method]")[1]
    changed = " ".join(f"{name}-0" if name == NAMES else name for name in typed)
    for name, value in (typed | {"changed": changed}).items():
        fields[name] = value
    return visitor.request("POST", "/cart/typed", data=fields)


def test_no_way_of_paying_goes_round_a_correction(world):
    visitor = world.visitor()
    url = visitor.check_out(visitor.book(), email="ann@exmaple.com").location
    type_in(visitor, visitor.get("/cart"), email="ann@example.com")
    assert world.stripe.session(url)["status"] == "expired"
    cart = visitor.fill_in(world.order_at(url)["url"])
    assert "changed your details" in cart.text
    again = visitor.press(cart, "[name=method]")
    assert visitor.fill_in(world.order_at(url)["url"]).location == again.location
    pay(world, again)
    assert [each["To"] for each in world.mail.messages] == ["ann@example.com"]


def test_typing_in_a_stale_tab_changes_only_what_is_typed(world):
    visitor = world.visitor()
    url = visitor.check_out(visitor.add()).location
    stale = visitor.book()
    world.stripe.pay(url)
    world.finish()
    type_in(visitor, visitor.get("/cart"), email="right@example.com")
    assert type_in(visitor, stale, **{NAMES: "Ann"}).status == 409
    cart = visitor.get("/cart")
    assert (cart.value("email"), names_in(cart)) == ("right@example.com", ["Ann"])


def test_starting_again_lends_an_apps_reference_to_nothing_else(world):
    order, visitor = world.api.checkout(seats(), reference="user-42"), world.visitor()
    world.wait(2 * HOUR)
    visitor.press(visitor.get(f"{order['url']}/again"), "[id^=remove_date]")
    assert pay(world, visitor.check_out(visitor.add()))["reference"] is None


def test_starting_again_takes_no_seat_or_name_out_of_a_cart_unless_it_replaces_it(world):
    order, visitor = (
        world.api.checkout(seats(names=["Old"]), email="typo@example.com"),
        world.visitor(),
    )
    world.wait(2 * HOUR)
    visitor.check_out(visitor.book(2), email="ann@example.com", **{NAMES: ["Ann", "Bo"]})
    cart = visitor.fill_in(f"{order['url']}/again")
    assert (cart.value("email"), names_in(cart)) == ("ann@example.com", ["Ann", "Bo"])
    other = world.api.checkout(seats(1, "wheel-april"))
    visitor.act(other["url"], "/cancel")
    visitor.fill_in(f"{other['url']}/again", "[name=replace]")
    assert world.api.seats()["held"] == 0


@pytest.mark.parametrize("said", ["You had just paid", "could not free your seats"])
def test_emptying_the_cart_says_so_if_the_hold_cannot_be_given_up(world, said):
    visitor = world.visitor()
    url = visitor.check_out(visitor.book()).location
    if "paid" in said:
        world.stripe.pay(url)
    else:
        world.stripe.fail(EXPIRE, status=500, times=1)
    assert said in visitor.press(visitor.get("/cart"), "[id^=remove_date]").text
