"""A brand to send mail under, and a shop that has sent every kind of email."""

from io import BytesIO

from PIL import Image, ImageDraw

from models.jobs import JobKind
from tests.support import members
from tests.support.clients import PACK, seats
from tests.support.languages import speaker
from tests.support.mailbox import link_in
from tests.support.members import SAVED_THEN_DECLINED, Member
from tests.support.people import NEWS, THREE_PACK
from tests.support.pictures import saved
from tests.support.price_list import GIFT, price_list
from tests.support.stripe_side import REFUND_FAILS, US
from tests.support.world import DAY, HOUR, MINUTE, sample

BRAND = {
    "colour": "#1f5f8b",
    "email": "studio@kiln.example",
    "phone": "+44 20 7946 0000",
    "postal_address": "The Old Dairy\n4 Mill Lane",
}
LOGO_INK = (20, 30, 60)
BILLING = {"company": "Töpferei", "address": "Am Markt 1", "vat_number": "DE136695976"}
WRITTEN = {"subject": "Aprons", "message": "Ahoy"}


def logo():
    """Dark, on no ground."""
    image = Image.new("RGBA", (600, 200))
    for left in (0, 200, 400):
        ImageDraw.Draw(image).ellipse((left, 0, left + 199, 199), LOGO_INK)
    return saved(image)


def set_brand(world, owner, **changes):
    upload = BytesIO(logo()), "logo.png"
    assert "is saved" in owner.fill_in("/staff/brand", logo=upload, **BRAND | changes).text


def kind_of(world, message):
    job = int(message["Message-ID"].strip("<").partition(".")[0])
    [(kind,)] = world.sql("SELECT kind FROM jobs WHERE id = :id", id=job)
    return JobKind(kind)


def about_orders(world, owner, language):
    """Staff and the seller's app, who cause these, speak only English."""
    world.load({"products": {"gift": price_list()["products"]["gift"]}})
    buyer = {"language": language, "name": "Asha"}
    for_whom = {"name": "Ben", "email": "friend@example.com", "message": "Ahoy"}
    [card] = world.buy(GIFT | {"gift": for_whom}, **buyer)["gift_cards"]
    code = world.api.issue_code(percent=10)
    party = world.buy(seats(2, names=["Ben"]), PACK, code=code, gift_card=card, **buyer)
    world.api.refund(party, passes=party["passes"][:1])
    world.visitor().fill_in(f"{party['url']}/invoice", **BILLING)
    failing = world.buy(PACK, card=REFUND_FAILS, **buyer)
    world.api.refund(failing)
    world.finish()
    disputed = world.buy(PACK, **buyer)
    world.api.refund(disputed)
    world.stripe.dispute(disputed["page"])
    world.buy(PACK, country="IN", card=US, email="refused@example.com", **buyer)
    debit = world.api.checkout(PACK, country="DE", email="debit@example.com", **buyer)
    world.stripe.pay(debit["checkout_url"], method="multibanco")
    world.finish()
    world.stripe.finish_debit(debit["checkout_url"], succeeds=False)
    for _ in range(2):
        world.skip(HOUR)
        world.finish()
    unpaid = world.api.link(seats(), email="later@example.com", **buyer)
    for order in (party, failing, unpaid):
        owner.fill_in(f"/staff/orders/{order['id']}", "form:has([name=email]) button")
    world.work()


def about_classes(world, owner, language):
    members.load_memberships(world)
    world.load({"shop": sample()["shop"] | {"cancel_hours": 24}})
    soon, full, other = map(members.on, ("01-17", "01-22", "01-24"))
    world.buy(seats(1, soon), language=language)
    party = world.buy(seats(3, full), language=language)
    for name in ("first", "second"):
        speaker(world, language).fill_in(f"/dates/{full}/waitlist", email=f"{name}@example.com")
        world.work()
        world.visitor().fill_in(link_in(world.mail.messages[-1]))
        world.work()
    owner.fill_in(f"/staff/dates/{full}/edit", starts="2030-01-22T19:00")
    world.work()
    owner.fill_in("/staff/catalogue/products/drop-in/edit", venue="Attic")
    owner.fill_in(f"/staff/dates/{full}/write", **WRITTEN)
    world.work()
    world.visitor().fill_in(f"{party['url']}/passes/{party['passes'][0]}/change", date=other)
    world.work()
    owner.fill_in(f"/staff/dates/{full}/cancel")
    world.finish()
    world.buy(THREE_PACK, language=language)
    [(code,)] = world.sql("SELECT code FROM grants WHERE kind = 'credits'")
    by_credit = world.api.order(world.api.checkout(seats(1, other), code=code, language=language))
    refunded = world.buy(seats(2, members.on("01-29")), language=language)
    world.stripe.refund_in_dashboard(refunded["page"], amount=2000)
    world.finish()
    for order in (by_credit, refunded):
        change = f"{order['url']}/passes/{order['passes'][0]}/change"
        world.visitor().fill_in(change, "[name=cancel]")
    world.wait(DAY + 9 * HOUR)
    members.go_to(world, "04-02")
    world.work()


def about_memberships(world, owner, language):
    members.load_memberships(world)
    Member(world, language=language)
    Member(world, card=SAVED_THEN_DECLINED, email="declined@example.com", language=language)
    Member(world, email="leaver@example.com", language=language).cancel()
    members.change_plan(world, "club", price=40)
    owner.fill_in("/staff/members/prices/club", "[name=agreed]")
    for day in ("01-16", "02-15", "02-16", "02-21", "02-23"):
        members.go_to(world, day)


def about_no_order(world, owner, language):
    owner.fill_in("/staff/nurture/steps/new", hours="0", percent="10", **WRITTEN)
    speaker(world, language).fill_in("/offers", email="curious@example.com")
    world.work()
    world.visitor().fill_in(link_in(world.mail.messages[-1]))
    world.buy(PACK, language=language)
    speaker(world, language).fill_in("/account", email="buyer@example.com")
    owner.fill_in(NEWS, **WRITTEN)
    world.wait(MINUTE)
