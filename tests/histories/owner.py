"""An owner who has chosen every email, and must be told of everything once."""

import re
from collections import Counter
from datetime import timedelta

import sqlalchemy as sa

from gateways import clock
from models import Job, Order
from models.access import Role
from models.database import db
from models.jobs import JobKind
from models.states import JobState
from rules.actors import COMMAND_LINE
from services.staff import mail_choices, team
from services.upkeep import order_concerns
from tests.support.mailbox import text_of
from tests.support.staff_mail import OWNER, mail_to, watch
from tests.support.world import DAY, HOUR, PASSWORD


def join(world):
    with world.app.app_context():
        member = team.add(OWNER, Role.OWNER, COMMAND_LINE, password=PASSWORD)
        mail_choices.choose(member.id, each_sale=True, summary_from=clock.now())


def sales_that_may_go_untold(world):
    """Those whose email has waited for three days. The summary still counts them."""
    waiting = sa.select(Job).filter_by(kind=JobKind.MAIL_SALE, state=JobState.WAITING)
    with world.app.app_context():
        jobs = db.session.scalars(waiting.where(Job.created_at <= clock.now() - timedelta(days=3)))
        return {db.session.get(Order, int(job.occasion)).public_id for job in jobs.all()}


def check_what_they_were_told(world, old_news):
    """Once the shop is quiet. The reckoning counts the copies that crashes have made."""
    watch(world, 2 * DAY)
    watch(world, 12 * HOUR, times=2)  # one of which is after seven in the morning
    alerts = _emails(world, "your attention")
    watch(world, HOUR)
    assert _emails(world, "your attention") == alerts

    sold = world.sql(
        "SELECT public_id FROM orders WHERE paid_at IS NOT NULL AND channel <> 'import'"
    )
    told = Counter(re.findall(r"\(order (\S+)\)", "".join(_emails(world, "New sale"))))
    assert told == {order: 1 for (order,) in sold if order in told or order not in old_news}
    summed = re.findall(r"(?m)^\[Test\] .*: (\d+) sale", "".join(_emails(world, "daily summary")))
    assert sum(map(int, summed)) == len(sold)
    with world.app.app_context():
        waiting = {each.order.public_id for each in order_concerns.find() if each.order}
    assert not sold or waiting <= set(re.findall(r"/staff/orders/(\S+)", "".join(alerts)))


def _emails(world, words):
    """The subject and the text of each that has these words."""
    texts = {it["Message-ID"]: f"{it['Subject']}\n{text_of(it)}" for it in mail_to(world)}
    return [text for text in texts.values() if words in text]
