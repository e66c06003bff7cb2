"""Rate limits, counted in the database so that they hold across workers and machines."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from math import ceil

import sqlalchemy as sa

from gateways import clock
from models import Counter
from models.base import Moment
from models.database import db, on_sqlite, rows_changed, transaction, upsert
from rules.errors import Throttled


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    minutes: int

    def on(self, subject: str) -> "Try":
        return Try(self, f"{self.name}:{hashlib.sha256(subject.encode()).hexdigest()[:32]}")


@dataclass(frozen=True)
class Try:
    limit: Limit
    key: str


def spend(*tries: Try) -> None:
    """Count each, and raise Throttled at the first that is one too many. The rest are not counted,
    so one visitor who is being refused does not use up their neighbours' allowance."""
    now, wait = clock.now(), None
    with transaction():
        for each in tries:
            values = {
                "key": each.key,
                "now": now,
                "later": now + timedelta(minutes=each.limit.minutes),
            }
            count, resets_at = db.session.execute(_counting(on_sqlite()), values).one()
            if count > each.limit.most:
                wait = resets_at - now
                break
    if wait:
        raise Throttled(ceil(wait.total_seconds()))


def give_back(*tries: Try) -> None:
    """For a limit on failures: each try is counted first, so that a burst cannot slip past."""
    with transaction(rereading=False):
        for each in tries:
            rows_changed(
                sa.update(Counter).where(Counter.key == each.key).values(count=Counter.count - 1)
            )


@cache
def _counting(_for_sqlite: bool) -> sa.Executable:
    later, is_over = sa.bindparam("later", type_=Moment), Counter.resets_at <= sa.bindparam("now")
    again = {
        "count": sa.case((is_over, 1), else_=Counter.count + 1),
        "resets_at": sa.case((is_over, later), else_=Counter.resets_at),
    }
    first = upsert(Counter.__table__).values(key=sa.bindparam("key"), count=1, resets_at=later)
    return first.on_conflict_do_update(index_elements=["key"], set_=again).returning(
        Counter.count, Counter.resets_at
    )


# Limits on an address are loose, because a mobile network puts many people behind one.
SIGN_IN_TO_ACCOUNT_FROM_ADDRESS = Limit("sign-in", 5, 15)
SIGN_IN_FROM_ADDRESS = Limit("sign-in-address", 30, 15)
SIGN_IN_TO_ACCOUNT = Limit("sign-in-account", 50, 60)
SECOND_STEP = Limit("second-step", 5, 15)
CHECKOUT_IN_BROWSER = Limit("checkout", 20, 10)
CHECKOUT_FROM_ADDRESS = Limit("checkout-address", 120, 10)
PAGES_FOR_ORDER = Limit("pages", 100, 10)
CHANGES_TO_ORDER = Limit("changes", 60, 60)
WRONG_CODE_IN_BROWSER = Limit("code", 10, 15)
WRONG_CODE_FROM_ADDRESS = Limit("code-address", 60, 15)
MAIL_TO_PERSON = Limit("mail-to", 3, 60)
MAIL_FROM_ADDRESS = Limit("mail-address", 30, 60)


def spend_on_mail(email: str, address: str) -> None:
    """For any public form that sends mail to whatever address is typed in it."""
    spend(MAIL_FROM_ADDRESS.on(address), MAIL_TO_PERSON.on(email))


def forget_old() -> None:
    with transaction():
        rows_changed(sa.delete(Counter).where(Counter.resets_at < clock.now()))
