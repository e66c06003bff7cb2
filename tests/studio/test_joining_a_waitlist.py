"""Who counts as waiting, and who can change that."""

import pytest

from tests.support.mailbox import link_in, text_of
from tests.support.studio import FIRST, SECOND, THIRD, drop_in, sent_since, studio
from tests.support.world import DAY, MINUTE

JOIN = f"/dates/{FIRST}/waitlist"


@pytest.fixture
def full(world):
    order = world.buy(drop_in(2))
    world.mail.reset()
    return order


def ask(world, email, *, visitor=None, url=JOIN, **typed):
    """Returns the link that is emailed."""
    assert (visitor or world.visitor()).fill_in(url, email=email, **typed).status == 200
    world.work()
    return link_in(world.mail.messages[-1])


def join(world, email, address="127.0.0.1", **typed):
    visitor = world.visitor(address=address)
    page = visitor.fill_in(ask(world, email, visitor=visitor, **typed))
    world.work()
    return page


def waiting(world):
    return world.sql("SELECT email, seats FROM waitlist WHERE state = 'waiting' ORDER BY id")


def test_made_up_addresses_keep_no_seat_from_a_real_buyer(world, full):
    visitor = world.visitor()
    for number in range(30):
        link = ask(world, f"nobody{number}@example.com", visitor=visitor)
    assert (visitor.get(link).status, waiting(world)) == (200, [])  # as a mail scanner would
    assert visitor.fill_in(JOIN, email="one-more@example.com").status == 429
    world.api.refund(full)
    world.work()
    assert world.api.try_checkout(drop_in(2)).status_code == 201


def test_a_confirmed_party_is_told_where_it_stands_and_can_leave_and_come_back(world, full):
    join(world, "ann@example.com")
    assert "You are number 2, waiting for 2 seats" in join(world, "bob@example.com", seats=2).text
    _, to_ann, _, to_bob = world.mail.messages
    assert "You are number 2 on the waitlist" in text_of(to_bob)
    assert "You have left" in world.visitor().fill_in(link_in(to_ann), "main form button").text
    assert "You are number 1," in world.visitor().get(link_in(to_bob)).text
    world.skip(MINUTE)
    assert "You are number 2," in join(world, "ann@example.com").text
    assert world.visitor().get(link_in(to_ann)).status == 404


def test_confirming_twice_joins_once_and_sends_one_email(world, full):
    link = ask(world, "ann@example.com")
    for _ in range(5):
        assert "You are number 1," in world.visitor().fill_in(link).text
    world.work()
    assert (len(waiting(world)), len(world.mail.messages)) == (1, 2)


def test_only_its_owner_can_change_a_party(world, full):
    join(world, "ann@example.com")
    join(world, "bob@example.com")
    link = ask(world, "ann@example.com", seats=2)
    assert waiting(world)[0] == ("ann@example.com", 1)
    assert world.visitor().get(link_in(world.mail.messages[1]) + "x").status == 404
    world.visitor().fill_in(link)
    assert waiting(world)[0] == ("ann@example.com", 2)


def test_whoever_asked_the_owner_of_the_address_chooses_the_party_and_the_country(world, full):
    link = ask(world, "ann@example.com", visitor=world.visitor("US"), seats=2, name="Rude")
    world.visitor("IN").fill_in(link, seats=1, name="Ann")
    assert world.sql("SELECT name, seats, country FROM waitlist") == [("Ann", 1, "IN")]


def test_a_signed_in_buyer_staff_and_a_key_need_no_confirming(world, full):
    buyer = world.signed_in()
    world.mail.reset()
    assert "You are number 1," in buyer.fill_in(JOIN).text
    world.staff("staff").fill_in(JOIN, email="phoned@example.com")
    world.api.post(JOIN, {"email": "app@example.com"})
    buyer.fill_in(JOIN, email="friend@example.com")
    world.staff("door").fill_in(JOIN, email="walk-in@example.com")
    world.work()
    assert [email.partition("@")[0] for email, _ in waiting(world)] == ["buyer", "phoned", "app"]
    assert sent_since(world, 0)[:3] == [
        (name, "You are on the waitlist") for name in ("buyer", "phoned", "app")
    ]


def test_one_mailbox_or_one_network_cannot_fill_a_waitlist(world, full):
    spellings = ["ann", "a.nn", "ann+1", "ann+2"]
    statuses = [
        join(world, f"{each}@gmail.com", f"192.0.2.{n}").status for n, each in enumerate(spellings)
    ]
    assert statuses == [200, 200, 200, 429]
    assert [join(world, f"a{n}@mine.example").status for n in range(11)][-2:] == [200, 429]


def test_joining_many_waitlists_blocks_neither_another_nor_signing_in(world, full):
    document = studio()
    document["products"]["other"] = document["products"]["drop-in"] | {"name": "Other"}
    world.load(document)
    visitor, refs = world.visitor(), [SECOND, THIRD, FIRST.replace("drop-in", "other")]
    for ref in refs:
        world.buy(drop_in(2, ref))
    for ref in (FIRST, *refs):
        link = ask(world, "buyer@example.com", visitor=visitor, url=f"/dates/{ref}/waitlist")
        visitor.fill_in(link)
    assert "Signed in as buyer@" in world.signed_in().get("/account").text
    assert len(waiting(world)) == 4


def test_a_request_that_nobody_confirms_is_forgotten_and_erasure_reaches_one(world, full):
    link = ask(world, "ann@example.com", name="Ann Other")
    world.wait(DAY)
    ask(world, "bob@example.com")
    world.wait(DAY + MINUTE)
    assert (world.visitor().get(link).status, "Ann Other" in world.dump()) == (404, False)
    world.staff().fill_in("/staff/privacy", "#erasing .primary", erase="bob@example.com")
    assert "bob@" not in world.dump()
