"""The emailed link by which a buyer proves that an email address is theirs."""

import secrets
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from gateways import clock
from models import SignIn, SignInLink
from models.database import db, transaction
from models.jobs import JobKind
from rules.errors import NotFound
from rules.language import gettext
from services import jobs, limits, sign_ins, tokens
from services.context import absolute_url
from services.customers import purchases
from services.limits import Asker

_LINK_LASTS = timedelta(hours=1)
_SECOND_TAP = timedelta(minutes=1)
_TO_SIGN_IN, _TO_BOOK = "sign in", "confirm to book"


class UsedLink(NamedTuple):
    sign_in: SignIn
    asked_in: str | None  # the browser in which the link was asked for
    back: str | None


def ask_for_link(
    email: str, asker: Asker, *, to_book: bool = False, back: str | None = None
) -> None:
    """Queue a sign-in link. The job checks whether the address has bought, so this reveals nothing.

    `to_book` is for someone who must confirm their address to book, and so may have no orders.
    `back` is the page to return to.
    """
    if back and _was_just_asked_for(email, asker, back):
        return
    if to_book:
        limits.spend_on_mail(_TO_BOOK, email, asker)
    else:
        limits.spend_on_link(_TO_SIGN_IN, email, asker.browser)
        is_flood = not limits.allows(limits.MAIL_FROM_NETWORK.on(f"{_TO_SIGN_IN} {asker.network}"))
        if is_flood and not purchases.orders_of(email, None):
            return  # or made-up addresses would fill the queue
    link = SignInLink(email=email, secret=secrets.token_urlsafe(16), created_at=clock.now())
    link.back, link.browser = back, asker.browser if back else None
    with transaction():
        db.session.add(link)
        db.session.flush()
        jobs.enqueue(
            JobKind.MAIL_SIGN_IN, link.id, occasion=link.secret, details={"to_book": to_book}
        )


def _was_just_asked_for(email: str, asker: Asker, back: str) -> bool:
    """The booking forms have no guard against a second tap, so look for the first tap's link."""
    same = sa.select(SignInLink.id).filter_by(email=email, browser=asker.browser, back=back)
    return bool(db.session.scalar(same.where(SignInLink.created_at > clock.now() - _SECOND_TAP)))


def by_secret(secret: str) -> SignInLink | None:
    return db.session.scalar(sa.select(SignInLink).filter_by(secret=secret))


def url_of(link: SignInLink) -> str:
    return absolute_url(f"/account/sign-in/{tokens.make('buyer', link.secret, _LINK_LASTS)}")


def use_link(token: str) -> UsedLink:
    spent = sa.delete(SignInLink).where(SignInLink.secret == (tokens.read("buyer", token) or ""))
    with transaction():
        its_own = SignInLink.email, SignInLink.browser, SignInLink.back
        if link := db.session.execute(spent.returning(*its_own)).first():
            for purpose in (_TO_SIGN_IN, _TO_BOOK):
                limits.allow_mail_again(purpose, link.email)
            return UsedLink(sign_ins.start(email=link.email), link.browser, link.back)
    raise NotFound(
        gettext("This link has been used, or has expired. Ask for a new one under Orders.")
    )
