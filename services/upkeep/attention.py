"""What the shop cannot put right by itself. Nothing is stored, so a concern goes once mended."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Membership, Payment
from models.database import db
from models.states import MembershipState
from rules.errors import ThinEvent
from rules.permissions import refusal_and_remedy
from rules.products import Product
from rules.text import name_key
from rules.wording import count
from services import disk, last_seen
from services.catalogue import catalogue, clashes, files, rates
from services.context import accounts, settings
from services.orders import card_testing
from services.upkeep import nightly, order_concerns, stripe_key
from services.upkeep.concerns import SILENCE, Concern

_RENEWALS_TAKE = timedelta(hours=3)  # for thousands that fall due together
_NEVER = datetime.fromtimestamp(0, UTC)
_MOST_NAMED = 5


def everything(most: int | None = order_concerns.MOST_OF_A_KIND) -> list[Concern]:
    """Every concern, up to `most` of each kind. None means no limit."""
    return [
        *about_the_shop(),
        *order_concerns.find(most),
        *_about_the_catalogue(whole=most is None),
    ]


def about_the_shop() -> Iterator[Concern]:
    last, now = last_seen.times(), clock.now()
    if accounts().unreadable:
        yield Concern(
            "secrets",
            "The saved Stripe key or mail account cannot be read, because the shop's secret key "
            "is not the one that it was saved with. Put back HOLDFIRST_SECRET_KEY or the data "
            "folder's secret-key, or give the account again under Set-up.",
        )
    elif accounts().live and not accounts().has_stripe:
        yield Concern(
            "secrets",
            "The shop takes no payments, because it lacks its live key or that key's webhook "
            "endpoint. An owner can connect Stripe under Set-up.",
            key="lacking",
        )
    for ability in stripe_key.refusals(last):
        yield Concern("Stripe key", refusal_and_remedy(ability), key=ability.name)
    if abs(now - last.get(last_seen.WORKER, _NEVER)) > SILENCE:  # the clock may have been set back
        yield Concern(
            "worker",
            "The background worker has stopped, so no mail or refunds go out. Run "
            "`holdfirst serve` without --no-jobs, or `holdfirst worker`.",
            is_mailed=False,  # only a worker that is running could send it
        )
    newest = sa.select(Payment.created_at).where(
        Payment.intent_id.is_not(None), Payment.created_at < now - SILENCE
    )
    paid_at = db.session.scalar(newest.order_by(Payment.id.desc()).limit(1))
    if last.get(last_seen.THIN_WEBHOOK, _NEVER) > last.get(last_seen.WEBHOOK, _NEVER):
        yield Concern("webhook", ThinEvent.TEXT, key="thin")
    elif paid_at and paid_at - last.get(last_seen.WEBHOOK, _NEVER) > SILENCE:
        yield Concern(
            "webhook",
            "Stripe has sent no event since the last payment. Sales still complete, but "
            "refunds and disputes made at Stripe are noticed only once a day. Check the webhook "
            "endpoint and its secret.",
            key="silent",
        )
    stalled = (
        Membership.state == MembershipState.ACTIVE,
        Membership.renews_at < now - _RENEWALS_TAKE,
    )
    if number := db.session.scalar(sa.select(sa.func.count()).where(*stalled)):
        yield Concern(
            "renewal",
            f"{count(number, 'renewal')} could not be made on time. Those members keep access, and "
            "the shop keeps trying. See that it can reach Stripe.",
            key="late",
        )
    if news := card_testing.news():
        yield Concern("card testing", *news)
    if trouble := nightly.trouble():
        which, text = trouble
        yield Concern("backup", text, key=which)
    if not disk.can_write():
        yield Concern(
            "disk",
            "The shop cannot write to its data folder. Free some space on that disk, and see "
            "that it is not read-only.",
            key="full",
        )
    elif disk.is_low():
        yield Concern(
            "disk",
            f"The disk has only {disk.free_megabytes():,} MB free. Uploads are refused, and sales "
            "will stop if it fills. Free some space.",
            key="low",
        )
    if not accounts().smtp_url:
        yield Concern(
            "mail",
            "No mail server is set up, so all mail is waiting. An owner can give one under Set-up.",
            is_mailed=False,
        )


def _about_the_catalogue(*, whole: bool) -> Iterator[Concern]:
    shop, most = catalogue.current(), None if whole else _MOST_NAMED
    for about, trouble in rates.troubles(shop):
        yield Concern("exchange rates", trouble, key=about, can_wait=True)
    if settings().stripe_tax and shop.tax_rate is None:
        yield Concern(
            "tax",
            "Stripe Tax does not see money taken by hand, or an order that a gift card pays in "
            "full. Set the rate for those under Catalogue, or 0 if they have no tax.",
            can_wait=True,
        )
    for clash in clashes.first_of_each_name()[:most]:
        day = shop.day_of(max(clash.second.starts_at, clock.now()))
        key = f"{clash.need} {name_key(clash.name)}"  # not its dates, since it may be weekly
        yield Concern("clash", clashes.in_words(shop, clash), day=day, key=key, can_wait=True)
    slugs = files.products_with_nothing_to_give()
    bare = [each for each in shop.on_sale if each.slug in slugs]
    if whole:
        yield from (_nothing_to_give([each]) for each in bare)
    elif bare:
        yield _nothing_to_give(bare)


def _nothing_to_give(products: Sequence[Product]) -> Concern:
    names = [each.name for each in products]
    more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return Concern(
        "nothing to give",
        f"On sale with no file and no link: {', '.join(names[:_MOST_NAMED])}{more}. Buyers get "
        "nothing. Say under Catalogue how each is delivered.",
        key=products[0].slug,
        can_wait=True,
    )
