"""Email each owner what needs attention: once, and together with whatever else has arisen."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from gateways import clock
from models import Alert, Job, Order, StaffMember
from models.access import Role
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.orders import Channel
from models.states import JobState
from rules.wording import count, listed
from services import jobs
from services.context import absolute_url, accounts
from services.mail.post import Letter, Row, Section
from services.staff import mail_choices
from services.upkeep import attention
from services.upkeep.concerns import Concern

# How long a concern must last before it is emailed. Problems come in groups, and some pass by
# themselves.
_LASTS, _LASTS_IF_IT_CAN_WAIT = timedelta(minutes=2), timedelta(hours=1)
_BETWEEN_EMAILS = timedelta(minutes=15)
# A concern counts as mended only after this long, since each machine sees only its own disk.
_MENDED_AFTER = timedelta(minutes=5)
# How long to wait before emailing again about a concern that has come back. It doubles each time.
_FIRST_REST, _LONGEST_REST = timedelta(hours=1), timedelta(days=1)
_FORGOTTEN_AFTER = timedelta(days=7)
_KINDS_IN_A_SUBJECT = 3

# An owner who has only been invited gets no alerts, since their address may be mistyped.
_IS_OWNER = sa.and_(StaffMember.role == Role.OWNER, StaffMember.password_hash.is_not(None))


def keep_watch() -> None:
    """Queue the alerts that are due. It writes nothing while nothing changes."""
    if _is_being_set_up():
        return
    found = {each.identity: each for each in worth_telling()}
    for owner_id in db.session.scalars(sa.select(StaffMember.id).where(_IS_OWNER)).all():
        alerts = _alerts_of(owner_id)
        if _has_changed(alerts, found) or _due(owner_id, alerts, found):
            with transaction():
                if mail_choices.lock(owner_id):
                    _follow(owner_id, found)
                    _queue(owner_id, _due(owner_id, _alerts_of(owner_id), found))


def _is_being_set_up() -> bool:
    if not mail_choices.can_be_sent():
        return True
    sold = sa.exists().where(Order.paid_at.is_not(None), Order.channel != Channel.IMPORT)
    return not (accounts().live or db.session.scalar(sa.select(sold)))


def worth_telling() -> list[Concern]:
    return [each for each in attention.everything(most=None) if each.is_mailed]


def _alerts_of(owner_id: int) -> Sequence[Alert]:
    return db.session.scalars(sa.select(Alert).filter_by(member_id=owner_id)).all()


def _has_changed(alerts: Sequence[Alert], found: Mapping[str, Concern]) -> bool:
    return found.keys() != {each.concern for each in alerts if not each.missing_since} or any(
        _has_passed(_FORGOTTEN_AFTER, each.missing_since) for each in alerts if each.missing_since
    )


def _follow(owner_id: int, found: Mapping[str, Concern]) -> None:
    now, known = clock.now(), {each.concern: each for each in _alerts_of(owner_id)}
    for identity, alert in known.items():
        if identity in found:
            if alert.missing_since and _has_passed(_MENDED_AFTER, alert.missing_since):
                alert.since, alert.job_id = now, None
            alert.missing_since = None
        elif not alert.missing_since:
            alert.missing_since = now
        elif _has_passed(_FORGOTTEN_AFTER, alert.missing_since):
            db.session.delete(alert)
    db.session.add_all(
        Alert(member_id=owner_id, concern=each, since=now) for each in found if each not in known
    )


def _due(owner_id: int, alerts: Sequence[Alert], found: Mapping[str, Concern]) -> list[Alert]:
    """The alerts to email now. Once one has lasted long enough, newer ones go with it."""
    untold = [
        each
        for each in alerts
        if each.concern in found
        and each.job_id is None
        and _has_rested(each)
        and (not found[each.concern].can_wait or _has_passed(_LASTS_IF_IT_CAN_WAIT, each.since))
    ]
    if not any(_has_passed(_LASTS, each.since) for each in untold):
        return []
    if not all(_has_passed(_BETWEEN_EMAILS, each.told_at) for each in alerts if each.told_at):
        return []
    # While the mail server is down, emails must not pile up behind the first.
    unsent = sa.select(Job.id).filter_by(
        kind=JobKind.MAIL_ALERT, subject_id=owner_id, state=JobState.WAITING
    )
    return [] if db.session.scalar(unsent) else untold


def _has_rested(alert: Alert) -> bool:
    if not (alert.told_at and alert.times_told):
        return True
    rest = jobs.growing_gap(_FIRST_REST, alert.times_told - 1, _LONGEST_REST)
    return _has_passed(rest, alert.told_at)


def _has_passed(span: timedelta, since: datetime) -> bool:
    return abs(clock.now() - since) >= span  # the clock may have been set back


def _queue(owner_id: int, due: Sequence[Alert]) -> None:
    if due and jobs.enqueue(JobKind.MAIL_ALERT, owner_id, occasion=clock.now().isoformat()):
        its_id = sa.select(sa.func.max(Job.id)).filter_by(
            kind=JobKind.MAIL_ALERT, subject_id=owner_id
        )
        job_id = db.session.scalar(its_id)
        for alert in due:
            alert.job_id, alert.told_at = job_id, clock.now()
            alert.times_told += 1


def letter(job: Job) -> Letter | None:
    owner = db.session.scalar(sa.select(StaffMember).filter_by(id=job.subject_id).where(_IS_OWNER))
    if owner is None:
        return None
    standing = worth_telling()
    if not (concerns := _standing_concerns_of(job, standing)):
        return None
    kinds = list(dict.fromkeys(each.kind for each in concerns))
    if len(kinds) > _KINDS_IN_A_SUBJECT:
        kinds[_KINDS_IN_A_SUBJECT:] = ["more"]
    verb = "needs" if len(concerns) == 1 else "need"
    news = f"{count(len(concerns), 'thing')} {verb} your attention"
    others = len(standing) - len(concerns)
    return Letter(
        owner.email,
        f"{news}: {listed(kinds)}",
        [f"The overview also lists {count(others, 'other')}."] if others else [],
        ("Open the overview", absolute_url("/staff")),
        heading=(news, ""),
        sections=[Section(kind[0].upper() + kind[1:], rows) for kind, rows in by_kind(concerns)],
        why_sent="Every owner is told once of whatever needs attention.",
        is_test=not accounts().live,
    )


def _standing_concerns_of(job: Job, standing: Sequence[Concern]) -> list[Concern]:
    """The job's concerns that still stand. The others are marked as untold, in case they return."""
    its_own = sa.select(Alert.concern).filter_by(job_id=job.id)
    queued = set(db.session.scalars(its_own))
    if gone := queued - {each.identity for each in standing}:
        untold = sa.update(Alert).values(job_id=None, times_told=Alert.times_told - 1)
        with transaction(rereading=False):
            mail_choices.lock(job.subject_id)
            for identity in gone:
                rows_changed(
                    untold.filter_by(member_id=job.subject_id, concern=identity, job_id=job.id)
                )
    return [each for each in standing if each.identity in queued]


def by_kind(concerns: Iterable[Concern]) -> list[tuple[str, list[Row]]]:
    """Concerns with the same text become one row, which has all their links."""
    links: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for each in concerns:
        its_own = links[each.kind][each.text]
        if each.order:
            label, url = link_to(each.order)
            its_own[label] = url
        if each.day:
            its_own["See that week"] = absolute_url(f"/staff/week?day={each.day}")
    return [
        (kind, [Row(text, links=list(urls.items())) for text, urls in texts.items()])
        for kind, texts in links.items()
    ]


def link_to(order: Order) -> tuple[str, str]:
    """A link to the dashboard. The buyer's own link would let any reader act as the buyer."""
    return f"Order {order.public_id}", absolute_url(f"/staff/orders/{order.public_id}")
