"""Every form, sent twice and again after Back."""

import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from unittest import mock

import pyotp

from gateways import clock
from services.upkeep import trial_sale
from tests.support.brands import drawn
from tests.support.busy_shop import busy_shop
from tests.support.clients import PACK, seats
from tests.support.mailbox import link_in
from tests.support.members import Member, change_plan
from tests.support.new_shop import LIVE_KEY, SHOP, TEST_KEY, emptied, mail_details
from tests.support.people import ANN, NEWS, OLD, bring_in_people, page_of
from tests.support.pictures import plain
from tests.support.rates_feed import RatesFeed
from tests.support.stripe_side import US
from tests.support.studio import COURSE, FIRST, SECOND, THIRD
from tests.support.timetable import a_class
from tests.support.world import HOUR, MINUTE, PASSWORD

# They count tries, or note that something was looked at.
BOOKKEEPING = (
    "counters",
    "submissions",
    "last_seen",
    "order_words",
    "timeline_words",
    "customer_words",
)
MAIN = "main .primary"


class Sender:
    def __init__(self, world):
        self.world, self.tried = world, set()

    def state(self):
        self.world.finish()
        books = self.world.dump(but=(*BOOKKEEPING, "orders", "attempts", "sign_ins"))
        orders = self.world.sql(
            "SELECT id, state, email, token, hold_until FROM orders ORDER BY id"
        )
        pages = self.world.sql("SELECT id, state FROM attempts ORDER BY id")
        return books, orders, pages, len(self.world.mail.messages)

    def thrice(self, browser, url, button=MAIN, *, changes=True, file=None, **typed):
        """After Back the page is fetched again, and static/js/forms.js gives it its old `once`."""
        page = browser.get(url)
        action, fields = page.form_for(button)
        routes = self.world.app.url_map.bind("localhost")
        path = action.removeprefix("http://localhost").partition("?")[0]
        self.tried.add(endpoint := routes.match(path, "POST")[0])

        def send(page):
            upload = {file[0]: (BytesIO(file[1]), file[2])} if file else {}
            answer = browser.press(page, button, **typed, **upload)
            assert answer.status < 500, endpoint
            return answer

        before, first = self.state(), send(page)
        after = self.state()
        assert (first.status < 400, after != before) == (True, changes), endpoint
        second = send(page)
        assert (self.state() == after, second.status in (200, 303, 422)) == (True, True), endpoint
        if getattr((back := browser.get(url)).html.select_one(button), "name", None) == "button":
            for once in back.html.select("[name=once]"):
                once["value"] = fields.get("once", "")
            if back.form_for(button)[0] == action and "set_seats" not in fields:
                send(back)
                assert self.state() == after, endpoint
        return first


def at(end):
    return f"form[action$='{end}'] button"


def as_a_buyer(thrice, world, shop):
    guest, paid = world.visitor("IN"), shop.paid["url"]
    thrice(guest, "/pricing", "[name=prices]", changes=False)
    thrice(guest, "/pricing/country", changes=False, card_from="IN")
    thrice(guest, "/pricing", "[name=date][value=wheel-march]")
    thrice(guest, "/cart", "#more-wheel-march")
    order = world.order_at(thrice(guest, "/cart", "[name=method]", email="g@example.com").location)
    thrice(guest, order["url"], changes=False)
    thrice(guest, order["url"], at("/cancel"))
    thrice(guest, f"{shop.refused['url']}/again")
    thrice(guest, shop.link["url"])
    thrice(guest, paid, at("/name"), name="Cy")
    thrice(
        guest,
        paid,
        at("/answers"),
        **{guest.get(paid).html.select_one("[name*=-ask-]")["name"]: "No"},
    )
    thrice(guest, shop.mixed["url"], at("/free"))
    thrice(guest, "/gift-cards", changes=False, code=shop.gift_card)
    thrice(guest, shop.emailed("join the waitlist"))
    first, second = (f"{paid}/passes/{code}/change" for code in shop.paid["passes"][:2])
    thrice(guest, f"/dates/{FIRST}/waitlist", email="late@example.com")
    thrice(guest, first, date=THIRD)
    offer = shop.emailed("There is room")
    thrice(guest, offer, "#sign-in")
    thrice(guest, offer, "#apply-code", code=world.api.issue_code(percent=10))
    thrice(
        guest,
        link_in(
            world.mail.messages[[m["To"] for m in world.mail.messages].index("late@example.com")]
        ),
    )
    thrice(guest, link_in(world.mail.messages[-1]), "details button")
    thrice(guest, second, "[name=cancel]")
    thrice(guest, shop.emailed("want our offers"))
    stop = world.mail.messages[-1]["List-Unsubscribe"].strip("<>")
    thrice(guest, stop)
    thrice(guest, "/offers", email="new@example.com")
    thrice(guest, "/account", email=shop.who["email"])
    thrice(guest, shop.emailed("link to your orders"))
    signed_in = guest.get("/account")
    assert "Signed in" in signed_in.text
    thrice(guest, "/account", at("/sign-out"))
    regional = world.api.link(PACK, country="IN")
    world.stripe.pay(guest.fill_in(regional["url"]).location, US)
    world.finish()
    thrice(guest, regional["url"], "#same-card")


def as_staff_with_orders(thrice, world, shop):
    owner = shop.owner

    def page_of(order):
        return f"/staff/orders/{order['id']}"

    thrice(owner, "/staff/holds", at("/extend"))
    thrice(owner, "/staff/books", at("/fetch"))
    thrice(owner, f"{world.api.order(shop.refunded)['url']}/invoice", company="Ash Ltd")
    thrice(owner, "/staff/refusals", at(f"{shop.refused['id']}/link"))
    thrice(owner, page_of(shop.link), at("/cash"))
    thrice(owner, page_of(world.api.link(PACK)), at("/cancel"))
    thrice(owner, page_of(shop.refunded), at("/check"))
    thrice(owner, page_of(shop.refunded), email="right@example.com")
    cash = thrice(owner, "/staff/orders/new?item=date:wheel-march", name="Cy", payment="cash").url
    thrice(owner, f"{cash}/refund?line={owner.get(cash).value('line')}")
    thrice(owner, cash, at("/by-hand"))
    order = world.buy(seats(2, "interview-march"))
    world.stripe.refund_in_dashboard(order["page"], amount=100)
    world.finish()
    thrice(owner, page_of(order), "form[action*=goodwill] button")
    world.sql("UPDATE payments SET overpaid = 1 WHERE id = (SELECT max(id) FROM payments)")
    thrice(owner, page_of(order), at("/overpayment"))
    world.stripe.dispute(order["page"])
    world.finish()
    thrice(owner, page_of(order), "form[action*=disputes] button")
    its_mail = "id = (SELECT max(id) FROM jobs WHERE kind = 'mail_confirmation')"
    world.sql(f"UPDATE jobs SET state = 'failed', error = 'No' WHERE {its_mail}")
    thrice(owner, page_of(order), at("/unsent-mail"))
    event = json.dumps({"type": "order.paid"})
    world.sql(f"UPDATE jobs SET kind = 'app_event', details = :event WHERE {its_mail}", event=event)
    thrice(owner, "/staff/events", at("/replay"))
    thrice(owner, "/staff/codes/new", percent="5", copies="3")
    thrice(owner, "/staff/codes?view=available", at("/revoke"))
    card = thrice(owner, "/staff/gift-cards/new", value="20", name="Di", email="di@example.com").url
    thrice(owner, card, what="add", amount="5", reason="Sorry")
    thrice(owner, card, "form:has(#email) .primary", email="dee@example.com")
    thrice(owner, card, what="void", reason="Lost")
    thrice(owner, "/staff/privacy", "#erasing .primary", erase="right@example.com")


def as_staff_with_customers(thrice, world, shop):
    owner, text = shop.owner, {"subject": "Version 2", "message": "It is out."}
    thrice(owner, shop.credits, what="add", number="2", reason="Sorry")
    thrice(owner, shop.credits, "#extending .primary", day="2031-01-01", why="Was ill")
    thrice(owner, NEWS, "[name=test]", **text)
    thrice(owner, NEWS, **text)
    thrice(world.visitor(), world.mail.messages[-1]["List-Unsubscribe"].strip("<>"))
    world.sql("UPDATE jobs SET state = 'waiting', run_at = '2031-01-01' WHERE kind = 'mail_news'")
    thrice(owner, "/staff/news", at("/stop"))
    bring_in_people(world, {ANN: "Ann", OLD: "Ann"})
    thrice(owner, person := page_of(world, ANN), text="Left-handed")
    thrice(owner, person, at("/remove"))
    thrice(owner, person, at("/unsubscribe"))
    thrice(owner, f"{person}/merge", email=OLD)


def as_a_member_and_their_staff(thrice, world, shop):
    guest, owner, member = world.visitor(), shop.owner, Member(world, email="club@example.com")
    thrice(guest, f"{member.url}/plan", plan=guest.get(f"{member.url}/plan").value("plan"))
    thrice(guest, member.url, "#change-card")
    thrice(guest, f"{member.url}/cancel")
    thrice(guest, member.url, "#resume")
    url = member.staff_url
    thrice(owner, f"{url}/plan", plan=owner.get(f"{url}/plan").value("plan"))
    thrice(owner, f"{url}/by-hand")
    thrice(owner, f"{url}/pause")
    thrice(owner, f"{url}/resume")
    change_plan(world, "club", price=40)
    thrice(owner, "/staff/members/prices/club")
    thrice(owner, f"{url}/cancel")
    thrice(owner, f"{url}/end", refund="whole")


def as_staff_with_classes(thrice, world, shop):
    owner, roster = shop.owner, f"/staff/dates/{SECOND}/roster"
    thrice(owner, "/staff/dates/new", time="10:00", capacity="4", **{"from": "2030-05-01"})
    thrice(owner, f"/staff/dates/{SECOND}/edit", venue="The boathouse")
    thrice(owner, f"/staff/dates/{SECOND}/write", subject="Aprons", message="Bring one.")
    thrice(owner, roster, at("/name"), name="Di")
    thrice(owner, owner.get(roster).html.select_one("a[href$=move]")["href"], date=THIRD)
    world.api.post(f"/dates/{THIRD}/waitlist", {"email": "w@example.com", "seats": 1})
    thrice(owner, f"/staff/dates/{THIRD}/roster", at("/remove"))
    thrice(owner, f"/staff/dates/{COURSE[1]}/cancel")
    upload = ("file", b"Name\nEd\nFay", "list.csv")
    preview = thrice(owner, "/staff/dates/wheel-april/import", file=upload).url
    thrice(owner, preview, "#update", **{"row-3": []})
    thrice(owner, preview)
    people = ("file", b"Email,Gift balance\nmoved@example.com,5", "people.csv")
    thrice(owner, thrice(owner, "/staff/customers/import", file=people).url)
    door = "/door/wheel-april"
    thrice(owner, thrice(owner, f"{door}/walk-in", "[value=cash]", name="Flo", seats="2").url)
    thrice(owner, thrice(owner, f"{door}/walk-in", name="Hal").url, at("/cash"))
    thrice(owner, thrice(owner, f"{door}/walk-in", name="Gil").url, at("/cancel"))


def as_an_owner(thrice, world, shop):
    owner, products = shop.owner, "/staff/catalogue/products"
    thrice(owner, "/staff/catalogue/shop", timezone="Europe/Berlin")
    thrice(owner, "/staff/catalogue/regions/new", name="Brazil", countries="BR")
    thrice(owner, "/staff/catalogue/parity", max_discount="50")
    with RatesFeed(world) as feed:
        feed.rates["ZAR"] *= 9
        feed.is_read()
    thrice(owner, "/staff/catalogue", at("/rates"))
    files = thrice(owner, f"{products}/new", name="Atlas", price="9", delivery="files").url
    thrice(owner, files, "form:has(#file) .primary", file=("file", b"maps", "atlas.pdf"))
    for end in ("/sell", "/remove"):
        thrice(owner, files, at(end))
    thrice(owner, f"{products}/atlas/variants/new", name="Wall size", price="19")
    thrice(owner, f"{products}/atlas/edit", at("/delete"))
    thrice(owner, "/staff/nurture/steps/new", hours="9", subject="Later", message="Hello")
    thrice(owner, "/staff/nurture", at("/remove"))
    thrice(owner, "/staff/keys", name="My app")
    thrice(owner, "/staff/keys", f"tr:last-child {at('/revoke')}")
    thrice(owner, "/staff/team", email="new@shop.example")
    thrice(owner, "/staff/team", f"tr:last-child {at('/role')}", role="staff")
    [(newest,)] = world.sql("SELECT max(id) FROM staff")
    thrice(owner, f"/staff/team/{newest}/owner", proof=PASSWORD)
    thrice(owner, "/staff/team", f"tr:last-child {at('/reset')}")
    new = world.visitor()
    thrice(new, link_in(world.mail.messages[-1]), password=PASSWORD)
    thrice(new, "/staff/password", email="new@shop.example")
    sign_in = {"email": "new@shop.example", "password": PASSWORD, "changes": False}
    thrice(new, "/staff/login", **sign_in)
    thrice(new, "/staff/profile", "#emails button", wants_sale_mail="y", wants_summary="y")
    thrice(new, "/staff/profile", current=PASSWORD, password=PASSWORD)
    thrice(new, "/staff/profile", "form:has(#proof) .primary", proof=PASSWORD)
    authenticator = pyotp.TOTP(new.get("/staff/profile").text_of("#totp-key"))
    thrice(new, "/staff/profile", "form:has(#code) .primary", code=authenticator.at(clock.now()))
    new.act("/staff/profile", "/logout")
    world.skip(MINUTE)
    thrice(new, "/staff/login", **sign_in)
    thrice(new, "/staff/login/code", code=authenticator.at(clock.now()))
    thrice(owner, "/staff/team", f"tr:last-child {at('/remove')}")
    thrice(owner, "/staff/profile", at("/logout"), changes=False)


def as_an_owner_with_the_storefront(thrice, world, shop):
    owner, product = shop.owner, "/staff/catalogue/products/verbal-pack"
    thrice(
        owner, "/staff/brand", "#entry .primary", headline="Mud", file=("logo", drawn(), "a.png")
    )
    for width in (10, 20):
        picture = ("pictures", plain(width), "a.png")
        thrice(owner, gallery := f"{product}/gallery", "form:has(#pictures) .primary", file=picture)
    thrice(owner, gallery, at("/describe"), description="A map")
    thrice(owner, gallery, "[aria-label='Later: picture 1']")
    thrice(owner, gallery, at("/remove"))
    thrice(owner, gallery, "form:has(#sample) .primary", file=("sample", b"a map", "one.pdf"))
    thrice(owner, gallery, at("/remove-sample"))
    thrice(
        owner,
        "/staff/catalogue/order",
        "form[action*='/order/products/'] button:not([type=button])",
    )
    thrice(
        owner, "/staff/catalogue/order", "form[action*='/order/groups'] button:not([type=button])"
    )
    thrice(owner, "/staff/languages", languages="fr")
    texts = "/staff/languages/fr/products.verbal-pack"
    thrice(owner, texts, **{owner.get(texts).html.select_one("[name^=text-]")["name"]: "Les mots"})
    thrice(owner, "/staff/pages/new", "#entry .primary", title="House rules", body="Wear an apron.")
    thrice(owner, "/staff/pages", "main form .primary", download_consent="everyone")
    thrice(owner, "/staff/pages/house-rules/delete", "main form .primary")
    clashing = {
        it: a_class(it, (f"{it}-1", "06-03T18:00"), venue="Yard") for it in ("raku", "slip")
    }
    world.load({"products": clashing})
    thrice(owner, "/staff/week?day=2030-06-03", "#clashes button[name=products]")
    thrice(owner, "/staff/week?day=2030-06-03", "#allowed button")


def as_a_new_owner(thrice, world, _shop):
    owner, link = world.visitor(), emptied(world)
    thrice(owner, link, email="first@shop.example", password=PASSWORD)
    thrice(owner, "/staff/setup/shop", **SHOP)
    thrice(owner, "/staff/setup/stripe", key=TEST_KEY, proof=PASSWORD)
    thrice(owner, "/staff/setup/mail", **mail_details(world.mail))
    thrice(owner, "/staff/setup/mail", at("/test"))
    thrice(owner, "/staff/setup/product", at("/samples"))
    with mock.patch.object(trial_sale, "WEBHOOK_PATIENCE_SECONDS", 0):
        thrice(owner, "/staff/setup/trial")
    world.stripe.switches.takes_live_keys = True
    thrice(owner, "/staff/setup/live", key=LIVE_KEY, proof=PASSWORD)


def test_no_form_does_anything_more_when_it_is_sent_again(world):
    shop, sender = busy_shop(world), Sender(world)
    for visit in (
        as_a_buyer,
        as_staff_with_orders,
        as_staff_with_customers,
        as_a_member_and_their_staff,
        as_staff_with_classes,
        as_an_owner_with_the_storefront,
        as_an_owner,
        as_a_new_owner,
    ):
        visit(sender.thrice, world, shop)
    takes_a_form = {
        rule.endpoint
        for rule in world.app.url_map.iter_rules()
        if "POST" in rule.methods and not rule.rule.startswith(("/api/", "/webhooks/"))
    }
    # Scripts make these calls, with no form. tests/door repeats the door's.
    calls = {
        "cart.keep_typing",
        *(f"door.phone.{it}" for it in ("scan", "admit", "sync", "rename", "search")),
    }
    assert takes_a_form - sender.tried == calls


def test_a_copy_that_comes_while_the_first_is_at_work_waits_for_it(world):
    owner = world.staff()
    action, fields = owner.get("/staff/codes/new").form_for(MAIN)
    fields["percent"] = "5"
    twins = [world.thief(owner) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda twin: twin.request("POST", action, data=fields), twins))
    assert sorted("Issued" in each.text_of("#toasts") for each in answers) == [False] * 3 + [True]
    assert world.sql("SELECT count(*) FROM codes") == [(1,)]


def test_a_form_that_was_refused_can_be_sent_again_as_it_was(world):
    owner, order = world.staff(), world.api.checkout(seats(8))
    form = owner.get("/staff/orders/new?item=date:wheel-march")
    assert "sold out" in owner.press(form, MAIN, name="Cy").text
    owner.act(f"/staff/orders/{order['id']}", "/cancel")
    assert "The link is made" in owner.press(form, MAIN, name="Cy").text


def test_a_form_whose_worker_died_is_acted_on_when_it_comes_again(world):
    owner = world.staff()
    form = owner.get("/staff/codes/new")
    owner.press(form, MAIN, percent="5")
    world.sql("DELETE FROM codes")
    world.sql("UPDATE submissions SET led_to = NULL")
    world.skip(3 * MINUTE)
    assert "Issued" in owner.press(form, MAIN, percent="5").text_of("#toasts")
    world.wait(25 * HOUR)
    assert world.sql("SELECT count(*) FROM submissions") == [(0,)]


def test_going_back_to_an_earlier_value_is_no_copy(world):
    owner = world.staff()
    once = owner.get("/staff/dates/wheel-march/edit").value("once")
    for capacity in (20, 21, 20):
        owner.fill_in("/staff/dates/wheel-march/edit", capacity=str(capacity), once=once)
        assert world.api.seats()["free"] == capacity
