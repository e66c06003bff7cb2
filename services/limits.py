"""Rate limits, counted in the database so that they hold across workers and machines."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

import sqlalchemy as sa

from gateways import clock
from models import Counter
from models.database import db, rows_changed, transaction, upsert
from rules.errors import Throttled


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    minutes: int

    def spend(self, subject: str) -> None:
        """Count one try, and raise Throttled if it is one too many."""
        now = clock.now()
        later, is_over = now + timedelta(minutes=self.minutes), Counter.resets_at <= now
        first = upsert(Counter).values(key=self._key(subject), count=1, resets_at=later)
        again = {
            "count": sa.case((is_over, 1), else_=Counter.count + 1),
            "resets_at": sa.case((is_over, first.excluded.resets_at), else_=Counter.resets_at),
        }
        counted = first.on_conflict_do_update(index_elements=["key"], set_=again)
        with transaction():
            count, resets_at = db.session.execute(
                counted.returning(Counter.count, Counter.resets_at)
            ).one()
        if count > self.most:
            raise Throttled(ceil((resets_at - now).total_seconds()))

    def give_back(self, subject: str) -> None:
        """For a limit on failures: each try is counted first, so a burst cannot slip past."""
        mine = sa.update(Counter).where(Counter.key == self._key(subject))
        with transaction():
            rows_changed(mine.values(count=Counter.count - 1))

    def _key(self, subject: str) -> str:
        return f"{self.name}:{hashlib.sha256(subject.encode()).hexdigest()[:32]}"


# Limits on an address are loose, because a mobile network puts many people behind one.
SIGN_IN_TO_ACCOUNT_FROM_ADDRESS = Limit("sign-in", 5, 15)
SIGN_IN_FROM_ADDRESS = Limit("sign-in-address", 30, 15)
SIGN_IN_TO_ACCOUNT = Limit("sign-in-account", 50, 60)
SECOND_STEP = Limit("second-step", 5, 15)
MAIL_TO_PERSON = Limit("mail-to", 3, 60)
MAIL_FROM_ADDRESS = Limit("mail-address", 30, 60)


def spend_on_mail(email: str, address: str) -> None:
    """For any public form that sends mail to whatever address is typed in it."""
    MAIL_FROM_ADDRESS.spend(address)
    MAIL_TO_PERSON.spend(email)


def forget_old() -> None:
    with transaction():
        rows_changed(sa.delete(Counter).where(Counter.resets_at < clock.now()))
