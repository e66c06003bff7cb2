from tests.support.clients import PACK, seats
from tests.support.stripe_side import DECLINED, US
from tests.support.world import DAY, HOUR

FUNNEL = "/staff/funnel?days=365&format=csv"


def leave(world, card=None, country=None):
    visitor = world.visitor(country)
    cart = visitor.add() if country else visitor.book()
    url = visitor.check_out(cart, email="gone@example.com", name="Gone Away").location
    if card:
        world.stripe.pay(url, card)
        world.finish()
    return world.order_at(url)


def pass_days(world, days):
    for seconds in (HOUR, DAY, days * DAY - DAY - HOUR):
        world.wait(seconds)
        world.finish()


def as_staff(world, url):
    world.sql("DELETE FROM staff")
    return world.staff().spreadsheet(url)


def test_an_abandoned_order_loses_its_buyer_after_90_days_and_goes_once_no_funnel_counts_it(world):
    untried, declined, refused = leave(world), leave(world, DECLINED), leave(world, US, "IN")
    paid = world.buy(seats(), email="kept@example.com")
    world.visitor().fill_in("/offers", email="gone@example.com")
    party = {"email": "gone@example.com", "seats": 8}
    assert world.api.post("/dates/wheel-march/waitlist", party).status_code == 201
    pass_days(world, 89)
    counts = as_staff(world, FUNNEL)
    assert ([row["Started"] for row in counts], "Gone Away" in world.dump()) == (["3", "1"], True)

    pass_days(world, 60)
    assert [text for text in ("gone@", "Gone Away") if text in world.dump()] == []
    assert (as_staff(world, FUNNEL), world.visitor().get(untried["url"]).status) == (counts, 404)
    staff = world.staff("staff")
    token = {"csrf_token": staff.get("/staff").value("csrf_token")}
    link = staff.request("POST", f"/staff/refusals/{refused['id']}/link", data=token)
    assert "no longer has that buyer" in link.text
    pass_days(world, 215)
    assert as_staff(world, FUNNEL) == counts

    pass_days(world, 40)
    statuses = [
        world.api.get(f"/orders/{each['id']}").status_code for each in (untried, declined, refused)
    ]
    assert (statuses, world.api.order(paid)["passes"]) == ([404, 404, 200], paid["passes"])
    assert ("kept@" in world.dump(), world.audit(stripe=True)) == (True, [])


def test_an_order_whose_money_was_taken_and_sent_back_keeps_its_buyer(world):
    order = world.api.checkout(PACK)
    world.stripe.pay(order["checkout_url"])
    world.stripe.refund_in_dashboard(order["checkout_url"])
    pass_days(world, 500)
    assert world.sql("SELECT state, email FROM orders") == [("cancelled", "buyer@example.com")]


def test_finished_jobs_go_and_nothing_is_then_done_a_second_time(world):
    order, staff = world.buy(seats(2)), world.staff()
    world.api.refund(order, passes=order["passes"][:1])
    staff.fill_in("/staff/dates/wheel-march/write", subject="Aprons", message="Bring yours.")
    world.signed_in()
    body, key = {"items": [PACK], "email": "a@example.com"}, {"Idempotency-Key": "once"}
    world.api.post("/checkouts", body, **key)
    pass_days(world, 500)
    sent, orders = len(world.mail.messages), world.sql("SELECT id FROM orders ORDER BY id")
    assert world.sql("SELECT kind FROM jobs") == []

    for event in world.stripe.courier.events:
        world.stripe.courier.deliver(event)
    world.api.refund(order, passes=order["passes"][:1])
    world.api.post("/checkouts", body, **key)
    world.finish()
    assert (len(world.mail.messages), world.stripe.refunds()) == (sent, [(4500, "succeeded")])
    assert world.sql("SELECT id FROM orders ORDER BY id") == orders


def test_a_job_that_is_not_finished_is_kept(world):
    world.buy(PACK)
    world.configure(smtp_url=None)
    world.staff().fill_in("/staff/password", email="owner@shop.example")
    pass_days(world, 100)
    assert world.sql("SELECT kind FROM jobs WHERE state = 'waiting'") == [("mail_password",)]
