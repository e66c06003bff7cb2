"""Staff write to the owners of a product."""

from datetime import timedelta

from pydantic import SecretStr

from services.nurture import news
from tests.support.clients import AGREE, PACK
from tests.support.mailbox import link_in, text_of
from tests.support.members import Member, load_memberships
from tests.support.people import ANN, NEWS, OLD, bring_in_people, merge, page_of
from tests.support.price_list import APP, BUNDLE
from tests.support.world import HOUR

TEXT = {"subject": "Version 2", "message": "It has <b>more</b> papers."}


def copies(world):
    return [each for each in world.mail.messages if each["Subject"] == TEXT["subject"]]


def readers(world):
    return [each["To"].partition("@")[0] for each in copies(world)]


def stop_by(world, message):
    """As a mail program does, with no cookie."""
    url, body = message["List-Unsubscribe"].strip("<>"), {"List-Unsubscribe": "One-Click"}
    return world.app.test_client().post(url, data=body).status_code


def test_each_owner_gets_one_email_with_a_link_to_their_own_order(world, staff):
    latest = [world.buy(PACK, email=ANN) for _ in range(2)][-1]
    bundle = world.buy(BUNDLE, email="bo@example.com")
    world.api.refund(world.buy(PACK, email="refunded@example.com"))
    world.buy(APP, email="other@example.com")
    world.api.checkout(PACK, email="unpaid@example.com")
    asked = staff.fill_in(NEWS, agree=False, **TEXT)
    world.work()
    assert (asked.text_of(AGREE), copies(world)) == ("Send it to 2 owners", [])
    staff.press(asked, AGREE)
    world.work()
    assert [(each["To"], link_in(each)) for each in copies(world)] == [
        (ANN, latest["url"]),
        ("bo@example.com", bundle["url"]),
    ]
    assert "Version 2" in staff.get(page_of(world, ANN)).text_of("#mail")
    world.sql("DELETE FROM jobs WHERE state = 'done'")
    assert "not sent again" in staff.fill_in(NEWS, **TEXT).text
    world.work()
    assert len(copies(world)) == 2


def test_a_test_goes_to_its_writer_alone_and_keeps_the_draft(world, staff):
    assert "nobody to send it to" in staff.fill_in(NEWS, **TEXT).text
    world.buy(PACK, email=ANN)
    page = staff.fill_in(NEWS, "[name=test]", **TEXT)
    assert "a moment ago" in staff.press(page, "[name=test]").text
    world.work()
    [test] = world.mail.messages[1:]
    assert (test["To"], test["Subject"]) == ("staff@shop.example", "Test: Version 2")
    assert (TEXT["message"] in text_of(test), stop_by(world, test)) == (True, 404)
    staff.press(page, "main .primary")
    world.work()
    assert (readers(world), staff.get(NEWS).value("subject")) == (["ann"], "")


def test_one_click_unsubscribes_even_after_a_merge_and_opening_the_link_does_not(world, staff):
    world.buy(PACK, email=OLD)
    staff.fill_in(NEWS, **TEXT)
    world.work()
    [message] = copies(world)
    bring_in_people(world, {ANN: None})
    merge(world, staff)
    world.visitor().get(message["List-Unsubscribe"].strip("<>"))
    assert "1 owner" in staff.get(NEWS).text_of("#audience")
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert [stop_by(world, message) for _ in range(2)] == [200, 200]
    assert "0 owners , and not to 1 more" in staff.get(NEWS).text_of("#audience")


def test_what_changes_while_it_waits_is_heeded(world, staff):
    names = "ann", "old", "quiet", "refunded", "erased", "moved"
    orders = {name: world.buy(PACK, email=f"{name}@example.com") for name in names}
    bring_in_people(world, {"new@example.com": None})
    staff.fill_in(NEWS, **TEXT)
    merge(world, staff)
    merge(world, staff, "moved@example.com", "new@example.com")
    staff.act(page_of(world, "quiet@example.com"), "/unsubscribe")
    world.api.refund(orders["refunded"])
    world.staff().fill_in("/staff/privacy", "#erasing .primary", erase="erased@example.com")
    world.work()
    assert readers(world) == ["ann", "new"]


def test_it_is_queued_in_batches_which_repeat_nobody_and_leave_out_later_buyers(
    world, staff, monkeypatch
):
    monkeypatch.setattr(news, "_BATCH", 2)
    for name in "abcde":
        world.buy(PACK, email=f"{name}@example.com")
    assert "2 owners so far" in staff.fill_in(NEWS, **TEXT).text
    world.buy(PACK, email="late@example.com")
    for _ in range(3):
        world.sql("DELETE FROM jobs WHERE state = 'done'")
        world.work()
    assert readers(world) == list("abcde")
    assert staff.get("/staff/news").all("[data-label=For]") == ["5 owners"]


def test_it_can_be_stopped_half_way(world, staff, monkeypatch):
    monkeypatch.setattr(news, "_BATCH", 2)
    for name in "abcde":
        world.buy(PACK, email=f"{name}@example.com")
    staff.fill_in(NEWS, **TEXT)
    world.work()
    with world.app.app_context():
        news.queue_more()
    assert (readers(world), len(world.sql("SELECT 1 FROM jobs WHERE kind = 'mail_news'"))) == (
        ["a", "b"],
        4,
    )
    page = staff.get("/staff/news")
    stopped = staff.press(page, "[action$=stop] button")
    world.wait(HOUR)
    assert (readers(world), stopped.all("[data-label=For]")) == (
        ["a", "b"],
        ["Stopped after 2 owners"],
    )


def test_a_member_who_renews_while_it_goes_out_still_gets_it(world, staff, monkeypatch):
    load_memberships(world)
    member = Member(world, "library")
    with monkeypatch.context() as held_up:
        held_up.setattr(news, "_queue_batch", lambda _: None)
        staff.fill_in("/staff/news/glaze-app", **TEXT)
        world.set_clock(member.paid_until + timedelta(minutes=1))
        world.finish()
    world.wait(HOUR)
    assert (len(world.sql("SELECT 1 FROM orders WHERE state = 'paid'")), readers(world)) == (
        2,
        ["buyer"],
    )


def test_orders_from_test_mode_own_nothing_once_the_shop_is_live(world, staff):
    world.buy(PACK, email=ANN)
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    assert "0 owners" in staff.get(NEWS).text_of("#audience")
    world.configure()
