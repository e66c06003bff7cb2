"""A shop with nothing in it, and nothing in its environment but its address."""

from urllib.parse import urlsplit

from models import Order
from services.context import accounts
from services.set_up import first_owner
from tests.support.world import PASSWORD

OWNER = "owner@shop.example"
TEST_KEY, LIVE_KEY = "rk_test_51Hunter2", "rk_live_51Hunter2"
NO_ACCOUNTS = dict.fromkeys(("stripe_secret_key", "stripe_webhook_secret", "smtp_url", "mail_from"))
SHOP = {"name": "Ton & Töne", "country": "DE", "timezone": "Europe/Berlin"}
SEND = "main form.card .primary"


def emptied(world):
    """Returns its set-up link."""
    for table in reversed(Order.metadata.sorted_tables):
        world.sql(f"DELETE FROM {table.name}")
    world.configure(**NO_ACCOUNTS)
    with world.app.app_context():
        return urlsplit(first_owner.link()).path


def claimed(world):
    """The owner's browser, in a shop that has its name."""
    owner = world.visitor()
    owner.fill_in(emptied(world), email=OWNER, password=PASSWORD)
    owner.fill_in("/staff/setup/shop", **SHOP)
    return owner


def connect_stripe(owner, key=TEST_KEY, *, step="stripe", **typed):
    return owner.fill_in(f"/staff/setup/{step}", SEND, **{"key": key, "proof": PASSWORD} | typed)


def mail_details(mailbox):
    return {"host": "127.0.0.1", "port": str(mailbox.port), "proof": PASSWORD}


def connect_mail(owner, mailbox, **typed):
    return owner.fill_in("/staff/setup/mail", SEND, **mail_details(mailbox) | typed)


def accounts_of(app):
    with app.app_context():
        return accounts()


def endpoints(world):
    return world.stripe.in_both_modes("webhook_endpoint")
