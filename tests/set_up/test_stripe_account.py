import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from gateways import sealing
from rules.accounts import NAMES
from rules.actors import COMMAND_LINE
from rules.errors import Invalid
from rules.stripe_facts import EVENTS
from sandbox.front_desk import Fault
from services.context import accounts, install
from services.set_up import stored_accounts, stripe_account
from services.upkeep import doctor, trial_sale
from tests.support.clients import PACK, seats
from tests.support.new_shop import (
    LIVE_KEY,
    NO_ACCOUNTS,
    SEND,
    TEST_KEY,
    accounts_of,
    connect_mail,
    connect_stripe,
    endpoints,
)
from tests.support.world import HOUR, PASSWORD, Rig


def problems(page):
    return " ".join(page.all("main .problem, main form .notice.warn"))


def test_a_key_is_checked_and_gets_an_endpoint_whose_events_are_believed(world, seller):
    [endpoint] = endpoints(world)
    assert endpoint["url"] == "http://localhost/webhooks/stripe"
    assert set(endpoint["enabled_events"]) == EVENTS
    assert accounts_of(world.app).stripe_webhook_secret == world.stripe.courier.secret
    assert world.buy(PACK)["status"] == "paid"
    assert {world.stripe.courier.deliver(each) for each in world.stripe.courier.events} == {200}
    assert world.mail.news[0].startswith("Your order is confirmed")


def test_secrets_are_in_no_row_and_on_no_page(world, seller):
    pages = ("setup", "setup/stripe", "setup/live", "doctor", "activity?view=all")
    everything = world.dump() + "".join(seller.get(f"/staff/{it}").response.text for it in pages)
    for secret in (TEST_KEY, world.stripe.courier.secret, world.mail.url):
        assert secret not in everything


@pytest.mark.parametrize("pasted", [f" {TEST_KEY}\n", f'"{TEST_KEY}"', f"\u200b{TEST_KEY}"])
def test_a_key_is_read_as_it_was_meant(world, owner, pasted):
    connect_stripe(owner, pasted)
    assert accounts_of(world.app).stripe_secret_key == TEST_KEY


@pytest.mark.parametrize(
    ("typed", "lacks", "said"),
    [
        ({"key": "pk_test_123"}, [], "This is the publishable key."),
        ({"key": "sk_test_...4Xyz"}, [], "Copy the whole key"),
        ({"key": ""}, [], "This is required."),
        ({"key": LIVE_KEY}, [], "This is a live key."),
        ({"proof": "guess"}, [], "That password does not match."),
        ({"signing_secret": "we_123"}, [], "It begins with whsec_."),
        (
            {},
            ["payment_intent_write", "dispute_read"],
            "write access to Payment Intents; read access to Disputes.",
        ),
        ({}, ["webhook_write"], "write access to Webhook Endpoints"),
    ],
)
def test_a_refused_key_changes_nothing(world, seller, typed, lacks, said):
    before = accounts_of(world.app), endpoints(world)
    world.stripe.switches.key_lacks = lacks
    assert said in problems(connect_stripe(seller, **{"key": "sk_test_new"} | typed))
    assert (accounts_of(world.app), endpoints(world)) == before
    assert "Stripe key" not in seller.get("/staff").text


def test_a_refused_form_keeps_the_key_without_showing_it(world, owner):
    refused = connect_stripe(owner, proof="a slip")
    assert TEST_KEY not in refused.response.text
    owner.press(refused, SEND, proof=PASSWORD)
    assert accounts_of(world.app).stripe_secret_key == TEST_KEY


def test_guessing_the_owners_password_here_is_limited_as_at_sign_in(world, owner):
    statuses = [connect_stripe(owner, proof=f"guess {n}").status for n in range(6)]
    assert statuses == [422] * 5 + [429]
    assert world.stripe.calls() == []


def test_an_endpoint_made_by_hand_needs_no_permission(world, owner):
    world.stripe.switches.key_lacks = ["webhook_read"]
    connect_stripe(owner, signing_secret="whsec_sandbox")
    assert (accounts_of(world.app).stripe_webhook_secret, endpoints(world)) == ("whsec_sandbox", [])


def test_a_lost_answer_leaves_one_endpoint_after_the_next_try(world, owner):
    world.stripe.desk.faults.append(Fault("POST /v1/webhook_endpoints", lose=True, when="after"))
    refused = connect_stripe(owner)
    assert ("Stripe did not answer" in problems(refused), len(endpoints(world))) == (True, 1)
    assert not accounts_of(world.app).has_stripe
    owner.press(refused, SEND, proof=PASSWORD)
    assert len(endpoints(world)) == 1
    assert accounts_of(world.app).stripe_webhook_secret == world.stripe.courier.secret


def test_another_sites_endpoint_is_left_alone(world, seller):
    endpoints(world)[0]["url"] = "https://other.example/webhooks/stripe"
    connect_stripe(seller, "sk_test_new")
    assert len(endpoints(world)) == 2


def test_of_two_changes_at_once_the_later_is_refused_and_leaves_no_endpoint(world, seller):
    other = world.staff(email="other@shop.example")
    with world.app.app_context():
        accounts()  # this request has begun
        with ThreadPoolExecutor(1) as pool:
            pool.submit(connect_stripe, other, "sk_test_first").result()
        [first] = endpoints(world)
        with pytest.raises(Invalid, match="Someone else"):
            stripe_account.connect("sk_test_later", "", COMMAND_LINE)
    assert endpoints(world) == [first]
    assert accounts_of(world.app).stripe_secret_key == "sk_test_first"


def test_the_environment_wins_and_the_page_says_so(world, seller):
    world.configure(stripe_secret_key=SecretStr("sk_test_from_the_server"))
    assert accounts_of(world.app).stripe_secret_key == "sk_test_from_the_server"
    page = seller.get("/staff/setup/stripe")
    assert "HOLDFIRST_STRIPE_SECRET_KEY and HOLDFIRST_STRIPE_WEBHOOK_SECRET" in page.text
    assert page.all(SEND) == []
    listed = seller.get("/staff/setup")
    assert "HOLDFIRST_SMTP_URL" in listed.all("#on-server li")
    assert "sk_test_from_the_server" not in listed.response.text + page.response.text


def test_the_environments_key_can_make_its_endpoint_in_the_browser(world):
    owner = world.staff()
    world.configure(stripe_webhook_secret=None)
    owner.fill_in("/staff/setup/stripe", SEND, proof=PASSWORD)
    assert world.buy(PACK)["status"] == "paid"
    world.configure(stripe_secret_key=SecretStr(LIVE_KEY), stripe_webhook_secret=None)
    assert not accounts_of(world.app).has_stripe  # that endpoint was test mode's
    world.configure()


def another_machine(world, folder, key):
    given = world.rig.settings
    rig = Rig(folder, given.database, world.rig.sandbox, world.mail, secret_key=key)
    install(rig.app, rig.settings.model_copy(update=NO_ACCOUNTS))
    return rig


def test_another_machine_sees_a_change_with_its_next_request(world, seller, tmp_path):
    with another_machine(world, tmp_path, world.rig.settings.signing_key()) as other:
        assert accounts_of(other.app).stripe_secret_key == TEST_KEY
        connect_stripe(seller, "sk_test_new")
        world.stripe.courier.post = lambda payload, headers: (
            (
                other.app.test_client().post("/webhooks/stripe", data=payload, headers=headers)
            ).status_code
        )
        order = world.api.checkout(PACK)
        world.stripe.pay(order["checkout_url"])
        world.stripe.deliver_events()
        assert world.api.outcome(order) == "paid"
        assert accounts_of(other.app).stripe_secret_key == "sk_test_new"


def test_a_machine_with_another_key_reads_nothing_and_stays_live(world, seller, tmp_path):
    connect_stripe(seller, LIVE_KEY, step="live")
    with another_machine(world, tmp_path, "another key") as other, other.app.app_context():
        assert (accounts().live, accounts().has_stripe, accounts().smtp_url) == (True, False, None)
        assert "cannot be read" in doctor.examine()["Stripe keys"].text


@pytest.mark.parametrize("under_one_seal", [False, True])
def test_saving_one_account_keeps_another_that_cannot_be_read(
    world, seller, tmp_path, under_one_seal
):
    if under_one_seal:
        values = json.dumps({name: getattr(accounts_of(world.app), name) for name in NAMES})
        seal = sealing.seal(values, world.app.config["SECRET_KEY"], "accounts")
        world.sql("UPDATE shop SET sealed_accounts = :seal", seal=seal)
    mail = {"smtp_url": "smtp://localhost:2525", "mail_from": "new@shop.example"}
    with another_machine(world, tmp_path, "another key") as other:
        with other.app.app_context():
            stored_accounts.save(mail, COMMAND_LINE, "Set the shop's mail server")
        there = accounts_of(other.app)
    assert (there.smtp_url, there.has_stripe, there.unreadable) == (mail["smtp_url"], False, True)
    assert accounts_of(world.app).stripe_secret_key == TEST_KEY
    connect_mail(seller, world.mail)
    assert (accounts_of(world.app).unreadable, world.buy(PACK)["status"]) == (False, "paid")


def test_without_its_key_a_shop_still_ends_holds_and_logs_no_traceback(world, seller, caplog):
    world.api.checkout(seats())
    world.stripe.switches.key_lacks = ["charge_write"]
    seller.get("/staff/doctor")  # a refusal, which the worker goes on asking Stripe about
    world.sql("UPDATE shop SET sealed_accounts = 'under another key'")
    world.wait(HOUR)
    assert world.api.seats()["held"] == 0
    assert [each.message for each in caplog.records if each.exc_info] == []


def test_the_trial_sale_runs_from_the_dashboard_and_says_what_to_mend(world, seller, monkeypatch):
    def deliver_first():
        world.stripe.deliver_events()
        return waiting()

    def run():
        seller.fill_in("/staff/setup/trial", "main form.card button")
        assert "It is running" in seller.get("/staff/setup/trial").text
        world.work()
        return seller.get("/staff/setup/trial")

    waiting = trial_sale._wait_for_events
    monkeypatch.setattr(trial_sale, "WEBHOOK_PATIENCE_SECONDS", 0)
    assert "No event arrived" in (failed := run()).text
    assert "has failed" in failed.text
    monkeypatch.setattr(trial_sale, "_wait_for_events", deliver_first)
    assert "has passed" in run().text
    assert world.sql("SELECT count(*) FROM orders") == [(0,)]
    connect_stripe(seller, "sk_test_new")
    assert "has passed" not in seller.get("/staff/setup/trial").text


def test_the_doctors_page_has_what_the_command_finds(world, seller):
    world.work()
    world.stripe.switches.key_lacks = ["charge_write"]
    page = seller.get("/staff/doctor")
    assert page.text_of("#results .notice").startswith("To mend: Stripe keys")
    with world.app.app_context():
        assert page.all("#findings strong") == [f"{name}." for name in doctor.examine()]
