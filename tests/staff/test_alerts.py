"""Owners are emailed what needs attention."""

import re
from unittest import mock

import pytest
from pydantic import SecretStr

from services import disk, worker
from services.staff_mail import alerts, summaries
from services.storage import stores
from services.upkeep import attention
from tests.support.clients import PACK, seats
from tests.support.mailbox import html_of, text_of
from tests.support.mischief import before_step, crash, meanwhile
from tests.support.staff_mail import (
    OWNER,
    deliver_the_sample_elsewhere,
    look,
    mail_to,
    send,
    subjects_to,
    watch,
)
from tests.support.stripe_side import REFUND_FAILS
from tests.support.world import DAY, HOUR, MINUTE, PASSWORD

A_DISPUTE, THE_DISK = (f"1 thing needs your attention: {kind}" for kind in ("dispute", "disk"))


@pytest.fixture
def owner(world):
    """Of a shop that has made a sale, and with which all is well."""
    deliver_the_sample_elsewhere(world)
    world.buy(PACK)
    return world.staff()


@pytest.fixture
def free():
    with mock.patch.object(disk, "free_megabytes", return_value=9000) as megabytes:
        yield megabytes


def disputed(world, **how):
    order = world.buy(PACK)
    world.stripe.dispute(order["page"], **how)
    world.finish()
    return order


def test_what_arises_together_is_one_email_with_links_to_each_owner_and_nobody_else(world, owner):
    world.staff("owner", "partner@shop.example"), world.staff("staff"), world.staff("door")
    owner.fill_in("/staff/team", email="invited@shop.example", role="owner", proof=PASSWORD)
    first = disputed(world)
    watch(world, MINUTE)
    second = world.buy(seats(), card=REFUND_FAILS)
    world.api.refund(second)
    world.finish()
    world.skip(HOUR)  # until the bank sends it back
    world.finish()
    world.mail.reset()
    watch(world, 0)
    watch(world, DAY, times=3)
    assert sorted(each["To"] for each in world.mail.messages) == [OWNER, "partner@shop.example"]
    [message] = mail_to(world)
    assert message["Subject"] == "[Test] 2 things need your attention: failed refund and dispute"
    assert "£15 is disputed" in text_of(message)
    links = re.findall(r"http://\S+", text_of(message))
    pages = [f"/staff/orders/{each['id']}" for each in (second, first)]
    assert links == [f"http://localhost{path}" for path in (*pages, "/staff")]
    assert first["url"] not in html_of(message)
    assert first["id"] in world.staff("staff", "new@shop.example").get(links[1]).text


def test_a_second_dispute_on_an_order_and_each_turn_of_one_are_news(world, owner):
    order = disputed(world, amount=500)
    watch(world)
    for status, how in ((None, {"another": True, "amount": 400}), ("lost", {})):
        world.stripe.dispute(order["page"], status, **how)
        world.finish()
        watch(world, HOUR)
    assert subjects_to(world) == [A_DISPUTE] * 3
    told = [re.search(r"£\d+ \w+ \w+", text_of(each))[0] for each in mail_to(world)]
    assert told == ["£5 is disputed", "£4 is disputed", "£4 was lost"]
    assert "also lists 1 other" in text_of(mail_to(world)[1])


def test_a_second_loss_is_news_while_the_first_is_still_unmatched(world, owner):
    order = world.buy(seats(2))
    for _ in range(2):
        world.stripe.dispute(order["page"], "lost", amount=500, another=True)
        world.finish()
        watch(world, HOUR)
    assert subjects_to(world) == [A_DISPUTE] * 2


def test_a_new_figure_is_not_news_and_a_trouble_that_comes_back_is(world, owner, free):
    for megabytes, emails in ((150, 1), (90, 1), (9000, 1), (120, 2)):
        free.return_value = megabytes
        watch(world, HOUR)
        assert subjects_to(world) == [THE_DISK] * emails
    assert "only 120 MB" in text_of(mail_to(world)[1])


@pytest.mark.parametrize(("minutes", "emails"), [(3, 1), (20, 5)])
def test_one_that_flaps_does_not_flood(world, owner, free, minutes, emails):
    for turn in range(60):
        free.return_value = 9000 if turn % 2 else 100
        watch(world, minutes * MINUTE)
    assert subjects_to(world) == [THE_DISK] * emails


def test_one_that_comes_back_too_soon_and_stays_is_told_late_and_not_never(world, owner, free):
    for megabytes in (100, 9000, 100):
        free.return_value = megabytes
        watch(world, 16 * MINUTE)
    assert len(mail_to(world)) == 1
    watch(world, 30 * MINUTE)
    assert len(mail_to(world)) == 2


def test_a_backup_that_goes_on_failing_is_told_once_and_apart_from_lost_files(world, owner):
    with world.app.app_context():
        stores.installation()
    change = "UPDATE installation SET backup_failures = :failures, backup_problem = :problem"
    for failures, problem in ((0, "Files were missing."), (2, "No room."), (3, "No bucket.")):
        world.sql(change, failures=failures, problem=problem)
        watch(world, HOUR)
    assert subjects_to(world) == ["1 thing needs your attention: backup"] * 2


def test_the_overviews_limit_hides_nothing_from_the_email(world, owner):
    orders = [world.buy(PACK, email=f"{number}@example.com") for number in range(22)]
    for order in orders:
        world.stripe.dispute(order["page"])
    world.finish()
    watch(world)
    [message] = mail_to(world)
    assert (len(world.concerns()), text_of(message).count("is disputed")) == (20, 1)
    assert all(f"/staff/orders/{order['id']}" in html_of(message) for order in orders)


def test_the_catalogue_waits_an_hour_and_each_bare_product_is_told_once(world, owner):
    def add(numbers):
        entry = {"kind": "digital", "price": 5}
        world.load({"products": {f"p{n}": entry | {"name": f"Atlas {n}"} for n in numbers}})

    add(range(7))
    watch(world, 59 * MINUTE)
    assert mail_to(world) == []
    watch(world, MINUTE)
    add([7])
    watch(world, HOUR)
    named = [re.findall(r"Atlas (\d)", text_of(each)) for each in mail_to(world)]
    assert named == [list("0123456"), ["7"]]


def test_what_is_mended_before_its_email_goes_is_left_out_until_it_is_seen_again(
    world, owner, free
):
    free.return_value = 100
    look(world)
    world.skip(2 * MINUTE)
    look(world)
    free.return_value = 9000  # as it also is when another machine's worker takes the job
    send(world)
    assert mail_to(world) == []
    free.return_value = 100
    watch(world, 15 * MINUTE)
    assert subjects_to(world) == [THE_DISK]


@pytest.mark.parametrize("step", range(3))
@pytest.mark.parametrize("trouble", ["crash", "another worker"])
def test_a_crash_or_another_worker_makes_no_second_email(world, owner, step, trouble):
    disputed(world)
    look(world)
    world.skip(2 * MINUTE)
    action = crash if trouble == "crash" else meanwhile(lambda: (look(world), send(world)))
    with before_step(world.app, step, action) as happened:
        look(world)
        send(world)
    watch(world, HOUR)
    world.sql("DELETE FROM jobs WHERE state = 'done'")
    world.configure()  # as a restart does
    watch(world, DAY)
    # SMTP has no transactions, so a crash just after sending repeats the message, under its id.
    copies = 2 if (trouble, step) == ("crash", 2) else 1
    ids = [each["Message-ID"] for each in mail_to(world)]
    assert (bool(happened), len(ids), len(set(ids))) == (True, copies, 1)


def test_an_alert_that_fails_waits_for_the_mail_server_and_causes_no_other(world, owner):
    disputed(world)
    world.mail.refusing = True
    watch(world, 2 * HOUR, times=90)
    assert world.sql("SELECT state FROM jobs WHERE kind = 'mail_alert'") == [("waiting",)]
    assert world.concerns() == ["dispute", "mail"]
    world.mail.refusing = False
    watch(world, HOUR, times=3)
    assert (subjects_to(world), world.concerns()) == ([A_DISPUTE], ["dispute"])


def test_an_owner_whose_address_is_refused_is_tried_once_and_holds_up_no_other(world, owner):
    world.staff("owner", "partner@shop.example")
    world.mail.answers[OWNER] = "550 5.1.1 No such user"
    disputed(world)
    watch(world, HOUR, times=3)
    assert world.mail.asked_for.count(OWNER) == 1
    assert subjects_to(world, "partner@shop.example") == [A_DISPUTE]


def test_buyers_mail_that_keeps_failing_is_one_trouble(world, owner):
    for name in "abc":
        world.mail.answers[f"{name}@example.com"] = "452 Too busy"
        world.buy(PACK, email=f"{name}@example.com")
        for _ in range(3):
            world.wait(MINUTE)
        watch(world, HOUR)
    assert subjects_to(world) == ["1 thing needs your attention: mail"]


def test_someone_who_stops_being_an_owner_is_not_sent_what_was_queued(world, owner):
    world.staff("owner", "partner@shop.example")
    disputed(world)
    look(world)
    world.skip(2 * MINUTE)
    look(world)
    owner.fill_in("/staff/team", "tr:last-child form[action$='/role'] button", role="staff")
    send(world)
    assert (subjects_to(world), mail_to(world, "partner@shop.example")) == ([A_DISPUTE], [])


@pytest.mark.parametrize("lacking", ["smtp_url", "stripe_secret_key", "a sale"])
def test_a_shop_that_is_being_set_up_queues_nothing(world, free, lacking):
    world.staff()
    if lacking != "a sale":
        world.buy(PACK)
        world.configure(**{lacking: None})
    free.return_value = 100
    watch(world, DAY, times=2)
    assert (
        world.sql("SELECT 1 FROM alerts UNION SELECT 1 FROM jobs WHERE kind = 'mail_alert'") == []
    )


def test_a_live_shop_is_watched_before_its_first_sale(world, free):
    world.staff()
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    free.return_value = 100
    watch(world)
    assert world.mail.subjects == [THE_DISK]


def test_a_worker_that_has_just_started_again_does_not_say_that_it_has_stopped(world, owner):
    watch(world, DAY, times=2)
    with world.app.app_context():
        assert "worker" in [each.kind for each in attention.everything()]
    assert mail_to(world) == []


def test_a_look_that_finds_nothing_new_only_reads(world, owner):
    disputed(world)
    watch(world)
    with world.statements() as run:
        look(world)
    assert {each.split()[0] for each in run} == {"SELECT"}
    assert len(run) <= 35


def test_the_worker_looks_once_a_minute(world):
    with mock.patch.object(worker, "Ticker") as ticker:
        worker.start(world.app)
    gaps = ticker.call_args.args[1]
    assert (gaps[alerts.keep_watch], gaps[summaries.queue_due]) == (60, 60)
