"""What a person has bought, and the emailed link by which they prove that it was them."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from gateways import clock
from models import Job, Line, Order, ProductRow, SignIn, SignInLink
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import OrderState
from rules.errors import NotFound
from rules.verdict import Reason
from services import jobs, limits, sign_ins, tokens
from services.context import absolute_url
from services.limits import Asker
from services.mail.post import Letter
from services.sale.orders import counts_as_real

_LINK_LASTS = timedelta(hours=1)
_MOST_LISTED = 100
_TO_SIGN_IN, _TO_BOOK = "sign in", "confirm to book"


def ask_for_link(email: str, asker: Asker, *, to_book: bool = False) -> None:
    """The same work for any address. Only the job looks at whether it has bought.

    `to_book` is for someone who has to confirm their address first, and so may have no orders.
    """
    if to_book:
        limits.spend_on_mail(_TO_BOOK, email, asker)
    else:
        limits.spend_on_link(_TO_SIGN_IN, email, asker.browser)
        is_flood = not limits.allows(limits.MAIL_FROM_NETWORK.on(f"{_TO_SIGN_IN} {asker.network}"))
        if is_flood and not orders_of(email, None):
            return  # or made-up addresses would fill the queue
    link = SignInLink(email=email, secret=secrets.token_urlsafe(16), created_at=clock.now())
    with transaction():
        db.session.add(link)
        db.session.flush()
        jobs.enqueue(
            JobKind.MAIL_SIGN_IN, link.id, occasion=link.secret, details={"to_book": to_book}
        )


def sign_in_letter(job: Job) -> Letter | None:
    link = db.session.scalar(
        sa.select(SignInLink).where(SignInLink.secret == job.key.split(":")[-1])
    )
    to_book = job.details.get("to_book")
    if link is None or not (to_book or orders_of(link.email, None)):
        return None
    url = absolute_url(f"/account/sign-in/{tokens.make('buyer', link.secret, _LINK_LASTS)}")
    if to_book:
        text = (
            "Confirm that this is your address, and then finish your order. This link works once, "
            "for an hour. If you did not ask for it, you can ignore it."
        )
        return Letter(link.email, "Confirm your address", [text], ("Confirm", f"{url}?to=book"))
    text = (
        "This link opens your orders. It works once, for an hour. If you did not ask for it, "
        "you can ignore it."
    )
    return Letter(link.email, "Your link to your orders", [text], ("Open your orders", url))


def use_link(token: str) -> SignIn:
    spent = sa.delete(SignInLink).where(SignInLink.secret == (tokens.read("buyer", token) or ""))
    with transaction():
        if email := db.session.scalar(spent.returning(SignInLink.email)):
            for purpose in (_TO_SIGN_IN, _TO_BOOK):
                limits.allow_mail_again(purpose, email)
            return sign_ins.start(email=email)
    raise NotFound("This link has been used, or has expired. Ask for a new one under Orders.")


def orders_of(email: str | None, browser: str | None) -> Sequence[Order]:
    query = sa.select(Order).where(
        _placed_by(email, browser), Order.reason.is_distinct_from(Reason.REPLACED)
    )
    query = query.where(counts_as_real()).options(
        selectinload(Order.lines), selectinload(Order.attempts)
    )
    return db.session.scalars(query.order_by(Order.id.desc()).limit(_MOST_LISTED)).all()


def entitlements(*, email: str | None = None, reference: str | None = None) -> list[str]:
    return _in_force(Order.reference == reference if reference else Order.email == email)


def owned(email: str | None, browser: str | None) -> list[str]:
    return _in_force(_placed_by(email, browser))


def _placed_by(email: str | None, browser: str | None) -> sa.ColumnElement[bool]:
    known = ((Order.email, email), (Order.browser, browser))
    return sa.or_(sa.false(), *(column == value for column, value in known if value))


def _in_force(whose: sa.ColumnElement[bool]) -> list[str]:
    in_force = sa.and_(Order.state == OrderState.PAID, Line.voided_at.is_(None), counts_as_real())
    query = (
        sa.select(ProductRow.slug).join_from(Order, Line).join(Line.product).where(whose, in_force)
    )
    return list(db.session.scalars(query.distinct().order_by(ProductRow.slug)))


def forget_old() -> None:
    with transaction():
        rows_changed(
            sa.delete(SignInLink).where(SignInLink.created_at < clock.now() - timedelta(days=1))
        )
