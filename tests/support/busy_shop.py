"""A shop with something on every page, in which every name is as long as it may be."""

from io import BytesIO
from types import SimpleNamespace

from rules.text import NAME_LENGTH
from tests.support.clients import PACK, seats
from tests.support.mailbox import link_in
from tests.support.members import Member, memberships
from tests.support.people import NEWS, bring_in_people, merge, newest_pack, page_of
from tests.support.price_list import BUNDLE, GIFT, MARCH, family, licence, price_list
from tests.support.stripe_side import US
from tests.support.studio import COURSE, FIRST, SECOND, studio
from tests.support.world import MINUTE, sample


def long_name(start):
    """With no space in it to break at."""
    return (start + "Wolfeschlegelsteinhausenbergerdorff" * 3)[:NAME_LENGTH]


def long_email(start):
    return f"{(start + 'w' * 64)[:64]}@{'m' * 63}.{'x' * 63}.example.com"


_MARKDOWN = f"{long_name('Text')}\n\n# {long_name('Heading')}\n\n- `{long_name('Code')}`"


def catalogue_of_long_names():
    document = sample()
    document["shop"] |= {"name": long_name("Shop"), "cancel_hours": 24, "seller": long_name("Ltd")}
    document["shop"]["tax_rate"] = "8.875"
    document["products"] |= (
        studio()["products"] | price_list()["products"] | memberships()["products"]
    )
    for slug, entry in (*document["products"].items(), *document["regions"].items()):
        entry["name"] = long_name(slug.replace("-", ""))
    for product in document["products"].values():
        if product["kind"] in ("class", "course"):
            product |= {"venue": long_name("Venue"), "teacher": long_name("Teacher")}
        for slug, entry in (product.get("variants", {}) | product.get("add_ons", {})).items():
            entry["name"] = long_name(slug)
    document["products"]["family-clay"]["questions"][0]["choices"] = [long_name("Left")]
    document["products"]["beginners"]["questions"] = [long_name("Why")]
    for slug in ("numerical-pack", "drop-in"):
        document["products"][slug] |= {"group": long_name("Group"), "description": _MARKDOWN}
    document["products"]["drop-in"]["what_to_bring"] = long_name("Towel")
    document["shop"] |= {"headline": long_name("Headline"), "introduction": _MARKDOWN}
    document["shop"] |= {"email": long_email("shop"), "postal_address": long_name("Lane")}
    document["shop"]["languages"] = ["de", "hi"]
    document["pages"] = {
        "terms": {"title": long_name("Terms"), "body": _MARKDOWN, "must_accept": True}
    }
    document["regions"]["india"]["can_be_chosen"] = True
    document["parity"] = {"home": "GB", "local_currencies": True}
    return document


def busy_shop(world):
    world.load(catalogue_of_long_names())
    owner, buyer = world.staff(email=long_email("owner")), world.visitor("IN")
    who = {"name": long_name("Buyer"), "email": long_email("buyer")}
    guests = [long_name("Ann"), long_name("Bo")]
    owner.fill_in("/staff/team", email=long_email("invited"), name=long_name("Staff"))
    owner.fill_in("/staff/keys", name=long_name("Key"))
    owner.fill_in(
        "/staff/nurture/steps/new", hours="0", subject=long_name("Offer"), message="Hi", percent="5"
    )
    owner.fill_in("/staff/codes/new", percent="10", code="W" * 64, email=who["email"])
    files = owner.get("/staff/catalogue/products/numerical-pack/files")
    owner.press(files, "form:has(#file) .primary", file=(BytesIO(b"a"), f"{'w' * 146}.pdf"))
    upload = owner.fill_in(
        "/staff/dates/wheel-april/import",
        file=(
            BytesIO(f"Name,Email\n{guests[0]},{who['email']}\n{guests[1]}".encode()),
            f"{'w' * 96}.csv",
        ),
    )
    moved = f"Email,Product,Gift balance\n{who['email']},{guests[0]},5\n{long_email('old')},,5"
    people = owner.fill_in("/staff/customers/import", file=(BytesIO(moved.encode()), "people.csv"))
    items = seats(2, FIRST, names=guests), seats(1, COURSE[0]), PACK, {"product": "three-pack"}
    tags = {"utm_source": long_name("Source"), "utm_campaign": long_name("Campaign")}
    billing = {"company": long_name("Company"), "address": long_name("Street")}
    paid = world.buy(
        *items,
        code="W" * 64,
        billing=billing,
        reference="r" * 100,
        accepted_pages=["terms"],
        **who,
        **tags,
    )
    for_whom = {"name": guests[0], "email": long_email("friend"), "message": long_name("Enjoy")}
    gift = world.buy(GIFT | {"gift": for_whom}, **who)
    [gift_card] = gift["gift_cards"]
    chosen = family(variant="child", add_ons=["firing"], names=guests[:1])
    mixed = world.buy(chosen, BUNDLE, gift_card=gift_card, **who)
    licence(world, "activate", mixed["licence_keys"][0], long_name("Laptop"))
    member = Member(world, "library", **who)
    licence(world, "activate", member.order["licence_keys"][0], long_name("Desk"))
    Member(world, **who)
    leaver = Member(world, "regular", email=long_email("leaver"))
    member.choose("regular")
    leaver.cancel()
    refunded = world.buy(seats(2, names=guests), **who)
    world.api.refund(refunded, passes=refunded["passes"][:1])
    refused = world.buy(PACK, country="IN", card=US, name=who["name"], email=long_email("refused"))
    world.visitor().fill_in(f"/dates/{FIRST}/waitlist", name=guests[0], email=long_email("waiting"))
    world.visitor().fill_in("/offers", email=long_email("curious"))
    world.visitor().fill_in("/account", email=who["email"])
    person = page_of(world, who["email"])
    credits, _ = newest_pack(world)
    owner.fill_in(person, text=long_name("Note"))
    owner.fill_in(credits, what="add", number="1", reason=long_name("Why"))
    bring_in_people(world, {long_email("former"): long_name("Former")})
    merge(world, owner, long_email("former"), who["email"])
    owner.fill_in(NEWS, subject=long_name("News"), message=long_name("Message"))
    world.wait(MINUTE)
    link = world.api.link(seats(1, SECOND), **who)
    walk_in = owner.fill_in("/door/wheel-march/walk-in", name=guests[1])
    buyer.get("/buy/verbal-pack")
    back = world.stripe.pay(buyer.check_out(**who).location, US)
    for name in (COURSE[0], MARCH, "gift", "glaze-app"):
        buyer.get(f"/buy/{name}")
    buyer.press(buyer.get("/buy/interview-march?seats=2"), "#add-more", **who)
    world.finish()

    def emailed(words):
        return link_in(next(each for each in world.mail.messages if words in each["Subject"]))

    return SimpleNamespace(**locals())
