"""Rate limits, counted in the database so that they hold across workers and machines."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

import sqlalchemy as sa

from gateways import clock
from models import Counter
from models.base import Moment
from models.database import built_once, db, rows_changed, transaction, upsert
from rules.errors import Throttled
from rules.language import lazy_gettext


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    minutes: int
    cause: str = ""  # if there is more to say than that it is too many tries

    def on(self, subject: str) -> "Try":
        return Try(self, f"{self.name}:{_digest(subject)}")


@dataclass(frozen=True)
class Try:
    limit: Limit
    key: str


@dataclass(frozen=True)
class Asker:
    """A visitor, as far as we can tell them apart: by their cookie, and by their network."""

    browser: str
    network: str


def spend(*tries: Try) -> None:
    """Count each, and raise Throttled at the first that is one too many. The rest are not counted,
    so one visitor who is being refused does not use up their neighbours' allowance."""
    now, refusal = clock.now(), None
    with transaction(rereading=False):
        for each in tries:
            values = {
                "key": each.key,
                "now": now,
                "later": now + timedelta(minutes=each.limit.minutes),
            }
            count, resets_at = db.session.connection().execute(_counting(), values).one()
            if count > each.limit.most:
                refusal = Throttled(ceil((resets_at - now).total_seconds()), each.limit.cause)
                break
    if refusal:
        raise refusal


def allows(one: Try) -> bool:
    """Count it, and say whether it was within the limit."""
    try:
        spend(one)
    except Throttled:
        return False
    return True


def uncount(*tries: Try) -> None:
    """Take back tries that succeeded, for a limit on failures.

    Every try is counted beforehand, so that a burst of them cannot slip past.
    """
    with transaction(rereading=False):
        for each in tries:
            rows_changed(
                sa.update(Counter).where(Counter.key == each.key).values(count=Counter.count - 1)
            )


@built_once
def _counting() -> sa.Executable:
    later, is_over = sa.bindparam("later", type_=Moment), Counter.resets_at <= sa.bindparam("now")
    again = {
        "count": sa.case((is_over, 1), else_=Counter.count + 1),
        "resets_at": sa.case((is_over, later), else_=Counter.resets_at),
    }
    first = upsert(Counter.__table__).values(key=sa.bindparam("key"), count=1, resets_at=later)
    return first.on_conflict_do_update(index_elements=["key"], set_=again).returning(
        Counter.count, Counter.resets_at
    )


# Limits on a network are loose, because a mobile carrier puts many people behind one IP address.
_RESET_LIFTS_IT = "That is too many wrong passwords. Resetting yours by email lets you in at once."
SIGN_IN_TO_ACCOUNT_FROM_NETWORK = Limit("sign-in", 5, 15, _RESET_LIFTS_IT)
SIGN_IN_FROM_NETWORK = Limit("sign-in-address", 30, 15, _RESET_LIFTS_IT)
SIGN_IN_FROM_KNOWN_BROWSER = Limit("sign-in-known", 5, 15, _RESET_LIFTS_IT)
# Beyond this an account is "under siege", and the next two limits apply to it as well.
SIGN_IN_BEFORE_SIEGE = Limit("sign-in-account", 50, 60)
SIGN_IN_FROM_NETWORK_IN_SIEGE = Limit("sign-in-siege-address", 1, 60, _RESET_LIFTS_IT)
SIGN_IN_IN_SIEGE = Limit("sign-in-siege", 200, 60, _RESET_LIFTS_IT)
SECOND_STEP = Limit("second-step", 5, 15)
CHECKOUT_IN_BROWSER = Limit("checkout", 20, 10)
CHECKOUT_FROM_NETWORK = Limit("checkout-address", 120, 10)
PAGES_FOR_ORDER = Limit("pages", 100, 10)
CHANGES_TO_DEVICES = Limit(
    "devices", 200, 60, lazy_gettext("This key has changed devices many times.")
)
CORRECTIONS_OF_ORDER = Limit(
    "corrections", 5, 24 * 60, lazy_gettext("This invoice has been corrected many times.")
)
CHANGES_TO_ORDER = Limit("changes", 60, 60)
CHANGES_TO_MEMBERSHIP = Limit("membership", 30, 60)
CARD_PAGES = Limit(
    "card-pages", 10, 24 * 60, lazy_gettext("This membership has tried many cards today.")
)
WRONG_CODE_IN_BROWSER = Limit("code", 10, 15)
WRONG_CODE_FROM_NETWORK = Limit("code-address", 60, 15)
LICENCE_FROM_NETWORK = Limit("licence-address", 100, 1)
CHECKOUT_AFTER_DECLINES = Limit(
    "checkout-declined",
    3,
    10,
    lazy_gettext("Many payments from your network have just been declined."),
)
MOVES_OF_A_FREE_SEAT = Limit("free-moves", 3, 60)
WAITLIST_BY_PERSON = Limit(
    "waitlist", 3, 7 * 24 * 60, lazy_gettext("This address has joined this waitlist several times.")
)
WAITLIST_FROM_NETWORK = Limit(
    "waitlist-address",
    10,
    24 * 60,
    lazy_gettext("Many people have joined this waitlist from your network."),
)
_LATEST_WORKS = lazy_gettext(
    "Several emails have just been asked for at this address. Use the link in the latest."
)
_MAIL_FROM_BROWSER = Limit("mail-browser", 3, 60, _LATEST_WORKS)
MAIL_FROM_NETWORK = Limit("mail-address", 30, 60)
_MAIL_TO_PERSON = Limit("mail-to", 6, 60, _LATEST_WORKS)


def spend_on_mail(purpose: str, email: str, asker: Asker, *, about: str = "") -> None:
    """For any public form that sends mail to whatever address is typed in it."""
    from_browser, to_person = _mail_tries(purpose + about, email, asker.browser)
    spend(from_browser, MAIL_FROM_NETWORK.on(f"{purpose} {asker.network}"), to_person)


def spend_on_link(purpose: str, email: str, browser: str) -> None:
    """For a sign-in or reset link, which goes only to our own buyers or staff.

    Someone who uses up another's allowance does not lock them out, since that sends them the very
    link that they would ask for.
    """
    spend(*_mail_tries(purpose, email, browser))


def allow_mail_again(purpose: str, email: str) -> None:
    """Needs a transaction. For when they have used a link, and so may need another."""
    theirs = (Counter.key.startswith(each.key) for each in _mail_tries(purpose, email, ""))
    rows_changed(sa.delete(Counter).where(sa.or_(*theirs)))


def _mail_tries(purpose: str, email: str, browser: str) -> tuple[Try, Try]:
    subject = f"{purpose} {email}"
    from_browser = _MAIL_FROM_BROWSER.on(subject).key + (browser and _digest(browser))
    return Try(_MAIL_FROM_BROWSER, from_browser), _MAIL_TO_PERSON.on(subject)


def _digest(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()[:32]
