"""The emails that staff can choose: one for each sale, and a daily summary."""

from datetime import UTC, datetime

import pytest
from pydantic import SecretStr

from rules.actors import COMMAND_LINE
from rules.language import PSEUDO
from services.upkeep import privacy
from tests.support import members
from tests.support.clients import PACK, seats
from tests.support.importing import bring_in
from tests.support.languages import offer
from tests.support.large_shop import bookings
from tests.support.mailbox import html_of, text_of
from tests.support.mischief import before_step, crash, meanwhile
from tests.support.staff_mail import OWNER, choose, look, mail_to, send, subjects_to, watch
from tests.support.stripe_side import INDIA, US
from tests.support.world import DAY, HOUR, MINUTE, sample

STAFF = "staff@shop.example"


def sell_quietly(world, *items, **body):
    """Its emails are left waiting."""
    order = world.api.checkout(*items, **body)
    world.stripe.pay(order["checkout_url"])
    world.stripe.deliver_events()
    return order


def at(world, moment):
    world.set_clock(datetime.fromisoformat(f"2030-{moment}").replace(tzinfo=UTC))
    look(world)
    send(world)


@pytest.fixture
def staff(world):
    return world.staff("staff")


def test_nothing_is_sent_until_it_is_chosen_or_after_it_is_turned_off(world, staff):
    world.buy(PACK)
    assert "You will get an email for each sale." in choose(staff, sales=True).text
    assert staff.get("/staff/profile").html.select("[checked]")[0]["name"] == "wants_sale_mail"
    order = world.buy(seats(2), PACK, name="Asha")
    sell_quietly(world, PACK)
    assert "no emails about sales" in choose(staff).text
    watch(world, DAY, times=2)
    [message] = mail_to(world, STAFF)
    assert message["Subject"] == (
        f"[Test] New sale: £105, Wheel throwing taster and more (order {order['id']})"
    )
    for words in (
        "test mode",
        "Buyer: Asha, buyer@example.com",
        "Sold through your app, and paid through Stripe.",
        "2 × Wheel throwing taster",
        f"http://localhost/staff/orders/{order['id']}",
        "Turn it off under Your profile: http://localhost/staff/profile",
    ):
        assert words in text_of(message)
    secrets = order["url"].rpartition("/")[2], *order["passes"]
    assert not any(each in text_of(message) + html_of(message) for each in secrets)
    assert "New sale" not in staff.get(f"/staff/orders/{order['id']}").text


def test_the_door_cannot_choose_and_a_change_of_role_or_removal_stops_it(world, staff):
    door, owner = world.staff("door"), world.staff()
    assert not door.get("/staff/profile").html.select("#emails")
    forged = door.fill_in("/staff/profile", action="emails", wants_sale_mail="y")
    assert forged.status == 422
    for browser in (staff, world.staff("staff", "leaver@shop.example")):
        choose(browser, sales=True, summary=True)
    sell_quietly(world, PACK)
    world.skip(HOUR)
    owner.fill_in("/staff/team", "tr:last-child form[action$='/remove'] button")
    for role in ("door", "staff"):
        owner.fill_in("/staff/team", "tbody tr:first-child form[action$='/role'] button", role=role)
    world.buy(PACK)
    watch(world, DAY)
    assert {each["To"] for each in world.mail.messages} <= {"buyer@example.com", OWNER}


def test_every_channel_and_each_renewal_is_told_but_no_import_or_refusal(world, staff):
    members.load_memberships(world)
    choose(staff, sales=True)
    visitor = world.visitor()
    world.stripe.pay(visitor.check_out(visitor.book()).location)
    world.finish()
    world.api.checkout(PACK, code=world.api.issue_code(percent=100), email="free@example.com")
    world.buy(PACK, country="IN", card=US, email="refused@example.com")
    bring_in(world, bookings(2), "wheel-march")
    members.Member(world)
    members.go_to(world, "02-15")
    world.work()
    how = [text_of(each).splitlines()[3] for each in mail_to(world, STAFF)]
    assert how == [
        "Sold in the shop, and paid through Stripe.",
        "Sold through your app, with nothing to pay.",
        "Sold through your app, and paid through Stripe.",
        "Renewed, and paid through Stripe.",
    ]
    assert subjects_to(world, STAFF)[-1].startswith("Renewal: £")


def test_a_real_sale_is_not_marked_as_a_test(world, staff):
    choose(staff, sales=True)
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    world.api.checkout(PACK, code=world.api.issue_code(percent=100))
    send(world)
    [message] = mail_to(world, STAFF)
    assert message["Subject"].startswith("New sale")
    assert "test mode" not in text_of(message)


def test_what_a_buyer_typed_stays_text_and_staff_read_english(world, staff):
    offer(world, "hi", language=PSEUDO)
    choose(staff, sales=True, summary=True)
    world.buy(seats(), language="hi", name="<b>Al</b> http://localhost/staff/logout")
    watch(world, DAY)
    sale, summary = mail_to(world, STAFF)
    assert "&lt;b&gt;Al&lt;/b&gt; http://localhost/staff/logout," in html_of(sale)
    assert "Al" not in sale["Subject"]
    for message in (sale, summary):
        assert message["Content-Language"] == "en"
        assert "⟦" not in html_of(message)
    assert "Sat 9 March 2030" in text_of(sale)


def test_a_buyer_who_is_erased_before_it_goes_is_not_named(world, staff):
    choose(staff, sales=True)
    sell_quietly(world, seats(names=["Asha"]), name="Asha")
    with world.app.app_context():
        privacy.erase("buyer@example.com", COMMAND_LINE)
    send(world)
    [message] = mail_to(world, STAFF)
    assert "have been erased" in text_of(message)
    assert not any(each in text_of(message) + world.dump() for each in ("Asha", "buyer@example"))


def test_no_sale_mail_piles_up_without_a_mail_server_or_outlives_a_long_outage(world, staff):
    choose(staff, sales=True, summary=True)
    world.configure(smtp_url=None)
    assert "once the shop has" in choose(staff, sales=True, summary=True).text
    world.buy(PACK)
    watch(world, DAY)
    assert world.sql("SELECT 1 FROM jobs WHERE kind IN ('mail_sale', 'mail_summary')") == []
    world.configure()
    sell_quietly(world, PACK)
    choose(staff, sales=True)
    world.mail.refusing = True
    watch(world, HOUR, times=84)
    world.mail.refusing = False
    watch(world, HOUR)
    assert (mail_to(world, STAFF), world.concerns()) == ([], [])


def test_the_summary_has_the_day_before_by_currency_and_what_is_on_today(world, staff):
    world.buy(PACK)
    at(world, "03-08 09:00")
    choose(world.staff("staff", OWNER), summary=True)
    party, pack = world.buy(seats(3)), world.buy(PACK)
    world.buy(PACK, country="IN", card=INDIA)
    world.buy(PACK, country="IN", card=US, email="refused@example.com")
    bring_in(world, bookings(2), "wheel-march")
    world.api.refund(party, passes=party["passes"][:1])
    world.stripe.dispute(pack["page"], "lost")
    world.finish()
    at(world, "03-09 06:59")
    world.buy(PACK)
    assert mail_to(world) == []
    for moment in ("07:00", "07:01", "23:59"):
        at(world, f"03-09 {moment}")
    [message] = mail_to(world)
    assert message["Subject"] == "[Test] Friday 8 March: 3 sales, takings £90, ₹630"
    for words in (
        "MONEY IN GBP\nSales: £150\nRefunds: -£45\nLost in disputes: -£15\nTakings: £90\n",
        "MONEY IN INR\nSales: ₹630\nTakings: ₹630\n",
        "WHAT SOLD\nWheel throwing taster: 3\nNumerical reasoning pack: 2\n",
        "Wheel throwing taster at 10:00 GMT: 4 of 8 sold\n",
        "http://localhost/staff/dates/wheel-march/roster",
        "A dispute of £15 was lost.",
        "Turn it off under Your profile: http://localhost/staff/profile",
    ):
        assert words in text_of(message).replace("\r", "")


@pytest.mark.parametrize(
    ("day", "first", "last", "morning"),
    [
        ("Sunday 31 March", "03-31 00:00", "03-31 22:59", "04-01 06:00"),
        ("Sunday 27 October", "10-26 23:00", "10-27 23:59", "10-28 07:00"),
    ],
)
def test_a_day_on_which_the_clocks_change_is_summed_whole(world, day, first, last, morning):
    at(world, first)
    world.skip(-MINUTE)
    choose(world.staff("staff"), summary=True)
    world.buy(PACK)
    at(world, first)
    world.buy(PACK)
    at(world, last)
    world.buy(PACK)
    world.skip(MINUTE)
    world.buy(PACK)
    world.set_clock(datetime.fromisoformat(f"2030-{morning}Z"))
    watch(world, 0)
    assert subjects_to(world, STAFF)[1:] == [f"{day}: 2 sales, takings £30"]


@pytest.mark.parametrize("down", ["worker", "mail server"])
def test_after_an_outage_one_summary_has_every_day_that_was_missed(world, staff, down):
    choose(staff, summary=True)
    world.mail.refusing = down == "mail server"
    for _ in range(3):
        sell_quietly(world, PACK)
        watch(world, DAY) if down == "mail server" else world.skip(DAY)
    world.mail.refusing = False
    watch(world, HOUR)
    world.sql("DELETE FROM jobs WHERE state = 'done'")
    watch(world, HOUR)
    watch(world, DAY)
    assert subjects_to(world, STAFF) == [
        "Tuesday 15 January to Thursday 17 January: 3 sales, takings £45",
        "Friday 18 January: no sales",
    ]


def test_a_new_time_zone_brings_no_second_summary_and_loses_no_sale(world, staff):
    choose(staff, summary=True)
    world.skip(15 * HOUR)
    world.buy(PACK)  # just after London's midnight, and before New York's
    at(world, "01-16 07:00")
    world.load({"shop": sample()["shop"] | {"timezone": "America/New_York"}})
    for moment in ("01-16 12:00", "01-17 11:59"):
        at(world, moment)
    assert len(mail_to(world, STAFF)) == 1
    at(world, "01-17 12:00")
    assert subjects_to(world, STAFF)[1].endswith("1 sale, takings £15")


@pytest.mark.parametrize("trouble", ["crash", "another worker"])
def test_a_summary_is_queued_once_whatever_breaks_in(world, staff, trouble):
    choose(staff, summary=True)
    world.skip(DAY)
    action = crash if trouble == "crash" else meanwhile(lambda: look(world))
    with before_step(world.app, 0, action) as happened:
        look(world)
    watch(world)
    assert (bool(happened), len(mail_to(world, STAFF))) == (True, 1)
