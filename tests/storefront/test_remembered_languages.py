"""Rows remember a buyer's language, and nothing that staff read is stored in it."""

import json
import logging
import re

import pytest

from models import Order
from rules.language import PSEUDO
from tests.support.languages import offer, speaker
from tests.support.mailbox import link_in, text_of
from tests.support.members import Member, go_to, memberships
from tests.support.sellers_app import listening
from tests.support.stripe_side import CAPTURE, UK
from tests.support.studio import FIRST, SECOND, drop_in, studio

# The pseudo-language's brackets, months and space before a currency, and the owner's translations.
FOREIGN = re.compile("[⟦\u0400-\u04ff\N{NO-BREAK SPACE}]")
TRANSLATED = {f"products.{slug}.name": "Глина" for slug in ("drop-in", "club", "regular")}
# An email's subject is kept as it was sent, as a receipt is.
BUT_FOR_SUBJECTS = {
    "timeline": " WHERE what != 'mail_sent'",
    "timeline_words": " WHERE row_id IN (SELECT id FROM timeline WHERE what != 'mail_sent')",
}


@pytest.fixture
def world(world):
    world.load(studio())
    world.load({"products": {it: memberships()["products"][it] for it in ("club", "regular")}})
    offer(world)
    return world


@pytest.fixture
def app(world):
    with listening(world) as listener:
        yield listener


def pay(world, buyer, card=UK):
    """The address of the order's page. Its buyer is back before the webhook comes."""
    page = buyer.get(world.stripe.pay(buyer.check_out(name="Ann").location, card))
    world.finish()
    return page.url.partition("?")[0]


def join_waitlist(world, buyer, date=FIRST):
    buyer.fill_in(f"/dates/{date}/waitlist", email="ann@example.com")
    world.work()
    buyer.fill_in(link_in(world.mail.messages[-1]))
    world.work()


def foreign_columns(world):
    found = set()
    for name in Order.metadata.tables.keys() - {"receipts"}:
        table, but = Order.metadata.tables[name], BUT_FOR_SUBJECTS.get(name, "")
        columns = [column.name for column in table.columns]
        for row in world.sql(f"SELECT {', '.join(map(json.dumps, columns))} FROM {name}{but}"):
            cells = zip(columns, row, strict=True)
            found |= {f"{name}.{column}" for column, cell in cells if is_foreign(cell)}
    return found


def is_foreign(cell):
    text = re.sub(r"\\u([0-9a-f]{4})|\\x(a0)", lambda it: chr(int(it[1] or it[2], 16)), str(cell))
    return bool(FOREIGN.search(text))


def test_a_waitlist_passes_its_language_to_the_order_that_it_offers(world):
    full = world.buy(drop_in(2))
    join_waitlist(world, speaker(world))
    world.api.refund(full)
    world.finish()
    for table in ("waitlist_requests", "waitlist", "orders WHERE is_offer"):
        assert world.sql(f"SELECT language FROM {table}") == [(PSEUDO,)]
    to_ann = [each["Subject"] for each in world.mail.messages if each["To"] == "ann@example.com"]
    assert [is_foreign(subject) for subject in to_ann] == [True] * 3


def test_joining_again_in_another_language_changes_it(world):
    world.buy(drop_in(2))
    join_waitlist(world, speaker(world))
    join_waitlist(world, speaker(world, "en"))
    assert world.sql("SELECT language FROM waitlist") == [("en",)]


def test_a_subscriber_has_the_language_in_which_they_last_asked(world):
    for language in ("en", PSEUDO):
        speaker(world, language).fill_in("/offers", email="ann@example.com")
        assert world.sql("SELECT language FROM subscribers") == [(language,)]


def test_a_link_to_sign_in_comes_in_the_language_that_asked_for_it(world):
    world.buy(drop_in())
    speaker(world).fill_in("/account", email="buyer@example.com")
    world.work()
    assert [is_foreign(subject) for subject in world.mail.subjects] == [False, True]


def test_renewals_keep_the_language_in_which_their_member_joined(world):
    buyer = speaker(world)
    buyer.add("club")
    pay(world, buyer)
    Member(world, email="bob@example.com")
    for day in ("02-15", "03-15"):
        go_to(world, day)
    theirs = "SELECT language FROM orders WHERE email = :email AND state = 'paid'"
    assert world.sql(theirs, email="buyer@example.com") == [(PSEUDO,)] * 3
    assert (PSEUDO,) not in world.sql(theirs, email="bob@example.com")


def test_stripes_page_for_a_new_card_is_asked_for_the_members_language(world):
    url = Member(world).url
    page = speaker(world).fill_in(url, "#change-card").location
    assert "⟦Ţĥíš çáŕð íš šáṽéð" in str(world.stripe.session(page)["custom_text"])
    world.stripe.expire_elsewhere(page)
    page = speaker(world, "en").fill_in(url, "#change-card").location
    assert world.stripe.session(page)["locale"].startswith("en")


def test_a_member_is_told_in_their_language_why_staff_ended_it_and_what_goes_back(world):
    buyer = speaker(world)
    buyer.add("club")
    pay(world, buyer)
    [(membership,)] = world.sql("SELECT public_id FROM memberships")
    world.staff().fill_in(f"/staff/members/{membership}/end", refund="whole")
    world.finish()
    told = text_of(world.mail.messages[-1])
    assert "⟦Íţ ŵáš éñðéð ƀý ţĥé šĥóþ.⟧" in told
    assert "ŕéƒúñðíñĝ 32\N{NO-BREAK SPACE}£" in told
    assert ("It was ended by the shop.",) in world.sql("SELECT what FROM membership_changes")


def test_nothing_that_staff_read_is_stored_in_a_buyers_language(world, app, caplog):
    caplog.set_level(logging.INFO)
    world.load({"translations": {PSEUDO: TRANSLATED}})
    buyer = speaker(world)
    buyer.book(2, FIRST)
    order = pay(world, buyer)
    join_waitlist(world, buyer)
    moved, cancelled = (code for (code,) in world.sql("SELECT code FROM grants"))
    buyer.fill_in(f"{order}/passes/{moved}/change", date=SECOND)
    buyer.fill_in(f"{order}/passes/{cancelled}/change", "[name=cancel]")
    buyer.fill_in(f"{order}/invoice", company="Clay Ltd")

    from_india = speaker(world, country="IN")
    from_india.add()
    pay(world, from_india, UK)  # which is refused
    buyer.add()
    world.stripe.fail(CAPTURE, status=500)
    pay(world, buyer)
    world.stripe.mend()

    member = speaker(world)
    assert "Глина" in member.add("club").text
    url = f"{pay(world, member)}/membership"
    plans = member.get(f"{url}/plan")
    member.press(plans, "main form .primary", plan=plans.value("plan"))
    member.get(world.stripe.pay(member.fill_in(url, "#change-card").location))
    member.fill_in(f"{url}/cancel")
    member.fill_in(url, "#resume")
    go_to(world, "02-15")

    happened = {what for (what,) in world.sql("SELECT what FROM timeline")}
    assert happened >= {"captured", "moved", "voided", "refund", "released", "details_changed"}
    assert len(world.sql("SELECT id FROM membership_changes")) == 6
    # The owner's own translations, and what Stripe's page and the emails said to the buyer.
    assert foreign_columns(world) == {"shop.translations", "attempts.terms", "sent_mail.subject"}
    assert app.events
    assert not is_foreign([caplog.text, app.events])
