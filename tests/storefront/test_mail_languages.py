import pytest

from models.jobs import MAIL, STAFF_MAIL, JobKind
from rules.language import PSEUDO
from services.mail.languages import FOR_STAFF
from services.mail.letters import WRITERS
from tests.support import letters
from tests.support.clients import PACK, seats
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.mailbox import html_of, link_in, text_of
from tests.support.people import NEWS
from tests.support.world import MINUTE

KINDS = {
    letters.about_orders: "confirmation gift refund documents refund_failed refund_withheld "
    "returned link failed resend",
    letters.about_classes: "confirmation wait_request waiting changed new_place notice moved link "
    "cancelled wait_over credit ended reminder expiring",
    letters.about_memberships: "confirmation membership new_price",
    letters.about_no_order: "confirmation consent nurture sign_in news",
}


def kinds_from(story):
    return {JobKind(f"mail_{name}") for name in KINDS[story].split()}


def typed(world):
    """What owners and buyers wrote, and names that are the same in every language."""
    names = world.sql(
        "SELECT name FROM products UNION SELECT name FROM variants UNION SELECT name FROM shop "
        "UNION SELECT venue FROM products UNION SELECT teacher FROM products"
    )
    written = *letters.WRITTEN.values(), *letters.BRAND.values()
    return *names, *written, "Asha Ben Attic Old Dairy Mill Lane Visa"


def languages_of(world):
    return [message["Content-Language"] for message in world.mail.messages]


def test_every_kind_of_email_is_tried_here_or_is_for_staff():
    assert {*FOR_STAFF}.union(*map(kinds_from, KINDS)) == set(WRITERS)
    assert {*WRITERS, *STAFF_MAIL} == set(MAIL)


@pytest.mark.parametrize("story", KINDS)
def test_no_word_of_a_buyers_email_escapes_translation(world, story):
    offer(world)
    owner = world.staff()
    letters.set_brand(world, owner)
    story(world, owner, PSEUDO)
    assert {letters.kind_of(world, each) for each in world.mail.messages} >= kinds_from(story)
    known, found = typed(world), {}
    for message in world.mail.messages:
        # The wrapper's own `lang` would hide everything from `text_in`.
        html = html_of(message).replace(f'<div lang="{PSEUDO}"', "<div")
        words = "\n".join([message["Subject"], text_of(message), text_in(html)])
        found[message["Subject"]] = escaped(words, *known)
        assert f'<html lang="{PSEUDO}">' in html
    assert {subject: words for subject, words in found.items() if words} == {}
    assert set(languages_of(world)) == {PSEUDO}


def test_mail_to_staff_is_english_in_a_shop_that_is_not(world):
    offer(world, "hi", language=PSEUDO)
    owner = world.staff()
    owner.fill_in("/staff/team", email="new@shop.example", name="New")
    owner.fill_in(NEWS, "[name=test]", **letters.WRITTEN)
    world.work()
    assert {letters.kind_of(world, each) for each in world.mail.messages} == {*FOR_STAFF}
    assert world.mail.subjects == ["You are invited to join the staff", "Test: Aprons"]
    assert languages_of(world) == ["en", "en"]
    assert not any("⟦" in html_of(each) for each in world.mail.messages)


def test_an_order_with_no_language_has_its_buyers_last_or_else_the_shops(world):
    offer(world, "de", "hi", language="fr")
    world.buy(PACK)
    world.buy(PACK, language="de")
    world.buy(PACK, language="hi")
    world.buy(PACK)
    world.buy(PACK, email="other@example.com")
    assert languages_of(world) == ["fr", "de", "hi", "hi", "fr"]
    receipts = world.sql("SELECT language FROM receipts ORDER BY id")
    assert [each for (each,) in receipts] == languages_of(world)


def test_a_language_that_is_no_longer_offered_gives_way_to_the_shops(world):
    offer(world, "de", "hi")
    order = world.buy(seats(), language="de")
    offer(world, "hi")
    world.api.refund(order)
    world.finish()
    assert languages_of(world) == ["de", "en"]


def test_a_link_to_sign_in_is_in_the_language_that_it_was_asked_in_and_opens_in_it(world):
    offer(world)
    world.buy(PACK, language="de")
    speaker(world, "hi").fill_in("/account", email="buyer@example.com")
    world.work()
    assert languages_of(world) == ["de", "hi"]
    confirmation, sign_in = map(link_in, world.mail.messages)
    assert "lang=" not in confirmation  # which would override the buyer's own switch
    assert world.visitor().get(sign_in).html.html["lang"] == "hi"


def test_news_keeps_the_owners_text_and_its_link_to_stop_works(world):
    offer(world)
    world.buy(PACK, language=PSEUDO)
    world.staff().fill_in(NEWS, **letters.WRITTEN)
    world.wait(MINUTE)
    news = world.mail.messages[-1]
    assert (news["Subject"], text_of(news).split()[0]) == ("Aprons", "Ahoy")
    stop, body = news["List-Unsubscribe"].strip("<>"), {"List-Unsubscribe": "One-Click"}
    assert world.visitor().get(stop).html.html["lang"] == PSEUDO
    assert world.visitor().request("POST", stop, data=body).status == 200


def test_a_shop_with_one_language_adds_nothing_to_its_links(world):
    world.buy(PACK)
    world.signed_in()
    assert ("?" in link_in(world.mail.messages[-1]), languages_of(world)) == (False, ["en", "en"])
