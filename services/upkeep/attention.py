"""What the shop cannot put right by itself. Nothing is stored, so a concern goes once mended."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from gateways import clock
from models import Attempt, Dispute, Job, Membership, Order, Payment, Refund
from models.database import db
from models.jobs import STAFF_MAIL, JobKind
from models.states import (
    REFUNDS_FOR_STAFF,
    AttemptState,
    JobState,
    MembershipState,
    OrderState,
    PaymentState,
    RefundState,
)
from rules.errors import ThinEvent
from rules.permissions import refusal_and_remedy
from rules.products import Product
from rules.stripe_facts import DisputeStatus
from rules.text import name_key
from rules.wording import as_sentence, count, spaced
from services import disk, jobs, last_seen, locks
from services.catalogue import catalogue, clashes, files, rates
from services.classes import offline_scans
from services.context import accounts, settings
from services.orders import card_testing
from services.payments import disputes, matching, repairs
from services.upkeep import nightly, stripe_key

_STUCK_AFTER = timedelta(minutes=5)
_RENEWALS_TAKE = timedelta(hours=3)  # for thousands that fall due together
_SILENCE = timedelta(minutes=2)
_NEVER = datetime.fromtimestamp(0, UTC)
_MOST_OF_A_KIND, _MOST_NAMED = 20, 5
_UNDONE = sa.and_(Job.state.in_([JobState.WAITING, JobState.FAILED]), ~jobs.MAIL_GIVEN_UP)


@dataclass(frozen=True)
class Concern:
    kind: str
    text: str
    order: Order | None = None
    day: date | None = None  # to look at in the calendar
    _: KW_ONLY
    # What tells it from others of its kind. Owners are emailed again when this changes, so it
    # never holds wording, a count or a measurement.
    key: object = ""
    can_wait: bool = False  # an owner who is at work on it will soon have mended it
    is_mailed: bool = True

    @property
    def identity(self) -> str:
        """It is stored with alerts, so if a release changes it, owners are emailed again."""
        return f"{self.kind}: {self.key}"


def everything(most: int | None = _MOST_OF_A_KIND) -> list[Concern]:
    """Every concern, up to `most` of each kind. None means no limit."""
    return [*about_the_shop(), *about_orders(most), *_about_the_catalogue(whole=most is None)]


def about_orders(most: int | None = _MOST_OF_A_KIND) -> list[Concern]:
    return [
        *_stuck_payments(most),
        *_owed_refunds(most),
        *_unmatched_money(most),
        *_disputes(most),
        *_refused_charges(most),
        *_jobs(most),
        *_door_clashes(most),
    ]


def _stuck_payments(most: int | None) -> Iterator[Concern]:
    since = clock.now() - _STUCK_AFTER
    unfinished = sa.or_(
        Payment.state == PaymentState.AUTHORISED, Payment.order.has(state=OrderState.SETTLING)
    )
    stuck = sa.or_(
        sa.exists().where(Payment.attempt_id == Attempt.id, unfinished, Payment.created_at < since),
        sa.and_(Attempt.state == AttemptState.CLOSING, Attempt.order.has(Order.closes_at < since)),
    )
    for attempt in _some(most, Attempt, Attempt.order, Attempt.next_check_at.is_not(None), stuck):
        what = "A payment is unfinished" if attempt.payment else "A payment page will not close"
        yield Concern(
            "stuck payment",
            f"{what}. The shop keeps trying Stripe.",
            attempt.order,
            key=f"attempt {attempt.id}",
        )


def _refused_charges(most: int | None) -> Iterator[Concern]:
    """Renewals that Stripe refused without asking the bank."""
    refused = sa.and_(Attempt.is_decline_final.is_not(None), Attempt.intent_id.is_(None))
    renewals = sa.and_(Order.state == OrderState.PENDING, Order.membership_id.is_not(None))
    text = "Stripe refused to charge a member's card, so they have a link. The timeline says why."
    for order in _orders(most, sa.and_(renewals, Order.attempts.any(refused))):
        yield Concern("renewal", text, order, key=f"order {order.id}")


def _owed_refunds(most: int | None) -> Iterator[Concern]:
    for_staff = sa.select(Payment.order_id).join(Refund).where(Refund.state.in_(REFUNDS_FOR_STAFF))
    # An open dispute may yet pay it, and is on the list itself.
    for_staff = for_staff.where(~Payment.disputes.any(status=DisputeStatus.OPEN))
    for order in _orders(most, Order.id.in_(for_staff)):
        for refund in (each for payment in order.payments for each in payment.refunds):
            if refund.is_for_staff and not refund.payment.is_in_dispute:
                yield Concern(
                    _REFUND_KINDS[refund.state],
                    repairs.news_of(refund),
                    order,
                    key=f"refund {refund.id}",
                )
    for payment in _some(most, Payment, Payment.order, Payment.overpaid > 0):
        yield Concern(
            "overpaid", repairs.news_of_overpayment(payment), payment.order, key=payment.id
        )


_REFUND_KINDS = {
    RefundState.FAILED: "failed refund",
    RefundState.WITHHELD: "withheld refund",
    RefundState.OWED: "refund owed",
    RefundState.IN_QUESTION: "dispute",
}


def _unmatched_money(most: int | None) -> Iterator[Concern]:
    for order in _orders(most, Order.unmatched > 0):
        # More money going back is news, even while staff have yet to match the first.
        lost = [each.id for payment in order.tenders for each in payment.disputes if each.loss]
        at_stripe = [each.id for each in order.refunds if not each.public_id]
        key = f"order {order.id}, loss {max(lost, default=0)}, refund {max(at_stripe, default=0)}"
        kind = "dispute" if order.lost else "partial refund"
        yield Concern(kind, matching.news_of(order), order, key=key)


def _disputes(most: int | None) -> Iterator[Concern]:
    has_news = Order.id.in_(sa.select(Payment.order_id).join(Dispute).where(Dispute.needs_staff))
    for order in _orders(most, has_news):
        for dispute in (each for payment in order.payments for each in payment.disputes):
            if dispute.needs_staff:
                key = f"{dispute.id} {dispute.status}"
                yield Concern("dispute", disputes.news_of(dispute), order, key=key)


def _door_clashes(most: int | None) -> Iterator[Concern]:
    for party in offline_scans.lately_clashed(most):
        if party.troubles:
            text = " ".join([*party.troubles, "A phone had no signal."])
            key = f"order {party.order.id}, date {party.arrivals[0].date_id}"
            yield Concern("door", text, party.order, key=key)


def _orders(most: int | None, condition: sa.ColumnElement[bool]) -> Sequence[Order]:
    query = sa.select(Order).where(condition).options(*locks.FOR_LISTS)
    return db.session.scalars(query.limit(most)).all()


def _jobs(most: int | None) -> Iterator[Concern]:
    for job in _some(most, Job, Job.order, jobs.MAIL_GIVEN_UP, Job.order_id.is_not(None)):
        yield _keyed_by_job(job, Concern("mail", f"An email was not sent. {job.error}", job.order))
    for job in _some(
        most, Job, Job.order, _UNDONE, Job.tries >= jobs.STUCK_AT, Job.error.is_not(None)
    ):
        yield _keyed_by_job(job, _about_job(job))


def _keyed_by_job(job: Job, concern: Concern) -> Concern:
    """Give it a key. Jobs that all wait for the mail server, or for the seller's app, share one."""
    is_outage = job.state is JobState.WAITING and (
        job.kind.is_mail or job.kind is JobKind.APP_EVENT
    )
    key = "waiting" if is_outage else f"job {job.id} {job.state}"
    # Staff's own emails raise no alert, or each alert that failed would cause another.
    return replace(concern, key=key, is_mailed=job.kind not in STAFF_MAIL)


def unfinished_for(order: Order) -> list[Concern]:
    """The order's jobs that are failing or late, except emails that have been given up."""
    undone = sa.select(Job).where(Job.order_id == order.id, _UNDONE).order_by(Job.id)
    return [
        _about_job(job)
        for job in db.session.scalars(undone)
        if job.error or job.kind is JobKind.REFUND or _has_waited(job)
    ]


def _has_waited(job: Job) -> bool:
    return job.run_at < clock.now() - _SILENCE or (job.kind.is_mail and not accounts().smtp_url)


def _about_job(job: Job) -> Concern:
    other = _OTHER_JOBS.get(job.kind, ("job", f"The job to {spaced(job.kind)}"))
    kind, what = ("mail", "Sending an email") if job.kind.is_mail else other
    if not job.error:
        return Concern(kind, f"{what} is not done yet.", job.order)
    then = "The shop keeps trying." if job.state is JobState.WAITING else "The shop has given up."
    return Concern(kind, f"{what} has failed. {as_sentence(job.error)} {then}", job.order)


_OTHER_JOBS = {
    JobKind.REFUND: ("stuck refund", "Sending a refund"),
    JobKind.READ_PAYMENT: ("stuck payment", "Reading news of a refund or a dispute"),
    JobKind.FETCH_PAGE: ("books", "Fetching from Stripe for the books"),
    JobKind.OPEN_PAYOUT: ("books", "Fetching what is in a payout"),
    JobKind.COPY_TO_STRIPE: ("membership", "Noting a membership's change at Stripe"),
    JobKind.FORGET_CARD: ("membership", "Removing a saved card at Stripe"),
    JobKind.APP_EVENT: ("your app", "Sending an event to your app"),
}


def _some(
    most: int | None, model: Any, order: Any, *conditions: sa.ColumnElement[bool]
) -> list[Any]:
    query = sa.select(model).where(*conditions).options(joinedload(order))
    return list(db.session.scalars(query.limit(most)))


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
    if abs(now - last.get(last_seen.WORKER, _NEVER)) > _SILENCE:  # the clock may have been set back
        yield Concern(
            "worker",
            "The background worker has stopped, so no mail or refunds go out. Run "
            "`holdfirst serve` without --no-jobs, or `holdfirst worker`.",
            is_mailed=False,  # only a worker that is running could send it
        )
    newest = sa.select(Payment.created_at).where(
        Payment.intent_id.is_not(None), Payment.created_at < now - _SILENCE
    )
    paid_at = db.session.scalar(newest.order_by(Payment.id.desc()).limit(1))
    if last.get(last_seen.THIN_WEBHOOK, _NEVER) > last.get(last_seen.WEBHOOK, _NEVER):
        yield Concern("webhook", ThinEvent.TEXT, key="thin")
    elif paid_at and paid_at - last.get(last_seen.WEBHOOK, _NEVER) > _SILENCE:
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
