"""Which emails about sales each member of staff has chosen."""

from datetime import datetime

import sqlalchemy as sa

from models import Order, StaffMember
from models.database import db, transaction
from models.jobs import JobKind
from rules.errors import Invalid
from services import jobs, timeline
from services.context import absolute_url, accounts, stamp


def choose(member_id: int, *, each_sale: bool, summary_from: datetime | None) -> None:
    """A summary that is already chosen goes on from where it was."""
    with transaction():
        if not ((member := lock(member_id)) and member.may_see_sales):
            raise Invalid("Your role does not see sales.")
        if (each_sale, bool(summary_from)) != (member.wants_sale_mail, member.wants_summary):
            member.wants_sale_mail = each_sale
            member.next_summary_from = summary_from and (member.next_summary_from or summary_from)
            timeline.note(member.actor, "Changed which emails they get")


def lock(member_id: int) -> StaffMember | None:
    """Needs a transaction. Their choices and their alerts change only under this lock."""
    query = sa.select(StaffMember).filter_by(id=member_id).with_for_update(key_share=True)
    return db.session.scalar(query.execution_options(populate_existing=True))


def queue_sale_mail(order: Order) -> None:
    """Needs the sale's transaction. It takes one statement if anyone wants it, and else none."""
    if stamp().has_sale_readers and accounts().smtp_url:
        readers = sa.select(StaffMember.id).where(StaffMember.wants_sale_mail)
        jobs.enqueue_for_each(JobKind.MAIL_SALE, readers, occasion=str(order.id))


def can_be_sent() -> bool:
    """False until the shop is set up, so that nothing piles up meanwhile."""
    given = accounts()
    was_connected = given.has_stripe or given.unreadable or given.live
    return bool(stamp().edition and given.smtp_url and was_connected)


def link_to_turn_off() -> tuple[str, str]:
    return "Turn it off under Your profile", absolute_url("/staff/profile")
