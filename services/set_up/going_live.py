"""Change a shop from Stripe's test mode to live mode. There is no way back in the browser."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from models import Order, Shop
from models.database import db
from models.jobs import JobKind
from rules.accounts import STRIPE_KEY, WEBHOOK_SECRET, is_live_key
from rules.actors import Actor
from rules.errors import Invalid, UpstreamError, invalid
from services import jobs
from services.catalogue import samples
from services.context import accounts, stripe, webhook_url
from services.set_up import stored_accounts, stripe_account
from services.upkeep import modes, nightly

# A request that began with the test key, on any machine, has ended by then.
_STRAGGLERS_WITHIN = timedelta(minutes=1)
_MOST_COUNTED = 1000


@dataclass(frozen=True)
class Consequences:
    test_orders: int
    kept_orders: int
    there_may_be_more: bool  # of either, since only the latest orders are counted
    samples: list[str]


def consequences() -> Consequences:
    names = [each.name for each in samples.on_sale()]
    paid = sa.select(Order.live).where(Order.paid_at.is_not(None)).order_by(Order.paid_at.desc())
    modes_of = list(db.session.scalars(paid.limit(_MOST_COUNTED)))
    is_cut_short = len(modes_of) == _MOST_COUNTED
    return Consequences(modes_of.count(False), modes_of.count(True), is_cut_short, names)


def go_live(key: str, signing_secret: str, actor: Actor) -> None:
    if accounts().live:
        raise Invalid("The shop is live already.")
    stored_accounts.refuse_if_fixed(STRIPE_KEY)
    stored_accounts.refuse_if_fixed(WEBHOOK_SECRET)
    if not is_live_key(key):
        raise invalid("key", "This is a test key. A live one begins with rk_live_ or sk_live_.")
    in_test_mode = stripe() if accounts().has_stripe else None
    stripe_account.check_and_save(key, signing_secret, actor, "Went live", _leave_the_tests_behind)
    modes.enter()
    nightly.bring_forward()  # the last backup would restore a shop in which test cards buy
    if in_test_mode:
        with suppress(UpstreamError):
            old = in_test_mode.set_up.endpoints_at(webhook_url())
            stripe_account.delete_endpoints(in_test_mode, old)


def _leave_the_tests_behind(shop: Shop) -> None:
    samples.take_off_sale()
    # It also finishes the work if this process dies first.
    jobs.enqueue(JobKind.END_TEST_ORDERS, shop.id, delay=_STRAGGLERS_WITHIN)
